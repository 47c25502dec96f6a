"""Groups' hulls, and their size against sample size."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from hullbayes.geometry import Hull
from hullbayes.plots.canvas import FAINT, add_legend, colour, key, label_categories, marker, prepare, shown
from hullbayes.plots.scatter import draw_outline, draw_rows, frame_around, two_positions
from hullbayes.ranges import Growth, Ranges

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")
_MOST_BANDS = 8
_LONGEST_LABEL = 41
_MAP_SHAPE = np.array([1.25, 1])


def plot_ranges(
    ranges: Ranges, columns: Sequence[str | int] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Each group's rows and hulls, seen in two `columns`: by default the first two.

    Rows with one of the two values are ticks in the margins. Smaller percentages have broken outlines.
    """
    if len(ranges.columns) == 1:
        return _plot_intervals(ranges, ax)
    plane = two_positions(columns or (0, 1), ranges.columns)
    names = list(ranges.columns)
    if ranges.projection is not None:
        names[:2] = f"{names[0]} (km east of the centre)", f"{names[1]} (km north of the centre)"
    styles = dict(zip(ranges.percents[::-1], cycle(_LINE_STYLES)))
    ax = prepare(ax, _title(ranges), names[plane[0]], names[plane[1]])

    corners = []
    for region in ranges.regions:
        if region.hull is not None:
            corners.append(outline := Hull(region.hull.vertices[:, plane]).outline())
            draw_outline(ax, outline, ranges.names.index(region.name), 0.12, styles[region.percent])
    rows = [np.vstack([group.points, group.incomplete])[:, plane] for group in ranges.groups.values()]
    frame = frame_around(np.vstack([np.empty((0, 2)), *rows, *corners]))
    if ranges.projection is not None and sorted(plane) == [0, 1]:
        half_spans = (np.ptp(frame, axis=0) / _MAP_SHAPE).max() * _MAP_SHAPE / 2
        frame = frame.mean(axis=0) + np.outer([-1, 1], half_spans)
        ax.set_aspect("equal")
    notes = draw_rows(ax, rows or [np.empty((0, 2))], frame)
    if len(names) > 2:
        notes.insert(0, f"These are the shadows of hulls in {len(names)} dimensions.")
    if len(styles) > 1:
        notes.append(f"Outlines: {', '.join(f'{percent:g}% {style}' for percent, style in styles.items())}.")
    add_legend(ax, [key(index) for index in range(len(ranges.names))], ranges.names, *notes)
    return ax


def plot_growth(ranges: Ranges, growth: Sequence[Growth] | None = None, ax: "Axes | None" = None) -> "Axes":
    """Size against sample size at the largest percentage. `growth` defaults to `ranges.growth()`."""
    growth = ranges.growth() if growth is None else growth
    percent = ranges.percents[-1]
    size = ranges.measure.capitalize() if percent == 100 else f"{percent:g}% {ranges.measure}"
    unit = f" ({ranges.unit})" if len(ranges.unit) + len(size) <= _LONGEST_LABEL else ""
    ax = prepare(ax, "Size against sample size", "Rows drawn at random", size + unit)
    drawn, has_bands = [], len(ranges.names) <= _MOST_BANDS
    for index, name in enumerate(ranges.names):
        curve = [record[2:] for record in growth if (record.name, record.percent) == (name, percent)]
        if curve:
            rows, volumes, low, high = np.transpose(curve)
            if has_bands:
                ax.fill_between(rows, low, high, color=colour(index), alpha=0.14, linewidth=0)
            ax.plot(rows, volumes, color=colour(index), marker=marker(index), markevery=[-1], linewidth=1.8)
            drawn.append(index)
    ax.set(xlim=(0, None), ylim=(0, None), axisbelow=True)
    ax.locator_params(axis="x", integer=True)
    ax.grid(axis="y", color=FAINT)
    note = "A climbing curve needs more rows." + " Bands: 80% of draws." * has_bands
    add_legend(
        ax,
        [key(index, linestyle="-") for index in drawn],
        [ranges.names[index] for index in drawn],
        note if drawn else "Every group is flat, so none has a size.",
        *([] if unit else [shown(f"Unit: {ranges.unit}", 59)]),
    )
    return ax


def _title(ranges: Ranges) -> str:
    only = ranges.percents[0] if len(ranges.percents) == 1 else 100
    return "Ranges" if only == 100 else f"{only:g}% ranges"


def _plot_intervals(ranges: Ranges, ax: "Axes | None") -> "Axes":
    ax = prepare(ax, _title(ranges), ranges.columns[0])
    for region in ranges.regions:
        if region.hull is not None:
            index, ends = ranges.names.index(region.name), region.hull.vertices[:, 0]
            ax.barh(index, np.ptp(ends), left=ends.min(), height=0.5, color=colour(index), alpha=0.2)
    for index, group in enumerate(ranges.groups.values()):
        values = np.unique(group.points)
        ax.plot(values, np.full(len(values), index), "|", color=colour(index), markersize=12, rasterized=True)
    ax.use_sticky_edges = False
    label_categories(ax.yaxis, ranges.names)
    ax.invert_yaxis()
    return ax
