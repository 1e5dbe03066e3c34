"""A search for closed patterns where the frequent ones are too many to list.

Match a pattern as early as possible in each of its sequences. If one item lies in the same gap of
all these matches, or in the event of the same element, then putting it in changes neither the count
nor what can follow. So nothing that starts with the pattern is closed, and its subtree is skipped.
This is a simple form of BackScan, from Wang and Han, "BIDE: efficient mining of frequent closed
sequences", ICDE 2004. It holds where there is no limit on time or size.
"""

from typing import Any, NamedTuple

import numpy as np

from orebody.data.events import Events
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.sequence.frontier import Frontier, advance, push
from orebody.sequence.growth import Growth
from orebody.sequence.occurrences import Occurrences
from orebody.sequence.projections import Projections
from orebody.sequence.projections import grow as grow_all
from orebody.sequence.tree import JOINS


class _Scan(NamedTuple):
    keys: Array
    """Of the visited pattern."""
    matches: Array
    """For each sequence in turn: the event before its first, and then that of each element."""
    ranges: Array
    """Rows of a first cell and an end, in all of which one item is sought."""
    streak: Array
    """By item: in how many of those ranges it has been. All zero between searches."""


@kernel
def grow(
    events: Events, frontier: Frontier, projections: Projections, growth: Growth, effort: int
) -> None:
    """Take a turn at visiting nodes, and extend those that can lead to a closed pattern."""
    space, visit, n_cells = projections.occurrences, frontier.current[0], len(events.codes)
    scan = _Scan(
        np.empty(n_cells, np.int64),
        np.empty(2 * n_cells, np.int64),
        np.empty((n_cells, 2), np.int64),
        np.zeros(len(space.tally), np.int64),
    )
    usual_length = n_cells // (len(events.sequence_offsets) - 1)
    while effort > 0 and advance(frontier):
        effort -= (growth.nodes[visit.node].size + usual_length) * growth.nodes[visit.node].count
        if visit.node == 0 or not _has_filler(events, space, growth.nodes, visit, scan):
            push(frontier, visit.node, visit.begin, visit.end)
            effort += grow_all(frontier, projections, growth, signed(1))  # that one visit


@step
def _has_filler(events: Events, space: Occurrences, nodes: Array, visit: Any, scan: _Scan) -> bool:
    node, size, n_elements = visit.node, signed(nodes[visit.node].size), 0
    for position in range(size - 1, -1, -1):
        scan.keys[position], node = nodes[node].key, nodes[node].parent
        n_elements += not scan.keys[position] & JOINS
    if _fills_last_element(events, space, visit, scan, _element_size(scan.keys, size)):
        return True
    n_sequences = _match_early(events, space, visit, scan, size)
    offsets, width = events.item_offsets, n_elements + 1
    for element in range(n_elements, 0, -1):  # the gap before it, and then its own event
        for row in range(n_sequences):
            scan.ranges[row, 0] = offsets[scan.matches[row * width + element - 1] + 1]
            scan.ranges[row, 1] = offsets[scan.matches[row * width + element]]
        if _share_more(events.codes, scan, n_sequences, signed(0)):
            return True
        n_own = _element_size(scan.keys, size)
        size -= n_own
        if element < n_elements:
            for row in range(n_sequences):
                event = scan.matches[row * width + element]
                scan.ranges[row, 0], scan.ranges[row, 1] = offsets[event], offsets[event + 1]
            if _share_more(events.codes, scan, n_sequences, n_own):
                return True
    return False


@step(inline=True)
def _element_size(keys: Array, end: int) -> int:
    """Of the element that ends here."""
    size = 1
    while keys[end - size] & JOINS:
        size += 1
    return size


@step(inline=True)
def _fills_last_element(
    events: Events, space: Occurrences, visit: Any, scan: _Scan, n_own: int
) -> bool:
    """This element may yet grow, by later items and in any of its events. So its filler must come
    before its last item, and in every occurrence."""
    for entry in range(visit.begin, visit.end):
        cell = space.entries[entry]
        begin = end = events.item_offsets[space.links[cell].start]
        while 2 * events.codes[end] < space.labels[cell].key:
            end += 1
        scan.ranges[entry - visit.begin, 0], scan.ranges[entry - visit.begin, 1] = begin, end
    return _share_more(events.codes, scan, visit.end - visit.begin, n_own - 1)


@step(inline=True)
def _match_early(events: Events, space: Occurrences, visit: Any, scan: _Scan, size: int) -> int:
    """Write the matches, and return how many sequences they are."""
    n_sequences = n_matches = previous = 0
    for entry in range(visit.begin, visit.end):
        sequence = signed(space.labels[space.entries[entry]].sequence)
        if sequence == previous:
            continue
        previous, n_sequences = sequence, n_sequences + 1
        event = events.sequence_offsets[sequence - 1] - 1
        scan.matches[n_matches] = event
        cell, first, position = events.item_offsets[event + 1], 0, 0
        while position < size:
            item = scan.keys[position] >> 1
            while events.codes[np.uintp(cell)] != item:
                cell += 1
            holder = signed(space.links[np.uintp(cell)].start)
            if position > first and holder != event:  # start the element again, in this event
                cell, position = events.item_offsets[holder], first
                continue
            event, position = holder, position + 1
            if position == size or not scan.keys[position] & JOINS:
                n_matches += 1
                scan.matches[n_matches] = event
                cell, first = events.item_offsets[event + 1], position
        n_matches += 1
    return n_sequences


@step
def _share_more(codes: Array, scan: _Scan, n_ranges: int, n_own: int) -> bool:
    """Whether more than so many items are in every range."""
    n_shared = 0
    for row in range(n_ranges):
        n_shared = 0
        for cell in range(scan.ranges[row, 0], scan.ranges[row, 1]):
            item = codes[np.uintp(cell)]
            goes_on = scan.streak[item] == row
            scan.streak[item] += goes_on
            n_shared += goes_on
        if n_shared <= n_own:
            break
    for cell in range(scan.ranges[0, 0], scan.ranges[0, 1]):
        scan.streak[codes[np.uintp(cell)]] = 0
    return n_shared > n_own
