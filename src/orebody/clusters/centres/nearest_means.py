"""The means that are nearest to packed points, found for sixteen points at a time.

Many means on many axes are first measured roughly, in single precision. That settles a block if
each point's winner leads by more than rounding could explain, so the labels are the exact ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import spans
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    add_square,
    add_squared_gaps,
    choose,
    greater,
    lane_value,
    lesser,
    load,
    look_up,
    pair_up,
    spread,
    square_root,
    store,
    sum_of_pair,
)
from orebody.clusters.geometry.packing import Packing
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_ROUGH_FROM = 16
"""The means, and the axes, from which a rough measure saves time."""
_ROUNDING = float(np.finfo(np.float32).eps)
_UNDERFLOW = 1e-18
_EVERY_LANE = (1 << WIDTH) - 1

Podium = tuple[Lanes, Lanes, Lanes]
"""The two smallest squared distances, and the mean that has the smallest."""


class Means(NamedTuple):
    plain: Array
    """The plain coordinates of each."""
    code_costs: Array
    """What each code adds to a squared distance from each."""
    origin: Array
    """Rough coordinates are taken from here. It is empty if they are not worth having."""
    pairs: Array
    """The rough coordinates of each, two in a cell."""
    blur: float
    """What rounding the coordinates can do to a difference of distances, near the means."""

    @classmethod
    def of(cls, centres: Array, packing: Packing) -> "Means":
        plain, code_costs = centres.take(packing.plain_axes, axis=1), packing.code_costs(centres)
        if min(plain.shape) < _ROUGH_FROM:
            return cls(plain, code_costs, np.empty(0), np.empty((0, 0)), 0.0)
        origin = plain.mean(axis=0)
        singles = np.zeros((len(plain), len(origin) + len(origin) % 2), np.float32)
        with np.errstate(over="ignore"):  # an infinite distance or blur settles nothing
            singles[:, : len(origin)] = offsets = plain - origin
            radius = np.sqrt(np.square(offsets).sum(axis=1).max())
        blur = 3 * _ROUNDING * radius + _UNDERFLOW
        return cls(plain, code_costs, origin, singles.view(np.float64), blur)


def room_for_block(packed: Array) -> Array:
    """Room for a block of the points, and after it for their rough coordinates."""
    return aligned(2, packed.shape[1], WIDTH, fill=0.0)


def nearest_means(packed: Array, centres: Array, packing: Packing, pool: Pool) -> Array:
    """Each point's nearest centre, the first of any that tie."""
    return _fill(_label, np.empty(len(packed), np.int64), packed, centres, packing, pool)


def squared_distances(packed: Array, centres: Array, packing: Packing, pool: Pool) -> Array:
    """The squared distance from each point to each centre."""
    return _fill(_measure, np.empty((len(packed), len(centres))), packed, centres, packing, pool)


def _fill(
    fill: Callable[..., None],
    out: Array,
    packed: Array,
    centres: Array,
    packing: Packing,
    pool: Pool,
) -> Array:
    means = Means.of(centres, packing)

    def fill_span(span: tuple[int, int]) -> None:
        rows, block = slice(*span), room_for_block(packed)
        fill(packed[rows], means, block, out[rows], pool.stop)

    pool.map(fill_span, spans(len(packed)), len(packed) + packed.size * len(centres) / WIDTH)
    return out


@kernel
def _label(packed: Array, means: Means, block: Array, labels: Array, stop: Array) -> None:
    for first in range(0, len(packed), WIDTH):
        if stopped(stop):
            return
        n_points = _next_block(packed, first, block)
        winner, _ = find_nearest(means, block)
        for lane in range(n_points):
            labels[first + lane] = lane_value(winner, lane)


@kernel
def _measure(packed: Array, means: Means, block: Array, squares: Array, stop: Array) -> None:
    for first in range(0, len(packed), WIDTH):
        if stopped(stop):
            return
        n_points = _next_block(packed, first, block)
        for mean in range(len(means.plain)):
            found = _to_four(means, block, (mean, mean, mean, mean), False)[0]
            for lane in range(n_points):
                squares[first + lane, mean] = lane_value(found, lane)


