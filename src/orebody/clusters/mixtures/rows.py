"""Rows as a mixture sees them, and the pass that sums them up."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import spans
from orebody.clusters.geometry.lanes import WIDTH, add_square, greater, load, spread, store
from orebody.clusters.mixtures.em import Sums, add_up
from orebody.clusters.mixtures.memberships import (
    Totals,
    Verdicts,
    from_lanes,
    increase,
    to_lanes,
    weigh,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_LOWEST_SCORE = -1e300


class Components(NamedTuple):
    """The parameters of a mixture, with a column for each cluster."""

    weights: Array
    means: Array
    """A row for each column that is modelled as normal."""
    variances: Array
    probabilities: Array
    """A row for each level of each of the other columns, end to end."""


class Statistics(NamedTuple):
    """Sums of memberships, with a column for each cluster.

    Deviations are from the cluster's present mean, so data far from zero keeps its precision.
    """

    deviations: Array
    squares: Array
    absences: Array
    """Of the rows with no value in each normal column."""
    levels: Array
    """Of the rows with each level, and last of the cells with none."""


class _Scorer(NamedTuple):
    """The components in lanes, in the form that is quickest to score with."""

    base: Array
    """The log of the weight, and of the peak of every normal column."""
    means: Array
    sharpness: Array
    """One over the square root of twice the variance."""
    log_peaks: Array
    log_probabilities: Array
    """With a last row of zeros, for a missing value."""


@dataclass(frozen=True)
class MixedRows:
    """Encoded rows, split by how their columns are modelled."""

    numbers: Array
    """The normal columns. NaN is missing."""
    levels: Array
    """The other columns, as rows of `Components.probabilities`. One past the last is missing."""
    surprises: Array | float = 0.0
    """What each row's log-likelihood loses, in every cluster alike, by values never seen."""

    def __len__(self) -> int:
        return len(self.numbers)

    def sum_up(self, parameters: Components, rows: Array, pool: Pool, verdicts: Verdicts) -> Sums:
        n_clusters, scorer = len(parameters.weights), _scorer(parameters)

        def sum_span(span: tuple[int, int]) -> Sums:
            totals, scores = Totals.empty(n_clusters), aligned(len(scorer.base) * WIDTH)
            like = [scorer.means] * 3 + [scorer.log_probabilities]
            sums = Statistics(*(aligned(*lanes.shape, fill=0.0) for lanes in like))
            cells = self.numbers, self.levels
            _sum_rows(cells, rows[slice(*span)], scorer, scores, totals, sums, verdicts, pool.stop)
            return Sums(totals, tuple(from_lanes(lanes, n_clusters) for lanes in sums))

        sums = add_up(pool.map(sum_span, spans(max(len(rows), 1), 1024 * WIDTH)))
        if len(verdicts.labels):
            verdicts.log_likelihoods[:] -= self.surprises
        return sums


def _scorer(components: Components) -> _Scorer:
    log_peaks = -0.5 * np.log(2 * math.pi * components.variances)
    base = np.log(components.weights) + log_peaks.sum(axis=0)
    return _Scorer(
        to_lanes(base[None]),
        to_lanes(components.means),
        to_lanes(1 / np.sqrt(2 * components.variances)),
        to_lanes(log_peaks),
        to_lanes(np.vstack([np.log(components.probabilities), np.zeros(len(base))])),
    )


@kernel
def _sum_rows(
    cells: tuple[Array, Array],
    rows: Array,
    scorer: _Scorer,
    scores: Array,
    totals: Totals,
    sums: Statistics,
    verdicts: Verdicts,
    stop: Array,
) -> None:
    numbers, levels = cells
    for row in rows:
        if stopped(stop):
            return
        for block in range(len(scorer.base)):
            _score(numbers, levels, row, scorer, block, scores)
        weigh(scores, row, totals, verdicts)
        if not len(verdicts.labels):
            for block in range(len(scorer.base)):
                _add(numbers, levels, row, scorer, block, scores, sums)


@step(inline=True)
def _score(
    numbers: Array, levels: Array, row: int, scorer: _Scorer, block: int, scores: Array
) -> None:
    """The log of the row's joint probability with each cluster. A missing cell has no say."""
    score, distance = load(scorer.base, block), spread(0.0)
    for column in range(numbers.shape[1]):
        value, at = numbers[row, column], (block, column)
        if math.isnan(value):
            score = score - load(scorer.log_peaks, at)
        else:
            deviation = spread(value) - load(scorer.means, at)
            distance = add_square(distance, deviation * load(scorer.sharpness, at))
    for column in range(levels.shape[1]):
        score += load(scorer.log_probabilities, (block, np.int64(levels[row, column])))
    store(scores, block, greater(score - distance, spread(_LOWEST_SCORE)))


@step(inline=True)
def _add(
    numbers: Array,
    levels: Array,
    row: int,
    scorer: _Scorer,
    block: int,
    memberships: Array,
    sums: Statistics,
) -> None:
    membership = load(memberships, block)
    for column in range(numbers.shape[1]):
        value, at = numbers[row, column], (block, column)
        if math.isnan(value):
            increase(sums.absences, at, membership)
        else:
            deviation = spread(value) - load(scorer.means, at)
            weighted = membership * deviation
            increase(sums.deviations, at, weighted)
            increase(sums.squares, at, weighted * deviation)
    for column in range(levels.shape[1]):
        increase(sums.levels, (block, np.int64(levels[row, column])), membership)
