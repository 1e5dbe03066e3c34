"""Tables with a column for each item, or for each attribute, as rows of (basket, item)."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl

from orebody.data.codes.items import as_gaps, as_items
from orebody.data.codes.ranking import Codes, ranked
from orebody.data.frames import as_polars, is_pandas, listed
from orebody.data.identifiers import is_identifier
from orebody.runtime.errors import InputError

_TRUE = ["true", "t", "yes", "y", "1", "1.0"]
_FALSE = ["false", "f", "no", "n", "0", "0.0", ""]
_LEAST_IDS = 12
_ADVICE = (
    "If it identifies the baskets, name it as basket (--basket); if not, exclude it (--exclude)."
)


class Marks(NamedTuple):
    """The cells of a wide table that put an item in a basket."""

    rows: Codes
    columns: Codes
    """For each such cell, the place of its item in `names`."""
    names: pl.Series
    n_rows: int


def flag_marks(table: Any, left_out: list[str]) -> Marks:
    """The true cells of a frame, a NumPy array or a SciPy sparse matrix."""
    if hasattr(table, "tocoo"):
        cells = table.tocoo(copy=True)
        cells.sum_duplicates()
        true = cells.data > 0
        rows, columns = (index[true].astype(np.uint32) for index in (cells.row, cells.col))
        return Marks(rows, columns, pl.int_range(cells.shape[1], eager=True), cells.shape[0])
    if isinstance(table, np.ndarray):
        if table.ndim != 2 or table.dtype.kind not in "biuf":
            raise InputError("An array of flags must have two dimensions, and hold numbers.")
        true = np.flatnonzero(table > 0)
        rows, columns = (index.astype(np.uint32) for index in np.divmod(true, table.shape[1]))
        return Marks(rows, columns, pl.int_range(table.shape[1], eager=True), len(table))
    if is_pandas(table):
        cells = [(name, values) for name, values in table.items() if str(name) not in left_out]
        true_rows = [_true_pandas_rows(values) for _, values in cells]
        names = [name for name, _ in cells]
        if not all(isinstance(name, int) for name in names):
            names = [str(name) for name in names]
    else:
        names = [name for name in table.columns if name not in left_out]
        true_rows = [_true_rows(table[name]) for name in names]
    if not names:
        raise InputError("The table has no column of flags.")
    columns = np.repeat(np.arange(len(names), dtype=np.uint32), [len(rows) for rows in true_rows])
    return Marks(np.concatenate(true_rows).astype(np.uint32), columns, pl.Series(names), len(table))


def attribute_marks(frame: pl.DataFrame) -> Marks:
    """The filled cells of a frame, each as the item "column=value"."""
    if not frame.width:
        raise InputError("The table has no column of attributes.")
    rows, columns, names = [], [], []
    n_names = 0
    for values in frame:
        cells = as_items(as_gaps(values))
        codes, distinct = ranked(cells.drop_nulls())
        rows.append(cells.is_not_null().arg_true().to_numpy())
        columns.append(codes + np.uint32(n_names))
        names.append(f"{values.name}=" + distinct.cast(pl.String))
        n_names += distinct.len()
    return Marks(np.concatenate(rows), np.concatenate(columns), pl.concat(names), frame.height)


def _true_pandas_rows(values: Any) -> Codes:
    if values.dtype == np.bool_:
        return np.flatnonzero(values.to_numpy()).astype(np.uint32)
    if hasattr(values, "sparse") and not values.sparse.fill_value > 0:
        stored = values.array.sp_index.to_int_index().indices
        return stored[_true_rows(pl.Series(str(values.name), values.sparse.sp_values))]
    return _true_rows(as_polars(values.to_frame()).to_series())


def _true_rows(values: pl.Series) -> Codes:
    if values.dtype.is_numeric():
        if _numbers_the_rows(values):
            raise InputError(
                f'Column "{values.name}" has a different number in each row. {_ADVICE}'
            )
        values = as_gaps(values) > 0
    elif values.dtype != pl.Boolean:
        text = as_items(values).cast(pl.String)
        words = text.str.strip_chars().str.to_lowercase()
        others = text.filter(~words.is_in(_TRUE + _FALSE)).unique(maintain_order=True)
        if others.len():
            raise InputError(
                f'Column "{values.name}" has {listed(others.head(1000), most=3)}, but flags are '
                f"true/false, yes/no or counts. {_ADVICE}"
            )
        values = words.is_in(_TRUE)
    return values.fill_null(False).arg_true().to_numpy()


def _numbers_the_rows(values: pl.Series) -> bool:
    """Whether a column holds ids, which as counts would put its name in every basket."""
    if values.len() < _LEAST_IDS or values.head(_LEAST_IDS).n_unique() < _LEAST_IDS:
        return False
    return is_identifier(values) or bool((values.diff() == 1).all())
