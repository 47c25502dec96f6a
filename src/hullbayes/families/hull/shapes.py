"""The rival bodies around one class's complete rows."""

from enum import Enum, auto

import numpy as np
from scipy.spatial import KDTree

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.compiled import kernel_input
from hullbayes._support.lazy import cached_property
from hullbayes.families.elliptical import whiten
from hullbayes.families.hull.bodies import MOST_POLYTOPE_COLUMNS, Body, Ellipsoid, Polytope, log_ball_volume
from hullbayes.families.hull.kernels import tighten_ellipsoid
from hullbayes.families.hull.pruning import mean_radius, pruned_hulls


class Shape(Enum):
    MOMENT_ELLIPSOID = auto()
    ENCLOSING_ELLIPSOID = auto()
    COARSE_POLYTOPE = auto()
    FINE_POLYTOPE = auto()


#: The log-likelihood that each of a facet's d numbers must earn.
FACET_PRICES = {Shape.COARSE_POLYTOPE: 2.5, Shape.FINE_POLYTOPE: 0.7}
ROWS_FOR_FINE_POLYTOPES = 150
MOST_ENCLOSED_COLUMNS = 12
#: In more columns, a body's density would underflow.
MOST_COLUMNS = 50
#: A row's isolation is its distance to the last of this many nearest rows.
NEIGHBOURS = 6


def shapes_for(n_rows: int, n_columns: int) -> list[Shape]:
    """The shapes that this many complete rows can support."""
    shapes = []
    if 0 < n_columns <= MOST_COLUMNS and n_rows >= 3 * n_columns + 8:
        shapes.append(Shape.MOMENT_ELLIPSOID)
    if 0 < n_columns <= MOST_ENCLOSED_COLUMNS and n_rows >= n_columns * (n_columns + 3) + 10:
        shapes.append(Shape.ENCLOSING_ELLIPSOID)
    if 2 <= n_columns <= MOST_POLYTOPE_COLUMNS and n_rows >= 12 * n_columns:
        shapes += FACET_PRICES if n_rows >= ROWS_FOR_FINE_POLYTOPES else [Shape.COARSE_POLYTOPE]
    return shapes


def most_rows(n_columns: int) -> int:
    """How many rows of a class shape its bodies. Hulls in four and five columns grow quickly."""
    return {4: 8000, 5: 3000}.get(n_columns, 20_000)


