"""Turning a list into runs, and a chosen cut into a plan that `close_node` can carry out."""

import numpy as np

from orebody.runtime.compiling import Array, step
from orebody.trees.growing.dealing import clear, slot_of
from orebody.trees.growing.scans import threshold_between
from orebody.trees.growing.workspace import MOMENT, WEIGHT, Listing, Node, Runs, Slots, Split
from orebody.trees.structures.walking import cell


@step
def sum_runs(entries: Array, slots: Slots, node: Node, runs: Runs) -> int:
    """Fill in the sums and the end of each run of one value, and return how many there are."""
    n_runs, position, size = 0, np.uint64(0), np.uint64(len(entries))
    while position < size:
        sums = runs.sums[n_runs, : node.width]
        clear(sums)
        weight = moment = count = 0.0
        while True:
            slot = slot_of(entries[position])
            weight += slots.amounts[slot, WEIGHT]
            count += slots.amounts[slot, slots.count_at]
            if node.width > 2:
                sums[slots.labels[slot]] += slots.amounts[slot, WEIGHT]
            else:
                moment += slots.amounts[slot, MOMENT]
            position += np.uint64(1)
            if position == size or entries[position] & 1:
                break
        if node.width == 2:
            sums[0], sums[1] = weight - moment * node.by_class, moment
        runs.weights[n_runs], runs.counts[n_runs], runs.ends[n_runs] = weight, count, position
        n_runs += 1
    return n_runs


@step(inline=True)
def value_at(listing: Listing, position: int) -> float:
    return cell(listing.cells, listing.rows[slot_of(listing.entries[position])], listing.column)


@step
def plan_levels(listing: Listing, runs: Runs, gain: float, n_runs: int) -> Split:
    """The split of a category whose runs have their branches."""
    n_branches = 0
    for run in range(n_runs):
        runs.keys[run] = value_at(listing, runs.ends[run] - 1)
        n_branches = max(n_branches, runs.branches[run] + 1)
    has_missing = listing.n_known < len(listing.entries)
    return Split(listing.number, gain, n_runs, n_runs - has_missing, n_branches, has_missing)


@step
def plan_cut(
    listing: Listing, runs: Runs, gain: float, position: int, missing_branch: int
) -> Split:
    """The split of a scale in two, with so many of the known values on the left."""
    n_known, size = listing.n_known, len(listing.entries)
    runs.keys[0] = np.inf
    if position < n_known:
        runs.keys[0] = threshold_between(
            value_at(listing, position - 1), value_at(listing, position)
        )
    runs.ends[0], runs.ends[1], runs.ends[2] = position, n_known, size
    runs.branches[0], runs.branches[1], runs.branches[2] = 0, 1, missing_branch
    return Split(listing.number, gain, 3, 1, 2, n_known < size)
