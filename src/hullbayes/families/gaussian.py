"""Gaussian classes: linear and quadratic discriminant analysis, and everything between."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Real

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family
from hullbayes.families.elliptical import Ellipsoids, Moments, check_covariances, fit_moments, usual_pooling
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes


@register("gaussian-densities")
@dataclass(frozen=True, eq=False)
class GaussianDensities(Densities):
    """Means (K, d) and covariances (K, d, d)."""

    means: FloatArray
    covariances: FloatArray

    def __post_init__(self) -> None:
        require_shapes(self, means="classes columns", covariances="classes columns columns")
        check_covariances(self.covariances)

    @property
    def shape(self) -> tuple[int, int]:
        return self.means.shape[0], self.means.shape[1]

    @cached_property
    def ellipsoids(self) -> Ellipsoids:
        return Ellipsoids(self.means, self.covariances)

    @property
    def spreads(self) -> FloatArray:
        """The standard deviations of the first class's columns."""
        return np.sqrt(self.covariances[0].diagonal())

    def conditional_offsets(self, values: FloatArray) -> FloatArray:
        """The rows' offsets from the first class's mean, with each gap at its expectation."""
        return self.ellipsoids.conditional_means(values)

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.ellipsoids.measure(values).log_density()

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        return rng.multivariate_normal(self.means[label], self.covariances[label], n, method="cholesky")


@register("gaussian")
@dataclass(frozen=True)
class Gaussian(Family):
    """A multivariate normal per class, fitted by EM.

    With `shrinkage=0` and no gaps this is textbook LDA or QDA. A class with too few rows for a covariance of
    its own always borrows from the pooled one.

    Parameters
    ----------
    covariance
        "pooled", "separate", or "auto", which moves each class's covariance as far towards the pooled one as
        the data support.
    shrinkage
        How far the correlations are scaled down: from 0 to 1, or "auto".
    divisor
        "unbiased" divides scatter by the degrees of freedom, and "ml" by the number of rows.
    """

    covariance: str = "auto"
    shrinkage: float | str = "auto"
    divisor: str = "unbiased"

    def __post_init__(self) -> None:
        require(
            self.covariance in ("auto", "pooled", "separate"),
            f"covariance must be 'auto', 'pooled' or 'separate', not {self.covariance!r}.",
        )
        require(
            self.shrinkage == "auto"
            or (isinstance(self.shrinkage, Real) and 0 <= float(self.shrinkage) <= 1),
            f"shrinkage must be 'auto' or a number from 0 to 1, not {self.shrinkage!r}.",
        )
        require(
            self.divisor in ("unbiased", "ml"), f"divisor must be 'unbiased' or 'ml', not {self.divisor!r}."
        )

    def fit(self, training: TrainingSet) -> GaussianDensities:
        moments, covariances_of = self.estimate(training, dof=np.inf)
        return GaussianDensities(moments.means, covariances_of(moments))

    def borrowers(self, training: TrainingSet) -> tuple[int, ...]:
        """The classes that cannot have the separate covariance that was asked for."""
        too_small = (training.counts > 0) & (training.counts <= training.n_levels.count(0))
        return tuple(np.flatnonzero(too_small).tolist()) if self.covariance == "separate" else ()

    def estimate(self, training: TrainingSet, dof: float) -> tuple[Moments, Callable[[Moments], FloatArray]]:
        """The moments under a t with `dof` degrees of freedom, and how to make covariances from them."""
        automatic = self.shrinkage == "auto"
        n_columns = training.values.shape[1]
        pooling: float | FloatArray = np.inf if self.covariance == "pooled" else usual_pooling(training)
        if self.covariance == "separate":
            # Where shrinkage is automatic, one borrowed row guards a column that is constant in a class.
            pooling = np.where(training.counts > n_columns, float(automatic), pooling)
        textbook = self.shrinkage == 0 and np.isinf(dof)
        moments = fit_moments(training, pooling, dof, 0.0 if textbook else None, 1e-6 if textbook else 0.03)
        shrinkage = 0.0 if automatic else float(self.shrinkage)
        if self.covariance == "auto":
            pooling = moments.best_pooling()
        elif self.covariance == "separate" and automatic:
            shrinkage = moments.best_shrinkage()
        return moments, partial(
            Moments.covariances,
            pooling=pooling,
            ridge=moments.best_ridge() if automatic else 0.0,
            shrinkage=shrinkage,
            unbiased=self.divisor == "unbiased",
        )
