"""PrefixSpan's projections where events hold one item and time sets no limit.

Only a pattern's first occurrence in a sequence matters then, so its projection is one suffix of
each sequence. A node with children copies its suffixes without the items that are rare in them,
and its children's suffixes point into that copy.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from orebody.data.events import Events
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import BLOCK, copy_block
from orebody.sequence.frontier import Frontier, advance, push, with_room
from orebody.sequence.growth import Growth, add_children, offer, offered

LAST = 1
"""A cell is twice an item's code, plus this where the item does not come again in the sequence."""

SPAN = np.dtype([("begin", np.uint32), ("end", np.uint32)])


class Suffixes(NamedTuple):
    """One thread's workspace. The last three arrays are indexed by cell value."""

    cells: Array
    """The copies along the path from the root. Each is its alphabet, which lists its items, and
    then its sequences, with `end_mark` after each."""
    spans: Array
    """The entries of projections: ranges of cells. Entry 0 takes writes that are not wanted."""
    end_mark: int
    gathered: Array
    """The current node's suffixes, end to end."""
    tally: Array
    is_kept: Array
    slot: Array
    """The entry that an item's child is writing."""

    @classmethod
    def holding(cls, cells: Array, spans: Array, end_mark: int, n_gathered: int) -> Self:
        gathered = np.empty(n_gathered, cells.dtype)
        tally, is_kept, slot = np.zeros((3, end_mark + 64), np.uint32)
        is_kept[end_mark] = True
        return cls(cells, spans, end_mark, gathered, tally, is_kept, slot)

    @property
    def largest_visit(self) -> int:
        return 2 * len(self.gathered)

    def with_room(self, n_cells: int, n_entries: int, room: int) -> Self:
        cells, spans = with_room(self.cells, n_cells, room), with_room(self.spans, n_entries, room)
        return self._replace(cells=cells, spans=spans)

    def for_another_thread(self, n_cells: int, n_entries: int) -> Self:
        cells, spans = self.cells[:n_cells], self.spans[:n_entries]  # copied when room is made
        return self.holding(cells, spans, self.end_mark, len(self.gathered))


def at_root(cells: Array, n_items: int) -> tuple[Frontier, Suffixes]:
    """The start of a search. The root's projection is one entry, which spans all the cells."""
    spans = np.array([(0, 0), (0, len(cells))], SPAN)
    space = Suffixes.holding(cells, spans, 2 * n_items, len(cells) + BLOCK)
    # The root's copy may overwrite the cells, so they are given their room now.
    space = space.with_room(len(cells), len(spans), space.largest_visit)
    return Frontier.at_root(begin=1, end=2, free_entry=2), space


def cells_of(events: Events, n_items: int) -> Array:
    """The cells of every sequence, each followed by the end mark."""
    cells = np.empty(len(events.codes) + events.n_sequences, np.uint32)
    _write_cells(events, np.full(n_items, -1, np.int64), cells)
    return cells


@kernel
def _write_cells(events: Events, seen_in: Array, cells: Array) -> None:
    n_cells = 0
    for sequence in range(len(events.sequence_offsets) - 1):
        begin = events.item_offsets[events.sequence_offsets[sequence]]
        end = events.item_offsets[events.sequence_offsets[sequence + 1]]
        for entry in range(end - 1, begin - 1, -1):
            item = events.codes[np.uintp(entry)]
            cells[np.uintp(n_cells + entry - begin)] = 2 * item + (seen_in[item] != sequence)
            seen_in[item] = sequence
        n_cells += end - begin + 1
        cells[n_cells - 1] = 2 * len(seen_in)


