import csv
import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hullbayes import GaussianClassifier, load, save
from hullbayes.datasets import penguins_path
from hullbayes.io.formats import delimited

FRAME = pd.read_csv(penguins_path())
FEATURES = ["island", "bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g", "sex"]
HEADER = ",".join(FEATURES)
PROBABILITIES = ["p_Adelie", "p_Chinstrap", "p_Gentoo"]
JUDGEMENTS = ["typicality", "overall_typicality", "predicted_typicality", "verdict"]


@pytest.fixture
def predict(hullbayes):
    """Predict a table, given as text or a path, with a model of the penguins."""
    save(GaussianClassifier().fit(FRAME[FEATURES], FRAME.species), "model.hb")

    def predict(table, *options):
        if isinstance(table, str):
            Path("new.csv").write_text(table, encoding="utf-8")
        return hullbayes("predict", "model.hb", "new.csv" if isinstance(table, str) else table, *options)

    return predict


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


def frame(outcome):
    return pd.read_csv(io.StringIO(outcome.out))


def test_each_input_line_is_followed_by_what_python_gives(predict):
    outcome = predict(penguins_path())
    found, expected = frame(outcome), load("model.hb").assess(FRAME[FEATURES])
    assert list(found) == [*FRAME, "predicted", *PROBABILITIES, *JUDGEMENTS, "missing"]
    for line, original in zip(
        outcome.out.splitlines(), penguins_path().read_text().splitlines(), strict=True
    ):
        assert line.startswith(original + ",")
    assert found.predicted.tolist() == expected.predicted.tolist()
    np.testing.assert_allclose(found[PROBABILITIES], expected.probabilities, atol=1e-12)
    np.testing.assert_allclose(found.typicality, expected.typicality.max(axis=1), atol=1e-12)
    np.testing.assert_allclose(found.overall_typicality, expected.overall_typicality, atol=1e-12)
    assert found.verdict.tolist() == expected.verdicts().tolist()
    assert found.missing[[3, 8]].tolist() == ["; ".join(FEATURES[1:]), "sex"]
    assert "11 rows had gaps" in outcome.err
    assert f"{(found.overall_typicality <= 0.05).sum()} row" in outcome.err


@pytest.mark.parametrize("threads", ["1", "3"])
def test_blocks_and_threads_change_nothing(predict, monkeypatch, threads):
    whole = predict(penguins_path())
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    monkeypatch.setattr(delimited, "SAMPLE_CHARACTERS", 500)
    monkeypatch.setenv("HULLBAYES_THREADS", threads)
    in_blocks = predict(penguins_path())
    pd.testing.assert_frame_equal(frame(in_blocks), frame(whole), rtol=1e-9)
    assert in_blocks.err == whole.err


def test_columns_and_categories_match_in_any_order_and_case(predict):
    changed = FRAME[FEATURES[::-1]].assign(sex=FRAME.sex.str.upper())
    changed.columns = [name.replace("_", " ").title() for name in changed]
    found = frame(predict(changed.to_csv(sep=";", decimal=",", index=False)))
    np.testing.assert_array_equal(found[PROBABILITIES], frame(predict(penguins_path()))[PROBABILITIES])


def test_a_giant_penguin_resembles_no_class_because_of_its_mass(predict):
    outcome = predict(f"{HEADER}\nBiscoe,47,15,217,15000,male\nDream,50,19,197,3800,male\n", "--explain")
    giant, ordinary = rows(outcome)
    assert float(giant["typicality"]) < 0.001
    assert (giant["verdict"], ordinary["verdict"]) == ("resembles no class", "typical")
    assert giant["unusual"].startswith("body_mass_g")
    assert (ordinary["predicted"], ordinary["unusual"]) == ("Chinstrap", "")
    assert "bill_length_mm" in ordinary["drivers"]
    assert "1 row resembles no class" in outcome.err


