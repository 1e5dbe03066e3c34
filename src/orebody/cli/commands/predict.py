"""`orebody predict`."""

from typing import TYPE_CHECKING, Any

import click

import orebody as ob
from orebody.cli.inputs import INPUT_PATH, Input, input_options
from orebody.cli.outputs import Outputs, table_output_option
from orebody.cli.sequence_inputs import SequenceOptions, sequence_options
from orebody.cli.terminal import show, show_table
from orebody.runtime.errors import InputError, counted, notes

if TYPE_CHECKING:
    import polars as pl

    from orebody.data.reading.tables import InputRows

_ROWS_SHOWN = 10
_TYPE_OF_KIND = {"number": "number", "category": "category", "date": "date", "datetime": "date"}


@click.command("predict", short_help="Score new rows with a saved tree or clustering.")
@click.argument("model_path", metavar="MODEL", type=INPUT_PATH)
@table_output_option
@sequence_options
@input_options
def command(
    model_path: str,
    source: Input,
    outputs: Outputs,
    sequence_options: SequenceOptions,
) -> None:
    """Add to each row of FILE what MODEL predicts, how sure it is, and why.

    --id, --time, --item and the periods say how to read sequences, for a model that clusters those.

    \b
    orebody predict response.ore prospects.csv -o scored.csv
    """
    from orebody.cli.answers import with_answers

    model = ob.load(model_path)
    if not hasattr(model, "predict"):
        raise InputError(
            f"{model_path} holds {model.noun}s, and predict needs a tree or a clustering. "
            "For association rules, use `orebody recommend`."
        )
    rows: InputRows | pl.DataFrame
    if hasattr(model, "table_"):
        if sequence_options != SequenceOptions():
            raise InputError(
                "--id, --time, --item and the like are for a model of sequence clusters."
            )
        rows, answers = _score_table(model, source)
    else:
        sequences = sequence_options.read(source)
        rows, answers = sequences.ids, model.assignments(sequences)
    scored = with_answers(rows, answers, outputs)
    if outputs.output is None:
        _show_first(scored[:, :1].hstack(scored[:, -answers.width :]))
    if not answers.to_series().dtype.is_float():
        _note_counts(answers.to_series())
    outputs.write(scored)


def _score_table(model: Any, source: Input) -> tuple["InputRows", "pl.DataFrame"]:
    """The input's rows, and the model's answer for each."""
    import polars as pl

    from orebody.data.frames import find_column
    from orebody.data.reading.tables import read_for_model

    needed = getattr(model, "used_columns_", model.table_.names)
    kinds = {one.name: one.kind for one in model.table_.columns if one.name in needed}
    types: Any = {
        name: _TYPE_OF_KIND[kind] for name, kind in kinds.items() if kind in _TYPE_OF_KIND
    }
    rows = read_for_model(source.path, types, **source.options)
    X = typed = rows.typed
    if model.table_.named and needed:
        offered = typed.columns
        spelled = {name: find_column(offered, name, "The input") for name in needed}
        X = pl.DataFrame([typed.get_column(there).alias(name) for name, there in spelled.items()])
    if source.options.get("ignore_case"):
        model.table_ = model.table_.ignoring_case()
    answers = model.answers(X, explain=True) if hasattr(model, "answers") else model.assignments(X)
    return rows, answers


def _show_first(scored: "pl.DataFrame") -> None:
    first = scored.head(_ROWS_SHOWN).rows()
    show_table(scored.columns, [("" if key is None else str(key), *rest) for key, *rest in first])
    if scored.height > _ROWS_SHOWN:
        show(
            f"{counted(scored.height - _ROWS_SHOWN, 'more row')}; -o FILE writes them all.",
            style="dim",
        )


def _note_counts(labels: "pl.Series") -> None:
    counts = labels.alias("label").value_counts().sort("count", "label", descending=[True, False])
    words = [f"{label} ({count:,})" for label, count in counts.head(_ROWS_SHOWN).rows()]
    more = ", …" if counts.height > _ROWS_SHOWN else "."
    notes.info(f"Rows by {labels.name}: {', '.join(words)}{more}")
