"""`hullbayes discriminant`: a linear function to write in a field guide."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from hullbayes.cli.options import ColumnOptions, DecisionOptions, FileOptions, Group, Json, Label, Seed, Table
from hullbayes.cli.printing import print_json, say
from hullbayes.cli.reading import read_data
from hullbayes.cli.testing import Folds, parse_folds


def command(
    table: Table,
    label: Label,
    columns: ColumnOptions,
    decision: DecisionOptions,
    file: FileOptions,
    best: Annotated[
        int | None, typer.Option(min=1, metavar="K", help="Use only the best K columns. By default, all.")
    ] = None,
    group: Group = None,
    folds: Folds = None,
    seed: Seed = 0,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the canonical variates: .png, .svg or .pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Print a linear discriminant function that can be worked by hand.

    Its held-out accuracy allows for having chosen the columns.
    """
    from hullbayes import discriminant, plots

    n_folds = None if folds is None else parse_folds(folds)
    if plot:
        plots.check_plot_path(plot, inputs=[table])
    data = read_data(table, label, columns, file, kinds=["numeric"], group=group)
    priors, costs = decision.priors(data.classes), decision.costs(data.classes)
    found = discriminant(
        data.dataset, None, best, priors=priors, costs=costs, folds=n_folds, random_state=seed
    )
    print_json(found) if as_json else say(*found.parts())
    if plot:
        chosen = data.dataset.columns([data.dataset.schema.names.index(name) for name in found.columns])
        plots.save_plot(plot, partial(plots.plot_variates, found.model, chosen))
