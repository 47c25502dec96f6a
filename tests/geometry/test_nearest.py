import numpy as np
import pytest

from hullbayes.geometry import Hull
from hullbayes.geometry.cloud import plainly_nearest
from hullbayes.geometry.mesh import triangulate


@pytest.mark.parametrize("scale", [1e-200, 1.0, 1e120, np.logspace(-3, 3, 7)])
@pytest.mark.parametrize("is_gridded", [False, True])
def test_a_plain_answer_is_that_of_every_distance(scale, is_gridded):
    rng, sizes, weights = np.random.default_rng(0), np.array([1, 3, 40, 60, 9]), np.array([2, 1, 1, 1, 1.5])
    points, queries = (1.5 * rng.normal(size=(n, 7)) + 100 for n in (sizes.sum(), 200))
    queries[:2] = points[50], points[4:44].mean(axis=0)
    points, queries = ((rows.round() if is_gridded else rows) * scale for rows in (points, queries))
    hulls = [Hull(part) for part in np.split(points, sizes.cumsum()[:-1])]
    scores = np.column_stack([hull.distance(queries) for hull in hulls]) * weights
    found = plainly_nearest(points, sizes, queries, weights)
    least, second = np.sort(scores, axis=1).T[:2]
    assert (found == scores.argmin(axis=1))[found >= 0].all()
    assert (found < 0)[second <= least * (1 + 1e-9)].all()
    assert (found >= 0).mean() >= 0.6


@pytest.mark.parametrize("is_gridded", [False, True])
def test_rays_never_claim_more_facets_than_there_are(is_gridded):
    points = np.random.default_rng(1).normal(size=(70, 7))
    body = Hull(points.round() if is_gridded else points)._body
    n_facets = len(triangulate(body.local, body.frame.tolerance, 100_000).cones)
    assert not body._surely_has_more_facets_than(n_facets)
    assert body._surely_has_more_facets_than(n_facets // (4 if is_gridded else 2))
