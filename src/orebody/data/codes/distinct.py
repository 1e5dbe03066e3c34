"""Working on a long column through its distinct values, which are usually far fewer."""

from collections.abc import Callable

import polars as pl

_SHORT = 1000
"""Below this many rows, a column is quickest to work on as it is."""
_LONG = 50_000
"""From this many rows, a column is worth spreading over threads and looking at for runs."""


def computed(values: pl.Series, formula: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """A formula of one column, on all cores if the column is long."""
    query = values.to_frame("values").lazy().select(formula(pl.col("values")))
    result = query.collect(engine="streaming" if values.len() >= _LONG else "in-memory")
    return result.to_series().alias(values.name)


def new_categorical() -> pl.Categorical:
    """A categorical type with a dictionary of its own, so that its codes start from 0."""
    return pl.Categorical(pl.Categories.random())


def is_coded(values: pl.Series) -> bool:
    """Whether a column is text that is stored as codes."""
    return isinstance(values.dtype, pl.Categorical | pl.Enum)


def is_text(values: pl.Series) -> bool:
    return values.dtype == pl.String or is_coded(values)


def by_distinct(values: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert a column of text by converting a shorter one that has all its values.

    A categorical column stays so if it stays text.
    """
    short = shortened(values)
    if short is None:
        return convert(values).alias(values.name)
    converted = convert(short.cells.alias(values.name)).alias(values.name)
    if converted.dtype == pl.String and converted.equals(short.cells):
        return values
    if converted.dtype == pl.String and is_coded(values):
        converted = converted.cast(new_categorical())
    return computed(short.places, pl.lit(converted.rechunk()).gather).alias(values.name)


class Runs:
    """A column as the first value of each run of equal ones, such as the lines of an order."""

    def __init__(self, values: pl.Series) -> None:
        self.starts = computed(values, lambda rows: rows.ne_missing(rows.shift()))
        if values[0] is None:
            self.starts = self.starts.scatter(0, True)
        self.cells = values.filter(self.starts)

    @property
    def places(self) -> pl.Series:
        """For each row, where its value is in `cells`."""
        return self.starts.cum_sum() - 1


class Categories:
    """A column of text as a dictionary, which may have words that the column lacks."""

    def __init__(self, values: pl.Series) -> None:
        if not is_coded(values):
            values = computed(values, lambda text: text.cast(new_categorical()))
        words = values.dtype.categories  # type: ignore[attr-defined]
        self.cells: pl.Series = words if isinstance(words, pl.Series) else words.to_series()
        self.places = values.to_physical()


def shortened(values: pl.Series) -> Runs | Categories | None:
    """The column in fewer cells, or None if it is short or has few repeats."""
    if is_coded(values):
        return Categories(values)
    if values.len() >= _LONG:
        middle = values.slice(values.len() // 2, 2000)
        if middle.eq_missing(middle.shift()).sum() > middle.len() / 4:
            return Runs(values)
    if values.dtype == pl.String and values.len() >= _SHORT:
        n_distinct = computed(values, pl.Expr.approx_n_unique).item()
        return Categories(values) if n_distinct < values.len() / 2 else None
    return None
