"""The rule that types a cell: a number, a limit, a category, a gap, or an error that says where it is."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.limits import MAX_MAGNITUDE
from hullbayes.data.block import Block, Source, as_mask, as_text, is_stored_as_numbers, matches, text_bytes
from hullbayes.data.censored_cells import CENSORED, SIGN_OF_A_LIMIT, are_never_detected, split_limits
from hullbayes.data.gap_codes import as_written, gap_codes
from hullbayes.data.rows import Censoring
from hullbayes.data.spelling import loose, tidy
from hullbayes.errors import InputError, require, setting
from hullbayes.storable import register

#: Spellings of a gap, in lower case.
GAPS = ("", "na", "n/a", "n.a.", "nan", "null", "<na>", "\\n", "?", ".")
#: These are gaps among numbers, but may be categories: no symptom, a negative test.
NUMERIC_GAPS = (*GAPS, "none", "missing", "unknown", "-", "--", "\N{EN DASH}", "\N{EM DASH}")

_USUAL_GAPS = ["", "NA", "NaN"]
_TELLING_CELLS = 1000
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
_OTHER_MARK = {".": ",", ",": "."}
_PLAIN = {mark: rf"^[-+]?(\d+[{mark}]?\d*|[{mark}]\d+)([eE][-+]?\d+)?$" for mark in ".,"}
_GROUPED = {
    mark: rf"^[-+]?[1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+([{mark}]\d*)?$"
    for mark, other in _OTHER_MARK.items()
}
_NUMBER = {mark: f"{_PLAIN[mark]}|{_GROUPED[mark]}" for mark in ".,"}
_HAS_DECIMAL_POINT = re.compile(r"\.(?!\d{3}$)")
_ANY_NUMBER = "|".join(_NUMBER.values())
_SPREADSHEET_ERROR = r"^#(N/A|NV|[A-Z/0]+[!?]|#+)$"
_SIGN_OF_A_NUMBER = re.compile(rb"[\d#=]")
_BAND = r"^(\d+ ?(\+|(or )?more|- ?\d+)|[<>≤≥]=? ?\d+)$"
_MOST_BANDS = 10
_UNCALCULATED = "is a formula with no stored result. Open the file in a spreadsheet and save it again."


@register("notation")
@dataclass(frozen=True)
class Notation:
    """What the user said of cells: the texts that are `missing` or `not_missing`, and the `decimal` mark."""

    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    decimal: str | None = None

    def __post_init__(self) -> None:
        require(self.decimal in (None, ".", ","), f"A decimal mark is '.' or ',', not {self.decimal!r}.")


class Numbers(NamedTuple):
    """A numeric column. `values` has NaN for a gap, and for any cell that `censoring` describes."""

    values: FloatArray
    censoring: Censoring | None = None


def stated_number(text: str) -> tuple[str, float] | None:
    """The column, if any, and the number in a user's -999 or depth=-999. Other text gives None."""
    name, _, number = tidy(text).rpartition("=")
    number = number.strip().replace(",", ".")
    return (name, float(number)) if re.fullmatch(_PLAIN["."], number) else None


def respell(categories: pa.DictionaryArray, spell: Callable[[str], str | None]) -> pa.DictionaryArray:
    """Apply `spell` once to each distinct value, merging those that become equal. None makes a gap."""
    spelt = pa.array(
        [spell(text) for text in categories.dictionary.to_pylist()], pa.string()
    ).dictionary_encode()
    return pa.DictionaryArray.from_arrays(spelt.indices.take(categories.indices), spelt.dictionary)


