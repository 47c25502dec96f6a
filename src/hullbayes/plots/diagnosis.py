"""The ROC curve and the decision curve."""

from typing import TYPE_CHECKING

import numpy as np

from hullbayes.plots.canvas import (
    FAINT,
    MUTED,
    add_legend,
    colour,
    key,
    marker,
    prepare,
    prepare_shares,
    shown,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hullbayes.classifiers import Performance


def plot_roc(performance: "Performance", ax: "Axes | None" = None) -> "Axes":
    """The ROC curve of the positive class, or of each class against the rest, with the model's own calls.

    Parameters
    ----------
    performance
        What `evaluate` or `validate` returned.
    ax
        The Matplotlib axes to draw on. By default, a new figure's.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    ax = prepare_shares(ax, "ROC curve", "False positive rate (1 - specificity)", "Sensitivity")
    classes, labels = performance.classes, performance.labels
    drawn = [classes.index(performance.positive)] if len(classes) == 2 else np.unique(labels).tolist()
    ax.axline((0, 0), slope=1, color=MUTED, linestyle="--", linewidth=1)
    for index in drawn:
        ax.plot(*performance.roc_curve(classes[index])[:2], color=colour(index), linewidth=1.8)
        called, is_case = performance.predicted == index, labels == index
        rates = [(called & side).sum() / (side.sum() or np.nan) for side in (~is_case, is_case)]
        ax.plot(*rates, color=colour(index), marker=marker(index), markersize=8, mec="white", zorder=5)
    note = f"{'AUC' if len(classes) == 2 else 'Mean AUC'} {performance.auc}. Marks are the model's calls."
    add_legend(ax, [key(index, linestyle="-") for index in drawn], [classes[index] for index in drawn], note)
    return ax


def plot_net_benefit(performance: "Performance", ax: "Axes | None" = None) -> "Axes":
    """The decision curve: the net benefit of acting on the model, beside acting on all rows or on none.

    Parameters
    ----------
    performance
        What `evaluate` or `validate` returned.
    ax
        The Matplotlib axes to draw on. By default, a new figure's.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    curve = performance.decision_curve()
    ax = prepare(
        ax, "Decision curve", f"Threshold probability of {shown(performance.positive, 25)}", "Net benefit"
    )
    lines = ax.plot(curve.thresholds, curve.model, color=colour(0), linewidth=2)
    lines += ax.plot(curve.thresholds, curve.all, color=MUTED, linestyle="--", linewidth=1.2)
    lines.append(ax.axhline(0, color=MUTED, linestyle=":", linewidth=1.2))
    top = np.fmax.reduce([*curve.model, *curve.all, 1e-3])
    ax.set(xlim=(0, 1), ylim=(-0.15 * top, 1.1 * top), axisbelow=True)
    ax.grid(color=FAINT)
    ax.xaxis.set_major_formatter("{x:.0%}")
    note = "At each threshold, the highest line is the best policy."
    add_legend(ax, lines, [f"{performance.name} model", "act on all", "act on none"], note)
    return ax
