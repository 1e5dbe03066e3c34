"""Which rows a learner is fitted on, and which it is tested on."""

import warnings
from typing import Any

import numpy as np
from sklearn.model_selection import (
    GroupKFold,
    GroupShuffleSplit,
    KFold,
    StratifiedKFold,
    train_test_split,
)

from orebody.data.table import series_from_array
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, counted
from orebody.runtime.limits import number_between, whole_number
from orebody.trees.training import Training

Fold = tuple[Array, Array]
"""The positions of the rows to fit on, and of those to test on."""


def group_codes(groups: Any, rows: Training) -> Array | None:
    """A number for the group of each row that was given, in the order of the labels."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape != rows.given.shape:
        raise InputError(f"groups must have a label for each of {counted(len(rows.given), 'row')}.")
    values = series_from_array("", labels)
    if values.has_nulls() or (values.dtype.is_float() and values.is_nan().any()):
        raise InputError("groups has missing labels. Give each such row a label of its own.")
    return values.rank("dense").to_numpy()


def random_folds(
    rows: Training, n_folds: Any, groups: Array | None, random_state: Any
) -> list[Fold]:
    """Shuffled folds of whole groups, or else with like shares of the larger classes."""
    n_units, in_words = _units(rows, groups)
    if whole_number("cv", n_folds, least=2) > n_units:
        raise InputError(f"Cannot make {n_folds:,} folds (cv) from {in_words}.")
    if groups is not None:
        by_group = GroupKFold(n_folds, shuffle=True, random_state=random_state)
        return list(by_group.split(rows.target, groups=groups[rows.given]))
    stratified = rows.n_classes and np.bincount(rows.target).max() >= n_folds
    kind = StratifiedKFold if stratified else KFold
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The least populated class|The number of unique classes")
        splitter = kind(n_folds, shuffle=True, random_state=random_state)
        return list(splitter.split(rows.target, rows.target))


def hold_out(rows: Training, test_size: Any, groups: Array | None, random_state: Any) -> list[Fold]:
    """One random share of the rows, or of the groups, to test on."""
    n_units, in_words = _units(rows, groups)
    n_tested = round(number_between("test_size", test_size, 0, 1) * n_units)
    if not 0 < n_tested < n_units:
        raise InputError(
            f"test_size={test_size} of {in_words} leaves none to "
            f"{'fit' if n_tested else 'test'} on. Give a share such as 0.3."
        )
    if groups is not None:
        by_group = GroupShuffleSplit(1, test_size=n_tested, random_state=random_state)
        return list(by_group.split(rows.target, groups=groups[rows.given]))
    fits_each_class = 0 < rows.n_classes <= min(n_tested, len(rows) - n_tested)
    stratified = fits_each_class and np.bincount(rows.target).min() > 1
    fitted_on, tested_on = train_test_split(
        np.arange(len(rows)),
        test_size=n_tested,
        stratify=rows.target if stratified else None,
        random_state=random_state,
    )
    return [(np.sort(fitted_on), np.sort(tested_on))]


def given_folds(rows: Training, cv: Any, X: Any, y: Any, groups: Array | None) -> list[Fold]:
    """The folds of a splitter, or of pairs of row numbers, less the rows of weight 0."""
    positions = np.where(rows.given, np.cumsum(rows.given) - 1, -1)
    if hasattr(cv, "split"):
        try:
            cv = list(cv.split(X, y) if groups is None else cv.split(X, y, groups))
        except ValueError as error:
            raise InputError(f"cv cannot split these rows: {error}") from error
    elif groups is not None:
        raise InputError("Pairs of row numbers are folds already. Leave out groups.")
    folds = []
    for pair in cv:
        try:
            fitted_on, tested_on = (positions[part][rows.given[part]] for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise InputError("Each fold of cv must be a pair of lists of row numbers.") from error
        if len(fitted_on) and len(tested_on):
            folds.append((fitted_on, tested_on))
    if not folds:
        raise InputError("cv gave no fold with rows both to fit on and to test on.")
    return folds


def _units(rows: Training, groups: Array | None) -> tuple[int, str]:
    """How many rows or groups there are to deal out, and that in words."""
    n_units = len(rows) if groups is None else len(np.unique(groups[rows.given]))
    return n_units, counted(n_units, "row" if groups is None else "group")
