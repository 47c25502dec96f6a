"""Distances and densities under a stack of means and covariances, for rows with any gaps."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dtrtri
from scipy.spatial.distance import cdist
from scipy.special import gammaln

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel_input
from hullbayes._support.lazy import cached_property
from hullbayes.errors import require
from hullbayes.families.elliptical.kernels import BLOCK, FAR, condition_rows

# For so few observed columns, factorising their covariance is quicker even where the gaps are fewer.
_FEW_COLUMNS = 8
# Up to here, whitening complete rows by loops is as quick as by BLAS, and saves inverting the covariances.
_MOST_COLUMNS_UNINVERTED = 80
# Where components share a covariance, whitening a row just once pays if it saves this many cells.
_LEAST_SAVED = 80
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


class _Arranged(NamedTuple):
    """Rows, their first components, an order that brings like rows together, and their counts of values."""

    values: FloatArray
    first: IntArray
    order: IntArray
    n_observed: IntArray


class Ellipsoids:
    """Means (..., d) and covariances (..., d, d), flattened to one list of components."""

    def __init__(self, means: FloatArray, covariances: FloatArray) -> None:
        n_columns = means.shape[-1]
        self.means = kernel_input(means.reshape(-1, n_columns))
        self._covariances = kernel_input(covariances.reshape(-1, n_columns, n_columns))

    @cached_property
    def _whitened(self) -> tuple[IntArray, FloatArray, FloatArray]:
        """Each component's place among the distinct covariances, their whitenings and log-determinants."""
        differs = np.append(True, (self._covariances[1:] != self._covariances[:-1]).any(axis=(1, 2)))
        return differs.cumsum() - 1, *whiten(self._covariances[differs])[1:]

    @cached_property
    def _inverses(self) -> tuple[FloatArray, FloatArray]:
        """The precisions, and the covariances' log-determinants."""
        distinct, whitening, log_dets = self._whitened
        return kernel_input((whitening.mT @ whitening)[distinct]), log_dets[distinct]

    def measure(self, values: FloatArray, first: IntArray | None = None, count: int = 1) -> Distances:
        """Distances to every component, or from each row to the `count` components from its `first`."""
        rows, count = self._arranged(values, first), len(self.means) if first is None else count
        measures = np.empty((2, count, len(values)))
        is_long = rows.n_observed > max(_FEW_COLUMNS, values.shape[1] // 2)
        if is_long.any():
            may_share = (count - 1) * values.shape[1] >= _LEAST_SAVED and len(self._whitened[1]) < len(
                self.means
            )
            is_left = is_long & ~self._measure_pooled(rows, measures) if may_share else is_long
            if is_left.any():
                self._condition(rows._replace(order=rows.order[is_left[rows.order]]), True, measures)
            rows = rows._replace(order=rows.order[~is_long[rows.order]])
        if len(rows.order):
            self._condition(rows, False, measures)
        return Distances(measures[0], measures[1], rows.n_observed)

    def conditional_means(self, values: FloatArray) -> FloatArray:
        """The rows' offsets from the first component's mean, with each gap at its expectation."""
        offsets = np.empty(values.shape)
        self._condition(self._arranged(values, None), True, np.empty((2, 1, len(values))), offsets)
        return offsets

    def expected_sums(
        self, values: FloatArray, components: IntArray, weights: FloatArray, dof: float
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each component's total weight, and its first and second moments about its present mean.

        This is the E step of a Student t with `dof` degrees of freedom.
        """
        rows, (n_rows, n_columns) = self._arranged(values, components), values.shape
        on_gaps = n_columns > _MOST_COLUMNS_UNINVERTED or bool(rows.n_observed.sum() < values.size)
        moments = np.zeros((len(self.means), n_columns + 1, n_columns + 1))
        e_step = kernel_input(weights), float(dof), moments
        self._condition(rows, on_gaps, np.empty((2, 1, n_rows)), _NO_OFFSETS, e_step)
        return moments[:, -1, -1], moments[:, -1, :-1], moments[:, :-1, :-1]

    def _measure_pooled(self, rows: _Arranged, measures: FloatArray) -> BoolArray:
        """Measure the complete rows whose components share a covariance, and say which those are."""
        (distinct, whitening, log_dets), count = self._whitened, measures.shape[1]
        is_pooled = distinct[rows.first] == distinct[rows.first + count - 1]
        is_pooled &= rows.n_observed == self.means.shape[1]
        for first in np.flatnonzero(np.bincount(rows.first[is_pooled])):
            own, means = np.flatnonzero(is_pooled & (rows.first == first)), self.means[first : first + count]
            with np.errstate(over="ignore", invalid="ignore"):
                white = [
                    (part - means[0]) @ whitening[distinct[first]].T for part in (means, rows.values[own])
                ]
            measures[0][:, own] = np.fmin(cdist(*white, "sqeuclidean"), FAR)
            measures[1][:, own] = log_dets[distinct[first]]
        return is_pooled

    def _condition(
        self,
        rows: _Arranged,
        on_gaps: bool,
        measures: FloatArray,
        offsets: FloatArray = _NO_OFFSETS,
        e_step: tuple[FloatArray, float, FloatArray] = _NO_MOMENTS,
    ) -> None:
        n_columns, n_rows = self.means.shape[1], min(BLOCK, len(rows.order))
        matrices, log_dets = self._inverses if on_gaps else (self._covariances, np.zeros(len(self.means)))
        inputs = rows.values, rows.first, rows.order.view(np.uint64), self.means, matrices, log_dets, on_gaps
        runs, factor = np.empty((n_rows + 1, n_columns + 3), np.uint64), np.empty((n_columns, n_columns))
        work = np.empty((3 * n_columns + 3) * n_rows)
        condition_rows(*inputs, measures, offsets, *e_step, runs, factor, work)

    def _arranged(self, values: FloatArray, first: IntArray | None) -> _Arranged:
        (n_rows, n_columns), observed = values.shape, values == values
        require(n_columns == self.means.shape[1], "The rows and the model differ in their columns.")
        keys = [] if first is None else [first.astype(np.min_scalar_type(len(self.means)))]
        if observed.all():
            n_observed = np.full(n_rows, n_columns)
        else:
            # A byte of the pattern and its count, by a product: NumPy reduces a short last axis slowly.
            sums = (_bits_and_ones(n_columns) @ observed.astype(np.float32).T).astype(np.int64)
            keys, n_observed = [sums[0].astype(np.uint8), *keys], sums[1]
        first = np.zeros(n_rows, np.int64) if first is None else kernel_input(first, np.int64)
        order = np.lexsort(keys) if keys else np.arange(n_rows)
        return _Arranged(kernel_input(values), first, order, n_observed)


@cache
def _bits_and_ones(n_columns: int) -> NDArray[np.float32]:
    return np.array([2 ** (np.arange(n_columns) % 8), np.ones(n_columns)], np.float32)


def whiten(covariances: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The Cholesky factors of (..., d, d) covariances, the factors' inverses, and the log-determinants."""
    factors = np.asarray(np.linalg.cholesky(covariances), np.float64)
    inverses = factors.copy()
    # A triangular inverse does not pivot, so unlike a general one it is indifferent to units.
    for inverse in inverses.reshape(-1, *factors.shape[-2:]) if factors.size else ():
        dtrtri(inverse.T, overwrite_c=True)  # Transposed, it lies as LAPACK needs to work in place.
    return factors, inverses, 2 * np.log(np.einsum("...ii->...i", factors)).sum(axis=-1)


def check_covariances(covariances: FloatArray) -> None:
    """Refuse matrices that are not positive definite."""
    try:
        definite = np.isfinite(np.linalg.cholesky(covariances)).all()
    except np.linalg.LinAlgError:
        definite = np.False_
    require(definite, "Every covariance matrix must be positive definite.")
