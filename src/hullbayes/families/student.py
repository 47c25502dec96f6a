"""Student t classes: bell-shaped with heavy tails, so that wild values pull little."""

from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.errors import require
from hullbayes.families.base import Family, HeldOut
from hullbayes.families.elliptical import Ellipsoids, held_out_moments
from hullbayes.families.gaussian import Gaussian, GaussianDensities
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register


@register("student-densities")
@dataclass(frozen=True, eq=False)
class StudentDensities(GaussianDensities):
    """A Gaussian whose covariance is divided by a random chi-square over its `dof` degrees of freedom."""

    dof: float

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_dof(self.dof)

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.ellipsoids.measure(values).log_density(self.dof)

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        offsets = super().sample(label, n, rng) - self.means[label]
        return self.means[label] + offsets * np.sqrt(self.dof / rng.chisquare(self.dof, (n, 1)))


@register("student")
@dataclass(frozen=True)
class Student(Family):
    """A multivariate t per class, fitted by EM.

    Parameters
    ----------
    covariance, shrinkage
        As in `Gaussian`.
    dof
        The degrees of freedom. Fewer give heavier tails.
    """

    covariance: str = "auto"
    shrinkage: float | str = "auto"
    dof: float = 5.0

    def __post_init__(self) -> None:
        Gaussian(self.covariance, self.shrinkage)
        _check_dof(self.dof)

    def fit(self, training: TrainingSet) -> StudentDensities:
        moments, covariances_of = Gaussian(self.covariance, self.shrinkage).estimate(training, self.dof)
        return StudentDensities(moments.means, covariances_of(moments), float(self.dof))

    def borrowers(self, training: TrainingSet) -> tuple[int, ...]:
        """The classes that cannot have the separate covariance that was asked for."""
        return Gaussian(self.covariance).borrowers(training)

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[StudentDensities, HeldOut]:
        whole, covariances_of = Gaussian(self.covariance, self.shrinkage).estimate(training, self.dof)
        parts = held_out_moments(whole, training, folds, self.dof)
        fitted = StudentDensities(whole.means, covariances_of(whole), float(self.dof))
        return fitted, held_out_elliptical(parts.means, covariances_of(parts), folds, self.dof)


def held_out_elliptical(means: FloatArray, covariances: FloatArray, folds: IntArray, dof: float) -> HeldOut:
    """Scores rows by the (folds, K, d) `means`, and the covariances, of the fits without their folds."""
    ellipsoids, n_classes = Ellipsoids(means, covariances), means.shape[1]
    return lambda values, rows: ellipsoids.measure(values, folds[rows] * n_classes, n_classes).log_density(
        dof
    )


def _check_dof(dof: float) -> None:
    require(1 <= dof <= 1e6, f"dof must be a number from 1 to a million, not {dof!r}.")
