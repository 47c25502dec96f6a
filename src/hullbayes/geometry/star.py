"""A body, or the common part of several, in coordinates that make it nearly a ball about the origin."""

from collections.abc import Sequence

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.lazy import cached_property
from hullbayes.errors import InputError
from hullbayes.geometry.ball import log_unit_ball, random_directions
from hullbayes.geometry.body import Body
from hullbayes.geometry.gauge import Gauge

_HIGHEST_RANK = 100
_OUTERMOST_VERTICES = 128
# Rounding stops after two steps in which the mean log-volume gains less than this.
_LEAST_GAIN, _MOST_ROUNDING_STEPS = 0.3, 60
_LEAST_CURVATURE = 0.01
_CORNER_RATIO = 8  # Of the room ahead to that behind.
_ELLIPSOID_STEPS = 20


class Star:
    """Its point x is `centre + x @ shape` in the local coordinates of the first body."""

    def __init__(self, bodies: Sequence[Body], centre: FloatArray, shape: FloatArray) -> None:
        frame = bodies[0].frame
        if frame.rank > _HIGHEST_RANK:
            raise InputError(
                f"The hull has rank {frame.rank}, and volumes and draws are out of reach beyond rank "
                f"{_HIGHEST_RANK}. Use fewer columns, or their leading principal components."
            )
        self._bodies, self._local_centre, self._shape = bodies, centre, shape
        self.rank, self.centre, self.axes = frame.rank, frame.data(centre), shape @ frame.from_local
        log_ball = log_unit_ball(self.rank)
        self.log_unit_ball = float(log_ball + np.linalg.slogdet(shape).logabsdet + frame.log_unit_volume())
        self._to_bodies = [self.axes @ body.frame.to_local for body in bodies]
        self._gauges = [Gauge(body, self.centre) for body in bodies]

    @property
    def is_inside(self) -> bool:
        return all(gauge.depth > 1e-9 for gauge in self._gauges)

    @cached_property
    def point_sets(self) -> list[FloatArray]:
        return [
            body.frame.local(body.points, self.centre) @ np.linalg.inv(to_body)
            for body, to_body in zip(self._bodies, self._to_bodies, strict=True)
        ]

    @property
    def seconds_per_ray(self) -> float:
        return sum(gauge.cloud.seconds_per_query for gauge in self._gauges)

    def cast(self, directions: FloatArray) -> tuple[FloatArray, FloatArray]:
        """For each unit vector, the gauge and the normal of the facet that its ray meets."""

        def normals_of(rows: slice) -> FloatArray:
            normals = self.inverses(directions[rows]).sum(axis=2)
            binding = np.einsum("ihj,ij->ih", normals, directions[rows]).argmax(axis=1)
            return normals[np.arange(len(normals)), binding]

        chunk_rows = int(0.003 / self.seconds_per_ray) + 1
        normals = np.concatenate(map_chunks(normals_of, len(directions), chunk_rows))
        return np.einsum("ij,ij->i", normals, directions), normals

    def inverses(self, directions: FloatArray) -> FloatArray:
        """(m, bodies, rank, rank) maps from a point to its weights on the corners of the facet above it."""
        views = zip(self._gauges, self._to_bodies, strict=True)
        return np.stack(
            [gauge.inverses(directions @ to_body) @ to_body.T for gauge, to_body in views], axis=1
        )

    def log_volumes(self, gauges: FloatArray) -> FloatArray:
        """Of the balls that reach as far as the rays. The mean of those volumes is the star's."""
        return self.log_unit_ball - self.rank * np.log(gauges)

    def controls(self, directions: FloatArray) -> FloatArray:
        """(m, 4) measures of how nearly each ray points at the outermost vertices. Their means are zero."""
        points = self.point_sets[0]
        lengths = np.linalg.norm(points, axis=1)
        outermost = np.argsort(-lengths)[:_OUTERMOST_VERTICES]
        tips, lengths = points[outermost] / lengths.max(), lengths[outermost] / lengths.max()
        heights, controls = np.maximum(directions @ tips.T, 0), []
        for power in (2, 4, 8, 16):
            heights *= heights
            # Half of the sphere's even moment of one coordinate.
            moment = np.prod(np.arange(1, power, 2) / np.arange(self.rank, self.rank + power, 2)) / 2
            controls.append(heights.sum(axis=1) / (moment * (lengths**power).sum()) - 1)
        return np.column_stack(controls)

    def rounded(self, generator: np.random.Generator) -> "Star":
        """Adjust the centre and shape until the mean log-volume stops rising, and return the best seen."""
        star, best, best_level, n_idle = self, self, -np.inf, 0
        for _ in range(_MOST_ROUNDING_STEPS):
            directions = random_directions(generator, 128 + 16 * self.rank, self.rank)
            gauges, normals = star.cast(directions)
            level = star.log_volumes(gauges).mean()
            n_idle = 0 if level > best_level + _LEAST_GAIN else n_idle + 1
            if level > best_level:
                best, best_level = star, level
            star = star._adjusted(normals)
            if n_idle == 2 or not star.is_inside:
                break
        return best

    def _adjusted(self, normals: FloatArray) -> "Star":
        """Step away from the facets that rays have met, and stretch until they seem equally far off."""
        curvatures, axes = np.linalg.eigh(normals.T @ normals / len(normals))
        # Directions in which no ray met a facet are long, but by how much is not yet known.
        curvatures = np.maximum(curvatures / curvatures[-1], _LEAST_CURVATURE)
        shift = -np.linalg.lstsq(normals, np.ones(len(normals)))[0]
        along = shift / np.linalg.norm(shift)
        ahead, behind = 1 / self.cast(np.array([along, -along]))[0]
        if ahead > _CORNER_RATIO * behind:  # Newton's steps would be slow to leave a corner.
            shift, stretch = along * (ahead - behind) / 2, np.eye(self.rank)
        else:
            shift = along * min(np.linalg.norm(shift), ahead / 3)
            stretch = axes / np.sqrt(curvatures) @ axes.T
        return Star(self._bodies, self._local_centre + shift @ self._shape, stretch @ self._shape)


def star_of_body(body: Body, generator: np.random.Generator) -> Star:
    """Round by the vertices' covariance or by their enclosing ellipsoid, whichever works better."""
    points, by_covariance = body.local, Star([body], np.zeros(body.rank), np.eye(body.rank))
    lifted = np.column_stack([points, np.ones(len(points))])
    weights = np.full(len(points), 1 / len(points))
    for _ in range(_ELLIPSOID_STEPS):  # Titterington's iteration, which moves weight to the outermost points.
        inverse = np.linalg.inv(lifted.T * weights @ lifted)
        weights *= np.einsum("ij,ij->i", lifted @ inverse, lifted) / lifted.shape[1]
    centre = weights @ points
    shape = np.linalg.cholesky((points - centre).T * weights @ (points - centre)).T
    stars = by_covariance, Star([body], centre, shape)
    directions = random_directions(generator, 64, body.rank)
    return max(stars, key=lambda star: star.log_volumes(star.cast(directions)[0]).mean())
