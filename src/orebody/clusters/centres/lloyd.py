"""Lloyd's rounds for k-means (Lloyd, 1982), skipping the points that cannot change cluster.

Each point keeps a margin: how much nearer its own centre is than any other, at least. A round
takes off what the centres' moves may have cost (Hamerly, 2010), and measures only the points whose
margin is used up. The result is that of measuring them all.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.centres.nearest_means import Means, find_nearest, room_for_block
from orebody.clusters.geometry.distances import gather_blocks, spans
from orebody.clusters.geometry.lanes import WIDTH, lane_value
from orebody.clusters.geometry.packing import Packing
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import prefetch, stopped
from orebody.runtime.pool import Pool

_BATCH = 256 * WIDTH
_UNASSIGNED = -1


class Points(NamedTuple):
    packed: Array
    weights: Array
    packing: Packing

    @classmethod
    def unweighted(cls, packed: Array, packing: Packing) -> "Points":
        return cls(packed, np.ones(len(packed)), packing)

    def take(self, rows: Array) -> "Points":
        return Points(self.packed.take(rows, axis=0), self.weights[rows], self.packing)

    def coordinates(self, rows: Array | list[int]) -> Array:
        return self.packing.unpack(self.packed[rows])


class Solution(NamedTuple):
    centres: Array
    labels: Array
    inertia: float
    """The weighted sum of squared distances from the points to their centres."""
    n_rounds: int


class _Members(NamedTuple):
    packed: Array
    weights: Array
    labels: Array
    margins: Array
    """A lower bound on the distance to the second centre less the distance to the first."""
    origin: Array
    """Sums are taken from here, so that data far from zero keeps its precision."""


class Tally(NamedTuple):
    """The totals of each cluster, or the change in them."""

    sums: Array
    """Of the plain coordinates."""
    code_weights: Array
    weights: Array
    counts: Array


def run_lloyd(
    points: Points, start: Array, max_iter: int, tolerance: float, pool: Pool
) -> Solution:
    """One run of k-means from the given centres."""
    search = Search(points, start, pool)
    n_rounds = settle(search, max_iter, tolerance)
    return Solution(search.centres, search.labels, search.inertia(), n_rounds)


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
        centres[list(filled)] = search.points.coordinates(list(filled.values()))
        search.move_to(centres)
        search.assign()
    return n_rounds


def mean_variance(points: Points, pool: Pool) -> float:
    """The variance of the points along an axis, averaged over the axes."""
    search = Search(points, points.coordinates([0]), pool)
    search.assign()
    search.move_to(search.means())
    return float(search.inertia() / search.totals.weights[0] / points.packing.n_axes)


class Search:
    """The centres, and the points that belong to each."""

    def __init__(self, points: Points, start: Array, pool: Pool) -> None:
        n_points = len(points.packed)
        self.points, self.centres, self.labels = points, start, np.full(n_points, _UNASSIGNED)
        origin = np.sort(start, axis=0)[len(start) // 2, points.packing.plain_axes]
        margins = np.zeros(n_points)
        self._members = _Members(points.packed, points.weights, self.labels, margins, origin)
        self._losses = np.zeros(len(start))
        self.totals = self._empty_tally()
        self._tasks = [(span, room_for_block(points.packed)) for span in spans(n_points)]
        self._pool = pool

    def assign(self) -> None:
        """Give each point to its nearest centre."""
        means = Means.of(self.centres, self.points.packing)

        def reassign(task: tuple[tuple[int, int], Array]) -> Tally:
            change = self._empty_tally()
            _reassign(self._members, *task, means, self._losses, change, self._pool.stop)
            return change

        steps = self.points.packed.size * len(self.centres) / WIDTH
        for change in self._pool.map(reassign, self._tasks, steps + len(self.labels)):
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
            row = next(row for row in worst_first if counts[self.labels[row]] > 1)
            _transfer(self._members, row, cluster, self.totals)
            self._members.margins[row] = 0.0
            filled[cluster] = row
        return filled

    def means(self) -> Array:
        weights = self.totals.weights[:, None]
        plain = self._members.origin + self.totals.sums / weights
        return self.points.packing.means(plain, self.totals.code_weights / weights)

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
        packed, labels, errors = self.points.packed, self.labels, np.empty(len(self.labels))
        means = Means.of(self.centres, self.points.packing)
        self._pool.map(
            lambda rows: _errors(packed[rows], labels[rows], means, errors[rows]),
            [slice(*span) for span, _ in self._tasks],
            packed.size,
        )
        return errors

    def inertia(self) -> float:
        return float(np.einsum("i,i", self.errors(), self.points.weights))

    def _empty_tally(self) -> Tally:
        n_clusters, packing = len(self.centres), self.points.packing
        return Tally(
            np.zeros((n_clusters, len(packing.plain_axes))),
            np.zeros((n_clusters, packing.n_codes)),
            np.zeros(n_clusters),
            np.zeros(n_clusters, np.int64),
        )


@kernel
def _reassign(
    members: _Members,
    span: tuple[int, int],
    block: Array,
    means: Means,
    losses: Array,
    change: Tally,
    stop: Array,
) -> None:
    doubtful = np.empty(_BATCH, np.int64)
    for first in range(span[0], span[1], _BATCH):
        n_doubtful = _spend_margins(members, first, min(first + _BATCH, span[1]), losses, doubtful)
        for start in range(0, n_doubtful, WIDTH):
            if stopped(stop):
                return
            rows = doubtful[start : min(start + WIDTH, n_doubtful)]
            gather_blocks(members.packed, rows, block)
            _fetch_ahead(members.packed, doubtful[start + WIDTH : n_doubtful])
            _measure(members, rows, block, means, change)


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
def _fetch_ahead(packed: Array, rows: Array) -> None:
    for row in rows[:WIDTH]:
        for column in range(0, packed.shape[1], 8):
            prefetch(packed, row * packed.shape[1] + column)


@step
def _measure(members: _Members, rows: Array, block: Array, means: Means, change: Tally) -> None:
    """Give the points of a block to their nearest centres, with fresh margins."""
    winner, margins = find_nearest(means, block)
    for lane, row in enumerate(rows):
        members.margins[row], nearest = lane_value(margins, lane), int(lane_value(winner, lane))
        if members.labels[row] != nearest:
            _transfer(members, row, nearest, change)


@kernel
def _transfer(members: _Members, row: int, cluster: int, tally: Tally) -> None:
    if members.labels[row] != _UNASSIGNED:
        _count(members, row, members.labels[row], signed(-1), tally)
    _count(members, row, cluster, signed(1), tally)
    members.labels[row] = cluster


@step(inline=True)
def _count(members: _Members, row: int, cluster: int, sign: int, tally: Tally) -> None:
    weight = sign * members.weights[row]
    tally.counts[cluster] += sign
    tally.weights[cluster] += weight
    point, sums = members.packed[row], tally.sums[cluster]
    for column in range(len(sums)):
        sums[column] += weight * (point[column] - members.origin[column])
    for code in point[len(sums) :]:
        tally.code_weights[cluster, int(code)] += weight


@kernel
def _errors(packed: Array, labels: Array, means: Means, errors: Array) -> None:
    for row, label in enumerate(labels):
        errors[row] = _squared_gap(packed[row], means.plain[label])
        for code in packed[row, means.plain.shape[1] :]:
            errors[row] += means.code_costs[label, int(code)]


@step(reorder_sums=True)
def _squared_gap(point: Array, centre: Array) -> float:
    total = 0.0
    for column in range(len(centre)):
        total += (point[column] - centre[column]) ** 2
    return total
