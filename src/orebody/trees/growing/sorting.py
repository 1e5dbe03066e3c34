"""Sorting each column into a list of entries, once for all the trees grown on a table."""

import numpy as np

from orebody.runtime.compiling import Array, kernel, step
from orebody.trees.structures.walking import Cells, cell

_SIGN = np.uint64(1 << 63)
_ALL_BITS = np.uint64((1 << 64) - 1)


def sort_column(cells: Cells, column: int, entries: Array) -> None:
    """Fill one list.

    Sorting plain integers is several times faster than an indirect sort. So each value gives its
    lowest bits to its row number, and the few that then tie are put right afterwards.
    """
    row_mask = np.uint64((1 << len(entries).bit_length()) - 1)
    packed = np.empty(len(entries), np.uint64)
    lossy = _pack(cells, column, row_mask, packed)
    packed.sort()
    if _unpack(packed, row_mask, entries) and lossy:
        _settle_ties(cells, column, entries, packed.view(np.float64))


@step
def sort_by(order: Array, scores: Array) -> None:
    """Shell sort of positions by their scores, and by position where those tie."""
    gap = 1
    while gap < len(order) // 4:
        gap = gap * 9 // 4 + 1
    while gap:
        for index in range(gap, len(order)):
            moving, place = order[index], index
            while place >= gap:
                before = order[place - gap]
                if (scores[before], before) < (scores[moving], moving):
                    break
                order[place] = before
                place -= gap
            order[place] = moving
        gap = 1 if gap == 2 else gap * 4 // 9


@kernel
def _pack(cells: Cells, column: int, row_mask: np.uint64, packed: Array) -> bool:
    """Make integers that sort as the values do. Returns whether any set bit was lost."""
    lost = np.uint64(0)
    for row in range(len(packed)):
        value = cell(cells, row, column) + 0.0  # so that -0.0 is 0.0
        bits = np.float64(value).view(np.uint64)
        lost |= np.uint64(0) if np.isnan(value) else bits
        rank = _ALL_BITS if np.isnan(value) else ~bits if value < 0 else bits | _SIGN
        packed[row] = rank & ~row_mask | np.uint64(row)
    return bool(lost & row_mask)


@kernel
def _unpack(packed: Array, row_mask: np.uint64, entries: Array) -> bool:
    """Make the entries. Returns whether any two tie."""
    previous, n_values = ~packed[0], 0
    for index in range(len(packed)):
        is_new = (packed[index] ^ previous) > row_mask
        entries[index] = (packed[index] & row_mask) << np.uint64(1) | np.uint64(is_new)
        previous = packed[index]
        n_values += is_new
    return n_values < len(packed)


@kernel
def _settle_ties(cells: Cells, column: int, entries: Array, values: Array) -> None:
    """Order each stretch of entries that tied by the whole values. `values` is room for them."""
    start = 0
    for end in range(1, len(entries) + 1):
        if end == len(entries) or entries[end] & 1:
            if end - start > 1:
                _settle(cells, column, entries[start:end], values)
            start = end


@step
def _settle(cells: Cells, column: int, entries: Array, values: Array) -> None:
    first, differ = cell(cells, entries[0] >> 1, column), False
    for entry in entries:
        values[entry >> 1] = cell(cells, entry >> 1, column)
        differ |= values[entry >> 1] != first
    if not differ or np.isnan(first):
        return
    for index in range(len(entries)):
        entries[index] >>= 1
    sort_by(entries, values)
    previous = np.nan
    for index in range(len(entries)):
        value = values[entries[index]]
        entries[index] = entries[index] << 1 | (value != previous)
        previous = value
