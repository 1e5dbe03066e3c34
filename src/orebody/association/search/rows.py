"""The baskets laid out for sparse data: the rows of each item, and each row's items in order.

Both come from transposing the baskets, which sorts them with no comparison.
"""

from typing import NamedTuple

import numpy as np

from orebody.association.search.ranking import Ranking
from orebody.data.item_lists import CodedSets
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel
from orebody.runtime.intrinsics import BLOCK
from orebody.runtime.pool import Pool

SPAN = np.dtype([("start", np.uint32), ("end", np.uint32)])
"""A stretch of `SortedRows.cells` that ends with its row's end mark."""
_CACHE_LINE_CELLS = 16


class RowLists(NamedTuple):
    """The vertical layout: for each rank, the rows that hold it, in ascending order."""

    rows: Array
    starts: Array
    """Where each chunk of baskets starts in each rank's list. A last row has the lists' ends."""
    lengths: Array
    """The number of ranked items in each row."""


class SortedRows(NamedTuple):
    """The horizontal layout."""

    cells: Array
    """Each row's ranks in ascending order, and then an end mark, which is the number of ranks."""
    row_starts: Array
    """Where each row starts in `cells`, and where the last one ends."""
    spans: Array
    """For each rank, a span in each row that holds it."""
    span_starts: Array
    """Where each rank's spans start, and where the last rank's end."""


def list_rows(ranking: Ranking, pool: Pool) -> RowLists:
    """Transpose the baskets."""
    census, n_lines = ranking.census, ranking.counts.sum()
    starts = np.vstack(
        [ranking.counts.cumsum() - ranking.counts, census.by_chunk[:, ranking.codes]]
    )
    lists = RowLists(
        np.empty(n_lines + _CACHE_LINE_CELLS * len(census.bounds), np.uint32),
        starts.cumsum(axis=0),
        np.empty(census.n_baskets, np.uint32),
    )

    def transpose(chunk: int) -> None:
        spare_cell = n_lines + _CACHE_LINE_CELLS * chunk
        cursors = np.append(lists.starts[chunk], spare_cell).astype(np.uint64)
        first, last = census.bounds[chunk : chunk + 2]
        _deal_rows(census.baskets, first, last, ranking.rank_of, cursors, lists)

    pool.map(transpose, census.chunks, census.n_lines)
    return lists


def sort_rows(ranking: Ranking, pool: Pool, *, whole: bool = False) -> SortedRows:
    """Transpose the baskets twice. A span is what follows its item, or else the `whole` row."""
    lists = list_rows(ranking, pool)
    row_starts = np.zeros(len(lists.lengths) + 1, np.uint32)
    np.cumsum(lists.lengths + 1, out=row_starts[1:])
    rows = SortedRows(
        np.empty(row_starts[-1] + BLOCK, np.uint32),
        row_starts,
        np.empty(ranking.counts.sum(), SPAN),
        offsets_of(ranking.counts),
    )
    cursors = row_starts[:-1].copy()
    pool.map(
        lambda chunk: _deal_items(lists, chunk, whole, cursors, rows),
        ranking.census.chunks,
        len(rows.spans),
    )
    rows.cells[cursors] = ranking.n_items
    return rows


@kernel
def _deal_rows(
    baskets: CodedSets, first: int, last: int, rank_of: Array, cursors: Array, lists: RowLists
) -> None:
    # Unranked items all go to one spare cell, which is cheaper than a branch.
    unranked = len(cursors) - 1
    offsets, codes = baskets
    for row in range(first, last):
        length = np.uint64(0)
        for line in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            rank = rank_of[codes[line]]
            is_ranked = np.uint64(rank != unranked)
            cursor = cursors[rank]
            lists.rows[cursor] = row
            cursors[rank] = cursor + is_ranked
            length += is_ranked
        lists.lengths[row] = length


@kernel
def _deal_items(lists: RowLists, chunk: int, whole: bool, cursors: Array, rows: SortedRows) -> None:
    for rank in range(lists.starts.shape[1]):
        first, last = lists.starts[chunk, rank], lists.starts[chunk + 1, rank]
        for line in range(np.uint64(first), np.uint64(last)):
            row = lists.rows[line]
            cell = cursors[row]
            rows.cells[cell] = rank
            cursors[row] = cell + 1
            rows.spans[line].start = rows.row_starts[row] if whole else cell + 1
            rows.spans[line].end = rows.row_starts[np.uint64(row + 1)]
