"""The boundary of a hull as simplices, by Quickhull (Barber, Dobkin and Huhdanpaa, 1996) with a budget.

A facet is the plane `normal . x = 1`. Each new plane is a convex combination of the two that meet at
its ridge, as in the double description method. That takes O(d) steps and cannot amplify rounding.
"""

from dataclasses import dataclass
from functools import cache
from math import comb, lgamma

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel, subroutine
from hullbayes.geometry.frame import NEGLIGIBLE

Indices = NDArray[np.int32]

_NO_POINT, _DELETED = -1, -2
_FINISHED, _PAUSED, _OUT_OF_ROOM = range(3)
_FACETS_PER_CALL = 100_000  # Returning to Python this often lets Ctrl-C through.
_UNROLLED = 5  # Coordinates are padded with zeros to this many, since a loop of fixed length is faster.
_CHURN = 6  # How many facets may be made for each one that there is room to keep.


@dataclass(frozen=True, eq=False)
class Mesh:
    """Simplices that tile the boundary of a full-rank hull around the origin."""

    corners: Indices  # (facets, d) rows of the points
    neighbours: Indices  # (facets, d) the facet across the ridge opposite each corner
    normals: FloatArray  # (facets, d) with normal . x <= 1 inside
    cones: FloatArray  # (facets,) d! times the volume of the cone from the origin
    is_sliver: BoolArray  # (facets,) so thin that rounding, not the corners, has set its tilt
    is_vertex: BoolArray  # (n,) False too for corners that lie within an edge or a face

    def log_volume(self) -> float:
        return float(np.log(self.cones.sum())) - lgamma(self.corners.shape[1] + 1)

    def distinct_normals(self) -> FloatArray:
        """One normal for each face, however many simplices tile it."""
        steps = np.abs(self.normals[self.neighbours] - self.normals[:, None]).max(axis=2)
        facets, slots = np.nonzero(steps <= 1e-10 * np.abs(self.normals).max(axis=1, keepdims=True))
        if not len(facets):
            return self.normals
        from scipy.sparse import coo_array, csgraph

        same_face = coo_array((slots >= 0, (facets, self.neighbours[facets, slots])), (len(steps),) * 2)
        _, faces = csgraph.connected_components(same_face, directed=False)
        return self.normals[np.unique(faces, return_index=True)[1]]


def most_facets(n_vertices: int, dimension: int) -> int:
    """McMullen's upper bound on the number of facets."""
    low, high = dimension // 2, (dimension + 1) // 2
    return comb(n_vertices - high, low) + comb(n_vertices - low - 1, high - 1)


def triangulate(points: FloatArray, tolerance: float, max_facets: int) -> Mesh | None:
    """The mesh of whitened points, or None if it needs more facets than allowed or fails its audit."""
    n_points, dimension = points.shape
    capacity = min(max_facets, 2 * most_facets(n_points, dimension) + 2)
    simplex = np.zeros(dimension + 1, np.int32)
    _choose_simplex(points.copy(), simplex)
    padded = np.zeros((n_points, max(dimension, _UNROLLED)))
    padded[:, :dimension] = points
    inside = padded.take(simplex, 0).sum(axis=0) / (dimension + 1)
    # Noise in the data near the threshold can fold the mesh; a threshold well away from it will not.
    for coplanar in (NEGLIGIBLE, NEGLIGIBLE / 100, NEGLIGIBLE * 16, NEGLIGIBLE / 10_000):
        grown = _grow_from(simplex, padded - inside, tolerance * coplanar, capacity)
        if grown is None:
            return None
        corners, neighbours, normals = grown
        normals /= (1 + normals @ inside)[:, None]
        cones, is_sliver = np.empty(len(corners)), np.zeros(len(corners), bool)
        mesh = Mesh(
            corners, neighbours, normals[:, :dimension].copy(), cones, is_sliver, np.zeros(n_points, bool)
        )
        scratch = np.empty((dimension, dimension)), np.zeros((n_points, dimension + 1))
        dent = _audit(
            padded,
            corners,
            neighbours,
            normals,
            tolerance,
            NEGLIGIBLE,
            *scratch,
            cones,
            is_sliver,
            mesh.is_vertex,
        )
        total = abs(cones.sum())
        np.abs(cones, out=cones)
        if dimension == 1 or (dent <= tolerance / 2 and cones.sum() <= total * (1 + tolerance)):
            return mesh
    return None


