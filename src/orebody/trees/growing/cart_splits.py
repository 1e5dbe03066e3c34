"""CART's choice of split: the two-way test that takes most off the impurity."""

from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.trees.growing.dealing import copy_into
from orebody.trees.growing.nodes import close_node, has_work, listing_of, open_node
from orebody.trees.growing.plans import plan_cut, plan_levels, sum_runs
from orebody.trees.growing.scans import (
    Cut,
    cut_by_entropy,
    cut_by_gini,
    cut_by_variance,
    window_of,
)
from orebody.trees.growing.subsets import FEW_LEVELS, best_subset, gain_by_chance
from orebody.trees.growing.workspace import (
    ENTROPY,
    GINI,
    NO_SPLIT,
    Job,
    Limits,
    Listing,
    Node,
    Runs,
    Slots,
    Space,
    Split,
    Store,
)


@kernel
def grow_cart(job: Job, space: Space, stop: Array) -> None:
    # Taking a field in the loop would count a reference to each of its arrays at every node.
    store, slots, runs, log = space.store, space.slots, space.runs, space.log
    spare, most_branches = space.moves.spare, len(runs.ends)
    while has_work(log, most_branches, job.task_size, stop):
        node = open_node(job, store, slots, log)
        split = _best_split(job, store, slots, runs, spare, node) if node.width else NO_SPLIT
        close_node(job, space, node, split)


@step
def _best_split(
    job: Job, store: Store, slots: Slots, runs: Runs, spare: Array, node: Node
) -> Split:
    best, best_gain, best_place = signed(0), -1.0, (0, 0)
    for number in range(len(job.columns)):
        listing = listing_of(job, store, node, number)
        if not listing.n_known:
            continue
        if listing.n_levels:
            n_runs = sum_runs(listing.entries, slots, node, runs)
            gain, place = best_subset(runs, n_runs, slots, node, job.limits), (0, 0)
            if job.limits.chance_share and listing.n_levels > FEW_LEVELS and gain > best_gain:
                by_chance = gain_by_chance(n_runs, slots, node, job.limits.criterion)
                gain -= job.limits.chance_share * by_chance
        else:
            gain, place = _part_scale(listing, slots, spare, node, job.limits, best_gain)
        if gain > best_gain + node.tolerance or best_gain < 0 <= gain:
            best, best_gain, best_place = number, gain, place
    if best_gain < 0 or best_gain + node.tolerance < job.limits.min_gain:
        return NO_SPLIT
    listing = listing_of(job, store, node, best)
    if not listing.n_levels:
        return plan_cut(listing, runs, best_gain, *best_place)
    n_runs = sum_runs(listing.entries, slots, node, runs)
    return plan_levels(listing, runs, best_subset(runs, n_runs, slots, node, job.limits), n_runs)


@step(inline=True)
def _part_scale(
    listing: Listing, slots: Slots, spare: Array, node: Node, limits: Limits, rival: float
) -> tuple[float, tuple[int, int]]:
    """The gain, with the number of known values on the left and the branch of the missing ones.

    Those are tried on the right, where they may be alone, and then on the left. A cut that
    gains no more than the `rival` may be overlooked.
    """
    entries, n_missing = listing.entries, node.size - listing.n_known
    cut = _best_cut(entries, slots, node, limits, rival)
    if n_missing:
        turned = spare[: node.size]
        copy_into(turned[:n_missing], entries[listing.n_known :])
        copy_into(turned[n_missing:], entries)
        turned[n_missing] ^= 1  # missing values alone have been tried
        other = _best_cut(turned, slots, node, limits, max(rival, cut.gain))
        if other.position and (other.gain > cut.gain + node.tolerance or not cut.position):
            return max(other.gain, 0.0), (other.position - n_missing, 0)
    return (max(cut.gain, 0.0) if cut.position else -1.0), (cut.position, 1)


@step
def _best_cut(entries: Array, slots: Slots, node: Node, limits: Limits, rival: float) -> Cut:
    window = window_of(entries, slots, limits.min_leaf)
    if limits.criterion == ENTROPY:
        return cut_by_entropy(entries, slots, slots.totals[: node.width], window, node)
    if node.width > 2:
        return cut_by_gini(entries, slots, window, node)
    factor = 2 if limits.criterion == GINI else 1
    cut = cut_by_variance(entries, slots, window, node, rival / factor)
    return Cut(cut.position, factor * cut.gain, cut.left_weight, cut.n_tried)
