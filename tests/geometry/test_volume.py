"""Volumes and uniform draws, against closed forms."""

import time
from concurrent.futures import ThreadPoolExecutor
from math import lgamma, log

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag
from scipy.spatial import ConvexHull

from hullbayes import Hull
from hullbayes.geometry.body import Body


def cross_polytope(d):
    return np.vstack([np.eye(d), -np.eye(d)]), d * log(2) - lgamma(d + 1)


def cube(d):
    return np.indices([2] * d).reshape(d, -1).T, 0.0


def free_sum(n_parts, d, generator):
    """Skewed hulls in complementary subspaces. The products of volume and factorial multiply."""
    parts = [part - part.mean(axis=0) for part in generator.lognormal(size=(n_parts, 30, d))]
    log_volume = sum(log(ConvexHull(part).volume) + lgamma(d + 1) for part in parts)
    return block_diag(*parts), log_volume - lgamma(n_parts * d + 1)


def distorted(points, log_volume, generator):
    matrix = generator.standard_normal((points.shape[1],) * 2)
    return points @ matrix + 50, log_volume + np.linalg.slogdet(matrix).logabsdet


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "within"),
    [(cross_polytope(30), 0.1), (cube(10), 0.1), (free_sum(10, 3, np.random.default_rng(0)), 0.25)],
    ids=["cross-polytope", "cube", "skewed"],
)
def test_estimates_in_high_dimension(body, within):
    points, truth = distorted(*body, np.random.default_rng(0))
    hull = Hull(points)
    assert 0 < hull.log_volume_se < within / 2
    assert hull.log_volume == pytest.approx(truth, abs=within)


@pytest.mark.slow
def test_error_bars_hold():
    held = []
    for seed in range(30):
        generator = np.random.default_rng(seed)
        for body in (cross_polytope(6 + seed // 2), free_sum(2 + seed % 3, 3, generator)):
            points, truth = distorted(*body, generator)
            estimate, se = Hull(points).estimate_log_volume(0.06)
            assert 0 < se <= 0.06
            held.append(abs(estimate - truth) < 2 * se)
    assert np.mean(held) >= 0.9


def test_flat_estimates_are_measured_in_the_span():
    points, truth = cross_polytope(20)
    embedding, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((26, 20)))
    assert Hull(points @ embedding.T).estimate_log_volume(0.05)[0] == pytest.approx(truth, abs=0.15)


@pytest.mark.parametrize(("d", "side"), [(60, 1e-5), (60, 1e7), (300, 1.0)])
def test_simplices_are_exact_in_logarithms(d, side):
    hull = Hull(np.vstack([np.zeros(d), side * np.eye(d)]))
    assert hull.log_volume == pytest.approx(d * log(side) - lgamma(d + 1))
    assert hull.log_volume_se == 0
    assert hull.volume in (0, np.inf)


@pytest.mark.parametrize("d", [1, 2, 5, pytest.param(10, marks=pytest.mark.slow)])
def test_draws_fill_a_cube_evenly(d):
    draws = Hull(cube(d)[0]).sample(1500)
    assert min(stats.kstest(column, "uniform").pvalue for column in draws.T) > 1e-3
    assert stats.kstest(np.abs(2 * draws - 1).max(axis=1) ** d, "uniform").pvalue > 1e-3


@pytest.mark.slow
def test_draws_reach_the_corners_of_a_skewed_hull():
    """In a free sum, the parts' gauges of a uniform point are Dirichlet."""
    points, _ = free_sum(6, 3, np.random.default_rng(1))
    hull = Hull(points)
    assert hull.facets is None
    draws, part = hull.sample(1000)[:, :3], Hull(points[:30, :3], centre=np.zeros(3))
    assert stats.kstest(part.gauge(draws), stats.beta(3, 16).cdf).pvalue > 1e-3
    directions, exact = draws / part.gauge(draws)[:, None], part.sample(20_000)
    assert stats.ks_2samp(directions[:, 0], exact[:, 0] / part.gauge(exact)).pvalue > 1e-3


def test_draws_follow_the_seed():
    hull = Hull(cube(3)[0])
    assert (hull.sample(5, random_state=1) == hull.sample(5, random_state=1)).all()
    assert (hull.sample(5, random_state=1) != hull.sample(5, random_state=2)).all()


@pytest.mark.parametrize("n_constant", [0, 1])
def test_volume_follows_wildly_different_units(n_constant):
    generator = np.random.default_rng(0)
    for _ in range(50):
        sides = 10 ** generator.uniform(-12, 12, 3)
        box = np.column_stack([(cube(3)[0] + 0.1) * sides, np.ones((8, n_constant))])
        assert Hull(box).log_volume == pytest.approx(np.log(sides).sum(), abs=1e-10)


def test_threads_share_one_measurement_of_a_volume(monkeypatch):
    hull, calls = Hull(cube(3)[0]), []
    monkeypatch.setattr(Body, "exact_log_volume", lambda body: calls.append(time.sleep(0.05)) or 0.0)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: hull.log_volume, range(4))) == [0.0] * 4
    assert len(calls) == 1


def test_thin_triangles_and_segments_need_no_mesh(monkeypatch):
    monkeypatch.delattr("hullbayes.geometry.body.triangulate")
    assert Hull([[0, 0], [1, 1], [0.5, 0.501]]).volume == pytest.approx(0.0005)
    segment = Hull([[1, 1], [3, 3], [2, 2], [0, 0], [3, 3]])
    assert segment.vertex_indices.tolist() == [1, 3]
    assert segment.volume == pytest.approx(18**0.5)
