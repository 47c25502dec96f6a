"""Groups' regions, and their size against sample size."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes import results
from hullbayes._support.arrays import FloatArray
from hullbayes.plots.canvas import (
    FAINT,
    INK,
    add_legend,
    colour,
    key,
    label_categories,
    marker,
    prepare,
    shown,
)
from hullbayes.plots.scatter import draw_rows, frame_around, two_positions
from hullbayes.ranges import Growth, Ranges
from hullbayes.ranges.group import label_text
from hullbayes.ranges.shapes.base import Shape
from hullbayes.ranges.summary import is_standard_ellipse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINE_STYLES = ("solid", "dashed", "dotted", "dashdot")
_MOST_BANDS = 8
_LONGEST_LABEL = 41
_MAP_SHAPE = np.array([1.25, 1])
_SCALE_SHARE = 0.3  # Of the map's width, at most.
_WIDEST_TO_SCALE_METRES = 1e7  # No one scale holds across a wider map.
_NO_ROWS = np.empty((0, 2))


def plot_ranges(
    ranges: Ranges, columns: Sequence[str | int] | None = None, ax: "Axes | None" = None, *, group: Any = None
) -> "Axes":
    """Draw each group's rows and regions. Positions are drawn as a map, with a scale.

    Parameters
    ----------
    ranges : Ranges
    columns : two names or positions, optional
        By default the first two. Rows with only one of the two values are ticks in the margins.
    ax : Axes, optional
    group : label, optional
        Draws this group alone, to the same scale as any other that is drawn alone.

    Returns
    -------
    Axes
    """
    names = ranges.names if group is None else (ranges.region(group).name,)
    title = _title(ranges) if group is None else shown(label_text(group), 36)
    if len(ranges.columns) == 1:
        return _plot_intervals(ranges, names, prepare(ax, title, ranges.columns[0]))
    plane = two_positions(columns or (0, 1), ranges.columns)
    labels = list(ranges.columns)
    if ranges.projection is not None:
        labels[:2] = f"{labels[0]} (km east of the centre)", f"{labels[1]} (km north of the centre)"
    ax = prepare(ax, title, labels[plane[0]], labels[plane[1]])

    is_map = sorted(plane) == [0, 1] and (
        ranges.projection is not None or ranges.context.layout.geography.has_position
    )
    views = {
        name: _view(ranges, name, plane, on_own_map=is_map and group is not None) for name in ranges.names
    }
    styles = dict(zip(ranges.percents[::-1], cycle(_LINE_STYLES)))
    for name in names:
        for percent, rings in views[name][1].items():
            _draw_rings(ax, rings, ranges.names.index(name), styles[percent])
    frame = _frame(views, group, is_map)
    notes = draw_rows(ax, [rows if name in names else _NO_ROWS for name, (rows, _) in views.items()], frame)
    if is_map:
        ax.set_aspect("equal")
        if ranges.projection is None:  # A national grid's numbers are long.
            ax.locator_params(axis="x", nbins=4)
        metres = ranges.context.metres_per_unit or (ranges.projection and 1000)
        if metres and np.ptp(frame[:, 0]) * metres < _WIDEST_TO_SCALE_METRES:
            _draw_scale(ax, metres)
        if drawn_on := getattr(ranges if group is None else ranges.region(group).shape, "projection", None):
            notes.append(f"Equal-area map, centred on {drawn_on.centre}.")
    if len(labels) > 2:
        shadows = f"These are the shadows of {ranges.method.noun}s in {len(labels)} dimensions."
        marginals = "These are the regions of these two columns alone."
        notes.insert(0, marginals if ranges.method.name == "kernel" else shadows)
        if ranges.method.name == "hull" and _draws_incomplete_rows(ranges, names, plane):
            notes.insert(1, "Rows with a gap in another column may lie outside.")
    if len(styles) > 1:
        notes.append(f"Outlines: {', '.join(f'{percent:g}% {style}' for percent, style in styles.items())}.")
    if group is None:
        add_legend(ax, [key(index) for index in range(len(names))], list(map(label_text, names)), *notes)
    else:
        add_legend(ax, [], [], _caption(ranges, group), *notes)
    return ax


def plot_growth(ranges: Ranges, growth: Sequence[Growth] | None = None, ax: "Axes | None" = None) -> "Axes":
    """Draw size against sample size, at the largest percentage.

    Parameters
    ----------
    ranges : Ranges
    growth : list of Growth, optional
        By default `ranges.growth()`.
    ax : Axes, optional

    Returns
    -------
    Axes
    """
    growth = ranges.growth() if growth is None else growth
    percent, in_order = ranges.percents[-1], ranges.context.has_times
    size = (
        ranges.measure.capitalize()
        if percent == 100 or is_standard_ellipse(ranges)
        else f"{percent:g}% {ranges.measure}"
    )
    unit_name, scale = _unit(ranges)
    unit = f" ({unit_name})" if len(unit_name) + len(size) <= _LONGEST_LABEL else ""
    ax = prepare(
        ax,
        "Size against sample size",
        "Fixes, in time order" if in_order else "Rows drawn at random",
        size + unit,
    )
    drawn, has_bands = [], len(ranges.names) <= _MOST_BANDS and not in_order
    for index, name in enumerate(ranges.names):
        curve = [record[2:] for record in growth if (record.name, record.percent) == (name, percent)]
        if curve:
            rows, volumes, low, high = np.transpose(curve) * [[1], [scale], [scale], [scale]]
            if has_bands:
                ax.fill_between(rows, low, high, color=colour(index), alpha=0.14, linewidth=0)
            ax.plot(rows, volumes, color=colour(index), marker=marker(index), markevery=[-1], linewidth=1.8)
            drawn.append(index)
    ax.set(xlim=(0, None), ylim=(0, None), axisbelow=True)
    ax.locator_params(axis="x", integer=True)
    ax.yaxis.set_major_formatter("{x:,.9g}")
    ax.grid(axis="y", color=FAINT)
    notes = ["A size that has not levelled off is not yet known.", *["Bands: 80% of draws."] * has_bands]
    add_legend(
        ax,
        [key(index, linestyle="-") for index in drawn],
        [label_text(ranges.names[index]) for index in drawn],
        *(notes if drawn else ["Every group is flat, so none has a size."]),
        *([] if unit else [shown(f"Unit: {unit_name}", 59)]),
    )
    return ax


#: A group's (n, 2) rows, and its rings by percentage.
_View = tuple[FloatArray, dict[float, list[FloatArray]]]


def _view(ranges: Ranges, name: Any, plane: Sequence[int], on_own_map: bool) -> _View:
    group = ranges.groups.get(name)
    rows = np.vstack([group.points, group.incomplete]) if group else np.empty((0, len(ranges.columns)))
    if on_own_map:
        shapes = {percent: ranges.region(name, percent).shape for percent in ranges.percents}
        return rows[:, plane], {
            p: shape.outline(plane) for p, shape in shapes.items() if isinstance(shape, Shape)
        }
    if group and group.projection and ranges.projection:
        rows = group.projection.carry(rows, ranges.projection)
    return rows[:, plane], {percent: ranges.outline(name, percent, plane) for percent in ranges.percents}


def _draws_incomplete_rows(ranges: Ranges, names: Sequence[Any], plane: Sequence[int]) -> bool:
    groups = filter(None, map(ranges.groups.get, names))
    return any(np.isfinite(group.incomplete[:, plane]).all(axis=1).any() for group in groups)


def _frame(views: dict[Any, _View], group: Any, is_map: bool) -> FloatArray:
    """A box around everything. A map of one group is centred on it, and as large as the largest group's."""
    points = {
        name: np.vstack([rows, *(r for rings in by.values() for r in rings)])
        for name, (rows, by) in views.items()
    }
    if not is_map:
        return frame_around(np.vstack([*points.values()]), [*points.values()])
    if group is None:
        frames = {group: frame_around(np.vstack([*points.values()]))}
    else:
        frames = {name: frame_around(own) for name, own in points.items() if name == group or len(own) > 2}
    half_spans = max((np.ptp(frame, axis=0) / _MAP_SHAPE).max() for frame in frames.values()) * _MAP_SHAPE / 2
    return frames[group].mean(axis=0) + np.outer([-1, 1], half_spans)


