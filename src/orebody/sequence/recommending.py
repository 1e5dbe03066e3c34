"""The items that rules suggest for the next event of each history."""

from typing import NamedTuple

import numpy as np
import polars as pl

from orebody.data.events import Events
from orebody.data.item_lists import coded_sets, codes_in
from orebody.data.sequences import Sequences
from orebody.runtime.arrays import offsets_of, owners_of
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.pool import Pool
from orebody.sequence.columns import key_lists
from orebody.sequence.growth import shell_sort
from orebody.sequence.timeline import TickLimits
from orebody.sequence.tracing import Tracer
from orebody.sequence.tree import indexed, stable_order, tree_of

_ITEMS_PER_BLOCK = 1 << 16
"""Histories are taken in blocks that stay in the processor's cache."""
_MOST_SIGHTINGS = 1 << 24
"""Of a block, even if each of its histories held every antecedent."""
_NO_OFFER = 2**31 - 1


class _Offers(NamedTuple):
    """An offer is an item of a rule's consequent. Its rank is its place among all, best first."""

    offsets: Array
    """By node of an antecedent: where its offers begin in the next two arrays."""
    ranks: Array
    items: Array
    item_of_code: Array
    """The histories' codes as those of the rules."""


class _Choice(NamedTuple):
    """What one history is offered. The first two arrays are by item."""

    latest: Array
    """The last event so far that holds it."""
    best: Array
    """The rank of its best offer. All `_NO_OFFER` between histories."""
    offered: Array
    """The items that have an offer, and then their ranks."""


def suggest(
    rules: pl.DataFrame, labels: pl.Series, histories: Sequences, limits: TickLimits, top: int
) -> tuple[Array, Array, Array]:
    """The history, the item's place in `labels` and the rule of each suggestion.

    The rules come best first.
    """
    nodes, antecedents = tree_of(*key_lists(rules["antecedent"], histories.labels))
    tree, top = indexed(nodes), min(top, len(labels))
    offer_offsets, items = coded_sets(rules["consequent"], labels)
    rule_of_rank = owners_of(offer_offsets)
    sources = antecedents[rule_of_rank]
    _, ranks = np.unique(sources << 32 | items, return_index=True)  # each node's best for an item
    n_offers = np.bincount(sources[ranks], minlength=len(nodes))
    offers = _Offers(offsets_of(n_offers), ranks, items[ranks], codes_in(histories.labels, labels))
    watched = np.flatnonzero(n_offers)

    def choose(block: Array) -> Array:
        bounds = histories.events.sequence_offsets
        events = _with_next_event(histories.events.stretches(bounds[block], bounds[block + 1]))
        with Pool("Recommending") as own_thread:
            sightings = Tracer(events, nodes, limits, own_thread).sightings(tree, watched)
        is_in_time = sightings["open_until"] == events.sequence_offsets[1:][sightings["sequence"]]
        sightings = sightings.compress(is_in_time)
        sightings = sightings.take(stable_order(sightings["sequence"]))
        chosen = np.empty((min(len(block) * top, n_offers[sightings["node"]].sum()), 2), np.int64)
        choice = _Choice(*(np.full(len(labels) + 1, fill) for fill in (-1, _NO_OFFER, 0)))
        n_chosen = _choose(events, sightings, offers, choice, top, chosen)
        return chosen[:n_chosen] + np.array([block[0], 0])

    with Pool("Recommending") as pool:
        chosen = pool.map(choose, _blocks(histories.events, len(watched)))
    rows, ranks = np.concatenate([np.empty((0, 2), np.int64), *chosen]).T
    return rows, items[ranks], rule_of_rank[ranks]


def _blocks(events: Events, n_antecedents: int) -> list[Array]:
    """The numbers of the sequences, cut into runs."""
    numbers = np.arange(events.n_sequences)
    n_items_before = events.item_offsets[events.sequence_offsets[:-1]]
    load = n_items_before / _ITEMS_PER_BLOCK + numbers * (n_antecedents / _MOST_SIGHTINGS)
    return np.split(numbers, np.flatnonzero(np.diff(load // 1, prepend=-1)))[1:]


@kernel
def _choose(
    events: Events, sightings: Array, offers: _Offers, choice: _Choice, top: int, chosen: Array
) -> int:
    """Write rows of a history and an offer's rank, and return how many."""
    n_chosen = begin = 0
    for history in range(len(events.sequence_offsets) - 1):
        for event in range(events.sequence_offsets[history], events.sequence_offsets[history + 1]):
            for entry in range(events.item_offsets[event], events.item_offsets[event + 1]):
                choice.latest[offers.item_of_code[events.codes[entry]]] = event
        end = begin
        while end < len(sightings) and sightings[end].sequence == history:
            end += 1
        n_offered = _rank_offers(sightings[begin:end], offers, choice)
        for place in range(min(n_offered, top)):
            chosen[n_chosen, 0], chosen[n_chosen, 1] = history, choice.offered[place]
            n_chosen += 1
        begin = end
    return n_chosen


@step
def _rank_offers(sightings: Array, offers: _Offers, choice: _Choice) -> int:
    """List in order the best offer of each item that has not followed yet. Returns how many."""
    n_offered = 0
    for sighting in sightings:
        for offer in range(offers.offsets[sighting.node], offers.offsets[sighting.node + 1]):
            item = offers.items[np.uintp(offer)]
            is_spent = choice.latest[item] >= sighting.open_from
            rank = max(offers.ranks[np.uintp(offer)], _NO_OFFER * is_spent)
            choice.offered[np.uintp(n_offered)] = item
            n_offered += (choice.best[item] == _NO_OFFER) & ~is_spent
            choice.best[item] = min(choice.best[item], rank)
    for place in range(n_offered):
        item = choice.offered[place]
        choice.offered[place], choice.best[item] = choice.best[item], _NO_OFFER
    shell_sort(choice.offered, n_offered)
    return n_offered


def _with_next_event(events: Events) -> Events:
    """Add to each sequence an empty event, at the first tick after its last."""
    ends = events.sequence_offsets[1:]
    last_times = np.concatenate([[0], events.times])[ends]
    return Events(
        events.sequence_offsets + np.arange(len(ends) + 1),
        np.insert(events.times, ends, last_times + 1),
        np.insert(events.item_offsets, ends, events.item_offsets[ends]),
        events.codes,
    )
