"""Finding a support threshold for the user, by mining at several."""

from collections.abc import Callable, Sized
from typing import Any, Protocol, Self, TypeVar

from orebody.runtime.errors import InputError, TooManyResults
from orebody.runtime.limits import DEFAULT_LIMIT, count_for_support, number_between, whole_number


class Counted(Sized, Protocol):
    """Findings with a `count` each, and the `min_count` that they were mined at."""

    @property
    def settings(self) -> dict[str, Any]: ...
    def to_polars(self) -> Any: ...
    def sort(self, by: str) -> Self: ...


Found = TypeVar("Found", bound=Sized)
Commonest = TypeVar("Commonest", bound=Counted)
Miner = Callable[[int, int], Found]
"""Mines at a least count, under a result limit."""

ENOUGH_TO_REVIEW = 100
TOO_MANY_TO_REVIEW = 20_000
FEW_RULES = 20
_FREQUENT_PER_RESULT = 25
_USUAL_CONFIDENCES = [0.5, 0.25, 0.1]
_ROUND_SUPPORTS = [0.99, 0.95, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3] + [
    digit / 10**power for power in range(1, 8) for digit in (2, 1, 0.5)
]


def confidences_to_try(min_confidence: float | None, support_is_open: bool) -> list[float]:
    """The user's, or the default. With no threshold at all, lower ones follow for `FEW_RULES`."""
    if min_confidence is not None:
        return [number_between("min_confidence", min_confidence, 0, 1)]
    return _USUAL_CONFIDENCES if support_is_open else _USUAL_CONFIDENCES[:1]


def checked_top(top: int | None, has_threshold: bool) -> int | None:
    if top is not None and has_threshold:
        raise InputError("Give top or a threshold (such as min_support or min_count), not both.")
    return None if top is None else whole_number("top", top)


def search_limit(limit: int, users_limit: int) -> int:
    """The most frequent sets to search, where at most `limit` results are picked from them.

    A trial, whose limit is below the user's, gives up early.
    """
    most = max(limit, DEFAULT_LIMIT)
    return min(_FREQUENT_PER_RESULT * limit, most) if limit < users_limit else most


def mine_top(mine: Miner[Commonest], top: int, highest_count: int, limit: int) -> Commonest:
    """The `top` commonest results and those that tie with the last, the commonest first."""
    found = mine_at_least(mine, top, highest_count, limit)
    # A trial may have given up at its `search_limit`, while it still had too few results.
    while len(found) < top and found.settings["min_count"] > 1:
        found = mine(found.settings["min_count"] * 4 // 5, limit)
    if len(found) > top:
        edge = found.to_polars()["count"].top_k(top).min()
        if edge > found.settings["min_count"]:
            found = mine(edge, limit)
    return found.sort("count")


def mine_at_least(mine: Miner[Found], wanted: int, highest_count: int, limit: int) -> Found:
    """Mine at a count low enough to find `wanted` results, or at 1 if there are fewer in all.

    The count is halved until it gives enough. A result can grow a thousandfold in one halving, so
    each try is cut off early, and then the count is bisected instead.
    """
    gives_too_few, gives_too_many = highest_count + 1, 0
    while gives_too_few - gives_too_many > 1:
        count = (gives_too_few + gives_too_many) // 2
        try:
            found = mine(count, min(limit, 10 * wanted + TOO_MANY_TO_REVIEW))
        except TooManyResults:
            gives_too_many = count
            continue
        if len(found) >= wanted or count == 1:
            return found
        gives_too_few = count
    return mine(max(gives_too_many, 1), limit)


def mine_for_review(
    mine: Miner[Found], total: int, limit: int, n_telling: Callable[[Found], int] = len
) -> Found:
    """Mine at the highest round support that gives enough to review, and not too much.

    `n_telling` counts the results that make it enough; single items, say, tell nothing. The count
    stays high enough that a finding is more than an anecdote.
    """
    least = min(total, max(2, min(5, total // 20)))
    counts = {max(count_for_support(support, total), least) for support in _ROUND_SUPPORTS}
    best = None
    for count in sorted(counts, reverse=True):
        try:
            best = mine(count, min(limit, TOO_MANY_TO_REVIEW))
        except TooManyResults:
            if best is not None and len(best) > 0:
                break
            if limit <= TOO_MANY_TO_REVIEW:
                raise
            return mine(count, limit)
        if n_telling(best) >= ENOUGH_TO_REVIEW:
            break
    assert best is not None
    return best
