"""What itemsets and rules share: where they came from, their baskets, and their saved form."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from orebody.association.search.holders import count_holders, index_rows, list_holders
from orebody.association.search.ranking import rank_items, take_census
from orebody.association.search.trace import Stats
from orebody.data.baskets import Baskets
from orebody.data.item_lists import CodedSets, ListWriter, coded_sets
from orebody.results import Findings
from orebody.runtime.arrays import offsets_of
from orebody.runtime.limits import DEFAULT_LIMIT, too_many
from orebody.runtime.pool import Pool
from orebody.runtime.state import State, require


@dataclass(frozen=True)
class Origin:
    """The data and the settings that a result was mined from."""

    items: pl.DataFrame
    """Every `item`, in ascending order, with its `count`."""
    n_baskets: int
    settings: dict[str, Any]
    stats: Stats = field(default_factory=dict)


def as_baskets(baskets: Any) -> Baskets:
    """Lists of items are taken wherever `Baskets` are."""
    return baskets if isinstance(baskets, Baskets) else Baskets(baskets)


class BasketFindings(Findings):
    """Findings whose rows are made of sets of items."""

    _LISTS: ClassVar[tuple[str, ...]]
    """The columns that hold the sets."""
    _COUNTS: ClassVar[tuple[str, ...]]

    def __init__(self, frame: pl.DataFrame, origin: Origin) -> None:
        super().__init__(frame)
        self._origin = origin

    @property
    def n_baskets(self) -> int:
        """The number of baskets that were mined."""
        return self._origin.n_baskets

    @property
    def settings(self) -> dict[str, Any]:
        """The options that were used, with any threshold that was chosen for you."""
        return dict(self._origin.settings)

    @property
    def stats(self) -> Stats:
        """The counters that explain the algorithm's cost. A list has one for each itemset size."""
        return dict(self._origin.stats)

    @property
    def item_counts(self) -> pl.DataFrame:
        """Every item that was mined, frequent or not, with its count."""
        return self._origin.items.clone()

    def matches(self, baskets: Any, *, limit: int = DEFAULT_LIMIT) -> pl.DataFrame:
        """A row for each finding and each basket that holds all its items.

        The columns are the finding's row number and items, and the basket's key.
        """
        baskets = as_baskets(baskets)
        together = self._frame.select(pl.concat_list(self._LISTS)).to_series()
        sets = coded_sets(together, baskets.labels)
        with Pool("Matching") as pool:
            # One more code, in no basket, stands for the items that these baskets lack.
            census = take_census(
                CodedSets(baskets.offsets, baskets.codes), len(baskets.labels) + 1, pool
            )
            mentioned = np.bincount(sets.codes, minlength=len(census.counts)) > 0
            ranking = rank_items(census, np.zeros_like(census.counts), mentioned)
            index = index_rows(ranking, pool)
            sets = CodedSets(sets.offsets, ranking.rank_of[sets.codes])
            counts = count_holders(index, sets, pool)
            if counts.sum() > limit:
                raise too_many("matches", limit, f"Keep fewer {self.noun}s with filter or head")
            rows = list_holders(index, sets, counts, pool)
        findings = self._frame.select(self._LISTS).with_row_index(self.noun)
        return beside_keys(findings[np.repeat(np.arange(len(counts)), counts)], baskets, rows)

    def to_state(self) -> State:
        origin = self._origin
        fields = {"n_baskets": origin.n_baskets, "settings": origin.settings, "stats": origin.stats}
        coded = self._frame.with_columns(pl.col(self._LISTS).to_physical())
        return State(fields, {"findings": coded, "items": origin.items})

    @classmethod
    def from_state(cls, state: State) -> Self:
        n_baskets, labels = state.fields["n_baskets"], state.tables["items"]["item"]
        require(isinstance(n_baskets, int) and 0 <= n_baskets < 2**32, "n_baskets is a count")
        require(labels.dtype in (pl.String, pl.Int64), "items are text or integers")
        require(not labels.has_nulls() and labels.equals(labels.unique().sort()), "items ascend")
        item_counts = state.array("items", "count", np.int64, range(n_baskets + 1))
        saved, writer = state.tables["findings"], ListWriter(labels)
        frame = pl.DataFrame(
            {name: _checked_lists(saved[name], labels, writer) for name in cls._LISTS}
            | {
                name: state.array("findings", name, np.uint32, range(1, n_baskets + 1))
                for name in cls._COUNTS
            }
        )
        items = pl.DataFrame({"item": labels, "count": item_counts})
        settings, stats = dict(state.fields["settings"]), dict(state.fields["stats"])
        return cls(frame, Origin(items, n_baskets, settings, stats))

    def _sets(self, column: str) -> CodedSets:
        return _own_sets(self._frame[column], self._origin.items["item"])


def beside_keys(frame: pl.DataFrame, baskets: Baskets, rows: np.ndarray) -> pl.DataFrame:
    """Add the key of each row's basket: as `basket`, or under their own names if it has several."""
    keys = baskets.ids[rows]
    if keys.width == 1:
        return frame.with_columns(basket=keys.to_series())
    return frame.hstack(keys.rename(lambda name: f"basket {name}" if name in frame else name))


def _own_sets(lists: pl.Series, labels: pl.Series) -> CodedSets:
    """`coded_sets` for lists that were written from these labels. An Enum holds the codes."""
    if labels.dtype != pl.String:
        return coded_sets(lists, labels)
    codes = lists.to_physical().explode(empty_as_null=False).to_numpy().astype(np.uint32)
    return CodedSets(offsets_of(lists.list.len().to_numpy()), codes)


def _checked_lists(saved: pl.Series, labels: pl.Series, writer: ListWriter) -> pl.Series:
    """A saved list column, with its items checked and its type restored."""
    require(saved.dtype == pl.List(pl.Series(writer.cells).dtype), f"{saved.name} holds items")
    require(not saved.has_nulls() and (saved.list.len() > 0).all(), f"{saved.name} has no gap")
    require(not saved.explode(empty_as_null=False).has_nulls(), f"{saved.name} has no empty item")
    offsets, codes = _own_sets(saved, labels)
    require(np.all(codes < len(labels)), f"{saved.name} holds only known items")
    rises = codes[1:] > codes[:-1]
    rises[offsets[1:-1] - 1] = True
    require(rises.all(), f"the items of each {saved.name} ascend")
    return writer.decoded(saved)
