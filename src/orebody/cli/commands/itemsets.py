"""`orebody itemsets`."""

from typing import TYPE_CHECKING, Any

import click

import orebody as ob
from orebody.cli.basket_mining import (
    explaining_excess,
    matches_option,
    search_options,
    show_commonest_item,
    show_stats,
    stats_option,
    threshold_wording,
    warn_of_lone_items,
)
from orebody.cli.findings import Review, review_options, threshold_options
from orebody.cli.inputs import BasketOptions, Input, basket_options, input_options
from orebody.cli.outputs import Outputs, output_options
from orebody.cli.terminal import show, show_table
from orebody.runtime.errors import counted, percent

if TYPE_CHECKING:
    from orebody.association import Itemsets


@click.command("itemsets", short_help="Find the sets of items that are often together.")
@basket_options
@threshold_options
@click.option(
    "--kind",
    type=click.Choice(["all", "closed", "maximal"]),
    default="all",
    help="closed: no superset is as frequent. maximal: no superset is frequent.",
)
@search_options
@click.option(
    "--traversal",
    type=click.Choice(["hybrid", "bottom-up", "top-down"]),
    help="ECLAT's walk to the maximal sets.",
)
@stats_option
@review_options
@output_options
@matches_option
@input_options
def command(
    source: Input,
    basket_options: BasketOptions,
    thresholds: dict[str, Any],
    search: dict[str, Any],
    kind: str,
    traversal: str | None,
    stats: bool,
    review: Review,
    outputs: Outputs,
    matches: bool,
) -> None:
    """Find the sets of items that occur together in many baskets.

    \b
    orebody itemsets orders.csv --basket order --item product
    orebody itemsets baskets.txt --min-support 0.01 --kind closed -o sets.csv
    """
    baskets = basket_options.read(source)
    warn_of_lone_items(baskets)
    with explaining_excess(baskets, thresholds | search):
        found = ob.frequent_itemsets(
            baskets, kind=kind, traversal=traversal, **thresholds, **search
        )
    itemsets = review.arrange(found, "count")
    table = itemsets.matches(baskets) if matches else itemsets.to_polars()
    outputs.write(table, itemsets, data=baskets)
    noun = "itemset" if kind == "all" else f"{kind} itemset"
    show(f"{counted(len(itemsets), noun)} {threshold_wording(itemsets)}", style="bold")
    if len(found) == 0:
        show_commonest_item(found)
    review.show_remainder(itemsets, _show_first(itemsets, review.n_shown), bool(outputs.output))
    if stats:
        show_stats(found)


def _show_first(itemsets: "Itemsets", most: int) -> int:
    """Print a table, and return how many rows it has. Single items would crowd out the rest."""
    combinations = itemsets.filter("size > 1") if len(itemsets) > most else itemsets
    shown = (combinations or itemsets).head(most).to_polars()
    if shown.height:
        rows = [(items, count, percent(support)) for items, count, support in shown.rows()]
        heading = "Two or more items" if 0 < len(combinations) < len(itemsets) else "Items"
        show_table([heading, "Baskets", "Support"], rows)
    return shown.height
