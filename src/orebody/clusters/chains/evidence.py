"""What BIC should charge for a mixture of Markov chains.

BIC approximates the marginal likelihood by charging the log of the sample size for each parameter.
That holds where each has plenty of data, but most of a shop's transitions have a handful of steps,
and it would forbid a second cluster. So the charge is worked out from the expected counts, as
Cheeseman and Stutz (1996) do.
"""

import numpy as np
from scipy.special import gammaln, logsumexp

from orebody.clusters.chains.transitions import Transitions
from orebody.clusters.chains.walks import Chains, Counts
from orebody.runtime.arrays import owners_of
from orebody.runtime.compiling import Array

_PRIOR_STRENGTHS = 4.0 ** np.arange(-1, 10)
_TRACE = 1e-6


def evidence_penalty(
    transitions: Transitions, chains: Chains, counts: Counts, sizes: Array
) -> float:
    """Twice the log-likelihood that the chains owe to having been fitted to these counts."""
    luck = _luck(counts.cells, chains.chances, transitions.offsets)
    luck += _luck(counts.background, chains.background, np.array([0, transitions.n_items]))
    return float((len(sizes) - 1) * np.log(sizes.sum()) + 2 * luck)


def _luck(counts: Array, fitted: Array, offsets: Array) -> float:
    """The counts' log-likelihood under the `fitted` probabilities, less their marginal one.

    `offsets` cuts the rows into distributions. The prior of each is a Dirichlet of any of some
    strengths, around the counts of all the clusters together.
    """
    totals = np.add.reduceat(counts, offsets[:-1])
    cells, clusters = np.nonzero(counts > _TRACE)
    uses, groups = counts[cells, clusters], owners_of(offsets)[cells]
    shares = counts.sum(axis=1)[cells] / totals.sum(axis=1)[groups]

    def marginals(strength: float) -> Array:
        by_cell = gammaln(strength * shares + uses) - gammaln(strength * shares)
        by_group = (gammaln(strength + totals) - gammaln(strength)).sum(axis=1)
        return np.bincount(groups, by_cell, len(totals)) - by_group

    by_strength = [marginals(strength) for strength in _PRIOR_STRENGTHS]
    marginal = logsumexp(by_strength, axis=0, b=1 / len(by_strength)).sum()
    return float((uses * np.log(fitted[cells, clusters])).sum() - marginal)
