"""PAM (Kaufman and Rousseeuw, 1990) and FasterPAM (Schubert and Rousseeuw, 2021).

Knowing each point's nearest and second-nearest medoid, one pass over the points prices the swap of
a candidate for every medoid at once. Sixteen candidates share each pass. Distances are computed as
they are needed, unless the points have many axes and are few enough for a matrix.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import (
    distances,
    fill_distances,
    first_least,
    gather_blocks,
    lanes_in_use,
    to_blocks,
)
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
    store,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_CHEAP_AXES = 16
"""Up to this many axes, computing a distance is about as quick as fetching it."""
_MOST_STORED_BYTES = 800_000_000
_LEAST_GAIN = 1e-12
"""A swap must save this share of the cost, or rounding could swap two equals back and forth."""


class Medoids(NamedTuple):
    rows: Array
    cost: float
    """The sum of the distances from the points to their medoids."""
    n_passes: int


class Candidates(NamedTuple):
    """The points, any of which could be a medoid."""

    metric: int
    points: Array
    blocks: Array
    stored: Array
    """`stored[block, row]` holds the distances from a block to a point. It may have no blocks."""


class _Search(NamedTuple):
    medoids: Array
    """The row in each slot."""
    medoid_blocks: Array
    slots: Array
    """For each point, the slots of its nearest medoid and of its second nearest."""
    gaps: Array
    """For each point, the distances to those two."""
    losses: Array
    """For each slot and candidate, what the slot's points would lose if its medoid went."""
    scratch: Array
    """Room for the distances from a point to the medoids, or from a medoid to the points."""


class _Swap(NamedTuple):
    change: float
    slot: int
    row: int


def candidates_from(metric: int, points: Array, pool: Pool) -> Candidates:
    """Make the points ready for any number of searches."""
    blocks = to_blocks(points)
    is_worth_storing = points.shape[1] > _CHEAP_AXES and 8 * len(points) ** 2 <= _MOST_STORED_BYTES
    stored = aligned(len(blocks) if is_worth_storing else 0, len(points), WIDTH)
    candidates = Candidates(metric, points, blocks, stored)
    pool.map(lambda block: _store_distances(candidates, block), range(len(stored)))
    return candidates


@kernel
def _store_distances(candidates: Candidates, block: int) -> None:
    metric, points, blocks, stored = candidates
    for row in range(len(points)):
        store(stored, (block, row), distances(metric, points[row], blocks, block))


@step(inline=True)
def _distances_to(candidates: Candidates, block: int, row: int) -> Lanes:
    if len(candidates.stored):
        return load(candidates.stored, (block, row))
    return distances(candidates.metric, candidates.points[row], candidates.blocks, block)


def pam(candidates: Candidates, n_clusters: int, max_iter: int, stop: Array) -> Medoids:
    """Add the medoid that saves most until there are enough; then make the best swap each pass."""
    search = _new_search(candidates, np.zeros(n_clusters, np.int64))
    _build(candidates, search, stop)
    return _finish(search, _swap(candidates, search, len(candidates.blocks), max_iter, stop))


def faster_pam(candidates: Candidates, start: Array, max_iter: int, stop: Array) -> Medoids:
    """From the given medoids, make each swap that saves anything as soon as it is found."""
    search = _new_search(candidates, start.copy())
    return _finish(search, _swap(candidates, search, 1, max_iter, stop))


def _new_search(candidates: Candidates, medoids: Array) -> _Search:
    n_points, n_axes = candidates.points.shape
    return _Search(
        medoids,
        medoid_blocks=aligned(block_count(len(medoids)), n_axes, WIDTH),
        slots=np.zeros((n_points, 2), np.int64),
        gaps=np.zeros((n_points, 2)),
        losses=aligned(len(medoids), WIDTH),
        scratch=aligned(2, block_count(n_points) * WIDTH),
    )


def _finish(search: _Search, n_passes: int) -> Medoids:
    return Medoids(search.medoids, float(search.gaps[:, 0].sum()), n_passes)


