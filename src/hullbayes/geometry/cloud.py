"""Questions about a hull answered without facets: points laid out for the solvers."""

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel_input, map_chunks
from hullbayes.geometry.solvers import (
    DECIDE,
    FAR,
    LANES,
    PROJECT,
    PRUNE,
    Face,
    Scanner,
    SingleArray,
    lay_out,
    nearest_hull,
    simplex,
    wolfe,
)

_NO_ROWS = np.zeros(0, np.int64)
_CHUNK_ROWS = 256


class Cloud:
    """Points, (n, d), whose hull holds the origin. The solvers treat the origin as one more of them."""

    def __init__(self, points: FloatArray) -> None:
        n_points, dimension = points.shape
        largest = max(points.max(), -points.min())
        self._points = np.zeros((-(-n_points // LANES) * LANES, dimension))
        scaled = np.divide(points, largest, out=self._points[:n_points])  # First, lest the squares underflow.
        longest = np.einsum("ij,ij->i", scaled, scaled).max() ** 0.5
        scaled /= longest
        self.radius = float(largest * longest)
        self._columns = np.zeros((_padded(dimension), len(self._points)), np.float32)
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
        return self._run_wolfe(self._in_radii(queries), tolerance, DECIDE, faces)[0] == 0, faces

    def project(self, queries: FloatArray, faces: IntArray) -> tuple[FloatArray, FloatArray]:
        """Distances and nearest points. The search starts from `faces`, (m, k), as `contains` gives them."""
        distances, nearest = self._run_wolfe(self._in_radii(queries), 0.0, PROJECT, faces)
        if (far := distances > FAR / 2).any():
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
                self._points[own], tolerance, PRUNE, np.empty((len(own), 0), np.int64), own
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
        simplex(
            _scanner(self._points, self._columns),
            queries,
            inradius / self.radius,
            nudge,
            *scratch,
            inverses,
            gauges,
        )
        return gauges, inverses

    def _in_radii(self, queries: FloatArray) -> FloatArray:
        reach = FAR * self.radius
        return np.fmax(np.fmin(queries, reach), -reach) / self.radius

    def _run_wolfe(
        self, queries: FloatArray, tolerance: float, task: int, faces: IntArray, own_rows: IntArray = _NO_ROWS
    ) -> tuple[FloatArray, FloatArray]:
        scanner, face = _scanner(self._points, self._columns), _face(self._n_points, queries.shape[1])
        distances, nearest = np.empty(len(queries)), np.zeros(queries.shape)
        tolerance /= self.radius
        limit = np.inf if task == PROJECT else tolerance
        wolfe(scanner, queries, tolerance, limit, task, own_rows, faces, face, distances, nearest)
        return distances, nearest


def plainly_nearest(
    points: FloatArray, sizes: IntArray, queries: FloatArray, weights: FloatArray
) -> IntArray:
    """For each query, which set's hull has the least weight times distance. The sets follow one another.

    No hull is built. The answer is -1 unless there is no tie, and the query is plainly outside the others.

    >>> ends, queries = np.array([[0.0], [2.0], [1.0], [5.0]]), np.array([[-1.0], [1.5], [4.0]])
    >>> plainly_nearest(ends, np.array([2, 2]), queries, np.ones(2)).tolist()
    [0, -1, 1]
    """
    (n_points, dimension), n_sets = points.shape, len(sizes)
    bounds, means, radii = np.zeros(n_sets + 1, np.int64), np.zeros((n_sets, dimension)), np.empty(n_sets)
    laid = np.zeros((n_points + LANES * n_sets, dimension))
    columns = np.zeros((len(laid), _padded(dimension)), np.float32)
    lay_out(kernel_input(points), sizes, bounds, means, radii, laid, columns)

    def choose(rows: slice) -> IntArray:
        some, winners = kernel_input(queries[rows]), np.empty(rows.stop - rows.start, np.int64)
        space = _face(n_points, dimension), np.empty((1, dimension)), np.empty(1), np.empty((1, 0), np.int64)
        nearest_hull(_scanner(laid, columns), bounds, means, radii, weights, some, *space, winners)
        return winners

    return np.concatenate(map_chunks(choose, len(queries), _CHUNK_ROWS))


def _padded(dimension: int) -> int:
    """Scans take four axes at a time."""
    return -(-dimension // 4) * 4


def _scanner(points: FloatArray, columns: SingleArray) -> Scanner:
    n_points, dimension = points.shape
    n_axes, n_listed = _padded(dimension), LANES * max(4, dimension // 5)
    scores, listed = np.empty(n_points, np.float32), np.empty((n_axes, n_listed), np.float32)
    unit, listed_rows = np.zeros(n_axes, np.float32), np.empty(n_listed, np.int32)
    return points, columns, unit, scores, scores.view(np.int32), listed, listed_rows


def _face(n_points: int, dimension: int) -> Face:
    most = min(dimension, n_points) + 2
    vectors, coordinates = np.empty((most + 1, dimension)), np.empty((most + 1, most))
    return np.empty(most, np.int64), vectors, coordinates, np.empty(most), np.empty(most)
