"""The best design of a scheme: found on a curve's quick surrogate, and settled on its true values."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from hullbayes._support.progress import with_progress
from hullbayes.planning.curves.base import Curve, Measure, Regret
from hullbayes.planning.search.rays import Ray, Sampling, cheapest, polished, rebalanced

#: A value within this share of its target is near enough to be carried there along the surrogate.
NEAR = 0.08
# Cases are shifted between classes by these factors in turn. Only a smooth surrogate can follow the last.
_SHIFTS = (2, 1.4, 1.15, 1.05)
# Shifting costs the square of the classes. Beyond this many, the starting shares are kept.
_MOST_CLASSES_SHIFTED = 20


@dataclass(frozen=True, eq=False)
class Choice:
    """A ray's design with its `value` on the curve, and its regret unless it is too small to use."""

    ray: Ray
    value: float
    regret: Regret | None


@dataclass(frozen=True, eq=False)
class Search:
    """Looks for the cheapest design whose value meets a `target`, or the best that a `budget` buys."""

    curve: Curve
    sampling: Sampling
    target: float | None
    budget: float | None

    def propose(self, scheme: str, scale: float = 1.0) -> Ray:
        """The scheme's best design according to the surrogate, which `scale` calibrates."""
        sampling, traits, surrogate = self.sampling, self.curve.traits, self._surrogate(scale)
        shares = traits.shares if traits.fixed_shares else traits.shares / np.sqrt(sampling.case_costs)
        ray = Ray(sampling, scheme, shares / shares.sum(), max(traits.size, int(sampling.in_hand.sum())))
        allocation = (ray.is_adjustable and self.curve.allocation) or surrogate
        keeps_shares = traits.fixed_shares or len(shares) > _MOST_CLASSES_SHIFTED
        shifts = () if keeps_shares else _SHIFTS if traits.smooth else _SHIFTS[:-1]
        if self.budget is not None:
            return rebalanced(ray.affording(self.budget), allocation, self.budget, shifts)
        assert self.target is not None
        return cheapest(ray, surrogate, allocation, self.target, shifts, 0.0 if traits.smooth else 0.01)

    def settle(self, scheme: str) -> Choice:
        """The scheme's best design by the curve's true values, or the nearest miss."""
        curve, traits, target = self.curve, self.curve.traits, self.target
        if enough := self._in_hand(scheme):
            return enough
        ray = self.propose(scheme)
        if traits.informative and 0 < (rough := curve.surrogate(ray.design)) < inf:
            scale = curve.value(ray.design) / rough
            if not traits.noise:
                if not traits.fixed_shares:
                    ray = polished(ray, self._surrogate(scale), target, self.budget)
            elif target and self.sampling.in_hand.any() and 0 < scale < inf and abs(scale - 1) > NEAR:
                # With cases in hand the best shares depend on the size, so scaling would not do.
                ray = self.propose(scheme, scale)
        if target is None:
            return self._choice(ray)
        if not traits.informative:
            ray = ray.reaching(curve.rough_value, target, 2 * NEAR)
        elif traits.noise:
            ray = ray.reaching(curve.value, target * (1 + NEAR), 2 * NEAR)
            if landed := self._last_step(self._choice(ray), target):
                return landed
        return self._choice(ray.reaching(curve.value, target, 3 * traits.noise))

    def others(self, chosen: Choice, schemes: tuple[str, ...], scale: float) -> list[tuple[Ray, float]]:
        """Each scheme's best design with its rough value, if it meets the goal or comes near it."""
        found = {chosen.ray.scheme: (chosen.ray, chosen.value)}
        for scheme in with_progress([name for name in schemes if name not in found], "Comparing schemes"):
            twin = {"separate": "quota", "quota": "separate"}.get(scheme)
            if twin in found and not self.sampling.screening_cost:
                # Free screening makes the two the same problem.
                found[scheme] = replace(found[twin][0], scheme=scheme), found[twin][1]
            else:
                ray = self.propose(scheme, scale)
                found[scheme] = ray, self.curve.approximation(scale)(ray.design)
        return [
            (ray, value)
            for ray, value in map(found.__getitem__, schemes)
            if value < (1 + 3 * NEAR) * (self.target or inf)
            and self.sampling.cost(ray.design) <= (self.budget or inf)
        ]

    def _surrogate(self, scale: float) -> Measure:
        return lambda design: scale * self.curve.surrogate(design)

    def _choice(self, ray: Ray) -> Choice:
        return Choice(ray, self.curve.value(ray.design), self.curve.regret(ray.design))

    def _in_hand(self, scheme: str) -> Choice | None:
        """The design that asks for nothing more, if it meets the target."""
        sampling, traits = self.sampling, self.curve.traits
        in_hand, priors = sampling.in_hand, sampling.priors
        size = in_hand.min() / priors.min() if scheme == "double-inverse" else (in_hand / priors).min()
        ray = Ray(sampling, scheme, priors, max(int(size), 1))
        if self.target is None or sampling.cost(ray.design):
            return None
        # A true value is dear, so skip it where the surrogate is clear.
        margin = 1.1 if traits.smooth else 3
        if traits.informative and self.curve.surrogate(ray.design) > margin * self.target:
            return None
        return choice if (choice := self._choice(ray)).value <= self.target else None

    def _last_step(self, near: Choice, target: float) -> Choice | None:
        """From a design that is near the target, follow the surrogate's slope onto it.

        Over so short a step the slope errs less than a fresh simulation would.
        """
        sampling, surrogate = self.sampling, self.curve.surrogate
        if near.regret is None or not near.regret.se or abs(near.value / target - 1) > NEAR:
            return None
        if not (rough := surrogate(near.ray.design)):
            return None
        landed = near.ray.reaching(surrogate, target * rough / near.value)
        change = surrogate(landed.design) / rough
        is_short = abs(sampling.size(landed.design) / sampling.size(near.ray.design) - 1) <= 2 * NEAR
        if not (is_short and change * near.value <= target and sampling.cost(landed.design)):
            return None
        return Choice(landed, change * near.value, near.regret.scaled(change))
