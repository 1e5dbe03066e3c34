"""Rules from frequent patterns: each is split before its last element, and measured."""

import numpy as np
import polars as pl

from orebody.data.events import Events, as_lists
from orebody.data.item_lists import ListWriter
from orebody.runtime.arrays import offsets_of
from orebody.runtime.compiling import Array, kernel, signed
from orebody.sequence.columns import KeyLists, Shapes, last_items, pattern_column, shortest_first
from orebody.sequence.rule_timing import delays_and_chances
from orebody.sequence.search import Search
from orebody.sequence.tracing import Tracer
from orebody.sequence.tree import (
    ABSENT,
    Tree,
    children_of,
    find_child,
    indexed,
    tree_of,
    with_ancestors,
)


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
    consequents = KeyLists(offsets, 2 * codes + ~opens)
    shares = pool.run(_shares_of_events, sequences.events, consequents, len(sequences.labels))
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


def _shares_of_events(events: Events, elements: KeyLists, n_items: int) -> Array:
    """For each element, the share of all events that hold it."""
    nodes, places = tree_of(*elements)
    _count_events(events, indexed(nodes), np.full(n_items, -1), np.empty(len(nodes), np.int64))
    return nodes["count"][places] / max(len(events.times), 1)


@kernel
def _count_events(events: Events, tree: Tree, held_by: Array, waiting: Array) -> None:
    """Count each node of a tree of single elements, in events and not in sequences."""
    for event in range(len(events.times)):
        n_waiting = 0
        for entry in range(events.item_offsets[event], events.item_offsets[event + 1]):
            held_by[events.codes[entry]] = event
            waiting[n_waiting] = node = find_child(tree, signed(0), 2 * events.codes[entry])
            n_waiting += node != ABSENT
        while n_waiting:
            n_waiting -= 1
            node = waiting[n_waiting]
            tree.nodes[node].count += 1
            for child in range(*children_of(tree, node)):
                waiting[np.uintp(n_waiting)] = child
                n_waiting += held_by[np.uintp(tree.nodes[child].key >> 1)] == event
