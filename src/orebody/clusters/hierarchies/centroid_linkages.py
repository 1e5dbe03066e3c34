"""Ward and centroid linkage, from the clusters' means alone, and so in linear memory.

Ward (1963) follows a chain of nearest neighbours until two are each other's (Murtagh, 1983). That
will not do for centroid linkage, where a merge can bring a cluster nearer to others; there each
cluster keeps a bound on the distance to its nearest (Müllner, 2011).
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import (
    SQEUCLIDEAN,
    first_least,
    lanes_in_use,
    raw_distances,
    take_point,
    to_blocks,
)
from orebody.clusters.geometry.lanes import WIDTH, choose, first_lane, least, load, spread
from orebody.clusters.hierarchies.dendrogram import Merges, is_in_chain
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_GONE = -1


class _Clusters(NamedTuple):
    """The clusters that are left fill the first slots. Each is named by one of its points."""

    means: Array
    """By slot, in blocks."""
    inverse_sizes: Array
    """By slot."""
    names: Array
    """By slot."""
    slots: Array
    """By name."""
    sizes: Array
    """By name."""
    point: Array
    """Room for one mean."""


def ward_merges(points: Array, pool: Pool) -> Merges:
    """Each merge adds least to the sum of squares. A height is the root of twice what it adds."""
    merges = Merges.room_for(len(points))
    pool.progress = merges.share_made
    pool.run(_ward, _singletons(points), merges, pool.stop)
    return merges.lowest_first()


def centroid_merges(points: Array, pool: Pool) -> Merges:
    """Each merge joins the two nearest means. Its height may be below that of the one before."""
    merges = Merges.room_for(len(points))
    pool.progress = merges.share_made
    bounds = aligned(len(points) + WIDTH, fill=np.inf)
    pool.run(_centroid, _singletons(points), bounds, merges, pool.stop)
    return merges


def _singletons(points: Array) -> _Clusters:
    n_points, n_axes = points.shape
    # Means of data far from zero would lose digits, so they are taken from its middle.
    origin = np.partition(points, n_points // 2, axis=0)[n_points // 2]
    inverse_sizes = aligned(n_points + WIDTH, fill=1.0)
    names, slots, sizes = np.arange(n_points), np.arange(n_points), np.ones(n_points)
    return _Clusters(
        to_blocks(points - origin), inverse_sizes, names, slots, sizes, np.empty(n_axes)
    )


@kernel
def _ward(clusters: _Clusters, merges: Merges, stop: Array) -> None:
    n_points = len(clusters.names)
    chain, costs = np.empty(n_points, np.int64), np.empty(n_points)
    length, n_left = 0, n_points
    while n_left > 1 and not stopped(stop):
        if length == 0:
            chain[0], costs[0], length = clusters.names[0], np.inf, 1
        tip = chain[length - 1]
        # Only a strictly nearer cluster extends the chain, so ties cannot send it in a circle.
        slot, cost = _nearest(clusters, clusters.slots[tip], n_left, costs[length - 1], True)
        if slot != _GONE and not is_in_chain(chain[:length], clusters.names[slot]):
            chain[length], costs[length] = clusters.names[slot], cost
            length += 1
        else:
            length -= 2
            _merge(clusters, chain[length], tip, 2.0 * costs[length + 1], n_left, merges)
            n_left -= 1


@kernel
def _centroid(clusters: _Clusters, bounds: Array, merges: Merges, stop: Array) -> None:
    """`bounds[slot]` is the distance to `partners[slot]`, the nearest when it was last searched.

    Of any two clusters, the one searched later has a bound no greater than their distance. So the
    least bound of all belongs to the nearest pair, if the partner has not merged since.
    """
    n_points = n_left = len(clusters.names)
    partners, searched_at = np.full(n_points, _GONE), np.zeros(n_points, np.int64)
    changed_at = np.zeros(n_points, np.int64)  # by name; times count the merges made
    for slot in range(1, n_points):
        if stopped(stop):
            return
        partners[slot], bounds[slot] = _nearest(clusters, slot, slot, np.inf, False)
    while n_left > 1 and not stopped(stop):
        slot = first_least(bounds, n_left)
        name = clusters.names[slot]
        partner = partners[name]
        if changed_at[partner] <= searched_at[name]:
            freed = clusters.slots[partner]
            _merge(clusters, name, partner, bounds[slot], n_left, merges)
            n_left -= 1
            bounds[freed], bounds[n_left] = bounds[n_left], np.inf
            changed_at[name] = changed_at[partner] = n_points - n_left
        slot = clusters.slots[name]
        nearest, bounds[slot] = _nearest(clusters, slot, n_left, np.inf, False)
        partners[name], searched_at[name] = clusters.names[nearest], n_points - n_left


@step
def _nearest(
    clusters: _Clusters, own: int, n_slots: int, limit: float, is_ward: bool
) -> tuple[int, float]:
    """The other cluster in the first slots that costs least to merge with, if below the limit."""
    take_point(clusters.means, own // WIDTH, own % WIDTH, clusters.point)
    own_inverse, best = spread(clusters.inverse_sizes[own]), _GONE
    for block in range((n_slots + WIDTH - 1) // WIDTH):
        costs = raw_distances(SQEUCLIDEAN, clusters.point, clusters.means, block)
        if is_ward:
            costs = costs / (own_inverse + load(clusters.inverse_sizes, block))
        cheaper = costs < spread(limit)
        if cheaper:
            cheaper &= lanes_in_use(n_slots, block)
            if block == own // WIDTH:
                cheaper &= ~(1 << (own % WIDTH))
            if cheaper:
                limit = least(choose(cheaper, costs, spread(np.inf)))
                best = block * WIDTH + first_lane(cheaper & (costs == spread(limit)))
    return best, limit


@step
def _merge(
    clusters: _Clusters, kept: int, joined: int, squared: float, n_left: int, merges: Merges
) -> None:
    """Record a merge. The last cluster moves into the slot that it frees."""
    merge = len(clusters.names) - n_left
    merges.firsts[merge], merges.seconds[merge] = kept, joined
    merges.heights[merge] = np.sqrt(squared)
    clusters.sizes[kept] += clusters.sizes[joined]
    share = clusters.sizes[joined] / clusters.sizes[kept]
    slot, freed, last = clusters.slots[kept], clusters.slots[joined], n_left - 1
    for axis in range(len(clusters.point)):
        means = clusters.means[:, axis]
        gap = means[freed // WIDTH, freed % WIDTH] - means[slot // WIDTH, slot % WIDTH]
        means[slot // WIDTH, slot % WIDTH] += share * gap
        means[freed // WIDTH, freed % WIDTH] = means[last // WIDTH, last % WIDTH]
    clusters.inverse_sizes[slot] = 1.0 / clusters.sizes[kept]
    clusters.inverse_sizes[freed] = clusters.inverse_sizes[last]
    clusters.names[freed] = clusters.names[last]
    clusters.slots[clusters.names[freed]] = freed
