"""How far a pilot supports the Gaussian plan that was made from it."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hullbayes._support.lazy import cached_property
from hullbayes.planning.curves.exact import ExactCurve
from hullbayes.planning.curves.study import Study
from hullbayes.planning.designs import Separate
from hullbayes.planning.learners import GaussianLearner
from hullbayes.planning.phrases import rounded_up
from hullbayes.planning.plans.record import Plan
from hullbayes.planning.populations.gaussian import GaussianPopulation

if TYPE_CHECKING:
    from hullbayes.planning.populations.pilot import Pilot

#: Confidence levels across a pilot's 90% interval. Need is not monotone, so the ends are not enough.
LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
# A pilot cannot tell if it leaves the size open by more than this factor.
_WIDEST = 4
# Errors are counts, so a held-out risk is allowed this many standard deviations, and this many errors more.
_CHANCE_DEVIATIONS, _CHANCE_ERRORS = 3, 2


@dataclass(frozen=True, eq=False)
class PilotReview:
    pilot: "Pilot"
    population: GaussianPopulation
    learner: GaussianLearner
    seed: int

    def population_at(self, level: float, separate: bool | None = None) -> GaussianPopulation:
        """The population if the pilot's classes differ as much as this confidence level says."""
        means, covariances = self.pilot.moments(level, separate)
        # Their risks only mark out an interval, which is far wider than the error of a few batches.
        return replace(self.population, means=means, covariances=covariances, risk_batches=4)

    def population_to_compare(self) -> GaussianPopulation | None:
        """Where to compare pooled with separate covariances. None if the pilot speaks against the theory."""
        if self.pilot.separate is None or self.pilot.misfits or self.is_contradicted:
            return None
        if self.learner.separates or not self.pilot.covariances_differ(0.01):
            return self.population
        return None if self._contradicts(separate=True) else self.population_at(0.5, separate=True)

    def _pilot_needed(self, plan: Plan) -> int | None:
        """A size at which the pilot would show that the classes differ, and narrow the study's size."""
        pilot = self.pilot
        if pair := pilot.unresolved_pair():
            return rounded_up(pilot.size_to_resolve(pair))
        if plan.more_interval is None:
            return None
        low, high = sum(plan.in_hand) + np.sum(plan.more_interval, axis=0)
        if high <= _WIDEST * low:
            return None
        # The interval's width on the logarithmic scale falls as the square root of the pilot's size.
        return rounded_up(pilot.counts.sum() * min(np.log(high / low) / np.log(_WIDEST - 1), 3) ** 2)

    def reviewed(self, plan: Plan, limits: list[float]) -> Plan:
        """The plan with the pilot's doubts. `limits` are the Bayes risks at the ends of its interval."""
        return replace(
            plan,
            bayes_risk_interval=self.pilot.risk_interval(self.population, min(limits), max(limits)),
            pilot_needed=self._pilot_needed(plan),
            misfits=self.misfits,
            contradicted=self.is_contradicted,
        )

    @cached_property
    def is_contradicted(self) -> bool:
        return self._contradicts(self.pilot.separates)

    @cached_property
    def misfits(self) -> tuple[str, ...]:
        """The ways in which the pilot departs from the model. A contradiction comes last."""
        pilot, found = self.pilot, list(self.pilot.misfits)
        if not pilot.separates and pilot.covariances_differ(0.001):
            found.append("covariances that differ between the classes")
        if self.is_contradicted:
            held_out = self.held_out[pilot.separates]
            found.append(f"a risk of {held_out:.2g} on its own held-out rows, far from the model's")
        return tuple(found)

    @cached_property
    def held_out(self) -> tuple[float, ...]:
        """The pilot's cross-validated risks: with a pooled covariance and, if it has them, separate ones."""
        pilot, population = self.pilot, self.population
        estimates = ("pooled",) if pilot.separate is None else ("pooled", "separate")
        return tuple(
            pilot.held_out_risk(estimate, population.priors, population.costs) for estimate in estimates
        )

    def _contradicts(self, separate: bool) -> bool:
        """Whether a rule does far worse or better on the pilot's held-out rows than its model allows."""
        pilot, nearest = self.pilot, self.population_at(LEVELS[0], separate)
        study = Study(nearest, replace(self.learner, estimate="separate" if separate else "pooled"))
        curve = ExactCurve(study, pilot.counts, None, LEVELS[-1], self.seed, None)
        worst = curve.limit + curve.surrogate(Separate(*pilot.counts))
        best = self.population_at(LEVELS[-1], separate).bayes_risk
        expected = float(np.clip(self.held_out[separate], best, max(best, worst)))
        one_error = (nearest.weights / pilot.rows.counts).max()
        allowance = _CHANCE_DEVIATIONS * np.sqrt(abs(expected) * one_error) + _CHANCE_ERRORS * one_error
        return bool(abs(self.held_out[separate] - expected) > allowance)