def _draw_rings(ax: "Axes", rings: Sequence[FloatArray], index: int, linestyle: str) -> None:
    """One region. Its holes stay empty because their rings run the other way; a flat one shows as a line."""
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path
    from matplotlib.patheffects import withStroke

    closed = [np.vstack([ring, ring[:1]]) for ring in rings]
    path = Path.make_compound_path(*(Path(ring, closed=True) for ring in closed))
    ax.add_artist(PathPatch(path, facecolor=colour(index), alpha=0.12, linewidth=0, zorder=2))
    # The halo parts the line from rows of its colour.
    halo = [withStroke(linewidth=2.4, foreground="white", alpha=0.8)]
    if closed:  # One line, broken between the rings.
        line = np.vstack([np.vstack([ring, [np.nan, np.nan]]) for ring in closed])[:-1]
        ax.plot(*line.T, color=colour(index), linewidth=1.3, linestyle=linestyle, zorder=4, path_effects=halo)


def _draw_scale(ax: "Axes", metres_per_unit: float) -> None:
    """A bar of a round length, above the map's corner, where it hides nothing."""
    width = np.ptp(ax.get_xlim()) * metres_per_unit
    decade = 10 ** np.floor(np.log10(_SCALE_SHARE * width))
    metres = max(step * decade for step in (1, 2, 5) if step * decade <= _SCALE_SHARE * width * (1 + 1e-9))
    start, text = 1 - metres / width, f"{metres / 1000:,g} km" if metres >= 1000 else f"{metres:g} m"
    ax.plot(
        [start, 1],
        [1.02] * 2,
        color=INK,
        linewidth=2.5,
        solid_capstyle="butt",
        transform=ax.transAxes,
        clip_on=False,
    )
    ax.text(
        (start + 1) / 2, 1.035, text, color=INK, fontsize=9, ha="center", va="bottom", transform=ax.transAxes
    )


