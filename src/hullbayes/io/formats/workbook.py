"""Excel workbooks, with every cell turned into the text that it stands for."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils.escape import unescape

from hullbayes._support.limits import MAX_WORKBOOK_BYTES
from hullbayes.data.block import Block, Record
from hullbayes.data.spelling import Vocabulary
from hullbayes.errors import InputError, setting, suggestion
from hullbayes.io.formats.layout import HEAD_ROWS, find_header, is_blank, warn_of_margin
from hullbayes.io.formats.sheet_parts import Package, SheetMarks
from hullbayes.io.table import Conventions, OpenTable, block_rows


def read_workbook(file: IO[bytes], name: str, conventions: Conventions, expected: Sequence[str]) -> OpenTable:
    """Open the chosen sheet, or the only one that holds a table."""
    with _understood(name):
        archive = zipfile.ZipFile(file)
        if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
            raise InputError(f"{name} unpacks to more than {MAX_WORKBOOK_BYTES >> 30} GB. Save it as CSV.")
        package = Package(archive, name)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        sheet = _choose_sheet(book.worksheets, name, conventions.sheet)
        marks = package.marks(sheet.title)
    if len(book.worksheets) > 1:
        name = f"{name}, sheet {sheet.title!r}"
    stored_decimals: set[int] = set()
    records = _records(sheet, marks, name, conventions.decimal or ".", stored_decimals)
    head = list(islice(records, HEAD_ROWS))
    position, header = find_header(name, head, expected)
    return OpenTable(
        name,
        header,
        _blocks(chain(head[position + 1 :], records), name, len(header)),
        doubts_points=True,
        stored_decimals=stored_decimals,
        uncalculated={column - 1 for _, column in marks.uncalculated},
    )


@contextmanager
def _understood(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # They concern styles and validation rules, not values.
            yield
    except InputError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise InputError(
            f"{name} is not a readable Excel workbook ({error}). Save it as .xlsx or CSV."
        ) from None


def _rows(sheet: Any, **options: Any) -> Iterator[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table short.
    return sheet.iter_rows(**options)


def _choose_sheet(sheets: list[Any], name: str, wanted: str | None) -> Any:
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        position = Vocabulary(titles).find(wanted)
        if position is None and wanted.isdecimal() and 1 <= int(wanted) <= len(sheets):
            position = int(wanted) - 1
        if position is None:
            raise InputError(f"{name} has no sheet {wanted!r}. {suggestion(wanted, titles)}")
        return sheets[position]
    tables = [sheet for sheet in sheets if sheet.sheet_state == "visible" and _holds_table(sheet)]
    if len(tables) > 1:
        choices = ", ".join(repr(sheet.title) for sheet in tables)
        raise InputError(
            f"{name} has tables on several sheets: {choices}. Choose one with {setting('sheet')}."
        )
    return (tables or sheets)[0]


def _holds_table(sheet: Any) -> bool:
    rows = islice(_rows(sheet, values_only=True), HEAD_ROWS)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _records(
    sheet: Any, marks: SheetMarks, name: str, decimal: str, stored_decimals: set[int]
) -> Iterator[Record]:
    def text(cell: Any, place: tuple[int, int]) -> str:
        if place in marks.uncalculated:  # It must pass neither for a gap nor for zero.
            return marks.uncalculated[place]
        if isinstance(cell.value, float):
            stored_decimals.add(cell.column - 1)
        elif type(cell.value) is int and cell.value >= 0 and re.fullmatch("00+", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))  # Shown as 007.
        return _text(cell.value, decimal)

    written = (
        (number, [text(cell, (number, column)) for column, cell in enumerate(row, 1)])
        for number, row in enumerate(_rows(sheet), 1)
    )
    rows = _filled_down(written, marks.merged)
    while True:
        with _understood(name):
            records = list(islice(rows, HEAD_ROWS))
        if not records:
            return
        yield from records


def _filled_down(records: Iterator[Record], merged: dict[int, list[tuple[int, int]]]) -> Iterator[Record]:
    """A merged cell's value is stored in its first row only, and the others must not pass for gaps."""
    running: dict[int, tuple[int, str]] = {}
    for number, cells in records:
        running = {column: (last, text) for column, (last, text) in running.items() if last >= number}
        if running and not is_blank(cells):
            cells += [""] * (max(running) + 1 - len(cells))
            for column, (_, text) in running.items():
                cells[column] = text
        running |= {at: (last, cells[at]) for at, last in merged.get(number, ()) if at < len(cells)}
        yield number, cells


def _text(value: Any, decimal: str) -> str:
    if isinstance(value, str) and "_x" in value:  # Such as _x000D_, which stands for a code unit of UTF-16.
        return unescape(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return "" if value is None else str(value)


def _blocks(records: Iterator[Record], name: str, width: int) -> Iterator[Block]:
    kept: list[Record] = []
    blanks: list[int] = []  # Held back, because those below the last row are only formatting.
    has_warned = False
    for number, cells in records:
        if is_blank(cells):
            blanks.append(number)
            continue
        if not (has_warned or is_blank(cells[width:])):
            has_warned = True
            warn_of_margin(name, number, cells[width:])
        kept += [(blank, [""] * width) for blank in blanks]
        kept.append((number, cells + [""] * (width - len(cells))))
        blanks.clear()
        if len(kept) >= block_rows(4 * width):
            yield Block.of_records(kept, width)
            kept = []
    yield Block.of_records(kept, width)
