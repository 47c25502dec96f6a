"""Regions as GeoJSON geometries, following RFC 7946."""

from itertools import pairwise
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.ranges.projection import Projection

_DECIMALS = 7  # About a centimetre.
_LONGEST_STEP_DEGREES = 0.05
_MOST_HALVINGS = 24

# The map's edge is measured anticlockwise from its south-east corner; the poles have no length.
_EDGE_LENGTH = 360
_POLES = [(180, [[180, 90], [-180, 90]]), (360, [[-180, -90], [180, -90]])]


def geometry(rings: list[FloatArray], projection: Projection) -> dict[str, Any]:
    """The geometry of projected rings with the inside to their left: a point, a line or polygons.

    Whatever crosses 180 degrees is cut there into parts, and a polygon may hold a pole.
    """
    first = rings[0]
    if len(first) == 1:
        return {"type": "Point", "coordinates": _positions(projection.inverse(first))[0]}
    if len(first) == 2:
        lines = [_positions(arc) for arc in _cut_at_antimeridian(_trace(first, projection))]
        kind, parts = "LineString", [line for line in lines if len(line) > 1]
    else:
        pieces = [_cut_at_antimeridian(_trace(np.vstack([ring, ring[:1]]), projection)) for ring in rings]
        whole = [arcs[0] for arcs in pieces if len(arcs) == 1]
        # A ring began in the middle of an arc, so its two ends are joined.
        cut = [
            arc for arcs in pieces if len(arcs) > 1 for arc in (np.vstack([arcs[-1], arcs[0]]), *arcs[1:-1])
        ]
        closed = map(_positions, whole + _close_along_map_edge(cut))
        solid = [ring for ring in closed if len(ring) > 3 and np.ptp(ring, axis=0).all()]
        kind, parts = "Polygon", _polygons(solid)
    if not parts:  # The whole shape is narrower than the rounding.
        return geometry([first[[0, len(first) // 2]] if len(first) > 2 else first[:1]], projection)
    if len(parts) == 1:
        return {"type": kind, "coordinates": parts[0]}
    return {"type": f"Multi{kind}", "coordinates": parts}


def signed_area(ring: FloatArray) -> float:
    """Positive if the ring runs anticlockwise."""
    x, y = (ring - ring[0]).T
    return float(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def _polygons(rings: list[Any]) -> list[Any]:
    """Each anticlockwise ring, followed by the clockwise ones that are its holes."""
    arrays = [np.array(ring) for ring in rings]
    areas = np.array([signed_area(ring) for ring in arrays])
    polygons = {index: [rings[index]] for index in np.argsort(areas).tolist() if areas[index] > 0}
    for hole in np.flatnonzero(areas < 0):
        around = (
            shell
            for shell in polygons
            if areas[shell] > -areas[hole] and _encloses(arrays[shell], arrays[hole][0])
        )
        polygons.get(next(around, -1), []).append(rings[hole])
    return list(polygons.values())[::-1]


def _encloses(ring: FloatArray, point: FloatArray) -> bool:
    x, y = (ring - point).T
    crosses, turns = (y[:-1] > 0) != (y[1:] > 0), x[:-1] * y[1:] - x[1:] * y[:-1]
    return bool(np.count_nonzero(crosses & ((turns > 0) == (y[1:] > 0))) % 2)


def _trace(path: FloatArray, projection: Projection) -> FloatArray:
    """The path in degrees, in steps so short that lines straight in degrees follow the projected edges."""
    for _ in range(_MOST_HALVINGS):
        degrees = projection.inverse(path)
        steps = np.abs((np.diff(degrees, axis=0) + 180) % 360 - 180).max(axis=1)
        too_long = np.flatnonzero(steps > _LONGEST_STEP_DEGREES)
        if not too_long.size:
            break
        path = np.insert(path, too_long + 1, (path[too_long] + path[too_long + 1]) / 2, axis=0)
    # A position exactly on the cut would belong to neither side.
    return degrees.clip([-180 + 1e-10, -90], [180 - 1e-10, 90])


def _cut_at_antimeridian(path: FloatArray) -> list[FloatArray]:
    arcs, start, entry = [], 0, np.empty((0, 2))
    for before in np.flatnonzero(np.abs(np.diff(path[:, 0])) > 180).tolist():
        (longitude, latitude), (next_longitude, next_latitude) = path[before : before + 2]
        share = (180 - abs(longitude)) / (360 - abs(longitude) - abs(next_longitude))
        crossing = np.array([[np.copysign(180, longitude), latitude + share * (next_latitude - latitude)]])
        arcs.append(np.vstack([entry, path[start : before + 1], crossing]))
        start, entry = before + 1, crossing * [-1, 1]
    return [*arcs, np.vstack([entry, path[start:]])]


def _close_along_map_edge(arcs: list[FloatArray]) -> list[FloatArray]:
    """Join the arcs of cut rings into closed rings, walking anticlockwise round the map between them."""
    starts = np.array([_along_map_edge(arc[0]) for arc in arcs])
    rings, unused = [], list(range(len(arcs)))
    while unused:
        first = current = unused[0]
        pieces = []
        while current in unused:
            unused.remove(current)
            pieces.append(arcs[current])
            end = _along_map_edge(arcs[current][-1])
            walks = (starts - end) % _EDGE_LENGTH
            current = int(walks.argmin())
            pieces += [np.array(corners) for at, corners in _POLES if end < at < end + walks[current]]
        rings.append(np.vstack([*pieces, arcs[first][:1]]))
    return rings


def _along_map_edge(position: FloatArray) -> float:
    longitude, latitude = position
    return float(90 + latitude if longitude > 0 else 270 - latitude)


def _positions(path: FloatArray) -> list[Any]:
    rounded = path.round(_DECIMALS).tolist()
    return rounded[:1] + [position for previous, position in pairwise(rounded) if position != previous]