def _title(ranges: Ranges) -> str:
    if is_standard_ellipse(ranges):
        return "Standard ellipses"
    shapes = "ranges" if ranges.method.name == "hull" else f"{ranges.method.noun}s"
    return (
        shapes.capitalize()
        if len(ranges.percents) > 1 or ranges.percents == (100,)
        else f"{ranges.percents[0]:g}% {shapes}"
    )


def _caption(ranges: Ranges, name: Any) -> str:
    size = next(size for size in reversed(ranges.sizes) if size.name == name)
    if size.volume is None:
        return f"No {ranges.measure}: {size.reason}."
    unit, scale = _unit(ranges)
    region = "Standard ellipse" if is_standard_ellipse(ranges) else f"{size.percent:g}% {ranges.method.noun}"
    suffix = f" {unit}" if ranges.hectares_per_unit else ""
    return f"{region}: {results.shown(size.volume * scale)}{suffix}, n = {size.rows:,}."


def _unit(ranges: Ranges) -> tuple[str, float]:
    """The unit that sizes are drawn in, and how many of it make one of the tables' units."""
    hectares = None if ranges.projection else ranges.hectares_per_unit
    return ("ha", hectares) if hectares else (ranges.unit, 1.0)


def _plot_intervals(ranges: Ranges, names: Sequence[Any], ax: "Axes") -> "Axes":
    for row, name in enumerate(names):
        style: dict[str, Any] = {"color": colour(ranges.names.index(name))}
        for ends in (ends for percent in ranges.percents for ends in ranges.outline(name, percent, [0])):
            ax.barh(row, np.ptp(ends), left=ends.min(), height=0.5, alpha=0.2, **style)
        values = np.unique(ranges.groups[name].points) if ranges.groups else np.empty(0)
        ax.plot(values, np.full(len(values), row), "|", markersize=12, rasterized=True, **style)
    ax.use_sticky_edges = False
    label_categories(ax.yaxis, list(map(label_text, names)))
    ax.set_ylim(len(names) - 0.3, -0.7)
    if len(ranges.percents) > 1:
        add_legend(
            ax, [], [], f"From dark to light: {', '.join(f'{percent:g}%' for percent in ranges.percents)}."
        )
    return ax
