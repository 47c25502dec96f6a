import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier, load, save
from hullbayes.classifiers.typicality import Typicality, gross_slips
from hullbayes.classifiers.typicality.neighbours import Neighbours
from hullbayes.data.rows import Rows
from hullbayes.families import TrainingSet

SHAPES = {
    "normal": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(0, 0.7, size),
    "uniform": lambda rng, size: rng.random(size),
}


def flagged_share(shape, n, d, training_gaps, query_gaps, repeats):
    """How often ordinary new rows have a p-value of at most 0.05: in their own class, and overall."""
    shares = []
    for seed in range(repeats):
        rng = np.random.default_rng(seed)
        y = np.arange(2 * n + 400) % 2
        X = SHAPES[shape](rng, (len(y), d)) @ (np.eye(d) + 0.3) * (1 + y[:, None]) + y[:, None]
        X[rng.random(X.shape) < np.where(np.arange(len(y)) < 2 * n, training_gaps, query_gaps)[:, None]] = (
            np.nan
        )
        found = GaussianClassifier(informative_gaps=False).fit(X[: 2 * n], y[: 2 * n]).assess(X[2 * n :])
        shares.append([found.typicality[range(400), y[2 * n :]] <= 0.05, found.overall_typicality <= 0.05])
    return np.mean(shares, axis=(0, 2))


@pytest.mark.parametrize(
    "shape", [pytest.param(name, marks=[pytest.mark.slow] * (name != "skewed")) for name in SHAPES]
)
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
    shares = flagged_share(shape, n, d, training_gaps, query_gaps, 10 if n > 9 else 30)
    assert ((shares > 0.025) & (shares < 0.08)).all(), shares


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


@pytest.mark.slow
@pytest.mark.parametrize("n", [5, 10, 30])
def test_small_log_normal_classes_keep_the_rate(n):
    rng, shares = np.random.default_rng(n), []
    y = np.arange(3 * n + 150) % 3
    for _ in range(30):
        X = rng.lognormal(0.8 * y[:, None], 0.8, (len(y), 4))
        found = GaussianClassifier().fit(X[: 3 * n], y[: 3 * n]).typicality(X[3 * n :])
        shares.append(found[range(150), y[3 * n :]] <= 0.05)
    assert 0.025 < np.mean(shares) < 0.075


def test_an_unknown_class_is_caught_among_many_known_ones():
    rng = np.random.default_rng(0)
    y = np.arange(41 * 50) % 41
    X = 3 * rng.normal(size=(41, 8))[y] + rng.normal(size=(len(y), 8))
    trained = (y < 40) & (np.arange(len(y)) < 1200)
    rejected = GaussianClassifier().fit(X[trained], y[trained]).overall_typicality(X) <= 0.05
    assert 0.03 < rejected[~trained & (y < 40)].mean() < 0.07
    assert rejected[y == 40].mean() > 0.85


def test_overlapping_classes_do_not_silence_the_overall_test():
    X, y = np.random.default_rng(0).normal(size=(3000, 3)), np.arange(3000) % 30
    p_values = GaussianClassifier().fit(X[:900], y[:900]).overall_typicality(X[900:])
    assert_allclose([np.mean(p_values <= level) for level in (0.05, 0.2, 0.5)], [0.05, 0.2, 0.5], rtol=0.3)


@pytest.mark.parametrize(("n", "d", "share"), [(30, 2, 0.5), (200, 4, 0.2), (100, 12, 0.5), (3000, 3, 0.5)])
def test_the_hollow_between_two_lumps_is_flagged(n, d, share):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(2 * n, d)), np.arange(2 * n) // n
    X[:n, 0] += np.where(np.arange(n) < share * n, -17, 17)
    X[n:, 1] += 6
    rotation = np.linalg.qr(rng.normal(size=(d, d)))[0]
    found = GaussianClassifier().fit(X @ rotation, y).assess(np.outer([0, -17, 17], rotation[0]))
    assert found.typicality[0, 0] < 0.02
    assert (found.typicality[1:, 0] > 0.3).all()


