"""Columns that name rows and do not describe them: keys, phone numbers, addresses."""

import re
from collections.abc import Iterable

import polars as pl

from orebody.data.codes.distinct import is_text
from orebody.data.frames import find_columns, listed, pick
from orebody.runtime.errors import InputError, notes

MOST_VALUES = 100
LEAST_ROWS_A_VALUE = 5
"""Text with more than `MOST_VALUES` values needs so many rows for each, on average."""

_NEARLY_ALL = 0.95
"""A key may repeat in a few rows that were entered twice."""
_ROWS_TO_BE_SURE = 12
"""In a shorter table, any text column may happen to have no value twice."""

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_KEY_NAME = re.compile(
    r"""(^|.*\ )(id|key|no|nr|num|number|code|index|idx|pk|ref|row|serial|uuid|guid)
    | (id|key|pk)\ .* | unnamed | rownames?
    | (account|case|client|cust|customer|employee|invoice|member|passenger|patient|person
      |record|student|transaction|user)(id|key|no|number)?
    | (contact|item|loan|order|policy|product|row|session|ticket)(id|key|no|num|number)""",
    re.VERBOSE,
)


def without_identifiers(frame: pl.DataFrame, keep: Iterable[str] = ()) -> pl.DataFrame:
    """The frame less its identifier columns, which are named aloud. Those in `keep` stay."""
    kept = find_columns(frame.columns, keep)
    found = [values.name for values in frame if values.name not in kept and is_identifier(values)]
    if not found:
        return frame
    if len(found) == frame.width:
        raise InputError(
            f"Only identifiers are left to learn from: {listed(found)}. "
            "To use one all the same, name it with --keep."
        )
    what = "an identifier" if len(found) == 1 else "identifiers"
    notes.info(f"Left out as {what}: {listed(found, most=30)}. --keep COLUMN keeps one.")
    return pick(frame, [name for name in frame.columns if name not in found])


def is_identifier(values: pl.Series) -> bool:
    """Whether a column tells rows apart, so that nothing learned from it holds for new rows.

    >>> is_identifier(pl.Series("CustomerKey", [7, 8, 9])), is_identifier(pl.Series("age", [7, 8]))
    (True, False)
    """
    named_like_key = _is_key_name(values.name)
    if not (is_text(values) or (named_like_key and is_whole(values))):
        return False
    n_rows, n_values = values.count(), values.drop_nulls().n_unique()
    if is_text(values) and n_values > MOST_VALUES and n_rows < LEAST_ROWS_A_VALUE * n_values:
        return True
    if named_like_key:
        return n_values > 1 and n_values >= _NEARLY_ALL * n_rows
    return n_values == len(values) >= _ROWS_TO_BE_SURE


def _is_key_name(name: str) -> bool:
    words = " ".join(_WORD.findall(name)).lower()
    return not name or name.endswith("#") or bool(_KEY_NAME.fullmatch(words))


def is_whole(values: pl.Series) -> bool:
    """Whether a column holds only whole numbers, in whatever type."""
    return values.dtype.is_integer() or (
        values.dtype.is_float() and bool((values == values.floor()).all())
    )
