"""A population: its classes' true densities, priors, costs and gaps."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.errors import InputError
from hullbayes.planning.populations.cases import ScoredCases

if TYPE_CHECKING:
    from hullbayes.families import Densities, TrainingSet

# A simulated Bayes risk aims at a standard error of this share of the dearest mistake, and of itself.
_RISK_ATOL, _RISK_RTOL = 1e-4, 0.01


@dataclass(frozen=True, eq=False)
class Patterns:
    """Which columns each pattern observes (R, d), and its share (R,) in training and in use."""

    observed: BoolArray
    in_training: FloatArray
    in_use: FloatArray

    @property
    def seen_together(self) -> BoolArray:
        """Which pairs of columns (d, d) some training row observes."""
        return (self.observed.T * self.in_training) @ self.observed > 0

    @cached_property
    def least_observed(self) -> float:
        """The share of training rows that observe the emptiest column."""
        return float((self.in_training @ self.observed).min())

    def require_overlap(self, names: tuple[str, ...], pairs: bool) -> None:
        """Refuse gaps that hide a column, or with `pairs` a correlation, from every training row."""
        labels = names or range(self.observed.shape[1])
        if (unseen := np.flatnonzero(~self.seen_together.diagonal())).size:
            raise InputError(f"No training row observes column {labels[unseen[0]]!r}. Leave it out.")
        if pairs and not self.seen_together.all():
            one, other = np.argwhere(~self.seen_together)[0]
            raise InputError(
                f"No training row observes both column {labels[one]!r} and column {labels[other]!r}, "
                "so their correlation cannot be estimated. Leave one out."
            )

    def hide(self, values: FloatArray, shares: FloatArray, rng: np.random.Generator) -> FloatArray:
        """Give each row the gaps of a pattern drawn with these shares."""
        if self.observed.all():
            return values
        return np.where(self.observed[rng.choice(len(shares), len(values), p=shares)], values, np.nan)


@dataclass(frozen=True, eq=False, kw_only=True)
class Population(ABC):
    """Everything here works from sampling and log-densities alone.

    Subclasses add closed forms, and load the families only on demand, since those bring in Numba.
    """

    priors: FloatArray
    costs: FloatArray
    gaps: Patterns | None = None
    #: The most batches of cases to spend on a Bayes risk that must be simulated.
    risk_batches: int = 128

    @property
    @abstractmethod
    def n_columns(self) -> int:
        """The number of measurements."""

    @property
    @abstractmethod
    def densities(self) -> "Densities":
        """The true class densities."""

    @property
    def n_classes(self) -> int:
        return len(self.priors)

    @property
    def is_simple_pair(self) -> bool:
        """Whether there are two classes and no gaps, as most closed forms require."""
        return self.n_classes == 2 and self.gaps is None

    @cached_property
    def patterns(self) -> Patterns:
        return self.gaps or Patterns(np.ones((1, self.n_columns), bool), np.ones(1), np.ones(1))

    @cached_property
    def excess_costs(self) -> FloatArray:
        """What each call costs beyond the correct one."""
        return self.costs - np.diag(self.costs)[:, None]

    @cached_property
    def mistake_costs(self) -> FloatArray | None:
        """The cost of missing each class, where that does not depend on which wrong call is made."""
        worst = self.excess_costs.max(axis=1)
        is_flat = np.allclose(self.excess_costs, worst[:, None] * (1 - np.eye(len(worst))), atol=0)
        return worst if is_flat else None

    @cached_property
    def weights(self) -> FloatArray:
        """The paper's l_i: each prior times the cost of missing that class."""
        return self.priors * self.excess_costs.max(axis=1)

    @property
    def bayes_risk(self) -> float:
        return float(self.priors @ np.diag(self.costs)) + self.least_loss

    @cached_property
    def least_loss(self) -> float:
        """The Bayes risk beyond the cost of correct calls."""
        return self.work_out_least_loss()

    def work_out_least_loss(self) -> float:
        """By simulation, where a subclass has no closed form."""
        rng, losses = np.random.default_rng(0), []
        for n_batches in range(1, self.risk_batches + 1):
            losses.append(self.scored_cases(1 << 14, rng).least_loss)
            allowed = min(_RISK_ATOL * self.excess_costs.max(), _RISK_RTOL * np.mean(losses) + 1e-9)
            if n_batches >= 5 and np.std(losses, ddof=1) <= allowed * np.sqrt(n_batches):
                break
        return float(np.mean(losses))

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        return self.densities.sample(label, n, rng)

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.densities.log_density(values)

    def class_scores(self, values: FloatArray) -> FloatArray:
        """The (K, n) log-densities, up to a term that is the same in every class."""
        return np.ascontiguousarray(self.log_density(values).T)

    def sample_evenly(self, n: int, rng: np.random.Generator) -> FloatArray:
        """About `n` complete rows, as many from each class, so that a rare one is explored too."""
        each = -(-n // self.n_classes)
        return np.concatenate([self.sample(label, each, rng) for label in range(self.n_classes)])

    def explore(self, n: int, rng: np.random.Generator) -> tuple[FloatArray, FloatArray]:
        """About `n` complete rows, and weights that make them a sample of equally common classes."""
        values = self.sample_evenly(n, rng)
        return values, np.full(len(values), 1 / len(values))

    def scored_cases(self, n: int, rng: np.random.Generator) -> ScoredCases:
        """About `n` cases as a rule meets them in use."""
        complete, weights = self.explore(n, rng)
        values = self.patterns.hide(complete, self.patterns.in_use, rng)
        shares = softmax(self.class_scores(values), axis=0) * weights
        return ScoredCases(values, (self.excess_costs.T * self.priors * self.n_classes @ shares).T)

    def class_losses(self) -> FloatArray:
        """What the Bayes rule loses on a case of each class, by simulation."""
        rng = np.random.default_rng(0)
        complete, weights = self.explore(1 << 13, rng)
        shares = softmax(self.class_scores(self.patterns.hide(complete, self.patterns.in_use, rng)), axis=0)
        calls = (self.excess_costs.T * self.priors @ shares).argmin(axis=0)
        return self.n_classes * (shares * self.excess_costs[:, calls]) @ weights

    def draw_training(self, counts: IntArray, rng: np.random.Generator) -> "TrainingSet":
        """One study's rows, in random order, with the gaps that training rows have."""
        from hullbayes.families import TrainingSet

        values = np.concatenate([self.sample(label, count, rng) for label, count in enumerate(counts)])
        values = self.patterns.hide(values, self.patterns.in_training, rng)
        order = rng.permutation(len(values))
        labels = np.repeat(np.arange(self.n_classes), counts)
        n_levels = getattr(self.densities, "n_levels", ())
        return TrainingSet(values[order], labels[order], self.n_classes, n_levels)

    @cached_property
    def without_gaps(self) -> Self:
        return self if self.gaps is None else replace(self, gaps=None)


@dataclass(frozen=True, eq=False, kw_only=True)
class FamilyPopulation(Population):
    """Any densities that can be sampled."""

    truth: "Densities"

    @property
    def n_columns(self) -> int:
        return self.truth.shape[1]

    @property
    def densities(self) -> "Densities":
        return self.truth
