"""PrefixSpan's projections under time limits, or where events hold several items.

A node keeps all its occurrences. Where it pays, the node also copies the cells after them without
the items that are rare there, so that its whole subtree reads less.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from orebody.data.events import Events
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import BLOCK
from orebody.sequence.cells import cells_of
from orebody.sequence.frontier import Frontier, advance, with_room
from orebody.sequence.growth import Growth, add_children, offer
from orebody.sequence.occurrences import (
    Hits,
    Occurrences,
    count_hits,
    count_sequences,
    deal_hits,
    keep_wanted_hits,
    key_of_hit,
    list_hits,
    list_range,
    occurrence_at,
    take_count,
)
from orebody.sequence.timeline import TickLimits, Timeline
from orebody.sequence.tree import JOINS

_WORK_PER_COPIED_CELL = 3
"""A copy is tried where the children would read this many times the cells that it must."""
_MOST_KEPT = 0.7
"""It is made if no more than this share of the cells would stay."""


class Projections(NamedTuple):
    """One thread's workspace: its occurrences, and what copying needs."""

    occurrences: Occurrences
    rare_stays_rare: bool
    """Whether an item that cannot extend a pattern cannot extend any longer one."""
    first_suffices: bool
    """Whether a pattern's first occurrence in a sequence reaches all that its later ones do."""
    suffixes: Array
    """The cells after the first occurrence in each sequence."""
    copied_end: Array
    """By cell: where the copy ends once that cell has been kept or dropped."""

    @classmethod
    def start(cls, occurrences: Occurrences, rare_stays_rare: bool, first_suffices: bool) -> Self:
        suffixes = np.empty(occurrences.offsets[-1] + BLOCK, np.uint32)
        return cls(occurrences, rare_stays_rare, first_suffices, suffixes, np.empty(0, np.uint32))

    @property
    def largest_visit(self) -> int:
        return self.occurrences.largest_visit

    def with_room(self, n_cells: int, n_entries: int, room: int) -> Self:
        space = self.occurrences.with_room(n_cells, n_entries, room)
        if n_entries:  # the root makes no copy
            labels, links = (with_room(part, n_cells, room) for part in (space.labels, space.links))
            space = space._replace(labels=labels, links=links)
        copied_end = with_room(self.copied_end, 0, len(space.labels))
        return self._replace(occurrences=space, copied_end=copied_end)

    def for_another_thread(self, n_cells: int, n_entries: int) -> Self:
        occurrences = self.occurrences.for_another_thread(n_cells, n_entries)
        return self.start(occurrences, self.rare_stays_rare, self.first_suffices)


def at_root(
    events: Events, n_items: int, limits: TickLimits, timeline: Timeline
) -> tuple[Frontier, Projections]:
    """The start of a search."""
    cells = cells_of(events, timeline)
    occurrences = Occurrences.start(cells, timeline, n_items, limits.look_back)
    frontier = Frontier.at_root(free_cell=len(cells.labels))
    first_suffices = limits.hold_for_parts and not limits.look_back and events.has_single_items()
    return frontier, Projections.start(occurrences, limits.hold_for_parts, first_suffices)


@kernel
def grow(frontier: Frontier, projections: Projections, growth: Growth, effort: int) -> int:
    """Take a turn at visiting nodes, and add their frequent extensions to the tree.

    Returns the effort that is left, which is negative if the last visit took more.
    """
    space, visit = projections.occurrences, frontier.current[0]
    while effort > 0 and advance(frontier):
        hits = list_hits(space, visit)
        effort -= hits.n_all + visit.end - visit.begin
        n_children = _find_frequent(space, growth, hits)
        if n_children == 0:
            continue
        eldest = add_children(growth, visit.node, n_children)
        if growth.nodes[eldest].size == growth.max_size:
            continue
        children_count = 0
        for node in range(eldest, eldest + n_children):
            space.is_wanted[growth.nodes[node].key] = True
            children_count += growth.nodes[node].count
        kept = keep_wanted_hits(space, hits)
        if projections.first_suffices:
            kept = _keep_first_hits(space, kept)
        if visit.node:
            work_ahead = hits.n_all * children_count // growth.nodes[visit.node].count
            effort -= _copy_if_it_pays(projections, visit, work_ahead, kept.n_all, growth.min_count)
        deal_hits(frontier, space, growth.nodes, (eldest, eldest + n_children), kept)
    return effort


