"""Gaussian classes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri, softmax

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.decision import decide, posteriors
from hullbayes.planning.populations.base import Population
from hullbayes.planning.populations.normals import Normals
from hullbayes.planning.populations.quasirandom import spread_uniforms

if TYPE_CHECKING:
    from hullbayes.families import Densities


def linear_boundary(distance: float, weights: FloatArray) -> tuple[float, FloatArray]:
    """A flat boundary's weight w, and its distances from the two means."""
    threshold = np.log(weights[0] / weights[1])
    offsets = distance / 2 + np.array([threshold, -threshold]) / distance
    return weights[0] * np.exp(-(offsets[0] ** 2) / 2) / (np.sqrt(2 * np.pi) * distance), offsets


@dataclass(frozen=True, eq=False, kw_only=True)
class GaussianPopulation(Population):
    """Means (K, d) and covariances (K, d, d)."""

    means: FloatArray
    covariances: FloatArray

    @property
    def n_columns(self) -> int:
        return self.means.shape[1]

    @cached_property
    def densities(self) -> "Densities":
        from hullbayes.families import GaussianDensities

        return GaussianDensities(self.means, self.covariances)

    @cached_property
    def is_homoscedastic(self) -> bool:
        scaled = self.covariances / np.outer(self._spreads, self._spreads)
        return bool(np.abs(scaled - scaled[0]).max() < 1e-12)

    @cached_property
    def _spreads(self) -> FloatArray:
        return np.sqrt(np.diag(self.covariances.mean(axis=0)))

    def standardise(self, values: FloatArray) -> FloatArray:
        """Remove origins and units, to which every rule here is indifferent."""
        return (values - self.means.mean(axis=0)) / self._spreads

    @cached_property
    def standardised(self) -> Normals:
        """The truth, as a single rule."""
        covariances = self.covariances[:1] if self.is_homoscedastic else self.covariances
        return Normals(
            self.standardise(self.means)[None], covariances[None] / np.outer(self._spreads, self._spreads)
        )

    @cached_property
    def factors(self) -> FloatArray:
        """Cholesky factors of the standardised covariances."""
        return np.linalg.cholesky(self.standardised.covariances[0])

    @cached_property
    def distance(self) -> float:
        """The Mahalanobis distance between the first two classes."""
        means = self.standardised.means[0]
        return float(np.linalg.norm(np.linalg.solve(self.factors[0], means[0] - means[1])))

    def sample_evenly(self, n: int, rng: np.random.Generator) -> FloatArray:
        return self._draw(self.standardised.means[0], self.factors, n, rng)

    def _draw(self, means: FloatArray, factors: FloatArray, n: int, rng: np.random.Generator) -> FloatArray:
        each = 1 << round(np.log2(n / len(means)))
        normals = ndtri([spread_uniforms(each, self.n_columns, rng) for _ in means])
        # Rows run along the last axis in memory, which NumPy handles faster when columns are few.
        return np.hstack(means[..., None] + factors @ normals).T * self._spreads + self.means.mean(axis=0)

    def explore(self, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        """Classes far apart seldom yield a doubtful row, so rows are also drawn from bridges between them."""
        pairs, bridges, log_overlaps = self._bridges
        if not len(pairs):
            return super().explore(n, rng)
        means = np.concatenate([self.standardised.means[0], bridges.means[0]])
        own_factors = np.broadcast_to(self.factors, self.covariances.shape)
        values = self._draw(
            means, np.concatenate([own_factors, np.linalg.cholesky(bridges.covariances[0])]), n, rng
        )
        log_densities = np.ascontiguousarray(self.without_gaps.log_density(values).T)
        sources = softmax(
            np.vstack([log_densities, log_densities[pairs].mean(axis=1) - log_overlaps[:, None]]), axis=0
        )
        return values, sources[: self.n_classes].mean(axis=0) * len(means) / len(values)

    @cached_property
    def _bridges(self) -> tuple[IntArray, Normals, FloatArray]:
        """Each class with its nearest, if distant: their densities' geometric mean, and its log-integral."""
        covariances = np.broadcast_to(self.standardised.covariances, (1, *self.covariances.shape))
        constants, linears, precisions = (
            (part[0][:, None] + part[0]) / 2
            for part in Normals(self.standardised.means, covariances).polynomials()
        )
        spreads = np.linalg.inv(precisions)
        centres = (spreads @ linears[..., None])[..., 0]
        log_overlaps = constants + ((linears * centres).sum(axis=-1) + np.linalg.slogdet(spreads)[1]) / 2
        nearest = (log_overlaps - np.diag([np.inf] * self.n_classes)).argmax(axis=1)
        pairs = np.unique(np.sort(np.column_stack([np.arange(self.n_classes), nearest])), axis=0)
        pairs = pairs[log_overlaps[*pairs.T] < -1]
        return pairs, Normals(centres[*pairs.T][None], spreads[*pairs.T][None]), log_overlaps[*pairs.T]

    def log_density(self, values: FloatArray) -> FloatArray:
        if self.gaps is not None or not self.is_homoscedastic:
            return self.densities.log_density(values)
        whitening = np.linalg.inv(self.factors[0])
        rows, means = whitening @ self.standardise(values).T, self.standardised.means[0] @ whitening.T
        return (means @ rows - 0.5 * ((rows * rows).sum(axis=0) + (means * means).sum(axis=1)[:, None])).T

    def class_scores(self, values: FloatArray) -> FloatArray:
        if self.gaps is None or not self.is_homoscedastic:
            return super().class_scores(values)
        scores = np.empty((self.n_classes, len(values)))
        for rows, linear in self.scores_by_pattern(self.standardised, values):
            scores[:, rows] = linear[:, 0]
        return scores

    def scores_by_pattern(self, fits: Normals, values: FloatArray) -> Iterator[tuple[IntArray, FloatArray]]:
        """For each pattern of gaps, its rows and their (K, rules, rows) scores."""
        standardised, gaps = self.standardise(values), np.isnan(values.T, order="C")
        for observed in self.patterns.observed:
            rows = np.flatnonzero((gaps != observed[:, None]).all(axis=0))
            if rows.size:
                yield rows, fits.on(observed).scores(standardised[rows][:, observed])

    def cheapest_calls(self, scores: FloatArray) -> IntArray:
        """The decisions for (K, ...) log-posteriors that are known up to a constant."""
        if self.mistake_costs is None or not self.mistake_costs.all():
            probabilities = posteriors(scores.reshape(self.n_classes, -1).T, np.ones(self.n_classes))
            return decide(probabilities, self.costs).reshape(scores.shape[1:])
        # The largest weighted density wins, so nothing need be exponentiated.
        log_costs = np.log(self.mistake_costs)
        calls, best = np.zeros(scores.shape[1:], np.int16), scores[0] + log_costs[0]
        for label in range(1, self.n_classes):
            score = scores[label] + log_costs[label]
            np.maximum(calls, (score > best) * np.int16(label), out=calls)
            np.maximum(best, score, out=best)
        return calls.astype(np.int64)

    def pair_losses(self, fits: Normals, thresholds: FloatArray) -> FloatArray:
        """The exact risk of each two-class rule, beyond the cost of correct calls."""
        losses = np.zeros(len(thresholds))
        for observed, share in zip(self.patterns.observed, self.patterns.in_use, strict=True):
            if not observed.any():
                losses += share * np.where(thresholds >= 0, self.weights[1], self.weights[0])
            elif share > 0:
                error_rates = fits.on(observed).error_rates(thresholds, self.standardised.on(observed))
                losses += share * error_rates @ self.weights
        return losses

    def work_out_least_loss(self) -> float:
        if self.n_classes == 2:
            return float(self.pair_losses(self.standardised, np.log(self.weights[:1] / self.weights[1]))[0])
        if self.gaps is None and self.is_homoscedastic and self.n_columns >= self.n_classes:
            # The best rule looks only along the span of the means.
            means = np.linalg.solve(self.factors[0], self.standardised.means[0].T)
            in_span = (np.linalg.qr(means[:, 1:] - means[:, :1])[0].T @ means).T
            identities = np.array([np.eye(self.n_classes - 1)] * self.n_classes)
            return replace(self, means=in_span, covariances=identities).least_loss
        return super().work_out_least_loss()
