"""Kernel regions: where a smoothed density of the rows is highest."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from math import log, pi
from typing import Any

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes.geometry.frame import fit_frame
from hullbayes.ranges.group import Group
from hullbayes.ranges.projection import Projection
from hullbayes.ranges.records import KernelOverlap, KernelSize
from hullbayes.ranges.shapes import bandwidth as rules
from hullbayes.ranges.shapes.base import Method, Shape, Shapeless
from hullbayes.ranges.shapes.density import NEGLIGIBLE, Density
from hullbayes.ranges.shapes.long_run import LongRun

RULES = ("href", "lscv", "plugin")
MOST_COLUMNS = 3
#: Columns whose spreads differ by more than this factor are not in comparable units.
UNEVEN_SPREADS = 10
# A node near the edge counts in part, over this share of the size, which smooths the lattice's steps.
_EDGE_SHARE = 0.04
_NODES_ENOUGH_TO_COMPARE = 400
_LONGEST_STEP_IN_OTHERS_NODES, _MOST_SUBDIVISIONS = 3, 16


@dataclass(frozen=True, eq=False)
class Contour(Shape):
    """The region of this `volume` where the `density` is highest. The `rule` chose the `bandwidth`."""

    density: Density
    volume: float
    rule: str
    bandwidth: float | tuple[float, ...]
    projection: Projection | None
    interval: tuple[float | None, float | None] = (None, None)

    @property
    def rows_kept(self) -> int:  # type: ignore[override]
        return len(self.density.points)

    @property
    def rank(self) -> int:  # type: ignore[override]
        return self.density.lattice.dimension

    @property
    def size(self) -> tuple[float, float, float]:
        return self.volume, 0.0, log(self.volume)

    @property
    def figures(self) -> tuple[Any, ...]:
        return *self.interval, self.bandwidth

    @property
    def box(self) -> FloatArray:
        return self.density.lattice.box

    @property
    def coarseness(self) -> float:
        return self.density.lattice.cell_volume

    @cached_property
    def level(self) -> float:
        """The density at the edge."""
        return self.density.level_of(self.volume)

    def contains(self, points: FloatArray) -> BoolArray:
        return self.density.lattice.at(points) > self.level

    def outline(self, columns: Sequence[int]) -> list[FloatArray]:
        """Fewer columns show the region of the same probability under their own density."""
        if list(columns) == list(range(self.rank)):
            return self._rings
        marginal = self.density.marginal(columns)
        return marginal.lattice.contours(
            marginal.level_of(marginal.volume_holding(self.density.mass_of(self.volume)))
        )

    def count_outside(self, points: FloatArray) -> int:
        own_kernel = (2 * pi) ** (-self.rank / 2) / self.density.factor.diagonal().prod()
        others = len(points) * self.density.lattice.at(points) - own_kernel
        return int((others <= (len(points) - 1) * self.level).sum()) if len(points) > 1 else 1

    def compare(self, other: "Contour") -> tuple[float, ...]:
        """Sums over this shape's nodes. The indices are those of Fieberg and Kochanny (2005)."""
        places, own, inside, cell = self._nodes_beside(other)
        others = other.density.lattice.at(self.carry(places, other.projection))
        shared = min(np.minimum(inside, other._inside(others)).sum() * cell, self.volume, other.volume)
        products = own * others
        affinity, intersection = np.sqrt(products).sum() * cell, np.minimum(own, others).sum() * cell
        return shared, 0.0, min(affinity, 1), shared * products.sum() * cell, min(intersection, 1)

    @cached_property
    def _rings(self) -> list[FloatArray]:
        return self.density.lattice.contours(self.level)

    @cached_property
    def _edge(self) -> list[float]:
        return [self.density.level_of(self.volume * (1 + side * _EDGE_SHARE)) for side in (1, 0, -1)]

    def _inside(self, densities: FloatArray) -> FloatArray:
        return np.interp(densities, self._edge, [0, 0.5, 1])

    @cached_property
    def _stride(self) -> int:
        n_nodes = self.volume / self.density.lattice.cell_volume
        return 2 if n_nodes > _NODES_ENOUGH_TO_COMPARE * 2**self.rank else 1

    @cached_property
    def _nodes(self) -> tuple[FloatArray, FloatArray, FloatArray, float]:
        """The nodes that count: their places, densities, shares inside the region, and cell's volume."""
        lattice = self.density.lattice
        values = lattice.values(self._stride)
        counted = np.flatnonzero(
            values >= self.density.level_of(self.density.volume_holding(1 - 10 * NEGLIGIBLE))
        )
        values, cell = values[counted], lattice.cell_volume * self._stride**self.rank
        return lattice.positions(counted, self._stride), values, self._inside(values), cell

    def _nodes_beside(self, other: "Contour") -> tuple[FloatArray, FloatArray, FloatArray, float]:
        """The nodes, subdivided along any axis in which the other density is much the sharper."""
        lattice = self.density.lattice
        steps = self._stride * lattice.from_nodes
        lengths = np.abs(steps @ other.density.lattice.to_nodes).max(axis=1)
        if lengths.max() <= _LONGEST_STEP_IN_OTHERS_NODES:
            return self._nodes
        parts = np.ceil(lengths / _LONGEST_STEP_IN_OTHERS_NODES).clip(1, _MOST_SUBDIVISIONS)
        offsets = np.array(list(product(*((np.arange(n) + 0.5) / n - 0.5 for n in parts)))) @ steps
        places = (self._nodes[0][:, None] + offsets).reshape(-1, self.rank)
        values = lattice.at(places)
        return places, values, self._inside(values), self._nodes[3] / len(offsets)