@step(inline=True)
def _find_frequent(space: Occurrences, growth: Growth, hits: Hits) -> int:
    """Count the hits, and go through them or the keys, whichever are fewer."""
    count_hits(space, hits)
    n_frequent = signed(0)
    by_key = len(space.tally) <= hits.n_all
    for position in range(len(space.tally) if by_key else hits.n_all):
        key = position if by_key else key_of_hit(space, position, hits)
        n_frequent = offer(growth, n_frequent, key, take_count(space, signed(key)))
    return n_frequent


@step(inline=True)
def _keep_first_hits(space: Occurrences, hits: Hits) -> Hits:
    n_kept = signed(0)
    for position in range(hits.n_all):
        cell = space.hits[position]
        label = space.labels[cell]
        space.hits[np.uintp(n_kept)] = cell
        n_kept += space.tally[label.key].sequence != label.sequence
        space.tally[label.key].sequence = label.sequence
    for position in range(n_kept):
        space.tally[space.labels[space.hits[position]].key].sequence = 0
    return Hits(n_kept, n_kept)


@step
def _copy_if_it_pays(
    projections: Projections, visit: Any, work_ahead: int, n_hits: int, min_count: int
) -> int:
    """Move the hits to a thinner copy of the suffixes, or leave them. Returns the effort."""
    space = projections.occurrences
    n_cells = _list_suffixes(projections, visit, work_ahead // _WORK_PER_COPIED_CELL)
    if n_cells == 0:
        return 0
    n_kept = _drop_rare(projections, n_cells, visit.free_cell, min_count)
    if n_kept <= _MOST_KEPT * n_cells:
        _copy_cells(projections, n_kept, visit.free_cell)
        visit.free_cell += n_kept
        for position in range(n_hits):
            space.hits[position] = projections.copied_end[space.hits[position]] - 1
    return n_cells


@step(inline=True)
def _list_suffixes(projections: Projections, visit: Any, most: int) -> int:
    """List the cells of the suffixes, and return how many they are, or 0 if more than `most`."""
    space = projections.occurrences
    n_cells = listed_end = signed(0)
    for entry in range(visit.begin, visit.end):
        cell = occurrence_at(space, entry, visit.end)
        begin = max(cell + 1, listed_end)
        listed_end = signed(space.links[cell].sequence_end)
        if n_cells + listed_end - begin > most:
            return 0
        n_cells = list_range(projections.suffixes, n_cells, begin, listed_end)
    return n_cells


@step(inline=True)
def _drop_rare(projections: Projections, n_cells: int, free_cell: int, min_count: int) -> int:
    """Leave in the list the cells that a longer pattern may use, and return how many they are."""
    space, suffixes = projections.occurrences, projections.suffixes
    if not projections.rare_stays_rare:
        count_sequences(space, suffixes, signed(0), n_cells, signed(0))
    n_kept = 0
    for position in range(n_cells):
        cell = suffixes[position]
        key = space.labels[cell].key
        is_wanted = space.is_wanted[key] | space.is_wanted[np.uintp(key | JOINS)]
        tally = space.tally[key]
        is_kept = is_wanted | (tally.count >= min_count)
        tally.count, tally.sequence = tally.count * is_kept, 0
        suffixes[np.uintp(n_kept)] = cell
        n_kept += is_kept
        projections.copied_end[cell] = free_cell + n_kept
    for position in range(n_kept):
        take_count(space, signed(space.labels[suffixes[position]].key))
    return n_kept


@step(inline=True)
def _copy_cells(projections: Projections, n_kept: int, free_cell: int) -> None:
    """Every link points past its own cell, so the cell before its target was in the list."""
    space, copied_end = projections.occurrences, projections.copied_end
    for position in range(n_kept):
        cell, copy = projections.suffixes[position], np.uintp(free_cell + position)
        space.labels[copy] = space.labels[cell]
        old, new = space.links[cell], space.links[copy]
        new.start, new.event = old.start, old.event
        new.run_end = copied_end[np.uintp(old.run_end - 1)]
        new.next_begin = copied_end[np.uintp(old.next_begin - 1)]
        new.next_end = copied_end[np.uintp(old.next_end - 1)]
        new.sequence_end = copied_end[np.uintp(old.sequence_end - 1)]
