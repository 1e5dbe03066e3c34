"""Times every feature on a tiny input, a usual one and ten times that, and prints the growth."""

import contextlib
import gc
import pkgutil
import tempfile
import warnings
from collections.abc import Callable
from importlib import import_module

import click

from benchmarks import features
from benchmarks.measure import run_once
from benchmarks.workload import Trial

PARTS = [module.name for module in pkgutil.iter_modules(features.__path__)]
COLUMNS = ["Feature", "Shape", "Tiny, ms", "Usual, s", "Ten times, s", "Growth", "MB", "MB"]
TINY = 40
QUICK_SECONDS, QUICK_RUNS = 0.2, 3


def best_run(prepare: Callable, data: object) -> dict:
    """The fastest of a few runs, or the one run of a slow call, each prepared afresh."""
    trial = Trial(run=lambda call: call(), fresh=lambda: prepare(data), answer=lambda _: None)
    runs = [run_once(trial)]
    while len(runs) < QUICK_RUNS and runs[-1]["seconds"] < QUICK_SECONDS:
        runs.append(run_once(trial))
    return runs[0] | {"seconds": min(run["seconds"] for run in runs)}


def growth(prepare: Callable, inputs: list) -> list[str] | None:
    warm_up = prepare(inputs[0])
    if warm_up is None:
        return None
    warm_up()
    gc.freeze()  # each run starts with a collection, which need not go through all that is loaded
    tiny, usual, large = (best_run(prepare, data) for data in inputs)
    return [
        f"{tiny['seconds'] * 1000:.1f}",
        f"{usual['seconds']:.3g}",
        f"{large['seconds']:.3g}",
        f"{large['seconds'] / usual['seconds']:.1f}×",
        f"{usual['megabytes']:.0f}",
        f"{large['megabytes']:.0f}",
    ]


def print_row(cells: list[str]) -> None:
    click.echo("| " + " | ".join(cells) + " |")


@click.command()
@click.argument("chosen", metavar=f"[{'|'.join(PARTS)}]...", nargs=-1, type=click.Choice(PARTS))
@click.option("--match", default="", help="Only the features whose name holds this text.")
@click.option("--shape", "shapes", multiple=True, help="Only this shape. May be repeated.")
@click.option("--scale", default=1.0, help="Multiply the usual size by this.")
def main(chosen: tuple[str, ...], match: str, shapes: tuple[str, ...], scale: float) -> None:
    """Time every feature at three sizes of generated data."""
    warnings.simplefilter("ignore")
    for name in chosen or PARTS:
        part = import_module(f"benchmarks.features.{name}")
        usual = round(part.USUAL * scale)
        click.echo(f"\n## {name}: {TINY}, {usual:,} and {10 * usual:,}\n")
        print_row(COLUMNS)
        print_row(["---"] * len(COLUMNS))
        for shape, generate in part.SHAPES.items():
            if shapes and shape not in shapes:
                continue
            with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
                inputs = [generate(size) for size in (TINY, usual, 10 * usual)]
                for feature, prepare in part.FEATURES.items():
                    if match in feature and (figures := growth(prepare, inputs)):
                        print_row([feature, shape, *figures])


if __name__ == "__main__":
    main()