@dataclass(frozen=True)
class Kernels(Method):
    """A Gaussian kernel whose `bandwidth` is a rule, a number for each column, or None for the default.

    The first two columns share a bandwidth if the rows `have_positions`. Bandwidths are reported in units
    of which each column's own are `units` times as many.
    """

    bandwidth: str | tuple[float, ...] | None = None
    have_positions: bool = False
    units: tuple[float, ...] = (1.0,)

    name, noun, size_record, overlap_record = "kernel", "kernel region", KernelSize, KernelOverlap
    n_indices, most_repeats = 3, 10

    def usual_percent(self, dimension: int) -> float:
        return 95.0

    def fit(self, group: Group, percents: Sequence[float]) -> list[Shape | Shapeless]:
        points, (n_rows, dimension) = group.points, group.points.shape
        shares, place = [percent / 100 for percent in percents], group.projection
        if self.bandwidth is None and group.track and fit_frame(points).rank == dimension:
            run = LongRun(points, group.track)
            reported = self._reported(np.linalg.norm(run.density.factor, axis=1))
            return [
                Contour(run.density, run.volume(p), "track", reported, place, run.interval(p)) for p in shares
            ]
        if isinstance(self.bandwidth, tuple) and n_rows:
            widths, rule = np.multiply(self.bandwidth, self.units), "given"
        elif n_rows > dimension and (spreads := self._spreads(points)).all():
            width, rule = self._choose(points, spreads)
            widths = width * spreads
        else:
            return [Shapeless.of(points)] * len(percents)
        density = Density(points, np.diag(widths))
        return [
            Contour(density, density.volume_holding(p), rule, self._reported(widths), place) for p in shares
        ]

    def _spreads(self, points: FloatArray) -> FloatArray:
        """The standard deviations, pooled over the columns that share a bandwidth."""
        n_rows, offsets = len(points), (column - column[0] for column in points.T)
        variances = np.array([offset @ offset - offset.sum() ** 2 / n_rows for offset in offsets])
        variances /= n_rows - 1
        if self.have_positions:
            variances[:2] = variances[:2].mean()
        # These two rules are known by their one bandwidth, which only suits columns in comparable units.
        elif self.bandwidth in ("href", "lscv") and variances.max() < UNEVEN_SPREADS**2 * variances.min():
            variances[:] = variances.mean()
        return np.sqrt(variances)

    def _choose(self, points: FloatArray, spreads: FloatArray) -> tuple[float, str]:
        """The bandwidth in standard deviations, and the rule that gave it."""
        if self.bandwidth in (None, "href"):
            return rules.reference(*points.shape), "href"
        standardised = points / spreads
        if self.bandwidth == "lscv" and (width := rules.cross_validated(standardised)):
            return width, "lscv"
        return rules.plug_in(standardised), "plugin"

    def _reported(self, widths: FloatArray) -> float | tuple[float, ...]:
        reported = (widths / self.units).tolist()
        return reported[0] if len(set(reported)) == 1 else tuple(reported)
