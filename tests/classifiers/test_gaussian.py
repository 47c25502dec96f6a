import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from hullbayes import GaussianClassifier

SETTINGS = [
    (covariance, shrinkage) for covariance in ("auto", "pooled", "separate") for shrinkage in ("auto", 0)
]


@pytest.mark.parametrize(
    ("covariance", "peer"),
    [("pooled", LinearDiscriminantAnalysis), ("separate", QuadraticDiscriminantAnalysis)],
)
def test_the_maximum_likelihood_divisor_matches_scikit_learn(covariance, peer):
    X, y = load_wine(return_X_y=True)
    ours = GaussianClassifier(covariance, 0, divisor="ml").fit(X, y)
    assert_allclose(ours.predict_proba(X), peer().fit(X, y).predict_proba(X), atol=1e-9)


@pytest.mark.parametrize("covariance", ["pooled", "separate"])
def test_no_shrinkage_is_the_textbook_rule(covariance):
    X, y = load_wine(return_X_y=True)
    counts, priors = np.bincount(y), np.array([0.2, 0.3, 0.5])
    covariances = [np.cov(X[y == label].T) for label in range(3)]
    if covariance == "pooled":
        covariances = [np.average(covariances, axis=0, weights=counts - 1)] * 3
    joint = priors * np.transpose(
        [stats.multivariate_normal(X[y == k].mean(0), covariances[k]).pdf(X) for k in range(3)]
    )
    found = GaussianClassifier(covariance, 0, priors=priors).fit(X, y).predict_proba(X)
    assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=1e-9)


def test_breast_cancer_needs_no_rescaling():
    X, y = load_breast_cancer(return_X_y=True)
    model = GaussianClassifier("separate", 0)
    assert_allclose(
        model.fit(X, y).predict_proba(X), model.fit(X * 1000, y).predict_proba(X * 1000), atol=1e-6
    )
    assert model.score(X * 1000, y) > 0.96


@pytest.mark.parametrize(("covariance", "shrinkage"), SETTINGS)
@pytest.mark.parametrize("extra", ["constant", "copy", "composition"])
def test_redundant_columns_do_no_harm(penguins, covariance, shrinkage, extra):
    X, y = penguins
    lengths = X.iloc[:, :3]
    added = {
        "constant": X.iloc[:, :1] * 0 + 7,
        "copy": lengths * 2.54,
        "composition": lengths.div(lengths.sum(axis=1), axis=0),
    }
    X = np.column_stack([X, added[extra]])
    assert GaussianClassifier(covariance, shrinkage).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.96


@pytest.mark.parametrize(("covariance", "shrinkage"), SETTINGS)
def test_a_column_constant_within_classes_separates_them(covariance, shrinkage):
    y = np.arange(60) % 2
    X = np.column_stack([y * 0.1, np.random.default_rng(0).normal(size=60)])
    assert GaussianClassifier(covariance, shrinkage).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("covariance", ["auto", "pooled", "separate"])
def test_fewer_rows_than_columns(covariance):
    y = np.arange(420) % 2
    X = np.random.default_rng(0).normal(size=(420, 40)) + 0.7 * y[:, None]
    assert GaussianClassifier(covariance).fit(X[:20], y[:20]).score(X[20:], y[20:]) > 0.9
