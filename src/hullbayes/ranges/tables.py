"""The tables of figures about several groups' regions. Each is computed when it is first asked for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.progress import with_progress
from hullbayes.errors import require, setting, suggestion
from hullbayes.geometry import Hull
from hullbayes.ranges.geography import Geography
from hullbayes.ranges.group import Group
from hullbayes.ranges.growth import SHARES, growth_curve, most_influential
from hullbayes.ranges.occupancy import occupancy
from hullbayes.ranges.projection import Projection
from hullbayes.ranges.reading import Layout, Readings
from hullbayes.ranges.records import (
    Distance,
    Growth,
    Influence,
    Movement,
    Occupancy,
    Overlap,
    Size,
    Sufficiency,
)
from hullbayes.ranges.region import Region, compare, distances_of, overlaps_of
from hullbayes.ranges.shapes.base import Method, Shape
from hullbayes.ranges.shapes.hull import Hulls, HullShape
from hullbayes.ranges.sufficiency import judge

#: The tables of pairs grow with the square of this.
MAX_PAIRED_GROUPS = 1000
_SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class Context:
    """How the table was read, and what the user declared."""

    layout: Layout = field(default_factory=lambda: Layout(Geography(()), (), (), {}))
    #: The length of a unit of the first two columns, once they are mapped, if it is known.
    metres_per_unit: float | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    unlabelled_rows: int = 0
    has_times: bool = False
    times_are_seconds: bool = False
    uniform: bool = False

    @classmethod
    def of(cls, layout: Layout, readings: Readings, lonlat: bool | None, uniform: bool = False) -> Self:
        """Refuses a table that has nothing to measure, or whose degrees would pass for lengths."""
        values, left_out = readings.values, readings.left_out
        require(bool(readings.rows_of or left_out), "No row has a group label.")
        require(
            bool(readings.rows_of),
            f"There are only rows {' or '.join(left_out)}. "
            f"To measure them, pass {setting('keep_flagged', True)}.",
        )
        layout.geography.refuse_stray_degrees(values, lonlat)
        unit, has_times = layout.geography.metres_per_unit(values), readings.times is not None
        return cls(
            layout, unit, left_out, readings.unlabelled, has_times, readings.times_are_seconds, uniform
        )


@dataclass(frozen=True, eq=False, repr=False)
class RangeTables:
    """See `Ranges`, which adds the forms that these tables are shown in."""

    columns: tuple[str, ...]
    regions: tuple[Region, ...]
    groups: Mapping[Any, Group]
    projection: Projection | None = None
    unlabelled_rows: int = 0
    method: Method = field(default_factory=Hulls)
    context: Context = field(default_factory=Context)

    @cached_property
    def names(self) -> tuple[Any, ...]:
        """The groups' labels."""
        return tuple(dict.fromkeys(region.name for region in self.regions))

    @cached_property
    def percents(self) -> tuple[float, ...]:
        """The percentages, smallest first."""
        return tuple(sorted({region.percent for region in self.regions}))

    @property
    def measure(self) -> str:
        """What a size is called in this many dimensions."""
        return {1: "length", 2: "area"}.get(len(self.columns), "volume")

    @property
    def unit(self) -> str:
        """The unit of every size: square kilometres, or the product of the columns' own units."""
        factors = self.columns if self.projection is None else ("km²", *self.columns[2:])
        return " \N{MULTIPLICATION SIGN} ".join(factors)

    @property
    def hectares_per_unit(self) -> float | None:
        """What to multiply a size by for hectares, if the sizes are areas on the ground in a known unit."""
        metres = self.context.metres_per_unit
        return (metres / 100) ** 2 if metres and len(self.columns) == 2 else None

    def hull(self, name: Any, percent: float | None = None) -> Hull | None:
        """One group's hull, by default at the largest percentage; None if every row has a gap.

        Under a `projection` it is drawn on that map, which bends the edges of hulls far from its centre.

        Parameters
        ----------
        name
            The group's label.
        percent
            One of `percents`.

        Returns
        -------
        Hull or None
            The hull, to query or to compare.
        """
        require(isinstance(self.method, Hulls), f"These regions are not hulls, but {self.method.noun}s.")
        shape = self.region(name, percent).shape
        return shape.on(self.projection) if isinstance(shape, HullShape) else None

    def outline(
        self, name: Any, percent: float | None = None, columns: Sequence[int] = (0, 1)
    ) -> list[FloatArray]:
        """One group's edge in two columns, as (m, 2) rings: anticlockwise for a part, clockwise for a hole.

        Under a `projection` they are on that map.

        Parameters
        ----------
        name
            The group's label.
        percent
            One of `percents`.
        columns
            Two positions among `columns`.

        Returns
        -------
        list of ndarray
            The rings, or none if the group has no region.
        """
        shape = self.region(name, percent).shape
        if not isinstance(shape, Shape):
            return []
        if shape.projection is None:
            return shape.outline(columns)
        if sorted(columns) == [0, 1]:
            return [shape.carry(ring, self.projection)[:, columns] for ring in shape.outline((0, 1))]
        # With one axis of the map alone, only the distance between the centres can be allowed for.
        centre = shape.carry(np.zeros((1, len(self.columns))), self.projection)[0, list(columns)]
        return [ring + centre for ring in shape.outline(columns)]

    def region(self, name: Any, percent: float | None = None) -> Region:
        """One group's region, by default at the largest percentage.

        Parameters
        ----------
        name
            One of `names`.
        percent
            One of `percents`.

        Returns
        -------
        Region
            Its `shape`, and its numbers of rows.
        """
        require(name in self._positions, f"There is no group {name!r}. {suggestion(name, self.names)}")
        return self.regions[self._positions[name] * len(self.percents) + self._percent_index(percent)]

    def overlap_matrix(self, percent: float | None = None) -> FloatArray:
        """The (k, k) shared volumes in the order of `names`, by default at the largest percentage.

        The diagonal holds each group's own volume. A flat group's row and column are NaN.

        Parameters
        ----------
        percent
            One of `percents`.

        Returns
        -------
        ndarray
            The shared volumes.
        """
        return self._compared[self._percent_index(percent)][0].copy()

    @cached_property
    def sizes(self) -> list[Size]:
        """One record per group and percentage."""
        return [
            region.size(self.method.size_record)
            for region in with_progress(self.regions, "Measuring regions")
        ]

    @cached_property
    def overlaps(self) -> list[Overlap]:
        """One record per pair of groups and percentage."""
        by_percent = zip(self._pairable(), self._compared, strict=True)
        return [
            pair
            for regions, found in by_percent
            for pair in overlaps_of(regions, found, self.method.overlap_record)
        ]

    @cached_property
    def distances(self) -> list[Distance]:
        """The Hausdorff distances between hulls, in the order of `overlaps`."""
        return [
            distance for regions in self._pairable() for distance in distances_of(regions, self.projection)
        ]

    @cached_property
    def sufficiency(self) -> list[Sufficiency]:
        """The chances of a row outside, and any corrected sizes, in the order of `sizes`."""
        return [
            judge(region, self.groups.get(region.name), self.method, self.context.uniform)
            for region in with_progress(self.regions, "Judging the samples")
        ]

    @cached_property
    def movement(self) -> list[Movement]:
        """One record per group, if the table has times."""
        hour = _SECONDS_PER_HOUR if self.context.times_are_seconds else 1
        tracks = {name: group.track for name, group in self.groups.items() if self.context.has_times}
        return [
            Movement(name, track.effective_fixes, track.timescale / hour)
            if track
            else Movement(name, None, None)
            for name, track in tracks.items()
        ]

    @cached_property
    def influential_rows(self) -> list[Influence]:
        """One record for each region of which a single row makes up much."""
        found = (
            most_influential(self.groups[size.name], self.method, size.percent, size.volume)
            for size in with_progress(self.sizes, "Looking for stray rows")
            if size.volume and self.groups
        )
        return [record for record in found if record]

    @cached_property
    def occupancy(self) -> list[Occupancy]:
        """One record per group, if the positions are on the ground in a known unit."""
        geography, metres = self.context.layout.geography, self.context.metres_per_unit
        return [occupancy(group, geography, metres) for group in self.groups.values()] if metres else []

    def growth(
        self, shares: Sequence[float] = SHARES, repeats: int | None = None, random_state: int = 0
    ) -> list[Growth]:
        """Size against sample size, from `repeats` random draws of each share of each group's rows.

        By default small groups get up to 50 draws and costly ones as few as 3. A track grows in time order,
        with no draws. Flat groups have no records.

        Parameters
        ----------
        shares
            The shares of the rows to try, above 0 and at most 1.
        repeats
            How many draws to make of each share.
        random_state
            The seed of the draws.

        Returns
        -------
        list of Growth
            One record for each group, percentage and share.
        """
        require(bool(self.groups), "Size against sample size needs the rows, but only the hulls were kept.")
        require(all(0 < share <= 1 for share in shares), f"Each share must lie in (0, 1], but got {shares}.")
        require(repeats is None or repeats > 0, f"repeats must be at least 1, not {repeats}.")
        return [
            record
            for size in with_progress(self.sizes, "Drawing subsamples")
            if size.volume is not None
            for record in growth_curve(
                self.groups[size.name], self.method, size.percent, size.volume, shares, repeats, random_state
            )
        ]

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {name: position for position, name in enumerate(self.names)}

    @cached_property
    def _compared(self) -> list[FloatArray]:
        return [compare(regions, self.method) for regions in self._pairable()]

    def _percent_index(self, percent: float | None) -> int:
        percent = self.percents[-1] if percent is None else percent
        require(percent in self.percents, f"The percentages measured are {self.percents}, not {percent!r}.")
        return self.percents.index(percent)

    def _pairable(self) -> list[Sequence[Region]]:
        require(
            len(self.names) <= MAX_PAIRED_GROUPS,
            f"{len(self.names):,} groups make too many pairs; the limit is {MAX_PAIRED_GROUPS:,} groups. "
            "Measure the groups that you mean to compare.",
        )
        return [self.regions[index :: len(self.percents)] for index in range(len(self.percents))]
