"""The choice of split in C4.5 and C5.0: the best gain ratio among tests that gain enough.

A test is judged on the rows that have a value. Those that have none count as one more branch in the
split information, and then go down every branch in fractions.
"""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, signed, step
from orebody.trees.growing.dealing import copy_into
from orebody.trees.growing.grouping import group_levels
from orebody.trees.growing.nodes import listing_of
from orebody.trees.growing.plans import plan_cut, plan_levels, sum_runs, value_at
from orebody.trees.growing.scans import Cut, Window, cut_by_entropy, information, window_of, xlogx
from orebody.trees.growing.workspace import (
    C50,
    COUNT_SLACK,
    NO_SPLIT,
    SHARED,
    Groups,
    Job,
    Limits,
    Listing,
    Node,
    Runs,
    Slots,
    Split,
    Store,
)

MOST_LEVELS_WITH_EMPTY_BRANCHES = 100
_LEAST_RATIO = 1e-6
_GAIN_SLACK = 1e-3
_NEAR = 1e-5


class _Test(NamedTuple):
    """One column's best test. Both amounts are in bits, times the node's weight."""

    gain: float  # -1 if the column offers no test
    split_information: float
    position: int  # on a scale, where it is cut; for a category, the number of runs


_NO_TEST = _Test(-1.0, 1.0, 0)


@step(inline=True)
def may_share(n_missing: int, n_branches: int, size: int) -> bool:
    """Whether the fractions of the rows with no value are few enough to be worth making."""
    return n_missing * (n_branches - 1) <= max(4 * size, 1 << 20)


@step
def best_by_gain_ratio(
    job: Job, store: Store, slots: Slots, runs: Runs, groups: Groups, tests: Array, node: Node
) -> Split:
    for number in range(len(tests)):
        listing, noted = listing_of(job, store, node, number), tests[number]
        if not listing.n_known:
            test = _NO_TEST
        elif listing.n_levels:
            test = _test_category(listing, slots, runs, groups, node, job.limits)
        else:
            test = _test_scale(listing, slots, runs, node, job.limits)
        noted.gain, noted.position = test.gain, test.position
        noted.ratio = test.gain / test.split_information
    best, best_ratio, enough = signed(0), 0.0, _enough_gain(tests, job.n_levels, node, job.limits)
    for number in range(len(tests)):
        if tests[number].gain >= enough and tests[number].ratio > best_ratio + _LEAST_RATIO:
            best, best_ratio = number, tests[number].ratio
    if not best_ratio:
        return NO_SPLIT
    listing = listing_of(job, store, node, best)
    if not listing.n_levels:
        return plan_cut(listing, runs, tests[best].gain, tests[best].position, signed(SHARED))
    test = _test_category(listing, slots, runs, groups, node, job.limits)
    return _plan_category(listing, runs, test, job.limits.style)


@step(inline=True)
def _enough_gain(tests: Array, n_levels: Array, node: Node, limits: Limits) -> float:
    """The gain that a test needs, since a split that parts off very little has a fine ratio.

    C4.5 asks for the average gain. From 500 to 1,000 training rows, C5.0 moves over to asking only
    for the bits that it takes to name the test.
    """
    if len(tests) == 1:
        return 0.0
    total, n_tests = 0.0, 0
    for index in range(len(tests)):
        if tests[index].gain >= 0 and n_levels[index] < limits.many_levels:
            total += tests[index].gain
            n_tests += 1
    if not n_tests:
        return np.inf
    average = total / n_tests - _GAIN_SLACK * node.weight
    return max(average + limits.naming_share * (np.log2(n_tests) - average), 0.0)


@step(inline=True)
def _test_scale(listing: Listing, slots: Slots, runs: Runs, node: Node, limits: Limits) -> _Test:
    """Release 8 asks more of each side in a large node, and charges for the choice of threshold."""
    n_missing_runs = sum_runs(listing.entries[listing.n_known :], slots, node, runs)
    known_weight = _sum_known(runs, signed(0), n_missing_runs, slots, node)
    least_side = max(limits.min_leaf, min(0.1 * known_weight / len(slots.totals), 25.0))
    window = window_of(listing.entries[: listing.n_known], slots, least_side)
    cut = cut_by_entropy(listing.entries, slots, slots.known[: node.width], window, node)
    if not cut.position:
        return _NO_TEST
    gain = cut.gain - np.log2(_count_choices(listing, window, cut, limits.style))
    if gain <= _LEAST_RATIO * node.weight:
        return _NO_TEST
    spread = xlogx(node.weight, slots.xlogx)
    for part in (cut.left_weight, known_weight - cut.left_weight, node.weight - known_weight):
        spread -= xlogx(part, slots.xlogx)
    return _Test(gain, spread, cut.position)


