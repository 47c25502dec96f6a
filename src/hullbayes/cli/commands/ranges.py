"""`hullbayes ranges`: the size of each group's hull, and how the hulls overlap."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.cli.options import ColumnOptions, FileOptions, Json, OptionalLabel, Seed, Table
from hullbayes.cli.printing import print_json, print_table, say, tell
from hullbayes.cli.reading import read_data
from hullbayes.errors import InputError

if TYPE_CHECKING:
    from hullbayes.ranges import Growth, Ranges

# Beyond this, every subsample's volume is slow enough that the user should ask for it.
_MOST_COLUMNS_SUBSAMPLED = 4


def command(
    table: Table,
    columns: ColumnOptions,
    file: FileOptions,
    label: OptionalLabel = None,
    percent: Annotated[
        list[float] | None,
        typer.Option(
            metavar="P", help="Keep the P% of rows nearest the mean; repeat for more. Default: 100."
        ),
    ] = None,
    lonlat: Annotated[
        bool | None,
        typer.Option(
            "--lonlat/--no-lonlat",
            help="Whether the first two columns are longitude and latitude. By default, their names decide.",
        ),
    ] = None,
    crs: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="The system of an easting and a northing, such as EPSG:32631."),
    ] = None,
    growth: Annotated[bool, typer.Option("--growth", help="Also list size against sample size.")] = False,
    geojson: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the polygons as GeoJSON.")
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Draw the hulls and their growth into a .png, .svg or .pdf file."),
    ] = None,
    plot_columns: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A column to draw; give two.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Measure each group's range, and how much the ranges overlap.

    A range is the convex hull of a group's complete rows: a minimum convex polygon, in any dimension.
    Longitude and latitude give square kilometres. Without --label, all rows form one group.
    """
    from hullbayes.io.atomic import atomic_output, check_output
    from hullbayes.plots import check_plot_path, plot_growth, plot_ranges, save_plot
    from hullbayes.ranges import measure_ranges
    from hullbayes.ranges.geography import find_degree_columns

    for output in filter(None, [geojson, plot]):
        check_output(output, inputs=[table])
    if plot:
        check_plot_path(plot)
    if geojson and plot and geojson.resolve() == plot.resolve():
        raise InputError(f"--geojson and --plot both name {plot}. Give each a file of its own.")

    data = read_data(table, label, columns, file, numeric_only=True)
    names = data.names
    if (
        not columns.features
        and lonlat is not False
        and len(names) > 2
        and (place := find_degree_columns(names))
    ):
        names = [names[position] for position in place]
        tell(f"Measuring {names[0]} and {names[1]} alone, as a map. Name other columns with --features.")
    ranges = measure_ranges(
        data.features, data.labels, columns=names, percent=percent or 100, lonlat=lonlat, crs=crs
    )

    polygons = ranges.geojson() if geojson else None
    curves = []
    if growth or plot:
        curves = ranges.growth(random_state=seed)
    elif len(names) <= _MOST_COLUMNS_SUBSAMPLED:
        curves = ranges.growth([0.5], random_state=seed)
    if plot:
        save_plot(plot, partial(plot_ranges, ranges, plot_columns), partial(plot_growth, ranges, curves))
        tell(f"Drew {plot}.")
    if geojson:
        with atomic_output(geojson) as output_file:
            output_file.write(json.dumps(polygons, allow_nan=False).encode() + b"\n")
        if str(geojson) == "-":
            return
        tell(f"Wrote {geojson}.")
    if as_json:
        print_json(_as_json(ranges, curves))
    else:
        _print_tables(ranges, curves, with_growth=growth)


def _print_tables(ranges: "Ranges", curves: Sequence["Growth"], with_growth: bool) -> None:
    from hullbayes.ranges import summary

    parts = [summary.summarise_sizes(ranges), summary.summarise_sufficiency(ranges, curves)]
    if with_growth:
        parts.append(summary.summarise_growth(ranges, curves))
    if len(ranges.names) > 1:
        parts.append(summary.summarise_overlaps(ranges))
    for part in parts:
        if part is not parts[0]:
            say()
        if part.rows:
            print_table(part.header, part.rows, part.title)
        for note in part.notes:
            say(note)


def _as_json(ranges: "Ranges", curves: Sequence["Growth"]) -> dict[str, Any]:
    def joined(*tables: Sequence[Any]) -> list[dict[str, Any]]:
        return [left._asdict() | right._asdict() for left, right in zip(*tables, strict=True)]

    return {
        "columns": ranges.columns,
        "unit": ranges.unit,
        "projection": ranges.projection and ranges.projection.definition,
        "gaps": "Rows with a gap were left out of the hulls.",
        "groups": joined(ranges.sizes, ranges.sufficiency),
        "overlaps": joined(ranges.overlaps, ranges.distances),
        "growth": [record._asdict() for record in curves],
    }
