"""The life of a node: opened, searched by a learner, and closed as a leaf or with children."""

import numpy as np

from orebody.runtime.compiling import Array, step
from orebody.runtime.intrinsics import fetch_add, stopped
from orebody.trees.growing.dealing import clear, copy_into, deal_lists, deal_slots, slot_of
from orebody.trees.growing.scans import information
from orebody.trees.growing.workspace import (
    CONSTANT,
    COUNT_SLACK,
    ENTROPY,
    MOMENT,
    SHARED,
    SQUARED_ERROR,
    WEIGHT,
    Job,
    Listing,
    Log,
    Moves,
    Node,
    Runs,
    Slots,
    Space,
    Split,
    Store,
)
from orebody.trees.structures.walking import LEAF, cell

_TIE = 1e-11
_LEAST_WEIGHT = 1e-300
"""Dealing takes a portion of 0 to mean a branch with no slots, so none may round to that."""


@step(inline=True)
def has_work(log: Log, most_branches: int, task_size: int, stop: Array) -> bool:
    """Whether to go on, and not return for more room, for sharing out, or for good."""
    at = log.counters[0]
    if at.n_waiting == 0 or at.room_wanted or stopped(stop):
        return False
    if at.n_finished == len(log.finished) or at.n_keys + most_branches > len(log.keys):
        return False
    if at.n_waiting + most_branches > len(log.waiting):
        return False
    last = log.waiting[at.n_waiting - 1]
    if at.n_finished == 0 or last.start + last.size - log.waiting[0].start < 2 * task_size:
        return True
    total = largest = 0
    for index in range(at.n_waiting):
        total += log.waiting[index].size
        largest = max(largest, log.waiting[index].size)
    return total < 2 * task_size or 4 * (total - largest) < task_size


@step(inline=True)
def open_node(job: Job, store: Store, slots: Slots, log: Log) -> Node:
    """Gather the rows of the last node waiting, and say whether it may be split."""
    limits = job.limits
    waiting = log.waiting[log.counters[0].n_waiting - 1]
    start, size = waiting.start, waiting.size
    rows = store.rows[start : start + size]
    weight, count = _gather(job.weights, job.counts, rows, store.fractions[start:], slots)
    totals = log.totals[log.counters[0].n_finished]
    by_class = limits.criterion != SQUARED_ERROR
    if not by_class:
        width, impurity = _sum_numbers(job.numbers, rows, slots, weight, totals)
    else:
        width, impurity = _sum_classes(job.classes, rows, slots, weight, totals)
        if limits.criterion == ENTROPY:
            impurity = information(slots.totals[:width], slots.xlogx)
    too_small = count + COUNT_SLACK < max(limits.min_split, 2 * limits.min_leaf)
    if width < 2 or too_small or waiting.depth >= limits.max_depth:
        width = 0
    return Node(
        start, start + size, size, weight, count, impurity, width, by_class, _TIE * impurity
    )


@step(inline=True)
def listing_of(job: Job, store: Store, node: Node, number: int) -> Listing:
    entries, rows = store.lists[number, node.start : node.end], store.rows[node.start : node.end]
    column, n_known = job.columns[number], 0
    if entries[0] != CONSTANT:
        last_run = node.size - 1
        while not entries[np.uint64(last_run)] & 1:
            last_run -= 1
        n_known = node.size
        if last_run == 0:
            entries[0], n_known = CONSTANT, 0
        elif job.has_gaps[number]:
            last_value = cell(job.cells, rows[slot_of(entries[last_run])], column)
            n_known = last_run if np.isnan(last_value) else node.size
    return Listing(number, entries, n_known, job.n_levels[number], rows, job.cells, column)


@step(inline=True)
def close_node(job: Job, space: Space, node: Node, split: Split) -> None:
    """Log the node, and put its children in its place. If they do not fit, ask for room."""
    log, at = space.log, space.log.counters[0]
    waiting, finished = log.waiting[at.n_waiting - 1], log.finished[at.n_finished]
    finished.id, finished.n_children, finished.n_keys = waiting.id, split.n_branches, split.n_keys
    finished.column, finished.gain = LEAF, max(min(split.gain, node.impurity), 0.0)
    if split.n_branches:
        entries = space.store.lists[split.list_index, node.start : node.end]
        marked = _mark(entries, space.slots.amounts, space.runs, split, space.moves)
        missing_branch, n_shared, size = marked
        if node.start + size > space.room:
            at.room_wanted = size - node.size
            return
        finished.column, finished.missing_branch = job.columns[split.list_index], missing_branch
        finished.first_child = fetch_add(job.n_ids, split.n_branches)
        depth = waiting.depth + 1
        deal_slots(space.store, space.moves, node, split.n_branches, n_shared)
        if depth < job.limits.max_depth:
            deal_lists(space.store.lists, space.moves, node, split.n_branches, n_shared)
        _log_keys(log, space.runs, split.n_keys)
        for branch in range(split.n_branches):
            child = log.waiting[at.n_waiting - 1 + branch]
            child.id, child.depth = finished.first_child + branch, depth
            child.start = node.start + space.moves.starts[branch]
            child.size = space.moves.starts[branch + 1] - space.moves.starts[branch]
    at.n_waiting += split.n_branches - 1
    at.n_finished += 1


