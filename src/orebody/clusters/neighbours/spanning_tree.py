"""The minimum spanning tree of points, by Borůvka's rounds over a box tree.

Its edges, lowest first, are the merges of single linkage. For HDBSCAN an edge is no shorter than
the core distance of either end.

In each round every component finds its shortest edge to another, and all those edges are added.
A point's shortlist serves it for the first rounds. After that it remembers the nearest outsider
that it found, or how far it looked in vain. Components only grow, so that distance can only rise,
and most points need no new search in most rounds.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import from_raw, spans
from orebody.clusters.geometry.lanes import (
    WIDTH,
    choose,
    first_lane,
    greater,
    lane_value,
    least,
    load,
    spread,
    store,
)
from orebody.clusters.hierarchies.dendrogram import Merges
from orebody.clusters.hierarchies.union_find import find_root
from orebody.clusters.neighbours.box_tree import (
    OUTSIDER,
    BoxTree,
    Walk,
    advance,
    aim_at_lanes,
    gaps_to_leaf,
    new_walk,
    owner_of_leaf,
    owners_of,
    sum_up_owners,
)
from orebody.clusters.neighbours.shortlists import (
    LISTED,
    Shortlists,
    edges_to_leaf,
    find_shortlists,
    widest_limit,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import popcount, stopped
from orebody.runtime.pool import Pool

_UNKNOWN = -1
_PATIENCE = 64


class _Forest(NamedTuple):
    """Each array is by position in the box tree, and distances are raw."""

    components: Array
    """The tree's owners. Components are numbered afresh from 0 in each round."""
    core_distances: Array
    lists: Shortlists
    partners: Array
    """The nearest point of another component, if that is known."""
    reaches: Array
    """The length of the edge to the partner; without one, a length that no edge is below."""


class _Group(NamedTuple):
    """The working room of one task, which searches for the points of a leaf together."""

    limits: Array
    """By lane: the length that an edge must be below to be of use."""
    partners: Array
    """By lane: the end of the last such edge that was found."""
    shortest: Array
    """By component: the shortest edge that this task knows of."""


def spanning_tree(tree: BoxTree, raw_core_distances: Array | float, pool: Pool) -> Merges:
    """The edges between rows, shortest first."""
    n_points = len(tree.rows)
    core_distances = aligned(len(tree.blocks) * WIDTH, fill=0.0)
    core_distances[:n_points] = raw_core_distances
    lists = find_shortlists(tree, core_distances, pool)
    partners = lists.ends[:, 0].astype(np.int64).ravel()[:n_points]
    components = owners_of(tree, np.arange(n_points))
    forest = _Forest(components, core_distances, lists, partners, lists.lengths[:, 0].flatten())
    edges, n_components = Merges.room_for(n_points), n_points

    def search(span: tuple[int, int]) -> None:
        _replace_partners(forest, span)
        _, shortest = _shortest_edges(forest, span, n_components)
        _find_partners(tree, forest, new_walk(tree), span, shortest, pool.stop)

    while n_components > 1:
        if n_components < n_points:
            sum_up_owners(tree, components)
            pool.map(search, spans(n_points))
        starts, _ = _shortest_edges(forest, (0, n_points), n_components)
        n_components = _add_edges(forest, starts, edges)
    heights = from_raw(tree.metric, edges.heights)
    return Merges(tree.rows[edges.firsts], tree.rows[edges.seconds], heights).lowest_first()


@kernel
def _replace_partners(forest: _Forest, span: tuple[int, int]) -> None:
    """Where a partner is no longer an outsider, take the next from the point's shortlist."""
    lengths, ends = forest.lists
    for position in range(*span):
        component, partner = forest.components[position], forest.partners[position]
        if partner == _UNKNOWN or forest.components[partner] != component:
            continue
        leaf, lane = position // WIDTH, position % WIDTH
        partner, reach = _UNKNOWN, lengths[leaf, LISTED - 1, lane]
        for rank in range(LISTED - 1, 0, -1):
            end, length = int(ends[leaf, rank, lane]), lengths[leaf, rank, lane]
            if forest.components[end] != component and length < np.inf:
                partner, reach = end, length
        forest.partners[position] = partner
        forest.reaches[position] = max(reach, forest.reaches[position])


@kernel
def _find_partners(
    tree: BoxTree, forest: _Forest, walk: Walk, span: tuple[int, int], shortest: Array, stop: Array
) -> None:
    """Search from each point that might beat the shortest edge known for its component."""
    group = _Group(np.empty(WIDTH), np.empty(WIDTH, np.int64), shortest)
    first, last = span[0] // WIDTH, (span[1] + WIDTH - 1) // WIDTH
    # A sweep towards a far component would keep finding edges that are only a little shorter. So a
    # few scattered leaves go first, and bring the limits near their final values.
    for stride in (64, 8, 1):
        for own in range(first, last, stride):
            if stopped(stop):
                return
            _search_leaf(tree, forest, walk, group, own)


