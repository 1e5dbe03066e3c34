"""A model's conditions and values in each database's SQL, meaning just what they mean in Python.

sqlglot quotes every name and text, and spells the types. What differs in meaning between the
databases, such as letter case and NaN, is in `DIALECTS`.
"""

import atexit
import datetime as dt
import re
import sqlite3
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

from sqlglot import exp

from orebody.data.conditions import Among, Condition, Range
from orebody.data.table_columns import Column
from orebody.runtime.errors import InputError

ALIAS = "t"
"""Columns are qualified, because SQLite takes an unknown bare name in quotes for text."""

_MOST_REMEMBERED = 100_000
"""sqlglot is slow to write one word, and a large tree repeats a few of them many times."""
_EXACT_INTEGERS = 2.0**53
_LEAST_NORMAL = 2.0**-1022
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d*[1-9])?")
_SPELLINGS = {"false": ["false", "0", "0.0"], "true": ["true", "1", "1.0"]}
_TIME_TYPES = {"date": "DATE", "time": "TIME", "duration": "INTERVAL", "datetime": "TIMESTAMPNTZ"}


@dataclass(frozen=True)
class Dialect:
    """Writes SQL for one database."""

    name: str
    """As sqlglot knows it."""
    title: str
    collation: str = ""
    """Makes text compare by its bytes, whatever the column's own collation."""
    not_a_number: str = ""
    """A test for the values of a number column that are missing although they are not NULL. The
    databases put them above all numbers."""
    unwritable: str = "\0"
    """A pattern for what no name or text may hold."""
    lacks: tuple[str, ...] = ()
    """The kinds of column that it has no type for."""

    def identifier(self, name: str) -> str:
        if not name:
            raise self.refusal("a column or table with no name")
        return _quoted_name(self._writable(name), self.name)

    def text(self, value: str) -> str:
        return ("N" if self.name == "tsql" else "") + _quoted_text(self._writable(value), self.name)

    def cast(self, value: str, to: str) -> str:
        return f"CAST({value} AS {_type_name(to, self.name)})"

    def double(self, value: float) -> str:
        """A literal that the database reads as just this float."""
        digits = repr(value).removesuffix(".0")
        if self.name == "sqlite":
            return self._read_exactly_by_sqlite(value)
        if self.name == "tsql" and 0 < abs(value) < _LEAST_NORMAL:
            raise self.refusal(f"the number {digits}")
        # With no exponent it would be a decimal, which only PostgreSQL always converts exactly.
        return digits if "e" in digits or self.name == "postgres" else f"{digits}e0"

    def label(self, value: Any) -> str:
        """A class as a literal."""
        if isinstance(value, bool):
            return str(int(value)) if self.name in ("tsql", "sqlite") else str(value).upper()
        return repr(value) if isinstance(value, int | float) else self.text(str(value))

    def condition(self, condition: Condition) -> str:
        """A test that is true of the rows that meet the condition, and false or NULL of others."""
        value = f"{ALIAS}.{self.identifier(condition.column.name)}"
        if isinstance(condition, Among):
            choices = self._among(condition, value)
        else:
            choices = self._in_range(condition, value)
        return f"({' OR '.join(choices)})" if len(choices) > 1 else [*choices, "1 = 0"][0]

    def refusal(self, what: str) -> InputError:
        return InputError(
            f"This model cannot be written exactly for {self.title}, which cannot take {what}."
        )

    def _writable(self, text: str) -> str:
        if found := re.search(self.unwritable, text):
            raise self.refusal(f"the {found[0]!r} in {text!r}")
        return text

    def _among(self, condition: Among, value: str) -> list[str]:
        """The alternatives. Unseen values go with missing ones, as none of the other levels."""
        levels = condition.other_levels if condition.missing else condition.levels
        if not levels:
            return ["1 = 1"] if condition.missing else []
        compared, literals = self._levels(condition.column, value, levels)
        if len(literals) == 1:
            test = f"{compared} {'<>' if condition.missing else '='} {literals[0]}"
        else:
            test = f"{compared} {'NOT IN' if condition.missing else 'IN'} ({', '.join(literals)})"
        return [test, f"{value} IS NULL"] if condition.missing else [test]

    def _levels(self, column: Column, value: str, levels: list[str]) -> tuple[str, list[str]]:
        """The column and some of its levels, in forms that are equal only if they are the same."""
        as_text = self.cast(value, "NVARCHAR(MAX)" if self.name == "tsql" else "TEXT")
        if column.kind == "boolean":
            spellings = [spelling for level in levels for spelling in _SPELLINGS[level]]
            return f"LOWER({as_text})", list(map(self.text, spellings))
        has_numbers = all(map(_PLAIN_NUMBER.fullmatch, column.levels))
        if column.ignore_case and not has_numbers:
            as_text, levels = self._in_lower_case(as_text, levels), list(map(str.lower, levels))
        if self.name == "tsql":  # it ignores spaces at the end, so something is put after them
            return f"({as_text} + N'|'){self.collation}", [self.text(f"{one}|") for one in levels]
        if has_numbers:
            # The column may hold numbers, of which 7.0 is the level "7". A literal takes its type.
            return value, [*map(self.text, levels), *(levels if self.name == "sqlite" else [])]
        return as_text + self.collation, list(map(self.text, levels))

    def _in_lower_case(self, text: str, levels: list[str]) -> str:
        """LOWER may know only ASCII, so the levels' other capitals are replaced one by one."""
        letters = set("".join(levels).lower())
        if found := re.search("İ|ς", "".join(levels) + " ".join(levels).lower()):
            raise self.refusal(f"{found[0]!r} in any letter case")
        lowered = f"LOWER({text}){self.collation}"
        for small in sorted(letters):
            if not small.isascii() and small != small.upper() and small.upper().lower() == small:
                lowered = f"REPLACE({lowered}, {self.text(small.upper())}, {self.text(small)})"
        return lowered

    def _in_range(self, condition: Range, value: str) -> list[str]:
        """The alternatives: a value in the range, and each way of being missing."""
        column, low, high = condition.column, condition.low, condition.high
        if column.kind != "number" and self.name == "sqlite":
            value = f"NULLIF({value}, '')"
        gaps = [f"{value} IS NULL"]
        if column.kind == "number" and self.not_a_number:
            gaps.append(f"{value} {self.not_a_number}")
        if condition.is_empty:
            return gaps if condition.missing else []
        bounds = [(sign, one) for sign, one in ((">", low), ("<=", high)) if one is not None]
        tests = [self._comparison(column, value, sign, bound) for sign, bound in bounds]
        if condition.missing:
            return [" AND ".join(tests), *gaps] if tests else ["1 = 1"]
        tests = tests or [f"{value} IS NOT NULL"]
        if high is None:
            tests += [f"NOT {gap}" for gap in gaps[1:]]
        return [" AND ".join(tests)]

    def _comparison(self, column: Column, value: str, sign: str, bound: float) -> str:
        if column.kind != "number":
            return self._time_comparison(column, value, sign, bound)
        if abs(bound) >= _EXACT_INTEGERS:  # the model rounds such integers to floats
            value = self.cast(value, "DOUBLE")
        literal = self.double(bound)
        if self.name == "sqlite":  # so that a column imported as text is compared as numbers
            literal = self.cast(literal, "DOUBLE")
        return f"{value} {sign} {literal}"

    def _time_comparison(self, column: Column, value: str, sign: str, bound: float) -> str:
        kind = "zoned datetime" if column.time_zone else column.kind
        if kind in self.lacks:
            raise self.refusal(f'the {kind} column "{column.name}"')
        if abs(bound) >= _EXACT_INTEGERS:
            raise self.refusal(f'times as far from 1970 as those of "{column.name}"')
        written = _iso(column.decode(bound))
        if self.name != "sqlite":
            as_type = "TIMESTAMPTZ" if column.time_zone else _TIME_TYPES[column.kind]
            literal = self.cast(self.text(written), as_type)
            return f"{self.cast(value, as_type)} {sign} {literal}"
        # SQLite holds times as ISO text, and its own functions round them to milliseconds.
        return f"SUBSTR(REPLACE({value}, 'T', ' '), 1, {len(written)}) {sign} '{written}'"

    def _read_exactly_by_sqlite(self, value: float) -> str:
        """SQLite may round the shortest digits to the wrong float. More digits leave no doubt."""
        for digits in (repr(value), f"{value:.18e}"):
            if _sqlite().execute(f"SELECT {digits}").fetchone() == (value,):
                return digits
        raise self.refusal(f"the number {value!r}")


