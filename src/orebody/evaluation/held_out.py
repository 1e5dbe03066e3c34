"""`evaluate`: fit a learner on some rows, and predict the others."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.utils.validation import has_fit_parameter

from orebody.data.frames import is_pandas
from orebody.data.table import as_rows, series_from_array
from orebody.evaluation.folds import Fold, given_folds, group_codes, hold_out, random_folds
from orebody.evaluation.measures import measure_classes, measure_numbers
from orebody.evaluation.sizes import errors_by_depth, pooled
from orebody.evaluation.verdicts import Comparison, Evaluation
from orebody.runtime.compiling import Array
from orebody.runtime.errors import DataWarning, InputError, notes
from orebody.runtime.progress import ProgressBar
from orebody.trees.models.model import Model
from orebody.trees.training import Training, class_position, encode_target

DEFAULT_FOLDS = 10


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    test_size: float | None = None,
    groups: Any = None,
    positive: Any = None,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> Any:
    """Measure a learner on rows that it was not fitted on, and return an `Evaluation`.

    Parameters
    ----------
    model : an estimator, or a list or dict of them
        Copies are fitted, so it stays as it is. Several are tried on the same folds, and give a
        `Comparison`.
    cv : a number of folds, a splitter, pairs of row numbers, or "prefit"
        Ten folds by default. "prefit" tests a fitted model on all of these rows.
    test_size : float
        In place of folds: the share of the rows to hold out.
    groups : a label for each row
        Rows with one label, such as a customer's, are held out together. A splitter is given them.
    positive : a class
        The class that gains and profit are about. By default the model's, or else the rarest.

    Examples
    --------
    >>> from orebody import CARTClassifier
    >>> ages = np.arange(20, 60).repeat(5)
    >>> found = evaluate(CARTClassifier(), ages.reshape(-1, 1), ages >= 50, cv=5)
    >>> found.accuracy, found.baseline
    (1.0, 0.75)
    """
    several = isinstance(model, Mapping | list | tuple)
    learners = _by_name(model if several else [model])
    classify = _all_classify(list(learners.values()))
    rows = Training.read(X, y, sample_weight, classify=classify)
    if positive is not None and not classify:
        raise InputError("positive names a class, but a regressor predicts numbers.")
    method, folds = _plan(rows, X, y, cv, test_size, group_codes(groups, rows), random_state)
    if not len(folds[0][0]) and classify:
        rows = _with_classes_of(list(learners.values()), rows)
    trial = _Trial(X if is_pandas(X) else as_rows(X), rows, method, folds)
    found = {name: trial.judge(name, learner, positive) for name, learner in learners.items()}
    return Comparison(found) if several else found.popitem()[1]


def _by_name(models: Mapping[str, Any] | Sequence[Any]) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    for spell in (lambda model: type(model).__name__, repr):
        if len(named := {spell(model): model for model in models}) == len(models):
            return named
    return {f"{type(model).__name__} {place}": model for place, model in enumerate(models, 1)}


def _all_classify(models: list[Any]) -> bool:
    """True for classifiers and false for regressors. Anything else is refused."""
    are_estimators = all(
        hasattr(one, "__sklearn_tags__") and not isinstance(one, type) for one in models
    )
    if models and are_estimators:
        for is_kind in (is_classifier, is_regressor):
            if all(map(is_kind, models)):
                return is_kind is is_classifier
    raise InputError(
        "evaluate takes a classifier or a regressor, such as CARTClassifier(), or several of one "
        "of those kinds."
    )


def _plan(
    rows: Training,
    X: Any,
    y: Any,
    cv: Any,
    test_size: float | None,
    groups: Array | None,
    random_state: Any,
) -> tuple[str, list[Fold]]:
    """The method in words, and its folds. A fold with no rows to fit on tests a fitted model."""
    if test_size is not None:
        if cv is not None:
            raise InputError("Give cv (folds) or test_size (a share to hold out), not both.")
        folds = hold_out(rows, test_size, groups, random_state)
        return f"holding out {test_size:.0%} of the {'rows' if groups is None else 'groups'}", folds
    if isinstance(cv, str) and cv == "prefit":
        return "testing the fitted model", [(np.arange(0), np.arange(len(rows)))]
    if isinstance(cv, str) or not (hasattr(cv, "split") or np.iterable(cv)):
        folds = random_folds(rows, DEFAULT_FOLDS if cv is None else cv, groups, random_state)
    else:
        folds = given_folds(rows, cv, X, y, groups)
    return f"{len(folds)}-fold cross-validation", folds


def _with_classes_of(fitted: list[Any], rows: Training) -> Training:
    """The rows, with room for the classes that fitted models know and these rows lack."""
    assert rows.classes is not None
    try:
        classes = np.unique(np.concatenate([rows.classes, *(one.classes_ for one in fitted)]))
    except (AttributeError, TypeError) as error:
        raise InputError('cv="prefit" needs a model that was fitted on such classes.') from error
    return replace(
        rows, classes=classes, target=np.searchsorted(classes, rows.classes)[rows.target]
    )


class _Outcome(NamedTuple):
    """What one fold gave."""

    predicted: Array  # positions in the classes, or numbers
    probabilities: Array  # a column for each class
    guessed: Array  # what is predicted with no model: the commonest class, or the mean
    fit_seconds: float | None
    predict_seconds: float
    n_leaves: int | None
    by_depth: Array | None


def _pooled_probabilities(outcomes: list[_Outcome]) -> Array:
    """The probabilities of all the folds, in which the trees of one leaf tie.

    Such a tree gives the shares of its training rows, so a class is least likely in the very fold
    that holds most of it. Ranked by that, the rows would seem to come out worse than by chance.
    """
    flat = [one.probabilities[0] for one in outcomes if one.n_leaves == 1]
    tied = np.mean(flat, axis=0) if flat else None
    return np.concatenate(
        [
            np.full_like(one.probabilities, tied) if one.n_leaves == 1 else one.probabilities
            for one in outcomes
        ]
    )


@contextmanager
def _quietly() -> Iterator[None]:
    """With no warnings or notes: a value that one fold lacks says nothing about the data."""

    def refuse(_note: object) -> bool:
        return False

    notes.addFilter(refuse)
    try:
        with warnings.catch_warnings(action="ignore", category=DataWarning):
            yield
    finally:
        notes.removeFilter(refuse)


@dataclass(frozen=True)
class _Trial:
    """Rows and folds on which learners are tried."""

    X: Any
    rows: Training
    method: str
    folds: list[Fold]

    def judge(self, name: str, learner: Any, positive: Any) -> Evaluation:
        rows = self.rows
        position = self._positive_position(learner, positive)
        outcomes = self._try_folds(name, learner)
        tested = np.concatenate([tested_on for _, tested_on in self.folds])
        actual, weights = rows.target[tested], rows.frequencies[tested]
        predicted, _, guessed, *of_each_fold, by_depth = zip(*outcomes, strict=True)
        held_out = actual, np.concatenate(predicted), np.concatenate(guessed), weights
        if rows.classes is None:
            measured = measure_numbers(*held_out)
        else:
            measured = measure_classes(*held_out, _pooled_probabilities(outcomes))
            measured["classes"] = series_from_array("class", rows.classes)
            measured["positive"] = measured["classes"][position]
        fit_seconds, predict_seconds, n_leaves = (
            None if None in figures else float(np.median(figures)) for figures in of_each_fold
        )
        return Evaluation(
            learner=name,
            target=rows.target_name,
            method=self.method,
            n_rows=float(weights.sum()),
            n_all_rows=float(rows.frequencies.sum()),
            fit_seconds=fit_seconds,
            predict_seconds=predict_seconds,
            n_leaves=n_leaves,
            error_by_size=pooled(by_depth, root=rows.classes is None),
            **measured,
        )

    def _positive_position(self, learner: Any, positive: Any) -> int:
        if self.rows.classes is None:
            return 0
        if positive is None and isinstance(learner, Model):
            positive = getattr(learner, "positive_", getattr(learner, "positive", None))
        if positive is not None:
            return class_position("positive", positive, self.rows.classes)
        return self.rows.rarest_class

    def _try_folds(self, name: str, learner: Any) -> list[_Outcome]:
        """One fold after another, so that each has all the threads and its timing is true."""
        outcomes: list[_Outcome] = []
        manner = _quietly() if len(self.folds[0][0]) else nullcontext()
        with closing(ProgressBar(f"Testing {name}")) as bar, manner:
            for fold in self.folds:
                outcomes.append(self._try_fold(learner, *fold))
                bar.update(len(outcomes) / len(self.folds))
        return outcomes

    def _try_fold(self, learner: Any, fitted_on: Array, tested_on: Array) -> _Outcome:
        rows, X_test = self.rows, self._features(tested_on)
        model, fit_seconds = self._fit(learner, fitted_on) if len(fitted_on) else (learner, None)
        started = time.perf_counter()
        answers = np.asarray(model.predict(X_test))
        predict_seconds = time.perf_counter() - started
        predicted = encode_target(series_from_array("", answers), rows.classes)
        actual, weights = rows.target[tested_on], rows.frequencies[tested_on]
        return _Outcome(
            predicted=predicted,
            probabilities=self._probabilities(model, X_test, predicted),
            guessed=np.full(
                len(tested_on), self._guess(fitted_on if len(fitted_on) else tested_on)
            ),
            fit_seconds=fit_seconds,
            predict_seconds=predict_seconds,
            n_leaves=model.get_n_leaves() if hasattr(model, "get_n_leaves") else None,
            by_depth=errors_by_depth(model, X_test, actual, weights, rows.classes),
        )

    def _fit(self, learner: Any, positions: Array) -> tuple[Any, float]:
        rows, X = self.rows, self._features(positions)
        y: Any = rows.target[positions]
        if rows.classes is not None:
            is_ours = isinstance(learner, Model)
            y = (series_from_array("", rows.classes) if is_ours else rows.classes)[y]
        options = {}
        if (rows.frequencies != 1).any():
            if not has_fit_parameter(learner, "sample_weight"):
                raise InputError(f"{type(learner).__name__} takes no sample_weight.")
            options["sample_weight"] = rows.frequencies[positions]
        model = clone(learner)
        started = time.perf_counter()
        model.fit(X, y, **options)
        return model, time.perf_counter() - started

    def _features(self, positions: Array) -> Any:
        numbers = np.flatnonzero(self.rows.given)[positions]
        return self.X.iloc[numbers] if is_pandas(self.X) else self.X[numbers]

    def _guess(self, positions: Array) -> Any:
        target, weights = self.rows.target[positions], self.rows.frequencies[positions]
        if self.rows.classes is None:
            return np.average(target, weights=weights)
        return np.bincount(target, weights).argmax()

    def _probabilities(self, model: Any, X_test: Any, predicted: Array) -> Array:
        """A fold may lack a rare class, which then has no probability."""
        probabilities = np.zeros((len(predicted), self.rows.n_classes))
        if self.rows.classes is None:
            return probabilities
        if hasattr(model, "predict_proba"):
            known = encode_target(series_from_array("", model.classes_), self.rows.classes)
            probabilities[:, known] = model.predict_proba(X_test)
        else:
            probabilities[np.arange(len(predicted)), predicted] = 1
        return probabilities
