"""Telling a cell that runs over several lines from a stray quote, such as a ditto or inch mark."""

import re
from collections import Counter

from hullbayes.data.cells import NUMERIC_GAPS
from hullbayes.io.formats.layout import is_number


def split_line(line: str, separator: str, width: int) -> list[str]:
    """The cells of a line that is one row. A quote that does not enclose a whole cell is plain text."""
    line, mark = line.rstrip("\r\n"), re.escape(separator)
    found = re.findall(rf'{mark}(?: *"((?:[^"]|"")*+)" *(?={mark}|$)|([^{mark}]*))', separator + line)
    cells = [quoted.replace('""', '"') or plain for quoted, plain in found]
    plain = line.split(separator)
    # Two stray quotes on one line can enclose separators between them.
    may_be_strays = separator == "\t" or '"' in plain
    return plain if len(cells) != width == len(plain) and may_be_strays else cells


def are_rows(lines: list[list[str]], record: list[str], width: int) -> bool | None:
    """Whether the split lines that quotes joined into one `record` are rows of their own. None if in doubt.

    >>> are_rows([["a", '"pond', "1.5"], ["b", '12"', "2.5"]], ["a", "pond,1.5 b,12", "2.5"], 3)
    True
    >>> are_rows([["a", '"pond'], ['and ford"', "2.5"]], ["a", "pond and ford", "2.5"], 3)
    False
    """
    lines = [cells for cells in lines if cells != [""]]
    full = [cells for cells in lines if len(cells) == width]
    if len(full) < 2 or len(lines[0]) != width == len(record):
        return False
    numbers = Counter(column for cells in full for column, cell in enumerate(cells) if is_number(cell))
    if max(numbers.values(), default=0) > 1 or len(lines) == len(full) > 2:
        return True
    has_words_for_numbers = any(
        is_number(joined) and not is_number(cell) and cell.strip().lower() not in NUMERIC_GAPS
        for cells in full
        for joined, cell in zip(record, cells, strict=False)
    )
    return False if has_words_for_numbers or len(full) < len(lines) else None
