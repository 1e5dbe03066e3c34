"""`orebody cluster`."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

import orebody as ob
from orebody.cli.inputs import Command, Input, bundled, input_options
from orebody.cli.outputs import Outputs, output_options
from orebody.cli.segments import FIT_OPTIONS, count_or_auto, given, show_segments
from orebody.cli.terminal import show_table
from orebody.runtime.errors import InputError, counted, notes

if TYPE_CHECKING:
    import polars as pl

ESTIMATORS = {
    "kmeans": "KMeans",
    "mixture": "Mixture",
    "kmedoids": "KMedoids",
    "agglomerative": "Agglomerative",
    "divisive": "Divisive",
    "dbscan": "DBSCAN",
    "hdbscan": "HDBSCAN",
}

_METHOD_OPTIONS = [
    click.option(
        "--scale/--no-scale",
        default=None,
        help="Measure each number column in standard deviations.  [default: scale]",
    ),
    click.option(
        "--metric",
        type=click.Choice(["euclidean", "sqeuclidean", "manhattan", "gower"]),
        help="The distance between rows. Not for kmeans or mixture.",
    ),
    click.option(
        "--linkage",
        type=click.Choice(["ward", "average", "complete", "single", "centroid"]),
        help="For agglomerative and --columns: the distance between clusters.",
    ),
    click.option(
        "--distance-threshold", type=float, metavar="X", help="Cut a hierarchy at this height."
    ),
    click.option("--eps", type=float, metavar="X", help="For dbscan: the radius, after scaling."),
    click.option(
        "--min-samples",
        type=int,
        metavar="N",
        help="For dbscan and hdbscan: the neighbours that make a row dense.",
    ),
    click.option(
        "--min-cluster-size", type=count_or_auto, metavar="N", help="For hdbscan: the fewest rows."
    ),
    click.option(
        "--cluster-selection-method",
        type=click.Choice(["eom", "leaf"]),
        help="For hdbscan: the most lasting clusters, or the finest.",
    ),
]


def _settings(command: Command) -> Command:
    return bundled(command, "settings", given, [*FIT_OPTIONS, *_METHOD_OPTIONS])


@click.command("cluster", short_help="Find groups of like rows, and describe each in words.")
@output_options
@_settings
@click.option("--columns", is_flag=True, help="Group the columns instead, by their correlation.")
@click.option(
    "--keep", metavar="COLUMN", multiple=True, help="Use a column that looks like an identifier."
)
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Leave a column out. Repeatable.")
@click.option(
    "--algorithm",
    type=click.Choice(list(ESTIMATORS)),
    help="[default: mixture for a table with text columns, and otherwise kmeans]",
)
@input_options
def command(
    source: Input,
    algorithm: str | None,
    ignore: tuple[str, ...],
    keep: tuple[str, ...],
    columns: bool,
    settings: dict[str, Any],
    outputs: Outputs,
) -> None:
    """Find the segments among the rows of FILE, and say what sets each apart.

    Identifier columns are left out. -o writes every row with its cluster.

    \b
    orebody cluster customers.csv --clusters 4 --ignore response -o segments.csv
    """
    from orebody.cli.answers import with_answers
    from orebody.data.reading.tables import read_rows

    if columns and (algorithm not in (None, "agglomerative") or outputs.save or outputs.report):
        raise InputError("--columns makes no model: leave out --algorithm, --save and --report.")
    if settings.get("scale"):  # it only confirms the default, whatever the method
        del settings["scale"]
    rows = read_rows(source.path, **source.options)
    X = _used_columns(rows.typed, ignore, keep)
    if columns:
        _group_columns(X, settings, outputs)
        return
    model = _estimator(X, algorithm, settings).fit(X)
    show_segments(model.profile(X), "Description")
    table = with_answers(rows, _clusters(model, X), outputs) if outputs.output else None
    outputs.write(table, model, data=rows.typed)


def _used_columns(
    frame: "pl.DataFrame", ignore: tuple[str, ...], keep: tuple[str, ...]
) -> "pl.DataFrame":
    from orebody.data.frames import find_columns, listed, pick
    from orebody.data.identifiers import without_identifiers

    ignored, kept = (find_columns(frame.columns, names) for names in (ignore, keep))
    if both := [name for name in kept if name in ignored]:
        raise InputError(f"Cannot both --keep and --ignore {listed(both)}.")
    if len(ignored) == frame.width:
        raise InputError("--ignore leaves no column to cluster by.")
    used = pick(frame, [name for name in frame.columns if name not in ignored])
    return without_identifiers(used, keep=kept)


def _estimator(X: "pl.DataFrame", algorithm: str | None, settings: dict[str, Any]) -> Any:
    """The estimator that was asked for, or the first that suits the table and the options."""
    import polars as pl

    if algorithm is None:
        has_text = any(dtype in (pl.String, pl.Boolean) for dtype in X.dtypes)
        candidates = ["mixture" if has_text else "kmeans", *ESTIMATORS]
        algorithm = min(
            candidates, key=lambda name: len(_refused(getattr(ob, ESTIMATORS[name]), settings))
        )
        notes.info(f"Clustering by {algorithm}; --algorithm chooses another method.")
    estimator = getattr(ob, ESTIMATORS[algorithm])
    if algorithm == "mixture":
        notes.info("The mixture scales each number column by its spread, so units do not count.")
    elif settings.get("metric") == "gower":
        notes.info("Gower's distance scales each number column by its range.")
    elif "scale" not in settings:
        notes.info("Scaled each number column by its standard deviation (--no-scale does not).")
        settings = settings | {"scale": True}
    _require_accepted(estimator, settings, algorithm)
    return estimator(**settings)


def _refused(function: Callable[..., Any], settings: dict[str, Any]) -> list[str]:
    """The settings that a function has no parameter for."""
    return [name for name in settings if name not in inspect.signature(function).parameters]


def _require_accepted(function: Callable[..., Any], settings: dict[str, Any], user: str) -> None:
    if refused := _refused(function, settings):
        spelled = {"n_clusters": "clusters", "scale": "no-scale"}
        flags = [f"--{spelled.get(name, name).replace('_', '-')}" for name in refused]
        raise InputError(f"{' and '.join(flags)} cannot be used with {user}.")


def _clusters(model: Any, X: "pl.DataFrame") -> "pl.DataFrame":
    """The cluster of each row that was fitted, and what else the model can say."""
    import polars as pl

    is_soft = hasattr(model, "predict_proba")
    return model.assignments(X) if is_soft else pl.DataFrame({"cluster": model.labels_})


def _group_columns(X: "pl.DataFrame", settings: dict[str, Any], outputs: Outputs) -> None:
    from orebody.clusters import group_columns

    _require_accepted(group_columns, settings, "--columns")
    found = group_columns(X, **settings)
    title = f"{counted(len(found), 'group')} of correlated columns"
    show_table(["Cluster", "Columns"], enumerate(found.groups), title=title)
    outputs.write(found.to_polars())
