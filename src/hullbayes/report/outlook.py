"""What the report says of how much more data would help."""

from functools import partial

from hullbayes._support.phrases import counted
from hullbayes.planning import forecast, plan
from hullbayes.plots import plot_regret
from hullbayes.report.blocks import Picture, Section
from hullbayes.report.findings import Findings
from hullbayes.results import Table

_ASSURANCE = 0.8


def describe_plan(section: Section, findings: Findings) -> None:
    curve = forecast(findings.dataset, classifier=findings.model, random_state=findings.seed)
    planned = plan(curve, findings.regret, assurance=_ASSURANCE)
    if planned.too_small_to_tell:
        section.figure = "Too few to tell"
        section.caption = f"how many more {curve.unit}s the classifier needs"
        section.say(planned.summary)
        return
    more = counted(sum(planned.more), f"more {curve.unit}")
    section.figure = f"Enough {curve.unit}s" if planned.can_stop else more
    section.caption = f"for the classifier to come within {findings.regret:g} of {planned.limit_name}"
    # The first sentence gives the error now, which the page has measured already.
    section.say(
        f"More {curve.unit}s would {'do little for' if planned.can_stop else 'improve'} the classifier.",
        *planned.answer[1:],
    )
    section.pictures.append(Picture.of(partial(plot_regret, planned), "The forecast against the sample size"))
    cases, *_, outlook = planned.tables()
    section.show(outlook, narrow=True)
    if not planned.can_stop:
        section.show(cases, folded=True)
    section.show(Table("For a grant application", [], []), [planned.paragraph], folded=True)
    section.show(Table("What the forecast assumes", [], []), curve.assumptions(), folded=True)
