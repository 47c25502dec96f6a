"""Plans for a scenario, whose population is assumed or is estimated from a pilot."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from math import inf, nan
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from hullbayes._support.lazy import cached_property
from hullbayes._support.progress import with_progress
from hullbayes.errors import InputError, require
from hullbayes.planning.curves.exact import ExactCurve
from hullbayes.planning.curves.study import Study
from hullbayes.planning.designs import Separate
from hullbayes.planning.learners import GaussianLearner
from hullbayes.planning.phrases import risk_text
from hullbayes.planning.plans.assembly import Assembly, designs_around
from hullbayes.planning.plans.pilot_review import LEVELS, PilotReview
from hullbayes.planning.plans.record import Plan, RegretCurve, Structures
from hullbayes.planning.plans.request import Goal, Prices
from hullbayes.planning.plans.scenario_wording import with_words
from hullbayes.planning.plans.structures import compare_structures
from hullbayes.planning.populations.gaussian import GaussianPopulation
from hullbayes.planning.scenario import Scenario
from hullbayes.planning.search.rays import SCHEMES, Ray, Sampling
from hullbayes.results import Interval


@dataclass(frozen=True, eq=False)
class ScenarioPlanner:
    """Plans for the scenario's own rule, or for a `classifier`."""

    scenario: Scenario
    classifier: Any
    goal: Goal
    prices: Prices
    seed: int
    n_jobs: int | None

    def plan(self) -> Plan:
        scenario, goal = self.scenario, self.goal
        self._check()
        curve = self._own_curve if goal.assurance is None else self._least_favourable(goal.assurance)
        search = goal.search(curve, self._sampling)
        if search.target == 0:
            if not (self._review and self._review.is_contradicted):
                raise self._below_limit(curve.limit)
            # The plan will say only that its model is refuted, so any target serves.
            search = replace(search, target=float(scenario.costs.max()))
        plausible = self._curves_at(LEVELS if curve.traits.informative else (LEVELS[0], LEVELS[-1]), curve)
        assembly = Assembly(goal, search, search.settle(goal.scheme), plausible)
        assembly.require_target(self._remedy())
        schemes = SCHEMES[scenario.learner.estimate_priors :]
        plan = assembly.plan(scenario.classes, scenario.costs, scenario.bayes_risk, schemes)
        if self._review:
            plan = self._review.reviewed(plan, [plausible[0].limit, plausible[-1].limit])
        plan = replace(plan, outlook=self._outlook(plan, curve), structures=self._structures(plan))
        plan = replace(plan, _trace=partial(self._trace, plan, curve.study), _classifier=self._estimator)
        return with_words(plan, scenario, self.classifier, self.prices.screening_cost)

    def _check(self) -> None:
        self.goal.check_units(self.scenario.priors, self.scenario.costs)
        require(
            self.goal.assurance is None or self.scenario.pilot is not None,
            "An assurance covers a pilot's uncertainty, and assumed parameters have none. Leave it out, or "
            "give a quantile to hold most studies to the target.",
        )
        require(
            self.goal.scheme != "separate" or not self.scenario.learner.estimate_priors,
            "Separate sampling cannot estimate priors: its class fractions are chosen, and using them "
            "leaves a regret that never vanishes. Give the priors, or choose the mixture, double-inverse or "
            "quota scheme.",
        )

    @cached_property
    def _own_curve(self) -> ExactCurve:
        study, goal = self.scenario.study_of(self.classifier), self.goal
        # A classifier that takes its priors from the sample needs the classes in their true shares.
        fixed_shares = self.classifier is not None and getattr(self.classifier, "priors", None) is None
        target = goal.target_above(self.scenario.bayes_risk)
        return ExactCurve(
            study, self.prices.in_hand, target, goal.quantile, self.seed, self.n_jobs, fixed_shares
        )

    @cached_property
    def _sampling(self) -> Sampling:
        return self.prices.sampling(self.scenario.priors, self._own_curve)

    @cached_property
    def _review(self) -> PilotReview | None:
        pilot, population, learner = self.scenario.pilot, self.scenario.population, self.scenario.learner
        if pilot and isinstance(population, GaussianPopulation) and isinstance(learner, GaussianLearner):
            return PilotReview(pilot, population, learner, self.seed)
        return None

    def _curves_at(self, levels: Iterable[float], like: ExactCurve) -> list[ExactCurve]:
        """The curve for the pilot's population at each confidence level. Without a pilot there are none."""
        populations = map(self._review.population_at, levels) if self._review else ()
        return [replace(like, study=Study(population, like.study.learner)) for population in populations]

    def _least_favourable(self, assurance: float) -> ExactCurve:
        """The curve whose distance, above the lower confidence bound, needs the most cases.

        That is usually the bound itself, but with unequal weights the need can rise with the distance.
        """
        levels = ndtr(np.linspace(ndtri(1 - assurance), ndtri(0.999), 9))
        # For a target error the bound is worst, since the Bayes risk falls faster than regret can rise.
        curves = self._curves_at(levels if self.goal.error is None else levels[:1], self._own_curve)
        worst = curves[0]
        for _ in with_progress(range(3 if curves[1:] else 0), "Allowing for the pilot's luck"):
            design = self.goal.search(worst, self._sampling).propose(self.goal.scheme).design
            worst, previous = max(curves, key=lambda curve: curve.surrogate(design)), worst
            if worst is previous:
                break
        return worst

    def _structures(self, plan: Plan) -> Structures | None:
        learner, review = self._own_curve.study.learner, self._review
        population = review.population_to_compare() if review else self.scenario.population
        if not (isinstance(population, GaussianPopulation) and isinstance(learner, GaussianLearner)):
            return None
        if learner.knows_covariances:
            return None
        counts, held_out = self._sampling.counts(plan.design), review.held_out if review else None
        return compare_structures(population, learner.divisor, counts, self.seed, held_out)

    def _outlook(self, plan: Plan, planned_on: ExactCurve) -> dict[int, Interval]:
        """The expected risk now, as planned, and with twice as many cases."""
        sampling, regrets = self._sampling, {plan.size: plan.regret.value}
        if planned_on.traits.informative:
            designs = [Ray.through(sampling, plan.scheme, 2 * sampling.counts(plan.design)).design]
            if sampling.in_hand.all() and not self.scenario.learner.estimate_priors:
                designs.append(Separate(*sampling.in_hand))
            rough = replace(planned_on, quantile=None).surrogate(plan.design)
            regret = replace(self._own_curve, quantile=None).approximation(plan.regret.value / (rough or inf))
            regrets = {round(sampling.size(design)): regret(design) for design in designs}
            regrets[plan.size] = regret(plan.design)
        low, high = plan.bayes_risk_interval or (nan, nan)
        return {
            size: Interval(plan.bayes_risk + excess, low + excess, high + excess)
            for size, excess in sorted(regrets.items())
            if excess < inf
        }

    def _trace(self, plan: Plan, study: Study) -> RegretCurve:
        sampling = replace(self._sampling, in_hand=0 * self._sampling.in_hand)
        curve = replace(
            self._own_curve, study=study, in_hand=sampling.in_hand, target=plan.target or plan.regret.value
        )
        designs = designs_around(plan, sampling, 7 if curve.traits.noise else 13)
        designs = [design for design in designs if curve.surrogate(design) < inf]
        # A few batches are enough for a picture, unless each holds only a handful of a classifier's fits.
        effort = max(2 * curve.rtol, 0.03), 3 if self.classifier is None else None
        regrets = np.array(
            [curve.value(design, *effort) for design in with_progress(designs, "Tracing the curve")]
        )
        sizes = np.array([sampling.size(design) for design in designs])
        if self.scenario.pilot is None or not curve.traits.informative:
            return RegretCurve(sizes, regrets, None, None)
        curves = curve, *self._curves_at(LEVELS, curve)
        rough = np.array([list(map(one.surrogate, designs)) for one in curves]) + 1e-300
        band = regrets * rough[1:] / rough[0]
        return RegretCurve(sizes, regrets, band.min(axis=0), band.max(axis=0))

    def _estimator(self) -> Any:
        scenario = self.scenario
        return self._own_curve.study.learner.estimator(scenario.population, scenario.classes)

    def _below_limit(self, limit: float) -> InputError:
        rule, remedy = "under this model the best rule has", "Choose a larger target."
        if self._review:
            remedy = "Choose a larger target, or plan from a forecast, since another model may do better."
            rule = "a Gaussian rule is expected to level off at" if self._review.misfits else rule
        return InputError(
            f"An error of {self.goal.error:g} is unreachable: {rule} {risk_text(limit)}"
            f"{' at that assurance' * bool(self.goal.assurance)}. {remedy}"
        )

    def _remedy(self) -> str:
        """What to do about a regret that no design reaches."""
        if self.classifier is not None:
            return "This classifier nears the best rule slowly or never. Choose another, or a larger target."
        match self.scenario.population, self.scenario.learner:
            case GaussianPopulation(is_homoscedastic=False), GaussianLearner(pools=True):
                return (
                    "The classes' covariances differ, so a pooled rule never nears the best one. "
                    "Estimate separate covariances, or choose a larger target."
                )
        return "Choose a larger target."
