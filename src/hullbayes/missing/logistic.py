"""Many small Bayesian logistic regressions at once, with coefficients that may differ by class."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.logistic import PenalisedLogistic

_BATCH_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Prior:
    """Standard deviations of each term's shared coefficient and of each class's departure from it.

    A zero leaves the coefficient out. `weight` is the prior's own plausibility among its rivals.
    """

    shared: FloatArray
    by_class: FloatArray
    weight: float


class LogisticFits:
    """The posterior modes, under one prior, for (r, n, t) `terms` and (r, n) `outcomes`.

    `log_evidence` is the Laplace approximation to each regression's marginal likelihood. The first
    term must be the intercept.
    """

    def __init__(
        self, terms: FloatArray, outcomes: BoolArray, labels: IntArray, n_classes: int, prior: Prior
    ) -> None:
        self._terms, self._outcomes, self._prior, self._n_classes = terms, outcomes, prior, n_classes
        self._in_class = labels[:, None] == np.arange(n_classes)
        width = np.count_nonzero(prior.shared) + n_classes * np.count_nonzero(prior.by_class)
        self._modes, self.log_evidence = np.zeros((len(terms), width)), np.empty(len(terms))
        self._modes[:, 0] = logit(outcomes.mean(axis=1)) / prior.shared[0]
        for batch, fit in self._fits(np.arange(len(terms))):
            self._modes[batch], self.log_evidence[batch] = fit.coefficients, fit.log_evidence

    def coefficients(self) -> FloatArray:
        """Each class's coefficients, (r, K, t)."""
        shared, by_class = self._unscale(self._modes)
        coefficients = np.zeros((len(shared), self._n_classes, len(self._prior.shared)))
        coefficients[..., self._prior.shared > 0] = shared[:, None]
        coefficients[..., self._prior.by_class > 0] += by_class
        return coefficients

    def self_influence(self, chosen: IntArray) -> FloatArray:
        """How far each row moved its own logit in each class: (chosen, n, K)."""
        moved = []
        for batch, fit in self._fits(chosen):
            terms, (shared, by_class) = self._terms[batch], self._unscale(fit.influence())
            in_class = np.einsum("rnkt,rnt->rnk", by_class, terms[..., self._prior.by_class > 0])
            moved.append(
                in_class + np.einsum("rnt,rnt->rn", shared, terms[..., self._prior.shared > 0])[..., None]
            )
        return np.concatenate(moved)

    def _fits(self, chosen: IntArray) -> Iterator[tuple[IntArray, PenalisedLogistic]]:
        """Fits from the current modes, a few at a time, since all the designs together are large."""
        step = max(_BATCH_CELLS // (len(self._in_class) * self._modes.shape[1]), 1)
        for batch in np.split(chosen, range(step, len(chosen), step)):
            # Scaling the terms by the prior gives every coefficient a standard normal one.
            shared, varying = (
                (self._terms[batch] * scales)[..., scales > 0]
                for scales in (self._prior.shared, self._prior.by_class)
            )
            by_class = self._in_class[:, :, None] * varying[:, :, None, :]
            design = np.concatenate([shared, by_class.reshape(*shared.shape[:2], -1)], axis=-1)
            yield batch, PenalisedLogistic(design, self._outcomes[batch], self._modes[batch])

    def _unscale(self, scaled: FloatArray) -> tuple[FloatArray, FloatArray]:
        shared, by_class = (scales[scales > 0] for scales in (self._prior.shared, self._prior.by_class))
        departures = scaled[..., len(shared) :].reshape(*scaled.shape[:-1], self._n_classes, len(by_class))
        return scaled[..., : len(shared)] * shared, departures * by_class


def posterior_shares(log_evidence: FloatArray, weights: FloatArray) -> FloatArray:
    """Each regression's posterior over the priors, (r, priors).

    The regressions inform each other: when most favour a prior, it gains weight for the rest.
    """
    likelihoods = np.exp(log_evidence - log_evidence.max(axis=1, keepdims=True))
    shares = np.zeros_like(likelihoods)
    for _ in range(10):
        shares = likelihoods * (weights + shares.sum(axis=0) - shares)
        shares /= shares.sum(axis=1, keepdims=True)
    return shares
