"""The steps that extend a pattern's occurrences, under any time limits.

An occurrence is the cell of the pattern's last item. Every one is kept, in order, since a later
one may reach what an earlier one cannot. The cells that can extend some occurrence are its hits.

Gaps and `contiguous` depend on that cell alone, and its links give the hits. A window or a span
also depends on what came before, so then each occurrence has a `RUN`. Of the occurrences that a
new run could follow, the latest leaves the most time under every limit; it alone owns the hit.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from orebody.runtime.compiling import Array, signed, step
from orebody.runtime.intrinsics import BLOCK, prefetch
from orebody.sequence.cells import Cells
from orebody.sequence.frontier import Frontier, push, with_room
from orebody.sequence.timeline import Timeline
from orebody.sequence.tree import JOINS

RUN = np.dtype(
    [
        ("last", np.int32),  # the earliest event at which the run can end
        ("end", np.int32),  # it can be stretched up to this event
        ("deadline", np.int32),  # the pattern must end before this event
        ("previous_end", np.int32),  # the `end` of the run before
    ]
)

TALLY = np.dtype(
    [
        ("count", np.uint32),
        ("sequence", np.uint32),  # the one that was counted last
    ]
)

_LOOK_AHEAD = 16


class Hits(NamedTuple):
    """How much of `Occurrences.hits` is in use."""

    n_following: int
    n_all: int


class Occurrences(NamedTuple):
    """One thread's workspace."""

    timeline: Timeline
    offsets: Array
    """For each event, its first cell among the original ones."""
    has_runs: bool
    labels: Array
    """With `links`: the original cells, and then any thinner copies of them."""
    links: Array
    entries: Array
    """Occurrences, each as the number of its cell."""
    runs: Array
    """Beside each entry, if `has_runs`."""
    hits: Array
    """The current node's hits: those that follow its last element, then those that join it."""
    owners: Array
    """Beside each hit, if `has_runs`: the entry that it extends."""
    tally: Array
    """By key. All zero between visits."""
    slot: Array
    """By key: where a child writes its next entry. All zero between visits."""
    is_wanted: Array
    """By key: whether a child needs its occurrences. All false between visits."""

    @classmethod
    def start(cls, cells: Cells, timeline: Timeline, n_items: int, has_runs: bool) -> Self:
        hits, owners = np.empty((2, 2 * (len(cells.labels) + BLOCK)), np.uint32)
        n_keys = 2 * n_items
        return cls(
            *(timeline, cells.offsets, has_runs, cells.labels, cells.links),
            *(np.empty(0, np.uint32), np.empty(0, RUN), hits, owners),
            *(np.zeros(n_keys, TALLY), np.zeros(n_keys, np.uint32), np.zeros(n_keys, np.bool_)),
        )

    @property
    def largest_visit(self) -> int:
        return len(self.hits)

    def with_room(self, n_cells: int, n_entries: int, room: int) -> Self:
        entries = with_room(self.entries, n_entries, room)
        runs = with_room(self.runs, n_entries, room) if self.has_runs else self.runs
        return self._replace(entries=entries, runs=runs)

    def for_another_thread(self, n_cells: int, n_entries: int) -> Self:
        return self._replace(
            entries=self.entries[:n_entries],  # copied when room is made
            runs=self.runs[:n_entries],
            hits=np.empty_like(self.hits),
            owners=np.empty_like(self.owners),
            tally=np.zeros_like(self.tally),
            slot=np.zeros_like(self.slot),
            is_wanted=np.zeros_like(self.is_wanted),
        )


@step
def list_hits(space: Occurrences, visit: Any) -> Hits:
    """List the cells that can extend the visited node."""
    if visit.node == 0:
        n_cells = list_range(space.hits, signed(0), signed(0), space.offsets[-1])
        return Hits(n_cells, n_cells)
    aside = len(space.hits) // 2  # the joining hits wait there, so that a cell is fetched once
    if space.has_runs:
        n_following, aside_end = _list_runs(space, visit, aside)
    else:
        n_following, aside_end = _list_linked(space, visit, aside)
    for offset in range(aside_end - aside):
        source, target = np.uintp(aside + offset), np.uintp(n_following + offset)
        space.hits[target] = space.hits[source]
        if space.has_runs:
            space.owners[target] = space.owners[source]
    return Hits(n_following, n_following + aside_end - aside)


