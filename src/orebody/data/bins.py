"""Cutting a column of numbers or times into ranges that hold like shares of the rows."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def cut_points(values: Floats, n_bins: int, weights: Floats | None = None) -> Floats:
    """The inclusive upper end of every range but the last, in rising order.

    Each is a value of the data, except that a finite number stands for minus infinity. No range is
    empty. With no more distinct values than `n_bins`, each has a range to itself; a very common
    value can leave fewer ranges than asked for.

    >>> cut_points(np.arange(1.0, 13.0), 3).tolist()
    [4.0, 8.0]
    """
    if weights is None:
        distinct, totals = np.unique(values[~np.isnan(values)], return_counts=True)
    else:
        present = ~np.isnan(values) & (weights > 0)
        distinct, positions = np.unique(values[present], return_inverse=True)
        totals = np.bincount(positions, weights[present])
    cuts = distinct[:-1]
    if len(distinct) > n_bins:
        running = np.cumsum(totals)
        ends = np.searchsorted(running * n_bins, running[-1] * np.arange(1, n_bins))
        cuts = cuts[np.unique(np.minimum(ends, len(cuts) - 1))]
    if len(cuts) and cuts[0] == -np.inf:
        above = distinct[1]
        cuts = np.append(0.0 if above > 0 else 2 * above - 1, cuts[1:])
    return cuts[np.isfinite(cuts)]


def bin_codes(values: Floats, cuts: Floats) -> NDArray[np.int32]:
    """The position of each value's range. A missing value gets `len(cuts) + 1`, after them all."""
    return np.searchsorted(np.append(cuts, np.inf), values).astype(np.int32)
