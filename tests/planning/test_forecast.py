import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import ndtr
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from hullbayes import GaussianClassifier, InputError
from hullbayes.planning import DoubleInverse, Mixture, Separate, expected_regret, forecast, plan

LDA = LinearDiscriminantAnalysis()


def bells(n, n_columns=12, distance=2.0, share=0.5, seed=0):
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < share).astype(int)
    return rng.normal(size=(n, n_columns)) + distance * y[:, None] / np.sqrt(n_columns), y


@pytest.fixture(scope="module")
def curve():
    return forecast(*bells(100, share=0.3), GaussianClassifier("pooled", 0))


def test_intervals_hold_the_exact_learning_curve(linear):
    scenario = linear(12, divisor="ml", estimate_priors=True)
    curves = [forecast(*bells(80, seed=seed), LDA) for seed in range(20)]
    for size in (80, 800):
        truth, risks = expected_regret(scenario, Mixture(size)).risk, [one.risk(size) for one in curves]
        assert np.mean([risk.low <= truth <= risk.high for risk in risks]) >= 0.8
        assert np.mean([risk.value for risk in risks]) == pytest.approx(truth, abs=0.03)


def test_two_rings_are_separable_by_the_default_model():
    rng, y = np.random.default_rng(0), np.arange(100) % 2
    angles = rng.uniform(0, 2 * np.pi, 100)
    X = (1 + 2 * y + rng.normal(0, 0.2, 100))[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    rings = forecast(X, y)
    assert rings.risk(1000).high < 0.08
    assert plan(rings, 0.02).is_answered


def test_categories_gaps_and_collinear_columns_are_planned():
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    agrees = np.where(rng.random(80) < 0.9, y, 1 - y)
    categories = pd.DataFrame(
        {"colour": np.array(["red", "blue"])[agrees], "site": rng.choice(["p", "q", None], 80)}
    )
    risk = forecast(categories, y).risk(800)
    assert risk.low < 0.1 < risk.high < 0.3
    x = rng.normal(size=80) + 2 * y
    collinear = np.column_stack([x, 2 * x, np.ones(80), np.where(rng.random(80) < 0.9, np.nan, x)])
    risk = forecast(collinear, y).risk(800)
    assert risk.low < ndtr(-1) < risk.high < 0.3


@pytest.mark.parametrize("y", [["a"], ["a"] * 5, ["a", "b"], ["a", "a", "b"], list("abcdef")])
def test_the_smallest_pilots_get_a_wide_answer(y):
    risk = forecast(np.arange(len(y), dtype=float)[:, None], y, GaussianClassifier()).risk(100)
    assert 0 <= risk.low <= risk.value <= risk.high <= 1
    assert risk.high - risk.low > 0.1


def test_costs_and_priors_set_the_risk():
    costs, priors = [[0.5, 1.5], [6, 0]], [0.8, 0.2]
    X, y = bells(1500, 2)
    # The best rule's log-likelihood ratio is known, so its cost on these very rows can be counted.
    called = (np.sqrt(2) * X.sum(axis=1) - 2 > np.log(0.8 / (0.2 * 6))).astype(int)
    best = priors @ (np.bincount(y, np.array(costs)[y, called]) / np.bincount(y))
    for classifier in (LDA, GaussianClassifier("pooled")):
        assert forecast(X, y, classifier, priors, costs).risk(1500).value == pytest.approx(best, abs=0.02)


def test_copied_rows_count_once():
    X, y = bells(30, 3)
    once, copied = forecast(X, y, LDA), forecast(X.repeat(6, axis=0), y.repeat(6), LDA)
    assert copied.to_dict() == once.to_dict()


def test_a_subjects_rows_are_held_out_together_and_counted_as_one():
    rng, subjects = np.random.default_rng(0), np.arange(180) // 3
    X, y = rng.normal(size=(60, 4))[subjects] + rng.normal(0, 0.05, (180, 4)), subjects % 2
    found = forecast(X, y, KNeighborsClassifier(), groups=subjects)
    assert found.risk(60).value > 0.4
    assert (found.size, found.in_hand.tolist()) == (60, [30, 30])
    assert "60 subjects in hand" in plan(found, 0.02).summary


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_pipeline_gets_the_users_own_frame_and_needs_no_probabilities(frame):
    y = np.arange(60) % 2
    X = frame({"noise": np.random.default_rng(0).normal(size=60), "kind": [["u", "v"][label] for label in y]})
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"])), RidgeClassifier())
    assert forecast(X, y, pipeline).risk(60).value < 0.02


def test_a_classifier_that_fails_on_small_parts_only_is_forecast():
    X, y = bells(60, 2, 4)
    assert forecast(X, y, KNeighborsClassifier(25)).risk(60).value < 0.15
    X[0, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        forecast(X, y, LDA)


def test_the_curve_falls_and_a_design_in_the_pilots_shares_lies_on_it(curve):
    values = [curve.risk(size).value for size in (1, 30, 100, 1000, 10**9)]
    assert values == sorted(values, reverse=True)
    assert curve.risk(Separate(*(4 * curve.in_hand))).value == pytest.approx(curve.risk(400).value)
    assert curve.risk(Separate(398, 2)).value > curve.risk(100).value
    assert curve.to_frame()["cases"].tolist() == [100, 200, 500, 1000]
    with pytest.raises(InputError, match="above 0"):
        curve.risk(0)


def test_a_plan_is_the_least_size_that_meets_the_target(curve):
    planned, last = plan(curve, 0.02), curve.risk(curve.horizon).value
    assert curve.risk(planned.size).value - last == pytest.approx(0.02, rel=0.01)
    assert np.add(planned.in_hand, planned.more) / planned.size == pytest.approx(curve.priors, abs=0.01)
    assert plan(curve, error=last + 0.02).design == planned.design
    assert plan(curve, 0.02, assurance=0.8).size > planned.size < plan(curve, 0.02, quantile=0.9).size
    assert sum(high for _, high in planned.more_interval) > sum(planned.more)


def test_an_assured_error_allows_in_full_for_the_height_and_the_slope(curve):
    planned = plan(curve, error=curve.risk(curve.horizon).high + 0.04, assurance=0.95)
    assert planned.design == plan(curve, 0.04, assurance=0.95).design
    assert planned.outlook[planned.size].high < planned.target_error


def test_a_target_that_may_be_out_of_reach_gets_no_largest_size(curve):
    last = curve.risk(curve.horizon)
    assert "out of reach" in plan(curve, error=last.value + 0.01).summary
    assert "Bayes" not in str(plan(curve, 0.02).regret)


def test_a_scheme_that_cannot_find_a_rare_class_is_refused():
    rare = forecast(*bells(60), GaussianClassifier(), [0.9999, 0.0001], {(1, 0): 10_000})
    with pytest.raises(InputError, match="separate scheme"):
        plan(rare, 0.01, "mixture")
    assert plan(rare, 0.01).regret.value <= 0.01


def test_many_classes_are_counted_in_a_table():
    y = np.arange(120) % 12
    planned = plan(
        forecast(np.random.default_rng(0).normal(size=(120, 12)) + 2 * np.eye(12)[y], y, LDA), 0.02
    )
    assert " of each class." in planned.summary
    assert "to collect" in str(planned)


def test_dear_cases_are_bought_less_and_dear_mistakes_more(curve):
    plain, dear = plan(curve, budget=600), plan(curve, budget=600, case_costs=[1, 9])
    assert 595 <= dear.cost <= 600
    assert dear.more[1] / dear.more[0] < 0.6 * plain.more[1] / plain.more[0]
    costly = plan(forecast(*bells(100, share=0.3), GaussianClassifier(), costs={(1, 0): 4}), budget=600)
    assert costly.more[1] > 1.3 * plain.more[1]
    assert "fit with `priors`" in costly.summary
    assert costly.classifier().priors == pytest.approx(dict(enumerate(curve.priors)))


def test_double_inverse_sampling_is_insurance(curve):
    planned = plan(curve, 0.02, "double-inverse")
    _, mixture, inverse, _ = planned.schemes
    assert isinstance(planned.design, DoubleInverse)
    assert inverse.regret_if_rarer < 0.02 < mixture.regret_if_rarer


def test_enough_cases_can_stop():
    planned = plan(forecast(*bells(2000, 2), LDA), 0.02, assurance=0.8)
    assert planned.can_stop
    assert "You can stop" in planned.summary


def test_a_pilot_that_cannot_tell_says_only_that(curve):
    planned = plan(forecast(*bells(14, 2), LDA), 0.5)
    assert not planned.can_stop
    assert (
        str(planned)
        == "The pilot is too small to tell how many cases are needed. A pilot of about 50 cases could."
    )
    last = curve.risk(curve.horizon)
    doubtful = plan(curve, error=(last.low + last.value) / 2)
    assert doubtful.pilot_needed >= 200
    assert "whether the error rate can reach" in str(doubtful)
    with pytest.raises(InputError, match="unreachable for this classifier"):
        plan(curve, error=last.low / 2)


def test_the_answer_is_short_and_claims_no_floor(curve):
    planned = plan(curve, 0.02, assurance=0.8)
    assert len(str(planned).splitlines()) <= 12
    assert str(planned).startswith("With the 100 cases in hand, the error rate is")
    assert not any(word in planned.summary + planned.paragraph for word in ("Bayes risk", "best possible"))
    assert json.loads(json.dumps(planned.to_dict(), allow_nan=False))["outlook"][0]["cases"] == 100
    assert str(pickle.loads(pickle.dumps(planned))) == str(replace(planned, _trace=None))
    traced = planned.curve()
    assert (traced.low <= traced.regrets).all()
    assert (traced.regrets <= traced.high).all()
