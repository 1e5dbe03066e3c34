"""Sequences as a mixture of Markov chains sees them, and the pass that sums them up."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from orebody.clusters.chains.transitions import Links, Transitions, Walks
from orebody.clusters.geometry.lanes import WIDTH, Lanes, load, spread, store
from orebody.clusters.mixtures.em import Sums, add_up
from orebody.clusters.mixtures.memberships import (
    Totals,
    Verdicts,
    from_lanes,
    increase,
    to_lanes,
    weigh,
)
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

LEAST_CHANCE = 1e-40
"""No parameter is smaller, so that one more factor cannot take a running product to zero."""
_NEAR_UNDERFLOW = 1e-200
_LEAST_TASK = 30_000
_MOST_TASKS = 16


class Chains(NamedTuple):
    """The parameters, with a column for each cluster.

    After item a, item b has the chance of the cell (a, b) if there is one, plus the chance of a's
    fallback times the background share of b.
    """

    weights: Array
    chances: Array
    """A row for each cell of the `Transitions`. Those of one source add up to 1."""
    background: Array
    """A row for each item."""


class Counts(NamedTuple):
    """How often each parameter is expected to have been used, with a column for each cluster."""

    cells: Array
    background: Array


class _Scorer(NamedTuple):
    """The chains in lanes."""

    log_weights: Array
    chances: Array
    background: Array
    fallbacks: Array
    """The fallback cell of each source."""


@dataclass(frozen=True)
class LinkedWalks:
    """Sequences, with the transitions that each of their items may have come by."""

    transitions: Transitions
    walks: Walks
    links: Links

    @classmethod
    def of(cls, transitions: Transitions, walks: Walks, pool: Pool) -> "LinkedWalks":
        return cls(transitions, walks, Links.find(walks, transitions, pool))

    def __len__(self) -> int:
        return len(self.walks.event_offsets) - 1

    def count_items(self, labels: Array, n_clusters: int) -> Array:
        """How often each item (a row) occurs in the sequences of each cluster."""
        cells = self.walks.codes * np.int64(n_clusters) + labels[self.walks.sequence_of_entries()]
        counts = np.bincount(cells, minlength=(self.transitions.n_items + 1) * n_clusters)
        return counts.reshape(-1, n_clusters)[:-1]

    def sum_up(self, parameters: Chains, rows: Array, pool: Pool, verdicts: Verdicts) -> Sums:
        n_clusters = len(parameters.weights)
        scorer = _Scorer(
            to_lanes(np.log(parameters.weights)[None]),
            to_lanes(parameters.chances, fill=1.0),
            to_lanes(parameters.background, fill=1.0),
            self.transitions.fallbacks,
        )

        def sum_part(part: Array) -> Sums:
            totals, scratch = Totals.empty(n_clusters), aligned(2, len(scorer.chances) * WIDTH)
            like = scorer.chances, scorer.background
            sums = Counts(*(aligned(*lanes.shape, fill=0.0) for lanes in like))
            data = self.walks, self.links
            _sum_walks(data, part, scorer, (*scratch,), totals, sums, verdicts, pool.stop)
            cells, background = (from_lanes(lanes, n_clusters) for lanes in sums)
            return Sums(totals, (cells * parameters.chances, background * parameters.background))

        return add_up(pool.map(sum_part, self._parts(rows)))

    def _parts(self, rows: Array) -> list[Array]:
        """The rows as tasks. Each has its own sums, so it must be much longer than they are."""
        n_entries = len(self.walks.codes) * len(rows) // max(len(self), 1)
        n_parts = n_entries // max(_LEAST_TASK, 8 * len(self.transitions.targets))
        return np.array_split(rows, min(max(n_parts, 1), _MOST_TASKS))


@kernel
def _sum_walks(
    data: tuple[Walks, Links],
    rows: Array,
    scorer: _Scorer,
    scratch: tuple[Array, ...],
    totals: Totals,
    sums: Counts,
    verdicts: Verdicts,
    stop: Array,
) -> None:
    """The sums still want multiplying by their parameters, which is the same for every row."""
    (walks, links), (scores, products) = data, scratch
    n_clusters = len(totals.sizes)
    for row in rows:
        if stopped(stop):
            return
        for block in range(len(scorer.chances)):
            store(scores, block, load(scorer.log_weights, block))
            clusters = range(block * WIDTH, min((block + 1) * WIDTH, n_clusters))
            _score(walks, links, row, scorer, block, clusters, scores, products)
        weigh(scores, row, totals, verdicts)
        if not len(verdicts.labels):
            for block in range(len(scorer.chances)):
                _add(walks, links, row, scorer, block, scores, sums)


@step(inline=True)
def _score(
    walks: Walks,
    links: Links,
    row: int,
    scorer: _Scorer,
    block: int,
    clusters: range,
    scores: Array,
    products: Array,
) -> None:
    """Add the log of the sequence's chance. Logs are slow, so chances are multiplied first."""
    product = spread(1.0)
    for event in range(walks.event_offsets[row] + 1, walks.event_offsets[row + 1]):
        fallback = _fallback(walks, event - 1, scorer, block)
        each_source = spread(1 / (walks.item_offsets[event] - walks.item_offsets[event - 1]))
        for entry in range(walks.item_offsets[event], walks.item_offsets[event + 1]):
            product = product * (
                _chance(walks, links, entry, scorer, block, fallback) * each_source
            )
            if product < spread(_NEAR_UNDERFLOW):
                store(products, block, product)
                _add_logs(products, clusters, scores)
                product = spread(1.0)
    store(products, block, product)
    _add_logs(products, clusters, scores)


