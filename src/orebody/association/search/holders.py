"""Finding the baskets that hold given itemsets, frequent or not."""

from typing import NamedTuple

import numpy as np

from orebody.association.search.buffers import part_of, stretches
from orebody.association.search.ranking import Ranking
from orebody.association.search.rows import list_rows
from orebody.data.item_lists import CodedSets
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import lowest_bit, popcount, stopped
from orebody.runtime.pool import Pool

SETS_IN_A_TASK = 4096
_BITS_PER_LINE = 256
"""The commonest items get a bitset, as far as this allows, so that memory follows the lines."""


class RowIndex(NamedTuple):
    """The rows of each rank: as a sorted list, and for common items also as a bitset."""

    rows: Array
    starts: Array
    bitset_of: Array
    """The rank's row in `bitsets`, or -1."""
    bitsets: Array


class Matches(NamedTuple):
    """One thread's rows for the set at hand."""

    rows: Array
    words: Array
    """The same rows as a bitset, if all the set's items have one."""


def index_rows(ranking: Ranking, pool: Pool) -> RowIndex:
    lists, n_baskets = list_rows(ranking, pool), ranking.census.n_baskets
    n_common = ranking.counts.sum() * _BITS_PER_LINE // max(n_baskets, 1)
    common = np.argsort(np.argsort(-ranking.counts)) < n_common
    index = RowIndex(
        lists.rows,
        offsets_of(ranking.counts),
        np.where(common, common.cumsum() - 1, -1),
        np.zeros((common.sum(), -(-n_baskets // 64)), np.uint64),
    )
    pool.run(_fill_bitsets, index)
    return index


def new_matches(index: RowIndex) -> Matches:
    n_words = index.bitsets.shape[1]
    return Matches(np.empty(64 * n_words + 1, np.uint32), np.empty(n_words, np.uint64))


def count_holders(index: RowIndex, sets: CodedSets, pool: Pool) -> Array:
    """The number of baskets that hold each set of ranks."""
    counts = np.empty(len(sets.offsets) - 1, np.int64)

    def count(task: slice) -> None:
        _count(index, part_of(sets, task), new_matches(index), counts[task], pool.stop)

    pool.map(count, stretches(len(counts), SETS_IN_A_TASK))
    return counts


def list_holders(index: RowIndex, sets: CodedSets, counts: Array, pool: Pool) -> Array:
    """The rows that hold the first set, then those that hold the second, and so on."""
    starts = offsets_of(counts)
    rows = np.empty(starts[-1], np.uint32)

    def list_part(task: slice) -> None:
        _list(index, part_of(sets, task), new_matches(index), rows[starts[task.start] :], pool.stop)

    pool.map(list_part, stretches(len(counts), SETS_IN_A_TASK))
    return rows


@kernel
def _fill_bitsets(index: RowIndex) -> None:
    for rank in range(len(index.bitset_of)):
        if index.bitset_of[rank] >= 0:
            for row in index.rows[index.starts[rank] : index.starts[rank + 1]]:
                index.bitsets[index.bitset_of[rank], row >> 6] |= np.uint64(1) << (row & 63)


@kernel
def _count(index: RowIndex, sets: CodedSets, matches: Matches, counts: Array, stop: Array) -> None:
    for which in range(len(counts)):
        if stopped(stop):
            break
        items = sets.codes[sets.offsets[which] : sets.offsets[which + 1]]
        if intersect_bitsets(index, items, matches.words):
            counts[which] = count_shared(matches.words, matches.words)
        else:
            counts[which] = find_rows(index, items, matches)


@kernel
def _list(index: RowIndex, sets: CodedSets, matches: Matches, rows: Array, stop: Array) -> None:
    n_listed = 0
    for which in range(len(sets.offsets) - 1):
        if stopped(stop):
            break
        items = sets.codes[sets.offsets[which] : sets.offsets[which + 1]]
        for found in range(find_rows(index, items, matches)):
            rows[n_listed] = matches.rows[found]
            n_listed += 1


@step
def intersect_bitsets(index: RowIndex, items: Array, words: Array) -> bool:
    """Write the rows that hold the items as a bitset. False if one of them has no bitset."""
    for place in range(len(items)):
        if index.bitset_of[items[place]] < 0:
            return False
    for word in range(len(words)):
        words[word] = ~np.uint64(0)
    for place in range(len(items)):
        bitset = index.bitsets[index.bitset_of[items[place]]]
        for word in range(len(words)):
            words[word] &= bitset[word]
    return True


@step(inline=True)
def count_shared(words: Array, others: Array) -> int:
    count = 0
    for word in range(len(words)):
        count += popcount(words[word] & others[word])
    return count


@step
def find_rows(index: RowIndex, items: Array, matches: Matches) -> int:
    """Put the rows that hold the items in `matches.rows`, and return how many there are."""
    rarest, n_rows = items[0], len(matches.rows) + 1
    for place in range(len(items)):
        count = index.starts[items[place] + 1] - index.starts[items[place]]
        if count < n_rows:
            rarest, n_rows = items[place], count
    if n_rows > len(matches.words) and intersect_bitsets(index, items, matches.words):
        return _list_bits(matches)
    for at in range(n_rows):
        matches.rows[at] = index.rows[np.uint64(index.starts[rarest] + at)]
    for place in range(len(items)):
        if items[place] != rarest:
            n_rows = keep_holding(index, items[place], matches.rows[:n_rows], matches.rows)
    return n_rows


@step(inline=True)
def _list_bits(matches: Matches) -> int:
    n_rows = 0
    for word in range(len(matches.words)):
        rest = matches.words[word]
        while rest:
            matches.rows[n_rows] = 64 * word + signed(lowest_bit(rest))
            rest &= rest - np.uint64(1)
            n_rows += 1
    return n_rows


@step(inline=True)
def keep_holding(index: RowIndex, item: int, rows: Array, out: Array) -> int:
    """Write those of the rows that hold the item, and return how many."""
    kept, bitset = 0, index.bitset_of[item]
    if bitset >= 0:
        for at in range(len(rows)):
            row = out[np.uint64(kept)] = rows[at]
            kept += signed(index.bitsets[bitset, row >> 6] >> (row & 63) & np.uint64(1))
        return kept
    cursor, end = index.starts[item], index.starts[item + 1]
    for at in range(len(rows)):
        while cursor < end and index.rows[np.uint64(cursor)] < rows[at]:
            cursor += 1
        if cursor < end and index.rows[np.uint64(cursor)] == rows[at]:
            out[kept] = rows[at]
            kept += 1
    return kept
