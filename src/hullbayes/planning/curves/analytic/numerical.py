"""The expansion for any regular family, from nothing but its fits, samples and log-densities."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.errors import InputError
from hullbayes.planning.curves.analytic.boundary import find_boundary, integrate
from hullbayes.planning.curves.analytic.expansion import Expansion
from hullbayes.planning.learners import PlugInLearner
from hullbayes.planning.populations.base import Population

_TRIAL_CASES = 2000
_MOST_PARAMETERS = 500
_STEP = 1e-3  # In standard errors of a trial fit.


def numerical_expansion(population: Population, learner: PlugInLearner) -> Expansion:
    """Estimate the curvature H on the boundary and each class's information, with numerical scores."""
    parameters = _Parameters(population, learner)
    curvatures: list[FloatArray] = []
    informations: list[FloatArray] = []

    def estimate(rng: np.random.Generator) -> FloatArray:
        faces = find_boundary(population, rng)
        curvature = np.zeros((parameters.count, parameters.count))
        for face in faces:
            gradients = np.nansum(parameters.scores(face.values) * face.influences, axis=2)
            curvature += gradients @ gradients.T
        curvatures.append(curvature)
        informations.append(
            np.array([parameters.information(label, rng) for label in range(population.n_classes)])
        )
        if len(informations) == 1:
            parameters.check_efficient(informations[0].sum(axis=0))
        alpha_priors = sum(face.alpha_priors(population.priors) for face in faces)
        return np.append(_alphas(curvature, informations[-1]), alpha_priors)

    coefficients, error = integrate(estimate, rtol=0.005)
    curvature, information = np.mean(curvatures, axis=0), np.mean(informations, axis=0)
    return Expansion(
        alphas=tuple(_alphas(curvature, information).tolist()),
        alpha_priors=float(coefficients[-1]),
        priors=tuple(population.priors.tolist()),
        estimate_priors=learner.estimate_priors,
        rtol=error,
        curvature=curvature,
        informations=information,
    )


def _alphas(curvature: FloatArray, informations: FloatArray) -> FloatArray:
    inverse = np.linalg.inv(informations.sum(axis=0))
    return np.einsum("ij,kji->k", inverse @ curvature @ inverse, informations)


class _Parameters:
    """The directions in which a family's fits can move the numbers that make up its densities.

    They are found from trial fits, so numbers that are fixed, symmetric, tied across classes or bound
    to sum to 1 need no declaring.
    """

    def __init__(self, population: Population, learner: PlugInLearner) -> None:
        self.population, self.truth, self.family = population, population.densities, learner.family
        if not is_dataclass(self.truth):
            raise self._irregular("its densities are not a dataclass")
        self.stored: dict[str, Any] = {}
        for field in fields(self.truth):
            value = getattr(self.truth, field.name)
            if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype.kind == "f"):
                self.stored[field.name] = value
            elif not all(np.isscalar(part) for part in (value if isinstance(value, tuple) else [value])):
                raise self._irregular(f"its densities' {field.name!r} is not a set of real parameters")
        if not self.stored:
            raise self._irregular("its densities hold no real parameters")
        true_numbers = self._numbers(self.truth)
        rng, counts = np.random.default_rng(0), np.full(population.n_classes, _TRIAL_CASES)
        errors = np.empty((0, len(true_numbers)))
        while True:
            fits = [
                self.family.fit(population.draw_training(counts, rng)) for _ in range(max(32, len(errors)))
            ]
            errors = np.concatenate([errors, [self._numbers(fit) - true_numbers for fit in fits]])
            spreads = errors.std(axis=0)
            free = spreads > 1e-12 * np.abs(true_numbers)
            axes, lengths, _ = np.linalg.svd(errors[:, free] / spreads[free], full_matrices=False)
            self.count: int = int((lengths > 1e-7 * lengths.max(initial=0)).sum())
            if self.count > _MOST_PARAMETERS or not self.count:
                raise self._irregular(f"it does not estimate from 1 to {_MOST_PARAMETERS} parameters")
            if self.count < len(errors) - 8:
                break
        if not np.allclose(errors[:, ~free], 0, atol=1e-9 * np.abs(true_numbers[~free])):
            raise self._irregular("it holds a parameter at a value other than the true one")
        #: Each trial's error, as a combination of the directions.
        self.trial_errors: FloatArray = axes[:, : self.count] * np.sqrt(len(errors))
        directions = self.trial_errors.T @ errors / len(errors) * free
        self.nudged: list[Any] = [
            self._densities(true_numbers + _STEP * direction) for direction in directions
        ]

    def scores(self, values: FloatArray) -> FloatArray:
        """The (parameters, n, K) derivatives of the log-densities; NaN outside a class's support."""
        nudged = np.array([densities.log_density(values) for densities in self.nudged])
        with np.errstate(invalid="ignore"):
            return (nudged - self.truth.log_density(values)) / _STEP

    def information(self, label: int, rng: np.random.Generator) -> FloatArray:
        """The information in one training case of a class."""
        rows, patterns = self.population.sample(label, 1 << 13, rng), self.population.patterns
        scores = self.scores(patterns.hide(rows, patterns.in_training, rng))[:, :, label]
        # In a regular family the scores are finite, with a mean of 0.
        if not (np.isfinite(scores).all() and (abs(scores.mean(1)) <= 0.1 * scores.std(1) + 1e-9).all()):
            raise self._irregular("its parameters move the edge of a class's support")
        return scores @ scores.T / len(rows)

    def check_efficient(self, information: FloatArray) -> None:
        """Theorem 1 is for maximum likelihood, whose errors have the inverse information as variance."""
        squared_errors = np.einsum("ti,ij,tj->t", self.trial_errors, information, self.trial_errors)
        if not 0.4 < _TRIAL_CASES * squared_errors.mean() / self.count < 2:
            raise self._irregular("its fits do not close in on the true densities as maximum likelihood does")

    def _numbers(self, densities: Any) -> FloatArray:
        if type(densities) is not type(self.truth) or any(
            np.shape(getattr(densities, name)) != np.shape(value) for name, value in self.stored.items()
        ):
            raise self._irregular("its fits do not have the same form as the true densities")
        return np.concatenate([np.ravel(getattr(densities, name)) for name in self.stored])

    def _densities(self, numbers: FloatArray) -> Any:
        parts = np.split(numbers, np.cumsum([np.size(value) for value in self.stored.values()])[:-1])
        changes = {
            name: part.reshape(np.shape(value))[()]
            for (name, value), part in zip(self.stored.items(), parts, strict=True)
        }
        return replace(self.truth, **changes)  # type: ignore[type-var]

    def _irregular(self, reason: str) -> InputError:
        return InputError(
            f"The expansion does not apply to {type(self.family).__name__}: {reason}. Use method='exact'."
        )
