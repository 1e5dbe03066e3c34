"""Lloyd's rounds for k-means (Lloyd, 1982), skipping the points that cannot change cluster.

Each point keeps a margin: how much nearer its own centre is than any other, at least. A round
takes off what the centres' moves may have cost (Hamerly, 2010), and measures only the points whose
margin is used up. The result is that of measuring them all.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import gather_blocks, spans
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    add_square,
    choose,
    greater,
    lesser,
    load,
    spread,
    square_root,
    store,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import prefetch, stopped
from orebody.runtime.pool import Pool

_BATCH = 256 * WIDTH
_UNASSIGNED = -1


class Solution(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    """The weighted sum of squared distances from the points to their centres."""
    n_rounds: int


class _Members(NamedTuple):
    points: Array
    weights: Array
    labels: Array
    margins: Array
    """A lower bound on the distance to the second centre less the distance to the first."""
    origin: Array
    """Sums are taken from here, so that data far from zero keeps its precision."""


class Tally(NamedTuple):
    """The totals of each cluster, or the change in them."""

    sums: Array
    weights: Array
    counts: Array


def run_lloyd(
    points: Array, weights: Array, start: Array, max_iter: int, tolerance: float, pool: Pool
) -> Solution:
    """One run of k-means from the given centres."""
    search = Search(points, weights, start, pool)
    n_rounds = settle(search, max_iter, tolerance)
    inertia = float(np.einsum("i,i", search.errors(), weights))
    return Solution(search.centres, search.members.labels, inertia, n_rounds)


def settle(search: "Search", max_iter: int, tolerance: float) -> int:
    """Move the centres until their squared moves add up to `tolerance`, and count the rounds."""
    n_rounds = 0
    while n_rounds < max_iter:
        n_rounds += 1
        search.assign()
        search.fill_empty_clusters()
        if search.move_to(search.means()) <= tolerance:
            break
    search.assign()
    for _ in search.centres:  # a centre put on a point keeps it, so none needs moving twice
        if not (filled := search.fill_empty_clusters()):
            break
        centres = search.centres.copy()
        centres[list(filled)] = search.members.points[list(filled.values())]
        search.move_to(centres)
        search.assign()
    return n_rounds


def nearest_means(points: Array, centres: Array, pool: Pool) -> Array:
    """Each point's nearest centre, by the same arithmetic as in a run."""
    search = Search(points, np.ones(len(points)), centres, pool)
    search.assign()
    return search.members.labels


def mean_variance(points: Array, weights: Array) -> float:
    """The variance of the points along an axis, averaged over the axes."""
    mean = np.einsum("i,ij->j", weights, points) / weights.sum()
    errors = np.empty(len(points))
    _errors(points, np.zeros(len(points), np.int64), mean[None], errors)
    return float(np.einsum("i,i", errors, weights) / weights.sum() / len(mean))


