"""The row of totals that reports and spreadsheets put below a table."""

import math
import re
import warnings

import polars as pl

from orebody.data.cells.inference import TypeReader
from orebody.runtime.errors import DataWarning

_LABEL = re.compile(r"\btotals?\b|^\s*sum\b", re.IGNORECASE)
_BARE_LABEL = re.compile(r"(grand )?totals?:?", re.IGNORECASE)
_LEAST_ROWS_SUMMED = 2
_ROUNDING = 1e-3


def ends_in_totals(frame: pl.DataFrame, reader: TypeReader) -> bool:
    """Whether the last row says that it is a total, and a sum or an empty cell bears that out."""
    if frame.height <= _LEAST_ROWS_SUMMED:
        return False
    words = [cell.strip() for cell in frame.row(-1) if isinstance(cell, str) and cell.strip()]
    if not any(map(_LABEL.search, words)):
        return False
    if _BARE_LABEL.fullmatch(words[0]) and any(map(_ends_in_its_only_gap, frame)):
        return True
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # about the label
        return any(_ends_in_its_sum(values, reader) for values in frame)


def _ends_in_its_only_gap(values: pl.Series) -> bool:
    return values[-1] is None and values.null_count() == 1


def _ends_in_its_sum(values: pl.Series, reader: TypeReader) -> bool:
    if values.dtype == pl.String and re.search(r"\d", values[-1] or ""):
        values = reader.column(values, "other")
    if not values.dtype.is_numeric() or not values[-1]:
        return False
    return math.isclose(values[:-1].cast(pl.Float64).sum(), values[-1], rel_tol=_ROUNDING)
