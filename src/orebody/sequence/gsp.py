"""GSP: join the frequent patterns of one size into candidates of the next, prune, and count.

Srikant and Agrawal, "Mining sequential patterns: generalizations and performance improvements",
EDBT 1996. Each pass over the sequences holds the candidates in a prefix tree, where the paper has
a hash tree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from orebody.runtime.arrays import joined_ranges
from orebody.runtime.compiling import Array
from orebody.runtime.pool import Pool
from orebody.sequence.deletions import find_shorter
from orebody.sequence.job import Budget, Job
from orebody.sequence.lookout import Lookout
from orebody.sequence.prefixspan import started
from orebody.sequence.tracing import Tracer
from orebody.sequence.tree import ABSENT, JOINS, Tree, indexed, new_nodes, root, with_ancestors

_CANDIDATES_PER_PASS = 1 << 21


class Level(NamedTuple):
    """Patterns of one size, each with a row that has a column for each of its items."""

    nodes: Array
    shorter: Array
    """The frequent pattern that is left without that item, or `ABSENT`."""
    opens: Array
    """Whether that item is the first of its element."""

    def where(self, kept: Array) -> "Level":
        return Level(*(part[kept] for part in self))


def gsp(job: Job, budget: Budget, pool: Pool) -> Array:
    """The tree of the frequent patterns."""
    # Level by level, an explosion would take minutes to show.
    lookout = Lookout(pool.run(started, job), budget, pool.stop)
    nodes = root(job.events.n_sequences)
    items = new_nodes(np.zeros(job.n_items), 2 * np.arange(job.n_items), size=1)
    tracer = Tracer(job.events, np.concatenate([nodes, items]), job.limits, pool)
    shape = (job.n_items, 1)
    batches = iter([Level(items, np.zeros(shape, np.int32), np.ones(shape, np.bool_))])
    for _size in range(job.max_size):
        frequent = []
        for candidates in batches:
            candidates.nodes["count"] = _count(tracer, nodes, candidates.nodes)
            frequent.append(candidates.where(candidates.nodes["count"] >= job.min_count))
            budget.spend(frequent[-1].nodes)
            pool.run(lookout.look, frequent[-1].nodes)
        level = Level(*map(np.concatenate, zip(*frequent, strict=True)))
        if len(level.nodes) == 0:
            break
        nodes = np.concatenate([nodes, level.nodes])
        joined = _join(indexed(nodes), level)
        batches = (_prune(candidates, job.limits.hold_for_parts) for candidates in joined)
    return nodes


def _join(tree: Tree, level: Level) -> Iterator[Level]:
    """Extend P by the last item of each Q that, without it, is P without its first item.

    The level is the end of the tree. The candidates come in batches, and in the tree's order.
    """
    size = level.shorter.shape[1] + 1
    first_partner = tree.first_child[level.shorter[:, 0]]
    n_partners = tree.n_children[level.shorter[:, 0]]
    batch_of_row = np.cumsum(n_partners) // _CANDIDATES_PER_PASS
    for batch in np.split(np.arange(len(level.nodes)), np.flatnonzero(np.diff(batch_of_row)) + 1):
        _, partners = joined_ranges(first_partner[batch], (first_partner + n_partners)[batch])
        rows, keys = np.repeat(batch, n_partners[batch]), tree.nodes["key"][partners]
        if size == 2:
            rows, keys = _with_joining_pairs(rows, keys, level.nodes["key"])
        nodes = new_nodes(len(tree.nodes) - len(level.nodes) + rows, keys, size)
        shorter = np.empty((len(nodes), size), np.int32)
        find_shorter(tree, nodes, rows, level.shorter, shorter)
        yield Level(nodes, shorter, np.column_stack([level.opens[rows], keys & JOINS == 0]))


def _with_joining_pairs(rows: Array, keys: Array, item_keys: Array) -> tuple[Array, Array]:
    """Two items make a → b and also (a b). An element lists its items in rising order."""
    rows, keys = np.repeat(rows, 2), np.column_stack([keys, keys | JOINS]).ravel()
    is_new = (keys & JOINS == 0) | (keys > item_keys[rows] | JOINS)
    return rows[is_new], keys[is_new]


def _prune(candidates: Level, all_parts_count: bool) -> Level:
    """Drop the candidates that have a rare part.

    Under a greatest gap, a → b → c can be frequent while a → c is not. Then only the contiguous
    parts count: those that do not lose a whole element from the middle.
    """
    is_rare = candidates.shorter == ABSENT
    if not all_parts_count:
        is_rare[:, 1:-1] &= ~(candidates.opens[:, 1:-1] & candidates.opens[:, 2:])
    return candidates.where(~is_rare.any(axis=1))


def _count(tracer: Tracer, nodes: Array, candidates: Array) -> Array:
    """One pass over the sequences, which follows only the prefixes of candidates."""
    chosen = len(nodes) + np.arange(len(candidates))
    counted, positions = with_ancestors(np.concatenate([nodes, candidates]), chosen)
    tracer.count(counted)
    return counted["count"][positions]
