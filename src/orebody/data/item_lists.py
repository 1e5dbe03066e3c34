"""Columns whose cells are lists of items, to and from arrays, with no Python object per item."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from orebody.runtime.errors import counted, did_you_mean, warn

_ROWS_IN_A_CHUNK = 2**17
"""Polars widens the cells that it picks by, and so many of them stay in the cache."""


class CodedSets(NamedTuple):
    """Lists of item codes, end to end."""

    offsets: NDArray[np.int64]
    """Where each list starts, and where the last one ends."""
    codes: NDArray[np.uint32]


class ListWriter:
    """Makes list columns of the items that `labels` names, in the narrowest type that holds them.

    Text becomes an Enum, and integers stay themselves.

    >>> writer = ListWriter(pl.Series(["jam", "tea"]))
    >>> writer.stacked([writer.cells[np.array([[0, 1], [1, 1]])]]).to_list()
    [['jam', 'tea'], ['tea', 'tea']]
    """

    def __init__(self, labels: pl.Series) -> None:
        self.cells: NDArray[Any]
        """For each code, what a block holds for it. The order of codes is kept."""
        self._named: pl.Series | None = None
        if labels.dtype == pl.String:
            self.dtype: pl.DataType = pl.Enum(labels)
            self._named = labels.cast(self.dtype).alias("")
            self.cells = np.arange(len(labels), dtype=np.min_scalar_type(len(labels)))
        else:
            numbers = labels.to_numpy()
            unsigned = numbers.min(initial=0) >= 0 and numbers.max(initial=0) < 2**32
            narrow = np.min_scalar_type(numbers.max(initial=0)) if unsigned else np.int64
            self.cells = numbers.astype(narrow)
            self.dtype = pl.Series(self.cells).dtype

    def items(self, cells: NDArray[Any]) -> pl.Series:
        """A column with one item a row."""
        column = pl.Series(cells)
        # Picking from an Enum column is four times as fast as `cat.to`, which checks each cell.
        return column if self._named is None else self._named[column]

    def stacked(self, blocks: list[NDArray[Any]]) -> pl.Series:
        """One list column of the rows of several blocks, which may differ in width."""
        lists = []
        for block in blocks:
            for start in range(0, len(block), _ROWS_IN_A_CHUNK):
                part = block[start : start + _ROWS_IN_A_CHUNK]
                rows = self.items(part.ravel()).reshape(part.shape)
                # A cast is the quicker, but it would read the names of a large Enum again.
                is_text = self._named is not None
                lists.append(rows.arr.to_list() if is_text else rows.cast(pl.List(self.dtype)))
        return pl.concat(lists or [self.items(self.cells[:0]).implode().clear()], rechunk=False)

    def decoded(self, lists: pl.Series) -> pl.Series:
        """Lists of cells as lists of items. Each mention of a large Enum costs a millisecond."""
        if not isinstance(self.dtype, pl.Enum):
            return lists
        named = pl.first().list.eval(pl.element().cat.to(self.dtype))
        return lists.to_frame().lazy().select(named).collect(engine="in-memory").to_series()


def coded_sets(lists: pl.Series, labels: pl.Series) -> CodedSets:
    """The lists of a column as codes into `labels`. Any other item gets the code `len(labels)`."""
    offsets = np.zeros(len(lists) + 1, np.int64)
    np.cumsum(lists.list.len().to_numpy(), out=offsets[1:])
    return CodedSets(offsets, codes_in(lists.explode(empty_as_null=False), labels))


def codes_in(items: pl.Series, labels: pl.Series) -> NDArray[np.uint32]:
    """The position of each item in the sorted `labels`, or `len(labels)` if it is not there.

    A file may give as text the codes that a frame gave as integers, so 7 and "7" are one item.
    """
    if isinstance(items.dtype, pl.Enum):
        return codes_in(items.dtype.categories, labels)[items.to_physical().to_numpy()]
    if items.dtype.is_integer() and labels.dtype.is_integer():
        items = items.cast(labels.dtype)
    else:
        items, labels = items.cast(pl.String), labels.cast(pl.String)
    positions = pl.int_range(len(labels), dtype=pl.UInt32, eager=True)
    codes = items.replace_strict(labels, positions, default=len(labels), return_dtype=pl.UInt32)
    return codes.to_numpy(writable=True)


def known_codes(items: pl.Series, labels: pl.Series, lack: str) -> NDArray[np.uint32]:
    """As `codes_in`, with a warning about the other items. `lack` words it, with {} for them."""
    codes = codes_in(items, labels)
    if len(unknown := items.filter(codes == len(labels))):
        hint = did_you_mean(str(unknown[0]), labels.cast(pl.String))
        warn(f'{lack.format(counted(len(unknown), "item"))}, such as "{unknown[0]}".{hint}')
    return codes


def shares(counts: pl.Series, total: int) -> pl.Series:
    """Counts over a total, correctly rounded. Polars would multiply by 1 / total, which is not."""
    return pl.Series(counts.to_numpy() / max(total, 1))
