"""A body, or the common part of several, seen along rays from a point inside it.

Its volume is the mean over directions of the volume of the ball that reaches as far as the ray does.
The nearer the body is to a ball about that point, the less those volumes vary.
"""

from collections.abc import Sequence
from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.geometry.body import Body, Gauge


class Rays(NamedTuple):
    directions: FloatArray  # (n, rank) unit vectors
    log_volumes: FloatArray  # (n,) of the ball that reaches as far as the ray
    normals: FloatArray  # (n, rank) of the facet that the ray meets, with normal . x = 1 on it

    @property
    def gauges(self) -> FloatArray:
        return np.einsum("ij,ij->i", self.directions, self.normals)

    @property
    def slopes(self) -> FloatArray:
        """The gradients of `log_volumes` on the sphere."""
        return self.directions.shape[1] * (self.directions - self.normals / self.gauges[:, None])

    def take(self, rows: np.ndarray) -> "Rays":
        return Rays(*(field[rows] for field in self))


class Star:
    """Rays leave `centre` along `direction @ shape`, in the local coordinates of the first body."""

    def __init__(self, bodies: Sequence[Body], centre: FloatArray, shape: FloatArray) -> None:
        frame = bodies[0].frame
        self._bodies, self._local_centre, self._shape = bodies, centre, shape
        self.rank, self.centre, self.axes = frame.rank, frame.data(centre), shape @ frame.from_local
        self._views = [(Gauge(body, self.centre), self.axes @ body.frame.to_local) for body in bodies]
        log_ball = self.rank / 2 * log(pi) - lgamma(self.rank / 2 + 1)
        self._log_ball = log_ball + np.linalg.slogdet(shape).logabsdet + frame.log_unit_volume()

    @property
    def is_inside(self) -> bool:
        return all(gauge.depth > 1e-9 for gauge, _ in self._views)

    @property
    def seconds_per_ray(self) -> float:
        """A nominal figure, so that budgets do not depend on the machine."""
        return sum(gauge.seconds_per_query for gauge, _ in self._views)

    def cast(self, directions: FloatArray) -> Rays:
        gauges, normals = np.zeros(len(directions)), np.empty(directions.shape)
        for gauge, to_body in self._views:
            own_gauges, own_normals = gauge.with_gradients(directions @ to_body)
            binding = own_gauges > gauges
            gauges[binding], normals[binding] = own_gauges[binding], own_normals[binding] @ to_body.T
        return Rays(directions, self._log_ball - self.rank * np.log(gauges), normals)

    def rounder(self, rays: Rays) -> "Star":
        """A damped Newton step, in centre and shape, that should raise the mean of `log_volumes`."""
        normals, n_rays = rays.normals, len(rays.normals)
        shift = -np.linalg.lstsq(normals, np.ones(n_rays))[0]
        shift /= 1 + max(0.0, 2 * (normals @ shift).max())
        pull = self.rank / n_rays * rays.directions.T @ (normals / rays.gauges[:, None])
        stretches, axes = np.linalg.eigh(np.eye(self.rank) - (pull + pull.T) / 2)
        stretch = axes * np.exp(np.clip(stretches / 2, -1.5, 1.5)) @ axes.T
        return Star(self._bodies, self._local_centre + shift @ self._shape, stretch @ self._shape)


def random_directions(generator: np.random.Generator, n_rays: int, rank: int) -> FloatArray:
    directions = generator.standard_normal((n_rays, rank))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def star_of_body(body: Body, generator: np.random.Generator, n_rays: int) -> Star:
    """Round by the vertices' covariance or by their enclosing ellipsoid, whichever works better."""
    points = body.local
    lifted = np.column_stack([points, np.ones(len(points))])
    weights = np.full(len(points), 1 / len(points))
    for _ in range(20):  # Titterington's iteration, which moves weight to the outermost points.
        inverse = np.linalg.inv(lifted.T * weights @ lifted)
        weights *= np.einsum("ij,ij->i", lifted @ inverse, lifted) / lifted.shape[1]
    centre = weights @ points
    shape = np.linalg.cholesky((points - centre).T * weights @ (points - centre)).T
    stars = Star([body], np.zeros(body.rank), np.eye(body.rank)), Star([body], centre, shape)
    directions = random_directions(generator, n_rays, body.rank)
    return max(stars, key=lambda star: star.cast(directions).log_volumes.mean())


def rounded(star: Star, generator: np.random.Generator, n_rays: int, most_steps: int) -> Star:
    """Adjust the star for as long as that clearly helps."""
    rays = star.cast(random_directions(generator, n_rays, star.rank))
    for _ in range(most_steps):
        rival = star.rounder(rays)
        if not rival.is_inside:
            break
        rival_rays = rival.cast(random_directions(generator, n_rays, star.rank))
        gain = rival_rays.log_volumes.mean() - rays.log_volumes.mean()
        if gain > 0:
            star, rays = rival, rival_rays
        if gain < 0.1:
            break
    return star
