"""C4.5's error-based pruning, with subtree raising (Quinlan, 1993).

A leaf's errors on new rows are estimated by the upper confidence limit of its training errors. From
the leaves up, a subtree gives way to a leaf, or to its own largest branch, if that does no worse.
The same pass stores the branch that serves each node's rows with no value best.
"""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool
from orebody.trees.growing.dealing import copy_into
from orebody.trees.pruning.fractions import STRETCH, Stock, gather, hand_down
from orebody.trees.structures.tree import Tree
from orebody.trees.structures.walking import (
    LEAF,
    NO_BRANCH,
    Cells,
    Splits,
    branch_of,
    cell,
    cells_of,
    child_for,
)
from orebody.trees.training import Training

_NO_WORSE = 0.1 + 1e-6
_SAME_WEIGHT = 1e-6
_VISIT = np.dtype(
    [
        ("own_start", np.int64),  # the node's rows within its parent's stretch
        ("own_end", np.int64),
        ("n_missing", np.int64),  # its rows that have no value for its own split
        ("label", np.int64),
        ("weight", np.float64),
        ("errors", np.float64),  # as estimated for its subtree
        ("gain", np.float64),
        ("right", np.float64),  # the weight of its parent's rows with no value that it gets right
        ("open", np.bool_),  # whether its children have been stacked
        ("reached", np.bool_),  # whether a row has come here in the raising being considered
    ],
    align=True,
)
_NO_ROOM = -1.0


class _Work(NamedTuple):
    cells: Cells
    target: Array
    confidence: float  # the chance that a leaf errs more than is estimated; 0 prunes nothing
    deviate: float  # the normal deviate that is passed with that chance
    raising: bool
    visits: Array  # a _VISIT record for each node
    totals: Array  # for each node, the weight of each class
    trial_totals: Array
    enlarged: Array  # room for the totals of leaves with the rows that a raising would add
    stack: Array


def prune_by_error(tree: Tree, training: Training, confidence: float, raising: bool) -> Tree:
    """The pruned tree, with its class weights and its branches for missing values found anew."""
    room = 4 * len(training)
    while True:
        splits = Splits(*(array.copy() for array in tree.splits))
        work = _work_for(tree, training, confidence, raising)
        stock = _stock_for(tree, training, room)
        with Pool("Pruning", 1) as pool:
            if pool.run(_prune, splits, stock, work, pool.stop):
                return Tree.from_class_weights(splits, work.totals, work.visits["gain"])
        room *= 4


def _work_for(tree: Tree, training: Training, confidence: float, raising: bool) -> _Work:
    visits = np.zeros(len(tree), _VISIT)
    visits["gain"] = tree.gains
    return _Work(
        cells=cells_of(training.matrix),
        target=training.target,
        confidence=confidence,
        deviate=-NormalDist().inv_cdf(confidence or 0.5),
        raising=raising,
        visits=visits,
        totals=np.zeros(tree.values.shape),
        trial_totals=np.zeros(training.n_classes),
        enlarged=np.empty(tree.values.shape),
        stack=np.zeros(len(tree) + 1, np.int64),
    )


def _stock_for(tree: Tree, training: Training, room: int) -> Stock:
    weights, rows = training.weights, np.flatnonzero(training.weights > 0)
    most_levels = max(len(column.levels) for column in training.table.columns)
    stock = Stock(
        rows=np.empty(room, np.uint32),
        weights=np.empty(room),
        stretches=np.zeros(len(tree), STRETCH),
        branches=np.empty(len(rows), np.int32),
        branch_of_level=np.full(most_levels, NO_BRANCH, np.int32),
        spare_rows=np.empty(len(rows), np.uint32),
        spare_weights=np.empty(len(rows)),
    )
    stock.rows[: len(rows)], stock.weights[: len(rows)] = rows, weights[rows]
    stock.stretches["end"][0] = stock.stretches["free"][0] = len(rows)
    return stock


