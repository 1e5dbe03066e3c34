"""Patterns as a prefix tree in one array, which is how both algorithms hand them over.

A node is its parent's pattern and one more item. Its key is twice the item's code, plus one if
the item joins the parent's last element and does not start a new one. Node 0 is the empty pattern.
A node comes after its parent, and siblings lie together in the order of their keys.
"""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, kernel, signed, step

JOINS = 1
ABSENT = -1

NODE = np.dtype(
    [
        ("parent", np.int32),
        ("key", np.uint32),
        ("count", np.int32),  # of the sequences that hold the pattern
        ("size", np.int32),  # in items
    ]
)


class Tree(NamedTuple):
    """The nodes, with the way down from each."""

    nodes: Array
    first_child: Array
    n_children: Array


def indexed(nodes: Array) -> Tree:
    """Find each node's children."""
    tree = Tree(nodes, np.zeros(len(nodes), np.int32), np.zeros(len(nodes), np.int32))
    _note_children(tree)
    return tree


@kernel
def _note_children(tree: Tree) -> None:
    for node in range(len(tree.nodes) - 1, 0, -1):
        parent = tree.nodes[node].parent
        tree.first_child[parent] = node
        tree.n_children[parent] += 1


@step(inline=True)
def children_of(tree: Tree, node: int) -> tuple[int, int]:
    """The first child, and the node after the last."""
    eldest = signed(tree.first_child[node])
    return eldest, eldest + tree.n_children[node]


@step(inline=True)
def find_child(tree: Tree, node: int, key: int) -> int:
    """The child with this key, or `ABSENT`."""
    child = np.int64(tree.first_child[np.uintp(node)])
    remaining = np.int64(tree.n_children[np.uintp(node)])
    if remaining == 0:
        return ABSENT
    while remaining > 1:
        half = remaining >> 1
        child += half * (tree.nodes[np.uintp(child + half)].key <= key)
        remaining -= half
    return int(child) if tree.nodes[np.uintp(child)].key == key else ABSENT


def new_nodes(parents: Array, keys: Array, size: int) -> Array:
    """Nodes that are yet to be counted."""
    nodes = np.zeros(len(parents), NODE)
    nodes["parent"], nodes["key"], nodes["size"] = parents, keys, size
    return nodes


def root(n_sequences: int) -> Array:
    """The tree of no patterns."""
    return np.array([(0, 0, n_sequences, 0)], NODE)


def stable_order(values: Array) -> Array:
    """The stable order of small whole numbers. NumPy sorts the narrow types by radix."""
    return np.argsort(values.astype(np.min_scalar_type(values.max(initial=0))), kind="stable")


def levels(nodes: Array) -> list[Array]:
    """For each size from 0, the nodes of that size."""
    return np.split(stable_order(nodes["size"]), np.cumsum(np.bincount(nodes["size"]))[:-1])


def with_ancestors(nodes: Array, chosen: Array) -> tuple[Array, Array]:
    """The smallest tree that holds the chosen nodes, and where they are in it."""
    kept = np.zeros(len(nodes), np.bool_)
    kept[0] = kept[chosen] = True
    _keep_ancestors(nodes, kept)
    moved = np.cumsum(kept) - 1
    smaller = nodes[kept]
    smaller["parent"] = moved[smaller["parent"]]
    return smaller, moved[chosen]


@kernel
def _keep_ancestors(nodes: Array, kept: Array) -> None:
    for node in range(len(nodes) - 1, 0, -1):
        kept[nodes[node].parent] |= kept[node]


def tree_of(offsets: Array, keys: Array) -> tuple[Array, Array]:
    """The tree of some patterns that are given as lists of keys, and the node of each."""
    sizes = np.diff(offsets)
    reached = np.zeros(len(sizes), np.int64)
    unfinished = np.arange(len(sizes))
    parts, n_nodes = [root(0)], 1
    while len(unfinished := unfinished[sizes[unfinished] >= len(parts)]):
        edges = reached[unfinished] << 32 | keys[offsets[unfinished] + len(parts) - 1]
        distinct, which = np.unique(edges, return_inverse=True)
        reached[unfinished] = n_nodes + which
        parts.append(new_nodes(distinct >> 32, distinct & 0xFFFFFFFF, len(parts)))
        n_nodes += len(distinct)
    return np.concatenate(parts), reached
