"""The density of a row's observed values in each of several softened bodies."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import kernel_input
from hullbayes.families.elliptical import Ellipsoids
from hullbayes.families.hull.bodies import Body, Ellipsoid, Polytope, log_ball_volume
from hullbayes.families.hull.edge import Edge, profile
from hullbayes.families.hull.kernels import BLOCK, slice_polytope
from hullbayes.families.hull.quadrature import Quadrature

#: Added to densities, so that rows beyond an edge have a logarithm.
_TINY = 1e-300


class SoftBodies:
    """Bodies with their edges, prepared for measuring rows against all of them at once."""

    def __init__(self, bodies: Sequence[Body], edges: Sequence[Edge], quadrature: Quadrature) -> None:
        self._n_bodies = len(bodies)
        self._groups: list[tuple[list[int], _SoftEllipsoids | _SoftPolytopes]] = []
        for kind, soften in ((Ellipsoid, _SoftEllipsoids), (Polytope, _SoftPolytopes)):
            if places := [place for place, body in enumerate(bodies) if isinstance(body, kind)]:
                group = soften([bodies[p] for p in places], [edges[p] for p in places], quadrature)
                self._groups.append((places, group))

    def log_densities(self, values: FloatArray) -> FloatArray:
        """The (bodies, n) log-densities. Those of a row with nothing observed mean nothing."""
        if len(self._groups) == 1:
            return self._groups[0][1].log_densities(values)
        log_densities = np.empty((self._n_bodies, len(values)))
        for places, group in self._groups:
            log_densities[places] = group.log_densities(values)
        return log_densities


class _SoftEllipsoids:
    """An ellipsoid's marginal is a function of the Mahalanobis distance, which is read from a table."""

    def __init__(self, bodies: Sequence[Any], edges: Sequence[Edge], quadrature: Quadrature) -> None:
        self._metric = Ellipsoids(np.array([b.centre for b in bodies]), np.array([b.spread for b in bodies]))
        shadows = [_ball_shadows(edge, len(bodies[0].centre), quadrature) for edge in edges]
        farthest, tables = zip(*shadows, strict=True)
        self._last_radius = quadrature.n_radii - 1
        self._farthest, self._tables = np.array(farthest)[:, None], np.array(tables)
        self._starts = np.arange(len(bodies))[:, None] * self._tables[0].size

    def log_densities(self, values: FloatArray) -> FloatArray:
        distances = self._metric.measure(values)
        position = np.minimum(np.sqrt(distances.squared) / self._farthest, 1) * self._last_radius
        cell = position.astype(np.int64)
        below = cell + distances.n_observed * self._tables.shape[-1] + self._starts
        near = self._tables.take(below)
        densities = near + (position - cell) * (self._tables.take(below + 1) - near)
        return np.log(densities + _TINY) - distances.log_dets / 2


@lru_cache(maxsize=16)
def _ball_shadows(edge: Edge, n_columns: int, quadrature: Quadrature) -> tuple[float, FloatArray]:
    """The farthest radius, and the softened unit ball's density by number of columns seen and radius."""
    fractions = (np.arange(quadrature.n_sizes) + 0.5) / quadrature.n_sizes
    sizes, weights = edge.sizes(fractions, quadrature.ellipsoid_reach)
    radii = np.linspace(0, 1, quadrature.n_radii)
    farthest, seen = sizes[-1], np.arange(n_columns + 1)
    half_chords = np.sqrt(np.maximum(1 - (radii[:, None] * (farthest / sizes)) ** 2, 0))
    table, slices = np.zeros((n_columns + 1, len(radii) + 1)), half_chords.copy()
    for n_seen in range(n_columns - 1, 0, -1):
        table[n_seen, :-1] = slices @ (weights / sizes**n_seen)
        slices *= half_chords
    table[n_columns, :-2] = profile(radii[:-1] * farthest, edge.log_size, edge.softness, n_columns)
    return farthest, table * np.exp(log_ball_volume(n_columns - seen) - log_ball_volume(n_columns))[:, None]


