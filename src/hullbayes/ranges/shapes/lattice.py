"""Gaussian kernel densities in one to three dimensions, on a lattice that exists only near the points.

The nodes are a fixed share of a bandwidth apart, so the accuracy is the same for any data. They are kept in
square tiles, which exist only within reach of a point, so a distant point costs no more than a near one.
"""

from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import product
from math import ceil

import numpy as np
import pyarrow as pa
from contourpy import LineType, contour_generator

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import kernel, kernel_input, subroutine
from hullbayes._support.lazy import cached_property
from hullbayes.errors import InputError

_NODES_PER_BANDWIDTH = {1: 16.0, 2: 4.0, 3: 2.5}
_REACH = 4  # In bandwidths. The kernel is cut off there.
_MOST_NODES = 30_000_000
_ROOT = 0.25
_KEY_BITS = 20  # For each axis of a tile's position.
_KEY_OFFSET = 1 << (_KEY_BITS - 1)
_SPLINE_VARIANCE = 1 / 4  # What binning adds to a point, in squared node spacings.

# The origin and each axis's row of the map to nodes. Kernels take tuples, whose lengths they know when
# compiled, so that the loops over the dimensions disappear.
_Vector = tuple[float, ...]
_Frame = tuple[_Vector, tuple[_Vector, ...]]


class BandwidthTooSmallError(InputError):
    """The lattice would not fit in memory."""


@dataclass(frozen=True, eq=False)
class Lattice:
    """Values on tiles. A point x lies `(x - origin) @ to_nodes` node spacings from the first node of tile 0.

    `keys` are the tiles' packed positions, ascending. A tile repeats the first nodes of the next tiles.
    """

    origin: FloatArray
    to_nodes: FloatArray
    keys: IntArray
    tiles: FloatArray

    @property
    def dimension(self) -> int:
        return len(self.origin)

    @cached_property
    def cell_volume(self) -> float:
        return float(1 / abs(np.linalg.det(self.to_nodes)))

    @cached_property
    def from_nodes(self) -> FloatArray:
        return np.asarray(np.linalg.inv(self.to_nodes))

    @property
    def box(self) -> FloatArray:
        """The (2, d) corners of a box around the tiles."""
        half = _side(self.dimension) / 2
        centres = (self._corners + half) @ self.from_nodes + self.origin
        reach = half * np.abs(self.from_nodes).sum(axis=0)
        return np.array([centres.min(axis=0) - reach, centres.max(axis=0) + reach])

    def values(self, stride: int = 1) -> FloatArray:
        """The value at every node, or at every so many along each axis."""
        return self.tiles[(slice(None), *[slice(0, -1, stride)] * self.dimension)].ravel()

    def positions(self, nodes: IntArray, stride: int = 1) -> FloatArray:
        """The (m, d) places of some of the nodes, numbered as in `values`."""
        side = _side(self.dimension)
        within = _nodes_in_a_tile(self.dimension, side, stride)
        tile, node = np.divmod(nodes, len(within))
        corners = self._corners @ self.from_nodes + self.origin
        return corners.take(tile, 0) + (within @ self.from_nodes).take(node, 0)

    def at(self, points: FloatArray) -> FloatArray:
        """The values at (m, d) points, interpolated linearly."""
        points, side = kernel_input(points), _side(self.dimension)
        keys, values = np.empty(len(points), np.int64), np.zeros(len(points))
        _find_tiles(points, self._frame, side, keys)
        slots = self.keys[:-1].searchsorted(keys)
        slots[self.keys[slots] != keys] = -1
        _interpolate(points, self._frame, side, slots, self.tiles.ravel(), values)
        return values

    def contours(self, level: float) -> list[FloatArray]:
        """In the plane, the rings at a level, with higher values to their left. On a line, pairs of ends."""
        if self.dimension == 1:
            tile, node = np.nonzero(np.diff(self.tiles > level))
            before, after = self.tiles[tile, node], self.tiles[tile, node + 1]
            ends = self._corners[tile, 0] + node + (level - before) / (after - before)
            return list(ends.reshape(-1, 2, 1) @ self.from_nodes + self.origin)
        crossed = (self.tiles.min(axis=(1, 2)) <= level) & (self.tiles.max(axis=(1, 2)) > level)
        pieces: dict[tuple[float, ...], list[FloatArray]] = {}
        # Between nodes, the root of a density is nearer to a straight line than the density is.
        for corner, tile in zip(self._corners[crossed], self.tiles[crossed] ** _ROOT, strict=True):
            for line in contour_generator(z=tile.T, line_type=LineType.Separate).lines(level**_ROOT):
                piece = np.round(line + corner, 6)
                pieces.setdefault(tuple(piece[0]), []).append(piece)
        rings = []
        for start, waiting in pieces.items():
            while waiting:
                ring = [waiting.pop()]
                while (end := tuple(ring[-1][-1])) != start and pieces.get(end):
                    ring.append(pieces[end].pop())
                rings.append(np.vstack([piece[:-1] for piece in ring]))
        return [ring @ self.from_nodes + self.origin for ring in rings if len(ring) > 2]

    @cached_property
    def _frame(self) -> _Frame:
        return _as_tuples(self.origin, self.to_nodes)

    @cached_property
    def _corners(self) -> FloatArray:
        shifts = _KEY_BITS * np.arange(self.dimension)
        positions = (self.keys[:, None] >> shifts & (1 << _KEY_BITS) - 1) - _KEY_OFFSET
        return positions * float(_side(self.dimension))


