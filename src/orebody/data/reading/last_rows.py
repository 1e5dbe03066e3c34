"""Rows at the foot of a table that hold the sums or the averages of the rows above."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from orebody.data.cells.numbers import parse_numbers
from orebody.data.cells.text import any_cell, is_blank, tidy
from orebody.data.codes.distinct import is_text

Numbers = NDArray[np.float64]
"""By decimal mark, column and row, with NaN for a cell that is no number."""

TOTAL_WORDS = (
    r"^\s*(?:(?:grand )?totals?|sum|(?:gesamt|end|zwischen)?summe|(?:ins)?gesamt|gesamtergebnis"
    r"|totale|totaal|totalt|somme|somma|soma|summ?a|i alt|yhteensä|razem|celkem|összesen|toplam"
    r"|итого|всего|[合总總][计計]|합계)\s*:?\s*$"
)
AVERAGE_WORDS = r"^\s*(?:average|avg|mean|durchschnitt|mittelwert|moyenne|promedio)\s*:?\s*$"
LAST_ROWS = 5
ROUNDING = 1e-3

_ROUNDING_OF_MEANS = 1e-2
_GLANCE = 100
"""So many rows and columns show whether a table deserves a full look."""
_FEW_TERMS, _MANY_TERMS = 3, 10
"""A number is often the sum of two others by chance, and hardly ever of ten far smaller ones."""


class Summaries(NamedTuple):
    """Places of rows in a table."""

    sure: list[int]
    doubtful: list[int]
    """Sums that chance does not explain, in rows that otherwise look like data."""


def summary_rows(frame: pl.DataFrame) -> Summaries:
    """Those of the last rows that sum up the table."""
    found = Summaries([], [])
    columns = [v for v in frame[:, :_GLANCE] if is_text(v) or v.dtype.is_numeric()]
    if frame.height <= _FEW_TERMS or not columns:
        return found
    numbers = _numbers([values.tail(_GLANCE) for values in columns])
    has_numbers = np.isfinite(numbers[..., -LAST_ROWS:]).any(axis=(0, 2))
    if not has_numbers.any():
        return found
    if frame.height > _GLANCE:
        if not _may_end_in_summary(columns, numbers):
            return found
        numbers = _numbers([columns[place] for place in np.flatnonzero(has_numbers)])
    for row in range(max(frame.height - LAST_ROWS, _FEW_TERMS), frame.height):
        own, above = numbers[..., row], np.delete(numbers[..., :row], found.sure, axis=2)
        cells = _cells([values.slice(row, 1) for values in columns])
        if (found.sure or _says(cells, AVERAGE_WORDS)) and _are_means(own, above):
            found.sure.append(row)
            continue
        are_most, beyond_chance = _sums(own, above)
        if (are_most or beyond_chance) and _says(cells, TOTAL_WORDS):
            found.sure.append(row)
        elif are_most:
            # In a short table, only the want of a name in the first column rules out chance.
            telling = frame[: row + 1] if beyond_chance else frame[: row + 1, :1]
            lacks_number = (np.isnan(own).all(axis=0) & np.isfinite(above).all(axis=2)).any()
            if any(map(_lacks_last, telling)) or (beyond_chance and lacks_number):
                found.sure.append(row)
            elif beyond_chance:
                found.doubtful.append(row)
    return found


def as_numbers(values: pl.Series) -> list[pl.Series]:
    """The column as numbers under each decimal mark, with null for any other cell."""
    if not is_text(values):
        return [values.cast(pl.Float64)] if values.dtype.is_numeric() else []
    cells = tidy(values.cast(pl.String))
    return [parse_numbers(cells, mark).cast(pl.Float64) for mark in ".,"]


def _may_end_in_summary(columns: list[pl.Series], last: Numbers) -> bool:
    """From the last rows alone, since adding up whole columns would slow all other files down."""
    labels = _cells([values.tail(LAST_ROWS) for values in columns])
    if _says(labels, f"{TOTAL_WORDS}|{AVERAGE_WORDS}") or _lacks_last(columns[0].tail(_GLANCE)):
        return True
    sizes = np.abs(last)
    above, own = sizes[..., :-LAST_ROWS], sizes[..., -LAST_ROWS:]
    is_large = (own >= np.nansum(above, axis=2, keepdims=True)) & (own > 0)
    has_terms = (above > 0).sum(axis=2, keepdims=True) >= _FEW_TERMS
    return bool(_outnumber(is_large & has_terms, is_large, own).any())


def _sums(own: Numbers, above: Numbers) -> tuple[bool, bool]:
    """Whether most of a row's numbers are the sums above them, and whether some are past chance."""
    fits = np.isclose(np.nansum(above, axis=2), own, rtol=ROUNDING)
    sizes = np.nan_to_num(np.abs(above))
    n_terms = np.count_nonzero(sizes, axis=2)
    is_sum = fits & (n_terms >= _FEW_TERMS) & (own != 0)
    stands_out = is_sum & (np.abs(own) > 2 * sizes.max(axis=2))
    n_telling = (n_terms * stands_out).max(axis=0).sum()
    return bool(_outnumber(is_sum, fits, own)), bool(n_telling >= _MANY_TERMS)


def _are_means(own: Numbers, above: Numbers) -> bool:
    means = np.nansum(above, axis=2) / np.maximum(np.isfinite(above).sum(axis=2), 1)
    fits = np.isclose(means, own, rtol=_ROUNDING_OF_MEANS)
    varies = np.fmin.reduce(above, axis=2) < np.fmax.reduce(above, axis=2)
    return bool(_outnumber(fits & varies, fits, own))


def _outnumber(
    telling: NDArray[np.bool_], fits: NDArray[np.bool_], own: Numbers
) -> NDArray[np.bool_]:
    """Whether more columns speak for a summary, under either decimal mark, than against it."""
    against = np.isfinite(own).any(axis=0) & ~fits.any(axis=0)
    return np.asarray(telling.any(axis=0).sum(axis=0) > against.sum(axis=0))


def _lacks_last(values: pl.Series) -> bool:
    return is_blank(values).arg_true().to_list() == [values.len() - 1]


def _says(cells: pl.Series, words: str) -> bool:
    return any_cell(cells, f"(?i){words}")


def _cells(columns: list[pl.Series]) -> pl.Series:
    return pl.concat([values.cast(pl.String) for values in columns], rechunk=True)


def _numbers(columns: list[pl.Series]) -> Numbers:
    numbers = np.array([reading.to_numpy() for reading in as_numbers(_cells(columns))])
    return np.where(np.isfinite(numbers), numbers, np.nan).reshape(2, len(columns), -1)
