from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from orebody.data.bins import bin_codes, cut_points
from orebody.data.conditions import Range
from orebody.data.table_columns import Column

cells = st.integers(0, 12).map(float) | st.sampled_from([np.nan, np.inf, -np.inf])


@given(st.lists(cells, min_size=1), st.integers(1, 6))
def test_each_value_is_in_the_range_that_its_code_names(values, n_bins):
    values = np.array(values)
    cuts = cut_points(values, n_bins)
    codes = bin_codes(values, cuts)
    column = Column("x", "number")
    ranges = [Range(column, low, high) for low, high in pairwise([None, *cuts.tolist(), None])]
    assert len(ranges) <= n_bins
    assert (codes == len(ranges)).tolist() == np.isnan(values).tolist()
    for code, condition in enumerate(ranges):
        assert condition.holds(values).tolist() == (codes == code).tolist()
        assert (codes == code).any() or np.isnan(values).all()


@given(st.lists(st.tuples(cells, st.integers(0, 4)), min_size=1), st.integers(1, 6))
def test_weights_are_frequencies(rows, n_bins):
    values, weights = np.array(rows).T
    repeated = np.repeat(values, weights.astype(int))
    assert cut_points(values, n_bins, weights).tolist() == cut_points(repeated, n_bins).tolist()


def test_a_common_largest_value_still_gets_a_range():
    assert cut_points(np.array([1.0, 2, 3] + [9] * 50), 3).tolist() == [3]
