"""Files out: whole or untouched, and safe to open in a spreadsheet."""

import csv
import gzip
import os
import stat

import pyarrow as pa
import pytest

from hullbayes import InputError
from hullbayes.io.atomic import atomic_output
from hullbayes.io.writer import open_writer


def through_writer(path, cells, header="text"):
    with open_writer(path, [header, "n"]) as writer:
        for start in range(0, len(cells), 3):
            text = pa.array(cells)[start : start + 3]
            writer.write(writer.prepare([text, pa.array([-1.5] * len(text))]))
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file, delimiter="\t" if ".tsv" in path.name else ",")]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz"])
def test_cells_come_back_unchanged(tmp_path, name):
    cells = [
        "007",
        " a ",
        "1.50",
        "-3",
        "-3,5",
        "+1e-3",
        "-5%",
        "-",
        "+/-",
        "a,b",
        'a "b"',
        "a\nb",
        "a\rb",
        "",
        "é",
    ]
    assert through_writer(tmp_path / name, cells) == ["text", *cells]


def test_formulas_are_escaped_in_cells_and_in_the_header(tmp_path):
    formulas = [
        "=1+1",
        "+SUM(A1)",
        "-2+3",
        "@cmd",
        "\t=1",
        " =1",
        "\r=1",
        "-1e3*A1",
        '=A("x","y")',
        "\uff1d1",
    ]
    assert through_writer(tmp_path / "out.csv", formulas, "=A1") == [
        f"'{text}" for text in ["=A1", *formulas]
    ]


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    path = tmp_path / "out.csv"
    path.write_text("old")

    def fail_midway():
        with atomic_output(path) as file:
            file.write(b"new")
            file.flush()
            raise failure

    with pytest.raises(failure):
        fail_midway()
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_replacing_keeps_permissions_and_links(tmp_path):
    path, link = tmp_path / "private.csv", tmp_path / "link.csv"
    path.touch(0o600)
    link.symlink_to(path)
    with atomic_output(link) as file:
        file.write(b"new")
    assert link.is_symlink()
    assert path.read_text() == "new"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("alias", [os.link, os.symlink])
def test_an_input_is_not_overwritten_under_another_name(tmp_path, alias):
    source = tmp_path / "in.csv"
    source.write_text("old")
    alias(source, tmp_path / "out.csv")
    with pytest.raises(InputError, match="overwrite an input"), atomic_output(tmp_path / "out.csv", [source]):
        pass


@pytest.mark.parametrize(
    ("cell", "written"), [("-2.5", "-2.5"), ("-2-5", "'-2-5"), ("-A1", "'-A1"), ("=2", "'=2")]
)
def test_one_formula_among_negative_numbers_is_escaped(tmp_path, cell, written):
    with open_writer(tmp_path / "out.csv", ["x"]) as writer:
        writer.write(writer.prepare([pa.array(["-1.5", "3", cell])]))
    assert (tmp_path / "out.csv").read_text().split() == ["x", "-1.5", "3", written]
