"""ECLAT: depth first through prefix classes, on the vertical layout.

Zaki, "Scalable algorithms for association mining", IEEE TKDE 12(3), 2000.

Each item of a class has the list of its rows, and a child class is made by intersecting one list
with its siblings'. Where a class is dense, the lists are bitsets (see `eclat_bits`). Where it is
sparse, one walk over the chosen item's rows makes all its intersections at once.
"""

from typing import NamedTuple

import numpy as np

from orebody.association.algorithms.eclat_bits import (
    BitStack,
    new_bit_stack,
    search_bits,
)
from orebody.association.search.bit_table import bit_table
from orebody.association.search.bitsets import words_for
from orebody.association.search.log import (
    ALL,
    MAXIMAL,
    Log,
    claim_root,
    enter,
    has_room,
    is_leaf,
    items_to_spare,
    set_aside,
    settle,
)
from orebody.association.search.projection import (
    Projection,
    find_frequent,
    gather,
    new_projection,
    set_bits,
)
from orebody.association.search.ranking import DENSE, Ranking
from orebody.association.search.rows import SPAN, SortedRows, sort_rows
from orebody.association.search.trace import Goal, Trace, search_roots
from orebody.runtime.compiling import Array, kernel, signed, step
from orebody.runtime.pool import Pool

_WAITING = np.dtype([(name, np.int64) for name in ("item", "depth", "start", "end", "spans_end")])
"""A node with its spans from `start` to `end`. Its children's spans can go from `spans_end` on."""
_WORDS_OF_A_LIGHT_TABLE = 4096


class _SparseStack(NamedTuple):
    waiting: Array
    """The nodes that are still to be visited."""
    spans: Array
    members: Array
    """The items of the current node, in the order in which they joined."""
    member_places: Array
    """For each rank, its place in `members`, if it is there."""


