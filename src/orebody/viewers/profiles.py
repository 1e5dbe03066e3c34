"""A `Profile` as the data of the four tabs that every clustering has."""

from itertools import combinations
from typing import Any

import polars as pl

from orebody.clusters import Profile

_MOST_COLUMNS, _MOST_VALUES = 150, 24
_MOST_CHARACTERISTICS, _MOST_DIFFERENCES = 120, 24


def profile_data(profile: Profile, clusters: list[int], least: int) -> dict[str, Any]:
    """The data for some clusters. Traits that fewer than `least` members have are left out."""
    is_shown = pl.col("cluster").is_in(clusters)
    cells = profile.distributions().filter(is_shown.fill_null(True))
    common = cells.filter(pl.col("cluster").is_null(), pl.col("count") >= least)
    is_common = pl.col("trait").is_in(common["trait"].implode())
    names = list(
        dict.fromkeys([*cells["column"].unique(maintain_order=True), *profile.numbers()["column"]])
    )

    def characteristics(cluster: int) -> pl.DataFrame:
        found = profile.characteristics(cluster).filter(is_common)
        first = found.filter(pl.int_range(pl.len()).over("column") < _MOST_CHARACTERISTICS // 3)
        return first.head(_MOST_CHARACTERISTICS).drop("value")

    def differences(cluster: int, other: int | None) -> dict[str, Any]:
        found = profile.discrimination(cluster, other).filter(is_common).head(_MOST_DIFFERENCES)
        traits = found.select("trait", "score", "share", "other_share")
        return {"cluster": cluster, "other": other, "traits": traits}

    pairs = [*((cluster, None) for cluster in clusters), *combinations(clusters, 2)]
    numbers = profile.numbers().filter(is_shown.fill_null(True))
    return {
        "nMembers": int(profile.to_polars()["size"].sum()),
        "columns": _columns(cells.filter(is_common), numbers, names[:_MOST_COLUMNS]),
        "highlights": profile.highlights().filter(is_shown),
        "similarity": profile.similarity(clusters),
        "characteristics": [characteristics(cluster) for cluster in clusters],
        "discrimination": [differences(*pair) for pair in pairs],
        "notes": [f"Profiles shows the first {_MOST_COLUMNS} of the {len(names):,} columns."]
        * (len(names) > _MOST_COLUMNS),
    }


def _columns(cells: pl.DataFrame, numbers: pl.DataFrame, names: list[str]) -> list[dict[str, Any]]:
    """Each column's commonest values and its mean: in the population, then in each cluster."""
    values = (
        cells.group_by("column", "value", "trait", maintain_order=True)
        .agg(counts="count", shares="share", total=pl.col("count").first())
        .filter(pl.col("total").rank("ordinal", descending=True).over("column") <= _MOST_VALUES)
        .with_columns(pl.col("shares").list.eval(pl.element().round_sig_figs(7)))
        .drop("total")
    )
    values_of, numbers_of = (
        table.partition_by("column", include_key=False, as_dict=True)
        for table in (values, numbers.drop("cluster"))
    )
    no_values = values.drop("column").clear()
    return [
        {
            "name": name,
            "values": values_of.get((name,), no_values),
            # With every digit, since the spread of some times may be a tiny part of their mean.
            "numbers": numbers_of.get((name,), pl.DataFrame()).to_dicts(),
        }
        for name in names
    ]
