import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import FixedThresholdClassifier, LeaveOneOut, PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from hullbayes import BayesClassifier, GaussianClassifier, InputError, evaluate
from hullbayes.cli.main import main
from hullbayes.datasets import penguins_path


def two_classes(n=120, shift=1.5):
    y = np.arange(n) % 2
    return np.random.default_rng(0).normal(size=(n, 2)) + shift * y[:, None], y


def test_it_agrees_with_scikit_learns_cross_validation():
    X = pd.read_csv(penguins_path()).drop(columns=["island", "year"])
    y = X.pop("species")
    found = evaluate(X, y, GaussianClassifier(), compare=False)
    expected = cross_val_predict(
        GaussianClassifier(priors=found.priors), X, y, cv=PredefinedSplit(found.folds), method="predict_proba"
    )
    losses = ((expected - np.eye(3)[found.labels]) ** 2).sum(axis=1)
    assert_allclose(found.probabilities, expected, atol=1e-12)
    assert found.scores[0].brier.value == pytest.approx(losses.mean())
    assert found.scores[0].brier.se == pytest.approx(losses.std(ddof=1) / np.sqrt(344))
    assert (found.confusion == confusion_matrix(found.labels, expected.argmax(axis=1))).all()
    assert [pattern.rows for pattern in found.patterns] == X.isna().value_counts().tolist()


def test_groups_stop_a_subject_from_being_recognised():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(60), 5)
    X, y = rng.normal(size=(60, 6))[subjects] + 0.01 * rng.normal(size=(300, 6)), subjects % 2
    unseen = np.arange(300)
    leaky, honest = (evaluate(X, y, groups=groups, compare=False, folds=3) for groups in (unseen, subjects))
    assert leaky.scores[0].error.value < 0.1 < 0.3 < honest.scores[0].error.value
    assert (honest.folds.reshape(60, 5).std(axis=1) == 0).all()
    assert honest.scores[0].error.se > 0.05


def test_it_says_when_it_found_the_subjects_itself():
    X, y = two_classes(40)
    found = evaluate(X.repeat(3, axis=0), y.repeat(3), GaussianClassifier(), compare=False)
    assert "held out together" in repr(found)
    assert (found.folds.reshape(40, 3).std(axis=1) == 0).all()


def test_priors_weigh_the_scores():
    y = np.arange(100) % 2
    found = evaluate(np.zeros((100, 1)), y, priors=[0.9, 0.1], compare=False)
    assert found.scores[0].error.value == pytest.approx(0.1)


def test_it_says_so_when_a_peer_wins():
    X = np.random.default_rng(0).uniform(1, 3, (400, 2))
    found = evaluate(X, (X[:, 0] > 2) ^ (X[:, 1] > 2), BayesClassifier("exponential"), folds=2)
    assert found.verdict.startswith("A peer wins on this table: boosting")
    assert "blend is clearly better" in found.verdict


def test_a_class_of_one_row_counts_as_a_mistake():
    y = np.array([0] * 20 + [1] * 20 + [2])
    found = evaluate(10 * y[:, None] + np.random.default_rng(0).normal(size=(41, 2)), y, folds=2)
    assert found.scores[0].error.value == pytest.approx(1 / 41)
    assert found.notes[-1].startswith("1 row was bound to be called wrongly")


@pytest.mark.parametrize("seed", [None, -1])
def test_a_seed_must_be_a_whole_number(seed):
    with pytest.raises(InputError, match="seed must be"):
        evaluate(*two_classes(), seed=seed)


def test_too_many_folds_are_refused():
    with pytest.raises(InputError, match="5 folds from 2"):
        evaluate(np.eye(4), [0, 0, 1, 1], groups=[0, 1, 0, 1])


@pytest.mark.slow
def test_the_command(capsys):
    options = [
        "--label",
        "Species",
        "--group",
        "Individual ID",
        "--cost",
        "Adelie:Gentoo=5",
        "--folds",
        "2",
        "--json",
    ]
    with pytest.raises(SystemExit) as stopped:
        main(["evaluate", str(penguins_path(raw=True)), *options])
    found = json.loads(capsys.readouterr().out)
    assert not stopped.value.code
    assert [row["name"] for row in found["scores"]] == [
        "blend",
        "gaussian",
        "hull",
        "imputer + LDA",
        "boosting",
    ]
    assert np.sum(found["confusion"]) == 344
    assert found["costs"][0][2] == 5


