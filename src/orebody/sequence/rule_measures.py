"""Rules from frequent patterns: each is split before its last element, and measured."""

import numpy as np
import polars as pl

from orebody.data.events import Events, as_lists
from orebody.data.item_lists import ListWriter
from orebody.runtime.arrays import joined_ranges, offsets_of
from orebody.runtime.compiling import Array
from orebody.runtime.pool import Pool
from orebody.sequence.columns import Shapes, last_items, pattern_column, shortest_first
from orebody.sequence.search import Search
from orebody.sequence.timeline import TickLimits
from orebody.sequence.tracing import Tracer
from orebody.sequence.tree import tree_of, with_ancestors

_TERMS_AT_ONCE = 1 << 22


def confident(nodes: Array, shapes: Shapes, min_confidence: float) -> Array:
    """The nodes whose patterns make confident rules."""
    is_confident = nodes["count"] / np.maximum(nodes["count"][shapes.head], 1) >= min_confidence
    return shortest_first(nodes, shapes, np.flatnonzero(is_confident & (shapes.head > 0)))


def measured(search: Search, nodes: Array, shapes: Shapes, rules: Array) -> pl.DataFrame:
    """Each rule's sides, its counts, the count `expected` by chance, and its median delay."""
    sequences, pool = search.sequences, search.pool
    writer = ListWriter(sequences.labels)
    heads = shapes.head[rules]
    sizes = nodes["size"][rules] - nodes["size"][heads]
    offsets = offsets_of(sizes)
    codes, opens = last_items(nodes, rules, sizes, np.arange(len(writer.cells), dtype=np.uint32))
    shares = _shares_of_events(sequences.events, offsets, 2 * codes + ~opens, pool)
    delays, chances = _trace(search, nodes, rules, heads)
    return pl.DataFrame(
        {
            "antecedent": pattern_column(nodes, heads, shapes.n_elements[heads], writer, pool),
            "consequent": as_lists(writer.items(writer.cells[codes]), offsets),
            "count": nodes["count"][rules].astype(np.uint32),
            "antecedent_count": nodes["count"][heads].astype(np.uint32),
            "expected": _expected_counts(chances, heads, shares),
            "median_delay": sequences.clock.lengths(delays),
        }
    )


def _shares_of_events(events: Events, offsets: Array, keys: Array, pool: Pool) -> Array:
    """For each element, the share of all events that hold it."""
    n_events = len(events.times)
    elements, places = tree_of(offsets, keys)
    apart = events._replace(sequence_offsets=np.arange(n_events + 1))
    Tracer(apart, elements, TickLimits(), pool).count(elements)
    return elements["count"][places] / max(n_events, 1)


def _trace(search: Search, nodes: Array, rules: Array, heads: Array) -> tuple[Array, pl.DataFrame]:
    """Each rule's median delay in ticks, and a table of chances.

    A row of it says in how many sequences (`len`) a `head` has `n_following` events after it.
    """
    tree, places = with_ancestors(nodes, np.concatenate([rules, heads]))
    rule_places, head_places = np.split(places, 2)
    head_at = np.zeros(len(tree), np.int64)
    head_at[head_places] = heads
    medians = np.zeros(len(tree))

    def digest(sightings: Array) -> pl.DataFrame:
        rows = pl.DataFrame({name: sightings[name] for name in ("node", "delay", "n_following")})
        delays = rows.group_by("node").agg(pl.col("delay").median())
        medians[delays["node"].to_numpy()] = delays["delay"].to_numpy()
        rows = rows.with_columns(head=head_at[sightings["node"]]).filter(pl.col("head") > 0)
        return rows.group_by("head", "n_following").len()

    tracer = Tracer(search.sequences.events, tree, search.limits, search.pool)
    chances = pl.concat(tracer.sightings(tree, places, digest)).sort("head", "n_following")
    return medians[rule_places], chances


def _expected_counts(chances: pl.DataFrame, heads: Array, shares: Array) -> Array:
    """Sum 1 − (1 − p)^m over each head's sequences, if p of all events hold the last element."""
    owners, n_following, n_sequences = (column.to_numpy() for column in chances)
    begins, ends = (np.searchsorted(owners, heads, side) for side in ("left", "right"))
    expected = np.empty(len(heads))
    cuts = np.flatnonzero(np.diff(np.cumsum(ends - begins) // _TERMS_AT_ONCE)) + 1
    for rules in np.split(np.arange(len(heads)), cuts):
        offsets, terms = joined_ranges(begins[rules], ends[rules])
        at_least_once = 1 - np.repeat(1 - shares[rules], np.diff(offsets)) ** n_following[terms]
        expected[rules] = np.add.reduceat(n_sequences[terms] * at_least_once, offsets[:-1])
    return expected
