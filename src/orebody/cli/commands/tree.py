"""`orebody tree`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import orebody as ob
from orebody.cli.inputs import Command, Input, bundled, input_options
from orebody.cli.judging import show_comparison, show_evaluation, show_importances, show_profit
from orebody.cli.learners import Aim, Learners, learner_options
from orebody.cli.outputs import Outputs, output_options
from orebody.cli.terminal import show
from orebody.runtime.errors import counted, notes, warn

if TYPE_CHECKING:
    from orebody.cli.examples import Examples
    from orebody.evaluation import Evaluation
    from orebody.evaluation.profit import Terms

MOST_ROWS_FOR_FOLDS = 20_000
"""A larger table is tested on one held-out share, which is about as sure and ten times faster."""
MOST_LINES = 32


@dataclass(frozen=True)
class _Testing:
    """How rows are held out."""

    cv: int | None
    test_size: float | None

    def options(self, n_rows: int) -> dict[str, Any]:
        if self.cv is not None or self.test_size is not None:
            return vars(self)
        return {"cv": min(10, n_rows)} if n_rows <= MOST_ROWS_FOR_FOLDS else {"test_size": 0.3}


def _column_options(command: Command) -> Command:
    options = [
        click.option("--target", required=True, metavar="COLUMN", help="The column to predict."),
        click.option(
            "--task",
            type=click.Choice(["classify", "regress"]),
            help="Whether a target of numbers holds classes.  [default: if it has few values]",
        ),
        click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave it out. Repeatable."),
        click.option(
            "--keep",
            metavar="COLUMN",
            multiple=True,
            help="Use it although it looks like an identifier. Repeatable.",
        ),
        click.option("--weight", metavar="COLUMN", help="How many cases each row stands for."),
    ]
    return bundled(command, "columns", dict, options)


def _testing_options(command: Command) -> Command:
    options = [
        click.option("--cv", type=int, metavar="N", help="Test by N folds.  [default: 10]"),
        click.option(
            "--test-size",
            type=float,
            metavar="SHARE",
            help=f"Test on a held-out share.  [default: 0.3 above {MOST_ROWS_FOR_FOLDS:,} rows]",
        ),
    ]
    return bundled(command, "testing", _Testing, options)


def _terms(**given: float | None) -> "Terms | None":
    from orebody.evaluation.profit import Terms

    amounts = {name: amount for name, amount in given.items() if amount is not None}
    if amounts and not {"gain", "cost"} <= amounts.keys():
        raise click.UsageError("Profit needs both --gain and --cost.")
    return Terms(**amounts) if amounts else None


def _profit_options(command: Command) -> Command:
    options = [
        click.option("--gain", type=float, metavar="X", help="What a response brings in."),
        click.option("--cost", type=float, metavar="X", help="What a contact costs."),
        click.option("--fixed-cost", type=float, metavar="X", help="What the campaign costs."),
        click.option(
            "--population",
            type=int,
            metavar="N",
            help="How many could be contacted.  [default: the rows read]",
        ),
    ]
    return bundled(command, "terms", _terms, options)


@click.command("tree", short_help="Learn who will, as a decision tree.")
@_column_options
@click.option("--positive", metavar="VALUE", help="The class of interest.  [default: the rarer]")
@_profit_options
@learner_options
@_testing_options
@click.option(
    "--show",
    "n_levels",
    type=click.IntRange(min=0),
    metavar="N",
    help="How many levels of the tree to print.  [default: a screenful]",
)
@output_options
@input_options
def command(
    source: Input,
    columns: dict[str, Any],
    positive: str | None,
    terms: "Terms | None",
    learners: Learners,
    testing: _Testing,
    n_levels: int | None,
    outputs: Outputs,
) -> None:
    """Learn to predict a column of FILE from the others, and test that on held-out rows.

    -o writes the model's rules, and --save keeps the model for `orebody predict` and `orebody sql`.

    \b
    orebody tree customers.csv --target response --gain 15 --cost 3 --save response.ore
    """
    from orebody.cli.examples import examples_of

    frame = source.read_table()
    examples = examples_of(frame, **columns)
    if examples.classify and examples.y.n_unique() == 1:
        _warn_of_one_class(examples, frame.height)
    label = examples.positive(positive, needed=terms is not None)
    money = (terms.gain, terms.cost) if terms else ()
    sizes = len(examples.y), 0 if label is None else int((examples.y == label).sum())
    candidates = learners.build(Aim(examples.classify, label, *sizes, *money))
    examples.warn_of_leaks()

    options = testing.options(len(examples.y))
    options["random_state"] = learners.parameters.get("random_state", 0)
    name, evaluation = _best(candidates, examples, label, terms, options)
    model = candidates[name].fit(examples.X, examples.y, examples.weights)
    model.evaluation_ = evaluation
    if label is not None:
        model.set_positive(label)
    profit = None if terms is None else evaluation.campaign(terms)
    if profit is not None:
        profit.apply(model)

    _show_model(model, n_levels)
    show_importances(model)
    show_evaluation(model.evaluation_, ranks=label is not None)
    if profit is not None:
        show_profit(profit)
    outputs.write(model.rules().to_polars() if outputs.output else None, model, data=frame)


def _warn_of_one_class(examples: "Examples", n_rows_read: int) -> None:
    y = examples.y
    message = f'"{y.name}" has only one class, "{y[0]}", so there is nothing to learn.'
    if len(y) < n_rows_read:
        message += ' If a blank meant "no", write that in those rows and run this again.'
    warn(message)


def _best(
    candidates: dict[str, Any],
    examples: "Examples",
    positive: Any,
    terms: "Terms | None",
    options: dict[str, Any],
) -> tuple[str, "Evaluation"]:
    """Test the learners, and choose by profit, or else by AUC if rows are to be ranked."""
    options = options | {"positive": positive, "sample_weight": examples.weights}
    found = ob.evaluate(candidates, examples.X, examples.y, **options)
    profits = {name: one.campaign(terms) for name, one in found.items()} if terms else {}
    names, measure = list(found), "accuracy" if examples.classify else "RMSE"
    if profits:
        names, measure = sorted(found, key=lambda name: -profits[name].profit), "profit"
    elif positive is not None:
        names, measure = sorted(found, key=lambda name: -(found[name].auc or 0)), "AUC"
    if len(found) > 1:
        show_comparison({name: found[name] for name in names}, profits)
        notes.info(f"Going on with {names[0]}, which has the best {measure}.")
    return names[0], found[names[0]]


def _show_model(model: Any, n_levels: int | None) -> None:
    """The top of the tree, or of the first tree of many, or the first rules of a list."""
    from orebody.trees.structures.tree import Tree

    if not isinstance(model.tree_, Tree):
        heading, *rules = model.to_text().split("\n")
        n_shown = MOST_LINES // 2 if n_levels is None else n_levels
        show("\n".join([heading, *rules[:n_shown]]), wrap=False)
        if len(rules) > n_shown:
            rest = counted(len(rules) - n_shown, "more rule")
            show(f"{rest}; --show N prints N, and -o FILE writes them all.", style="dim")
        return
    depth = _levels_that_fit(model.tree_) if n_levels is None else n_levels
    show("\n\n".join(model.to_text(depth).split("\n\n")[:2]), wrap=False)
    if depth < model.tree_.depth or len(model.voters_) > 1:
        show("--show N prints N levels, and -o FILE writes every rule.", style="dim")


def _levels_that_fit(tree: Any) -> int:
    """The most levels that have no more than a screenful of nodes, but at least one."""
    depth, n_nodes = 0, 1
    while depth < tree.depth:
        n_nodes = 1 + tree.splits.n_children[:n_nodes].sum()
        if depth and n_nodes > MOST_LINES:
            break
        depth += 1
    return depth
