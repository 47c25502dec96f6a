import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from hullbayes import InputError
from hullbayes.decision import decide, posteriors, resolve_costs, resolve_priors

CLASSES = ["a", "b", "c"]


@pytest.mark.parametrize(
    "priors", [[0.5, 0.125, 0.375], {"a": 0.5}, pd.Series({"c": 0.375, "a": 0.5, "b": 0.125})]
)
def test_priors_by_position_or_label(priors):
    assert_allclose(resolve_priors(priors, CLASSES, [7, 1, 3]), [0.5, 0.125, 0.375])


@pytest.mark.parametrize(
    "costs",
    [
        [[0, 5], [1, 0]],
        {"a": {"b": 5}},
        {("a", "b"): 5},
        pd.DataFrame([[0, 1], [5, 0]], index=["b", "a"], columns=["b", "a"]),
    ],
)
def test_costs_by_position_or_label(costs):
    assert_array_equal(resolve_costs(costs, ["a", "b"]), [[0, 5], [1, 0]])


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ([0.5, 0.5], "2 priors for 3"),
        ([1, 1, 1], "sum to 1"),
        ({"aa": 0.5}, "Did you mean 'a'"),
        ("x", "finite"),
    ],
)
def test_bad_priors(priors, message):
    with pytest.raises(InputError, match=message):
        resolve_priors(priors, CLASSES, [1, 1, 1])


@pytest.mark.parametrize(
    ("costs", "message"),
    [
        (np.eye(3), "impossible"),
        (np.zeros((3, 3)), "equally good"),
        ({"a": 5}, "which call"),
        ([1, 2], "square"),
    ],
)
def test_bad_costs(costs, message):
    with pytest.raises(InputError, match=message):
        resolve_costs(costs, CLASSES)


def test_posteriors_follow_bayes_rule_and_impossible_rows_get_the_priors():
    log_densities = np.array([np.log([1, 2]) - 5000, [-np.inf, -np.inf]])
    assert_allclose(posteriors(log_densities, np.array([0.75, 0.25])), [[0.6, 0.4], [0.75, 0.25]])


def test_decisions_have_the_least_expected_cost():
    rng = np.random.default_rng(0)
    probabilities, costs = rng.dirichlet(np.ones(4), 200), rng.random((4, 4)) * (1 - np.eye(4))
    expected = [min(range(4), key=lambda called: row @ costs[:, called]) for row in probabilities]
    assert decide(probabilities, costs).tolist() == expected
