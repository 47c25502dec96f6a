"""`hullbayes evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hullbayes.cli.models import ModelOptions
from hullbayes.cli.options import ColumnOptions, DecisionOptions, FileOptions, Group, Json, Label, Table
from hullbayes.cli.printing import print_json, print_table, say
from hullbayes.cli.reading import read_data, subjects_of


def command(
    table: Table,
    label: Label,
    columns: ColumnOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    file: FileOptions,
    group: Group = None,
    folds: Annotated[int, typer.Option(min=2, max=100, metavar="N", help="The number of folds.")] = 5,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the calibration and the gaps (.png, .svg, .pdf)."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Cross-validate our models beside an imputer with LDA, and boosting."""
    from hullbayes.classifiers import evaluate

    if plot:
        from hullbayes import plots

        plots.check_plot_path(plot, inputs=[table])
    data = read_data(
        table, label, columns, file, numeric_only=model.numeric_only, extra=[group] if group else []
    )
    evaluation = evaluate(
        data.features,
        data.labels,
        model.build(data, decision),
        groups=subjects_of(data),
        folds=folds,
        seed=model.seed,
    )
    if as_json:
        print_json(evaluation.to_dict())
    else:
        for title, header, rows in evaluation.tables():
            print_table(header, rows, title)
            say()
        say(evaluation.verdict)
    if plot:
        gaps = partial(plots.plot_gaps, data.features, data.labels)
        plots.save_plot(plot, partial(plots.plot_calibration, evaluation), gaps)
