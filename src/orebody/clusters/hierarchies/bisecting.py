"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000): split each cluster by 2-means.

The height of a split is the root of twice the cluster's sum of squares, which for two points is
their distance. Cutting the tree therefore always splits the most scattered cluster next.

A cluster is centred on its mean before it is split. The two halves' totals then cancel, so a round
of 2-means needs only the plane between the centres, and the total of the points beyond it.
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
from orebody.clusters.geometry.lanes import (
    WIDTH,
    add_product,
    add_square,
    choose,
    load,
    spread,
    store,
    total_of,
)
from orebody.clusters.hierarchies.dendrogram import Merges
from orebody.clusters.hierarchies.division import Division, Run, dissolve_run, divide, split_run
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import popcount, stopped
from orebody.runtime.pool import Pool

_STARTS = 5
_TRIAL_ROUNDS = 2
"""Every start gets these rounds, and only the best goes on."""
_RESTARTED_PARTS = 32
"""Several starts are for clusters that hold one part in this many of the points, or more."""
_MOST_ROUNDS = 50
_LEAST_GAIN = 1e-3


class _Halving(NamedTuple):
    plane: Array
    """A direction, and last the projection on it above which a point goes to the new half."""
    kept: Array
    """The plane of the best start so far."""
    totals: Array
    """For each axis, lanes that add up to the total of the points that go."""
    draws: Array
    """For each start, two random numbers from [0, 1)."""
    least_restarted: float


def bisecting_merges(points: Array, seed: int, pool: Pool) -> Merges:
    """The splits of bisecting k-means, down to single points, as merges."""
    draws, n_axes = np.random.default_rng(seed).random((_STARTS, 2)), points.shape[1]

    def split(division: Division, run: Run, grain: int) -> list[Run]:
        plane, kept = aligned(2, n_axes + WIDTH)[:, : n_axes + 1]
        restarted = len(points) / _RESTARTED_PARTS
        halving = _Halving(plane, kept, aligned(n_axes, WIDTH), draws, restarted)
        return _split(division, halving, run, grain, pool.stop)

    return divide(points, split, pool)


@kernel
def _split(division: Division, halving: _Halving, run: Run, grain: int, stop: Array) -> list[Run]:
    waiting = [run]
    while waiting and not stopped(stop):
        start, end, ceiling = waiting.pop()
        size = end - start
        gather_blocks(division.points, division.rows[start:end], division.blocks)
        scatter = _centre(division.blocks, size)
        height = min(np.sqrt(2.0 * scatter), ceiling)
        if size <= 2 or height == 0.0 or not _two_means(division, halving, size, scatter, stop):
            dissolve_run(division, start, end, height)
            continue
        middle = split_run(division, start, end, height)
        if middle - start > 1:
            waiting.append((start, middle, height))
        if end - middle > 1:
            waiting.append((middle, end, height))
        if size > grain:
            break
    return waiting


@step
def _centre(blocks: Array, size: int) -> float:
    """Take the mean from the points, zero the spare lanes, and return the sum of squares."""
    zero, n_blocks = spread(0.0), (size + WIDTH - 1) // WIDTH
    squares = zero
    for axis in range(blocks.shape[1]):
        # From one of the points, the mean of equal values is exact.
        origin, offsets = spread(blocks[0, axis, 0]), zero
        for block in range(n_blocks):
            offsets += choose(lanes_in_use(size, block), load(blocks, (block, axis)) - origin, zero)
        mean = spread(total_of(offsets) / size)
        for block in range(n_blocks):
            centred = choose(
                lanes_in_use(size, block), load(blocks, (block, axis)) - origin - mean, zero
            )
            store(blocks, (block, axis), centred)
            squares = add_square(squares, centred)
    return total_of(squares)


@step
def _two_means(
    division: Division, halving: _Halving, size: int, scatter: float, stop: Array
) -> bool:
    """Mark the points of one half, and say whether there are two."""
    if size < halving.least_restarted:
        _start(division, halving, size, halving.draws[0])
    else:
        most_saved = -1.0
        for draws in halving.draws:
            _start(division, halving, size, draws)
            saved = _settle(division, halving, size, scatter, signed(_TRIAL_ROUNDS), stop)
            if saved > most_saved:
                most_saved = saved
                _copy(halving.plane, halving.kept)
        _copy(halving.kept, halving.plane)
    return _settle(division, halving, size, scatter, signed(_MOST_ROUNDS), stop) > 0.0


@step
def _start(division: Division, halving: _Halving, size: int, draws: Array) -> None:
    """k-means++ for two: any point, and then one drawn by its squared distance from that."""
    blocks, squares, point = division.blocks, division.leaves, halving.plane[:-1]
    first, total = int(draws[0] * size), spread(0.0)
    take_point(blocks, first // WIDTH, first % WIDTH, point)
    for block in range((size + WIDTH - 1) // WIDTH):
        found = raw_distances(SQEUCLIDEAN, point, blocks, block)
        store(squares, block, found)
        total += choose(lanes_in_use(size, block), found, spread(0.0))
    second, left = 0, draws[1] * total_of(total)
    for place in range(size):
        if squares[place] > 0.0:
            second, left = place, left - squares[place]
            if left < 0.0:
                break
    threshold = 0.0
    for axis, value in enumerate(point):
        other = blocks[second // WIDTH, axis, second % WIDTH]
        halving.plane[axis] = other - value
        threshold += (other - value) * (other + value) / 2
    halving.plane[-1] = threshold


@step
def _settle(
    division: Division, halving: _Halving, size: int, scatter: float, most_rounds: int, stop: Array
) -> float:
    """Run rounds while they gain enough, and return what the split saves of the scatter."""
    saved = -np.inf
    for _ in range(most_rounds):
        before, saved = saved, _lloyd_round(division, halving, size)
        if saved == 0.0 or saved - before <= _LEAST_GAIN * abs(scatter - saved) or stopped(stop):
            break
    return saved


@step(inline=True)
def _lloyd_round(division: Division, halving: _Halving, size: int) -> float:
    """Mark the points beyond the plane, and move it between the halves' means.

    Returns the sum of squares that parting the halves saves, or 0 if one is empty.
    """
    blocks, plane, totals, zero = division.blocks, halving.plane, halving.totals, spread(0.0)
    for axis in range(len(totals)):
        store(totals, axis, zero)
    n_gone = 0
    for block in range((size + WIDTH - 1) // WIDTH):
        projections = zero
        for axis in range(len(totals)):
            projections = add_product(projections, load(blocks, (block, axis)), spread(plane[axis]))
        goes = lanes_in_use(size, block) & (spread(plane[-1]) < projections)
        n_gone += popcount(goes)
        store(division.leaves, block, choose(goes, spread(1.0), zero))
        for axis in range(len(totals)):
            store(
                totals, axis, load(totals, axis) + choose(goes, load(blocks, (block, axis)), zero)
            )
    if not 0 < n_gone < size:
        return 0.0
    length = 0.0
    for axis in range(len(totals)):
        plane[axis] = total_of(load(totals, axis))
        length += plane[axis] ** 2
    plane[-1] = length * (1 / n_gone - 1 / (size - n_gone)) / 2
    return length * (1 / n_gone + 1 / (size - n_gone))


@step(inline=True)
def _copy(plane: Array, target: Array) -> None:
    for place in range(len(plane)):
        target[place] = plane[place]
