"""Linkages from a table of distances: average and complete, or any from a given matrix.

A chain of nearest neighbours is followed until two are each other's (Murtagh, 1983), and their rows
of the distance matrix are combined (Lance and Williams, 1967).

Updating a column of that matrix would miss the cache on every cell, so no column is ever updated.
A row catches up on the merges that it has missed when it is next read. A single point's row is not
even kept, but computed when the chain reaches it. The numbers are those of the plain method.
"""

from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.distances import fill_distances, first_least, to_blocks
from orebody.clusters.geometry.lanes import WIDTH, block_count
from orebody.clusters.hierarchies.dendrogram import Merges, is_in_chain
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool

GIVEN = -1
"""In place of a metric: each point is its own row of distances."""

_AVERAGE, _COMPLETE, _SINGLE = range(3)
_LINKAGES = {"average": _AVERAGE, "complete": _COMPLETE, "single": _SINGLE}
_NO_ROW = -1
_KEPT_LINKS = 8
"""Single points deeper than this in the chain give up their rows, which bounds the rows in use."""


class _Matrix(NamedTuple):
    """A cluster is named by its last point, and its column is that point's."""

    rows: Array
    """Room for rows. The column of a cluster that has been absorbed is infinite."""
    free: Array
    """A stack of the rows not in use, with its height in the last place."""
    row_of: Array
    caught_up: Array
    """For each cluster, how many merges its row has taken in."""
    sizes: Array
    merges: Merges
    merged_sizes: Array
    """The sizes of the two sides of each merge."""
    linkage: int


class _Source(NamedTuple):
    metric: int
    points: Array
    blocks: Array


def most_bytes(n_points: int) -> int:
    """The memory that the worst order of merges would use. Most data needs far less."""
    return 8 * _most_rows(n_points) * block_count(n_points) * WIDTH


def _most_rows(n_points: int) -> int:
    return n_points // 2 + _KEPT_LINKS + 1


def matrix_merges(metric: int, points: Array, linkage: str, pool: Pool) -> Merges:
    """The merges, lowest first."""
    n_points, n_rows = len(points), _most_rows(len(points))
    matrix = _Matrix(
        rows=aligned(n_rows, block_count(n_points) * WIDTH),
        free=np.append(np.arange(n_rows)[::-1], n_rows),
        row_of=np.full(n_points, _NO_ROW),
        caught_up=np.zeros(n_points, np.int64),
        sizes=np.ones(n_points),
        merges=Merges.room_for(n_points),
        merged_sizes=np.empty((n_points, 2)),
        linkage=_LINKAGES[linkage],
    )
    pool.progress = matrix.merges.share_made
    pool.run(_follow_chains, matrix, _Source(metric, points, to_blocks(points)), pool.stop)
    return matrix.merges.lowest_first()


@kernel
def _follow_chains(matrix: _Matrix, source: _Source, stop: Array) -> None:
    n_points = len(matrix.sizes)
    chain = np.empty(n_points, np.int64)
    length = n_merges = first_left = 0
    while n_merges < n_points - 1 and not stopped(stop):
        if length == 0:
            while matrix.sizes[first_left] == 0:
                first_left += 1
            chain[0], length = first_left, 1
        if length > _KEPT_LINKS and matrix.sizes[chain[length - _KEPT_LINKS - 1]] == 1:
            _release_row(matrix, chain[length - _KEPT_LINKS - 1])
        tip = chain[length - 1]
        row = matrix.rows[_current_row(matrix, source, tip, n_merges)]
        nearest = first_least(row, n_points)
        is_nearer = length == 1 or row[nearest] < row[chain[length - 2]]
        if is_nearer and not is_in_chain(chain[:length], nearest):
            chain[length] = nearest
            length += 1
        else:
            length -= 2
            other, height = chain[length], row[chain[length]]
            _current_row(matrix, source, other, n_merges)
            _merge(matrix, min(tip, other), max(tip, other), height, n_merges)
            n_merges += 1


@step
def _current_row(matrix: _Matrix, source: _Source, cluster: int, n_merges: int) -> int:
    """Bring a cluster's row up to date, and return where it is."""
    if matrix.row_of[cluster] == _NO_ROW:
        matrix.free[-1] -= 1
        matrix.row_of[cluster], matrix.caught_up[cluster] = matrix.free[matrix.free[-1]], 0
        _fill_row(source, cluster, matrix.rows[matrix.row_of[cluster]])
    row = matrix.rows[matrix.row_of[cluster]]
    for merge in range(np.uint64(matrix.caught_up[cluster]), np.uint64(n_merges)):
        gone, kept = np.uint64(matrix.merges.firsts[merge]), np.uint64(matrix.merges.seconds[merge])
        gone_size, kept_size = matrix.merged_sizes[merge, 0], matrix.merged_sizes[merge, 1]
        row[kept] = _to_union(matrix.linkage, row[gone], gone_size, row[kept], kept_size)
        row[gone] = np.inf
    matrix.caught_up[cluster] = n_merges
    return matrix.row_of[cluster]


@step(inline=True)
def _to_union(
    linkage: int, first: float, first_size: float, second: float, second_size: float
) -> float:
    """The distance to the union of two clusters, from the distance to each and their sizes."""
    if linkage == _AVERAGE:
        return (first_size * first + second_size * second) / (first_size + second_size)
    return max(first, second) if linkage == _COMPLETE else min(first, second)


@step
def _fill_row(source: _Source, point: int, row: Array) -> None:
    n_points = len(source.points)
    if source.metric == GIVEN:
        for other in range(len(row)):
            row[other] = source.points[point, other] if other < n_points else np.inf
    else:
        fill_distances(source.metric, source.points[point], source.blocks, n_points, row)
    row[point] = np.inf


@step
def _merge(matrix: _Matrix, gone: int, kept: int, height: float, merge: int) -> None:
    """Combine two current rows."""
    matrix.merges.firsts[merge], matrix.merges.seconds[merge] = gone, kept
    matrix.merges.heights[merge] = height
    gone_size, kept_size = matrix.sizes[gone], matrix.sizes[kept]
    matrix.merged_sizes[merge, 0], matrix.merged_sizes[merge, 1] = gone_size, kept_size
    gone_row, kept_row = matrix.rows[matrix.row_of[gone]], matrix.rows[matrix.row_of[kept]]
    for other in range(len(kept_row)):
        to_gone, to_kept = gone_row[other], kept_row[other]
        kept_row[other] = _to_union(matrix.linkage, to_gone, gone_size, to_kept, kept_size)
    kept_row[gone] = kept_row[kept] = np.inf
    matrix.sizes[gone], matrix.sizes[kept] = 0.0, gone_size + kept_size
    matrix.caught_up[kept] = merge + 1
    _release_row(matrix, gone)


@step
def _release_row(matrix: _Matrix, cluster: int) -> None:
    if matrix.row_of[cluster] != _NO_ROW:
        matrix.free[matrix.free[-1]] = matrix.row_of[cluster]
        matrix.free[-1] += 1
        matrix.row_of[cluster] = _NO_ROW
