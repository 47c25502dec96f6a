"""Mixtures of Gaussians, for classes that come in several clusters."""

from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family
from hullbayes.families.elliptical import (
    Ellipsoids,
    Moments,
    check_covariances,
    fit_moments,
    next_moments,
    usual_pooling,
)
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes

_EARLY_STEPS = 18
_EARLY_ROWS = 6000
_LATE_STEPS = 4
_MAX_ROWS = 40_000


@register("mixture-densities")
@dataclass(frozen=True, eq=False)
class MixtureDensities(Densities):
    """Weights (K, components), means (K, components, d) and covariances (K, components, d, d)."""

    weights: FloatArray
    means: FloatArray
    covariances: FloatArray

    def __post_init__(self) -> None:
        require_shapes(
            self,
            weights="classes components",
            means="classes components columns",
            covariances="classes components columns columns",
        )
        require(self.weights.size > 0 and (self.weights > 0).all(), "Mixture weights must be positive.")
        check_covariances(self.covariances)

    @property
    def shape(self) -> tuple[int, int]:
        return self.means.shape[0], self.means.shape[2]

    @cached_property
    def ellipsoids(self) -> Ellipsoids:
        return Ellipsoids(self.means, self.covariances)

    def log_density(self, values: FloatArray) -> FloatArray:
        components = self.ellipsoids.measure(values).log_density().T.reshape(*self.weights.shape, len(values))
        components += np.log(self.weights)[..., None]
        highest = components.max(axis=1)
        return (highest + np.log(np.exp(components - highest[:, None]).sum(axis=1))).T

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        components = rng.choice(self.weights.shape[1], n, p=self.weights[label])
        noise = np.linalg.cholesky(self.covariances[label])[components] @ rng.standard_normal(
            (n, self.shape[1], 1)
        )
        return self.means[label, components] + noise[..., 0]


@register("mixture")
@dataclass(frozen=True)
class GaussianMixture(Family):
    """Several Gaussians per class, fitted by EM, each borrowing from the covariance of all components.

    Parameters
    ----------
    lumps
        The number of Gaussians in each class, from 1 to 64.
    """

    lumps: int = 4

    def __post_init__(self) -> None:
        require(self.lumps in range(1, 65), f"lumps must be a whole number from 1 to 64, not {self.lumps!r}.")

    @property
    def name(self) -> str:
        return "mixture"

    def fit(self, training: TrainingSet) -> MixtureDensities:
        everything = training.subsample(_MAX_ROWS)
        everything = everything.rows(everything.observes_any)
        training = everything.subsample(_EARLY_ROWS)
        n_classes, n_columns = training.n_classes, training.values.shape[1]
        pooling = usual_pooling(training)
        whole = fit_moments(training, pooling)
        ridge = whole.best_ridge()
        covariances = np.repeat(whole.covariances(pooling, ridge), self.lumps, axis=0)
        moments = Moments(
            np.ones(len(covariances)),
            np.repeat(whole.means, self.lumps, axis=0),
            covariances,
            whole.variances,
        )
        shares = self._first_responsibilities(training, whole)
        for following in [training] * _EARLY_STEPS + [everything] * _LATE_STEPS + [None]:
            component, row = np.nonzero(shares > 1e-3)
            owners = training.labels[row] * self.lumps + component
            moments = next_moments(moments, covariances, training.values[row], owners, shares[component, row])
            covariances = moments.covariances(pooling, ridge)
            counts = moments.counts.reshape(n_classes, self.lumps) + 0.1
            weights = counts / counts.sum(axis=1, keepdims=True)
            if following is not None:
                training, shares = (
                    following,
                    _responsibilities(following, weights, Ellipsoids(moments.means, covariances)),
                )
        return MixtureDensities(
            weights,
            moments.means.reshape(n_classes, self.lumps, n_columns),
            covariances.reshape(n_classes, self.lumps, n_columns, n_columns),
        )

    def _first_responsibilities(self, training: TrainingSet, whole: Moments) -> FloatArray:
        """Start without chance: keep halving each class's widest component across its longest axis."""
        scaled = np.nan_to_num((training.values - whole.means[training.labels]) / np.sqrt(whole.variances))
        scaled = scaled.clip(-10, 10)
        shares = np.zeros((self.lumps, len(scaled)))
        for label in np.flatnonzero(training.counts):
            groups = [np.flatnonzero(training.labels == label)]
            while len(groups) < self.lumps:
                widths = [
                    len(group) * scaled[group].var(axis=0).sum() if len(group) else 0 for group in groups
                ]
                widest = groups.pop(int(np.argmax(widths)))
                centred = scaled[widest] - scaled[widest].sum(axis=0) / max(len(widest), 1)
                beyond = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
                groups += [widest[beyond], widest[~beyond]]
            for component, group in enumerate(groups):
                shares[component, group] = 1.0
        return shares


def _responsibilities(training: TrainingSet, weights: FloatArray, ellipsoids: Ellipsoids) -> FloatArray:
    """The (components, n) probabilities that each row came from each component of its own class."""
    n_components = weights.shape[1]
    scores = ellipsoids.measure(training.values, training.labels * n_components, n_components).log_density().T
    shares = np.exp(scores - scores.max(axis=0)) * weights[training.labels].T
    return shares / shares.sum(axis=0)