def test_a_row_is_judged_in_the_class_that_it_was_called(predict):
    wary = GaussianClassifier(costs={"Gentoo": {"Adelie": 1e300, "Chinstrap": 1e300}})
    save(wary.fit(FRAME[FEATURES], FRAME.species), "model.hb")
    outcome = predict(f"{HEADER}\nDream,39,18.5,190,3800,male\n,,,,,\n", "--class-typicality")
    adelie, empty = rows(outcome)
    assert (adelie["predicted"], adelie["verdict"]) == ("Gentoo", "unlike the predicted class")
    assert adelie["predicted_typicality"] == adelie["typicality_Gentoo"]
    assert float(adelie["typicality_Gentoo"]) < 0.01 < 0.3 < float(adelie["typicality_Adelie"])
    assert empty["verdict"] == "no measurements"
    assert "1 other row is unlike the predicted class" in outcome.err


def test_a_change_of_units_stops_until_it_is_mended_or_allowed(predict):
    in_kilograms = FRAME.assign(body_mass_g=FRAME.body_mass_g / 1000).to_csv(index=False)
    outcome = predict(in_kilograms)
    assert (outcome.status, outcome.out) == (2, "")
    assert "'body_mass_g' is off the scale" in outcome.err
    assert "--absent body_mass_g" in outcome.err
    assert (frame(predict(in_kilograms, "--absent", "body_mass_g")).predicted == FRAME.species).mean() > 0.95
    allowed = predict(in_kilograms, "--allow-off-scale")
    assert (frame(allowed).verdict == "resembles no class").mean() > 0.95
    assert allowed.err.count("off the scale") == 1


