"""Writing a table as a sheet of an Excel workbook."""

import io
import math
from datetime import date
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter

from orebody.runtime.errors import InputError

CELL_CHARACTERS = 32_767
_SHEET_DAYS = (date(1900, 3, 1), date(9999, 12, 31))
"""Before these, Excel counts a leap day that never was."""
_NUMBER_FORMATS: dict[Any, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
}


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Write a table that has no lists, and no more rows and columns than a sheet."""
    frame = pl.DataFrame([_without_loss(values) for values in frame])
    content = io.BytesIO()
    with TemporaryDirectory() as scratch:
        workbook = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": scratch})
        _fill_sheet(workbook, frame)
        workbook.close()
    path.write_bytes(content.getbuffer())


def _fill_sheet(workbook: Any, frame: pl.DataFrame) -> None:
    sheet = workbook.add_worksheet()
    sheet.set_row(0, cell_format=workbook.add_format({"bold": True}))
    sheet.freeze_panes(1, 0)
    for place, values in enumerate(frame):
        shape = _NUMBER_FORMATS.get(values.dtype.base_type(), "General")
        sheet.set_column(place, place, _width(values), workbook.add_format({"num_format": shape}))
    for row, cells in enumerate(chain([frame.columns], frame.iter_rows())):
        for place, cell in enumerate(cells):
            _write_cell(sheet, row, place, cell)


def _write_cell(sheet: Any, row: int, place: int, cell: Any) -> None:
    if isinstance(cell, str) and cell.startswith("<r>"):  # XlsxWriter would take it for XML
        sheet.write_rich_string(row, place, cell[0], cell[1], cell[2:])
    elif isinstance(cell, str) or cell in (math.inf, -math.inf):
        sheet.write_string(row, place, str(cell))  # never a formula or a link
    elif cell is not None:
        sheet.write(row, place, cell)


def _width(values: pl.Series) -> int:
    """How many characters wide a column should be."""
    widest = max(map(len, values.head(1000).cast(pl.String).drop_nulls()), default=0)
    return max(min(widest, 60 if values.dtype == pl.String else 19), len(values.name)) + 2


def _without_loss(values: pl.Series) -> pl.Series:
    """A column in a type that a sheet holds whole."""
    if values.dtype == pl.String and (values.str.len_chars() > CELL_CHARACTERS).any():
        raise InputError(
            f'A cell holds {CELL_CHARACTERS:,} characters, and "{values.name}" has more. '
            "Write CSV or Parquet."
        )
    if values.dtype.is_integer() and (values.cast(pl.Float64).abs() >= 1e15).any():
        return values.cast(pl.String)  # a sheet keeps 15 digits of a number
    if values.dtype in (pl.Date, pl.Datetime):
        if not values.dt.date().is_between(*_SHEET_DAYS).all():
            return values.cast(pl.String)
        return values if values.dtype == pl.Date else values.dt.replace_time_zone(None)
    return values.fill_nan(None) if values.dtype.is_float() else values
