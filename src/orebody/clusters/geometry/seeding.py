"""Starting centres by greedy k-means++ (Arthur and Vassilvitskii, 2007), under any distance."""

import math

import numpy as np

from orebody.clusters.geometry.distances import distances
from orebody.clusters.geometry.lanes import WIDTH, lesser, load, store, total_of
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped


def spread_out_rows(
    metric: int,
    points: Array,
    blocks: Array,
    weights: Array,
    n_clusters: int,
    random: np.random.Generator,
    stop: Array,
) -> Array:
    """Choose rows one at a time, each the best of a few drawn by their distance from the rest."""
    n_trials = 2 + int(math.log(n_clusters))
    padded_weights = aligned(len(blocks) * WIDTH, fill=0.0)
    padded_weights[: len(weights)] = weights
    costs = aligned(len(padded_weights), fill=np.inf)
    draws = random.random((n_clusters, n_trials))
    return _choose_rows(metric, points, blocks, padded_weights, costs, draws, stop)


@kernel
def _choose_rows(
    metric: int,
    points: Array,
    blocks: Array,
    weights: Array,
    costs: Array,
    draws: Array,
    stop: Array,
) -> Array:
    """`costs` holds each row's weight times its distance from the nearest row chosen so far."""
    chosen = np.zeros(len(draws), np.int64)
    trials = np.zeros(draws.shape[1], np.int64)
    totals = np.zeros((draws.shape[1], WIDTH))
    running = np.empty(len(points))
    for turn in range(len(draws)):
        if stopped(stop):
            break
        _draw(costs if turn else weights, draws[turn], running, trials)
        totals.fill(0.0)
        for block in range(len(blocks)):
            for trial, row in enumerate(trials):
                cost = load(weights, block) * distances(metric, points[row], blocks, block)
                store(totals, trial, load(totals, trial) + lesser(cost, load(costs, block)))
        # The first row is left to chance, so that restarts differ.
        row = chosen[turn] = trials[_cheapest(totals) if turn else 0]
        for block in range(len(blocks)):
            cost = load(weights, block) * distances(metric, points[row], blocks, block)
            store(costs, block, lesser(cost, load(costs, block)))
    return chosen


@step
def _draw(chances: Array, draws: Array, running: Array, rows: Array) -> None:
    """Turn draws from [0, 1) into rows, each as likely as its chance."""
    total = 0.0
    for row in range(len(running)):
        total += chances[row]
        running[row] = total
    for trial, draw in enumerate(draws):
        low, high = 0, len(running) - 1
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if running[middle] > draw * total else (middle + 1, high)
        rows[trial] = low


@step
def _cheapest(totals: Array) -> int:
    best, least_total = 0, np.inf
    for trial in range(len(totals)):
        total = total_of(load(totals, trial))
        if total < least_total:
            best, least_total = trial, total
    return best
