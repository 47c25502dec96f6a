"""Which of a table's columns and rows are measured, and the groups that they form."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import narwhals as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.data.dataset import encode_measurements
from hullbayes.data.frames import Frame
from hullbayes.data.labels import factorise
from hullbayes.data.schema import column_positions
from hullbayes.errors import InputError, require, setting
from hullbayes.ranges.columns import find_flags, find_times
from hullbayes.ranges.flags import AT_ORIGIN, at_origin, flagged_rows, origin_is_stray
from hullbayes.ranges.geography import Geography, evident_coordinates
from hullbayes.ranges.group import Group
from hullbayes.ranges.projection import Projection
from hullbayes.ranges.times import read_times


@dataclass(frozen=True)
class Layout:
    """The parts that a table's columns play. `flags` gives the column for each kind of flag."""

    geography: Geography
    labels: tuple[str, ...]
    times: tuple[str, ...]
    flags: Mapping[str, str]
    keep_flagged: bool = False

    @classmethod
    def of(
        cls,
        header: Sequence[str],
        labels: Sequence[str] = (),
        columns: Sequence[str] | None = None,
        lonlat: bool | None = None,
        crs: Any = None,
        time: str | bool | None = None,
        keep_flagged: bool = False,
    ) -> Self:
        """Settle from the header whatever the user has not said."""

        def named(keys: Sequence[str]) -> list[str]:
            return [header[position] for position in column_positions(header, keys)]

        labels, times = named(labels), named([time] if isinstance(time, str) else [])
        free = [name for name in header if name not in (*labels, *times)]
        measured = named(columns or []) or evident_coordinates(free, lonlat, crs) or free
        require(len(measured) > 0, "There is nothing to measure, as the table has no other columns.")
        for name, count in Counter(measured).most_common(1):
            require(count == 1, f"Column {name!r} is given twice. Name each column once.")
        geography, rest = Geography.of(measured, lonlat, crs), [name for name in free if name not in measured]
        if time in (None, True) and (geography.has_position or time):
            times = [rest[position] for position in find_times(rest)]
        has_flags = geography.has_position and not keep_flagged
        flags = {flag: rest[position] for flag, position in find_flags(rest).items()} if has_flags else {}
        return cls(geography, tuple(labels), tuple(times), flags, keep_flagged)

    @property
    def beside(self) -> list[str]:
        """The columns that are read but not measured, other than the labels."""
        return [*self.times, *self.flags.values()]


@dataclass(frozen=True, eq=False)
class Readings:
    """A table's `values` as they were given, with the `degrees` of mapped positions.

    `rows_of` has each group's rows in their given order. `left_out` counts the flagged rows by reason.
    """

    values: FloatArray
    degrees: FloatArray | None
    rows_of: dict[Any, slice | IntArray]
    row_numbers: IntArray
    left_out: Counter[str]
    unlabelled: int
    times: FloatArray | None = None
    times_are_seconds: bool = False

    @classmethod
    def of(cls, frame: Frame, layout: Layout, labels: Any = None, row_numbers: Any = None) -> Self:
        """Read the layout's columns. `labels` has one for each row, unless the layout's columns hold them."""
        geography, table = layout.geography, frame.table
        values = encode_measurements(frame, geography.columns)[1]
        row_numbers = (
            np.arange(1, len(values) + 1, dtype=np.uint32) if row_numbers is None else np.asarray(row_numbers)
        )
        require(len(row_numbers) == len(values), f"{setting('row_numbers')} must have one entry per row.")
        names, codes = _encode(
            [table[name] for name in layout.labels] if labels is None else [labels], len(values)
        )
        unlabelled, left_out = int(np.count_nonzero(codes < 0)), Counter[str]()
        flags = {flag: table[name] for flag, name in layout.flags.items()}
        doubtful = flagged_rows(flags, len(values)) if flags else {}
        if geography.is_mapped and not layout.keep_flagged:
            doubtful[AT_ORIGIN] = at_origin(values)
        for reason, is_flagged in doubtful.items():
            left_out[reason] = int(np.count_nonzero(is_flagged & (codes >= 0)))
            codes = np.where(is_flagged, -1, codes)
        degrees = None
        if geography.is_mapped:  # A row that is left out may hold anything.
            degrees = geography.degrees(np.where((codes < 0)[:, None], np.nan, values[:, :2]), row_numbers)
        times = read_times([table[name] for name in layout.times]) if layout.times else None
        return cls(
            values, degrees, _rows_by_code(names, codes), row_numbers, +left_out, unlabelled, *times or ()
        )

    def without_stray_origins(self) -> Self:
        """Leave out the planar positions of 0, 0 that lie far from the rest of their group."""
        if not (is_zero := at_origin(self.values)).any():
            return self
        rows_of, left_out = dict(self.rows_of), self.left_out.copy()
        for name, rows in self.rows_of.items():
            others = np.arange(len(self.values))[rows][~is_zero[rows]]
            if is_zero[rows].any() and origin_is_stray(self.values[others]):
                rows_of[name] = others
                left_out[AT_ORIGIN] += int(is_zero[rows].sum())
        return replace(self, rows_of=rows_of, left_out=left_out)

    def group(self, name: Any, resultant: FloatArray | None = None) -> Group:
        """One group, on its own map. See `Projection.centred_on` for the `resultant`."""
        rows = self.rows_of[name]
        # The lazy tables read these rows later, so they must not be a view of the caller's array.
        points = self.values[rows].copy() if isinstance(rows, slice) else self.values.take(rows, axis=0)
        projection = positions = None
        if self.degrees is not None:
            projection, positions = Projection.centred_on(self.degrees[rows], resultant), points[:, :2].copy()
            points[:, :2] = projection.forward(self.degrees[rows])
        times = None if self.times is None else _filled(self.times[rows])
        group = Group(name, points, points[:0], self.row_numbers[rows], projection, positions, times)
        if times is None and not np.isnan(np.vdot(points, points)):
            return group
        has_gap = np.isnan(points).sum(axis=1) > 0
        order = np.arange(len(points)) if times is None else times.argsort(kind="stable")
        return replace(group.take(order[~has_gap[order]]), incomplete=points[has_gap], positions=positions)


