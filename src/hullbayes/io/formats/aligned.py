"""Text whose columns are set apart by spaces, as R, instruments and terminals write it."""

import re
from collections.abc import Callable
from itertools import pairwise

from hullbayes.io.formats.layout import holds_number

Split = Callable[[str], list[str]]

_BLANK_OR_RULED = re.compile(r"\s*+|(?=.*[-=]{3})[-=+ ]*+")
_CELL = re.compile(r'"(?:[^"\\]|\\.|"")*"+(?= |$)|[^ ]+')
_WIDE_GAP = re.compile(r" {2,}| (?=[-+]?\.?\d)")
_TWO_NUMBERS = re.compile(r"\d +[-+]?\.?\d")


def split_at_spaces(line: str) -> list[str]:
    """The words of a line. Those between quotes count as one."""
    return _CELL.findall(line)


def detect_split(sample: str) -> Split | None:
    """The way of splitting lines that makes a table of the sample, if there is one."""
    lines = list(filter(None, _lines(sample)))
    if len(lines) < 2:
        return None
    for split in (_split_at_wide_gaps, split_at_spaces):
        if _is_table(list(map(split, lines)), may_name_rows=split is split_at_spaces):
            return split
    by_position = _split_at_gutters(lines)
    header, *rows = map(by_position, lines)
    if len(header) > 1 and all(header[1:]) and not any(_TWO_NUMBERS.search("\t".join(row)) for row in rows):
        return by_position
    # Any rows that do not fit are then reported.
    return split_at_spaces if holds_number(last := split_at_spaces(lines[-1])) and len(last) > 2 else None


def with_tabs(text: str, split: Split) -> str:
    """The same lines, with tabs between their cells."""
    return "\n".join(line and "\t".join(split(line)) for line in _lines(text))


def _lines(text: str) -> list[str]:
    """The lines, without rules, and without the # that may start a header."""
    lines = re.split(r"\r\n|\r|\n", re.sub(r"(?m)^#(?= )", " ", text))
    return ["" if _BLANK_OR_RULED.fullmatch(line) else line for line in lines]


def _is_table(rows: list[list[str]], may_name_rows: bool) -> bool:
    """Whether all the rows below any titles are equally long, and begin with a header."""
    width = len(rows[-1])
    start = max((index + 1 for index, row in enumerate(rows) if len(row) != width), default=0)
    if start == 0 or width < 2:
        return width > 1
    if not holds_number(rows[start]):
        return start < len(rows) - 1
    above, firsts = rows[start - 1], [row[0] for row in rows[start:]]
    has_row_names = len(above) == width - 1 and len(set(firsts)) == len(firsts)
    return may_name_rows and has_row_names and not holds_number(above)


def _split_at_wide_gaps(line: str) -> list[str]:
    """Splits nothing where there are quotes, since those already show which spaces belong to a cell."""
    return [line] if '"' in line else _WIDE_GAP.split(line.strip(" "))


def _split_at_gutters(lines: list[str]) -> Split:
    """Cut wherever all the lines have a space, which allows for empty cells."""
    inked = {position for line in lines for position, character in enumerate(line) if character != " "}
    gutters = sorted(position - 1 for position in inked if position - 1 not in inked)[1:]
    columns = [[line[a:b].strip() for line in lines] for a, b in pairwise([0, *gutters, None])]
    is_whole = [bool(name) and any(cells) for name, *cells in columns]
    is_whole[0] |= len(set(columns[0])) == len(lines)  # Row names.
    # A single space beside a column that lacks its name, or all its cells, lies between two words.
    gutters = [
        gutter
        for gutter, sides in zip(gutters, pairwise(is_whole), strict=True)
        if all(sides) or gutter - 1 not in inked
    ]

    def split(line: str) -> list[str]:
        if "".join(line[gutter : gutter + 1] for gutter in gutters).strip():
            return [line]  # It is out of line, and is reported as having too few cells.
        return [line[start:stop].strip() for start, stop in pairwise([0, *gutters, len(line)])]

    return split
