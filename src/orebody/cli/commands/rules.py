"""`orebody rules`."""

from dataclasses import dataclass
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
from orebody.cli.inputs import (
    BasketOptions,
    Command,
    Input,
    basket_options,
    bundled,
    input_options,
)
from orebody.cli.outputs import Outputs, output_options
from orebody.cli.terminal import show, show_table
from orebody.runtime.errors import counted, percent

if TYPE_CHECKING:
    from orebody.association import Rules
    from orebody.data.baskets import Baskets


@dataclass(frozen=True)
class _Quality:
    """Which of the mined rules are worth keeping."""

    without_redundant: bool
    significant: float | None
    correction: str

    def keep(self, rules: "Rules") -> "Rules":
        if self.significant is not None:
            rules = rules.significant(self.significant, correction=self.correction)
        return rules.without_redundant() if self.without_redundant else rules


def _rule_options(command: Command) -> Command:
    def side(name: str, where: str) -> Any:
        return click.option(
            name,
            metavar="ITEM",
            multiple=True,
            callback=lambda _context, _option, items: items or None,
            help=f"Allow only this item on the {where}. Repeatable.",
        )

    options = [
        click.option(
            "--min-confidence",
            type=float,
            metavar="SHARE",
            help="How often a rule must hold.  [default: 0.5]",
        ),
        click.option("--min-lift", type=float, metavar="X", help="The least lift, such as 1.5."),
        click.option(
            "--max-consequent", type=int, metavar="N", help="The most items on the right."
        ),
        side("--antecedent", "left"),
        side("--consequent", "right"),
    ]
    return bundled(command, "limits", dict, options)


def _quality_options(command: Command) -> Command:
    options = [
        click.option(
            "--without-redundant",
            is_flag=True,
            help="Drop rules that a simpler one equals or beats.",
        ),
        click.option(
            "--significant",
            type=float,
            metavar="ALPHA",
            help="Keep rules that pass Fisher's test at this level, such as 0.05.",
        ),
        click.option(
            "--correction",
            type=click.Choice(["holm", "bonferroni", "fdr", "search", "none"]),
            default="holm",
            help="How --significant allows for the number of tests.",
        ),
    ]
    return bundled(command, "quality", _Quality, options)


@click.command("rules", short_help="Find what goes together, as association rules.")
@basket_options
@threshold_options
@_rule_options
@search_options
@stats_option
@_quality_options
@review_options
@click.option(
    "--measure",
    "--measures",
    "measures",
    metavar="NAME",
    multiple=True,
    help="Add a measure, such as phi or fisher_p, or all. Repeatable.",
)
@click.option(
    "--hit-rate", is_flag=True, help="Test the rules as a recommender on held-out baskets."
)
@output_options
@matches_option
@input_options
def command(
    source: Input,
    basket_options: BasketOptions,
    thresholds: dict[str, Any],
    limits: dict[str, Any],
    search: dict[str, Any],
    stats: bool,
    quality: _Quality,
    review: Review,
    measures: tuple[str, ...],
    hit_rate: bool,
    outputs: Outputs,
    matches: bool,
) -> None:
    """Find rules of the form "baskets with these items also hold those".

    \b
    orebody rules orders.csv --basket order --item product
    orebody rules baskets.txt --min-support 0.01 --min-confidence 0.3 -o rules.csv
    """

    def mine(baskets: "Baskets", **settled: Any) -> "Rules":
        found = ob.association_rules(baskets, **thresholds | limits | search | settled)
        return review.arrange(quality.keep(found), "leverage")

    baskets = basket_options.read(source)
    are_lone = warn_of_lone_items(baskets)
    with explaining_excess(baskets, thresholds | search):
        rules = mine(baskets)
    columns = _extra_measures(measures, review.sort)
    table = rules.matches(baskets) if matches else rules.to_polars(columns)
    hits = None
    if hit_rate:
        learned_from, held_out = baskets.split()
        hits = mine(learned_from, **_same_thresholds(rules, thresholds)).hit_rate(held_out)
    outputs.write(table, rules, data=baskets, evaluation=hits)

    confidence = rules.settings["min_confidence"]
    heading = f"{counted(len(rules), 'rule')} {threshold_wording(rules)}"
    show(f"{heading}, with confidence at least {100 * confidence:g}%", style="bold")
    if rules.settings["n_mined"] == 0 and not are_lone:
        show_commonest_item(rules)
        show("A lower --min-support or --min-confidence may find some.")
    n_shown = _show_best(rules, review, columns if "all" not in measures else [])
    review.show_remainder(rules, n_shown, bool(outputs.output))
    if hits is not None:
        _show_hit_rate(hits.rows())
    if stats:
        show_stats(rules)


def _extra_measures(asked: tuple[str, ...], sort: str | None) -> list[str]:
    from orebody.association.measures import MEASURES

    names = [name.strip() for names in asked for name in names.split(",")]
    if sort is not None and sort in MEASURES:
        names.append(sort)
    return list(MEASURES) if "all" in names else names


def _same_thresholds(rules: "Rules", thresholds: dict[str, Any]) -> dict[str, Any]:
    """The thresholds that gave these rules, in a form that fits a part of the baskets."""
    settled = {"min_confidence": rules.settings["min_confidence"]}
    if thresholds["top"] is None and (thresholds["min_count"] or not rules.settings["per_item"]):
        count = thresholds["min_count"] or rules.settings["min_count"]
        settled |= {"min_count": None, "min_support": min(count / rules.n_baskets, 1)}
    return settled


def _show_best(rules: "Rules", review: Review, measures: list[str]) -> int:
    """Print a table, and return how many rows it has."""
    crowded = len(rules) > review.n_shown
    table = (rules.highlights(review.n_shown) if crowded else rules).to_polars(measures)
    rows = [
        (left, right, count, f"{confidence:.0%}", f"{lift:,.1f}", *more)
        for left, right, count, _, confidence, lift, *more in table.rows()
    ]
    if rows:
        order = review.sort or "the most baskets beyond chance"
        show(f"Best first, by {order}{'; near repeats are left out' * crowded}.\n", style="dim")
        headings = ["Baskets with", "also hold", "Count", "Confidence", "Lift", *table.columns[6:]]
        show_table(headings, rows)
        left, right, _, _, confidence, lift, *_ = table.row(0)
        left, right = (" and ".join(map(str, side)) for side in (left, right))
        show(
            f"\nThe first reads: {confidence:.0%} of the baskets with {left} also hold {right}, "
            f"against {percent(confidence / lift)} of all baskets."
        )
    return len(rows)


def _show_hit_rate(rows: list[tuple[Any, ...]]) -> None:
    show()
    show_table(
        ["Five suggestions from", "Baskets served", "Hidden item found"],
        [(method, percent(served), percent(rate)) for method, _, served, _, rate in rows],
        title=f"One item hidden in each of {counted(rows[0][1], 'held-out basket')}",
    )
