import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.7, size),
    "uniform": lambda rng, size: rng.random(size),
}


def flagged_share(shape, n, d, training_gaps, query_gaps, repeats):
    """How often ordinary new rows have a typicality of at most 0.05 in their own class."""
    shares = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        y = np.arange(2 * n + 400) % 2
        X = SHAPES[shape](rng, (len(y), d)) @ (np.eye(d) + 0.3) * (1 + y[:, None]) + y[:, None]
        X[rng.random(X.shape) < np.where(np.arange(len(y)) < 2 * n, training_gaps, query_gaps)[:, None]] = (
            np.nan
        )
        found = GaussianClassifier(informative_gaps=False).fit(X[: 2 * n], y[: 2 * n]).typicality(X[2 * n :])
        shares.append((found[range(400), y[2 * n :]] <= 0.05).mean())
    return np.mean(shares)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("n", "d", "training_gaps", "query_gaps"),
    [
        (100, 4, 0, 0),
        (100, 4, 0, 0.4),
        (100, 4, 0.3, 0.3),
        (100, 4, 0.3, 0),
        (100, 20, 0.2, 0.2),
        (9, 3, 0, 0.2),
    ],
)
def test_about_five_percent_of_ordinary_rows_are_flagged(shape, n, d, training_gaps, query_gaps):
    assert 0.025 < flagged_share(shape, n, d, training_gaps, query_gaps, 12 if n > 9 else 40) < 0.09


@pytest.mark.parametrize("n", [1, 2, 5, 9, 100])
def test_absurd_rows_are_like_no_class_however_small(n):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [100, n])
    X = rng.normal(size=(len(y), 3)) + 2 * y[:, None]
    absurd = np.where(np.eye(3), 30, np.nan).tolist() + (np.eye(3) * -30).tolist()
    assert not GaussianClassifier().fit(X, y).predict_set(absurd).any()


def test_one_mistyped_row_does_not_make_a_small_class_accept_everything():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) < 9
    X[0, 0] = 1000
    assert not GaussianClassifier().fit(X, y).predict_set([[30.0, 0]]).any()


def test_every_classifier_gives_the_same_typicality(penguins):
    X, y = penguins
    found = [model.fit(X, y).typicality(X) for model in (BayesClassifier(), HullClassifier("published"))]
    assert_array_equal(*found)
    assert_array_equal(GaussianClassifier().fit(X, y).predict_set(X, 0.9), found[0] > 1 - 0.9)


def test_rows_do_not_depend_on_their_batch():
    rng = np.random.default_rng(0)
    X = np.where(rng.random((200, 15)) < 0.2, np.nan, rng.normal(size=(200, 15)))
    model = GaussianClassifier().fit(X, np.arange(200) % 2)
    assert_allclose(np.vstack([model.typicality(row[None]) for row in X[:30]]), model.typicality(X)[:30])


def test_a_new_level_or_a_changed_constant_is_unusual_and_named():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"size": rng.normal(size=200), "site": rng.choice(["a", "b"], 200), "legs": 2})
    model = GaussianClassifier().fit(X, np.zeros(200, int))
    odd = pd.DataFrame({"size": 0, "site": ["a", "moon", "a"], "legs": [2, 2, 3]})
    assert model.predict_set(odd)[:, 0].tolist() == [True, False, False]
    assert model.explain(odd).unusual() == [(), ("site",), ("legs",)]


def test_evidence_is_each_independent_columns_log_likelihood_ratio():
    rng = np.random.default_rng(0)
    y = np.arange(20_000) % 2
    X = rng.normal(size=(20_000, 4)) + np.outer(y, [2, 1, 0, 1])
    explanation = GaussianClassifier().fit(X, y).explain([[2.0, -0.5, 2.0, np.nan]])
    assert_allclose(explanation.evidence[0], [2, -1, 0, np.nan], atol=0.1)
    assert_allclose(explanation.surprise[0], [0, 1.5, 2, np.nan], atol=0.15)
    assert explanation.drivers() == [("x0",)]


def test_heavy_tails_in_one_column_do_not_hide_an_absurd_value_in_another():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.lognormal(0, 3, 300), rng.random(300)])
    assert not GaussianClassifier().fit(X, np.arange(300) % 2).predict_set([[1.0, 4.0]]).any()
