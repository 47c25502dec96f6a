"""What each section of the report says. Every function fills in a section from the findings."""

from functools import partial

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.errors import require
from hullbayes.phrases import counted
from hullbayes.plots import plot_calibration, plot_decisions, plot_gaps, plot_growth, plot_ranges, plot_regret
from hullbayes.ranges import summary
from hullbayes.ranges.summary import number, share
from hullbayes.report.blocks import Picture, Section, Table
from hullbayes.report.findings import Findings

# Longer tables start folded.
_MOST_CLASSES_OPEN, _MOST_ROWS_OPEN = 8, 20

_ABOUT_SCORES = (
    "Peers are the usual alternatives to the models of hullbayes, tested on the same rows. The Brier score "
    "grades the probabilities: 0 is perfect, and confident mistakes raise it most."
)
_ABOUT_OVERLAP = (
    "Jaccard is the shared part over the two regions combined. Hausdorff is the farthest that a point of "
    "either region lies from the other."
)
_ABOUT_PLAN = (
    "The plan is for linear discriminant analysis of the numeric columns, taken as normal in each class."
)


def describe_data(section: Section, findings: Findings) -> None:
    training, columns = findings.training, findings.columns
    gaps = np.isnan(training.values)
    n_rows, n_incomplete = len(gaps), int(gaps.any(axis=1).sum())
    section.figure = counted(n_rows, "row")
    section.caption = f"{n_incomplete:,} of them with gaps" if n_incomplete else "none with gaps"
    about_gaps = "No value is missing."
    if n_incomplete:
        about_gaps = (
            f"There are gaps in {counted(n_incomplete, 'row')} ({share(n_incomplete / n_rows)}), most often "
            f"in {columns.names[gaps.sum(axis=0).argmax()]}. The classifier uses the values that such a row "
            "does have; nothing is filled in."
        )
        panel = partial(plot_gaps, findings.X, findings.y)
        section.pictures.append(Picture.of(panel, "The columns that each pattern of gaps lacks"))
    classes, features = counted(len(findings.classes), "class", "classes"), counted(gaps.shape[1], "column")
    section.say(
        f"The table has {counted(n_rows, 'labelled row')} in {classes}, described by {features}.", about_gaps
    )

    incomplete = np.bincount(training.labels, gaps.any(axis=1))
    by_class = [
        [label, f"{count:,}", share(count / n_rows), f"{with_gaps:,.0f}"]
        for label, count, with_gaps in zip(findings.classes, training.counts, incomplete, strict=True)
    ]
    by_column = [
        [name, _describe_values(values, levels), f"{np.isnan(values).sum():,}"]
        for name, levels, values in zip(columns.names, columns.levels, training.values.T, strict=True)
    ]
    section.tables += [
        Table(
            "Columns",
            ["column", "values", "gaps"],
            by_column,
            narrow=True,
            folded=len(by_column) > _MOST_ROWS_OPEN,
        ),
        Table(
            "Classes",
            ["class", "rows", "share", "with gaps"],
            by_class,
            narrow=not n_incomplete,
            folded=len(by_class) > _MOST_ROWS_OPEN,
        ),
    ]


def _describe_values(values: FloatArray, levels: tuple[str, ...]) -> str:
    if levels:
        return (
            ", ".join(levels)
            if sum(map(len, levels)) <= 30
            else counted(len(levels), "category", "categories")
        )
    if np.isnan(values).all():
        return "none"
    return f"from {number(np.nanmin(values))} to {number(np.nanmax(values))}"


def describe_accuracy(section: Section, findings: Findings) -> None:
    evaluation = findings.evaluation
    own, priors, costs = evaluation.scores[0], evaluation.priors, evaluation.costs
    correct = _percent(1 - own.error.value)
    section.figure, section.caption = f"{correct} correct", "on rows that the model had not seen"
    weighted = "" if findings.model.priors is None else ", weighted by the priors given"
    margin = f" (standard error {100 * own.error.se:.1f} points)" if own.error.se > 0 else ""
    sentences = [
        f"Of rows that it had not seen{weighted}, the {own.name} model put {correct} in the right",
        f"class{margin}.",
        f"Always naming the commonest class would get {_percent(priors.max())}.",
    ]
    scores, confusion, patterns = evaluation.tables()
    section.tables += [
        Table(*scores, notes=[_ABOUT_SCORES], narrow=True),
        Table(*confusion, folded=len(priors) > _MOST_CLASSES_OPEN),
    ]
    if len(evaluation.patterns) > 1:
        section.tables.append(Table(*patterns, folded=True))
    if (costs != 1 - np.eye(len(costs))).any():
        blind_cost = (priors @ costs).min()
        section.figure = f"Cost {own.cost.value:.3g}"
        section.caption = f"per unseen row, against {blind_cost:.3g} with no measurements"
        sentences.append(
            f"The model aims at the lowest cost, not the fewest errors: its mean cost was "
            f"{own.cost.value:.3g}, against {blind_cost:.3g} for the best call that ignores the measurements."
        )
        rows = [[label, *map(number, row)] for label, row in zip(evaluation.classes, costs, strict=True)]
        section.tables.append(Table("The costs given", confusion[1], rows, folded=True))
    if findings.model.priors is not None:
        listed = ", ".join(
            f"{share(prior)} for “{label}”" for label, prior in zip(evaluation.classes, priors, strict=True)
        )
        section.notes.append(f"The priors given: {listed}.")
    section.say(*sentences)
    section.say(evaluation.verdict)
    panel = partial(plot_calibration, evaluation)
    section.pictures.append(Picture.of(panel, "Stated probabilities against how often they came true"))


