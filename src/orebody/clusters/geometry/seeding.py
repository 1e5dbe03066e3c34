"""Starting centres by greedy k-means++ (Arthur and Vassilvitskii, 2007), under any distance."""

import math
from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import distances, to_blocks
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    choose,
    lesser,
    load,
    spread,
    store,
    total_of,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped


class Seeds(NamedTuple):
    """The points that starts are drawn from. Any number of threads may share them."""

    metric: int
    points: Array
    n_plain: int
    """Later columns are codes, each of which adds 1 to the distance where it differs."""
    blocks: Array
    weights: Array
    """With zeros for the spare lanes."""

    @classmethod
    def of(
        cls, metric: int, points: Array, weights: Array | float = 1.0, n_codes: int = 0
    ) -> "Seeds":
        blocks = to_blocks(points)
        padded = aligned(len(blocks) * WIDTH, fill=0.0)
        padded[: len(points)] = weights
        return cls(metric, points, points.shape[1] - n_codes, blocks, padded)

    def spread_out(self, n_clusters: int, random: np.random.Generator, stop: Array) -> Array:
        """Choose rows one at a time, each the best of a few drawn by distance from the rest."""
        draws = random.random((n_clusters, 2 + int(math.log(n_clusters))))
        return _choose_rows(self, aligned(len(self.weights), fill=np.inf), draws, stop)


@kernel
def _choose_rows(seeds: Seeds, costs: Array, draws: Array, stop: Array) -> Array:
    """`costs` holds each row's weight times its distance from the nearest row chosen so far."""
    chosen = np.zeros(len(draws), np.int64)
    trials = np.zeros(draws.shape[1], np.int64)
    totals = np.zeros((draws.shape[1], WIDTH))
    running = np.empty(len(seeds.points))
    for turn in range(len(draws)):
        if stopped(stop):
            break
        _draw(costs if turn else seeds.weights, draws[turn], running, trials)
        totals.fill(0.0)
        for block in range(len(seeds.blocks)):
            for trial, row in enumerate(trials):
                cost = _costs_from(seeds, row, block)
                store(totals, trial, load(totals, trial) + lesser(cost, load(costs, block)))
        # The first row is left to chance, so that restarts differ.
        row = chosen[turn] = trials[_cheapest(totals) if turn else 0]
        for block in range(len(seeds.blocks)):
            store(costs, block, lesser(_costs_from(seeds, row, block), load(costs, block)))
    return chosen


@step(inline=True)
def _costs_from(seeds: Seeds, row: int, block: int) -> Lanes:
    point = seeds.points[row]
    total = distances(seeds.metric, point[: seeds.n_plain], seeds.blocks, block)
    for column in range(seeds.n_plain, len(point)):
        differs = load(seeds.blocks, (block, column)) != spread(point[column])
        total += choose(differs, spread(1.0), spread(0.0))
    return load(seeds.weights, block) * total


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