def without_strays(rows: FloatArray) -> BoolArray:
    """Which rows lie among others. One mistyped or mislabelled row would stretch a hull without limit.

    A true corner may be dropped too, which does little harm: pruning the hull puts corners back.
    """
    n_rows, n_columns = rows.shape
    # Quantiles come first, because wild values distort the covariance in which distances are measured.
    low, middle, high = np.sort(rows, axis=0)[[n_rows // 10, n_rows // 2, -1 - n_rows // 10]]
    kept = ((np.abs(rows - middle) <= 2.5 * (high - low)) | (high == low)).all(axis=1)
    sample = Sample(rows[kept])
    if sample.flat:
        return kept
    if n_columns <= MOST_POLYTOPE_COLUMNS:
        isolation = KDTree(sample.points).query(sample.points, [NEIGHBOURS + 1])[0][:, 0]
        limit = 1 + 3.4 / n_columns  # About a tenth of the typical density.
    else:
        isolation, limit = np.linalg.norm(sample.points, axis=1), 2.5
    if (typical := np.median(isolation)) > 1e-9:
        kept[kept] = isolation <= limit * typical
    return kept


class Sample:
    """Complete rows, and unless they are `flat`, their `points` where the covariance is the identity."""

    def __init__(self, rows: FloatArray) -> None:
        self.n_rows, self.n_columns = rows.shape
        self.flat = self.n_rows <= self.n_columns + 1
        if self.flat:
            return
        offsets = rows - rows[0]  # A constant column becomes exactly zero.
        shift = offsets.mean(axis=0)
        offsets -= shift
        scatter = offsets.T @ offsets
        self.centre, self.spread = rows[0] + shift, (scatter + scatter.T) / (2 * self.n_rows)
        scales = np.maximum(np.sqrt(np.diag(self.spread)), 1e-140)
        correlations = self.spread / scales / scales[:, None]
        self.flat = not np.isfinite(correlations).all() or np.linalg.eigvalsh(correlations)[0] < 1e-7
        if not self.flat:
            self.cholesky, self.whitening, log_det = whiten(self.spread)
            self.log_volume = float(log_ball_volume(self.n_columns) + log_det / 2)
            self.points = offsets @ self.whitening.T

    def could_have(self, shape: Shape) -> bool:
        """False if the rows are flat, or thin out too gradually to fill a body of this shape."""
        if self.flat:
            return False
        # The variance of the squared radius, as a share of a Gaussian's. A cube's is 0.4.
        tapering = (self.points**2).sum(axis=1).var() / (2 * self.n_columns)
        if shape not in FACET_PRICES:
            return bool(tapering < 0.6)
        simplex = 2 * (self.n_columns + 1) ** 2 / ((self.n_columns + 3) * (self.n_columns + 4))
        return bool(tapering < simplex + 0.1 + 2 / np.sqrt(self.n_rows))

    def body(self, shape: Shape, log_volume: float | None = None) -> Body | None:
        """The body of this shape, or None if there is none.

        It is scaled to this volume, by default that of the covariance's unit ellipsoid.
        """
        if self.flat:
            return None
        log_volume = self.log_volume if log_volume is None else log_volume
        size = np.exp((log_volume - self.log_volume) / self.n_columns)
        if shape is Shape.MOMENT_ELLIPSOID:
            return Ellipsoid(self.centre, self.spread * size**2)
        if shape is Shape.ENCLOSING_ELLIPSOID:
            centre, spread = self._enclosing_ellipsoid()
            cholesky = self.cholesky * size
            return Ellipsoid(self.centre + self.cholesky @ centre, cholesky @ spread @ cholesky.T)
        if not self._pruned_hulls:
            return None
        penalty = FACET_PRICES[shape] * self.n_columns / self.n_rows
        _, normals = min(self._pruned_hulls, key=lambda pruned: pruned[0] + penalty * len(pruned[1]))
        normals = normals * (mean_radius(normals) / size)
        return Polytope(self.centre, normals @ self.whitening, self.spread, log_volume)

    def _enclosing_ellipsoid(self) -> tuple[FloatArray, FloatArray]:
        """The smallest ellipsoid around the points: its centre, and its matrix with determinant 1."""
        # The outermost points go first. Others join them if they turn out to lie outside.
        everything = np.vstack([self.points.T, np.ones(self.n_rows)])
        tolerance, reach = max(0.5 / self.n_rows, 1e-4), (everything**2).sum(axis=0)
        active, batch = np.zeros(self.n_rows, bool), 40 * self.n_columns + 100
        for _ in range(6):
            active[np.argsort(-reach.round(9), kind="stable")[:batch]] = True
            lifted = kernel_input(everything[:, active])
            weights = np.full(lifted.shape[1], 1 / lifted.shape[1])
            # The small ridge matters only when the outermost points are flat.
            ridge = 1e-9 * np.eye(len(lifted))
            inverse = np.linalg.inv(lifted * weights @ lifted.T + ridge)
            tighten_ellipsoid(lifted, inverse, weights, tolerance, np.zeros((3, max(lifted.shape))))
            scatter = lifted * weights @ lifted.T + ridge
            reach = (np.linalg.inv(scatter) @ everything * everything).sum(axis=0) * ~active
            if reach.max() < len(lifted) * (1 + tolerance):
                break
        centre = scatter[-1, :-1]
        spread = scatter[:-1, :-1] - np.outer(centre, centre)
        return centre, spread / np.linalg.det(spread) ** (1 / self.n_columns)

    @cached_property
    def _pruned_hulls(self) -> list[tuple[float, FloatArray]]:
        finest = Shape.FINE_POLYTOPE if self.n_rows >= ROWS_FOR_FINE_POLYTOPES / 2 else Shape.COARSE_POLYTOPE
        price = min(FACET_PRICES[finest], 1.5)
        return pruned_hulls(self.points, price * self.n_columns / self.n_rows)
