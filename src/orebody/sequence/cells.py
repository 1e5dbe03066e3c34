"""The sequences as cells, for the search under time limits and with several items an event.

A cell says that a run of events which starts at some event can hold some item. With no window,
the cells are just the items of each event. With a window, an event has a cell for each item that
comes within it. Either way an element matches among the cells of one event.
"""

from typing import NamedTuple

import numpy as np

from orebody.data.events import Events
from orebody.runtime.arrays import joined_ranges, offsets_of
from orebody.runtime.compiling import Array, kernel
from orebody.runtime.errors import InputError
from orebody.sequence.timeline import Timeline
from orebody.sequence.tree import stable_order

_MOST_CELLS = 200_000_000

LABEL = np.dtype(
    [
        ("key", np.uint32),  # twice the item's code
        ("sequence", np.uint32),  # counted from 1
    ]
)
"""What counting reads of a cell."""

LINKS = np.dtype(
    [
        ("start", np.uint32),  # the event at which the run starts
        ("event", np.uint32),  # the run's first event that holds the item
        ("run_end", np.uint32),  # the cell after the last with the same start
        ("next_begin", np.uint32),  # the cells that the gaps allow to come next
        ("next_end", np.uint32),
        ("sequence_end", np.uint32),  # the cell after the sequence's last
    ]
)
"""The rest of a cell, which is read only where a pattern ends on it."""


class Cells(NamedTuple):
    """Cells in the order of their starts, and of their items within a start."""

    labels: Array
    links: Array
    offsets: Array
    """For each event, the first cell that starts at it or later."""


def cells_of(events: Events, timeline: Timeline) -> Cells:
    """Make the cells of every sequence."""
    holders = events.event_of_codes()
    if (timeline.window_end > np.arange(1, len(events.times) + 1)).any():
        events, holders = _fold_windows(events, holders, timeline.window_end)
    n_cells = len(events.codes)
    cells = Cells(np.empty(n_cells, LABEL), np.empty(n_cells, LINKS), events.item_offsets)
    _write_cells(events, holders, timeline, cells)
    return cells


def _fold_windows(events: Events, holders: Array, window_end: Array) -> tuple[Events, Array]:
    """Give each event the items of its window, each with the first event that holds it."""
    by_item = stable_order(events.codes)
    earliest = np.searchsorted(window_end, holders, side="right").take(by_item)
    codes, holders = events.codes.take(by_item), holders.take(by_item)
    after_previous = np.where(codes[1:] == codes[:-1], holders[:-1] + 1, 0)
    earliest[1:] = np.maximum(earliest[1:], after_previous)
    n_starts = holders + 1 - earliest
    if n_starts.sum() > max(_MOST_CELLS, len(codes)):
        raise InputError(
            f"The windows hold {n_starts.sum():,} items in all, which is too many. Use a shorter "
            "window or a coarser resolution."
        )
    _, starts = joined_ranges(earliest, holders + 1)
    sources = np.sort(starts << 32 | np.repeat(np.arange(len(codes)), n_starts)).astype(np.uint32)
    item_offsets = offsets_of(np.bincount(starts, minlength=len(events.times)))
    folded = events._replace(item_offsets=item_offsets, codes=codes.take(sources))
    return folded, holders.take(sources)


@kernel
def _write_cells(events: Events, holders: Array, timeline: Timeline, cells: Cells) -> None:
    offsets = cells.offsets
    for sequence in range(len(events.sequence_offsets) - 1):
        end = events.sequence_offsets[sequence + 1]
        for start in range(events.sequence_offsets[sequence], end):
            gap_end = start + 2 if timeline.contiguous else end
            gap_end = min(gap_end, timeline.gap_end[start])
            for cell in range(offsets[start], offsets[start + 1]):
                label, links = cells.labels[cell], cells.links[cell]
                label.key, label.sequence = 2 * events.codes[cell], sequence + 1
                links.start, links.event = start, holders[cell]
                links.run_end, links.sequence_end = offsets[start + 1], offsets[end]
                links.next_begin = offsets[timeline.next_start[start]]
                links.next_end = offsets[gap_end]
