"""The compiled loops against slow references."""

from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression

from hullbayes.families import Boosting, GaussianDensities, Logistic, TrainingSet
from hullbayes.families.elliptical import Ellipsoids
from hullbayes.families.factor import FactorDensities
from hullbayes.families.trees import Trees
from hullbayes.families.warp import Warp


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("d", [1, 3, 8, 9, 20, 40])
def test_marginals_match_scipy_whatever_the_batch(d, pooled):
    rng = np.random.default_rng(d)
    means, roots = rng.normal(size=(6, d)), rng.normal(size=(6, d, d + 2)) * rng.uniform(0.1, 10, (d, 1))
    covariances = (roots @ roots.mT)[[0, 0, 0, 0, 0, 0] if pooled else slice(None)]
    values = rng.normal(size=(700, d))
    values[300:][rng.random((400, d)) < rng.random((400, 1))] = np.nan
    first = rng.integers(4, size=len(values)) * (np.arange(len(values)) >= 300)
    ellipsoids = Ellipsoids(means, covariances)
    found = ellipsoids.measure(values, first, 3).log_density()
    for row in range(0, len(values), 7):
        seen, second = ~np.isnan(values[row]), first[row] + 1
        marginal = means[second][seen], covariances[second][np.ix_(seen, seen)]
        expected = multivariate_normal.logpdf(values[row, seen], *marginal) if seen.any() else 0
        assert found[row, 1] == pytest.approx(expected, rel=1e-8)
        assert ellipsoids.measure(values[[row]]).log_density()[0, second] == pytest.approx(
            found[row, 1], rel=1e-12
        )


@pytest.mark.parametrize(("d", "gap_rate"), [(1, 0), (4, 0), (4, 0.4), (20, 0.5), (90, 0)])
def test_the_e_step_matches_the_regression_of_each_rows_gaps(d, gap_rate):
    rng = np.random.default_rng(d)
    means, roots = rng.normal(size=(3, d)), rng.normal(size=(3, d, 2 * d))
    covariances, values = roots @ roots.mT, rng.normal(size=(250, d))
    values[rng.random(values.shape) < gap_rate] = np.nan
    components, weights = 2 * (rng.random(250) < 0.1), rng.random(250)
    expected, offsets = np.zeros((3, d + 1, d + 1)), np.empty(values.shape)
    for row, (component, seen) in enumerate(zip(components, ~np.isnan(values), strict=True)):
        covariance, known = covariances[component], (values[row] - means[component])[seen]
        precision = np.linalg.inv(covariance[np.ix_(seen, seen)])
        offsets[row] = covariance[:, seen] @ precision @ known
        lifted, share = np.append(offsets[row], 1), (5 + seen.sum()) / (5 + known @ precision @ known)
        unexplained = covariance - covariance[:, seen] @ precision @ covariance[seen]
        expected[component] += weights[row] * (share * np.outer(lifted, lifted) + np.pad(unexplained, (0, 1)))
    ellipsoids = Ellipsoids(means, covariances)
    totals, sums, scatters = ellipsoids.expected_sums(values, components, weights, 5)
    np.testing.assert_allclose(np.column_stack([sums, totals]), expected[:, -1], atol=1e-8)
    np.testing.assert_allclose(scatters, expected[:, :-1, :-1], atol=1e-8)
    in_first = components == 0
    np.testing.assert_allclose(ellipsoids.conditional_means(values[in_first]), offsets[in_first], atol=1e-8)


def test_a_warp_interpolates_as_numpy_does():
    rng = np.random.default_rng(0)
    knots = (np.array([-1.0, 0, 0, 2]), np.sort(rng.normal(size=27)))
    images = (np.array([-3.0, 1, 1, 2]), np.sort(rng.normal(size=27)))
    values = np.vstack([3 * rng.normal(size=(500, 2)), [[0, np.nan], [2, knots[1][0]], [1e100, -1e100]]])
    expected = [np.interp(*column) for column in zip(values.T, knots, images, strict=True)]
    np.testing.assert_allclose(Warp(knots, images)(values).T, expected, atol=1e-14)


