"""Distances and densities under a stack of means and covariances, for rows with any gaps."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dtrtri
from scipy.special import gammaln

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import kernel_input
from hullbayes._support.lazy import cached_property
from hullbayes.data.patterns import count_observed
from hullbayes.errors import require
from hullbayes.families.elliptical.kernels import BLOCK, condition_rows

# For so few observed columns, factorising their covariance is quicker even where the gaps are fewer.
_FEW_COLUMNS = 8
_NO_OFFSETS = np.empty((0, 0))
_NO_MOMENTS = np.empty(0), np.inf, np.empty((0, 0, 0))


@dataclass(frozen=True, eq=False)
class Distances:
    """Marginal squared Mahalanobis distances and covariance log-determinants, both (components, n)."""

    squared: FloatArray
    log_dets: FloatArray
    n_observed: IntArray

    def log_density(self, dof: float | FloatArray = np.inf) -> FloatArray:
        """The (n, components) Student t log-density, with one `dof` or one each; infinity is the Gaussian."""
        sizes = np.arange(self.n_observed.max(initial=0) + 1)
        if np.ndim(dof) == 0 and np.isinf(dof):
            constants, falloff = -sizes / 2 * np.log(2 * np.pi), self.squared
        else:
            dof = np.reshape(dof, (-1, 1))
            constants = gammaln((dof + sizes) / 2) - gammaln(dof / 2) - sizes / 2 * np.log(dof * np.pi)
            falloff = (dof + self.n_observed) * np.log(1 + self.squared / dof)
        log_density = constants.take(self.n_observed, axis=-1) - 0.5 * (falloff + self.log_dets)
        log_density[:, self.n_observed == 0] = 0.0
        return log_density.T


class Ellipsoids:
    """Means (..., d) and covariances (..., d, d), flattened to one list of components."""

    def __init__(self, means: FloatArray, covariances: FloatArray) -> None:
        n_columns = means.shape[-1]
        self.means = kernel_input(means.reshape(-1, n_columns))
        self._covariances = kernel_input(covariances.reshape(-1, n_columns, n_columns))
        self._bits = np.exp2(np.arange(n_columns) % 8, dtype=np.float32)

    @cached_property
    def _inverses(self) -> tuple[FloatArray, FloatArray]:
        """The precisions, and the covariances' log-determinants."""
        # Classes that share a pooled covariance share its inverse.
        differs = np.append(True, (self._covariances[1:] != self._covariances[:-1]).any(axis=(1, 2)))
        _, whitening, log_dets = whiten(self._covariances[differs])
        distinct = differs.cumsum() - 1
        return kernel_input((whitening.mT @ whitening)[distinct]), log_dets[distinct]

    def measure(self, values: FloatArray, first: IntArray | None = None, count: int = 1) -> Distances:
        """Distances to every component, or from each row to the `count` components from its `first`."""
        count = len(self.means) if first is None else count
        values, first, order = self._arranged(values, first)
        n_observed, measures = count_observed(values), np.empty((2, count, len(values)))
        is_long = n_observed > max(_FEW_COLUMNS, values.shape[1] // 2)
        if is_long.any():
            long_rows, order = order[is_long[order]], order[~is_long[order]]
            self._condition(values, first, long_rows, True, measures)
        if len(order):
            self._condition(values, first, order, False, measures)
        return Distances(measures[0], measures[1], n_observed)

    def conditional_means(self, values: FloatArray) -> FloatArray:
        """The rows' offsets from the first component's mean, with each gap at its expectation."""
        offsets = np.empty(values.shape)
        self._condition(*self._arranged(values, None), True, np.empty((2, 1, len(values))), offsets)
        return offsets

    def expected_sums(
        self, values: FloatArray, components: IntArray, weights: FloatArray, dof: float
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each component's total weight, and its first and second moments about its present mean.

        This is the E step of a Student t with `dof` degrees of freedom.
        """
        size, measures = values.shape[1] + 1, np.empty((2, 1, len(values)))
        moments = np.zeros((len(self.means), size, size))
        e_step = kernel_input(weights), float(dof), moments
        self._condition(*self._arranged(values, components), True, measures, _NO_OFFSETS, e_step)
        return moments[:, -1, -1], moments[:, -1, :-1], moments[:, :-1, :-1]

    def _condition(
        self,
        values: FloatArray,
        first: IntArray,
        order: IntArray,
        on_gaps: bool,
        measures: FloatArray,
        offsets: FloatArray = _NO_OFFSETS,
        e_step: tuple[FloatArray, float, FloatArray] = _NO_MOMENTS,
    ) -> None:
        n_columns, n_rows = values.shape[1], min(BLOCK, len(order))
        runs, factor = np.empty((n_rows + 1, n_columns + 3), np.uint64), np.empty((n_columns, n_columns))
        matrices, log_dets = self._inverses if on_gaps else (self._covariances, np.zeros(len(self.means)))
        inputs = values, first, order.view(np.uint64), self.means, matrices, log_dets, on_gaps
        condition_rows(
            *inputs, measures, offsets, *e_step, runs, factor, np.empty((3 * n_columns + 3) * n_rows)
        )

    def _arranged(self, values: FloatArray, first: IntArray | None) -> tuple[FloatArray, IntArray, IntArray]:
        """The rows, their first components, and an order that brings like rows together."""
        require(values.shape[1] == self.means.shape[1], "The rows and the model differ in their columns.")
        # A byte of the pattern, by a product because NumPy packs bits along a short last axis slowly.
        patterns = ((values == values).astype(np.float32) @ self._bits).astype(np.int32).astype(np.uint8)
        if first is None:
            first, order = np.zeros(len(values), np.int64), patterns.argsort(kind="stable")
        else:
            order = np.lexsort([patterns, first.astype(np.min_scalar_type(len(self.means)))])
        return kernel_input(values), kernel_input(first, np.int64), order


def whiten(covariances: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The Cholesky factors of (..., d, d) covariances, the factors' inverses, and the log-determinants."""
    factors = np.asarray(np.linalg.cholesky(covariances), np.float64)
    inverses = np.empty_like(factors)
    # A triangular inverse does not pivot, so unlike a general one it is indifferent to units.
    for index in np.ndindex(factors.shape[:-2]) if factors.size else ():
        inverses[index] = dtrtri(factors[index], lower=True)[0]
    return factors, inverses, 2 * np.log(np.einsum("...ii->...i", factors)).sum(axis=-1)


def check_covariances(covariances: FloatArray) -> None:
    """Refuse matrices that are not positive definite."""
    try:
        definite = np.isfinite(np.linalg.cholesky(covariances)).all()
    except np.linalg.LinAlgError:
        definite = np.False_
    require(definite, "Every covariance matrix must be positive definite.")
