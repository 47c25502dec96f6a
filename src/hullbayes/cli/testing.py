"""What the commands that test a model share: their options, and their plots."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.cli.options import option
from hullbayes.errors import InputError

if TYPE_CHECKING:
    from hullbayes.classifiers import Performance
    from hullbayes.plots.files import Panel

Folds = Annotated[str | None, option("N", "The number of folds, or loo to leave out each row in turn.")]
Positive = Annotated[
    str | None,
    option("CLASS", "Of two classes, the one that sensitivity refers to. By default, yes, 1 or the rarer."),
]
CurvesPlot = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Draw the calibration, ROC and decision curves: .png, .svg or .pdf."),
]


def parse_folds(text: str) -> Any:
    """The number of folds, or "loo"."""
    if not (text.isdecimal() or text.lower() == "loo"):
        raise InputError(f"Cannot read --folds {text!r}. Give a number such as 10, or loo.")
    return int(text) if text.isdecimal() else "loo"


def draw_curves(path: Path, performance: "Performance", *others: "Panel") -> None:
    """Save the calibration and ROC curves, the decision curve if there are two classes, and other panels."""
    from hullbayes import plots

    curves: list[Any] = [plots.plot_calibration, plots.plot_roc]
    if len(performance.classes) == 2:
        curves.append(plots.plot_net_benefit)
    panels: list[Panel] = [*(partial(curve, performance) for curve in curves), *others]
    plots.save_plot(path, *panels, per_row=2 if len(panels) == 4 else None)
