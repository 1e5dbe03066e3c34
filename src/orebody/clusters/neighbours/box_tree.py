"""A tree of bounding boxes, and a walk that visits its leaves near a query.

A leaf is a block of sixteen points and a node has sixteen children, so that one pass over the axes
measures a whole leaf, or bounds the distance to all of a node's children. The tree is complete:
child `lane` of node `i` is number `16 * i + lane` on the level below. Level 0 is the leaves.

A search can pass over points by their *owner*, a number such as the component that they are in.
`owners` has a lane for each point, and then for each child of each node, which holds the owner of
all the points below it. A walk skips whatever is `ABSENT` or belongs to the searcher.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import (
    GOWER,
    column_term,
    gather_blocks,
    lanes_in_use,
    spans,
    take_point,
)
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    block_count,
    choose,
    first_lane,
    greater,
    greatest,
    least,
    load,
    spread,
    store,
)
from orebody.clusters.neighbours.spatial_order import spatial_order
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.pool import Pool

ABSENT = np.nan
SEVERAL = -1.0
"""The owner of a box whose points have different owners."""
OUTSIDER = -2.0
"""A searcher that owns nothing."""


class BoxTree(NamedTuple):
    metric: int
    rows: Array
    """The row of the point at each position of the tree."""
    blocks: Array
    """The points, by position."""
    lows: Array
    """`lows[node, axis, lane]` is the least coordinate below a child; -inf if one is missing."""
    highs: Array
    level_starts: Array
    """Where each level begins when leaves and then nodes are numbered in a row, and the total."""


class Walk(NamedTuple):
    """A query, which is a box, and how far its search has come. One thread uses it many times."""

    low: Array
    high: Array
    nodes: Array
    """The node being searched on each level. Place 0 holds the leaf that has been reached."""
    gaps: Array
    """For each level, the least raw distance that each child of that node could be at."""
    unvisited: Array
    """For each level, a mask of those children."""


def build_tree(metric: int, points: Array, pool: Pool) -> BoxTree:
    """Arrange the points in a tree."""
    sizes = [block_count(len(points))]
    while len(sizes) == 1 or sizes[-1] > 1:
        sizes.append(block_count(sizes[-1]))
    blocks = aligned(sizes[0], points.shape[1], WIDTH)
    lows, highs = (aligned(sum(sizes[1:]), points.shape[1], WIDTH, fill=0.0) for _ in range(2))
    tree = BoxTree(metric, spatial_order(points, pool), blocks, lows, highs, np.cumsum([0, *sizes]))

    def fill_leaves(span: tuple[int, int]) -> None:
        first, last = span[0] // WIDTH, block_count(span[1])
        gather_blocks(points, tree.rows[slice(*span)], blocks[first:last])
        _bound_level(tree, 0, first, last)

    pool.map(fill_leaves, spans(len(points)))
    for level in range(1, len(sizes) - 1):
        _bound_level(tree, level, 0, sizes[level])
    return tree


def new_walk(tree: BoxTree) -> Walk:
    n_levels, n_axes = len(tree.level_starts), tree.blocks.shape[1]
    # Spare room at the ends keeps two threads' walks off each other's cache lines.
    low, high = (aligned(n_axes + WIDTH)[:n_axes] for _ in range(2))
    nodes, unvisited = (aligned(n_levels + WIDTH).view(np.int64) for _ in range(2))
    return Walk(low, high, nodes, aligned(n_levels, WIDTH, fill=0.0), unvisited)


def owners_of(tree: BoxTree, owner_at: Array | float) -> Array:
    """The `owners` of a tree, from the owner of each position, or of them all."""
    owners = aligned(tree.level_starts[-1] * WIDTH)
    owners[: len(tree.rows)] = owner_at
    owners[len(tree.rows) :] = ABSENT
    sum_up_owners(tree, owners)
    return owners


@kernel
def sum_up_owners(tree: BoxTree, owners: Array) -> None:
    """Bring the nodes' owners up to date with the points'."""
    for level in range(len(tree.level_starts) - 2):
        start, end = tree.level_starts[level], tree.level_starts[level + 1]
        for box in range(start, end):
            below = load(owners, box)
            present = below == below
            owner = owners[box * WIDTH + first_lane(present)] if present else ABSENT
            owners[end * WIDTH + box - start] = SEVERAL if below != spread(owner) else owner


@step(inline=True)
def owner_of_leaf(tree: BoxTree, owners: Array, leaf: int) -> float:
    return owners[tree.level_starts[1] * WIDTH + leaf]


@step
def remove_points(tree: BoxTree, owners: Array, leaf: int, mask: int) -> None:
    """Make some points of a leaf absent, and with them every box that this leaves empty."""
    box = leaf
    for level in range(len(tree.level_starts) - 1):
        left = choose(mask, spread(ABSENT), load(owners, tree.level_starts[level] + box))
        store(owners, tree.level_starts[level] + box, left)
        if left == left:
            return
        box, mask = box // WIDTH, 1 << (box % WIDTH)


@step(inline=True)
def _node_number(tree: BoxTree, level: int, node: int) -> int:
    return tree.level_starts[level] - tree.level_starts[1] + node


@step(inline=True)
def _extent(lows: Lanes, highs: Lanes, mask: int) -> tuple[float, float]:
    """The range that holds those lanes."""
    if mask & ~(lows == lows):
        return -np.inf, np.inf
    return least(choose(mask, lows, spread(np.inf))), greatest(choose(mask, highs, spread(-np.inf)))


@kernel
def _bound_level(tree: BoxTree, level: int, first: int, last: int) -> None:
    """Note in their parents the boxes of some leaves or nodes of one level."""
    lows, highs, n_below = tree.blocks, tree.blocks, len(tree.rows)
    if level > 0:
        lows, highs = tree.lows, tree.highs
        n_below = tree.level_starts[level] - tree.level_starts[level - 1]
    for box in range(first, last):
        own = _node_number(tree, level, box) if level > 0 else box
        parent, lane = _node_number(tree, level + 1, box // WIDTH), box % WIDTH
        for axis in range(lows.shape[1]):
            tree.lows[parent, axis, lane], tree.highs[parent, axis, lane] = _extent(
                load(lows, (own, axis)), load(highs, (own, axis)), lanes_in_use(n_below, box)
            )


@step(inline=True)
def _gap_term(metric: int, lows: Lanes, highs: Lanes, low: float, high: float) -> Lanes:
    """The least that one axis adds to the distance between sixteen ranges and one."""
    gap = greater(greater(lows - spread(high), spread(low) - highs), spread(0.0))
    return column_term(metric, gap)


@step(inline=True)
def _as_bound(tree: BoxTree, total: Lanes) -> Lanes:
    return total / spread(tree.blocks.shape[1]) if tree.metric == GOWER else total


@step(inline=True)
def gaps_to_leaf(tree: BoxTree, block: int, leaf: int) -> Lanes:
    """The least raw distance from each point of a block to any point of a leaf."""
    parent, lane = leaf // WIDTH, leaf % WIDTH
    total = spread(0.0)
    for axis in range(tree.blocks.shape[1]):
        values = load(tree.blocks, (block, axis))
        low, high = tree.lows[parent, axis, lane], tree.highs[parent, axis, lane]
        total += _gap_term(tree.metric, values, values, low, high)
    return _as_bound(tree, total)


@step(inline=True)
def aim_at_point(tree: BoxTree, walk: Walk, blocks: Array, position: int) -> None:
    """Start a walk around one of the points in `blocks`. `walk.low` is then that point."""
    take_point(blocks, position // WIDTH, position % WIDTH, walk.low)
    take_point(blocks, position // WIDTH, position % WIDTH, walk.high)
    _start_above_root(tree, walk)


@step(inline=True)
def aim_at_lanes(tree: BoxTree, walk: Walk, leaf: int, mask: int) -> None:
    """Start a walk around some of the points of a leaf."""
    for axis in range(len(walk.low)):
        values = load(tree.blocks, (leaf, axis))
        walk.low[axis], walk.high[axis] = _extent(values, values, mask)
    _start_above_root(tree, walk)


@step(inline=True)
def _start_above_root(tree: BoxTree, walk: Walk) -> None:
    top = len(tree.level_starts) - 1
    for level in range(1, top + 1):
        walk.unvisited[level] = level == top
    walk.nodes[top] = 0
    store(walk.gaps, top, spread(0.0))


@step(inline=True)
def advance(
    tree: BoxTree, walk: Walk, owners: Array, searcher: float, limit: float, nearest_first: bool
) -> bool:
    """Go on to the next leaf that may hold another's point at a raw distance below `limit`.

    Says whether there is one; it is then `walk.nodes[0]`. The limit may fall between calls.
    Taking the nearest first costs a little, and pays where the search can end early.
    """
    level = 1
    while level < len(tree.level_starts):
        gaps = load(walk.gaps, level)
        near = walk.unvisited[level] & (gaps < spread(limit))
        if not near:
            level += 1
            continue
        lane = first_lane(near)
        if nearest_first:
            lane = first_lane(near & (gaps == spread(least(choose(near, gaps, spread(np.inf))))))
        walk.unvisited[level] = near ^ (1 << lane)
        child = walk.nodes[level] * WIDTH + lane
        level -= 1
        walk.nodes[level] = child
        if level == 0:
            return True
        walk.unvisited[level] = load(owners, tree.level_starts[level] + child) != spread(searcher)
        store(walk.gaps, level, _gaps_to_children(tree, walk, _node_number(tree, level, child)))
    return False


@step(inline=True)
def _gaps_to_children(tree: BoxTree, walk: Walk, node: int) -> Lanes:
    total = spread(0.0)
    for axis in range(len(walk.low)):
        lows, highs = load(tree.lows, (node, axis)), load(tree.highs, (node, axis))
        total += _gap_term(tree.metric, lows, highs, walk.low[axis], walk.high[axis])
    return _as_bound(tree, total)
