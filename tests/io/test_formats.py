"""Every way of saving a table gives what the clean file gives."""

import contextlib
import csv
import datetime
import gzip
import io
import random

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from hullbayes import InputError
from hullbayes.datasets import penguins_path
from hullbayes.io import Conventions, read_labelled
from hullbayes.io.formats import delimited
from hullbayes.io.reader import open_table

CLEAN = penguins_path().read_text().replace("Adelie", "Adélie")
ROWS = list(csv.reader(io.StringIO(CLEAN)))


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def each_cell(change):
    return [ROWS[0], *([change(cell) for cell in row] for row in ROWS[1:])]


def with_thousands(cell, mark):
    return f"{cell[0]}{mark}{cell[1:]}" if cell.isdigit() and int(cell) > 2500 else cell


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def parquet(table):
    file = io.BytesIO()
    pq.write_table(table, file)
    return file.getvalue()


TYPED = each_cell(lambda cell: None if cell == "NA" else float(cell) if cell[0].isdigit() else cell)
FRAME = pd.read_csv(io.StringIO(CLEAN))
FORMS = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": written(ROWS, delimiter="\t"),
    "bars": written(ROWS, delimiter="|"),
    "decimal commas": written(each_cell(lambda cell: cell.replace(".", ",")), delimiter=";"),
    "quoted decimal commas": written(each_cell(lambda cell: cell.replace(".", ","))),
    "thousands with commas": written(each_cell(lambda cell: with_thousands(cell, ","))),
    "thousands with points": written(
        each_cell(lambda cell: with_thousands(cell.replace(".", ","), ".")), delimiter=";"
    ),
    "thousands with spaces": written(each_cell(lambda cell: with_thousands(cell, "\u202f"))),
    "all quoted": written(ROWS, quoting=csv.QUOTE_ALL),
    "spaces before quotes": written(ROWS, quoting=csv.QUOTE_ALL).replace(",", ", "),
    "stray spaces": written(each_cell(lambda cell: f" {cell}\u00a0")),
    "title": "Penguins, all of them\n\n" + CLEAN,
    "padded title": "Penguins,,,,,,,\nExported by,R,,,,,,\n,,,,,,,\n" + CLEAN,
    "title above semicolons": "Pinguine, 2007 bis 2009\n" + written(ROWS, delimiter=";"),
    "separator line": "sep=;\n" + written(ROWS, delimiter=";"),
    "empty rows": CLEAN.replace("\nGentoo", "\n\n  \n,,,,,,,\nGentoo") + ",,,,,,,\n\n",
    "spare separators": CLEAN.replace("\n", ",,\n"),
    "spare separators below the header": CLEAN.replace("\n", ",\n").replace("year,", "year"),
    "spare separator in the header": CLEAN.replace("year", "year,"),
    "empty first column": written([["", *row] for row in ROWS]),
    "row names": FRAME.to_csv(),
    "other gaps": written(each_cell(lambda cell: {"NA": "n/a"}.get(cell, cell))),
    "gzip": gzip.compress(CLEAN.encode()),
    "excel": workbook(data=TYPED),
    "excel with text cells": workbook(data=ROWS),
    "excel behind a cover": workbook(cover=[["About"], ["Penguins"]], data=[["Title"], [], *TYPED, []]),
    "parquet": parquet(pa.Table.from_pandas(FRAME)),
    "parquet with categories": parquet(pa.Table.from_pandas(FRAME.astype({"sex": "category"}))),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_saved_form_reads_as_pandas_reads_the_clean_file(read, form):
    data = read(FORMS[form], "Species")
    expected = FRAME.drop(columns=["species", "year"])
    pd.testing.assert_frame_equal(data.features.to_pandas(), expected, check_dtype=False)
    assert data.labels.tolist() == FRAME.species.tolist()


@pytest.mark.parametrize(
    "title", ["Report,2024\n\n", "Birds, as measured\n", "# by,me\n# on,Monday\n", "\n" * 500]
)
def test_a_title_as_wide_as_the_table_is_not_its_header(read, title):
    assert read(title + "class,x\na,1.5\na,2.5\nb,3.5\n").values.ravel().tolist() == [1.5, 2.5, 3.5]


def test_a_single_column_may_have_decimal_commas(read):
    assert read("x\n1,5\nNA\n2,5\n", label=None).features["x"].to_pylist() == [1.5, None, 2.5]


