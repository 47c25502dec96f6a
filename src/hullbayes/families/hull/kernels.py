"""Compiled loops that find convex bodies around rows, and integrate over gaps inside them."""

import numpy as np
from numpy.typing import NDArray

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.compiled import vector_kernel


@vector_kernel
def swap_facets(cones: NDArray[np.float32], chosen: IntArray, first: int, without: FloatArray) -> float:
    """Replace each chosen facet in turn, from `first` on, by the one that leaves the least volume.

    `cones[facet, ray]` is the volume around the ray up to the facet. Returns the volume that is left,
    and writes what it would be `without` each facet that was visited.
    """
    n_facets, n_rays = cones.shape
    others = np.empty(n_rays, np.float32)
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
def tighten_ellipsoid(lifted: FloatArray, inverse: FloatArray, weights: FloatArray, tolerance: float) -> None:
    """Move the weights to those of the smallest enclosing ellipsoid, by Frank-Wolfe with away steps.

    `lifted` is (d + 1, n): the points over a row of ones. `inverse` is that of their weighted scatter.
    """
    size, n_points = lifted.shape
    reach, overlap, image = np.zeros(n_points), np.empty(n_points), np.empty(size)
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
    values: FloatArray,
    centre: FloatArray,
    row_slopes: FloatArray,
    gap_slopes: FloatArray,
    lines: FloatArray,
    line_counts: IntArray,
    gauges: FloatArray,
    slices: FloatArray,
) -> None:
    """Write each complete row's gauge, and for any other the mean size of the slice through its values.

    The first axis of the slopes is the pattern, whose bit j says that column j is missing. A facet's
    height is `row_slopes @ (row - centre) + gap_slopes @ position`. The slice is measured exactly
    along the position's first axis, on `line_counts[g]` lines when there are g gaps. `lines[g]` holds their
    weights, the sizes of the polytope, and their positions on the other axes.
    """
    n_rows, n_columns = values.shape
    n_lines = lines.shape[2]
    offset = np.empty(n_columns)
    low, high, room = np.empty(n_lines), np.empty(n_lines), np.empty(n_lines)
    for row in range(n_rows):
        pattern, n_gaps = 0, 0
        for column in range(n_columns):
            missing = np.isnan(values[row, column])
            offset[column] = 0.0 if missing else values[row, column] - centre[column]
            pattern += missing << column
            n_gaps += missing
        n_lines, nodes = line_counts[n_gaps], lines[n_gaps]
        for line in range(n_lines):
            low[line], high[line] = -1e30, 1e30
        gauge = 0.0
        for facet in range(row_slopes.shape[1]):
            height = 0.0
            for column in range(n_columns):
                height += row_slopes[pattern, facet, column] * offset[column]
            gauge = max(gauge, height)
            if n_lines == 0:
                continue
            for line in range(n_lines):
                room[line] = nodes[1, line] - height
            for axis in range(1, n_gaps):
                slope = gap_slopes[pattern, facet, axis]
                for line in range(n_lines):
                    room[line] -= slope * nodes[1 + axis, line]
            run = 1 / gap_slopes[pattern, facet, 0]
            if run > 0:
                for line in range(n_lines):
                    high[line] = room[line] * run if room[line] * run < high[line] else high[line]
            else:
                for line in range(n_lines):
                    low[line] = room[line] * run if room[line] * run > low[line] else low[line]
        total = 0.0
        for line in range(n_lines):
            total += nodes[0, line] * (high[line] - low[line] if high[line] > low[line] else 0.0)
        gauges[row], slices[row] = gauge, total
