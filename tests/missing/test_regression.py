import numpy as np
import pytest
from scipy.spatial.distance import cdist

from hullbayes.missing import KERNELS, choose_bandwidth, kernel_regression, regression
from hullbayes.missing.regression import leave_one_out_errors


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("d", [1, 4])
def test_leave_one_out_errors_match_a_direct_sum(kernel, d):
    rng = np.random.default_rng(d)
    points = rng.normal(size=(300, d)) + 1e6
    patterns = np.digitize(points[:, 0] - 1e6 + rng.normal(size=300), [-0.5, 1])
    indicators, expected = np.eye(3)[patterns], []
    for bandwidth in 8 * 0.5 ** (np.arange(14) / 2):
        squared = cdist(points, points, "sqeuclidean") / bandwidth**2 + np.diag(np.full(300, np.inf))
        weights = KERNELS[kernel](squared - (kernel == "gaussian") * squared.min(axis=1, keepdims=True))
        shares = weights @ indicators / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
        expected.append(((indicators - shares) ** 2).sum())
    np.testing.assert_allclose(leave_one_out_errors(points, patterns, kernel, 8.0, 14), expected, rtol=3e-3)


def test_the_bandwidth_follows_the_scale_on_which_gaps_vary():
    rng = np.random.default_rng(0)
    points, labels = rng.uniform(0, 10, (2000, 1)), rng.integers(2, size=2000)

    def chosen(frequency, scale=1):
        gaps = np.random.default_rng(1).random(2000) < 0.5 + 0.4 * np.sin(frequency * points[:, 0])
        return choose_bandwidth(points * scale, gaps.astype(int), labels, "gaussian")

    assert chosen(4) < 0.25 < chosen(0.3)
    assert chosen(4, scale=1e-9) == pytest.approx(1e-9 * chosen(4))


def test_the_gaussian_kernel_never_underflows_to_zero_over_zero():
    points, outcomes = np.array([[0.0], [1.0]]), np.array([False, True])
    assert kernel_regression(np.array([[-500.0], [500.0]]), points, outcomes, "gaussian", 0.1).tolist() == [
        0,
        1,
    ]


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("d", [1, 3])
@pytest.mark.parametrize("bandwidth", [0.02, 0.3, 5.0])
def test_the_regression_matches_a_direct_sum(kernel, d, bandwidth):
    rng = np.random.default_rng(d)
    points, queries = rng.standard_t(3, size=(200, d)), 2 * rng.normal(size=(2000, d))
    outcomes = points[:, 0] + rng.normal(size=200) > 0.5
    squared = cdist(queries / bandwidth, points / bandwidth, "sqeuclidean")
    weights = KERNELS[kernel](squared - (kernel == "gaussian") * squared.min(axis=1, keepdims=True))
    with np.errstate(invalid="ignore"):
        expected = weights @ outcomes / weights.sum(axis=1)
    found = kernel_regression(queries, points, outcomes, kernel, bandwidth)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-300)


@pytest.mark.parametrize("outcome", [False, True])
def test_one_outcome_alone_is_certain(outcome):
    points = np.linspace(0, 1, 500)[:, None]
    assert (kernel_regression(points, points, np.full(500, outcome), "gaussian", 1.0) == outcome).all()


@pytest.mark.parametrize(("d", "bandwidth"), [(2, 1.0), (3, 4.0), (4, 30.0)])
def test_the_fast_transform_matches_a_direct_sum(d, bandwidth, monkeypatch):
    rng = np.random.default_rng(d)
    points, queries = 1e4 + rng.standard_t(4, size=(6000, d)), 1e4 + rng.standard_t(4, size=(6000, d))
    outcomes, asked, weigh = points[:, 0] + rng.normal(size=6000) > 1e4 + 2, [], regression._weigh
    monkeypatch.setattr(regression, "_weigh", lambda *a: asked.append(len(a[0]) * len(a[1])) or weigh(*a))
    found = kernel_regression(queries, points, outcomes, "gaussian", bandwidth)
    assert sum(asked) < 0.1 * 6000**2
    squared = cdist(queries[:300] / bandwidth, points / bandwidth, "sqeuclidean")
    weights = np.exp((squared.min(axis=1, keepdims=True) - squared) / 2)
    np.testing.assert_allclose(found[:300], weights @ outcomes / weights.sum(axis=1), rtol=1e-9)
