"""From a table to the regions of its groups."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from hullbayes._support.progress import with_progress
from hullbayes.errors import InputError, require, setting, suggestion
from hullbayes.ranges.columns import METRES_PER_UNIT
from hullbayes.ranges.geography import Geography
from hullbayes.ranges.reading import Layout, Readings, as_frame, label_columns
from hullbayes.ranges.region import regions_of
from hullbayes.ranges.results import Ranges
from hullbayes.ranges.shapes import kernel
from hullbayes.ranges.shapes.base import Method
from hullbayes.ranges.shapes.ellipse import Ellipses
from hullbayes.ranges.shapes.hull import Hulls
from hullbayes.ranges.tables import Context

METHODS = ("hull", "ellipse", "kernel")


def measure_ranges(
    X: Any,
    groups: Any = None,
    *,
    columns: Sequence[str] | None = None,
    method: str = "hull",
    percent: float | Sequence[float] | None = None,
    bandwidth: str | float | Sequence[float | str] | None = None,
    uniform: bool = False,
    time: str | bool | None = None,
    lonlat: bool | None = None,
    crs: Any = None,
    keep_flagged: bool = False,
    row_numbers: Sequence[int] | None = None,
) -> Ranges:
    """Measure the region of each group of rows, at one or several percentages.

    Parameters
    ----------
    X : (n, d) array, or a pandas, Polars or PyArrow table
    groups : str, list of str, or (n,) labels, optional
        The column or columns that hold the groups, or each row's label. Several columns give names that are
        tuples. By default all rows form the group "all". Rows without a label are left out and counted.
    columns : list of str, optional
        A table's columns to measure, or names for an array's. By default a table is measured in its
        coordinates if their names make them evident, and otherwise in every column.
    method : {"hull", "ellipse", "kernel"}
        The shape of a region. Only ellipses use rows with gaps, and kernels take at most three columns.
    percent : float or list of float, optional
        By default 100 for a hull, that of the standard ellipse, and 95 for a kernel region.
    bandwidth : {"href", "lscv", "plugin"}, float or list of float, optional
        The kernel's standard deviation, in the columns' own units, or kilometres for degrees. Text such as
        "200 m" states the unit. The default is href, adapted to the autocorrelation if the rows are a track.
    uniform : bool
        Declares that rows are spread evenly over a convex range. Only then does a hull get a corrected size.
    time : str or False, optional
        The column that makes each group a track. By default a table of positions is searched for one.
    lonlat : bool, optional
        Whether the first two columns are longitude and latitude. By default their names decide.
    crs : str, optional
        The reference system of an easting and a northing, such as "EPSG:32631".
    keep_flagged : bool
        Also measure the records that the table flags as outliers or absences, and positions of 0, 0.
    row_numbers : (n,) integers, optional
        What messages call the rows. By default they count from 1.

    Returns
    -------
    Ranges
        Sizes are in square kilometres for longitude and latitude or with a `crs`.

    Examples
    --------
    >>> square = np.array([[0, 0], [2, 0], [2, 2], [0, 2]])
    >>> ranges = measure_ranges(np.vstack([square, square + 1]), ["a"] * 4 + ["b"] * 4)
    >>> [round(size.volume, 6) for size in ranges.sizes], round(ranges.overlaps[0].share_of_a, 6)
    ([4.0, 4.0], 0.25)
    """
    require(method in METHODS, f"There is no method {method!r}. {suggestion(method, METHODS)}")
    require(
        bandwidth is None or method == "kernel",
        f"{setting('bandwidth')} needs {setting('method', 'kernel')}.",
    )
    require(
        not uniform or method == "hull", f"{setting('uniform')} corrects only {setting('method', 'hull')}."
    )
    frame, columns = as_frame(X, columns)
    labels = label_columns(frame, groups)
    layout = Layout.of(frame.source.names, labels, columns, lonlat, crs, time, keep_flagged)
    geography = layout.geography
    readings = Readings.of(frame, layout, None if labels else groups, row_numbers)
    if time and readings.times is None:
        raise InputError(
            f"No times could be read from {setting('time', time)}. Name a column of plain numbers, or of "
            "dates and times such as 2020-05-01 14:30:00."
        )
    if geography.has_position and not (geography.is_mapped or keep_flagged):
        readings = readings.without_stray_origins()
    context = Context.of(layout, readings, lonlat, uniform)

    recipe: Method = Hulls() if method == "hull" else Ellipses()
    if method == "kernel":
        recipe = _kernels(bandwidth, geography, context.metres_per_unit)
    percents = _percentages(percent, recipe, len(geography.columns))
    by_name = {name: readings.group(name) for name in readings.rows_of}
    shapes = [recipe.fit(group, percents) for group in with_progress(by_name.values(), "Fitting regions")]
    counts = {name: (len(group.points), len(group.incomplete)) for name, group in by_name.items()}
    return Ranges.of(geography.columns, regions_of(counts, percents, shapes), by_name, recipe, context)


def _percentages(given: float | Sequence[float] | None, method: Method, dimension: int) -> list[float]:
    if given is None:
        return [method.usual_percent(dimension)]
    percents = np.unique(np.asarray(given, dtype=np.float64))
    if not (percents.size and ((percents > 1) & (percents <= 100)).all()):
        raise InputError(f"A percentage must be above 1 and at most 100, such as 95, but got {given!r}.")
    highest = 100 if isinstance(method, Hulls) else 99.9
    require(percents[-1] <= highest, f"Only a hull has an edge at 100%. Give at most {highest}, such as 95.")
    return percents.tolist()


def _kernels(bandwidth: Any, geography: Geography, metres_per_unit: float | None) -> kernel.Kernels:
    dimension = len(geography.columns)
    require(
        dimension <= kernel.MOST_COLUMNS,
        f"Kernel regions take at most {kernel.MOST_COLUMNS} columns, and these are {dimension}. Choose fewer "
        f"with {setting('columns')}, or use {setting('method', 'ellipse')}.",
    )
    # A bandwidth is given and reported in the table's own unit, but the maps are in kilometres.
    units = np.ones(dimension)
    units[:2] = (geography.metres_per_crs_unit or 1000) / 1000
    rule = bandwidth.lower().replace("-", "") if isinstance(bandwidth, str) else None
    if bandwidth is None or rule in kernel.RULES:
        return kernel.Kernels(rule, geography.has_position, tuple(units))
    scale = 1.0
    if rule and (stated := re.fullmatch(rf"(.*\d) ?({'|'.join(METRES_PER_UNIT)})", rule)):
        require(metres_per_unit, "The columns' unit is not known, so give the bandwidth as a bare number.")
        bandwidth = bandwidth[: len(stated[1])]
        scale = METRES_PER_UNIT[stated[2]] / (metres_per_unit or 1) / units[0]
    try:
        widths = np.broadcast_to(np.asarray(bandwidth, dtype=np.float64) * scale, dimension)
    except (TypeError, ValueError):
        widths = np.zeros(1)
    require(
        (widths > 0) & np.isfinite(widths),
        f"{setting('bandwidth')} must be href, lscv, plugin, a positive number or one for each column, "
        f"not {bandwidth!r}.",
    )
    return kernel.Kernels(tuple(widths.tolist()), geography.has_position, tuple(units))
