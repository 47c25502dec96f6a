"""What every family must satisfy. A new family joins by entering NAMED or FAMILIES."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax

from hullbayes.classifiers.blend.candidates import ELLIPTICAL
from hullbayes.families import NAMED, Factor, Gamma, Gaussian, TrainingSet, Transformed, fit_any_columns
from hullbayes.storable import KINDS

FAMILIES = (
    NAMED
    | {f"variant {place}": family for place, family in enumerate(dict(ELLIPTICAL))}
    | {
        "lda": Gaussian("pooled", 0),
        "qda": Gaussian("separate", 0),
        "shrunk qda": Gaussian("separate"),
        "gamma of known shape": Gamma(3),
        "no factors": Factor(0),
        "normal scores": Transformed(ELLIPTICAL[0][0], "normal scores"),
    }
)
DISCRETE = {"poisson": np.arange(80.0), "bernoulli": np.arange(2.0), "categorical": np.arange(2.0)}
SAMPLED = ["gaussian", "student", "factor", "mixture", "categorical", "location"]
SAMPLED += ["exponential", "gamma", "rayleigh", "poisson", "bernoulli"]


@pytest.fixture(params=FAMILIES)
def name(request):
    return request.param


def rows(name, n=120, d=2, gaps=0.15, seed=0):
    """Two classes within the family's support."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % 2
    if name in ("bernoulli", "categorical"):
        values = (rng.random((n, d)) < 0.15 + 0.7 * labels[:, None]).astype(float)
    elif name == "poisson":
        values = rng.poisson(2 + 5 * labels[:, None], (n, d)).astype(float)
    else:
        values = rng.gamma(6, (1 + 1.5 * labels[:, None]) / 6, (n, d))
    return np.where(rng.random((n, d)) < gaps, np.nan, values), labels


def training_set(name, values, labels):
    return TrainingSet(values, labels, 2, (2 * (name == "categorical"),) * values.shape[1])


def fit(name, values, labels):
    return FAMILIES[name].fit(training_set(name, values, labels))


def test_it_separates_the_classes_with_gaps_on_both_sides(name):
    densities = fit(name, *rows(name, d=3))
    values, labels = rows(name, 500, d=3, seed=1)
    assert densities.shape == (2, 3)
    assert (densities.log_density(values).argmax(axis=1) == labels).mean() > 0.8


def test_an_empty_row_says_nothing(name):
    assert_allclose(fit(name, *rows(name)).log_density(np.full((1, 2), np.nan)), 0, atol=1e-12)


def test_a_gap_is_the_integral_over_its_column_and_the_whole_is_one(name):
    densities = fit(name, *rows(name, gaps=0))
    if densities.relative:
        # Only ratios are defined, so the most that can be asked is that the posterior averages to the prior.
        values, labels = rows(name, 2000, gaps=0.3, seed=1)
        mean_probability = softmax(densities.log_density(values), axis=1)[:, 1].mean()
        assert mean_probability == pytest.approx(labels.mean(), abs=0.05)
        return
    grid = DISCRETE.get(name, np.arange(-30, 50, 0.01) + 0.005)
    step, gaps = grid[1] - grid[0], np.full(len(grid), np.nan)
    along = np.exp(densities.log_density(np.column_stack([np.ones(len(grid)), grid])))
    assert_allclose(along.sum(axis=0) * step, np.exp(densities.log_density(np.array([[1, np.nan]]))[0]), 0.05)
    assert_allclose(np.exp(densities.log_density(np.column_stack([grid, gaps]))).sum(axis=0) * step, 1, 0.02)


def test_rows_are_scored_alone_and_left_unchanged(name):
    densities, values = fit(name, *rows(name, d=3)), rows(name, 30, d=3, gaps=0.4, seed=1)[0]
    values.flags.writeable = False
    singly = np.vstack([densities.log_density(row[None]) for row in values])
    assert_allclose(densities.log_density(values), singly, rtol=1e-9, atol=1e-9)


