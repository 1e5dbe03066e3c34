"""The likeliest probabilities that keep above a floor.

Floors keep every row's likelihood finite. Unlike added counts, they leave each round of EM an exact
maximum, so the likelihood itself never falls.
"""

import numpy as np

from orebody.runtime.compiling import Array, kernel, step

_TRACE = 1e-100
"""The count, per unit of floor, that gives a distribution with no counts the floors' own shape."""


def floored_shares(counts: Array, floors: Array, offsets: Array) -> Array:
    """Turn counts, with a column for each cluster, into probabilities.

    `offsets` cuts the rows into distributions. The floors of each add up to less than 1.

    >>> floored_shares(np.array([[3.0], [1.0], [0.0]]), np.full(3, 0.2), np.array([0, 3])).ravel()
    array([0.6, 0.2, 0.2])
    """
    shares = np.add(counts, _TRACE * floors[:, None], order="C")
    _scale_above_floors(shares, floors, offsets)
    return shares


@kernel
def _scale_above_floors(shares: Array, floors: Array, offsets: Array) -> None:
    for group in range(len(offsets) - 1):
        first, stop = offsets[group], offsets[group + 1]
        for cluster in range(shares.shape[1]):
            scale = _scale(shares, floors, first, stop, cluster)
            for cell in range(first, stop):
                shares[cell, cluster] = min(max(shares[cell, cluster] * scale, floors[cell]), 1.0)


@step
def _scale(counts: Array, floors: Array, first: int, stop: int, cluster: int) -> float:
    """What a count is multiplied by. Each cell that sinks to its floor leaves less for the rest."""
    scale = np.inf
    while True:
        free_share, free_count = 1.0, 0.0
        for cell in range(first, stop):
            if counts[cell, cluster] * scale < floors[cell]:
                free_share -= floors[cell]
            else:
                free_count += counts[cell, cluster]
        if not free_share / free_count < scale:
            return scale
        scale = free_share / free_count
