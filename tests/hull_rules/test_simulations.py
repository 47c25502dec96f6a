"""What the paper proves, what it does not, and what the calibrated rule makes of both."""

import numpy as np
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from benchmarks.convex_classes import ConvexProblem, Shape, regret
from hullbayes import Hull, HullClassifier


def error(model, X, y):
    return np.mean(model.predict(X) != y)


@pytest.mark.parametrize(("name", "d"), [("ball", 2), ("cube", 2), ("cube", 3), ("simplex", 3)])
def test_the_hull_converges_in_hausdorff_distance_and_volume(name, d):
    shape, rng = Shape.named(name, d), np.random.default_rng(0)
    # The hull lies within the shape, so the farthest point from it is an extreme point of the shape.
    if name == "ball":
        angles = np.linspace(0, 2 * np.pi, 5000)
        extremes = np.column_stack([np.cos(angles), np.sin(angles)])
    else:
        corners = 2.0 * np.indices([2] * d).reshape(d, -1).T - 1
        extremes = corners[shape.contains(corners)]
    hulls = [Hull(shape.sample(n, rng)) for n in (50, 1500, 50_000)]
    distances = np.array([hull.distance(extremes).max() for hull in hulls])
    shortfalls = np.array([1 - hull.volume / shape.volume for hull in hulls])
    assert (distances[1:] < 0.7 * distances[:-1]).all()
    assert (shortfalls[1:] < 0.3 * shortfalls[:-1]).all()
    assert distances[-1] < 0.15
    assert 0 < shortfalls[-1] < 0.02


@pytest.mark.parametrize("rule", ["published", "calibrated"])
def test_on_complete_data_the_error_nears_the_oracle_rule(rule, triangles):
    X, y = triangles(40_000, seed=1, prior=0.6, missing=0)
    # Equation (3.4): the areas are equal, so class 1 takes its whole triangle.
    oracle = np.mean((X[:, 1] < X[:, 0]) != y)
    assert oracle == pytest.approx(0.2, abs=0.01)
    excess = [
        np.mean([error(HullClassifier(rule).fit(*triangles(n, seed, 0.6, 0)), X, y) for seed in range(3)])
        - oracle
        for n in (40, 4000)
    ]
    assert abs(excess[1]) < 0.002 < excess[0]


@pytest.mark.parametrize("n", [200, 8000])
def test_with_gaps_at_random_only_the_calibrated_rule_nears_the_bayes_error(n, triangles):
    X, y = triangles(4000, seed=99, missing=1)
    bayes = np.mean((X[:, 0] > 0.5) != y)
    assert bayes == pytest.approx(0.25, abs=0.02)
    samples = [triangles(n, seed) for seed in range(4)]
    assert np.mean([error(HullClassifier().fit(*sample), X, y) for sample in samples]) < bayes + 0.012
    assert (
        np.mean([error(HullClassifier("published").fit(*sample), X, y) for sample in samples]) > bayes + 0.1
    )


def test_with_uniform_shadows_only_the_calibrated_rule_nears_the_bayes_error(triangles):
    X, y = triangles(4000, seed=99, prior=0.6, missing=1, uniform_shadows=True)
    bayes = np.mean(y != 1)
    assert bayes == pytest.approx(0.4, abs=0.02)
    for seed in range(2):
        sample = triangles(8000, seed, prior=0.6, uniform_shadows=True)
        calibrated = HullClassifier().fit(*sample)
        assert error(calibrated, X, y) < bayes + 0.005
        assert np.abs(calibrated.predict_proba(X)[:, 1] - 0.6).mean() < 0.03
        assert error(HullClassifier("published").fit(*sample), X, y) > bayes + 0.03


def test_outside_both_hulls_only_the_published_rule_holds_a_larger_prior_against_a_class():
    rng, ball = np.random.default_rng(0), Shape.named("ball", 5)

    def sample(n):
        y = (rng.random(n) < 0.15).astype(int)
        return ball.sample(n, rng) + np.outer(y, [0.9, 0, 0, 0, 0]), y

    training, test = sample(300), sample(3000)
    assert error(HullClassifier().fit(*training), *test) < 0.07
    assert error(HullClassifier("published").fit(*training), *test) > 0.2


@pytest.mark.parametrize("names", [("ball", "simplex"), ("cube", "dome")])
def test_the_calibrated_rule_is_calibrated_and_beats_qda_on_convex_classes(names):
    rng = np.random.default_rng(5)
    problem = ConvexProblem(names, 3, rng)
    training, (X, y) = problem.sample(1500, rng), problem.sample(10_000, rng)
    model, posterior = HullClassifier().fit(*training), problem.posterior(X)
    qda = make_pipeline(SimpleImputer(), QuadraticDiscriminantAnalysis()).fit(*training)
    assert regret(model.predict(X), posterior) < regret(qda.predict(X), posterior) / 4
    chances = model.predict_proba(X)[:, 1]
    bins = np.digitize(chances, [0.1, 0.5, 0.9])
    assert np.abs(np.bincount(bins, chances - y)).sum() / len(y) < 0.025


@pytest.mark.parametrize("damage", ["mistyped", "mislabelled"])
def test_a_few_bad_rows_do_not_wreck_the_calibrated_rule(damage):
    rng = np.random.default_rng(3)
    problem = ConvexProblem(("cube", "simplex"), 3, rng)
    (X, y), (X_test, _) = problem.sample(1500, rng), problem.sample(10_000, rng)
    if damage == "mistyped":
        X[:6, 0] *= 1000
        X[6:16, 1] = -999
    else:
        y[:10] = 1 - y[:10]
    assert regret(HullClassifier().fit(X, y).predict(X_test), problem.posterior(X_test)) < 0.012
