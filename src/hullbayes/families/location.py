"""The location model: Gaussian measurements whose means depend on the categorical columns."""

from dataclasses import dataclass, replace
from math import prod

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family, HeldOut
from hullbayes.families.categorical import smoothed_probabilities
from hullbayes.families.elliptical import Ellipsoids, Moments, check_covariances, fit_moments, next_moments
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes

MAX_CELLS = 256
_EM_STEPS = 15
_N_FOLDS = 3


@register("location-densities")
@dataclass(frozen=True, eq=False)
class LocationDensities(Densities):
    """Cell probabilities (K, cells), cell means (K, cells, numeric columns), and one covariance.

    `n_levels` has an entry per column, 0 for a numeric one. A cell is one combination of levels, and
    the last categorical column varies fastest. A missing or unseen level is summed over.
    """

    n_levels: tuple[int, ...]
    probabilities: FloatArray
    means: FloatArray
    covariance: FloatArray

    def __post_init__(self) -> None:
        axes = require_shapes(
            self, probabilities="classes cells", means="classes cells numeric", covariance="numeric numeric"
        )
        require(
            min(self.n_levels, default=-1) == 0
            and (axes["cells"], axes["numeric"]) == (_n_cells(self.n_levels), self.n_levels.count(0)),
            "The location model's arrays do not match its columns.",
        )
        require(self.probabilities > 0, "Cell probabilities must be positive.")
        check_covariances(self.covariance)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.probabilities), len(self.n_levels)

    @cached_property
    def _is_numeric(self) -> BoolArray:
        return np.array(self.n_levels) == 0

    @cached_property
    def _cell_levels(self) -> FloatArray:
        return np.array(list(np.ndindex(*filter(None, self.n_levels))), dtype=np.float64)

    @cached_property
    def _ellipsoids(self) -> Ellipsoids:
        return Ellipsoids(
            self.means, np.broadcast_to(self.covariance, (*self.means.shape, len(self.covariance)))
        )

    def cell_log_densities(self, values: FloatArray, label: int) -> FloatArray:
        """The (n, cells) log-density of each row jointly with each cell, in one class."""
        n_cells = self.probabilities.shape[1]
        codes = values[:, None, ~self._is_numeric]
        known = codes < np.array(self.n_levels)[~self._is_numeric]
        row, cell = np.nonzero(~(known & (codes != self._cell_levels)).any(axis=2))
        distances = self._ellipsoids.measure(values[:, self._is_numeric][row], label * n_cells + cell)
        joint = np.full((len(values), n_cells), -np.inf)
        joint[row, cell] = distances.log_density()[:, 0] + np.log(self.probabilities[label])[cell]
        return joint

    def log_density(self, values: FloatArray) -> FloatArray:
        labels = range(len(self.probabilities))
        return np.array(
            [np.logaddexp.reduce(self.cell_log_densities(values, label), axis=1) for label in labels]
        ).T

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        cells = rng.choice(self.probabilities.shape[1], n, p=self.probabilities[label])
        noise = rng.multivariate_normal(np.zeros(len(self.covariance)), self.covariance, n, method="cholesky")
        rows = np.empty((n, len(self.n_levels)))
        rows[:, self._is_numeric] = self.means[label, cells] + noise
        rows[:, ~self._is_numeric] = self._cell_levels[cells]
        return rows


@register("location")
@dataclass(frozen=True)
class Location(Family):
    """A mean for each class in each cell of the categorical columns, and one pooled covariance, by EM.

    A cell in which a class has no rows gets the class's mean plus that cell's usual offset.
    """

    takes_categories = True

    def fit(self, training: TrainingSet) -> LocationDensities:
        n_cells, numeric = _n_cells(training.n_levels), np.flatnonzero(np.array(training.n_levels) == 0)
        require(numeric.size > 0, "The location model needs a numeric column. Choose another family.")
        require(
            n_cells <= MAX_CELLS,
            f"The categorical columns make {n_cells} cells, and the location model takes {MAX_CELLS}. "
            "Leave some out, or choose another family.",
        )
        training = training.rows(training.observes_any)
        measured = training.columns(numeric)
        overall = fit_moments(measured, pooling=np.inf)
        shape = training.n_classes, n_cells
        fitted = LocationDensities(
            training.n_levels,
            np.full(shape, 1 / n_cells),
            np.repeat(overall.means[:, None], n_cells, axis=1),
            overall.covariances(np.inf, overall.best_ridge())[0],
        )
        for _ in range(_EM_STEPS if training.has_gaps else 1):
            fitted = _em_step(fitted, training, measured.values, overall)
        return fitted

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        return super().hold_out(training, folds % _N_FOLDS)


def _em_step(
    fitted: LocationDensities, training: TrainingSet, measured: FloatArray, overall: Moments
) -> LocationDensities:
    n_classes, n_cells, n_numeric = fitted.means.shape
    shares = np.empty((len(measured), n_cells))
    for label, rows in enumerate(training.by_class()):
        shares[training.labels == label] = softmax(fitted.cell_log_densities(rows, label), axis=1)
    row, cell = np.nonzero(shares > 1e-6)
    covariances = np.broadcast_to(fitted.covariance, (n_classes * n_cells, n_numeric, n_numeric))
    start = Moments(
        fitted.probabilities.ravel(), fitted.means.reshape(-1, n_numeric), covariances, overall.variances
    )
    moments = next_moments(
        start, covariances, measured[row], training.labels[row] * n_cells + cell, shares[row, cell]
    )

    counts, means = moments.counts.reshape(n_classes, n_cells, 1), moments.means.reshape(fitted.means.shape)
    cell_offsets = (counts * (means - overall.means[:, None])).sum(axis=0) / np.maximum(counts.sum(axis=0), 1)
    filled = np.minimum(counts, 1)
    return replace(
        fitted,
        probabilities=smoothed_probabilities(counts[..., 0]),
        means=filled * means + (1 - filled) * (overall.means[:, None] + cell_offsets),
        covariance=moments.covariances(np.inf, moments.best_ridge())[0],
    )


def _n_cells(n_levels: tuple[int, ...]) -> int:
    return prod(filter(None, n_levels))
