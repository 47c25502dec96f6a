"""Ranges as tables and sentences, for Python, the command and the report.

Each function gives one table, followed by the sentences that belong under it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hullbayes._support.phrases import counted, listed
from hullbayes.errors import setting
from hullbayes.ranges.assumptions import find_dependence
from hullbayes.ranges.columns import named_unit, names_species
from hullbayes.ranges.geojson import signed_area
from hullbayes.ranges.group import label_text
from hullbayes.ranges.records import Growth, Size
from hullbayes.ranges.region import Region
from hullbayes.ranges.shapes.kernel import UNEVEN_SPREADS, Contour, Kernels
from hullbayes.ranges.sufficiency import UNDECLARED
from hullbayes.ranges.tables import MAX_PAIRED_GROUPS, RangeTables
from hullbayes.results import Estimate, Interval, Part, Score, Share, Table, shown

_MOST_PAIRS, _MOST_NAMES = 45, 8
_MOST_HECTARES = 100_000  # Larger ranges are read in square kilometres.
_FEW_EFFECTIVE_FIXES = 5
_MOSTLY_OUTSIDE = 0.5
_RULES = {
    "href": "the reference bandwidth, href",
    "lscv": "least-squares cross-validation",
    "plugin": "the plug-in rule",
    "track": "the track's effective number of fixes",
}


class _Ratio(Share):
    """One size over another. Unlike a share it may pass 100%, so nearness to that needs no more digits."""

    def __str__(self) -> str:
        return f"{self:.0%}" if self > 0.5 else super().__str__()


def sizes(ranges: RangeTables) -> list[Part]:
    """The sizes, with what was done to the rows, and why flat groups have none."""
    records: list[Any] = ranges.sizes
    method, hectares = ranges.method.name, ranges.hectares_per_unit
    is_trimmed, is_standard = method == "hull" and ranges.percents != (100,), is_standard_ellipse(ranges)
    is_vast = (
        ranges.projection and max(size.volume or 0 for size in records) * (hectares or 0) > _MOST_HECTARES
    )
    cells = {record.name: record for record in ranges.occupancy} if _are_species(ranges) else {}
    columns = _keys(ranges, records)
    columns["complete rows"] = [size.rows for size in records]
    columns["with gaps"] = [size.rows_with_gaps for size in records]
    if is_trimmed:
        columns["rows kept"] = [size.rows_kept for size in records]
    if any(size.reason for size in records):
        columns["rank"] = [size.rank for size in records]
    if method == "ellipse":
        columns["SEA"] = [size.sea for size in records]
        columns["SEAc"] = [size.seac for size in records]
    columns["SEAc" if is_standard else ranges.measure] = [_volume(size) for size in records]
    if hectares and not is_vast:
        columns["hectares"] = [size.volume and size.volume * hectares for size in records]
    if method == "kernel":
        columns["bandwidth"] = [_bandwidth(size) for size in records]
        if len(ranges.columns) < 3:
            columns["parts"] = [count_parts(region)[0] for region in ranges.regions]
    if cells:
        columns["occupancy (km²)"] = [cells[size.name].area_of_occupancy for size in records]
    unit = ranges.unit if ranges.projection else "m²" if hectares == 1e-4 else f"the units of {ranges.unit}"
    title = (
        f"{ranges.measure.capitalize()} of each {'standard ' * is_standard}{ranges.method.noun}, in {unit}"
    )
    if any(getattr(size, "volume_low", None) for size in records):
        title += " (with 95% intervals)"
    notes = [
        *cautions(ranges),
        *(
            f"No {ranges.measure} for {_called(ranges, size)}: {size.reason}."
            for size in records
            if size.reason
        ),
        *_about_method(ranges),
    ]
    if cells:
        notes.append("Occupancy is the area of the cells of 2 km by 2 km that hold a record.")
    if any(size.volume_se for size in records):
        notes.append("A figure with ± is estimated, and that is its standard error.")
    return [_table(title, columns), *notes]


def sufficiency(ranges: RangeTables, growth: Sequence[Growth] = ()) -> list[Part]:
    """The chance of a row outside, the share of the size that half the rows give, and any corrected size."""
    judged, tracks = ranges.sufficiency, {record.name: record for record in ranges.movement}
    drawn = {(record.name, record.percent, record.rows): record.volume for record in growth}
    halves = [
        (drawn.get((size.name, size.percent, round(size.rows / 2))), size.volume) for size in ranges.sizes
    ]
    columns = _keys(ranges, judged)
    if tracks:
        columns["effective fixes"] = [_rounded(tracks[r.name].effective_fixes) for r in judged]
    columns["later fixes outside" if tracks else "next row outside"] = [
        _interval(r.chance_outside, r.chance_outside_low, r.chance_outside_high, Share) for r in judged
    ]
    if growth:
        columns["first half gives" if tracks else "half the rows give"] = [
            _Ratio(half / whole) if half is not None and whole else None for half, whole in halves
        ]
    if any(r.corrected for r in judged):
        columns[f"corrected {ranges.measure}"] = [
            _interval(r.corrected, r.corrected_low, r.corrected_high) for r in judged
        ]
    withheld = defaultdict(list)
    for record, size in zip(judged, ranges.sizes, strict=True):
        if ranges.context.uniform and record.withheld not in (None, UNDECLARED) and not size.reason:
            withheld[record.withheld].append(_called(ranges, record))
    notes = [f"No corrected {ranges.measure} for {_some(names)}: {why}." for why, names in withheld.items()]
    return [
        _table("Are there enough rows? (with 95% intervals)", columns),
        *notes,
        *_about_sparseness(ranges),
        *_about_dependence(ranges),
    ]


def overlaps(ranges: RangeTables) -> list[Part]:
    """The pairs of groups; when they are many, those that overlap most."""
    if len(ranges.names) > MAX_PAIRED_GROUPS:
        return [Table("Overlap", [], []), f"Pairs are compared for at most {MAX_PAIRED_GROUPS:,} groups."]
    both, notes = list(zip(ranges.overlaps, ranges.distances, strict=True)), []
    if len(both) > _MOST_PAIRS:
        overlapping = sorted(
            (pair for pair in both if pair[0].volume), key=lambda pair: -(pair[0].jaccard or 0)
        )
        notes.append(
            f"{len(overlapping):,} of {len(both):,} pairs overlap. The table holds at most {_MOST_PAIRS}, "
            "largest Jaccard index first."
        )
        both = overlapping[:_MOST_PAIRS]
    pairs: list[Any] = [pair for pair, _ in both]
    method, in_kilometres = ranges.method.name, ranges.projection is not None and len(ranges.columns) == 2

    def column(field: str, kind: Callable[[float], float]) -> list[Any] | None:
        if field not in ranges.method.overlap_record._fields:
            return None
        return [None if (value := getattr(pair, field)) is None else kind(value) for pair in pairs]

    columns = {
        "a": [label_text(pair.a) for pair in pairs],
        "b": [label_text(pair.b) for pair in pairs],
        "percent": _keys(ranges, pairs, named=False)["percent"],
        f"shared {ranges.measure}": [
            Estimate(p.volume, p.volume_se) if p.volume_se else p.volume for p in pairs
        ],
        "of a": column("share_of_a", Share),
        "of b": column("share_of_b", Share),
        "Jaccard": column("jaccard", Score),
        "Hausdorff" + " (km)" * in_kilometres: [far.hausdorff for _, far in both]
        if method == "hull"
        else None,
        "chance a is larger": column("chance_a_larger", Score),
        **{index.upper(): column(index, Score) for index in ("ba", "udoi", "vi")},
    }
    return [Table.of_columns("Overlap", columns), *notes]


def growth_table(ranges: RangeTables, growth: Sequence[Growth]) -> Table:
    """Size against sample size."""
    in_order = ranges.context.has_times
    columns = _keys(ranges, growth) | {
        "first fixes" if in_order else "rows": [record.rows for record in growth],
        ranges.measure if in_order else f"mean {ranges.measure} (80% of draws)": [
            record.volume if in_order else Interval(*record[3:]) for record in growth
        ],
    }
    return _table("Size against sample size" + ", in time order" * in_order, columns)


def cautions(ranges: RangeTables) -> list[str]:
    """What a user must hear even when the tables are not shown."""
    return [*_about_rows(ranges), *_about_influence(ranges)]


def about_gaps(ranges: RangeTables) -> str:
    """What becomes of rows with gaps."""
    if ranges.method.name == "ellipse":
        return "Rows with a gap count for the values that they have."
    return f"Rows with a gap were left out of the {ranges.method.noun}s."


def is_standard_ellipse(ranges: RangeTables) -> bool:
    """Whether the regions are ellipses of one standard deviation, which are not known by their percentage."""
    usual = ranges.method.usual_percent(len(ranges.columns))
    return ranges.method.name == "ellipse" and ranges.percents == (usual,)


def count_parts(region: Region) -> tuple[int | None, int | None]:
    """The numbers of parts and of holes, in one or two columns."""
    if not (shape := region.solid) or shape.rank > 2:
        return None, None
    rings = shape.outline(range(shape.rank))
    n_holes = sum(signed_area(ring) < 0 for ring in rings) if shape.rank == 2 else 0
    return len(rings) - n_holes, n_holes


def _about_rows(ranges: RangeTables) -> list[str]:
    context, notes, (east, north) = ranges.context, [], (*ranges.columns, "")[:2]
    if ranges.projection is not None:
        own = "an equal-area projection centred on each group" if len(ranges.names) > 1 else ranges.projection
        notes.append(f"{east} and {north} were mapped by {own}.")
    elif ranges.hectares_per_unit and not named_unit(east, north):
        notes.append(f"{east} and {north} are taken to be in metres.")
    if context.left_out:
        reasons = " and ".join(
            f"{counted(count, 'row')} {reason}" for reason, count in context.left_out.items()
        )
        notes.append(f"Left out {reasons}. To measure such rows too, pass {setting('keep_flagged', True)}.")
    if context.unlabelled_rows:
        notes.append(f"Left out {counted(context.unlabelled_rows, 'row')} with no label.")
    once = ranges.sizes[:: len(ranges.percents)]
    n_used = sum(max(size.rows_kept - size.rows, 0) for size in once)
    if n_used:
        notes.append(f"The ellipses also use the known values of {counted(n_used, 'row')} with gaps.")
    if n_unused := sum(size.rows_with_gaps for size in once) - n_used:
        rows = counted(n_unused, "row has a gap and was", "rows have gaps and were")
        notes.append(f"{rows} left out of the {ranges.method.noun}s. Nothing was filled in.")
    return notes


def _about_influence(ranges: RangeTables) -> list[str]:
    by_row = {record.row: record for record in ranges.influential_rows}  # At its largest percentage.
    found = sorted(by_row.values(), key=lambda record: -record.share)
    notes = [
        f"Row {record.row} alone makes up {Share(record.share)} of the {ranges.measure} of "
        f"{_called(ranges, record)}. Check it."
        for record in found[:_MOST_NAMES]
    ]
    if rest := found[_MOST_NAMES:]:
        notes.append(f"So does a single row in {_some([_called(ranges, record) for record in rest])}.")
    return notes


def _about_method(ranges: RangeTables) -> list[str]:
    if isinstance(ranges.method, Kernels):
        return _about_bandwidths(ranges, ranges.method)
    if ranges.method.name == "ellipse":
        percent = ranges.method.usual_percent(len(ranges.columns))
        return [
            f"SEA is the size of the standard ellipse, which holds {Share(percent / 100)} of a normal "
            "population. SEAc corrects it for a small sample."
        ]
    if ranges.percents == (100,):
        return []
    spans = [np.ptp(region.solid.box, axis=0) for region in ranges.regions if region.solid]
    if not spans or (span := np.median(spans, axis=0)).max() < UNEVEN_SPREADS * span.min():
        return []
    return [
        f"A percentage keeps the rows nearest the mean, and {ranges.columns[span.argmax()]} dominates that "
        "distance. Standardise the columns if their units are not comparable."
    ]


def _about_bandwidths(ranges: RangeTables, method: Kernels) -> list[str]:
    by_rule = defaultdict(list)
    for region in ranges.regions[:: len(ranges.percents)]:
        if isinstance(region.shape, Contour):
            by_rule[region.shape.rule].append(label_text(region.name))
    unit = "km" if ranges.projection is not None and method.units[0] == 1 else "the columns' own units"
    unit += " for the position" * (unit == "km" and len(ranges.columns) > 2)
    notes = [f"The bandwidth is the kernel's standard deviation, in {unit}."]
    for rule, names in by_rule.items():
        whose = f"For {_some(names)} it" if len(by_rule) > 1 else "It"
        has_failed = rule == "plugin" and method.bandwidth == "lscv"
        because = ", as cross-validation has no minimum when rows repeat or nearly do" * has_failed
        notes += [f"{whose} comes from {_RULES[rule]}{because}."] if rule in _RULES else []
    if "track" in by_rule:
        notes.append(
            "A region is drawn to hold its percentage of the animal's long-run use. With few effective fixes "
            "that takes more room than the true range, for which the interval is given."
        )
    elif ranges.context.has_times and isinstance(method.bandwidth, str):
        notes.append(
            f"That rule takes fixes as independent; leave {setting('bandwidth')} out to allow for the track."
        )
    return [" ".join(notes)]


def _about_sparseness(ranges: RangeTables) -> list[str]:
    """In many columns a sample's hull holds little of its population, and two hulls seldom meet."""
    chances = [
        record.chance_outside
        for record, size in zip(ranges.sufficiency, ranges.sizes, strict=True)
        if size.volume and record.percent == 100 and record.chance_outside is not None
    ]
    if len(ranges.columns) <= 3 or not chances or np.median(chances) <= _MOSTLY_OUTSIDE:
        return []
    return [
        f"Most new rows would fall outside these hulls in {len(ranges.columns)} columns, so their sizes and "
        f"overlaps say more about the number of rows than about the groups. Measure two or three columns, "
        f"or pass {setting('method', 'ellipse')}."
    ]


