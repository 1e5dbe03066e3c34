"""The four distances, from one point to a block of sixteen.

Points are the rows of a float matrix. `to_blocks` regroups them as `blocks[block, column, lane]`,
so that one load fetches a column of sixteen points.

Searches compare *raw* distances, which leave out the square root of the Euclidean distance.

Gower's distance is the mean, over the columns that both points have, of the gap capped at 1.
Numbers are divided by their range beforehand, and categories are whole-number codes, so that one
formula serves both. Points with no column in common are 1 apart.
"""

import math

import numpy as np

from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    block_count,
    choose,
    first_lane,
    greater,
    least,
    lesser,
    load,
    spread,
    square_root,
    store,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

EUCLIDEAN, SQEUCLIDEAN, MANHATTAN, GOWER = range(4)
METRICS = {
    "euclidean": EUCLIDEAN,
    "sqeuclidean": SQEUCLIDEAN,
    "manhattan": MANHATTAN,
    "gower": GOWER,
}

_LEAST_SPAN = 256 * WIDTH
_MOST_SPANS = 8


def spans(n_rows: int, least_rows: int = _LEAST_SPAN) -> list[tuple[int, int]]:
    """Rows as tasks of whole blocks. They depend on the rows alone, never on the threads."""
    length = WIDTH * block_count(max(least_rows, math.ceil(n_rows / _MOST_SPANS)))
    return [(start, min(start + length, n_rows)) for start in range(0, n_rows, length)]


def to_blocks(points: Array) -> Array:
    """The points in blocks. Lanes past the last point repeat it."""
    blocks = aligned(block_count(len(points)), points.shape[1], WIDTH)
    gather_blocks(points, np.arange(len(points)), blocks)
    return blocks


@kernel
def gather_blocks(points: Array, rows: Array, blocks: Array) -> None:
    """Fill the first blocks with the given rows. Lanes past the last row repeat it."""
    for block in range((len(rows) + WIDTH - 1) // WIDTH):
        for lane in range(WIDTH):
            row = np.uint64(rows[min(block * WIDTH + lane, len(rows) - 1)])
            for column in range(points.shape[1]):
                blocks[block, column, lane] = points[row, column]


@step(inline=True)
def take_point(blocks: Array, block: int, lane: int, point: Array) -> None:
    """Copy one point out of its block."""
    for axis in range(len(point)):
        point[axis] = blocks[block, axis, lane]


@step(inline=True)
def lanes_in_use(n_points: int, block: int) -> int:
    """The mask of a block's lanes that hold one of the points."""
    return (1 << min(n_points - block * WIDTH, WIDTH)) - 1


@step(inline=True)
def column_term(metric: int, gap: Lanes) -> Lanes:
    """What the gap in one column adds to the raw distance."""
    if metric <= SQEUCLIDEAN:
        return gap * gap
    if metric == MANHATTAN:
        return abs(gap)
    return lesser(greater(abs(gap), spread(0.0)), spread(1.0))  # NaN, a missing value, becomes 0


@step(inline=True)
def raw_distances(metric: int, point: Array, blocks: Array, block: int) -> Lanes:
    """The raw distances from a point to those of a block."""
    total = spread(0.0)
    for column in range(len(point)):
        total += column_term(metric, load(blocks, (block, column)) - spread(point[column]))
    if metric != GOWER:
        return total
    shared = spread(0.0)
    for column in range(len(point)):
        gap = load(blocks, (block, column)) - spread(point[column])
        shared += choose(gap == gap, spread(1.0), spread(0.0))
    return lesser(total / shared, spread(1.0))  # NaN, from no shared column, becomes 1


@step(inline=True)
def distances(metric: int, point: Array, blocks: Array, block: int) -> Lanes:
    """The distances from a point to those of a block."""
    raw = raw_distances(metric, point, blocks, block)
    return square_root(raw) if metric == EUCLIDEAN else raw


def to_raw(metric: int, distance: float) -> float:
    """A distance as searches compare it."""
    return distance * distance if metric == EUCLIDEAN else distance


def from_raw(metric: int, raw: Array) -> Array:
    """Raw distances as people read them."""
    return np.sqrt(raw) if metric == EUCLIDEAN else raw


@step
def fill_distances(metric: int, point: Array, blocks: Array, n_points: int, out: Array) -> None:
    """Write the distances from a point to the first points in blocks, and infinity after them."""
    for block in range((n_points + WIDTH - 1) // WIDTH):
        found = distances(metric, point, blocks, block)
        store(out, block, choose(lanes_in_use(n_points, block), found, spread(np.inf)))


@step
def first_least(values: Array, n_values: int) -> int:
    """Where the smallest of the first values is. The rest of their last block must be infinite."""
    smallest, position = np.inf, 0
    for block in range((n_values + WIDTH - 1) // WIDTH):
        lanes = load(values, block)
        if lanes < spread(smallest):
            smallest = least(lanes)
            position = block * WIDTH + first_lane(lanes == spread(smallest))
    return position


def nearest_centres(metric: int, points: Array, centres: Array, pool: Pool) -> tuple[Array, Array]:
    """Each point's nearest centre, the first of any that tie, and its distance."""
    labels, gaps = np.empty(len(points), np.int64), np.empty(len(points))
    blocks = to_blocks(centres)

    def search(span: tuple[int, int]) -> None:
        rows, scratch = slice(*span), aligned(len(blocks) * WIDTH)
        _nearest_centres(metric, points[rows], blocks, scratch, labels[rows], gaps[rows], pool.stop)

    pool.map(search, spans(len(points)))
    return labels, gaps


@kernel
def _nearest_centres(
    metric: int,
    points: Array,
    centres: Array,
    scratch: Array,
    labels: Array,
    gaps: Array,
    stop: Array,
) -> None:
    for row in range(len(points)):
        if stopped(stop):
            return
        # Spare lanes repeat the last centre, which comes first and so wins the tie.
        fill_distances(metric, points[row], centres, len(scratch), scratch)
        labels[row] = first_least(scratch, len(scratch))
        gaps[row] = scratch[labels[row]]
