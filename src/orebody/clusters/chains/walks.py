"""Sequences as a mixture of Markov chains sees them, and the pass that sums them up."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from orebody.clusters.chains.transitions import Links, Transitions, Walks
from orebody.clusters.geometry.lanes import QUAD, WIDTH, Lanes, add_quad, load, spread, store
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
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

LEAST_CHANCE = 1e-40
"""No parameter is smaller, so that one more factor cannot take a running product to zero."""
_NEAR_UNDERFLOW = 1e-200
_LEAST_TASK = 30_000
_MOST_TASKS = 8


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


class _Tables(NamedTuple):
    """The chains, or their sums, as the pass reads them."""

    cells: Array
    """With as many columns as fill whole quads. In lanes, this table would outgrow the cache."""
    fallbacks: Array
    """In lanes: the fallback cell of each source."""
    background: Array
    """In lanes."""


class _Room(NamedTuple):
    """The working room of one task."""

    log_weights: Array
    scores: Array
    products: Array
    chances: Array
    """By entry of a sequence, and block: its chance, summed over the items of the event before."""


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

    def sum_up(
        self, parameters: Chains, rows: Array, pool: Pool, verdicts: Verdicts, n_mixtures: int = 1
    ) -> Sums:
        n_clusters, fallbacks = len(parameters.weights), self.transitions.fallbacks
        chains = _Tables(
            aligned(len(parameters.chances), n_clusters + -n_clusters % QUAD, fill=0.0),
            to_lanes(parameters.chances[fallbacks], fill=1.0),
            to_lanes(parameters.background, fill=1.0),
        )
        chains.cells[:, :n_clusters] = parameters.chances
        log_weights = to_lanes(np.log(parameters.weights)[None], fill=-np.inf)

        def sum_part(part: Array) -> Sums:
            totals, n_blocks = Totals.empty(n_clusters, n_mixtures), len(log_weights)
            scores, products = aligned(2, n_blocks * WIDTH)
            room = _Room(log_weights, scores, products, aligned(self._longest, n_blocks, WIDTH))
            sums = _Tables(*(aligned(*table.shape, fill=0.0) for table in chains))
            data = self.walks, self.links
            _sum_walks(data, part, chains, room, totals, sums, verdicts, pool.stop)
            return Sums(totals, sums)

        n_entries = len(self.walks.codes) * len(rows) // max(len(self), 1)
        totals, sums = add_up(pool.map(sum_part, self._parts(rows, n_entries), 8 * n_entries))
        cells, background = sums[0][:, :n_clusters], from_lanes(sums[2], n_clusters)
        cells[fallbacks] = from_lanes(sums[1], n_clusters)
        return Sums(totals, (cells * parameters.chances, background * parameters.background))

    @cached_property
    def _longest(self) -> int:
        return int(np.diff(self.walks.entry_offsets).max(initial=0))

    def _parts(self, rows: Array, n_entries: int) -> list[Array]:
        """The rows as tasks. Each has its own sums, so it must be much longer than they are."""
        most = n_entries // max(_LEAST_TASK, 4 * len(self.transitions.targets))
        return np.array_split(rows, min(1 << max(most.bit_length() - 1, 0), _MOST_TASKS))


@kernel
def _sum_walks(
    data: tuple[Walks, Links],
    rows: Array,
    chains: _Tables,
    room: _Room,
    totals: Totals,
    sums: _Tables,
    verdicts: Verdicts,
    stop: Array,
) -> None:
    """The sums still want multiplying by their parameters, which is the same for every row.

    A sequence's links are taken in one loop. Loops for each entry would end unforeseeably.
    """
    (walks, links), n_blocks = data, len(room.log_weights)
    n_quads, quads_an_entry = chains.cells.shape[1] // QUAD, n_blocks * WIDTH // QUAD
    for row in rows:
        if stopped(stop):
            return
        events = walks.event_offsets[row], walks.event_offsets[row + 1]
        first, last = walks.item_offsets[events[0]], walks.item_offsets[events[1]]
        own = slice(links.offsets[first], links.offsets[last])
        own_cells, own_entries = links.cells[own], links.entries[own]
        for block in range(n_blocks):
            _fall_back(walks, events, chains, block, room.chances)
        for quad in range(n_quads):
            for link, cell in enumerate(own_cells):
                at = own_entries[link] * quads_an_entry + quad
                add_quad(room.chances, at, chains.cells, cell * n_quads + quad)
        for block in range(n_blocks):
            _score(walks, events, block, len(totals.sizes), room)
        weigh(room.scores, row, totals, verdicts)
        if len(verdicts.labels):
            continue
        for block in range(n_blocks):
            _credit(walks, events, chains, block, room, sums)
        for quad in range(n_quads):
            for link, cell in enumerate(own_cells):
                at = own_entries[link] * quads_an_entry + quad
                add_quad(sums.cells, cell * n_quads + quad, room.chances, at)


@step(inline=True)
def _entries(walks: Walks, event: int) -> range:
    return range(np.uint64(walks.item_offsets[event]), np.uint64(walks.item_offsets[event + 1]))


@step(inline=True)
def _fallback(walks: Walks, event: int, chains: _Tables, block: int) -> Lanes:
    """The chance of the fallback, summed over the items of an event."""
    total = spread(0.0)
    for entry in _entries(walks, event):
        total += load(chains.fallbacks, (block, signed(walks.codes[entry])))
    return total


@step(inline=True)
def _fall_back(
    walks: Walks, events: tuple[int, int], chains: _Tables, block: int, chances: Array
) -> None:
    """Give each entry the chance that it has with no link."""
    origin = walks.item_offsets[events[0]]
    for event in range(events[0] + 1, events[1]):
        fallback = _fallback(walks, event - 1, chains, block)
        for entry in _entries(walks, event):
            liking = load(chains.background, (block, signed(walks.codes[entry])))
            store(chances, (signed(entry) - origin, block), fallback * liking)


@step(inline=True)
def _score(walks: Walks, events: tuple[int, int], block: int, n_clusters: int, room: _Room) -> None:
    """The log of the sequence's joint chance. Logs are slow, so chances are multiplied first."""
    store(room.scores, block, load(room.log_weights, block))
    clusters = range(block * WIDTH, min((block + 1) * WIDTH, n_clusters))
    product, origin = spread(1.0), walks.item_offsets[events[0]]
    for event in range(events[0] + 1, events[1]):
        each_source = spread(1 / (walks.item_offsets[event] - walks.item_offsets[event - 1]))
        for entry in _entries(walks, event):
            product = product * (load(room.chances, (signed(entry) - origin, block)) * each_source)
            if product < spread(_NEAR_UNDERFLOW):
                store(room.products, block, product)
                _add_logs(room, clusters)
                product = spread(1.0)
    store(room.products, block, product)
    _add_logs(room, clusters)


@step
def _add_logs(room: _Room, clusters: range) -> None:
    for cluster in clusters:
        room.scores[cluster] += math.log(room.products[cluster])


@step(inline=True)
def _credit(
    walks: Walks, events: tuple[int, int], chains: _Tables, block: int, room: _Room, sums: _Tables
) -> None:
    """Credit the fallbacks with their part in each item.

    An entry's chance is replaced by the credit that each of its links is then due.
    """
    membership, origin = load(room.scores, block), walks.item_offsets[events[0]]
    for event in range(events[0] + 1, events[1]):
        fallback, by_fallback = _fallback(walks, event - 1, chains, block), spread(0.0)
        for entry in _entries(walks, event):
            place, item = (signed(entry) - origin, block), (block, signed(walks.codes[entry]))
            credit = membership / load(room.chances, place)
            store(room.chances, place, credit)
            increase(sums.background, item, credit * fallback)
            by_fallback += credit * load(chains.background, item)
        for entry in _entries(walks, event - 1):
            increase(sums.fallbacks, (block, signed(walks.codes[entry])), by_fallback)
