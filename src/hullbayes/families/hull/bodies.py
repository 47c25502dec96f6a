"""Convex bodies, and the density of a row's observed values in a softened body."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, ndtri

from hullbayes.arrays import BoolArray, FloatArray, IntArray
from hullbayes.compiled import kernel_input
from hullbayes.families.elliptical import Ellipsoids, check_covariances
from hullbayes.families.hull.edge import Edge
from hullbayes.families.hull.kernels import slice_polytope
from hullbayes.storable import register, require, require_shapes

#: Beyond this many columns, a hull has too many facets and too few rows behind each.
MOST_POLYTOPE_COLUMNS = 5
_LINES_BY_GAPS = np.array([0, 8, 48, 128, 192, 0])
_RADII = np.linspace(0, 1, 400)


def log_ball_volume(n_columns: int | IntArray) -> FloatArray:
    """The log-volume of the unit ball."""
    return n_columns / 2 * np.log(np.pi) - gammaln(n_columns / 2 + 1)


def spread_points(n: int, n_axes: int) -> FloatArray:
    """(n, n_axes) points spread evenly over the unit cube, by Roberts' additive sequence."""
    ratio = 2.0
    for _ in range(40):
        ratio = (1 + ratio) ** (1 / max(n_axes, 2))
    steps = np.r_[1 / n, ratio ** -np.arange(1.0, n_axes)]
    return ((np.arange(n)[:, None] + 0.5) * steps) % 1


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to be measured, with what every body needs to know about their gaps."""

    values: FloatArray
    gaps: BoolArray

    @classmethod
    def of(cls, values: FloatArray) -> Self:
        return cls(kernel_input(values), np.isnan(values.T, order="C"))

    @cached_property
    def n_observed(self) -> IntArray:
        return len(self.gaps) - self.gaps.sum(axis=0)

    @cached_property
    def patterns(self) -> NDArray[np.uint8]:
        """Numbers whose bit j says that column j is missing, for up to eight columns."""
        return (self.gaps.view(np.uint8) << np.arange(len(self.gaps), dtype=np.uint8)[:, None]).sum(
            0, np.uint8
        )

    @cached_property
    def by_pattern(self) -> tuple[IntArray, FloatArray, IntArray]:
        """The order that sorts the rows by pattern, their columns in that order, and each pattern's start."""
        order = np.argsort(self.patterns, kind="stable")
        # `fmax` turns each gap into a finite number, which a zero slope then cancels.
        columns = np.minimum(np.fmax(self.values.take(order, axis=0).T, -1e150, order="C"), 1e150)
        return order, columns, self.patterns[order].searchsorted(np.arange(2 ** len(self.gaps) + 1))


@register("ellipsoid-body")
@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """The points within Mahalanobis distance 1 of the centre, under the matrix `spread`."""

    centre: FloatArray
    spread: FloatArray

    def __post_init__(self) -> None:
        require_shapes(self, centre="columns", spread="columns columns")
        check_covariances(self.spread)

    @cached_property
    def _metric(self) -> Ellipsoids:
        return Ellipsoids(self.centre, self.spread)

    @property
    def n_parameters(self) -> int:
        return len(self.centre) * (len(self.centre) + 3) // 2

    @property
    def log_volume(self) -> float:
        return float(log_ball_volume(len(self.centre)) + self._metric.log_dets[0] / 2)

    def gauges(self, complete: FloatArray) -> FloatArray:
        """How far out each complete row lies: 0 at the centre and 1 on the boundary."""
        return np.sqrt(self._metric.measure(complete).squared[0])

    def log_density(self, rows: Rows, edge: Edge) -> FloatArray:
        """The log-density of each row's observed values."""
        distances = self._metric.measure(rows.values)
        farthest, table = _ball_shadows(edge, len(self.centre))
        position = np.minimum(np.sqrt(distances.squared[0]) / farthest, 1) * (len(_RADII) - 1)
        cell = position.astype(np.int64)
        below = cell + distances.n_observed * table.shape[1]
        near = table.take(below)
        densities = near + (position - cell) * (table.take(below + 1) - near)
        return np.log(densities + 1e-300) - distances.log_dets[0] / 2


@lru_cache(maxsize=256)
def _ball_shadows(edge: Edge, n_columns: int) -> tuple[float, FloatArray]:
    """The farthest radius, and the softened unit ball's density by number of columns seen and radius."""
    sizes, weights = edge.sizes((np.arange(24) + 0.5) / 24, reach=4.0)
    farthest, seen = sizes[-1], np.arange(n_columns + 1)
    half_chords = np.sqrt(np.maximum(1 - (_RADII[:, None] * (farthest / sizes)) ** 2, 0))
    table, slices = np.zeros((n_columns + 1, len(_RADII) + 1)), half_chords.copy()
    for n_seen in range(n_columns - 1, 0, -1):
        table[n_seen, :-1] = slices @ (weights / sizes**n_seen)
        slices *= half_chords
    table[n_columns, :-2] = edge.profile(_RADII[:-1] * farthest, n_columns)
    return farthest, table * np.exp(log_ball_volume(n_columns - seen) - log_ball_volume(n_columns))[:, None]


