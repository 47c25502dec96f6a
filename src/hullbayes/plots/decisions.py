"""What a fitted classifier decides across the plane of two columns."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.seeds import private_rng
from hullbayes.data.rows import Rows
from hullbayes.decision import decide
from hullbayes.inspection.separation import separating_columns
from hullbayes.plots.canvas import add_legend, colour, key, label_categories, prepare
from hullbayes.plots.scatter import as_seen_by, draw_hulls, draw_rows, frame_around, two_positions
from hullbayes.ranges.columns import find_degree_columns

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hullbayes.classifiers.base import Classifier
    from hullbayes.classifiers.rule import Rule

_GRID_STEPS, _PIXELS = 90, 540
_ATYPICAL = 0.01
_TYPICAL_OPACITY, _ATYPICAL_OPACITY = 0.22, 0.07
_JITTER = 0.3


def plot_decisions(
    model: "Classifier", X: Any, y: Any, columns: Sequence[str | int] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """The class that the model calls when it knows only two `columns`, under the rows and their hulls.

    The other columns are integrated out. By default the two that best separate the classes are drawn.
    Rows with one of the two values are ticks in the margins. The map is pale where a row would be
    unlike every class. Either column may be categorical, and a model of one column gets a strip.

    Parameters
    ----------
    model
        A fitted classifier.
    X, y
        The rows and their labels.
    columns
        The names or positions of the two axes.
    ax
        The Matplotlib axes to draw on. By default, a new figure's.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    dataset, rule = as_seen_by(model, X, y), model.rule_
    names, levels, values, labels = rule.schema.names, rule.schema.levels, dataset.values, dataset.labels
    plane = (
        two_positions(columns, names) if columns is not None and len(columns) else separating_columns(dataset)
    )

    ax = prepare(ax, "Decision map", *(names[column] for column in plane))
    points = np.zeros((len(values), 2))
    points[:, : len(plane)] = values[:, plane]
    wrapped = _wrapped_longitude(points, [names[column] for column in plane])
    points[:, wrapped] %= 360
    frame = frame_around(points, [points[labels == index] for index in range(len(rule.classes))])
    # A model of one column is drawn as if a second column had a single, nameless level.
    axis_levels = [*(levels[column] for column in plane), ("",)][:2]
    for side, (axis, categories) in enumerate(zip([ax.xaxis, ax.yaxis], axis_levels, strict=True)):
        if categories:
            points[:, side] += private_rng(side).uniform(-_JITTER, _JITTER, len(points))
            frame[:, side] = -0.5, len(categories) - 0.5
            label_categories(
                axis, categories, width=max(5, min(23, 56 // len(categories))) if side == 0 else 23
            )

    picture = _decision_picture(rule, plane, frame, [len(categories) for categories in axis_levels], wrapped)
    (left, bottom), (right, top) = frame
    ax.imshow(picture, extent=(left, right, bottom, top), origin="lower", aspect="auto", zorder=0)
    rows = [points[labels == index] for index in range(len(rule.classes))]
    if not any(axis_levels):
        draw_hulls(ax, rows)
    notes = ["Shading is the class called; pale is unlike every class.", *draw_rows(ax, rows, frame)]
    add_legend(ax, [key(index) for index in range(len(rows))], rule.classes, *notes)
    return ax


def _wrapped_longitude(points: FloatArray, names: Sequence[str]) -> list[int]:
    """The axis, if any, whose longitudes lie either side of 180 degrees and are whole only from 0 to 360."""
    if (place := find_degree_columns(names)) is None:
        return []
    longitudes = points[~np.isnan(points[:, place[0]]), place[0]]
    straddles = longitudes.size and np.ptp(longitudes % 360) < 180 < np.ptp(longitudes) <= 360
    return [place[0]] if straddles else []


def _decision_picture(
    rule: "Rule", plane: Sequence[int], frame: FloatArray, n_levels: list[int], wrapped: list[int]
) -> FloatArray:
    """An RGB image of the frame. The model is asked on a coarse grid, and its answers are interpolated."""
    from matplotlib.colors import to_rgb
    from scipy.ndimage import gaussian_filter, maximum_filter, minimum_filter

    steps = [
        np.arange(count, dtype=float) if count else np.linspace(low, high, _GRID_STEPS)
        for (low, high), count in zip(frame.T, n_levels, strict=True)
    ]
    grid = np.stack(np.meshgrid(*steps), axis=-1)
    grid[..., wrapped] = (grid[..., wrapped] + 180) % 360 - 180
    queries = np.full((grid.size // 2, len(rule.schema.names)), np.nan)
    queries[:, plane] = grid.reshape(-1, 2)[:, : len(plane)]
    absent = np.isnan(queries[0])
    across, up = (_interpolation(len(step), bool(count)) for step, count in zip(steps, n_levels, strict=True))

    probabilities = rule.probabilities(Rows(queries, absent))
    called = np.unique(decide(probabilities, rule.costs))
    expected_costs = (probabilities @ rule.costs[:, called]).T.reshape(-1, *grid.shape[:2])
    cheapest = called[(up @ expected_costs @ across.T).argmin(axis=0)]
    log_typicality = np.log(rule.overall_typicality(Rows(queries, absent)) + 1e-4).reshape(grid.shape[:2])
    # Typicality is a rank and moves in steps, which would leave a ragged edge.
    smooth = gaussian_filter(
        log_typicality, sigma=[float(not count) for count in n_levels[::-1]], mode="nearest"
    )
    typical = up @ smooth @ across.T > np.log(_ATYPICAL)
    colours = np.array([to_rgb(colour(index)) for index in range(len(rule.classes))])
    opacity = np.where(typical, _TYPICAL_OPACITY, _ATYPICAL_OPACITY)
    # A white line parts classes whose tints are alike.
    opacity[maximum_filter(cheapest, 3) != minimum_filter(cheapest, 3)] = 0
    return 1 - (1 - colours[cheapest]) * opacity[..., None]


def _interpolation(n_steps: int, is_categorical: bool) -> FloatArray:
    """The (pixels, steps) weights: linear between numbers, and constant within a category."""
    centres = (np.arange(_PIXELS) + 0.5) / _PIXELS
    positions = np.floor(centres * n_steps) if is_categorical else centres * (n_steps - 1)
    return (1 - np.abs(positions[:, None] - np.arange(n_steps))).clip(0)
