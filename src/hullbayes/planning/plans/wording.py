"""The sentences that every plan shares."""

from collections.abc import Iterable

import numpy as np

from hullbayes._support.phrases import counted
from hullbayes.errors import setting
from hullbayes.planning.designs import DoubleInverse, Mixture, Quota
from hullbayes.planning.phrases import MOST_CLASSES_NAMED, class_name, interval_text, joined, risk_name, span
from hullbayes.planning.plans.record import Plan


def instruction(plan: Plan) -> str:
    """What to collect."""
    design, held, new, aim = plan.design, sum(plan.in_hand), sum(plan.more), _aim(plan)
    if not plan.cost:
        if plan.target is None:
            return f"The budget buys nothing beyond the {counted(held, plan.unit)} in hand."
        enough = "are enough" if plan.assurance else "are enough, on the best estimate,"
        return f"You can stop: the {counted(held, plan.unit)} in hand {enough} to {aim}."
    more = " more" if held else ""
    cases = counted(new, f"{more} {plan.unit}".strip())
    if isinstance(design, Mixture):
        return f"Collect {cases} at random to {aim}: about {_by_class(plan, plan.more)}."
    if not isinstance(design, DoubleInverse | Quota):
        return f"Collect {cases} to {aim}: {_by_class(plan, plan.more)}."
    option = next(option for option in plan.schemes if option.design == design)
    wanted = _by_class(plan, np.maximum(np.subtract(design.quotas, plan.in_hand), 0), more)
    start = f"Screen {plan.unit}s at random, and measure only"
    if isinstance(design, DoubleInverse):
        start = f"Measure {plan.unit}s as they come until you have at least"
    return (
        f"{start} {wanted}, to {aim}. That takes about {option.screened:,.0f}{more} {plan.unit}s, "
        f"and 95% of the time at most {option.screened_95:,}."
    )


def _aim(plan: Plan) -> str:
    """What the plan is to do, as in "bring the error rate down to 0.1"."""
    risk = risk_name(plan.costs)
    if plan.budget is not None:
        return f"make the most of a budget of {plan.budget:,.10g}"
    goal = (
        f"within {plan.target:g} of {plan.limit_name}"
        if plan.target_error is None
        else f"down to {plan.target_error:g}"
    )
    in_most = f" in {plan.quantile:.0%} of studies" if plan.quantile else ""
    assured = f", with {plan.assurance:.0%} assurance" if plan.assurance else ""
    return f"bring the {risk} {goal}{in_most}{assured}"


def doubt_about_size(plan: Plan) -> list[str]:
    """How many cases the pilot's interval calls for, and what an assurance does about it."""
    if plan.more_interval is None or not plan.cost:
        return []
    fewest, most = np.sum(plan.more_interval, axis=0)
    needed = f"The number needed could be from {span(fewest, most)} more (90% interval)"
    if plan.target_error and plan.bayes_risk_interval and plan.target_error <= plan.bayes_risk_interval[1]:
        at_best = f"As few as {fewest:,} more" if fewest else f"The {plan.unit}s in hand"
        needed = f"{at_best} could be enough, but the target may also be out of reach"
    if plan.assurance:
        return [f"{needed}."]
    return [f"{needed}. This plan is enough about half the time; {setting('assurance', 0.8)} makes that 80%."]


def too_small(plan: Plan, what: str) -> str:
    return (
        f"The pilot is too small to tell {what}. A pilot of about {plan.pilot_needed:,} {plan.unit}s could."
    )


def paragraph(plan: Plan, method: str) -> str:
    """The plan as a justification of its sample size."""
    counts = _by_class(plan, np.add(plan.in_hand, plan.more))
    by_chance = "about " if isinstance(plan.design, Mixture | DoubleInverse) else ""
    n_held = "all" if sum(plan.in_hand) == plan.size else f"{sum(plan.in_hand):,}"
    held = f", of which {n_held} are already in hand" if any(plan.in_hand) else ""
    chosen, stopping = "is enough" if plan.can_stop else "was chosen", ""
    if isinstance(plan.design, DoubleInverse | Quota):
        stopping = (
            f" Recruitment will be at random, until there are at least {_by_class(plan, plan.design.quotas)}."
        )
    shares = joined(
        f"{prior:.1%} for {class_name(label)}" for label, prior in zip(plan.classes, plan.priors, strict=True)
    )
    return (
        f"The classifier will be trained on {by_chance}{counted(plan.size, plan.unit)} "
        f"({counts}){held}.{stopping} This size {chosen} to {_aim(plan)}, at class shares of {shares}. "
        f"{method} At the planned size, the {risk_name(plan.costs)} is forecast to be "
        f"{interval_text(plan.outlook[plan.size])}. The calculation was made with the hullbayes package."
    )


def design_notes(plan: Plan, screening_cost: float) -> list[str]:
    """What to know about the ways of sampling."""
    found = []
    if plan.schemes:
        rarest = class_name(plan.classes[int(np.argmin(plan.priors))])
        found.append(
            "Double inverse sampling buys insurance, not efficiency: it costs about as much as a mixture "
            f"sample, but if {rarest} is rarer than you think it runs longer and keeps its regret down."
        )
        if not screening_cost:
            found.append(
                f"Finding a case of a given class is taken to be free. Give {setting('screening_cost')} if "
                "it is not."
            )
    if plan.regret.unusable >= 0.0005:
        found.append(
            f"There is a {plan.regret.unusable:.1%} chance of too few cases in some class to fit the rule."
        )
    return found


def _by_class(plan: Plan, counts: Iterable[int], more: str = "") -> str:
    wanted = dict(zip(plan.classes, counts, strict=True))
    if len(wanted) > MOST_CLASSES_NAMED:
        return f"{span(min(wanted.values()), max(wanted.values()))}{more} of each class"
    named = joined(f"{count:,}{more} of {class_name(label)}" for label, count in wanted.items() if count)
    return named or "none of any one class"
