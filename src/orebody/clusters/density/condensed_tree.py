"""HDBSCAN's tree of clusters, and the choice among them (Campello, Moulavi and Sander, 2013).

Read from the top, a dendrogram mostly sheds a few points at a time. Only a split with enough points
on both sides makes two new clusters. Density is one over the height, and a cluster's stability adds
up, over its points, how much the density rose while they were in it.
"""

from typing import NamedTuple

import numpy as np

from orebody.runtime.compiling import Array, kernel


class CondensedTree(NamedTuple):
    parents: Array
    """For each cluster. A parent comes before its children."""
    births: Array
    """For each cluster, the height at which it split from its sibling."""
    stabilities: Array
    last_clusters: Array
    """For each point, the last cluster that it was in."""
    exits: Array
    """For each point, the height at which it fell out of that cluster."""


@kernel
def condense(linkage: Array, min_cluster_size: int) -> CondensedTree:
    """The clusters of a linkage matrix whose heights rise."""
    n_points = len(linkage) + 1
    most = 2 * (n_points // min_cluster_size) + 1
    parents, births, stabilities = np.zeros(most, np.int64), np.full(most, np.inf), np.zeros(most)
    clusters = np.zeros(2 * n_points - 1, np.int64)  # by node of the dendrogram
    exits = np.full(2 * n_points - 1, np.nan)  # NaN while a node is still in its cluster
    n_clusters = 1
    for merge in range(len(linkage) - 1, -1, -1):
        cluster, height = clusters[n_points + merge], linkage[merge, 2]
        first, second = int(linkage[merge, 0]), int(linkage[merge, 1])
        first_size = 1 if first < n_points else int(linkage[first - n_points, 3])
        second_size = int(linkage[merge, 3]) - first_size
        # Identical rows are never parted, in whatever order they happened to be merged.
        splits = min(first_size, second_size) >= min_cluster_size and height > 0
        for child, size in ((first, first_size), (second, second_size)):
            clusters[child], exits[child] = cluster, exits[n_points + merge]
            if not np.isnan(exits[child]) or (size >= min_cluster_size and not splits):
                continue
            stabilities[cluster] += size * (1 / height - 1 / births[cluster])
            if splits:
                clusters[child], parents[n_clusters], births[n_clusters] = (
                    n_clusters,
                    cluster,
                    height,
                )
                n_clusters += 1
            else:
                exits[child] = height
    return CondensedTree(
        parents[:n_clusters],
        births[:n_clusters],
        stabilities[:n_clusters],
        clusters[:n_points],
        exits[:n_points],
    )


@kernel
def select_clusters(tree: CondensedTree, leaves_only: bool) -> Array:
    """For each cluster, the selected cluster that it is or lies in, or -1.

    A cluster is selected if it is at least as stable as the best choice among its descendants.
    The root, cluster 0, never is: that all the rows belong together is no finding.
    """
    n_clusters = len(tree.parents)
    best_below = np.zeros(n_clusters)
    is_leaf, wins = np.ones(n_clusters, np.bool_), np.zeros(n_clusters, np.bool_)
    for cluster in range(n_clusters - 1, 0, -1):
        is_stabler = tree.stabilities[cluster] >= best_below[cluster]
        wins[cluster] = is_leaf[cluster] or (is_stabler and not leaves_only)
        best_below[tree.parents[cluster]] += max(tree.stabilities[cluster], best_below[cluster])
        is_leaf[tree.parents[cluster]] = False
    selected = np.full(n_clusters, -1)
    for cluster in range(1, n_clusters):
        above = selected[tree.parents[cluster]]
        selected[cluster] = cluster if above < 0 and wins[cluster] else above
    return selected