def _about_dependence(ranges: RangeTables) -> list[str]:
    context = ranges.context
    times = " and ".join(context.layout.times)
    if context.has_times:
        notes = [
            f"Each group is a track in the order of {times}. Its later half was tested against the "
            f"{ranges.method.noun} of its earlier half. Its effective fixes are how many independent ones "
            "it is worth."
        ]
        few = [
            label_text(r.name)
            for r in ranges.movement
            if (r.effective_fixes or np.inf) < _FEW_EFFECTIVE_FIXES
        ]
        return notes + [f"Too few crossings of the range to show its full size: {_some(few)}."] * bool(few)
    notes = [f"No times could be read from {times}, so the rows are not taken as a track."] if times else []
    names = [
        label_text(name)
        for name, group in ranges.groups.items()
        if len(group.points) > 3 and find_dependence(group.points)
    ]
    if names:
        advice = (
            f" If they are a track, name its times with {setting('time')}."
            * context.layout.geography.has_position
        )
        notes.append(
            f"In {_some(names)}, each row tends to lie near the one before. With rows that are not "
            f"independent, the chance of a row outside may be higher than shown.{advice}"
        )
    return notes


def _keys(ranges: RangeTables, records: Sequence[Any], named: bool = True) -> dict[str, Any]:
    has_percent = ranges.percents != (100,) and not is_standard_ellipse(ranges)
    return {
        "group": [label_text(record.name) for record in records] if named else None,
        "percent": [record.percent for record in records] if has_percent else None,
    }