def test_a_composition_that_misses_its_total_is_flagged():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = np.array([100 * rng.dirichlet([20, 10 + 5 * label, 8, 5, 3]) for label in y]).round(2)
    model = GaussianClassifier().fit(X[:200], y[:200])
    assert (model.overall_typicality(X[200:]) <= 0.05).mean() < 0.1
    assert (model.typicality(0.995 * X[200:]) <= 0.05).all()


def test_typos_neither_hide_each_other_nor_blunt_the_test():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    X = rng.normal(20, 1, (400, 4)) + np.outer(y, [4, 0, 0, 0])
    typos = rng.random(X.shape) < 0.025
    X[typos] *= rng.choice([0.1, 10], typos.sum())
    assert_array_equal(gross_slips(TrainingSet(X, y, 2)), typos)
    model, new = GaussianClassifier().fit(X, y), rng.normal(20, 1, (300, 4))
    assert (model.overall_typicality(new) <= 0.05).mean() < 0.1
    new[:, 1] = 25
    assert (model.typicality(new)[:, 0] <= 0.05).mean() > 0.95


def test_skewed_and_mostly_zero_columns_hold_no_slips():
    rng = np.random.default_rng(0)
    X = np.column_stack(
        [rng.lognormal(0, 1.5, (300, 5)), rng.exponential(size=300) * (rng.random(300) < 0.05)]
    )
    assert not gross_slips(TrainingSet(X, np.arange(300) % 3, 3)).any()


def test_a_class_that_never_has_a_column_is_judged_on_the_others(penguins):
    X, y = penguins
    X, is_gentoo, rates = X.iloc[:, :4], (y == "Gentoo").to_numpy(), []
    lacking = X.mask(np.outer(is_gentoo, X.columns.str.startswith("Flipper")))
    for fold in range(3):
        tested = np.arange(len(y)) % 3 == fold
        found = GaussianClassifier().fit(lacking[~tested], y[~tested]).assess(X[tested & is_gentoo])
        rates.append([np.mean(found.typicality[:, 2] <= 0.05), np.mean(found.overall_typicality <= 0.05)])
    assert (np.mean(rates, axis=0) < 0.1).all()


def test_a_class_with_no_measurements_does_not_excuse_every_row():
    X = np.vstack([np.random.default_rng(0).normal(size=(20, 2)), np.full((3, 2), np.nan)])
    model = GaussianClassifier().fit(X, np.arange(23) >= 20)
    assert (model.overall_typicality([[0.0, 0], [9, 9]]) <= 0.05).tolist() == [False, True]


def test_many_heavy_tailed_columns_keep_the_rate():
    rng = np.random.default_rng(0)
    X = rng.standard_t(3, (700, 250)) + rng.normal(size=(700, 1))
    model = GaussianClassifier().fit(X[:200], np.arange(200) % 2)
    assert (model.overall_typicality(X[200:]) <= 0.05).mean() < 0.09
    assert (model.overall_typicality(2 * X[200:]) <= 0.05).mean() > 0.5


def test_repeated_measurements_do_not_make_new_subjects_look_strange():
    rng = np.random.default_rng(0)
    subjects = np.arange(200).repeat(4)
    X = rng.normal(size=(200, 5))[subjects] + 0.05 * rng.normal(size=(800, 5))
    model = GaussianClassifier().fit(X, subjects % 2, groups=subjects)
    assert 0.02 < (model.overall_typicality(rng.normal(size=(1000, 5))) <= 0.05).mean() < 0.09