def test_boosting_needs_no_second_subject_to_stop_by():
    found = evaluate(*two_classes(40), GaussianClassifier(), groups=np.arange(40) // 20, folds=2)
    assert found.scores[-1].name == "boosting"


def test_a_peer_that_cannot_fit_is_left_out_aloud():
    y = np.arange(80) % 2
    found = evaluate(np.column_stack([np.ones(80), y]), y, folds=2)
    assert found.verdict.endswith("The peer imputer + LDA cannot fit this table.")
    assert found.scores[0].error.value == 0


@pytest.mark.slow
def test_a_large_table_is_compared_on_few_folds_but_judged_on_every_row():
    rng = np.random.default_rng(0)
    y = (rng.random(26_000) < 0.02).astype(int)
    X = rng.normal(size=(len(y), 1)) + 3 * y[:, None]
    found = evaluate(X, y, GaussianClassifier())
    compared = found.folds < 2
    assert found.tables()[0][0].startswith("10,400 held-out rows (2 of 5 folds)")
    assert found.scores[0].error.value == pytest.approx((found.predicted != y)[compared].mean())
    assert all(abs(row.brier.value - found.scores[0].brier.value) < 0.002 for row in found.scores)
    assert found.confusion.sum() == len(y)
    # Under equal priors, the 500 rare rows set the precision.
    assert evaluate(X, y, GaussianClassifier(), priors=[0.5, 0.5], folds=3).compared_folds == 3


def test_a_tie_is_called_a_tie_and_the_baseline_is_shown():
    found = evaluate(*two_classes(shift=20), GaussianClassifier(), folds=2)
    assert found.verdict.startswith("It is a tie with the best peer")
    assert found.to_frame().set_index("model").error["baseline (one class)"] == 0.5
    assert "cost" not in repr(found)
    assert len(repr(found).splitlines()) < 16


def test_leave_one_out_has_the_errors_of_mass_lda(capsys):
    path = Path(__file__).with_name("leave_one_out.csv")
    table = pd.read_csv(path)
    X, y = table[["a", "b"]], table["group"]
    found = evaluate(X, y, GaussianClassifier("pooled", 0), folds="loo")
    assert (found.predicted != found.labels).sum() == 20
    peer = LinearDiscriminantAnalysis(priors=found.priors)
    assert_allclose(
        found.probabilities,
        cross_val_predict(peer, X, y, cv=LeaveOneOut(), method="predict_proba"),
        atol=0.02,
    )
    options = (
        "--label group --folds loo --model gaussian --covariance pooled --shrinkage 0 --rank-columns --json"
    )
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["evaluate", str(path), *options.split()])
    printed = json.loads(capsys.readouterr().out)
    assert printed["accuracy"]["value"] == pytest.approx(1 - 20 / len(y))
    assert {row["column"] for row in printed["ranking"]} == {"a", "b"}


def test_leaving_out_too_many_rows_in_turn_is_refused():
    with pytest.raises(InputError, match="folds=10"):
        evaluate(*two_classes(6000), folds="loo")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_the_users_own_table(frame):
    values, y = two_classes()
    y = np.array(["well", "ill"])[y]
    X = frame({"u": values[:, 0], "site": np.where(values[:, 1] > 1, "east", "west")})
    columns = make_column_transformer(
        (StandardScaler(), ["u"]), (OneHotEncoder(categories=[["east", "west"]]), ["site"])
    )
    model = make_pipeline(columns, LogisticRegression())
    found = evaluate(X, y, model, folds=2, compare=frame is pd.DataFrame)
    expected = cross_val_predict(model, X, y, cv=PredefinedSplit(found.folds), method="predict_proba")
    assert_allclose(found.probabilities, expected)
    assert (found.scores[0].name, found.positive) == ("LogisticRegression", "ill")


def test_a_table_that_only_the_pipeline_can_read_is_evaluated_alone():
    texts, y = ["good fine", "bad poor"] * 10, [0, 1] * 10
    found = evaluate(texts, y, make_pipeline(CountVectorizer(), LogisticRegression()))
    assert found.accuracy.value == 1
    assert "compared with no other model" in repr(found)


