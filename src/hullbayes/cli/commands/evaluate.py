"""`hullbayes evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hullbayes.cli.models import ModelOptions
from hullbayes.cli.options import ColumnOptions, DecisionOptions, FileOptions, Json, Label, Table
from hullbayes.cli.printing import print_json, print_table, say
from hullbayes.cli.reading import read_data
from hullbayes.errors import InputError


def command(
    table: Table,
    label: Label,
    columns: ColumnOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    file: FileOptions,
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="A column naming the subject, whose rows then share a fold."),
    ] = None,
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

        plots.check_plot_path(plot)
    data = read_data(table, label, columns, file, extra=[group] if group else [])
    groups = next(iter(data.extra.values()), None)
    if groups is not None and (groups == "").any():
        raise InputError(
            f"{data.source}, row {data.row_numbers[groups == ''][0]}: {group!r} is empty. "
            "Give every row its subject, or leave --group out."
        )
    evaluation = evaluate(
        data.features, data.labels, model.build(data, decision), groups=groups, folds=folds, seed=model.seed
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
