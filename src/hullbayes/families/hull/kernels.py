"""Compiled loops that find convex bodies around rows, and integrate over gaps inside them."""

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import vector_kernel

#: Inner loops run over this many rows of one pattern, which vectorises them.
BLOCK = 256


@vector_kernel
def swap_facets(
    cones: NDArray[np.float32], chosen: IntArray, first: int, without: FloatArray, others: NDArray[np.float32]
) -> float:
    """Replace each chosen facet in turn, from `first` on, by the one that leaves the least volume.

    `cones[facet, ray]` is the volume around the ray up to the facet. Returns the volume that is left,
    and writes what it would be `without` each facet that was visited. `others` (rays,) is working space.
    """
    n_facets, n_rays = cones.shape
    least = np.float32(np.inf)
    for place in range(first, len(chosen)):
        for ray in range(n_rays):
            others[ray] = 1e30
        for other in range(len(chosen)):
            if other != place:
                cone = cones[chosen[other]]
                for ray in range(n_rays):
                    others[ray] = cone[ray] if cone[ray] < others[ray] else others[ray]
        volume = np.float32(0)
        for ray in range(n_rays):
            volume += others[ray]
        without[place] = volume
        least = np.float32(np.inf)
        for facet in range(n_facets):
            cone = cones[facet]
            volume = np.float32(0)
            for ray in range(n_rays):
                volume += cone[ray] if cone[ray] < others[ray] else others[ray]
            if volume < least:
                least, chosen[place] = volume, facet
    return least  # type: ignore[return-value]


@vector_kernel
def tighten_ellipsoid(
    lifted: FloatArray, inverse: FloatArray, weights: FloatArray, tolerance: float, work: FloatArray
) -> None:
    """Move the weights to those of the smallest enclosing ellipsoid, by Frank-Wolfe with away steps.

    `lifted` is (d + 1, n): the points over a row of ones. `inverse` is that of their weighted scatter.
    `work` (3, at least n and d + 1) is working space, which must start at zero.
    """
    size, n_points = lifted.shape
    reach, overlap, image = work[0], work[1], work[2]
    for i in range(size):
        for j in range(size):
            for point in range(n_points):
                reach[point] += lifted[i, point] * inverse[i, j] * lifted[j, point]
    for _ in range(n_points + 1000 * size):
        farthest, nearest, most, least = 0, 0, -np.inf, np.inf
        for point in range(n_points):
            if reach[point] > most:
                farthest, most = point, reach[point]
            if reach[point] < least and weights[point] > 0:
                nearest, least = point, reach[point]
        if most < size * (1 + tolerance):
            return
        moved = farthest if most - size > size - least else nearest
        step = (reach[moved] - size) / (size * max(reach[moved] - 1, 1e-12))
        dropped = step <= -weights[moved] / (1 - weights[moved])
        if dropped:
            step = -weights[moved] / (1 - weights[moved])
        for point in range(n_points):
            overlap[point] = 0.0
        for i in range(size):
            total = 0.0
            for j in range(size):
                total += inverse[i, j] * lifted[j, moved]
            image[i] = total
            for point in range(n_points):
                overlap[point] += total * lifted[i, point]
        shrink, grow = step / (1 - step + step * reach[moved]), 1 / (1 - step)
        for i in range(size):
            for j in range(size):
                inverse[i, j] = (inverse[i, j] - shrink * image[i] * image[j]) * grow
        for point in range(n_points):
            reach[point] = (reach[point] - shrink * overlap[point] * overlap[point]) * grow
            weights[point] *= 1 - step
        weights[moved] = 0.0 if dropped else weights[moved] + step


@vector_kernel
def slice_polytope(
    columns: FloatArray,
    bounds: IntArray,
    centre: FloatArray,
    row_slopes: FloatArray,
    gap_slopes: FloatArray,
    lines: FloatArray,
    line_counts: IntArray,
    answers: FloatArray,
    heights: FloatArray,
) -> None:
    """Answer with each complete row's gauge, and for any other the mean size of the slice through it.

    `columns` is (d, n), sorted by pattern, with any finite number in the gaps; `bounds` says where
    each pattern starts. The slopes' first axis is the pattern too. A facet's height is
    `row_slopes @ (row - centre) + gap_slopes @ position`. With g gaps, the slice is measured exactly
    along the position's first axis on `line_counts[g]` lines, and `lines[g]` holds their weights, the
    polytope's sizes and their positions on the other axes. `answers` must start at zero, and `heights`
    (facets + 2, BLOCK) is working space.
    """
    n_columns, n_facets = len(columns), row_slopes.shape[1]
    for pattern in range(len(bounds) - 1):
        n_gaps = 0
        for column in range(n_columns):
            n_gaps += (pattern >> column) & 1
        for start in range(bounds[pattern], bounds[pattern + 1], BLOCK):
            answer = answers[start : bounds[pattern + 1]][:BLOCK]
            n_rows = len(answer)
            for facet in range(n_facets):
                for row in range(n_rows):
                    heights[facet, row] = 0.0
                for column in range(n_columns):
                    slope, middle = row_slopes[pattern, facet, column], centre[column]
                    values = columns[column, start:]
                    for row in range(n_rows):
                        heights[facet, row] += slope * (values[row] - middle)
                for row in range(n_rows if n_gaps == 0 else 0):
                    answer[row] = heights[facet, row] if heights[facet, row] > answer[row] else answer[row]

            for line in range(line_counts[n_gaps]):
                # How far the line runs forwards and backwards before it meets a facet.
                for row in range(n_rows):
                    heights[-2, row] = heights[-1, row] = 1e30
                for facet in range(n_facets):
                    room, slope = lines[n_gaps, 1, line], gap_slopes[pattern, facet, 0]
                    for axis in range(1, n_gaps):
                        room -= gap_slopes[pattern, facet, axis] * lines[n_gaps, 1 + axis, line]
                    side, run = n_facets + (slope < 0), 1 / abs(slope)
                    for row in range(n_rows):
                        end, nearest = (room - heights[facet, row]) * run, heights[side, row]
                        heights[side, row] = end if end < nearest else nearest
                weight = lines[n_gaps, 0, line]
                for row in range(n_rows):
                    length = heights[-2, row] + heights[-1, row]
                    answer[row] += weight * (length if length > 0 else 0.0)
