"""Reducing points to the vertices of their hull."""

import numpy as np

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.compiled import map_chunks
from hullbayes.geometry import polygon
from hullbayes.geometry.body import MESHED_RANK, Body
from hullbayes.geometry.cloud import Cloud
from hullbayes.geometry.frame import BOUNDARY, NEGLIGIBLE

_PLANAR_CHUNK = 1 << 14


def find_body(points: FloatArray) -> tuple[IntArray, Body]:
    """The ascending rows of the vertices, and the body that they make.

    Pruning repeats until nothing more drops out, so that the vertices alone give the very same body.
    """
    rows = _candidates(points)
    while True:
        body = Body(points.take(rows, 0))
        kept, is_final = _prune(body)
        if len(kept) == len(rows):
            return rows, body
        rows = rows[kept]
        if is_final:
            return rows, Body(points.take(rows, 0))


def _prune(body: Body) -> tuple[IntArray, bool]:
    """The rows to keep, and whether pruning those again is sure to drop nothing."""
    if body.polygon:
        return np.sort(body.polygon.ring), False
    if body.rank == 0:
        return np.zeros(1, np.int64), True
    if body.query_mesh:
        return body.query_mesh.is_vertex.nonzero()[0], False
    is_vertex, is_clear = Cloud(body.local).prune(body.frame.tolerance * NEGLIGIBLE)
    return is_vertex.nonzero()[0], is_clear and body.rank > MESHED_RANK


def _candidates(points: FloatArray) -> IntArray:
    """Rows that include all the vertices. Of many points, most can be ruled out cheaply."""
    n_points, dimension = points.shape
    if dimension == 1:
        return np.unique([points.argmin(), points.argmax()])
    if dimension == 2 and n_points > 512:
        return np.concatenate(
            map_chunks(lambda chunk: chunk.start + polygon.candidates(points[chunk]), n_points, _PLANAR_CHUNK)
        )
    if n_points <= (8192 if dimension <= MESHED_RANK else 4096):
        return np.arange(n_points)

    stride = 16 if dimension <= 3 else 6
    sample_rows, sample = find_body(np.ascontiguousarray(points[::stride]))
    if len(sample_rows) * stride > 0.7 * n_points or sample.rank == 0:
        return np.arange(n_points)
    outside = ~np.concatenate(
        map_chunks(
            lambda chunk: sample.contains(points[chunk], BOUNDARY * NEGLIGIBLE), n_points, sample.chunk_rows
        )
    )
    outside[sample_rows * stride] = True
    return outside.nonzero()[0]
