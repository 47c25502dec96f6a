"""CSV and its relatives: decoding, and splitting into cells."""

import csv
import io
import math
import re
import warnings
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, dropwhile, islice, takewhile
from statistics import StatisticsError, mode
from typing import IO, Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hullbayes._support.limits import MAX_CELL_CHARACTERS, MAX_LINE_CHARACTERS
from hullbayes.data.block import Block, Record
from hullbayes.errors import InputError, InputWarning, setting
from hullbayes.io.formats import aligned, quotes
from hullbayes.io.formats.layout import (
    HEAD_ROWS,
    find_header,
    holds_number,
    is_blank,
    is_number,
    warn_of_margin,
)
from hullbayes.io.table import OpenTable, require_width

BLOCK_CHARACTERS = 2**21
SAMPLE_CHARACTERS = 2**14
ENCODING_SAMPLE_BYTES = 2**25
_FEWEST_HEAD_ROWS = 20
# Arrow reserves memory for each column in proportion to the whole block.
_MOST_COLUMNS_FOR_ARROW = 1024
_COUNTER_NAME = re.compile(
    r"(ID|#|(?i:(^|[\W_])(id|no|nr|num|number|n|row|index|case|obs|record|sample|specimen)))\W*$"
)
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
SEPARATORS = ",;\t|"


def decode(file: IO[bytes], name: str, encoding: str | None) -> IO[str]:
    """A seekable file as text."""
    encoding = encoding or _detect_encoding(file, name)
    file.seek(0)
    try:
        return io.TextIOWrapper(file, encoding, newline="")
    except LookupError:
        raise InputError(f"{encoding!r} is not an encoding. Try utf-8, utf-16 or cp1252.") from None


def read_delimited(
    text: IO[str], name: str, separator: str | None, expected: Sequence[str], n_bytes: int | None
) -> OpenTable:
    """Open delimited text, whose size may not be known."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_CHARACTERS))
    splitter = _Splitter(text, name, separator)
    header, blocks = splitter.split(expected)
    return OpenTable(
        name,
        header,
        blocks,
        doubts_points=splitter.separator == ";",
        identifiers=frozenset([0] if splitter.has_row_names else []),
        n_blocks=n_bytes and 1 + n_bytes // splitter.block_characters,
    )


def _detect_encoding(file: IO[bytes], name: str) -> str:
    sample = file.read(ENCODING_SAMPLE_BYTES)
    # Half a character would make UTF-8 look invalid, and half a pair of bytes UTF-16.
    end = next((end for end in range(ENCODING_SAMPLE_BYTES, 0, -2) if sample[end - 2 : end].isascii()), None)
    # A table is not prose, so these settings take the first encoding that decodes, however odd the text.
    match = charset_normalizer.from_bytes(
        sample[:end],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InputError(
            f"{name} is not text in UTF-8, UTF-16 or Windows-1252. If it is a table, name its encoding "
            f"with {setting('encoding')}, or save it as CSV, Excel (.xlsx) or Parquet."
        )
    return match.encoding


def _detect_separator(sample: str) -> str:
    if re.fullmatch(r"[^,;\t|\r\n]+([\r\n]+(-?\d+,\d+|[^,;\t|\r\n]+))+[\r\n]*", sample):
        return ";"  # A single column, whose commas are decimal marks.
    present = [separator for separator in SEPARATORS if separator in sample]
    if len(present) > 1:
        from clevercsv import Detector

        dialect = Detector().detect(sample.replace("\0", ""), delimiters=present)
        if dialect is not None and dialect.delimiter in present:
            return dialect.delimiter
    return max(SEPARATORS, key=sample.count)


def _is_delimited(sample: str, separator: str) -> bool:
    """Whether the separator runs through the lines, as more than a decimal comma or a title's punctuation."""
    lines = [line for line in re.sub(r'"[^"]*"', "_", sample).splitlines() if line.strip()]
    usual = mode([line.count(separator) for line in lines] or [0])
    counts = [re.sub(r"(?<=\d),(?=\d)", "", line).count(separator) for line in lines]
    return 2 * counts.count(0) < len(counts) or (usual > 0 and usual in counts)


def _may_be_note(cells: list[str]) -> bool:
    """Whether a line is blank, a comment, or prose: words, with a space after any separator."""
    is_prose = all(cell.startswith(" ") for cell in cells[1:]) and not holds_number(cells[:-1] or cells)
    return is_prose or is_blank(cells) or cells[0].startswith("#")


