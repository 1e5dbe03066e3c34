"""Two searches of a box tree: the nearest point, and the distance to the k-th nearest."""

import numpy as np

from orebody.clusters.geometry.distances import lanes_in_use, raw_distances, spans, to_blocks
from orebody.clusters.geometry.lanes import WIDTH, first_lane, lane_value, load, spread
from orebody.clusters.neighbours.box_tree import (
    ABSENT,
    OUTSIDER,
    BoxTree,
    Walk,
    advance,
    aim_at_point,
    build_tree,
    new_walk,
    owners_of,
)
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

NOT_FOUND = -1


def nearest_rows(
    metric: int, members: Array, queries: Array, reach: float, pool: Pool
) -> tuple[Array, Array]:
    """For each query, the nearest row of `members` within a raw `reach`, and its raw distance."""
    if len(members) == 0:
        return np.full(len(queries), NOT_FOUND), np.full(len(queries), reach)
    tree = build_tree(metric, members, pool)
    # A query would visit every copy of its nearest row, so those that follow one are left out.
    in_order = members.take(tree.rows, axis=0)
    is_copy = np.append(False, (in_order[1:] == in_order[:-1]).all(axis=1))
    owners = owners_of(tree, np.where(is_copy, ABSENT, 0.0))
    positions, gaps = nearest_points(tree, owners, queries, reach, pool)
    return np.append(tree.rows, NOT_FOUND)[positions], gaps


def nearest_points(
    tree: BoxTree, owners: Array, queries: Array, reach: float, pool: Pool
) -> tuple[Array, Array]:
    """For each query, the position of the nearest point and its raw distance.

    Only points that are not absent, at a raw distance of at most `reach`, are found. Of several as
    near, the one with the lowest coordinates wins, so that the order of the rows does not matter.
    """
    found = np.full(len(queries), NOT_FOUND), np.full(len(queries), reach)
    blocks = to_blocks(queries)
    pool.map(
        lambda span: _nearest_points(tree, owners, new_walk(tree), blocks, span, found, pool.stop),
        spans(len(queries)),
    )
    return found


@kernel
def _nearest_points(
    tree: BoxTree,
    owners: Array,
    walk: Walk,
    queries: Array,
    span: tuple[int, int],
    found: tuple[Array, Array],
    stop: Array,
) -> None:
    positions, gaps = found
    for query in range(*span):
        if stopped(stop):
            return
        aim_at_point(tree, walk, queries, query)
        positions[query], gaps[query] = _nearest(tree, owners, walk, gaps[query])


@step
def _nearest(tree: BoxTree, owners: Array, walk: Walk, reach: float) -> tuple[int, float]:
    best = NOT_FOUND
    limit = np.nextafter(reach, np.inf)
    while advance(tree, walk, owners, OUTSIDER, limit, True):
        leaf = walk.nodes[0]
        raw = raw_distances(tree.metric, walk.low, tree.blocks, leaf)
        near = load(owners, leaf) != spread(OUTSIDER)
        near &= raw <= spread(reach)
        while near:
            lane = first_lane(near)
            near &= near - 1
            position, gap = leaf * WIDTH + lane, lane_value(raw, lane)
            wins_tie = best == NOT_FOUND or _comes_before(tree.blocks, position, best)
            if gap < reach or (gap == reach and wins_tie):
                best, reach = position, gap
                # Nothing beats the query's own twin, and a row may have very many of them.
                limit = np.nextafter(reach, np.inf) if reach > 0.0 else 0.0
    return best, reach


@step
def _comes_before(blocks: Array, position: int, other: int) -> bool:
    for axis in range(blocks.shape[1]):
        value = blocks[position // WIDTH, axis, position % WIDTH]
        others = blocks[other // WIDTH, axis, other % WIDTH]
        if value < others or value > others:
            return value < others
    return False


def kth_distances(tree: BoxTree, positions: Array, k: int, pool: Pool) -> Array:
    """The raw distance from some of the tree's points to their k-th nearest, counting their own."""
    found, owners = np.empty(len(positions)), owners_of(tree, 0.0)

    def search(span: tuple[int, int]) -> None:
        part = slice(*span)
        _kth_distances(tree, owners, new_walk(tree), positions[part], k, found[part], pool.stop)

    pool.map(search, spans(len(positions), 1024))
    return found


@kernel
def _kth_distances(
    tree: BoxTree, owners: Array, walk: Walk, positions: Array, k: int, found: Array, stop: Array
) -> None:
    heap = np.empty(k)  # the k smallest distances so far, with the largest of them on top
    for query, position in enumerate(positions):
        if stopped(stop):
            return
        heap.fill(np.inf)
        _replace_top(heap, 0.0)
        aim_at_point(tree, walk, tree.blocks, position)
        while advance(tree, walk, owners, OUTSIDER, heap[0], True):
            leaf = walk.nodes[0]
            raw = raw_distances(tree.metric, walk.low, tree.blocks, leaf)
            near = lanes_in_use(len(tree.rows), leaf)
            if leaf == position // WIDTH:
                near ^= 1 << (position % WIDTH)
            near &= raw < spread(heap[0])
            while near:
                _replace_top(heap, lane_value(raw, first_lane(near)))
                near &= (near - 1) & (raw < spread(heap[0]))
        found[query] = heap[0]


@step(inline=True)
def _replace_top(heap: Array, value: float) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += heap[min(child + 1, len(heap) - 1)] > heap[child]
        if heap[child] <= value:
            break
        heap[place], place = heap[child], child
    heap[place] = value