@step(inline=True)
def _count_choices(listing: Listing, window: Window, cut: Cut, style: int) -> float:
    """How many thresholds a cut counts as having been chosen from."""
    n_choices = float(cut.n_tried)
    if style == C50:  # a cut in a wide gap takes few bits to name
        span = value_at(listing, listing.n_known - 1) - value_at(listing, 0)
        n_gaps = span / (value_at(listing, cut.position) - value_at(listing, cut.position - 1))
        return n_gaps if n_gaps < n_choices else n_choices
    if not n_choices / 2 < 2**cut.gain <= n_choices:
        return n_choices
    # Quinlan's program cannot tell very near values apart. Here that only ever lets a narrow
    # failure pass, so that a column of tiny numbers can still be split.
    n_apart = 0.0
    for position in range(window.first, window.last + 1):
        n_apart += value_at(listing, position - 1) + _NEAR < value_at(listing, position)
    return max(n_apart, n_choices / 2, 1.0)


@step(inline=True)
def _sum_known(runs: Runs, first: int, end: int, slots: Slots, node: Node) -> float:
    """Fill in the node's class weights less any run of missing values, and return their sum."""
    copy_into(slots.known[: node.width], slots.totals)
    weight = node.weight
    for run in range(first, end):
        weight -= runs.weights[run]
        for label in range(node.width):
            slots.known[label] -= runs.sums[run, label]
    return weight


@step
def _test_category(
    listing: Listing, slots: Slots, runs: Runs, groups: Groups, node: Node, limits: Limits
) -> _Test:
    """This also gives each run of a known value its branch."""
    table, min_leaf = slots.xlogx, limits.min_leaf
    n_runs = sum_runs(listing.entries, slots, node, runs)
    n_levels = n_runs - (listing.n_known < node.size)
    _sum_known(runs, n_levels, n_runs, slots, node)
    gain = information(slots.known[: node.width], table)
    if limits.style == C50 and n_levels > 2:
        gain, spread = group_levels(runs, groups, n_levels, gain, node, min_leaf, table)
        return _Test(gain, spread, n_runs)
    spread, n_large = xlogx(node.weight, table), 0
    for run in range(n_runs):
        spread -= xlogx(runs.counts[run], table)
    for run in range(n_levels):
        runs.branches[run] = run
        gain -= information(runs.sums[run, : node.width], table)
        n_large += runs.counts[run] + COUNT_SLACK >= min_leaf
    return _Test(max(gain, 0.0), spread, n_runs) if n_large >= 2 else _NO_TEST


@step(inline=True)
def _plan_category(listing: Listing, runs: Runs, test: _Test, style: int) -> Split:
    size, n_runs = len(listing.entries), test.position
    if listing.n_known < size:
        runs.branches[n_runs - 1] = SHARED
    split = plan_levels(listing, runs, test.gain, n_runs)
    if not may_share(size - listing.n_known, split.n_branches, size):
        runs.branches[n_runs - 1] = _branch_of_heaviest_run(runs, split.n_keys)
    if style == C50 or listing.n_levels > MOST_LEVELS_WITH_EMPTY_BRANCHES:
        return split
    return _with_every_level(runs, split, listing.n_levels)


@step(inline=True)
def _branch_of_heaviest_run(runs: Runs, n_runs: int) -> int:
    heaviest = 0
    for run in range(n_runs):
        heaviest = run if runs.counts[run] > runs.counts[heaviest] else heaviest
    return runs.branches[heaviest]


@step(inline=True)
def _with_every_level(runs: Runs, split: Split, n_levels: int) -> Split:
    """The split with an empty run and branch for each level that the node's rows do not have."""
    missing_branch = runs.branches[split.n_runs - 1]
    runs.branches[n_levels] = SHARED if missing_branch == SHARED else runs.keys[missing_branch]
    runs.ends[n_levels] = runs.ends[split.n_runs - 1]
    run = split.n_keys - 1
    for level in range(n_levels - 1, -1, -1):
        if run >= 0 and runs.keys[run] > level:
            run -= 1
        runs.ends[level] = runs.ends[run] if run >= 0 else 0
    for level in range(n_levels):
        runs.keys[level] = runs.branches[level] = level
    n_runs = n_levels + split.has_missing
    return Split(split.list_index, split.gain, n_runs, n_levels, n_levels, split.has_missing)
