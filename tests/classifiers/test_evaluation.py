import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from hullbayes import BayesClassifier, GaussianClassifier, InputError, evaluate
from hullbayes.cli.main import main
from hullbayes.datasets import penguins_path


def test_it_agrees_with_scikit_learns_cross_validation(penguins):
    X, y = penguins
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
    leaky, honest = (evaluate(X, y, groups=groups, compare=False) for groups in (None, subjects))
    assert leaky.scores[0].error.value < 0.1 < 0.3 < honest.scores[0].error.value
    assert (honest.folds.reshape(60, 5).std(axis=1) == 0).all()
    assert honest.scores[0].error.se > 0.05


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


def test_too_many_folds_are_refused():
    with pytest.raises(InputError, match="5 folds from 2"):
        evaluate(np.eye(4), [0, 0, 1, 1], groups=[0, 1, 0, 1])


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


def test_a_peer_that_cannot_fit_is_left_out_aloud():
    y = np.arange(80) % 2
    found = evaluate(np.column_stack([np.ones(80), y]), y, folds=2)
    assert found.verdict.endswith("The peer imputer + LDA cannot fit this table.")
    assert found.scores[0].error.value == 0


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
