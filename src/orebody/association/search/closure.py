"""Closed and maximal itemsets for the algorithms that do not track what they passed over.

Such a search skips each set that it can see is not closed, and leaves seeds: among them is a
subset of every closed set with the same baskets. Each seed is closed here by the items that are
in all its baskets.
"""

from typing import NamedTuple

import numpy as np

from orebody.association.search.buffers import part_of, stretches, written
from orebody.association.search.holders import (
    SETS_IN_A_TASK,
    Matches,
    RowIndex,
    count_shared,
    find_rows,
    index_rows,
    intersect_bitsets,
    new_matches,
)
from orebody.association.search.log import ALL, CLOSED
from orebody.association.search.ranking import Ranking
from orebody.association.search.replay import Levels, replay
from orebody.association.search.trace import Goal, Trace
from orebody.data.item_lists import CodedSets
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.limits import DEFAULT_LIMIT
from orebody.runtime.pool import Pool

_WORDS_FOR_A_LINE = 8
"""Counting one item of one basket costs about as much as intersecting so many words."""


class _Evidence(NamedTuple):
    baskets: CodedSets
    rank_of: Array
    rows: RowIndex
    too_common: int
    """A set is left out if an item outside its closure is in this many of its baskets."""
    max_size: int
    worth_bitsets: float
    """From this many baskets on, meeting each item's bitset is quicker than reading them."""


class _Tally(NamedTuple):
    """One thread's count of the items in a seed's baskets."""

    matches: Matches
    counts: Array
    """By rank. All zero between seeds."""
    seen: Array
    """The ranks whose count is not zero."""


def seed_goal(goal: Goal) -> Goal:
    """The goal of a search for seeds, which may outnumber the result."""
    return goal if goal.kind == ALL else goal._replace(limit=max(goal.limit, DEFAULT_LIMIT))


def condense(seeds: Trace, ranking: Ranking, goal: Goal, pool: Pool) -> Trace:
    """The closures of the seeds, each once; only the maximal ones if that is the goal."""
    ranks = np.arange(ranking.n_items, dtype=np.uint32)
    spelled = replay(seeds, ranks, seed_goal(goal), pool)
    sets, census = spelled.as_sets(), ranking.census
    too_common = census.n_baskets + 1 if goal.kind == CLOSED else int(ranking.thresholds[0])
    index = index_rows(ranking, pool)
    cost_of_a_basket = _WORDS_FOR_A_LINE * census.n_lines / census.n_baskets
    all_have_bitsets = len(index.bitsets) == ranking.n_items
    worth_bitsets = index.bitsets.size / cost_of_a_basket if all_have_bitsets else np.inf
    evidence = _Evidence(
        census.baskets, ranking.rank_of, index, too_common, goal.max_size, worth_bitsets
    )
    sizes = np.empty(len(spelled.counts), np.int64)

    def close(task: slice) -> Array:
        counts = np.zeros(ranking.n_items + 1, np.int64)
        tally = _Tally(new_matches(index), counts, np.empty(len(counts) + 1, np.uint32))
        arguments = (
            evidence,
            part_of(sets, task),
            spelled.counts[task],
            tally,
            pool.stop,
            sizes[task],
        )
        return written(lambda out: _close(*arguments, out), 64 * SETS_IN_A_TASK, np.uint32)

    items = np.concatenate([ranks[:0], *pool.map(close, stretches(len(sizes), SETS_IN_A_TASK))])
    kept = sizes > 0
    closures = CodedSets(offsets_of(sizes[kept]), items)
    repeated = Trace.of_sets(closures, spelled.counts[kept], {})
    distinct = _distinct(replay(repeated, ranks, seed_goal(goal), pool))
    return Trace.of_sets(distinct.as_sets(), distinct.counts, seeds.stats | {"seeds": len(sizes)})


def _distinct(levels: Levels) -> Levels:
    blocks, counts = [], [levels.counts[:0]]
    for block, block_counts in zip(levels.blocks, levels.counts_by_block(), strict=True):
        _, first = np.unique(block.view(f"V{block[0].nbytes}"), return_index=True)
        blocks.append(block[first])
        counts.append(block_counts[first])
    return Levels(blocks, np.concatenate(counts))


@kernel
def _close(
    evidence: _Evidence,
    seeds: CodedSets,
    counts: Array,
    tally: _Tally,
    stop: Array,
    sizes: Array,
    out: Array,
) -> int:
    """Write the closures end to end, and the size of each, which is 0 if it is left out."""
    n_written = 0
    for seed in range(len(counts)):
        if stopped(stop):
            break
        items = seeds.codes[seeds.offsets[seed] : seeds.offsets[seed + 1]]
        size, is_kept = 0, True
        for rank in tally.seen[: _count_companions(evidence, items, counts[seed], tally)]:
            if rank < len(tally.counts) - 1:
                if tally.counts[rank] < counts[seed]:
                    is_kept &= tally.counts[rank] < evidence.too_common
                else:
                    if n_written + size < len(out):
                        out[n_written + size] = rank
                    size += 1
            tally.counts[rank] = 0
        sizes[seed] = size if is_kept and size <= evidence.max_size else 0
        n_written += sizes[seed]
    return n_written


@step
def _count_companions(evidence: _Evidence, items: Array, n_baskets: int, tally: _Tally) -> int:
    """Count each item in the `n_baskets` that hold `items`, and return how many were seen."""
    index = evidence.rows
    if n_baskets >= evidence.worth_bitsets:
        intersect_bitsets(index, items, tally.matches.words)
        for rank in range(len(index.bitsets)):
            tally.seen[rank] = rank
            tally.counts[rank] = count_shared(tally.matches.words, index.bitsets[rank])
        return len(index.bitsets)
    (offsets, codes), n_seen = evidence.baskets, 0
    for found in range(find_rows(index, items, tally.matches)):
        row = tally.matches.rows[found]
        for line in range(np.uint64(offsets[row]), np.uint64(offsets[row + 1])):
            rank = tally.seen[np.uint64(n_seen)] = evidence.rank_of[codes[line]]
            n_seen += tally.counts[rank] == 0
            tally.counts[rank] += 1
    return n_seen
