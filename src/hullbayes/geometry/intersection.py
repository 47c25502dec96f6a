"""The volume that two bodies with one span have in common."""

from math import ceil, log

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import kernel_input, map_chunks
from hullbayes._support.seeds import private_rng
from hullbayes.geometry import volume
from hullbayes.geometry.ball import random_directions
from hullbayes.geometry.body import MESHED_RANK, Body
from hullbayes.geometry.frame import BOUNDARY, fit_frame
from hullbayes.geometry.gauge import Gauge
from hullbayes.geometry.mesh import triangulate
from hullbayes.geometry.star import Star

_MOST_FACETS = 600_000
_MOST_PLANES_IN_RANK_5 = 800
_LEAST_SE = 0.015
_WELL_INSIDE = 0.9  # A gauge.
_ROUGH_RAYS = 32
_PILOT_DRAWS, _MOST_DRAWS = 1000, 200_000


def log_common_volume(a: Body, b: Body, enough: float) -> tuple[float, float]:
    """The logarithm of the volume, measured in the shared span, and its standard error.

    `enough` is a standard error, in units of volume, that need not be bettered.
    """
    centre = _common_point(a, b)
    if centre is None:
        return -np.inf, 0.0
    if a.rank <= MESHED_RANK and (exact := _exact(a, b, centre)) is not None:
        return exact, 0.0
    generator, target_se = private_rng(0), max(volume.usual_se(a.rank), _LEAST_SE)
    smaller, larger = sorted([a, b], key=lambda body: body.frame.log_unit_volume())
    if counted := _by_counting(smaller, larger, target_se, enough, generator):
        return counted
    return volume.estimate_log_volume(
        _common_star(a, b, centre).rounded(generator), target_se, generator, enough
    )


def _by_counting(
    smaller: Body, larger: Body, target_se: float, enough: float, generator: np.random.Generator
) -> tuple[float, float] | None:
    """From the share of one body's exact draws that the other holds, which no sharp corner can mislead.

    None if there are no such draws, or too few of them hit.
    """
    log_whole, cloud = smaller.exact_log_volume(), larger.local_cloud
    if log_whole is None:
        return None

    def count_hits(n_draws: int) -> int:
        exact = smaller.draw_exactly(n_draws, generator)
        assert exact is not None  # Whatever has an exact volume has exact draws.
        draws = larger.frame.local(exact)
        hits = map_chunks(lambda rows: cloud.contains(draws[rows], BOUNDARY)[0], n_draws, cloud.chunk_rows)
        return int(np.concatenate(hits).sum())

    if not (share := count_hits(_PILOT_DRAWS) / _PILOT_DRAWS):
        return None
    target_se = volume.eased_se(target_se, enough, log_whole + log(share))
    n_draws = _PILOT_DRAWS + ceil((1 - share) / (share * target_se**2))
    if n_draws > min(_MOST_DRAWS, volume.MOST_SECONDS / cloud.seconds_per_query):
        return None
    n_hits = max(count_hits(n_draws), 1)
    # One miss is added, so that a share near 1 does not pass for exact.
    return log_whole + log(n_hits / n_draws), ((n_draws - n_hits + 1) / (n_draws * n_hits)) ** 0.5


def rough_common_volume(a: Body, b: Body) -> float | None:
    """The volume's order of magnitude, from a few rays; 0 for a sliver at most, and None when apart."""
    # Fisher's discriminant parts most bodies that are apart.
    b_in_a = b.frame.from_local @ a.frame.to_local
    normal = np.linalg.solve(np.eye(a.rank) + b_in_a.T @ b_in_a, a.frame.local(b.frame.origin[None])[0])
    if (a.local @ normal).max() < (a.frame.local(b.points) @ normal).min():
        return None
    centre, gauge = _between_origins(a, b)
    if gauge > _WELL_INSIDE:
        return 0.0
    star = _common_star(a, b, centre)
    gauges = star.cast(random_directions(private_rng(0), _ROUGH_RAYS, star.rank))[0]
    return float(np.exp(star.log_volumes(gauges)).mean())


