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
        "1,tea,1\n2,jam,1\n3,Colgate Total,2\n",
        "1,Esso,4\n2,Shell,5\n3,Total,7\n",
        "1,tea,1\n1,Total,1\n2,egg,2\n2,Total,2\n",
        "1,Total,\n2,Total,\n3,Total,\n",
        "1,Esso,4\n2,Total,\n3,Shell,5\n4,Total,6\n",
        "North,tea,1\nNorth,jam,1\nSouth,,\n",
        "A,tea,1\nB,jam,2\nC,egg,3\nD,ham,6\n",
        "A,tea,1\nB,jam,2\nC,egg,3\nD,,6\n",
        "0,tea,1\n1,jam,2\n2,egg,3\n3,,\n",
        "A,tea,1\nB,jam,2\nC,egg,3\nSomme,,5\n",
        "A,tea,1\nB,jam,2\nC,egg,3\nD,Average,7\n",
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


def customers(n_rows):
    """Rows of a name, an age and an income, and the sum of the incomes."""
    incomes = [1000 + 37 * (row % 11) for row in range(n_rows)]
    rows = (f"C{row},{30 + 2 * (row % 2)},{income}\n" for row, income in enumerate(incomes))
    return "name,age,income\n" + "".join(rows), sum(incomes)


@pytest.mark.parametrize("n_rows", [12, 300])
@pytest.mark.parametrize(
    "ending",
    [
        "Total,,{sum}\nAverage,31,{mean}\n",
        "Average,31,{mean}\nTotal,31,{sum}\n",
        ",,{sum}\n",
        ",{ages},{sum}\n,31,{mean}\n",
        "Gesamt,31,{sum}\n",
        "Summe,{ages},{sum}\n",
        "Ukupno,,{sum}\nProsjek,31,{mean}\n",
    ],
)
def test_sums_and_averages_at_the_end_are_left_out(tmp_path, n_rows, ending):
    body, total = customers(n_rows)
    text = body + ending.format(sum=total, mean=total // n_rows, ages=31 * n_rows)
    clean = ob.read_table(write(tmp_path, body, "clean.csv"))
    cells = [line.split(",") for line in text.splitlines()]
    for path in (write(tmp_path, text), write_workbook(tmp_path, Data=cells)):
        assert ob.read_table(path).equals(clean)


@pytest.mark.parametrize("n_rows", [12, 300])
def test_a_sum_that_looks_like_data_stays_with_a_warning(tmp_path, n_rows):
    body, total = customers(n_rows)
    with pytest.warns(ob.DataWarning, match='"Ukupno".*holds the sums'):
        table = ob.read_table(write(tmp_path, f"{body}Ukupno,{31 * n_rows},{total}\n"))
    assert table.height == n_rows + 1


def test_a_real_row_below_a_total_stays(tmp_path):
    body, total = customers(300)
    table = ob.read_table(write(tmp_path, f"{body},,{total}\nLate,50,900\n"))
    assert table["name"].tail(2).to_list() == ["C299", "Late"]
