"""The silhouette (Rousseeuw, 1987) of several groupings of the same points, in one pass."""

import numpy as np

from orebody.clusters.geometry.distances import distances, spans, to_blocks
from orebody.clusters.geometry.lanes import WIDTH, load, store
from orebody.runtime.arrays import aligned
from orebody.runtime.compiling import Array, kernel, step
from orebody.runtime.intrinsics import stopped
from orebody.runtime.pool import Pool


def silhouettes(metric: int, points: Array, groupings: list[Array], pool: Pool) -> Array:
    """The mean silhouette of each grouping. A point alone in its cluster scores 0."""
    labels = np.ascontiguousarray(np.column_stack(groupings), np.int64)
    n_clusters = labels.max() + 1
    sizes = np.array([np.bincount(grouping, minlength=n_clusters) for grouping in groupings])
    blocks = to_blocks(points)

    def score(span: tuple[int, int]) -> Array:
        sums = aligned(*sizes.shape, WIDTH)
        return _sum_scores(metric, points, blocks, labels, sizes, sums, span, pool.stop)

    return np.sum(pool.map(score, spans(len(points), 512)), axis=0) / len(points)


@kernel
def _sum_scores(
    metric: int,
    points: Array,
    blocks: Array,
    labels: Array,
    sizes: Array,
    sums: Array,
    span: tuple[int, int],
    stop: Array,
) -> Array:
    """`sums[grouping, cluster]` gathers the distances from a block to that cluster's points."""
    scores = np.zeros(len(sizes))
    for first in range(span[0], span[1], WIDTH):
        if stopped(stop):
            break
        sums.fill(0.0)
        for other in range(len(points)):
            found = distances(metric, points[other], blocks, first // WIDTH)
            for grouping in range(len(sizes)):
                place = (grouping, labels[other, grouping])
                store(sums, place, load(sums, place) + found)
        for lane in range(min(WIDTH, span[1] - first)):
            for grouping in range(len(sizes)):
                own = labels[first + lane, grouping]
                scores[grouping] += _score(sums[grouping, :, lane], sizes[grouping], own)
    return scores


@step
def _score(sums: Array, sizes: Array, own: int) -> float:
    outside = np.inf
    for cluster in range(len(sizes)):
        if cluster != own and sizes[cluster] > 0:
            outside = min(outside, sums[cluster] / sizes[cluster])
    if sizes[own] == 1 or outside == np.inf:
        return 0.0
    inside = sums[own] / (sizes[own] - 1)
    return 0.0 if inside == outside else (outside - inside) / max(inside, outside)
