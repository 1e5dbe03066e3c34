"""The result of `frequent_itemsets`."""

import polars as pl

from orebody.association.findings import BasketFindings
from orebody.data.item_lists import shares


class Itemsets(BasketFindings):
    """Sets of items with the number of baskets that hold each.

    `filter` and `sort` also know `size`, the number of items.
    """

    noun = "itemset"
    _LISTS = ("items",)
    _COUNTS = ("count",)

    def to_polars(self) -> pl.DataFrame:
        """A frame of `items` (a list, in ascending order), `count` and `support`."""
        return self._frame.hstack([shares(self._frame["count"], self.n_baskets).alias("support")])

    def _frame_for(self, request: str) -> pl.DataFrame:
        return self.to_polars().with_columns(size=pl.col("items").list.len())
