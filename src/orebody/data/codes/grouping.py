"""The kernels that gather rows into baskets."""

import numpy as np

from orebody.runtime.compiling import Array, kernel


@kernel
def group_by_key(keys: Array, codes: Array, offsets: Array, grouped: Array) -> None:
    """A counting sort of `codes` into `grouped`. `offsets` starts as zeros, two more than keys.

    Afterwards key k has `grouped[offsets[k]:offsets[k + 1]]`.
    """
    for row in range(keys.size):
        offsets[keys[row] + 2] += 1
    for key in range(2, offsets.size):
        offsets[key] += offsets[key - 1]
    for row in range(keys.size):
        cursor = keys[row] + 1
        grouped[np.uint64(offsets[cursor])] = codes[row]
        offsets[cursor] += 1


@kernel
def drop_repeats(offsets: Array, codes: Array, last_basket: Array) -> None:
    """Keep each code once in its basket, in place. `last_basket` starts as -1 for each code."""
    kept = 0
    start = 0
    for basket in range(offsets.size - 1):
        end = offsets[basket + 1]
        for place in range(start, end):
            code = codes[np.uint64(place)]
            codes[np.uint64(kept)] = code
            kept += last_basket[code] != basket
            last_basket[code] = basket
        offsets[basket + 1] = kept
        start = end
