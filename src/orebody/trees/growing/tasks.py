"""The waiting nodes of a tree as tasks for threads, and the memory that each task works in."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from orebody.runtime.compiling import Array
from orebody.trees.growing.workspace import (
    COUNT,
    COUNTERS,
    FINISHED,
    MOST_GROUPS,
    TEST,
    WAITING,
    WEIGHT,
    Groups,
    Job,
    Log,
    Moves,
    Runs,
    Slots,
    Space,
    Store,
)

_LOG_CELLS = 1 << 17
_MARGIN = 32


class _Scratch(NamedTuple):
    """The arrays of `Slots` and `Moves` that are as long as a store.

    Tasks share them as they share the store, so more threads need no more memory.
    """

    amounts: Array
    labels: Array
    branches: Array
    places: Array
    spare: Array
    spare_fractions: Array


class Task(NamedTuple):
    """Nodes for one call of a kernel."""

    store: Store
    scratch: _Scratch
    waiting: Array  # WAITING records
    room: int  # the end of the slots that it may use

    @classmethod
    def filling(cls, store: Store, waiting: Array, job: Job) -> Self:
        """The task that has a whole store to itself."""
        room = len(store.rows)
        scratch = _Scratch(
            amounts=np.empty((room, 3 if len(job.counts) else 2)),
            labels=np.empty(room if job.width > 2 else 0, np.uint32),
            branches=np.empty(room, np.int32),
            places=np.empty(room, np.uint32),
            spare=np.empty(room, np.uint32),
            spare_fractions=np.empty(len(store.fractions)),
        )
        return cls(store, scratch, waiting, room)

    def parted(self, task_size: int) -> list["Task"]:
        """The task as two of like size, if it is large enough. They use one store side by side."""
        running = np.cumsum(self.waiting["size"])
        if len(running) < 2 or running[-1] < 2 * task_size:
            return [self] if len(running) else []
        middle = 1 + int(np.abs(2 * running[:-1] - running[-1]).argmin())
        lower, upper = self.waiting[:middle], self.waiting[middle:]
        border = int(upper["start"][0])
        return [self._replace(waiting=lower, room=border), self._replace(waiting=upper)]

    def moved(self, room_wanted: int, job: Job) -> "Task":
        """The task in a store of its own, with room for rows that go down several branches."""
        waiting = self.waiting.copy()
        used = slice(int(waiting["start"][0]), int(waiting["start"][-1] + waiting["size"][-1]))
        waiting["start"] -= used.start
        size = used.stop - used.start
        room = size + 3 * room_wanted + size // 2

        def enlarged(array: Array) -> Array:
            larger = np.empty((*array.shape[:-1], room), array.dtype)
            larger[..., :size] = array[..., used]
            return larger

        return Task.filling(Store(*map(enlarged, self.store)), waiting, job)


def space_for(task: Task, job: Job) -> Space:
    """What one call of a kernel writes to. Most of the log is never touched."""
    own, width = slice(int(task.waiting["start"][0]), task.room), job.width
    scratch = _Scratch(*(array[own] for array in task.scratch))
    n_runs = int(job.n_levels.max()) + 3
    n_nodes = min(2 * len(scratch.spare) + n_runs, max(_LOG_CELLS // width, 1000))
    slots = Slots(
        amounts=scratch.amounts,
        count_at=np.uint64(COUNT if len(job.counts) else WEIGHT),
        labels=scratch.labels,
        totals=_room(width),
        left=_room(width),
        known=_room(width),
        terms=_room(width),
        xlogx=job.xlogx,
    )
    runs = Runs(
        sums=_room((n_runs, width)),
        weights=_room(n_runs),
        counts=_room(n_runs),
        ends=_room(n_runs, np.int64),
        keys=_room(n_runs),
        branches=_room(n_runs, np.int32),
        order=_room(n_runs, np.uint32),
        scores=_room(n_runs),
    )
    groups = Groups(
        of_run=_room(n_runs, np.int64),
        leaders=_room(MOST_GROUPS, np.int64),
        losses=_room((MOST_GROUPS, MOST_GROUPS)),
    )
    tests = _room(len(job.columns), TEST)
    moves = Moves(
        branches=scratch.branches,
        places=scratch.places,
        starts=_room(n_runs + 1, np.int64),
        portions=_room(n_runs),
        cursors=_room(n_runs, np.int64),
        last_runs=_room(n_runs, np.int64),
        spare=scratch.spare,
        spare_fractions=scratch.spare_fractions,
    )
    log = Log(
        counters=_room(1, COUNTERS),
        waiting=_room(2 * len(task.waiting) + 4 * n_runs + 256, WAITING),
        finished=_room(n_nodes, FINISHED),
        totals=_room((n_nodes, width)),
        keys=_room(n_nodes + 4 * n_runs),
        key_branch=_room(n_nodes + 4 * n_runs, np.int32),
    )
    log.counters[0] = (len(task.waiting), 0, 0, 0)
    log.waiting[: len(task.waiting)] = task.waiting
    return Space(task.store, task.room, slots, runs, groups, tests, moves, log)


def _room(shape: int | tuple[int, int], dtype: DTypeLike = np.float64) -> Array:
    """An empty array with a margin, so that it shares no cache line with another thread's."""
    size = shape if isinstance(shape, int) else shape[0] * shape[1]
    return np.empty(size + 2 * _MARGIN, dtype)[_MARGIN:-_MARGIN].reshape(shape)
