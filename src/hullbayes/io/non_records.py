"""Rows that are not records: units, totals, means, notes and repeated headers."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.phrases import counted, listed
from hullbayes.data.block import Block, Source, as_mask, as_text, matches, text_bytes
from hullbayes.data.cells import CellRule, Notation
from hullbayes.data.censored_cells import CENSORED
from hullbayes.data.column_names import names_an_identifier, words_of
from hullbayes.data.spelling import loose
from hullbayes.errors import setting
from hullbayes.io.formats.layout import is_number

_TOTALS = (
    "(sub-?)?tota(ls?|le|al)|sums?|(gesamt|zwischen)?(summe|ergebnis)|gesamt|somme|suma|soma|итого|合计|合計"
    "|means?|averages?|avg|mittelwert|moyenne|promedio|média|gemiddelde"
)
#: These may as well be a name or a place, so they count only beside a total or when the numbers agree.
_STATISTICS = (
    r"s\.? ?[de]\.?m?|st(an)?d?(ard)?\.? ?(dev(iation)?|err(or)?)?|stabw|var(iance)?|r?sd|cv|ci|range|n|count"
    "|media|median|mode|min(imum)?|max(imum)?|all|overall"
)
_LETTERS = r"a-z\x{c0}-\x{1fff}\x{3040}-\x{9fff}"  # Far quicker to compile than Unicode's own class.
_HAS_TOTAL = rf"(?i)(^|[^{_LETTERS}\d_])({_TOTALS})($|[^{_LETTERS}\d_])"
_IS_TOTAL = rf"(?i)^[^{_LETTERS}\d]*((grand|overall|column) )?({_TOTALS})[^{_LETTERS}\d]*$"
_IS_STATISTIC = rf"(?i)^[^{_LETTERS}\d]*([12] ?)?({_STATISTICS})[^{_LETTERS}]*$"
_NOTE_OPENING = r"(?i)^\s*([*#†`]|(notes?|sources?|n\.?b\.?)\b)"
#: As mm, (g), 1/min, 0=no and 0.1 mm begin, and neither a slip such as 3o.1 nor a formula does.
_UNIT = re.compile(r"(?!(?i:inf))[^-+\d.,=#<>]|\d+ ?[/^*=]|(0[.,]0*1|10*) \D")
_MOST_ROWS_OF_UNITS, _ROWS_BELOW_UNITS = 3, 200
#: Rows are named in their first columns.
_NAMING_COLUMNS = 4
_MOST_FOOTER_ROWS, _FEWEST_ROWS_SUMMED = 20, 5
_MOST_COLUMNS_COMPARED, _MOST_COLUMNS_SUMMED = 50, 12
#: The error, relative to a figure, that rounding it may have caused.
_ROUNDING = 0.005
_MOST_ROWS_SHOWN = 5


class NonRecords:
    """Leaves the rows that are not records out of a table's blocks, and remembers them.

    A word alone, such as the rating "average" or the state SD, does not make a summary. The row must also
    hold the sum or mean of those above, lack the text that they have, or close the table. The `categories`
    of a model, and whatever the `notations` say is not missing, are never such words.
    """

    def __init__(
        self,
        source: Source,
        notations: Sequence[Notation] = (),
        categories: Iterable[str] = (),
        label: int | None = None,
    ) -> None:
        self._source, self._label = source, label
        self._rule = CellRule(source, Notation(tuple(text for one in notations for text in one.missing)))
        kept = [text for notation in notations for text in notation.not_missing]
        self._real = set(map(loose, [*kept, *categories]))
        self._n_blocks = 0
        self._about_units: list[str] = []
        self._left_out: list[tuple[int, str]] = []

    def dropped_from(self, block: Block, is_last: bool = True) -> Block:
        """The block's other rows. The last block of a table may close with a footer."""
        self._n_blocks += 1
        read = list(range(len(block.columns)))
        if len(block) < 2 or len(read) < 2:
            return block
        naming = {*read[:_NAMING_COLUMNS], self._label or 0}
        compared = read[:_MOST_COLUMNS_COMPARED]
        for _ in range(_MOST_ROWS_OF_UNITS if self._n_blocks == 1 else 0):
            if not self._opens_with_units(block, {*compared, *naming}):
                break
            self._about_units.append(
                f"Left out row {block.row_numbers[0]}, which holds units and no measurements."
            )
            block = block.part(1, len(block))
        texts = [block.columns[at] for at in read if at in naming and block.columns[at].type == pa.string()]
        is_other = self._headers(block, compared) | self._notes(block, texts, read)
        is_other |= self._summaries(block, texts, compared, is_other, is_last)
        if is_other.all():
            return block
        for row in np.flatnonzero(is_other).tolist():
            name = _first_cell(block, row)[1]
            is_other[row] = loose(name) not in self._real or name in self._source.names
            self._left_out += [(block.row_numbers[row], name)] if is_other[row] else []
        return block.rows(~is_other)

    def notes(self) -> list[str]:
        """Sentences on the rows left out so far, if there were any."""
        if not self._left_out:
            return self._about_units
        rows = listed((f"{name[:30]!r} in row {number}" for number, name in self._left_out), _MOST_ROWS_SHOWN)
        return [
            *self._about_units,
            f"Left out {counted(len(self._left_out), 'row')} of summaries or notes: {rows}. To keep one as a "
            f"record, name it, as in {setting('not_missing', [self._left_out[0][1]])}.",
        ]

    def _headers(self, block: Block, positions: list[int]) -> BoolArray:
        """The rows that repeat the header, as where two files were joined."""
        is_header = np.ones(len(block), bool)
        for at in positions:
            if block.columns[at].type != pa.string() or not is_header.any():
                return np.zeros(len(block), bool)
            is_header &= as_mask(pc.equal(block.columns[at], self._source.names[at]))
        return is_header

    def _opens_with_units(self, block: Block, positions: set[int]) -> bool:
        """Whether the first row has no measurement, but words such as mm above columns of numbers."""
        units, has_names, lacks_a_name = set(), False, False
        head = block.part(0, _ROWS_BELOW_UNITS)
        for at in positions:
            cells = self._rule.written(head, at)
            first, below = cells[0].as_py(), cells[1:].drop_null().to_pylist()
            name = self._source.names[at]
            is_identifier = not name or names_an_identifier(words_of(name))
            if is_identifier or 2 * sum(map(is_number, below)) <= len(below):
                if first and (first in below or loose(first) in self._real):
                    return False
                has_names |= bool(first)
                lacks_a_name |= not first and 2 * len(below) >= len(head)
            elif first:
                if not _UNIT.match(first) or first in below or matches(cells[:1], CENSORED)[0]:
                    return False
                units.add(first)
        # A named row with one word for all its measurements is a record, and that word is asked about.
        return len(units) > (has_names and not lacks_a_name)

    def _notes(self, block: Block, texts: list[pa.Array], positions: list[int]) -> BoolArray:
        """The rows whose only cell is wordier than any record's in that column, or opens as notes do."""
        lone, n_filled = np.arange(len(block)), np.zeros(len(block), np.int64)
        for at in positions:
            column = block.columns[at] if len(lone) == len(block) else block.columns[at].take(lone)
            n_filled = n_filled + _is_filled(column)
            lone, n_filled = lone[n_filled <= 1], n_filled[n_filled <= 1]
            if not lone.size:
                break
        is_note = np.zeros(len(block), bool)
        for text in texts if 0 < len(lone) < len(block) else ():
            n_spaces = pc.count_substring(pc.utf8_trim_whitespace(text), " ").fill_null(0).to_numpy()
            is_wordy = n_spaces[lone] > 1 + np.delete(n_spaces, lone).max()
            opens = matches(text, _NOTE_OPENING)
            is_note[lone] |= is_wordy | (opens[lone] & (not np.delete(opens, lone).any()))
        return is_note

    def _summaries(
        self, block: Block, texts: list[pa.Array], positions: list[int], is_note: BoolArray, is_last: bool
    ) -> BoolArray:
        is_summary = self._closing_sum(block, positions, is_note) if is_last else np.zeros(len(block), bool)
        worded = [(text, self._name_totals(text)) for text in texts if _holds(text, f"(?i){_TOTALS}")]
        is_named = np.any([is_summary, *(has_total for _, has_total in worded)], axis=0)
        if not is_named.any():
            return is_summary
        is_aside = _with_statistics(is_named, texts) | is_note
        is_apart = self._agrees(block, positions, is_aside) | _lacks_text(texts, ~is_aside)
        for text, has_total in worded:
            is_summary |= _mostly(is_apart, text, has_total)
        if is_last:
            is_summary |= self._footer(block, texts, positions, is_note, is_summary)
        return _with_statistics(is_summary, texts)

    def _name_totals(self, text: pa.Array) -> BoolArray:
        """Which cells have a word for a total, and are neither too common for that nor known to be real."""
        cells, counts = pc.value_counts(text.filter(matches(text, _HAS_TOTAL))).flatten()
        pairs = zip(cells.to_pylist(), counts.to_pylist(), strict=True)
        names = [
            cell for cell, count in pairs if 3 * count <= max(3, len(text)) and loose(cell) not in self._real
        ]
        return as_mask(pc.is_in(text, pa.array(names, pa.string())))

    def _footer(
        self,
        block: Block,
        texts: list[pa.Array],
        positions: list[int],
        is_note: BoolArray,
        is_sure: BoolArray,
    ) -> BoolArray:
        """The totals among a table's last lines. One that its figures belie is asked about."""
        start = max(1, len(block) - _MOST_FOOTER_ROWS)
        is_total, is_aside = np.zeros(len(block), bool), is_note | ~_is_filled_row(block, positions)
        for text in texts:
            is_total[start:] |= _is_unique(text, start, _IS_TOTAL)
            is_aside[start:] |= _is_unique(text, start, _IS_STATISTIC)
        is_total &= np.logical_and.accumulate((is_aside | is_total)[::-1])[::-1]
        if is_total.sum() == 1 and is_total[-1] and not is_sure[-1] and self._n_blocks == 1:
            position, name = _first_cell(block, len(block) - 1)
            has_figures = not np.isnan(self._numbers(block.part(len(block) - 1, 1), positions)).all()
            if has_figures and loose(name) not in self._real:
                problem = (
                    "marks a summary, but its figures are not those of the rows above. Delete that row, or "
                    f"keep it as a record with {setting('not_missing', [name])}."
                )
                self._rule.refuse(block, position, is_total, problem)
        return is_total

    def _closing_sum(self, block: Block, positions: list[int], is_note: BoolArray) -> BoolArray:
        """The last row with figures, if it holds the sums of those above, whatever language names it."""
        start = max(0, len(block) - _MOST_FOOTER_ROWS)
        rows = start + np.flatnonzero(
            _is_filled_row(block.part(start, len(block)), positions) & ~is_note[start:]
        )
        is_sum = np.zeros(len(block), bool)
        if len(rows) and rows[-1] >= _FEWEST_ROWS_SUMMED:
            is_sum[rows[-1]] = self._is_sum(block, positions[:_MOST_COLUMNS_SUMMED], rows[-1])
        return is_sum

    def _is_sum(self, block: Block, positions: list[int], row: int) -> bool:
        start = max(0, row - _MOST_FOOTER_ROWS)
        near = np.abs(self._numbers(block.part(start, row + 1 - start), positions))
        # A sum towers over its terms, which spares reading the whole of most tables.
        if not (near[-1] > 2 * np.fmax.reduce(near[:-1])).any():
            return False
        numbers = self._numbers(block.part(0, row + 1), positions)
        above, figures = numbers[:-1], numbers[-1]
        is_sum = np.isclose(figures, np.nansum(above, axis=0), rtol=_ROUNDING / 10, atol=0)
        is_sum &= np.abs(figures) > 2 * np.fmax.reduce(np.abs(above))
        return bool(2 * is_sum.sum() > np.count_nonzero(~np.isnan(figures)))

    def _agrees(self, block: Block, positions: list[int], is_apart: BoolArray) -> BoolArray:
        """Which rows hold the sums or means of all the records above, or of those since the last summary."""
        numbers = self._numbers(block, positions)
        is_term = ~np.isnan(numbers) & ~is_apart[:, None]
        sums, counts = np.where(is_term, numbers, 0).cumsum(axis=0), is_term.cumsum(axis=0)
        rows = np.flatnonzero(is_apart)
        # For each row, the last that was apart before the records just above it.
        opens_records = np.where(is_apart & ~np.append(is_apart[1:], True), np.arange(len(block)), -1)
        figures, previous = numbers[rows], np.append(-1, np.maximum.accumulate(opens_records))[rows]
        terms = np.where(is_term, numbers, np.nan)
        spans = np.fmax.reduce(terms) - np.fmin.reduce(terms)
        # Any row is near the mean of a column that hardly varies, such as a year or a latitude.
        tolerance = np.minimum(np.maximum(_ROUNDING * np.abs(figures), _half_last_digit(figures)), spans / 30)
        figures[:, ~(spans > 0)] = np.nan
        agrees = np.zeros(len(block), bool)
        for is_from_top in (previous[:, None] < 0, True):
            total = sums[rows] - np.where(is_from_top, 0, sums[previous])
            count = counts[rows] - np.where(is_from_top, 0, counts[previous])
            for statistic in (total, total / np.maximum(count, 1)):
                is_close = (np.abs(figures - statistic) <= tolerance) & (count > 1)
                agrees[rows] |= 2 * is_close.sum(axis=1) > (~np.isnan(figures)).sum(axis=1)
        return agrees

    def _numbers(self, block: Block, positions: list[int]) -> FloatArray:
        return np.column_stack([self._rule.rough_numbers(block, at) for at in positions])


