"""The figures that every plan has, whichever curve it comes from."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor, inf

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.progress import with_progress
from hullbayes.errors import InputError
from hullbayes.planning.curves.base import Curve
from hullbayes.planning.designs import Design
from hullbayes.planning.designs.inverse_sampling import weighted_quantile
from hullbayes.planning.plans.record import Plan, SchemeOption
from hullbayes.planning.plans.request import Goal
from hullbayes.planning.search.best import NEAR, Choice, Search
from hullbayes.planning.search.rays import SCHEMES, Ray, Sampling


@dataclass(frozen=True, eq=False)
class Assembly:
    """A search's choice, and the `plausible` curves across a pilot's 90% interval."""

    goal: Goal
    search: Search
    choice: Choice
    plausible: Sequence[Curve]

    @property
    def scale(self) -> float:
        """What makes the surrogate agree with the chosen design's value."""
        rough = self.search.curve.surrogate(self.choice.ray.design)
        return self.choice.value / rough if self.choice.value and rough else 1.0

    def require_target(self, remedy: str) -> None:
        """Refuse a target that the largest design misses."""
        target, size = self.search.target, self.search.sampling.size(self.choice.ray.design)
        if target is not None and self.choice.value > target:
            raise InputError(
                f"A regret of {target:g} is unreachable: with {size:,.0f} cases, the most that are tried, "
                f"it is {self.choice.value:.3g}. {remedy}"
            )

    def plan(
        self, classes: tuple[object, ...], costs: FloatArray, limit: float, schemes: tuple[str, ...] = SCHEMES
    ) -> Plan:
        """The plan, as yet without words."""
        goal, sampling, design = self.goal, self.search.sampling, self.choice.ray.design
        if self.choice.regret is None or sampling.cost(design) > (goal.budget or inf):
            raise self._budget_too_small()
        more = sampling.new_cases(design)
        regrets = [curve.approximation(self.scale)(design) for curve in self.plausible]
        others = self.search.others(self.choice, schemes, self.scale) if more.any() else []
        return Plan(
            design=design,
            classes=classes,
            priors=tuple(sampling.priors.tolist()),
            costs=costs,
            in_hand=tuple(sampling.in_hand.tolist()),
            more=tuple(round(count) for count in more.tolist()),
            more_interval=self._more_interval(),
            cost=sampling.cost(design),
            regret=self.choice.regret,
            regret_interval=(min(regrets), max(regrets)) if regrets else None,
            bayes_risk=limit,
            target=self.search.target,
            target_error=goal.error,
            budget=goal.budget,
            quantile=goal.quantile,
            assurance=goal.assurance,
            schemes=tuple(self._option(ray.design, value) for ray, value in others),
        )

    def _more_interval(self) -> tuple[tuple[int, int], ...] | None:
        """The fewest and most new cases per class that the plausible curves need."""
        ray, sampling = self.choice.ray, self.search.sampling
        if self.goal.budget is not None or not self.plausible:
            return None
        tolerance = 0.005 if self.search.curve.traits.informative else 2 * NEAR
        designs = [ray.design] if self.goal.assurance is None else []
        for curve in with_progress(self.plausible, "Finding the interval"):
            target = self.goal.target_above(curve.limit)
            reaching = (
                ray.reaching(curve.approximation(self.scale), target, tolerance)
                if target
                else ray.resized(sampling.most)
            )
            designs.append(reaching.design)
        needs = np.array([sampling.new_cases(design) for design in designs])
        return tuple((floor(need.min()), ceil(need.max())) for need in needs.T)

    def _option(self, design: Design, regret: float) -> SchemeOption:
        curve, sampling = self.search.curve, self.search.sampling
        priors, in_hand = sampling.priors, sampling.in_hand
        measured, screened = design.workload(priors, in_hand)
        outcomes = design.outcomes(priors, in_hand)
        seen = weighted_quantile(outcomes.labelled.sum(axis=1), outcomes.probabilities, 0.95) - in_hand.sum()
        rarest = priors.argmin()
        stream = priors * (1 - priors[rarest] / 2) / (1 - priors[rarest])
        stream[rarest] = priors[rarest] / 2
        usual, rarer = curve.surrogate(design, priors), curve.surrogate(design, stream)
        is_known = rarer < inf and curve.traits.informative
        return SchemeOption(
            design=design,
            measured=float(measured.sum()),
            screened=screened,
            screened_95=int(seen) if screened else 0,
            cost=sampling.cost(design),
            regret=regret,
            regret_if_rarer=regret * (rarer / usual if usual else 1) if is_known else None,
            screened_if_rarer=design.workload(stream, in_hand)[1],
        )

    def _budget_too_small(self) -> InputError:
        surrogate, sampling = self.search.curve.surrogate, self.search.sampling
        usable = self.choice.ray.reaching(lambda design: inf if surrogate(design) == inf else 0.0, 1.0).design
        return InputError(
            f"A budget of {self.goal.budget:g} is too small to fit the rule. {sampling.size(usable):,.0f} "
            f"cases would just do, at a cost of {sampling.cost(usable):.4g}. Raise the budget, or use fewer "
            "columns."
        )


def designs_around(plan: Plan, sampling: Sampling, n_points: int) -> list[Design]:
    """Designs from a fifth to five times the plan's size, in its shares. `sampling` has nothing in hand."""
    ray = Ray.through(sampling, plan.scheme, np.add(plan.in_hand, plan.more) + 1e-9)
    smallest = min(plan.size / 5, sum(plan.in_hand) / 1.5 or inf)
    sizes = np.geomspace(smallest, max(min(5 * plan.size, sampling.most), plan.size), n_points)
    return list(dict.fromkeys(ray.at(round(size)) for size in sizes))