@kernel
def _prune(splits: Splits, stock: Stock, work: _Work, stop: Array) -> bool:
    """Visit each node before its children and after them. Returns False if the stock runs out."""
    n_stacked = 1
    while n_stacked and not stopped(stop):
        node = work.stack[n_stacked - 1]
        visit = work.visits[node]
        if not visit.open:
            if not _open(splits, stock, work, node):
                return False
            for branch in range(splits.n_children[node]):
                work.stack[n_stacked] = splits.first_child[node] + branch
                n_stacked += 1
            if splits.column[node] != LEAF:
                continue
        if not _judge(splits, stock, work, node, work.stack[n_stacked:]):
            return False
        if visit.open:  # a node that has been replaced by a branch is visited again
            visit.open = False
            n_stacked -= 1
    return True


@step(inline=True)
def _open(splits: Splits, stock: Stock, work: _Work, node: int) -> bool:
    """Sum a node's rows, and hand them down to its children. Returns False if there is no room."""
    if not gather(stock, node, work.target, work.totals[node]):
        return False
    visit, first = work.visits[node], splits.first_child[node]
    visit.open = True
    visit.weight, visit.label = _weight_and_label(work.totals[node])
    if splits.column[node] != LEAF:
        visit.n_missing = hand_down(stock, splits, work.cells, node)
        for child in range(first, first + splits.n_children[node]):
            own, below = stock.stretches[child], work.visits[child]
            below.own_start, below.own_end = own.start, own.end
    return True


@step(inline=True)
def _judge(splits: Splits, stock: Stock, work: _Work, node: int, stack: Array) -> bool:
    """Keep a node whose children are done, or make it a leaf, or raise its largest branch."""
    visit = work.visits[node]
    as_leaf = visit.errors = _estimated_errors(work.totals[node], work.confidence, work.deviate)
    if splits.column[node] == LEAF:
        return True
    as_tree, largest = _sum_children(splits, work.visits, node)
    leaf_will_do = work.confidence > 0 and as_leaf <= as_tree + _NO_WORSE
    if not leaf_will_do:
        _choose_missing_branch(splits, stock, work, node)
    as_branch, bound = np.inf, min(as_leaf, as_tree) + 2 * _NO_WORSE
    if work.raising and _may_raise(splits, stock, work, node, largest, bound, stack):
        stock.stretches[largest] = stock.stretches[node]
        as_branch = _errors_below(splits, stock, work, largest, stack)
    if as_branch == _NO_ROOM:
        return False
    if leaf_will_do and as_leaf <= as_branch + _NO_WORSE:
        splits.column[node], splits.n_children[node] = LEAF, 0
    elif as_branch <= as_tree + _NO_WORSE:
        _copy_split(splits, largest, node)
        visit.gain, visit.open = work.visits[largest].gain, False
    else:
        visit.errors = as_tree
    return True


@step(inline=True)
def _sum_children(splits: Splits, visits: Array, node: int) -> tuple[float, int]:
    """Their estimated errors, and the last of the heaviest. An empty one gets the node's class."""
    errors, largest = 0.0, splits.first_child[node]
    for child in range(largest, largest + splits.n_children[node]):
        errors += visits[child].errors
        if visits[child].weight == 0:
            visits[child].label = visits[node].label
        if visits[child].weight > visits[largest].weight - _SAME_WEIGHT:
            largest = child
    return errors, largest


@step(inline=True)
def _may_raise(
    splits: Splits, stock: Stock, work: _Work, node: int, top: int, bound: float, reached: Array
) -> bool:
    """Whether a child's subtree could take its siblings' rows too, and stay within a bound.

    Each row adds to the estimated errors, so the first few usually show that it could not.
    """
    if splits.column[top] == LEAF:
        return False
    at, own = stock.stretches[node], work.visits[top]
    start, n_own = at.start + work.visits[node].n_missing, own.own_end - own.own_start
    errors, n_reached, next_check = own.errors, 0, start + 2 * int(bound - own.errors) + 2
    for place in range(start, at.end - n_own):
        index = place + n_own * (place >= own.own_start)
        row = stock.rows[index]
        leaf = _leaf_by_values(splits, work.cells, top, row)
        if leaf != NO_BRANCH:
            visit = work.visits[leaf]
            if not visit.reached:
                visit.reached, reached[n_reached] = True, leaf
                n_reached += 1
                copy_into(work.enlarged[leaf], work.totals[leaf])
            work.enlarged[leaf, work.target[row]] += stock.weights[index]
        if place >= next_check or place == at.end - n_own - 1:
            errors, next_check = own.errors, 2 * place - start
            for leaf in reached[:n_reached]:
                errors -= work.visits[leaf].errors
                errors += _estimated_errors(work.enlarged[leaf], work.confidence, work.deviate)
            if errors > bound:
                break
    for leaf in reached[:n_reached]:
        work.visits[leaf].reached = False
    return errors <= bound


