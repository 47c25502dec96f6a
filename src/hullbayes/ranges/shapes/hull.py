"""Convex hulls: minimum convex polygons, in any dimension. On the Earth their edges are geodesics."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.progress import with_progress
from hullbayes.geometry import Hull, hausdorff, overlap, pairwise_hausdorff, pairwise_overlaps, polygon
from hullbayes.geometry.body import MESHED_RANK
from hullbayes.geometry.survey import Survey, pairs_are_costly
from hullbayes.ranges.group import Group
from hullbayes.ranges.projection import EARTH_KILOMETRES, Projection, least_remote_centre, load_pyproj
from hullbayes.ranges.records import Overlap, Size
from hullbayes.ranges.shapes.base import Method, Shape, Shapeless, may_touch, why_flat

# Shares are read in whole percentages, so an estimated one needs no smaller standard error than this.
_SHARE_SE = 0.004
# An edge no longer than this is as good as straight on its group's map.
_LONGEST_STEP_KILOMETRES = 20
_LEAST_COSINE_IN_A_HEMISPHERE = 0.02
_CONTINENTAL_AREA = 1e6
_FLAT_KILOMETRES = 200  # Within this, a map's distances are truer than a sphere's.


@dataclass(frozen=True, eq=False)
class HullShape(Shape):
    """A `hull` whose `corners` are rows. Its other vertices only follow the curve of a geodesic.

    A hull that `is_surveyed` is one of so many, in so many columns, that its figures come from one sample.
    """

    hull: Hull
    corners: FloatArray
    rows_kept: int
    percent: float = 100.0
    projection: Projection | None = None
    is_surveyed: bool = False

    @classmethod
    def around(cls, hull: Hull, n_rows: int, percent: float, projection: Projection | None) -> "HullShape":
        """The shape of a planar hull of rows. On a map, it becomes their hull on the globe."""
        corners = hull.vertices
        is_a_map = projection is not None and hull.dimension == hull.rank == 2
        if projection and is_a_map and np.hypot(*np.ptp(corners, axis=0)) > _LONGEST_STEP_KILOMETRES:
            hull, corners = _on_the_globe(hull, projection)
        return cls(hull, corners, n_rows, percent, projection)

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self.hull.rank

    @cached_property
    def reason(self) -> str | None:
        """A flat hull's length must not pass for an area."""
        dimension = self.hull.dimension
        return None if self.rank == dimension else why_flat(self.rank, dimension, self.rows_kept)

    @cached_property
    def survey(self) -> Survey:
        return Survey(self.hull)

    @property
    def size(self) -> tuple[float, float, float]:
        sized = self.survey if self.is_surveyed else self.hull
        return sized.volume, sized.log_volume_se and sized.volume * sized.log_volume_se, sized.log_volume

    @property
    def box(self) -> FloatArray:
        return np.array([self.hull.vertices.min(axis=0), self.hull.vertices.max(axis=0)])

    def contains(self, points: FloatArray) -> BoolArray:
        return self.hull.contains(points)

    def outline(self, columns: Sequence[int]) -> list[FloatArray]:
        return [Hull(self.hull.vertices[:, columns]).outline() if len(columns) == 2 else self.box[:, columns]]

    def count_outside(self, points: FloatArray) -> int:
        """A row lies outside the hull of the others exactly when it is a corner that occurs once."""
        return len(points) - self.rows_kept + self.match_corners(innermost(points, self.percent))[1]

    def match_corners(self, points: FloatArray) -> tuple[BoolArray, int]:
        """Which points are corners, and how many corners occur once; a repeated one is in its twin's hull."""
        candidates = np.flatnonzero(np.isin(points[:, 0], self.corners[:, 0]))
        _, place = np.unique(np.vstack([self.corners, points[candidates]]), axis=0, return_inverse=True)
        corner_places, places = np.split(place.ravel(), [len(self.corners)])
        on_corner = np.zeros(len(points), dtype=bool)
        on_corner[candidates] = np.isin(places, corner_places)
        return on_corner, int((np.bincount(place.ravel())[corner_places] == 2).sum())

    def compare(self, other: "HullShape") -> tuple[float, float]:
        if self.is_surveyed:
            return self.survey.overlap(other.on(self.projection))
        return overlap(self.on(other.projection), other.hull, _SHARE_SE * self.size[0])

    def on(self, projection: Projection | None) -> Hull:
        """The hull on another map."""
        return (
            self.hull if projection == self.projection else Hull(self.carry(self.hull.vertices, projection))
        )