class _Splitter:
    """Splits text a block at a time: with Arrow where each line is one regular row, else with `csv`."""

    def __init__(self, text: IO[str], name: str, separator: str | None) -> None:
        self.text, self.name = text, name
        self.rows_read, self.has_warned_of_quote, self.has_warned_of_margin = 0, False, False
        self.is_at_end = False
        self.split_spaces: aligned.Split | None = None
        self.start = self._read(SAMPLE_CHARACTERS).removeprefix("\ufeff")
        if "\0" in self.start[:4]:
            raise InputError(
                f"{name} is not plain text. If it is UTF-16, pass {setting('encoding', 'utf-16-le')}."
            )
        sample = self.start[: 4 * SAMPLE_CHARACTERS]
        separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator)
        self.separator = separator or _detect_separator(sample)
        if len(self.separator.encode()) != 1 or self.separator in '"\r\n':
            raise InputError(
                f"The separator must be one plain character, 'tab' or 'space', not {separator!r}."
            )
        if separator == " ":
            self.split_spaces = aligned.detect_split(sample) or aligned.split_at_spaces
        elif not separator and not _is_delimited(sample, self.separator):
            self.split_spaces = aligned.detect_split(sample)
        if self.split_spaces:
            self.separator, self.start = "\t", aligned.with_tabs(self.start, self.split_spaces)
        self.n_cells = 1  # A first guess, until the header is found.
        with suppress(csv.Error, StatisticsError):
            rows = csv.reader(io.StringIO(self.start, newline=""), **self._dialect(self.start))
            self.n_cells = mode(len(cells) for cells in rows if len(cells) > 1)

    def split(self, expected: Sequence[str]) -> tuple[list[str], Iterator[Block]]:
        """The header, and the blocks below it."""
        head: list[Record] = []
        for text in chain([self.start], iter(lambda: self._read(SAMPLE_CHARACTERS), "")):
            head = list(dropwhile(lambda record: is_blank(record[1]), chain(head, self._records(text))))
            require_width(self.name, len(head[-1][1]) if head else 0)
            if len(head) >= _FEWEST_HEAD_ROWS:
                break
        position, header = find_header(self.name, head[:HEAD_ROWS], expected)
        written, body = head[position][1], head[position + 1 :]
        rows = [cells for _, cells in islice(body, HEAD_ROWS) if not is_blank(cells)]
        self.has_row_names = self._has_row_names(written, rows)
        if self.has_row_names:
            header = written = ["", *written]
        # Every row may end in spare separators that the header lacks, or the other way round.
        lengths = Counter(map(len, rows))
        commonest = max(lengths, key=lambda length: (lengths[length], length == len(written)), default=0)
        self.width = min(len(header), len(written))
        self.n_cells = commonest if commonest >= len(header) == self.width else len(written)
        self.header_has_margin = len(written) >= self.n_cells
        self.block_characters = BLOCK_CHARACTERS * (4 if self.n_cells > _MOST_COLUMNS_FOR_ARROW else 1)
        return header[: self.width], self._blocks(body)

    def _has_row_names(self, header: list[str], rows: list[list[str]]) -> bool:
        """Whether each row starts with a name of its own that has no place in the header, as R writes it."""
        if not rows or any(len(cells) != len(header) + 1 for cells in rows):
            return False
        firsts = [cells[0].strip() for cells in rows]
        if len(set(firsts)) < len(rows) or any(is_number(cell) and not cell.isdigit() for cell in firsts):
            return False
        is_last_empty = is_blank(cells[-1] for cells in rows)
        is_quoted = f'"{header[0]}"' in self.start  # As R writes it, unless told not to.
        if is_quoted and (not is_last_empty or re.search(r'[^"]""\r?$', self.start, re.MULTILINE)):
            return True
        # Otherwise the extra cell may be unnamed, split off by a decimal comma, or after a spare separator.
        if _COUNTER_NAME.search(header[0]):
            return False
        if not is_last_empty:
            return self.separator != "," or any("." in cell for cells in rows for cell in cells)
        if firsts == [str(row + 1) for row in range(len(rows))]:
            raise InputError(
                f"{self.name}: each row has one cell more than the header, and starts with its own number. "
                f"If those numbers are the column {header[0]!r}, add a separator at the end of the header. "
                "If they are row names, add one at its start."
            )
        return False

    def _blocks(self, records: list[Record]) -> Iterator[Block]:
        text = self._read(self.block_characters)
        while records and not text and not records[-1][1]:
            records.pop()
        # The first block is as long as any other, so that it shows how the file writes its numbers.
        yield Block.joined([self._checked(records, are_last=not text), self._split(text)])
        while text := self._read(self.block_characters):
            yield self._split(text)

    def _split(self, text: str) -> Block:
        return self._split_with_arrow(text) or self._checked(list(self._records(text)), self.is_at_end)

    def _split_with_arrow(self, text: str) -> Block | None:
        last_line = text[text.rfind("\n", 0, -1) + 1 :]
        if self.n_cells > _MOST_COLUMNS_FOR_ARROW or last_line.count('"') % 2 or self._pads_quotes(text):
            return None
        data = text.encode()
        names = [str(index) for index in range(self.n_cells)]
        try:
            table = pyarrow.csv.read_csv(
                pa.py_buffer(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.separator),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        columns = [column.combine_chunks() for column in table.columns]
        longest = [pc.max(pc.binary_length(column)).as_py() or 0 for column in columns]
        n_lines = 1 + int(np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n")))
        if table.num_rows != n_lines or max(longest) > MAX_CELL_CHARACTERS or any(longest[self.width :]):
            return None
        self.rows_read += n_lines
        return Block(columns[: self.width], np.arange(self.rows_read - n_lines, self.rows_read) + 1)

    def _records(self, text: str) -> Iterator[Record]:
        """The rows that start in `text`. The last may run on into the file, inside quotes."""
        lines, dialect = deque(io.StringIO(text, newline="")), self._dialect(text)
        taken: list[str] = []

        def feed() -> Iterator[str]:
            while line := lines.popleft() if lines else self._read(0):
                taken.append(line)
                yield line

        while lines:
            self.rows_read += 1
            taken.clear()
            try:
                cells = next(csv.reader(feed(), **dialect))
                has_stray = '"' in taken[0] and self._has_stray_quote(taken, cells, dialect)
            except csv.Error:
                has_stray = len(taken) > 1
                if not has_stray or max(map(len, taken)) > MAX_CELL_CHARACTERS:
                    raise InputError(
                        f"{self.name}, row {self.rows_read}: a cell is longer than the limit of "
                        f"{MAX_CELL_CHARACTERS:,} characters. The row starts {taken[0][:60]!r}."
                    ) from None
            if has_stray:
                cells = quotes.split_line(taken[0], self.separator, self.n_cells)
                lines.extendleft(reversed(taken[1:]))
            yield self.rows_read, cells

    def _has_stray_quote(self, lines: list[str], cells: list[str], dialect: dict[str, Any]) -> bool:
        """Whether `cells` were made of lines that are each a row. Raises `csv.Error` if one stays open."""
        if len(lines) == 1:
            return len(cells) != self.n_cells or lines[0].count('"') % 2 == 1
        next(csv.reader(lines, strict=True, **dialect))
        split = [quotes.split_line(line, self.separator, self.n_cells) for line in lines]
        are_rows = quotes.are_rows(split, cells, self.n_cells)
        where = f"{self.name}, row {self.rows_read}"
        if are_rows is None:
            raise InputError(
                f"{where}: a quote joins {lines[0].strip()[:60]!r} to the next line, but each could be a "
                "row. Delete the quote if they are two rows, or the line break if they are one."
            )
        if are_rows and not self.has_warned_of_quote:
            self.has_warned_of_quote = True
            message = f"{where}: a quote is not closed, so it was read as text, and each line as a row."
            warnings.warn(message, InputWarning, stacklevel=1)
        return are_rows

    def _dialect(self, text: str) -> dict[str, Any]:
        return {"delimiter": self.separator, "skipinitialspace": self._pads_quotes(text)}

    def _checked(self, records: list[Record], are_last: bool) -> Block:
        """The records as a block. A note below the table becomes a row with only its first cell filled."""
        footer = takewhile(lambda record: _may_be_note(record[1]), reversed(records) if are_last else ())
        notes, kept = {number for number, _ in footer}, []
        for number, cells in records:
            margin = cells[self.width :]
            # A number there, or a cell that the header lacks, may have been pushed out of its column.
            is_remark = self.header_has_margin and not holds_number(margin)
            if len(cells) == self.n_cells and (is_remark or is_blank(margin)):
                if not (is_blank(margin) or self.has_warned_of_margin):
                    self.has_warned_of_margin = True
                    warn_of_margin(self.name, number, margin)
                kept.append((number, cells))
            elif number in notes and not is_blank(cells):
                kept.append((number, [self.separator.join(cells)] + [""] * (self.width - 1)))
            elif not is_blank(cells):
                n_cells = len(cells) if len(cells) != self.n_cells else f"more than {self.width} filled"
                separator = " " if self.split_spaces else self.separator
                raise InputError(
                    f"{self.name}, row {number}: found {n_cells} cells where the header has {self.width}, in "
                    f"{separator.join(cells)[:120]!r}. Give every row one cell per column, and put quotes "
                    f"around cells that contain {separator!r}."
                )
            elif self.width == 1:  # With a single column, an empty line is how a gap is written.
                kept.append((number, [""]))
        return Block.of_records(kept, self.width)

    def _pads_quotes(self, text: str) -> bool:
        """Whether spaces stand between a separator and an opening quote, as in typed files."""
        separator = re.escape(self.separator)
        padded = rf'{separator} +"[^"\r\n{separator}]'
        # The cheaper searches go first.
        return '"' in text and ' "' in text and re.search(padded, text) is not None

    def _read(self, size: int) -> str:
        """About `size` characters, up to the end of a line."""
        try:
            text, rest = self.text.read(size), self.text.readline(MAX_LINE_CHARACTERS)
        except UnicodeError as error:
            raise InputError(
                f"{self.name} cannot be decoded after row {self.rows_read}: {error}. "
                f"Name its encoding, as in {setting('encoding', 'cp1252')}, or save it as UTF-8."
            ) from None
        if len(rest) == MAX_LINE_CHARACTERS:
            raise InputError(
                f"{self.name} has a line beyond the limit of {MAX_LINE_CHARACTERS:,} characters."
            )
        self.is_at_end = not rest
        return aligned.with_tabs(text + rest, self.split_spaces) if self.split_spaces else text + rest
