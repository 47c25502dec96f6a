"""Queries of random and awkward hulls, against a linear programme and the conditions for a nearest point."""

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.spatial import ConvexHull

from hullbayes import Hull

KINDS = [
    "normal",
    "skewed",
    "integer",
    "rounded",
    "clipped",
    "duplicated",
    "nearly duplicated",
    "flat",
    "few",
]


def around(points, generator, count):
    """Points of the span, both inside and outside the hull."""
    mean = points.mean(axis=0)
    mixtures = generator.dirichlet(np.full(len(points), 0.05), count) @ points
    return mean + (mixtures - mean) * generator.uniform(0.3, 4, (count, 1))


def assert_nearest(hull, points, queries):
    nearest, distances = hull.project(queries), hull.distance(queries)
    residuals = queries - nearest
    np.testing.assert_allclose(np.linalg.norm(residuals, axis=1), distances, atol=1e-11)
    assert hull.contains(nearest).all()
    assert np.einsum("qd,qpd->qp", residuals, points - nearest[:, None]).max() < 1e-8
    assert ((distances == 0) == hull.contains(queries)).all()


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 6, 9, 20])
@pytest.mark.parametrize("kind", KINDS)
def test_against_solvers(kind, d, awkward_points, gauge_by_lp):
    generator = np.random.default_rng([d, KINDS.index(kind)])
    points = awkward_points(kind, 120, d, generator)
    hull, queries = Hull(points), around(points, generator, 12)
    assert hull.contains(points).all()
    assert (points[hull.vertex_indices] == hull.vertices).all()

    gauges = gauge_by_lp(points, hull.centre, queries)
    np.testing.assert_allclose(hull.gauge(queries), gauges, rtol=1e-6)
    assert (hull.contains(queries) == (gauges <= 1)).all()
    mean = points.mean(axis=0)
    np.testing.assert_allclose(
        Hull(points, mean).gauge(queries[:3]), gauge_by_lp(points, mean, queries[:3]), rtol=1e-6
    )

    scattered = queries + generator.standard_normal(queries.shape)
    assert_nearest(hull, points, np.vstack([queries, scattered]))
    for query in scattered[:3]:  # The quadratic programme, posed as non-negative least squares.
        weights, _ = nnls(np.vstack([(points - query).T, np.ones(len(points))]), np.eye(d + 1)[d])
        assert hull.distance([query])[0] == pytest.approx(
            np.linalg.norm(weights @ points / weights.sum() - query), abs=1e-6
        )


@pytest.mark.parametrize(("d", "n"), [(3, 3000), (8, 1500), (30, 2000)])
def test_hulls_with_many_vertices(d, n, gauge_by_lp):
    generator = np.random.default_rng(d)
    points = generator.standard_normal((n, d))
    points = points / np.linalg.norm(points, axis=1, keepdims=True) * np.geomspace(1, 10, d)
    hull, steps = Hull(points), generator.standard_normal((200, d)) * np.geomspace(1, 10, d)
    assert len(hull.vertices) == n
    gauges = generator.uniform(0.9, 1.2, 200)
    queries = hull.centre + steps * (gauges / hull.gauge(hull.centre + steps))[:, None]
    np.testing.assert_allclose(gauge_by_lp(points, hull.centre, queries[:3]), gauges[:3])
    assert (hull.contains(queries) == (gauges <= 1)).all()
    assert_nearest(hull, points, queries)


@pytest.mark.parametrize("d", [3, 4, 5])
def test_slivers_between_near_duplicates_do_not_stop_the_climb(d, awkward_points):
    for seed in range(40):
        generator = np.random.default_rng(seed)
        points = awkward_points("nearly duplicated", 80, d, generator)
        hull, queries = Hull(points), generator.standard_normal((2000, d))
        normals, offsets = hull.facets
        by_every_facet = ((queries - hull.centre) @ normals.T / (offsets - normals @ hull.centre)).max(axis=1)
        np.testing.assert_allclose(hull.gauge(queries), by_every_facet, rtol=1e-7)


