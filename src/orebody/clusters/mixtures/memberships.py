"""What the passes of both kinds of mixture share: turning a row's scores into memberships.

A kernel scores one row against all the clusters at once, with a cluster in each lane. Lanes
that one mixture would leave idle can serve others of its size, laid *side by side*.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    add_product,
    block_count,
    choose,
    load,
    spread,
    store,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, signed, step

NEGLIGIBLE = -40.0
"""The logarithm of a membership that would be lost in rounding beside the largest."""
_HALVINGS = 8
_TAYLOR_TERMS = tuple(1 / math.factorial(power) for power in range(10, -1, -1))


class Totals(NamedTuple):
    """What a pass adds up over rows, whatever the kind of mixture."""

    log_likelihood: Array
    """A cell for each mixture."""
    sizes: Array
    """The sum of the memberships of each cluster."""
    wins: Array
    """The rows for which each cluster is the likeliest."""

    @classmethod
    def empty(cls, n_clusters: int, n_mixtures: int) -> Self:
        # Spare room keeps two threads' totals off each other's cache lines.
        lengths = n_mixtures, n_clusters, n_clusters
        return cls(*(aligned(length + WIDTH, fill=0.0)[:length] for length in lengths))


class Verdicts(NamedTuple):
    """What a pass says of each row. A pass that is given room for these sums nothing else."""

    labels: Array
    log_likelihoods: Array
    memberships: Array
    """A column for each cluster, or none where they are not wanted."""

    @classmethod
    def empty(cls, n_rows: int = 0, n_memberships: int = 0) -> Self:
        return cls(np.zeros(n_rows, np.int64), np.zeros(n_rows), np.zeros((n_rows, n_memberships)))


def to_lanes(values: Array, fill: float = 0.0) -> Array:
    """A table with a column for each cluster, as `load(lanes, (block, row))` reads it."""
    n_rows, n_clusters = values.shape
    lanes = aligned(block_count(n_clusters), n_rows, WIDTH, fill=fill)
    for block, first in zip(lanes, range(0, n_clusters, WIDTH), strict=True):
        block[:, : n_clusters - first] = values[:, first : first + WIDTH]
    return lanes


def from_lanes(lanes: Array, n_clusters: int) -> Array:
    """The table that `to_lanes` was given."""
    firsts = range(0, n_clusters, WIDTH)
    return np.hstack([lanes[first // WIDTH, :, : n_clusters - first] for first in firsts])


@step(inline=True)
def weigh(scores: Array, row: int, totals: Totals, verdicts: Verdicts) -> None:
    """Turn a row's log joint probability with each cluster into its memberships, in place."""
    size = len(totals.sizes) // len(totals.log_likelihood)
    best, highest, total = 0, 0.0, 0.0
    for mixture in range(len(totals.log_likelihood)):
        best, highest = _lag_behind_best(scores, _clusters_of(mixture, size))
        totals.wins[best] += 1
        totals.log_likelihood[mixture] += highest
    for block in range(len(scores) // WIDTH):
        store(scores, block, _exponential(load(scores, block)))
    for mixture in range(len(totals.log_likelihood)):
        total = _scale_to_one(scores, _clusters_of(mixture, size), totals)
        totals.log_likelihood[mixture] += math.log(total)
    if len(verdicts.labels):  # then there is only one mixture
        verdicts.labels[row], verdicts.log_likelihoods[row] = best, highest + math.log(total)
        for cluster in range(verdicts.memberships.shape[1]):
            verdicts.memberships[row, cluster] = scores[cluster]


@step(inline=True)
def _clusters_of(mixture: int, size: int) -> range:
    return range(np.uint64(mixture * size), np.uint64((mixture + 1) * size))


@step(inline=True)
def _lag_behind_best(scores: Array, clusters: range) -> tuple[int, float]:
    """Take the highest of some scores from each, and return where and what it was."""
    best, highest = signed(clusters.start), -np.inf
    for cluster in clusters:
        best = signed(cluster) if scores[cluster] > highest else best
        highest = max(highest, scores[cluster])
    for cluster in clusters:
        scores[cluster] -= highest
    return best, highest


@step(inline=True)
def _exponential(lags: Lanes) -> Lanes:
    """Right to 13 digits from `NEGLIGIBLE` up to 0; and 0 below, as in the spare lanes."""
    small, power = lags * spread(0.5**_HALVINGS), spread(0.0)
    for term in _TAYLOR_TERMS:
        power = add_product(spread(term), power, small)
    for _ in range(_HALVINGS):
        power = power * power
    return choose(spread(NEGLIGIBLE) < lags, power, spread(0.0))


@step(inline=True)
def _scale_to_one(scores: Array, clusters: range, totals: Totals) -> float:
    total = 0.0
    for cluster in clusters:
        total += scores[cluster]
    for cluster in clusters:
        scores[cluster] *= 1 / total
        totals.sizes[cluster] += scores[cluster]
    return total


@step(inline=True)
def increase(sums: Array, at: tuple[int, Any], amount: Lanes) -> None:
    """Add to the lanes of one row of a table."""
    store(sums, at, load(sums, at) + amount)