class CellRule:
    """Types the columns of one table, block after block, remembering each column's decimal mark.

    `notation` was stated for this table, and `remembered` for the one that a model was fitted on, where
    the columns had the names in `aliases`. Cells such as <0.05 are errors unless it `takes_limits`.
    """

    def __init__(
        self,
        source: Source,
        notation: Notation | None = None,
        remembered: Notation | None = None,
        aliases: Mapping[int, str] | None = None,
        takes_limits: bool = True,
    ) -> None:
        notation, remembered = notation or Notation(), remembered or Notation()
        self.source, self._aliases, self._takes_limits = source, aliases or {}, takes_limits
        self._stated_mark, self._remembered_mark = notation.decimal, remembered.decimal
        self._missing = [text for text in remembered.missing if text not in notation.not_missing]
        self._missing += notation.missing
        self._not_missing = [*remembered.not_missing, *notation.not_missing]
        self.stated_gaps = {tidy(text).lower() for text in self._missing}
        self.kept = {tidy(text).lower() for text in self._not_missing} - {""}
        self.gaps = set(GAPS) - self.kept | self.stated_gaps
        self._marks: dict[int, str] = {}
        self._table_marks: set[str] | None = None

    @cached_property
    def _numeric_gaps(self) -> pa.Array:
        return pa.array(sorted({*NUMERIC_GAPS, *self.stated_gaps}))

    def written(self, block: Block, position: int) -> pa.Array:
        """A column's cells without surrounding spaces, and null where a number would be missing."""
        return self._written(block.columns[position])

    def _written(self, cells: pa.Array) -> pa.Array:
        text = pc.utf8_trim_whitespace(as_text(cells))
        text = pc.if_else(pc.is_in(pc.utf8_lower(text), self._numeric_gaps), None, text)
        return pc.replace_substring(text, "\N{MINUS SIGN}", "-")

    def first_written(self, block: Block, position: int) -> pa.Array:
        """A column's first cells that are not gaps, enough to show what it holds."""
        cells = self._written(block.columns[position][: 5 * _TELLING_CELLS]).drop_null()
        if len(cells) < _TELLING_CELLS < len(block):
            cells = self.written(block, position).drop_null()
        return cells[:_TELLING_CELLS]

    def holds_numbers(self, block: Block, position: int, first: pa.Array | None = None) -> bool:
        """Whether most of a column's cells or distinct values are numbers. `first` is its `first_written`."""
        if not pa.types.is_string(block.columns[position].type):
            return is_stored_as_numbers(block.columns[position])
        first = self.first_written(block, position) if first is None else first
        if _cast(first) is not None:
            return len(first) > 0
        text = first if len(first) < _TELLING_CELLS else self.written(block, position).drop_null()
        values, counts = pc.value_counts(text).flatten()
        if not _SIGN_OF_A_NUMBER.search(text_bytes(values)):
            return self._takes_limits and are_never_detected(values)
        # Formulas and their errors stand where numbers should be, and are reported as such.
        is_number = matches(values, f"{_ANY_NUMBER}|{_SPREADSHEET_ERROR}|^=")
        if is_number.any() or (self._takes_limits and are_never_detected(values)):
            is_number |= matches(values, CENSORED)
        if not (self._takes_limits and is_number.all()) and _are_bands(values, counts.to_numpy()):
            return False
        return 2 * counts.to_numpy()[is_number].sum() >= len(text) or is_number.mean() > 0.5

    def gap_spellings(self, position: int, gaps: set[str] | None = None) -> set[str]:
        """The texts, in lower case, that are gaps among a column's categories."""
        codes = self._stated_numbers(self._missing, position)
        return (self.gaps if gaps is None else gaps) | {f"{code:.15g}" for code in codes}

    def distinct(self, block: Block, position: int) -> pa.DictionaryArray:
        """A column's distinct cells as text, untidied, and each row's position among them."""
        column = block.columns[position]
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, pc.add(column, pa.scalar(0, column.type)))  # No -0.
        encoded = (column if is_stored_as_numbers(column) else as_text(column)).dictionary_encode()
        written = as_text(encoded.dictionary)
        if position in self.source.uncalculated and (formulas := matches(as_text(column), "^=")).any():
            self.refuse(block, position, formulas, _UNCALCULATED)
        is_error = matches(written, _SPREADSHEET_ERROR)
        if self.source.file and is_error.any():
            is_error &= [text.lower() not in self.stated_gaps for text in written.to_pylist()]
            if (rows := as_mask(pa.array(is_error).take(encoded.indices))).any():
                self.refuse(block, position, rows, f"is a spreadsheet error. {self._correct_or_declare()}")
        return pa.DictionaryArray.from_arrays(encoded.indices, written)

    def categories(self, block: Block, position: int, gaps: set[str] | None = None) -> pa.DictionaryArray:
        """A column as categories without stray spaces, and null for a gap."""
        gaps = self.gap_spellings(position, gaps)
        return respell(
            self.distinct(block, position), lambda text: None if tidy(text).lower() in gaps else tidy(text)
        )

    def numbers(self, block: Block, position: int) -> Numbers:
        """A column as numbers. A cell that is no number, limit or gap is an error."""
        column, censoring = block.columns[position], None
        if is_stored_as_numbers(column) or pa.types.is_boolean(column.type):
            floats = column if column.type == pa.float64() else column.cast(pa.float64(), safe=False)
            values = floats.to_numpy(zero_copy_only=False)
        else:
            values, censoring = self._parse(block, position)
        if self._missing and (codes := self._stated_numbers(self._missing, position)).size:
            # Single precision holds a code such as -999.9 only roughly.
            is_code = np.isin(values, codes.astype(np.float32) if column.type == pa.float32() else codes)
            values = np.where(is_code, np.nan, values)
        for sizes in [values, censoring.limits] if censoring else [values]:
            if (absurd := np.abs(sizes) > MAX_MAGNITUDE).any():
                what = "infinite" if np.isinf(sizes[absurd.argmax()]) else "too large to be a measurement"
                self.refuse(block, position, absurd, f"is {what}. {self._correct_or_declare()}")
        return Numbers(values, censoring)

    def rough_numbers(self, block: Block, position: int) -> FloatArray:
        """A column's plain numbers, with NaN for any other cell: enough to judge it by, and no error."""
        text = pc.replace_substring(pc.utf8_trim_whitespace(as_text(block.columns[position])), ",", ".")
        numbers = pc.if_else(matches(text, _PLAIN["."]), text, None).cast(pa.float64())
        values = numbers.to_numpy(zero_copy_only=False)
        return np.where(np.abs(values) > MAX_MAGNITUDE, np.nan, values)

    def refuse_gap_code(
        self, block: Block, position: int, values: FloatArray, known: FloatArray, zero_is_real: bool = False
    ) -> None:
        """Ask about values such as -999 that are far from the column's others, and from those `known`."""
        real = np.append(self._stated_numbers(self._not_missing, position), [0] * zero_is_real)
        if codes := gap_codes(values, known, real):
            stated = [f"{self.source.names[position]}={as_written(code)}" for code in codes]
            problem = (
                "looks like a code for a gap, being far from the column's other values. Pass "
                f"{setting('missing', stated)} if it is one, or {setting('not_missing', stated)} "
                "if it was measured."
            )
            self.refuse(block, position, np.isin(values, codes), problem)

    def refuse(self, block: Block, position: int, bad: BoolArray, problem: str) -> NoReturn:
        """Raise an error about the first of the bad cells."""
        first, others = int(bad.argmax()), int(bad.sum()) - 1
        value = as_text(block.columns[position].slice(first, 1))[0].as_py().strip()
        name, row = self.source.names[position], block.row_numbers[first]
        if self.source.file is None:
            is_number = is_stored_as_numbers(block.columns[position])
            holds = f"holds {value}" if is_number else f"is numeric but holds {value[:60]!r}"
            raise InputError(f"Column {name!r} {holds} at row index {row}, which {problem}")
        raise InputError(
            f"{self.source.file}, row {row}, column {name!r}: {value[:60]!r} {problem}"
            + (f" The next such cell is in row {block.row_numbers[bad][1]}." if others else "")
        )

    def _correct_or_declare(self) -> str:
        remedy = f"declare it with {setting('missing')}" if self.source.file else "make it NaN"
        return f"Correct it or, if it means a gap, {remedy}."

    def _stated_numbers(self, stated: Iterable[str], position: int) -> FloatArray:
        """The numbers among the user's texts that hold for every column, or name this one."""
        names = {loose(self.source.names[position]), loose(self._aliases.get(position, ""))}
        numbers = filter(None, map(stated_number, stated))
        return np.array([number for name, number in numbers if not name or loose(name) in names])

    def _parse(self, block: Block, position: int) -> Numbers:
        if clean := _clean_numbers(block.columns[position]):
            return Numbers(self._read(block, position, *clean))
        text = self.written(block, position)
        if not (self._takes_limits and SIGN_OF_A_LIMIT.search(text_bytes(text))):
            return Numbers(self._read(block, position, text))
        sides, figures = split_limits(text)
        if not (is_censored := sides != 0).any():
            return Numbers(self._read(block, position, text))
        values = self._read(block, position, figures)
        censoring = Censoring(sides, np.where(is_censored, values, np.nan))
        return Numbers(np.where(is_censored, np.nan, values), censoring)

    def _read(
        self, block: Block, position: int, text: pa.Array, values: FloatArray | None = None
    ) -> FloatArray:
        """The numbers in the text. Any `values` are what it means if its mark is the point."""
        if values is not None and any(map(_HAS_DECIMAL_POINT.search, text[:10].drop_null().to_pylist())):
            self._marks.setdefault(position, ".")  # Far quicker than asking every cell.
        mark = self._stated_mark or self._marks.get(position) or self._settle_mark(block, position, text)
        if mark == "." and (values is not None or (values := _cast(text)) is not None):
            return values
        plain = matches(text, _PLAIN[mark])
        if plain.sum() < len(text) - text.null_count:
            grouped = matches(text, _GROUPED[mark]) & ~plain
            self._refuse_non_numbers(
                block, position, text, as_mask(text.is_valid()) & ~plain & ~grouped, mark
            )
            if mark not in (self._stated_mark, self._remembered_mark) and not _grouping_is_habitual(
                text, grouped, mark
            ):
                self._refuse_ambiguous(block, position, grouped)
            text = pc.replace_substring_regex(text, f"[{_OTHER_MARK[mark]}{_SPACERS}]", "")
        return pc.replace_substring(text, ",", ".").cast(pa.float64()).to_numpy(zero_copy_only=False)

    def _settle_mark(self, block: Block, position: int, text: pa.Array) -> str:
        """The decimal mark that the column's own cells show, or else the rest of the table's."""
        content = bytes(text_bytes(text))
        if b"." not in content and b"," not in content:
            return "."
        mark = "." if position in self.source.stored_decimals else _shown_mark(text)
        if mark is None:
            either_way = matches(text, r"^[-+]?\d+[.,]\d{3}$")
            if not either_way.any():
                return "."
            shown = self._marks_in_table(block)
            if not shown and self._remembered_mark:
                shown = {self._remembered_mark}
            if not (shown or self.source.doubts_points or matches(text, ",").any()):
                shown = {"."}
            among_thousands = matches(text, r"^[-+]?\d{4,}$").sum() > either_way.sum()
            if len(shown) != 1 or (among_thousands and shown != {self._remembered_mark}):
                self._refuse_ambiguous(block, position, either_way)
            mark = shown.pop()
        self._marks[position] = mark
        return mark

    def _marks_in_table(self, block: Block) -> set[str]:
        """The marks that people wrote in the numeric columns, as the first block to need them shows."""
        if self._table_marks is None:
            typed = [
                self.written(block, position)
                for position, column in enumerate(block.columns)
                if pa.types.is_string(column.type) and position not in self.source.stored_decimals
            ]
            self._table_marks = {mark for text in typed if _all_numbers(text) and (mark := _shown_mark(text))}
        return set(self._table_marks)

    def _refuse_ambiguous(self, block: Block, position: int, bad: BoolArray) -> NoReturn:
        remedy = f"pass {setting('decimal', '.')} or {setting('decimal', ',')} to name the decimal mark."
        problem = (
            "is ambiguous, because the other cells do not show whether it marks thousands or decimals. "
            f"Correct it, or {remedy if self.source.file else 'convert the column to numbers.'}"
        )
        self.refuse(block, position, bad, problem)

    def _refuse_non_numbers(
        self, block: Block, position: int, text: pa.Array, bad: BoolArray, mark: str
    ) -> None:
        if not bad.any():
            return
        first = text.slice(int(bad.argmax()), 1)
        if matches(first, _ANY_NUMBER)[0]:
            problem = f"does not use {mark!r} as its decimal mark, as this column does. Correct it."
        elif matches(first, "^=")[0]:
            problem = _UNCALCULATED
        elif matches(first, CENSORED)[0]:
            problem = f"is a limit, which only a classifier can use. {self._correct_or_declare()}"
        else:
            kind = "a spreadsheet error" if matches(first, _SPREADSHEET_ERROR)[0] else "not a number"
            problem = f"is {kind}. {self._correct_or_declare()}"
        self.refuse(block, position, bad, problem)


