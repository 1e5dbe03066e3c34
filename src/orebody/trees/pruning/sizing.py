"""Choosing how far to prune a CART tree, from its loss on rows that it was not grown on."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn.utils import check_random_state

from orebody.data.table import Matrix
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError
from orebody.runtime.limits import whole_number
from orebody.trees.pruning.cost_complexity import collapse_alphas, sum_over_splits
from orebody.trees.pruning.losses import Loss
from orebody.trees.structures.tree import Tree
from orebody.trees.training import Training

Fold = Callable[[], tuple[Array, Array]]
"""Gives the share of each row that a tree is grown on, and the share that it is tested on."""


class HeldOut(NamedTuple):
    """Rows to test a tree on."""

    matrix: Matrix
    target: Array
    weights: Array
    frequencies: Array
    shares: Array  # how much of each row is held out


class Trial(NamedTuple):
    """A tree's loss on held-out rows, and how each of its splits changes that."""

    alphas: Array  # where splits go, for each unit of weight that the tree was grown on
    changes: Array  # for the splits of each, their change to the sums of losses and their squares
    at_root: Array  # those two sums with no split, then the weight and the number of the rows


def folds_of(cv: Any, training: Training, X: Any, y: Any, random_state: Any) -> list[Fold]:
    """The folds that `cv` asks for: a number of them, a splitter, or pairs of row numbers."""
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        return _random_folds(whole_number("cv", cv, least=2), training, random_state)

    def shares(pair: Any) -> tuple[Array, Array]:
        rows = np.arange(len(training.given))
        try:
            grown_on, tested_on = (np.bincount(rows[part], minlength=len(rows)) for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"Each fold of cv must be two lists of row numbers: {error}."
            ) from error
        return grown_on[training.given], tested_on[training.given]

    folds: list[Fold] = [
        partial(shares, pair) for pair in (cv.split(X, y) if hasattr(cv, "split") else cv)
    ]
    if not folds:
        raise InputError("cv gave no folds. A generator of folds can be used only once.")
    return folds


def try_out(tree: Tree, loss: Loss, held_out: HeldOut, n_jobs: int | None = 1) -> Trial:
    """Add up the loss of the held-out rows at every node on their way."""
    rows = np.flatnonzero(held_out.shares)
    nodes = tree.apply(held_out.matrix, n_jobs, rows)
    target, shares = held_out.target[rows], held_out.shares[rows]
    weights, frequencies = held_out.weights[rows] * shares, held_out.frequencies[rows] * shares
    amounts = [weights.sum(), frequencies.sum()]
    losses_of = loss.of_rows(tree)
    sums = np.zeros((2, len(tree)))
    while len(nodes):
        losses = weights * losses_of(nodes, target)
        np.add.at(sums[0], nodes, losses)
        np.add.at(sums[1], nodes, losses * losses / frequencies)
        nodes = tree.parents[nodes]
        if nodes.min() < 0:
            going = nodes >= 0
            nodes, target = nodes[going], target[going]
            weights, frequencies = weights[going], frequencies[going]
    below = [np.bincount(tree.parents[1:], one[1:], len(tree)) for one in sums]
    alphas = _unit_alphas(tree, loss)
    distinct, together = np.unique(alphas[alphas > 0], return_inverse=True)
    changes = [np.bincount(together, one[alphas > 0]) for one in below - sums]
    return Trial(distinct, np.array(changes), np.append(sums[:, 0], amounts))


def prune_to_size(
    tree: Tree, loss: Loss, trials: Sequence[Trial], training: Training, standard_errors: float
) -> tuple[Tree, pl.DataFrame]:
    """The smallest subtree whose held-out loss is near the least, and a table of them all."""
    alphas = _unit_alphas(tree, loss)
    candidates = np.unique(alphas)
    # A subtree is the best from its own alpha to the next, and is judged in the middle of that.
    middles = np.append(np.sqrt(candidates[:-1]) * np.sqrt(candidates[1:]), np.inf)
    losses, errors = _held_out_losses(trials, middles)
    best = len(losses) - 1 - losses[::-1].argmin()
    bound = losses[best] + standard_errors * errors[best]
    chosen = np.flatnonzero(losses <= bound + 1e-12 * losses.max())[-1]

    at_root = loss.of_rows(tree)(np.zeros(len(training), np.int64), training.target)
    saved = sum_over_splits(alphas, loss.savings(tree), candidates) / tree.weights[0]
    n_leaves = 1 + sum_over_splits(alphas, tree.splits.n_children - 1, candidates)
    path = {
        "leaves": n_leaves.astype(np.int64),
        "alpha": candidates,
        "training_loss": np.maximum(np.average(at_root, weights=training.weights) - saved, 0),
        "held_out_loss": losses,
        "standard_error": errors,
        "chosen": np.arange(len(candidates)) == chosen,
    }
    return tree.pruned(alphas <= candidates[chosen]), pl.DataFrame(path).reverse()


def _unit_alphas(tree: Tree, loss: Loss) -> Array:
    return collapse_alphas(tree, loss.savings(tree)) / tree.weights[0]


def _held_out_losses(trials: Sequence[Trial], alphas: Array) -> tuple[Array, Array]:
    """The mean loss at each alpha, and its standard error. With no trial, every size ties."""
    if not trials:
        return np.zeros(len(alphas)), np.zeros(len(alphas))
    *at_root, weight, n_rows = np.sum([trial.at_root for trial in trials], axis=0)
    collapses = np.concatenate([trial.alphas for trial in trials])
    changes = np.concatenate([trial.changes for trial in trials], axis=1)
    total, squares = (
        start + sum_over_splits(collapses, change, alphas)
        for start, change in zip(at_root, changes, strict=True)
    )
    spread = np.sqrt(np.maximum(squares - total**2 / n_rows, 0))
    return np.maximum(total, 0) / weight, spread / weight


def _random_folds(n_folds: int, training: Training, random_state: Any) -> list[Fold]:
    """Folds with like shares of each class.

    A whole frequency is so many rows, and they fall into folds one by one.
    """
    if random_state is not None and not isinstance(random_state, np.random.RandomState):
        random_state = whole_number("random_state", random_state, least=0) % 2**32
    random = check_random_state(random_state)
    frequencies = training.frequencies
    if frequencies.max() > 1 and np.array_equal(frequencies, frequencies.astype(np.int64)):
        generator = np.random.default_rng(random.randint(1 << 31))
        drawn = generator.multinomial(frequencies.astype(np.int64), np.full(n_folds, 1 / n_folds))

        def shares(fold: int) -> tuple[Array, Array]:
            tested_on = drawn[:, fold] / frequencies
            return 1 - tested_on, tested_on
    else:
        order = random.permutation(len(training))
        if training.classes is not None:
            order = order[np.argsort(training.target[order], kind="stable")]
        fold_of_row = np.empty(len(order), np.min_scalar_type(n_folds))
        fold_of_row[order] = np.arange(len(order)) % n_folds

        def shares(fold: int) -> tuple[Array, Array]:
            return fold_of_row != fold, fold_of_row == fold

    return [partial(shares, fold) for fold in range(min(n_folds, round(frequencies.sum())))]
