"""Rows below the header that are not data: empty ones, repeated headers, units, notes, totals."""

import re
from collections.abc import Callable
from itertools import chain

import numpy as np
import polars as pl
from numpy.typing import NDArray

from orebody.data.cells.text import MISSING, any_cell, is_blank
from orebody.data.codes.distinct import computed, is_text
from orebody.data.frames import listed
from orebody.data.reading.last_rows import (
    AVERAGE_WORDS,
    LAST_ROWS,
    ROUNDING,
    TOTAL_WORDS,
    as_numbers,
    summary_rows,
)
from orebody.runtime.errors import counted, notes, warn

Mask = NDArray[np.bool_]

_LABEL = rf"(?i)\b(?:sub)?totals?\b|^\s*sum\b|{TOTAL_WORDS}"
_BARE_LABEL = r"(?i)^\s*(?:grand |sub[- ]?)?totals?:?\s*$"
_SUBTOTAL = r"(?i)^\s*sub[- ]?total\b"
_FOOTNOTE = re.compile(
    r"```|[#*]+ |\(\d+ rows?\b|(?:sources?|notes?):|(?:report )?(?:generated|exported|printed)\b.",
    re.IGNORECASE,
)
_FIRST_CELLS = 20_000
_ROWS_BELOW_UNITS = 10
_MOST_TOTALS = 2 / 3
"""With a larger share of such rows, the totals are the data."""


def data_rows(frame: pl.DataFrame, where: str | None) -> pl.DataFrame:
    """The rows that are data. Totals stay if `where` speaks of them, which is how to keep them."""
    frame = _without_rows(frame, _rows_where_all(frame, is_blank))
    n_filled = frame.height
    frame = _without_rows(frame, _repeated_headers(frame))
    if frame.is_empty():
        return frame
    if _starts_with_units(frame):
        notes.info("The row below the header holds units, and is left out.")
        frame = frame[1:]
    while frame.height > 1 and _is_footnote(frame.row(-1)):
        notes.info(f'The note below the table is left out: "{frame.item(-1, 0)[:60]}".')
        frame = frame[:-1]
    named = re.findall("'([^']*)'", where or "")
    if not any(re.search(f"{_LABEL}|{AVERAGE_WORDS}", text) for text in named):
        frame = _without_summaries(_without_totals(frame) if _mentions_totals(frame) else frame)
    if frame.height == n_filled:
        return frame
    # The words of the rows that were left out must leave a categorical's dictionary too.
    return frame.cast({pl.selectors.categorical(): pl.String})


def needs_all_columns(some: pl.DataFrame) -> bool:
    """Whether some columns of a table have rows that only the other cells can show to be data."""
    empty = _rows_where_all(some, is_blank)
    filled = some.head(some.height - empty.len())
    if empty.len() and empty[0] < filled.height:  # and not only at the end
        return True
    return filled.height > 1 and (
        _is_footnote(filled.row(-1)) or _mentions_totals(filled) or any(summary_rows(filled))
    )


def _without_summaries(frame: pl.DataFrame) -> pl.DataFrame:
    sure, doubtful = summary_rows(frame)
    if sure:
        notes.info(f"Left out {counted(len(sure), 'row')} of totals or averages at the end.")
    for row in doubtful:
        cells = listed((str(cell) for cell in frame.row(row) if cell is not None), most=3)
        warn(
            f"The row with {cells} holds the sums of the rows above it, and is kept as data. If it "
            "is a total, delete it or leave it out with where (--where)."
        )
    return _without_rows(frame, pl.Series(sure, dtype=pl.UInt32))


def _without_totals(frame: pl.DataFrame) -> pl.DataFrame:
    is_total = _totals(frame)
    if is_total.any():
        notes.info(f"Left out {counted(is_total.sum(), 'row')} of totals.")
        frame = frame.filter(~is_total)
    if n_doubtful := _labelled(frame, _SUBTOTAL).sum():
        warn(
            f'Kept {counted(n_doubtful, "row")} marked "subtotal" as data, since no column adds up '
            "to them. To leave them out, use where (--where)."
        )
    return frame


def _rows_where_all(frame: pl.DataFrame, test: Callable[[pl.Series], pl.Series]) -> pl.Series:
    # The first column clears nearly every row, and one that is not text is the quickest to test.
    columns = sorted(frame, key=lambda values: values.dtype == pl.String)
    rows = test(columns[0]).arg_true() if columns else pl.Series([], dtype=pl.UInt32)
    for values in columns[1:]:
        if rows.len():
            rows = rows.filter(test(values.gather(rows)))
    return rows


