"""Text that is not regular CSV: stray quotes, R's row names, and columns aligned by spaces."""

import csv
import io

import pytest

from hullbayes import InputError
from hullbayes.errors import InputWarning
from hullbayes.io import Conventions
from hullbayes.io.formats import delimited
from hullbayes.io.reader import open_table

pytestmark = pytest.mark.filterwarnings("ignore::hullbayes.errors.InputWarning")

STRAYS = {
    "opening and inch": ['"Old Mill', "ford", 'gauge at 12"', "wood"],
    "dittos": ["pond", '"', '"', "wood"],
    "three dittos": ["pond", '"', '"', '"'],
    "never closed": ["pond", '"ford', "lane", "wood"],
    "opened twice": ['"pond', "ford", '"lane', "wood"],
    "in the last row": ["pond", "ford", "lane", '"wood'],
    "inches": ['12"', '3" pipe', '4"', "wood"],
}


def lines(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize("strays", STRAYS)
@pytest.mark.parametrize("separator", [",", "\t"])
@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("n_above", [0, 60])
def test_stray_quotes_lose_no_rows(cells, monkeypatch, strays, separator, column, n_above):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 300)
    monkeypatch.setattr(delimited, "SAMPLE_CHARACTERS", 300)
    rows = [["class", "x"], *(["a", f"{n}.5"] for n in range(n_above + 4))]
    for row, text in zip(rows, ["place", *["hill"] * n_above, *STRAYS[strays]], strict=True):
        row.insert(column, text)
    assert cells(lines(rows, separator)) == rows


def test_stray_quotes_in_several_columns_and_beside_proper_ones(cells):
    content = 'class,site,bait,x\na,"pond, north",fish,1\nb,",",2\nb,"ford,"a, b",3\nc,lane,12",4\n'
    assert [row[1:3] for row in cells(content)[1:]] == [
        ["pond, north", "fish"],
        ['"', '"'],
        ['"ford', "a, b"],
        ["lane", '12"'],
    ]


def test_the_user_hears_that_a_quote_was_read_as_text(cells):
    with pytest.warns(InputWarning, match="row 2: a quote is not closed"):
        cells('class,place,x\na,"pond,1\nb,12",2\n')


@pytest.mark.parametrize("column", [0, 1, 2])
@pytest.mark.parametrize("note", ["one\ntwo", "wet, cold\nwindy, dark", "a, b, c\nd, e, f", '5"\n\nlong'])
def test_a_quoted_cell_may_run_over_several_lines(cells, note, column):
    rows = [["class", "x\n(mm)"], ["a", "1.5"], ["b", "2.5"], ["b", "3.5"]]
    for row, text in zip(rows, ["note", "", note, "none"], strict=True):
        row.insert(column, text)
    csv.writer(text := io.StringIO()).writerows(rows)
    assert cells(text.getvalue()) == rows


def test_lines_that_may_be_one_row_or_two_are_asked_about(cells):
    with pytest.raises(InputError, match=r"row 3: a quote joins .* each could be a row"):
        cells('class,place,x\na,pond,1\na,",NA\nb,",2\n')


@pytest.mark.parametrize(
    ("content", "first_row"),
    [
        ('"x"\t"class"\n"1"\t1.5\t"a"\n"2"\t2.5\t"b"\n', ["1", "1.5", "a"]),
        ('"x"\t"class"\n"1"\t1.5\t""\n"2"\t2.5\t""\n', ["1", "1.5", ""]),
        ("x,class\nMazda,1.5,a\nFiat,2.5,\n", ["Mazda", "1.5", "a"]),
        ('"x" "class"\n"7" 1.5 "a  b"\n"9" NA "b"\n', ["7", "1.5", "a  b"]),
        ("    x class\n1 1.5     a\n2  NA     b\n", ["1", "1.5", "a"]),
    ],
)
def test_row_names_shift_no_column(cells, content, first_row):
    assert cells(content)[:2] == [["", "x", "class"], first_row]


def test_row_numbers_before_an_empty_last_cell_are_asked_about(cells):
    assert cells("id,x\n1,1.5,\n2,2.5,\n") == [["id", "x"], ["1", "1.5"], ["2", "2.5"]]
    with pytest.raises(InputError, match="If they are row names"):
        cells("x,note\n1,1.5,\n2,2.5,\n")