@step(inline=True)
def list_range(cells: Array, n_listed: int, begin: int, end: int) -> int:
    """Add a range to a list of cells. Whole blocks are written, to spare a branch for each."""
    written = 0
    while True:
        for offset in range(BLOCK):
            cells[np.uintp(n_listed + written) + np.uintp(offset)] = begin + written + offset
        written += BLOCK
        if written >= end - begin:
            return n_listed + max(end - begin, 0)


@step(inline=True)
def _list_linked(space: Occurrences, visit: Any, joining_end: int) -> tuple[int, int]:
    n_following = listed_end = signed(0)
    for entry in range(visit.begin, visit.end):
        cell = occurrence_at(space, entry, visit.end)
        links = space.links[cell]
        joining_end = list_range(space.hits, joining_end, cell + 1, signed(links.run_end))
        begin = max(signed(links.next_begin), listed_end)
        listed_end = signed(links.next_end)
        n_following = list_range(space.hits, n_following, begin, listed_end)
    return n_following, joining_end


@step(inline=True)
def occurrence_at(space: Occurrences, entry: int, entries_end: int) -> Any:
    """An entry's cell. Cells lie far apart, so a later entry's is fetched meanwhile."""
    ahead = signed(space.entries[np.uintp(min(entry + _LOOK_AHEAD, entries_end - 1))])
    prefetch(space.links, ahead)
    prefetch(space.links, ahead + 1)  # a record may straddle two cache lines
    prefetch(space.labels, ahead + 1)
    prefetch(space.labels, ahead + 9)  # the next line
    return space.entries[np.uintp(entry)]


@step(inline=True)
def _list_runs(space: Occurrences, visit: Any, joining_end: int) -> tuple[int, int]:
    n_following = signed(0)
    for entry in range(visit.begin, visit.end):
        cell = occurrence_at(space, entry, visit.end)
        soon = space.runs[np.uintp(min(entry + _LOOK_AHEAD, visit.end - 1))].last
        prefetch(space.timeline.next_start, soon)
        prefetch(space.timeline.gap_end, soon)
        prefetch(space.offsets, soon + 1)
        joining = cell + 1, signed(space.links[cell].run_end)
        run_end = signed(space.runs[np.uintp(entry)].end)
        joining_end = _list_owned(space, joining_end, joining, entry, run_end)
        first_start, starts_end, run_end = next_starts(space, entry, visit.end)
        first = _first_cell_from(space, cell, signed(space.links[cell].next_begin), first_start)
        following = first, _first_cell_from(space, cell, first, starts_end)
        n_following = _list_owned(space, n_following, following, entry, run_end)
    return n_following, joining_end


@step(inline=True)
def _list_owned(
    space: Occurrences, n_listed: int, cells: tuple[int, int], owner: int, run_end: int
) -> int:
    """Add a range of cells to the hits, for a run that must end before `run_end`."""
    end = list_range(space.hits, n_listed, cells[0], cells[1])
    for block in range(n_listed, max(end, n_listed + 1), BLOCK):
        for offset in range(BLOCK):
            space.owners[np.uintp(block) + np.uintp(offset)] = owner
    if not space.timeline.has_exceptions:
        return end
    # List them again, without new runs at shut events, and items too late in their window.
    n_open_before = space.timeline.n_open_before
    own_start = space.links[space.entries[np.uintp(owner)]].start
    for cell in range(cells[0], cells[1]):
        links = space.links[np.uintp(cell)]
        is_open = n_open_before[np.uintp(links.start + 1)] > n_open_before[links.start]
        space.hits[np.uintp(n_listed)] = cell
        n_listed += (is_open | (links.start == own_start)) & (links.event < run_end)
    return n_listed


@step(inline=True)
def next_starts(space: Occurrences, entry: int, entries_end: int) -> tuple[int, int, int]:
    """The range of starts that an occurrence owns, and where a run from them must end."""
    timeline, run = space.timeline, space.runs[np.uintp(entry)]
    start = space.links[space.entries[np.uintp(entry)]].start
    run_end = signed(min(timeline.gap_end[start], run.deadline))
    starts_end = min(run_end, run.end + 1) if timeline.contiguous else run_end
    if entry + 1 < entries_end:
        later = space.runs[np.uintp(entry + 1)]
        starts_end = min(starts_end, timeline.next_start[np.uintp(later.last)])
    return signed(timeline.next_start[np.uintp(run.last)]), starts_end, run_end


@step(inline=True)
def _first_cell_from(space: Occurrences, occurrence: int, cell: int, start: int) -> int:
    """From a cell on, the first in the occurrence's copy that starts here or later."""
    if occurrence < space.offsets[-1]:
        return space.offsets[np.uintp(start)]
    sequence_end = space.links[occurrence].sequence_end
    while cell < sequence_end and space.links[np.uintp(cell)].start < start:
        cell += 1
    return cell


