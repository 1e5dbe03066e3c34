"""`orebody recommend`."""

import copy
from typing import TYPE_CHECKING, Any

import click

import orebody as ob
from orebody.cli.inputs import (
    INPUT_PATH,
    BasketOptions,
    Command,
    Input,
    basket_options,
    bundled,
    optional_input,
)
from orebody.cli.outputs import Outputs, table_output_option
from orebody.cli.sequence_inputs import ID_AND_TIME_OPTIONS, SequenceOptions
from orebody.cli.terminal import show, show_table
from orebody.runtime.errors import InputError, counted

if TYPE_CHECKING:
    import polars as pl

_ROWS_SHOWN = 20


def _history_options(command: Command) -> Command:
    return bundled(command, "history", dict, ID_AND_TIME_OPTIONS)


@click.command("recommend", short_help="Suggest items, from saved rules.")
@click.argument("model_path", metavar="MODEL", type=INPUT_PATH)
@click.argument("items", metavar="[ITEM]...", nargs=-1)
@click.option("--top", type=int, default=5, show_default=True, help="Suggestions for each.")
@table_output_option
@basket_options
@_history_options
@optional_input("--for", help="Suggest for each basket or history in this file.")
def command(
    model_path: str,
    items: tuple[str, ...],
    top: int,
    outputs: Outputs,
    basket_options: BasketOptions,
    history: dict[str, Any],
    source: Input,
) -> None:
    """Suggest what to add to a basket, or with sequential rules what comes next, and say why.

    \b
    orebody recommend rules.ore printer paper
    orebody recommend rules.ore --for orders.csv --basket order --item product -o offers.csv
    """
    if bool(items) == source.given:
        raise click.UsageError("Give either some items, or --for FILE.")
    rules = ob.load(model_path)
    if isinstance(rules, ob.Rules):
        asked: Any = ob.Baskets([items]) if items else basket_options.read(source)
    elif isinstance(rules, ob.SequentialRules):
        asked = ob.Sequences([items]) if items else _read_histories(basket_options, history, source)
    else:
        raise InputError(
            f"{model_path} holds no rules to recommend from. Save some with `orebody rules` or "
            "`orebody sequences --rules`; other models work with `orebody predict`."
        )
    if source.options.get("ignore_case"):
        asked = _respelled(asked, rules.item_counts["item"])
    table = rules.recommend(asked, top=top)
    outputs.write(table)
    if table.is_empty():
        show("No rule applies, so there is nothing to suggest.")
        return
    _show(table[:, table.columns.index("item") :] if items else table)
    if table.height > _ROWS_SHOWN and not outputs.output:
        rest = counted(table.height - _ROWS_SHOWN, "more suggestion")
        show(f"{rest}; -o FILE writes them all.", style="dim")


def _respelled(asked: Any, known: "pl.Series") -> Any:
    """Baskets or sequences whose items are in the letter case that the rules know."""
    from orebody.data.cells.text import spelled_like
    from orebody.data.codes.ranking import ranked
    from orebody.data.events import tidy_events

    labels = spelled_like(asked.labels.cast(str), known.cast(str))
    if isinstance(asked, ob.Baskets):
        return asked.from_codes(asked.offsets, asked.codes, labels, asked.ids)
    events, histories = asked.events, copy.copy(asked)
    places, histories.labels = ranked(labels)
    owners, holders = events.sequence_of_events(), events.event_of_codes()
    histories.events = tidy_events(len(asked), owners, events.times, holders, places[events.codes])
    return histories


def _read_histories(columns: BasketOptions, history: dict[str, Any], source: Input) -> Any:
    options = history | {name: getattr(columns, name) for name in ("item", "layout", "exclude")}
    return SequenceOptions(**options).read(source)


def _show(table: "pl.DataFrame") -> None:
    from orebody.sequence.wording import pattern_text

    columns = [name for name in table.columns if name != "median_delay"]
    labels = columns[: columns.index("item") + 1]
    rows = table.head(_ROWS_SHOWN).to_dicts()
    for row in rows:
        row |= {name: str(row[name]) for name in labels}  # 10004, and not 10,004
        row["confidence"] = f"{row['confidence']:.0%}"
        if isinstance(row["because"][0], list):
            row["because"] = pattern_text(row["because"])
    headings = [name[0].upper() + name[1:] for name in columns]
    show_table(headings, [[row[name] for name in columns] for row in rows])
