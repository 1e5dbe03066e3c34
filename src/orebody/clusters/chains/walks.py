"""Sequences as a mixture of Markov chains sees them, and the pass that sums them up."""

import math
from dataclasses import dataclass
from functools import cached_property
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


class _Scorer(NamedTuple):
    """The chains in lanes."""

    log_weights: Array
    chances: Array
    background: Array
    fallbacks: Array
    """The fallback cell of each source."""


class _Room(NamedTuple):
    """The working room of one task."""

    scores: Array
    products: Array
    chances: Array
    """By block and entry of a sequence: its chance, summed over the items of the event before."""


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
        n_clusters = len(parameters.weights)
        scorer = _Scorer(
            to_lanes(np.log(parameters.weights)[None], fill=-np.inf),
            to_lanes(parameters.chances, fill=1.0),
            to_lanes(parameters.background, fill=1.0),
            self.transitions.fallbacks,
        )

        def sum_part(part: Array) -> Sums:
            totals, n_blocks = Totals.empty(n_clusters, n_mixtures), len(scorer.chances)
            scores, products = aligned(2, n_blocks * WIDTH)
            room = _Room(scores, products, aligned(n_blocks, self._longest, WIDTH))
            like = scorer.chances, scorer.background
            sums = Counts(*(aligned(*lanes.shape, fill=0.0) for lanes in like))
            data = self.walks, self.links
            _sum_walks(data, part, scorer, room, totals, sums, verdicts, pool.stop)
            return Sums(totals, sums)

        n_entries = len(self.walks.codes) * len(rows) // max(len(self), 1)
        totals, lanes = add_up(pool.map(sum_part, self._parts(rows, n_entries), 8 * n_entries))
        cells, background = (from_lanes(one, n_clusters) for one in lanes)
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
    scorer: _Scorer,
    room: _Room,
    totals: Totals,
    sums: Counts,
    verdicts: Verdicts,
    stop: Array,
) -> None:
    """The sums still want multiplying by their parameters, which is the same for every row."""
    walks, links = data
    for row in rows:
        if stopped(stop):
            return
        events = walks.event_offsets[row], walks.event_offsets[row + 1]
        for block in range(len(scorer.chances)):
            _find_chances(walks, links, events, scorer, block, room.chances)
            store(room.scores, block, load(scorer.log_weights, block))
            clusters = range(block * WIDTH, min((block + 1) * WIDTH, len(totals.sizes)))
            _score(walks, events, block, clusters, room)
        weigh(room.scores, row, totals, verdicts)
        if not len(verdicts.labels):
            for block in range(len(scorer.chances)):
                _add(walks, links, events, scorer, block, room, sums)


@step(inline=True)
def _entries(walks: Walks, event: int) -> range:
    return range(np.uint64(walks.item_offsets[event]), np.uint64(walks.item_offsets[event + 1]))


@step(inline=True)
def _links(walks: Walks, links: Links, events: tuple[int, int]) -> range:
    """All the links of a sequence. A loop for each entry would end where none can foresee."""
    first, stop = walks.item_offsets[events[0]], walks.item_offsets[events[1]]
    return range(np.uint64(links.offsets[first]), np.uint64(links.offsets[stop]))


@step(inline=True)
def _find_chances(
    walks: Walks, links: Links, events: tuple[int, int], scorer: _Scorer, block: int, chances: Array
) -> None:
    origin = walks.item_offsets[events[0]]
    for event in range(events[0] + 1, events[1]):
        fallback = _fallback(walks, event - 1, scorer, block)
        for entry in _entries(walks, event):
            liking = load(scorer.background, (block, signed(walks.codes[entry])))
            store(chances, (block, signed(entry) - origin), fallback * liking)
    for link in _links(walks, links, events):
        chance = load(scorer.chances, (block, signed(links.cells[link])))
        increase(chances, (block, signed(links.entries[link])), chance)


@step(inline=True)
def _score(walks: Walks, events: tuple[int, int], block: int, clusters: range, room: _Room) -> None:
    """Add the log of the sequence's chance. Logs are slow, so chances are multiplied first."""
    product, origin = spread(1.0), walks.item_offsets[events[0]]
    for event in range(events[0] + 1, events[1]):
        each_source = spread(1 / (walks.item_offsets[event] - walks.item_offsets[event - 1]))
        for entry in _entries(walks, event):
            product = product * (load(room.chances, (block, signed(entry) - origin)) * each_source)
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
def _add(
    walks: Walks,
    links: Links,
    events: tuple[int, int],
    scorer: _Scorer,
    block: int,
    room: _Room,
    sums: Counts,
) -> None:
    """Share each item among the ways in which it could have come about."""
    membership, origin = load(room.scores, block), walks.item_offsets[events[0]]
    credits = room.chances  # each takes the place of the chance that it is made from
    for event in range(events[0] + 1, events[1]):
        fallback, by_fallback = _fallback(walks, event - 1, scorer, block), spread(0.0)
        for entry in _entries(walks, event):
            place, item = (block, signed(entry) - origin), (block, signed(walks.codes[entry]))
            credit = membership / load(room.chances, place)
            store(credits, place, credit)
            increase(sums.background, item, credit * fallback)
            by_fallback += credit * load(scorer.background, item)
        for entry in _entries(walks, event - 1):
            increase(sums.cells, (block, scorer.fallbacks[walks.codes[entry]]), by_fallback)
    for link in _links(walks, links, events):
        credit = load(credits, (block, signed(links.entries[link])))
        increase(sums.cells, (block, signed(links.cells[link])), credit)


@step(inline=True)
def _fallback(walks: Walks, event: int, scorer: _Scorer, block: int) -> Lanes:
    """The chance of the fallback, summed over the items of an event."""
    total = spread(0.0)
    for entry in _entries(walks, event):
        total += load(scorer.chances, (block, scorer.fallbacks[walks.codes[entry]]))
    return total
