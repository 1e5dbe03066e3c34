"""Flat arrays: runs laid end to end and found by their offsets, and room for vector loads."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_CACHE_LINE = 64


def offsets_of(lengths: NDArray[Any]) -> NDArray[np.int64]:
    """Where each of some runs starts when they are laid end to end, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def owners_of(offsets: NDArray[Any]) -> NDArray[np.int32]:
    """For each position, the number of the run that holds it.

    >>> owners_of(np.array([0, 2, 2, 3])).tolist()
    [0, 0, 2]
    """
    return np.repeat(np.arange(len(offsets) - 1, dtype=np.int32), np.diff(offsets))


def joined_ranges(
    begins: NDArray[Any], ends: NDArray[Any]
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The offsets and the members of some ranges, laid end to end.

    >>> [part.tolist() for part in joined_ranges(np.array([5, 1]), np.array([7, 2]))]
    [[0, 2, 3], [5, 6, 1]]
    """
    offsets = offsets_of(ends - begins)
    return offsets, np.arange(offsets[-1]) + np.repeat(begins - offsets[:-1], ends - begins)


def positions_in(offsets: NDArray[Any]) -> NDArray[np.int64]:
    """For each position, its place in its own run.

    >>> positions_in(np.array([0, 2, 2, 5])).tolist()
    [0, 1, 0, 1, 2]
    """
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], np.diff(offsets))


def aligned(*shape: int, fill: float | None = None, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An array that starts on a cache line, so that no load of a vector straddles two."""
    size = math.prod(shape)
    space = np.empty(size + _CACHE_LINE // np.dtype(dtype).itemsize, dtype)
    start = -space.ctypes.data % _CACHE_LINE // space.itemsize
    array = space[start : start + size].reshape(shape)
    if fill is not None:
        array.fill(fill)
    return array
