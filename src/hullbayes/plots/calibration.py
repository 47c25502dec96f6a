"""Whether stated probabilities come true as often as they say."""

from typing import TYPE_CHECKING

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.classifiers.evaluation.sample import share_bounds
from hullbayes.plots.canvas import MUTED, add_legend, colour, key, marker, prepare_shares

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hullbayes.classifiers import Performance

_COARSE_EDGES = np.array([0.05, 0.35, 0.65, 0.95])
_FINE_EDGES = np.array([0.02, *np.arange(1, 10) / 10, 0.98])
_DOUBTFUL_FOR_FINE_BINS = 400


def plot_calibration(evaluation: "Performance", ax: "Axes | None" = None) -> "Axes":
    """Held-out probabilities against how often they came true, with 90% intervals.

    With two classes, the probabilities are those of the positive one. With more, all are pooled.

    Parameters
    ----------
    evaluation
        What `evaluate` or `validate` returned.
    ax
        The Matplotlib axes to draw on. By default, a new figure's.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    labels, n_classes = evaluation.labels, len(evaluation.classes)
    chosen = [evaluation.classes.index(evaluation.positive)] if n_classes == 2 else list(range(n_classes))
    event = evaluation.classes[chosen[0]] if n_classes == 2 else "a class"
    # The probabilities describe the population of the priors, so the rows are weighted to match it.
    weights = evaluation.sample.weights.repeat(len(chosen))
    stated, true = evaluation.probabilities[:, chosen].ravel(), (labels[:, None] == chosen).ravel()
    mean, frequency, low, high = _reliability(stated, true, weights)

    ax = prepare_shares(ax, "Calibration", f"Stated probability of {event}", "How often it came true")
    diagonal = ax.axline((0, 0), slope=1, color=MUTED, linestyle="--", linewidth=1)
    ax.vlines(mean, low, high, color=colour(0), alpha=0.35, linewidth=3)
    ax.plot(mean, frequency, color=colour(0), marker=marker(0), markersize=7, linestyle="none")
    note = "Rows were held out of the fit. Bars are 90% intervals."
    add_legend(ax, [key(0), diagonal], [f"{evaluation.name} model", "perfect"], note)
    return ax


def _reliability(stated: FloatArray, true: FloatArray, weights: FloatArray) -> list[FloatArray]:
    """For each bin, the mean probability, the frequency, and its Clopper-Pearson interval."""
    n_doubtful = ((stated > _COARSE_EDGES[0]) & (stated < _COARSE_EDGES[-1])).sum()
    bins = np.digitize(stated, _FINE_EDGES if n_doubtful > _DOUBTFUL_FOR_FINE_BINS else _COARSE_EDGES)
    sums = np.array([np.bincount(bins, weights * term) for term in (1, stated, true, weights)])
    total, stated_total, true_total, squares = sums[:, sums[0] > 0]
    frequency = (true_total / total).clip(0, 1)
    return [stated_total / total, frequency, *share_bounds(frequency, total**2 / squares, tail=0.05)]
