"""k-means on Spark: a start from a sample, and then Lloyd's rounds on each cluster's sums."""

from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from orebody.clusters import KMeans
from orebody.clusters.centres.lloyd import Search, Tally, settle
from orebody.clusters.geometry.space import Space
from orebody.runtime.compiling import Array
from orebody.runtime.pool import Pool
from orebody.spark.frames import Rows, n_partitions_for
from orebody.spark.parts import Parts
from orebody.spark.stand_ins import stand_ins
from orebody.spark.survey import Survey, encoded


def fit_kmeans(model: KMeans, rows: Rows, survey: Survey, sample: Array) -> None:
    """Fit a model that has its table. `sample` is a matrix of some of the rows."""
    like_all, weights = stand_ins([one.moments(survey.n_rows) for one in survey.columns])
    limits = model._limits(model._learn_space(like_all, weights), weights)
    space, is_given = model.space_, not isinstance(model.init, str)
    points, scores = space.points(sample), None
    with Pool("Clustering") as pool:
        if is_given:
            start = model._given_centres(points)
        else:
            model._cluster(points, pool)
            start, scores = model._centres, model.scores_
    few = rows.at_most(n_partitions_for(8 * survey.n_rows * space.n_axes, rows.n_slots()))
    placed = few.map(partial(_points, space))
    with placed.kept(len, max) as (parts, _), Pool("Clustering") as pool:
        search = _SpreadSearch(parts, start, pool)
        model.n_iter_ = settle(search, *limits)
        order = slice(None) if is_given else np.argsort(-search.totals.counts, kind="stable")
        model._centres, model.inertia_ = search.centres[order], search.inertia
        model._finish_fit(model._assign(points, pool), len(start), scores)


class _Round(NamedTuple):
    """What some points add up to, under given centres."""

    totals: Tally
    inertia: float

    @classmethod
    def of(cls, centres: Array, points: Array) -> "_Round":
        with Pool("Assigning rows") as pool:
            search = _assigned(centres, points, pool)
            return cls(search.totals, float(search.errors().sum()))

    def plus(self, other: "_Round") -> "_Round":
        totals = Tally(*map(np.add, self.totals, other.totals))
        return _Round(totals, self.inertia + other.inertia)


class _SpreadSearch(Search):
    """A search whose totals come from the executors.

    Its own members are only the worst-served points, fetched when a cluster is empty and needs one.
    """

    def __init__(self, parts: Parts[Array], start: Array, pool: Pool) -> None:
        self._parts, self.centres, self._pool, self.inertia = parts, start, pool, 0.0

    def assign(self) -> None:
        centres = members = self.centres
        totals, self.inertia = self._parts.total(partial(_Round.of, centres), _Round.plus)
        if not totals.counts.all():
            worst = partial(_worst_served, centres)
            members = self._parts.total(worst, lambda *both: worst(np.concatenate(both)))
        super().__init__(members, np.ones(len(members)), centres, self._pool)
        super().assign()
        self.totals = totals


def _points(space: Space, rows: pl.DataFrame) -> Array:
    return space.points(encoded(space.table, rows))


def _assigned(centres: Array, points: Array, pool: Pool) -> Search:
    """Sums are taken from an origin that depends only on the centres, so all parts share it."""
    search = Search(points, np.ones(len(points)), centres, pool)
    search.assign()
    return search


def _worst_served(centres: Array, points: Array) -> Array:
    """Enough points to fill every empty cluster, even if each full one's last must be spared."""
    with Pool("Assigning rows") as pool:
        errors = _assigned(centres, points, pool).errors()
    return points[np.argsort(-errors, kind="stable")[: len(centres)]]