def _without_rows(frame: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    if rows.is_empty():
        return frame
    return frame.filter(pl.repeat(True, frame.height, eager=True).scatter(rows, False))


def _repeated_headers(frame: pl.DataFrame) -> pl.Series:
    """Files that were joined end to end have these."""
    if frame.width < 2 or not all(map(is_text, frame)):
        return pl.Series(dtype=pl.UInt32)
    return _rows_where_all(
        frame, lambda values: computed(values, lambda cell: cell.eq_missing(values.name))
    )


def _starts_with_units(frame: pl.DataFrame) -> bool:
    """Whether the first row has nothing but words such as kg or $, each above numbers."""
    if frame.height <= _ROWS_BELOW_UNITS:
        return False
    words = {place: str(cell).strip() for place, cell in enumerate(frame.row(0)) if cell}
    if len(words) < 2 or set(words.values()) <= set(MISSING) - {"-"}:
        return False
    below = frame.slice(1, _ROWS_BELOW_UNITS)
    return not re.search(r"\d", "".join(words.values())) and all(
        is_text(values := below.to_series(place))
        and any(numbers.count() == values.count() > 0 for numbers in as_numbers(values))
        for place in words
    )


def _is_footnote(row: tuple[object, ...]) -> bool:
    first, *others = row
    is_alone = bool(others) and all(cell in (None, "") for cell in others)
    return is_alone and isinstance(first, str) and bool(_FOOTNOTE.match(first.strip()))


def _mentions_totals(frame: pl.DataFrame) -> bool:
    """A report with totals ends in one. Searching every cell would slow all other files down."""

    def cells(rows: pl.DataFrame) -> pl.Series:
        texts = [values.cast(pl.String) for values in rows if is_text(values)]
        return pl.concat(texts) if texts else pl.Series(dtype=pl.String)

    first_rows = frame.head(_FIRST_CELLS // frame.width)
    return any_cell(cells(frame.tail(LAST_ROWS)), _LABEL) or any_cell(
        cells(first_rows), f"{_BARE_LABEL}|{_SUBTOTAL}"
    )


def _totals(frame: pl.DataFrame) -> Mask:
    """The rows that say they are totals, where sums or empty cells bear that out."""
    labelled, bare = _labelled(frame, _LABEL), _labelled(frame, _BARE_LABEL)
    gapped, last, summed = np.zeros((3, frame.height), np.bool_)
    if labelled.mean() > _MOST_TOTALS:
        return summed
    last[-1] = labelled[-1]
    for values in frame:
        gaps = is_blank(values).to_numpy()
        if not gaps[~labelled].any():
            gapped |= gaps
    # A product such as "Colgate Total" is labelled too, so narrower sets of rows are also tried.
    sets = [last & bare, gapped, *(rows for rows in (labelled, bare) if rows.sum() > 1)]
    # Numbers in the first column are keys, in which 3 follows 1 and 2.
    for numbers in chain.from_iterable(map(as_numbers, frame[:, 1:])):
        for rows in sets:
            summed |= rows & _adds_up(numbers.to_numpy(), rows)
    # Totals that are no sums, such as averages, need a plain label and a gap.
    if bare.sum() > 1 and gapped[bare].all():
        return summed | bare
    is_plain = _labelled(frame, _SUBTOTAL) | (bare & last & (frame.height > 2))
    return summed | (is_plain & gapped)


def _labelled(frame: pl.DataFrame, pattern: str) -> Mask:
    found = np.zeros(frame.height, np.bool_)
    for values in filter(is_text, frame):
        found |= values.cast(pl.String).str.contains(pattern).fill_null(False).to_numpy()
    return found


def _adds_up(numbers: NDArray[np.float64], is_total: Mask) -> bool:
    """Whether each total is the sum of the other rows since the top, or since an earlier total."""
    totals, places = numbers[is_total], np.flatnonzero(is_total)
    if not np.isfinite(totals).all() or not totals.any():
        return False
    running = np.cumsum(np.where(is_total | ~np.isfinite(numbers), 0, numbers))[places]
    starts = np.append(0, running)
    for rank, total in enumerate(totals):
        expected, margin = running[rank] - total, abs(total) * ROUNDING + 1e-6
        is_of_its_group = abs(starts[rank] - expected) <= margin
        if not (is_of_its_group or (abs(starts[:rank] - expected) <= margin).any()):
            return False
    return bool(np.diff(places, prepend=-1).max() > 2)  # one row is the sum of itself by chance
