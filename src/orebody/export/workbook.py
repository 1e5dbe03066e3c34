"""Writing a table as a sheet of an Excel workbook.

XlsxWriter makes the workbook, with its styles and an empty sheet. It would take a Python call for
each cell, so the rows are worded by Polars and put into that sheet afterwards.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from orebody.data.cells.serials import SERIAL_OF_1970
from orebody.data.cells.text import any_cell
from orebody.runtime.errors import InputError

CELL_CHARACTERS = 32_767
_SHEET = "xl/worksheets/sheet1.xml"
_BATCH_CELLS = 1_000_000
_MICROSECONDS_A_DAY = 86_400e6
_SHEET_DAYS = (date(1900, 3, 1), date(9999, 12, 31))
"""Before these, Excel counts a leap day that never was."""
_NUMBER_FORMATS: dict[Any, str] = {
    pl.Date: "yyyy-mm-dd",
    pl.Datetime: "yyyy-mm-dd hh:mm:ss",
    pl.Time: "hh:mm:ss",
}
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"} | {
    chr(code): f"_x{code:04X}_" for code in (*range(9), *range(11, 32), 0xFFFE, 0xFFFF)
}


def write_workbook(frame: pl.DataFrame, path: Path) -> None:
    """Write a table that has no lists, and no more rows and columns than a sheet."""
    frame = pl.DataFrame([_without_loss(values) for values in frame])
    empty, bold, styles = _empty_workbook(frame)
    with zipfile.ZipFile(empty) as parts, TemporaryDirectory() as scratch:
        corner = f"{xl_col_to_name(max(frame.width - 1, 0))}{frame.height + 1}"
        xml = re.sub('(?<=<dimension ref=")[^"]*', f"A1:{corner}", parts.read(_SHEET).decode())
        above, below = re.split("<sheetData>.*</sheetData>", xml)
        # On disk its size is known beforehand, and only a huge sheet gets ZIP's 64-bit form.
        with Path(scratch, "sheet").open("wb") as sheet:
            sheet.write(f"{above}<sheetData>".encode())
            header = pl.DataFrame([frame.columns], orient="row")
            sheet.writelines(_rows(header, [bold] * frame.width, first_row=1))
            sheet.writelines(_rows(frame, styles, first_row=2))
            sheet.write(f"</sheetData>{below}".encode())
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as workbook:
            for name in parts.namelist():
                if name == _SHEET:
                    workbook.write(sheet.name, name)
                else:
                    workbook.writestr(name, parts.read(name))


def _empty_workbook(frame: pl.DataFrame) -> tuple[io.BytesIO, int, list[int]]:
    """A workbook with the columns set up, the number of the header's style, and each column's."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = workbook.add_format({"bold": True})
        sheet.set_row(0, cell_format=bold)
        formats = {
            dtype: workbook.add_format({"num_format": shape})
            for dtype, shape in _NUMBER_FORMATS.items()
        }
        chosen = [formats.get(dtype.base_type()) for dtype in frame.dtypes]
        for place, values in enumerate(frame):
            sheet.set_column(place, place, _width(values), chosen[place])
    return content, bold.xf_index, [one.xf_index if one else 0 for one in chosen]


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


def _rows(frame: pl.DataFrame, styles: list[int], first_row: int) -> Iterator[bytes]:
    """The XML of the rows, in batches. A missing value has no cell."""
    cells = [_cell(place, frame.to_series(place), style) for place, style in enumerate(styles)]
    parts = [pl.format('<row r="{}">', "row"), *cells, pl.lit("</row>")]
    numbered = frame.rename(dict(zip(frame.columns, map(str, range(frame.width)), strict=True)))
    numbered = numbered.with_row_index("row", first_row).cast({"row": pl.String})
    for batch in numbered.iter_slices(_BATCH_CELLS // numbered.width):
        text = io.BytesIO()
        xml = batch.select(pl.concat_str(parts, ignore_nulls=True))
        xml.write_csv(text, include_header=False, quote_style="never", line_terminator="")
        yield text.getvalue()


def _cell(place: int, values: pl.Series, style: int) -> pl.Expr:
    """The XML of a column's cells. Text is stored as text, and so is never a formula."""
    cell = pl.col(str(place))
    start = f'<c r="{xl_col_to_name(place)}{{}}"' + (f' s="{style}"' if style else "")
    as_text = start + ' t="inlineStr"><is><t xml:space="preserve">{}</t></is></c>'
    if values.dtype == pl.String:
        if any_cell(values, r"[&<>\x00-\x1f\uFFFE\uFFFF]|_x"):
            literal = cell.str.replace_all("_(x[0-9A-Fa-f]{4})", "_x005F_$1")
            cell = literal.str.replace_many(_ESCAPES)
        return pl.format(as_text, "row", cell)
    if values.dtype == pl.Boolean:
        start, cell = start + ' t="b"', cell.cast(pl.UInt8)
    elif values.dtype == pl.Time:
        cell = cell.to_physical() / (1000 * _MICROSECONDS_A_DAY)
    elif values.dtype == pl.Date:
        cell = cell.to_physical() + SERIAL_OF_1970
    elif values.dtype == pl.Datetime:
        cell = cell.dt.epoch("us") / _MICROSECONDS_A_DAY + SERIAL_OF_1970
    number = pl.format(start + "><v>{}</v></c>", "row", cell)
    if values.dtype.is_float() and values.is_infinite().any():
        return pl.when(cell.is_infinite()).then(pl.format(as_text, "row", cell)).otherwise(number)
    return number