def test_rows_dealt_down_the_trees_reach_the_leaves_of_a_plain_walk():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=200), rng.integers(4, size=200)])
    labels = ((values[:, 0] > 0) ^ (values[:, 1] == 2)).astype(np.int64)
    trees = Trees().fit(TrainingSet(values, labels, 2, (0, 4)))

    def leaf(node, row):
        while (column := trees.columns[node]) >= 0:
            threshold = trees.thresholds[node]
            node = trees.children[node] + (row[column] == threshold if column else row[column] > threshold)
        return node

    chances = [
        trees.probabilities[[leaf(root, row) for root in trees.roots]].mean(axis=0) for row in values[:30]
    ]
    np.testing.assert_allclose(np.exp(trees.log_density(values[:30])), chances / trees.shares + 0.003)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosted_arrays_give_lightgbms_scores_and_average_over_a_gap(n_classes, monkeypatch):
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.normal(size=(600, 2)).round(1), rng.integers(4, size=600)])
    labels = (np.digitize(values[:, 0] + rng.normal(size=600), [-0.5, 0.5]) + (values[:, 2] == 2)) % n_classes
    seen, dataset, train = {}, lightgbm.Dataset, lightgbm.train
    monkeypatch.setattr(
        lightgbm, "Dataset", lambda table, *a, **k: dataset(seen.setdefault("X", table), *a, **k)
    )
    monkeypatch.setattr(lightgbm, "train", lambda *a, **k: seen.setdefault("model", train(*a, **k)))
    trees = Boosting().fit(TrainingSet(values, labels, n_classes, (0, 0, 4)))
    expected = seen["model"].predict(seen["X"]).reshape(600, -1)
    found = softmax(trees.log_density(values) + np.log(np.bincount(labels)), axis=1)
    np.testing.assert_allclose(found[:, -expected.shape[1] :], expected, atol=1e-4)
    # With every column that the trees use missing, their score is its mean over the training rows.
    blank = replace(trees, n_levels=(0, 0, 4, 0)).log_density(np.array([[np.nan, np.nan, np.nan, 0]]))
    np.testing.assert_allclose(blank[0], trees.log_density(values).mean(axis=0), atol=1e-4)


def test_factor_densities_match_the_full_covariance():
    rng = np.random.default_rng(0)
    means, scales, loadings = rng.normal(size=(3, 12)), rng.uniform(0.1, 10, 12), rng.normal(size=(12, 4))
    covariance = (np.eye(12) + loadings @ loadings.T) * np.outer(scales, scales)
    factor, full = (
        FactorDensities(means, scales, loadings),
        GaussianDensities(means, np.array([covariance] * 3)),
    )
    values = np.where(rng.random((50, 12)) < rng.random((50, 1)), np.nan, rng.normal(size=(50, 12)))
    np.testing.assert_allclose(factor.log_density(values), full.log_density(values), atol=1e-8)
    np.testing.assert_allclose(
        factor.conditional_offsets(values), full.conditional_offsets(values), atol=1e-8
    )


@pytest.mark.parametrize(("n_rows", "n_columns"), [(200, 4), (30, 50)])
def test_logistic_regression_matches_scikit_learn_and_its_own_refits(n_rows, n_columns):
    rng = np.random.default_rng(0)
    labels = np.arange(n_rows) % 2
    values = rng.normal(size=(n_rows, n_columns)) + 0.4 * labels[:, None]
    fitted, held_out = Logistic(0.5).cross_fit(TrainingSet(values, labels, 2), np.arange(n_rows))
    terms = fitted.terms(values)[:, :-1]

    def peer(rows):
        return LogisticRegression(C=0.25).fit(terms[rows], labels[rows]).decision_function(terms)

    np.testing.assert_allclose(fitted.log_density(values)[:, 1], peer(slice(None)), atol=0.02)
    refitted = [peer(np.arange(n_rows) != row)[row] for row in range(10)]
    np.testing.assert_allclose(held_out[:10, 1], refitted, atol=0.15)
