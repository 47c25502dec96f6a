"""Distances and densities under a stack of means and covariances, for rows with any gaps."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.compiled import kernel_input
from hullbayes.families.base import count_observed
from hullbayes.families.elliptical.kernels import condition_rows
from hullbayes.storable import require

_NO_OFFSETS = np.empty((0, 0))
_NO_MOMENTS = np.empty(0), np.inf, np.empty(0), np.empty((0, 0)), np.empty((0, 0, 0))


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
        covariances = covariances.reshape(-1, n_columns, n_columns)
        # Cholesky factors are indifferent to units; the pivoting in a general inverse is not.
        spreads = np.sqrt(np.einsum("cii->ci", covariances))[:, :, None]
        factors = np.linalg.cholesky(covariances)
        whitening = np.linalg.inv(factors / spreads) / spreads.mT
        self.precisions = kernel_input(whitening.mT @ whitening)
        self.log_dets = 2 * np.log(np.einsum("cii->ci", factors)).sum(axis=1)

    def measure(self, values: FloatArray, first: IntArray | None = None, count: int = 1) -> Distances:
        """Distances to every component, or from each row to the `count` components from its `first`."""
        if first is None:
            first, count = np.zeros(len(values), np.int64), len(self.means)
            log_dets = self.log_dets[:, None]
        else:
            log_dets = self.log_dets[first + np.arange(count)[:, None]]
        squared, gap_log_dets = self._condition(values, first, count, _NO_OFFSETS, *_NO_MOMENTS)
        return Distances(squared, gap_log_dets + log_dets, count_observed(values))

    def conditional_means(self, values: FloatArray) -> FloatArray:
        """The rows' offsets from the first component's mean, with each gap at its expectation."""
        offsets = np.empty(values.shape)
        self._condition(values, np.zeros(len(values), np.int64), 1, offsets, *_NO_MOMENTS)
        return offsets

    def expected_sums(
        self, values: FloatArray, components: IntArray, weights: FloatArray, dof: float
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each component's total weight, and its first and second moments about its present mean."""
        sums = np.zeros(len(self.means)), np.zeros_like(self.means), np.zeros_like(self.precisions)
        self._condition(values, components, 1, _NO_OFFSETS, kernel_input(weights), float(dof), *sums)
        return sums

    def _condition(
        self, values: FloatArray, first: IntArray, count: int, *optional: FloatArray | float
    ) -> tuple[FloatArray, FloatArray]:
        require(values.shape[1] == self.means.shape[1], "The rows and the model differ in their columns.")
        squared, gap_log_dets = np.empty((2, count, len(values)))
        inputs = kernel_input(values), kernel_input(first, np.int64), self.means, self.precisions
        condition_rows(*inputs, squared, gap_log_dets, *optional)  # type: ignore[arg-type]
        return squared, gap_log_dets


def check_covariances(covariances: FloatArray) -> None:
    """Refuse matrices that are not positive definite."""
    try:
        definite = np.isfinite(np.linalg.cholesky(covariances)).all()
    except np.linalg.LinAlgError:
        definite = np.False_
    require(definite, "Every covariance matrix must be positive definite.")
