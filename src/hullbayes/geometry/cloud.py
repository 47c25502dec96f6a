"""Questions about a hull answered without facets: points laid out for the solvers."""

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.geometry.solvers import DECIDE, PROJECT, PRUNE, Scanner, simplex, wolfe

_NO_ROWS = np.zeros(0, np.int64)
_FAR = 1e100  # In radii. Squares of anything nearer are finite.


class Cloud:
    """Points, (n, d), whose hull holds the origin. The solvers treat the origin as one more of them."""

    def __init__(self, points: FloatArray) -> None:
        n_points, dimension = points.shape
        largest = max(points.max(), -points.min())
        self._points = np.zeros((-(-n_points // 32) * 32, dimension))
        scaled = np.divide(points, largest, out=self._points[:n_points])  # First, lest the squares underflow.
        longest = np.einsum("ij,ij->i", scaled, scaled).max() ** 0.5
        scaled /= longest
        self.radius = float(largest * longest)
        self._columns = np.zeros((-(-dimension // 4) * 4, len(self._points)), np.float32)
        self._columns[:dimension] = self._points.T
        self._n_points = n_points

    @property
    def seconds_per_query(self) -> float:
        """A nominal figure for sizing work, from the sizes alone."""
        n_points, dimension = self._points.shape
        return 8e-11 * (n_points + 20 * dimension + 200) * (dimension + 4) * min(dimension + 2, n_points)

    @property
    def chunk_rows(self) -> int:
        return max(1, int(0.03 / self.seconds_per_query))

    def contains(self, queries: FloatArray, tolerance: float) -> tuple[BoolArray, IntArray]:
        """Whether each query is inside, and the rows (or -1) of some points that lie near it."""
        faces = np.full(queries.shape, -1)
        return self._run_wolfe(self._in_radii(queries), tolerance, tolerance, DECIDE, faces)[0] == 0, faces

    def project(
        self, queries: FloatArray, faces: IntArray, limits: FloatArray | float = np.inf
    ) -> tuple[FloatArray, FloatArray]:
        """Distances and nearest points. The search starts from `faces`, (m, k), as `contains` gives them.

        It stops at any point of the hull once the distance is sure to exceed the query's limit.
        """
        distances, nearest = self._run_wolfe(self._in_radii(queries), 0.0, limits, PROJECT, faces)
        if (far := distances > _FAR / 2).any():
            distances[far] = 0
            return distances * self.radius + far * np.hypot.reduce(queries, axis=1), nearest * self.radius
        return distances * self.radius, nearest * self.radius

    def prune(self, rows: IntArray, tolerance: float) -> tuple[FloatArray, FloatArray]:
        """Drop each of these rows that the others enclose, in turn, so that equal points leave one behind.

        Returns a margin for each, which is 0 if it was dropped, and a direction in which it leads the others.
        """
        margins, directions = np.empty(len(rows)), np.empty((len(rows), self._points.shape[1]))
        for start in range(0, len(rows), self.chunk_rows):
            chunk = slice(start, start + self.chunk_rows)
            own = rows[chunk].copy()
            margins[chunk], directions[chunk] = self._run_wolfe(
                self._points[own], tolerance, tolerance, PRUNE, np.empty((len(own), 0), np.int64), own
            )
        return margins * self.radius, directions

    def gauge(self, queries: FloatArray, inradius: float) -> FloatArray:
        """Gauges about the origin. The hull must hold a ball of this radius."""
        return self._run_simplex(queries, inradius, 1)[0] / self.radius

    def inverses(self, queries: FloatArray, inradius: float) -> FloatArray:
        """(m, d, d) maps from a point to its weights on the corners of the facet that each ray meets."""
        return self._run_simplex(queries, inradius, len(queries))[1] / self.radius

    def _run_simplex(
        self, queries: FloatArray, inradius: float, n_kept: int
    ) -> tuple[FloatArray, FloatArray]:
        n_queries, dimension = queries.shape
        gauges, inverses = np.empty(n_queries), np.empty((n_kept, dimension, dimension))
        # A nudge far below the tolerance keeps ties in gridded data from making the method cycle.
        nudge = 1e-12 * (1 + np.modf(np.sqrt(np.arange(2.5, dimension + 2)))[0])
        scratch = np.empty((1, dimension)), np.empty(dimension), np.empty(dimension)
        simplex(self._scanner(), queries, inradius / self.radius, nudge, *scratch, inverses, gauges)
        return gauges, inverses

    def _in_radii(self, queries: FloatArray) -> FloatArray:
        reach = _FAR * self.radius
        return np.fmax(np.fmin(queries, reach), -reach) / self.radius

    def _scanner(self) -> Scanner:
        (n_points, dimension), n_axes = self._points.shape, len(self._columns)
        n_listed = 32 * max(4, dimension // 5)
        n_listed *= n_points >= 6 * n_listed
        scores, listed = np.empty(n_points, np.float32), np.empty((n_axes, n_listed), np.float32)
        unit, listed_rows = np.zeros(n_axes, np.float32), np.empty(n_listed, np.int32)
        return self._points, self._columns, unit, scores, scores.view(np.int32), listed, listed_rows

    def _run_wolfe(
        self,
        queries: FloatArray,
        tolerance: float,
        limits: FloatArray | float,
        task: int,
        faces: IntArray,
        own_rows: IntArray = _NO_ROWS,
    ) -> tuple[FloatArray, FloatArray]:
        dimension = queries.shape[1]
        most = min(dimension, self._n_points) + 2
        distances, nearest = np.empty(len(queries)), np.zeros(queries.shape)
        members, weights, aims = np.empty(most, np.int64), np.empty(most), np.empty(most)
        scratch = members, np.empty((most + 1, dimension)), np.empty((most + 1, most)), weights, aims
        tolerance, limits = tolerance / self.radius, np.full(len(queries), limits / self.radius)
        wolfe(
            self._scanner(), queries, tolerance, limits, task, own_rows, faces, *scratch, distances, nearest
        )
        return distances, nearest
