"""C4.5 and C5.0 for a rare class.

They keep only the splits that lower the error. With 10% buyers there may be none, and a single
leaf ranks nobody.
"""

from typing import Any

from orebody.trees.structures.tree import Tree
from orebody.trees.training import Training


def keeping_the_ranking(learner: Any) -> Any:
    """A like estimator that chooses its splits as if the classes were of one size.

    Its leaves have the true shares of the classes, so that its probabilities can be trusted.
    """
    plain: Any = type(learner)

    def learn(self: Any, training: Training) -> list[Tree]:
        (tree,) = plain._learn(self, training.with_class_weight("balanced"))
        counts = self._tally(tree, tree.apply(training.matrix), training)
        return [Tree.from_class_weights(tree.splits, counts, tree.gains)]

    return type(plain.__name__, (plain,), {"_learn": learn})(**learner.get_params())
