"""The curve of a study whose population is known."""

from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.planning.curves.base import Curve, Measure, Regret, Traits
from hullbayes.planning.curves.simulated.gaussian import MomentSampler
from hullbayes.planning.curves.study import Study
from hullbayes.planning.designs import Design, Outcomes

# A plan may not run more than this risk of a sample too small to fit.
_MOST_UNUSABLE = 0.01
# Only a negligible regret needs more from an instant sampler, and a plan should not wait for it.
_MOST_INSTANT_BATCHES = 48
# Each batch with gaps runs EM, so a plan accepts the error that is left after this many.
_MOST_BATCHES_BY_EM = 24
_STARTING_CASES_PER_COLUMN = 20
# A class that seldom meets the others may have been missed, so it keeps this share of the mean alpha.
_LEAST_ALPHA = 0.02


@dataclass(frozen=True, eq=False)
class ExactCurve(Curve):
    """A study's true regret, or a `quantile` of it. Little effort is spent far from the `target`."""

    study: Study
    in_hand: IntArray
    target: float | None
    quantile: float | None
    seed: int
    n_jobs: int | None
    fixed_shares: bool = False
    _regrets: dict[tuple[Design, float], Regret | None] = field(default_factory=dict, init=False)
    _surrogates: dict[Design, float] = field(default_factory=dict, init=False)

    @cached_property
    def traits(self) -> Traits:
        study, population = self.study, self.study.population
        return Traits(
            fewest=max(study.fewest[0], 2),
            most=study.sampler.most_cases,
            shares=population.priors if self.fixed_shares else population.weights**0.25,
            size=_STARTING_CASES_PER_COLUMN * population.n_columns * population.n_classes,
            fixed_shares=self.fixed_shares,
            noise=0.0 if study.sampler.instant else self.rtol,
            smooth=study.without_gaps.sampler.instant,
            informative=study.has_rough_regret,
        )

    @property
    def limit(self) -> float:
        return self.study.population.bayes_risk

    @property
    def rtol(self) -> float:
        """The precision of values. A 1% error in regret moves a plan by about 1%."""
        sampler = self.study.sampler
        return sampler.rtol if sampler.instant else float(np.clip(1.5 * sampler.rtol, 0.015, 0.04))

    def regret(
        self, design: Design, rtol: float | None = None, most_batches: int | None = None
    ) -> Regret | None:
        key = design, rtol or self.rtol
        if key not in self._regrets:
            most = _MOST_INSTANT_BATCHES if self.study.sampler.instant else most_batches
            if isinstance(self.study.sampler, MomentSampler) and self.study.population.gaps is not None:
                most = most or _MOST_BATCHES_BY_EM
            outcomes, effort = self._outcomes(design), (self.seed, key[1], self.n_jobs, self.target, most)
            self._regrets[key] = None if outcomes is None else self.study.regret(outcomes, *effort)
        return self._regrets[key]

    def value(self, design: Design, rtol: float | None = None, most_batches: int | None = None) -> float:
        if (regret := self.regret(design, rtol, most_batches)) is None:
            return inf
        return regret.value if self.quantile is None else regret.quantile(self.quantile)

    def rough_value(self, design: Design) -> float:
        return self.value(design, 2.5 * self.rtol)

    def surrogate(self, design: Design, stream: FloatArray | None = None) -> float:
        if stream is not None:
            # The rule is told the true priors here, so that only the class counts are compared.
            return self._rough_regret(self._told, self.study.outcomes(design, self.in_hand, stream))
        if design not in self._surrogates:
            self._surrogates[design] = self._rough_regret(self.study, self._outcomes(design))
        return self._surrogates[design]

    @property
    def allocation(self) -> Measure | None:
        if (expansion := self.study.allocation_expansion) is None:
            return None
        alphas = np.maximum(expansion.alphas, _LEAST_ALPHA * np.mean(expansion.alphas))
        # Regret soars as a class nears the fewest cases that can be fitted, which first order misses.
        unusable = self.study.fewest[0] - 1

        def measure(design: Design) -> float:
            counts = self.in_hand + design.workload(self.study.population.priors, self.in_hand)[0]
            return float((alphas / (counts - unusable)).sum() + expansion.alpha_shared / counts.sum())

        return measure

    @cached_property
    def _told(self) -> Study:
        if not self.study.learner.estimate_priors:
            return self.study
        return replace(self.study, learner=replace(self.study.learner, estimate_priors=False))

    def _outcomes(self, design: Design) -> Outcomes | None:
        outcomes = self.study.outcomes(design, self.in_hand)
        return outcomes if outcomes and outcomes.excluded <= _MOST_UNUSABLE else None

    def _rough_regret(self, study: Study, outcomes: Outcomes | None) -> float:
        if outcomes is None:
            return inf
        if not self.traits.informative:
            return float(outcomes.probabilities @ (1 / outcomes.measured) @ self.study.population.weights)
        batch = study.rough_batch(outcomes, self.seed)
        if self.quantile is None:
            return max(batch.mean, 0.0)
        # Averaging neighbouring quantiles smooths out the jumps of a single one.
        nearby = self.quantile + min(self.quantile, 1 - self.quantile) * np.linspace(-0.5, 0.5, 15)
        return max(float(np.quantile(batch.regrets, nearby).mean()), 0.0)