class Bins:
    """Weighted (n, d) points spread over the nearest nodes, for a kernel with this Cholesky factor."""

    def __init__(
        self,
        points: FloatArray,
        factor: FloatArray,
        weights: FloatArray | None = None,
        most_nodes: int = _MOST_NODES,
    ) -> None:
        self._most_nodes = most_nodes
        n_points, self._dimension = points.shape
        points, side = kernel_input(points), _side(self._dimension)
        self._origin = points[0].copy()
        self._to_nodes = kernel_input(np.linalg.inv(factor).T * _NODES_PER_BANDWIDTH[self._dimension])
        keys, frame = np.empty(n_points, np.int64), _as_tuples(self._origin, self._to_nodes)
        _find_tiles(points, frame, side, keys)
        encoded = pa.array(keys).dictionary_encode()
        self._keys = encoded.dictionary.to_numpy()
        self._require(self._keys.min() >= 0 and len(self._keys) * side**self._dimension <= self._most_nodes)
        # A point near a tile's edge also reaches one node before it, or two after.
        self._tiles = np.zeros((len(self._keys), *[side + 3] * self._dimension))
        shares = np.full(1, 1 / n_points) if weights is None else weights / weights.sum()
        _spread(points, frame, side, encoded.indices.to_numpy(), shares, self._tiles.ravel())

    def roughness(self, narrowing: float = 1.0) -> float:
        """The integral of the squared density."""
        lattice = self.density(narrowing)
        values = lattice.values()
        return float(values @ values) * lattice.cell_volume

    def density(self, narrowing: float = 1.0) -> Lattice:
        """The kernel density. `narrowing`, which is at most 1, multiplies the kernel's variance."""
        variance = narrowing * _NODES_PER_BANDWIDTH[self._dimension] ** 2
        keys, tiles = self._keys, self._tiles * abs(np.linalg.det(self._to_nodes))
        filters = _filters(self._dimension, variance - _SPLINE_VARIANCE)
        for axis in range(self._dimension):  # Each pass moves the axis that it has smoothed to the end.
            reached = keys + (np.arange(-1, 2)[:, None] << _KEY_BITS * axis)
            keys = np.unique(reached)
            self._require(len(keys) * tiles[0].size <= self._most_nodes)
            lines = np.moveaxis(tiles, 1, -1)
            flat = lines.reshape(-1, lines.shape[-1])
            tiles = np.zeros((len(keys), *lines.shape[1:-1], filters.shape[2]))
            for slots, weights in zip(keys.searchsorted(reached), filters, strict=True):
                tiles[slots] += (flat @ weights).reshape(-1, *tiles.shape[1:])
        return Lattice(self._origin, self._to_nodes, keys, tiles)

    @staticmethod
    def _require(fits: bool) -> None:
        if not fits:
            raise BandwidthTooSmallError(
                "The bandwidth is so small beside the distances between the rows that each row would be a "
                "region of its own. Check its unit, or give a larger one."
            )