@cache
def _simplex_facets(dimension: int) -> Indices:
    """Row i lists every corner but i, in an order that gives all the facets one orientation."""
    facets = np.array([np.delete(np.arange(dimension + 1), i) for i in range(dimension + 1)], np.int32)
    facets[1::2, :2] = facets[1::2, 1::-1]
    return facets


def _grow_from(
    simplex: Indices, points: FloatArray, coplanar: float, capacity: int
) -> tuple[Indices, Indices, FloatArray] | None:
    """Corners, neighbours and normals, starting from a simplex whose centroid is the origin."""
    (n_points, width), dimension = points.shape, len(simplex) - 1
    corners, neighbours = np.empty((2, capacity, dimension), np.int32)
    normals = np.empty((capacity, width))
    first = slice(dimension + 1)
    neighbours[first] = _simplex_facets(dimension)
    corners[first] = simplex.take(neighbours[first])
    # Barycentric coordinate i is (1 - normal . x) / (d + 1) for the facet opposite corner i.
    homogeneous = np.ones((dimension + 1, dimension + 1))
    homogeneous[:-1] = points.take(simplex, 0).T[:dimension]
    normals[first] = 0.0
    normals[first, :dimension] = np.linalg.inv(homogeneous)[:, :-1] * -(dimension + 1)

    books, heights = np.empty((7, capacity), np.int32), np.empty((2, capacity))
    next_point = np.arange(-1, n_points - 1, dtype=np.int32)
    ridges = np.empty((min(4 * dimension * capacity, 1 << 20), 2), np.int64)
    counts = np.zeros(4, np.int64)
    for _ in range(_CHURN * capacity // _FACETS_PER_CALL + 1):
        status = _grow(
            points, coplanar, corners, neighbours, normals, next_point, books, heights, ridges, counts
        )
        if status != _PAUSED:
            break
    if status != _FINISHED:
        return None
    alive = books[0, : counts[0]] != _DELETED
    slots = alive.nonzero()[0]
    renumbered = alive.cumsum(dtype=np.int32) - 1
    return corners.take(slots, 0), renumbered.take(neighbours.take(slots, 0)), normals.take(slots, 0)


@kernel
def _choose_simplex(residuals: FloatArray, simplex: Indices) -> None:
    """Take as each corner the point furthest from the span of those before it."""
    n_points, dimension = residuals.shape
    for corner in range(dimension + 1):
        longest, furthest = -1.0, 0
        for point in range(n_points):
            length = 0.0
            for axis in range(dimension):
                length += residuals[point, axis] * residuals[point, axis]
            if length > longest:
                longest, furthest = length, point
        simplex[corner] = furthest
        for point in range(n_points):
            if point != furthest:
                along = 0.0
                for axis in range(dimension):
                    along += residuals[point, axis] * residuals[furthest, axis]
                along = along / longest if corner else 1.0
                for axis in range(dimension):
                    residuals[point, axis] -= along * residuals[furthest, axis]
        for axis in range(dimension):
            residuals[furthest, axis] = 0.0


@subroutine
def _height(normals: FloatArray, facet: int, points: FloatArray, point: int) -> float:
    plane, spot, height = np.uint32(facet), np.uint32(point), -1.0
    for axis in range(_UNROLLED):
        height += normals[plane, axis] * points[spot, axis]
    for axis in range(_UNROLLED, points.shape[1]):
        height += normals[plane, axis] * points[spot, axis]
    return height


@subroutine
def _scrambled(index: int) -> int:
    """Bits that look random, so that their sum over a ridge's corners names the ridge."""
    bits = (index + 1) * 0x2545F4914F6CDD1D
    bits = (bits ^ (bits >> 29)) * 0x5851F42D4C957F2D
    return bits ^ (bits >> 32)


@subroutine
def _stitch(
    fresh: Indices, n_fresh: np.int64, apex: np.int64, corners: Indices, neighbours: Indices, ridges: IntArray
) -> bool:
    """Join the new facets to each other along the ridges through the apex. False if there is no room."""
    dimension = corners.shape[1]
    size = 2
    while size < 2 * n_fresh * dimension:
        size *= 2
    if size > ridges.shape[0]:
        return False
    for bucket in range(size):
        ridges[bucket, 1] = -1
    for position in range(n_fresh):
        facet = fresh[position]
        facet_name = 0
        for slot in range(dimension):
            facet_name += _scrambled(corners[facet, slot])
        for slot in range(dimension):
            if corners[facet, slot] == apex:
                continue
            name = facet_name - _scrambled(corners[facet, slot])
            bucket = name & (size - 1)
            while ridges[bucket, 1] >= 0 and ridges[bucket, 0] != name:
                bucket = (bucket + 1) & (size - 1)
            waiting = ridges[bucket, 1]
            if waiting < 0:
                ridges[bucket, 0], ridges[bucket, 1] = name, (facet << 16) | slot
            else:
                neighbours[facet, slot] = waiting >> 16
                neighbours[waiting >> 16, waiting & 0xFFFF] = facet
                ridges[bucket, 0] = ~name  # A pinched horizon meets a ridge four times: pair them off.
    return True


@kernel
def _grow(
    points: FloatArray,
    coplanar: float,
    corners: Indices,
    neighbours: Indices,
    normals: FloatArray,
    next_point: Indices,
    books: Indices,
    heights: FloatArray,
    ridges: IntArray,
    counts: IntArray,
) -> int:
    """Add points until none is outside, and return a status. `counts` carries on from call to call.

    Each facet keeps a linked list (`first_point`, `next_point`) of points that lie above it.
    """
    first_point, highest_point, last_apex = books[0], books[1], books[2]
    highest, apex_height = heights[0], heights[1]
    visible, first_heir, fresh, free = books[3], books[4], books[5], books[6]
    capacity, dimension = corners.shape
    n_slots, n_free, n_outside, cursor = counts[0], counts[1], counts[2], counts[3]
    n_made, n_fresh, n_visible, apex = 0, 0, 0, -1
    if n_slots == 0:  # Begin as if one facet had held every point and the simplex had just replaced it.
        n_fresh, n_slots, n_visible, n_outside = dimension + 1, dimension + 2, 1, points.shape[0]
        visible[0], first_heir[0], first_point[n_fresh] = n_fresh, 0, n_outside - 1
        for facet in range(n_fresh):
            fresh[facet] = facet
    while True:
        for position in range(n_fresh):
            facet = fresh[position]
            first_point[facet], last_apex[facet], highest[facet] = _NO_POINT, _NO_POINT, 0.0
        for position in range(n_visible):
            orphan = first_point[visible[position]]
            first_point[visible[position]], free[n_free] = _DELETED, visible[position]
            n_free += 1
            while orphan >= 0:
                following, heir = next_point[orphan], first_heir[position]
                n_outside -= 1
                for _ in range(n_fresh if orphan != apex else 0):
                    heir = heir if heir < n_fresh else 0
                    facet = fresh[np.uint32(heir)]
                    height = _height(normals, facet, points, orphan)
                    if height > coplanar:
                        next_point[orphan], first_point[facet] = first_point[facet], orphan
                        if height > highest[facet]:
                            highest[facet], highest_point[facet] = height, orphan
                        n_outside += 1
                        break
                    heir += 1
                orphan = following
        if n_outside == 0 or n_made > _FACETS_PER_CALL:
            counts[0], counts[1], counts[2], counts[3] = n_slots, n_free, n_outside, cursor
            return _FINISHED if n_outside == 0 else _PAUSED

        while first_point[cursor] < 0:
            cursor = cursor + 1 if cursor + 1 < n_slots else 0
        apex = highest_point[cursor]
        visible[0], last_apex[cursor], apex_height[cursor] = cursor, apex, highest[cursor]
        n_visible, n_fresh, position = 1, 0, 0
        while position < n_visible:
            facet, first_heir[position] = visible[position], n_fresh
            position += 1
            for slot in range(dimension):
                beyond = neighbours[facet, slot]
                if last_apex[beyond] != apex:
                    last_apex[beyond], apex_height[beyond] = apex, _height(normals, beyond, points, apex)
                    if apex_height[beyond] > coplanar:
                        visible[n_visible] = beyond
                        n_visible += 1
                if apex_height[beyond] > coplanar:
                    continue
                if n_free > 0:
                    n_free -= 1
                    made = free[n_free]
                elif n_slots < capacity:
                    made = n_slots
                    n_slots += 1
                else:
                    return _OUT_OF_ROOM
                fresh[n_fresh] = made
                n_fresh += 1
                depth = -apex_height[beyond] if apex_height[beyond] < 0.0 else 0.0
                share = depth / (depth + apex_height[facet])
                for axis in range(normals.shape[1]):
                    normals[made, axis] = (1 - share) * normals[beyond, axis] + share * normals[facet, axis]
                for kept in range(dimension):
                    corners[made, kept] = corners[facet, kept]
                corners[made, slot], neighbours[made, slot] = apex, beyond
                for back in range(dimension):
                    if neighbours[beyond, back] == facet:
                        neighbours[beyond, back] = made
                        break
        n_made += n_fresh
        # Without the casts, this would first be compiled for the variables' initial constants.
        if not _stitch(fresh, np.int64(n_fresh), np.int64(apex), corners, neighbours, ridges):
            return _OUT_OF_ROOM


@subroutine
def _determinant(matrix: FloatArray) -> float:
    """By elimination with partial pivoting, which overwrites the matrix."""
    size = matrix.shape[0]
    determinant = 1.0
    for step in range(size):
        pivot = step
        for row in range(step + 1, size):
            if matrix[row, step] * matrix[row, step] > matrix[pivot, step] * matrix[pivot, step]:
                pivot = row
        determinant *= matrix[pivot, step] if pivot == step else -matrix[pivot, step]
        if determinant == 0.0:
            break
        for column in range(step, size):
            matrix[step, column], matrix[pivot, column] = matrix[pivot, column], matrix[step, column]
        for row in range(step + 1, size):
            factor = matrix[row, step] / matrix[step, step]
            for column in range(step + 1, size):
                matrix[row, column] -= factor * matrix[step, column]
    return determinant


@kernel
def _audit(
    points: FloatArray,
    corners: Indices,
    neighbours: Indices,
    normals: FloatArray,
    tolerance: float,
    negligible: float,
    matrix: FloatArray,
    normal_sums: FloatArray,
    cones: FloatArray,
    is_sliver: BoolArray,
    is_vertex: BoolArray,
) -> float:
    """Fill in the signed cones, the slivers and the vertices, and return the deepest dent at any ridge."""
    n_facets, dimension = corners.shape
    dent, coplanar = 0.0, tolerance * negligible
    for facet in range(n_facets):
        for slot in range(dimension):
            corner = corners[facet, slot]
            height = _height(normals, neighbours[facet, slot], points, corner)
            dent = height if height > dent else dent
            for axis in range(dimension if height > -tolerance else 0):
                tilt = normals[facet, axis] - normals[neighbours[facet, slot], axis]
                is_sliver[facet] |= not -tolerance < 10 * tilt < tolerance
            is_vertex[corner] = True
            normal_sums[corner, dimension] += 1.0
            for axis in range(dimension):
                matrix[slot, axis] = points[corner, axis]
                normal_sums[corner, axis] += normals[facet, axis]
        cones[facet] = _determinant(matrix)
    # A corner is no vertex if one of its edges lies in every facet around it.
    for facet in range(n_facets):
        for slot in range(dimension):
            corner, other = corners[facet, slot], corners[facet, slot - 1]
            drop = length = 0.0
            for axis in range(dimension):
                step = points[corner, axis] - points[other, axis]
                drop += normal_sums[corner, axis] * step
                length += step * step
            drop /= normal_sums[corner, dimension]
            if drop * drop < coplanar * coplanar * length:
                is_vertex[corner] = False
    return dent