@kernel
def _build(candidates: Candidates, search: _Search, stop: Array) -> None:
    nearest, found = np.full(len(candidates.points), np.inf), search.scratch[0]
    for slot in range(len(search.medoids)):
        least_cost = np.inf
        for block in range(len(candidates.blocks)):
            if stopped(stop):
                return
            costs = spread(0.0)
            for row in range(len(nearest)):
                costs += lesser(_distances_to(candidates, block, row), spread(nearest[row]))
            costs = choose(_not_medoids(search, block, slot), costs, spread(np.inf))
            if costs < spread(least_cost):
                least_cost = least(costs)
                search.medoids[slot] = block * WIDTH + first_lane(costs == spread(least_cost))
        medoid = candidates.points[search.medoids[slot]]
        fill_distances(candidates.metric, medoid, candidates.blocks, len(nearest), found)
        for row in range(len(nearest)):
            nearest[row] = min(nearest[row], found[row])


@step
def _not_medoids(search: _Search, block: int, n_medoids: int) -> int:
    """The mask of a block's points that are not among the first medoids."""
    mask = lanes_in_use(len(search.gaps), block)
    for medoid in search.medoids[:n_medoids]:
        if medoid // WIDTH == block:
            mask &= ~(1 << (medoid % WIDTH))
    return mask


@kernel
def _swap(
    candidates: Candidates, search: _Search, blocks_per_swap: int, max_iter: int, stop: Array
) -> int:
    """Go round the candidates until a whole turn brings no swap, and return the passes made."""
    gather_blocks(candidates.points, search.medoids, search.medoid_blocks)
    cost = 0.0
    for row in range(len(candidates.points)):
        _find_two_nearest(candidates, search, row)
        cost += search.gaps[row, 0]
    n_blocks = len(candidates.blocks)
    n_priced = n_idle = 0
    best = _Swap(0.0, 0, 0)
    while n_idle < n_blocks and n_priced < max_iter * n_blocks and not stopped(stop):
        swap = _best_swap(candidates, search, n_priced % n_blocks)
        best = swap if swap.change < best.change else best
        n_priced, n_idle = n_priced + 1, n_idle + 1
        if n_priced % blocks_per_swap == 0 and best.change < -_LEAST_GAIN * cost:
            search.medoids[best.slot] = best.row
            gather_blocks(candidates.points, search.medoids, search.medoid_blocks)
            cost, n_idle = _follow_swap(candidates, search, best.slot), 0
            best = _Swap(0.0, 0, 0)
    return (n_priced + n_blocks - 1) // n_blocks


@step
def _best_swap(candidates: Candidates, search: _Search, block: int) -> _Swap:
    for slot in range(len(search.medoids)):
        store(search.losses, slot, spread(0.0))
    gains = spread(0.0)  # what points save by moving to the candidate, whichever medoid goes
    for row in range(len(candidates.points)):
        found = _distances_to(candidates, block, row)
        nearest, second = spread(search.gaps[row, 0]), spread(search.gaps[row, 1])
        gains += greater(nearest - found, spread(0.0))
        loss = greater(lesser(found, second) - nearest, spread(0.0))
        slot = search.slots[row, 0]
        store(search.losses, slot, load(search.losses, slot) + loss)
    eligible, best = _not_medoids(search, block, len(search.medoids)), _Swap(0.0, 0, 0)
    for slot in range(len(search.medoids)):
        changes = choose(eligible, load(search.losses, slot) - gains, spread(np.inf))
        if changes < spread(best.change):
            change = least(changes)
            best = _Swap(change, slot, block * WIDTH + first_lane(changes == spread(change)))
    return best


@step
def _follow_swap(candidates: Candidates, search: _Search, slot: int) -> float:
    """Update each point's two nearest medoids after one was replaced, and return the cost."""
    slots, gaps, found = search.slots, search.gaps, search.scratch[0]
    medoid = candidates.points[search.medoids[slot]]
    fill_distances(candidates.metric, medoid, candidates.blocks, len(gaps), found)
    cost = 0.0
    for row in range(len(gaps)):
        if slots[row, 0] == slot or slots[row, 1] == slot or found[row] < gaps[row, 1]:
            _find_two_nearest(candidates, search, row)
        cost += gaps[row, 0]
    return cost


@step
def _find_two_nearest(candidates: Candidates, search: _Search, row: int) -> None:
    point, n_medoids, found = candidates.points[row], len(search.medoids), search.scratch[1]
    fill_distances(candidates.metric, point, search.medoid_blocks, n_medoids, found)
    for rank in range(2):
        slot = first_least(found, n_medoids)
        search.slots[row, rank], search.gaps[row, rank] = slot, found[slot]
        found[slot] = np.inf
