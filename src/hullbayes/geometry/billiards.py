"""Billiard balls on a table that changes slowly from a ball into a hull, or the common part of several.

At blend b the table is where `b * gauge(x) + (1 - b) * |x| / radius <= 1`. When b rises, each ball is
moved along its ray to keep its relative depth, and the stretch in volume multiplies its weight. The mean
weight is then exactly the ratio of the two volumes (annealed importance sampling; Neal, 2001).

A ball keeps track of the facet above it. Passing under the next one is a single dual simplex pivot,
where finding that facet afresh would take hundreds.
"""

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import vector_kernel, vector_subroutine

ScanArray = NDArray[np.floating]  # Single precision where that is enough, since it is twice as fast.

_STAGES_PER_REFRESH = 16  # How often to clear the rounding that the updates have gathered.
_SINGLE_PRECISION_REACH = 40  # In radii.


class BilliardTable:
    """Hulls of (n, d) points around the origin, and the radius of the ball that the table starts as."""

    def __init__(self, point_sets: list[FloatArray], radius: float) -> None:
        n_points, dimension = -(-max(map(len, point_sets)) // 32) * 32, point_sets[0].shape[1]
        self._radius = radius
        self._points = np.zeros((len(point_sets), n_points, dimension))
        for padded, points in zip(self._points, point_sets, strict=True):
            padded[: len(points)] = points
        # A slim intersection leaves most points far away, and their products then cancel badly.
        reach = np.linalg.norm(self._points, axis=2).max()
        precision = np.float32 if reach < _SINGLE_PRECISION_REACH * radius else np.float64
        self._rounding = float(2 * np.finfo(precision).eps * reach) + 1e-10 * radius
        self._columns: ScanArray = np.zeros((len(point_sets), -(-dimension // 4) * 4, n_points), precision)
        self._columns[:, :dimension] = self._points.transpose(0, 2, 1)

    @property
    def seconds_per_pivot(self) -> float:
        """A nominal figure for sizing work, from the sizes alone."""
        _, n_points, dimension = self._points.shape
        return 6e-11 * (n_points + 14 * dimension + 150) * (dimension + 8)

    def roll(
        self,
        positions: FloatArray,
        inverses: FloatArray,
        headings: FloatArray,
        blends: FloatArray,
        stride: float,
    ) -> tuple[FloatArray, int]:
        """Move the (m, d) positions, a stride at each blend. Returns log-weights and the pivots made.

        `inverses`, (m, hulls, d, d), turn positions into weights on the corners of the facets above them.
        `headings`, (m, d), are unit vectors. The positions, inverses and headings are overwritten.
        """
        n_hulls, n_points, dimension = self._points.shape
        precision = self._columns.dtype
        log_weights, scores = np.zeros(len(positions)), np.empty(n_points, precision)
        normals, weights, drifts = np.empty((3, n_hulls, dimension))
        n_pivots = _roll(
            self._points,
            self._columns,
            1 / self._radius,
            self._rounding,
            blends,
            stride,
            positions,
            inverses,
            headings,
            normals,
            weights,
            drifts,
            np.empty(dimension),
            np.empty((n_hulls, n_points), precision),
            np.zeros(self._columns.shape[1], precision),
            np.empty(n_points, precision),
            scores,
            scores.view(f"i{precision.itemsize}"),
            log_weights,
        )
        return log_weights, n_pivots


@vector_subroutine
def _inner(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for axis in range(left.shape[0]):
        total += left[axis] * right[axis]
    return total


@vector_subroutine
def _apply(matrix: FloatArray, vector: FloatArray, image: FloatArray) -> None:
    for row in range(matrix.shape[0]):
        total = 0.0
        for axis in range(matrix.shape[1]):
            total += matrix[row, axis] * vector[axis]
        image[row] = total


@vector_subroutine
def _subtract_products(
    columns: ScanArray, vector: FloatArray, padded: ScanArray, start: float, out: ScanArray
) -> None:
    """For each point, `start - vector . point`."""
    for axis in range(vector.shape[0]):
        padded[axis] = vector[axis]
    for point in range(out.shape[0]):
        out[point] = start
    for group in range(columns.shape[0] // 4):
        k = 4 * group
        a, b, c, d = padded[k], padded[k + 1], padded[k + 2], padded[k + 3]
        for i in range(out.shape[0]):
            out[i] -= (
                a * columns[k, i] + b * columns[k + 1, i] + c * columns[k + 2, i] + d * columns[k + 3, i]
            )


@vector_subroutine
def _time_to_cushion(height: float, climb: float, roundness: float, length: float, outward: float) -> float:
    """When `height + climb * t + roundness * |x + t v|` reaches 1, given `|x|` and `x . v` for a unit v."""
    room = max(1 - height, roundness * length + 1e-14)
    square = roundness * roundness - climb * climb
    linear = roundness * roundness * outward + room * climb
    constant = (room - roundness * length) * (room + roundness * length)
    root = np.sqrt(max(linear * linear + square * constant, 0.0))
    if linear > 0.0:
        return constant / (linear + root)
    return (root - linear) / square if square > 0.0 else np.inf


@vector_subroutine
def _pivot(
    leaving: np.int64,
    rounding: float,
    points: FloatArray,
    columns: ScanArray,
    inverse: FloatArray,
    normal: FloatArray,
    weights: FloatArray,
    drifts: FloatArray,
    entering_weights: FloatArray,
    slacks: ScanArray,
    padded: ScanArray,
    rates: ScanArray,
    scores: ScanArray,
    score_bits: NDArray[np.integer],
) -> None:
    """Tip the facet over the ridge opposite a corner until it rests on another point."""
    n_points, dimension = points.shape
    _subtract_products(columns, inverse[leaving], padded, 0.0, rates)
    # Allowing for rounding prefers, among near ties, the steadiest pivot (Harris, 1973).
    real = rates.dtype.type
    least_rate = real(rounding * np.sqrt(_inner(inverse[leaving], inverse[leaving])))
    least_slack = real(4 * rounding * np.sqrt(_inner(normal, normal)))
    for point in range(n_points):
        scores[point] = (rates[point] - least_rate) / (max(slacks[point], real(0)) + least_slack)
    top_bits, entering = score_bits.dtype.type(0), np.int32(0)
    for point in range(n_points):
        top_bits = max(top_bits, score_bits[point])
    for point in range(n_points):
        entering = max(entering, np.int32(point) if score_bits[point] == top_bits else np.int32(0))

    _apply(inverse, points[entering], entering_weights)
    per_weight = 1 / entering_weights[leaving]
    tilt = (1 - _inner(normal, points[entering])) * per_weight
    for point in range(n_points):
        slacks[point] += real(tilt) * rates[point]
    for axis in range(dimension):
        normal[axis] += tilt * inverse[leaving, axis]
        inverse[leaving, axis] *= per_weight
    weights[leaving] = 0.0
    drifts[leaving] *= per_weight
    for corner in range(dimension):
        if corner != leaving:
            factor = entering_weights[corner]
            drifts[corner] -= factor * drifts[leaving]
            for axis in range(dimension):
                inverse[corner, axis] -= factor * inverse[np.uint64(leaving), axis]


@vector_kernel
def _roll(
    points: FloatArray,
    columns: ScanArray,
    per_radius: float,
    rounding: float,
    blends: FloatArray,
    stride: float,
    positions: FloatArray,
    inverses: FloatArray,
    headings: FloatArray,
    normals: FloatArray,
    weights: FloatArray,
    drifts: FloatArray,
    spare: FloatArray,
    slacks: ScanArray,
    padded: ScanArray,
    rates: ScanArray,
    scores: ScanArray,
    score_bits: NDArray[np.integer],
    log_weights: FloatArray,
) -> int:
    """`weights` place the ball on its facet's corners, and `drifts` are their rates of change."""
    n_hulls, _, dimension = points.shape
    n_pivots = 0
    for ball in range(positions.shape[0]):
        position, heading, last_blend = positions[ball], headings[ball], 0.0
        for stage in range(blends.shape[0]):
            is_stale = stage % _STAGES_PER_REFRESH == 0
            if is_stale:
                for hull in range(n_hulls):
                    for axis in range(dimension):
                        normals[hull, axis] = 0.0
                        for corner in range(dimension):
                            normals[hull, axis] += inverses[ball, hull, corner, axis]
                    _subtract_products(columns[hull], normals[hull], padded, 1.0, slacks[hull])
                    _apply(inverses[ball, hull], position, weights[hull])

            blend, gauge, round_gauge = blends[stage], 0.0, per_radius * np.sqrt(_inner(position, position))
            for hull in range(n_hulls):
                gauge = max(gauge, _inner(normals[hull], position))
            excess = gauge - round_gauge
            stretch = (round_gauge + last_blend * excess) / (round_gauge + blend * excess)
            log_weights[ball] += dimension * np.log(stretch)
            for axis in range(dimension):
                position[axis] *= stretch
                for hull in range(n_hulls):
                    weights[hull, axis] *= stretch
            last_blend, roundness, remaining = blend, (1 - blend) * per_radius, stride

            for _ in range(1000 * dimension):
                length, outward = np.sqrt(_inner(position, position)), _inner(position, heading)
                time, met, leaving = remaining, -1, -1
                for hull in range(n_hulls):
                    if is_stale:
                        _apply(inverses[ball, hull], heading, drifts[hull])
                    height = climb = 0.0
                    for corner in range(dimension):
                        weight, drift = weights[hull, corner], drifts[hull, corner]
                        height, climb = height + weight, climb + drift
                        if max(weight, 0.0) + time * drift < 0.0:
                            time, met, leaving = max(weight, 0.0) / -drift, hull, corner
                    cushion = _time_to_cushion(blend * height, blend * climb, roundness, length, outward)
                    if cushion < time:
                        time, met, leaving = cushion, hull, -1
                for axis in range(dimension):
                    position[axis] += time * heading[axis]
                    for hull in range(n_hulls):
                        weights[hull, axis] += time * drifts[hull, axis]
                remaining, is_stale = remaining - time, leaving < 0
                if met < 0:
                    break
                if leaving < 0:
                    per_length = roundness / np.sqrt(_inner(position, position))
                    for axis in range(dimension):
                        spare[axis] = blend * normals[met, axis] + per_length * position[axis]
                    rebound = 2 * max(_inner(spare, heading), 0.0) / _inner(spare, spare)
                    for axis in range(dimension):
                        heading[axis] -= rebound * spare[axis]
                else:
                    n_pivots += 1
                    _pivot(
                        np.int64(leaving), rounding, points[met], columns[met], inverses[ball, met],
                        normals[met], weights[met], drifts[met], spare, slacks[met], padded, rates, scores,
                        score_bits,
                    )  # fmt: skip
    return n_pivots
