"""Gamma and exponential classes, for positive amounts and waiting times."""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, gammaln, polygamma, xlogy

from hullbayes._support.arrays import FloatArray
from hullbayes.errors import require
from hullbayes.families.base import Family
from hullbayes.families.independent import IndependentDensities, class_means, positive_means, require_support
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes


@register("gamma-densities")
@dataclass(frozen=True, eq=False)
class GammaDensities(IndependentDensities):
    """Shapes and rates, both (K, d)."""

    shapes: FloatArray
    rates: FloatArray

    def __post_init__(self) -> None:
        require_shapes(self, shapes="classes columns", rates="classes columns")
        require((self.shapes > 0) & (self.rates > 0), "Gamma shapes and rates must be positive.")

    @property
    def shape(self) -> tuple[int, int]:
        return self.rates.shape[0], self.rates.shape[1]

    def column_log_densities(self, values: FloatArray, label: int) -> FloatArray:
        shapes, rates = self.shapes[label], self.rates[label]
        log_density = np.log(rates) + xlogy(shapes - 1, rates * values) - rates * values - gammaln(shapes)
        return np.where((values >= 0) & np.isfinite(log_density), log_density, -np.inf)

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        return rng.gamma(self.shapes[label], 1 / self.rates[label], (n, self.shape[1]))


@register("gamma")
@dataclass(frozen=True)
class Gamma(Family):
    """Independent gamma columns, by maximum likelihood.

    Parameters
    ----------
    shape
        A known shape that all columns and classes share, or None to estimate each.
    """

    shape: float | None = None

    def __post_init__(self) -> None:
        require(self.shape is None or self.shape > 0, f"shape must be positive or None, not {self.shape!r}.")

    def fit(self, training: TrainingSet) -> GammaDensities:
        require_support(training, lambda values: values > 0, "the gamma family needs positive values")
        means = positive_means(training, training.values)
        if self.shape is not None:
            return GammaDensities(np.full_like(means, self.shape), self.shape / means)
        dispersions = np.log(means) - class_means(training, np.log(training.values))[0]
        # One value, or equal ones, would give an infinite shape: borrow the other classes' dispersion.
        known = dispersions > 1e-12
        typical = (dispersions * known).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
        shapes = _solve_shapes(np.where(known, dispersions, np.where(typical > 0, typical, 0.01)))
        return GammaDensities(shapes, shapes / means)


@register("exponential")
@dataclass(frozen=True)
class Exponential(Family):
    """Independent exponential columns, by maximum likelihood."""

    def fit(self, training: TrainingSet) -> GammaDensities:
        require_support(training, lambda values: values >= 0, "the exponential family needs values from 0 up")
        means = positive_means(training, training.values)
        return GammaDensities(np.ones_like(means), 1 / means)


def _solve_shapes(dispersions: FloatArray) -> FloatArray:
    """Solve log(shape) - digamma(shape) = dispersion by Newton's method on the reciprocal."""
    shapes = 0.5 / dispersions
    for _ in range(6):
        excess = np.log(shapes) - digamma(shapes) - dispersions
        shapes = 1 / (1 / shapes + excess / (shapes**2 * (1 / shapes - polygamma(1, shapes))))
    return shapes
