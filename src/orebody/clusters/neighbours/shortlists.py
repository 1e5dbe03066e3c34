"""The few shortest edges of every point of a box tree, found for sixteen points at a time.

An edge is as long as the raw distance between its ends, or the core distance of either if greater.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import lanes_in_use, raw_distances, spans
from orebody.clusters.geometry.lanes import (
    WIDTH,
    Lanes,
    choose,
    first_lane,
    greater,
    greatest,
    lesser,
    load,
    spread,
    store,
)
from orebody.clusters.neighbours.box_tree import (
    OUTSIDER,
    BoxTree,
    Walk,
    advance,
    aim_at_lanes,
    gaps_to_leaf,
    new_walk,
    owners_of,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

LISTED = 4


class Shortlists(NamedTuple):
    lengths: Array
    """`lengths[leaf, rank, lane]`, shortest first; infinite where there are too few points."""
    ends: Array
    """The position at the other end of each edge."""


def find_shortlists(tree: BoxTree, core_distances: Array, pool: Pool) -> Shortlists:
    """The `LISTED` shortest edges of each point."""
    shape = (len(tree.blocks), LISTED, WIDTH)
    lists = Shortlists(aligned(*shape, fill=np.inf), aligned(*shape, fill=0.0))
    owners = owners_of(tree, 0.0)
    pool.map(
        lambda span: _fill(tree, owners, new_walk(tree), core_distances, span, lists, pool.stop),
        spans(len(tree.rows)),
    )
    return lists


@step(inline=True)
def edges_to_leaf(tree: BoxTree, core_distances: Array, own: int, lane: int, leaf: int) -> Lanes:
    """The lengths of the edges from one point of one leaf to all those of another."""
    cores = greater(load(core_distances, leaf), spread(core_distances[own * WIDTH + lane]))
    return greater(raw_distances(tree.metric, tree.blocks[own, :, lane], tree.blocks, leaf), cores)


@step(inline=True)
def widest_limit(limits: Lanes, floors: Lanes) -> float:
    """How far a walk must still go: a point whose limit is down to its floor needs no more."""
    return greatest(choose(floors < limits, limits, spread(0.0)))


@kernel
def _fill(
    tree: BoxTree,
    owners: Array,
    walk: Walk,
    core_distances: Array,
    span: tuple[int, int],
    lists: Shortlists,
    stop: Array,
) -> None:
    for own in range(span[0] // WIDTH, (span[1] + WIDTH - 1) // WIDTH):
        if stopped(stop):
            return
        members, floors = lanes_in_use(len(tree.rows), own), load(core_distances, own)
        _offer(tree, core_distances, lists, own, own, members)
        limits = choose(members, load(lists.lengths, (own, LISTED - 1)), spread(0.0))
        aim_at_lanes(tree, walk, own, members)
        widest = widest_limit(limits, floors)
        while advance(tree, walk, owners, OUTSIDER, widest, True):
            leaf, wanted = walk.nodes[0], 0
            asking = 0 if leaf == own else greater(gaps_to_leaf(tree, own, leaf), floors) < limits
            while asking:
                lane = first_lane(asking)
                asking &= asking - 1
                lengths = edges_to_leaf(tree, core_distances, own, lane, leaf)
                wanted |= lengths < spread(lists.lengths[own, LISTED - 1, lane])
            if wanted:
                _offer(tree, core_distances, lists, own, leaf, wanted)
                limits = lesser(limits, load(lists.lengths, (own, LISTED - 1)))
                widest = widest_limit(limits, floors)


@step(inline=True)
def _offer(
    tree: BoxTree, core_distances: Array, lists: Shortlists, own: int, leaf: int, mask: int
) -> None:
    """Offer the points of one leaf their edges to some points of another, or of the same."""
    mask &= lanes_in_use(len(tree.rows), leaf)
    while mask:
        lane = first_lane(mask)
        mask &= mask - 1
        lengths = edges_to_leaf(tree, core_distances, leaf, lane, own)
        itself = (leaf == own) << lane
        _enlist(lists, own, choose(itself, spread(np.inf), lengths), leaf * WIDTH + lane)


@step(inline=True)
def _enlist(lists: Shortlists, own: int, lengths: Lanes, end: int) -> None:
    """Put an edge in each list of a leaf, where it pushes the longer ones down."""
    ends = spread(end)
    for rank in range(LISTED):
        held, held_ends = load(lists.lengths, (own, rank)), load(lists.ends, (own, rank))
        is_shorter = lengths < held
        store(lists.lengths, (own, rank), lesser(lengths, held))
        store(lists.ends, (own, rank), choose(is_shorter, ends, held_ends))
        lengths, ends = greater(lengths, held), choose(is_shorter, held_ends, ends)
