"""`Mixture` and `SequenceClustering` on Spark: a start from a sample, and then EM on sums."""

import copy
import zlib
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orebody.clusters import Mixture, SequenceClustering
from orebody.clusters.base import random_seed
from orebody.clusters.chains.family import ChainFamily
from orebody.clusters.chains.transitions import Links, Transitions, Walks
from orebody.clusters.chains.walks import LinkedWalks
from orebody.clusters.mixtures.em import (
    Observations,
    Parameters,
    Search,
    Sums,
    add_up,
    judge,
    select_clusters,
)
from orebody.clusters.mixtures.family import Layout, MixtureFamily
from orebody.clusters.mixtures.memberships import Verdicts
from orebody.clusters.mixtures.rows import MixedRows
from orebody.clusters.mixtures.soft_clusterer import SoftClusterer
from orebody.data.events import Events
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array
from orebody.runtime.errors import InputError, counted, notes, warn
from orebody.runtime.limits import number_between, whole_number
from orebody.runtime.pool import Pool
from orebody.spark.frames import Rows, n_partitions_for
from orebody.spark.lines import Catalogue
from orebody.spark.parts import Parts
from orebody.spark.sequences import Reading, SequencePart, SequenceTally
from orebody.spark.survey import Survey, encoded


def fit_mixture(model: Mixture, rows: Rows, survey: Survey, sample: Array) -> None:
    """Fit a model that has its table. `sample` is a matrix of some of the rows."""
    learned = Layout.learn(survey.table, sample, all_normal=model.means_init is not None)
    # A column has a few values only if the rows outside the sample agree.
    listed = {position: survey.columns[position].distinct() for position in learned.values}
    values = {position: found.values for position, found in listed.items() if found is not None}
    model._layout = layout = Layout(survey.table, values)
    family = MixtureFamily(layout, sample, random_seed(model.random_state))
    start = model._given_start(family)
    if start is None:
        model._fit_family(family)
    few = rows.at_most(n_partitions_for(8 * survey.n_rows * len(survey.columns), rows.n_slots()))
    with few.map(partial(_mixed_rows, layout)).kept(len, add) as (parts, n_rows):
        _climb(model, family, _Spread(parts, n_rows), start)


def fit_chains(model: SequenceClustering, rows: Rows, reading: Reading, sample_size: int) -> None:
    """Fit the model in place. The sample decides which transitions get a probability each."""
    model._start_fit()
    min_count, seed = whole_number("min_count", model.min_count), random_seed(model.random_state)
    coded = rows.map(partial(SequencePart.read, reading))
    with coded.kept(lambda part: part.summary, SequenceTally.plus) as (parts, (tally, _)):
        model.items_, values, _ = Catalogue.of(tally, reading.layout, "sequence")
        if not len(values):
            raise InputError("There is nothing to learn from: the sequences hold no item.")
        draw = partial(_some_sequences, values, sample_size / tally.n_owners, seed)
        sample = Walks.of(_end_to_end(parts.map(draw).collect()), len(values))
        with Pool("Counting transitions") as pool:
            family = ChainFamily(sample, len(values), min_count, pool)
        notes.info(
            f"Took a start from {len(family.observations):,} of {tally.n_owners:,} sequences."
        )
        model._transitions = family.observations.transitions
        model._fit_family(family)
        few = parts.at_most(n_partitions_for(32 * int(tally.sum_of_sizes), parts.n_slots()))
        linked = few.map(partial(_linked, values, model._transitions))
        with linked.kept(len, add) as (walks, n_sequences):
            if n_sequences > len(family.observations):
                _climb(model, family, _Spread(walks, n_sequences), None)
            model._item_counts = walks.total(partial(_count_items, model._parameters), add)


class _Spread(NamedTuple):
    """Observations that are cached on the executors."""

    parts: Parts[Any]
    n_rows: int

    def sum_up(self, parameters: Parameters, rows: Array, pool: Pool, verdicts: Verdicts) -> Sums:
        """The expectation step, always over all the rows."""
        return self.parts.total(partial(_sum_up, parameters), lambda *both: add_up(both))


def _climb(model: SoftClusterer, family: Any, spread: _Spread, given: Parameters | None) -> None:
    """Run rounds on all the rows, from a given start or from the fit to the family's sample."""
    on_all = copy.copy(family)
    on_all.observations = spread
    every_row = np.broadcast_to(0, spread.n_rows)  # only their number matters
    limits = whole_number("max_iter", model.max_iter), number_between("tol", model.tol, 0)
    with Pool("Clustering") as pool:
        start, scores = (model._parameters, model.scores_) if given is None else (given, None)
        run = Search(on_all, every_row, 1, *limits, seed=0).climb_from(start, pool)
        model._parameters, model.lower_bounds_ = run.parameters, np.array(run.history)
        if given is None:
            by_size = np.argsort(-run.sums.totals.wins, kind="stable")
            model._parameters = select_clusters(run.parameters, by_size)
        labels = judge(family.observations, model._parameters, pool).labels
    model.converged_ = run.has_converged(model.tol)
    if model.tol and not model.converged_:
        warn(f"The fit was still improving after {counted(model.n_iter_, 'round')} (max_iter).")
    if n_empty := np.count_nonzero(run.sums.totals.wins == 0):
        warn(f"No {model._noun} is likeliest in {n_empty:,} of the clusters. Ask for fewer.")
    model._finish_fit(labels, run.n_clusters, scores)


def _sum_up(parameters: Parameters, observations: Observations) -> Sums:
    with Pool("Summing") as pool:
        return observations.sum_up(parameters, np.arange(len(observations)), pool, Verdicts.empty())


def _mixed_rows(layout: Layout, rows: pl.DataFrame) -> MixedRows:
    return layout.rows(encoded(layout.table, rows))


def _some_sequences(values: pl.Series, share: float, seed: int, part: SequencePart) -> Events:
    events = part.coded_as(values)
    random = np.random.default_rng([seed, zlib.crc32(events.codes.data)])
    chosen = np.flatnonzero(random.random(events.n_sequences) < share)
    return events.stretches(events.sequence_offsets[chosen], events.sequence_offsets[chosen + 1])


def _end_to_end(pieces: list[Events]) -> Events:
    sequence_offsets, times, item_offsets, codes = zip(*pieces, strict=True)
    return Events(
        offsets_of(np.concatenate([np.diff(offsets) for offsets in sequence_offsets])),
        np.concatenate(times),
        offsets_of(np.concatenate([np.diff(offsets) for offsets in item_offsets])),
        np.concatenate(codes),
    )


def _linked(values: pl.Series, transitions: Transitions, part: SequencePart) -> LinkedWalks:
    walks = Walks.of(part.coded_as(values), len(values))
    with Pool("Finding transitions") as pool:
        return LinkedWalks(transitions, walks, Links.find(walks, transitions, pool))


def _count_items(parameters: Parameters, linked: LinkedWalks) -> Array:
    """How often each item occurs in the sequences of each cluster."""
    with Pool("Assigning") as pool:
        labels = judge(linked, parameters, pool).labels
    walks, n_clusters = linked.walks, len(parameters.weights)
    cells = walks.codes * np.int64(n_clusters) + labels[walks.sequence_of_entries()]
    counts = np.bincount(cells, minlength=(linked.transitions.n_items + 1) * n_clusters)
    return counts.reshape(-1, n_clusters)[:-1]
