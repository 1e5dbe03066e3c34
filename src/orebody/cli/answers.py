"""The input's rows with a model's answers beside them, as `predict` and the clusterings write."""

import polars as pl

from orebody.cli.outputs import Outputs
from orebody.data.reading.tables import InputRows
from orebody.runtime.errors import notes


def with_answers(
    rows: InputRows | pl.DataFrame, answers: pl.DataFrame, outputs: Outputs
) -> pl.DataFrame:
    """The rows and then the answers, under names that keep every column of the input.

    CSV gets the cells as they were written, and the other formats get them typed.
    """
    if isinstance(rows, InputRows):
        rows = rows.written if outputs.is_text else rows.typed
    taken = {name.casefold() for name in rows.columns}
    names, number = answers.columns, 1
    while any(name.casefold() in taken for name in names):
        number += 1
        names = [f"{name}_{number}" for name in answers.columns]
    if number > 1:
        notes.info(f"The input has such columns already, so the new ones end in _{number}.")
    return rows.hstack(answers.rename(dict(zip(answers.columns, names, strict=True))))
