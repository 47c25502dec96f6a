"""Reducing points to the vertices of their hull."""

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.limits import MAX_POINTS_IN_HIGH_RANK, MAX_RANK_OF_ANY_SIZE
from hullbayes.errors import InputError
from hullbayes.geometry import polygon, thinning
from hullbayes.geometry.body import MESHED_RANK, Body
from hullbayes.geometry.frame import BOUNDARY, NEGLIGIBLE, fit_frame

_PLANAR_CHUNK = 1 << 14
_MANY_VERTICES = 2500
# Thinning by a sample's hull does not pay with fewer points than these, or with this share of vertices.
_FEW_PLANAR_POINTS, _FEW_POINTS, _MOSTLY_VERTICES = 512, 8192, 0.7


def find_body(points: FloatArray) -> tuple[IntArray, Body]:
    """The ascending rows of the vertices, and the body that they make.

    Pruning repeats until nothing more drops out, so that the vertices alone give the very same body.
    """
    require_feasible(points)
    rows = _candidates(points)
    while True:
        body = Body(points.take(rows, 0))
        kept, is_final = _prune(body)
        if len(kept) == len(rows):
            return rows, body
        rows = rows[kept]
        if is_final:
            return rows, Body(points.take(rows, 0))


def require_feasible(points: FloatArray) -> None:
    """Refuse points whose vertices would take hours to find."""
    if len(points) <= MAX_POINTS_IN_HIGH_RANK or points.shape[1] <= MAX_RANK_OF_ANY_SIZE:
        return
    if fit_frame(points[:: len(points) // 10_000]).rank > MAX_RANK_OF_ANY_SIZE:
        raise InputError(
            f"A hull of rank above {MAX_RANK_OF_ANY_SIZE} takes at most {MAX_POINTS_IN_HIGH_RANK:,} points, "
            f"because nearly every one is a vertex. These are {len(points):,} in {points.shape[1]} "
            "columns. Use fewer columns, or a random sample of the rows."
        )


def _prune(body: Body) -> tuple[IntArray, bool]:
    """The rows to keep, and whether pruning those again is sure to drop nothing."""
    if body.polygon:
        return np.sort(body.polygon.ring), False
    if body.rank == 0:
        return np.zeros(1, np.int64), True
    if body.rank == 1:
        return np.unique([body.local.argmin(), body.local.argmax()]), True
    if body.is_simplex:
        return np.arange(len(body.points)), True
    if body.query_mesh:
        return body.query_mesh.is_vertex.nonzero()[0], False
    kept, is_clear = thinning.vertex_rows(body.local, body.frame.tolerance * NEGLIGIBLE)
    return kept, is_clear and body.rank > MESHED_RANK


def _candidates(points: FloatArray) -> IntArray:
    """Rows that include all the vertices. Of many points, most can be ruled out cheaply."""
    n_points, dimension = points.shape
    if dimension == 1:
        return np.unique([points.argmin(), points.argmax()])
    if dimension == 2 and n_points > _FEW_PLANAR_POINTS:
        return np.concatenate(
            map_chunks(lambda chunk: chunk.start + polygon.candidates(points[chunk]), n_points, _PLANAR_CHUNK)
        )
    if n_points <= (_FEW_POINTS if dimension <= MESHED_RANK else _FEW_POINTS // 2):
        return np.arange(n_points)

    stride = 16 if dimension <= 3 else 6
    sample_rows, sample = find_body(np.ascontiguousarray(points[::stride]))
    if len(sample_rows) * stride > _MOSTLY_VERTICES * n_points or sample.rank == 0:
        return np.arange(n_points)
    return np.union1d(_outside(sample, points), sample_rows * stride)


def _outside(sample: Body, points: FloatArray) -> IntArray:
    """The rows that may lie outside the sample's hull."""
    frame, tolerance = sample.frame, BOUNDARY * NEGLIGIBLE
    if sample.query_mesh or len(sample.points) < _MANY_VERTICES:
        inside = map_chunks(
            lambda chunk: sample.contains(points[chunk], tolerance), len(points), sample.chunk_rows
        )
        return (~np.concatenate(inside)).nonzero()[0]
    rows = thinning.outside_rows(frame.local(points), sample.local, tolerance)
    return np.union1d(rows, (~frame.on_span(points)).nonzero()[0]) if frame.is_flat else rows