@step
def _search_leaf(tree: BoxTree, forest: _Forest, walk: Walk, group: _Group, own: int) -> None:
    store(group.limits, 0, spread(0.0))
    for lane in range(min(WIDTH, len(tree.rows) - own * WIDTH)):
        group.limits[lane] = group.shortest[int(forest.components[own * WIDTH + lane])]
    hopeful = load(forest.reaches, own) < load(group.limits, 0)
    if hopeful and not _search(tree, forest, walk, group, own, hopeful):
        while hopeful:
            component = forest.components[own * WIDTH + first_lane(hopeful)]
            fellows = hopeful & (load(forest.components, own) == spread(component))
            _search(tree, forest, walk, group, own, fellows)
            hopeful ^= fellows


@step
def _search(tree: BoxTree, forest: _Forest, walk: Walk, group: _Group, own: int, mask: int) -> bool:
    """Search for some points of a leaf in one walk, and say whether it was finished.

    Points of several components give up if the walk keeps leading where none of them needs to go.
    """
    components, floors = load(forest.components, own), load(forest.reaches, own)
    searcher = forest.components[own * WIDTH + first_lane(mask)]
    if mask & (components != spread(searcher)):
        searcher = OUTSIDER
    limits = choose(mask, load(group.limits, 0), spread(0.0))
    winners, patience, widest = 0, _PATIENCE, widest_limit(limits, floors)
    aim_at_lanes(tree, walk, own, mask)
    while advance(tree, walk, forest.components, searcher, widest, True):
        leaf = walk.nodes[0]
        asking = greater(gaps_to_leaf(tree, own, leaf), floors) < limits
        asking &= components != spread(owner_of_leaf(tree, forest.components, leaf))
        patience += popcount(asking) if asking else -1
        if patience < 0 and searcher == OUTSIDER:
            return False
        while asking:
            lane = first_lane(asking)
            asking &= asking - 1
            component = spread(forest.components[own * WIDTH + lane])
            lengths = edges_to_leaf(tree, forest.core_distances, own, lane, leaf)
            outsiders = load(forest.components, leaf) != component
            lengths = choose(outsiders, lengths, spread(np.inf))
            if lengths < spread(lane_value(limits, lane)):
                length = least(lengths)
                group.partners[lane] = leaf * WIDTH + first_lane(lengths == spread(length))
                fellows = mask & (components == component)
                limits = choose(fellows, spread(length), limits)
                winners = winners & ~fellows | 1 << lane
                widest = widest_limit(limits, floors)
    store(forest.reaches, own, greater(limits, floors))
    _note_winners(forest, group, own, winners)
    return True


@step(inline=True)
def _note_winners(forest: _Forest, group: _Group, own: int, winners: int) -> None:
    while winners:
        lane = first_lane(winners)
        winners &= winners - 1
        position = own * WIDTH + lane
        forest.partners[position] = group.partners[lane]
        group.shortest[int(forest.components[position])] = forest.reaches[position]


@kernel
def _shortest_edges(
    forest: _Forest, span: tuple[int, int], n_components: int
) -> tuple[Array, Array]:
    """Where each component's shortest known edge from the span starts, and its length."""
    starts, lengths = np.zeros(n_components, np.int64), np.full(n_components, np.inf)
    for position in range(*span):
        component = int(forest.components[position])
        length = np.inf if forest.partners[position] == _UNKNOWN else forest.reaches[position]
        # Arithmetic, since the processor could not guess a branch here.
        starts[component] += (position - starts[component]) * (length < lengths[component])
        lengths[component] = min(length, lengths[component])
    return starts, lengths


@kernel
def _add_edges(forest: _Forest, starts: Array, edges: Merges) -> int:
    """Add each component's edge, and return how many components are left."""
    n_edges, parents = len(forest.partners) - len(starts), np.arange(len(starts))
    for component, start in enumerate(starts):
        end = forest.partners[start]
        root, other = find_root(parents, component), find_root(parents, int(forest.components[end]))
        if root != other:  # two components may choose one edge, and edges that tie may close a loop
            parents[max(root, other)] = min(root, other)
            edges.firsts[n_edges], edges.seconds[n_edges] = start, end
            edges.heights[n_edges] = forest.reaches[start]
            n_edges += 1
    return _renumber(forest, parents)


@step
def _renumber(forest: _Forest, parents: Array) -> int:
    """Number the merged components from 0, and return how many they are."""
    n_left = 0
    for component, parent in enumerate(parents):  # a parent comes before its children
        parents[component] = n_left if parent == component else parents[parent]
        n_left += parent == component
    for position in range(len(forest.partners)):
        forest.components[position] = parents[int(forest.components[position])]
    return n_left
