"""Sequences of events as four flat arrays, which is all that kernels see of them."""

from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from orebody.runtime.arrays import joined_ranges, offsets_of, owners_of


class Events(NamedTuple):
    """Every event of every sequence, end to end. The arrays are writable, for Numba's sake."""

    sequence_offsets: NDArray[np.int64]
    """Sequence `s` holds the events from `sequence_offsets[s]` up to `sequence_offsets[s + 1]`."""
    times: NDArray[np.int64]
    """The time of each event, in ticks of the clock. It rises strictly within a sequence."""
    item_offsets: NDArray[np.int64]
    """Event `e` holds `codes[item_offsets[e]:item_offsets[e + 1]]`, which may be empty."""
    codes: NDArray[np.uint32]
    """Item codes, which rise strictly within an event."""

    @property
    def n_sequences(self) -> int:
        return len(self.sequence_offsets) - 1

    def has_single_items(self) -> bool:
        """Whether no event holds more than one item."""
        return bool(np.diff(self.item_offsets).max(initial=0) <= 1)

    def sequence_of_events(self) -> NDArray[np.int32]:
        """For each event, the number of its sequence."""
        return owners_of(self.sequence_offsets)

    def event_of_codes(self) -> NDArray[np.int32]:
        """For each entry of `codes`, the number of its event."""
        return owners_of(self.item_offsets)

    def stretches(self, begins: NDArray[Any], ends: NDArray[Any]) -> Self:
        """A sequence for each range of events. The ranges may overlap."""
        sequence_offsets, events = joined_ranges(begins, ends)
        item_offsets, entries = joined_ranges(
            self.item_offsets[events], self.item_offsets[events + 1]
        )
        return type(self)(sequence_offsets, self.times[events], item_offsets, self.codes[entries])

    def recoded(self, new_codes: NDArray[Any]) -> Self:
        """Give each item a new code, or -1 to drop it. The new codes must keep their order."""
        codes = new_codes.astype(np.int32).take(self.codes)
        kept = codes >= 0
        if kept.all():
            return self._replace(codes=codes.view(np.uint32))
        item_offsets = offsets_of(kept).take(self.item_offsets)
        return self._replace(item_offsets=item_offsets, codes=codes.compress(kept).view(np.uint32))


def tidy_events(
    n_sequences: int,
    sequences: NDArray[Any],
    ticks: NDArray[np.int64],
    holders: NDArray[Any],
    codes: NDArray[Any],
) -> Events:
    """Put events in order, and make one of those that share a sequence and a time.

    `sequences` and `ticks` describe the events as they came. `holders` says which of them has each
    of the `codes`.
    """
    events = pl.DataFrame({"sequence": sequences, "tick": ticks})
    order = events.select(pl.arg_sort_by("sequence", "tick")).to_series().to_numpy()
    sequences, ticks = sequences[order], ticks[order]
    is_new = np.ones(len(order), np.bool_)
    is_new[1:] = (sequences[1:] != sequences[:-1]) | (ticks[1:] != ticks[:-1])
    new_number = np.empty(len(order), np.int64)
    new_number[order] = np.cumsum(is_new) - 1
    pairs = np.sort(new_number[holders] << 32 | codes)
    pairs = pairs[np.diff(pairs, prepend=-1) > 0]
    return Events(
        offsets_of(np.bincount(sequences[is_new], minlength=n_sequences)),
        ticks[is_new],
        offsets_of(np.bincount(pairs >> 32, minlength=is_new.sum())),
        pairs.astype(np.uint32),
    )


def as_lists(values: pl.Series, offsets: NDArray[Any]) -> pl.Series:
    """Cut a column into lists."""
    owners = pl.Series(owners_of(offsets)).set_sorted()
    rows = pl.DataFrame({"owner": owners, "value": values})
    lists = rows.group_by("owner", maintain_order=True).agg("value")["value"]
    is_filled = np.diff(offsets) > 0
    if is_filled.all():
        return lists
    with_empty = pl.concat([pl.Series("value", [[]], lists.dtype), lists])
    return with_empty.gather(np.cumsum(is_filled) * is_filled)
