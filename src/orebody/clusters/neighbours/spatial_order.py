"""An order of the points in which neighbours are close together, as in a k-d tree.

A run of points is cut into slabs along the axis on which it varies most, and each slab in turn,
down to single blocks. Slabs are powers of two long, so every aligned run of 16, 256, 4,096...
points fills a box of its own. Cuts need not be exact: a poor one costs time and nothing else.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.lanes import WIDTH
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_MOST_BUCKETS = 1024
_SAMPLED_POINTS = 24
_MISSING_KEY = -2.0
"""Below every coordinate under Gower's distance, the only one that has missing values."""
_TASK_POINTS = 1 << 14


class _Sorter(NamedTuple):
    keys: Array
    """The coordinates of the run being sorted."""
    spare: Array
    """A copy of the run, from which it is dealt back."""
    ends: Array
    """Where each bucket ends, counted from the start of the run."""


def spatial_order(points: Array, pool: Pool) -> Array:
    """The rows of the points, in that order."""
    order = np.arange(len(points))
    n_slabs = 4 if points.shape[1] <= 2 else 2
    length = max(_TASK_POINTS, 1 << max(len(points).bit_length() - 2, 0))
    keys, spare = np.empty(len(order)), np.empty_like(order)

    def arrange(run: slice, shortest: int = WIDTH) -> None:
        sorter = _Sorter(keys[run], spare[run], np.empty(_MOST_BUCKETS, np.int64))
        _arrange(points, order[run], sorter, n_slabs, shortest, pool.stop)

    pool.run(arrange, slice(None), length)
    pool.map(arrange, [slice(start, start + length) for start in range(0, len(order), length)])
    return order


@kernel
def _arrange(
    points: Array, order: Array, sorter: _Sorter, n_slabs: int, shortest: int, stop: Array
) -> None:
    """Cut until no run is longer than `shortest`."""
    waiting = [(0, len(order))]
    while waiting and not stopped(stop):
        start, end = waiting.pop()
        slab = shortest
        while slab * n_slabs < end - start:
            slab *= 2
        if end - start > slab:
            _cut_into_slabs(points, order[start:end], slab, sorter)
        if slab > shortest:
            for first in range(start, end, slab):
                waiting.append((first, min(first + slab, end)))


@step
def _cut_into_slabs(points: Array, run: Array, slab: int, sorter: _Sorter) -> None:
    axis = _most_varied_axis(points, run)
    n_buckets = _sort_roughly(points, axis, run, sorter)
    untouched = True
    for cut in range(slab, len(run), slab):
        # An outlier can crowd the rest into one bucket, which is then sorted by itself.
        if not untouched:
            n_buckets = _sort_roughly(points, axis, run[cut - slab :], sorter)
        first = 0 if untouched else cut - slab
        n_finer = n_buckets
        while n_finer:
            start, end = _bucket_around(sorter.ends[:n_finer], cut - first)
            if min(cut - first - start, first + end - cut) <= slab // 4:
                break
            n_finer = _sort_roughly(points, axis, run[first + start : first + end], sorter)
            first += start
            untouched = False


@step
def _most_varied_axis(points: Array, run: Array) -> int:
    stride = len(run) // _SAMPLED_POINTS + 1
    best_axis, most = 0, 0.0
    for axis in range(points.shape[1]):
        origin = _key(points[run[0], axis])
        total = squares = count = 0.0
        for position in range(0, len(run), stride):
            gap = _key(points[run[position], axis]) - origin
            total, squares, count = total + gap, squares + gap * gap, count + 1.0
        variation = squares * count - total * total
        if variation > most:
            best_axis, most = axis, variation
    return best_axis


@step(inline=True)
def _key(coordinate: float) -> float:
    return coordinate if coordinate == coordinate else _MISSING_KEY


@step
def _sort_roughly(points: Array, axis: int, run: Array, sorter: _Sorter) -> int:
    """Deal a run into buckets of equal width, and return how many; 0 if it does not vary."""
    keys, spare, ends = sorter
    low, high = np.inf, -np.inf
    for position in range(len(run)):
        spare[position] = run[position]
        key = keys[position] = _key(points[np.uint64(run[position]), np.uint64(axis)])
        low, high = min(low, key), max(high, key)
    n_buckets = min(len(run), _MOST_BUCKETS)
    per_unit = (n_buckets - 0.5) / (high - low)
    if per_unit == np.inf:
        return 0
    for bucket in range(n_buckets):
        ends[bucket] = 0
    for position in range(len(run)):
        ends[np.uint64((keys[position] - low) * per_unit)] += 1
    filled = 0
    for bucket in range(n_buckets):
        ends[bucket], filled = filled, filled + ends[bucket]
    for position in range(len(run)):
        its_bucket = np.uint64((keys[position] - low) * per_unit)
        run[np.uint64(ends[its_bucket])] = spare[position]
        ends[its_bucket] += 1
    return n_buckets


@step
def _bucket_around(ends: Array, position: int) -> tuple[int, int]:
    """The start and end of the bucket that holds a position."""
    bucket = 0
    while ends[bucket] <= position:
        bucket += 1
    return (ends[bucket - 1] if bucket else 0), ends[bucket]
