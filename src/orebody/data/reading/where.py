"""SQL conditions on the rows of a frame."""

import re
from collections.abc import Sequence

import polars as pl

from orebody.data.codes.distinct import is_text
from orebody.data.frames import find_column, first_line
from orebody.data.reading.plain_sql import COMPARISON, QUOTED, plain_sql
from orebody.runtime.errors import InputError

_DATE_LITERAL = re.compile(
    r"(?:\b(?:date|timestamp)\s*)?'(\d{4}-\d\d-\d\d)(?:[ T](\d\d:\d\d)(:[\d.]+)?)?'", re.IGNORECASE
)
_QUOTED_OR_BARE_DATE = re.compile(r"""('[^']*'|"[^"]*")|\b(\d{4}-\d\d-\d\d)\b""")
_ITEM = r"(?:'[^']*')++|-?\d+\b(?!\.)"
_LIST_ADVICE = (
    "{0} holds lists of items. Write {0} = 'tea' for exactly that item, or "
    "array_contains({0}, 'tea') for that item among any others."
)
_TIME_ADVICE: dict[object, str] = {
    pl.Datetime: "dates. Compare it with a whole date, year first, as in {} >= '2025-01-31'",
    pl.Time: "times of day. Compare it as in {} >= TIME '14:30:00'",
    pl.Duration: "lengths of time. Compare it as in {} >= INTERVAL '7 days'",
}


def columns_in(condition: str | pl.Expr, columns: Sequence[str], source: str) -> dict[str, str]:
    """For each name in the condition, the column that it means."""
    sql = plain_sql(condition) if isinstance(condition, str) else condition
    try:
        names = _parsed(sql, str(condition)).meta.root_names()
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
    lists = [name for name, values in used.items() if values.dtype == pl.List]
    if isinstance(condition, str):
        condition = plain_sql(condition)
        used = {name: _comparable(values, ignore_case) for name, values in used.items()}
        if any(values.dtype.is_temporal() for values in used.values()):
            condition = _with_timestamps(condition, used)
        for name in lists:
            condition = _with_item_tests(condition, name, used)
    try:
        rows = frame.with_columns(values.alias(name) for name, values in used.items())
        meets = rows.with_columns(_parsed(condition, wording).alias("")).get_column("")
    except pl.exceptions.PolarsError as error:
        if lists:  # Polars would print every item that there is
            raise InputError(f"Cannot apply {wording}: {_LIST_ADVICE.format(lists[0])}") from error
        kinds = "".join(f' "{name}" holds {_kind(values)}.' for name, values in used.items())
        raise InputError(f"Cannot apply {wording}: {first_line(error)}.{kinds}") from error
    if meets.dtype != pl.Boolean:
        raise InputError(f"{wording} is not a condition that is true or false.")
    return meets.fill_null(False)


def _parsed(condition: str | pl.Expr, wording: str) -> pl.Expr:
    if isinstance(condition, pl.Expr):
        return condition
    try:
        # Without brackets, the k of `income > 50k` would pass for a name given to the result.
        return pl.sql_expr(f"({condition}\n)")
    except (pl.exceptions.PolarsError, TypeError) as error:
        reason = first_line(error)
        if reason.startswith("unable to parse"):
            reason = "write numbers in plain digits, and put AND or OR between whole comparisons"
        raise InputError(f"Cannot read the condition {wording}: {reason}.") from error


def _comparable(values: pl.Series, ignore_case: bool) -> pl.Series:
    if is_text(values):
        text = values.cast(pl.String)
        return text.str.to_lowercase() if ignore_case else text
    if values.dtype in (pl.UInt8, pl.UInt16, pl.UInt32):  # a difference of counts would wrap round
        return values.cast(pl.Int64)
    if values.dtype == pl.Date:
        return values.cast(pl.Datetime("us"))
    return values.dt.replace_time_zone(None) if values.dtype == pl.Datetime else values


def _mention(name: str) -> str:
    """A pattern for a column's name in a condition."""
    return rf'(?<![\w"])"?{re.escape(name)}"?(?!\w)'


def _with_item_tests(condition: str, name: str, used: dict[str, pl.Series]) -> str:
    """Turn `side = 'tea'` and `array_contains(side, 'tea')` into columns, added to `used`."""

    def as_column(test: re.Match[str]) -> str:
        if not (named := test["only"] or test["among"]):
            return test[0]
        lists = used[name]
        if lists.dtype.inner == pl.List:  # type: ignore[attr-defined]
            lists = lists.list.eval(pl.element().explode())
        items = [re.sub("^'|'$", "", item).replace("''", "'") for item in re.findall(_ITEM, named)]
        meets = lists.list.eval(pl.element().cast(pl.String).is_in(items)).list.any()
        if test["only"]:
            meets &= lists.list.len() == 1
        column = f"item test {len(used)}"
        used[column] = ~meets if test["negated"] else meets
        return f'"{column}"'

    sign = r"(?i:=|in|(?P<negated><>|not\s+in))"
    is_only = rf"{_mention(name)}\s*{sign}\s*(?P<only>{_ITEM}|\((?:\s*(?:{_ITEM})\s*,?)+\))"
    is_among = rf"(?i:array_contains)\s*\(\s*{_mention(name)}\s*,\s*(?P<among>{_ITEM})\s*\)"
    return re.sub(f"{is_only}|{is_among}|{QUOTED}", as_column, condition)


def _with_timestamps(condition: str, used: dict[str, pl.Series]) -> str:
    """Name the type of each date, and refuse what Polars would compare with a count of ticks."""
    condition = _QUOTED_OR_BARE_DATE.sub(lambda found: found[1] or f"'{found[2]}'", condition)
    condition = _DATE_LITERAL.sub(_as_timestamp, condition)
    for name, values in used.items():
        advice = _TIME_ADVICE.get(values.dtype.base_type())
        mismatch = rf"{_mention(name)}{COMPARISON}[\d']|\b\d+{COMPARISON}{_mention(name)}"
        if advice and re.search(mismatch, condition, re.IGNORECASE):
            raise InputError(f'"{name}" holds {advice.format(name)}.')
    return condition


def _as_timestamp(literal: re.Match[str]) -> str:
    """Databases compare a date column with '2025-01-31', while Polars wants the type named."""
    day, minute, second = literal.groups()
    return f"TIMESTAMP '{day} {minute or '00:00'}{second or ':00'}'"


def _kind(values: pl.Series) -> str:
    if values.dtype.is_numeric():
        return "numbers"
    if values.dtype.is_temporal():
        return "dates"
    return "text" if values.dtype == pl.String else f"values of type {values.dtype}"
