"""The arrays that growth works on.

Each column is sorted once. A node owns a stretch of slots, one for each of its rows, and the same
stretch of every column's list. An entry of a list is a slot, counted from the node's first, shifted
left by one; the low bit is set where a new value starts. Missing values come last, as one value.
"""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array
from orebody.trees.structures.walking import Cells

GINI, ENTROPY, SQUARED_ERROR = range(3)
CART, ID3, C45, C50 = range(4)
WEIGHT, MOMENT, COUNT = range(3)

MOST_GROUPS = 48
"""The most groups of levels that C5.0 starts merging from."""
CONSTANT = 0
"""The first entry of a list whose column has one value in this node. The rest is not kept up."""
SHARED = -1
"""The branch of rows that go down every branch, in fractions."""
COUNT_SLACK = 1e-6
"""Fractions of rows that are this close to a limit count as reaching it."""

WAITING = np.dtype([(name, np.int64) for name in ("id", "start", "size", "depth")])
FINISHED = np.dtype(
    [(name, np.int32) for name in ("id", "column", "first_child", "n_children", "missing_branch")]
    + [("n_keys", np.int32), ("gain", np.float64)]
)
TEST = np.dtype([("gain", np.float64), ("ratio", np.float64), ("position", np.int64)])
COUNTERS = np.dtype(
    [(name, np.int64) for name in ("n_waiting", "n_finished", "n_keys", "room_wanted")]
)


class Limits(NamedTuple):
    """A learner's options, as far as the engine knows them."""

    criterion: int
    max_depth: int
    min_split: float  # the least count of a node that is split
    min_leaf: float  # the least count of a branch
    min_gain: float = 0.0  # in impurity times weight
    style: int = CART
    many_levels: float = np.inf  # a category with so many levels is left out of the average gain
    naming_share: float = 0.0  # how far a test's own cost in bits replaces that average
    chance_share: float = 0.0  # how much of its gain by chance a many-valued category forfeits


class Job(NamedTuple):
    """What all the nodes of a tree share."""

    cells: Cells
    columns: Array  # for each list, the position of its column
    n_levels: Array  # for each list, the number of categories; 0 on a scale
    has_gaps: Array  # for each list, whether its column has a missing value
    classes: Array  # for each row, its class; empty if the target is a number
    numbers: Array  # for each row, that number; empty if it is a class
    width: int  # the number of classes; 2 if the target is a number
    weights: Array  # for each row, what it adds to an impurity; empty if all are 1
    counts: Array  # for each row, what it adds to the sizes that are limited; empty if its weight
    xlogx: Array  # x log2 x for small whole numbers
    n_ids: Array  # one cell that all threads take node numbers from
    limits: Limits
    task_size: int  # work is handed back once it can be parted in two of this many slots


class Store(NamedTuple):
    """The slots of the nodes that are waiting. The node being split is always the last."""

    lists: Array  # a row of entries for each column
    rows: Array  # for each slot, its row in the table
    fractions: Array  # for each slot, how much of that row is here; empty if rows are never shared


class Slots(NamedTuple):
    """The rows of the node being split, in the form that scans read.

    A slot's `MOMENT` is its weight times its distance from the node's mean or, in a node of two
    classes, times 0 or 1. Scans of those need no more, and keep their sums in registers.
    """

    amounts: Array  # for each slot: its WEIGHT, its MOMENT, and its count if that is not its weight
    count_at: np.uint64  # which of those is the count
    labels: Array  # in a node of more than two classes, each slot's class among those present
    totals: Array  # the weight of each class present; for numbers, the sums of weights and moments
    left: Array  # room for the same sums over a part of the node
    known: Array  # and over the rows that have a value in some column
    terms: Array  # room for what each class adds to the entropy of a cut
    xlogx: Array


class Runs(NamedTuple):
    """The stretches of one list that hold one value each, and the split that is planned on them."""

    sums: Array  # for each run, a row like `Slots.totals`
    weights: Array
    counts: Array
    ends: Array  # where each run ends in the list
    keys: Array  # each run's value, or the threshold after it
    branches: Array  # the branch planned for each run
    order: Array  # room to sort the runs
    scores: Array  # room for what to sort them by


class Groups(NamedTuple):
    """The runs of a category, while they are being merged."""

    of_run: Array  # the group of each run
    leaders: Array  # for each group, the run that holds its sums
    losses: Array  # for each two groups, the information lost by merging them


class Moves(NamedTuple):
    """Where a split sends each slot."""

    branches: Array  # for each slot
    places: Array  # for each slot, its number in its child
    starts: Array  # for each branch, its first slot, and then the end of the last
    portions: Array  # for each branch, its share of the weight that is not shared
    cursors: Array  # for each branch, where its next entry goes
    last_runs: Array  # for each branch, the run of its latest entry
    spare: Array  # room for one list
    spare_fractions: Array


class Log(NamedTuple):
    """The work left and the work done."""

    counters: Array  # one COUNTERS record
    waiting: Array  # a stack of WAITING records, in the order of their slots
    finished: Array  # FINISHED records
    totals: Array  # for each finished node: the weight of each class, or its weight and mean
    keys: Array  # the keys of the finished nodes, in their order
    key_branch: Array


class Space(NamedTuple):
    """All that one call of a kernel writes to."""

    store: Store
    room: int  # the end of the slots that it may use
    slots: Slots
    runs: Runs
    groups: Groups
    tests: Array  # a TEST record for each list
    moves: Moves
    log: Log


class Node(NamedTuple):
    """The node being split."""

    start: int
    end: int
    size: int
    weight: float
    n_rows: float  # the sum of its counts
    impurity: float  # times the weight, as all gains are
    width: int  # the number of `Slots.totals` in use; 0 if the node is not to be split
    by_class: bool  # whether those totals are the weights of classes
    tolerance: float  # gains closer than this tie, and the first wins


class Listing(NamedTuple):
    """One column's list in the node being split."""

    number: int  # which of the lists it is
    entries: Array
    n_known: int  # the entries that are not missing; 0 if the column has one value in the node
    n_levels: int
    rows: Array  # for each of the node's slots, its row
    cells: Cells
    column: int


class Split(NamedTuple):
    """A split whose runs, keys and branches are in `Runs`."""

    list_index: int
    gain: float
    n_runs: int
    n_keys: int  # the runs that have a key come first
    n_branches: int
    has_missing: bool  # whether the last run is that of the missing values


NO_SPLIT = Split(0, 0.0, 0, 0, 0, False)
