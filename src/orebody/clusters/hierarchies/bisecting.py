"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000): split each cluster by 2-means.

The height of a split is the root of twice the cluster's sum of squares, which for two points is
their distance. Cutting the tree therefore always splits the most scattered cluster next.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import (
    SQEUCLIDEAN,
    gather_blocks,
    lanes_in_use,
    raw_distances,
    take_point,
)
from orebody.clusters.geometry.lanes import WIDTH, choose, load, spread, store, total_of
from orebody.clusters.hierarchies.dendrogram import Merges
from orebody.clusters.hierarchies.division import Division, dissolve_run, split_run
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import popcount, stopped
from orebody.runtime.pool import Pool

_RESTARTS = 5
_RESTARTED_PARTS = 64
"""Restarts are for clusters that hold one part in this many of the points, or more."""
_MOST_ROUNDS = 50
_LEAST_GAIN = 1e-3


class _Halves(NamedTuple):
    centres: Array
    """The two centres."""
    kept: Array
    """The centres from which the best restart made its last assignment."""
    previous: Array
    """The centres from which the last assignment was made."""
    offsets: Array
    """For each half and axis, lanes that add up to its points' total offset from its centre."""
    draws: Array
    """For each restart, two random numbers from [0, 1)."""


def bisecting_merges(points: Array, seed: int, pool: Pool) -> Merges:
    """The splits of bisecting k-means, down to single points, as merges."""
    division, n_axes = Division.of(points), points.shape[1]
    centres, kept, previous = np.empty((3, 2, n_axes))
    draws = np.random.default_rng(seed).random((_RESTARTS, 2))
    halves = _Halves(centres, kept, previous, aligned(2, n_axes, WIDTH), draws)
    pool.progress = division.splits.share_made
    pool.run(_divide, division, halves, pool.stop)
    return division.as_merges()


@kernel
def _divide(division: Division, halves: _Halves, stop: Array) -> None:
    waiting = [(0, len(division.rows), np.inf)]
    while waiting and not stopped(stop):
        start, end, ceiling = waiting.pop()
        size = end - start
        gather_blocks(division.points, division.rows[start:end], division.blocks)
        height = min(np.sqrt(2.0 * _sum_of_squares(division, halves, size)), ceiling)
        n_runs = _RESTARTS if size * _RESTARTED_PARTS >= len(division.rows) else 1
        if size <= 2 or height == 0.0 or not _two_means(division, halves, size, n_runs, stop):
            dissolve_run(division, start, end, height)
            continue
        middle = split_run(division, start, end, height)
        if middle - start > 1:
            waiting.append((start, middle, height))
        if end - middle > 1:
            waiting.append((middle, end, height))


@step
def _sum_of_squares(division: Division, halves: _Halves, size: int) -> float:
    mean = halves.centres[0]
    for axis in range(len(mean)):
        origin, offsets = division.blocks[0, axis, 0], spread(0.0)
        for block in range((size + WIDTH - 1) // WIDTH):
            gaps = load(division.blocks, (block, axis)) - spread(origin)
            offsets += choose(lanes_in_use(size, block), gaps, spread(0.0))
        mean[axis] = origin + total_of(offsets) / size
    return _scatter(division, mean, size)


@step
def _scatter(division: Division, centre: Array, size: int) -> float:
    """The sum of squared distances from a centre. Each of them is left in `division.leaves`."""
    total = spread(0.0)
    for block in range((size + WIDTH - 1) // WIDTH):
        squares = raw_distances(SQEUCLIDEAN, centre, division.blocks, block)
        store(division.leaves, block, squares)
        total += choose(lanes_in_use(size, block), squares, spread(0.0))
    return total_of(total)


@step
def _two_means(division: Division, halves: _Halves, size: int, n_runs: int, stop: Array) -> bool:
    """Mark the points of one half, and say whether there are two."""
    least_error = np.inf
    for run in range(n_runs):
        _start(division, halves, size, halves.draws[run])
        error = np.inf
        for _ in range(_MOST_ROUNDS):
            before, error = error, _lloyd_round(division, halves, size)
            if error < least_error:
                least_error = error
                _copy(halves.previous, halves.kept)
            if not error < before * (1 - _LEAST_GAIN) or stopped(stop):
                break
    if least_error == np.inf:
        return False
    if error > least_error:
        _copy(halves.kept, halves.centres)
        _lloyd_round(division, halves, size)
    return True


@step
def _start(division: Division, halves: _Halves, size: int, draws: Array) -> None:
    """k-means++ for two: any point, and then one drawn by its squared distance from that."""
    first = int(draws[0] * size)
    take_point(division.blocks, first // WIDTH, first % WIDTH, halves.centres[0])
    left = draws[1] * _scatter(division, halves.centres[0], size)
    second = 0
    for place in range(size):
        if division.leaves[place] > 0.0:
            second, left = place, left - division.leaves[place]
            if left < 0.0:
                break
    take_point(division.blocks, second // WIDTH, second % WIDTH, halves.centres[1])


@step
def _lloyd_round(division: Division, halves: _Halves, size: int) -> float:
    """Assign the points and move the centres. Return the error, or infinity if a half is empty."""
    centres, offsets, zero = halves.centres, halves.offsets, spread(0.0)
    _copy(centres, halves.previous)
    for axis in range(centres.shape[1]):
        store(offsets, (0, axis), zero)
        store(offsets, (1, axis), zero)
    errors, n_gone = zero, 0
    for block in range((size + WIDTH - 1) // WIDTH):
        to_first = raw_distances(SQEUCLIDEAN, centres[0], division.blocks, block)
        to_second = raw_distances(SQEUCLIDEAN, centres[1], division.blocks, block)
        goes = lanes_in_use(size, block) & (to_second < to_first)
        stays = lanes_in_use(size, block) ^ goes
        errors += choose(goes, to_second, choose(stays, to_first, zero))
        n_gone += popcount(goes)
        store(division.leaves, block, choose(goes, spread(1.0), zero))
        for axis in range(centres.shape[1]):
            values = load(division.blocks, (block, axis))
            for half, mask in enumerate((stays, goes)):
                gaps = choose(mask, values - spread(centres[half, axis]), zero)
                store(offsets, (half, axis), load(offsets, (half, axis)) + gaps)
    for half, count in enumerate((size - n_gone, n_gone)):
        for axis in range(centres.shape[1]):
            centres[half, axis] += total_of(load(offsets, (half, axis))) / max(count, 1)
    return total_of(errors) if 0 < n_gone < size else np.inf


@step(inline=True)
def _copy(centres: Array, target: Array) -> None:
    for axis in range(centres.shape[1]):
        target[0, axis], target[1, axis] = centres[0, axis], centres[1, axis]
