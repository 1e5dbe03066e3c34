"""Finding the header among the first rows of a text file or a sheet."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import median_high

from orebody.data.cells.text import PADDING
from orebody.data.frames import listed
from orebody.runtime.errors import InputError, notes

SAMPLE_ROWS = 200
Row = Sequence[str]

_NUMBER = re.compile(r"[-+]?\d[\d.,]*")


def find_header(rows: Sequence[Row], header_row: int | None, source: str) -> int | None:
    """The index of the row with the column names, or None if `header_row` says there is none."""
    if header_row == 0:
        return None
    filled = [index for index, row in enumerate(rows) if any(row)]
    if not filled:
        raise InputError(f"{source} is empty.")
    if header_row is None:
        index = first_table_row(rows)
        if _is_data(rows[index]):
            raise InputError(
                f"Row {index + 1} of {source} looks like data, not like column names: "
                f"{listed(rows[index], most=6)}. Set header_row (--header-row) to 0 if there is no "
                f"header, or to {index + 1} if these are the names."
            )
        if index:
            notes.info(f"The header is row {index + 1}; the rows above it are left out.")
        return index
    if header_row > filled[-1] + 1:
        raise InputError(f"header_row is {header_row}, but {source} ends at row {filled[-1] + 1}.")
    return next(index for index in filled if index + 1 >= header_row)


def first_table_row(rows: Sequence[Row]) -> int:
    """The index of the first row below any title, notes and export details.

    >>> first_table_row([["Sales"], ["From:", "May"], [], ["a", "b", "c"], ["1", "2", "3"]])
    3
    """
    fills = [sum(map(bool, row)) for row in rows]
    usual = median_high([fill for fill in fills if fill > 1] or [1])
    is_remark = [bool(row) and (row[0].endswith(":") or row[0].startswith("#")) for row in rows]
    # Rows set apart by an empty one are no part of the table, unless they look like its start.
    gaps = (index for index in range(1, len(rows)) if fills[index - 1] and not fills[index])
    gap = next(gaps, 0)
    is_set_apart = any(fills[gap:]) and all(fills[i] < usual or is_remark[i] for i in range(gap))
    for index in range(gap if is_set_apart else 0, len(rows)):
        row, fill = rows[index], fills[index]
        names_all_but_an_index = fill and not row[0] and fill == len(row) - 1 == usual - 1
        if names_all_but_an_index or fill > (usual - 1 if is_remark[index] else usual / 2):
            return index
    return next(index for index, fill in enumerate(fills) if fill)


def column_names(cells: Iterable[str]) -> list[str]:
    """A name of its own for each column.

    >>> column_names([" price", "price", ""])
    ['price', 'price_2', 'column_3']
    """
    wanted = [unicodedata.normalize("NFC", cell).strip(PADDING) for cell in cells]
    taken = set(wanted)
    copies: dict[str, int] = {}
    names = []
    for place, name in enumerate(wanted, 1):
        stem = name or unnamed(place)
        is_free = stem not in copies and (name or stem not in taken)
        copies.setdefault(stem, 1)
        name = stem
        while not is_free:
            copies[stem] += 1
            name = f"{stem}_{copies[stem]}"
            is_free = name not in taken
        taken.add(name)
        names.append(name)
    return names


def unnamed(place: int) -> str:
    """The name given to a column that has none."""
    return f"column_{place}"


def _is_data(row: Row) -> bool:
    """Whether a row is mostly numbers, other than a run such as 0, 1, 2 or 2023, 2024, 2025."""
    numbers = [cell for cell in row if _NUMBER.fullmatch(cell)]
    if len(numbers) * 2 <= sum(map(bool, row)):
        return False
    if not all(number.isdecimal() and len(number) < 19 for number in numbers):
        return True
    steps = {int(after) - int(before) for before, after in pairwise(numbers)}
    return not (steps <= {1} and (numbers[0] == "0" or len(numbers) > 1))