class _SoftPolytopes:
    """A polytope's marginal is the size of the slice through the observed values."""

    def __init__(self, bodies: Sequence[Any], edges: Sequence[Edge], quadrature: Quadrature) -> None:
        self._n_columns = len(bodies[0].centre)
        self._layouts, log_units, counts = [], [], quadrature.line_counts
        for body, edge in zip(bodies, edges, strict=True):
            row_slopes, gap_slopes, log_stretches = _slopes_by_pattern(body)
            lines = _lines(edge, self._n_columns, quadrature)
            self._layouts.append((kernel_input(body.centre), row_slopes, gap_slopes, lines, counts))
            log_units.append(log_stretches - body.log_volume)
        self._log_units = np.array(log_units)
        self._log_sizes, self._softness = np.array([[e.log_size, e.softness] for e in edges]).T[..., None]
        self._bits = np.arange(self._n_columns, dtype=np.uint8)[:, None]

    def log_densities(self, values: FloatArray) -> FloatArray:
        patterns = (np.isnan(values.T, order="C").view(np.uint8) << self._bits).sum(axis=0, dtype=np.uint8)
        order = np.argsort(patterns, kind="stable")
        bounds = patterns[order].searchsorted(np.arange(2**self._n_columns + 1))
        # `fmax` turns each gap into a finite number, which a zero slope then cancels.
        columns = np.minimum(np.fmax(values.take(order, axis=0).T, -1e150, order="C"), 1e150)
        slices = np.zeros((len(self._layouts), len(values)))
        for layout, answers in zip(self._layouts, slices, strict=True):
            slice_polytope(columns, bounds, *layout, answers, np.empty((layout[1].shape[1] + 2, BLOCK)))
        gauges = slices[:, : bounds[1]]
        gauges[...] = profile(gauges, self._log_sizes, self._softness, self._n_columns)
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        return np.log(slices.take(ranks, axis=1) + _TINY) + self._log_units.take(patterns, axis=1)


def _slopes_by_pattern(body: Polytope) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The slopes that `slice_polytope` needs, and the log-volume of a unit of its positions.

    Bit j of a pattern says that column j is missing. A position is standard normal if the gaps follow
    their regression on the observed values.
    """
    n_columns = len(body.centre)
    missing = (np.arange(2**n_columns)[:, None] >> np.arange(n_columns)) & 1
    order, gaps_first = np.argsort(1 - missing, axis=1, kind="stable"), np.sort(missing)[:, ::-1]
    scales = np.sqrt(np.diag(body.spread))
    precision = np.linalg.inv(body.spread / scales / scales[:, None])
    whitening = np.linalg.cholesky(precision[order[:, :, None], order[:, None, :]]).mT
    slopes = (body.normals * scales).T[order].mT @ np.linalg.inv(whitening)
    in_order = (slopes * (1 - gaps_first[:, None])) @ whitening
    row_slopes = in_order @ np.eye(n_columns)[order] / scales * (1 - missing[:, None])
    slopes[..., 0] = np.copysign(np.maximum(np.abs(slopes[..., 0]), 1e-12), slopes[..., 0])
    log_stretches = (np.log(scales[order] / np.einsum("pii->pi", whitening)) * gaps_first).sum(axis=1)
    return kernel_input(row_slopes), kernel_input(slopes), log_stretches


@lru_cache(maxsize=16)
def _lines(edge: Edge, n_columns: int, quadrature: Quadrature) -> FloatArray:
    """For each number of gaps, the lines' weights, polytope sizes and positions."""
    lines = np.zeros((n_columns + 1, n_columns + 1, quadrature.line_counts.max()))
    for n_gaps in range(1, n_columns):
        fractions, positions, spacings = quadrature.line_layouts[n_gaps - 1]
        sizes, weights = edge.sizes(fractions, quadrature.line_reaches[n_gaps - 1])
        # Positions grow with the size, so that every copy of the polytope is sampled alike.
        growth = sizes / np.exp(edge.log_size)
        weights *= spacings * growth ** (n_gaps - 1) / sizes**n_columns
        lines[n_gaps, : n_gaps + 1, : len(sizes)] = np.vstack([weights, sizes, positions * growth])
    return lines
