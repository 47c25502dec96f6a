"""Rules for the bandwidth of a round Gaussian kernel, on points whose variances have a mean of 1."""

from functools import cache
from math import factorial, pi, prod, sqrt

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.ranges.shapes.lattice import BandwidthTooSmallError, Bins

# Cross-validation tries bandwidths on a ladder, with this many rungs to a factor of the root of 2.
_RUNGS_PER_ROOT_TWO = 2
_WIDEST, _USUAL_NARROWEST, _NARROWEST = 2.0, 0.1, 0.005  # In reference bandwidths.
_MOST_NODES = {1: 3_000_000, 2: 3_000_000, 3: 30_000_000}  # The ladder ends at a lattice this large.
_FEW_ROWS, _NEGLIGIBLE_EXPONENT = 600, 100  # So few rows are quicker to take pair by pair.
_NARROWINGS = np.linspace(0.7, 1, 7)


def reference(n_rows: float, dimension: int) -> float:
    """The reference bandwidth, href, which is the best for a normal sample (Worton, 1989)."""
    return (4 / ((dimension + 2) * n_rows)) ** (1 / (dimension + 4))


def cross_validated(points: FloatArray) -> float | None:
    """The bandwidth of least-squares cross-validation, or None if the score has no minimum.

    Repeated positions make the score fall without end as the bandwidth shrinks, so that end never counts.
    """
    (n_rows, dimension), href = points.shape, reference(*points.shape)
    step = 2 ** (-0.5 / _RUNGS_PER_ROOT_TWO)
    pairs = np.triu_indices(n_rows if n_rows <= _FEW_ROWS else 0, 1)
    squares = sum((column[pairs[0]] - column[pairs[1]]) ** 2 for column in points.T)

    def width(rung: float) -> float:
        return _WIDEST * href * step**rung

    @cache
    def mean_kernel(rung: int) -> float:
        """Over all pairs of rows. That is the roughness of the density with half the kernel's variance."""
        if n_rows <= _FEW_ROWS:
            between = np.exp(-np.minimum(squares / (2 * width(rung) ** 2), _NEGLIGIBLE_EXPONENT)).sum()
            return float(n_rows + 2 * between) / n_rows**2 * (2 * pi * width(rung) ** 2) ** (-dimension / 2)
        factor = np.eye(dimension) * width(rung) / sqrt(2)
        return Bins(points, factor, most_nodes=_MOST_NODES[dimension]).roughness()

    scores: list[float] = []
    minima: list[int] = []
    while width(rung := len(scores)) > (_USUAL_NARROWEST if minima else _NARROWEST) * href:
        own_kernel = (2 * pi * width(rung) ** 2) ** (-dimension / 2)
        try:
            left_out = (n_rows * mean_kernel(rung) - own_kernel) / (n_rows - 1)
        except BandwidthTooSmallError:
            break
        scores.append(mean_kernel(rung - _RUNGS_PER_ROOT_TWO) - 2 * left_out)
        if rung >= 2 and scores[-3] >= scores[-2] < scores[-1]:
            minima.append(rung - 1)
    if scores and np.argmin(scores) == 0:
        return width(0)
    if not minima:
        return None
    best = min(minima, key=scores.__getitem__)
    wider, least, narrower = scores[best - 1 : best + 2]
    return width(best + (wider - narrower) / (2 * (wider - 2 * least + narrower)))


def plug_in(points: FloatArray) -> float:
    """The two-stage direct plug-in bandwidth (Sheather and Jones, 1991)."""
    n_rows, dimension = points.shape

    def of_unit_kernel(order: int) -> float:
        """The size of the Laplacian of this order at a unit kernel's centre."""
        return (2 * pi) ** (-dimension / 2) * prod(dimension + 2 * step for step in range(order))

    # The integrated square of the density's derivatives, from the fourth of a normal down to the second.
    roughness = of_unit_kernel(4) / sqrt(2) ** (dimension + 8)
    for order in (3, 2):
        pilot = (2 * of_unit_kernel(order) / (n_rows * roughness)) ** (1 / (dimension + 2 * order + 2))
        roughness = _derivative_roughness(points, pilot, order)
    return (dimension * (4 * pi) ** (-dimension / 2) / (n_rows * roughness)) ** (1 / (dimension + 4))


def _derivative_roughness(points: FloatArray, pilot: float, order: int) -> float:
    """By the heat equation, each Laplacian is twice a derivative with respect to the kernel's variance."""
    middle = _NARROWINGS.mean()
    bins = Bins(points, np.eye(points.shape[1]) * pilot / sqrt(2 * middle))
    values = [bins.roughness(narrowing) for narrowing in _NARROWINGS]
    series = np.polynomial.polynomial.polyfit(_NARROWINGS / middle - 1, values, len(values) - 1)
    return abs(series[order]) * factorial(order) * (2 / pilot**2) ** order
