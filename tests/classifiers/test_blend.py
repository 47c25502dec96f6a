import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, logsumexp

from hullbayes import BayesClassifier
from hullbayes.classifiers.blend.weights import learn_weights, learn_with_offsets
from hullbayes.data.subjects import copied_rows


def test_weights_minimise_the_penalised_loss(rng):
    labels, usual, offsets = rng.integers(3, size=200), np.full(4, 0.2), np.log([0.2, 0.3, 0.5])
    scores = rng.normal(size=(4, 3, 200)) + np.multiply.outer([1, 0.5, 0, -1], np.eye(3)[:, labels])

    def loss(weights):
        totals = np.tensordot(weights, scores, 1) + offsets[:, None]
        return (logsumexp(totals, axis=0) - totals[labels, range(200)]).sum() + 2 * (
            (weights - usual) ** 2
        ).sum()

    expected = minimize(loss, usual, bounds=[(0, None)] * 4).x
    assert_allclose(
        learn_weights(scores, labels, offsets, usual, np.full(4, 4.0), np.zeros(4)), expected, atol=2e-3
    )


def test_offsets_recover_the_normalising_constants_that_a_member_left_out(rng):
    labels, left_out = rng.integers(3, size=6000), np.array([0.5, 0.0, -0.5])
    x = labels + rng.normal(size=6000)
    scores = (-((x - np.arange(3)[:, None]) ** 2) / 2 - left_out[:, None])[None]
    weights, offsets = learn_with_offsets(scores, labels, np.zeros(3), np.ones(1), np.ones(1), 1.0)
    assert_allclose([*weights, *offsets], [1, *left_out], atol=0.08)


def test_a_costly_member_that_separates_the_classes_is_never_pruned(rng):
    labels = rng.integers(2, size=3000)
    right = np.eye(2)[:, labels]
    scores = np.array([8 * right, 8 * right, 0.1 * right + rng.normal(size=(2, 3000))])
    priors = np.full(3, 0.3), np.array([0.45, 0.45, 4.0])
    weights = learn_weights(scores, labels, np.zeros(2), *priors, least_gains=np.array([12, 12, 0.3]))
    assert np.count_nonzero(weights) == 1
    assert weights[:2].sum() > 1


@pytest.mark.parametrize("n", [600, 30_000])
def test_probabilities_near_the_true_posterior(rng, n):
    y = (rng.random(n + 2000) < 0.3).astype(int)
    X = rng.normal(size=(n + 2000, 6)) + 0.6 * y[:, None]
    X[rng.random(X.shape) < 0.2] = np.nan
    truth = expit(np.nansum(0.6 * X[n:] - 0.18, axis=1) + np.log(3 / 7))
    found = BayesClassifier().fit(X[:n], y[:n]).predict_proba(X[n:])[:, 1]
    assert np.abs(found - truth).mean() < (0.05 if n < 1000 else 0.012)


def test_classes_with_edges_give_the_weight_to_the_hull(rng):
    y = np.arange(1500) % 2
    X = (rng.random((1500, 2)) + 0.3 * y[:, None]) @ [[1, 0.6], [-0.4, 1]]
    weights = BayesClassifier().fit(X, y).family_weights_
    assert next(iter(weights)) == "hull"
    assert sum(weights.values()) == pytest.approx(1)


def test_lumpy_classes_are_learnt(rng):
    X = rng.uniform(0, 4, (2000, 2))
    y = X.astype(int).sum(axis=1) % 2
    assert BayesClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.88


def test_a_category_that_reverses_a_measurement_is_learnt(rng):
    y, sex = rng.integers(2, size=(2, 1200))
    X = pd.DataFrame({"size": rng.normal(size=1200) + 3 * (y ^ sex), "sex": np.array(["f", "m"])[sex]})
    assert BayesClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.9


@pytest.mark.parametrize("n_columns", [2, 6])
def test_a_few_mistyped_values_do_not_wreck_it(penguins, rng, n_columns):
    order = rng.permutation(344)
    X, y = penguins[0].to_numpy()[order, :n_columns], penguins[1][order]
    mistyped = X[::2].copy()
    mistyped[rng.choice(172, 5), rng.integers(n_columns, size=5)] *= [10, 100, 1000, 1e6, -1]
    clean, dirty = (
        BayesClassifier().fit(values, y[::2]).predict_proba(X[1::2]) for values in (X[::2], mistyped)
    )
    truth = pd.get_dummies(y[1::2]).to_numpy()
    assert ((dirty - truth) ** 2).sum(axis=1).mean() < ((clean - truth) ** 2).sum(axis=1).mean() + 0.02


def test_noise_gets_no_confidence(rng):
    X, y = rng.normal(size=(700, 8)), rng.integers(2, size=700)
    assert np.abs(BayesClassifier().fit(X[:200], y[:200]).predict_proba(X[200:]) - 0.5).mean() < 0.08


def test_it_is_reproducible_on_any_number_of_threads(penguins, monkeypatch):
    X, y = penguins[0].to_numpy(), penguins[1]
    answers = []
    for threads in "13":
        monkeypatch.setenv("HULLBAYES_THREADS", threads)
        answers.append(BayesClassifier().fit(X, y).predict_proba(np.tile(X, (70, 1))))
    assert_array_equal(*answers)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.filterwarnings("ignore::hullbayes.InputWarning")
def test_small_awkward_tables_get_probabilities(seed):
    rng = np.random.default_rng(seed)
    n, d = rng.choice([1, 2, 3, 8, 40]), rng.choice([1, 2, 4, 12])
    X = rng.normal(size=(n + 9, d)).round(rng.choice([-1, 0, 5])) * 10.0 ** rng.integers(-8, 9, d)
    X[rng.random(X.shape) < rng.choice([0, 0.3, 0.9])] = np.nan
    model = BayesClassifier(categorical=np.flatnonzero(rng.random(d) < 0.2)).fit(
        X[:n], rng.integers(4, size=n)
    )
    found = model.assess(X * rng.choice([1, 1e30]))
    assert_allclose(found.probabilities.sum(axis=1), 1)
    assert ((found.typicality >= 0) & (found.typicality <= 1)).all()


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_repeated_rows_do_not_make_it_trust_its_memory(rng, jitter):
    X, y = rng.normal(size=(600, 4)), rng.integers(2, size=600)
    subjects = np.repeat(np.arange(100), 3)
    repeated = X[subjects] + jitter * rng.normal(size=(300, 4))
    model = BayesClassifier().fit(repeated, y[subjects], groups=subjects if jitter else None)
    assert np.abs(model.predict_proba(X[100:]) - 0.5).mean() < 0.12


def test_coarse_measurements_are_not_taken_for_copies(rng):
    assert copied_rows(rng.integers(5, size=(500, 4)).astype(float), rng.integers(2, size=500)) is None


def test_a_small_sample_that_happens_to_have_no_overlap_gives_no_certainty(rng):
    y = np.arange(50) % 2
    x = 3.0 * y + rng.normal(size=50).clip(-1.3, 1.3)
    # Unit Gaussians three apart give a row at 2 a probability of only 0.82.
    assert 0.5 < BayesClassifier().fit(x[:, None], y).predict_proba([[2.0]])[0, 1] < 0.995
