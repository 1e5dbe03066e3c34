"""What a ranking is worth: the profit of contacting the likeliest rows, and where to stop."""

import math
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from orebody.data.frames import as_pandas
from orebody.evaluation.ranking import from_zero
from orebody.runtime.errors import InputError
from orebody.runtime.limits import number_between

if TYPE_CHECKING:
    import pandas as pd

    from orebody.evaluation.verdicts import Evaluation


@dataclass(frozen=True)
class Terms:
    """The money of a campaign."""

    gain: float
    """What a response brings, before the cost of its contact."""
    cost: float
    """What a contact costs."""
    fixed_cost: float = 0.0
    """What the campaign costs if anybody at all is contacted."""
    population: float | None = None
    """How many could be contacted; see `Evaluation.profit` for the default."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if name != "population" or value is not None:
                number_between(name, value, int(name == "population"), 1e100)
        if self.gain <= self.cost:
            raise InputError(
                f"No contact can pay: gain ({self.gain:g}) is not above cost ({self.cost:g})."
            )


class Profit:
    """The profit curve of held-out predictions, and its best point.

    Attributes
    ----------
    cutoff : float
        Contact the rows whose probability of the positive class is at least this.
    profit, contacted, responses : float
        What that gives, in the population.
    share : float
        The share of the population that is contacted.
    profit_of_all : float
        The profit of contacting everybody, which needs no model.
    """

    def __init__(self, evaluation: "Evaluation", ranking: pl.DataFrame, terms: Terms) -> None:
        self.positive, self.terms = evaluation.positive, terms
        self._evaluation = replace(evaluation, terms=terms)
        rows, hits = from_zero(ranking)
        self.population = terms.population or float(rows[-1])
        scale = self.population / rows[-1]
        profits = (terms.gain * hits - terms.cost * rows) * scale - terms.fixed_cost * (rows > 0)
        scores = np.append(math.inf, ranking["score"])
        # To contact nobody, a cut-off must be above any probability, not only the held-out ones.
        next_scores = np.append(1.0, ranking["next_score"])
        cutoffs = [
            _cutoff_between(below, last, terms.cost / terms.gain)
            for below, last in zip(next_scores.tolist(), scores.tolist(), strict=True)
        ]
        self._curve = pl.DataFrame(
            {
                "cutoff": cutoffs,
                "share": rows / rows[-1],
                "contacted": rows * scale,
                "responses": hits * scale,
                "profit": profits,
            }
        )
        best = self._curve.row(int(profits.argmax()))
        self.cutoff, self.share, self.contacted, self.responses, self.profit = best
        self.profit_of_all = float(profits[-1])

    def apply(self, model: Any) -> Any:
        """Make a fitted model predict by the cut-off, and carry this evaluation. Returns it."""
        if not hasattr(model, "set_positive"):
            raise InputError("Only one of Orebody's classifiers can take a cut-off.")
        model.set_positive(self.positive, self.cutoff)
        model.evaluation_ = self._evaluation
        return model

    def to_polars(self) -> pl.DataFrame:
        """The curve, from contacting nobody to contacting everybody."""
        return self._curve.clone()

    def to_pandas(self) -> "pd.DataFrame":
        return as_pandas(self._curve)

    def __len__(self) -> int:
        return self._curve.height

    def __repr__(self) -> str:
        everybody = f"contacting everybody gives {_money(self.profit_of_all)}"
        if not self.contacted:
            return f"No cut-off makes a profit, so contact nobody; {everybody}."
        return (
            f"Best cut-off: {self.cutoff}. Contact those whose probability of "
            f'"{self.positive}" is at least that.\n'
            f"That is {self.contacted:,.0f} of {self.population:,.0f} ({self.share:.1%}), of whom "
            f"{self.responses:,.0f} respond ({self.responses / self.contacted:.1%}).\n"
            f"The profit is {_money(self.profit)}; {everybody}."
        )


def _money(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00")


def _cutoff_between(below: float, last: float, break_even: float) -> float:
    """A short number above the first score left out and not above the last one taken.

    All such numbers do equally well on the held-out rows, so the one nearest to the probability at
    which a contact breaks even is chosen.

    >>> _cutoff_between(0.1, 0.4, 0.2), _cutoff_between(0.2113, 0.25, 0.2)
    (0.2, 0.212)
    """
    wanted = min(max(break_even, below), last)
    for digits in range(3, 16):
        units = round(wanted * 10**digits)
        for near in (units, units + 1, units - 1):
            if below < near / 10**digits <= last:
                return near / 10**digits
    return last
