"""Rows as a mixture sees them, and the pass that sums them up."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import spans
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    add_product,
    add_square,
    greater,
    load,
    spread,
    store,
)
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
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_LOWEST_SCORE = -1e300
_BATCH = 32
_LEAST_TASK = 320 * WIDTH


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

    def sum_up(
        self,
        parameters: Components,
        rows: Array,
        pool: Pool,
        verdicts: Verdicts,
        n_mixtures: int = 1,
    ) -> Sums:
        n_clusters, scorer = len(parameters.weights), _scorer(parameters)

        def sum_span(span: tuple[int, int]) -> Sums:
            totals, scores = (
                Totals.empty(n_clusters, n_mixtures),
                aligned(_BATCH, len(scorer.base) * WIDTH),
            )
            like = [scorer.means] * 3 + [scorer.log_probabilities]
            sums = Statistics(*(aligned(*lanes.shape, fill=0.0) for lanes in like))
            cells = self.numbers, self.levels
            _sum_rows(cells, rows[slice(*span)], scorer, scores, totals, sums, verdicts, pool.stop)
            return Sums(totals, tuple(from_lanes(lanes, n_clusters) for lanes in sums))

        tasks, n_columns = (
            spans(max(len(rows), 1), _LEAST_TASK),
            len(self.numbers.T) + len(self.levels.T),
        )
        sums = add_up(pool.map(sum_span, tasks, len(rows) * (n_columns + 2 * n_clusters)))
        if len(verdicts.labels):
            verdicts.log_likelihoods[:] -= self.surprises
        return sums


def _scorer(components: Components) -> _Scorer:
    log_peaks = -0.5 * np.log(2 * math.pi * components.variances)
    base = np.log(components.weights) + log_peaks.sum(axis=0)
    return _Scorer(
        to_lanes(base[None], fill=-np.inf),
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
    """Each step is done for a batch of rows, so that none waits for the one before."""
    numbers, levels = cells
    for first in range(0, len(rows), _BATCH):
        if stopped(stop):
            return
        batch = rows[first : first + _BATCH]
        for block in range(len(scorer.base)):
            for place, row in enumerate(batch):
                store(scores[place], block, _score(numbers[row], levels[row], scorer, block))
        for place, row in enumerate(batch):
            weigh(scores[place], row, totals, verdicts)
        if not len(verdicts.labels):
            for block in range(len(scorer.base)):
                _add_numbers(numbers, batch, scorer, block, scores, sums)
                _add_levels(levels, batch, block, scores, sums)


@step(inline=True)
def _score(numbers: Array, levels: Array, scorer: _Scorer, block: int) -> Lanes:
    """The log of a row's joint probability with each cluster. A missing cell has no say."""
    score, distance = load(scorer.base, block), spread(0.0)
    for column, value in enumerate(numbers):
        if math.isnan(value):
            score = score - load(scorer.log_peaks, (block, column))
        else:
            deviation = spread(value) - load(scorer.means, (block, column))
            distance = add_square(distance, deviation * load(scorer.sharpness, (block, column)))
    for level in levels:
        score += load(scorer.log_probabilities, (block, signed(level)))
    return greater(score - distance, spread(_LOWEST_SCORE))


@step(inline=True)
def _add_numbers(
    numbers: Array, rows: Array, scorer: _Scorer, block: int, memberships: Array, sums: Statistics
) -> None:
    for column in range(numbers.shape[1]):
        means = load(scorer.means, (block, column))
        deviations = squares = absences = spread(0.0)
        for place, row in enumerate(rows):
            value, membership = numbers[np.uint64(row), column], load(memberships[place], block)
            if math.isnan(value):
                absences += membership
            else:
                deviation = spread(value) - means
                deviations += membership * deviation
                squares = add_product(squares, membership * deviation, deviation)
        increase(sums.deviations, (block, column), deviations)
        increase(sums.squares, (block, column), squares)
        increase(sums.absences, (block, column), absences)


@step(inline=True)
def _add_levels(
    levels: Array, rows: Array, block: int, memberships: Array, sums: Statistics
) -> None:
    for place, row in enumerate(rows):
        for level in levels[row]:
            increase(sums.levels, (block, signed(level)), load(memberships[place], block))