@pytest.mark.parametrize(
    "content", ["x,class\n1.5,a,wet\n2.5,b,dry\n", "ring,x\nr1,4,5\nr2,5,5\n", "ID,x\n7,1.5,wet\n9,2.5,dry\n"]
)
def test_other_rows_with_a_cell_too_many_have_no_row_names(cells, content):
    with pytest.raises(InputError, match="found 3 cells where the header has 2"):
        cells(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("class x y\na 1.5 2\nb 10.5 -3\n", "class|x|y a|1.5|2 b|10.5|-3"),
        ("  class     x\r\n      a   1,5\r\n      b  10,5\r\n", "class|x a|1,5 b|10,5"),
        ("Run 4, Monday\n\nclass  x  y\n-----  -  -\na  1  2\nb  3  4\n", "class|x|y a|1|2 b|3|4"),
        ("class    bill length\nAus bus  1.5\nCus      2.5\n", "class|bill_length Aus_bus|1.5 Cus|2.5"),
        ("class   x    y\nSite 1  1.5  2\nSite 2       3\n", "class|x|y Site_1|1.5|2 Site_2||3"),
        ("# class x y\na 1 2\nb 3 4\n", "class|x|y a|1|2 b|3|4"),
        ("  class x\nAus bus 1\nAus bus 2\n", "class|x Aus_bus|1 Aus_bus|2"),
        ("   class x\nBig gull 1\nBig tern 2\n", "class|x Big_gull|1 Big_tern|2"),
        ('"class" "x"\n"Smith, J" 1\n"Lee, A" 2\n', "class|x Smith,_J|1 Lee,_A|2"),
        ("body mass\n37\n41\n", "body_mass 37 41"),
    ],
)
def test_text_aligned_by_spaces(cells, content, expected):
    assert " ".join("|".join(row).replace(" ", "_") for row in cells(content)) == expected


@pytest.mark.parametrize("n_above", [2, 3000])
def test_a_short_row_among_spaces_is_named(cells, n_above):
    with pytest.raises(InputError, match=f"row {n_above + 2}: found 2 cells"):
        cells("class x y\n" + "a 1.5 2.5\n" * n_above + "b 3.5\n" + "b 10.5 2.5\n")


def test_a_very_wide_table_is_read_whole(cells):
    rows = [[f"c{n}" for n in range(1100)], *([str(row * n) for n in range(1100)] for row in range(30))]
    assert cells(lines(rows)) == rows


@pytest.mark.parametrize("n_above", [2, 3000])
def test_notes_below_a_table_are_rows_with_one_cell_and_within_it_are_errors(cells, n_above):
    table, notes = "class,x,y\n" + "a,1.5,2\n" * n_above, "\nSource: Smith, 2020\nn = 2\n"
    assert cells(table + notes)[-2:] == [["Source: Smith, 2020", "", ""], ["n = 2", "", ""]]
    with pytest.raises(InputError, match=f"row {n_above + 3}: found 2 cells"):
        cells(table + notes + "b,2.5,3\n")
    with pytest.raises(InputError, match="found 2 cells"):
        cells(table + "b,2.5")


def test_a_late_remark_in_an_unnamed_column_stops_nothing_but_a_number_there_does(cells):
    table = "class,x,\n" + "a,1.5,\n" * 400
    with pytest.warns(InputWarning, match="row 402: 'weighed twice' is in a column with no name"):
        assert cells(table + "b,2.5,weighed twice\n")[-1] == ["b", "2.5"]
    with pytest.raises(InputError, match="row 402: found more than 2 filled cells"):
        cells(table + "b,2,5\n")


def test_columns_may_share_a_name_only_if_they_are_not_used(tmp_path):
    (path := tmp_path / "table.csv").write_text("x,notes,Notes\n1,a,b\n")
    with open_table(path, Conventions(), used=["x"]) as table:
        assert table.names == ["x", "notes", "Notes"]
    with pytest.raises(InputError, match="'Notes' twice"), open_table(path, Conventions(), used=["x,notes"]):
        pass
