import numpy as np
import polars as pl
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

import orebody as ob
from orebody.clusters import group_columns


@pytest.fixture
def frame():
    size, age, *noise = np.random.default_rng(0).normal(size=(6, 200))
    return pl.DataFrame(
        {
            "age": 1e9 + age,
            "height": np.where(age > 1, np.nan, size),
            "luck": noise[0],
            "weight": size + noise[1] / 3,
            "born": noise[2] / 3 - age,
            "is_tall": size + noise[3] / 9 > 0,
        }
    )


def test_groups_columns_that_move_together_in_either_direction(frame):
    found = group_columns(frame)
    assert found.groups == [["height", "weight", "is_tall"], ["age", "born"], ["luck"]]
    assert found.to_polars().row(3) == ("age", 1)
    assert len(group_columns(frame, 2)) == 2
    assert len(group_columns(frame, distance_threshold=0.01)) == 6


@pytest.mark.parametrize("linkage", ["average", "complete", "single"])
def test_equals_pandas_and_scipy(frame, linkage):
    correlations = frame.to_pandas().corr().to_numpy()
    expected = hierarchy.linkage(squareform(1 - np.abs(correlations), checks=False), linkage)
    found = group_columns(frame, linkage=linkage)
    np.testing.assert_allclose(found.correlations, correlations, atol=1e-6)
    np.testing.assert_allclose(found.linkage_, expected, atol=1e-6)


def test_names_the_columns_that_it_leaves_out(frame):
    extra = frame.with_columns(one=1, town=(pl.int_range(200) % 3).cast(pl.String), none=None)
    with pytest.warns(ob.DataWarning, match='3 columns.*"one", "town", "none"'):
        assert group_columns(extra).names == frame.columns


def test_columns_that_share_no_rows_are_unrelated():
    found = group_columns({"a": [1, 2, 4, None, None, None], "b": [None, None, None, 1, 2, 4]})
    assert found.correlations[0, 1] == 0


def test_too_few_columns_are_refused(frame):
    with pytest.raises(ob.InputError, match="at least two"):
        group_columns(frame.select("age"))
    with pytest.raises(ob.InputError, match="7 groups from 6 columns"):
        group_columns(frame, 7)
