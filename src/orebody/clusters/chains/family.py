"""Starts and updates for a mixture of first-order Markov chains (Cadez et al., 2003)."""

import numpy as np

from orebody.clusters.chains.evidence import evidence_penalty
from orebody.clusters.chains.transitions import Transitions, Walks
from orebody.clusters.chains.walks import Chains, Counts, LinkedWalks
from orebody.clusters.mixtures.em import Sums, select_clusters
from orebody.clusters.mixtures.floors import floored_shares
from orebody.clusters.mixtures.memberships import NEGLIGIBLE, Verdicts
from orebody.runtime.arrays import owners_of
from orebody.runtime.compiling import Array
from orebody.runtime.pool import Pool

_SPARE_CANDIDATES = 12
_STARTING_SEQUENCES = 1_000
_BLURS = (2, 2, 1, 1, 1, 1, 0.5, 0.25)
"""Round by round, how much of the average cluster is added to each, to loosen a start."""
_POOLED_STEPS = 2.0
"""A starting chain is one sequence's transitions, and this many of everyone's from each source."""


class ChainFamily:
    """A mixture of chains for these sequences."""

    def __init__(self, walks: Walks, n_items: int, min_count: float, pool: Pool) -> None:
        transitions, counts = Transitions.learn(walks, n_items, min_count)
        self.observations = LinkedWalks.of(transitions, walks, pool)
        self._entry_offsets = walks.entry_offsets
        self._offsets, self._item_offsets = transitions.offsets, np.array([0, n_items])
        # Floors hold back about one step for each cell of a source, and one item for each item.
        sources = owners_of(self._offsets)
        n_cells, totals = np.diff(self._offsets), np.add.reduceat(counts, self._offsets[:-1])
        counts[transitions.fallbacks] += 1
        self._pooled = counts / (totals + 1)[sources]
        held_back = n_cells / (totals + n_cells + 1)
        self._floors = self._pooled * held_back[sources] / 2
        self._floors[transitions.fallbacks] += held_back / 2
        item_counts = np.bincount(walks.codes, minlength=n_items + 1)[:-1] + 1
        self._item_shares = item_counts / item_counts.sum()
        self._item_floors = self._item_shares * n_items / (item_counts.sum() + n_items)

    def count_distinct(self, enough: int) -> int:
        walks, seen = self.observations.walks, set()
        for first, stop in zip(walks.event_offsets[:-1], walks.event_offsets[1:], strict=True):
            ends = walks.item_offsets[first : stop + 1]
            seen.add(((ends - ends[0]).tobytes(), walks.codes[ends[0] : ends[-1]].tobytes()))
            if len(seen) == enough:
                break
        return len(seen)

    def start(self, n_clusters: int, random: np.random.Generator, pool: Pool) -> Chains:
        """Chains that lean towards unlike sequences. Half the time, they are then loosened."""
        n_sequences = len(self.observations)
        n_candidates = min(2 * n_clusters + _SPARE_CANDIDATES, n_sequences)
        candidates = self._leaning_to(random.choice(n_sequences, n_candidates, replace=False))
        sample = random.choice(n_sequences, min(_STARTING_SEQUENCES, n_sequences), replace=False)
        verdicts = Verdicts.empty(n_sequences, n_candidates)
        self.observations.sum_up(candidates, sample, pool, verdicts)
        fits = np.log(np.maximum(verdicts.memberships[sample], np.exp(NEGLIGIBLE)))
        start = select_clusters(candidates, _best_together(fits, n_clusters))
        start = start._replace(weights=np.full(n_clusters, 1 / n_clusters))
        return self._loosened(start, sample, pool) if random.random() < 0.5 else start

    def update(self, parameters: Chains, sums: Sums) -> Chains:
        return self._chains(sums.weights, Counts(*sums.statistics))

    def penalty(self, parameters: Chains, sums: Sums) -> float:
        counts, transitions = Counts(*sums.statistics), self.observations.transitions
        return evidence_penalty(transitions, parameters, counts, sums.totals.sizes)

    def _chains(self, weights: Array, counts: Counts) -> Chains:
        return Chains(
            weights,
            floored_shares(counts.cells, self._floors, self._offsets),
            floored_shares(counts.background, self._item_floors, self._item_offsets),
        )

    def _loosened(self, chains: Chains, sample: Array, pool: Pool) -> Chains:
        """Run rounds on blurred counts. A sequence's own rare steps would pin it where it began."""
        for blur in _BLURS:
            sums = self.observations.sum_up(chains, sample, pool, Verdicts.empty())
            blurred = (uses + blur * uses.mean(axis=1, keepdims=True) for uses in sums.statistics)
            chains = self._chains(chains.weights, Counts(*blurred))
        return chains

    def _leaning_to(self, sequences: Array) -> Chains:
        """For each of some sequences, a chain between its own and that of them all."""
        walks, links = self.observations.walks, self.observations.links
        cells, background = [], []
        for sequence in sequences:
            first, stop = self._entry_offsets[sequence : sequence + 2]
            own_cells = links.cells[links.offsets[first] : links.offsets[stop]]
            cells.append(np.bincount(own_cells, minlength=len(self._pooled)))
            items = np.bincount(walks.codes[first + 1 : stop], minlength=len(self._item_shares))
            background.append(items + (stop - first) * self._item_shares)
        counts = Counts((cells + _POOLED_STEPS * self._pooled).T, np.transpose(background))
        return self._chains(np.full(len(sequences), 1 / len(sequences)), counts)


def _best_together(fits: Array, count: int) -> Array:
    """From the first column on, add the one that most raises the sum of each row's best fit."""
    chosen, best_fits = [0], fits[:, :1]
    while len(chosen) < count:
        totals = np.maximum(fits, best_fits).sum(axis=0)
        totals[chosen] = -np.inf
        chosen.append(int(totals.argmax()))
        best_fits = np.maximum(best_fits, fits[:, chosen[-1:]])
    return np.array(chosen)
