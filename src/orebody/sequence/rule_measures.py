"""Rules from frequent patterns: each is split before its last element, and measured."""

import numpy as np
import polars as pl

from orebody.data.events import Events, as_lists
from orebody.data.item_lists import ListWriter
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array
from orebody.runtime.pool import Pool
from orebody.sequence.columns import Shapes, last_items, pattern_column, shortest_first
from orebody.sequence.rule_timing import delays_and_chances
from orebody.sequence.search import Search
from orebody.sequence.timeline import TickLimits
from orebody.sequence.tracing import Tracer
from orebody.sequence.tree import tree_of, with_ancestors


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
    tree, places = with_ancestors(nodes, np.concatenate([rules, heads]))
    tracer = Tracer(sequences.events, tree, search.limits, pool)
    rule_places, head_places = np.split(places, 2)
    delays, expected = delays_and_chances(tracer, tree, rule_places, head_places, shares)
    return pl.DataFrame(
        {
            "antecedent": pattern_column(nodes, heads, shapes.n_elements[heads], writer, pool),
            "consequent": as_lists(writer.items(writer.cells[codes]), offsets),
            "count": nodes["count"][rules].astype(np.uint32),
            "antecedent_count": nodes["count"][heads].astype(np.uint32),
            "expected": expected,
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
