from datetime import date, datetime

import polars as pl
import pytest

from orebody import InputError
from orebody.data.reading.where import matching_rows

SALES = pl.DataFrame(
    {
        "Unit Price": [1.5, 3.0, None],
        "Day": [date(2025, 1, 31), date(2025, 2, 1), date(2025, 2, 2)],
        "At": [datetime(2025, 1, 31, 9), datetime(2025, 2, 1, 9), datetime(2025, 2, 1, 18)],
        "Country": pl.Series(["UK", "France", "UK"], dtype=pl.Categorical),
    }
)


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ('"unit price" > 2', [1]),
        ("COUNTRY like 'U%' and \"Unit Price\" is null", [2]),
        ("day >= '2025-02-01'", [1, 2]),
        ("day in ('2025-01-31', DATE '2025-02-02')", [0, 2]),
        ("at between '2025-02-01' and '2025-02-01 12:00'", [1]),
        ("day >= 2025-02-01 and country <> 'on 2025-02-01'", [1, 2]),
        ("extract(month from day) = 1", [0]),
        (pl.col("country") == "France", [1]),
    ],
)
def test_conditions(condition, rows):
    assert matching_rows(SALES, condition).arg_true().to_list() == rows


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        ("contry = 'UK'", 'Did you mean "Country"'),
        ('country = "UK"', "single quotes"),
        ("Unit Price > 2", "double quotes"),
        ("country > 2", '"country" holds text'),
        ("day > '1/2/2025'", "year first"),
        ("day like '2025%'", "year first"),
        ("day > 1/2/2025", "year first"),
        ('2025 < "Day"', "year first"),
        ("day", "not a condition"),
    ],
)
def test_bad_conditions(condition, complaint):
    with pytest.raises(InputError, match=complaint):
        matching_rows(SALES, condition)
