"""The bookkeeping of splitting clusters from the top down, whatever chooses the splits."""

from typing import NamedTuple, Self

import numpy as np

from orebody.clusters.geometry.lanes import WIDTH, block_count
from orebody.clusters.hierarchies.dendrogram import Merges
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, step


class Division(NamedTuple):
    points: Array
    rows: Array
    """Each cluster is a run of this array, in which rows keep their order."""
    blocks: Array
    """Room for the points of the cluster that is being split."""
    leaves: Array
    """For each of those points, 1 if it goes to the new cluster and 0 if it stays."""
    spare: Array
    """Room for the rows that go."""
    splits: Merges
    """Place `i` holds the split that parted places `i` and `i + 1` of `rows`."""
    sizes: Array
    """The size of the cluster that each split divided."""

    @classmethod
    def of(cls, points: Array) -> Self:
        n_points, n_blocks = len(points), block_count(len(points))
        blocks, leaves = aligned(n_blocks, points.shape[1], WIDTH), aligned(n_blocks * WIDTH)
        rows, spare, sizes = np.arange(n_points), np.arange(n_points), np.arange(n_points - 1)
        return cls(points, rows, blocks, leaves, spare, Merges.room_for(n_points), sizes)

    def as_merges(self) -> Merges:
        """The splits undone, from the lowest. Of two as high, a part comes before its whole."""
        order = np.lexsort((self.sizes, self.splits.heights))
        return Merges(*(part[order] for part in self.splits))


@step
def split_run(division: Division, start: int, end: int, height: float) -> int:
    """Move the points that leave to the end of their run, and return where they begin."""
    middle, n_gone = start, 0
    for place in range(start, end):
        row, goes = division.rows[place], int(division.leaves[place - start])
        division.rows[middle] = division.spare[n_gone] = row
        middle, n_gone = middle + 1 - goes, n_gone + goes
    for place in range(n_gone):
        division.rows[middle + place] = division.spare[place]
    _record(division, middle, height, end - start)
    return middle


@step
def dissolve_run(division: Division, start: int, end: int, height: float) -> None:
    """Part the points one by one, where nothing is left to choose between them."""
    for middle in range(start + 1, end):
        _record(division, middle, height, middle + 1 - start)


@step(inline=True)
def _record(division: Division, middle: int, height: float, size: int) -> None:
    firsts, seconds, heights = division.splits
    firsts[middle - 1], seconds[middle - 1] = division.rows[middle - 1], division.rows[middle]
    heights[middle - 1], division.sizes[middle - 1] = height, size
