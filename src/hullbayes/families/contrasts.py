"""Weighted sums of columns, such as a length less a width, which shows shape freed of size.

A tree splits on one column at a time, so it needs many splits to find what one contrast shows.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh

from hullbayes._support.arrays import FloatArray
from hullbayes.errors import require
from hullbayes.families.independent import class_means
from hullbayes.families.training import TrainingSet
from hullbayes.families.warp import Warp, shifted_logs
from hullbayes.storable import register, require_shapes

_MOST_ROWS = 5000
_LEAST_CORRELATION = 0.3
_MOST_PAIRS = 64
# One gap loses a whole discriminant function, so they leave out the columns with more than this share.
_MOST_GAPS = 0.05
# The rows that test the trees helped to fit those functions, which flatters them unless rows are plentiful.
_LEAST_ROWS_PER_COLUMN = 10
_RIDGE = 0.05
_LEAST_SEPARATION = 1e-6


@register("contrasts")
@dataclass(frozen=True, eq=False)
class Contrasts:
    """Adds m columns, which are sums of the d others, taken after the `warp`, with these `weights` (d, m).

    A contrast is missing wherever one of its columns is.
    """

    warp: Warp
    weights: FloatArray

    def __post_init__(self) -> None:
        n_columns = require_shapes(self, weights="columns contrasts")["columns"]
        require(n_columns == self.warp.shape[0], "The contrasts do not match the columns.")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns that it takes and gives."""
        return len(self.weights), sum(self.weights.shape)

    def __call__(self, values: FloatArray) -> FloatArray:
        warped = self.warp(values)
        gaps = np.isnan(warped)
        warped[gaps] = 0
        # Rounding keeps the last bits of a product, which depend on the batch, from parting ties.
        sums = (warped @ self.weights).round(6)
        sums[gaps @ np.abs(self.weights) > 0] = np.nan
        return np.hstack([values, sums])


def contrasts(training: TrainingSet, logs: Warp | None = None) -> Contrasts:
    """Differences of correlated pairs, and Fisher's discriminants, of the numeric columns' `logs`."""
    logs, sample = logs or shifted_logs(training), training.subsample(_MOST_ROWS)
    sample = replace(sample, values=np.where(sample.n_levels, np.nan, logs(sample.values)))
    observed = ~np.isnan(sample.values)
    means = class_means(sample, sample.values)[0]
    residuals = np.where(observed, sample.values - means[sample.labels], 0)
    spreads = np.sqrt((residuals**2).sum(axis=0) / np.maximum(observed.sum(axis=0), 1)) + 1e-3
    standard = residuals / spreads
    correlations = standard.T @ standard / len(standard)

    weights = _correlated_pairs(correlations)
    whole = np.flatnonzero(observed.mean(axis=0) >= 1 - _MOST_GAPS)
    if 2 <= len(whole) <= sample.n_subjects / _LEAST_ROWS_PER_COLUMN:
        axes = _discriminants((means / spreads)[:, whole], sample, correlations[np.ix_(whole, whole)])
        weights = np.hstack([weights, np.eye(len(spreads))[:, whole] @ axes])
    return Contrasts(logs, weights / spreads[:, None])


def _correlated_pairs(correlations: FloatArray) -> FloatArray:
    """The (d, m) weights of the differences that vary least within a class, up to one for each column."""
    above = np.triu(correlations, 1).round(9)
    firsts, seconds = np.nonzero(np.abs(above) > _LEAST_CORRELATION)
    best = np.argsort(-np.abs(above[firsts, seconds]), kind="stable")[: min(len(above), _MOST_PAIRS)]
    weights, pairs = np.zeros((len(above), len(best))), np.arange(len(best))
    weights[firsts[best], pairs] = 1
    weights[seconds[best], pairs] = -np.sign(above[firsts[best], seconds[best]])
    return weights


def _discriminants(means: FloatArray, training: TrainingSet, within: FloatArray) -> FloatArray:
    """The (d, m) directions that best part the class `means`, up to one for every two columns."""
    shares = training.counts / len(training.labels)
    offsets = means - shares @ means
    separations, axes = eigh(offsets.T * shares @ offsets, within + _RIDGE * np.eye(len(within)))
    axes = axes[:, separations > _LEAST_SEPARATION][:, -(len(within) // 2) :]
    return axes * np.sign(axes.sum(axis=0))
