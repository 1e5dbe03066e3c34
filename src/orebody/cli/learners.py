"""The learners that `orebody tree` offers, and the options that it builds them from."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import click

import orebody as ob
from orebody.cli.inputs import Command, bundled
from orebody.runtime.errors import InputError, did_you_mean, notes

CLASSIFIERS = {
    "cart": "CARTClassifier",
    "id3": "ID3Classifier",
    "c45": "C45Classifier",
    "c50": "C50Classifier",
    "chaid": "CHAIDClassifier",
    "prism": "PrismClassifier",
}
REGRESSORS = {"cart": "CARTRegressor", "chaid": "CHAIDRegressor"}
TRIALS_COMPARED = 10
RARE = 0.2
"""The share of the rows below which the positive class is rare."""
_ABOUT_BALANCE = {"class_weight", "balance_splits"}


@dataclass(frozen=True)
class Aim:
    """What a model is for."""

    classify: bool
    positive: Any = None
    """The class that rows are to be ranked by, if any."""
    n_rows: int = 0
    n_positive: int = 0
    gain: float | None = None
    cost: float | None = None


@dataclass(frozen=True)
class Learners:
    """The algorithm that was asked for, and the parameters that were given."""

    algorithm: str | None
    compare: bool
    parameters: dict[str, Any]

    def build(self, aim: Aim) -> dict[str, Any]:
        """The estimators to try, by name. In a comparison, each takes the parameters it has."""
        offered = CLASSIFIERS if aim.classify else REGRESSORS
        names = list(offered) if self.compare else [self.algorithm or "cart"]
        if names[0] not in offered:
            raise InputError(
                f"{names[0]} predicts classes, but the target holds numbers. Use cart or chaid, or "
                "take the numbers as classes with --task classify."
            )
        learners = {name: getattr(ob, offered[name])() for name in names}
        known = {parameter for one in learners.values() for parameter in one.get_params()}
        for name in self.parameters.keys() - known - {"random_state", "n_jobs"}:
            advice = did_you_mean(name, known) or f" It has {', '.join(sorted(known))}."
            raise InputError(f"{' or '.join(names)} has no parameter {name} here.{advice}")
        for name, learner in learners.items():
            given = {
                key: one for key, one in self.parameters.items() if key in learner.get_params()
            }
            learner.set_params(**(self._for_cart(aim) if name == "cart" else {}) | given)
        if self.compare and "c50" in learners:
            trials = self.parameters.get("trials", TRIALS_COMPARED)
            boosted = ob.C50Classifier(**learners["c50"].get_params())
            boosted.set_params(trials=trials, balance_splits=False)
            learners[f"c50 --trials {trials}"] = boosted
            learners["c50"].set_params(trials=1)
        if 0 < aim.n_positive < RARE * aim.n_rows and not self.parameters.keys() & _ABOUT_BALANCE:
            for name in ("c45", "c50"):
                if name in learners and getattr(learners[name], "trials", 1) == 1:
                    learners[name].set_params(**self._for_a_rare_class(name, aim))
        return learners

    def _for_cart(self, aim: Aim) -> dict[str, Any]:
        """To rank rows, a tree needs finer leaves than to label them, and sure shares in each."""
        if self.parameters.get("prune_by") == "profit":
            if aim.gain is None:
                raise InputError("--prune-by profit needs --gain and --cost.")
            return {"gain": aim.gain, "cost": aim.cost, "positive": aim.positive}
        if aim.positive is None or self.parameters.keys() & {"prune_by", "ccp_alpha"}:
            return {}
        least_rows = min(1 + aim.n_positive // 50, 10)
        return {"prune_by": "brier", "standard_errors": 0.5, "min_samples_leaf": least_rows}

    def _for_a_rare_class(self, name: str, aim: Aim) -> dict[str, Any]:
        """Weighted up, a few rare rows could pass for a pattern, so leaves are made larger too."""
        notes.info(
            f'"{aim.positive}" is rare, so {name} chooses its splits as if the classes were of one '
            "size; --set balance_splits=False turns that off."
        )
        least_rows = max(2, 8 * aim.n_rows // max(aim.n_positive, 40))
        least_rows = self.parameters.get("min_samples_leaf", least_rows)
        return {"balance_splits": True, "min_samples_leaf": least_rows}


def learner_options(command: Command) -> Command:
    """--algorithm, --compare and the estimators' parameters. The command gets `learners`."""
    return bundled(command, "learners", _learners, _OPTIONS)


def _learners(
    algorithm: str | None,
    compare: bool,
    settings: Sequence[str],
    ordinal: Sequence[str],
    **named: Any,
) -> Learners:
    if compare and algorithm:
        raise click.UsageError("Give --algorithm or --compare, not both.")
    parameters = {name: value for name, value in named.items() if value is not None}
    for name, text in _pairs("--set", settings):
        parameters[name.replace("-", "_")] = _value(text)
    if ordinal:
        orders = _pairs("--ordinal", ordinal)
        parameters["ordinal"] = {name: [one.strip() for one in o.split(",")] for name, o in orders}
    if algorithm is None and not compare and "trials" in parameters:
        algorithm = "c50"
    return Learners(algorithm, compare, parameters)


def _pairs(option: str, given: Sequence[str]) -> list[list[str]]:
    if not all("=" in pair for pair in given):
        raise click.BadParameter("write it as NAME=VALUE.", param_hint=option)
    return [pair.split("=", 1) for pair in given]


def _value(text: str) -> Any:
    """A number, a truth value or a list where the text is one, and otherwise the text."""
    with suppress(ValueError):
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    return text


_OPTIONS = [
    click.option(
        "--algorithm",
        type=click.Choice(list(CLASSIFIERS), case_sensitive=False),
        help="The learner.  [default: cart]",
    ),
    click.option("--compare", is_flag=True, help="Rank all the learners, and use the best."),
    click.option("--max-depth", type=int, metavar="N", help="The most tests on the way to a leaf."),
    click.option("--min-samples-leaf", type=int, metavar="N", help="The fewest rows in a leaf."),
    click.option("--min-samples-split", type=int, metavar="N", help="The fewest rows to split."),
    click.option("--criterion", metavar="NAME", help="cart: gini or entropy."),
    click.option(
        "--ccp-alpha",
        metavar="X",
        callback=lambda _context, _option, text: text and _value(text),
        help="cart: how hard to prune; 0 keeps the full tree.  [default: cv]",
    ),
    click.option(
        "--prune-by",
        type=click.Choice(["error", "brier", "profit"]),
        help="cart: the loss that chooses the size.  [default: brier, given a positive class]",
    ),
    click.option("--trials", type=int, metavar="N", help="c50: the number of boosted trees."),
    click.option(
        "--ordinal",
        metavar="COLUMN=A,B,C",
        multiple=True,
        help="chaid: the order of a column's values. Repeatable.",
    ),
    click.option("--class-weight", type=click.Choice(["balanced"]), help="Weigh classes alike."),
    click.option(
        "--set",
        "settings",
        metavar="NAME=VALUE",
        multiple=True,
        help="Any other parameter of the estimator, such as alpha_split=0.01. Repeatable.",
    ),
    click.option(
        "--random-state", type=click.IntRange(0, 2**32 - 1), metavar="N", help="The seed."
    ),
    click.option("--n-jobs", type=int, metavar="N", help="Threads.  [default: one a core]"),
]