@pytest.mark.parametrize(
    ("d", "n"), [(2, 40), (2, 50_000), (3, 40_000), (4, 10_000), (5, 400), (6, 5000), (7, 80)]
)
def test_vertices_and_volume_match_qhull(d, n):
    points = np.random.default_rng(n).standard_normal((n, d)) + 100
    hull, peer = Hull(points), ConvexHull(points)
    assert hull.vertex_indices.tolist() == sorted(peer.vertices)
    assert hull.volume == pytest.approx(peer.volume, rel=1e-9)
    assert len(hull.facets.offsets) == len(peer.equations)
    heights = hull.vertices @ hull.facets.normals.T - hull.facets.offsets
    np.testing.assert_allclose(heights.max(axis=0), 0, atol=1e-9)


@pytest.mark.parametrize("d", [2, 3, 5, 8])
@pytest.mark.parametrize("kind", ["normal", "integer", "flat"])
def test_units_and_offsets_change_no_membership(kind, d, awkward_points):
    generator = np.random.default_rng(d)
    points = awkward_points(kind, 150, d, generator)
    queries = np.vstack([points, around(points, generator, 200), points + 0.37])
    units = 10 ** generator.uniform(-12, 12, d)
    offsets = 1e6 * generator.standard_normal(d)
    plain, moved = Hull(points), Hull((points + offsets) * units)
    assert moved.rank == plain.rank
    assert (moved.contains((queries + offsets) * units) == plain.contains(queries)).all()


@pytest.mark.parametrize("d", [2, 4, 9])
def test_gaps_ask_about_the_shadow(d):
    generator = np.random.default_rng(d)
    points, queries = generator.standard_normal((60, d)), 1.5 * generator.standard_normal((40, d))
    queries[generator.random(queries.shape) < 0.25] = np.nan
    queries[0] = np.nan
    hull = Hull(points)
    inside, distances, gauges, nearest = (
        ask(queries) for ask in (hull.contains, hull.distance, hull.gauge, hull.project)
    )
    assert (np.isnan(nearest) == np.isnan(queries)).all()
    assert (inside[0], distances[0], gauges[0]) == (True, 0, 0)
    for row, seen in enumerate(~np.isnan(queries)):
        if seen.any():
            shadow, query = Hull(points[:, seen], hull.centre[seen]), queries[[row]][:, seen]
            assert inside[row] == shadow.contains(query)[0]
            assert distances[row] == pytest.approx(shadow.distance(query)[0])
            assert gauges[row] == pytest.approx(shadow.gauge(query)[0])
            np.testing.assert_allclose(nearest[row, seen], shadow.project(query)[0], atol=1e-9)


@pytest.mark.parametrize("columns", [[0, 2], [2, 0], [-1], [0, 1, 2, 3, 4, 6], [True] + [False] * 5 + [True]])
def test_shadow_lists_rows_of_the_original_points(columns):
    points = np.random.default_rng(0).standard_normal((200, 7))
    shadow = Hull(points).shadow(columns)
    assert shadow.vertex_indices.tolist() == Hull(points[:, columns]).vertex_indices.tolist()
    assert (shadow.vertices == points[shadow.vertex_indices][:, columns]).all()


@pytest.mark.parametrize("thickness", [1, 1e-6, -1e-6])
def test_outline_runs_counter_clockwise(thickness):
    hull = Hull(np.random.default_rng(0).standard_normal((100, 2)) @ [[1, 1], [0, thickness]])
    x, y = hull.outline().T
    assert len(x) == len(hull.vertices)
    assert (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 == pytest.approx(hull.volume, rel=1e-6)


def test_flat_and_costly_hulls_have_no_facets():
    segment = Hull([[0, 0], [1, 1], [3, 3]])
    assert segment.facets is None
    assert segment.outline().tolist() == [[0, 0], [3, 3]]
    assert Hull(np.random.default_rng(0).standard_normal((100, 12))).facets is None
