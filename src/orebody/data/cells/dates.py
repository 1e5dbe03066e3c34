"""Dates as people write them: 2025-01-31, 31.01.2025, 1/31/25, 31 Jan 2025, with a time or not."""

import re

import polars as pl

from orebody.data.codes.distinct import is_text

_MONTHS = [
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
]
_MONTH_NUMBER = {
    spelling: number
    for number, month in enumerate(_MONTHS, 1)
    for spelling in (month, month[:3], month[:4])
}
_NAME = "|".join(_MONTH_NUMBER)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_ORDINAL = "(?:st|nd|rd|th)?"
_YEAR = "[0-9]{4}|[0-9]{2}"
_TIME = (
    r"(?:(?:t|,? +)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2})"
    r"(?::(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]{1,9}))?)?\s?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>[0-9]{2}):?(?<zone_minute>[0-9]{2})?)?)?"
)
# Each form is rewritten as "year month day", or as "year ?first second" if the order is open.
_FORMS = {
    r"([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})": "$1 $2 $3",
    rf"([0-9]{{1,2}})[-/]([0-9]{{1,2}})[-/]({_YEAR})": "$3 ?$1 $2",
    r"([0-9]{1,2})\. ?([0-9]{1,2})\. ?([0-9]{4})": "$3 ?$1 $2",
    r"([0-9]{2})\.([0-9]{2})\.([0-9]{2})": "$3 ?$1 $2",  # but 1.2.10 is a version
    rf"([0-9]{{1,2}}){_ORDINAL}[-/. ]*({_NAME})[-/., ]*({_YEAR})": "$3 $2 $1",
    rf"({_NAME})[-/. ]+([0-9]{{1,2}}){_ORDINAL}[-/, ]+({_YEAR})": "$3 $1 $2",
}
_PARTS = rf"^=(?<year>[0-9]+) (?<open>\?)?(?<first>\w+) (?<last>[0-9]+);{_TIME}$"
_COMPACT = r"^([12][0-9]{3})([01][0-9])([0-3][0-9])$"
_ISO_FORMS = {
    r"\d{4}-\d\d-\d\d": "%Y-%m-%d",
    r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d": "%Y-%m-%d %H:%M:%S",
    r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?": "%Y-%m-%dT%H:%M:%S%.f",
}
_TWO_DIGIT_YEARS_END = 2050
_ROUGHLY_A_DATE = re.compile(rf"\d[-/.] ?\d+[-/.] ?\d|{_NAME}", re.IGNORECASE)

SERIAL_OF_1970 = 25_569
"""Spreadsheets count days from the end of 1899."""
_SERIALS = (3654, 73_050)
"""From 1910 to 2099. A smaller number is more likely a year or a count."""
_DATE_NAME = re.compile(
    r"(?<!to)(?<!to[ _-])(?:(?<![a-z])date|(?-i:Date)|(?:birth|order|start|end)date)(?:.?time)?$"
    r"|^date[ _-](?!id|key|diff)|[ _](?:at|on)$|^(?:dob|birthday|created|joined|datum|fecha)$",
    re.IGNORECASE,
)


def may_be_date(cell: str) -> bool:
    """A quick test that every date passes."""
    return _ROUGHLY_A_DATE.search(cell) is not None


def are_serial_dates(values: pl.Series) -> bool:
    """Whether a column is named as dates are, and has numbers such as 45123 for recent days.

    Days counted from 1960 or 1970, as other programs do, are too small to pass.
    """
    if not _DATE_NAME.search(values.name) or not (values.dtype.is_numeric() or is_text(values)):
        return False
    return bool((_serials(values.cast(pl.String)) >= SERIAL_OF_1970).any())


def are_compact_dates(values: pl.Series) -> bool:
    """Whether a column starts with numbers such as 20250131."""
    first = values.drop_nulls().head(100)
    return first.len() > 0 and all(re.fullmatch(r"(?:19|20)\d{6}", str(cell)) for cell in first)


