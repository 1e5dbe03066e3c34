import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orebody as ob
from orebody.clusters.centres import kmedoids, pam
from tests.clusters import oracle
from tests.clusters.generated import blobs, iris, on_a_grid, scattered, with_gaps


@settings(max_examples=60)
@given(scattered(8, 50), st.integers(1, 6), st.sampled_from(oracle.METRICS))
def test_costs_no_more_than_pam(points, k, metric):
    points = with_gaps(points, metric)
    matrix = oracle.distances(points, metric)
    model = ob.KMedoids(k, metric=metric, n_init=1).fit(points)
    assert model.inertia_ == pytest.approx(oracle.medoid_cost(matrix, model.medoid_indices_))
    assert model.inertia_ <= oracle.pam_cost(matrix, k) * (1 + 1e-9)
    np.testing.assert_array_equal(model.labels_, matrix[model.medoid_indices_].argmin(axis=0))


@pytest.mark.parametrize("k", [1, 4, 19])
def test_fasterpam_alone_ends_where_no_swap_helps(k, monkeypatch):
    monkeypatch.setattr(kmedoids, "_PAM_WORK", 0)
    points, _ = blobs(150, 3, 6, deviation=3)
    matrix, model = oracle.distances(points, "euclidean"), ob.KMedoids(k, n_init=1).fit(points)
    costs = [oracle.medoid_cost(matrix, swap) for swap in oracle.swaps(model.medoid_indices_, 150)]
    assert min(costs) == pytest.approx(model.inertia_)


def test_stored_distances_give_the_same_medoids(monkeypatch):
    points, _ = blobs(150, 20, 6, deviation=9)
    stored = ob.KMedoids(5).fit(points)
    monkeypatch.setattr(pam, "_MOST_STORED_BYTES", 0)
    np.testing.assert_array_equal(
        ob.KMedoids(5).fit(points).medoid_indices_, stored.medoid_indices_
    )


@pytest.mark.parametrize(("metric", "cost"), [("euclidean", 98.2137), ("manhattan", 164.8)])
def test_costs_no_more_than_rs_pam_on_iris(metric, cost):
    assert ob.KMedoids(3, metric=metric).fit(iris()).inertia_ <= cost + 1e-4


@given(on_a_grid(), st.sampled_from(["fasterpam", "clara"]))
def test_medoids_differ_though_rows_repeat(points, algorithm):
    k = min(len(np.unique(points, axis=0)), 9)
    model = ob.KMedoids(k, algorithm=algorithm, n_init=1).fit(points)
    assert len(np.unique(model.cluster_centers_, axis=0)) == k
    np.testing.assert_array_equal(model.predict(points), model.labels_)


def test_clara_comes_close_and_keeps_a_small_far_group(monkeypatch):
    monkeypatch.setattr(kmedoids, "_CLARA_ROWS", 200)
    points, _ = blobs(3_000, 2, 5, deviation=1)
    points[7] = 1e5
    sampled = ob.KMedoids(6, algorithm="clara").fit(points)
    assert sampled.medoid_indices_[-1] == 7
    assert sampled.inertia_ == pytest.approx(
        ob.KMedoids(6, n_init=1).fit(points).inertia_, rel=0.03
    )
