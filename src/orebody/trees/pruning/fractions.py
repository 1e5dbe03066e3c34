"""Sending training rows down a grown tree, in fractions where their values are missing."""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, signed, step
from orebody.trees.growing.c45_splits import may_share
from orebody.trees.growing.dealing import clear, copy_into
from orebody.trees.structures.walking import NO_BRANCH, Cells, Splits, cell

STRETCH = np.dtype(
    [(name, np.int64) for name in ("start", "end", "shared_start", "shared_end", "free")]
    + [("portion", np.float64), ("weight", np.float64)]
)
"""A node's rows: its own from `start` to `end`, and a portion of those that its parent shares out.

`free` is where the stock is not in use by the node or its ancestors. `weight` is that of its own
rows, if there are any to share out.
"""


class Stock(NamedTuple):
    """The rows of the nodes on the way to the one being visited.

    A node's rows are a stretch of its parent's. Only a node that gets fractions needs a copy.
    """

    rows: Array
    weights: Array
    stretches: Array  # a STRETCH record for each node
    branches: Array  # room for the branch of each row of a node
    branch_of_level: Array  # room for the branches of a category; NO_BRANCH between uses
    spare_rows: Array
    spare_weights: Array


@step
def gather(stock: Stock, node: int, target: Array, totals: Array) -> bool:
    """Make a node's rows one stretch, and sum them by class. Returns False if there is no room."""
    at = stock.stretches[node]
    n_own, n_shared = at.end - at.start, at.shared_end - at.shared_start
    if n_shared:
        end = at.free + n_own + n_shared
        if end > len(stock.rows):
            return False
        copy_into(stock.rows[at.free : at.free + n_own], stock.rows[at.start :])
        copy_into(stock.weights[at.free : at.free + n_own], stock.weights[at.start :])
        for index in range(n_shared):
            stock.rows[end - n_shared + index] = stock.rows[at.shared_start + index]
            fraction = stock.weights[at.shared_start + index] * at.portion
            stock.weights[end - n_shared + index] = fraction
        at.start, at.end, at.free, at.shared_end = at.free, end, end, at.shared_start
    clear(totals)
    rows, weights = stock.rows[at.start : at.end], stock.weights[at.start : at.end]
    for index in range(len(rows)):
        totals[np.uint32(target[rows[index]])] += weights[index]
    return True


@step
def hand_down(stock: Stock, splits: Splits, cells: Cells, node: int) -> int:
    """Sort a node's rows by branch, after those that have none, and return how many those are."""
    at, first = stock.stretches[node], splits.first_child[node]
    children = stock.stretches[first : first + splits.n_children[node]]
    rows, weights = stock.rows[at.start : at.end], stock.weights[at.start : at.end]
    branches = stock.branches[: len(rows)]
    n_missing = _find_branches(splits, cells, node, rows, branches, stock.branch_of_level)
    for child in children:
        child.end, child.weight = 0, 0.0
    for index in range(len(rows)):
        if branches[index] != NO_BRANCH:
            children[np.uint32(branches[index])].end += 1
            if n_missing:
                children[np.uint32(branches[index])].weight += weights[index]
    _lay_out(children, at.start, n_missing, at.free)
    n_placed = 0
    for index in range(len(rows)):
        if branches[index] == NO_BRANCH:
            place = n_placed
            n_placed += 1
        else:
            child = children[np.uint32(branches[index])]
            place = child.end - at.start
            child.end += 1
        stock.spare_rows[np.uint64(place)] = rows[index]
        stock.spare_weights[np.uint64(place)] = weights[index]
    copy_into(rows, stock.spare_rows)
    copy_into(weights, stock.spare_weights)
    return n_missing


@step
def _find_branches(
    splits: Splits, cells: Cells, node: int, rows: Array, branches: Array, branch_of_level: Array
) -> int:
    """Write each row's branch, and count the rows that have none. A scale has just one cut."""
    column, first = splits.column[node], splits.first_key[node]
    by_level, cut, n_missing = splits.by_level[node], splits.keys[first], 0
    keys = range(first, first + splits.n_keys[node] * by_level)
    for key in keys:
        branch_of_level[np.uint32(splits.keys[key])] = splits.key_branch[key]
    for index in range(len(rows)):
        value, branch = cell(cells, rows[index], column), NO_BRANCH
        if not np.isnan(value):
            branch = branch_of_level[np.uint32(value)] if by_level else int(value > cut)
        branches[index] = branch
        n_missing += branch == NO_BRANCH
    for key in keys:
        branch_of_level[np.uint32(splits.keys[key])] = NO_BRANCH
    return n_missing


@step(inline=True)
def _lay_out(children: Array, start: int, n_missing: int, free: int) -> None:
    """Given each child's size as its `end`, give it an empty stretch to fill, and its portion."""
    position, known_weight, heaviest, n_filled = start + n_missing, 0.0, 0, signed(0)
    for branch in range(len(children)):
        child = children[branch]
        child.start, child.end, position = position, position, position + child.end
        known_weight += child.weight
        n_filled += child.weight > 0
        heaviest = branch if child.weight > children[heaviest].weight else heaviest
    shared = n_filled > 0 and may_share(n_missing, n_filled, position - start)
    for branch in range(len(children)):
        child = children[branch]
        child.portion = child.weight / known_weight if shared else 1.0 * (branch == heaviest)
        child.shared_start, child.free = start, free
        child.shared_end = start + (n_missing if child.portion else 0)
