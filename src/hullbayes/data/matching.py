"""Finding a schema's columns in a new table, and encoding them: for files, frames and partitions alike."""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.phrases import counted, listed
from hullbayes.data.block import Block, Source
from hullbayes.data.cells import CellRule, Notation, Numbers
from hullbayes.data.frames import Frame
from hullbayes.data.problems import Problems
from hullbayes.data.rows import Censoring, Rows
from hullbayes.data.schema import ColumnKeys, Schema, column_mask
from hullbayes.data.spelling import Vocabulary, tidy
from hullbayes.errors import InputError, InputWarning, require, setting, suggestion

_MOST_NEW_CATEGORIES_KEPT, _MOST_NEW_CATEGORIES_SHOWN = 100, 5
_MOST_NAMES_SHOWN = 20
_SHORT_FRAME = 20_000


class MatchedColumns:
    """A schema's columns in a table, found by name in any order.

    `absent` names those that were not measured; with `all_lacking_absent`, so are any that the table lacks.
    `names` gives the table's name for each, in the schema's order, where they differ from its own.
    """

    def __init__(
        self,
        schema: Schema,
        source: Source,
        notation: Notation | None = None,
        absent: ColumnKeys = None,
        names: Sequence[str] = (),
        all_lacking_absent: bool = False,
    ) -> None:
        require(
            len(names) in (0, len(schema.names)),
            f"{setting('columns')} names {len(names)} columns, but the model has {len(schema.names)}.",
        )
        self.schema, self.names = schema, tuple(names) or schema.names
        self.absent = column_mask(self.names, _without_unused(absent, self.names, source))
        #: How often each (column, category) that training never saw has been met.
        self.new_categories: Counter[tuple[str, str]] = Counter()
        #: The table's position for each of the schema's columns that is not absent.
        self.positions = self._find(source, all_lacking_absent)
        aliases = {position: schema.names[column] for column, position in self.positions.items()}
        self._rule = CellRule(source, notation, schema.notation, aliases)

    @property
    def are_whole_table(self) -> bool:
        """Whether the table has no other columns, such as an identifier."""
        return len(self.positions) == len(self._rule.source.names)

    def rows(self, block: Block) -> Rows:
        """The block's rows, encoded. A category that training never saw gets the code after the last."""
        return self._encoded(block, self.positions)

    def rows_of(self, frame: Frame) -> Rows:
        """A frame's rows, encoded. Its other columns are never converted."""
        columns = {position: column for column, position in self.positions.items()}
        numeric = [at for at, column in columns.items() if not self.schema.levels[column]]
        # Taken one by one, a short frame's columns would cost more to convert than to classify.
        at_once = len(frame.table) <= _SHORT_FRAME and not self._rule.stated_gaps
        plain, numbers = frame.plain_numbers(numeric if at_once else [])
        plain_columns = [columns.pop(position) for position in plain]
        rows = self._encoded(frame.block(list(columns)), columns.values())
        rows.values[:, plain_columns] = numbers
        return rows

    def about_new_categories(self) -> list[str]:
        """A sentence on each of the commonest categories met so far that training never saw."""
        return [
            f"The model has never seen {category!r} in {column!r} ({counted(n_rows, 'row')})."
            for (column, category), n_rows in self.new_categories.most_common(_MOST_NEW_CATEGORIES_SHOWN)
        ]

    def _encoded(self, block: Block, columns: Iterable[int]) -> Rows:
        """The rows with these of the schema's columns, and gaps in the others."""
        problems, encoded = Problems(), {}
        for column in columns:
            read = self._codes if self.schema.levels[column] else self._numbers
            with problems.gathered():
                encoded[column] = read(block, column)
        problems.refuse_any()
        values, censoring = side_by_side(encoded, (len(block), len(self.names)))
        return Rows(values, self.absent, censoring)

    def _find(self, source: Source, all_lacking_absent: bool) -> dict[int, int]:
        wanted = np.flatnonzero(~self.absent).tolist()
        if tuple(source.names) == self.names:
            return {column: column for column in wanted}
        found = find_columns([self.names[column] for column in wanted], source.names)
        positions = {column: at for column, at in zip(wanted, found, strict=True) if at is not None}
        lacking = [column for column in wanted if column not in positions]
        if lacking and not (all_lacking_absent and positions):
            raise InputError(self._about_lacking([self.names[column] for column in lacking], source, found))
        self.absent[lacking] = True
        return positions

    def _about_lacking(self, lacking: list[str], source: Source, used: Sequence[int | None]) -> str:
        table = source.file or "The table"
        if not self.schema.named and self.names == self.schema.names:
            return (
                "The model was fitted on an array, so its columns have no names. "
                f"Name its {len(self.names)} columns in the table, in order, with {setting('columns')}."
            )
        spare = [name for position, name in enumerate(source.names) if name and position not in used]
        hint = suggestion(lacking[0], spare)
        remedy = setting("all_lacking_absent") if source.file and lacking[1:] else setting("absent", lacking)
        return (
            f"{table} has no column {listed(map(repr, lacking), _MOST_NAMES_SHOWN)}, which the model uses. "
            + (f"{hint} If so, rename it. " if hint.startswith("Did") else "")
            + f"If {'they were' if lacking[1:] else 'it was'} not measured, pass {remedy}."
        )

    def _numbers(self, block: Block, column: int) -> Numbers:
        position, scales = self.positions[column], self.schema.scales
        numbers = self._rule.numbers(block, position)
        if self._rule.source.file:
            known = np.linspace(scales.lowest[column], scales.highest[column], 10)
            self._rule.refuse_gap_code(block, position, numbers.values, known)
        return numbers

    def _codes(self, block: Block, column: int) -> Numbers:
        position, levels = self.positions[column], self.schema.level_finders[column]
        gaps, stored_as = self._rule.gap_spellings(position), block.columns[position].type
        distinct = self._rule.distinct(block, position)
        indices = distinct.indices.fill_null(len(distinct.dictionary)).to_numpy()
        codes: list[float] = []
        for text, count in zip(distinct.dictionary.to_pylist(), np.bincount(indices).tolist(), strict=False):
            # A model fitted on a frame may know NA as a category.
            spelling, code = tidy(text), levels.exact.get(text)
            if spelling.lower() in (gaps if code is None else self._rule.stated_gaps):
                codes.append(np.nan)
                continue
            code = levels.find(text, stored_as) if code is None else code
            codes.append(len(levels.exact) if code is None else code)
            key = self.names[column], spelling
            has_room = key in self.new_categories or len(self.new_categories) < _MOST_NEW_CATEGORIES_KEPT
            if code is None and has_room:
                self.new_categories[key] += count
        return Numbers(np.array([*codes, np.nan])[indices])