@dataclass(frozen=True)
class Hulls(Method):
    """The hull of the rows nearest their mean, as in the minimum convex polygon of adehabitatHR."""

    name, noun, size_record, overlap_record = "hull", "hull", Size, Overlap

    def usual_percent(self, dimension: int) -> float:
        return 100.0

    def fit(self, group: Group, percents: Sequence[float]) -> list[Shape | Shapeless]:
        if not len(group.points):
            return [Shapeless.of(group.points)] * len(percents)
        kept = ((innermost(group.points, percent), percent) for percent in percents)
        return [HullShape.around(Hull(rows), len(rows), percent, group.projection) for rows, percent in kept]

    def volumes(
        self, group: Group, percent: float, order: IntArray, counts: Sequence[int]
    ) -> Iterator[float]:
        rows = group.points[:0]
        for start, stop in pairwise([0, *counts]):
            if percent < 100:  # Which rows are innermost changes as rows are added.
                rows = innermost(group.points.take(order[:stop], 0), percent)
            else:
                rows = np.concatenate([rows, group.points.take(order[start:stop], 0)])
            shape = HullShape.around(Hull(rows), stop, percent, group.projection)
            rows = shape.corners
            yield 0.0 if shape.reason else float(np.exp(shape.hull.estimate_log_volume()[0]))

    def compare_all(self, shapes: Sequence[HullShape]) -> FloatArray:
        if shapes[0].hull.dimension != 2:
            return super().compare_all(shapes)
        if shapes[0].projection is None:
            return np.array(pairwise_overlaps(shape.hull for shape in shapes))
        shared = _common_areas_on_the_globe(shapes)
        return np.array([shared, np.zeros_like(shared)])


def within_budget(shapes: list[Shape | Shapeless]) -> list[Shape | Shapeless]:
    """The shapes of one percentage. Hulls whose pairs would take minutes to measure are surveyed instead."""
    solid = [shape.hull for shape in shapes if isinstance(shape, HullShape) and not shape.reason]
    if not pairs_are_costly(solid):
        return shapes
    return [replace(shape, is_surveyed=True) if isinstance(shape, HullShape) else shape for shape in shapes]


def hausdorff_distances(shapes: Sequence[HullShape], common: Projection | None) -> FloatArray:
    """The (k, k) Hausdorff distances: along the ground, or with further columns, on the `common` map."""
    dimension = shapes[0].hull.dimension
    if common and dimension == 2:
        return _distances_on_the_globe(shapes)
    hulls = [shape.on(common) for shape in shapes]
    if dimension <= MESHED_RANK:
        return pairwise_hausdorff(hulls)
    distances = np.zeros((len(hulls), len(hulls)))
    for a, b in with_progress(list(combinations(range(len(hulls)), 2)), "Measuring distances"):
        distances[a, b] = distances[b, a] = hausdorff(hulls[a], hulls[b])
    return distances


def innermost(points: FloatArray, percent: float) -> FloatArray:
    """The points whose distance from their mean is at most the interpolated quantile of the distances."""
    if percent == 100:
        return points
    distances = np.zeros(len(points))
    for column in points.T:  # NumPy is slow along a short last axis.
        distances += (column - column.mean()) ** 2
    # No distance lies between this one and the quantile, which is interpolated towards the next.
    last = int((len(points) - 1) * percent / 100 + 1e-9)
    return points.compress(distances <= np.partition(distances, last)[last], axis=0)


