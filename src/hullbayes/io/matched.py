"""Reading a table into the columns of a model that is already known."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, pairwise

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.phrases import counted, listed
from hullbayes.data.block import Block
from hullbayes.data.cells import Notation
from hullbayes.data.matching import MatchedColumns
from hullbayes.data.rows import Rows
from hullbayes.data.scales import OffScale
from hullbayes.data.schema import Schema
from hullbayes.errors import require, setting
from hullbayes.io.non_records import NonRecords
from hullbayes.io.table import OpenTable

_MOST_NAMES_SHOWN = 10


class MatchedTable:
    """An open table whose records are encoded by a schema. A column in other units stops the reading.

    A `label` column holds the `classes`. `MatchedColumns` explains the other arguments.
    """

    def __init__(
        self,
        table: OpenTable,
        schema: Schema,
        notation: Notation,
        *,
        absent: Sequence[str] | None = None,
        names: Sequence[str] = (),
        all_lacking_absent: bool = False,
        allow_off_scale: bool = False,
        label: str | None = None,
        classes: Sequence[str] = (),
    ) -> None:
        self.table, self._all_lacking_absent, self._allow_off_scale = (
            table,
            all_lacking_absent,
            allow_off_scale,
        )
        self.columns = MatchedColumns(schema, table.source, notation, absent, names, all_lacking_absent)
        position = table.position(label) if label else None
        self._non_records = NonRecords(
            table.source, [schema.notation, notation], chain(*schema.levels, classes), position
        )
        self._scale_unchecked = ~self.columns.absent
        self._suspects: dict[int, OffScale] = {}
        self._off_scale: list[str] = []
        self._n_empty = 0

    def encoded(self, blocks: Iterable[Block]) -> Iterator[tuple[Block, Rows]]:
        """The records in each of the table's blocks, as written and as encoded."""
        for block, following in pairwise(chain(blocks, [None])):
            assert block is not None
            block = self._non_records.dropped_from(block, is_last=not following)
            # Where there is nothing but measurements, a row of empty cells is a record that lacks them all.
            records = block if self.columns.are_whole_table else block.without_empty_rows()
            self._n_empty += len(block) - len(records)
            rows = self.columns.rows(records)
            self._check_scales(rows.values, is_last=following is None)
            yield records, rows

    def notes(self) -> list[str]:
        """Sentences for the user on what was done to the rows and columns so far."""
        notes = [*self._non_records.notes(), *self._off_scale]
        if self._all_lacking_absent and (lacking := list(compress(self.columns.names, self.columns.absent))):
            names = listed(lacking, _MOST_NAMES_SHOWN)
            notes.append(f"Treated {counted(len(lacking), 'column')} as not measured: {names}.")
        if self._n_empty:
            notes.append(f"Skipped {counted(self._n_empty, 'empty row')}.")
        return notes + self.columns.about_new_categories()

    def _check_scales(self, values: FloatArray, is_last: bool) -> None:
        """Judge each column on the first block in which it has values.

        A long sorted file may open with unusual values. So while they are within the range of training,
        the column is only a suspect, which a later block may clear. The last block may be too short for that.
        """
        if not self._scale_unchecked.any():
            return
        scales, settled = self.columns.schema.scales, self._scale_unchecked & ~np.isnan(values).all(axis=0)
        earlier = {at: found for at, found in self._suspects.items() if is_last or not settled[at]}
        off_now = scales.off_scale(np.where(settled, values, np.nan))
        self._suspects = {found.column: found for found in off_now} | earlier
        for at, found in list(self._suspects.items()):
            is_outside = (values[:, at] < scales.lowest[at]) | (values[:, at] > scales.highest[at])
            settled[at] = is_last or 2 * is_outside.sum() > (~np.isnan(values[:, at])).sum()
            if settled[at]:
                del self._suspects[at]
                self._report_off_scale(found)
        self._scale_unchecked &= ~settled

    def _report_off_scale(self, found: OffScale) -> None:
        name = self.columns.names[found.column]
        problem = f"{self.table.name}: {found.described(name)}"
        leave = "delete it" if self._all_lacking_absent else f"leave it out with {setting('absent', [name])}"
        require(
            self._allow_off_scale,
            f"{problem} Convert it, or {leave}. If the values are right as they stand, pass "
            f"{setting('allow_off_scale')}.",
        )
        self._off_scale.append(problem)
