"""A prefix tree of sets. The sets that a basket holds are found by walking down its own items."""

from typing import NamedTuple

import numpy as np

from orebody.data.item_lists import CodedSets
from orebody.runtime.compiling import Array


class Trie(NamedTuple):
    """Node 0 is the empty set. A node's children lie together, in order of their item."""

    items: Array
    children: Array
    """Where each node's children start, and where the last node's end."""


def build_trie(sets: CodedSets, n_items: int) -> tuple[Trie, Array]:
    """The tree of sets whose items ascend, and the node of each set."""
    sizes = np.diff(sets.offsets)
    node_of, growing = np.zeros(len(sizes), np.int64), np.flatnonzero(sizes)
    edges, n_nodes = [np.array([-n_items])], 1  # an edge is parent * n_items + item
    for depth in range(sizes.max(initial=0)):
        growing = growing[sizes[growing] > depth]
        steps = node_of[growing] * n_items + sets.codes[sets.offsets[growing] + depth]
        distinct, which = np.unique(steps, return_inverse=True)
        node_of[growing] = n_nodes + which
        edges.append(distinct)
        n_nodes += len(distinct)
    parents, items = np.divmod(np.concatenate(edges), n_items)
    return Trie(items.astype(np.uint32), np.searchsorted(parents, np.arange(n_nodes + 1))), node_of
