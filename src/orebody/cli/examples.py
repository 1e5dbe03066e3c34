"""From a table and the name of its target to the examples that a tree learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from orebody.data.cells.text import without_missing
from orebody.data.frames import find_column, find_columns, listed, pick
from orebody.data.identifiers import is_identifier, is_whole, without_identifiers
from orebody.evaluation.leaks import leaking_columns
from orebody.runtime.errors import InputError, counted, notes, warn
from orebody.trees.training import Training

MOST_NUMBERED_CLASSES = 10
"""A target with no more whole numbers than this is taken as classes."""


@dataclass(frozen=True)
class Examples:
    """The rows that have a target."""

    X: pl.DataFrame
    y: pl.Series
    classify: bool
    weights: Any = None

    def positive(self, named: str | None, needed: bool) -> Any:
        """The class of interest: the named one, or the rarer of two, or the rarest if `needed`."""
        if not self.classify:
            if named is not None or needed:
                raise InputError(
                    f'--positive, --gain and --cost are about a class, but "{self.y.name}" holds '
                    "numbers. To take them as classes, add --task classify."
                )
            return None
        if named is not None:
            return _class_named(named, self.y.unique().sort())
        rows = Training.read(self.X[:, :1], self.y, self.weights, classify=True)
        if rows.classes is None or (rows.n_classes != 2 and not needed):
            return None
        rarest = rows.classes.tolist()[rows.rarest_class]
        notes.info(
            f'The positive class is "{rarest}", which has the fewest rows; --positive changes it.'
        )
        return rarest

    def warn_of_leaks(self) -> None:
        for name in leaking_columns(Training.read(self.X, self.y, None, classify=self.classify)):
            warn(
                f'Column "{name}" gives "{self.y.name}" away in many rows. If it would not be '
                "known when you predict, leave it out with --ignore."
            )


def examples_of(
    frame: pl.DataFrame,
    target: str,
    *,
    task: str | None,
    weight: str | None,
    ignore: Sequence[str],
    keep: Sequence[str],
) -> Examples:
    """Choose the rows and columns to learn from, and say what was left out."""
    target = find_column(frame.columns, target)
    apart = {target, *find_columns(frame.columns, [*ignore, *filter(None, [weight])])}
    frame = _with_target(frame, target)
    names = [name for name in frame.columns if name not in apart]
    if not names:
        raise InputError(f'No column is left to predict "{target}" from.')
    X = without_identifiers(pick(frame, names), set(find_columns(frame.columns, keep)) - apart)
    y = frame.get_column(target)
    classify = _holds_classes(y) if task is None else task == "classify"
    if classify and task is None and is_identifier(y):
        raise InputError(
            f'"{target}" has {y.n_unique():,} different values in {len(y):,} rows, which is too '
            "many for classes. If they are numbers, add --type COLUMN=number; to go on all the "
            "same, add --task classify."
        )
    if classify and y.dtype.is_float():
        y = y.cast(pl.Int64) if is_whole(y) else y.cast(pl.String)
    weights = None if weight is None else _weights(frame[find_column(frame.columns, weight)])
    return Examples(X, y, classify, weights)


def _weights(values: pl.Series) -> Any:
    if values.dtype.is_numeric() and not values.has_nulls() and (values >= 0).all():
        return values.to_numpy()
    raise InputError(f'--weight "{values.name}" must hold numbers: 0 or more, in every row.')


def _with_target(frame: pl.DataFrame, target: str) -> pl.DataFrame:
    values = frame.get_column(target)
    if values.dtype == pl.String:
        values = _without_non_answers(values)
    present = (values.fill_nan(None) if values.dtype.is_float() else values).is_not_null()
    if present.sum() < 2:
        raise InputError(f'A tree needs at least two rows that have a value of "{target}".')
    if not present.all():
        warn(f'Left out {counted(int((~present).sum()), "row")} with no value of "{target}".')
    return frame.filter(present)


def _without_non_answers(labels: pl.Series) -> pl.Series:
    """Beside yes and no, NA is no answer. Beside other classes it may be one, such as a region."""
    answers = without_missing(labels)
    doubtful = labels.filter(answers.is_null()).drop_nulls().unique().sort()
    if doubtful.is_empty():
        return labels
    if answers.count() and answers.str.to_lowercase().is_in(["yes", "no", "y", "n"]).all():
        return answers
    warn(
        f'"{labels.name}" has {listed(doubtful)} among its classes. If that means no value, leave '
        "those rows out with --where."
    )
    return labels


def _holds_classes(y: pl.Series) -> bool:
    if y.dtype.is_temporal():
        raise InputError(f'"{y.name}" holds dates or times. A tree predicts a class or a number.')
    if not y.dtype.is_numeric():
        return True
    n_values = y.n_unique()
    classify = n_values <= 2 or (n_values <= min(MOST_NUMBERED_CLASSES, len(y) / 2) and is_whole(y))
    if classify and n_values > 2:
        notes.info(
            f'"{y.name}" has {n_values} values, which are taken as classes; --task regress '
            "predicts it as a number."
        )
    return classify


def _class_named(named: str, classes: pl.Series) -> Any:
    for spell in (str, lambda label: str(label).casefold()):
        matches = [label for label in classes if spell(label) == spell(named.strip())]
        if len(matches) == 1:
            return matches[0]
    raise InputError(f'--positive is "{named}", but the classes are {listed(classes)}.')
