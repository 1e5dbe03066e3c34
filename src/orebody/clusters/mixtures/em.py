"""Expectation maximisation (Dempster, Laird and Rubin, 1977), with restarts and a choice by BIC.

A round is two steps that share only `Sums`: `Observations.sum_up` goes over the rows, and
`Family.update` sees none. Sums over parts of the rows add up to the sums over them all.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl

from orebody.clusters.geometry.lanes import WIDTH
from orebody.clusters.mixtures.memberships import Totals, Verdicts
from orebody.runtime.compiling import Array
from orebody.runtime.pool import Pool

Parameters = Any
"""A NamedTuple of arrays whose last axis is the clusters. The first is their `weights`."""

_TRIAL_ROUNDS = 10
"""Every start gets these rounds, and only the best few go on."""
_FINALISTS = 2
_PATIENCE = 3
"""The search for a number of clusters ends after this many in a row with no better BIC."""
_PROPER_SIZE = 4
"""A cluster with fewer rows is a few odd rows, which are better left to look odd."""
_LEAST_WEIGHT = 1e-12


class Sums(NamedTuple):
    """All that a round needs to know of the rows."""

    totals: Totals
    statistics: tuple[Array, ...]
    """The family's own sufficient statistics, with a column for each cluster."""

    @property
    def weights(self) -> Array:
        """The likeliest share of each cluster."""
        sizes = self.totals.sizes + _LEAST_WEIGHT
        return sizes / sizes.sum()

    def of_mixture(self, mixture: int) -> "Sums":
        """The sums of one of the mixtures that were side by side."""
        log_likelihood, sizes, wins = self.totals
        size = len(sizes) // len(log_likelihood)
        own = slice(mixture * size, (mixture + 1) * size)
        totals = Totals(log_likelihood[mixture : mixture + 1], sizes[own], wins[own])
        return Sums(totals, tuple(values[:, own] for values in self.statistics))


def add_up(parts: Sequence[Sums]) -> Sums:
    """The sums over several parts of the rows, added in their order."""
    totals, statistics = (
        [sum(arrays[1:], arrays[0]) for arrays in zip(*field, strict=True)]
        for field in zip(*parts, strict=True)
    )
    return Sums(Totals(*totals), tuple(statistics))


class Observations(Protocol):
    """Rows or sequences, encoded for a kernel."""

    def __len__(self) -> int: ...

    def sum_up(
        self,
        parameters: Parameters,
        rows: Array,
        pool: Pool,
        verdicts: Verdicts,
        n_mixtures: int = 1,
    ) -> Sums:
        """The expectation step over some of the rows, for one mixture or several side by side."""


class Family(Protocol):
    """A kind of mixture, set up for the observations that it is to fit."""

    @property
    def observations(self) -> Observations: ...

    def count_distinct(self, enough: int) -> int:
        """How many of the observations differ, counting no further than `enough`."""

    def start(self, n_clusters: int, random: np.random.Generator, pool: Pool) -> Parameters:
        """Parameters to climb from."""

    def update(self, parameters: Parameters, sums: Sums) -> Parameters:
        """The maximisation step."""

    def penalty(self, parameters: Parameters, sums: Sums) -> float:
        """What BIC (Schwarz, 1978) charges for the parameters, which gave these sums."""


def judge(
    observations: Observations, parameters: Parameters, pool: Pool, *, memberships: bool = False
) -> Verdicts:
    """The likeliest cluster and the log-likelihood of each row, and if asked its memberships."""
    verdicts = Verdicts.empty(len(observations), len(parameters.weights) * memberships)
    observations.sum_up(parameters, np.arange(len(observations)), pool, verdicts)
    return verdicts


def select_clusters(parameters: Parameters, clusters: Array) -> Parameters:
    """The parameters of some clusters, in that order."""
    return type(parameters)(*(values.take(clusters, axis=-1) for values in parameters))


class Run(NamedTuple):
    """Where a climb has got to."""

    parameters: Parameters
    sums: Sums
    """The sums under those parameters."""
    history: list[float]
    """The mean log-likelihood of a row at the start, and after each round."""

    @property
    def n_clusters(self) -> int:
        return len(self.parameters.weights)

    @property
    def n_proper(self) -> int:
        """The clusters that have more than a few odd rows. In a tiny table, one row is enough."""
        wins = self.sums.totals.wins
        return int((wins >= min(_PROPER_SIZE, wins.mean() / _PROPER_SIZE)).sum())

    def has_converged(self, tolerance: float) -> bool:
        return len(self.history) > 1 and abs(self.history[-1] - self.history[-2]) < tolerance


