"""Seeing early that a search would find too many patterns, by sampling their tree.

A trial goes down the tree, and visits only a few nodes of each level. What it finds, over the
chance of getting there, estimates the size of the tree without bias (Knuth, "Estimating the
efficiency of backtrack programs", 1975). So if the tree is within the limit, the mean of a trial's
(1 + estimate / limit) / 2 is at most 1, and the chance that the product of these ever reaches
`_SURE` is at most 1 / `_SURE` (Ville's inequality). A tree far too large soon gets there.
"""

from threading import Lock
from time import perf_counter

import numpy as np

from orebody.runtime.compiling import Array
from orebody.sequence.frontier import VISIT, Frontier, make_room
from orebody.sequence.growth import Start, take_turn
from orebody.sequence.job import Budget

_SURE = 1e12
_QUIET_SECONDS = 0.4
"""Most searches end sooner, and are spared the memory of a trial."""
_LEAST_SHARE, _MOST_SHARE = 1 / 20, 2 / 3
"""Of one thread's time. It rises as recent estimates near the limit and pass it."""
_WIDEST, _DEEPEST = 256, 200
_SPARE_ENTRIES = 1 << 23


class Lookout:
    """Watches one search, in its start's workspace. Threads may share it."""

    def __init__(self, start: Start, budget: Budget, stop: Array) -> None:
        self._start, self._budget, self._stop = start, budget, stop
        self._space, self._lock = start.space, Lock()
        self._random = np.random.default_rng(0)
        self._since, self._seconds_spent = perf_counter() + _QUIET_SECONDS, 0.0
        self._evidence, self._recent, self._width = 1.0, 0.0, 1

    def look(self, found: Array) -> None:
        """Make the trials that are due, and refuse the search if they show it to be too large.

        Trials start early if a newly found pattern is so long that its parts could be too many.
        """
        if found["size"].max(initial=0) >= self._budget.limit.bit_length():
            self._since = min(self._since, perf_counter())
        if not self._lock.acquire(blocking=False):
            return
        try:
            while self._is_due(began := perf_counter()) and not self._stop[0]:
                self._weigh(self.trial())
                self._seconds_spent += perf_counter() - began
        finally:
            self._lock.release()

    def _is_due(self, now: float) -> bool:
        share = min(max(self._recent / (4 * self._budget.limit), _LEAST_SHARE), _MOST_SHARE)
        return self._seconds_spent <= share * (now - self._since)

    def _weigh(self, estimate: float) -> None:
        self._evidence *= (1 + estimate / self._budget.limit) / 2
        if self._evidence >= _SURE:
            raise self._budget.refusal()
        self._recent = max(estimate, self._recent / 2)
        if estimate < 8 * self._budget.limit:  # narrow trials are quick, but mostly fall short
            self._width = min(4 * self._width, _WIDEST)

    def trial(self) -> float:
        """An estimate of the number of patterns. Stopping early can only lower it."""
        start, frontier = self._start, Frontier.at_root()
        growth, in_use = start.growth.for_another_thread(), start.frontier.in_use()
        visits = start.frontier.waiting[: start.frontier.n_waiting[0]]
        weights, estimate = np.ones(len(visits)), float(len(growth.nodes) - 1)
        bias = self._random.uniform(0.5, 2.5)  # towards counts far above the threshold
        for _ in range(_DEEPEST):
            if not len(visits) or estimate > _SURE * self._budget.limit or self._stop[0]:
                break
            margins = growth.nodes["count"][visits["node"]] - (growth.min_count - 1.0)
            drawn, chances = self._draw(weights * margins**bias)
            children, weights = [], weights[drawn] / chances
            for visit, weight in zip(visits[drawn], weights, strict=True):
                if max(in_use) > _SPARE_ENTRIES + 16 * self._space.largest_visit:
                    self._width = max(self._width // 16, 1)
                    return estimate
                visit["free_cell"], visit["free_entry"] = in_use  # the whole level must be kept
                frontier.waiting[0], frontier.n_waiting[0] = visit, 1
                frontier, self._space = make_room(frontier, self._space, effort=1)
                growth, found = take_turn(start.grow, frontier, self._space, growth, effort=1)
                in_use = frontier.current[0]["free_cell"], frontier.current[0]["free_entry"]
                estimate += weight * len(found)
                children.append(frontier.waiting[: frontier.n_waiting[0]].copy())
            visits = np.concatenate([visits[:0], *children], dtype=VISIT)
            weights = np.repeat(weights, [len(some) for some in children])
        return estimate

    def _draw(self, promise: Array) -> tuple[Array, Array]:
        """Some places, each drawn with a chance in proportion to its promise, and those chances."""
        chances = np.minimum(self._width * promise / promise.sum(), 1)
        marks_passed = np.floor(np.cumsum(chances) + self._random.random())
        drawn = np.flatnonzero(np.diff(marks_passed, prepend=0))
        return drawn, chances[drawn]