def test_fits_are_reproducible_and_can_be_stored(name):
    values, labels = rows(name)
    densities = fit(name, values, labels)
    assert {type(densities), type(FAMILIES[name])} <= set(KINDS.values())
    copy = pickle.loads(pickle.dumps(fit(name, values, labels)))
    assert_array_equal(copy.log_density(values), densities.log_density(values))


@pytest.mark.parametrize("name", [name for name in FAMILIES if name not in DISCRETE])
def test_units_do_not_matter(name):
    (values, labels), queries = rows(name, d=3), rows(name, 40, d=3, seed=1)[0]
    units = np.array([1e-9, 3.0, 1e9])
    plain = softmax(fit(name, values, labels).log_density(queries), axis=1)
    assert_allclose(
        softmax(fit(name, values * units, labels).log_density(queries * units), axis=1), plain, atol=1e-4
    )


@pytest.mark.parametrize(
    "trouble",
    [
        "empty class",
        "one row",
        "two rows in all",
        "unobserved in a class",
        "never observed",
        "constant",
        "copy",
        "wide",
    ],
)
def test_awkward_training_sets_have_finite_answers(name, trouble):
    values, labels = rows(name, 12 if trouble == "wide" else 60, d=20 if trouble == "wide" else 3)
    queries = rows(name, 20, d=values.shape[1], seed=1)[0]
    match trouble:
        case "empty class":
            labels[:] = 0
        case "one row":
            labels[:] = np.arange(len(labels)) == 1
        case "two rows in all":
            values, labels = values[:2], labels[:2]
        case "unobserved in a class":
            values[labels == 1, 0] = np.nan
        case "never observed":
            values[:, 0] = np.nan
        case "constant":
            values[:, 0] = 1
        case "copy":
            values[:, 0] = values[:, 1]
    assert np.isfinite(fit(name, values, labels).log_density(queries)).all()


def test_held_out_scores_do_not_know_their_own_labels(name):
    values, _ = rows(name, 200, d=4, gaps=0.1)
    accuracies = []
    for seed in range(3):
        labels = np.random.default_rng(seed).permutation(200) % 2
        training = training_set(name, values, labels)
        _, held_out = FAMILIES[name].cross_fit(training, training.folds(5))
        accuracies.append((held_out.argmax(axis=1) == labels).mean())
    assert np.mean(accuracies) < 0.57


def test_held_out_scores_take_added_gaps_and_any_choice_of_rows(name):
    training = training_set(name, *rows(name, d=3))
    _, held_out = FAMILIES[name].hold_out(training, training.folds(3))
    hidden, everyone, some = training.values * [1, np.nan, 1], np.arange(120), np.array([77, 3, 3, 40])
    scores = held_out(hidden, everyone)
    assert (scores.argmax(axis=1) == training.labels).mean() > 0.7
    assert_allclose(held_out(hidden[some], some), scores[some], atol=1e-9)


def test_categorical_columns_count_and_an_unseen_level_is_a_gap(name):
    values, labels = rows(name, 200)
    values[:, 1] = np.where(np.arange(200) % 10 < 2, 2, labels)
    values[::17, 1] = np.nan
    densities = fit_any_columns(FAMILIES[name], TrainingSet(values, labels, 2, n_levels=(0, 3)))
    first, second, unseen, gap = densities.log_density(
        np.array([[np.nan, 0], [np.nan, 1], [1, 3], [1, np.nan]])
    )
    assert (first.argmax(), second.argmax()) == (0, 1)
    assert_allclose(unseen, gap)


@pytest.mark.parametrize("name", SAMPLED)
def test_samples_follow_the_density(name):
    densities = fit(name, *rows(name))
    grid = DISCRETE.get(name, np.arange(-30, 50, 0.01) + 0.005)
    masses = np.exp(densities.log_density(np.column_stack([grid, grid * np.nan]))[:, 1]) * (grid[1] - grid[0])
    draws = np.sort(densities.sample(1, 5000, np.random.default_rng(0))[:, 0])
    assert np.abs(draws.searchsorted(grid, "right") / 5000 - masses.cumsum()).max() < 0.03
