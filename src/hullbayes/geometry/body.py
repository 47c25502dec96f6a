"""A hull's vertices, and the choice of method for each question about complete rows."""

from math import log

import numpy as np

from hullbayes.arrays import BoolArray, FloatArray, IntArray
from hullbayes.compiled import map_chunks
from hullbayes.geometry import polygon
from hullbayes.geometry.climb import UNROLLED_ROWS, Climber
from hullbayes.geometry.frame import BOUNDARY, Frame, fit_frame
from hullbayes.geometry.lazy import lazy
from hullbayes.geometry.mesh import Mesh, most_facets, triangulate
from hullbayes.geometry.solvers import Cloud

MESHED_RANK = 5  # Up to here facets are the fastest way to answer queries.
_MOST_FACETS = 600_000
_MOST_FACETS_IN_HIGH_RANK = 200_000
_PLANAR_CHUNK = 1 << 14


class Body:
    """The hull of `points`, which `find_body` has reduced to vertices. All else derives from them."""

    def __init__(self, points: FloatArray) -> None:
        self.points = points
        self.polygon = polygon.trace(points) if points.shape[1] == 2 else None

    @lazy
    def frame(self) -> Frame:
        return fit_frame(self.points)

    @lazy
    def rank(self) -> int:
        return 2 if self.polygon else self.frame.rank

    @lazy
    def local(self) -> FloatArray:
        return self.frame.local(self.points)

    @lazy
    def mesh(self) -> Mesh | None:
        """The facets, if they are affordable."""
        n_points, rank = self.local.shape
        if rank == 0:
            return None
        if rank <= MESHED_RANK:
            # Up to three dimensions the facets grow only in step with the points.
            return triangulate(self.local, self.frame.tolerance, 4 * n_points if rank <= 3 else _MOST_FACETS)
        # Random polytopes have about three times more facets per vertex with each dimension.
        expected = min(most_facets(n_points, rank), n_points * 3 ** (rank - 2))
        if expected > 2 * _MOST_FACETS_IN_HIGH_RANK:
            return None
        return triangulate(
            self.local,
            self.frame.tolerance,
            int(_MOST_FACETS_IN_HIGH_RANK * min(1, 8 / rank) ** 2) + 2 * rank,
        )

    @property
    def query_mesh(self) -> Mesh | None:
        return self.mesh if self.rank <= MESHED_RANK else None

    @lazy
    def chunk_rows(self) -> int:
        """How many membership or gauge queries to answer at a time."""
        return UNROLLED_ROWS if self.query_mesh or self.rank == 0 else self._local_cloud.chunk_rows

    @lazy
    def projection_chunk_rows(self) -> int:
        return UNROLLED_ROWS if self._slides or self.rank == 0 else self._data_cloud.chunk_rows

    @lazy
    def _climber(self) -> Climber | None:
        return Climber(self.frame, self.query_mesh, self.frame.origin) if self.query_mesh else None

    @lazy
    def _few_edges(self) -> FloatArray | None:
        """The outline, if trying all its edges is faster than climbing."""
        return self.points.take(self.polygon[0], 0) if self.polygon and len(self.points) <= 48 else None

    @lazy
    def _local_cloud(self) -> Cloud:
        return Cloud(self.local)

    @lazy
    def _data_cloud(self) -> Cloud:
        return Cloud(self.points - self.frame.origin)

    @property
    def _slides(self) -> bool:
        return self.points.shape[1] == self.rank == 2 and self.mesh is not None

    def exact_log_volume(self) -> float | None:
        if self.polygon:
            return log(self.polygon[1])
        if self.rank == 0:
            return 0.0
        return self.mesh.log_volume() + self.frame.log_unit_volume() if self.mesh else None

    def contains(self, queries: FloatArray, tolerance: float | None = None) -> BoolArray:
        frame = self.frame
        tolerance = frame.tolerance if tolerance is None else tolerance
        if self.rank == 0:
            return frame.on_span(queries)
        if self._few_edges is not None:
            return polygon.within(self._few_edges, queries, tolerance)
        if self._climber:
            inside = self._climber.climb(queries, 1 + tolerance)[0] <= 1 + tolerance
        else:
            inside = self._local_cloud.contains(frame.local(queries), tolerance)
        return inside & frame.on_span(queries) if frame.is_flat else inside

    def project(self, queries: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Distances and nearest points. Whatever the hull contains is its own nearest point."""
        frame = self.frame
        if self._slides and self.mesh and self._climber:
            distances, nearest = np.empty(len(queries)), np.empty(queries.shape)
            limit, mesh = 1 + frame.tolerance, self.mesh
            gauges, edges = self._climber.climb(queries, limit)
            polygon.slide(
                self.points,
                mesh.corners,
                mesh.neighbours,
                queries,
                gauges,
                edges,
                limit,
                self._per_size,
                distances,
                nearest,
            )
            return distances, nearest
        distances, nearest = np.zeros(len(queries)), queries.copy()
        outside = (~self.contains(queries)).nonzero()[0]
        if len(outside):
            distances[outside], nearest[outside] = self._project_by_solver(queries.take(outside, 0))
        return distances, nearest

    @lazy
    def _per_size(self) -> float:
        return float(1 / np.abs(self.frame.from_local).max())

    def _project_by_solver(self, queries: FloatArray) -> tuple[FloatArray, FloatArray]:
        offsets = queries - self.frame.origin
        if self.rank == 0:
            return np.hypot.reduce(np.abs(offsets), axis=1), np.tile(self.frame.origin, (len(queries), 1))
        distances, nearest = self._data_cloud.project(offsets)
        return distances, nearest + self.frame.origin


class Gauge:
    """The gauge of a body of positive rank about a centre strictly inside it."""

    def __init__(self, body: Body, centre: FloatArray) -> None:
        self._body, self._centre = body, centre

    @lazy
    def _climber(self) -> Climber | None:
        mesh = self._body.query_mesh
        return Climber(self._body.frame, mesh, self._centre) if mesh else None

    @lazy
    def cloud(self) -> Cloud:
        return Cloud(self._body.frame.local(self._body.points, self._centre))

    @lazy
    def depth(self) -> float:
        """1 at the mean of the vertices, falling to 0 at the boundary."""
        body = self._body
        if (self._centre == body.frame.origin).all():
            return 1.0
        if body.query_mesh:
            return float(1 - (body.query_mesh.normals @ body.frame.local(self._centre[None])[0]).max())
        return float(1 - Gauge(body, body.frame.origin)(self._centre[None])[0])

    def __call__(self, queries: FloatArray) -> FloatArray:
        if self._climber:
            return self._climber.climb(queries)[0]
        return self.cloud.gauge(self._body.frame.local(queries, self._centre), self._inradius)

    def inverses(self, steps: FloatArray) -> FloatArray:
        """See `Cloud.inverses`. The steps are from the centre, in the body's local coordinates."""
        return self.cloud.inverses(steps, self._inradius)

    @property
    def _inradius(self) -> float:
        # Points of unit covariance within a radius R of their mean surround a ball of radius 1 / R.
        return self.depth / (2 * self.cloud.radius)


def find_body(points: FloatArray) -> tuple[IntArray, Body]:
    """The ascending rows of the vertices, and the body that they make."""
    rows = _candidates(points)
    while True:
        body = Body(points if len(rows) == len(points) else points.take(rows, 0))
        kept = _vertex_rows(body)
        if len(kept) == len(rows):
            return rows, body
        rows = rows[kept]
        # Meshing again until nothing more drops out is what lets the vertices alone rebuild the same body.
        if body.rank > MESHED_RANK:
            return rows, Body(points.take(rows, 0))


def _vertex_rows(body: Body) -> IntArray:
    if body.polygon:
        return np.sort(body.polygon[0])
    if body.rank == 0:
        return np.zeros(1, np.int64)
    if body.query_mesh:
        return body.query_mesh.is_vertex.nonzero()[0]
    return Cloud(body.local).prune(body.frame.tolerance / 128).nonzero()[0]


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
        map_chunks(lambda chunk: sample.contains(points[chunk], BOUNDARY / 128), n_points, sample.chunk_rows)
    )
    outside[sample_rows * stride] = True
    return outside.nonzero()[0]
