"""Hulls and ranges of a partitioned table. Only the rows at the hulls' corners leave the workers."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd

from hullbayes._support.arrays import FloatArray
from hullbayes.cluster.partitions import Partitioned, as_frame, as_names
from hullbayes.data.dataset import encode_measurements
from hullbayes.data.frames import Frame
from hullbayes.geometry import Hull
from hullbayes.ranges import Ranges
from hullbayes.ranges.flags import AT_ORIGIN, at_origin, origin_is_stray
from hullbayes.ranges.geography import Geography
from hullbayes.ranges.projection import directions_of
from hullbayes.ranges.reading import Layout, Readings
from hullbayes.ranges.region import regions_of
from hullbayes.ranges.shapes.hull import Hulls
from hullbayes.ranges.tables import Context

_PARTS_PER_MERGE = 8


def hulls(
    table: Partitioned, groups: str | Sequence[str] | None = None, *, columns: Sequence[str] | None = None
) -> dict[Any, Hull]:
    """The hull of each group's complete rows, in the table's own units.

    Parameters
    ----------
    table
        A Dask DataFrame, or the path of Parquet files.
    groups
        The columns of labels. By default all rows form the group "all".
    columns
        The columns to measure. By default, all the others.

    Returns
    -------
    dict
        Each group's `Hull`, by its name.
    """
    frame, labels = as_frame(table), as_names(groups)
    names = as_names(columns) or [name for name in frame.columns if name not in labels]
    layout = Layout.of(list(frame.columns), labels, names, lonlat=False, time=False, keep_flagged=True)
    found = _digest(frame, layout).groups
    return {name: Hull(group.corners) for name, group in found.items() if group.rows}


def measure_ranges(
    table: Partitioned,
    groups: str | Sequence[str] | None = None,
    *,
    columns: Sequence[str] | None = None,
    lonlat: bool | None = None,
    crs: Any = None,
    keep_flagged: bool = False,
) -> Ranges:
    """Like `hullbayes.ranges.measure_ranges` with hulls at 100 percent.

    Parameters
    ----------
    table
        A Dask DataFrame, or the path of Parquet files.
    groups, columns, lonlat, crs, keep_flagged
        As in `hullbayes.ranges.measure_ranges`.

    Returns
    -------
    Ranges
        Without the figures that need every row: growth, tracks, occupancy and influential rows.
    """
    frame = as_frame(table)
    layout = Layout.of(
        list(frame.columns), as_names(groups), as_names(columns), lonlat, crs, False, keep_flagged
    )
    whole, geography = _digest(frame, layout), layout.geography
    found = {name: group.with_origin_settled(whole.left_out) for name, group in whole.groups.items()}
    readings = replace(_readings_of(found, geography), left_out=+whole.left_out, unlabelled=whole.unlabelled)
    context, method = Context.of(layout, readings, lonlat), Hulls()
    fitted: dict[Any, Any] = {
        name: method.fit(readings.group(name, found[name].resultant), [100.0]) for name in found
    }
    shapes = [[replace(shape, rows_kept=found[name].rows)] for name, (shape,) in fitted.items()]
    regions = regions_of({name: (group.rows, group.gaps) for name, group in found.items()}, [100.0], shapes)
    return Ranges.of(geography.columns, regions, {}, method, context)


@dataclass(frozen=True)
class _Group:
    """The `corners` as they were given, and the sum of the directions of all mapped positions.

    Planar rows at 0, 0 are kept apart in `origins`, until it is known how far off the others lie.
    """

    corners: FloatArray
    rows: int
    gaps: int
    resultant: FloatArray
    origins: FloatArray

    def with_origin_settled(self, left_out: Counter[str]) -> "_Group":
        if len(self.origins) and origin_is_stray(self.corners):
            left_out[AT_ORIGIN] += len(self.origins)
            return self
        complete = self.origins[~np.isnan(self.origins).any(axis=1)]
        rows, gaps = self.rows + len(complete), self.gaps + len(self.origins) - len(complete)
        return replace(self, corners=np.vstack([self.corners, complete]), rows=rows, gaps=gaps)


@dataclass(frozen=True)
class _Digest:
    """All that is kept of some partitions."""

    groups: dict[Any, _Group]
    left_out: Counter[str]
    unlabelled: int


def _digest(frame: Any, layout: Layout) -> _Digest:
    frame = frame[list(dict.fromkeys([*layout.geography.columns, *layout.labels, *layout.beside]))]
    encode_measurements(Frame.of(frame._meta_nonempty), layout.geography.columns)  # Refuses text at once.
    parts = list(map(dask.delayed(partial(_digest_part, layout=layout)), frame.to_delayed()))
    merge = dask.delayed(partial(_merge, geography=layout.geography))
    while len(parts) > 1:
        parts = [
            merge(*parts[start : start + _PARTS_PER_MERGE])
            for start in range(0, len(parts), _PARTS_PER_MERGE)
        ]
    return parts[0].compute()


def _digest_part(part: pd.DataFrame, layout: Layout) -> _Digest:
    if not len(part):
        return _Digest({}, Counter(), 0)
    readings, geography, groups = Readings.of(Frame.of(part), layout), layout.geography, {}
    has_origins = geography.has_position and not (geography.is_mapped or layout.keep_flagged)
    for name, rows in readings.rows_of.items():
        values = readings.values[rows]
        is_apart = at_origin(values) if has_origins else np.zeros(len(values), bool)
        is_complete = ~np.isnan(values).any(axis=1) & ~is_apart
        resultant = (
            np.zeros(3) if readings.degrees is None else directions_of(readings.degrees[rows]).sum(axis=0)
        )
        n_rows = int(is_complete.sum())
        groups[name] = _Group(
            values[is_complete], n_rows, int((~is_apart).sum()) - n_rows, resultant, values[is_apart]
        )
    return _Digest(_reduced(groups, geography), readings.left_out, readings.unlabelled)


def _merge(*parts: _Digest, geography: Geography) -> _Digest:
    merged = {}
    for name in sorted({name for part in parts for name in part.groups}):
        pieces = [part.groups[name] for part in parts if name in part.groups]
        merged[name] = _Group(
            np.concatenate([piece.corners for piece in pieces]),
            sum(piece.rows for piece in pieces),
            sum(piece.gaps for piece in pieces),
            np.sum([piece.resultant for piece in pieces], axis=0),
            np.concatenate([piece.origins for piece in pieces]),
        )
    left_out = sum((part.left_out for part in parts), Counter[str]())
    return _Digest(_reduced(merged, geography), left_out, sum(part.unlabelled for part in parts))


def _reduced(groups: dict[Any, _Group], geography: Geography) -> dict[Any, _Group]:
    """The groups with only the corners of their hulls, each on its own map."""
    readings = _readings_of(groups, geography)

    def reduced(name: Any, group: _Group) -> _Group:
        hull = Hull(readings.group(name, group.resultant).points)
        return replace(group, corners=group.corners[hull.vertex_indices])

    return {name: reduced(name, group) if group.rows else group for name, group in groups.items()}


def _readings_of(groups: dict[Any, _Group], geography: Geography) -> Readings:
    values = np.concatenate(
        [np.empty((0, len(geography.columns))), *(group.corners for group in groups.values())]
    )
    bounds = np.cumsum([0, *(len(group.corners) for group in groups.values())])
    row_numbers = np.arange(len(values))
    rows_of: dict[Any, Any] = dict(zip(groups, map(slice, bounds[:-1], bounds[1:]), strict=True))
    degrees = geography.degrees(values[:, :2], row_numbers) if geography.is_mapped else None
    return Readings(values, degrees, rows_of, row_numbers, Counter(), 0)
