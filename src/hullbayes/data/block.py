"""Cells that are not yet typed, in Arrow columns: the form in which every table reaches the schema."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, IntArray

#: A row's number, as a spreadsheet would show it, and its cells.
Record = tuple[int, list[str]]


@dataclass(frozen=True, eq=False)
class Source:
    """Where cells came from: the `file`, which is None for a table in memory, and its columns' `names`.

    `doubts_points` marks a format in which the text 3.750 may well mean thousands. It cannot in
    `stored_decimals`, the columns whose text was so far made from numbers. In the `uncalculated`
    columns, text that starts with = is a formula with no stored result.
    """

    file: str | None
    names: Sequence[str]
    doubts_points: bool = False
    stored_decimals: set[int] = field(default_factory=set)
    uncalculated: set[int] = field(default_factory=set)


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive rows. Columns hold text exactly as written, or a format's own types."""

    columns: list[pa.Array]
    row_numbers: IntArray

    @classmethod
    def of_records(cls, records: Sequence[Record], width: int) -> Self:
        """Turn rows of `width` cells into columns."""
        columns = [pa.array([cells[index] for _, cells in records], pa.string()) for index in range(width)]
        return cls(columns, np.array([number for number, _ in records], dtype=np.int64))

    @classmethod
    def joined(cls, blocks: Sequence[Self]) -> Self:
        """One block with the rows of all."""
        parts = zip(*(block.columns for block in blocks), strict=True)
        row_numbers = np.concatenate([block.row_numbers for block in blocks])
        return cls([pa.concat_arrays(part) for part in parts], row_numbers)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def rows(self, chosen: BoolArray) -> Self:
        """The chosen rows."""
        if chosen.all():
            return self
        return type(self)([column.filter(chosen) for column in self.columns], self.row_numbers[chosen])

    def part(self, start: int, n_rows: int) -> Self:
        """Up to `n_rows` rows from `start` on."""
        columns = [column.slice(start, n_rows) for column in self.columns]
        return type(self)(columns, self.row_numbers[start : start + n_rows])

    def without_empty_rows(self) -> Self:
        """The rows in which something is written."""
        filled = np.ones(len(self), dtype=bool)
        candidates = np.arange(len(self))
        for column in self.columns:
            cells = column if len(candidates) == len(self) else column.take(candidates)
            if pa.types.is_string(cells.type):
                candidates = candidates[as_mask(pc.equal(pc.utf8_trim_whitespace(cells), ""), null=True)]
            else:
                candidates = candidates[as_mask(cells.is_null())]
            if not candidates.size:
                break
        filled[candidates] = False
        return self.rows(filled)


def as_mask(flags: pa.Array, null: bool = False) -> BoolArray:
    """Arrow booleans as NumPy's."""
    return (flags.fill_null(null) if flags.null_count else flags).to_numpy(zero_copy_only=False)


def codes_of(categories: pa.DictionaryArray) -> IntArray:
    """Each row's position in the dictionary, or -1 for a gap."""
    return categories.indices.fill_null(-1).to_numpy().astype(np.int64)


def as_strings(categories: pa.DictionaryArray) -> NDArray[np.object_]:
    """Each row's category, or "" for a gap."""
    return np.array([*categories.dictionary.to_pylist(), ""], dtype=object)[codes_of(categories)]


def text_bytes(text: pa.Array) -> memoryview:
    """All of an array's text, end to end."""
    _, offsets, data = text.buffers()
    if not len(text) or data is None:
        return memoryview(b"")
    ends = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset)
    return memoryview(data)[ends[0] : ends[-1]]


def matches(text: pa.Array, pattern: str) -> BoolArray:
    """Which cells match a regular expression. Gaps do not."""
    return as_mask(pc.match_substring_regex(text, pattern))


def is_stored_as_numbers(column: pa.Array) -> bool:
    """Whether the file's own format says that the column is numeric."""
    kind = column.type
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def as_text(column: pa.Array) -> pa.Array:
    """Any column as text."""
    try:
        return column.cast(pa.string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # Lists, structures and bytes.
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
