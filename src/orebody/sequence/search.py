"""One search for the frequent patterns, by either algorithm."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

import numpy as np
import polars as pl

from orebody.data.clock import Clock
from orebody.data.sequences import Sequences
from orebody.runtime.compiling import Array
from orebody.runtime.errors import TooManyResults, check_choice
from orebody.runtime.pool import Pool
from orebody.sequence.gsp import gsp
from orebody.sequence.job import Budget, Job, item_counts
from orebody.sequence.prefixspan import prefixspan
from orebody.sequence.time_limits import TimeLimits
from orebody.sequence.timeline import TickLimits
from orebody.sequence.tree import JOINS, root

ALGORITHMS = {"auto": prefixspan, "prefixspan": prefixspan, "gsp": gsp}


class Source(ABC):
    """Sequences that are kept elsewhere, and so bring their own counts and their own search."""

    labels: pl.Series
    clock: Clock
    item_counts: Array

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def grow(
        self, codes: Array, limits: TickLimits, min_count: int, max_size: int | None, limit: int
    ) -> Array:
        """The tree of the frequent patterns, in which an item is its place in `codes`."""


Data = TypeVar("Data", bound=Sequences | Source)


class Search(Generic[Data]):
    """Sequences and time limits, ready to be mined at any threshold."""

    def __init__(self, sequences: Data, limits: TimeLimits, algorithm: str, pool: Pool) -> None:
        check_choice("algorithm", algorithm, ALGORITHMS)
        self.sequences, self.pool, self._algorithm = sequences, pool, ALGORITHMS[algorithm]
        self.limits = limits.in_ticks(sequences.clock)
        self._kept: dict[tuple[int, int | None], Array] = {}
        if isinstance(sequences, Source):
            self.item_counts = sequences.item_counts
        else:
            self.limits = self.limits.that_bind(sequences.events)
            self.item_counts = pool.run(item_counts, sequences.events, len(sequences.labels))

    def frequent(
        self, min_count: int, max_size: int | None, limit: int, *, only_closed: bool = False
    ) -> Array:
        """The tree of the frequent patterns, with the sequences' own item codes in its keys."""
        sequences = self.sequences
        codes = np.flatnonzero(self.item_counts >= min_count).astype(np.uint32)
        if len(codes) == 0:
            return root(len(sequences))
        if isinstance(sequences, Source):
            nodes = sequences.grow(codes, self.limits, min_count, max_size, limit)
        else:
            places = np.full(len(sequences.labels), -1)
            places[codes] = np.arange(len(codes))
            events = sequences.events.recoded(places)
            max_size = min(max_size or len(events.codes), len(events.codes))
            job = Job(events, len(codes), self.limits, min_count, max_size, only_closed=only_closed)
            nodes = (prefixspan if only_closed else self._algorithm)(job, Budget(limit), self.pool)
        own_keys = np.column_stack([2 * codes, 2 * codes | JOINS]).ravel()
        nodes["key"][1:] = own_keys.take(nodes["key"][1:])
        return nodes

    def frequent_kept(self, min_count: int, max_size: int | None, limit: int) -> Array:
        """The same tree, kept for trials that come back to its count with other bounds."""
        for bound in (max_size, None):
            nodes = self._kept.get((min_count, bound))
            if nodes is not None and nodes["size"].max() <= (max_size or np.inf):
                return nodes
        nodes = self._kept[min_count, max_size] = self.frequent(min_count, max_size, limit)
        return nodes

    def closed_candidates(
        self, min_count: int, max_size: int | None, limit: int
    ) -> tuple[Array, bool]:
        """A tree with every closed pattern, and whether it has every part of each of its own."""
        try:
            return self.frequent(min_count, max_size, limit), self.limits.hold_for_parts
        except TooManyResults:
            if max_size or self.limits != TickLimits() or isinstance(self.sequences, Source):
                raise
        return self.frequent(min_count, None, limit, only_closed=True), False