def spelled_out(cells: pl.Series) -> pl.Series:
    """The cells with ISO dates for numbers that stand for dates: 20250131, or the serial 45688."""
    seconds = ((_serials(cells) - SERIAL_OF_1970) * 86_400).round().cast(pl.Int64)
    from_serials = pl.from_epoch(seconds).dt.to_string("%Y-%m-%d %H:%M:%S")
    return from_serials.fill_null(cells.str.replace(_COMPACT, "$1-$2-$3")).alias(cells.name)


def _serials(cells: pl.Series) -> pl.Series:
    days = cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
    return days.set(~days.is_between(*_SERIALS).fill_null(False), None)


def times_of_day(cells: pl.Series) -> pl.Series:
    """Cells such as 14:30 or 2:30 PM as times; null for any other.

    >>> str(times_of_day(pl.Series(["2:30 PM"]))[0])
    '14:30:00'
    """
    moments = parse_dates(date_parts("2000-01-01 " + cells), day_first=False)
    return moments.cast(pl.Datetime("us")).dt.time()


def date_parts(cells: pl.Series) -> pl.DataFrame:
    """Each cell's year, time and two other numbers; all null for a cell that is not a date.

    Where `open` is true, either of `first` and `last` may be the month; elsewhere `first` is.
    """
    text = pl.col("cell").str.to_lowercase()
    for form, rewritten in _FORMS.items():
        text = text.str.replace(f"^{_WEEKDAY}{form}", f"={rewritten};")
    parts = pl.DataFrame({"cell": cells}).select(text.str.extract_groups(_PARTS)).unnest("cell")
    year = pl.col("year").cast(pl.Int64, strict=False)
    recent = (year - _TWO_DIGIT_YEARS_END) % 100 + _TWO_DIGIT_YEARS_END - 100
    months = {name: str(number) for name, number in _MONTH_NUMBER.items()}
    return parts.with_columns(
        pl.col("first").replace(months).cast(pl.Int64, strict=False),
        pl.col("last", "hour", "zone_hour", "zone_minute").cast(pl.Int64, strict=False),
        year=pl.when(pl.col("year").str.len_bytes() == 2).then(recent).otherwise(year),
        open=pl.col("open").is_not_null(),
    )


def parse_dates(parts: pl.DataFrame, *, day_first: bool) -> pl.Series:
    """Dates, or datetimes if any cell has a time; null where there is no such day or time.

    A time with an offset becomes UTC.

    >>> str(parse_dates(date_parts(pl.Series(["3/4/25 2:30 PM"])), day_first=True)[0])
    '2025-04-03 14:30:00'
    """
    swapped = pl.col("open") & day_first
    month = pl.when(swapped).then("last").otherwise("first")
    day = pl.when(swapped).then("first").otherwise("last")
    hour = pl.col("hour")
    hour = (
        pl.when(pl.col("half").is_null())
        .then(hour)
        .otherwise(hour % 12 + 12 * (pl.col("half") == "pm"))
    )
    written = pl.format(
        "{}-{}-{} {}:{}:{}.{}",
        *(pl.col("year").cast(pl.String).str.zfill(4), month, day, hour.fill_null(0)),
        pl.col("minute").fill_null("0"),
        pl.col("second").fill_null("0"),
        pl.col("fraction").fill_null("0"),
    )
    minutes_ahead = (pl.col("zone_hour") * 60 + pl.col("zone_minute").fill_null(0)).fill_null(0)
    offset = pl.when(pl.col("sign") == "-").then(-minutes_ahead).otherwise(minutes_ahead)
    moment = written.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    return days_if_possible(parts.select(moment - pl.duration(minutes=offset)).to_series())


def iso_dates(cells: pl.Series) -> pl.Series | None:
    """The cells as dates or datetimes, if all are in the same one of ISO's usual forms."""
    for first in cells.drop_nulls().head(1):
        for shape, form in _ISO_FORMS.items():
            if re.fullmatch(shape, first) and (cells.str.len_bytes() == len(first)).all():
                moments = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
                if moments.null_count() == cells.null_count():
                    return days_if_possible(moments)
    return None


def days_if_possible(moments: pl.Series) -> pl.Series:
    """Datetimes as dates, if all are at midnight. Spreadsheets store dates so."""
    at_midnight = (moments == moments.dt.truncate("1d")).all()
    return moments.dt.date() if at_midnight else moments.dt.cast_time_unit("us")
