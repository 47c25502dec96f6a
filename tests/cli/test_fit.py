import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier, load
from hullbayes.datasets import penguins_path

FIT = ["fit", penguins_path(), "--label", "species", "-o", "model.hb"]
QUICK = [*FIT, "--model", "gaussian"]


def test_the_default_is_the_blend_and_shows_its_weights(hullbayes):
    outcome = hullbayes("fit", penguins_path(raw=True), "--label", "species", "-o", "model.hb")
    model = load("model.hb")
    assert outcome.status == 0
    assert isinstance(model, BayesClassifier)
    assert model.family == "auto"
    assert max(model.family_weights_, key=model.family_weights_.get) in outcome.out
    assert "Read 344 rows" in outcome.err
    assert "Left out Sample Number: a row counter." in outcome.err


@pytest.mark.parametrize(
    ("options", "twin"),
    [
        ("--model gaussian --covariance pooled --shrinkage 0", GaussianClassifier("pooled", 0.0)),
        ("--model hull --rule published --bandwidth 2", HullClassifier(rule="published", bandwidth=2.0)),
        ("--model student --ignore-gap-pattern", BayesClassifier("student", informative_gaps=False)),
    ],
)
def test_the_command_fits_what_python_fits(hullbayes, options, twin):
    columns = ["bill_length_mm", "body_mass_g"]
    assert hullbayes(*FIT, *options.split(), "--features", columns[0], "--features", columns[1]).status == 0
    frame = pd.read_csv(penguins_path())
    expected = twin.fit(frame[columns], frame.species).predict_proba(frame[columns])
    np.testing.assert_allclose(load("model.hb").predict_proba(frame[columns]), expected, atol=1e-12)


def test_the_published_rule_leaves_text_columns_out(hullbayes):
    outcome = hullbayes(*FIT, "--model", "hull", "--rule", "published")
    assert outcome.status == 0
    assert "Left out island, sex: each is not numeric." in outcome.err


def test_subjects_reach_the_model_and_are_no_feature(hullbayes):
    frame = pd.read_csv(penguins_path()).assign(nest=lambda birds: [f"n{row // 4}" for row in birds.index])
    frame.to_csv("nests.csv", index=False)
    assert hullbayes("fit", "nests.csv", *QUICK[2:], "--group", "nest").status == 0
    X = frame.drop(columns=["species", "year", "nest"])
    expected = GaussianClassifier().fit(X, frame.species, groups=frame.nest).typicality(X)
    np.testing.assert_allclose(load("model.hb").typicality(X), expected)
    assert "row 5: 'sex' is empty" in hullbayes(*QUICK, "--group", "sex").err


def test_priors_and_costs_go_by_class_name(hullbayes):
    decision = ["--prior", "gentoo=10%", "--prior", "Adelie=1/2", "--cost", "Chinstrap:adelie=5"]
    summary = json.loads(hullbayes(*QUICK, *decision, "--json").out)
    assert [row["prior"] for row in summary["classes"]] == pytest.approx([0.5, 0.4, 0.1])
    assert summary["costs"] == load("model.hb").costs_.tolist() == [[0, 1, 1], [5, 0, 1], [1, 1, 0]]


def test_class_names_may_hold_the_signs_of_the_options_or_markup(hullbayes):
    rows = "".join(
        f"{name},{row + offset}.5\n" for row in range(5) for offset, name in enumerate(["<=1:2", "[red]"])
    )
    Path("odd.csv").write_text("class,x\n" + rows)
    options = ["--model", "gaussian", "--prior", "<=1:2=0.25", "--cost", "<=1:2:[red]=3"]
    assert "[red]" in hullbayes("fit", "odd.csv", "--label", "class", "-o", "model.hb", *options).out
    assert load("model.hb").priors_.tolist() == [0.25, 0.75]
    assert load("model.hb").costs_[0, 1] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--prior Gento=0.1", "Did you mean 'Gentoo'"),
        ("--prior Gentoo", "Write CLASS=P"),
        ("--prior Gentoo=0.9 --prior Adelie=0.9", "sum to 1"),
        ("--prior Gentoo=0.1 --prior gentoo=0.2", "twice"),
        ("--cost Gentoo=5", "needs two classes"),
        ("--cost Gentoo:Adelie=nan", "Write TRUE:CALLED=C"),
        ("--model gausian", "Did you mean 'gaussian'"),
        ("--rule published", "a setting of --model hull"),
        ("--covariance both", "both"),
        ("--shrinkage 7", "shrinkage"),
        ("--features bill_lenght_mm", "Did you mean 'bill_length_mm'"),
        ("--label bill_length_mm", "not of measurements"),
        ("-o nowhere/model.hb", "no folder nowhere"),
        ("--plot picture.doc", ".png"),
    ],
)
def test_a_bad_option_gets_a_message_and_writes_nothing(hullbayes, options, message):
    usual = {"--label": "species", "-o": "model.hb", "--model": "gaussian"}
    others = [word for pair in usual.items() if pair[0] not in options.split() for word in pair]
    outcome = hullbayes("fit", penguins_path(), *others, *options.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(Path().iterdir())


def test_the_table_is_never_overwritten(hullbayes):
    shutil.copy(penguins_path(), "table.csv")
    assert hullbayes("fit", "table.csv", "--label", "species", "-o", "./table.csv").status == 2
    assert Path("table.csv").read_bytes() == penguins_path().read_bytes()


def test_a_plot_is_drawn_on_request(hullbayes):
    axes = ["--plot-columns", "Bill Length mm", "--plot-columns", "body_mass_g"]
    assert hullbayes(*QUICK, "--plot", "fit.svg", *axes).status == 0
    assert "body_mass_g" in Path("fit.svg").read_text()