def test_neighbours_are_those_of_the_marginal_metric():
    rng = np.random.default_rng(0)
    anchors, rows, roots = (
        rng.normal(size=(2, 12, 5)),
        rng.normal(size=(2, 30, 5)),
        rng.normal(size=(2, 5, 9)),
    )
    covariances, gaps = roots @ roots.mT, rng.random((30, 5)) < 0.4
    neighbours = Neighbours(anchors, np.linalg.inv(covariances)[None], np.array([5, 7]), np.arange(12))
    zeros, own = np.zeros(30, np.int64), np.arange(30) % 12
    found = neighbours.measure(np.where(gaps, np.nan, rows), zeros, zeros, 2, own)
    for row, seen in enumerate(~gaps):
        offsets = (anchors - rows[:, row, None])[:, :, seen]
        squared = (
            (offsets @ np.linalg.inv(covariances[:, seen][:, :, seen]) * offsets).sum(axis=2).mean(axis=0)
        )
        squared[own[row]] = np.inf
        assert_allclose(found[:, row], [np.sort(squared[:5])[1], np.sort(squared[5:])[1]], atol=1e-9)


def test_a_loaded_model_fits_nothing(penguins, tmp_path, monkeypatch):
    X, y = penguins
    save(model := GaussianClassifier().fit(X, y), tmp_path / "model.hb")
    monkeypatch.delattr(Typicality, "fit")
    assert_array_equal(load(tmp_path / "model.hb").typicality(X), model.typicality(X))


@pytest.mark.slow
def test_five_hundred_classes_take_little_memory():
    rng, y = np.random.default_rng(0), np.arange(10_000) % 500
    X = 5 * rng.normal(size=(500, 4))[y] + rng.normal(size=(10_000, 4))
    GaussianClassifier().fit(X[::500], y[::500]).overall_typicality(X[:1])  # Compiles.
    tracemalloc.start()
    GaussianClassifier().fit(X, y).overall_typicality(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


def test_assessments_and_explanations_are_results(penguins):
    X, y = penguins
    model = GaussianClassifier().fit(X, y)
    found, why = model.assess(X), model.explain(X)
    frame = found.to_frame()
    assert frame.predicted.tolist() == model.predict(X).tolist()
    assert_allclose(frame.filter(regex="^p_"), np.exp(model.predict_log_proba(X)))
    assert_array_equal(frame.overall_typicality, model.overall_typicality(X))
    first_row = why.to_frame().query("row == 1")
    assert dict(zip(first_row.column, first_row.evidence, strict=True)) == dict(
        zip(X, why.evidence[1], strict=True)
    )
    for result in (found, why):
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["predicted"][0] == "Adelie"
        assert len(repr(result).splitlines()) < 20
        assert "<table>" in result._repr_html_()


def test_a_wild_row_in_a_class_too_small_to_screen_blunts_nothing():
    X, y = np.random.default_rng(0).normal(size=(103, 4)), np.arange(103) >= 100
    X[-1] *= 1e15
    found = GaussianClassifier().fit(X, y).typicality([[0.0, 0, 0, 0], 5 * np.sign(X[-1])])
    assert (found[:, 0] <= 0.05).tolist() == [False, True]


def test_a_second_mode_that_many_classes_share_is_no_slip():
    rng, y = np.random.default_rng(0), np.arange(500) % 10
    X = rng.normal(size=(500, 2))
    X[(np.arange(500) < 20) | (y == 9), 0] += 30
    X[100, 1] = 30
    assert np.argwhere(gross_slips(TrainingSet(X, y, 10))).tolist() == [[100, 1]]


def test_a_sample_of_a_wide_table_calibrates_scattered_gaps():
    rng, y = np.random.default_rng(0), (np.arange(4500) % 15 > 0).astype(int)
    X = rng.normal(size=(4500, 60)) + rng.normal(size=(4500, 1)) + y[:, None]
    X[2500:][rng.random((2000, 60)) < 0.08] = np.nan
    typicality = GaussianClassifier().fit(X[:2500], y[:2500]).rule_.typicality_model
    sampled, whole = (
        replace(typicality, most_shared_cells=cells).p_values(Rows.of(X[2500:])) for cells in (50_000, 10**9)
    )
    assert 0 < np.abs(sampled - whole).mean() < 0.03
    assert 0.02 < np.mean(sampled[range(2000), y[2500:]] <= 0.05) < 0.07