def as_frame(X: Any, columns: Sequence[Any] | None) -> tuple[Frame, list[str] | None]:
    """Any table with names for its columns, and those that were chosen. An array's are all chosen."""
    chosen = None if columns is None else [columns] if isinstance(columns, str) else list(map(str, columns))
    if is_into_dataframe(X):
        frame = Frame.of(X)
        return replace(frame, given_names=tuple(map(str, nw.from_native(X).columns))), chosen
    try:
        cells = X if isinstance(X, np.ndarray) else np.array(X, dtype=np.float64)
        require(cells.size > 0, "There is nothing to measure in an empty table.")
        frame = Frame.of(cells[:, None] if cells.ndim == 1 else cells)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table of numbers, with NaN for a gap: {error}") from None
    width = frame.table.shape[1]
    if chosen is not None and len(chosen) != width:
        raise InputError(f"Got {len(chosen)} column names for {width} columns. Give one per column.")
    frame = replace(frame, given_names=tuple(chosen or ()))
    return frame, list(frame.source.names)


def label_columns(frame: Frame, groups: Any) -> list[str]:
    """The columns that `groups` names. It names none if it is a label for each row."""
    is_frame = isinstance(frame.table, nw.DataFrame)
    if isinstance(groups, str):
        require(
            is_frame,
            f"{setting('groups', groups)} names a column, but X is no data frame. Give one label per row.",
        )
        return [groups]
    could_name = is_frame and isinstance(groups, list | tuple) and 0 < len(groups) <= frame.table.shape[1]
    if could_name and all(isinstance(name, str) for name in groups):
        is_per_row = len(groups) == len(frame.table) and not set(groups) <= set(frame.given_names)
        return [] if is_per_row else list(groups)
    return []


def _encode(columns: Sequence[Any], n_rows: int) -> tuple[list[Any], IntArray]:
    """The groups' sorted names, and each row's position among them or -1. Several labels make tuples."""
    if not columns:
        return ["all"], np.zeros(n_rows, np.int64)
    (names, codes), *others = (factorise(column, "group label") for column in columns)
    require(len(codes) == n_rows, f"Got {len(codes)} group labels for {n_rows} rows. Give one label per row.")
    if others:
        names = [(name,) for name in names]
    for entries, more in others:
        is_labelled = (codes >= 0) & (more >= 0)
        pairs, positions = np.unique((codes * len(entries) + more)[is_labelled], return_inverse=True)
        names = [(*names[pair // len(entries)], entries[pair % len(entries)]) for pair in pairs.tolist()]
        codes = np.full(n_rows, -1)
        codes[is_labelled] = positions
    return names, codes


def _rows_by_code(names: list[Any], codes: IntArray) -> dict[Any, slice | IntArray]:
    starts = np.append(0, np.flatnonzero(codes[1:] != codes[:-1]) + 1)
    # Where each group's rows follow one another, nothing need be sorted.
    if len(starts) <= len(names) and len(set(runs := codes[starts].tolist())) == len(starts):
        spans = zip(runs, starts.tolist(), [*starts[1:].tolist(), len(codes)], strict=True)
        return {names[code]: slice(start, stop) for code, start, stop in sorted(spans) if code >= 0}
    # NumPy sorts short integers in linear time.
    order = (codes + 1).astype(np.min_scalar_type(len(names))).argsort(kind="stable")
    parts = np.split(order, np.bincount(codes + 1, minlength=len(names) + 1).cumsum())[1:-1]
    return {name: rows for name, rows in zip(names, parts, strict=True) if len(rows)}


def _filled(times: FloatArray) -> FloatArray | None:
    """A row without a time falls between its neighbours. A group that mostly lacks times is no track."""
    known = np.flatnonzero(~np.isnan(times))
    return np.interp(np.arange(len(times)), known, times[known]) if 2 * len(known) > len(times) else None
