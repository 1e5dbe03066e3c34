"""The two calls that mine baskets."""

from typing import Any

from orebody.association.findings import as_baskets
from orebody.association.itemsets import Itemsets
from orebody.association.job import Job, checked_goal, size_bound
from orebody.association.rule_search import RuleGoal
from orebody.association.rules import Rules
from orebody.association.source import Source
from orebody.association.supports import ItemSupports, Threshold, mark_items
from orebody.data.baskets import Baskets
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, notes
from orebody.runtime.limits import DEFAULT_LIMIT, number_between, resolve_min_count
from orebody.runtime.pool import Pool
from orebody.runtime.thresholds import FEW_RULES, confidences_to_try, search_limit


def frequent_itemsets(
    baskets: Baskets | Source,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    top: int | None = None,
    item_supports: ItemSupports | None = None,
    support_share: float | None = None,
    kind: str = "all",
    max_size: int | None = None,
    algorithm: str = "auto",
    traversal: str | None = None,
    limit: int = DEFAULT_LIMIT,
    n_jobs: int | None = None,
) -> Itemsets:
    """Find the sets of items that occur together in enough baskets.

    With no threshold, one is chosen that gives a result small enough to read; see `.settings`.

    Parameters
    ----------
    min_support, min_count
        The least share, or number, of baskets.
    top
        In place of a threshold: the most frequent itemsets, with any that tie with the last.
    item_supports
        A least share for each item, as a mapping, or a table or file of two columns. An itemset
        needs the lowest of its items'. `min_support` serves for the items that are not listed.
    support_share
        Gives each item this share of its own support, with `min_support` as a floor.
    kind
        `"all"`; `"closed"`, with no superset as frequent; or `"maximal"`, with no frequent one.
    max_size
        The most items in an itemset.
    algorithm
        `"auto"`, `"apriori"`, `"fpgrowth"`, `"eclat"`, `"treeprojection"` or `"bruteforce"`.
        All give the same itemsets.
    traversal
        ECLAT's walk to maximal sets: `"hybrid"` (the default), `"bottom-up"` or `"top-down"`.
    limit
        A larger result raises `TooManyResults`.
    n_jobs
        Threads; by default, one for each core.

    Examples
    --------
    >>> len(frequent_itemsets(Baskets([["tea", "milk"], ["tea"]]), min_count=1))
    3
    """
    baskets = baskets if isinstance(baskets, Source) else as_baskets(baskets)
    min_count = resolve_min_count(len(baskets), min_support, min_count)
    threshold = Threshold(min_count, top, item_supports, support_share)
    goal = checked_goal(kind, max_size, limit, algorithm, traversal)
    if kind != "all" and threshold.is_per_item:
        raise InputError(f'kind="{kind}" needs one threshold for all items, and not one for each.')
    if kind == "maximal" and top is not None:
        raise InputError(
            "Which itemsets are maximal depends on the threshold, so top cannot be used."
        )
    with Pool("Mining itemsets", n_jobs) as pool:
        job = Job(baskets, algorithm, pool)

        def mine(needed: Array, limit: int) -> Itemsets:
            frame, stats = job.itemsets(needed, goal._replace(limit=limit))
            return Itemsets(frame, job.origin(needed, stats, kind=kind, max_size=max_size))

        found = job.at_threshold(threshold, mine, goal.limit, _n_combinations)
    if threshold.is_open:
        notes.info(f"Chose {_threshold_of(found)}, for a result that is small enough to read.")
    return found


def association_rules(
    baskets: Baskets | Source,
    min_support: float | None = None,
    min_confidence: float | None = None,
    *,
    min_count: int | None = None,
    top: int | None = None,
    item_supports: ItemSupports | None = None,
    support_share: float | None = None,
    min_lift: float | None = None,
    max_size: int | None = None,
    max_consequent: int | None = None,
    antecedent: Any = None,
    consequent: Any = None,
    algorithm: str = "auto",
    limit: int = DEFAULT_LIMIT,
    n_jobs: int | None = None,
) -> Rules:
    """Find the rules "baskets with these items also hold those".

    The thresholds, `max_size`, `algorithm`, `limit` and `n_jobs` are those of `frequent_itemsets`,
    and apply to both sides of a rule together.

    Parameters
    ----------
    min_confidence
        The least share of the baskets with the left side that also hold the right. The default
        is 0.5; with no threshold at all, a lower one is taken if that finds too little.
    min_lift
        The least ratio of the confidence to the right side's own support.
    max_consequent
        The most items on the right.
    antecedent, consequent
        An item or a list of items: the only ones that may be on the left, or on the right.

    Examples
    --------
    >>> baskets = Baskets([["tea", "milk"], ["tea"]])
    >>> association_rules(baskets, min_count=1, min_confidence=0.9).to_polars().row(0)
    (['milk'], ['tea'], 1, 0.5, 1.0, 1.0)
    """
    baskets = baskets if isinstance(baskets, Source) else as_baskets(baskets)
    min_count = resolve_min_count(len(baskets), min_support, min_count)
    threshold = Threshold(min_count, top, item_supports, support_share)
    goal = checked_goal("all", max_size, limit, algorithm, None)
    confidences = confidences_to_try(min_confidence, threshold.is_open)
    rule_goal = RuleGoal(
        len(baskets),
        confidences[0],
        0.0 if min_lift is None else number_between("min_lift", min_lift, 0),
        size_bound("max_consequent", max_consequent),
        mark_items("antecedent", antecedent, baskets.labels),
        mark_items("consequent", consequent, baskets.labels),
    )
    options = {"min_lift": min_lift, "max_size": max_size, "max_consequent": max_consequent}
    with Pool("Mining rules", n_jobs) as pool:
        job = Job(baskets, algorithm, pool)

        def mine(needed: Array, limit: int) -> Rules:
            search = goal._replace(limit=search_limit(limit, goal.limit))
            frame, stats = job.rules(needed, search, rule_goal, limit)
            settings = options | {"min_confidence": rule_goal.min_confidence, "n_mined": len(frame)}
            return Rules(frame, job.origin(needed, stats, **settings))

        for confidence in confidences:
            rule_goal = rule_goal._replace(min_confidence=confidence)
            found = job.at_threshold(threshold, mine, goal.limit, len)
            if len(found) >= FEW_RULES:
                break
    if threshold.is_open:
        notes.info(f"Chose {_threshold_of(found)}, for a result that is small enough to read.")
    if min_confidence is None:
        notes.info(f"Chose min_confidence {confidence:g}.")
    return found


def _n_combinations(found: Itemsets) -> int:
    return int((found.to_polars()["items"].list.len() > 1).sum())


def _threshold_of(found: Itemsets | Rules) -> str:
    count = found.settings["min_count"]
    return f"min_count {count:,} (support {count / max(found.n_baskets, 1):.2g})"
