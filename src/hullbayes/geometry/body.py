"""A hull's vertices, and the choice of method for each question about complete rows."""

from math import lgamma, log

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.lazy import cached_property
from hullbayes._support.seeds import private_rng
from hullbayes.geometry import polygon
from hullbayes.geometry.ball import log_unit_ball, random_directions
from hullbayes.geometry.climb import UNROLLED_ROWS, Climber
from hullbayes.geometry.cloud import Cloud
from hullbayes.geometry.frame import Frame, fit_frame
from hullbayes.geometry.mesh import Mesh, most_facets, triangulate

MESHED_RANK = 5  # Up to here facets are the fastest way to answer queries.
_MOST_FACETS = 600_000
_MOST_FACETS_IN_HIGH_RANK = 200_000
_FEW_EDGES = 48
_FEW_PRODUCTS = 30_000  # Trying every facet for every query then beats preparing to climb.
_RAYS_AT_A_TIME, _MOST_RAYS = 512, 8192
_SURE = 4  # Standard errors. A high count widens its own error, so they are seldom this far out.
_COPLANAR = 1e-5


class Body:
    """The hull of `points`, which are usually just its vertices. All else derives from them on first use."""

    def __init__(self, points: FloatArray) -> None:
        self.points = points
        self.polygon = polygon.trace(points) if points.shape[1] == 2 else None

    @cached_property
    def frame(self) -> Frame:
        return fit_frame(self.points)

    @cached_property
    def rank(self) -> int:
        return 2 if self.polygon else self.frame.rank

    @property
    def is_simplex(self) -> bool:
        return len(self.points) == self.rank + 1

    @cached_property
    def local(self) -> FloatArray:
        return self.frame.local(self.points)

    @cached_property
    def mesh(self) -> Mesh | None:
        """The facets, if they are affordable."""
        if self.polygon:
            return polygon.mesh_of(self.points, self.polygon.ring, self.frame)
        n_points, rank = self.local.shape
        if rank == 0:
            return None
        if rank <= MESHED_RANK:
            # Up to three dimensions the facets grow only in step with the points.
            return triangulate(self.local, self.frame.tolerance, 4 * n_points if rank <= 3 else _MOST_FACETS)
        # Random polytopes have about three times more facets per vertex with each dimension.
        expected = min(most_facets(n_points, rank), n_points * 3 ** (rank - 2))
        allowed = int(min(_MOST_FACETS_IN_HIGH_RANK * min(1, 8 / rank) ** 2, 1e9 / rank**3))
        if expected > 2 * _MOST_FACETS_IN_HIGH_RANK or allowed < 2 * rank:
            return None
        if expected > allowed / 2 and self._surely_has_more_facets_than(allowed):
            return None
        return triangulate(self.local, self.frame.tolerance, allowed)

    def _surely_has_more_facets_than(self, limit: int) -> bool:
        """Rays can tell this in a fraction of the time that a mesh takes to run out of room.

        A ray's chance of meeting a facet is the volume of the facet's cone over that of the ball which
        reaches as far. So the mean of the inverse ratio is the number of facets.
        """
        cloud, rank, generator, counts = self.local_cloud, self.rank, private_rng(0), np.empty(0)
        while len(counts) < _MOST_RAYS:
            directions = random_directions(generator, _RAYS_AT_A_TIME, rank)
            inverses = cloud.inverses(directions, 1 / (2 * cloud.radius))
            normals = inverses.sum(axis=1)
            log_balls = log_unit_ball(rank) - rank * np.log((normals * directions).sum(axis=1))
            log_cones = -np.linalg.slogdet(inverses).logabsdet - lgamma(rank + 1)
            # A face with more corners could be cut into any number of simplices, so it is not counted.
            is_simplex = (normals @ self.local.T > 1 - _COPLANAR).sum(axis=1) == rank
            counts = np.append(counts, np.where(is_simplex, np.exp(log_balls - log_cones), 0))
            excess, se = counts.mean() - limit, counts.std() / len(counts) ** 0.5
            if not -se < excess < _SURE * se:
                return bool(excess > 0)
        return False

    @property
    def query_mesh(self) -> Mesh | None:
        return self.mesh if self.rank <= MESHED_RANK else None

    @cached_property
    def chunk_rows(self) -> int:
        """How many membership or gauge queries to answer at a time."""
        return UNROLLED_ROWS if self.query_mesh or self.rank == 0 else self.local_cloud.chunk_rows

    @cached_property
    def projection_chunk_rows(self) -> int:
        return UNROLLED_ROWS if self._slides or self.rank == 0 else self._data_cloud.chunk_rows

    @cached_property
    def _climber(self) -> Climber:
        assert self.query_mesh
        return Climber(self.frame, self.query_mesh, self.frame.origin)

    @cached_property
    def _few_edges(self) -> FloatArray | None:
        """The outline, if trying all its edges is faster than climbing."""
        return (
            self.points.take(self.polygon.ring, 0)
            if self.polygon and len(self.points) <= _FEW_EDGES
            else None
        )

    @cached_property
    def local_cloud(self) -> Cloud:
        return Cloud(self.local)

    @cached_property
    def _data_cloud(self) -> Cloud:
        return Cloud(self.points - self.frame.origin)

    @property
    def _slides(self) -> bool:
        return self.points.shape[1] == self.rank == 2 and self.mesh is not None

    def exact_log_volume(self) -> float | None:
        if self.polygon:
            return log(self.polygon.area)
        if self.is_simplex:
            log_box = np.linalg.slogdet(self.local[1:] - self.local[0]).logabsdet
            return float(log_box) - lgamma(self.rank + 1) + self.frame.log_unit_volume()
        return self.mesh.log_volume() + self.frame.log_unit_volume() if self.mesh else None

    def contains(self, queries: FloatArray, tolerance: float | None = None) -> BoolArray:
        return self._locate(queries, self.frame.tolerance if tolerance is None else tolerance)[0]

    def _locate(self, queries: FloatArray, tolerance: float) -> tuple[BoolArray, IntArray]:
        """Membership, and for each query the rows of any nearby points that deciding it turned up."""
        frame, faces = self.frame, np.empty((len(queries), 0), np.int64)
        if self.rank == 0:
            return frame.on_span(queries), faces
        if self._few_edges is not None:
            inside = polygon.within(self._few_edges, queries, tolerance)
        elif (heights := self._few_heights(queries)) is not None:
            inside = heights.max(axis=0) <= 1 + tolerance
        elif self.query_mesh:
            inside = self._climber.climb(queries, 1 + tolerance)[0] <= 1 + tolerance
        else:
            inside, faces = self.local_cloud.contains(frame.local(queries), tolerance)
        return inside & frame.on_span(queries) if frame.is_flat else inside, faces

    def _few_heights(self, queries: FloatArray) -> FloatArray | None:
        """Each facet's product with each query, (f, m), if there are few enough."""
        if not (mesh := self.query_mesh) or len(queries) * len(mesh.normals) > _FEW_PRODUCTS:
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            return mesh.normals @ self.frame.local(queries).T

    def lies_within(self, queries: FloatArray, distance: float) -> BoolArray:
        """Whether each query is no further away than this, which is quicker to tell than how far it is."""
        cloud, offsets = self._data_cloud, queries - self.frame.origin
        found = map_chunks(
            lambda rows: cloud.contains(offsets[rows], distance)[0], len(offsets), cloud.chunk_rows
        )
        return np.concatenate(found)

    def draw_exactly(self, n: int, generator: np.random.Generator) -> FloatArray | None:
        """Uniform points, if the body is a simplex or has a mesh."""
        if self.is_simplex or n == 0:
            weights = generator.dirichlet(np.ones(len(self.points)), n)
            return self.points[0] + weights @ (self.points - self.points[0])
        if not (mesh := self.mesh):
            return None
        corners = mesh.corners[generator.choice(len(mesh.cones), n, p=mesh.cones / mesh.cones.sum())]
        weights = generator.dirichlet(np.ones(self.rank + 1), n)
        local = np.zeros((n, self.rank))
        for slot in range(self.rank):
            local += weights[:, slot, None] * self.local[corners[:, slot]]
        return self.frame.data(local)

    def project(self, queries: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Distances and nearest points. Whatever the hull contains is its own nearest point."""
        frame = self.frame
        if self._slides and self.mesh:
            if (heights := self._few_heights(queries)) is not None:
                gauges, edges = heights.max(axis=0), heights.argmax(axis=0).astype(np.uint32)
            else:
                gauges, edges = self._climber.climb(queries)
            return polygon.project(self.points, self.mesh, queries, gauges <= 1 + frame.tolerance, edges)
        distances, nearest = np.zeros(len(queries)), queries.copy()
        inside, faces = self._locate(queries, frame.tolerance)
        outside = (~inside).nonzero()[0]
        if len(outside):
            distances[outside], nearest[outside] = self._project_by_solver(
                queries.take(outside, 0), faces[outside]
            )
        return distances, nearest

    def _project_by_solver(self, queries: FloatArray, faces: IntArray) -> tuple[FloatArray, FloatArray]:
        offsets = queries - self.frame.origin
        if self.rank == 0:
            return np.hypot.reduce(np.abs(offsets), axis=1), np.tile(self.frame.origin, (len(queries), 1))
        distances, nearest = self._data_cloud.project(offsets, faces)
        return distances, nearest + self.frame.origin
