"""CHAID's kernels: count a node's rows by slot, then merge the slots that do not differ.

A tally has a line for each slot. For classes, the line is the weight of all its rows and then of
each class. For a number, it is their weight, and the sums of their offsets and squared offsets.
"""

import math
from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.trees.counting.significance import (
    log_chi_square_tail,
    log_f_tail,
    log_free_groupings,
    log_ordered_groupings,
)

STATISTIC, FREEDOM, LOG_P, LOG_ADJUSTED_P = range(4)
"""The figures of a column's test. A column that cannot be split has no degree of freedom."""

WEIGHT, SUM, SQUARES = range(3)
_ROUNDING = 1e-14


class Settings(NamedTuple):
    classify: bool
    log_alpha_merge: float  # groups whose difference has a larger log p-value are merged
    min_leaf: float


class _Groups(NamedTuple):
    """The groups of one column. Each is known by its first slot, and has its line in the tally."""

    tally: Array
    members: Array  # the groups that are left, in the first places and in order
    partner: Array  # for each group, the most alike of the later ones that it may join
    likeness: Array  # their log p-value; only an upper bound if the partner is _STALE
    pair: Array  # room for two groups that are compared
    ordered: bool  # whether only neighbours may be joined, and the missing slot with any
    classify: bool


_STALE = -1


@kernel
def tally_classes(cells: Array, rows: Array, target: Array, weights: Array, tally: Array) -> None:
    for row in rows:
        weight, of_class = weights[row], np.uint32(1 + target[row])
        for column in range(cells.shape[1]):
            tally[cells[row, column], of_class] += weight
    for slot in range(len(tally)):
        for place in range(1, tally.shape[1]):
            tally[slot, WEIGHT] += tally[slot, place]


@kernel
def tally_numbers(
    cells: Array, rows: Array, target: Array, weights: Array, mean: float, tally: Array
) -> None:
    for row in rows:
        weight, offset = weights[row], target[row] - mean
        for column in range(cells.shape[1]):
            slot = cells[row, column]
            tally[slot, WEIGHT] += weight
            tally[slot, SUM] += weight * offset
            tally[slot, SQUARES] += weight * offset * offset


@kernel
def merge_and_test(
    tally: Array, starts: Array, ordered: Array, settings: Settings, joined: Array, tests: Array
) -> None:
    """Merge each column's slots, and test its groups against the target.

    `joined` comes with the earlier slot that each is to join beforehand, or the slot itself, and
    leaves with the group of each. Slots are numbered within their column there.
    """
    members, partner = np.empty(len(tally), np.int64), np.empty(len(tally), np.int64)
    likeness, pair = np.empty(len(tally)), np.empty(2, np.int64)
    for column in range(len(ordered)):
        own = slice(starts[column], starts[column + 1])
        groups = _Groups(
            tally[own], members, partner, likeness, pair, ordered[column], settings.classify
        )
        has_missing = tally[starts[column + 1] - 1, WEIGHT] > 0
        n_levels, n_groups = _gather(groups, joined[own])
        n_groups = _merge(groups, n_groups, settings, joined[own])
        if n_groups < 2:
            continue
        statistic, freedom, log_p = _test(groups, members[:n_groups])
        if ordered[column]:
            log_ways = log_ordered_groupings(n_levels, n_groups, has_missing)
        else:
            log_ways = log_free_groupings(n_levels, n_groups)
        tests[column, STATISTIC], tests[column, FREEDOM] = statistic, freedom
        tests[column, LOG_P], tests[column, LOG_ADJUSTED_P] = log_p, log_p + log_ways


@step
def _gather(groups: _Groups, joined: Array) -> tuple[int, int]:
    """List the groups that have rows. Returns how many slots have, and how many groups."""
    n_levels = n_groups = 0
    for slot in range(len(joined)):
        if groups.tally[slot, WEIGHT] == 0:
            continue
        n_levels += 1
        if joined[slot] != slot:
            _add_line(groups.tally, joined[slot], slot)
        else:
            groups.members[n_groups] = slot
            groups.partner[slot], groups.likeness[slot] = _STALE, math.inf
            n_groups += 1
    return n_levels, n_groups


@step
def _merge(groups: _Groups, n_groups: int, settings: Settings, joined: Array) -> int:
    """Merge the most alike pair until all differ, and any group that is too small for a leaf."""
    while n_groups > 1:
        first, second = _most_alike_pair(groups, n_groups)
        if n_groups == 2 or groups.likeness[first] <= settings.log_alpha_merge:
            place = _smallest(groups, n_groups)
            small = groups.members[place]
            if groups.tally[small, WEIGHT] >= settings.min_leaf:
                break
            other, _ = _most_alike(groups, n_groups, place, signed(0))
            first, second = min(small, other), max(small, other)
        _join(groups, n_groups, first, second)
        joined[second] = first
        n_groups -= 1
    for slot in range(len(joined)):
        joined[slot] = joined[joined[slot]]
    return n_groups


