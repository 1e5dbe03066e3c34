"""What the two clustering commands share: the options of a fit, and the segments in words."""

from typing import TYPE_CHECKING, Any

import click

from orebody.cli.terminal import show, show_table
from orebody.runtime.errors import counted

if TYPE_CHECKING:
    from orebody.clusters.profiles.profile import Profile

MOST_SHOWN = 20
_MOST_DETAILED = 12


def count_or_auto(text: Any) -> int | str:
    """The type of an option that takes a whole number or "auto"."""
    if text != "auto" and not str(text).lstrip("-").isdecimal():
        raise ValueError(f'{text!r} is not a whole number or "auto".')
    return text if text == "auto" else int(text)


FIT_OPTIONS = [
    click.option(
        "--clusters",
        "--n-clusters",
        "n_clusters",
        type=count_or_auto,
        metavar="N",
        help="How many clusters to make.  [default: auto]",
    ),
    click.option("--max-clusters", type=int, metavar="N", help="The most that auto may choose."),
    click.option("--n-init", type=int, metavar="N", help="Starts, of which the best is kept."),
    click.option("--max-iter", type=int, metavar="N", help="The most rounds of one start."),
    click.option("--tol", type=float, metavar="X", help="A smaller gain ends the rounds."),
    click.option("--random-state", type=int, metavar="N", help="The seed.  [default: 0]"),
    click.option("--n-jobs", type=int, metavar="N", help="Threads.  [default: all cores]"),
]


def given(**options: Any) -> dict[str, Any]:
    """The options that the user gave. The estimator has its own defaults for the rest."""
    return {name: value for name, value in options.items() if value is not None}


def show_segments(profile: "Profile", heading: str) -> None:
    """Print a line for each cluster, and then how far each of its marks is true of it."""
    clusters = profile.to_polars().rows()
    shown = [row for row in clusters if row[0] < MOST_SHOWN]
    show_table(
        ["Cluster", f"{profile.noun.capitalize()}s", "Share", heading],
        [(cluster, size, f"{share:.1%}", words) for cluster, size, share, words in shown],
        title=profile.headline,
    )
    if n_more := len(clusters) - len(shown):
        show(f"{counted(n_more, 'smaller cluster')}; -o FILE writes them all.", style="dim")
    highlights = profile.highlights().rows()
    if highlights and len(profile) <= _MOST_DETAILED:
        earlier = [None, *(row[0] for row in highlights)]
        show()
        show_table(
            ["Cluster", "Trait", "In it", "In the rest"],
            [
                (None if cluster == above else cluster, trait, f"{share:.0%}", f"{others:.0%}")
                for above, (cluster, trait, share, others) in zip(earlier, highlights, strict=False)
            ],
            title="What sets each apart",
        )