def _on_the_globe(planar: Hull, projection: Projection) -> tuple[Hull, FloatArray]:
    """The hull with geodesic edges, and its corners. Rows that no hemisphere holds keep their planar hull."""
    ring = planar.outline()
    directions = projection.to_sphere(ring)
    centre = projection.to_sphere(np.zeros((1, 2)))[0]
    if (directions @ centre).min() < _LEAST_COSINE_IN_A_HEMISPHERE:
        centre = least_remote_centre(directions)[0]
    if (heights := directions @ centre).min() < _LEAST_COSINE_IN_A_HEMISPHERE:
        return planar, planar.vertices
    # Great circles are straight on the plane that touches the globe.
    corners = ring[Hull(directions / heights[:, None] @ np.linalg.svd(centre[None]).Vh[1:].T).vertex_indices]
    earth, starts = load_pyproj().Geod(ellps="WGS84"), projection.inverse(corners)
    bearings, _, metres = earth.inv(*starts.T, *np.roll(starts, -1, axis=0).T)
    n_added = (metres // (1000 * _LONGEST_STEP_KILOMETRES)).astype(np.int64)
    edges = np.repeat(np.arange(len(corners)), n_added)
    shares = (np.arange(len(edges)) - edges.searchsorted(edges) + 1) / (n_added[edges] + 1)
    along = np.column_stack(earth.fwd(*starts[edges].T, bearings[edges], shares * metres[edges])[:2])
    return Hull(np.vstack([corners, projection.forward(along)])), corners


def _common_areas_on_the_globe(shapes: Sequence[HullShape]) -> FloatArray:
    """Each pair is measured on the larger one's map, where that one is convex."""
    rings = [shape.hull.outline() for shape in shapes]
    maps = [shape.projection for shape in shapes if shape.projection]
    on_sphere = [own.to_sphere(ring) for own, ring in zip(maps, rings, strict=True)]
    areas = np.array([shape.hull.volume for shape in shapes])
    ranks = areas.argsort().argsort()
    pairs, shared = may_touch(shapes) & (ranks[:, None] > ranks), np.zeros((len(shapes), len(shapes)))
    for larger in with_progress(np.flatnonzero(pairs.any(axis=1)).tolist(), "Measuring overlaps"):
        smaller = np.flatnonzero(pairs[larger])
        corners = maps[larger].from_sphere(np.concatenate([on_sphere[index] for index in smaller]))
        ends = np.cumsum([len(rings[index]) for index in smaller])
        shared[larger, smaller] = polygon.clipped_areas(rings[larger], corners, ends)
        # A ring that holds the far side of the map is turned inside out, and has clipped what it lacks.
        far_side = -maps[larger].to_sphere(np.zeros((1, 2)))
        for index in smaller[areas[smaller] > _CONTINENTAL_AREA]:
            shared[larger, index] += (
                areas[larger] * shapes[index].contains(maps[index].from_sphere(far_side))[0]
            )
    return np.maximum(shared + shared.T, 0)


def _distances_on_the_globe(shapes: Sequence[HullShape]) -> FloatArray:
    maps = [shape.projection for shape in shapes if shape.projection]
    corners = np.concatenate([own.to_sphere(shape.corners) for own, shape in zip(maps, shapes, strict=True)])
    starts, one_way = np.cumsum([0, *(len(shape.corners) for shape in shapes[:-1])]), []
    for own, shape in zip(maps, shapes, strict=True):
        mapped = own.from_sphere(corners)
        nearest = shape.hull.project(mapped)
        arcs = 2 * np.arcsin(np.minimum(np.linalg.norm(corners - own.to_sphere(nearest), axis=1) / 2, 1))
        lengths = np.where(
            np.hypot(*mapped.T) < _FLAT_KILOMETRES, np.hypot(*(mapped - nearest).T), EARTH_KILOMETRES * arcs
        )
        one_way.append(np.maximum.reduceat(lengths, starts))
    return np.maximum(one_way, np.transpose(one_way))
