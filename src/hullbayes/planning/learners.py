"""What a study will fit: a Gaussian rule, another family, or any classifier."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from math import ceil
from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.data.labels import class_codes
from hullbayes.errors import InputError, require
from hullbayes.planning.populations.base import Population

if TYPE_CHECKING:
    from hullbayes.families import Family


@dataclass(frozen=True, eq=False, kw_only=True)
class Learner(ABC):
    """A way of fitting a rule. It is told the priors, unless it must `estimate_priors` from its labels."""

    estimate_priors: bool = False

    def fewest(self, population: Population) -> tuple[int, int]:
        """The fewest cases, in each class and in all, from which the rule can be fitted."""
        return 2, 2 * population.n_classes

    @abstractmethod
    def estimator(self, population: Population, classes: tuple[Any, ...]) -> Any:
        """The rule as a scikit-learn estimator that is ready to fit, if there is one."""

    def fitted_priors(self, population: Population, labelled: IntArray) -> FloatArray:
        """The (studies, K) priors that rules use, given the labels that their studies saw."""
        if self.estimate_priors:
            return labelled / labelled.sum(axis=1, keepdims=True)
        return np.broadcast_to(population.priors, labelled.shape)

    def fitted_threshold(self, population: Population, labelled: IntArray) -> FloatArray:
        """The log-ratio of two classes' weights in each study's rule."""
        weights, priors = population.weights, population.priors
        threshold = np.log(weights[0] / weights[1])
        if self.estimate_priors:
            return threshold + np.log(labelled[:, 0] / labelled[:, 1] * (priors[1] / priors[0]))
        return np.full(len(labelled), threshold)


class PlugInLearner(Learner):
    """Fits a family of densities, and decides as if they were true."""

    @property
    @abstractmethod
    def family(self) -> "Family":
        """The family that it fits."""

    def estimator(self, population: Population, classes: tuple[Any, ...]) -> Any:
        from hullbayes.classifiers import BayesClassifier

        return BayesClassifier(self.family, **self._settings(population, classes))

    def _settings(self, population: Population, classes: tuple[Any, ...]) -> dict[str, Any]:
        priors, costs = by_label(classes, population.priors, population.costs)
        return {"priors": None if self.estimate_priors else priors, "costs": costs, "informative_gaps": False}


@dataclass(frozen=True, eq=False)
class GaussianLearner(PlugInLearner):
    """Estimates the "means" alone, or a "pooled" or "separate" covariance too, with this `divisor`."""

    estimate: str
    divisor: str

    @property
    def family(self) -> "Family":
        from hullbayes.families import Gaussian

        return Gaussian(self.estimate, 0, self.divisor)

    def estimator(self, population: Population, classes: tuple[Any, ...]) -> Any:
        from hullbayes.classifiers import GaussianClassifier

        if self.knows_covariances:
            return None
        return GaussianClassifier(
            self.estimate, 0, divisor=self.divisor, **self._settings(population, classes)
        )

    @property
    def pools(self) -> bool:
        return self.estimate == "pooled"

    @property
    def separates(self) -> bool:
        return self.estimate == "separate"

    @property
    def knows_covariances(self) -> bool:
        return self.estimate == "means"

    def fewest(self, population: Population) -> tuple[int, int]:
        least_observed = population.patterns.least_observed
        # Gaps are random, so a margin is needed for every column to be seen often enough.
        margin = 0 if population.gaps is None else 2
        each = 1 + margin + population.n_columns * self.separates
        total = each * population.n_classes + population.n_columns * self.pools
        return ceil(each / least_observed - 1e-9), ceil(total / least_observed - 1e-9)

    def divisors(self, counts: IntArray, n_means: int) -> IntArray:
        """What a scatter matrix about `n_means` means is divided by."""
        return counts - n_means if self.divisor == "unbiased" else counts


@dataclass(frozen=True, eq=False)
class FamilyLearner(PlugInLearner):
    """Fits any family, from at least `least_total` cases."""

    recipe: "Family"
    least_total: int = 0

    @property
    def family(self) -> "Family":
        return self.recipe

    def fewest(self, population: Population) -> tuple[int, int]:
        return 2, self.least_total or 2 * population.n_classes


class TotalsLearner(FamilyLearner):
    """Fits a family with one parameter a column, for which each class's totals are sufficient."""

    def fewest(self, population: Population) -> tuple[int, int]:
        return 1, population.n_classes


@dataclass(frozen=True, eq=False)
class ClassifierLearner(Learner):
    """Fits a scikit-learn classifier exactly as it was configured, to rows labelled with `classes`."""

    classifier: Any
    classes: tuple[Any, ...]

    def __post_init__(self) -> None:
        require(
            all(hasattr(self.classifier, method) for method in ("fit", "predict", "get_params"))
            and not isinstance(self.classifier, type),
            "classifier must be a scikit-learn estimator, such as HullClassifier(), not "
            f"{self.classifier!r}.",
        )

    def estimator(self, population: Population, classes: tuple[Any, ...]) -> Any:
        from sklearn.base import clone

        return clone(self.classifier)


def by_label(
    classes: tuple[Any, ...], priors: FloatArray, costs: FloatArray
) -> tuple[dict[Any, float], dict[Any, float] | None]:
    """Priors, and the costs that are not the default, in the form that holds for any order of the classes."""
    changed = np.argwhere(costs != 1 - np.eye(len(classes)))
    named = {(classes[true], classes[called]): float(costs[true, called]) for true, called in changed}
    return dict(zip(classes, priors.tolist(), strict=True)), named or None


def seeded_clone(classifier: Any, seed: int) -> Any:
    """An unfitted copy, in which every seed that the user left open is set."""
    from sklearn.base import clone

    settings = classifier.get_params().items()
    unset = [name for name, value in settings if name.endswith("random_state") and value is None]
    return clone(classifier).set_params(**dict.fromkeys(unset, seed))


def call_codes(classifier: Any, rows: Any, classes: tuple[Any, ...]) -> IntArray:
    """A fitted classifier's predictions, as positions among the scenario's classes."""
    calls = np.asarray(classifier.predict(rows))
    if (codes := class_codes(calls, classes)).min() < 0:
        raise InputError(
            f"The classifier predicts {calls.tolist()[codes.argmin()]!r}, but the scenario's classes are "
            f"{list(classes)}. Fit it with those labels, or name yours in the scenario's classes=."
        )
    return codes
