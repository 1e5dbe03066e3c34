"""DIANA (Kaufman and Rousseeuw, 1990, after Macnaughton-Smith and others, 1964), in linear memory.

The point that is on average farthest from the rest of its cluster starts a splinter group. Points
follow, the keenest first, while any is on average nearer to the group than to those who remain.
The height of a split is the diameter of the cluster.

Each point carries its total distance to its cluster, and a bound on the greatest, from one split to
the next. So peeling a few outliers off a large cluster does not mean measuring it all again.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import distances, first_least, gather_blocks, lanes_in_use
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    choose,
    greater,
    greatest,
    load,
    spread,
    store,
    total_of,
)
from orebody.clusters.hierarchies.dendrogram import Merges
from orebody.clusters.hierarchies.division import Division, Run, dissolve_run, divide, split_run
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_STALE_SHARE = 1 / 64
"""A total that subtraction has brought down to this share has lost digits, and is measured anew."""
_PLAINLY_SUMMED = 256
"""Clusters up to this size are summed afresh, in row order, after every move. Ties are common in
them, and rounding then breaks each as it does in the authors' program."""


class _Sums(NamedTuple):
    metric: int
    totals: Array
    """By row: the total distance to the other points of its cluster."""
    measured_totals: Array
    """By row: what that total was when it was last measured."""
    reaches: Array
    """By row: a distance that no point of its cluster is beyond."""
    to_rest: Array
    """By place in the cluster that is being split: the total distance to those who remain."""
    to_splinter: Array
    """By place: the total distance to the splinter group."""
    reluctance: Array
    """By place: how much farther the splinter group is than the rest, on average."""


def diana_merges(metric: int, points: Array, pool: Pool) -> Merges:
    """DIANA's splits, as merges."""
    by_row = [np.full(len(points), start) for start in (0.0, np.inf, np.inf)]

    def split(division: Division, run: Run, grain: int) -> list[Run]:
        sums = _Sums(metric, *by_row, *aligned(3, len(division.leaves)))
        return _split(division, sums, run, grain, pool.stop)

    return divide(points, split, pool)


@kernel
def _split(division: Division, sums: _Sums, run: Run, grain: int, stop: Array) -> list[Run]:
    waiting = [run]
    while waiting and not stopped(stop):
        start, end, _ = waiting.pop()
        rows = division.rows[start:end]
        gather_blocks(division.points, rows, division.blocks)
        diameter = _measure(division, sums, rows, stop)
        if len(rows) <= 2 or diameter == 0.0:
            dissolve_run(division, start, end, diameter)
            continue
        _form_splinter(division, sums, rows, stop)
        middle = split_run(division, start, end, diameter)
        waiting.append((start, middle, diameter))
        waiting.append((middle, end, diameter))
        if len(rows) > grain:
            break
    return waiting


@step(inline=True)
def _to_others(division: Division, metric: int, rows: Array, place: int, block: int) -> Lanes:
    """The distances from one point to a block of its cluster; 0 for itself and for spare lanes."""
    others = lanes_in_use(len(rows), block)
    if block == place // WIDTH:
        others ^= 1 << (place % WIDTH)
    found = distances(metric, division.points[rows[place]], division.blocks, block)
    return choose(others, found, spread(0.0))


@step
def _measure(division: Division, sums: _Sums, rows: Array, stop: Array) -> float:
    """Return the diameter of a cluster, and see that its totals are sound."""
    diameter = 0.0
    for place, row in enumerate(rows):
        is_stale = sums.totals[row] < _STALE_SHARE * sums.measured_totals[row]
        if (is_stale or sums.reaches[row] > diameter) and not stopped(stop):
            total = farthest = spread(0.0)
            for block in range((len(rows) + WIDTH - 1) // WIDTH):
                found = _to_others(division, sums.metric, rows, place, block)
                total, farthest = total + found, greater(farthest, found)
            sums.totals[row] = sums.measured_totals[row] = total_of(total)
            sums.reaches[row] = greatest(farthest)
            diameter = max(diameter, sums.reaches[row])
    return diameter


@step
def _form_splinter(division: Division, sums: _Sums, rows: Array, stop: Array) -> None:
    """Mark the points that leave, and give every point its total within its new cluster."""
    is_small = len(rows) <= _PLAINLY_SUMMED
    for place, row in enumerate(rows):
        sums.to_rest[place] = sums.totals[row]
        sums.to_splinter[place] = division.leaves[place] = 0.0
    if is_small:
        _sum_plainly(division, sums, rows)
    mover = 0
    for place in range(len(rows)):
        mover = place if sums.to_rest[place] > sums.to_rest[mover] else mover
    for n_gone in range(1, len(rows)):
        division.leaves[mover] = 1.0
        if is_small:
            _sum_plainly(division, sums, rows)
        else:
            _shift_sums(division, sums, rows, mover)
        mover = _keenest(division, sums, len(rows), n_gone)
        if not sums.reluctance[mover] < 0.0 or stopped(stop):
            break
    for place, row in enumerate(rows):
        sums.totals[row] = (sums.to_splinter if division.leaves[place] else sums.to_rest)[place]


@step
def _shift_sums(division: Division, sums: _Sums, rows: Array, mover: int) -> None:
    for block in range((len(rows) + WIDTH - 1) // WIDTH):
        found = _to_others(division, sums.metric, rows, mover, block)
        store(sums.to_splinter, block, load(sums.to_splinter, block) + found)
        store(sums.to_rest, block, load(sums.to_rest, block) - found)


@step
def _sum_plainly(division: Division, sums: _Sums, rows: Array) -> None:
    for block in range((len(rows) + WIDTH - 1) // WIDTH):
        to_rest = to_splinter = spread(0.0)
        for place in range(len(rows)):
            found = _to_others(division, sums.metric, rows, place, block)
            if division.leaves[place]:
                to_splinter += found
            else:
                to_rest += found
        store(sums.to_splinter, block, to_splinter)
        store(sums.to_rest, block, to_rest)


@step
def _keenest(division: Division, sums: _Sums, size: int, n_gone: int) -> int:
    """The place of the point that is least reluctant to go. The last one left never wants to."""
    n_others = size - n_gone - 1
    for block in range((size + WIDTH - 1) // WIDTH):
        from_splinter = load(sums.to_splinter, block) / spread(n_gone)
        reluctance = from_splinter - load(sums.to_rest, block) / spread(n_others)
        stays = lanes_in_use(size, block) & (load(division.leaves, block) == spread(0.0))
        store(sums.reluctance, block, choose(stays if n_others else 0, reluctance, spread(np.inf)))
    return first_least(sums.reluctance, size)
