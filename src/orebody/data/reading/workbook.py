"""Sheets of Excel workbooks."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from typing import Any

import fastexcel
import polars as pl

from orebody.data.cells.dates import days_if_possible
from orebody.data.cells.numbers import whole_if_possible
from orebody.data.cells.text import PADDING, any_cell
from orebody.data.frames import first_line, listed
from orebody.data.reading.files import File, check_unpacked_size
from orebody.data.reading.header import SAMPLE_ROWS, column_names, find_header
from orebody.runtime.errors import InputError, did_you_mean

MOST_CELLS = 200_000_000
"""In the rectangle around a sheet's values, all of which is held in memory."""

_FRACTION = r"^-?[0-9]+\.[0-9]+$"
_DAY_OF_BARE_TIMES = date(1899, 12, 31)
_DAMAGE = (
    *(fastexcel.FastExcelError, pl.exceptions.PolarsError, zipfile.BadZipFile, zlib.error),
    *(pl.exceptions.PanicException, EOFError, LookupError, RuntimeError, OSError, UnicodeError),
)

# Without a handler, its remark on each empty column would go to standard error.
logging.getLogger("fastexcel").addHandler(logging.NullHandler())


class Sheet:
    """One sheet of a workbook: the one named, or else the only one with data."""

    def __init__(self, file: File, sheet: str | int | None) -> None:
        self._file = file
        with self._reading():
            if file.head.startswith(b"PK"):
                _check_sizes(file)
            self._workbook = fastexcel.read_excel(file.content)
            self._title = self._only_table() if sheet is None else self._find(str(sheet))
        self.name = f'Sheet "{self._title}" of {file.name}'

    def text(self, n_rows: int | None = None) -> pl.DataFrame:
        """The cells as text, from the sheet's first row."""
        with self._reading():
            return self._load(self._title, skip_rows=0, n_rows=n_rows, dtypes="string").to_polars()

    def table(self, header_row: int | None) -> tuple[pl.DataFrame, dict[str, list[str]]]:
        """The table below the header, with mixed columns as text, and their `_number_cells`."""
        rows = first_cells(self.text(SAMPLE_ROWS + (header_row or 0)))
        header = find_header(rows, header_row, self.name)
        n_above = 0 if header is None else header + 1
        with self._reading():
            body = self._load(self._title, skip_rows=n_above, schema_sample_rows=None).to_polars()
        body.columns = column_names([""] * body.width if header is None else rows[header])
        return pl.DataFrame([_as_meant(values) for values in body]), self._number_cells(
            body, n_above
        )

    def _number_cells(self, body: pl.DataFrame, n_above: int) -> dict[str, list[str]]:
        """For each text column that has number cells with a fraction, the text that they became."""
        mixed = [v for v in body if v.dtype == pl.String and any_cell(v, _FRACTION)]
        if not mixed:
            return {}
        with self._reading():  # read as flags, number cells have a value and text cells have none
            flags = self._load(self._title, skip_rows=n_above, dtypes="boolean").to_polars()
        flags.columns = body.columns
        found = (v.filter(flags[v.name].is_not_null() & v.str.contains(_FRACTION)) for v in mixed)
        return {cells.name: cells.unique().to_list() for cells in found if cells.len()}

    def _load(self, title: str, **options: Any) -> fastexcel.ExcelSheet:
        return self._workbook.load_sheet(title, header_row=None, **options)

    def _find(self, wanted: str) -> str:
        titles = self._workbook.sheet_names
        by_position = {str(place): title for place, title in enumerate(titles, 1)}
        by_name = {title.strip().casefold(): title for title in titles}
        if title := (by_position | by_name).get(wanted.strip().casefold()):
            return title
        raise InputError(
            f'{self._file.name} has no sheet "{wanted}".{did_you_mean(wanted, titles)} '
            f"Its sheets are {listed(titles, most=30)}."
        )

    def _only_table(self) -> str:
        titles = self._workbook.sheet_names
        if len(titles) == 1:
            return titles[0]
        sheets = (self._load(title, n_rows=2, dtypes="string") for title in titles)
        shown = [sheet for sheet in sheets if sheet.visible == "visible" and sheet.height > 1]
        # Beside a table, a sheet of one column is taken for notes.
        filled = [sheet.name for sheet in shown if sheet.width > 1] or [s.name for s in shown]
        if len(filled) > 1:
            raise InputError(
                f"{self._file.name} has several sheets of data: {listed(filled, most=30)}. "
                "Name one with sheet (--sheet)."
            )
        return (filled or titles)[0]

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except _DAMAGE as error:
            raise InputError(
                f"{self._file.name} is not a workbook, or is damaged or locked by a password: "
                f"{first_line(error)}"
            ) from error


def first_cells(text: pl.DataFrame) -> list[list[str]]:
    """Rows of a sheet's text, in the form that finding a header takes."""
    return [[(cell or "").strip(PADDING) for cell in row] for row in text.rows()]


def _as_meant(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Datetime:
        if values.count() and (values.dt.date() == _DAY_OF_BARE_TIMES).all():
            return values.dt.time()
        return days_if_possible(values)
    return values.cast(pl.String) if values.dtype == pl.Null else whole_if_possible(values)


def _check_sizes(file: File) -> None:
    with zipfile.ZipFile(io.BytesIO(file.content)) as archive:
        members = archive.infolist()
        check_unpacked_size(file.name, len(file.content), sum(m.file_size for m in members))
        for member in members:
            if re.fullmatch(r"xl/worksheets/[^/]+\.xml", member.filename):
                _check_extent(archive.read(member), file.name)


def _check_extent(sheet_xml: bytes, source: str) -> None:
    """Refuse a sheet with a value so far from the others that the space between fills memory."""
    if not re.search(rb'<c r="[A-Z]{3}|<c r="[G-Z][A-Z]', sheet_xml):
        return  # no sheet has enough rows to pass the limit in the columns before GA
    filled = re.findall(rb'<c r="([A-Z]{1,3})([0-9]{1,9})"[^>/]*>', sheet_xml) or [(b"A", b"1")]
    last_column = max({letters for letters, _ in filled}, key=lambda name: (len(name), name))
    width = sum((letter - ord("@")) * 26**power for power, letter in enumerate(last_column[::-1]))
    height = max(int(row) for _, row in filled)
    if width * height > MOST_CELLS:
        raise InputError(
            f"A sheet of {source} has values as far as column {last_column.decode()} and row "
            f"{height:,}, and the limit is {MOST_CELLS:,} cells. Delete any stray cell out there."
        )
