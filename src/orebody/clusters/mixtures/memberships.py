"""What the passes of both kinds of mixture share: turning a row's scores into memberships.

A kernel scores one row against all the clusters at once, with a cluster in each lane.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from orebody.clusters.geometry.lanes import WIDTH, Lanes, block_count, load, store
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, step

NEGLIGIBLE = -40.0
"""The logarithm of a membership that would be lost in rounding beside the largest."""


class Totals(NamedTuple):
    """What a pass adds up over rows, whatever the kind of mixture."""

    log_likelihood: Array
    """One cell."""
    sizes: Array
    """The sum of the memberships of each cluster."""
    wins: Array
    """The rows for which each cluster is the likeliest."""

    @classmethod
    def empty(cls, n_clusters: int) -> Self:
        return cls(np.zeros(1), np.zeros(n_clusters), np.zeros(n_clusters))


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
    n_clusters = len(totals.sizes)
    best, highest = 0, scores[0]
    for cluster in range(1, n_clusters):
        if scores[cluster] > highest:
            best, highest = cluster, scores[cluster]
    total = 0.0
    for cluster in range(n_clusters):
        lag = scores[cluster] - highest
        scores[cluster] = math.exp(lag) if lag > NEGLIGIBLE else 0.0
        total += scores[cluster]
    for cluster in range(n_clusters):
        scores[cluster] *= 1 / total
        totals.sizes[cluster] += scores[cluster]
    for spare in range(n_clusters, len(scores)):
        scores[spare] = 0.0
    log_likelihood = highest + math.log(total)
    totals.log_likelihood[0] += log_likelihood
    totals.wins[best] += 1
    if len(verdicts.labels):
        verdicts.labels[row], verdicts.log_likelihoods[row] = best, log_likelihood
        for cluster in range(verdicts.memberships.shape[1]):
            verdicts.memberships[row, cluster] = scores[cluster]


@step(inline=True)
def increase(sums: Array, at: tuple[int, Any], amount: Lanes) -> None:
    """Add to the lanes of one row of a table."""
    store(sums, at, load(sums, at) + amount)
