"""The transitions between items that a Markov chain keeps, and where they occur in sequences.

Every sequence begins with an event that holds only the *start*, a state after the last item. Each
item of a later event follows one of the items of the event before, any of them as likely.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from orebody.clusters.geometry.distances import spans
from orebody.data.events import Events
from orebody.runtime.arrays import offsets_of, owners_of
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

_BLOCK_CELLS = 1 << 22
"""Pairs of items are counted for a few sources at a time, in at most this many cells."""


class Transitions(NamedTuple):
    """For each source, a cell for each item that it is known to lead to, and last a *fallback*.

    The fallback stands for "any item, by its general share". Its target is `n_items`.
    """

    offsets: Array
    """Source `s` has the cells from `offsets[s]` up to `offsets[s + 1]`."""
    targets: Array
    """Item codes, which rise within a source."""

    @property
    def n_items(self) -> int:
        return len(self.offsets) - 2

    @property
    def fallbacks(self) -> Array:
        """The fallback cell of each source."""
        return self.offsets[1:] - 1

    @classmethod
    def learn(cls, walks: "Walks", n_items: int, min_count: float) -> tuple[Self, Array]:
        """Keep the transitions that occur often enough. Also gives the count of each cell.

        After an event of m items, each of them is credited with 1/m of what follows.
        """
        sizes = np.diff(walks.item_offsets)
        cells = np.ones(len(walks.codes)), walks.codes, walks.item_offsets
        holds = sparse.csr_array(cells, (len(sizes), n_items + 1))
        later = np.delete(np.arange(len(sizes)), walks.event_offsets[:-1])
        before = (sparse.diags_array(1 / sizes[later - 1]) @ holds[later - 1]).T.tocsr()
        after, blocks = holds[later][:, :n_items], []
        n_sources = max(_BLOCK_CELLS // n_items, 1)
        for first in range(0, n_items + 1, n_sources):
            pairs = before[first : first + n_sources] @ after
            totals = pairs.sum(axis=1)
            pairs.data[pairs.data < min_count - 1e-9] = 0
            pairs.eliminate_zeros()
            # The 1 keeps a fallback's cell even where nothing falls to it.
            rest = np.maximum(totals - pairs.sum(axis=1), 0) + 1
            blocks.append(sparse.hstack([pairs, sparse.csr_array(rest[:, None])], "csr"))
        kept = sparse.vstack(blocks, "csr")
        kept.sort_indices()
        transitions = cls(kept.indptr.astype(np.int64), kept.indices.astype(np.uint32))
        kept.data[transitions.fallbacks] -= 1
        return transitions, kept.data


class Walks(NamedTuple):
    """Sequences that each begin with the start, and have no empty event."""

    event_offsets: Array
    """Sequence `s` has the events from `event_offsets[s]` up to `event_offsets[s + 1]`."""
    item_offsets: Array
    """Event `e` has the *entries* from `item_offsets[e]` up to `item_offsets[e + 1]`."""
    codes: Array
    """The item of each entry."""

    @classmethod
    def of(cls, events: Events, n_items: int) -> Self:
        sizes = np.diff(events.item_offsets)
        firsts = offsets_of(sizes > 0)[events.sequence_offsets]
        return cls(
            firsts + np.arange(len(firsts)),
            offsets_of(np.insert(sizes[sizes > 0], firsts[:-1], 1)),
            np.insert(events.codes, events.item_offsets[events.sequence_offsets[:-1]], n_items),
        )

    @property
    def entry_offsets(self) -> Array:
        """Where the entries of each sequence begin, with its start."""
        return self.item_offsets[self.event_offsets]

    def sequence_of_entries(self) -> Array:
        return owners_of(self.entry_offsets)


class Links(NamedTuple):
    """For each entry, the kept transitions that lead to it from the event before."""

    offsets: Array
    cells: Array
    entries: Array
    """The entry of each link, counted from the start of its sequence."""

    @classmethod
    def find(cls, walks: Walks, transitions: Transitions, pool: Pool) -> Self:
        counts, n_sequences = np.zeros(len(walks.codes), np.int64), len(walks.event_offsets) - 1
        found = pool.map(
            lambda span: _link(walks, transitions, span, counts, pool.stop),
            spans(n_sequences, 1) or [(0, 0)],
            16 * len(counts),
        )
        return cls(offsets_of(counts), *map(np.concatenate, zip(*found, strict=True)))


@kernel
def _link(
    walks: Walks, transitions: Transitions, span: tuple[int, int], counts: Array, stop: Array
) -> tuple[Array, Array]:
    """The cells and the entries of some sequences' links. `counts` gets each entry's number."""
    cells, entries = [], []
    for sequence in range(*span):
        first_event = walks.event_offsets[sequence]
        for event in range(first_event + 1, walks.event_offsets[sequence + 1]):
            sources = walks.codes[walks.item_offsets[event - 1] : walks.item_offsets[event]]
            for entry in range(walks.item_offsets[event], walks.item_offsets[event + 1]):
                if stopped(stop):
                    break
                for source in sources:
                    cell = _cell(transitions, source, walks.codes[entry])
                    if transitions.targets[cell] == walks.codes[entry]:
                        cells.append(np.uint32(cell))
                        entries.append(np.uint32(entry - walks.item_offsets[first_event]))
                        counts[entry] += 1
    return np.array(cells), np.array(entries)


@step(inline=True)
def _cell(transitions: Transitions, source: int, target: int) -> int:
    """The source's first cell whose target is no less than this one."""
    first = np.uint64(transitions.offsets[source])
    n_left = np.uint64(transitions.offsets[source + 1]) - first
    while n_left > 1:  # arithmetic, since the processor could not guess a branch here
        half = n_left >> np.uint64(1)
        first += half * np.uint64(transitions.targets[first + half - np.uint64(1)] < target)
        n_left -= half
    return signed(first)
