"""Reading a table for `hullbayes ranges`: its coordinates, labels, times and flags, and the chosen rows."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hullbayes._support.phrases import counted, listed
from hullbayes.cli.options import ColumnOptions, FileOptions
from hullbayes.cli.printing import tell
from hullbayes.cli.reading import read_data, tell_used
from hullbayes.errors import InputError, require, suggestion

_MOST_CODES, _ROWS_PER_CODE, _MOST_NAMES = 6, 4, 20


def read_positions(
    table: Path,
    labels: Sequence[str],
    where: Sequence[str],
    columns: ColumnOptions,
    file: FileOptions,
    time: str | None,
    lonlat: bool | None,
    crs: str | None,
) -> dict[str, Any]:
    """The arguments of `measure_ranges` that say what is measured."""
    import numpy as np
    import pyarrow as pa

    from hullbayes.data.schema import column_positions
    from hullbayes.ranges.columns import find_flags, find_times
    from hullbayes.ranges.geography import evident_coordinates

    conditions, header = _conditions(where), list[str]()

    def named(keys: Sequence[str]) -> list[str]:
        return list(dict.fromkeys(header[position] for position in column_positions(header, keys)))

    def by_header(names: Sequence[str]) -> tuple[list[str], list[str]]:
        header.extend(names)
        excluded = [
            name for key in columns.exclude or () for name in ([key] if key in names else key.split(","))
        ]
        taken = named([*labels, *excluded, *filter(None, [time])])
        free = [name for name in names if name not in taken]
        coordinates = [] if columns.features else evident_coordinates(free, lonlat, crs)
        if coordinates and len(free) > len(coordinates):
            tell(f"Measuring the position in {', '.join(coordinates)}. Name other columns with --features.")
        may_be_positions = coordinates or columns.features or lonlat or crs
        beside = (
            [free[at] for at in (*find_times(free), *find_flags(free).values())] if may_be_positions else []
        )
        return coordinates, [*beside, *named([*filter(None, [time]), *(name for name, _ in conditions)])]

    first_label = labels[0] if labels else None
    data = read_data(
        table, first_label, columns, file, numeric_only=True, kinds=[], extra=labels[1:], by_header=by_header
    )
    groups = {
        named([key])[0]: cells
        for key, cells in [*data.extra.items(), *((key, data.labels) for key in labels[:1])]
    }
    beside = data.written | {name: pa.array(cells, mask=cells == "") for name, cells in groups.items()}
    cells = pa.table(beside | {name: data.features[name] for name in data.names})
    kept = np.ones(len(cells), bool)
    for (name, is_wanted), values in conditions.items():
        kept &= _matching(name, cells[named([name])[0]], values) == is_wanted
    if conditions:
        require(kept.any(), "No row meets every --where.")
        tell(f"Kept {counted(int(kept.sum()), 'row')} where {' and '.join(where)}.")
    measured = data.names
    if not (columns.features or evident_coordinates(measured, lonlat, crs)):
        measured = _without_codes(data.features, list(groups.values()))
    tell_used("numeric", measured)
    return {
        "X": cells.filter(kept),
        "groups": named(labels) or None,
        "columns": measured,
        "row_numbers": data.row_numbers[kept],
        "time": time,
        "lonlat": lonlat,
        "crs": crs,
    }


def _without_codes(features: Any, labels: Sequence[Any]) -> list[str]:
    """The columns that can be axes. Codes such as a sex or a site would only stack flat regions."""
    import numpy as np

    from hullbayes.data.labels import factorise

    groups = [factorise(column)[1] for column in labels]

    def is_no_axis(values: Any) -> bool:
        known = ~np.isnan(values)
        values, distinct = values[known], np.unique(values[known])
        counts_up = (distinct == distinct[0] + np.arange(len(distinct))).all() and distinct[0] in (0, 1)
        if counts_up and len(distinct) <= min(_MOST_CODES, len(values) / _ROWS_PER_CODE):
            return True
        for codes in groups:
            of_group = np.empty(codes.max() + 2)
            of_group[codes[known]] = values
            if len(of_group) <= len(values) and (of_group[codes[known]] == values).all():
                return True
        return False

    coded = [name for name in features.column_names if is_no_axis(features[name].to_numpy())]
    if not 0 < len(coded) < features.num_columns:
        return list(features.column_names)
    tell(
        f"Not measuring {listed(coded, _MOST_NAMES)}: codes, or the same throughout each group. "
        "To group by such a column, add it with --label; to measure it, name the columns with --features."
    )
    return [name for name in features.column_names if name not in coded]


def _conditions(where: Sequence[str]) -> dict[tuple[str, bool], list[str]]:
    """The values by column, and by whether they are wanted. Values of one column are alternatives."""
    conditions = defaultdict(list)
    for text in where:
        if not (parts := re.fullmatch(r"(.+?)(!=|==?)(.*)", text, re.DOTALL)):
            raise InputError(f"Cannot read --where {text!r}. Write COLUMN=VALUE, such as season=dry.")
        conditions[parts[1].strip(), parts[2] != "!="].append(parts[3])
    return conditions


def _matching(name: str, column: Any, values: Sequence[str]) -> Any:
    """Which cells are one of the values: as written, or failing that in any case and spacing."""
    import numpy as np

    from hullbayes.data.block import as_text
    from hullbayes.data.labels import factorise
    from hullbayes.data.spelling import loose, tidy

    entries, codes = factorise(as_text(column.combine_chunks()).fill_null(""))
    is_chosen = np.zeros(len(entries), bool)
    for value in values:
        found = ([form(entry) == form(value) for entry in entries] for form in (tidy, loose))
        if not (matched := next(filter(any, found), None)):
            raise InputError(f"No row has {value!r} in {name!r}. {suggestion(value, entries)}")
        is_chosen |= matched
    return is_chosen[codes]
