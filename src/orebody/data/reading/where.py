"""SQL conditions on the rows of a frame."""

import re
from collections.abc import Sequence

import polars as pl

from orebody.data.codes.distinct import is_text
from orebody.data.frames import find_column, first_line
from orebody.runtime.errors import InputError

_DATE_LITERAL = re.compile(
    r"(?:\b(?:date|timestamp)\s*)?'(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:[\d.]+)?)?'", re.IGNORECASE
)
_QUOTED_OR_BARE_DATE = re.compile(r"""('[^']*'|"[^"]*")|\b(\d{4}-\d\d-\d\d)\b""")
_COMPARISON = r"\s*(?:[<>=!]+|(?:not\s+)?(?:between|like|in\s*\())\s*"


def columns_in(condition: str | pl.Expr, columns: Sequence[str], source: str) -> dict[str, str]:
    """For each name in the condition, the column that it means."""
    try:
        names = _parsed(condition).meta.root_names()
        return {name: find_column(columns, name, source) for name in names}
    except InputError as error:
        if not isinstance(condition, str) or "'" in condition:
            raise
        raise InputError(
            f"{error} In a condition, text goes in 'single quotes', and a column name with spaces "
            'in "double quotes".'
        ) from error


def matching_rows(
    frame: pl.DataFrame, condition: str | pl.Expr, *, ignore_case: bool = False
) -> pl.Series:
    """For each row, whether it meets the condition. Column names match whatever their case.

    >>> matching_rows(pl.DataFrame({"Quantity": [2, -1, None]}), "quantity > 0").to_list()
    [True, False, False]
    """
    wording = str(condition)
    if ignore_case and isinstance(condition, str):
        condition = re.sub(r"'[^']*'", lambda text: text[0].lower(), condition)
    used = {
        name: frame.get_column(column)
        for name, column in columns_in(condition, frame.columns, "The table").items()
    }
    for name, values in used.items():
        if isinstance(condition, str) and is_text(values):
            text = values.cast(pl.String)
            used[name] = text.str.to_lowercase() if ignore_case else text
    if isinstance(condition, str) and any(values.dtype.is_temporal() for values in used.values()):
        condition = _QUOTED_OR_BARE_DATE.sub(lambda found: found[1] or f"'{found[2]}'", condition)
        condition = _DATE_LITERAL.sub(_as_timestamp, condition)
        _require_dates_beside_dates(condition, used)
        used = {name: _as_clock_time(values) for name, values in used.items()}
    try:
        rows = frame.with_columns(values.alias(name) for name, values in used.items())
        meets = rows.with_columns(_parsed(condition).alias("")).get_column("")
    except pl.exceptions.PolarsError as error:
        kinds = "".join(f' "{name}" holds {_kind(values)}.' for name, values in used.items())
        raise InputError(f"Cannot apply {wording}: {first_line(error)}.{kinds}") from error
    if meets.dtype != pl.Boolean:
        raise InputError(f"{wording} is not a condition that is true or false.")
    return meets.fill_null(False)


def _parsed(condition: str | pl.Expr) -> pl.Expr:
    if isinstance(condition, pl.Expr):
        return condition
    try:
        return pl.sql_expr(condition)
    except (pl.exceptions.PolarsError, TypeError) as error:
        raise InputError(f"Cannot read the condition {condition}: {first_line(error)}.") from error


def _require_dates_beside_dates(condition: str, used: dict[str, pl.Series]) -> None:
    """SQL takes 1/6/2025 for a division, and Polars would compare a date with its result."""
    for name, values in used.items():
        column = rf'(?<![\w"])"?{re.escape(name)}"?(?!\w)'
        mismatch = rf"{column}{_COMPARISON}[\d']|\b\d+{_COMPARISON}{column}"
        if values.dtype in (pl.Date, pl.Datetime) and re.search(mismatch, condition, re.I):
            raise InputError(
                f'"{name}" holds dates. Compare it with a whole date that has the year first, as '
                f"in {name} >= '2025-01-31'."
            )


def _as_timestamp(literal: re.Match[str]) -> str:
    """Databases compare a date column with '2025-01-31', while Polars wants the type named."""
    day, minute, second = literal.groups()
    return f"TIMESTAMP '{day} {minute or '00:00'}{second or ':00'}'"


def _as_clock_time(values: pl.Series) -> pl.Series:
    if values.dtype == pl.Date:
        return values.cast(pl.Datetime("us"))
    return values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values


def _kind(values: pl.Series) -> str:
    if values.dtype.is_numeric():
        return "numbers"
    if values.dtype.is_temporal():
        return "dates"
    return "text" if values.dtype == pl.String else f"values of type {values.dtype}"
