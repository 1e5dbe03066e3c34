"""PrefixSpan: grow each frequent pattern by the items that are frequent in what follows it.

Pei, Han, Mortazavi-Asl, Pinto, Chen, Dayal and Hsu, "PrefixSpan: mining sequential patterns
efficiently by prefix-projected pattern growth", ICDE 2001.
"""

from functools import partial
from typing import Any

import numpy as np

from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel
from orebody.runtime.pool import Pool
from orebody.sequence import backscan, projections, suffixes, wide_gaps
from orebody.sequence.frontier import TURN, Frontier, make_room, turns
from orebody.sequence.growth import Grow, Growth, Start, take_turn
from orebody.sequence.job import Budget, Job
from orebody.sequence.lookout import Lookout
from orebody.sequence.timeline import TickLimits, timeline
from orebody.sequence.tree import NODE, root


def prefixspan(job: Job, budget: Budget, pool: Pool) -> Array:
    """The tree of the frequent patterns."""
    start = pool.run(started, job)
    shared = start.growth.nodes[: start.growth.n_nodes[0]]
    budget.spend(shared[1:])
    n_claimed, lookout = np.zeros(1, np.int64), Lookout(start, budget, pool.stop)

    def grow_subtrees(_thread: int) -> Growth:
        growth = start.growth.for_another_thread()
        for frontier, space in turns(start.frontier, start.space, n_claimed, pool.stop):
            growth, found = take_turn(start.grow, frontier, space, growth, TURN)
            budget.spend(found)
            lookout.look(found)
        return growth

    pool.progress = lambda: min(float(n_claimed[0]) / len(shared), 1)
    growths = pool.map(grow_subtrees, range(min(pool.n_threads, len(shared))))
    pool.progress = None
    return _merged(shared, growths, pool)


def started(job: Job) -> Start:
    """Visit the root."""
    grow, frontier, space = _at_root(job)
    frontier, space = make_room(frontier, space, effort=1)
    growth = Growth.of(root(job.events.n_sequences), job.n_items, job.min_count, job.max_size)
    growth, _ = take_turn(grow, frontier, space, growth, effort=1)
    if job.first_items is not None:
        visits = frontier.waiting[: frontier.n_waiting[0]]
        visits = visits[job.first_items[growth.nodes["key"][visits["node"]] >> 1]]
        frontier.waiting[: len(visits)], frontier.n_waiting[0] = visits, len(visits)
    return Start(grow, frontier, space, growth)


def _at_root(job: Job) -> tuple[Grow, Frontier, Any]:
    """The kernel that suits the job, and its frontier and workspace at the root."""
    events, limits = job.events, job.limits
    is_simple = events.has_single_items() and not job.only_closed
    if is_simple and limits == TickLimits():
        return suffixes.grow, *suffixes.at_root(suffixes.cells_of(events, job.n_items), job.n_items)
    reach = timeline(events, limits)
    if is_simple and wide_gaps.suits(events, limits, reach):
        cells = wide_gaps.cells_of(events, job.n_items, reach)
        return wide_gaps.grow, *suffixes.at_root(cells, job.n_items)
    grow = partial(backscan.grow, events) if job.only_closed else projections.grow
    return grow, *projections.at_root(events, job.n_items, limits, reach)


def _merged(shared: Array, growths: list[Growth], pool: Pool) -> Array:
    """One tree, with the subtrees in the order of their items, whichever thread found them."""
    sizes = np.zeros(len(shared), np.int64)
    for growth in growths:
        claimed = np.flatnonzero(growth.subtree_begin)
        claimed = claimed[np.argsort(growth.subtree_begin[claimed])]
        sizes[claimed] = np.diff(growth.subtree_begin[claimed], append=growth.n_nodes)
    nodes = np.empty(len(shared) + sizes.sum(), NODE)
    nodes[: len(shared)] = shared
    begins = len(shared) + offsets_of(sizes)[:-1]
    pool.map(lambda growth: _move_subtrees(growth, begins, sizes, nodes), growths)
    return nodes


@kernel
def _move_subtrees(growth: Growth, begins: Array, sizes: Array, nodes: Array) -> None:
    for item_node in range(len(begins)):
        begin = growth.subtree_begin[item_node]
        if begin:
            shift = begins[item_node] - begin
            for node in range(begin, begin + sizes[item_node]):
                nodes[node + shift] = growth.nodes[node]
                nodes[node + shift].parent += shift * (growth.nodes[node].size > 2)