@kernel
def grow(frontier: Frontier, space: Suffixes, growth: Growth, effort: int) -> None:
    """Take a turn at visiting nodes, and add their frequent extensions to the tree."""
    visit = frontier.current[0]
    while effort > 0 and advance(frontier):
        n_gathered = gather(space, visit)
        n_children = find_frequent(space, growth, visit, n_gathered)
        effort -= n_gathered + n_children
        if n_children == 0:
            continue
        eldest = add_children(growth, visit.node, n_children)
        if growth.nodes[eldest].size < growth.max_size:
            copy_begin = copy_frequent(space, growth, visit, n_children, n_gathered)
            _note_first_occurrences(space, copy_begin, visit.free_cell)
            push_children(frontier, space, growth.nodes, eldest, n_children)


@step(inline=True)
def gather(space: Suffixes, visit: Any) -> int:
    """Lay the suffixes end to end, so that no later loop has to guess where one stops."""
    n_gathered = 0
    for entry in range(visit.begin, visit.end):
        span = space.spans[np.uintp(entry)]
        begin, length = np.int64(span.begin), np.int64(span.end) - np.int64(span.begin)
        copy_block(space.gathered, n_gathered, space.cells, begin)
        copied = BLOCK
        while copied < length:
            copy_block(space.gathered, n_gathered + copied, space.cells, begin + copied)
            copied += BLOCK
        n_gathered += int(length)
    return n_gathered


@step(inline=True)
def find_frequent(space: Suffixes, growth: Growth, visit: Any, n_gathered: int) -> int:
    """Count the sequences of each item: they are as many as its cells marked `LAST`."""
    gathered, tally = space.gathered, space.tally
    for position in range(n_gathered):
        tally[np.uint32(gathered[position])] += 1
    # Go through the copy's alphabet or the cells, whichever are fewer.
    by_alphabet = 0 < visit.n_letters <= n_gathered
    n_frequent = 0
    for position in range(visit.n_letters if by_alphabet else n_gathered):
        cell = space.cells[visit.alphabet + position] if by_alphabet else gathered[position]
        last = np.uint32(np.uint32(cell) | LAST)
        n_frequent = offer(growth, n_frequent, int(last - LAST), tally[last])
        tally[last] = 0
    return n_frequent


@step(inline=True)
def copy_frequent(
    space: Suffixes, growth: Growth, visit: Any, n_frequent: int, n_gathered: int
) -> int:
    """Copy the frequent items' cells, reserve entries for each, and return where the copy begins.

    From here on, `visit` describes the new copy, for the children to inherit.
    """
    visit.alphabet, visit.n_letters = visit.free_cell, n_frequent
    for rank in range(n_frequent):
        key, count = offered(growth, rank)
        space.cells[visit.alphabet + rank] = key
        space.is_kept[key] = space.is_kept[key | LAST] = True
        space.slot[key] = visit.free_entry - 1
        visit.free_entry += count
    begin = end = visit.alphabet + n_frequent
    for position in range(n_gathered):
        cell = space.gathered[position]
        space.cells[np.uintp(end)] = cell
        end += space.is_kept[np.uint32(cell)]
    visit.free_cell = end
    for rank in range(n_frequent):
        key, _ = offered(growth, rank)
        space.is_kept[key] = space.is_kept[key | LAST] = False
    return begin


@step(inline=True)
def _note_first_occurrences(space: Suffixes, begin: int, end: int) -> None:
    """Going backwards, an item's `LAST` cell opens an entry, and its earlier ones overwrite it."""
    sequence_end = end
    for position in range(end - 1, begin - 1, -1):
        cell = np.uint32(space.cells[np.uintp(position)])
        sequence_end = position + 1 if cell == space.end_mark else sequence_end
        key = np.uintp(cell & ~LAST)
        entry = np.uint32(space.slot[key] + (cell & LAST))
        space.slot[key] = entry
        span = space.spans[entry]
        span.begin, span.end = position + 1, sequence_end


@step(inline=True)
def push_children(
    frontier: Frontier, space: Suffixes, nodes: Array, eldest: int, n_children: int
) -> None:
    """Put the children on the stack, each with the entries that it has just written."""
    for node in range(eldest + n_children - 1, eldest - 1, -1):
        end = space.slot[nodes[node].key] + 1
        push(frontier, node, end - nodes[node].count, end)
