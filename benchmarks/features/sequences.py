"""Sequential patterns and rules. The size is a number of sequences of about ten events."""

from collections.abc import Callable
from functools import cached_property, partial

import numpy as np
import polars as pl
from click.testing import CliRunner

import orebody as ob
from orebody.cli.commands.sequences import command

USUAL = 4_000
LIMITS = {
    "min_gap": {"min_gap": 14},
    "max_gap": {"max_gap": 14},
    "exact gap": {"min_gap": 7, "max_gap": 7},
    "contiguous": {"contiguous": True},
    "max_span": {"max_span": 28},
    "window": {"window": 7, "max_size": 2},
    "window, max_span": {"window": 7, "max_span": 21, "max_size": 2},
    "every limit": {"window": 7, "min_gap": 7, "max_gap": 21, "max_span": 35, "max_size": 3},
}


class Case:
    """Sequences with events a week apart, and options that keep the size of the result steady."""

    def __init__(self, ids, weeks, items, **options):
        self.table = pl.DataFrame({"id": ids, "day": 7 * weeks, "item": items}).with_columns(
            item=pl.format("p{}", "item")
        )
        self.sequences = ob.Sequences.from_table(self.table, id="id", time="day", item="item")
        self.options = options

    @cached_property
    def rules(self):
        return ob.sequential_rules(self.sequences, min_confidence=0.1, max_gap=21, **self.options)


def drawn(n_sequences, n_events, per_event, draw: Callable, **options) -> Case:
    """Sequences of uneven length. Half of the items follow from the one an event before."""
    random = np.random.default_rng(0)
    lengths = random.integers(1, 2 * n_events, n_sequences) * per_event
    ids = np.repeat(np.arange(n_sequences), lengths)
    places = np.arange(len(ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    items = draw(random, len(ids))
    items = np.where(random.random(len(ids)) < 0.5, np.roll(items, per_event) ^ 1, items)
    return Case(ids, places // per_event, items, **options)


def skewed(exponent: float, n_items: int) -> Callable:
    return lambda random, n: random.zipf(exponent, n) % n_items


def even(n_items: int) -> Callable:
    return lambda random, n: random.integers(n_items, size=n)


def duplicates(size: int) -> Case:
    few = drawn(20, 8, 1, even(60)).table
    rows = few.join(pl.DataFrame({"copy": np.arange(size // 20)}), how="cross")
    ids, items = rows["id"] + 20 * rows["copy"], rows["item"].str.slice(1)
    return Case(ids, rows["day"] // 7, items, min_support=0.05, max_size=5)


SHAPES = {
    "clicks": lambda n: drawn(n, 10, 1, skewed(1.3, 500), min_support=max(0.003, 8 / n)),
    "orders": lambda n: drawn(n, 5, 5, skewed(1.25, 3000), min_support=max(0.08, 16 / n)),
    "large events": lambda n: drawn(n // 4, 3, 30, even(300), min_support=0.1, max_size=2),
    "few and long": lambda n: drawn(10, n, 1, skewed(1.5, 20), min_support=0.8, max_size=3),
    "repeats": lambda n: drawn(n // 4, 40, 1, even(4), min_support=0.3, max_size=5),
    "many items": lambda n: drawn(n, 10, 1, skewed(1.05, 10**9), min_support=max(4e-4, 3 / n)),
    "duplicates": duplicates,
}


def mining(mine: Callable, **options) -> Callable:
    return lambda case: lambda: mine(case.sequences, **case.options | options).to_polars()


def refusing(**options) -> Callable:
    def refuse(case):
        try:
            ob.sequential_patterns(case.sequences, min_count=2, limit=1_000_000, **options)
        except ob.TooManyResults:
            return

    return lambda case: partial(refuse, case)


def with_rules(use: Callable) -> Callable:
    return lambda case: partial(use, case.rules, case.sequences)


def saved_and_loaded(rules, _sequences):
    rules.save("rules.ore")
    return ob.load("rules.ore")


def commanding(*options: str) -> Callable:
    def prepare(case):
        case.table.write_csv("events.csv")
        given = [f"--{name.replace('_', '-')}={value}" for name, value in case.options.items()]
        words = ["events.csv", "--id=id", "--time=day", "--item=item", *given, *options]
        return partial(CliRunner().invoke, command, words, catch_exceptions=False)

    return prepare


patterns, rules = partial(mining, ob.sequential_patterns), partial(mining, ob.sequential_rules)
FEATURES = {
    "patterns": patterns(),
    "closed": patterns(kind="closed"),
    "maximal": patterns(kind="maximal"),
    "closed, max_gap": patterns(kind="closed", max_gap=14),
    "gsp": patterns(algorithm="gsp"),
    **{name: patterns(**limits) for name, limits in LIMITS.items()},
    "top": patterns(min_support=None, top=500),
    "no threshold": patterns(min_support=None, max_size=None),
    "refusal": refusing(),
    "refusal, max_gap": refusing(max_gap=21),
    "rules": rules(min_confidence=0.1),
    "rules, max_gap": rules(min_confidence=0.1, max_gap=21),
    "rules, every limit": rules(min_confidence=0.1, **LIMITS["every limit"]),
    "rules, top": rules(min_support=None, top=500),
    "rules, no threshold": rules(min_support=None, max_size=None),
    "recommend": with_rules(lambda found, data: found.recommend(data)),
    "recommend for one": with_rules(lambda found, _: found.recommend([["p1", "p2"]])),
    "matches": with_rules(lambda found, data: found.head(100).matches(data)),
    "sentences": with_rules(lambda found, _: found.sentences()),
    "save and load": with_rules(saved_and_loaded),
    "report": with_rules(lambda found, data: found.report("page.html", data, drill_through=True)),
    "command": commanding("-o", "out.csv"),
    "command, rules": commanding("--rules", "--max-gap=21"),
}
