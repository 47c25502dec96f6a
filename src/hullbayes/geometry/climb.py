"""The gauge of a hull whose facets are known: climb from facet to facet while `normal . x` grows."""

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.compiled import kernel
from hullbayes.geometry.frame import Frame
from hullbayes.geometry.mesh import Indices, Mesh

# Loops over the axes unroll when their number is known at compile time. That halves the time of a
# query and costs a compilation for each dimension, which only a batch this large repays.
UNROLLED_ROWS = 1 << 15


class Climber:
    """Finds the facet through which the ray from a centre to each query leaves the hull."""

    def __init__(self, frame: Frame, mesh: Mesh, centre: FloatArray) -> None:
        self._frame, self._neighbours, self._centre = frame, mesh.neighbours, centre
        self._normals = mesh.normals / (1 - mesh.normals @ frame.local(centre[None])[0])[:, None]
        self._squared_inradius = 1 / np.einsum("ij,ij->i", self._normals, self._normals).max()
        # Directions are binned on the faces of a cube, and a bin remembers where its first climb ended.
        # The summit does not depend on the start, so neither history nor other threads change an answer.
        rank, n_bins = frame.rank, min(16 * len(mesh.normals), 1 << 17)
        self._side = max(1, int((n_bins / (2 * rank)) ** (1 / max(rank - 1, 1))))
        self._starts = np.zeros(2 * rank * self._side ** (rank - 1), np.int32)

    def climb(self, queries: FloatArray, limit: float = np.inf) -> tuple[FloatArray, Indices]:
        """Gauges and facets. With a finite limit, a gauge is only certain to be on the right side of it."""
        frame, n_rows = self._frame, len(queries)
        if n_rows >= UNROLLED_ROWS and not frame.is_flat:
            columns = axes = (0,) * frame.rank
        else:
            columns, axes = frame.origin, self._normals[0]  # type: ignore[assignment]
        gauges, facets = np.empty(n_rows), np.empty(n_rows, np.int32)
        _climb(
            queries,
            columns,
            axes,
            self._centre,
            frame.to_local,
            self._normals,
            self._neighbours,
            self._starts,
            self._side,
            self._squared_inradius if limit < np.inf else 0.0,
            limit,
            np.empty(frame.rank),
            np.zeros(len(self._normals), bool),
            np.empty(len(self._normals), np.int32),
            gauges,
            facets,
        )
        return gauges, facets


@kernel
def _climb(
    queries: FloatArray,
    columns: tuple[int, ...],
    axes: tuple[int, ...],
    centre: FloatArray,
    to_local: FloatArray,
    normals: FloatArray,
    neighbours: Indices,
    starts: Indices,
    side: int,
    squared_inradius: float,
    limit: float,
    local: FloatArray,
    seen: np.ndarray,
    plateau: Indices,
    gauges: FloatArray,
    facets: Indices,
) -> None:
    """Only the lengths of `columns` and `axes` are used: those of a tuple are compile-time constants."""
    rank = len(axes)
    for row in range(queries.shape[0]):
        squared_length, largest, main_axis = 0.0, 0.0, 0
        for axis in range(rank):
            value = 0.0
            for column in range(len(columns)):
                value += (queries[row, column] - centre[column]) * to_local[column, axis]
            local[axis] = value
            squared_length += value * value
            main_axis = axis if abs(value) > largest else main_axis
            largest = abs(value) if abs(value) > largest else largest
        if not squared_inradius < squared_length < np.inf:
            gauges[row], facets[row] = 0.0 if squared_length < np.inf else np.inf, 0
            continue

        cell, per_unit = 2 * main_axis + (local[main_axis] < 0.0), 0.4999 * side / largest
        for other in range(rank - 1):
            cell = cell * side + int((local[other + (other >= main_axis)] + largest) * per_unit)
        facet = starts[cell]
        gauge = 0.0
        for axis in range(rank):
            gauge += normals[facet, axis] * local[axis]
        tie = 1e-10 * largest
        while gauge <= limit:
            rival_gauge, rival = -np.inf, facet
            for slot in range(rank):
                neighbour, value = neighbours[facet, slot], 0.0
                for axis in range(rank):
                    value += normals[neighbour, axis] * local[axis]
                rival = neighbour if value > rival_gauge else rival
                rival_gauge = value if value > rival_gauge else rival_gauge
            if rival_gauge < gauge - tie:
                break
            if rival_gauge > gauge + tie:
                gauge, facet = rival_gauge, rival
                continue
            # The simplices of one face tie, and the way up may lie beyond any of them.
            plateau[0], seen[facet], size, position, level = facet, True, 1, 0, gauge
            while position < size and gauge <= level + tie:
                for slot in range(rank):
                    neighbour, value = neighbours[plateau[position], slot], 0.0
                    for axis in range(rank):
                        value += normals[neighbour, axis] * local[axis]
                    if value >= level - tie and not seen[neighbour]:
                        plateau[size], seen[neighbour] = neighbour, True
                        size += 1
                        if value > gauge or (value == gauge and neighbour < facet):
                            gauge, facet = value, neighbour
                position += 1
            for position in range(size):
                seen[plateau[position]] = False
            if gauge <= level + tie:
                break
        if starts[cell] == 0:
            starts[cell] = facet
        gauges[row], facets[row] = gauge, facet