@cache
def _sqlite() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    atexit.register(database.close)
    return database


@lru_cache(_MOST_REMEMBERED)
def _quoted_name(name: str, dialect: str) -> str:
    return exp.to_identifier(name, quoted=True).sql(dialect)


@lru_cache(_MOST_REMEMBERED)
def _quoted_text(value: str, dialect: str) -> str:
    return exp.Literal.string(value).sql(dialect)


@lru_cache(_MOST_REMEMBERED)
def _type_name(kind: str, dialect: str) -> str:
    return exp.DataType.build(kind).sql(dialect)


def _iso(moment: Any) -> str:
    if isinstance(moment, dt.timedelta):
        return f"{moment // dt.timedelta(microseconds=1)} microseconds"
    if isinstance(moment, dt.datetime):
        return moment.isoformat(" ", "microseconds")
    return moment.isoformat("microseconds") if isinstance(moment, dt.time) else moment.isoformat()


DIALECTS = {
    "sqlite": Dialect(
        "sqlite",
        "SQLite",
        collation=" COLLATE BINARY",
        not_a_number="> CAST(9e999 AS REAL)",  # text, such as the '' of an empty imported cell
        lacks=("duration", "zoned datetime"),
    ),
    "postgres": Dialect(
        "postgres",
        "PostgreSQL",
        collation=' COLLATE "C"',
        not_a_number="= CAST('NaN' AS DOUBLE PRECISION)",
    ),
    "duckdb": Dialect(
        "duckdb", "DuckDB", collation=' COLLATE "C"', not_a_number="= CAST('NaN' AS DOUBLE)"
    ),
    "sqlserver": Dialect(
        "tsql",
        "SQL Server",
        collation=" COLLATE Latin1_General_100_BIN2",
        unwritable=r"\0|\\\r?\n",  # a backslash continues the line, even inside quotes
        lacks=("duration",),
    ),
    "spark": Dialect(
        "spark",
        "Spark",
        not_a_number="= CAST('NaN' AS DOUBLE)",
        unwritable=r"\0|\$\{",  # Spark substitutes variables, even inside quotes
        lacks=("duration", "time"),
    ),
}