@dataclass(frozen=True)
class Search:
    """Fits a family to some of its rows."""

    family: Family
    rows: Array
    n_starts: int
    most_rounds: int
    tolerance: float
    """A climb ends when a round adds less than this to the mean log-likelihood."""
    seed: int

    def climb_from(self, parameters: Parameters, pool: Pool) -> Run:
        """Run rounds until the likelihood stops rising."""
        return self._climb(self._measure([parameters], [[]], pool), pool)[0]

    def best_run(self, n_clusters: int, pool: Pool) -> Run:
        """The best of several starts."""
        on_trial = replace(self, most_rounds=min(_TRIAL_ROUNDS, self.most_rounds))

        def try_out(numbers: Sequence[int], inner: Pool) -> list[Run]:
            randoms = [np.random.default_rng([self.seed, n_clusters, number]) for number in numbers]
            starts = [self.family.start(n_clusters, random, inner) for random in randoms]
            return on_trial._climb(self._measure(starts, [[]] * len(starts), inner), inner)

        numbers = range(self.n_starts if n_clusters > 1 else 1)
        trials = _best_first(_in_teams(try_out, numbers, n_clusters, pool))
        return _best_first(_in_teams(self._climb, trials[:_FINALISTS], n_clusters, pool))[0]

    def best_count(self, most_clusters: int, pool: Pool) -> tuple[Run, pl.DataFrame]:
        """The run with the best BIC, and the BIC of each number of clusters that was tried."""
        runs: list[Run] = []
        scores: list[float] = []
        for n_clusters in range(1, most_clusters + 1):
            run = self.best_run(n_clusters, pool)
            runs.append(run)
            penalty = self.family.penalty(run.parameters, run.sums)
            scores.append(penalty - 2 * run.sums.totals.log_likelihood[0])
            if n_clusters - 1 - np.argmin(scores) >= _PATIENCE:
                break
        is_usable = [run.sums.totals.wins.all() for run in runs]
        best = runs[np.where(is_usable, scores, np.inf).argmin()]
        if (without_odd_rows := runs[best.n_proper - 1]).n_proper == best.n_proper:
            best = without_odd_rows
        return best, pl.DataFrame({"n_clusters": range(1, len(runs) + 1), "bic": scores})

    def _climb(self, team: Sequence[Run], pool: Pool) -> list[Run]:
        """Take some runs to their ends, with one pass over the rows for a round of them all."""
        runs = list(team)
        while places := [place for place, run in enumerate(runs) if not self._has_ended(run)]:
            going = [runs[place] for place in places]
            updated = [self.family.update(run.parameters, run.sums) for run in going]
            moved = self._measure(updated, [run.history for run in going], pool)
            for place, run in zip(places, moved, strict=True):
                runs[place] = run
        return runs

    def _has_ended(self, run: Run) -> bool:
        return len(run.history) > self.most_rounds or run.has_converged(self.tolerance)

    def _measure(
        self, mixtures: list[Parameters], histories: list[list[float]], pool: Pool
    ) -> list[Run]:
        side_by_side = type(mixtures[0])(*map(np.hstack, zip(*mixtures, strict=True)))
        sums = self.family.observations.sum_up(
            side_by_side, self.rows, pool, Verdicts.empty(), len(mixtures)
        )
        means = (sums.totals.log_likelihood / len(self.rows)).tolist()
        return [
            Run(parameters, sums.of_mixture(place), [*histories[place], means[place]])
            for place, parameters in enumerate(mixtures)
        ]


def _in_teams(
    work: Callable[[Any, Pool], list[Run]], tasks: Sequence[Any], n_clusters: int, pool: Pool
) -> list[Run]:
    """Work on as many runs at a time as fill the lanes.

    The threads share the teams, or if there is only one, its rows.
    """
    n_teams = math.ceil(len(tasks) / max(WIDTH // n_clusters, 1))
    if n_teams == 1:
        return work(tasks, pool)

    def on_one_thread(team: int) -> list[Run]:
        with Pool("Restarting") as inner:
            return work(tasks[team::n_teams], inner)

    return [run for runs in pool.map(on_one_thread, range(n_teams)) for run in runs]


def _best_first(runs: list[Run]) -> list[Run]:
    return sorted(runs, key=lambda run: (run.n_proper, run.history[-1]), reverse=True)
