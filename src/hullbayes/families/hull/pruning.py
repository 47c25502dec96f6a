"""Pruning a hull to the few facets that do most to bound it.

A sample's hull cuts off the corners of the region that it came from, with many small facets. Dropping
those puts the corners back. Volumes are compared along a fixed set of rays from the origin.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import ConvexHull, QhullError

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import kernel_input
from hullbayes.families.hull.kernels import swap_facets
from hullbayes.families.hull.quadrature import spread_rays

MOST_FACETS = 40
MOST_CANDIDATES = 256


def pruned_hulls(points: FloatArray, least_gain: float) -> list[tuple[float, FloatArray]]:
    """Polytopes `normals @ z <= 1` around whitened points, each with fewer facets than the last.

    Returns their relative log-volumes and normals. A facet must cut `least_gain` of the volume.
    """
    n_rows, n_columns = points.shape
    try:
        # The points are few, round and of full rank, and Qhull needs no compiling on a first fit.
        planes = ConvexHull(points).equations
    except QhullError:
        return []
    normals = planes[:, :-1] / -planes[:, -1:]
    rays = spread_rays(n_columns, 512 if n_rows < 400 else 2048)
    normals = normals[_broadest(normals, rays)[: min(MOST_CANDIDATES, 30 + n_rows // 2)]]
    cones = kernel_input(_radii(normals.astype(np.float32) @ rays, n_columns) ** n_columns, np.float32)
    return [(np.log(volume), normals[chosen]) for volume, chosen in _prune(cones, n_columns, least_gain)]


def mean_radius(normals: FloatArray) -> float:
    """The radius of the ball that has the polytope's volume."""
    n_columns = normals.shape[1]
    heights = (normals.astype(np.float32) @ spread_rays(n_columns, 8192)).max(axis=0)
    return float(np.mean(_radii(heights, n_columns) ** n_columns)) ** (1 / n_columns)


def _radii(heights: NDArray[np.float32], n_columns: int) -> NDArray[np.float32]:
    """How far each ray runs before a facet stops it, up to twice as far as any whitened body reaches."""
    return np.reciprocal(np.maximum(heights, np.float32(0.5 / (n_columns + 1))))


def _broadest(normals: FloatArray, rays: NDArray[np.float32]) -> IntArray:
    """The facets with the largest cones, largest first."""
    (n_columns, n_rays), transposed = rays.shape, normals.T.astype(np.float32)
    volumes = np.zeros(len(normals))
    for some in np.array_split(rays.T, min(1 + len(normals) * n_rays // 200_000, n_rays)):
        heights = some @ transposed
        hit = heights.argmax(axis=1)
        np.add.at(volumes, hit, heights[np.arange(len(hit)), hit].astype(np.float64) ** -n_columns)
    return np.argsort(-volumes, kind="stable")[: np.count_nonzero(volumes)]


def _prune(cones: NDArray[np.float32], n_columns: int, least_gain: float) -> list[tuple[float, IntArray]]:
    """Add facets while they cut enough volume, then drop them a few at a time, swapping for better ones."""
    chosen, without = np.zeros(MOST_FACETS, np.int64), np.empty(MOST_FACETS)
    work = np.empty_like(cones[0])
    for count in range(1, MOST_FACETS + 1):
        volume = swap_facets(cones, chosen[:count], count - 1, without, work)
        if count > n_columns + 1 and without[count - 1] < volume * (1 + least_gain):
            break
    chosen, path = chosen[:count], []
    while len(chosen) > n_columns:
        swap_facets(cones, chosen, 0, without, work)
        path.append((swap_facets(cones, chosen, 0, without, work), chosen))
        if np.log(path[-1][0] / path[0][0]) > 5 * least_gain * (count - len(chosen)):
            break
        chosen = chosen[np.argsort(without[: len(chosen)], kind="stable")[max(1, len(chosen) // 7) :]]
    return path
