"""Following a given tree of patterns through sequences, to count them or to find their holders."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from orebody.data.events import Events
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.pool import Pool
from orebody.sequence.cells import cells_of
from orebody.sequence.frontier import TURN, Frontier, advance, make_room, turns
from orebody.sequence.occurrences import (
    Hits,
    Occurrences,
    count_hits,
    deal_hits,
    keep_wanted_hits,
    key_of_hit,
    list_hits,
    next_starts,
    take_count,
)
from orebody.sequence.timeline import TickLimits, timeline
from orebody.sequence.tree import Tree, children_of, indexed

Outcome = TypeVar("Outcome")
Turn = Callable[[Frontier, Occurrences, int], Outcome]
"""Visits nodes until it has spent an effort."""

SIGHTING = np.dtype(
    [
        ("node", np.int32),
        ("sequence", np.int32),
        ("open_from", np.int32),  # the events at which a further element could start, after the
        ("open_until", np.int32),  # latest occurrence
    ]
)
"""A pattern in a sequence that holds it."""


class _Watch(NamedTuple):
    is_watched: Array
    """By node: whether its sightings are wanted."""
    sightings: Array
    """Those of the current turn."""


class Tracer:
    """Sequences and time limits, ready for any tree that has no other items than `nodes` has."""

    def __init__(self, events: Events, nodes: Array, limits: TickLimits, pool: Pool) -> None:
        codes = nodes["key"][1:] >> 1
        self._n_items = int(max(codes.max(initial=0), events.codes.max(initial=0))) + 1
        kept_codes = np.full(self._n_items, -1)
        kept_codes[codes] = codes
        self.events = events.recoded(kept_codes)
        self.timeline = timeline(self.events, limits)
        self._cells = cells_of(self.events, self.timeline)
        self._needs_runs, self._pool = limits.look_back, pool

    def count(self, nodes: Array) -> None:
        """Write into each node how many sequences hold it."""
        nodes["count"][1:] = 0
        tree = indexed(nodes)
        self.walk(lambda _: partial(_count, tree), has_runs=self._needs_runs)

    def sightings(self, tree: Tree, watched: Array) -> Array:
        """Those of the watched nodes. Each node's lie together, in the order of the sequences."""
        is_watched = np.zeros(len(tree.nodes), np.bool_)
        is_watched[watched] = True

        def for_thread(largest_visit: int) -> Turn[Array]:
            watch = _Watch(is_watched, np.empty(TURN + largest_visit, SIGHTING))
            return lambda *turn: watch.sightings[: _sight(tree, watch, *turn)].copy()

        return np.concatenate(self.walk(for_thread))

    def walk(
        self, for_thread: Callable[[int], Turn[Outcome]], *, has_runs: bool = True
    ) -> list[Outcome]:
        """Take turns until a tree is walked, and return their outcomes in no fixed order.

        `for_thread` prepares a thread's turns. It is told the most hits that a visit can have.
        """
        pool = self._pool
        space = Occurrences.start(self._cells, self.timeline, self._n_items, has_runs)
        frontier, space = make_room(Frontier.at_root(), space, effort=1)
        at_root = pool.run(for_thread(space.largest_visit), frontier, space, 1)
        n_claimed = np.zeros(1, np.int64)

        def walk_subtrees(_thread: int) -> list[Outcome]:
            take_turn = for_thread(space.largest_visit)
            return [take_turn(*turn, TURN) for turn in turns(frontier, space, n_claimed, pool.stop)]

        by_thread = pool.map(walk_subtrees, range(pool.n_threads))
        return [at_root, *(outcome for outcomes in by_thread for outcome in outcomes)]


@kernel
def _count(tree: Tree, frontier: Frontier, space: Occurrences, effort: int) -> None:
    visit = frontier.current[0]
    while effort > 0 and advance(frontier):
        hits = list_hits(space, visit)
        effort -= 1 + visit.end - visit.begin + hits.n_all + tree.n_children[visit.node]
        count_hits(space, hits)
        for child in range(*children_of(tree, visit.node)):
            tree.nodes[child].count = space.tally[tree.nodes[child].key].count
        for position in range(hits.n_all):
            take_count(space, signed(key_of_hit(space, position, hits)))
        descend(frontier, space, tree, hits, to_leaves=False)


@kernel
def _sight(tree: Tree, watch: _Watch, frontier: Frontier, space: Occurrences, effort: int) -> int:
    """Returns how many sightings it wrote."""
    visit, n_sightings = frontier.current[0], signed(0)
    while effort > 0 and advance(frontier):
        effort -= 1 + visit.end - visit.begin
        if watch.is_watched[visit.node]:
            n_sightings = _write_sightings(space, visit, watch.sightings, n_sightings)
        if tree.n_children[visit.node]:
            hits = list_hits(space, visit)
            effort -= hits.n_all + tree.n_children[visit.node]
            descend(frontier, space, tree, hits, to_leaves=True)
    return n_sightings


@step(inline=True)
def descend(
    frontier: Frontier, space: Occurrences, tree: Tree, hits: Hits, to_leaves: bool
) -> None:
    """Put on the stack the visited node's children that occur."""
    children = children_of(tree, frontier.current[0].node)
    any_wanted = False
    for child in range(*children):
        is_wanted = to_leaves or tree.n_children[child] > 0
        space.is_wanted[tree.nodes[child].key] = is_wanted
        any_wanted |= is_wanted
    if any_wanted:
        deal_hits(frontier, space, tree.nodes, children, keep_wanted_hits(space, hits))


@step(inline=True)
def _write_sightings(space: Occurrences, visit: Any, sightings: Array, n_sightings: int) -> int:
    """Each occurrence writes over the earlier ones of its sequence."""
    previous = 0
    for entry in range(visit.begin, visit.end):
        sequence = space.labels[space.entries[np.uintp(entry)]].sequence
        n_sightings += sequence != previous
        previous = sequence
        sighting = sightings[np.uintp(n_sightings - 1)]
        sighting.node, sighting.sequence = visit.node, sequence - 1
        sighting.open_from, sighting.open_until, _ = next_starts(space, entry, visit.end)
    return n_sightings