@step(inline=True)
def count_hits(space: Occurrences, hits: Hits) -> None:
    """Tally the sequences in which each key extends the visited node."""
    count_sequences(space, space.hits, signed(0), hits.n_following, signed(0))
    count_sequences(space, space.hits, hits.n_following, hits.n_all, signed(JOINS))


@step
def count_sequences(space: Occurrences, cells: Array, begin: int, end: int, joins: int) -> None:
    """Tally the sequences in which each item is among the listed cells."""
    for position in range(begin, end):
        label = space.labels[cells[np.uintp(position)]]
        sequence, tally = label.sequence, space.tally[np.uintp(label.key + joins)]
        tally.count += tally.sequence != sequence
        tally.sequence = sequence


@step(inline=True)
def key_of_hit(space: Occurrences, position: int, hits: Hits) -> Any:
    return np.uint32(
        space.labels[space.hits[np.uintp(position)]].key + (position >= hits.n_following)
    )


@step(inline=True)
def hit_ahead(space: Occurrences, position: int, hits: Hits) -> int:
    """The cell to fetch while this hit is dealt with."""
    return signed(space.hits[np.uintp(min(position + 2 * _LOOK_AHEAD, hits.n_all - 1))])


@step(inline=True)
def take_count(space: Occurrences, key: int) -> int:
    """A key's count, which is cleared for the next visit."""
    tally = space.tally[np.uintp(key)]
    count = tally.count
    tally.count = tally.sequence = 0
    return count


@step
def keep_wanted_hits(space: Occurrences, hits: Hits) -> Hits:
    """Drop the hits that no child wants."""
    n_kept = _keep_wanted(space, signed(0), hits.n_following, signed(0), signed(0))
    return Hits(n_kept, _keep_wanted(space, hits.n_following, hits.n_all, n_kept, signed(JOINS)))


@step(inline=True)
def _keep_wanted(space: Occurrences, begin: int, end: int, n_kept: int, joins: int) -> int:
    for position in range(begin, end):
        cell = space.hits[np.uintp(position)]
        space.hits[np.uintp(n_kept)] = cell
        if space.has_runs:
            space.owners[np.uintp(n_kept)] = space.owners[np.uintp(position)]
        n_kept += space.is_wanted[np.uintp(space.labels[cell].key + joins)]
    return n_kept


@step
def deal_hits(
    frontier: Frontier, space: Occurrences, nodes: Array, children: tuple[int, int], hits: Hits
) -> None:
    """Make the kept hits the occurrences of the wanted children, and put those on the stack."""
    visit = frontier.current[0]
    for position in range(hits.n_all):
        space.slot[key_of_hit(space, position, hits)] += 1
    visit.free_entry += hits.n_all
    end = visit.free_entry
    for node in range(children[1] - 1, children[0] - 1, -1):
        key = nodes[node].key
        if space.slot[key]:
            push(frontier, node, end - space.slot[key], end)
            space.slot[key] = end = end - space.slot[key]
    for position in range(hits.n_all):
        key = key_of_hit(space, position, hits)
        entry = space.slot[key]
        space.slot[key] = entry + 1
        space.entries[entry] = space.hits[position]
        if space.has_runs:
            prefetch(space.links, hit_ahead(space, position, hits))
            _write_run(space, entry, position, visit.node == 0, position >= hits.n_following)
    for node in range(children[0], children[1]):
        space.slot[nodes[node].key] = space.is_wanted[nodes[node].key] = False


@step(inline=True)
def _write_run(space: Occurrences, entry: int, hit: int, is_first: bool, joins: bool) -> None:
    timeline, links, run = space.timeline, space.links[space.hits[hit]], space.runs[entry]
    if is_first:
        run.last, run.end = links.event, timeline.window_end[links.start]
        run.deadline, run.previous_end = timeline.span_end[links.start], 0
        return
    owner = space.owners[hit]
    before = space.runs[owner]
    if joins:
        run.last, run.end = max(before.last, links.event), before.end
        run.deadline, run.previous_end = before.deadline, before.previous_end
        return
    run.last, run.end = links.event, links.event + 1
    run.deadline, run.previous_end = before.deadline, before.end
    if timeline.has_exceptions:
        gap_end = timeline.gap_end[space.links[space.entries[owner]].start]
        run.end = min(timeline.window_end[links.start], gap_end, before.deadline)