@step(inline=True)
def _leaf_by_values(splits: Splits, cells: Cells, node: int, row: int) -> int:
    """The leaf that a row gets to from a node, or NO_BRANCH if it lacks a value on the way."""
    while splits.column[node] != LEAF:
        branch = branch_of(splits, node, cell(cells, row, splits.column[node]))
        if branch == NO_BRANCH:
            return NO_BRANCH
        node = splits.first_child[node] + branch
    return node


@step(inline=True)
def _errors_below(splits: Splits, stock: Stock, work: _Work, top: int, stack: Array) -> float:
    """The estimated errors of a subtree on the rows of its stretch."""
    stack[0], n_stacked, errors = top, 1, 0.0
    while n_stacked:
        n_stacked -= 1
        node = stack[n_stacked]
        if not gather(stock, node, work.target, work.trial_totals):
            return _NO_ROOM
        if splits.column[node] == LEAF:
            errors += _estimated_errors(work.trial_totals, work.confidence, work.deviate)
            continue
        hand_down(stock, splits, work.cells, node)
        for branch in range(splits.n_children[node]):
            stack[n_stacked] = splits.first_child[node] + branch
            n_stacked += 1
    return errors


@step
def _estimated_errors(totals: Array, confidence: float, deviate: float) -> float:
    weight, label = _weight_and_label(totals)
    errors = max(weight - totals[label], 0.0)
    if weight == 0 or confidence == 0:
        return errors
    at_least_one = max(errors, 1.0)
    if at_least_one + 0.5 >= weight:
        limit = max(weight, at_least_one)
    else:  # Wilson's upper limit, with a correction for continuity
        rate, square = (at_least_one + 0.5) / weight, deviate * deviate
        spread = deviate * np.sqrt(rate * (1 - rate) * weight + square / 4)
        limit = weight * (rate * weight + square / 2 + spread) / (weight + square)
    if errors >= 1:
        return limit
    with_none = weight * (1 - confidence ** (1 / weight))  # the binomial limit is exact here
    return with_none + errors * (limit - with_none)


@step(inline=True)
def _choose_missing_branch(splits: Splits, stock: Stock, work: _Work, node: int) -> None:
    """Store the branch that gets most rows with no value right, or else the heaviest."""
    start, first = stock.stretches[node].start, splits.first_child[node]
    children = work.visits[first : first + splits.n_children[node]]
    for child in children:
        child.right = 0.0
    for index in range(start, start + work.visits[node].n_missing):
        row = stock.rows[index]
        for branch in range(len(children)):
            leaf = first + branch
            if stock.stretches[leaf].portion:
                while splits.column[leaf] != LEAF:
                    leaf = child_for(splits, leaf, cell(work.cells, row, splits.column[leaf]))
                is_right = work.visits[leaf].label == work.target[row]
                children[branch].right += stock.weights[index] * is_right
    best, most_right, heaviest = 0, -1.0, 0.0
    for branch in range(len(children)):
        weight, right = children[branch].weight, children[branch].right
        ties = right > most_right - _SAME_WEIGHT and weight > heaviest + _SAME_WEIGHT
        if weight and (right > most_right + _SAME_WEIGHT or ties):
            best, most_right, heaviest = branch, right, weight
    splits.missing_branch[node] = best


@step(inline=True)
def _weight_and_label(totals: Array) -> tuple[float, int]:
    weight, commonest = 0.0, 0
    for label in range(len(totals)):
        weight += totals[label]
        commonest = label if totals[label] > totals[commonest] else commonest
    return weight, commonest


@step(inline=True)
def _copy_split(splits: Splits, source: int, node: int) -> None:
    splits.column[node], splits.by_level[node] = splits.column[source], splits.by_level[source]
    splits.first_child[node] = splits.first_child[source]
    splits.n_children[node] = splits.n_children[source]
    splits.first_key[node], splits.n_keys[node] = splits.first_key[source], splits.n_keys[source]