@step(inline=True)
def _next_block(packed: Array, first: int, block: Array) -> int:
    """Put the points from `first` on in the block, and return how many they are."""
    points = packed[first : first + WIDTH]
    for lane in range(len(points)):
        for column in range(packed.shape[1]):
            block[0, column, lane] = points[lane, column]
    return len(points)


@step
def find_nearest(means: Means, block: Array) -> tuple[Lanes, Lanes]:
    """The nearest mean of each point of a block, and how much farther the next is at least."""
    n_axes = len(means.origin)
    _round_block(means.origin, block)
    is_rough = n_axes > 0
    while True:
        best, runner_up, winner = _rank(means, block, is_rough)
        margins = square_root(runner_up) - square_root(best)
        if not is_rough:
            return winner, margins
        error = square_root(runner_up) * spread((n_axes / 4 + 4) * _ROUNDING) + spread(means.blur)
        if (error < margins) == _EVERY_LANE:
            return winner, margins - error
        is_rough = False


@step(inline=True)
def _round_block(origin: Array, block: Array) -> None:
    for axis in range(0, len(origin), 2):
        first, second = load(block, axis) - spread(origin[axis]), spread(0.0)
        if axis + 1 < len(origin):
            second = load(block, axis + 1) - spread(origin[axis + 1])
        store(block, (1, axis // 2), pair_up(first, second))


@step(inline=True)
def _rank(means: Means, block: Array, is_rough: bool) -> Podium:
    podium, last = (spread(np.inf), spread(np.inf), spread(0.0)), len(means.plain) - 1
    for first in range(0, len(means.plain), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        squares = _to_four(means, block, (first, second, third, fourth), is_rough)
        podium = _enter(podium, squares[0], first)
        if second > first:
            podium = _enter(podium, squares[1], second)
        if third > second:
            podium = _enter(podium, squares[2], third)
        if fourth > third:
            podium = _enter(podium, squares[3], fourth)
    return podium


@step(inline=True)
def _to_four(
    means: Means, block: Array, four: tuple[int, ...], is_rough: bool
) -> tuple[Lanes, ...]:
    """The squared distances to four means, which share each load and need not wait in turn."""
    first, second, third, fourth = four
    to_first = to_second = to_third = to_fourth = spread(0.0)
    if is_rough:
        for column in range(means.pairs.shape[1]):
            pairs = load(block, (1, column))
            to_first = add_squared_gaps(to_first, pairs, spread(means.pairs[first, column]))
            to_second = add_squared_gaps(to_second, pairs, spread(means.pairs[second, column]))
            to_third = add_squared_gaps(to_third, pairs, spread(means.pairs[third, column]))
            to_fourth = add_squared_gaps(to_fourth, pairs, spread(means.pairs[fourth, column]))
        to_first, to_second = sum_of_pair(to_first), sum_of_pair(to_second)
        to_third, to_fourth = sum_of_pair(to_third), sum_of_pair(to_fourth)
    else:
        for column in range(means.plain.shape[1]):
            values = load(block, column)
            to_first = add_square(to_first, values - spread(means.plain[first, column]))
            to_second = add_square(to_second, values - spread(means.plain[second, column]))
            to_third = add_square(to_third, values - spread(means.plain[third, column]))
            to_fourth = add_square(to_fourth, values - spread(means.plain[fourth, column]))
    for column in range(means.plain.shape[1], block.shape[1]):
        codes = load(block, column)
        to_first += look_up(means.code_costs[first], codes)
        to_second += look_up(means.code_costs[second], codes)
        to_third += look_up(means.code_costs[third], codes)
        to_fourth += look_up(means.code_costs[fourth], codes)
    return to_first, to_second, to_third, to_fourth


@step(inline=True)
def _enter(podium: Podium, squared: Lanes, mean: int) -> Podium:
    best, runner_up, winner = podium
    return (
        lesser(squared, best),
        lesser(greater(squared, best), runner_up),
        choose(squared < best, spread(mean), winner),
    )