def encode(schema: Schema, X: Any, absent: ColumnKeys = None) -> Rows:
    """A frame's or an array's rows, encoded. Its `absent` columns may hold anything, or be left out.

    A frame's columns are found by name, and others are ignored. As in scikit-learn, they must be in order.
    """
    frame, hidden = Frame.of(X), schema.mask(absent)
    is_aligned = frame.given_names in ((), schema.names) and frame.table.shape[1] == len(hidden)
    is_plain = is_aligned and not (any(schema.n_levels) or schema.notation.missing)
    if is_plain and (numbers := frame.plain_numbers(range(len(hidden)))[1]).shape[1] == len(hidden):
        return Rows.of(numbers).without(hidden) if hidden.any() else Rows.of(numbers)
    if schema.named and frame.given_names:
        source = frame.source
        _require_order(schema.names, hidden, frame.given_names)
    else:
        width, present = frame.table.shape[1], np.array(schema.names, object)[~hidden].tolist()
        require(
            width in (len(hidden), len(present)),
            f"X has {width} features, but the model is expecting {len(hidden)} features as input.",
        )
        names = schema.names if width == len(hidden) else present
        source = Source(None, names, stored_decimals=frame.source.stored_decimals)
    matched = MatchedColumns(schema, source, absent=np.flatnonzero(hidden).tolist() or None)
    return matched.rows_of(frame)


def warn_off_scale(schema: Schema, rows: Rows) -> None:
    """Warn of each column that is wholly off its training scale."""
    for found in schema.scales.off_scale(rows.values):
        warnings.warn(found.described(schema.names[found.column]), InputWarning, stacklevel=4)


def find_columns(wanted: Sequence[str], names: Sequence[str]) -> list[int | None]:
    """The position of each wanted column among the names, or None."""
    found = list(map(Vocabulary(names).find, wanted))
    # Features such as T and t must not both be read from whichever of them the table has.
    uses = Counter(found)
    return [
        position if position is not None and (uses[position] == 1 or names[position] == name) else None
        for name, position in zip(wanted, found, strict=True)
    ]


def side_by_side(columns: dict[int, Numbers], shape: tuple[int, int]) -> tuple[FloatArray, Censoring | None]:
    """The values and censoring of a table with these columns, by position, and gaps in all others."""
    values = np.empty(shape) if len(columns) == shape[1] else np.full(shape, np.nan)
    censoring = None
    for column, numbers in columns.items():
        values[:, column] = numbers.values
        if numbers.censoring:
            censoring = censoring or Censoring(np.zeros(shape, np.int8), np.full(shape, np.nan))
            censoring.sides[:, column] = numbers.censoring.sides
            censoring.limits[:, column] = numbers.censoring.limits
    return values, censoring


def _without_unused(absent: ColumnKeys, used: Sequence[str], source: Source) -> ColumnKeys:
    """The absent columns, less any that the file has and the model does not use."""
    if not (source.file and absent):
        return absent
    model, table = Vocabulary(used), Vocabulary(source.names)
    return [name for name in absent if model.find(str(name)) is not None or table.find(str(name)) is None]


def _require_order(wanted: Sequence[str], hidden: BoolArray, names: Sequence[str]) -> None:
    """Refuse a frame that lacks a column or has them in another order, in the words of scikit-learn."""
    if tuple(names) == tuple(wanted):
        return
    wanted = [name for name, is_absent in zip(wanted, hidden, strict=True) if not is_absent]
    found = find_columns(wanted, names)
    problem = "The feature names should match those that were passed during fit.\n"
    if lacking := [name for name, position in zip(wanted, found, strict=True) if position is None]:
        unseen = [name for position, name in enumerate(names) if position not in found]
        for heading, offenders in [
            ("unseen at fit time", unseen),
            ("seen at fit time, yet now missing", lacking),
        ]:
            lines = "".join(f"- {name}\n" for name in offenders[:_MOST_NAMES_SHOWN])
            problem += f"Feature names {heading}:\n{lines}" if offenders else ""
        raise InputError(f"{problem}If they were not measured, pass {setting('absent', lacking)}.")
    require(
        np.diff(np.array(found, np.int64)) > 0,
        f"{problem}Feature names must be in the same order as they were in fit. Select `feature_names_in_`.",
    )