def _half_last_digit(figures: FloatArray) -> FloatArray:
    """How far rounding to a few decimals may have moved each figure. Whole numbers count as exact."""
    halves = np.zeros(figures.shape)
    for decimals in (3, 2, 1, 0):
        halves[figures == figures.round(decimals)] = 0.5 / 10**decimals if decimals else 0
    return halves


def _holds(text: pa.Array, pattern: str) -> bool:
    """Whether the pattern occurs in the cells run together, which is far quicker than asking each."""
    return bool(matches(pa.array([bytes(text_bytes(text))], pa.binary()).cast(pa.string()), pattern)[0])


def _is_filled(column: pa.Array) -> BoolArray:
    return as_mask(pc.not_equal(column, "") if column.type == pa.string() else column.is_valid())


def _is_filled_row(block: Block, positions: list[int]) -> BoolArray:
    return np.any([_is_filled(block.columns[at]) for at in positions], axis=0)


def _first_cell(block: Block, row: int) -> tuple[int, str]:
    """The position and text of the first cell that names a row, or else of the first that is filled."""
    cells = [(as_text(column[row : row + 1])[0].as_py() or "").strip() for column in block.columns]
    position = max(
        range(len(cells)), key=lambda at: (cells[at][:1].isalpha() and at < _NAMING_COLUMNS, bool(cells[at]))
    )
    return position, cells[position]


