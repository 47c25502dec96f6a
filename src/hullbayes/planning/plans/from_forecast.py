"""Plans for the classifier whose learning curve a pilot foretells."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from hullbayes._support.lazy import cached_property
from hullbayes.errors import InputError, require, setting
from hullbayes.planning.curves.empirical.forecast import Forecast, ForecastCurve
from hullbayes.planning.learners import by_label
from hullbayes.planning.phrases import interval_text, risk_name, rounded_up
from hullbayes.planning.plans import wording
from hullbayes.planning.plans.assembly import Assembly, designs_around
from hullbayes.planning.plans.record import Plan, RegretCurve
from hullbayes.planning.plans.request import Goal, Prices
from hullbayes.results import Interval

_INTERVAL = 0.05, 0.95


@dataclass(frozen=True, eq=False)
class ForecastPlanner:
    forecast: Forecast
    goal: Goal
    prices: Prices

    def plan(self) -> Plan:
        forecast, goal = self.forecast, self.goal
        require(
            len(forecast.classes) > 1, "Every row of the pilot has the same label. A plan needs two classes."
        )
        goal.check_units(forecast.priors, forecast.costs)
        require(forecast.priors > 0, "A class with prior 0 never occurs. Leave it out of the pilot.")
        curve = self._curve(goal.assurance)
        search = goal.search(curve, self.prices.sampling(forecast.stream, curve))
        last = forecast.risk(forecast.horizon)
        pilot_needed = forecast.pilot_needed
        if search.target == 0:
            pilot_needed = pilot_needed or self._pilot_to_settle(last)
            # There is no design to give, so the figures are those of the largest that is considered.
            search = replace(search, target=1e-9)
        assembly = Assembly(goal, search, search.settle(goal.scheme), [*map(self._curve, _INTERVAL)])
        if pilot_needed is None:
            assembly.require_target("A rare class may seldom turn up at random. Choose the separate scheme.")
        plan = assembly.plan(forecast.classes, forecast.costs, last.value)
        return self._with_words(
            replace(
                plan,
                bayes_risk_interval=(last.low, last.high),
                pilot_needed=pilot_needed,
                unit=forecast.unit,
                outlook=self._outlook(plan),
                horizon=forecast.horizon,
                _trace=partial(self._trace, plan),
                _classifier=self._estimator,
            )
        )

    @cached_property
    def _keeps_shares(self) -> bool:
        """Other shares than the pilot's gain little, and need priors at `fit`, unless costs call for them."""
        forecast = self.forecast
        is_plain = forecast.as_in_pilot and not np.ptp(forecast.costs.max(axis=1) - np.diag(forecast.costs))
        return not forecast.takes_priors or (is_plain and not np.ptp(self.prices.case_costs))

    def _curve(self, level: float | None) -> ForecastCurve:
        of_risk = self.goal.error is not None
        return ForecastCurve(
            self.forecast, self.prices.in_hand, level, of_risk, self.goal.quantile, self._keeps_shares
        )

    def _pilot_to_settle(self, last: Interval) -> int:
        """A pilot that would show whether the target error can be reached, unless this one rules it out."""
        forecast, error = self.forecast, self.goal.error
        assert error is not None
        if error <= last.low:
            raise InputError(
                f"An {risk_name(forecast.costs)} of {error:g} is unreachable for this classifier with up to "
                f"{forecast.horizon:,} {forecast.unit}s, at which it is expected to have "
                f"{interval_text(last)}. Choose a larger target, or add measurements that separate the "
                "classes better."
            )
        # The interval narrows as the square root of the pilot's size.
        narrowing = (last.high - last.low) / 2 / max(abs(error - last.value), 1e-9)
        return rounded_up(min(forecast.size * np.clip(narrowing**2, 2, 10), forecast.horizon))

    def _outlook(self, plan: Plan) -> dict[int, Interval]:
        forecast = self.forecast
        planned = forecast.risk(forecast.equivalent_size(plan.design, self.prices.in_hand, forecast.stream))
        # Sizes near the planned one would only clutter the table, and might seem to beat it.
        others = {
            size: risk
            for size, risk in forecast.outlook().items()
            if not 0.7 < size / plan.size < 1.4 or size == forecast.size
        }
        return dict(sorted((others | {plan.size: planned}).items()))

    def _trace(self, plan: Plan) -> RegretCurve:
        nothing = replace(self.prices, in_hand=0 * self.prices.in_hand)
        curves = [replace(self._curve(level), in_hand=nothing.in_hand) for level in (None, *_INTERVAL)]
        sampling = replace(nothing.sampling(self.forecast.stream, curves[0]), most=self.forecast.horizon // 2)
        designs = designs_around(plan, sampling, 25)
        regrets = np.array([[curve.value(design) for design in designs] for curve in curves])
        return RegretCurve(np.array([sampling.size(design) for design in designs]), *regrets)

    def _estimator(self) -> Any:
        from sklearn.base import clone

        from hullbayes.classifiers import Classifier

        forecast = self.forecast
        classifier = clone(forecast.classifier)
        if not isinstance(classifier, Classifier):
            return classifier.set_params(priors=forecast.priors) if forecast.takes_priors else classifier
        priors, costs = by_label(forecast.classes, forecast.priors, forecast.costs)
        return classifier.set_params(priors=priors, costs=costs)

    def _with_words(self, plan: Plan) -> Plan:
        forecast, unit = self.forecast, self.forecast.unit
        if plan.too_small_to_tell:
            what = f"how many {unit}s are needed"
            if forecast.pilot_needed is None:
                assured = f", with {plan.assurance:.0%} assurance" if plan.assurance else ""
                what = f"whether the {risk_name(plan.costs)} can reach {plan.target_error:g}{assured}"
            return replace(plan, answer=(wording.too_small(plan, what),))
        answer = [forecast.present(), wording.instruction(plan), *wording.doubt_about_size(plan)]
        if plan.cost and plan.needs_priors and not self._keeps_shares:
            answer.append(f"The classes will not be in their true shares, so fit with {setting('priors')}.")
        name = type(forecast.classifier).__name__
        method = (
            f"The learning curve of the classifier ({name}) was estimated by fitting it to parts of a pilot "
            f"of {forecast.size:,} {unit}s and testing it on the rest, and was extrapolated by a method "
            f"calibrated on public data sets. The pilot's {risk_name(plan.costs)} is "
            f"{interval_text(forecast.risk(forecast.size))}."
        )
        return replace(
            plan,
            answer=tuple(answer),
            notes=(*forecast.assumptions(), *wording.design_notes(plan, self.prices.screening_cost)),
            paragraph=wording.paragraph(plan, method),
        )
