import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from hullbayes import GaussianClassifier, identify
from hullbayes.cli.main import main

nan = np.nan
SHIFTS = np.array([0.5, 1.5, 3.0, 0.0])


def reference(n=1000):
    y = np.arange(n) % 2
    values = 20 + np.random.default_rng(0).normal(size=(n, 4)) + np.outer(y, SHIFTS)
    return pd.DataFrame(values, columns=[*"abcd"]), np.array(["east", "west"])[y]


def test_each_accuracy_is_that_of_the_specimens_own_measurements():
    kept = np.array([[1, 0, 0, 0], [0, 1, 0, 1], [1, 1, 1, 1], [0, 0, 0, 0]], bool)
    found = identify(*reference(), np.where(kept, 20, nan), GaussianClassifier())
    for specimen, columns in zip(found.specimens, kept, strict=True):
        truth = norm.cdf(np.linalg.norm(SHIFTS[columns]) / 2)
        assert specimen.accuracy.low < truth < specimen.accuracy.high < truth + 0.07
    assert [specimen.next_measurement for specimen in found.specimens] == ["c", "c", None, "c"]
    assert found.specimens[2].drivers[0] == "c"
    assert found.specimens[3].verdict == "no measurements"


def test_gaps_in_the_reference_neither_decide_nor_lower_the_accuracy():
    X, y = reference()
    X.loc[np.random.default_rng(1).random(len(y)) < np.where(y == "west", 0.8, 0.2), "c"] = nan
    with_c, with_d = identify(
        X, y, pd.DataFrame({"d": [nan, 20], "c": [23, nan]}), GaussianClassifier()
    ).specimens
    assert with_c.accuracy.low < norm.cdf(1.5) < with_c.accuracy.high
    assert with_d.probabilities["west"] == pytest.approx(0.5, abs=0.03)


def test_a_mismeasured_value_is_named_with_the_call_that_it_overturned():
    found = identify(*reference(), [[20, 19.5, 200, 20]], GaussianClassifier(), names=["skull 7"])
    (specimen,) = found.specimens
    assert (specimen.predicted, specimen.predicted_without_unusual) == ("west", "east")
    assert repr(found).startswith("skull 7: It resembles no class")
    assert "Check c = 200 (" in repr(found)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_a_lone_specimen_is_told_of_a_misspelt_column_and_a_new_category(form):
    X, y = reference(200)
    found = identify(
        X.assign(bank=y), y, form({"a": 20, "cc": 23, "b": None, "bank": "north"}), GaussianClassifier()
    )
    assert "never seen 'north'" in found.notes[0]
    assert found.notes[1].endswith("no such column: cc.")
    assert found.specimens[0].accuracy.high < 0.8


def test_the_command_goes_from_two_tables_to_answers(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = reference(120)
    X.assign(side=y).to_csv("reference.csv", index=False)
    pd.DataFrame({"case": ["K-1", "K-2"], "C": [23.5, nan], "b": ["", 18.5], "bb": 1}).to_csv(
        "new.csv", index=False
    )
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["identify", "reference.csv", "new.csv", "--label", "side", "-o", "cases.html", "--json"])
    printed = capsys.readouterr()
    first, second = json.loads(printed.out)["specimens"]
    assert [(one["name"], one["predicted"]) for one in (first, second)] == [("K-1", "west"), ("K-2", "east")]
    assert list(first["probabilities"]) == list(first["typicality"]) == ["east", "west"]
    assert first["accuracy"]["low"] > second["accuracy"]["value"]
    assert first["overall_typicality"] > 0.05
    assert second["next_measurement"] == "c"
    assert "no such column: bb" in printed.err
    assert (tmp_path / "cases.html").read_text("utf-8").count("<img") == 2

    (1000 * X).to_csv("new.csv", index=False)
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["identify", "reference.csv", "new.csv", "--label", "side"])
    assert "Column 'a' is off the scale" in capsys.readouterr().err
