"""Running a learner's kernel: sorting the columns, and sharing a tree's nodes among threads."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from orebody.runtime.compiling import Array
from orebody.runtime.limits import number_between, whole_number
from orebody.runtime.pool import Pool
from orebody.trees.growing.dealing import copy_lists
from orebody.trees.growing.sorting import sort_column
from orebody.trees.growing.workspace import (
    COUNTERS,
    ENTROPY,
    FINISHED,
    MOST_GROUPS,
    TEST,
    WAITING,
    Groups,
    Job,
    Limits,
    Log,
    Moves,
    Runs,
    Slots,
    Space,
    Store,
)
from orebody.trees.structures.tree import Tree
from orebody.trees.structures.walking import Splits, cells_of
from orebody.trees.training import Training

_TASKS_A_THREAD = 6
_LEAST_TASK_CELLS = 30_000
_LOG_CELLS = 1 << 17
_MARGIN = 32
_NO_LIMIT = 1 << 60


class Method(NamedTuple):
    """How a learner chooses splits."""

    kernel: Callable[[Job, Space, Array], None]
    limits: Limits
    shares_rows: bool = False
    """Whether a row with a missing value may go down several branches."""


class Sample(NamedTuple):
    """What each row of the table amounts to in one tree. A row of weight 0 is left out."""

    weights: Array
    counts: Array

    @classmethod
    def of_rows(cls, training: Training) -> Self:
        """All the rows. A light row still counts as a row, so that a full tree can isolate it."""
        counts = training.frequencies
        return cls(training.weights, np.maximum(counts, 1) if counts.min() < 1 else counts)


class _Task(NamedTuple):
    """Nodes for one call of a kernel."""

    store: Store
    waiting: Array
    room: int


class _Done(NamedTuple):
    """The filled part of a `Log`."""

    finished: Array
    totals: Array
    keys: Array
    key_branch: Array


class Grower:
    """A table with its columns sorted, on which any number of trees can be grown."""

    def __init__(self, training: Training, n_jobs: int | None) -> None:
        self._training, self._n_jobs = training, n_jobs
        self._cells = cells_of(training.matrix)
        self._target = training.target.astype(np.float64, copy=False)
        self._lists = np.empty(training.matrix.shape[::-1], np.uint32)
        batches = np.array_split(range(len(self._lists)), 1 + self._lists.size // 100_000)
        with Pool("Sorting", n_jobs) as pool:
            pool.map(self._sort, [batch.tolist() for batch in batches if len(batch)])

    def grow(
        self,
        method: Method,
        sample: Sample,
        *,
        columns: Sequence[int] | None = None,
        last: bool = False,
    ) -> Tree:
        """Grow a tree on some columns or all. The `last` one may use up the sorted lists."""
        positions = np.array(range(len(self._lists)) if columns is None else columns, np.int64)
        with Pool("Growing", self._n_jobs) as pool:
            job = self._job(method.limits, sample, positions, pool.n_threads)
            fractional = method.shares_rows and bool(job.has_gaps.any())
            first = self._first_task(sample, columns, fractional, last)
            running = {pool.submit(self._run, method, job, first, pool.stop)}
            del first  # so that a store is freed as soon as its tasks are done
            logs = []
            while running:
                for future in pool.first_finished(running):
                    running.remove(future)
                    log, tasks = future.result()
                    logs.append(log)
                    running |= {
                        pool.submit(self._run, method, job, one, pool.stop) for one in tasks
                    }
        return self._assemble(logs)

    def _sort(self, columns: list[int]) -> None:
        for column in columns:
            sort_column(self._cells, column, self._lists[column])

    def _job(self, limits: Limits, sample: Sample, positions: Array, n_threads: int) -> Job:
        columns, n_rows = (
            [self._training.table.columns[one] for one in positions],
            len(self._target),
        )
        whole = np.arange(n_rows + 1.0 if limits.criterion == ENTROPY else 1.0)
        task_size = max(n_rows // (_TASKS_A_THREAD * n_threads), _LEAST_TASK_CELLS // len(columns))
        return Job(
            cells=self._cells,
            columns=positions,
            n_levels=np.array([len(column.levels) for column in columns], np.int64),
            has_gaps=np.array([column.has_missing for column in columns]),
            target=self._target,
            weights=sample.weights,
            counts=sample.counts,
            xlogx=whole * np.log2(np.maximum(whole, 1)),
            n_ids=np.ones(1, np.int64),
            limits=limits,
            task_size=max(task_size, 1) if n_threads > 1 else _NO_LIMIT,
        )

    def _first_task(
        self, sample: Sample, columns: Sequence[int] | None, fractional: bool, last: bool
    ) -> _Task:
        rows = np.flatnonzero(sample.weights).astype(np.uint32)
        lists = self._lists if columns is None else self._lists[columns]
        if not last or len(rows) < len(self._target):
            copies = np.empty((len(lists), len(rows) + 1), np.uint32)
            copy_lists(lists, rows, copies, *np.empty((2, len(self._target) + 1), np.uint32))
            lists = copies
        store = Store(lists, rows, np.ones(len(rows) if fractional else 0))
        return _Task(store, np.array([(0, 0, len(rows), 0)], WAITING), len(rows))

    def _run(self, method: Method, job: Job, task: _Task, stop: Array) -> tuple[_Done, list[_Task]]:
        """Call the kernel once, and return what it finished and the tasks that are left."""
        space = _space_for(task, job, self._training.n_classes or 2)
        method.kernel(job, space, stop)
        log = space.log
        n_waiting, n_finished, n_keys, room_wanted = log.counters[0].tolist()
        done = _Done(
            log.finished[:n_finished].copy(),
            log.totals[:n_finished].copy(),
            log.keys[:n_keys].copy(),
            log.key_branch[:n_keys].copy(),
        )
        rest = task._replace(waiting=log.waiting[:n_waiting].copy())
        return done, [_moved(rest, room_wanted)] if room_wanted else _parted(rest, job.task_size)

    def _assemble(self, logs: list[_Done]) -> Tree:
        """Join the logs, which list the nodes in the order that threads happened to finish them."""
        nodes, totals, keys, key_branch = map(np.concatenate, zip(*logs, strict=True))
        logs.clear()
        by_id = np.empty(len(nodes), np.int64)
        by_id[nodes["id"]] = np.arange(len(nodes))
        first_key = (np.cumsum(nodes["n_keys"]) - nodes["n_keys"])[by_id]
        field = {name: nodes[name][by_id] for name in FINISHED.names or ()}
        is_categorical = np.array([one.is_categorical for one in self._training.table.columns])
        splits = Splits(
            column=field["column"],
            by_level=is_categorical[field["column"]],
            first_child=field["first_child"].astype(np.int64),
            n_children=field["n_children"],
            missing_branch=field["missing_branch"],
            first_key=first_key,
            n_keys=field["n_keys"],
            keys=keys,
            key_branch=key_branch,
        )
        totals = totals.take(by_id, axis=0)
        if self._training.classes is None:
            return Tree.arranged(splits, totals[:, 1:], totals[:, 0], field["gain"])
        return Tree.from_class_weights(splits, totals, field["gain"])


def checked_limits(model: Any, criterion: int, min_leaf: Any, training: Training) -> Limits:
    """The limits on growth of a model that has scikit-learn's options for them."""
    least_gain = number_between("min_impurity_decrease", model.min_impurity_decrease, 0)
    return Limits(
        criterion=criterion,
        max_depth=depth_limit(model.max_depth),
        min_split=float(whole_number("min_samples_split", model.min_samples_split, least=2)),
        min_leaf=float(whole_number("min_samples_leaf", min_leaf)),
        min_gain=least_gain * float(training.weights.sum()),
    )


