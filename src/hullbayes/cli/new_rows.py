"""Reading a whole table into the columns of a model that is already known."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullbayes.cli.printing import tell
from hullbayes.data.block import Block, as_strings
from hullbayes.data.cells import CellRule
from hullbayes.data.matching import MatchedColumns
from hullbayes.data.rows import Rows
from hullbayes.data.schema import Schema
from hullbayes.io.matched import MatchedTable
from hullbayes.io.reader import open_table
from hullbayes.io.table import Conventions, OpenTable


@dataclass(frozen=True, eq=False)
class NewRows:
    """A table's encoded `rows`, with its cells as they were written."""

    rows: Rows
    table: OpenTable
    block: Block
    matched: MatchedColumns
    cells: CellRule

    @property
    def unused(self) -> list[int]:
        """The positions of the columns that the model does not read."""
        return sorted(set(range(len(self.table.names))) - set(self.matched.positions.values()))

    def text(self, position: int, known: Sequence[object] = ()) -> NDArray[np.object_]:
        """One column as text, with "" for a gap. The `known` names, such as a class NA, are not gaps."""
        gaps = self.cells.gap_spellings(position) - {str(name).lower() for name in known}
        return as_strings(self.cells.categories(self.block, position, gaps))


def read_new_rows(
    path: Path,
    schema: Schema,
    conventions: Conventions,
    *,
    label: str | None = None,
    others: Sequence[str] = (),
    **options: Any,
) -> NewRows:
    """Read the table, and say on standard error what was done to it. `MatchedTable` takes the options."""
    used = [*schema.names, *filter(None, [label]), *others]
    with open_table(path, conventions, schema.names, used) as table:
        matched = MatchedTable(table, schema, conventions.notation, label=label, **options)
        ((block, rows),) = matched.encoded([table.read_all()])
    for note in matched.notes():
        tell(note)
    cells = CellRule(table.source, conventions.notation, schema.notation)
    return NewRows(rows, table, block, matched.columns, cells)
