"""CART's search for the best way to part a category's levels in two."""

import numpy as np

from orebody.runtime.compiling import Array, step
from orebody.runtime.intrinsics import lowest_bit
from orebody.trees.growing.dealing import clear
from orebody.trees.growing.scans import xlogx
from orebody.trees.growing.sorting import sort_by
from orebody.trees.growing.workspace import (
    COUNT_SLACK,
    ENTROPY,
    MOMENT,
    SQUARED_ERROR,
    WEIGHT,
    Limits,
    Node,
    Runs,
    Slots,
)

MOST_LEVELS_TRIED_IN_FULL = 10
FEW_LEVELS = 16
"""A category with no more levels gains about as much by chance as a scale does."""


@step
def best_subset(runs: Runs, n_runs: int, slots: Slots, node: Node, limits: Limits) -> float:
    """Give each run branch 0 or 1, and return the gain; -1 if no subset leaves enough rows.

    With two classes or a numeric target, the best subset is a start of the levels in order of their
    means, as Breiman showed. With more classes, every subset of a few levels is tried,
    and many levels are ordered by the share of each class in turn.
    """
    if node.width > 2 and n_runs <= MOST_LEVELS_TRIED_IN_FULL:
        best = _try_every_subset(runs, n_runs, slots, node, limits)
    else:
        best = -1.0
        for label in range(1 if node.width == 2 else 0, node.width):
            _order_by_mean(runs, n_runs, label)
            best = _try_each_start(runs, n_runs, slots, node, limits, best)
    if runs.branches[0] == 1:  # the first level is on the first branch, whichever class is last
        for run in range(n_runs):
            runs.branches[run] ^= 1
    return best


@step
def gain_by_chance(n_runs: int, slots: Slots, node: Node, criterion: int) -> float:
    """A gain that the best subset of so many levels seldom reaches if they tell nothing.

    Each level adds at most the variance of one row, along the direction in which the classes vary
    most, or one bit. The last factor is the largest eigenvalue of a table of such noise.
    """
    a_level = node.impurity / node.weight
    if node.by_class:
        commonest = 0.0
        for total in slots.totals[: node.width]:
            commonest = max(commonest, total / node.weight)
        a_level = 1.0 if criterion == ENTROPY else min(a_level, commonest)
        a_level *= _class_factor(slots, node)
    return a_level * (np.sqrt(n_runs - 1.0) + np.sqrt(node.width - 1.0)) ** 2


@step(inline=True)
def _class_factor(slots: Slots, node: Node) -> float:
    """What class weights multiply that variance by.

    For large levels it is their mean by each row's part in the variance, and for levels of one row
    their plain mean. The larger is safe for both.
    """
    if slots.count_at == WEIGHT:
        return 1.0
    plain = weighted = 0.0
    for slot in range(node.size):
        weight = slots.amounts[slot, WEIGHT]
        label = slots.labels[slot] if node.width > 2 else np.uint32(slots.amounts[slot, MOMENT] > 0)
        part = weight * (node.weight - slots.totals[label]) ** 2
        plain += part
        weighted += part * weight / slots.amounts[slot, slots.count_at]
    return max(weighted / plain, node.weight / node.n_rows)


@step(inline=True)
def _order_by_mean(runs: Runs, n_runs: int, label: int) -> None:
    for run in range(n_runs):
        runs.order[run], runs.scores[run] = run, runs.sums[run, label] / runs.weights[run]
    sort_by(runs.order[:n_runs], runs.scores)


@step(inline=True)
def _try_each_start(
    runs: Runs, n_runs: int, slots: Slots, node: Node, limits: Limits, best: float
) -> float:
    left, count, n_left = slots.left[: node.width], 0.0, 0
    clear(left)
    for place in range(n_runs - 1):
        count += _move(runs, runs.order[place], 1.0, left)
        if min(count, node.n_rows - count) + COUNT_SLACK >= limits.min_leaf:
            gain = _gain(left, slots.totals, slots.xlogx, node, limits.criterion)
            if gain > best + node.tolerance or best < 0:
                best, n_left = gain, place + 1
    for place in range(n_runs if n_left else 0):
        runs.branches[runs.order[place]] = place >= n_left
    return best


@step(inline=True)
def _try_every_subset(runs: Runs, n_runs: int, slots: Slots, node: Node, limits: Limits) -> float:
    """In Gray code, so that each subset is one run more or less than the one before."""
    left, count = slots.left[: node.width], 0.0
    clear(left)
    best, best_members, members = -1.0, 0, 0
    for number in range(1, 1 << (n_runs - 1)):
        run = int(lowest_bit(np.uint64(number)))
        members ^= 1 << run
        count += _move(runs, run, 1.0 if members >> run & 1 else -1.0, left)
        if min(count, node.n_rows - count) + COUNT_SLACK >= limits.min_leaf:
            gain = _gain(left, slots.totals, slots.xlogx, node, limits.criterion)
            if gain > best + node.tolerance or best < 0:
                best, best_members = gain, members
    for run in range(n_runs):
        runs.branches[run] = best_members >> run & 1
    return best


@step(inline=True)
def _move(runs: Runs, run: int, sign: float, left: Array) -> float:
    """Add a run to the left side or take it off, and return the change in that side's count."""
    for label in range(len(left)):
        left[label] += sign * runs.sums[run, label]
    return sign * runs.counts[run]


@step(reorder_sums=True)
def _gain(left: Array, totals: Array, table: Array, node: Node, criterion: int) -> float:
    if criterion == SQUARED_ERROR:
        return left[1] ** 2 * node.weight / (left[0] * (node.weight - left[0]))
    weight = left_terms = right_terms = 0.0
    for label in range(len(left)):
        here, there = left[label], totals[label] - left[label]
        weight += here
        left_terms += xlogx(here, table) if criterion == ENTROPY else here * here
        right_terms += xlogx(there, table) if criterion == ENTROPY else there * there
    rest = node.weight - weight
    if criterion == ENTROPY:
        remaining = xlogx(weight, table) + xlogx(rest, table) - left_terms - right_terms
    else:
        remaining = node.weight - left_terms / weight - right_terms / rest
    return max(node.impurity - remaining, 0.0)
