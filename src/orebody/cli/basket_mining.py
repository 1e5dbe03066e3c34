"""What `orebody itemsets` and `orebody rules` share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import click

from orebody.cli.inputs import INPUT_PATH, Command, bundled
from orebody.cli.terminal import show, show_table
from orebody.runtime.errors import TooManyResults, counted, percent, warn

if TYPE_CHECKING:
    from orebody.association.findings import BasketFindings
    from orebody.data.baskets import Baskets

ALGORITHMS = ["auto", "apriori", "fpgrowth", "eclat", "treeprojection", "bruteforce"]
_THRESHOLDS = ("min_support", "min_count", "top", "item_supports", "support_share")

stats_option = click.option(
    "--stats", is_flag=True, help="Print the counters that explain the algorithm's cost."
)
matches_option = click.option(
    "--matches", is_flag=True, help="Make -o list the baskets that hold each finding."
)


def search_options(command: Command) -> Command:
    """The algorithm, and thresholds for each item. The command gets them as `search`."""
    options = [
        click.option(
            "--item-supports",
            type=INPUT_PATH,
            metavar="FILE",
            help="A file of items and the least support of each, for rare items that matter.",
        ),
        click.option(
            "--support-share",
            type=float,
            metavar="SHARE",
            help="Give each item this share of its own support, with --min-support as a floor.",
        ),
        click.option("--algorithm", type=click.Choice(ALGORITHMS), default="auto"),
    ]
    return bundled(command, "search", dict, options)


def threshold_wording(found: "BasketFindings") -> str:
    count = found.settings["min_count"]
    if found.settings["per_item"]:
        return "at each item's own support"
    return f"in at least {counted(count, 'basket')} ({percent(count / max(found.n_baskets, 1))})"


@contextmanager
def explaining_excess(baskets: "Baskets", options: dict[str, Any]) -> Iterator[None]:
    """Fit the refusal of too large a result to what the user gave."""
    try:
        yield
    except TooManyResults as error:
        message = str(error)
        if all(options[name] is None for name in _THRESHOLDS):
            message = (
                "No threshold could be chosen: the highest round support that finds anything gives "
                "more than --limit allows. Set --max-size, such as 2 or 3, or --exclude the items "
                "that nearly every basket holds."
            )
        if (size := baskets.codes.size / len(baskets)) > len(baskets):
            message += (
                f" With only {counted(len(baskets), 'basket')}, of {size:,.0f} items on average, "
                "--basket and --item may be swapped."
            )
        raise TooManyResults(message) from error


def warn_of_lone_items(baskets: "Baskets") -> bool:
    """Name the likely cause if no basket has two items, and return whether that is so."""
    if (baskets.offsets[1:] - baskets.offsets[:-1] > 1).any():
        return False
    labels = baskets.labels.cast(str)
    cause = "Check that --basket names a column whose value the rows of one basket share."
    for label in labels.filter(labels.str.contains("[,;|]")).head(1):
        cause = (
            f'"{label}" is read as one item. Give each item a row of its own, or save just the '
            "lists, one a line without quotes, and read them with --layout lines."
        )
    warn(f"No basket has more than one item, so nothing can go together. {cause}")
    return True


def show_commonest_item(found: "BasketFindings") -> None:
    """Help with a threshold that nothing meets."""
    for item, count in found.item_counts.top_k(1, by="count").rows():
        support = percent(count / found.n_baskets)
        show(f'The highest support is {support}: "{item}" is in {counted(count, "basket")}.')


def show_stats(found: "BasketFindings") -> None:
    by_size = {name: row for name, row in found.stats.items() if isinstance(row, list)}
    rows = [
        [size + 1, *(row[size] if size < len(row) else 0 for row in by_size.values())]
        for size in range(max(map(len, by_size.values())))
    ]
    show()
    show_table(["Size", *map(str.capitalize, by_size)], rows, title="The cost of the search")
    for name, total in found.stats.items():
        if name not in by_size:
            show(f"{name.capitalize()}: {total:,}")