def eclat(ranking: Ranking, goal: Goal, pool: Pool) -> Trace:
    """Find the itemsets of any kind."""
    looks_ahead = goal.kind == MAXIMAL and goal.traversal == "hybrid"
    n_items = ranking.n_items

    def search_dense(log: Log, room: int) -> None:
        n_words, ranks = len(table.shifts), np.arange(n_items)
        stack = new_bit_stack(n_items, room + 4 * table.words.size, looks_ahead)
        top, columns = stack.frames[0], stack.columns[:n_items]
        top["end"], top["n_words"], top["n_rows"] = n_items, n_words, ranking.census.n_baskets
        top["words_end"] = n_words + table.words.size
        stack.words[:n_words] = table.shifts
        stack.words[n_words : top["words_end"]] = table.words.ravel()
        columns["item"], columns["count"], columns["start"] = (
            ranks,
            ranking.counts,
            (ranks + 1) * n_words,
        )
        _search_dense(stack, log)

    def search_sparse(log: Log, room: int) -> None:
        stack = _SparseStack(
            np.empty(room // 32 + 1, _WAITING),
            np.empty(room, SPAN),
            np.zeros(n_items, np.uint32),
            np.zeros(n_items, np.uint32),
        )
        bits = new_bit_stack(n_items, room, looks_ahead)
        _search_sparse(rows, new_projection(rows), stack, bits, log)

    if ranking.is_dense:
        table = bit_table(ranking, pool)
        is_light = goal.kind == ALL and table.words.size <= _WORDS_OF_A_LIGHT_TABLE
        return search_roots(search_dense, ranking, goal, pool, "intersections", is_light=is_light)
    rows = sort_rows(ranking, pool, whole=goal.kind != ALL)
    return search_roots(search_sparse, ranking, goal, pool, "intersections")


@kernel
def _search_dense(stack: BitStack, log: Log) -> None:
    top = stack.frames[0]
    while claim_root(log):
        top.next, top.last = log.state.root, log.state.root + 1
        search_bits(stack, log, signed(0))


@kernel
def _search_sparse(
    rows: SortedRows, projection: Projection, stack: _SparseStack, bits: BitStack, log: Log
) -> None:
    while claim_root(log):
        root = stack.waiting[0]
        root.item, root.depth, root.spans_end = log.state.root, 1, 1
        root.start, root.end = rows.span_starts[root.item], rows.span_starts[root.item + 1]
        n_waiting = 1
        while n_waiting > 0:
            n_waiting = _visit(rows, projection, stack, bits, log, n_waiting - 1)


@step
def _visit(
    rows: SortedRows,
    projection: Projection,
    stack: _SparseStack,
    bits: BitStack,
    log: Log,
    n_waiting: int,
) -> int:
    """Visit the node at `n_waiting`, and return how many nodes wait after that."""
    node = stack.waiting[n_waiting]
    spans = (rows.spans if node.depth == 1 else stack.spans)[node.start : node.end]
    if not enter(log, node.depth, node.item):
        return 0
    if is_leaf(log):
        settle(log, len(spans), 0)
        return n_waiting
    n_cells = gather(projection, rows.cells, spans)
    lowest = node.item + 1 if log.state.kind == ALL else 0
    frequent = projection.frequent[
        : find_frequent(projection, n_cells, lowest, log.state.min_count)
    ]
    log.state.operations += len(frequent)
    if not _take_free_items(stack, log, frequent, node.item, len(spans)):
        return n_waiting
    n_passed, n_columns, n_bits = _list_columns(frequent, node.item, len(spans), bits.columns)
    settle(log, len(spans), n_columns)
    if n_passed == n_columns or items_to_spare(log) <= 0:
        return n_waiting
    columns = bits.columns[:n_columns]
    if log.state.kind == ALL and (items_to_spare(log) == 1 or n_columns == 1):
        for index in range(n_columns):
            if enter(log, node.depth + 1, columns[index].item):
                settle(log, columns[index].count, 0)
        return n_waiting
    if n_bits < DENSE * n_columns * len(spans):
        own = columns[n_passed:]
        return _deal_spans(rows.cells, spans, own, projection.places, stack, log, n_waiting)
    n_words = words_for(len(spans))
    if has_room(log, (n_columns + 1) * n_words, len(bits.words)):
        frame = bits.frames[node.depth]
        frame.first, frame.next, frame.last, frame.end = 0, n_passed, n_columns, n_columns
        frame.n_words, frame.shifts, frame.n_rows = n_words, 0, len(spans)
        frame.words_end = set_bits(projection, n_cells, columns, bits.words, n_words)
        search_bits(bits, log, node.depth)
    return n_waiting


@step(inline=True)
def _take_free_items(stack: _SparseStack, log: Log, frequent: Array, item: int, count: int) -> bool:
    """Set aside the items that are in all rows. False if one of them was passed over."""
    node = log.path[log.state.depth]
    _add_member(stack, node.set_size - 1, item)
    for index in range(len(frequent)):
        other = frequent[index].item
        place = stack.member_places[other]
        is_member = place < node.set_size and stack.members[place] == other
        if frequent[index].count == count and not is_member:
            if other < item:
                return False
            set_aside(log, other)
            _add_member(stack, node.set_size - 1, other)
    return True


@step(inline=True)
def _add_member(stack: _SparseStack, place: int, item: int) -> None:
    stack.members[place], stack.member_places[item] = item, place


@step(inline=True)
def _list_columns(frequent: Array, item: int, count: int, columns: Array) -> tuple[int, int, int]:
    """List the items that are not free, the passed-over first.

    Returns how many were passed over, how many there are in all, and the sum of their counts.
    """
    n_passed = n_columns = n_bits = 0
    for index in range(len(frequent)):
        if frequent[index].count < count:
            columns[n_columns] = frequent[index]
            if frequent[index].item < item:
                columns[n_columns] = columns[n_passed]
                columns[n_passed] = frequent[index]
                n_passed += 1
            n_columns += 1
            n_bits += frequent[index].count
    return n_passed, n_columns, n_bits


@step
def _deal_spans(
    cells: Array,
    spans: Array,
    columns: Array,
    places: Array,
    stack: _SparseStack,
    log: Log,
    n_waiting: int,
) -> int:
    """Replace the node at `n_waiting` by a child for each column, and return how many now wait."""
    depth, start = stack.waiting[n_waiting].depth, stack.waiting[n_waiting].spans_end
    spans_end = start
    for index in range(len(columns)):
        spans_end += columns[index].count
    if not (
        has_room(log, spans_end, len(stack.spans))
        and has_room(log, n_waiting + len(columns), len(stack.waiting))
    ):
        return 0
    for index in range(len(columns)):
        child = stack.waiting[n_waiting + index]
        child.item, child.depth, child.spans_end = columns[index].item, depth + 1, spans_end
        child.start, child.end = start, start + columns[index].count
        places[child.item], start = start, child.end
    whole = log.state.kind != ALL
    for index in range(len(spans)):
        span = spans[index]
        for at in range(np.uint64(span.start), np.uint64(span.end)):
            place = places[cells[at]]
            if place != 0:
                stack.spans[place].start = span.start if whole else at + np.uint64(1)
                stack.spans[place].end = span.end
                places[cells[at]] = place + np.uint64(1)
    for index in range(len(columns)):
        places[columns[index].item] = 0
    return n_waiting + len(columns)
