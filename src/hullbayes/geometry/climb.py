"""The gauge of a hull whose facets are known: climb from facet to facet while `normal . x` grows."""

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.compiled import kernel, subroutine
from hullbayes.geometry.frame import Frame
from hullbayes.geometry.mesh import Mesh

# Loops over the axes unroll when their number is known at compile time. That speeds a
# query and costs a compilation for each dimension, which only a batch this large repays.
UNROLLED_ROWS = 1 << 15
_BLOCK = 128

Unsigned = NDArray[np.uint32]  # Indexing with these skips the test for negative positions.


class Climber:
    """Finds the facet through which the ray from a centre to each query leaves the hull."""

    def __init__(self, frame: Frame, mesh: Mesh, centre: FloatArray) -> None:
        self._frame, self._mesh, self._centre = frame, mesh, centre
        self._normals = mesh.normals / (1 - mesh.normals @ frame.local(centre[None])[0])[:, None]
        self._squared_inradius = 1 / np.einsum("ij,ij->i", self._normals, self._normals).max()
        self._tie_share = 2 * frame.tolerance / self._squared_inradius**0.5  # Exceeds any dent in the mesh.
        # Directions are binned on the faces of a cube, and a bin remembers where its first climb ended.
        # The summit does not depend on the start, so neither history nor other threads change an answer.
        rank, n_bins = frame.rank, min(16 * len(mesh.normals), 8192 + len(mesh.normals) // 4)
        self._side = max(1, int((n_bins / (2 * rank)) ** (1 / max(rank - 1, 1))))
        self._starts = np.zeros(2 * rank * self._side ** (rank - 1), np.uint32)

    def climb(self, queries: FloatArray, limit: float = np.inf) -> tuple[FloatArray, Unsigned]:
        """Gauges and facets. With a finite limit, a gauge is only certain to be on the right side of it."""
        frame, n_rows = self._frame, len(queries)
        if n_rows >= UNROLLED_ROWS and not frame.is_flat:
            columns = axes = (0,) * frame.rank
        else:
            columns, axes = frame.origin, self._normals[0]  # type: ignore[assignment]
        gauges, facets = np.empty(n_rows), np.empty(n_rows, np.uint32)
        _climb(
            queries,
            columns,
            axes,
            self._centre,
            frame.to_local,
            self._normals,
            self._mesh.neighbours.view(np.uint32),
            self._mesh.is_sliver,
            self._starts,
            self._side,
            self._tie_share,
            self._squared_inradius if limit < np.inf else 0.0,
            limit,
            np.empty((_BLOCK, frame.rank + 1)),
            np.empty((2, _BLOCK), np.uint32),
            np.zeros(len(self._normals), bool),
            np.empty(len(self._normals), np.uint32),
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
    neighbours: Unsigned,
    is_sliver: BoolArray,
    starts: Unsigned,
    side: int,
    tie_share: float,
    squared_inradius: float,
    limit: float,
    local: FloatArray,
    lists: Unsigned,
    seen: BoolArray,
    plateau: Unsigned,
    gauges: FloatArray,
    facets: Unsigned,
) -> None:
    """Only the lengths of `columns` and `axes` are used: those of a tuple are compile-time constants.

    A block of queries climbs a step at a time and without branches, so that their waits for memory overlap.
    """
    rank, cells, climbing = len(axes), lists[0], lists[1]
    for block in range((queries.shape[0] + _BLOCK - 1) // _BLOCK):
        first = np.uint64(block * _BLOCK)
        n_rows, n_climbing = np.uint64(min(_BLOCK, queries.shape[0] - block * _BLOCK)), np.uint64(0)
        for row in range(n_rows):
            squared_length = largest = 0.0
            for axis in range(rank):
                value = 0.0
                for column in range(len(columns)):
                    value += (queries[first + row, column] - centre[column]) * to_local[column, axis]
                local[row, axis] = value
                squared_length += value * value
                largest = max(largest, abs(value))
            if not 0.0 < squared_length < np.inf:
                gauges[first + row] = 0.0 if squared_length == 0 else np.inf
                facets[first + row] = cells[row] = 0
                continue
            main_axis = 0
            for axis in range(rank):
                main_axis = max(main_axis, axis * (abs(local[row, axis]) == largest))
            cell, per_unit = 2 * main_axis + (local[row, np.uint64(main_axis)] < 0.0), 0.4999 * side / largest
            for other in range(rank - 1):
                cell = cell * side + int(
                    (local[row, np.uint64(other + (other >= main_axis))] + largest) * per_unit
                )
            cells[row], local[row, rank], gauges[first + row] = cell, tie_share * largest, 0.0
            facets[first + row] = starts[np.uint64(cell)]
            climbing[n_climbing] = row
            n_climbing += np.uint64(squared_length > squared_inradius)

        while n_climbing > 0:
            n_waiting, n_climbing = n_climbing, np.uint64(0)
            for position in range(n_waiting):
                row = climbing[position]
                facet, tie = facets[first + row], local[row, rank]
                gauge, rival_gauge, rival = 0.0, -np.inf, facet
                for axis in range(rank):
                    gauge += normals[facet, axis] * local[row, axis]
                for slot in range(rank):
                    neighbour, value = neighbours[facet, slot], 0.0
                    for axis in range(rank):
                        value += normals[neighbour, axis] * local[row, axis]
                    rival = np.uint32(rival + (neighbour - rival) * np.uint64(value > rival_gauge))
                    rival_gauge = max(rival_gauge, value)
                if (abs(rival_gauge - gauge) <= tie) | (is_sliver[facet] & (rival_gauge < gauge)):
                    rival, rival_gauge = _cross_plateau(
                        normals, neighbours, is_sliver, local[row], facet, gauge, seen, plateau
                    )
                gauges[first + row] = max(gauge, rival_gauge)
                facets[first + row] = facet + (rival - facet) * np.uint64(rival_gauge >= gauge)
                climbing[n_climbing] = row
                n_climbing += np.uint64((rival_gauge > gauge + tie) & (rival_gauge <= limit))
        for row in range(n_rows):
            if starts[cells[row]] == 0:
                starts[cells[row]] = facets[first + row]


@subroutine
def _cross_plateau(
    normals: FloatArray,
    neighbours: Unsigned,
    is_sliver: BoolArray,
    local: FloatArray,
    facet: int,
    level: float,
    seen: BoolArray,
    plateau: Unsigned,
) -> tuple[int, float]:
    """The simplices of one face tie, and the way up may lie beyond any of them. Returns the best found."""
    rank = normals.shape[1]
    plateau[0], seen[facet] = facet, True
    size, position, gauge, tie = 1, 0, level, local[rank]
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
    is_doubtful = False
    for position in range(size):
        seen[plateau[position]] = False
        is_doubtful |= is_sliver[plateau[position]]
    # A sliver can top its neighbours without being the summit.
    for other in range(normals.shape[0] if is_doubtful and gauge <= level + tie else 0):
        value = 0.0
        for axis in range(rank):
            value += normals[other, axis] * local[axis]
        if value > gauge or (value == gauge and other < facet):
            gauge, facet = value, np.uint32(other)  # type: ignore[assignment]
    return facet, gauge
