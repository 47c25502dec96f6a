"""Gaussian classes that share a few common factors, for tables too wide for a full covariance."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.data.patterns import count_observed, group_by_pattern
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family
from hullbayes.families.elliptical import Distances, whiten
from hullbayes.families.independent import class_means
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes

_MOST_ROWS = 10_000
_PATTERNS_AT_A_TIME = 32
# The share of each column's variance that the factors must leave unexplained.
_LEAST_NOISE = 0.02
# Keeps squared distances finite.
_FARTHEST = 1e100


@register("factor-densities")
@dataclass(frozen=True, eq=False)
class FactorDensities(Densities):
    """Means (K, d). In units of the `scales` (d,), the covariance is I + L L' for the `loadings` L (d, r)."""

    means: FloatArray
    scales: FloatArray
    loadings: FloatArray

    def __post_init__(self) -> None:
        require_shapes(self, means="classes columns", scales="columns", loadings="columns factors")
        require(self.scales > 0, "The factor model's scales must be positive.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.means.shape[0], self.means.shape[1]

    @property
    def spreads(self) -> FloatArray:
        """Each column's standard deviation."""
        return self.scales * np.sqrt(1 + (self.loadings**2).sum(axis=1))

    def log_density(self, values: FloatArray) -> FloatArray:
        """By Woodbury's identity on the observed columns, so the cost is linear in their number."""
        from scipy.spatial.distance import cdist  # Slow to import, and only wide tables need it.

        points, centres = self._scaled(values), self._scaled(self.means)
        squared, log_dets = np.empty((len(centres), len(values))), np.empty(len(values))
        for observed, rows, whitening, log_det in self._patterns(np.isnan(values)):
            axes = self.loadings[observed] @ whitening.T
            own_centres, own_points = centres[:, observed], points[np.ix_(rows, observed)]
            squared[:, rows] = cdist(own_centres, own_points, "sqeuclidean")
            squared[:, rows] -= cdist(own_centres @ axes, own_points @ axes, "sqeuclidean")
            log_dets[rows] = log_det + 2 * np.log(self.scales[observed]).sum()
        return Distances(np.abs(squared), log_dets, count_observed(values)).log_density()

    def conditional_offsets(self, values: FloatArray) -> FloatArray:
        """The rows' offsets from the first class's mean, with each gap at its expectation."""
        points, gaps = self._scaled(values), np.isnan(values)
        factors = np.where(gaps, 0, points) @ self.loadings
        for _, rows, whitening, _ in self._patterns(gaps) if gaps.any() else ():
            factors[rows] = factors[rows] @ whitening.T @ whitening
        return np.where(gaps, factors @ self.loadings.T, points) * self.scales

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        common = rng.standard_normal((n, self.loadings.shape[1])) @ self.loadings.T
        return self.means[label] + self.scales * (common + rng.standard_normal(common.shape))

    def _scaled(self, values: FloatArray) -> FloatArray:
        require(values.shape[1] == len(self.scales), "The rows and the model differ in their columns.")
        return ((values - self.means[0]) / self.scales).clip(-_FARTHEST, _FARTHEST)

    def _patterns(self, gaps: BoolArray) -> Iterator[tuple[BoolArray, IntArray, FloatArray, float]]:
        """Each pattern's columns and rows, and its factors' precision as a whitening and log-determinant."""
        groups, identity = group_by_pattern(~gaps), np.eye(self.loadings.shape[1])
        for start in range(0, len(groups), _PATTERNS_AT_A_TIME):
            masks, rows = zip(*groups[start : start + _PATTERNS_AT_A_TIME], strict=True)
            precisions = identity + (self.loadings.T * np.array(masks)[:, None]) @ self.loadings
            yield from zip(masks, rows, *whiten(precisions)[1:], strict=True)


@register("factor")
@dataclass(frozen=True)
class Factor(Family):
    """Linear discriminant analysis whose pooled correlations come from a few common factors.

    This is probabilistic principal components (Tipping and Bishop, 1999) on standardised columns.

    Parameters
    ----------
    factors
        The most factors to use, from 0 to 200.
    """

    factors: int = 24

    def __post_init__(self) -> None:
        require(
            self.factors in range(201), f"factors must be a whole number up to 200, not {self.factors!r}."
        )

    def fit(self, training: TrainingSet) -> FactorDensities:
        from sklearn.utils.extmath import randomized_svd  # Slow to import, and predicting never needs it.

        means = class_means(training, training.values)[0]
        sample = training.subsample(_MOST_ROWS)
        observed = sample.values == sample.values
        residuals, n_observed = (
            np.where(observed, sample.values - means[sample.labels], 0),
            observed.sum(axis=0),
        )
        # One imaginary row with the variance of the class means keeps every spread positive.
        prior = means.var(axis=0) * (np.ptp(means, axis=0) > 0) + ~training.varies * means[0] ** 2
        dof = np.maximum(n_observed - np.count_nonzero(sample.counts), 0) + 1
        spreads = np.sqrt(((residuals**2).sum(axis=0) + prior) / dof)
        spreads[spreads == 0] = 1.0
        n_rows, n_columns = residuals.shape
        rank = min(self.factors, n_rows // 2, n_columns - 1)
        if rank < 1:
            return FactorDensities(means, spreads, np.empty((n_columns, 0)))
        _, singular, axes = randomized_svd(
            residuals / spreads / np.sqrt(dof), rank, n_oversamples=4, n_iter=1, random_state=0
        )
        noise = 1.0
        for _ in range(3):  # Sampling error alone lifts an eigenvalue by the ratio of columns to rows.
            signals = np.maximum(singular**2 - noise * (1 + n_columns / n_rows), 0)
            noise = max(1 - signals.sum() / n_columns, _LEAST_NOISE)
        return FactorDensities(means, spreads * np.sqrt(noise), axes.T * np.sqrt(signals / noise))
