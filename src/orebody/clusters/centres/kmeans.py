"""k-means: k-means++ starts, Lloyd's rounds, and the best of several restarts."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from orebody.clusters.base import count_or_auto, is_auto, number_by_size, random_seed
from orebody.clusters.centres.lloyd import Solution, mean_variance, nearest_means, run_lloyd
from orebody.clusters.geometry.distances import (
    EUCLIDEAN,
    SQEUCLIDEAN,
    distance_matrix,
    nearest_centres,
    to_blocks,
)
from orebody.clusters.geometry.seeding import spread_out_rows
from orebody.clusters.point_clusterer import PointClusterer, choose_count, fixed_count
from orebody.data.weights import read_frequencies
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, check_choice, counted
from orebody.runtime.limits import number_between, whole_number
from orebody.runtime.pool import Pool
from orebody.runtime.state import State

_ROWS_FOR_RESTARTS = 500_000


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PointClusterer):
    """Round groups, each around its mean.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" tries 2 to `max_clusters` on a sample, and keeps the best silhouette.
    init : "k-means++", "random", or rows like those of X
        The starting centres. Given rows keep their order as the clusters' numbers.
    n_init : int or "auto"
        Restarts, of which the one with the least inertia is kept. "auto" is 10 up to 50,000 rows,
        and falls to 2 at 250,000. Given centres are run once.
    max_iter : int
        The most rounds of one run.
    tol : float
        A run ends when the centres' squared moves add up to this share of the mean variance.
    scale : bool
        Whether to divide each number column by its standard deviation.

    Attributes
    ----------
    cluster_centers_ : array
        The means, in the data's own units. `space_.axis_names` names the columns.
    inertia_ : float
        The sum of squared distances to the centres, after any scaling.
    n_iter_ : int
        The rounds of the run that was kept.

    Examples
    --------
    >>> model = KMeans().fit([[1], [2], [3], [20], [22]])
    >>> model.labels_, model.cluster_centers_.ravel()
    (array([0, 0, 0, 1, 1]), array([ 2., 21.]))
    """

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        max_clusters: int = 20,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        scale: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_clusters = max_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.scale = scale
        self.random_state = random_state
        self.n_jobs = n_jobs

    @property
    def cluster_centers_(self) -> Array:
        return self.space_.in_data_units(self._centres)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def fit(self, X: Any, y: object = None, sample_weight: Any = None) -> Self:
        """Find the clusters. A weight is how many times its row occurs; `y` is ignored."""
        if sample_weight is None:
            return super().fit(X)
        matrix = self._learn_columns(X)
        weights = read_frequencies(sample_weight, len(matrix))
        present = weights > 0
        points = self._learn_space(matrix[present], weights[present])
        with Pool("Clustering", self.n_jobs) as pool:
            self._cluster(points, pool, weights[present])
            if not present.all():
                self.labels_ = self._assign(self.space_.points(matrix), pool)
        return self

    def transform(self, X: Any) -> Array:
        """The distance from each row to each centre, after any scaling."""
        return distance_matrix(EUCLIDEAN, self._points(X), self._centres)

    def score(self, X: Any, y: object = None, sample_weight: Any = None) -> float:
        """The inertia of these rows, negated so that more is better."""
        points = self._points(X)
        with Pool("Scoring", self.n_jobs) as pool:
            _, errors = nearest_centres(SQEUCLIDEAN, points, self._centres, pool)
        return -float((errors * read_frequencies(sample_weight, len(points))).sum())

    def _cluster(self, points: Array, pool: Pool, weights: Array | None = None) -> None:
        row_weights = np.ones(len(points)) if weights is None else weights
        seed, scores = random_seed(self.random_state), None

        def group(rows: Array, count: int) -> Array:
            with Pool("Comparing", self.n_jobs) as inner:
                return self._best_run(points[rows], row_weights[rows], count, seed, inner).labels

        if isinstance(self.init, str):
            check_choice("init", self.init, ("k-means++", "random"))
            count = fixed_count(self.n_clusters, points)
            if count is None:
                count, scores = choose_count(
                    EUCLIDEAN, points, self.max_clusters, group, seed, pool
                )
            best = _largest_first(
                self._best_run(points, row_weights, count, seed, pool), points, pool
            )
        else:
            start = self._given_centres(points)
            best = run_lloyd(points, row_weights, start, *self._limits(points, row_weights), pool)
        self._centres, self.inertia_, self.n_iter_ = best.centres, best.inertia, best.n_rounds
        self._finish_fit(best.labels, len(best.centres), scores)

    def _assign(self, points: Array, pool: Pool) -> Array:
        return nearest_means(points, self._centres, pool)

    def _best_run(
        self, points: Array, weights: Array, count: int, seed: int, pool: Pool
    ) -> Solution:
        n_runs = count_or_auto("n_init", self.n_init)
        n_runs = n_runs or min(max(_ROWS_FOR_RESTARTS // len(points), 2), 10)
        limits, blocks = self._limits(points, weights), to_blocks(points)

        def start(run: int) -> Array:
            random = np.random.default_rng([seed, run])
            if self.init == "random":
                return points[random.choice(len(points), count, False, weights / weights.sum())]
            rows = spread_out_rows(SQEUCLIDEAN, points, blocks, weights, count, random, pool.stop)
            return points[rows]

        def whole_run(run: int) -> Solution:
            with Pool("Restarting", self.n_jobs) as inner:
                return run_lloyd(points, weights, start(run), *limits, inner)

        if n_runs == 1:  # then the threads share the rows instead of the runs
            return run_lloyd(points, weights, pool.run(start, 0), *limits, pool)
        return min(pool.map(whole_run, range(n_runs)), key=lambda solution: solution.inertia)

    def _limits(self, points: Array, weights: Array) -> tuple[int, float]:
        """The most rounds, and the total squared move of the centres that ends a run."""
        tolerance = number_between("tol", self.tol, 0)
        if tolerance:
            tolerance *= mean_variance(points, weights)
        return whole_number("max_iter", self.max_iter), tolerance

    def _given_centres(self, points: Array) -> Array:
        try:
            centres = self.space_.points(self.table_.encode(self.init)).copy()
        except InputError as error:
            raise InputError(f"init must be rows like those of X. {error}") from error
        if not (is_auto(self.n_clusters) or self.n_clusters == len(centres)):
            raise InputError(
                f"init has {counted(len(centres), 'row')}, but n_clusters is {self.n_clusters!r}."
            )
        if not np.isfinite(centres).all():
            raise InputError("init must not hold an infinite value.")
        fixed_count(len(centres), points)
        return centres

    def _store(self, state: State) -> None:
        super()._store(state)
        self._store_centres(state)
        state.fields |= {"inertia": self.inertia_, "n_iter": self.n_iter_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._restore_centres(state)
        self.inertia_, self.n_iter_ = float(state.fields["inertia"]), int(state.fields["n_iter"])


def _largest_first(solution: Solution, points: Array, pool: Pool) -> Solution:
    """Number the clusters by size. A point between two centres goes where `predict` sends it."""
    labels, order = number_by_size(solution.labels, len(solution.centres))
    centres = solution.centres[order]
    predicted = nearest_means(points, centres, pool)
    leaves_none_empty = np.bincount(predicted, minlength=len(centres)).all()
    return solution._replace(centres=centres, labels=predicted if leaves_none_empty else labels)
