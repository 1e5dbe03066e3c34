import logging

import polars as pl
import pytest

from orebody import CARTClassifier, DataWarning, InputError, KMeans, evaluate
from orebody.data.identifiers import is_identifier, without_identifiers


@pytest.mark.parametrize(
    "name",
    ["ID", "customerID", "CustomerKey", "order_no", "userid", "Row #", "Unnamed: 0", "id_cliente"],
)
def test_whole_numbers_that_all_differ_and_are_named_like_a_key_are_identifiers(name):
    assert is_identifier(pl.Series(name, range(50)))
    assert is_identifier(pl.Series(name, range(50), pl.Float64))
    assert not is_identifier(pl.Series(name, range(50)) % 10)
    assert not is_identifier(pl.Series(name, range(50)) / 4)


@pytest.mark.parametrize("name", ["income", "paid", "number_of_visits", "x", "2024", "Turkey"])
def test_other_numbers_that_all_differ_are_not(name):
    assert not is_identifier(pl.Series(name, range(500)))


@pytest.mark.parametrize(
    ("n_values", "n_rows", "expected"),
    [(101, 504, True), (101, 505, False), (100, 200, False), (30, 30, True), (4, 4, False)],
)
def test_text_is_an_identifier_when_its_values_are_many_and_rare(n_values, n_rows, expected):
    phones = pl.Series("phone", [f"555-{row % n_values}" for row in range(n_rows)])
    assert is_identifier(phones) == expected


def test_identifiers_are_left_out_and_named_unless_kept(caplog):
    frame = pl.DataFrame({"ID": range(20), "email": [f"{n}@shop" for n in range(20)], "age": 30})
    with caplog.at_level(logging.INFO, "orebody"):
        assert without_identifiers(frame).columns == ["age"]
    assert '"ID", "email"' in caplog.text
    assert without_identifiers(frame, keep=["id"]).columns == ["ID", "age"]
    with pytest.raises(InputError, match='no column "emial"'):
        without_identifiers(frame, keep=["emial"])
    with pytest.raises(InputError, match="Only identifiers"):
        without_identifiers(frame.drop("age"))


def test_a_first_column_of_row_numbers_with_no_name_is_an_identifier():
    index = pl.Series("column_1", range(50))
    assert all(map(is_identifier, [index, index.shuffle(0), index * 7]))
    assert not any(map(is_identifier, [index.shuffle(0) * 7, index // 2, index.alias("column_2")]))


@pytest.mark.parametrize(
    "fit",
    [
        lambda X, y: CARTClassifier().fit(X.to_pandas(), y),
        lambda X, y: KMeans(n_clusters=2).fit(X),
        lambda X, y: evaluate(CARTClassifier(), X, y, cv=3),
    ],
)
def test_fitting_names_identifiers_and_numbers_held_as_text_once(fit):
    charges = pl.Series([" ", *(f"{row % 40}.5" for row in range(199))])
    X = pl.DataFrame({"customerID": range(200), "charges": charges, "size": ["1", "2"] * 100})
    with pytest.warns(DataWarning) as caught:
        fit(X.with_columns(code=charges.cast(pl.Categorical)), [0, 1] * 100)
    first, second = (str(one.message) for one in caught)
    assert '"customerID" looks like an identifier' in first
    assert '"charges" holds numbers as text' in second
