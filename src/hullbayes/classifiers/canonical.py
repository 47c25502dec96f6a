"""Canonical variates: the directions along which the classes' means differ most, for their spread."""

import numpy as np
from scipy.linalg import solve_triangular

from hullbayes._support.arrays import FloatArray


def canonical_axes(
    means: FloatArray, covariance: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """The (d, min(K - 1, d)) axes, each of unit variance within classes, and the variance between on each.

    `weights` (K,) sum to 1, and say how much each class's mean counts.
    """
    factor = np.linalg.cholesky(covariance)
    whitened = solve_triangular(factor, (means - weights @ means).T * np.sqrt(weights), lower=True)
    directions, spreads, _ = np.linalg.svd(whitened, full_matrices=False)
    kept = slice(max(len(means) - 1, 1))
    return solve_triangular(factor.T, directions[:, kept]), spreads[kept] ** 2
