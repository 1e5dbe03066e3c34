"""Text files with a separator between cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice
from typing import BinaryIO

import polars as pl

from orebody.data.cells.text import PADDING, tidy_csv
from orebody.data.codes.distinct import new_categorical
from orebody.data.frames import listed
from orebody.data.reading.files import File, check_size
from orebody.data.reading.header import SAMPLE_ROWS, column_names, find_header
from orebody.runtime.errors import InputError

SEPARATORS = "\t;|,"
"""In order of preference: commas are the likeliest to turn up inside cells."""
_SURPLUS = "surplus"
"""A column past the last. When it reads only some columns, Polars lets a row with more pass."""
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "bar": "|"}


def stated_separator(file: File, option: str | None) -> str | None:
    """The separator that the option names, or that a first line such as `sep=;` does."""
    if option is None:
        return chr(file.head[4]) if has_separator_line(file) else None
    separator = _SPELLED.get(option, option)
    if not isinstance(separator, str) or len(separator.encode()) != 1 or separator in '"\r\n':
        raise InputError(f'separator must be one character, or "tab" or "space", not {option!r}.')
    return separator


def has_separator_line(file: File) -> bool:
    return re.match(rb"sep=[\t -!#-~][\r\n]", file.head) is not None


def likeliest_separator(file: File, least_share: float) -> str | None:
    """The separator that splits the most rows alike, if it splits `least_share` of the rows."""
    scores = {}
    for separator in SEPARATORS:
        try:
            widths = [len(row) for row, _ in islice(records(file, separator), SAMPLE_ROWS) if row]
        except _Unsplittable:
            continue
        split = Counter(width for width in widths if width > 1)
        if split and split.total() >= least_share * len(widths):
            scores[separator] = (max(split.values()) + split.total()) / len(widths)
    return max(scores, key=scores.__getitem__, default=None)


def first_rows(file: File, separator: str, count: int = SAMPLE_ROWS) -> list[list[str]]:
    """The first rows, with no padding around their cells."""
    rows = islice(records(file, separator), count)
    return [[cell.strip(PADDING) for cell in row] for row, _ in rows]


def records(file: File, separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row as a spreadsheet would split it, and the number of its last line."""
    if b"\0" in file.head[:4]:  # UTF-16 and UTF-32 can pass for UTF-8
        raise file.not_text(None, 1)
    lines: list[str] = []

    def noted_lines() -> Iterator[str]:
        with io.TextIOWrapper(file.open(), "utf-8-sig", newline="") as text:
            for line in text:
                lines.append(line)
                yield line

    reader = csv.reader(noted_lines(), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if len(lines) > 1:  # a line break in a cell, unless a stray quote has swallowed rows
                next(csv.reader(lines, reader.dialect, strict=True))
            lines.clear()
            yield row, reader.line_num
    except UnicodeDecodeError:
        file.text()  # fails too, and knows the line
        raise
    except csv.Error as error:
        raise _Unsplittable(
            f"Line {reader.line_num - len(lines) + 1:,} of {file.name} opens a quote that is not "
            f"closed, or has a cell of more than {csv.field_size_limit():,} characters."
        ) from error


class TextTable:
    """The table in a text file. Its header is found at once, and its cells are read on request."""

    def __init__(self, file: File, separator: str, header_row: int | None) -> None:
        self._file, self._separator = file, separator
        rows = first_rows(file, separator, SAMPLE_ROWS + (header_row or 0))
        if has_separator_line(file):
            rows[0] = []
        header = find_header(rows, header_row, file.name)
        self._rows_above = int(has_separator_line(file)) if header is None else header + 1
        cells = [""] * max(map(len, rows), default=1) if header is None else rows[header]
        check_size(file.name, columns=len(cells))
        self.columns = column_names(tidy_csv(pl.Series(cells, dtype=pl.String)).fill_null(""))

    def read(self, chosen: list[str], coded: Collection[str] = ()) -> pl.DataFrame:
        """The chosen columns as they are written: text, or categorical for those in `coded`."""
        # Columns go by position, since Polars takes some names for patterns.
        place = {name: str(index) for index, name in enumerate(self.columns)}
        cells = [
            pl.col(place[name]).cast(new_categorical() if name in coded else pl.String)
            for name in chosen
        ]
        frame = None
        if not re.search(rb"\r[^\n]", self._file.head):  # to Polars, CR alone ends no line
            above = islice(records(self._file, self._separator), self._rows_above)
            n_lines = max((line for _, line in above), default=0)
            with suppress(pl.exceptions.PolarsError), self._file.open() as stream:
                frame = self._parse(stream, self._separator, n_lines, cells)
        if frame is None or frame[_SURPLUS].any():
            frame = self._parse(self._made_standard(), ",", 1, cells)
        frame = frame.drop(_SURPLUS)
        frame.columns = chosen
        return frame

    def _parse(
        self, stream: BinaryIO, separator: str, skip_lines: int, cells: list[pl.Expr]
    ) -> pl.DataFrame:
        rows = pl.scan_csv(
            stream,
            has_header=False,
            separator=separator,
            skip_lines=skip_lines,
            schema=dict.fromkeys([*map(str, range(len(self.columns))), _SURPLUS], pl.String),
            missing_columns="insert",
        )
        return rows.select(*cells, pl.col(_SURPLUS).is_not_null()).collect(engine="streaming")

    def _made_standard(self) -> BinaryIO:
        """The rows as standard CSV, since Polars stumbles over the likes of a bare 12"."""
        standard = io.StringIO()
        writer = csv.writer(standard)
        width = len(self.columns)
        writer.writerow(range(width))  # a first cell such as x^2 would pass for compressed data
        for row, line in islice(records(self._file, self._separator), self._rows_above, None):
            if len(row) > width and any(cell.strip(PADDING) for cell in row[width:]):
                raise InputError(
                    f"Line {line:,} of {self._file.name} has {len(row):,} cells, but the header "
                    f"has {width:,}: {listed(self.columns, most=6)}. Put quotes around a cell that "
                    f"holds {self._separator!r}, or set separator (--separator) or header_row "
                    "(--header-row)."
                )
            writer.writerow(row[:width])
        return io.BytesIO(standard.getvalue().encode())


class _Unsplittable(InputError):
    """The quotes of a file do not pair up under some separator."""