def _table(title: str, columns: dict[str, Any]) -> Table:
    _, header, rows = Table.of_columns(title, columns)
    # Animal 2 comes before animal 10.
    rows = sorted(rows, key=lambda row: re.sub(r"\d+", lambda digits: digits[0].zfill(20), row[0]))
    return Table(title, header, rows)


def _volume(size: Size) -> Any:
    if size.log_volume is not None and size.volume in (0, np.inf):  # Beyond the reach of floating point.
        return f"10^{size.log_volume / np.log(10):.1f}"
    if size.volume and size.volume_se:
        return Estimate(size.volume, size.volume_se)
    low, high = getattr(size, "volume_low", None), getattr(size, "volume_high", None)
    return _interval(size.volume, low, high or np.inf) if low else size.volume


def _interval(value: Any, low: Any, high: Any, kind: Callable[[float], float] = float) -> Interval | None:
    return None if value is None else Interval(kind(value), low, high)


def _bandwidth(size: Any) -> Any:
    return ", ".join(map(shown, size.bandwidth)) if isinstance(size.bandwidth, tuple) else size.bandwidth


def _rounded(count: float | None) -> int | None:
    return None if count is None else round(count)


def _called(ranges: RangeTables, record: Any) -> str:
    name = label_text(record.name)
    name = f"group {name}" if name[:1].isdecimal() else name  # Or it would read as a figure.
    return name + (f" at {record.percent:g}%" if len(ranges.percents) > 1 else "")


def _some(names: Sequence[str]) -> str:
    return listed(names, _MOST_NAMES)


def _are_species(ranges: RangeTables) -> bool:
    layout = ranges.context.layout
    return "occurrencestatus" in layout.flags or any(map(names_species, layout.labels))