def test_a_long_file_that_opens_with_its_smallest_values_is_not_off_scale(hullbayes, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(delimited, "SAMPLE_CHARACTERS", 100)
    table = pd.DataFrame({"income": np.sort(np.random.default_rng(0).lognormal(9, 1, 2000)).round()})
    save(GaussianClassifier().fit(table, np.arange(2000) % 2), "model.hb")
    table.to_csv("sorted.csv", index=False)
    assert len(frame(hullbayes("predict", "model.hb", "sorted.csv"))) == 2000
    pd.concat([table[:100]] * 10).to_csv("all_small.csv", index=False)
    assert "off the scale" in hullbayes("predict", "model.hb", "all_small.csv").err


@pytest.mark.parametrize(("informative_gaps", "odds"), [(True, 3), (False, 1)])
def test_explain_says_how_much_the_gaps_count(predict, informative_gaps, odds):
    X, y = np.random.default_rng(0).normal(size=(4000, 2)), np.arange(4000) % 2
    X[np.arange(4000) // 2 % 5 < 1 + 2 * y, 1] = np.nan
    model = GaussianClassifier(informative_gaps=informative_gaps)
    save(model.fit(pd.DataFrame(X, columns=["a", "b"]), y), "model.hb")
    outcome = predict("a,b\n0,\n", "--explain")
    assert frame(outcome).gap_evidence[0] == pytest.approx(np.log(odds), abs=0.1)
    assert ("counted as evidence" in outcome.err) == informative_gaps


@pytest.mark.parametrize(
    "units",
    [
        ",,mm,mm,mm,g,,",
        "-,-,(mm),(mm),[mm],1/1000 kg,-,AD",
        "name,place,mm,mm,mm,g,m/f,year",
        ",,mm,,,,,",
        ",,ridge,height,wing,whole,,\n,,0.1 mm,0.1 mm,mm,1000 g,,",
    ],
)
def test_fit_and_predict_both_pass_over_a_row_of_units(hullbayes, units):
    Path("units.csv").write_text(penguins_path().read_text().replace("\n", f"\n{units}\n", 1))
    fitted = hullbayes("fit", "units.csv", "--label", "species", "--model", "gaussian", "-o", "model.hb")
    predicted = hullbayes("predict", "model.hb", "units.csv")
    assert "Read 344 rows" in fitted.err
    assert "row 2, which holds units" in predicted.err
    assert predicted.out == hullbayes("predict", "model.hb", penguins_path()).out


@pytest.mark.parametrize("first", ["b1,,lost,lost", ",,inf,"])
def test_a_mostly_empty_column_or_an_infinity_does_not_make_a_row_of_units(predict, first):
    table = f"bird,remark,bill_length_mm,bill_depth_mm\n{first}\nb2,,50,19\nb3,,49,18\n"
    assert "row 2, column 'bill_length_mm'" in predict(table, "--absent-rest").err


def test_a_row_of_units_may_be_numbered_like_the_records(predict):
    assert len(rows(predict(f",{HEADER}\n0,,mm,mm,mm,g,\n1,Dream,50,19,197,3800,male\n"))) == 1


@pytest.mark.parametrize("first", ["b1,Dream,3o.1,,,,", "b1,,lost,lost,,,male", "b1,Atlantis,lost,lost,,,f"])
def test_a_first_record_with_a_bad_cell_is_not_taken_for_units(predict, first):
    outcome = predict(f"bird,{HEADER}\n{first}\nb2,Dream,50,19,197,3800,male\nb3,Dream,49,18,195,3700,male\n")
    assert "row 2, column 'bill_length_mm'" in outcome.err


def test_one_switch_declares_every_lacking_column(predict):
    fragments = FRAME[FEATURES[1:3]].to_csv(index=False)
    assert "--absent-rest" in predict(fragments).err
    outcome = predict(fragments, "--absent-rest")
    expected = load("model.hb").predict_proba(FRAME[FEATURES], absent=[FEATURES[0], *FEATURES[3:]])
    np.testing.assert_allclose(frame(outcome)[PROBABILITIES], expected)
    assert "Treated 4 columns as not measured: island, flipper_length_mm" in outcome.err


def test_an_absent_column_must_be_declared(predict):
    misspelt = FRAME.rename(columns={"body_mass_g": "body_mas_g"}).to_csv(index=False)
    outcome = predict(misspelt)
    assert (outcome.status, outcome.out) == (2, "")
    assert "Did you mean 'body_mas_g'" in outcome.err
    assert "--absent body_mass_g" in outcome.err
    expected = load("model.hb").predict_proba(FRAME[FEATURES], absent=["body_mass_g"])
    np.testing.assert_allclose(frame(predict(misspelt, "--absent", "body_mass_g"))[PROBABILITIES], expected)


def test_a_row_of_empty_cells_is_a_record_only_where_nothing_else_identifies_rows(predict):
    found = rows(predict(f"{HEADER}\n,,,,,\n\nDream,50,19,197,3800,male\n"))
    assert [row["missing"] for row in found] == ["; ".join(FEATURES), ""]
    outcome = predict(f"id,{HEADER}\n007,,,,,,\n,,,,,,\n=1+1,Dream,50,19,197,3800,male\n")
    assert [row["id"] for row in rows(outcome)] == ["007", "'=1+1"]
    assert "Skipped 1 empty row" in outcome.err


def test_a_header_alone_gives_a_header(predict):
    assert (
        predict(f"{HEADER}\n").out == f"{HEADER},predicted,{','.join(PROBABILITIES + JUDGEMENTS)},missing\n"
    )


def test_a_new_category_is_reported(predict):
    assert "never seen 'Anvers' in 'island' (1 row)" in predict(f"{HEADER}\nAnvers,50,19,197,3800,male\n").err


def test_added_columns_never_repeat_a_name(predict):
    first = predict(penguins_path()).out
    assert "already has a column 'predicted'" in predict(first).err
    assert all(row["new_predicted"] == row["predicted"] for row in rows(predict(first, "--prefix", "new_")))


def test_a_late_typo_leaves_the_earlier_output_whole(predict, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    Path("out.csv").write_text("old")
    outcome = predict(
        f"{HEADER}\n" + "Dream,50,19,197,3800,male\n" * 900 + "Dream,5o,19,197,3800,male\n", "-o", "out.csv"
    )
    assert outcome.status == 2
    assert "new.csv, row 902, column 'bill_length_mm': '5o' is not a number" in outcome.err
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["model.hb", "new.csv", "out.csv"]


@pytest.mark.parametrize("output", ["model.hb", "new.csv"])
def test_neither_input_is_overwritten(predict, output):
    assert "overwrite an input" in predict(f"{HEADER}\n", "-o", output).err


def test_parquet_keeps_its_types(predict):
    typed = FRAME.assign(seen=pd.Timestamp("2009-11-01"), tags=[[1, 2]] * len(FRAME))
    typed.to_parquet("in.parquet")
    assert predict(Path("in.parquet"), "-o", "out.parquet").status == 0
    found = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(found[list(typed)], pd.read_parquet("in.parquet"))
    assert found.predicted.tolist() == [row["predicted"] for row in rows(predict(Path("in.parquet")))]


def test_the_gap_codes_given_to_fit_are_remembered(hullbayes):
    FRAME.to_csv("coded.csv", index=False, na_rep="-999")
    hullbayes("fit", "coded.csv", "--label", "species", "--model", "gaussian", "--missing", "-999", "-o", "m")
    assert rows(hullbayes("predict", "m", "coded.csv"))[3]["missing"] == "; ".join(FEATURES[1:])


def test_a_model_fitted_on_an_array_needs_its_columns_named(predict):
    values = FRAME[FEATURES[1:3]].to_numpy()
    model = GaussianClassifier().fit(values, FRAME.species.factorize()[0])
    save(model, "model.hb")
    assert "--features" in predict(penguins_path()).err
    found = frame(predict(penguins_path(), "--features", FEATURES[1], "--features", FEATURES[2]))
    assert found.predicted.tolist() == model.predict(values).tolist()


def test_swapped_or_missing_files_get_a_message(hullbayes, predict):
    assert "is not a model file" in hullbayes("predict", penguins_path(), "model.hb").err
    outcome = predict(Path("nowhere.csv"))
    assert (outcome.status, outcome.err) == (2, "Error: nowhere.csv: No such file or directory.\n")


def test_a_code_for_a_gap_is_not_classified_as_a_measurement(predict):
    table = f"{HEADER}\nDream,39.1,18.7,181,-999,male\n"
    outcome = predict(table)
    assert (outcome.status, outcome.out) == (2, "")
    assert "--missing body_mass_g=-999" in outcome.err
    assert rows(predict(table, "--missing", "body_mass_g=-999"))[0]["missing"] == "body_mass_g"
    assert rows(predict(table, "--not-missing", "body_mass_g=-999"))[0]["missing"] == ""


def test_a_code_stated_for_one_column_follows_it_under_a_new_name(hullbayes):
    hullbayes("fit", penguins_path(), "--label", "species", "--model", "gaussian", "-o", "m.hb",
              "--features", "body_mass_g", "--missing", "body_mass_g=0")  # fmt: skip
    Path("new.csv").write_text("id,mass\n0,0\n1,4000\n")
    found = rows(hullbayes("predict", "m.hb", "new.csv", "--features", "mass"))
    assert [row["missing"] for row in found] == ["mass", ""]


def test_a_row_of_totals_is_not_classified(predict):
    records = f"name,{HEADER}\n" + "Pip,Dream,39.1,18.7,181,3750,male\n" * 2
    outcome = predict(records + "Total,,78.2,37.4,362,7500,\n,,,,,,\n")
    assert [row["name"] for row in rows(outcome)] == ["Pip", "Pip"]
    assert "'Total' in row 4" in outcome.err


def test_the_commands_read_limits(hullbayes):
    cases = Path(__file__).parents[1] / "classifiers" / "cases"
    assert hullbayes("fit", cases / "below_limit.csv", "--label", "source", "-o", "m.hb").status == 0
    outcome = hullbayes("predict", "m.hb", cases / "below_limit_new.csv", "--explain")
    found = pd.read_csv(io.StringIO(outcome.out), keep_default_na=False)
    np.testing.assert_allclose(found.p_north, [1, 0.5, 1], atol=0.1)
    assert found.missing.tolist() == ["", "Sr", ""]
    assert "2 rows had values beyond a detection limit" in outcome.err


def test_numbered_classes_are_told_from_their_counts(predict):
    save(GaussianClassifier().fit(FRAME[FEATURES], 1 + (FRAME.species == "Gentoo")), "model.hb")
    assert "220 of class 1, 124 of class 2." in predict(penguins_path()).err