def describe_regions(section: Section, findings: Findings) -> None:
    ranges = findings.ranges
    plane = " and ".join(ranges.columns)
    sentences = [f"A class's region is the smallest convex shape that holds its rows, here in {plane}."]
    volumes = {size.name: size.volume for size in ranges.sizes if size.volume}
    if len(volumes) > 1:
        smallest, *_, largest = sorted(volumes, key=volumes.__getitem__)
        sentences.append(
            f"The largest, that of “{largest}”, has {volumes[largest] / volumes[smallest]:,.1f} times the "
            f"{ranges.measure} of the smallest, that of “{smallest}”."
        )
        closest = max(ranges.overlaps, key=lambda overlap: overlap.jaccard or 0)
        if closest.volume:
            section.figure, section.caption = (
                f"{share(closest.jaccard)} overlap",
                "between the two most alike regions",
            )
            sentences.append(
                f"“{closest.a}” and “{closest.b}” {'overlap most, sharing' if len(volumes) > 2 else 'share'} "
                f"{share(closest.jaccard)} of their combined {ranges.measure}."
            )
        else:
            section.figure, section.caption = "No overlap", "between the classes' regions"
            sentences.append("No two regions overlap.")
    section.say(*sentences)
    section.pictures.append(
        Picture.of(partial(plot_ranges, ranges), f"Each class's rows and hull in {plane}")
    )
    folded = len(ranges.names) > _MOST_CLASSES_OPEN
    section.tables.append(Table(*summary.summarise_sizes(ranges), folded=folded))
    if len(ranges.names) > 1:
        title, header, rows, notes = summary.summarise_overlaps(ranges)
        section.tables.append(Table(title, header, rows, [*notes, _ABOUT_OVERLAP], folded=folded))


def describe_decisions(section: Section, findings: Findings) -> None:
    require(len(findings.classes) > 1, "Every row has the same label, so there is no decision to draw.")
    columns = findings.plane if len(findings.plane) == 2 else None
    panel = partial(plot_decisions, findings.model, findings.X, findings.y, columns)
    section.pictures.append(Picture.of(panel, "The class that the model calls at each point of two columns"))
    if len(findings.columns.names) > 2:
        section.notes.append(
            "The decision map shows the call for a row that has only these two values. The accuracy above "
            "comes from all the columns."
        )


def describe_plan(section: Section, findings: Findings) -> None:
    plan = findings.plan
    if plan.too_small_to_tell:
        section.figure, section.caption = "Too few to tell", "how many more cases the classifier needs"
        section.say(plan.summary)
    else:
        section.figure = "Enough cases" if plan.can_stop else counted(sum(plan.more), "more case")
        section.caption = f"to come within {findings.regret:g} of the best possible rule"
        help_given = "would do little for" if plan.can_stop else "would improve"
        section.say(f"More cases {help_given} the classifier.", plan.summary)
    section.pictures.append(Picture.of(partial(plot_regret, plan), "Expected regret against sample size"))
    cases, *comparisons = plan.tables()
    section.tables += [
        Table(*cases, folded=plan.can_stop),
        *(Table(*table, folded=True) for table in comparisons),
    ]
    section.tables.append(Table("What the plan assumes", [], [], plan.notes, folded=True))
    section.notes.append(_ABOUT_PLAN)


def describe_growth(section: Section, findings: Findings) -> None:
    ranges = findings.ranges
    chances = {
        record.name: record.chance_outside
        for record in ranges.sufficiency
        if record.chance_outside is not None
    }
    if not chances:
        return
    worst = max(chances, key=chances.__getitem__)
    if not section.paragraphs:
        section.figure, section.caption = (
            f"Up to {share(chances[worst])}",
            "of new rows would fall outside their region",
        )
    section.say(
        f"A region grows whenever a new row falls outside it. That is most likely for “{worst}”, where about "
        f"{share(chances[worst])} of new rows would."
    )
    panel = partial(plot_growth, ranges, findings.growth)
    section.pictures.append(Picture.of(panel, "Each region's size against its number of rows"))
    table = summary.summarise_sufficiency(ranges, findings.growth)
    beside_picture = len(section.pictures) == 1 and not any(record.corrected for record in ranges.sufficiency)
    section.tables.append(Table(*table, narrow=beside_picture, folded=len(chances) > _MOST_CLASSES_OPEN))


def _percent(value: float) -> str:
    return f"{value:.1%}" if 0.9 < value < 1 else f"{value:.0%}"
