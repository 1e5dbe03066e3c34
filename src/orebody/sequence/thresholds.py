"""The threshold of a search: given, implied by `top`, or chosen for the user."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import polars as pl

from orebody.runtime.compiling import Array
from orebody.runtime.errors import TooManyResults
from orebody.runtime.limits import resolve_min_count, whole_number
from orebody.runtime.thresholds import (
    TOO_MANY_TO_REVIEW,
    checked_top,
    mine_for_review,
    mine_top,
    search_limit,
)

_SIZES_FOR_REVIEW = (4, 3, 2)
"""Long sequences share countless patterns at any support. Then one of these bounds their size."""


class Bounds(NamedTuple):
    """What one search may find."""

    min_count: int
    max_size: int | None
    limit: int
    """On the results."""
    search_limit: int
    """On the frequent patterns, where the results are only some of them."""


@dataclass(frozen=True)
class Draft:
    """What one search found. Trials need only the counts, so the table is made on demand."""

    bounds: Bounds
    counts: Array
    n_telling: int
    """How many of the findings have more than one element."""
    table: Callable[[], pl.DataFrame]

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def settings(self) -> dict[str, Any]:
        return {"min_count": self.bounds.min_count, "max_size": self.bounds.max_size}

    def to_polars(self) -> pl.DataFrame:
        return pl.DataFrame({"count": self.counts})

    def sort(self, by: str) -> Self:
        return replace(
            self, table=lambda: self.table().sort(by, descending=True, maintain_order=True)
        )


class Threshold(NamedTuple):
    """The options that say how much to find."""

    min_count: int | None
    top: int | None
    max_size: int | None
    limit: int

    @classmethod
    def checked(
        cls,
        n_sequences: int,
        min_support: float | None,
        min_count: int | None,
        top: int | None,
        max_size: int | None,
        limit: int,
    ) -> Self:
        min_count = resolve_min_count(n_sequences, min_support, min_count)
        return cls(
            min_count,
            checked_top(top, min_count is not None),
            None if max_size is None else whole_number("max_size", max_size),
            whole_number("limit", limit),
        )

    @property
    def is_open(self) -> bool:
        return self.min_count is None and self.top is None

    def apply(self, mine: Callable[[Bounds], Draft], n_sequences: int) -> Draft:
        """Mine at the threshold, or in search of one."""

        def mine_at(count: int, limit: int, max_size: int | None = self.max_size) -> Draft:
            return mine(Bounds(max(count, 1), max_size, limit, search_limit(limit, self.limit)))

        def review(max_size: int | None, limit: int) -> Draft:
            trial = partial(mine_at, max_size=max_size)
            return mine_for_review(trial, n_sequences, limit, lambda draft: draft.n_telling)

        if self.min_count is not None:
            return mine_at(self.min_count, self.limit)
        if self.top is not None:
            return mine_top(mine_at, self.top, n_sequences, self.limit)
        for max_size in (None, *_SIZES_FOR_REVIEW) if self.max_size is None else ():
            with suppress(TooManyResults):
                return review(max_size, min(self.limit, TOO_MANY_TO_REVIEW))
        return review(self.max_size, self.limit)
