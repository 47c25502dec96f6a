"""Logistic regressions with a standard normal prior on every coefficient, fitted many at a time."""

import numpy as np
from scipy.special import expit, log_expit

from hullbayes._support.arrays import BoolArray, FloatArray

_MOST_STEPS = 40
# Newton's method overshoots on rare outcomes unless the logits move a little at a time.
_LARGEST_LOGIT_STEP = 3.0
_LEAST_NEWTON_DECREMENT = 0.01


class PenalisedLogistic:
    """The posterior modes of r regressions, for an (r, n, p) `design` and (r, n) `outcomes`.

    Scale a term by its prior standard deviation to give it another prior. `offsets` (r,) are added to the
    logits, and `start` (r, p) is a first guess. `log_evidence` is Laplace's approximation to each
    regression's marginal likelihood.
    """

    def __init__(
        self, design: FloatArray, outcomes: BoolArray, start: FloatArray, offsets: FloatArray | float = 0.0
    ) -> None:
        signs, mode = np.where(outcomes, 1.0, -1.0), start[..., None].copy()
        logits = (design @ mode)[..., 0] + np.reshape(offsets, (-1, 1))
        for _ in range(_MOST_STEPS):
            misses = expit(-signs * logits)
            self._residuals, self._variances = signs * misses, misses * (1 - misses)
            weighted = design * np.sqrt(self._variances)[..., None]
            self._hessian = weighted.mT @ weighted + np.eye(design.shape[-1])
            gradient = design.mT @ self._residuals[..., None] - mode
            step = np.linalg.solve(self._hessian, gradient)
            change = (design @ step)[..., 0]
            largest = np.abs(change).max(axis=1, keepdims=True, initial=_LARGEST_LOGIT_STEP)
            damping = _LARGEST_LOGIT_STEP / largest
            mode += damping[..., None] * step
            logits += damping * change
            if (step * gradient).sum(axis=1).max() < _LEAST_NEWTON_DECREMENT:
                break
        self._design, self.coefficients = design, mode[..., 0]
        self.log_evidence = (
            log_expit(signs * logits).sum(axis=1)
            - (self.coefficients**2).sum(axis=1) / 2
            - np.linalg.slogdet(self._hessian)[1] / 2
        )

    def influence(self) -> FloatArray:
        """How far each row moved the coefficients, by one Newton step: (r, n, p)."""
        directions = self._design @ np.linalg.inv(self._hessian)
        leverages = self._variances * np.einsum("rnp,rnp->rn", directions, self._design)
        return directions * (self._residuals / (1 - leverages))[..., None]