class Search:
    """The centres, and the points that belong to each."""

    def __init__(self, points: Array, weights: Array, start: Array, pool: Pool) -> None:
        labels = np.full(len(points), _UNASSIGNED)
        origin = np.sort(start, axis=0)[len(start) // 2]
        self.members = _Members(points, weights, labels, np.zeros(len(points)), origin)
        self.centres = start
        self._losses = np.zeros(len(start))
        self.totals = self._empty_tally()
        self._spans = spans(len(points), 1024 * WIDTH)
        self._pool = pool

    def assign(self) -> None:
        """Give each point to its nearest centre."""

        def reassign(span: tuple[int, int]) -> Tally:
            change, block = self._empty_tally(), aligned(1, self.centres.shape[1], WIDTH)
            stop = self._pool.stop
            _reassign(self.members, span, self.centres, self._losses, block, change, stop)
            return change

        for change in self._pool.map(reassign, self._spans):
            for total, part in zip(self.totals, change, strict=True):
                total += part

    def fill_empty_clusters(self) -> dict[int, int]:
        """Give each empty cluster one of the worst-served points, and say which."""
        counts, filled = self.totals.counts, {}
        if counts.all():
            return {}
        errors = self.errors()
        # Each cluster takes a point, or holds on to its last one, so no more are ever looked at.
        worst = np.sort(np.argpartition(errors, -len(counts))[-len(counts) :])
        worst_first = iter(worst[np.argsort(-errors[worst], kind="stable")])
        for cluster in np.flatnonzero(counts == 0).tolist():
            row = next(row for row in worst_first if counts[self.members.labels[row]] > 1)
            _transfer(self.members, row, cluster, self.totals)
            self.members.margins[row] = 0.0
            filled[cluster] = row
        return filled

    def means(self) -> Array:
        return self.members.origin + self.totals.sums / self.totals.weights[:, None]

    def move_to(self, centres: Array) -> float:
        """Put the centres in new places, and return the sum of their squared moves."""
        squared = np.square(centres - self.centres).sum(axis=1)
        moves = np.sqrt(squared)
        farthest = moves.argmax()
        self._losses = moves + moves[farthest]
        self._losses[farthest] = moves[farthest] + np.sort(moves)[-2:][0]
        self.centres = centres
        return float(squared.sum())

    def errors(self) -> Array:
        """The squared distance from each point to its centre."""
        points, labels = self.members.points, self.members.labels
        errors = np.empty(len(points))
        self._pool.map(
            lambda rows: _errors(points[rows], labels[rows], self.centres, errors[rows]),
            [slice(*span) for span in self._spans],
        )
        return errors

    def _empty_tally(self) -> Tally:
        n_clusters = len(self.centres)
        counts = np.zeros(n_clusters, np.int64)
        return Tally(np.zeros_like(self.centres), np.zeros(n_clusters), counts)


@kernel
def _reassign(
    members: _Members,
    span: tuple[int, int],
    centres: Array,
    losses: Array,
    block: Array,
    change: Tally,
    stop: Array,
) -> None:
    doubtful = np.empty(_BATCH, np.int64)
    nearest, margins = np.empty(WIDTH), np.empty(WIDTH)
    for first in range(span[0], span[1], _BATCH):
        if stopped(stop):
            return
        n_doubtful = _spend_margins(members, first, min(first + _BATCH, span[1]), losses, doubtful)
        for start in range(0, n_doubtful, WIDTH):
            rows = doubtful[start : min(start + WIDTH, n_doubtful)]
            gather_blocks(members.points, rows, block)
            _fetch_ahead(members.points, doubtful[start + WIDTH : n_doubtful])
            _rank_centres(block, centres, nearest, margins)
            for lane, row in enumerate(rows):
                members.margins[row] = margins[lane]
                if members.labels[row] != int(nearest[lane]):
                    _transfer(members, row, int(nearest[lane]), change)


@step
def _spend_margins(members: _Members, first: int, last: int, losses: Array, doubtful: Array) -> int:
    """List the rows whose margin is used up, and return how many they are."""
    n_doubtful = np.uint64(0)
    for row in range(np.uint64(first), np.uint64(last)):
        margin = members.margins[row] - losses[members.labels[row]]
        members.margins[row] = margin
        doubtful[n_doubtful] = row
        n_doubtful += np.uint64(margin <= 0.0)
    return np.int64(n_doubtful)  # type: ignore[return-value]


@step(inline=True)
def _fetch_ahead(points: Array, rows: Array) -> None:
    for row in rows[:WIDTH]:
        for column in range(0, points.shape[1], 8):
            prefetch(points, row * points.shape[1] + column)


@step
def _rank_centres(block: Array, centres: Array, nearest: Array, margins: Array) -> None:
    """Find the nearest centre of each point in the block, and its lead over the next."""
    podium = (spread(np.inf), spread(np.inf), spread(0.0))
    last = len(centres) - 1
    for first in range(0, len(centres), 4):
        # Four centres share each load of the block, and their sums do not wait for each other.
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        to_first = to_second = to_third = to_fourth = spread(0.0)
        for column in range(centres.shape[1]):
            values = load(block, column)
            to_first = add_square(to_first, values - spread(centres[first, column]))
            to_second = add_square(to_second, values - spread(centres[second, column]))
            to_third = add_square(to_third, values - spread(centres[third, column]))
            to_fourth = add_square(to_fourth, values - spread(centres[fourth, column]))
        podium = _enter(podium, to_first, first)
        if second > first:
            podium = _enter(podium, to_second, second)
        if third > second:
            podium = _enter(podium, to_third, third)
        if fourth > third:
            podium = _enter(podium, to_fourth, fourth)
    best, runner_up, winner = podium
    store(nearest, 0, winner)
    store(margins, 0, square_root(runner_up) - square_root(best))


@step(inline=True)
def _enter(
    podium: tuple[Lanes, Lanes, Lanes], squared: Lanes, centre: int
) -> tuple[Lanes, Lanes, Lanes]:
    """Update the two smallest squared distances, and the centre that has the smallest."""
    best, runner_up, winner = podium
    return (
        lesser(squared, best),
        lesser(greater(squared, best), runner_up),
        choose(squared < best, spread(centre), winner),
    )


@kernel
def _transfer(members: _Members, row: int, cluster: int, tally: Tally) -> None:
    if members.labels[row] != _UNASSIGNED:
        _count(members, row, members.labels[row], -1, tally)
    _count(members, row, cluster, 1, tally)
    members.labels[row] = cluster


@step(inline=True)
def _count(members: _Members, row: int, cluster: int, sign: int, tally: Tally) -> None:
    weight = sign * members.weights[row]
    tally.counts[cluster] += sign
    tally.weights[cluster] += weight
    point, sums = members.points[row], tally.sums[cluster]
    for column in range(len(point)):
        sums[column] += weight * (point[column] - members.origin[column])


@kernel
def _errors(points: Array, labels: Array, centres: Array, errors: Array) -> None:
    for row in range(len(points)):
        errors[row] = _squared_gap(points[row], centres[labels[row]])


@step(reorder_sums=True)
def _squared_gap(point: Array, centre: Array) -> float:
    total = 0.0
    for column in range(len(point)):
        total += (point[column] - centre[column]) ** 2
    return total
