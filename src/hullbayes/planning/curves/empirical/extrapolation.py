"""From what a classifier did on parts of a pilot to the learning curves that it may follow.

The logarithm of the error falls as a power of the sample size. Its level and its fall are regressions on
the pilot's evidence, whose coefficients were learnt from the whole curves of other tables.
"""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from scipy.special import boxcox, ndtri

from hullbayes._support.arrays import FloatArray
from hullbayes.planning.populations.quasirandom import spread_uniforms

_N_CURVES = 512
# A classifier's own statement of its error is believed only within this log-ratio of the error counted.
_MOST_STATED = 0.7
_MANY_ERRORS = 40


@dataclass(frozen=True, eq=False)
class Evidence:
    """What held-out rows showed, on the scale on which always being wrong is an error of 1."""

    #: The pilot's cases, and the independent rows of equal weight that they are worth.
    size: int
    effective_size: float
    #: For fits to a half and to seven eighths of the pilot.
    errors: tuple[float, float]
    #: The largest fits' Brier score on the rows that they left out, and on their own.
    brier: float
    training_brier: float
    #: The mean squared change in a row's probabilities between the half and the seven eighths.
    movement: float
    #: The error that the largest fits expected of themselves.
    stated_error: float
    #: By class: its prior times the cost of missing it, as a share; and the mean of p (1 - p).
    shares: FloatArray
    doubts: FloatArray

    @property
    def error(self) -> float:
        """The held-out error, kept off 0 and 1 by a quarter of a case."""
        return (self.errors[-1] * self.effective_size + 0.25) / (self.effective_size + 0.5)

    def predictors(self) -> tuple[FloatArray, FloatArray]:
        """The terms of the regressions for the level and the fall."""

        def log(figure: float) -> float:
            return float(np.log(figure + 0.5 / self.effective_size))

        error, brier = log(self.errors[-1]), log(self.brier)
        overconfidence = np.clip(error - log(self.stated_error), -_MOST_STATED, _MOST_STATED)
        # Smoother scores steady a count of few errors. A count of many needs no help.
        help_needed = 1 / (1 + self.effective_size * self.error / _MANY_ERRORS)
        movement = log(self.movement) - brier
        optimism = log(max(self.brier - self.training_brier, 0)) - brier
        n_classes = np.log(np.maximum(np.count_nonzero(self.shares), 2))
        for_level = help_needed * np.array([1, overconfidence, brier - error])
        return for_level, np.array([1, movement, optimism, brier, n_classes])


@dataclass(frozen=True)
class Prior:
    """How learning curves relate to their pilots. `python -m benchmarks forecast_prior` fits one afresh."""

    level: tuple[float, ...]
    fall: tuple[float, ...]
    exponent: float
    #: Standard errors: of the level, in binomial ones; of the fall's square root; and of the exponent.
    level_spread: float = 1.25
    fall_spread: float = 0.18
    exponent_spread: float = 0.3


BLEND_PRIOR = Prior((-0.26, -0.48, 1.03), (-0.39, 0.47, 0.63, 0.24, 0.52), 0.3)
GENERAL_PRIOR = Prior((-0.15, -0.55, 0.74), (-2.6, 0.27, 0.18, -0.52, 0.89), 0.14, fall_spread=0.25)


@dataclass(frozen=True, eq=False)
class LearningCurves:
    """Equally likely curves, of which the first is the central one.

    Each has an error `now`, at `size` cases, whose logarithm has dropped by `fall` at ten times as many.
    """

    size: int
    now: FloatArray
    fall: FloatArray
    exponent: FloatArray
    #: The error with too few cases to learn from, unless it is higher already.
    ceiling: float

    @classmethod
    def of(cls, evidence: Evidence, prior: Prior) -> Self:
        for_level, for_fall = evidence.predictors()
        level, fall, exponent = _normals()
        # On the angular scale a proportion's standard error does not depend on the proportion.
        angle = np.arcsin(np.sqrt(np.minimum(evidence.error * np.exp(for_level @ prior.level), 1)))
        angles = angle + prior.level_spread * level / (2 * np.sqrt(evidence.effective_size))
        return cls(
            evidence.size,
            np.sin(angles.clip(0, np.pi / 2)) ** 2,
            np.maximum(np.exp(for_fall @ prior.fall / 2) + prior.fall_spread * fall, 0) ** 2,
            prior.exponent + prior.exponent_spread * exponent,
            max(evidence.errors[0], 1 - evidence.shares.max()),
        )

    def at(self, size: float) -> FloatArray:
        """Each curve's error with this many cases."""
        progress = boxcox(size / self.size, -self.exponent) / boxcox(10, -self.exponent)
        rise = np.minimum(-self.fall * progress, 50)
        return np.minimum(self.now * np.exp(rise), np.maximum(self.now, self.ceiling))


@cache
def _normals() -> FloatArray:
    normals = ndtri(spread_uniforms(_N_CURVES, 3, np.random.default_rng(0)))
    return np.column_stack([np.zeros(3), normals])
