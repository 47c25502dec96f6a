"""Finding a fitted model's columns in a new table, and typing them as the model needs."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.classifiers.rule import Rule
from hullbayes.errors import InputError, suggestion
from hullbayes.io.cells import CellRule
from hullbayes.io.spelling import Vocabulary
from hullbayes.io.table import Block, Conventions, Table
from hullbayes.limits import MAX_MAGNITUDE

_MOST_NEW_CATEGORIES_KEPT = 100


class MatchedColumns:
    """A model's columns, found by name in any order.

    `absent` names those that were not measured. `names` gives the table's name for each, in the
    model's order, where they differ from the model's own.
    """

    def __init__(
        self,
        rule: Rule,
        table: Table,
        conventions: Conventions,
        absent: Sequence[str] = (),
        names: Sequence[str] = (),
    ) -> None:
        columns = rule.columns
        if names and len(names) != len(columns.names):
            raise InputError(
                f"--features names {len(names)} columns, but the model has {len(columns.names)}."
            )
        self.names = tuple(names or columns.names)
        self.absent = np.zeros(len(self.names), dtype=bool)
        for name in absent:
            column = Vocabulary(self.names).find(name)
            if column is None:
                raise InputError(f"The model does not use a column {name!r}. {suggestion(name, self.names)}")
            self.absent[column] = True
        #: How often each (column, category) that training never saw has been met.
        self.new_categories: Counter[tuple[str, str]] = Counter()
        self._columns, self._training = columns, rule.reference.values
        self._levels = [Vocabulary(levels) for levels in columns.levels]
        self._positions = self._find(table)
        aliases = {position: columns.names[column] for column, position in self._positions.items()}
        self._rule = CellRule(table, conventions, aliases)

    @property
    def are_whole_table(self) -> bool:
        """Whether the table has no other columns, such as an identifier."""
        return len(self._positions) == len(self._rule.table.names)

    def values(self, block: Block) -> FloatArray:
        """The block's rows as the model's rule takes them."""
        values = np.full((len(block), len(self.names)), np.nan)
        for column in self._positions:
            read = self._codes if self._columns.levels[column] else self._numbers
            values[:, column] = read(block, column)
        return values

    def refuse_summary_row(self, last: Block) -> None:
        """Refuse a row of totals at the end of the table's last block."""
        self._rule.refuse_summary_row(last, chain(*self._columns.levels))

    def _find(self, table: Table) -> dict[int, int]:
        found: dict[int, Any] = {
            column: table.vocabulary.find(name)
            for column, name in enumerate(self.names)
            if not self.absent[column]
        }
        # Features such as T and t must not both be read from whichever of them the table has.
        uses = Counter(found.values())
        lacking = [
            self.names[column]
            for column, position in found.items()
            if position is None or (uses[position] > 1 and table.names[position] != self.names[column])
        ]
        if lacking and not self._columns.named and self.names == self._columns.names:
            raise InputError(
                "The model was fitted on an array, so its columns have no names. "
                f"Name its {len(self.names)} columns of {table.name}, in order, with --features."
            )
        if lacking:
            spare = [name for position, name in enumerate(table.names) if name and position not in uses]
            hint = suggestion(lacking[0], spare)
            raise InputError(
                f"{table.name} has no column {', '.join(map(repr, lacking[:20]))}, which the model uses. "
                + (f"{hint} If so, rename it. " if hint.startswith("Did") else "")
                + f"If it was not measured, pass --absent {lacking[0]!r}."
            )
        return found

    def _numbers(self, block: Block, column: int) -> FloatArray:
        position = self._positions[column]
        values = self._rule.numbers(block, position)
        self._rule.refuse_gap_code(block, position, values, known=self._training[:, column])
        if (too_large := np.abs(values) > MAX_MAGNITUDE).any():
            self._rule.refuse(block, position, too_large, "is too large to be a measurement. Correct it.")
        return values

    def _codes(self, block: Block, column: int) -> FloatArray:
        levels = self._columns.levels[column]
        # A model fitted in Python may know NA or ? as a category.
        gaps = self._rule.gaps - {level.lower() for level in levels if level} | self._rule.stated_gaps
        categories = self._rule.categories(block, self._positions[column], gaps)
        indices = categories.indices.fill_null(len(categories.dictionary)).to_numpy()
        codes = []
        for text, count in zip(
            categories.dictionary.to_pylist(), np.bincount(indices).tolist(), strict=False
        ):
            code = self._levels[column].find(text)
            codes.append(len(levels) if code is None else code)
            key = self.names[column], text
            if code is None and (
                key in self.new_categories or len(self.new_categories) < _MOST_NEW_CATEGORIES_KEPT
            ):
                self.new_categories[key] += count
        return np.array([*codes, np.nan])[indices]
