"""Class means and scatter matrices, and the regularised covariances that can be made from them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from hullbayes._support.arrays import FloatArray

# Variances this far below a column's typical one are rounding: the columns are collinear.
_SINGULAR = 1e-8
_PRIOR_ROWS = np.geomspace(0.01, 1e5, 22)[:, None, None]


@dataclass(frozen=True, eq=False)
class Moments:
    """Counts (..., K), means (..., K, d) and scatters (..., K, d, d); a leading axis indexes folds.

    `variances` (d,) are typical within-class variances. They give every prior its units.
    """

    counts: FloatArray
    means: FloatArray
    scatters: FloatArray
    variances: FloatArray

    def covariances(
        self,
        pooling: float | FloatArray,
        ridge: float = 0.0,
        shrinkage: float = 0.0,
        unbiased: bool = True,
    ) -> FloatArray:
        """One covariance per class.

        The pooled covariance gets `ridge` imaginary rows of uncorrelated columns; each class gets
        `pooling` imaginary rows of the pooled covariance (infinitely many make them all equal); and
        correlations are then multiplied by 1 - `shrinkage`.
        """
        dof = np.maximum(self.counts - unbiased, 0)[..., None, None]
        total_dof = dof.sum(axis=-3, keepdims=True)
        ridges = np.where(total_dof > 0, ridge, 1.0)
        pooled = self.scatters.sum(axis=-3, keepdims=True) + ridges * np.diag(self.variances)
        borrowed = np.minimum(np.maximum(pooling, 1e-100), 1e100)[..., None, None]
        covariances = self.scatters * (dof > 0)
        covariances += borrowed * (pooled / (total_dof + ridges))
        covariances /= dof + borrowed
        if shrinkage:
            covariances *= 1 - shrinkage * (1 - np.eye(len(self.variances)))
        # Sound textbook estimates stay exact. The floor is the same in every class, so it cancels.
        if ridge or np.linalg.eigvalsh(self._standardised(covariances)).min() < _SINGULAR:
            diagonals = np.einsum("...ii->...i", covariances)
            diagonals += _SINGULAR * (self.variances + diagonals.sum(axis=-2, keepdims=True) / dof.shape[-3])
        return covariances

    def best_ridge(self) -> float:
        """The `ridge` that the data support, by empirical Bayes."""
        pooled = self._standardised(self.scatters.sum(axis=0, keepdims=True))
        return _best_prior_rows(np.linalg.eigvalsh(pooled), self._dof.sum(keepdims=True))

    def best_pooling(self) -> float:
        """The `pooling` that the data support, by empirical Bayes."""
        scatters = self._standardised(self.scatters)
        spectrum, axes = np.linalg.eigh(scatters.sum(axis=0) / max(self._dof.sum(), 1))
        # Directions in which no class varies say nothing about whether the classes differ.
        varying = spectrum > 100 * _SINGULAR
        whitening = axes[:, varying] / np.sqrt(spectrum[varying])
        return _best_prior_rows(np.linalg.eigvalsh(whitening.T @ scatters @ whitening), self._dof)

    def best_shrinkage(self) -> float:
        """The `shrinkage` that separate covariances need, by empirical Bayes."""
        prior_rows = _best_prior_rows(np.linalg.eigvalsh(self._standardised(self.scatters)), self._dof)
        return prior_rows / (prior_rows + self._dof.mean())

    @property
    def _dof(self) -> FloatArray:
        return np.maximum(self.counts - 1, 0)

    def _standardised(self, matrices: FloatArray) -> FloatArray:
        spreads = np.sqrt(self.variances)
        return matrices / spreads / spreads[:, None]


def _best_prior_rows(spectra: NDArray[np.floating], dof: FloatArray) -> float:
    """The strength of an inverse-Wishart prior on the identity that best explains some scatter matrices.

    `spectra` (matrices, d) holds their eigenvalues, and `dof` their degrees of freedom.
    """
    n_columns = spectra.shape[1]
    prior_dof = _PRIOR_ROWS + n_columns + 1
    posterior_dof = prior_dof + dof[:, None]
    steps = np.arange(n_columns)
    log_evidence = (
        gammaln((posterior_dof - steps) / 2)
        - gammaln((prior_dof - steps) / 2)
        + prior_dof / 2 * np.log(_PRIOR_ROWS)
        - posterior_dof / 2 * np.log(_PRIOR_ROWS + np.maximum(spectra, 0))
    ).sum(axis=(1, 2))
    # Averaging, where the evidence is flat, avoids a jump between distant strengths.
    support = np.exp(log_evidence - log_evidence.max())
    return float(np.exp(support @ np.log(_PRIOR_ROWS.ravel()) / support.sum()))