@step(inline=True)
def _gather(
    weights: Array, counts: Array, rows: Array, fractions: Array, slots: Slots
) -> tuple[float, float]:
    """Fill in each slot's weight and count, and return their sums."""
    weight = count = 0.0
    for slot in range(len(rows)):
        fraction = fractions[slot] if len(fractions) else 1.0
        own_weight = weights[rows[slot]] * fraction if len(weights) else fraction
        own_count = counts[rows[slot]] * fraction if len(counts) else own_weight
        slots.amounts[slot, WEIGHT], slots.amounts[slot, slots.count_at] = own_weight, own_count
        weight += own_weight
        count += own_count
    return weight, count


@step(inline=True)
def _sum_numbers(
    target: Array, rows: Array, slots: Slots, weight: float, totals: Array
) -> tuple[int, float]:
    """The width and the squared error. Sums are taken from a value of the node, to keep digits."""
    origin, offset = target[rows[0]], 0.0
    for slot in range(len(rows)):
        offset += slots.amounts[slot, WEIGHT] * (target[rows[slot]] - origin)
    offset /= weight
    error = 0.0
    for slot in range(len(rows)):
        distance = target[rows[slot]] - origin - offset
        slots.amounts[slot, MOMENT] = slots.amounts[slot, WEIGHT] * distance
        error += slots.amounts[slot, MOMENT] * distance
    totals[0], totals[1] = weight, origin + offset
    slots.totals[0], slots.totals[1] = weight, 0.0
    return (2 if error > 0 else 0), error


@step(inline=True)
def _sum_classes(
    target: Array, rows: Array, slots: Slots, weight: float, totals: Array
) -> tuple[int, float]:
    """The number of classes present, which are numbered afresh, and the Gini impurity."""
    clear(totals)
    for slot in range(len(rows)):
        totals[np.uint32(target[rows[slot]])] += slots.amounts[slot, WEIGHT]
    width, impurity, renumbered = 0, 0.0, slots.left
    for label in range(len(totals)):
        renumbered[label] = width
        if totals[label] > 0:
            slots.totals[width] = totals[label]
            impurity += totals[label] * (weight - totals[label]) / weight
            width += 1
    for slot in range(len(rows) if width > 1 else 0):
        number = renumbered[np.uint32(target[rows[slot]])]
        if width == 2:
            slots.amounts[slot, MOMENT] = slots.amounts[slot, WEIGHT] * number
        else:
            slots.labels[slot] = np.uint32(number)
    return width, impurity


@step(inline=True)
def _mark(
    entries: Array, amounts: Array, runs: Runs, split: Split, moves: Moves
) -> tuple[int, int, int]:
    """Give each slot its branch.

    Returns the branch for missing values, how many slots are shared, and how many are needed.
    """
    portions = moves.portions[: split.n_branches]
    clear(portions)
    start, n_shared, own_weight = 0, 0, 0.0
    for run in range(split.n_runs):
        branch, weight = runs.branches[run], 0.0
        for entry in entries[start : runs.ends[run]]:
            moves.branches[slot_of(entry)] = branch
            weight += amounts[slot_of(entry), WEIGHT]
        if branch == SHARED:
            n_shared = runs.ends[run] - start
        elif start < runs.ends[run]:
            portions[branch] += max(weight, _LEAST_WEIGHT)
            own_weight += max(weight, _LEAST_WEIGHT)
        start = runs.ends[run]
    heaviest, n_filled = 0, 0
    for branch in range(len(portions)):
        if portions[branch]:
            portions[branch] = max(portions[branch] / own_weight, _LEAST_WEIGHT)
            n_filled += 1
        if portions[branch] > portions[heaviest] * (1 + _TIE):
            heaviest = branch
    has_own_branch = split.has_missing and not n_shared
    missing_branch = runs.branches[split.n_runs - 1] if has_own_branch else heaviest
    return missing_branch, n_shared, len(entries) + n_shared * (n_filled - 1)


@step(inline=True)
def _log_keys(log: Log, runs: Runs, n_keys: int) -> None:
    at = log.counters[0]
    copy_into(log.keys[at.n_keys : at.n_keys + n_keys], runs.keys)
    copy_into(log.key_branch[at.n_keys : at.n_keys + n_keys], runs.branches)
    at.n_keys += n_keys
