"""Which families and columns the blend uses, and what it says of them."""

import builtins
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.calibration import SURE, calls, gaussians
from hullbayes import BayesClassifier, HullClassifier, InputError, load, save
from hullbayes.classifiers.blend import candidates
from hullbayes.classifiers.blend.screening import screen
from hullbayes.errors import InputWarning
from hullbayes.families import NAMED, Densities, Family, TrainingSet, register
from hullbayes.families.composition import find_parts, log_ratios


@register("test.ring-densities")
@dataclass(frozen=True, eq=False)
class RingDensities(Densities):
    radii: np.ndarray
    n_columns: int

    relative = True

    @property
    def shape(self):
        return len(self.radii), self.n_columns

    def log_density(self, values):
        return np.nan_to_num(-50 * (np.linalg.norm(values, axis=1, keepdims=True) - self.radii) ** 2)


@register("test.ring")
@dataclass(frozen=True)
class Ring(Family):
    def fit(self, training):
        radii = [np.linalg.norm(rows, axis=1).mean() for rows in training.by_class()]
        return RingDensities(np.array(radii), training.values.shape[1])


def shells(n, rng):
    y, directions = np.arange(n) % 2, rng.normal(size=(n, 8))
    radii = 3 + 0.4 * y + 0.1 * rng.normal(size=n)
    return directions * (radii / np.linalg.norm(directions, axis=1))[:, None], y


@pytest.mark.parametrize("others", [["gaussian", "trees"], ["auto"]])
def test_a_users_family_joins_the_blend_earns_the_weight_and_is_saved(others, rng, tmp_path):
    model, (queries, truth) = BayesClassifier([*others, Ring()]).fit(*shells(200, rng)), shells(500, rng)
    assert next(iter(model.family_weights_)) == "ring"
    assert model.score(queries, truth) > 0.95
    save(model, tmp_path / "model.hb")
    assert_array_equal(load(tmp_path / "model.hb").predict_proba(queries), model.predict_proba(queries))


def test_a_list_of_numeric_families_still_uses_the_categories(rng):
    y = np.arange(200) % 2
    X = pd.DataFrame({"size": rng.normal(size=200), "colour": np.array(["red", "blue"])[y]})
    assert BayesClassifier(["gaussian", "student"]).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("family", "message"),
    [([], "names no family"), (["categorical"], "None of the listed"), (["trees", "tres"], "Did you mean")],
)
def test_a_bad_list_is_refused(family, message, rng):
    with pytest.raises(InputError, match=message):
        BayesClassifier(family).fit(*shells(20, rng))


@pytest.mark.parametrize(("n_rows", "n_columns"), [(100, 4), (2500, 4), (100, 40), (100, 80)])
def test_every_candidate_can_be_chosen_by_its_name(n_rows, n_columns, rng):
    values = np.column_stack([rng.dirichlet(np.ones(n_columns), n_rows), rng.integers(2, size=n_rows)])
    training = TrainingSet(values, np.arange(n_rows) % 2, 2, (0,) * n_columns + (2,))
    everything = np.ones(n_columns + 1, bool)
    tried = candidates.usual_candidates(training, everything, everything, everything, 0)
    names = {candidate.prefix + family.name for candidate in tried for family in candidate.families}
    assert {name: NAMED[name].name for name in names} == {name: name for name in names}


def test_the_hull_classifier_says_when_it_kept_no_hull(rng):
    y = np.arange(600) % 2
    assert HullClassifier().fit(rng.laplace(size=(600, 2)) + y[:, None], y).family_weights_ == {
        "student": 1.0
    }
    assert HullClassifier().fit(rng.random((600, 2)) + y[:, None] / 2, y).family_weights_ == {"hull": 1.0}


def test_without_openmp_the_default_goes_on_and_says_what_to_install(monkeypatch, rng):
    def broken(name, *arguments, real=builtins.__import__, **keywords):
        if name == "lightgbm":
            raise OSError("libomp.dylib not loaded")
        return real(name, *arguments, **keywords)

    monkeypatch.setattr(builtins, "__import__", broken)
    monkeypatch.setattr(candidates, "_can_boost", candidates._can_boost.__wrapped__)
    with pytest.warns(InputWarning, match="without boosting.*brew install libomp"):
        assert "boosting" not in BayesClassifier().fit(*shells(60, rng)).family_weights_
    with pytest.raises(InputError, match="libgomp1"):
        BayesClassifier("boosting").fit(*shells(60, rng))


@pytest.mark.parametrize("signal", ["shift", "spread", "correlated pair", "interaction", "category"])
def test_screening_keeps_what_matters_and_little_noise(signal, rng):
    X, y, n_levels = rng.normal(size=(300, 102)), np.arange(300) % 2, np.zeros(102, int)
    match signal:
        case "shift":
            X[:, :2] += y[:, None]
        case "spread":
            X[:, :2] *= 1 + y[:, None]
        case "correlated pair":
            X[:, 1] = X[:, 0] + 0.05 * (X[:, 1] + 2 * y)
        case "interaction":
            y = (X[:, 0] * X[:, 1] > 0).astype(int)
        case "category":
            X[:, :2], n_levels[:2] = (X[:, :2] + y[:, None] > 0.5), 2
    kept = screen(TrainingSet(X, y, 2, tuple(n_levels))).kept
    assert kept[:2].all()
    assert kept.sum() <= 5


