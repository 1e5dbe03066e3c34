"""Apriori's ways to count candidates, each of which is a frequent set and one more item.

A small pass sends each basket down a hash tree. Where baskets would meet too many candidates there,
each frequent set's baskets are found instead, and its candidates are counted among those alone.
"""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from orebody.association.algorithms.hash_tree import Scan, build_hash_tree, count_candidates
from orebody.association.search.bit_table import BitTable, bit_table
from orebody.association.search.bitsets import and_count
from orebody.association.search.holders import RowIndex, index_rows, keep_holding
from orebody.association.search.ranking import Ranking
from orebody.association.search.rows import sort_rows
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

CANDIDATE = np.dtype([(name, np.uint32) for name in ("prefix", "item", "rarest_subset", "count")])
"""The row of a frequent set, an item to follow it, and the lowest count among their subsets."""
_LEAST_SUPPORT_FOR_BITS = 1 / 256

Count = Callable[[Array, Array], None]
"""Takes the frequent sets and some candidates in their order, and fills in each `count`."""


class _Path(NamedTuple):
    """One thread's baskets for each leading part of the frequent set at hand."""

    rows: Array
    """By depth, with a spare last row."""
    n_rows: Array
    tallies: Array
    """By rank."""


class Counter:
    """The baskets in each layout that the passes of one search need."""

    def __init__(self, ranking: Ranking, pool: Pool) -> None:
        self._ranking, self._pool = ranking, pool
        rows = sort_rows(ranking, pool)
        cells, starts, lengths = rows.cells, rows.row_starts, np.diff(rows.row_starts) - 1
        self._baskets = Scan(cells, starts, lengths)
        self.scans = [
            Scan(cells, starts[first:last], lengths[first:last])
            for first, last in pairwise(ranking.census.bounds)
        ]
        """A part of the baskets for each thread."""

    def by_hash_tree(self, sets: Array, candidates: Array) -> int:
        """Count all the candidates of a pass, trim the baskets, and return the comparisons made."""
        n_items, pool, size = self._ranking.n_items, self._pool, sets.shape[1] + 1
        tree = pool.run(build_hash_tree, spelled_out(sets, candidates), n_items)
        # An item of a larger frequent set is in that many of its frequent subsets of this size.
        least_uses = size if self._ranking.holds_all_subsets else size - 1
        outcomes = pool.map(
            lambda scan: count_candidates(tree, scan, n_items, least_uses, pool.stop), self.scans
        )
        counts, compared = zip(*outcomes, strict=True)
        candidates["count"] = sum(counts)
        return sum(compared)

    @cached_property
    def by_prefix(self) -> Count:
        """Counts any stretch of a pass's candidates, on the thread that calls it."""
        ranking, stop = self._ranking, self._pool.stop
        least_support = ranking.thresholds.min() / ranking.census.n_baskets
        if ranking.is_dense and least_support >= _LEAST_SUPPORT_FOR_BITS:
            table = bit_table(ranking, self._pool)
            return lambda sets, candidates: _count_by_bits(
                sets, candidates, _words_of(table, sets.shape[1]), len(table.shifts), stop
            )
        index, mean_length = index_rows(ranking, self._pool), self._baskets.lengths.mean()

        def count(sets: Array, candidates: Array) -> None:
            path = _Path(
                np.empty((sets.shape[1] + 1, ranking.counts.max()), np.uint32),
                np.empty(sets.shape[1], np.int64),
                np.empty(ranking.n_items, np.uint32),
            )
            _count_by_rows(sets, candidates, index, self._baskets, mean_length, path, stop)

        return count


def spelled_out(sets: Array, candidates: Array) -> Array:
    """A row of items for each candidate."""
    rows = np.empty((len(candidates), sets.shape[1] + 1), np.uint32)
    rows[:, :-1], rows[:, -1] = sets.take(candidates["prefix"], axis=0), candidates["item"]
    return rows


def _words_of(table: BitTable, size: int) -> Array:
    """The table's shifts, its bitsets, and room for one more at each depth and for a candidate."""
    n_items = len(table.words)
    words = aligned(n_items + size + 2, len(table.shifts), dtype=np.uint64)
    words[0], words[1 : n_items + 1] = table.shifts, table.words
    return words.ravel()


@step(inline=True)
def _n_shared(sets: Array, previous: int, row: int) -> int:
    """How many leading items two distinct sets share; none if `previous` is -1."""
    depth = 0
    while previous >= 0 and sets[previous, depth] == sets[row, depth]:
        depth += 1
    return depth


@kernel
def _count_by_bits(sets: Array, candidates: Array, words: Array, n_words: int, stop: Array) -> None:
    size, previous = sets.shape[1], -1
    spare = len(words) - n_words
    path = spare - size * n_words
    for candidate in candidates:
        if candidate.prefix != previous:
            if stopped(stop):
                break
            for depth in range(_n_shared(sets, previous, candidate.prefix), size):
                own, target = (sets[candidate.prefix, depth] + 1) * n_words, path + depth * n_words
                and_count(words, n_words, 0, target - n_words if depth else own, own, target)
            previous = signed(candidate.prefix)
        own = (candidate.item + 1) * n_words
        candidate.count = and_count(words, n_words, 0, spare - n_words, own, spare)


@kernel
def _count_by_rows(
    sets: Array,
    candidates: Array,
    index: RowIndex,
    baskets: Scan,
    mean_length: float,
    path: _Path,
    stop: Array,
) -> None:
    previous, end = -1, 0
    while end < len(candidates) and not stopped(stop):
        first, prefix = end, signed(candidates[end].prefix)
        while end < len(candidates) and candidates[end].prefix == prefix:
            end += 1
        _follow(path, index, sets[prefix], _n_shared(sets, previous, prefix))
        previous, rows = prefix, path.rows[-2, : path.n_rows[-1]]
        if 2 * (end - first) > mean_length:
            _count_in_baskets(candidates[first:end], rows, baskets, path.tallies)
        else:
            for candidate in candidates[first:end]:
                candidate.count = keep_holding(index, candidate.item, rows, path.rows[-1])


@step(inline=True)
def _follow(path: _Path, index: RowIndex, items: Array, n_known: int) -> None:
    """Find the baskets of each leading part of the items that is longer than `n_known`."""
    if n_known == 0:
        own = index.rows[index.starts[items[0]] : index.starts[items[0] + 1]]
        path.n_rows[0] = len(own)
        for at in range(len(own)):
            path.rows[0, at] = own[at]
    for depth in range(max(n_known, 1), len(items)):
        above = path.rows[depth - 1, : path.n_rows[depth - 1]]
        path.n_rows[depth] = keep_holding(index, items[depth], above, path.rows[depth])


@step(inline=True)
def _count_in_baskets(candidates: Array, rows: Array, baskets: Scan, tallies: Array) -> None:
    """Read the baskets of one frequent set. Only its candidates' tallies mean anything."""
    for index in range(len(candidates)):
        tallies[candidates[index].item] = 0
    for index in range(len(rows)):
        start = np.uint64(baskets.starts[rows[index]])
        for at in range(start, start + baskets.lengths[rows[index]]):
            tallies[baskets.cells[at]] += 1
    for index in range(len(candidates)):
        candidates[index].count = tallies[candidates[index].item]
