"""`hullbayes identify`: from a reference table and a table of specimens to a case report."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hullbayes._support.phrases import listed
from hullbayes.cli.models import ModelOptions
from hullbayes.cli.options import (
    AllowOffScale,
    ColumnOptions,
    DecisionOptions,
    FileOptions,
    Group,
    Json,
    Label,
)
from hullbayes.cli.printing import print_json, say, tell
from hullbayes.cli.reading import read_data
from hullbayes.errors import require

if TYPE_CHECKING:
    from hullbayes.cli.new_rows import NewRows

_MOST_NAMES_SHOWN = 10


def command(
    reference: Annotated[
        Path, typer.Argument(metavar="REFERENCE", help="A table of rows whose class is known.")
    ],
    specimens: Annotated[
        Path,
        typer.Argument(metavar="SPECIMENS", help="A table of rows to identify, with any of its columns."),
    ],
    label: Label,
    columns: ColumnOptions,
    model: ModelOptions,
    decision: DecisionOptions,
    file: FileOptions,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write a printable HTML page too.")
    ] = None,
    group: Group = None,
    allow_off_scale: AllowOffScale = False,
    as_json: Json = False,
) -> None:
    """Say which class each specimen is, and how far to trust that.

    For each: the probabilities, whether it resembles any class, the held-out accuracy for just the
    measurements that it has, what drove the call, what looks mismeasured, and what to measure next.
    """
    from hullbayes import identify, report
    from hullbayes.cli.new_rows import read_new_rows
    from hullbayes.io.atomic import check_output

    require(
        not model.informative_gaps, "A specimen's gaps are never evidence here. Leave out --informative-gaps."
    )
    if output:
        require(str(output) != "-", "The page cannot go to standard output. Give -o the name of a file.")
        check_output(output, inputs=[reference, specimens], kind="report")
    data = read_data(reference, label, columns, file, numeric_only=model.numeric_only, group=group)
    # A sheet's name belongs to the reference, unless the specimens are in a workbook of their own too.
    conventions = replace(
        file.conventions(), sheet=file.sheet if specimens.suffix == reference.suffix else None
    )
    new = read_new_rows(
        specimens, data.dataset.schema, conventions, all_lacking_absent=True, allow_off_scale=allow_off_scale
    )
    names = _names(new, {data.label, *data.left_out}, label)
    found = identify(
        data.dataset, None, new.rows, model.build(data, decision), names=names, random_state=model.seed
    )
    if output:
        title = f"{Path(new.table.name).name}, identified from {Path(data.source).name}"
        report.write_cases(output, found, title=title, notes=data.notes)
    print_json(found) if as_json else say(*found.parts())
    if output:
        tell(f"Wrote {output}.")


def _names(new: "NewRows", accounted_for: set[str | None], label: str) -> list[str]:
    """The specimens' names: the first unused column that tells them all apart, or else their rows."""
    names, unused = None, [at for at in new.unused if at != new.table.vocabulary.find(label)]
    for position in unused:
        cells = new.text(position).tolist()
        is_measurement = new.cells.holds_numbers(new.block, position) and position > 0
        if all(cells) and len(set(cells)) == len(cells) and not is_measurement:
            heading = new.table.names[position]
            names = [f"{heading} {cell}".strip() if cell.isdecimal() else cell for cell in cells]
            unused.remove(position)
            break
    if strangers := [new.table.names[at] for at in unused if new.table.names[at] not in accounted_for]:
        tell(f"Not used, because the reference has no such column: {listed(strangers, _MOST_NAMES_SHOWN)}.")
    return names or [f"row {number}" for number in new.block.row_numbers]
