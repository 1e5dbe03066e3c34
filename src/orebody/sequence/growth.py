"""The part of the pattern tree that one thread of PrefixSpan has found."""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, step


class Growth(NamedTuple):
    """A thread's nodes: the root, every single item, and then the subtrees that it claimed."""

    nodes: Array
    n_nodes: Array
    """How many of them are written, in one cell."""
    subtree_begin: Array
    """For each single item's node, where its descendants start; 0 if another thread has them."""
    frequent: Array
    """The children of the node being visited, each as `key << 32 | count`."""
    min_count: int
    max_size: int


@step(inline=True)
def offer(growth: Growth, n_frequent: int, key: int, count: int) -> int:
    """Note an extension, which stays only if it is frequent. Returns how many there now are."""
    growth.frequent[np.uintp(n_frequent)] = np.int64(key) << 32 | np.int64(count)
    return n_frequent + (count >= growth.min_count)


@step(inline=True)
def offered(growth: Growth, rank: int) -> tuple[int, int]:
    """The key and the count of a frequent extension."""
    return growth.frequent[rank] >> 32, growth.frequent[rank] & 0xFFFFFFFF


@step
def add_children(growth: Growth, parent: int, n_frequent: int) -> int:
    """Add the frequent extensions to the tree, and return the node of the first."""
    eldest = growth.n_nodes[0]
    size = growth.nodes[parent].size + 1
    if size == 2:
        growth.subtree_begin[parent] = eldest
    shell_sort(growth.frequent, n_frequent)
    for rank in range(n_frequent):
        child = growth.nodes[np.uintp(eldest + rank)]
        child.key, child.count = offered(growth, rank)
        child.parent, child.size = parent, size
    growth.n_nodes[0] += n_frequent
    return eldest


@step(inline=True)
def shell_sort(values: Array, n_values: int) -> None:
    """Sort in place. Most calls have a handful of values, for which `np.sort` is slow."""
    stride = n_values
    while stride > 1:
        stride = 1 if stride < 12 else stride // 3 | 1
        for position in range(stride, n_values):
            value, hole = values[position], position
            while hole >= stride and values[hole - stride] > value:
                values[hole] = values[hole - stride]
                hole -= stride
            values[hole] = value
