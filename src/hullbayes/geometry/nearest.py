"""Which of several hulls is nearest to each query, without building the hulls or finding every distance."""

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes.geometry.cloud import Cloud

# Plainly more than a hull's boundary: shares of its width towards the point, its radius and its offset.
_OF_WIDTH, _OF_RADIUS, _OF_OFFSET = 1e-3, 1e-6, 1e-10
_TIE = 1e-6
_CHUNK_ROWS, _FEW_ROWS = 1024, 16


def plainly_nearest(
    points: FloatArray, sizes: IntArray, queries: FloatArray, weights: FloatArray
) -> IntArray:
    """For each query, which set's hull has the least weight times distance. The sets follow one another.

    The answer is -1 unless there is no tie, and the query is plainly outside all the other hulls.

    >>> ends, queries = np.array([[0.0], [2.0], [1.0], [5.0]]), np.array([[-1.0], [1.5], [4.0]])
    >>> plainly_nearest(ends, np.array([2, 2]), queries, np.ones(2)).tolist()
    [0, -1, 1]
    """
    sets, places, weights = _PointSets(points, sizes), np.arange(len(sizes))[:, None], weights[:, None]

    def choose(chunk: slice) -> IntArray:
        some = queries[chunk]
        rounding, some = _OF_OFFSET * np.abs(some).max(axis=1) / sets.unit, (some - points[0]) / sets.unit
        from_means, floors = sets.bounds(some)
        # A hull is beaten by any score below its own, which is 0 until the query is plainly outside it.
        scores = np.where(floors > sets.doubts + rounding, floors, 0) * weights
        # The likeliest hull sets a mark, and most of the others can be shown to miss it in a step or two.
        is_guess, best = (from_means * weights).argmin(axis=0) == places, np.full(len(some), np.inf)
        for is_due in (is_guess, ~is_guess):
            is_due = is_due & (scores * (1 - _TIE) <= best)
            for place in is_due.any(axis=1).nonzero()[0]:
                rows, weight = is_due[place].nonzero()[0], weights[place, 0]
                limits = best[rows] * ((1 + 2 * _TIE) / weight)
                distances, is_outside = sets.distances(place, some[rows], limits, rounding[rows])
                distances *= weight
                scores[place, rows], best[rows] = distances * is_outside, np.minimum(best[rows], distances)
        is_beaten = scores * (1 - _TIE) > best
        return np.where(is_beaten.sum(axis=0) == len(sizes) - 1, is_beaten.argmin(axis=0), -1)

    return np.concatenate(map_chunks(choose, len(queries), _CHUNK_ROWS))


class _PointSets:
    """Sets of points, each about its own mean. Queries are from the first point, in this `unit`."""

    def __init__(self, points: FloatArray, sizes: IntArray) -> None:
        self._ends = sizes.cumsum()
        self._starts, self._points = self._ends - sizes, points - points[0]
        self.unit = np.abs(self._points).max() or 1.0  # Lest squares overflow or underflow.
        self._points *= 1 / self.unit
        self._means = np.add.reduceat(self._points, self._starts) / sizes[:, None]
        means = self._means.repeat(sizes, axis=0)
        self._points -= means
        self._levels = np.vecdot(self._points, means)[:, None]
        self._radii = np.maximum.reduceat(np.vecdot(self._points, self._points), self._starts) ** 0.5
        #: The distance beyond which a query is plainly outside, whatever its direction.
        self.doubts = (_OF_RADIUS + 2 * _OF_WIDTH) * self._radii[:, None]

    def bounds(self, queries: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The (sets, m) distances from the means, and lower bounds on those from the hulls."""
        steps = queries - self._means[:, None]
        with np.errstate(all="ignore"):
            lengths = np.vecdot(steps, steps) ** 0.5
            if (
                len(queries) > _FEW_ROWS
            ):  # This is the solver's own first step, which only costs more to start.
                return lengths, np.zeros(lengths.shape)
            reaches = np.maximum.reduceat(self._points @ queries.T - self._levels, self._starts)
            return lengths, np.where(lengths < np.inf, lengths - reaches / lengths, 0)

    def distances(
        self, place: int, queries: FloatArray, limits: FloatArray, rounding: FloatArray
    ) -> tuple[FloatArray, BoolArray]:
        """Distances from one set, or upper bounds beyond the limits, and which are plainly outside it."""
        queries, plain = queries - self._means[place], self.doubts[place] + rounding
        if self._radii[place] == 0:
            distances = np.hypot.reduce(np.abs(queries), axis=1)
            return distances, distances > plain
        points, no_hints = (
            self._points[self._starts[place] : self._ends[place]],
            np.empty((len(queries), 0), np.int64),
        )
        distances, nearest = Cloud(points).project(queries, no_hints, np.maximum(limits, plain))
        # The diameter is too rough a width where one column is far larger than the others.
        for row in (distances <= plain).nonzero()[0]:
            plain[row] = rounding[row] + _OF_RADIUS * self._radii[place]
            if distances[row] > plain[row]:
                plain[row] += _OF_WIDTH * np.ptp(points @ (queries[row] - nearest[row])) / distances[row]
        return distances, distances > plain
