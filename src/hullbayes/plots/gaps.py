"""Which columns go missing together, and in which classes."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.phrases import counted
from hullbayes.data.dataset import Dataset
from hullbayes.data.patterns import group_by_pattern
from hullbayes.plots.canvas import FAINT, INK, MUTED, add_legend, colour, key, label_categories, prepare

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_PATTERNS, _MOST_COLUMNS = 10, 14
_OBSERVED = "#c5cdd4"
_BAR_HEIGHT = 0.4  # As a share of the plot.


def plot_gaps(X: Any, y: Any = None, ax: "Axes | None" = None) -> "Axes":
    """The commonest patterns of gaps: which columns each lacks, and its number of rows.

    With labels `y`, the bar above each pattern shows how its rows divide among the classes.

    Parameters
    ----------
    X, y
        The rows and, optionally, their labels.
    ax
        The Matplotlib axes to draw on. By default, a new figure's.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    has_labels = y is not None or isinstance(X, Dataset)
    dataset = Dataset.of(X, y if has_labels else np.zeros(len(X), int))
    classes, observed = dataset.classes, dataset.rows.measured
    patterns = sorted(group_by_pattern(observed), key=lambda pattern: -len(pattern[1]))
    drawn = patterns[:_MOST_PATTERNS]
    never_lacking = np.all([mask for mask, _ in drawn], axis=0)
    columns = np.sort(np.lexsort([observed.sum(axis=0), never_lacking])[:_MOST_COLUMNS])
    ax = prepare(ax, "Patterns of gaps", "Rows with this pattern")

    lacking = ~np.array([mask[columns] for mask, _ in drawn])
    ax.plot(*np.nonzero(~lacking), "o", color=_OBSERVED, markersize=7, markeredgewidth=0)
    ax.plot(*np.nonzero(lacking), "X", color=INK, markersize=8, markeredgewidth=0)
    for stripe in range(0, len(columns), 2):
        ax.axhspan(stripe - 0.5, stripe + 0.5, color=FAINT, alpha=0.6, linewidth=0, zorder=0)

    names = [dataset.schema.names[column] for column in columns]
    label_categories(ax.yaxis, names)
    label_categories(ax.xaxis, [_short_count(len(rows)) for _, rows in drawn])
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.set(xlim=(-0.6, max(len(drawn), 3) - 0.4), ylim=(len(columns) - 0.5, -0.5))

    keys, labels = [key(0, color=INK, marker="X"), key(0, color=_OBSERVED)], ["missing", "observed"]
    if has_labels:
        counts = np.array([np.bincount(dataset.labels[rows], minlength=len(classes)) for _, rows in drawn])
        _draw_class_shares(ax, counts / counts.sum(axis=1, keepdims=True), len(columns))
        keys += [key(index, marker="s") for index in range(len(classes))]
        labels += list(map(str, classes))
    notes = ["No value is missing."] if observed.all() else []
    if len(patterns) > len(drawn):
        others = sum(len(rows) for _, rows in patterns[len(drawn) :])
        rarer = counted(len(patterns) - len(drawn), "rarer pattern")
        notes.append(f"Not drawn: {rarer}, in {counted(others, 'row')}.")
    if len(columns) < observed.shape[1]:
        notes.append(f"{len(columns)} of {observed.shape[1]:,} columns are drawn.")
    add_legend(ax, keys, labels, *notes, side="right")  # Long column names leave the axes narrow.
    return ax


def _draw_class_shares(ax: "Axes", shares: FloatArray, n_columns: int) -> None:
    """Stacked bars above the matrix, whose first row is at 0 on an axis that runs downwards."""
    height, base = n_columns * _BAR_HEIGHT / (1 - _BAR_HEIGHT), -0.5 - 0.04 * n_columns
    starts = base - height * (shares.cumsum(axis=1) - shares)
    for index, (share, start) in enumerate(zip(shares.T, starts.T, strict=True)):
        ax.bar(range(len(share)), -height * share, 0.62, start, color=colour(index), ec="white", lw=0.6)
    beside: dict[str, Any] = {
        "transform": ax.get_yaxis_transform(),
        "ha": "right",
        "va": "center",
        "fontsize": 9,
    }
    ax.text(-0.015, base - height / 2, "Share of\neach class", color=MUTED, **beside)
    ax.set_ylim(top=base - height * 1.02)


def _short_count(count: int) -> str:
    return str(count) if count < 10_000 else f"{count / 1000:.0f}k"
