from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm

from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier, load, save
from hullbayes.classifiers.censoring import Simulator, with_censored_drawn
from hullbayes.data.dataset import Dataset
from hullbayes.data.rows import Censoring

CASES = Path(__file__).with_name("cases")


def written(X, below=-np.inf, above=np.inf):
    """The values as a laboratory reports them."""
    below, above = np.broadcast_to(below, X.shape), np.broadcast_to(above, X.shape)
    cells = np.where(below > X, np.char.add("<", below.astype(str)), X.astype(object))
    return pd.DataFrame(np.where(above < X, np.char.add(">", above.astype(str)), cells)).add_prefix("x")


def trace_elements(n, seed=0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    return np.exp(rng.normal(size=(n, 3)) @ (0.5 * np.eye(3) + 0.15) + np.outer(y, [1.5, 0.5, 0])), y


@pytest.fixture(scope="module")
def sources():
    return pd.read_csv(CASES / "below_limit.csv")


@pytest.mark.parametrize("preset", [BayesClassifier, GaussianClassifier, HullClassifier])
def test_a_value_below_the_limit_is_evidence_and_an_empty_cell_is_not(sources, preset, tmp_path):
    model = preset().fit(sources[["Rb", "Sr"]], sources.source)
    new = pd.DataFrame({"Rb": 120, "Sr": ["<5", "<3", "BDL", "ND", "< LOD", "2.5", None]})
    found = model.assess(new)
    assert (found.probabilities[:-1, 0] > 0.97).all()
    assert found.probabilities[-1, 0] == pytest.approx(0.5, abs=0.12)
    assert (found.typicality[:-1, 0] > 0.2).all()
    assert (found.typicality[:-1, 1] < 0.02).all()
    save(model, tmp_path / "model.hb")
    assert load(tmp_path / "model.hb").assess(new).to_dict() == found.to_dict()


def test_the_simulator_finds_an_orthant_probability_and_stays_inside_it():
    covariance = np.array([[1, 0.5, 0.3, 0.2], [0.5, 1, 0.4, 0], [0.3, 0.4, 1, 0], [0.2, 0, 0, 1]])
    censoring = Censoring(np.array([[-1, 0, 1, 0]], np.int8), np.array([[0.3, np.nan, -0.2, np.nan]]))
    values = np.array([[np.nan, 1.0, np.nan, np.nan]])
    draws = Simulator.of(500, 4).draw(values, censoring, np.array([0]), np.zeros((1, 4)), covariance[None])
    given = multivariate_normal([0.5, -0.4], [[0.75, -0.1], [-0.1, 0.84]])
    assert np.exp(draws.log_chance[0]) == pytest.approx(given.cdf([0.3, 0.2]), abs=0.02)
    assert ((draws.values[0, :, 0] < 0.3) & (draws.values[0, :, 2] > -0.2)).all()
    assert np.isnan(draws.values[0, :, 3]).all()


@pytest.mark.parametrize(("cell", "chance"), [("<0.5", norm.cdf), (">0.5", norm.sf)])
def test_the_posterior_is_that_of_the_closed_form(cell, chance):
    y = np.arange(4000) % 2
    X = np.random.default_rng(0).normal(size=(4000, 2)) + np.outer(y, [1.5, 1])
    model = GaussianClassifier().fit(written(X, below=[-0.5, -np.inf], above=[2.5, np.inf]), y)
    likelihoods = chance(0.5, [0, 1.5]) * norm.pdf(0.8, [0, 1])
    found = model.predict_proba(pd.DataFrame({"x0": [cell], "x1": [0.8]}))
    assert_allclose(found[0], likelihoods / likelihoods.sum(), atol=0.04)


def test_training_recovers_each_class_when_limits_differ_by_row():
    X, y = trace_elements(2000)
    limits = np.random.default_rng(1).choice([0.5, 1, 2], (2000, 1))
    drawn = with_censored_drawn(Dataset.of(written(X, limits), y))[0].values
    assert ((drawn < limits) == (limits > X)).all()
    assert_allclose(drawn[limits <= X], X[limits <= X])
    for label in (0, 1):
        assert_allclose(*(np.median(np.log(v[y == label]), axis=0) for v in (drawn, X)), atol=0.1)
        assert_allclose(*(np.corrcoef(np.log(v[y == label]).T) for v in (drawn, X)), atol=0.15)


def test_a_column_that_is_always_below_its_limit_separates_nothing():
    y = np.arange(120) % 2
    X = pd.DataFrame({"a": np.random.default_rng(0).normal(size=120) + y, "Hg": "<0.05"})
    new = pd.DataFrame({"a": 0.5, "Hg": ["<0.05", "0.001", "0.04", "ND", "30"]})
    found = GaussianClassifier().fit(X, y).assess(new)
    assert_allclose(found.probabilities[:, 0], 0.5, atol=0.15)
    assert found.verdicts().tolist() == ["typical"] * 4 + ["resembles no class"]


@pytest.mark.parametrize("n_detected", [1, 3, 30])
def test_a_seldom_detected_column_keeps_its_width_and_does_not_overrule_the_others(n_detected):
    rng, y = np.random.default_rng(0), np.arange(600) % 3
    logs = rng.normal(size=600) * 0.6
    X = np.column_stack([rng.normal(size=600) + 6 * y, np.exp(logs - np.sort(logs)[-n_detected - 1] - 1e-3)])
    table = written(X, below=[-np.inf, 1.0])
    drawn = with_censored_drawn(Dataset.of(table, y))[0].values[:, 1]
    assert 0.3 < np.log(drawn + 0.1).std() < 0.9
    assert BayesClassifier().fit(table, y).score(table.assign(x1=1.5), y) > 0.9


@pytest.mark.parametrize(("in_training", "at_prediction"), [(0.2, 0.2), (0.2, 0.5), (0, 0.4), (0.5, 0)])
def test_typicality_keeps_its_rate(in_training, at_prediction):
    (X, y), (new, truth) = trace_elements(600), trace_elements(1000, seed=1)
    limits = np.quantile(np.vstack([X, new]), [in_training, at_prediction], axis=0)
    found = GaussianClassifier().fit(written(X, limits[0]), y).assess(written(new, limits[1]))
    assert 0.02 < np.mean(found.overall_typicality <= 0.05) < 0.08
    assert 0.02 < np.mean(found.typicality[range(1000), truth] <= 0.05) < 0.08


@pytest.mark.parametrize("cell", ["<0.05", "BDL", ">900"])
def test_a_major_part_beyond_its_limit_is_flagged_and_named(cell):
    X, y = trace_elements(300)
    X[:, 2] += 70
    table = written(X, [0.5, 0.5, 0.05])
    model, adulterated = GaussianClassifier().fit(table, y), table[:50].assign(x2=cell)
    assert (model.overall_typicality(adulterated) <= 0.05).mean() > 0.95
    if cell != "BDL":
        assert all(names[0] == "x2" for names in model.explain(adulterated).unusual())


def test_a_censored_value_drives_the_explanation(sources):
    model = GaussianClassifier().fit(sources[["Rb", "Sr"]], sources.source)
    found = model.explain(pd.DataFrame({"Rb": [120], "Sr": ["<5"]}))
    assert (found.drivers()[0][0], found.unusual()) == ("Sr", [()])
    assert found.evidence[0, 1] > 3


def test_rows_do_not_depend_on_their_batch():
    X, y = trace_elements(200)
    X[::7, 1] = np.nan
    table = written(X, 1.0).assign(site=np.where(y, "a", "b"))
    model = GaussianClassifier().fit(table, y)
    whole, alone = model.assess(table), [model.assess(table[row : row + 1]) for row in range(12)]
    assert_allclose([one.probabilities[0] for one in alone], whole.probabilities[:12], atol=1e-9)
    assert_allclose([one.overall_typicality[0] for one in alone], whole.overall_typicality[:12])


@pytest.mark.parametrize("family", ["poisson", "gamma"])
def test_draws_stay_within_what_a_family_can_produce(family):
    y = np.arange(300) % 2
    counts = 1.0 + np.random.default_rng(0).poisson(3 + 6 * y[:, None], (300, 2))
    model = BayesClassifier(family).fit(written(counts, 4.0), y)
    assert model.predict_proba(pd.DataFrame({"x0": ["<6"], "x1": ["<2.5"]}))[0, 0] > 0.95


@pytest.mark.parametrize("family", ["gaussian", "student", "kernel", "mixture"])
@pytest.mark.parametrize("side", [1, -1])
def test_one_detection_does_not_rule_out_a_class_that_seldom_has_any(family, side, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    logs = rng.normal(size=300)
    X = np.column_stack([rng.normal(size=300) + 8 * y, side * np.exp(logs - np.sort(logs)[-5] - 1e-3)])
    table = written(X, below=[-np.inf, 1.0]) if side > 0 else written(X, above=[np.inf, -1.0])
    save(BayesClassifier(family).fit(table, y), tmp_path / "model.hb")
    new = table[:60].assign(x1=side * np.geomspace(1.1, 30, 60))
    assert load(tmp_path / "model.hb").score(new, y[:60]) > 0.95


def test_a_marker_of_one_class_counts_as_much_as_the_training_rows_allow():
    rng, y = np.random.default_rng(0), np.arange(300) % 3
    X = np.column_stack([rng.normal(size=300) + 12 * (y == 2), rng.lognormal(2, 0.3, 300) * (y == 0)])
    model = GaussianClassifier().fit(written(X, below=[-np.inf, 1.0]), y)
    found = model.predict_proba(pd.DataFrame({"x0": [0.0, 0.0, 12.0], "x1": ["7", "<1", "7"]}))
    assert found.argmax(axis=1).tolist() == [0, 1, 2]
    assert_allclose(found[0, 1] / found[0, 0], 0.05 / 100.5, rtol=0.3)