def depth_limit(max_depth: int | None) -> int:
    """The checked option, as a number that kernels can take."""
    return _NO_LIMIT if max_depth is None else min(whole_number("max_depth", max_depth), _NO_LIMIT)


def _space_for(task: _Task, job: Job, width: int) -> Space:
    """Fresh room for a call. Most of it is never touched, and so costs no memory."""
    size = int(task.waiting["size"].max()) + 1
    room = task.room - int(task.waiting["start"][0]) + 1
    n_runs = int(job.n_levels.max()) + 3
    n_nodes = min(2 * room + n_runs, max(_LOG_CELLS // width, 1000))
    slots = Slots(
        moments=_room((size, 2)),
        counts=_room(size),
        labels=_room(size, np.uint32),
        totals=_room(width),
        left=_room(width),
        known=_room(width),
        xlogx=job.xlogx,
    )
    runs = Runs(
        sums=_room((n_runs, width)),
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
        branches=_room(size, np.int32),
        places=_room(size, np.uint32),
        starts=_room(n_runs + 1, np.int64),
        portions=_room(n_runs),
        cursors=_room(n_runs, np.int64),
        last_runs=_room(n_runs, np.int64),
        spare=_room(room, np.uint32),
        spare_fractions=_room(room),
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


def _parted(task: _Task, task_size: int) -> list[_Task]:
    """The task as two of like size, if it is large enough. They use one store side by side."""
    running = np.cumsum(task.waiting["size"])
    if len(running) < 2 or running[-1] < 2 * task_size:
        return [task] if len(running) else []
    middle = 1 + int(np.abs(2 * running[:-1] - running[-1]).argmin())
    lower = _Task(task.store, task.waiting[:middle], int(task.waiting["start"][middle]))
    return [lower, task._replace(waiting=task.waiting[middle:])]


def _moved(task: _Task, room_wanted: int) -> _Task:
    """The task in a store of its own, with room for rows that go down several branches."""
    waiting = task.waiting.copy()
    used = slice(int(waiting["start"][0]), int(waiting["start"][-1] + waiting["size"][-1]))
    waiting["start"] -= used.start
    size = used.stop - used.start
    room = size + 3 * room_wanted + size // 2

    def enlarged(array: Array) -> Array:
        larger = np.empty((*array.shape[:-1], room), array.dtype)
        larger[..., :size] = array[..., used]
        return larger

    return _Task(Store(*map(enlarged, task.store)), waiting, room)
