"""Ellipses of a normal distribution, in any dimension: the standard ellipses of isotope studies.

A covariance with m degrees of freedom has a determinant that is the true one times a product of
chi-squared variables. That gives the correction, the intervals and the comparisons without any sampling.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import log, pi

import numpy as np
from scipy import special

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.seeds import private_rng
from hullbayes.geometry.ball import log_unit_ball, random_directions
from hullbayes.geometry.frame import fit_frame
from hullbayes.ranges.group import Group
from hullbayes.ranges.projection import Projection
from hullbayes.ranges.records import EllipseOverlap, EllipseSize
from hullbayes.ranges.shapes.base import Method, Shape, Shapeless
from hullbayes.ranges.shapes.covariance import Covariance, VolumeLaw, covariance_with_gaps

_OUTLINE_POINTS, _RAYS = 720, 1 << 13
_DIFFERENCE_STEP = 1e-3


@dataclass(frozen=True, eq=False)
class Ellipse(Shape):
    """The points within `radius` standard deviations of the mean, enlarged to undo a small sample's bias."""

    covariance: Covariance
    radius: float
    rows_kept: int
    projection: Projection | None

    @property
    def rank(self) -> int:  # type: ignore[override]
        return len(self.covariance.mean)

    @cached_property
    def log_sea(self) -> float:
        """The logarithm of the size of the sample's standard ellipse."""
        return log_unit_ball(self.rank) + float(np.log(self.covariance.factor.diagonal()).sum())

    @cached_property
    def axes(self) -> FloatArray:
        """The ellipse is the image of the unit ball under `mean + u @ axes`."""
        return self.covariance.factor.T * self.radius * np.exp(self._log_correction / self.rank)

    @cached_property
    def size(self) -> tuple[float, float, float]:
        log_volume = self.log_sea + self._log_correction + self.rank * log(self.radius)
        return float(np.exp(log_volume)), 0.0, log_volume

    @property
    def figures(self) -> tuple[float, ...]:
        interval = self.covariance.log_interval + self.rank * log(self.radius)
        return tuple(np.exp(self.log_sea + np.append(interval, [0, self._log_correction])).tolist())

    @property
    def box(self) -> FloatArray:
        return self.covariance.mean + np.outer([-1, 1], np.linalg.norm(self.axes, axis=0))

    def contains(self, points: FloatArray) -> BoolArray:
        return (((points - self.covariance.mean) @ self._to_ball) ** 2).sum(axis=1) <= 1

    def outline(self, columns: Sequence[int]) -> list[FloatArray]:
        if len(columns) == 1:
            return [self.box[:, columns]]
        shadow = np.linalg.cholesky(self.axes[:, columns].T @ self.axes[:, columns])
        return [self.covariance.mean[list(columns)] + _circle(_OUTLINE_POINTS) @ shadow.T]

    def count_outside(self, points: FloatArray) -> int:
        n, reach = self.covariance.dof + 1, self.radius**2 * np.exp(2 * self._log_correction / self.rank)
        squared = reach * (((points - self.covariance.mean) @ self._to_ball) ** 2).sum(axis=1)
        # A row's Mahalanobis distance from the others follows from its distance from all.
        return int((n**2 * (n - 2) * squared > reach * (n - 1) * ((n - 1) ** 2 - n * squared)).sum())

    def compare(self, other: "Ellipse") -> tuple[float, float]:
        """Each ray from this centre spends an interval within the other ellipse, which a quadratic gives."""
        mean, axes = self.covariance.mean[None], self.axes
        if self.projection != other.projection:
            steps = _DIFFERENCE_STEP * axes
            mean, ahead, behind = (self.carry(mean + step, other.projection) for step in (0, steps, -steps))
            axes = (ahead - behind) / (2 * _DIFFERENCE_STEP)
        start = (mean[0] - other.covariance.mean) @ other._to_ball
        headings = _rays(self.rank) @ (axes @ other._to_ball)
        speeds = np.einsum("ij,ij->i", headings, headings)
        nearest = -(headings @ start) / speeds
        half_chords = np.sqrt(np.maximum(nearest**2 - (start @ start - 1) / speeds, 0))
        entering, leaving = ((nearest + sign * half_chords).clip(0, 1) ** self.rank for sign in (-1, 1))
        shares = leaving - entering
        se = shares.std() / len(shares) ** 0.5 if self.rank > 2 else 0.0
        return self.size[0] * shares.mean(), self.size[0] * se

    @cached_property
    def _to_ball(self) -> FloatArray:
        return np.asarray(np.linalg.inv(self.axes))

    @cached_property
    def _log_correction(self) -> float:
        """What makes the size unbiased. In the plane it is (n - 1) / (n - 2), as in SIBER's SEAc."""
        halves = (self.covariance.dof - np.arange(self.rank)) / 2
        log_means = special.gammaln(halves + 0.5) - special.gammaln(halves) - log(self.covariance.dof / 2) / 2
        return -float(log_means.sum())


@dataclass(frozen=True)
class Ellipses(Method):
    """The ellipse that holds a percentage of the normal distribution fitted to every observed value."""

    name, noun, size_record, overlap_record = "ellipse", "ellipse", EllipseSize, EllipseOverlap
    n_indices, most_repeats = 1, 20

    def usual_percent(self, dimension: int) -> float:
        """That of the standard ellipse, whose radius is one standard deviation."""
        return 100 * float(special.chdtr(dimension, 1))

    def fit(self, group: Group, percents: Sequence[float]) -> list[Shape | Shapeless]:
        n_rows, dimension = group.points.shape
        partial = group.incomplete[~np.isnan(group.incomplete).all(axis=1)]
        covariance = covariance_with_gaps(np.vstack([group.points, partial])) if len(partial) else None
        n_used = n_rows + len(partial) if covariance else n_rows
        if covariance is None:
            if not n_rows or fit_frame(group.points).is_flat:
                return [Shapeless.of(group.points)] * len(percents)
            covariance = Covariance.of(group.points)
        if group.track:
            covariance = covariance.along(group.track, dimension + 1)
        radii = np.sqrt(2 * special.gammaincinv(dimension / 2, np.array(percents) / 100))
        return [Ellipse(covariance, radius, n_used, group.projection) for radius in radii.tolist()]

    def compare_all(self, shapes: Sequence[Ellipse]) -> FloatArray:
        figures, log_sizes = super().compare_all(shapes), np.array([shape.log_sea for shape in shapes])
        figures[-1] = VolumeLaw.chances_larger(log_sizes, [shape.covariance.law for shape in shapes])
        return figures


def _circle(n_points: int) -> FloatArray:
    angles = (np.arange(n_points) + 0.5) * 2 * pi / n_points
    return np.column_stack([np.cos(angles), np.sin(angles)])


@cache
def _rays(dimension: int) -> FloatArray:
    """Unit vectors that stand for all directions."""
    if dimension <= 2:
        return _circle(_RAYS) if dimension == 2 else np.array([[-1.0], [1.0]])
    return random_directions(private_rng(dimension), 8 * _RAYS if dimension <= 10 else 2 * _RAYS, dimension)
