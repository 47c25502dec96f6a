"""Giving a command its labelled rows, and telling the user what was read."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hullbayes._support.phrases import counted, listed
from hullbayes.cli.options import ColumnOptions, FileOptions
from hullbayes.cli.printing import tell

if TYPE_CHECKING:
    from hullbayes.io.labelled import ByHeader, LabelledData

_MOST_NAMES_SHOWN = 40


def read_data(
    table: Path,
    label: str | None,
    columns: ColumnOptions,
    file: FileOptions,
    *,
    numeric_only: bool = False,
    kinds: Sequence[str] = ("numeric", "categorical"),
    group: str | None = None,
    extra: Sequence[str] = (),
    by_header: "ByHeader | None" = None,
) -> "LabelledData":
    """Read the table, and say on standard error which rows and columns are used, and why not the rest.

    Only columns of these `kinds` are listed as used, since a command may go on to leave others out.
    """
    from hullbayes.io.labelled import read_labelled

    data = read_labelled(
        table,
        label,
        columns.selection(group),
        file.conventions(),
        numeric_only=numeric_only,
        extra=extra,
        by_header=by_header,
    )
    gaps = sum(column.null_count for column in data.features.columns)
    tell(
        f"Read {counted(len(data.labels), 'row')} from {data.source}, with {counted(gaps, 'missing value')}."
    )
    numeric = [name for name in data.names if name not in data.categorical]
    for kind in kinds:
        tell_used(kind, numeric if kind == "numeric" else data.categorical)
    by_reason = defaultdict(list)
    for name, reason in data.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        why = re.sub("^it ", "each ", reason) if names[1:] else reason
        tell(f"Left out {listed(names, _MOST_NAMES_SHOWN)}: {why}.")
    for note in data.notes:
        tell(note)
    if label and not by_header and (grouping := data.dataset.grouping):
        tell(f"{grouping} Each is held out whole. If the rows are independent, pass --group none.")
    return data


def tell_used(kind: str, names: Sequence[str]) -> None:
    """List the columns of one kind that are used, if there are any."""
    if names:
        tell(f"Using {counted(len(names), f'{kind} column')}: {listed(names, _MOST_NAMES_SHOWN)}")
