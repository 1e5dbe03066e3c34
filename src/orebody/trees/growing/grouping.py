"""C5.0's grouping of a category's levels into branches.

The two groups whose union loses least information are merged, again and again. Each partition on
the way pays the bits needed to name it among those with as many groups, and the one with the best
gain ratio is kept.
"""

import math

import numpy as np

from orebody.runtime.compiling import Array, signed, step
from orebody.trees.growing.scans import information, xlogx
from orebody.trees.growing.sorting import sort_by
from orebody.trees.growing.workspace import COUNT_SLACK, MOST_GROUPS, Groups, Node, Runs


def _bits_of_partitions() -> Array:
    """log2 of the number of ways to part n levels into k groups: Stirling's second kind."""
    ways = np.zeros((MOST_GROUPS + 1, MOST_GROUPS + 1))
    ways[0, 0] = 1
    for n_levels in range(1, MOST_GROUPS + 1):
        before = ways[n_levels - 1]
        ways[n_levels, 1:] = before[:-1] + np.arange(1, MOST_GROUPS + 1) * before[1:]
    return np.log2(np.maximum(ways, 1))


_PARTITION_BITS = _bits_of_partitions()


@step
def group_levels(
    runs: Runs,
    groups: Groups,
    n_levels: int,
    known: float,
    node: Node,
    min_leaf: float,
    table: Array,
) -> tuple[float, float]:
    """Give each of the first runs its branch, and return the gain and the split information.

    `known` is the information of those runs together. The gain is -1 if no partition will do. A
    group is kept in the run of one of its levels, whose sums take in those of the others.
    """
    n_groups = _first_groups(runs, groups, n_levels, node.width)
    unknown_weight = node.weight
    for group in range(n_groups):
        run = groups.leaders[group]
        unknown_weight -= runs.counts[run]
        runs.scores[run] = information(runs.sums[run, : node.width], table)
        _price_unions(runs, groups, group, group, node.width, table)
    spread = xlogx(node.weight, table) - xlogx(unknown_weight, table)
    best_gain, best_information = -1.0, 1.0
    while True:
        gain, split_information, n_large = known - _bits(n_levels, n_groups), spread, 0
        for run in groups.leaders[:n_groups]:
            gain -= runs.scores[run]
            split_information -= xlogx(runs.counts[run], table)
            n_large += runs.counts[run] + COUNT_SLACK >= min_leaf
        as_good = (gain + node.tolerance) * best_information >= best_gain * split_information
        if n_large >= 2 and gain > node.tolerance and as_good:
            best_gain, best_information = gain, split_information
            _number_branches(runs, groups, n_levels, n_groups)
        if n_groups == 2:
            return best_gain, best_information
        _merge_nearest(runs, groups, n_levels, n_groups, node, table)
        n_groups -= 1


@step(inline=True)
def _bits(n_levels: int, n_groups: int) -> float:
    if n_levels <= MOST_GROUPS:
        return _PARTITION_BITS[n_levels, n_groups]
    return n_levels * np.log2(n_groups) - math.lgamma(n_groups + 1.0) / np.log(2.0)


@step(inline=True)
def _first_groups(runs: Runs, groups: Groups, n_levels: int, width: int) -> int:
    """A group for each level. If there are too many, those with a like main class start as one."""
    for run in range(n_levels):
        runs.order[run] = run
    if n_levels > MOST_GROUPS:
        for run in range(n_levels):
            main = 0
            for label in range(width):
                main = label if runs.sums[run, label] > runs.sums[run, main] else main
            runs.scores[run] = main + runs.sums[run, main] / runs.counts[run]
        sort_by(runs.order[:n_levels], runs.scores)
    n_groups = min(n_levels, MOST_GROUPS)
    for group in range(n_groups):
        first, end = group * n_levels // n_groups, (group + 1) * n_levels // n_groups
        leader = groups.leaders[group] = runs.order[first]
        for run in runs.order[first:end]:
            groups.of_run[run] = group
            if run != leader:
                _absorb(runs, leader, run, width)
    return n_groups


@step(inline=True)
def _absorb(runs: Runs, leader: int, run: int, width: int) -> None:
    runs.counts[leader] += runs.counts[run]
    for label in range(width):
        runs.sums[leader, label] += runs.sums[run, label]


@step(inline=True)
def _price_unions(
    runs: Runs, groups: Groups, group: int, n_others: int, width: int, table: Array
) -> None:
    """Note the information lost by merging a group with each of the first few."""
    run = groups.leaders[group]
    for other in range(n_others):
        partner = groups.leaders[other]
        loss = xlogx(runs.counts[run] + runs.counts[partner], table)
        for label in range(width):
            loss -= xlogx(runs.sums[run, label] + runs.sums[partner, label], table)
        loss -= runs.scores[run] + runs.scores[partner]
        groups.losses[group, other] = groups.losses[other, group] = loss


@step(inline=True)
def _merge_nearest(
    runs: Runs, groups: Groups, n_levels: int, n_groups: int, node: Node, table: Array
) -> None:
    """Merge two groups. The last group takes the number that falls free."""
    kept, gone, least = signed(0), signed(1), np.inf
    for second in range(1, n_groups):
        for first in range(second):
            if groups.losses[second, first] < least - node.tolerance:
                kept, gone, least = first, second, groups.losses[second, first]
    leader, last = groups.leaders[kept], n_groups - 1
    _absorb(runs, leader, groups.leaders[gone], node.width)
    runs.scores[leader] = information(runs.sums[leader, : node.width], table)
    for run in range(n_levels):
        group = groups.of_run[run]
        groups.of_run[run] = kept if group == gone else gone if group == last else group
    groups.leaders[gone] = groups.leaders[last]
    for other in range(last):
        groups.losses[gone, other] = groups.losses[other, gone] = groups.losses[last, other]
    _price_unions(runs, groups, kept, last, node.width, table)


@step(inline=True)
def _number_branches(runs: Runs, groups: Groups, n_levels: int, n_groups: int) -> None:
    """Make the groups the branches, in the order of their first levels."""
    branch_of_group, n_numbered = runs.order, 0
    for group in range(n_groups):
        branch_of_group[group] = n_groups
    for run in range(n_levels):
        if branch_of_group[groups.of_run[run]] == n_groups:
            branch_of_group[groups.of_run[run]] = n_numbered
            n_numbered += 1
        runs.branches[run] = branch_of_group[groups.of_run[run]]
