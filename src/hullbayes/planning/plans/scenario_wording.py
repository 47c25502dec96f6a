"""The words for a plan that was made for a scenario."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes.errors import setting
from hullbayes.planning.learners import GaussianLearner
from hullbayes.planning.phrases import class_name, joined, risk_name, risk_text
from hullbayes.planning.plans import wording
from hullbayes.planning.plans.record import Plan
from hullbayes.planning.scenario import Scenario

if TYPE_CHECKING:  # It brings in Numba, which a plan without a pilot does not need.
    from hullbayes.planning.populations.pilot import Pilot


def with_words(plan: Plan, scenario: Scenario, classifier: Any, screening_cost: float) -> Plan:
    """The plan with its answer, notes and paragraph."""
    pilot = scenario.pilot
    notes = [
        *(_pilot_notes(plan, pilot) if pilot else ()),
        *_prior_notes(plan, scenario, classifier),
        *_structure_notes(plan, scenario),
        *wording.design_notes(plan, screening_cost),
    ]
    if not plan.is_answered:
        assert pilot is not None
        return replace(plan, answer=(_reason(plan, pilot),), notes=tuple(notes))
    rule, limit, level = _rule(scenario, classifier), _limit(plan, pilot), plan.quantile or 0.9
    answer = [
        wording.instruction(plan),
        limit,
        f"{rule[0].upper()}{rule[1:]} is expected to exceed that by {'at most ' * bool(plan.assurance)}"
        f"{risk_text(plan.regret.value)} (the regret), and in {level:.0%} of studies by no more than "
        f"{risk_text(plan.regret.quantile(level))}.",
        *wording.doubt_about_size(plan),
    ]
    if pilot:
        answer.append(
            "The pilot fits the Gaussian model badly, so these figures are rough, and another model may do "
            "better."
            if plan.misfits
            else "If the classes have other shapes, another model may do better."
        )
    source = (
        f"estimated from a pilot of {pilot.counts.sum():,} cases and corrected for its optimism"
        if pilot
        else "assumed"
    )
    method = (
        f"The expected excess risk of {rule} on {scenario.population.n_columns} measurements was computed "
        f"for finite samples, from class distributions that were {source}. {limit}"
    )
    return replace(plan, answer=tuple(answer), notes=tuple(notes), paragraph=wording.paragraph(plan, method))


def _limit(plan: Plan, pilot: "Pilot | None") -> str:
    """Where the risk levels off. That is the Bayes risk only if the classes are as assumed."""
    risk = f"an {risk_name(plan.costs)} of {risk_text(plan.bayes_risk)}"
    if plan.misfits:
        return f"With unlimited cases, a Gaussian rule is expected to have {risk}."
    premise = "For classes like those assumed"
    if pilot:
        premise = f"If the classes are Gaussian{'' if pilot.separates else ' with one covariance'}"
    return f"{premise}, the best rule has {risk} (the Bayes risk)."


def _rule(scenario: Scenario, classifier: Any) -> str:
    learner = scenario.learner
    if classifier is not None:
        return type(classifier).__name__
    if isinstance(learner, GaussianLearner) and not learner.knows_covariances:
        return f"{'linear' if learner.pools else 'quadratic'} discriminant analysis"
    return "the fitted rule"


def _reason(plan: Plan, pilot: "Pilot") -> str:
    """Why the plan gives no figures."""
    if plan.contradicted:
        return (
            f"The pilot rejects this Gaussian model: it has {plan.misfits[-1]}. Plan from a forecast instead."
        )
    if not (pair := pilot.unresolved_pair()):
        return wording.too_small(plan, "how many cases are needed")
    names = joined(class_name(plan.classes[label]) for label in pair)
    if pilot.covariances_differ(0.001):
        return (
            f"In the pilot, {names} differ in spread but not clearly in mean, which a linear rule needs. "
            "Plan from a forecast instead."
        )
    return wording.too_small(plan, f"whether {names} differ in their means, which is what this rule needs")


def _pilot_notes(plan: Plan, pilot: "Pilot") -> list[str]:
    found = list(pilot.remarks)
    if plan.misfits:
        remedy = " Transforming those columns, or splitting a mixed class, may help." if pilot.misfits else ""
        found.append(f"The pilot fits the Gaussian model badly: {'; '.join(plan.misfits)}.{remedy}")
    apart = pilot.plain_distances + np.diag([np.inf] * len(plan.classes))
    nearest = np.unravel_index(apart.argmin(), apart.shape)
    found.append(
        f"The {'nearest ' * (len(plan.classes) > 2)}classes are {apart[nearest]:.3g} standard deviations "
        f"apart in the pilot. Corrected for its optimism, that is {pilot.distances(0.5)[nearest]:.3g}."
    )
    if pilot.gaps is not None:
        found.append(
            "New cases, in training and in use, are taken to have gaps like the pilot's, completely at "
            "random."
        )
    return found


def _prior_notes(plan: Plan, scenario: Scenario, classifier: Any) -> list[str]:
    pilot, estimates_priors, found = scenario.pilot, scenario.learner.estimate_priors, []
    if pilot and not pilot.gave_priors:
        found.append(
            "The pilot is taken to be a random sample, so its class fractions serve as the priors. If the "
            "classes were recruited separately, as in a case-control study, give the true priors instead."
        )
        if len(plan.classes) == 2 and not estimates_priors:
            added = scenario.study_of(None).without_gaps.expansion.alpha_priors / (2 * pilot.labelled.sum())
            found[-1] += (
                f" Error in those fractions adds a regret of about {added:.1g}, which is not counted."
            )
    if classifier is not None:
        if getattr(classifier, "priors", None) is None and plan.scheme in ("separate", "quota"):
            found.append(
                "The classifier has no priors of its own, so the plan keeps the classes in their true shares."
            )
    elif estimates_priors:
        if plan.scheme == "quota":
            found.append(
                f"Fit with {setting('priors')}, giving each class's share of all the cases screened."
            )
    elif plan.needs_priors and plan.scheme in ("separate", "quota"):
        found.append(
            "Fit with the priors given here. The sample's class fractions are not priors, and using them "
            "leaves a regret that never vanishes."
        )
    trivial = float((scenario.priors @ scenario.costs).min())
    if trivial - plan.bayes_risk <= (plan.target or plan.regret.value):
        found.append(
            f"Always making the same call has a risk of {trivial:.3g}, and needs no data to come as near "
            f"{plan.limit_name} as this plan aims to. Under this model the measurements add little."
        )
    return found


def _structure_notes(plan: Plan, scenario: Scenario) -> list[str]:
    """Why the table of covariances does not show the plan's own limit."""
    structures, pilot = plan.structures, scenario.pilot
    if structures is None or risk_text(structures.separate_limit) == risk_text(plan.bayes_risk):
        return []
    in_table, in_plan = [], []
    if scenario.population.gaps is not None:
        in_table.append("complete rows")
        in_plan.append("rows with gaps")
    if pilot and not pilot.separates and structures.pooled_limit != structures.separate_limit:
        in_table.append("classes whose covariances differ as the pilot's do")
        in_plan.append("classes that share one covariance")
    note = (
        f"The table of covariances is for {', and '.join(in_table)}. Its limits therefore differ from the "
        f"plan's {risk_text(plan.bayes_risk)}, which is for {', and '.join(in_plan)}."
    )
    return [note] if in_table else []