@pytest.mark.parametrize(
    "model", [LinearSVC(), FixedThresholdClassifier(LogisticRegression(), threshold=0.9)]
)
def test_another_librarys_model_makes_its_own_calls(model):
    X, y = two_classes()
    found = evaluate(X, y, model, compare=False)
    assert (found.predicted == cross_val_predict(model, X, y, cv=PredefinedSplit(found.folds))).all()
    assert np.isnan(found.auc.value) == isinstance(model, LinearSVC)


def test_priors_move_another_librarys_probabilities():
    X, y = two_classes()
    found = evaluate(X, y, LinearDiscriminantAnalysis(), priors=[0.9, 0.1], compare=False)
    peer = LinearDiscriminantAnalysis(priors=[0.9, 0.1])
    expected = cross_val_predict(peer, X, y, cv=PredefinedSplit(found.folds), method="predict_proba")
    assert_allclose(found.probabilities, expected)


@pytest.mark.parametrize("model", [LinearRegression(), GaussianClassifier, "gaussian"])
def test_what_is_not_a_classifier_is_refused(model):
    with pytest.raises(InputError, match="must be a classifier"):
        evaluate(*two_classes(), model)


def test_it_says_what_the_gaps_were_worth():
    X, y = two_classes(400, shift=0.5)
    X[np.random.default_rng(1).random(400) < 0.2 + 0.5 * y, 0] = np.nan
    counting, ignoring = (
        evaluate(X, y, GaussianClassifier(informative_gaps=setting), compare=False)
        for setting in ("auto", False)
    )
    assert f"the Brier score {ignoring.brier.value} instead of {counting.brier.value}" in repr(counting)
    assert counting.brier.value < ignoring.brier.value
    assert ignoring.notes == ()


def test_only_a_class_unlike_the_others_would_be_rejected_if_unknown():
    y = np.arange(300) % 3
    X = np.random.default_rng(0).normal(size=(300, 2)) + 10 * (y[:, None] == 2)
    found = evaluate(X, y, GaussianClassifier(), compare=False)
    assert max(found.rejected_if_unknown[0], found.rejected_if_unknown[1]) < 0.15
    assert found.rejected_if_unknown[2] == 1
    assert found.confused_pair == (0, 1)


def test_typicality_is_tested_on_the_rows_as_they_were():
    X, y = two_classes()
    first, second = (evaluate(X, y, GaussianClassifier(), folds=2, compare=False) for _ in range(2))
    before = first.typicality
    X[:5] += 100
    np.testing.assert_array_equal(second.typicality, before)


def test_the_scores_without_gaps_are_those_of_a_model_that_ignores_them():
    X, y = two_classes()
    X, y = X[::3].copy(), y[::3]
    X[np.flatnonzero(y == y[0])[::2], 0] = np.nan
    counted, ignored = (
        evaluate(X, y, GaussianClassifier(informative_gaps=setting), folds="loo") for setting in (True, False)
    )
    assert f"Brier score {ignored.brier.value} instead of {counted.brier.value}" in counted.notes[-1]


def test_the_curve_of_an_unknown_class_is_refused():
    with pytest.raises(InputError, match="no class 'other'"):
        evaluate(*two_classes(), GaussianClassifier(), folds=2, compare=False).roc_curve("other")


def test_among_many_classes_a_twin_is_never_hidden_with_its_twin():
    y = np.arange(480) % 24
    X = (
        np.random.default_rng(0).normal(size=(len(y), 2))
        + 30 * np.minimum(y % 10 + 10 * (y > 19), 13)[:, None]
    )
    found = evaluate(X, y, GaussianClassifier("pooled"), folds=2, compare=False).rejected_if_unknown
    assert max(found[label] for label in range(20)) < 0.4
    assert min(found[label] for label in range(20, 24)) == 1


def test_boosting_is_a_fair_peer_on_a_small_table():
    y = np.arange(40) % 2
    found = evaluate(np.random.default_rng(0).normal(size=(40, 2)) + 8 * y[:, None], y, GaussianClassifier())
    assert next(row.error.value for row in found.scores if row.name == "boosting") < 0.1