def test_commas_in_names_and_numbers_do_not_hide_the_semicolons(read):
    data = read("Art;Länge, mm;Tiefe, mm\nA;39,1;18,7\nB;40,2;17,1\nB;41,0;16,5\n".encode("cp1252"), "art")
    assert data.features.to_pydict() == {"Länge, mm": [39.1, 40.2, 41.0], "Tiefe, mm": [18.7, 17.1, 16.5]}


@pytest.mark.parametrize("name", ["é", "Ærø", "Łódź", "企鹅", "пингвин", "µg ±", "🐧", "♂", "≤5", "€"])
def test_a_short_utf8_file_is_not_taken_for_another_encoding(read, name):
    assert name in read(f"class,x\n{name},1.5\nb,2.5\nb,3.5\n").classes


def test_an_accent_far_into_the_file_decides_the_encoding(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    assert read(("class,x\n" + "a,1.5\na,2.5\n" * 3000 + "é,3.5\n").encode("cp1252")).classes == ["a", "é"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_sample_that_ends_inside_a_character_does_not_change_the_encoding(cells, monkeypatch, encoding):
    for n_bytes in range(30, 50, 2):
        monkeypatch.setattr(delimited, "ENCODING_SAMPLE_BYTES", n_bytes)
        assert cells(("class,x\r" + "é企🐧,1.5\r" * 9).encode(encoding))[1:] == [["é企🐧", "1.5"]] * 9


def test_an_accent_beyond_the_sample_is_read_as_utf8_or_refused_with_the_remedy(read, monkeypatch):
    monkeypatch.setattr(delimited, "ENCODING_SAMPLE_BYTES", 100)
    text = "class,x\n" + "a,1.5\na,2.5\n" * 30 + "é,3.5\n"
    assert read(text).classes == read(text.encode("cp1252"), encoding="cp1252").classes == ["a", "é"]
    with pytest.raises(InputError, match="encoding='cp1252'"):
        read(text.encode("cp1252"))


def test_a_named_encoding_and_separator_are_used(read):
    content = "class:x\nищи:1.5\nюж:2.5\n".encode("cp1251")
    assert read(content, encoding="cp1251", separator=":").classes == ["ищи", "юж"]


@pytest.mark.parametrize("seed", range(20))
def test_splitting_in_blocks_agrees_with_the_csv_module(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 60)
    monkeypatch.setattr(delimited, "SAMPLE_CHARACTERS", 30)
    rng = random.Random(seed)
    pieces = ["a", "1", "é", " "] * 12 + ['"', ",", "\n", "\r\n"]
    rows = [[str(n), *("".join(rng.choices(pieces, k=rng.randrange(4))) for _ in "ab")] for n in range(300)]
    path = tmp_path / "table.csv"
    path.write_bytes(written([["n", "a", "b"], *rows], lineterminator=rng.choice(["\n", "\r\n"])).encode())
    with open_table(path, Conventions(separator=",")) as table:
        block = table.read_all()
    assert [list(row) for row in zip(*(column.to_pylist() for column in block.columns), strict=True)] == rows
    assert block.row_numbers.tolist() == list(range(2, 302))


@pytest.mark.parametrize("n_above", [1, 20_000])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("b,2.5", "found 2 cells"),
        ("b,2,5,x", "found 4 cells"),
        ("b,2,5,", "found 4 cells"),
        ('b,"2.5', "found 2 cells"),
    ],
)
def test_a_broken_row_is_named(read, n_above, row, message):
    with pytest.raises(InputError, match=f"table.csv, row {n_above + 2}: {message}"):
        read("class,x,note\n" + "a,1.5,x\n" * n_above + f"{row}\n" + "b,3.5,y\n" * 5)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("\n \n,,\n", "is empty"),
        ("class,x\n", "no rows"),
        ("class,mass,Mass \na,1,2\n", "'Mass' twice, in columns 2 and 3"),
        ("clas,x\na,1\n", "no column 'class'. Did you mean 'clas'"),
        ("class,x\na,1.5\nb,2.5\nTotal,7\n", "row 4, column 'class': 'Total' marks a summary"),
        ("class,x\na,1.5\n".encode("utf-16-le"), "encoding='utf-16-le'"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", r"\.xls"),
        (b"PK\3\4 and no more", "is damaged"),
        (FORMS["parquet"][:-50], "not readable as Parquet"),
        (FORMS["gzip"][:-50], "is damaged"),
        (bytes(range(128, 256)), "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_an_unusable_file_gets_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.slow
def test_a_corrupted_table_is_read_or_refused_with_a_message(read):
    rng = random.Random(0)
    whole = written(ROWS[:1] + ROWS[1::30]).encode()
    pieces = [b"", b"NA", b"1e400", b"\xef\xbb\xbf", *(bytes([byte]) for byte in b',;\t"\n\r\0\xff .=-')]
    n_read = 0
    for _ in range(150):
        content = whole
        for place in rng.sample(range(len(whole)), rng.choice([1, 2, 10])):
            content = content[:place] + rng.choice(pieces) + content[place + rng.choice([0, 1, 4]) :]
        with contextlib.suppress(InputError):
            n_read += len(read(content, "species").labels) > 0
    assert 10 < n_read < 140


def test_several_sheets_need_a_choice(read):
    content = workbook(
        old=[["class", "x"], ["a", 1.5], ["b", 2.5]], new=[["class", "x"], ["c", 1.5], ["d", 2.5]]
    )
    with pytest.raises(InputError, match=r"'old', 'new'. Choose one with `sheet`"):
        read(content)
    with pytest.raises(InputError, match="Did you mean 'new'"):
        read(content, sheet="news")
    assert read(content, sheet="New").classes == read(content, sheet="2").classes == ["c", "d"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", "'#DIV/0!' is a spreadsheet error"),
        ("=B2*2", r"'=B2\*2' is a formula with no stored result"),
        ("2,5", "'2,5' does not use '.'"),
        (datetime.datetime(2024, 5, 2), "'2024-05-02' is not a number"),
        (True, "'TRUE' is not a number"),
    ],
)
def test_an_excel_cell_that_is_no_number_is_named(read, cell, message):
    with pytest.raises(InputError, match=f"row 4, column 'x': {message}"):
        read(workbook(data=[["class", "x"], ["a", 1.5], ["a", 3.5], ["b", cell], ["b", 4.5]]))


@pytest.mark.parametrize("decimal", [None, ","])
def test_excel_numbers_are_never_read_as_thousands(read, decimal):
    rows = [["class", "x", "y"], ["a", 3.125, "1,5"], ["a", 4.375, "2,5"], ["b", 5.625, "3,5"]]
    assert read(workbook(data=rows), decimal=decimal).values[0].tolist() == [3.125, 1.5]


def test_excel_text_with_a_point_is_ambiguous_whatever_the_real_numbers_show(read):
    with pytest.raises(InputError, match=r"'3\.750' is ambiguous"):
        read(workbook(data=[["class", "x", "y"], ["a", 39.1, "3.750"], ["b", 40.5, "4.100"]]))


def test_a_parquet_folder_is_read_in_the_order_of_its_parts(tmp_path):
    for part in range(12):
        folder = tmp_path / f"class={'ab'[part // 11]}"
        folder.mkdir(exist_ok=True)
        pq.write_table(pa.table({"x": [part + 0.5]}), folder / f"part.{part}.parquet")
    data = read_labelled(tmp_path, "class")
    assert data.values.ravel().tolist() == [part + 0.5 for part in range(12)]
    assert data.classes == ["a", "b"]


def saved(book):
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def test_a_cell_merged_down_several_rows_holds_for_them_all(read):
    book = openpyxl.Workbook()
    for row in [["class", "x", "depth"], ["a", 1.5, 2.5], [None, 2.5], ["b", 3.5, 4.5], [None, 4.5]]:
        book.active.append(row)
    for cells in ["A2:A3", "A4:A5", "C2:C3"]:
        book.active.merge_cells(cells)
    data = read(saved(book), features=["depth"])
    assert data.labels.tolist() == ["a", "a", "b", "b"]
    assert data.features["depth"].to_pylist() == [2.5, 2.5, 4.5, None]


def test_leading_zeros_that_excel_shows_are_kept(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["tag", "x"])
    book.active.append([7, 7])
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "tags.xlsx")
    with open_table(tmp_path / "tags.xlsx", Conventions()) as table:
        assert [column[0].as_py() for column in table.read_all().columns] == ["007", "7"]


def test_a_code_for_a_gap_is_found_in_single_precision(read):
    file = parquet(pa.table({"class": ["a", "a", "b"], "x": pa.array([1.5, -999.9, 2.5], pa.float32())}))
    with pytest.raises(InputError, match=r"missing=\['x=-999\.9'\] "):
        read(file)
    assert read(file, missing=["x=-999.9"], features=["x"]).features["x"].null_count == 1