def _cast(text: pa.Array) -> FloatArray | None:
    """The values, if every cell is a plain number with a decimal point."""
    try:
        values = text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    # Arrow also reads words such as "-nan", which are not on the list of gaps.
    return values if np.isnan(values).sum() == text.null_count else None


def _clean_numbers(column: pa.Array) -> tuple[pa.Array, FloatArray] | None:
    """The cells and their values, if a program wrote them and so nothing needs tidying."""
    if not pa.types.is_string(column.type) or column.null_count or column.offset:
        return None
    is_written = pc.invert(pc.is_in(column, pa.array(_USUAL_GAPS))).buffers()[1]
    text = pa.Array.from_buffers(pa.string(), len(column), [is_written, *column.buffers()[1:]])
    # A cast that fails is slow, so the first cells are tried alone.
    values = None if _cast(text[:100]) is None else _cast(text)
    return None if values is None or np.isinf(values).any() else (text, values)


def _are_bands(values: pa.Array, counts: IntArray) -> bool:
    """Whether these are a few whole numbers and ranges, such as 0, 1, 2 and 3+, used too often for slips."""
    if len(values) > _MOST_BANDS or matches(values, r"\d[.,]\d").any():
        return False
    return bool(counts[matches(values, _BAND)].sum() >= 3)


def _all_numbers(text: pa.Array) -> bool:
    return matches(text, _ANY_NUMBER).sum() == len(text) - text.null_count


def _shown_mark(text: pa.Array) -> str | None:
    """The mark under which more of the cells are numbers. The first cells usually settle it."""
    for cells in (text[:_TELLING_CELLS], text) if len(text) > _TELLING_CELLS else (text,):
        points, commas = (matches(cells, _NUMBER[mark]) for mark in ".,")
        if (points != commas).any():
            return "." if points.sum() >= commas.sum() else ","
    return None


def _grouping_is_habitual(text: pa.Array, grouped: BoolArray, mark: str) -> bool:
    """Whether the cells such as 3,750 are written like the rest of their column, and so are no slip."""
    has_decimals = matches(text, f"[{mark}]")
    ungrouped_thousands = matches(text, r"^[-+]?\d{4}").any()
    return not ungrouped_thousands and bool(has_decimals[grouped].any() or not has_decimals.any())
