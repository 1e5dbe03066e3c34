"""ID3's choice of split: a branch for each value of the column that gains most information."""

from orebody.runtime.compiling import signed, step
from orebody.trees.growing.nodes import listing_of
from orebody.trees.growing.plans import plan_levels, sum_runs
from orebody.trees.growing.scans import information
from orebody.trees.growing.workspace import (
    COUNT_SLACK,
    NO_SPLIT,
    Job,
    Node,
    Runs,
    Slots,
    Split,
    Store,
)


@step
def best_by_gain(job: Job, store: Store, slots: Slots, runs: Runs, node: Node) -> Split:
    """Every column is a category here, and missing is one more of its values."""
    best, best_gain = signed(0), -1.0
    for number in range(len(job.columns)):
        listing = listing_of(job, store, node, number)
        gain, n_large = node.impurity, 0
        for run in range(sum_runs(listing.entries, slots, node, runs) if listing.n_known else 0):
            gain -= information(runs.sums[run, : node.width], slots.xlogx)
            n_large += runs.counts[run] + COUNT_SLACK >= job.limits.min_leaf
        if n_large >= 2 and (gain > best_gain + node.tolerance or best_gain < 0):
            best, best_gain = number, max(gain, 0.0)
    if best_gain < 0 or best_gain + node.tolerance < job.limits.min_gain:
        return NO_SPLIT
    listing = listing_of(job, store, node, best)
    n_runs = sum_runs(listing.entries, slots, node, runs)
    for run in range(n_runs):
        runs.branches[run] = run
    return plan_levels(listing, runs, best_gain, n_runs)
