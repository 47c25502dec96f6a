"""Making out where a table lies in text or on a sheet: its header, below any titles, and its margin."""

import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence

from hullbayes.data.block import Record
from hullbayes.data.spelling import loose
from hullbayes.errors import InputError, InputWarning
from hullbayes.io.table import require_width

#: How many rows are read in search of the header.
HEAD_ROWS = 200
_MOST_TITLE_ROWS = 30
_NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]\d+)?\s*")


def is_number(cell: str) -> bool:
    """Whether a cell looks like a number, which is enough to make out the layout of a table."""
    return _NUMBER.fullmatch(cell) is not None


def holds_number(cells: Iterable[str]) -> bool:
    """Whether any of the cells looks like a number."""
    return any(map(is_number, cells))


def warn_of_margin(name: str, row: int, cells: Sequence[str]) -> None:
    """Say that what is written to the right of the table's columns is passed over."""
    text = " ".join(cells).strip()[:60]
    message = f"{name}, row {row}: {text!r} is in a column with no name, which is left out."
    warnings.warn(message, InputWarning, stacklevel=1)


def is_blank(cells: Iterable[str]) -> bool:
    """Whether nothing is written in any of the cells."""
    return not "".join(cells).strip()


def find_header(name: str, head: Sequence[Record], expected: Sequence[str]) -> tuple[int, list[str]]:
    """The position of the header among a table's first rows, and one name for each column in use.

    Titles and export details leave some of the table's columns blank, and the header does not,
    except perhaps the first, where R and pandas write row names. Above a narrow table they may fill
    every column, and then the `expected` column names tell them apart.
    """
    require_width(name, max((len(cells) for _, cells in head), default=0))
    filled = {
        position: {index for index, cell in enumerate(cells) if cell.strip()}
        for position, (_, cells) in enumerate(head)
        if not is_blank(cells) and not cells[0].startswith("sep=")
    }
    if not filled:
        raise InputError(f"{name} is empty. It needs a header and at least one row.")
    positions = list(filled)
    lower_half = positions[len(positions) // 2 :]
    uses = Counter(index for position in lower_half for index in filled[position])
    usual = sorted(index for index, count in uses.items() if 2 * count > len(lower_half))
    needed = set(usual[1:] or usual)
    fewest = min(2, max(map(len, filled.values())))
    found = next((p for p in positions if needed <= filled[p] and len(filled[p]) >= fewest), positions[0])
    # A first full row that holds numbers is data, under a header that lacks a name or two.
    if found != positions[0] and holds_number(head[found][1]):
        above = positions[positions.index(found) - 1]
        if 2 * len(filled[above]) >= len(usual) and not holds_number(head[above][1]):
            found = above
    if set(map(loose, expected)).isdisjoint(map(loose, head[found][1])):
        named = _naming_row(head, expected)
        found = named if named in filled and len(filled[named]) >= fewest else found
    width = 1 + max(max(filled[position]) for position in positions if position >= found)
    header = head[found][1]
    return found, (header + [""] * width)[:width]


def _naming_row(head: Sequence[Record], expected: Sequence[str]) -> int | None:
    """The position of the one row of words, near the top, that holds an expected name."""
    wanted = set(map(loose, expected))
    naming = [
        position
        for position, (_, cells) in enumerate(head[:_MOST_TITLE_ROWS])
        if not holds_number(cells) and not wanted.isdisjoint(map(loose, cells))
    ]
    return naming[0] if len(naming) == 1 else None
