"""The bookkeeping of splitting clusters from the top down, whatever chooses the splits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from orebody.clusters.geometry.lanes import WIDTH, block_count
from orebody.clusters.hierarchies.dendrogram import Merges
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, step
from orebody.runtime.pool import Pool

Run = tuple[int, int, float]
"""Where a cluster starts and ends among the rows, and the height of the split that made it."""

_LEAST_GRAIN = 256
_TASKS = 16


class Division(NamedTuple):
    """The splits that all tasks share, and the room of one."""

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


def divide(points: Array, split: Callable[[Division, Run, int], list[Run]], pool: Pool) -> Merges:
    """All the splits, undone from the lowest. Of two as high, a part comes before its whole.

    `split(division, run, grain)` divides a run down to single points. If it is longer than the
    grain, it is only split once, and the parts that it returns become tasks of their own.
    """
    n_points = len(points)
    rows, splits, sizes = np.arange(n_points), Merges.room_for(n_points), np.arange(n_points - 1)
    grain = max(n_points // _TASKS, _LEAST_GRAIN)
    # Runs that are split at the same time share this room, with a spare block between them.
    n_blocks = block_count(n_points) + 2 * _TASKS
    blocks, leaves = aligned(n_blocks, points.shape[1], WIDTH), aligned(n_blocks * WIDTH)
    spare = np.empty(len(leaves), np.int64)

    def work(task: tuple[int, Run]) -> list[Run]:
        number, run = task
        first, last = number + run[0] // WIDTH, number + run[1] // WIDTH
        places = slice(first * WIDTH, (last + 1) * WIDTH)
        room = blocks[first : last + 1], leaves[places], spare[places]
        return split(Division(points, rows, *room, splits, sizes), run, grain)

    pool.progress, runs = splits.share_made, [(0, n_points, np.inf)]
    while runs:
        runs = sorted(run for parts in pool.map(work, enumerate(runs)) for run in parts)
    return splits.lowest_first(sizes)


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