@register("polytope-body")
@dataclass(frozen=True, eq=False)
class Polytope:
    """The points z with `normals @ (z - centre) <= 1`. `spread` is roughly their covariance."""

    centre: FloatArray
    normals: FloatArray
    spread: FloatArray
    log_volume: float

    def __post_init__(self) -> None:
        n = require_shapes(self, centre="columns", normals="facets columns", spread="columns columns")
        require(n["columns"] <= MOST_POLYTOPE_COLUMNS, "A polytope has too many columns.")
        require(n["columns"] < n["facets"] <= 1000, "A polytope has the wrong number of facets.")
        require(np.isfinite(self.log_volume), "A polytope's volume must be finite.")
        check_covariances(self.spread)
        scales = np.sqrt(np.diag(self.spread))
        thinnest = np.linalg.eigvalsh(self.spread / scales / scales[:, None])[0]
        require((self.spread == self.spread.T) & (thinnest > 1e-9), "A polytope's spread is degenerate.")

    @property
    def n_parameters(self) -> int:
        return self.normals.size

    def gauges(self, complete: FloatArray) -> FloatArray:
        """How far out each complete row lies: 0 at the centre and 1 on the boundary."""
        return (self.normals @ (complete - self.centre).T).max(axis=0)

    def log_density(self, rows: Rows, edge: Edge) -> FloatArray:
        """The log-density of each row's observed values."""
        n_columns = len(self.centre)
        row_slopes, gap_slopes, log_stretches = self._by_pattern
        (order, columns, bounds), slices = rows.by_pattern, np.zeros(len(rows.values))
        layout = row_slopes, gap_slopes, _lines(edge, n_columns), _LINES_BY_GAPS
        slice_polytope(columns, bounds, kernel_input(self.centre), *layout, slices)
        slices[: bounds[1]] = edge.profile(slices[: bounds[1]], n_columns)
        log_density = np.empty(len(slices))
        log_density[order] = np.log(slices + 1e-300)
        return log_density + (log_stretches - self.log_volume).take(rows.patterns)

    @cached_property
    def _by_pattern(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The slopes that `slice_polytope` needs, and the log-volume of a unit of its positions.

        A position is standard normal if the gaps follow their regression on the observed values.
        """
        n_columns = len(self.centre)
        missing = (np.arange(2**n_columns)[:, None] >> np.arange(n_columns)) & 1
        order, gaps_first = np.argsort(1 - missing, axis=1, kind="stable"), np.sort(missing)[:, ::-1]
        scales = np.sqrt(np.diag(self.spread))
        precision = np.linalg.inv(self.spread / scales / scales[:, None])
        whitening = np.linalg.cholesky(precision[order[:, :, None], order[:, None, :]]).mT
        slopes = (self.normals * scales).T[order].mT @ np.linalg.inv(whitening)
        in_order = (slopes * (1 - gaps_first[:, None])) @ whitening
        row_slopes = in_order @ np.eye(n_columns)[order] / scales * (1 - missing[:, None])
        slopes[..., 0] = np.copysign(np.maximum(np.abs(slopes[..., 0]), 1e-12), slopes[..., 0])
        log_stretches = (np.log(scales[order] / np.einsum("pii->pi", whitening)) * gaps_first).sum(axis=1)
        return kernel_input(row_slopes), kernel_input(slopes), log_stretches


@lru_cache(maxsize=256)
def _lines(edge: Edge, n_columns: int) -> FloatArray:
    """For each number of gaps, the lines' weights, polytope sizes and positions."""
    lines = np.zeros((n_columns + 1, n_columns + 1, _LINES_BY_GAPS.max()))
    for n_gaps in range(1, n_columns):
        fractions, positions, spacings = _line_layout(n_gaps)
        sizes, weights = edge.sizes(fractions, reach=2.8 if n_gaps == 1 else 2.0)
        # Positions grow with the size, so that every copy of the polytope is sampled alike.
        growth = sizes / np.exp(edge.log_size)
        weights *= spacings * growth ** (n_gaps - 1) / sizes**n_columns
        lines[n_gaps, : n_gaps + 1, : len(sizes)] = np.vstack([weights, sizes, positions * growth])
    return lines


@cache
def _line_layout(n_gaps: int) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Where in the range of sizes each line lies, its position, and one over the density of positions."""
    points, width = spread_points(_LINES_BY_GAPS[n_gaps], n_gaps).T, 1.15
    deviates = ndtri(points[:-1])
    spacings = (width * np.sqrt(2 * np.pi) * np.exp(deviates**2 / 2)).prod(axis=0)
    return points[-1], width * deviates, spacings


Body = Ellipsoid | Polytope
