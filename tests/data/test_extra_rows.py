import pytest

import orebody as ob
from tests.data.files import write, write_workbook

pytestmark = pytest.mark.filterwarnings("error")

HEADER = "shop,item,price\n"
NORTH = "North,tea,1.5\nNorth,jam,2\nNorth,Colgate Total,4\n"
SOUTH = "South,tea,3\nSouth,egg,6\n"


@pytest.mark.parametrize(
    "rows",
    [
        f"{NORTH}North Total,,7.5\n{SOUTH}South Total,,9\nGrand Total,,16.5\n",
        f"{NORTH}Subtotal,,7.5\n\n{SOUTH}Subtotal,,9\n",
        f"{NORTH}Subtotal,,7.5\n{SOUTH}",
        f"{NORTH}Total,,2.5\n{SOUTH}Total,,4.5\n",
        f"{NORTH}North,Subtotal,7.5\n{SOUTH}South,Subtotal,9\n",
        f"{NORTH}{SOUTH}Total,,16.5\n\nSource: the till\n(5 rows)\n",
    ],
)
def test_totals_and_notes_are_left_out(tmp_path, rows):
    clean = write(tmp_path, HEADER + NORTH + SOUTH, "clean.csv")
    cells = [line.split(",") for line in (HEADER + rows).splitlines()]
    for path in (write(tmp_path, HEADER + rows), write_workbook(tmp_path, Data=cells)):
        assert ob.read_table(path).equals(ob.read_table(clean))
        found, wanted = (ob.Baskets.read(one, basket="shop", item="item") for one in (path, clean))
        assert found.to_polars().equals(wanted.to_polars())


@pytest.mark.parametrize(
    "rows",
    [
        "1,tea,1\n2,jam,1\n3,Colgate Total,2\n4,egg,1\n",
        "1,tea,1\n1,Total,1\n2,egg,2\n2,Total,2\n",
        "1,Total,\n2,Total,\n3,Total,\n",
        "1,Esso,4\n2,Total,\n3,Shell,5\n4,Total,6\n",
        "North,tea,1\nNorth,jam,1\nSouth,,\n",
    ],
)
def test_rows_that_only_seem_so_stay(tmp_path, rows):
    assert ob.read_table(write(tmp_path, HEADER + rows)).height == rows.count("\n")


def test_a_subtotal_that_nothing_bears_out_is_named(tmp_path):
    with pytest.warns(ob.DataWarning, match='Kept 1 row marked "subtotal"'):
        assert ob.read_table(write(tmp_path, f"{HEADER}{NORTH}North,Subtotal,1\n")).height == 4


def test_where_can_ask_for_totals(tmp_path):
    path = write(tmp_path, "sex,n\nmale,1\nfemale,2\nTotal,3\n")
    assert ob.read_table(path).height == 2
    assert ob.read_table(path, where="sex = 'Total'").rows() == [("Total", 3)]


def test_a_row_of_units_is_left_out(tmp_path):
    body = "tea,1.5,2\n" * 11
    assert ob.read_table(write(tmp_path, f"a,b,c\n,kg,$\n{body}")).row(0) == ("tea", 1.5, 2)
    assert ob.read_table(write(tmp_path, f"a,b,c\n,NA,NA\n{body}")).height == 12
    assert ob.read_table(write(tmp_path, f"a,b,c\njam,-,-\n{body}")).height == 12