def _common_star(a: Body, b: Body, centre: FloatArray) -> Star:
    """In the shape that a product of Gaussians with the two bodies' covariances would have."""
    axes, stretches, _ = np.linalg.svd(a.frame.from_local @ b.frame.to_local)
    return Star([a, b], a.frame.local(centre[None])[0], (axes / np.hypot(1, stretches)).T)


def _between_origins(a: Body, b: Body) -> tuple[FloatArray, float]:
    """The deepest of some points on the line of centres, and its greater gauge."""
    between = a.frame.origin + np.linspace(0, 1, 9)[:, None] * (b.frame.origin - a.frame.origin)
    gauges = _worse_gauge(a, b, between)
    return between[gauges.argmin()], float(gauges.min())


def _common_point(a: Body, b: Body) -> FloatArray | None:
    """A point well inside both bodies, or None if they are apart or only touch."""
    if (a.points.min(axis=0) > b.points.max(axis=0) + a.frame.thickness).any():
        return None
    if (b.points.min(axis=0) > a.points.max(axis=0) + b.frame.thickness).any():
        return None
    between, gauge = _between_origins(a, b)
    if gauge < _WELL_INSIDE:
        return between

    from scipy.optimize import linprog

    # Shrink both about their origins as far as leaves a point in common. Work in the smaller one's frame.
    if b.frame.log_unit_volume() < a.frame.log_unit_volume():
        a, b = b, a
    n_a, n_b = len(a.points), len(b.points)
    in_a = np.repeat([1.0, 0.0], [n_a, n_b])
    steps = np.concatenate([a.local, -a.frame.local(b.points, b.frame.origin)])
    gap = a.frame.local(b.frame.origin[None])[0]
    least = linprog(in_a, A_eq=np.vstack([steps.T, 2 * in_a - 1]), b_eq=np.append(gap, 0))
    if least.x is None:
        return None
    point = a.frame.data(least.x[:n_a] @ a.local)
    depth = 1 - _worse_gauge(a, b, point[None])[0]
    if not depth > 4 * max(a.frame.tolerance, b.frame.tolerance):
        return None
    # Between parallel faces the programme ends in a corner, where the line of centres is in the middle.
    return between if 1 - gauge > depth / 2 else point


def _worse_gauge(a: Body, b: Body, points: FloatArray) -> FloatArray:
    return np.maximum(Gauge(a, a.frame.origin)(points), Gauge(b, b.frame.origin)(points))


def _exact(a: Body, b: Body, centre: FloatArray) -> float | None:
    """By duality: the facets of the hull of both bodies' normals are the vertices of the common part."""
    normals = []
    for body in (a, b):
        if body.mesh is None:
            return None
        own = body.mesh.distinct_normals()
        own = own / (1 - own @ body.frame.local(centre[None])[0])[:, None]
        normals.append(own @ (a.frame.from_local @ body.frame.to_local).T)
    planes = np.concatenate(normals)
    if a.rank == 5 and len(planes) > _MOST_PLANES_IN_RANK_5:
        return None
    # A linear change of coordinates, which keeps the origin inside, makes the normals round.
    planes, stretch = np.linalg.qr(planes)
    log_scale = a.frame.log_unit_volume() - np.log(np.abs(stretch.diagonal()) / len(planes) ** 0.5).sum()
    # Many vertices share each face, and rounding in the data can scatter them at any one threshold.
    for tolerance in (BOUNDARY, 1e-7, 1e-5):
        dual = triangulate(kernel_input(planes * len(planes) ** 0.5), tolerance, _MOST_FACETS)
        if dual is not None:
            vertices = dual.distinct_normals()
            frame = fit_frame(vertices)
            if frame.rank == a.rank and (mesh := triangulate(frame.local(vertices), tolerance, _MOST_FACETS)):
                return float(mesh.log_volume() + frame.log_unit_volume() + log_scale)
    return None