def _is_unique(text: pa.Array, start: int, pattern: str) -> BoolArray:
    """Which cells from `start` on match the pattern and occur nowhere else in the column."""
    is_unique = matches(text[start:], pattern).copy()
    for row in np.flatnonzero(is_unique):
        is_unique[row] = as_mask(pc.equal(text, text[start + row])).sum() == 1
    return is_unique


def _lacks_text(texts: list[pa.Array], is_record: BoolArray) -> BoolArray:
    """Which rows leave a column of names blank that every record fills."""
    lacks = np.zeros(len(is_record), bool)
    for text in texts if is_record.any() else ():
        if (is_filled := _is_filled(text))[is_record].all() and matches(text, f"(?i)^[{_LETTERS}]")[
            is_record
        ].all():
            lacks |= ~is_filled
    return lacks


def _with_statistics(is_summary: BoolArray, texts: list[pa.Array]) -> BoolArray:
    """The summaries, and further statistics next to them, such as SD under Mean."""
    for text in texts:
        is_statistic = matches(text, _IS_STATISTIC) | matches(text, _IS_TOTAL)
        runs = np.cumsum(~(is_statistic | is_summary))
        is_summary = is_summary | _mostly(np.isin(runs, runs[is_summary]), text, is_statistic)
    return is_summary


def _mostly(holds: BoolArray, text: pa.Array, among: BoolArray) -> BoolArray:
    """Those rows `among` some whose cell belongs, more often than not, to a row for which something holds."""
    rows = np.flatnonzero(among)
    words: IntArray = text.take(rows).dictionary_encode().indices.to_numpy()
    found = np.zeros(len(among), bool)
    found[rows] = (2 * np.bincount(words, holds[rows]) > np.bincount(words))[words]
    return found
