"""A learner's `fit`, taken apart for a caller that never has all the rows at once, as on Spark.

This is all that such a caller may know of an estimator beyond its public names.
"""

from collections.abc import Sequence
from typing import NamedTuple

from orebody.runtime.compiling import Array
from orebody.trees.c45 import GainRatioTree
from orebody.trees.c50 import C50Classifier
from orebody.trees.cart import CART
from orebody.trees.growing.grower import Method, Sample
from orebody.trees.id3 import ID3Classifier
from orebody.trees.pruning.sizing import HeldOut, Trial, try_out
from orebody.trees.structures.tree import Tree
from orebody.trees.training import Training


class Stages(NamedTuple):
    """Grow trees by `method` on a `sample`, prune one, and `finish` the model with it."""

    model: CART | ID3Classifier | GainRatioTree
    whole: Training
    """It has the table, the classes and the total weight of all the rows, but not the rows."""

    @property
    def method(self) -> Method:
        return self.model._method(self.whole)

    def sample(self, rows: Training) -> Sample:
        by_weight = isinstance(self.model, GainRatioTree)
        return Sample(rows.weights, rows.weights if by_weight else rows.frequencies)

    def try_out(self, tree: Tree, held_out: HeldOut) -> Trial:
        """How the CART tree of a fold does on some of the rows that it was not grown on."""
        assert isinstance(self.model, CART)
        return try_out(tree, self.model._loss(self.whole), held_out)

    def pruned(self, tree: Tree, rows: Training, trials: Sequence[Trial] = ()) -> Tree:
        """C4.5 and C5.0 prune on `rows` that stand for those of each leaf, and CART by `trials`."""
        if isinstance(self.model, CART):
            return self.model._pruned(tree, rows, trials)
        return self.model._pruned(tree, rows)

    def finish(self, tree: Tree, tally: Array) -> None:
        """Make the model that of this tree, given the sum of the parts' `Training.tally`."""
        if isinstance(self.model, C50Classifier):
            self.model.costs_ = None
        self.model._adopt(self.whole, [tree], [tally])