@step
def _add_logs(products: Array, clusters: range, scores: Array) -> None:
    for cluster in clusters:
        scores[cluster] += math.log(products[cluster])


@step(inline=True)
def _add(
    walks: Walks,
    links: Links,
    row: int,
    scorer: _Scorer,
    block: int,
    memberships: Array,
    sums: Counts,
) -> None:
    """Share each item among the ways in which it could have come about."""
    membership = load(memberships, block)
    for event in range(walks.event_offsets[row] + 1, walks.event_offsets[row + 1]):
        fallback, by_fallback = _fallback(walks, event - 1, scorer, block), spread(0.0)
        for entry in range(walks.item_offsets[event], walks.item_offsets[event + 1]):
            credit = membership / _chance(walks, links, entry, scorer, block, fallback)
            item = np.int64(walks.codes[entry])
            increase(sums.background, (block, item), credit * fallback)
            by_fallback += credit * load(scorer.background, (block, item))
            for link in range(links.offsets[entry], links.offsets[entry + 1]):
                increase(sums.cells, (block, np.int64(links.cells[link])), credit)
        for entry in range(walks.item_offsets[event - 1], walks.item_offsets[event]):
            increase(sums.cells, (block, scorer.fallbacks[walks.codes[entry]]), by_fallback)


@step(inline=True)
def _fallback(walks: Walks, event: int, scorer: _Scorer, block: int) -> Lanes:
    """The chance of the fallback, summed over the items of an event."""
    total = spread(0.0)
    for entry in range(walks.item_offsets[event], walks.item_offsets[event + 1]):
        total += load(scorer.chances, (block, scorer.fallbacks[walks.codes[entry]]))
    return total


@step(inline=True)
def _chance(
    walks: Walks, links: Links, entry: int, scorer: _Scorer, block: int, fallback: Lanes
) -> Lanes:
    """The chance of an entry's item, summed over the items of the event before."""
    total = fallback * load(scorer.background, (block, np.int64(walks.codes[entry])))
    for link in range(links.offsets[entry], links.offsets[entry + 1]):
        total += load(scorer.chances, (block, np.int64(links.cells[link])))
    return total
