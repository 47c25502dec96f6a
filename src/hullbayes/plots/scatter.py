"""Rows and hulls in the plane of two columns, with incomplete rows on the margins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.phrases import counted
from hullbayes._support.seeds import private_rng
from hullbayes.data.dataset import Dataset
from hullbayes.data.labels import class_codes
from hullbayes.data.matching import encode
from hullbayes.data.scales import column_quantiles
from hullbayes.data.schema import column_positions
from hullbayes.errors import InputError, require
from hullbayes.geometry import Hull
from hullbayes.plots.canvas import FAINT, colour, marker

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from hullbayes.classifiers import Classifier

_MOST_POINTS = 20_000
_MOST_VECTOR_POINTS = 1000
_PADDING, _MARGIN = 0.06, 0.07  # As shares of the data's span.
_EXTREME_SHARE, _FEWEST_TO_TRIM = 0.03, 5
_FARTHEST_DRAWN = 1.5  # From the classes' bulk, in multiples of its span.


def two_positions(columns: Sequence[str | int], names: Sequence[str]) -> list[int]:
    """Where two columns, given by name or position, are among `names`."""
    positions = column_positions(names, columns)
    if len(positions) != 2 or positions[0] == positions[1]:
        raise InputError(f"A map needs two different columns, but got {list(columns)}.")
    return positions


def as_seen_by(model: "Classifier", X: Any, y: Any) -> Dataset:
    """Labelled rows in a fitted model's columns and classes."""
    require(hasattr(model, "rule_"), "This plot needs one of hullbayes's classifiers, already fitted.")
    rule = model.rule_
    if isinstance(X, Dataset):
        return X
    rows, labels = encode(rule.schema, X), class_codes(y, rule.classes)
    require(len(labels) == len(rows), f"X has {len(rows)} rows but y has {len(labels)}. They must match.")
    unknown = np.unique(np.asarray(y)[labels < 0])[:3].tolist()
    require(not unknown, f"y holds {unknown}, which the model was not fitted on. Leave those rows out.")
    return Dataset(rule.schema, rows, labels, rule.classes)


def frame_around(points: FloatArray, classes: Sequence[FloatArray] = ()) -> FloatArray:
    """The lower and upper corners (2, 2) of a box a little wider than the observed values.

    Given each class's rows, it leaves out points so far from the bulk of all that they would flatten a map.
    """
    if classes := [rows for rows in classes if len(rows)]:
        bulks = np.vstack([_bulk(rows) for rows in classes])
        low, high = np.fmin.reduce(bulks), np.fmax.reduce(bulks)
        reach = np.where(high > low, _FARTHEST_DRAWN * (high - low), np.inf)
        points = np.where((points < low - reach) | (points > high + reach), np.nan, points)
    corners = np.nan_to_num([bound.reduce(points, axis=0, initial=np.nan) for bound in (np.fmin, np.fmax)])
    span = corners[1] - corners[0]
    return corners + np.outer([-_PADDING, _PADDING], np.where(span > 0, span, 10))


def _bulk(rows: FloatArray) -> FloatArray:
    """The corners of a box around one class, without its few most extreme values."""
    n_values = np.count_nonzero(rows == rows, axis=0)
    trimmed = np.maximum(1 / np.maximum(n_values - 1, 1), _EXTREME_SHARE) * (n_values >= _FEWEST_TO_TRIM)
    return column_quantiles(rows, np.array([trimmed, 1 - trimmed]))


def draw_outline(ax: "Axes", outline: FloatArray, index: int, opacity: float, linestyle: str = "-") -> None:
    """One class's polygon; a flat one shows as a line."""
    ax.fill(*outline.T, facecolor=colour(index), alpha=opacity, linewidth=0, zorder=2)
    closed = np.vstack([outline, outline[:1]])
    ax.plot(*closed.T, color=colour(index), linewidth=1.3, linestyle=linestyle, zorder=4)


def draw_hulls(ax: "Axes", classes: Sequence[FloatArray]) -> None:
    """The outline of each class's complete (n, 2) rows."""
    for index, rows in enumerate(classes):
        if len(complete := rows[~np.isnan(rows).any(axis=1)]):
            draw_outline(ax, Hull(complete).outline(), index, opacity=0)


def draw_rows(ax: "Axes", classes: Sequence[FloatArray], frame: FloatArray) -> list[str]:
    """Draw each class's (n, 2) rows within the frame, and return notes on those that are not points.

    A row with one of its two values is a tick in a margin, which has one lane per class.
    """
    everything = np.vstack(classes)
    gaps = np.isnan(everything)
    has_margin = [(gaps[:, axis] & ~gaps[:, 1 - axis]).any() for axis in (0, 1)]
    edge = frame[0] - _MARGIN * (frame[1] - frame[0]) * has_margin
    if has_margin[0]:
        ax.axvspan(edge[0], frame[0, 0], facecolor=FAINT, linewidth=0)
    if has_margin[1]:
        ax.axhspan(edge[1], frame[0, 1], facecolor=FAINT, linewidth=0)

    n_drawn = min(len(gaps), _MOST_POINTS)
    area = float(np.clip(350 / np.sqrt(n_drawn + 1), 3, 26))
    rng = private_rng(0)
    for index, rows in enumerate(classes):
        style: dict[str, Any] = {
            "color": colour(index),
            "zorder": 3,
            "rasterized": n_drawn > _MOST_VECTOR_POINTS,
        }
        if len(rows) > (most := max(len(rows) * n_drawn // max(len(gaps), 1), 50)):
            rows = rows[rng.choice(len(rows), most, replace=False)]
        rows = rows[~_outside(rows, frame)]
        lacks = np.isnan(rows)
        points = rows[~lacks.any(axis=1)]
        ax.scatter(
            points[:, 0], points[:, 1], s=area, marker=marker(index), alpha=0.75, linewidths=0, **style
        )
        lane = edge + (frame[0] - edge) * (index + 0.7) / (len(classes) + 0.4)
        for axis, tick in enumerate("_|"):
            partial = rows[lacks[:, axis] & ~lacks[:, 1 - axis]]
            if len(partial):
                partial[:, axis] = lane[axis]
                ax.scatter(partial[:, 0], partial[:, 1], s=30, marker=tick, linewidths=1.1, **style)
    ax.set(xlim=(edge[0], frame[1, 0]), ylim=(edge[1], frame[1, 1]))
    for scale, (low, high), shaded in zip([ax.xaxis, ax.yaxis], frame.T, has_margin, strict=True):
        ticks = scale.get_majorticklocs()
        if shaded and (ticks < low).any():  # A number beside the margin would read as the missing value.
            scale.set_ticks(ticks[(ticks >= low) & (ticks <= high)])

    notes = ["Ticks in a grey margin have only one of the two values."] if any(has_margin) else []
    if n_empty := int(gaps.all(axis=1).sum()):
        notes.append(f"{counted(n_empty, 'row has', 'rows have')} neither value.")
    if n_outside := int(_outside(everything, frame).sum()):
        notes.append(f"{counted(n_outside, 'row lies', 'rows lie')} far outside the frame.")
    if n_drawn < len(gaps):
        notes.append(f"About {n_drawn:,} of {len(gaps):,} rows are drawn.")
    return notes


def _outside(rows: FloatArray, frame: FloatArray) -> BoolArray:
    return ((rows < frame[0]) | (rows > frame[1])).any(axis=1)
