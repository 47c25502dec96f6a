"""The ranges of several groups, and the forms that they are shown and saved in."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hullbayes.errors import InputError, require, setting
from hullbayes.geometry import Hull
from hullbayes.ranges import summary
from hullbayes.ranges.geojson import geometry
from hullbayes.ranges.group import Group, label_text
from hullbayes.ranges.projection import Projection, directions_of
from hullbayes.ranges.records import Growth
from hullbayes.ranges.region import Region, regions_of
from hullbayes.ranges.shapes.base import NO_COMPLETE_ROW, Method, Shape, Shapeless
from hullbayes.ranges.shapes.hull import HullShape
from hullbayes.ranges.tables import MAX_PAIRED_GROUPS, Context, RangeTables
from hullbayes.results import Part, Result, Table, plain

if TYPE_CHECKING:
    import pandas as pd

# Beyond this, every subsample's volume is slow enough that the user should ask for it.
_MOST_COLUMNS_SUBSAMPLED = 4


class Ranges(RangeTables, Result):
    """The result of `measure_ranges`. Its tables are lists of named tuples, ready for a data frame.

    Under a `projection`, longitude and latitude come first in `columns`, and sizes are in square kilometres.
    `groups` holds the rows by name, and is empty when only the hulls were given.
    """

    @classmethod
    def of(
        cls,
        columns: Sequence[str],
        regions: tuple[Region, ...],
        groups: Mapping[Any, Group],
        method: Method,
        context: Context,
    ) -> Self:
        """Ranges whose groups, each on a map of its own, are drawn together on one between them."""
        projection = None
        if context.layout.geography.is_mapped:
            maps = {
                region.name: region.shape.projection for region in regions if isinstance(region.shape, Shape)
            }
            centres = np.array(
                [[own.longitude, own.latitude] for own in maps.values() if own] or [[0.0, 0.0]]
            )
            projection = Projection.among(directions_of(centres))
        return cls(tuple(columns), regions, groups, projection, context.unlabelled_rows, method, context)

    @classmethod
    def from_hulls(
        cls,
        hulls: Mapping[Any, Hull | None],
        rows: Mapping[Any, int],
        columns: Sequence[str],
        gaps: Mapping[Any, int] | None = None,
        projection: Projection | None = None,
    ) -> Self:
        """Ranges from each group's hull, its number of complete `rows`, and its rows with `gaps`.

        Parameters
        ----------
        hulls
            Each group's hull by name, or None if it has no complete row.
        rows, gaps
            The counts of rows, by the same names.
        columns
            The names of the hulls' columns.
        projection
            The map on which the hulls lie, if any.

        Returns
        -------
        Ranges
            It has sizes, overlaps and distances, but no growth.
        """
        require(len(hulls) > 0, "There are no groups to measure.")
        shapes: list[list[Shape | Shapeless]] = [
            [
                HullShape(hull, hull.vertices, rows[name], projection=projection)
                if hull
                else Shapeless(NO_COMPLETE_ROW)
            ]
            for name, hull in hulls.items()
        ]
        counts = {name: (rows[name], (gaps or {}).get(name, 0)) for name in hulls}
        return cls(tuple(columns), regions_of(counts, [100.0], shapes), {}, projection)

    def half_growth(self, random_state: int = 0) -> list[Growth]:
        """The growth from half of the rows, where that is quick to find."""
        is_quick = self.groups and len(self.columns) <= _MOST_COLUMNS_SUBSAMPLED
        return self.growth([0.5], random_state=random_state) if is_quick else []

    def brief(self) -> list[Part]:
        """The sizes, and what was done to the rows."""
        return summary.sizes(self)

    def parts(self, growth: Sequence[Growth] | None = None) -> list[Part]:
        """The sizes, whether the rows are enough, and the overlaps. `growth` defaults to `half_growth`."""
        enough = summary.sufficiency(self, self.half_growth() if growth is None else growth)
        return [*summary.sizes(self), *enough, *(summary.overlaps(self) if len(self.names) > 1 else [])]

    def group_table(self) -> Table:
        """Every figure of each group and percentage, under the names of the records' fields."""
        return _as_table("Groups", self._group_records())

    def pair_table(self) -> Table:
        """Every figure of each pair and percentage, under the names of the records' fields."""
        return _as_table("Pairs", self._pair_records(), self.method.overlap_record._fields)

    def to_frame(self) -> "pd.DataFrame":
        """The `group_table` as a pandas data frame."""
        return self.group_table().to_frame()

    def to_dict(self, growth: Sequence[Growth] | None = None) -> dict[str, Any]:
        """Every figure, in types that JSON can hold. `growth` defaults to `half_growth`."""
        curves = self.half_growth() if growth is None else growth
        return plain(
            {
                "method": self.method.name,
                "columns": self.columns,
                "unit": self.unit,
                "projection": self.projection and self.projection.definition,
                "time": self.context.layout.times if self.context.has_times else None,
                "gaps": summary.about_gaps(self),
                "left_out": dict(self.context.left_out),
                "groups": self._group_records(),
                "overlaps": self._pair_records() if len(self.names) <= MAX_PAIRED_GROUPS else None,
                "growth": [record._replace(name=_plain_name(record.name)) for record in curves],
            }
        )

    def geojson(self) -> dict[str, Any]:
        """An RFC 7946 feature collection, with one feature per group and percentage."""
        if self.projection is None or len(self.columns) != 2:
            raise InputError(
                "GeoJSON needs two columns that are places on the Earth. For longitude and latitude pass "
                f"{setting('lonlat', True)}; for projected coordinates name their system, as in "
                f"{setting('crs', 'EPSG:32631')}."
            )
        features = [
            {
                "type": "Feature",
                "geometry": _geometry(region.shape),
                "properties": {
                    "name": _plain_name(size.name),
                    "percent": size.percent,
                    "rows": size.rows,
                    "area_km2": size.volume,
                    "reason": size.reason,
                    "method": self.method.name,
                },
            }
            for region, size in zip(self.regions, self.sizes, strict=True)
        ]
        return {"type": "FeatureCollection", "features": features}

    def _group_records(self) -> list[dict[str, Any]]:
        labels, hectares = self.context.layout.labels, self.hectares_per_unit
        influential = {(record.name, record.percent): record for record in self.influential_rows}
        by_group = [
            {record[0]: record._asdict() for record in table}
            for table in (self.movement, self.occupancy)
            if table
        ]
        records = []
        for region, size, judged in zip(self.regions, self.sizes, self.sufficiency, strict=True):
            record = size._asdict() | (
                {"hectares": size.volume and size.volume * hectares} if hectares else {}
            )
            if self.method.name == "kernel":
                record["parts"], record["holes"] = summary.count_parts(region)
            record |= judged._asdict()
            for table in by_group:
                record |= table[size.name]
            stray = influential.get((size.name, size.percent))
            record |= {"influential_row": stray and stray.row, "influential_share": stray and stray.share}
            named = zip(labels, size.name, strict=True) if len(labels) > 1 else ()
            own = {f"label_{label}" if label in record else label: value for label, value in named}
            records.append({"name": None} | own | record | {"name": _plain_name(size.name)})
        return records

    def _pair_records(self) -> list[dict[str, Any]]:
        hectares = self.hectares_per_unit
        return [
            pair._asdict()
            | {"a": _plain_name(pair.a), "b": _plain_name(pair.b)}
            | ({"hectares": pair.volume and pair.volume * hectares} if hectares else {})
            | ({"hausdorff": distance.hausdorff} if self.method.name == "hull" else {})
            for pair, distance in zip(self.overlaps, self.distances, strict=True)
        ]


def _geometry(shape: Shape | Shapeless) -> dict[str, Any] | None:
    if isinstance(shape, Shape) and shape.projection and (rings := shape.outline((0, 1))):
        return geometry(rings, shape.projection)
    return None


def _plain_name(name: Any) -> str | int | float:
    return name if isinstance(name, int | float) else label_text(name)


def _as_table(title: str, records: list[dict[str, Any]], header: Sequence[str] = ()) -> Table:
    return Table(
        title, list(records[0] if records else header), [list(record.values()) for record in records]
    )
