"""The two steps of DBSCAN that search a box tree: finding core points, and joining them.

Both take a leaf at a time, and neither keeps a list of neighbours, so memory is linear whatever the
radius. `limit` is the least raw distance that is beyond the radius.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import lanes_in_use, raw_distances, spans
from orebody.clusters.geometry.lanes import WIDTH, first_lane, load, spread
from orebody.clusters.neighbours.box_tree import (
    OUTSIDER,
    BoxTree,
    Walk,
    advance,
    aim_at_lanes,
    gaps_to_leaf,
    new_walk,
    owners_of,
    remove_points,
)
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import popcount, stopped
from orebody.runtime.pool import Pool


def find_cores(tree: BoxTree, limit: float, min_samples: int, pool: Pool) -> Array:
    """For each position, whether `min_samples` points, itself included, are within the radius."""
    is_core, owners = np.zeros(len(tree.rows), np.bool_), owners_of(tree, 0.0)

    def search(span: tuple[int, int]) -> None:
        _find_cores(tree, owners, new_walk(tree), span, limit, min_samples, is_core, pool.stop)

    pool.map(search, spans(len(is_core)))
    return is_core


@kernel
def _find_cores(
    tree: BoxTree,
    owners: Array,
    walk: Walk,
    span: tuple[int, int],
    limit: float,
    min_samples: int,
    is_core: Array,
    stop: Array,
) -> None:
    n_points = len(tree.rows)
    counts = np.empty(WIDTH, np.int64)
    for own in range(span[0] // WIDTH, (span[1] + WIDTH - 1) // WIDTH):
        if stopped(stop):
            return
        short = 0  # the members that still lack neighbours
        for lane in range(min(WIDTH, n_points - own * WIDTH)):
            near = _within(tree, own, lane, own, limit) | 1 << lane
            counts[lane] = popcount(near & lanes_in_use(n_points, own))
            short |= (counts[lane] < min_samples) << lane
        aim_at_lanes(tree, walk, own, short)
        while short and advance(tree, walk, owners, OUTSIDER, limit, True):
            leaf = walk.nodes[0]
            asking = 0 if leaf == own else short & (gaps_to_leaf(tree, own, leaf) < spread(limit))
            while asking:
                lane = first_lane(asking)
                asking &= asking - 1
                near = _within(tree, own, lane, leaf, limit)
                counts[lane] += popcount(near & lanes_in_use(n_points, leaf))
                short ^= (counts[lane] >= min_samples) << lane
        for lane in range(min(WIDTH, n_points - own * WIDTH)):
            is_core[own * WIDTH + lane] = counts[lane] >= min_samples


@step(inline=True)
def _within(tree: BoxTree, own: int, lane: int, leaf: int, limit: float) -> int:
    """The points of a leaf that are within the radius of one point of another."""
    return raw_distances(tree.metric, tree.blocks[own, :, lane], tree.blocks, leaf) < spread(limit)


class _Flood(NamedTuple):
    unreached: Array
    """Owners in which only the core points that have no cluster yet are present."""
    labels: Array
    fresh: Array
    """For each leaf, a mask of the points that were reached but have not yet been spread from."""
    queue: Array
    """A ring of the leaves that have such points."""


def join_cores(tree: BoxTree, cores: Array, limit: float, stop: Array) -> tuple[Array, int]:
    """The cluster at each position, -1 if it is not a core point; and how many clusters there are.

    `cores` are owners in which only the core points are present.
    """
    fresh, queue = (np.zeros(len(tree.blocks), np.int64) for _ in range(2))
    labels = np.full(len(tree.rows), -1)
    flood = _Flood(cores.copy(), labels, fresh, queue)
    return labels, _join_cores(tree, new_walk(tree), flood, limit, stop)


@kernel
def _join_cores(tree: BoxTree, walk: Walk, flood: _Flood, limit: float, stop: Array) -> int:
    """A point that is reached leaves the tree, so no search finds it again."""
    n_clusters = 0
    for seed in range(len(tree.blocks)):
        while _unreached(flood, seed) and not stopped(stop):
            first, n_taken = 1 << first_lane(_unreached(flood, seed)), 0
            n_queued = _reach(tree, flood, seed, first, n_clusters, n_taken)
            while n_taken < n_queued and not stopped(stop):
                own = flood.queue[n_taken % len(flood.queue)]
                n_taken += 1
                n_queued = _spread_from(tree, walk, flood, own, limit, n_clusters, n_queued)
            n_clusters += 1
    return n_clusters


@step(inline=True)
def _spread_from(
    tree: BoxTree, walk: Walk, flood: _Flood, own: int, limit: float, label: int, n_queued: int
) -> int:
    """Reach all that is near a leaf's fresh points, and return how many leaves have been queued."""
    found = flood.fresh[own]
    while found:  # finish the leaf itself first, so that one walk serves all of it
        found = _neighbours_in(tree, flood, own, found, own, limit)
        _reach(tree, flood, own, found, label, n_queued)
    sources, flood.fresh[own] = flood.fresh[own], 0
    aim_at_lanes(tree, walk, own, sources)
    while advance(tree, walk, flood.unreached, OUTSIDER, limit, False):
        found = _neighbours_in(tree, flood, own, sources, walk.nodes[0], limit)
        if found:
            n_queued = _reach(tree, flood, walk.nodes[0], found, label, n_queued)
    return n_queued


@step(inline=True)
def _unreached(flood: _Flood, leaf: int) -> int:
    return load(flood.unreached, leaf) != spread(OUTSIDER)


@step(inline=True)
def _neighbours_in(
    tree: BoxTree, flood: _Flood, own: int, sources: int, leaf: int, limit: float
) -> int:
    """The unreached core points of a leaf that are within the radius of one of the sources."""
    wanted = missed = _unreached(flood, leaf)
    sources &= gaps_to_leaf(tree, own, leaf) < spread(limit)
    while sources and missed:
        missed &= ~_within(tree, own, first_lane(sources), leaf, limit)
        sources &= sources - 1
    return wanted ^ missed


@step
def _reach(tree: BoxTree, flood: _Flood, leaf: int, mask: int, label: int, n_queued: int) -> int:
    """Give some points of a leaf their cluster, and return how many leaves have been queued."""
    if not flood.fresh[leaf]:
        flood.queue[n_queued % len(flood.queue)] = leaf
        n_queued += 1
    flood.fresh[leaf] |= mask
    remove_points(tree, flood.unreached, leaf, mask)
    while mask:
        flood.labels[leaf * WIDTH + first_lane(mask)] = label
        mask &= mask - 1
    return n_queued
