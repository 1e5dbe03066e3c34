import datetime as dt

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import orebody as ob
from tests.clusters.generated import customers
from tests.clusters.planted import segments

PEOPLE = pl.DataFrame(
    {"age": [20, 20, 21, 21, 60, 60], "pet": ["cat", "cat", "cat", "dog", "dog", None]}
)


@pytest.fixture
def profile():
    return ob.KMeans(2).fit(PEOPLE).profile(PEOPLE)


def meets(X, trait):
    """The rows that a trait's words describe, read as SQL."""
    words = trait.replace("≤", "<=").replace("is missing", "is null").split(" ")
    if words[1] == "<":
        words.insert(3, f"and {words[2]}")
    elif words[0] in ("region", "channel") and words[1] != "is":
        levels = ",".join(f"'{word.strip('{,}')}'" for word in words[2:])
        words[1:] = ["not in" if words[1] == "≠" else "in", f"({levels})"]
    return X.select(pl.sql_expr(" ".join(words)).fill_null(False)).to_series().to_numpy()


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(20, 400))
def test_every_figure_is_true_of_the_words_beside_it(seed, n_rows):
    X, _ = segments(n_rows, seed=seed)
    model = ob.KMeans(3, scale=True, n_init=1).fit(X)
    profile, labels = model.profile(X), model.labels_
    for trait, cluster, count in profile.distributions()["trait", "cluster", "count"].rows():
        assert count == (meets(X, trait) & (cluster is None or labels == cluster)).sum()
    for cluster, trait, share, other_share in profile.highlights().rows():
        assert share == pytest.approx(meets(X, trait)[labels == cluster].mean())
        assert other_share == pytest.approx(meets(X, trait)[labels != cluster].mean())
    for column, cluster, count, mean, std, _ in profile.numbers().rows():
        values = X[column] if cluster is None else X[column].filter(labels == cluster)
        assert (count, mean, std) == pytest.approx(
            (values.count(), values.mean(), values.std(ddof=0))
        )


def test_characteristics_stand_beside_the_population(profile):
    first = profile.characteristics(0).row(0)
    assert first == ("pet", "cat", "pet = cat", 3, 0.75, 0.5, 1.5)


def test_discrimination_is_two_sided_and_scored_to_100(profile):
    found = profile.discrimination(0, 1).select("trait", "favours", "score").rows()
    assert found[:2] == [("age = 60", 1, 100), ("pet = cat", 0, 75)]
    assert profile.discrimination(0)["favours"].to_list()[:2] == [None, 0]
    assert profile.discrimination(0, 0).is_empty()


def test_similarity_is_the_mean_overlap_of_the_columns(profile):
    assert profile.similarity().rows() == [(0, 1, pytest.approx((0 + (0.25 * 0.5) ** 0.5) / 2))]
    assert profile.similarity([1, 0]).equals(profile.similarity())
    assert profile.similarity([1]).is_empty()


def test_what_is_not_there_is_refused_by_name(profile):
    with pytest.raises(ob.InputError, match="no cluster 2"):
        profile.characteristics(2)
    with pytest.raises(ob.InputError, match='Did you mean "age"'):
        profile.distributions("Age")


def test_noise_is_listed_last_and_is_no_cluster():
    X = [[0], [0], [0], [50]]
    profile = ob.DBSCAN(1, min_samples=2).fit(X).profile(X)
    assert (len(profile), profile.to_polars()["cluster", "size"].rows()) == (1, [(0, 3), (-1, 1)])
    assert len(ob.DBSCAN(1, min_samples=4).fit(X).profile(X)) == 0


def test_a_repeated_column_does_not_crowd_a_description():
    X = PEOPLE.with_columns(**dict.fromkeys(["b", "c", "d", "e"], pl.col("age")))
    assert "pet = cat" in ob.KMeans(2).fit(X).profile(X).descriptions[0]


def test_dates_read_as_dates():
    X = pl.DataFrame({"joined": [dt.date(2020, 1, 1)] * 2 + [dt.date(2024, 5, 6)]})
    profile = ob.KMeans(2).fit(X).profile(X)
    assert profile.descriptions[1] == "joined = 2024-05-06"
    assert profile.numbers()["mean_text"][1] == "2020-01-01"


def test_rare_values_of_a_wide_column_are_counted_together():
    X = pl.DataFrame({"town": np.arange(300).astype(str), "x": np.arange(300)})
    towns = ob.KMeans(2).fit(X).profile(X).distributions("town").filter(pl.col("cluster").is_null())
    assert (towns.height, towns["value", "count"].row(-1)) == (101, ("200 others", 200))


def test_the_latest_profile_is_saved_with_the_model(tmp_path):
    X, _ = customers()
    model = ob.KMeans(3, scale=True).fit(X)
    profile = model.profile(X[:2])
    assert "no rows" in profile.descriptions.values()
    model.save(tmp_path / "model.ore")
    loaded = ob.load(tmp_path / "model.ore").profile()
    for view in ("to_polars", "distributions", "numbers", "highlights", "similarity"):
        assert getattr(loaded, view)().equals(getattr(profile, view)())
    with pytest.raises(ob.InputError, match="no profile yet"):
        model.fit(X).profile()
