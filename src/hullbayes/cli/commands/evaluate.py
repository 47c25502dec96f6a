"""`hullbayes evaluate`: cross-validate a model beside its rivals."""

from functools import partial
from typing import Annotated

import typer

from hullbayes.cli.models import ModelOptions
from hullbayes.cli.options import (
    ColumnOptions,
    DecisionOptions,
    FileOptions,
    Group,
    Json,
    Label,
    Table,
    class_named,
)
from hullbayes.cli.printing import print_json, say
from hullbayes.cli.reading import read_data
from hullbayes.cli.testing import CurvesPlot, Folds, Positive, draw_curves, parse_folds


def command(
    table: Table,
    label: Label,
    columns: ColumnOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    file: FileOptions,
    group: Group = None,
    folds: Folds = "5",
    positive: Positive = None,
    rank_columns: Annotated[
        bool, typer.Option("--rank-columns", help="Also rank the columns by what each does for the model.")
    ] = False,
    plot: CurvesPlot = None,
    as_json: Json = False,
) -> None:
    """Cross-validate our models beside an imputer with LDA, and boosting.

    Gives the accuracy, AUC, sensitivity, specificity and calibration, each with its interval.
    """
    from hullbayes import inspection, plots

    n_folds = parse_folds(folds or "")
    if plot:
        plots.check_plot_path(plot, inputs=[table])
    data = read_data(table, label, columns, file, numeric_only=model.numeric_only, group=group)
    classifier = model.build(data, decision)
    positive = positive and class_named(positive, data.classes, "--positive")
    evaluation = inspection.evaluate(
        data.dataset, None, classifier, folds=n_folds, seed=model.seed, positive=positive
    )
    ranking = None
    if rank_columns:
        ranking = inspection.rank_columns(
            data.dataset, None, classifier, folds=n_folds, random_state=model.seed
        )
    if as_json:
        print_json(evaluation.to_dict() | ({"ranking": ranking.gains} if ranking else {}))
    else:
        say(*evaluation.parts(), *(ranking.parts() if ranking else []))
    if plot:
        gaps = [] if data.dataset.rows.measured.all() else [partial(plots.plot_gaps, data.dataset)]
        draw_curves(plot, evaluation, *gaps)