def _side(dimension: int) -> int:
    """The nodes along a tile's edge: enough that no kernel reaches beyond the next tile."""
    return ceil(_REACH * _NODES_PER_BANDWIDTH[dimension]) + 2


@lru_cache(64)
def _filters(dimension: int, variance: float) -> FloatArray:
    """The (3, bins, nodes) weights with which a tile's bins reach the tile before, itself and the next."""
    side = _side(dimension)
    nodes = np.arange(side + 1) + side * np.arange(-1, 2)[:, None, None]
    steps = nodes - np.arange(-1, side + 2)[:, None]
    reach = np.arange(2 - side, side - 1)
    return (
        np.exp(-(steps**2) / (2 * variance))
        * (abs(steps) <= reach[-1])
        / np.exp(-(reach**2) / (2 * variance)).sum()
    )


@cache
def _nodes_in_a_tile(dimension: int, side: int, stride: int) -> FloatArray:
    return np.array(list(product(range(0, side, stride), repeat=dimension)), dtype=float)


def _as_tuples(origin: FloatArray, to_nodes: FloatArray) -> _Frame:
    return tuple(origin.tolist()), tuple(map(tuple, to_nodes.T.tolist()))


@subroutine
def _locate(points: FloatArray, row: int, origin: _Vector, axis: _Vector, side: int) -> tuple[float, float]:
    """Along one axis, a point's tile and its place in the tile."""
    coordinate = 0.0
    for column in range(len(origin)):
        coordinate += (points[row, column] - origin[column]) * axis[column]
    tile = np.floor(coordinate * (1 / side))
    return tile, min(max(coordinate - side * tile, 0.0), side - 1e-9)


@kernel
def _find_tiles(points: FloatArray, frame: _Frame, side: int, keys: IntArray) -> None:
    """Each point's tile, or -1 where it is too far off to have a key."""
    origin, axes = frame
    for row in range(len(points)):
        key = 0
        for axis in range(len(origin)):
            tile = _locate(points, row, origin, axes[axis], side)[0]
            key |= (int(tile) + _KEY_OFFSET) << _KEY_BITS * axis if abs(tile) < _KEY_OFFSET - 2 else -1
        keys[row] = key


@kernel
def _spread(
    points: FloatArray, frame: _Frame, side: int, slots: IntArray, shares: FloatArray, bins: FloatArray
) -> None:
    """Quadratic splines keep a point's mean, and add the same variance wherever it lies between nodes."""
    origin, axes = frame
    last, width = len(origin) - 1, side + 3
    for row in range(len(points)):
        first = np.int64(slots[row])
        outer = middle = inner = (1.0, 1.0, 1.0)
        for axis in range(len(origin)):
            within = _locate(points, row, origin, axes[axis], side)[1]
            nearest = int(within + 0.5)
            first, offset = first * width + nearest, within - nearest
            outer, middle = middle, inner
            inner = (0.5 - offset) ** 2 / 2, 0.75 - offset**2, (0.5 + offset) ** 2 / 2
        share = shares[min(row, len(shares) - 1)]
        for i in range(3 if last > 1 else 1):
            for j in range(3 if last > 0 else 1):
                for k in range(3):
                    node = np.uint64(first + (i * width + j) * width + k)
                    bins[node] += share * outer[i] * middle[j] * inner[k]


@kernel
def _interpolate(
    points: FloatArray, frame: _Frame, side: int, slots: IntArray, nodes: FloatArray, values: FloatArray
) -> None:
    """A point whose slot is -1 has no tile, and keeps its value."""
    origin, axes = frame
    last, width = len(origin) - 1, side + 1
    for row in range(len(points)):
        first = slots[row]
        if first < 0:
            continue
        outer = middle = inner = (1.0, 1.0)
        for axis in range(len(origin)):
            within = _locate(points, row, origin, axes[axis], side)[1]
            first, beyond = first * width + int(within), within - int(within)
            outer, middle, inner = middle, inner, (1 - beyond, beyond)
        for i in range(2 if last > 1 else 1):
            for j in range(2 if last > 0 else 1):
                for k in range(2):
                    node = np.uint64(first + (i * width + j) * width + k)
                    values[row] += outer[i] * middle[j] * inner[k] * nodes[node]