@step
def _most_alike_pair(groups: _Groups, n_groups: int) -> tuple[int, int]:
    """A group's partner is looked for again only when its bound is the highest."""
    members, likeness = groups.members, groups.likeness
    while True:
        best = signed(0)
        for place in range(1, n_groups - 1):
            if likeness[members[place]] > likeness[members[best]]:
                best = place
        group = members[best]
        if groups.partner[group] != _STALE:
            return group, groups.partner[group]
        groups.partner[group], likeness[group] = _most_alike(groups, n_groups, best, best + 1)


@step
def _most_alike(groups: _Groups, n_groups: int, place: int, start: int) -> tuple[int, float]:
    """Among the groups from place `start` on, the best partner of one, and their log p-value."""
    partner, highest = _STALE, -math.inf
    for other in range(start, n_groups):
        log_p = _likeness(groups, place, other)
        if log_p > highest:
            partner, highest = groups.members[other], log_p
    return partner, highest


@step
def _likeness(groups: _Groups, place: int, other: int) -> float:
    """The log p-value of the difference between two groups, or -inf if they may not be joined."""
    pair = groups.pair
    pair[0], pair[1] = groups.members[min(place, other)], groups.members[max(place, other)]
    floats = pair[1] == len(groups.tally) - 1
    if place == other or (groups.ordered and abs(place - other) > 1 and not floats):
        return -math.inf
    return _test(groups, pair)[2]


@step
def _smallest(groups: _Groups, n_groups: int) -> int:
    weights, smallest = groups.tally[:, WEIGHT], 0
    for place in range(1, n_groups):
        if weights[groups.members[place]] < weights[groups.members[smallest]]:
            smallest = place
    return smallest


@step
def _join(groups: _Groups, n_groups: int, first: int, second: int) -> None:
    """Put the second group into the first, and bring the others' partners up to date."""
    members, partner, likeness = groups.members, groups.partner, groups.likeness
    _add_line(groups.tally, first, second)
    partner[first], likeness[first] = _STALE, math.inf
    first_place = signed(0)
    for place in range(n_groups - 1):
        if members[place] >= second:
            members[place] = members[place + 1]
        if members[place] == first:
            first_place = place
        if partner[members[place]] == first or partner[members[place]] == second:
            partner[members[place]] = _STALE
    for place in range(first_place):
        log_p = _likeness(groups, place, first_place)
        if log_p > likeness[members[place]]:
            partner[members[place]], likeness[members[place]] = first, log_p


@step
def _add_line(tally: Array, to: int, slot: int) -> None:
    for place in range(tally.shape[1]):
        tally[to, place] += tally[slot, place]


@step
def _test(groups: _Groups, lines: Array) -> tuple[float, float, float]:
    """The statistic of some groups against the target, its degrees of freedom, and its log p."""
    weight = 0.0
    for line in lines:
        weight += groups.tally[line, WEIGHT]
    if groups.classify:
        return _chi_square_test(groups.tally, lines, weight)
    return _f_test(groups.tally, lines, weight)


@step
def _chi_square_test(tally: Array, lines: Array, weight: float) -> tuple[float, float, float]:
    """Pearson's test. A class that none of the groups has adds no degree of freedom."""
    statistic, n_classes = 0.0, 0
    for place in range(1, tally.shape[1]):
        in_class = 0.0
        for line in lines:
            in_class += tally[line, place]
        if in_class > 0:
            n_classes += 1
            for line in lines:
                expected = tally[line, WEIGHT] * in_class / weight
                statistic += (tally[line, place] - expected) ** 2 / expected
    freedom = float((len(lines) - 1) * (n_classes - 1))
    return statistic, freedom, log_chi_square_tail(statistic, freedom)


@step
def _f_test(tally: Array, lines: Array, weight: float) -> tuple[float, float, float]:
    """One-way analysis of variance. Groups with no spread are given that of rounding."""
    total = squares = between = within = 0.0
    for line in lines:
        total += tally[line, SUM]
        squares += tally[line, SQUARES]
    for line in lines:
        mean = tally[line, SUM] / tally[line, WEIGHT]
        between += tally[line, WEIGHT] * (mean - total / weight) ** 2
        within += tally[line, SQUARES] - tally[line, SUM] * mean
    freedom, spare = len(lines) - 1.0, weight - len(lines)
    if between <= _ROUNDING * squares or spare <= 0:
        return 0.0, freedom, 0.0
    statistic = (between / freedom) / (max(within, _ROUNDING * squares) / spare)
    return statistic, freedom, log_f_tail(statistic, freedom, spare)
