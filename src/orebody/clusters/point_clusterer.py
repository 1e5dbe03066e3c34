"""The estimators that place rows as points and group them by distance."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import polars as pl

from orebody.clusters.base import (
    TableClusterer,
    count_distinct,
    count_or_auto,
    require_distinct,
)
from orebody.clusters.geometry.distances import METRICS, nearest_centres
from orebody.clusters.geometry.silhouette import silhouettes
from orebody.clusters.geometry.space import Space
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, check_choice, notes
from orebody.runtime.limits import whole_number
from orebody.runtime.pool import Pool
from orebody.runtime.state import State, require

SILHOUETTE_ROWS = 5_000


class PointClusterer(TableClusterer):
    """Scaling, text columns and missing values, around a method that sees only points.

    A subclass writes `_cluster`. It predicts by the nearest of `_centres`, unless it writes
    `_assign` too.

    Attributes
    ----------
    space_ : Space
        How rows become points.
    """

    metric: str = "euclidean"
    scale: bool
    space_: Space
    _centres: Array

    def fit(self, X: Any, y: object = None) -> Self:
        """Find the clusters in the rows of an array or a frame. `y` is ignored."""
        matrix = self._learn_columns(X)
        with Pool("Clustering", self.n_jobs) as pool:
            packed = self._learn_space(matrix, None, pool)
            self._cluster(self.space_.unpack(packed), pool)
        return self

    def predict(self, X: Any) -> Array:
        """The cluster of each row."""
        with Pool("Assigning rows", self.n_jobs) as pool:
            packed = self._pack(X, pool)
            return self._assign(self.space_.unpack(packed), pool)

    def _cluster(self, points: Array, pool: Pool) -> None:
        """Do the work of `fit`, and end with `_finish_fit`."""
        raise NotImplementedError

    def _assign(self, points: Array, pool: Pool) -> Array:
        return nearest_centres(self.space_.metric, points, self._centres, pool)[0]

    def _learn_space(self, matrix: Array, weights: Array | None, pool: Pool) -> Array:
        """Learn `space_`, and return the rows as packed points."""
        check_choice("metric", self.metric, METRICS)
        if not isinstance(self.scale, bool | np.bool_):
            raise InputError(f"scale must be True or False, not {self.scale!r}.")
        self.space_ = Space.fit(self.table_, matrix, self.metric, self.scale, weights)
        has_gaps = any(column.has_missing for column in self.table_.columns)
        return self.space_.pack(matrix, pool, has_gaps=has_gaps)

    def _pack(self, X: Any, pool: Pool) -> Array:
        matrix, has_gaps = self._encode_and_check(X)
        return self.space_.pack(matrix, pool, has_gaps=has_gaps)

    def _store(self, state: State) -> None:
        super()._store(state)
        state.parts["space"] = self.space_.to_state()

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.space_ = Space.from_state(state.parts["space"], self.table_)

    def _store_centres(self, state: State) -> None:
        state.tables["centres"] = self.space_.points_to_table(self._centres)

    def _restore_centres(self, state: State) -> None:
        self._centres = self.space_.points_from_state(state, "centres")
        require(0 < len(self._centres) == self.n_clusters_, "each cluster has a centre")


def fixed_count(n_clusters: object, points: Array) -> int | None:
    """The number of clusters that was asked for, if the points allow it; None for "auto"."""
    count = count_or_auto("n_clusters", n_clusters)
    if count is not None:
        require_distinct(points, count)
    return count


def sample_rows(n_rows: int, size: int, seed: int) -> Array:
    """A random sample of rows in their order, or all of them if they are no more than `size`."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(seed).choice(n_rows, size, replace=False))


def choose_count(
    metric: int, sample: Array, max_clusters: object, group: Callable[[int], Array], pool: Pool
) -> tuple[int, pl.DataFrame]:
    """The number of clusters with the best silhouette on a sample, and the score of each.

    `group(count)` labels the sample with that many clusters.
    """
    most = whole_number("max_clusters", max_clusters, least=2)
    counts = range(2, min(count_distinct(sample, most), len(sample) - 1) + 1)
    groupings = pool.map(group, counts)
    scores = silhouettes(metric, sample, groupings, pool) if counts else np.empty(0)
    table = pl.DataFrame({"n_clusters": np.array(counts, np.int64), "silhouette": scores})
    if not counts:  # too few different rows to compare anything
        return count_distinct(sample, 2), table
    best = counts[int(scores.argmax())]
    notes.info(
        f"Chose {best} clusters, which have the best silhouette ({scores.max():.2f}) of "
        f"{counts[0]} to {counts[-1]}."
    )
    return best, table
