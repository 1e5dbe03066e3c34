"""One call's baskets, mined at as many thresholds as it takes."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import polars as pl

from orebody.association.algorithms.apriori import apriori
from orebody.association.algorithms.bruteforce import bruteforce
from orebody.association.algorithms.eclat import eclat
from orebody.association.algorithms.fpgrowth import fpgrowth
from orebody.association.algorithms.top_down import top_down
from orebody.association.algorithms.treeprojection import treeprojection
from orebody.association.findings import BasketFindings, Origin
from orebody.association.rule_search import RuleGoal, find_rules
from orebody.association.search.log import ALL, CLOSED, MAXIMAL
from orebody.association.search.ranking import NEVER, Ranking, rank_items
from orebody.association.search.replay import Levels
from orebody.association.search.trace import Goal, Stats
from orebody.association.source import Algorithm, InMemory, Source
from orebody.association.supports import Threshold
from orebody.data.baskets import Baskets
from orebody.data.item_lists import ListWriter
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, TooManyResults, check_choice
from orebody.runtime.limits import too_many, whole_number
from orebody.runtime.pool import Pool
from orebody.runtime.thresholds import mine_for_review, mine_top

ALGORITHMS: dict[str, Algorithm] = {
    "auto": eclat,
    "apriori": apriori,
    "fpgrowth": fpgrowth,
    "eclat": eclat,
    "treeprojection": treeprojection,
    "bruteforce": bruteforce,
}
KINDS = {"all": ALL, "closed": CLOSED, "maximal": MAXIMAL}
TRAVERSALS = ("hybrid", "bottom-up", "top-down")

Found = TypeVar("Found", bound=BasketFindings)


def checked_goal(
    kind: str, max_size: int | None, limit: int, algorithm: str, traversal: str | None
) -> Goal:
    check_choice("kind", kind, KINDS)
    check_choice("algorithm", algorithm, ALGORITHMS)
    if traversal is not None:
        check_choice("traversal", traversal, TRAVERSALS)
        if kind != "maximal" or ALGORITHMS[algorithm] is not eclat:
            raise InputError('traversal is for kind="maximal" with algorithm="eclat".')
    limit = min(whole_number("limit", limit), 2**32 - 1)
    return Goal(KINDS[kind], size_bound("max_size", max_size), limit, traversal or TRAVERSALS[0])


def size_bound(option: str, size: int | None) -> int:
    return NEVER if size is None else min(whole_number(option, size), NEVER)


class Job:
    """Counts the items once, and then mines at any threshold."""

    def __init__(self, baskets: Baskets | Source, algorithm: str, pool: Pool) -> None:
        self._labels, self._algorithm, self._pool = baskets.labels, algorithm, pool
        self._writer = ListWriter(baskets.labels)
        self._source = baskets if isinstance(baskets, Source) else InMemory(baskets, pool)
        self._census = self._source.census

    def at_threshold(
        self,
        threshold: Threshold,
        mine: Callable[[Array, int], Found],
        limit: int,
        n_telling: Callable[[Found], int],
    ) -> Found:
        """Call `mine(count needed by each item, limit)` at the threshold, or in search of one."""

        def mine_at(count: int, limit: int) -> Found:
            return mine(np.full(len(self._labels), max(count, 1), np.int64), limit)

        if threshold.is_open:
            return mine_for_review(mine_at, self._census.n_baskets, limit, n_telling)
        if threshold.top is None:
            return mine(threshold.counts_needed(self._labels, self._census), limit)
        return mine_top(mine_at, threshold.top, int(self._census.counts.max(initial=1)), limit)

    def itemsets(self, needed: Array, goal: Goal) -> tuple[pl.DataFrame, Stats]:
        levels, stats = self._search(rank_items(self._census, needed), goal, self._writer.cells)
        items = self._writer.stacked(levels.blocks)
        return pl.DataFrame({"items": items, "count": levels.counts}), stats

    def rules(
        self, needed: Array, goal: Goal, wanted: RuleGoal, limit: int
    ) -> tuple[pl.DataFrame, Stats]:
        """The `goal` is that of the search for itemsets, and the `limit` is on the rules."""
        # An item that is barred from both sides is dropped, and every rule holds one that may be on
        # the side with fewer to choose from.
        sides_allowed = wanted.may_be_left, wanted.may_be_right
        usable, required = np.logical_or(*sides_allowed), min(sides_allowed, key=np.count_nonzero)
        ranking = rank_items(self._census, needed, usable, required)
        try:
            levels, stats = self._search(ranking, goal, np.arange(len(needed), dtype=np.uint32))
        except TooManyResults:
            advice = "Raise min_support or min_count, set max_size"
            raise too_many("itemsets to make rules from", goal.limit, advice) from None
        sides, rules = find_rules(levels, self._source, ranking, wanted, limit, self._pool)
        blocks = [self._writer.cells.take(block) for block in sides.blocks]
        lists = self._writer.stacked(blocks).rechunk()
        left, right = self._pool.map(
            lambda rows: lists[pl.Series(rows)], [rules.left, rules.right], len(rules.counts)
        )
        columns = {
            "antecedent": left,
            "consequent": right,
            "count": rules.counts,
            "antecedent_count": rules.left_counts,
            "consequent_count": rules.right_counts,
        }
        return pl.DataFrame(columns), stats

    def origin(self, needed: Array, stats: Stats, **settings: Any) -> Origin:
        """Where a result came from. With a threshold for each item, `min_count` is the lowest."""
        items = pl.DataFrame({"item": self._labels, "count": self._census.counts})
        min_count = int(needed.min()) if len(needed) else 1
        per_item = bool(np.any(needed != min_count))
        common = {"algorithm": self._algorithm, "min_count": min_count, "per_item": per_item}
        return Origin(items, self._census.n_baskets, common | settings, stats)

    def _search(self, ranking: Ranking, goal: Goal, cell_of_code: Array) -> tuple[Levels, Stats]:
        search = top_down if goal.traversal == "top-down" else ALGORITHMS[self._algorithm]
        cell_of_rank = cell_of_code[ranking.codes]
        levels, stats = self._source.search(search, ranking, goal, cell_of_rank, self._pool)
        found = [0] * max((block.shape[1] for block in levels.blocks), default=0)
        for block in levels.blocks:
            found[block.shape[1] - 1] = len(block)
        return levels, stats | {"itemsets": found}
