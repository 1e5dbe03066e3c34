"""The means that are nearest to packed points, found for sixteen points at a time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import spans
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    add_square,
    choose,
    greater,
    lane_value,
    lesser,
    load,
    look_up,
    spread,
)
from orebody.clusters.geometry.packing import Packing
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

Podium = tuple[Lanes, Lanes, Lanes]
"""The two smallest squared distances, and the mean that has the smallest."""


class Means(NamedTuple):
    plain: Array
    """The plain coordinates of each."""
    code_costs: Array
    """What each code adds to a squared distance from each."""

    @classmethod
    def of(cls, centres: Array, packing: Packing) -> "Means":
        return cls(centres.take(packing.plain_axes, axis=1), packing.code_costs(centres))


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
        rows, block = slice(*span), aligned(1, packed.shape[1], WIDTH, fill=0.0)
        fill(packed[rows], means, block, out[rows], pool.stop)

    pool.map(fill_span, spans(len(packed)), len(packed) + packed.size * len(centres) / WIDTH)
    return out


@kernel
def _label(packed: Array, means: Means, block: Array, labels: Array, stop: Array) -> None:
    for first in range(0, len(packed), WIDTH):
        if stopped(stop):
            return
        n_points = _next_block(packed, first, block)
        _, _, winner = rank_means(means, block)
        for lane in range(n_points):
            labels[first + lane] = lane_value(winner, lane)


@kernel
def _measure(packed: Array, means: Means, block: Array, squares: Array, stop: Array) -> None:
    for first in range(0, len(packed), WIDTH):
        if stopped(stop):
            return
        n_points = _next_block(packed, first, block)
        for mean in range(len(means.plain)):
            found = _to_four(means, block, (mean, mean, mean, mean))[0]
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


@step(inline=True)
def rank_means(means: Means, block: Array) -> Podium:
    """Measure the points of a block against every mean."""
    podium, last = (spread(np.inf), spread(np.inf), spread(0.0)), len(means.plain) - 1
    for first in range(0, len(means.plain), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        squares = _to_four(means, block, (first, second, third, fourth))
        podium = _enter(podium, squares[0], first)
        if second > first:
            podium = _enter(podium, squares[1], second)
        if third > second:
            podium = _enter(podium, squares[2], third)
        if fourth > third:
            podium = _enter(podium, squares[3], fourth)
    return podium


@step(inline=True)
def _to_four(means: Means, block: Array, four: tuple[int, ...]) -> tuple[Lanes, ...]:
    """The squared distances to four means, which share each load and need not wait in turn."""
    first, second, third, fourth = four
    to_first = to_second = to_third = to_fourth = spread(0.0)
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
