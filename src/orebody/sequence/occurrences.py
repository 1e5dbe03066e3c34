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

_LOOK_AHEAD = 12


class Hits(NamedTuple):
    """How much of `Occurrences.hits` is in use."""

    n_joining: int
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
    """The current node's hits: first those that join its last element, then those that follow."""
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
        hits, owners = np.empty((2, 2 * len(cells.labels) + BLOCK), np.uint32)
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
        return Hits(0, list_range(space.hits, signed(0), signed(0), space.offsets[-1]))
    if space.has_runs:
        n_joining = _list_joining_runs(space, visit)
        return Hits(n_joining, _list_following_runs(space, visit, n_joining))
    return _list_linked(space, visit)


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
def _list_linked(space: Occurrences, visit: Any) -> Hits:
    n_hits = signed(0)
    for entry in range(visit.begin, visit.end):
        cell = _occurrence(space, entry, visit.end)
        if cell + 1 < space.links[cell].run_end:
            n_hits = list_range(space.hits, n_hits, cell + 1, signed(space.links[cell].run_end))
    n_joining = n_hits
    listed_end = 0
    for entry in range(visit.begin, visit.end):
        links = space.links[space.entries[np.uintp(entry)]]
        begin = max(signed(links.next_begin), listed_end)
        listed_end = signed(links.next_end)
        n_hits = list_range(space.hits, n_hits, begin, listed_end)
    return Hits(n_joining, n_hits)


@step(inline=True)
def _occurrence(space: Occurrences, entry: int, entries_end: int) -> Any:
    """An entry's cell. Cells lie far apart, so a later entry's is fetched meanwhile."""
    ahead = signed(space.entries[np.uintp(min(entry + _LOOK_AHEAD, entries_end - 1))])
    prefetch(space.links, ahead)
    prefetch(space.labels, ahead + 1)
    return space.entries[np.uintp(entry)]


@step(inline=True)
def _list_joining_runs(space: Occurrences, visit: Any) -> int:
    n_hits = 0
    for entry in range(visit.begin, visit.end):
        occurrence, end = _occurrence(space, entry, visit.end), space.runs[np.uintp(entry)].end
        for cell in range(occurrence + 1, space.links[occurrence].run_end):
            space.hits[np.uintp(n_hits)], space.owners[np.uintp(n_hits)] = cell, entry
            n_hits += space.links[np.uintp(cell)].event < end
    return n_hits


@step(inline=True)
def _list_following_runs(space: Occurrences, visit: Any, n_hits: int) -> int:
    for entry in range(visit.begin, visit.end):
        first_start, starts_end, run_end = next_starts(space, entry, visit.end)
        if first_start >= starts_end:
            continue
        occurrence, first_hit = space.entries[np.uintp(entry)], n_hits
        begin = _first_cell_from(space, occurrence, signed(occurrence), first_start)
        end = _first_cell_from(space, occurrence, begin, starts_end)
        n_hits = list_range(space.hits, n_hits, begin, end)
        for block in range(first_hit, n_hits, BLOCK):
            for offset in range(BLOCK):
                space.owners[np.uintp(block) + np.uintp(offset)] = entry
        if space.timeline.has_exceptions:
            n_hits = _drop_exceptions(space, first_hit, n_hits, run_end)
    return n_hits


@step(inline=True)
def _drop_exceptions(space: Occurrences, begin: int, end: int, run_end: int) -> int:
    """Drop the hits whose start is shut, or whose item comes too late in its window."""
    n_open_before, n_kept = space.timeline.n_open_before, begin
    for position in range(begin, end):
        cell = space.hits[np.uintp(position)]
        start = space.links[cell].start
        is_open = n_open_before[np.uintp(start + 1)] > n_open_before[start]
        space.hits[np.uintp(n_kept)] = cell
        n_kept += is_open & (space.links[cell].event < run_end)
    return n_kept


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
    count_sequences(space, space.hits, signed(0), hits.n_joining, signed(JOINS))
    count_sequences(space, space.hits, hits.n_joining, hits.n_all, signed(0))


@step
def count_sequences(space: Occurrences, cells: Array, begin: int, end: int, joins: int) -> None:
    """Tally the sequences in which each item is among the listed cells."""
    for position in range(begin, end):
        label = space.labels[cells[np.uintp(position)]]
        sequence, tally = label.sequence, space.tally[np.uintp(label.key + joins)]
        tally.count += tally.sequence != sequence
        tally.sequence = sequence


@step(inline=True)
def key_of_hit(space: Occurrences, position: int, n_joining: int) -> Any:
    return np.uint32(space.labels[space.hits[np.uintp(position)]].key + (position < n_joining))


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
    n_joining = _keep_wanted(space, signed(0), hits.n_joining, signed(0), signed(JOINS))
    return Hits(n_joining, _keep_wanted(space, hits.n_joining, hits.n_all, n_joining, signed(0)))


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
    n_joining, n_hits = hits
    for position in range(n_hits):
        space.slot[key_of_hit(space, position, n_joining)] += 1
    visit.free_entry += n_hits
    end = visit.free_entry
    for node in range(children[1] - 1, children[0] - 1, -1):
        key = nodes[node].key
        if space.slot[key]:
            push(frontier, node, end - space.slot[key], end)
            space.slot[key] = end = end - space.slot[key]
    for position in range(n_hits):
        key = key_of_hit(space, position, n_joining)
        entry = space.slot[key]
        space.slot[key] = entry + 1
        space.entries[entry] = space.hits[position]
        if space.has_runs:
            _write_run(space, entry, position, visit.node == 0, position < n_joining)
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
    else:
        gap_end = timeline.gap_end[space.links[space.entries[owner]].start]
        run.last = links.event
        run.end = min(timeline.window_end[links.start], gap_end, before.deadline)
        run.deadline, run.previous_end = before.deadline, before.end
