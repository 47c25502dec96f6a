"""Overlap, Hausdorff distance and merging."""

import numpy as np
import pytest
import shapely
from scipy.spatial import ConvexHull, HalfspaceIntersection

from hullbayes.geometry import Hull, hausdorff, overlap, pairwise_hausdorff, pairwise_overlaps


def cube(d):
    return np.indices([2] * d).reshape(d, -1).T.astype(float)


def test_polygons_match_shapely():
    generator = np.random.default_rng(0)
    groups = [
        generator.standard_normal((30, 2)).round(k % 3) + generator.integers(0, 5, 2) for k in range(25)
    ]
    groups += [groups[0], groups[1] / 9]
    polygons = np.array([shapely.convex_hull(shapely.multipoints(group)) for group in groups])
    volumes, errors = pairwise_overlaps(Hull(group + 5e6) for group in groups)
    np.testing.assert_allclose(
        volumes, shapely.area(shapely.intersection(polygons[:, None], polygons)), atol=1e-7
    )
    assert not errors.any()


@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, pytest.param(7, marks=pytest.mark.slow)])
@pytest.mark.parametrize("shift", [0, 0.5, 0.9999, 1, 1.5])
def test_shifted_cubes(d, shift):
    matrix = np.random.default_rng(d).standard_normal((d, d)) * np.geomspace(1e-4, 1e4, d)
    common = overlap(Hull(cube(d) @ matrix), Hull((cube(d) + shift * np.eye(d)[0]) @ matrix))
    unit = abs(np.linalg.det(matrix))
    assert common.volume / unit == pytest.approx(max(1 - shift, 0), abs=1e-9 + 3 * common.se / unit)
    assert common.se <= (0.02 * common.volume if d > 5 else 0)


@pytest.mark.parametrize("d", [3, 4])
@pytest.mark.parametrize("kind", ["normal", "skewed", "integer"])
def test_random_hulls_match_qhull(kind, d, awkward_points):
    generator = np.random.default_rng(d)
    groups = [awkward_points(kind, 60, d, generator) for _ in range(2)]
    groups = [group - group.mean(axis=0) for group in groups]
    planes = np.vstack([ConvexHull(group).equations for group in groups])
    corners = HalfspaceIntersection(planes, np.zeros(d)).intersections
    expected = ConvexHull(corners, qhull_options="QJ").volume
    assert overlap(*map(Hull, groups)) == pytest.approx((expected, 0), rel=1e-5)


def test_estimates_match_the_share_of_draws():
    generator = np.random.default_rng(0)
    a, b = (Hull(generator.standard_normal((100, 6)) + shift) for shift in (0, 0.7))
    common = overlap(a, b)
    assert 0 < common.se < 0.02 * common.volume
    assert common.volume == pytest.approx(b.contains(a.sample(30_000)).mean() * a.volume, rel=0.06)


@pytest.mark.parametrize("cut", [0.05, 0.3])
def test_a_sharp_hull_cut_by_a_face_has_the_share_of_its_tip(cut):
    """The part of a simplex beyond a plane parallel to its base is a smaller simplex."""
    tip = np.vstack([np.zeros(9), np.eye(9)]) * np.logspace(0, -4, 9)
    around = 20 * np.vstack([np.zeros(9), np.eye(9)]) - 1
    around[:, 0] += 1 + cut
    shared, truth = overlap(Hull(tip), Hull(around)), Hull(tip).volume * (1 - cut) ** 9
    assert abs(shared.volume - truth) < 3.5 * shared.se < 0.07 * truth


def test_a_sliver_of_overlap_is_estimated_only_as_well_as_asked():
    a, b = Hull(cube(7)), Hull(cube(7) + 0.6)
    rough = overlap(a, b, se=0.004)
    assert rough.volume == pytest.approx(0.4**7, abs=3 * rough.se)
    assert overlap(a, b).se < rough.se <= 0.03 * rough.volume


def test_the_hausdorff_distance_of_large_hulls_is_that_of_their_furthest_vertex():
    generator = np.random.default_rng(0)
    a, b = (Hull(generator.standard_normal((4500, 14)) * scale) for scale in (1, np.linspace(0.5, 1.5, 14)))
    assert min(len(a.vertices), len(b.vertices)) > 3000
    assert hausdorff(a, b) == max(a.distance(b.vertices).max(), b.distance(a.vertices).max())


def test_tips_that_meet_away_from_the_line_between_centres():
    left = Hull([[0, 0, 0], [1, 0, 0], [0, 1, 0], [7, 0.3, 10]])
    right = Hull([[9, 0, 0], [10, 0, 0], [9, 1, 0], [3, 0.3, 10]])
    share = right.contains(left.sample(400_000)).mean()
    assert overlap(left, right).volume == pytest.approx(share * left.volume, rel=0.05)


@pytest.mark.slow
def test_simplices_in_high_dimension():
    simplex = np.vstack([np.zeros(15), np.eye(15)])
    common = overlap(Hull(simplex), Hull(simplex + 0.02))
    assert common.volume == pytest.approx(0.7**15 * Hull(simplex).volume, abs=3 * common.se)
    assert common.se < 0.05 * common.volume


def test_flat_hulls_overlap_only_within_a_shared_span():
    plane = np.array([[0.6, 0, 0.8], [0, 1, 0]])
    square, shifted = Hull(cube(2) @ plane), Hull((cube(2) + 0.5) @ plane)
    assert overlap(square, shifted) == pytest.approx((0.25, 0))
    assert overlap(square, Hull(cube(2) @ plane + [0, 0, 0.1])) == (0, 0)
    assert overlap(square, Hull(cube(3))) == (0, 0)
    hulls = [
        Hull([[0, 0], [3, 4]]),
        Hull(5 * cube(2)),
        Hull([[1.5, 2], [6, 8]]),
        Hull([[1, 1]]),
        Hull([[1, 1]]),
    ]
    expected = np.diag([5, 25, 7.5, 1, 1])
    expected[[0, 2, 3, 4], [2, 0, 4, 3]] = 2.5, 2.5, 1, 1
    np.testing.assert_allclose(pairwise_overlaps(hulls)[0], expected)


@pytest.mark.parametrize("d", [1, 2, 4, 7])
def test_hausdorff_distances(d):
    hulls = [Hull(cube(d)), Hull(3 * cube(d)), Hull(np.zeros((1, d)))]
    expected = np.sqrt(d) * np.array([[0, 2, 1], [2, 0, 3], [1, 3, 0]])
    np.testing.assert_allclose(pairwise_hausdorff(hulls), expected)
    assert hausdorff(*hulls[:2]) == pytest.approx(expected[0, 1])


@pytest.mark.parametrize("d", [2, 4, 8])
def test_merging_parts_gives_the_hull_of_the_whole(d):
    points = np.random.default_rng(d).standard_normal((300, d))
    merged = Hull.merge(Hull(part) for part in np.split(points, [1, 3, 100]))
    np.testing.assert_array_equal(merged.vertices, Hull(points).vertices)
