"""Files with one basket a line: items between separators, or FIMI's numbers between spaces."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from orebody.data.cells.inference import TypeReader
from orebody.data.cells.text import join_spellings, tidy, tidy_csv
from orebody.data.frames import listed
from orebody.data.reading.delimited import (
    first_rows,
    has_separator_line,
    likeliest_separator,
    records,
    stated_separator,
)
from orebody.data.reading.files import File
from orebody.data.reading.header import SAMPLE_ROWS, Row, first_table_row
from orebody.data.reading.options import ReadOptions
from orebody.data.reading.titles import Title, find_title
from orebody.runtime.arrays import owners_of
from orebody.runtime.errors import InputError, counted, notes, warn

_FIGURES = re.compile(r"[-+]?\d[\d.,:/ T-]*")


class _Opened(NamedTuple):
    top: Sequence[Row]
    """The first rows, with any title."""
    title: Title
    """The lines that are left out at the top, by `header_row` or by their looks."""
    rows: Callable[[], pl.DataFrame]
    """Gives each `item` of the other lines, with its `line`."""


def read_lines(file: File, options: ReadOptions, *, surely: bool) -> pl.DataFrame:
    """A row for each `item`, with its `line`. Unless `surely`, a file like a table is refused."""
    for option in ("where", "types", "missing"):
        if options.get(option):
            raise InputError(
                f"{option} needs columns. Name them with basket and item (--basket, --item)."
            )
    opened = _open_sheet(file, options) if file.is_workbook else _open_text(file, options)
    if not surely and (header := _header_of(opened.top)):
        raise needs_layout(file.name, header)
    if opened.title.n_lines and options.get("header_row") is None:
        notes.info(
            f"Left out {counted(opened.title.n_lines, 'line')} at the top as a title; header_row "
            "(--header-row) 0 keeps every line."
        )
    if opened.title.doubt:
        warn(opened.title.doubt)
    rows = opened.rows()
    reader = TypeReader(rows, file.name, tidy if file.is_workbook else tidy_csv)
    items = reader.column(rows["item"], "item")
    if options.get("ignore_case") and items.dtype == pl.String:
        items = join_spellings(items)
    rows = rows.with_columns(items).drop_nulls()
    if rows.is_empty():
        raise InputError(f"{file.name} is empty.")
    return rows


def needs_layout(source: str, columns: Sequence[str]) -> InputError:
    """The error for a table that was given with no word on how it holds baskets."""
    return InputError(
        f"{source} is a table with the columns {listed(filter(None, columns), most=30)}. If each "
        "row is one item of a basket, name the two columns with basket and item (--basket COLUMN "
        "--item COLUMN). If each row is a basket, set layout (--layout) to flags, attributes or "
        "lines."
    )


def _open_sheet(file: File, options: ReadOptions) -> _Opened:
    from orebody.data.reading.workbook import Sheet, first_cells

    cells = Sheet(file, options.get("sheet")).text()
    lines = cells.select(pl.concat_str(pl.all(), separator="\t", ignore_nulls=True)).to_series()
    title = _title("\n".join(lines).encode(), options)
    top = first_cells(cells.head(SAMPLE_ROWS))
    return _Opened(top, title, lambda: _flattened(cells[title.n_lines :].iter_rows()))


def _open_text(file: File, options: ReadOptions) -> _Opened:
    file = file.in_utf8(options.get("encoding"))
    stated = stated_separator(file, options.get("separator"))
    comments = takewhile(lambda line: line.lstrip(b'" ').startswith(b"# "), file.head.splitlines())
    file = _without_lines(file, has_separator_line(file) or len(list(comments)))
    # With no other separator, "whole milk" is one item in a .csv file and two in a .dat file.
    is_spaced = file.suffix not in (".csv", ".tsv")
    title = _title(file.content, options, is_spaced=is_spaced or stated == " ")
    body = _without_lines(file, title.n_lines)
    is_spaced |= bool(re.fullmatch(rb"[0-9 \r\n]*", body.head))
    separator = stated or likeliest_separator(body, least_share=0) or (" " if is_spaced else ",")

    def all_rows() -> pl.DataFrame:
        if b'"' in body.content:
            return _flattened(row for row, _ in records(body, separator))
        lines = body.text().replace("\r\n", "\n").replace("\r", "\n").split("\n")
        items = pl.Series("item", lines, pl.String).str.split(separator)
        return items.to_frame().with_row_index("line").explode("item")

    return _Opened(first_rows(file, separator), title, all_rows)


def _title(text: bytes, options: ReadOptions, *, is_spaced: bool = False) -> Title:
    stated = options.get("header_row")
    return find_title(text, is_spaced=is_spaced) if stated is None else Title(stated)


def _flattened(lines: Iterable[Sequence[str | None]]) -> pl.DataFrame:
    items: list[str | None] = []
    offsets = [0]
    for line in lines:
        items += line
        offsets.append(len(items))
    return pl.DataFrame(
        [pl.Series("line", owners_of(np.array(offsets))), pl.Series("item", items, pl.String)]
    )


def _without_lines(file: File, count: int) -> File:
    """The file with its first lines emptied, so that the marks in them choose no separator."""
    if not count:
        return file
    lines = re.split(rb"\r\n?|\n", file.content, maxsplit=min(count, len(file.content)))
    return File(file.name, b"\n" * len(lines[:count]) + b"".join(lines[count:]))


def _header_of(rows: Sequence[Row]) -> Row | None:
    """The header, if the rows look like a table and not like baskets."""
    if not any(map(any, rows)):
        return None
    header, *body = (row for row in rows[first_table_row(rows) :] if any(row))
    body = [row for row in body if row != header]
    aligned = [row for row in body if len(row) == len(header)]
    names = [name for name in header if name]
    if len(names) < 2 or not body or len(aligned) < 0.9 * len(body):
        return None
    has_figures = {
        all(_FIGURES.fullmatch(cell) for cell in cells)
        for column in zip(*aligned, strict=True)
        if len(cells := list(filter(None, column))) * 2 > len(aligned)
    }
    if len(has_figures) == 2:  # a column of ids or dates beside one of words
        return header
    values = {cell for row in body for cell in row}
    like_items = [name for name in names if name in values or _FIGURES.fullmatch(name)]
    return header if len(like_items) * 3 < len(names) else None
