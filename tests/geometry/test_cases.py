"""Hulls whose answers are known in closed form."""

import json
from pathlib import Path

import numpy as np
import pytest

from hullbayes import Hull

CASES = json.loads(Path(__file__).with_name("hulls.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_known_answers(case):
    hull, queries = Hull(case["points"]), np.array(case["queries"], float)
    assert hull.rank == case["rank"]
    assert hull.contains(case["points"]).all()
    assert hull.contains(queries).tolist() == case["contains"]
    assert (hull.gauge(queries) <= 1 + 1e-6).tolist() == case["contains"]
    np.testing.assert_allclose(hull.distance(queries), case["distance"], rtol=1e-6)
    np.testing.assert_allclose(
        np.linalg.norm(queries - hull.project(queries), axis=1), case["distance"], rtol=1e-6
    )
    assert hull.log_volume == pytest.approx(np.log(case["volume"]), abs=1e-7 + 3 * hull.log_volume_se)
    assert (hull.log_volume_se == 0) == (hull.rank <= 5)
    assert hull.contains(hull.sample(20)).all()


@pytest.mark.parametrize("d", [2, 3, 4, 5, 6])
def test_a_grid_has_only_its_corners_and_faces(d):
    grid = np.random.default_rng(d).permutation(np.indices([3] * d).reshape(d, -1).T)
    hull = Hull(grid)
    assert len(hull.vertices) == 2**d
    assert np.isin(hull.vertices, [0, 2]).all()
    assert len(hull.facets.normals) == 2 * d
    assert hull.volume == pytest.approx(2**d)


def test_gauge_of_a_square_about_a_chosen_centre():
    hull = Hull([[0, 0], [4, 0], [0, 4], [4, 4]], centre=[1, 2])
    np.testing.assert_allclose(hull.gauge([[1, 2], [0, 2], [7, 2], [1, 3], [-2, np.nan]]), [0, 1, 2, 0.5, 3])


def test_gauge_is_infinite_off_the_span():
    np.testing.assert_allclose(
        Hull([[0, 0], [2, 2]]).gauge([[3, 3], [1e6 + 1] * 2, [1, 1.1]]), [2, 1e6, np.inf]
    )
    assert Hull([[1, 2]]).gauge([[1, 2], [1, 3]]).tolist() == [0, np.inf]


def test_distance_keeps_a_small_column_beside_timestamps():
    corners = np.indices([2] * 4).reshape(4, -1).T * [2e8, 0.002, 0.002, 1] + [1.7e12, 0, 0, 0]
    assert Hull(corners).distance([[1.70005e12, 0.005, 0.006, 0.3]]) == pytest.approx(0.005, rel=1e-6)


@pytest.mark.parametrize("d", [1, 2, 3, 7])
@pytest.mark.parametrize("size", [1e-170, 1e140])
def test_extreme_sizes(d, size):
    hull = Hull(np.vstack([np.eye(d), -np.eye(d)]) * size)
    queries = np.outer([0.5 * size, 3 * size, 1e300], np.eye(d)[0])
    assert hull.contains(queries).tolist() == [True, False, False]
    np.testing.assert_allclose(hull.distance(queries), [0, 2 * size, 1e300])
    np.testing.assert_allclose(hull.gauge(queries[:2]), [0.5, 3])
    assert hull.log_volume == pytest.approx(d * np.log(2 * size) - np.log(np.arange(1, d + 1)).sum())