def test_a_hundred_columns_of_noise_cost_little(rng):
    y = np.arange(1200) % 2
    X = rng.normal(size=(1200, 103))
    X[:, 1:3] = 4 * X[:, :1] + X[:, 1:3] + np.outer(y, [2, -2])
    plain, noisy = (
        np.mean((BayesClassifier().fit(rows[:200], y[:200]).predict_proba(rows[200:])[:, 1] - y[200:]) ** 2)
        for rows in (X[:, :3], X)
    )
    assert noisy < 1.25 * plain


def test_many_weak_columns_add_up_beside_a_strong_one(rng):
    y = np.arange(1300) % 2
    X = rng.normal(size=(1300, 101)) + np.outer(y, [1.2, *[0.2] * 100])
    # The strong column alone gets 73%.
    assert BayesClassifier().fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.78


def test_a_table_too_wide_for_full_covariances_is_learnt_with_gaps(rng):
    y = np.arange(300) % 5
    X = 3 * rng.normal(size=(300, 4)) @ rng.normal(size=(4, 900)) + rng.normal(size=(300, 900))
    X += 0.5 * rng.normal(size=(5, 900))[y]
    X[60:][rng.random((240, 900)) < 0.2] = np.nan
    assert BayesClassifier().fit(X[:60], y[:60]).score(X[60:], y[60:]) > 0.95
    with pytest.raises(InputError, match="or the default model"):
        BayesClassifier("gaussian").fit(X[:60], y[:60])


def test_parts_of_a_whole_are_found_among_other_columns_despite_rounding_and_gaps(rng):
    parts = (100 * rng.dirichlet([20, 10, 5, 2], 150)).round(1)
    others = rng.gamma(3, [0.5, 50, 3], (150, 3))
    values = np.column_stack([others[:, 0], parts[:, :2], others[:, 1:] + parts[:, :1], parts[:, 2:]])
    values[rng.random(values.shape) < 0.05] = np.nan
    labels = np.arange(150) % 2
    assert find_parts(TrainingSet(values, labels, 2)).tolist() == [1, 2, 5, 6]
    assert not find_parts(TrainingSet(rng.normal(100, 1, (150, 6)), labels, 2)).size


def test_log_ratios_ignore_the_total_and_recover_a_lost_divisor(rng):
    parts = rng.dirichlet([30, 10, 5], 50)
    transform = log_ratios(TrainingSet(parts, np.arange(50) % 2, 2))
    expected = np.log(parts[:, 1:] / parts[:, :1])
    assert_allclose(transform(100 * parts), expected)
    assert_allclose(transform(parts * [np.nan, 1, 1]), expected)


def test_classes_that_differ_in_a_ratio_of_parts_give_log_ratios_the_weight(rng):
    y = np.arange(1200) % 2
    logs = 2 * rng.normal(size=(1200, 4))
    logs[:, 1] = logs[:, 0] + 0.1 * (rng.normal(size=1200) + 4 * y)
    X = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    model = BayesClassifier().fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.96
    bells = [name for name in model.family_weights_ if name.endswith(("gaussian", "student"))]
    assert bells[0].startswith("log-ratio")
    assert "sum to about 1," in model.rule_.scorer.notes("abcd", model.classes_)[0]


@pytest.mark.slow
@pytest.mark.parametrize(("n_rows", "n_columns"), [(10, 5), (20, 30), (20, 100), (100, 10)])
def test_calls_that_claim_near_certainty_are_right(n_rows, n_columns, rng):
    models = [BayesClassifier().fit(*gaussians(n_rows, n_columns, rng, False)) for _ in range(15)]
    stated, right = np.vstack([calls(model, *gaussians(500, n_columns, rng, False)) for model in models]).T
    assert np.sum((stated > SURE) * (1 - right)) <= 0.01 * np.sum(stated > SURE)
    assert stated.mean() == pytest.approx(right.mean(), abs=0.1)


def test_one_row_of_a_class_is_no_ground_for_ruling_it_out(rng):
    X, y = rng.normal(size=(20, 5)), np.arange(20) == 0
    assert BayesClassifier().fit(X + 4 * y[:, None], y).predict_proba(X).max() < SURE


def test_rows_with_one_measurement_get_no_more_confidence_than_they_earn(rng):
    # As with crabs: size swamps each measurement, and only their ratios part the classes.
    y = np.arange(3200) % 2
    X = 6 * rng.normal(size=(3200, 1)) + 0.4 * rng.normal(size=(3200, 5)) + np.outer(y, [3, 2, 4, 1, 3])
    single = np.where(rng.integers(5, size=(3200, 1)) == np.arange(5), X, np.nan)
    models = [BayesClassifier().fit(X[start : start + 200], y[:200]) for start in (0, 200, 400, 600)]
    stated, right = np.vstack([calls(model, single[800:], y[800:]) for model in models]).mean(axis=0)
    assert stated == pytest.approx(right, abs=0.03)
