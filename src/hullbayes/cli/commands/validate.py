"""`hullbayes validate`: score a saved model on another labelled table."""

from typing import Annotated

from hullbayes._support.phrases import counted
from hullbayes.cli.options import (
    Absent,
    AllowOffScale,
    DecisionOptions,
    FileOptions,
    Json,
    Label,
    ModelFile,
    Table,
    class_named,
    option,
)
from hullbayes.cli.printing import print_json, say, tell
from hullbayes.cli.testing import CurvesPlot, Positive, draw_curves
from hullbayes.errors import require


def command(
    model: ModelFile,
    table: Table,
    label: Label,
    file: FileOptions,
    prior: Annotated[
        list[str] | None,
        option("CLASS=P", "A class's prevalence, for the predictive values. By default, as given to fit."),
    ] = None,
    positive: Positive = None,
    group: Annotated[
        str | None, option("COLUMN", "A column naming the subject, whose rows then count as one.")
    ] = None,
    absent: Absent = None,
    allow_off_scale: AllowOffScale = False,
    plot: CurvesPlot = None,
    as_json: Json = False,
) -> None:
    """Score a saved model on another labelled table, without refitting it.

    Gives the accuracy, AUC, sensitivity, specificity and calibration, each with its interval.
    """
    from hullbayes import load, plots, validate
    from hullbayes.cli.new_rows import read_new_rows

    if plot:
        plots.check_plot_path(plot, inputs=[model, table])
    fitted = load(model)
    classes = [str(name) for name in fitted.rule_.classes]
    new = read_new_rows(
        table,
        fitted.rule_.schema,
        file.conventions(),
        label=label,
        others=[group] if group else [],
        classes=classes,
        absent=absent,
        allow_off_scale=allow_off_scale,
    )
    position = new.table.position(label)
    require(
        position in new.unused, f"{label!r} is one of the model's own columns, so it cannot be the label."
    )
    labels = new.text(position, classes)
    require((labelled := labels != "").any(), f"{new.table.name}: the label column {label!r} is empty.")
    if not labelled.all():
        tell(f"Left out {counted(int((~labelled).sum()), 'row')} with no label in {label!r}.")
    subjects = None if group is None else new.text(new.table.position(group))[labelled]
    require(
        subjects is None or (subjects != "").all(),
        f"{new.table.name}: {group!r} has empty cells. Give every row its subject, or leave --group out.",
    )
    performance = validate(
        fitted,
        new.rows[labelled],
        labels[labelled],
        priors=DecisionOptions(prior).priors(classes),
        groups=subjects,
        positive=positive and class_named(positive, classes, "--positive"),
    )
    print_json(performance) if as_json else say(*performance.parts())
    if plot:
        draw_curves(plot, performance)
