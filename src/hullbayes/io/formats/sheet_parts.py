"""What openpyxl does not report of a sheet that it streams: merged cells, and formulas with no result."""

import html
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from openpyxl.utils import coordinate_to_tuple, range_boundaries
from openpyxl.xml.constants import REL_NS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring

from hullbayes.errors import InputError

_MERGE = re.compile(r"""mergeCell ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_FORMULA_TAG = re.compile(r"[<:]f[ />]")
_FORMULA_CELL = re.compile(
    r"""<(?:\w+:)?c\b([^>]*)>\s*<(?:\w+:)?f\b[^>]*>([^<]*)(?:</(?:\w+:)?f>)?\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?"""
)


class SheetMarks(NamedTuple):
    """`merged` has, by first row, the column index and last row of each cell that spans several rows.

    `uncalculated` has the text of each formula that has no result, by row and column from 1.
    """

    merged: dict[int, list[tuple[int, int]]]
    uncalculated: dict[tuple[int, int], str]


class Package:
    """The parts of a workbook's zip. Any other Office file is refused by name."""

    def __init__(self, archive: zipfile.ZipFile, name: str) -> None:
        self._archive = archive
        self._path = next(path for kind, path in self._links("").values() if kind == "officeDocument")
        if self._path.endswith(".bin"):
            raise InputError(f"{name} is a binary workbook (.xlsb). Save it as .xlsx or CSV.")
        self._book = fromstring(archive.read(self._path))
        if not self._book.tag.endswith("}workbook"):
            raise InputError(f"{name} is a Word or PowerPoint file. Copy its table into .xlsx or CSV.")
        if SHEET_MAIN_NS not in self._book.tag:
            raise InputError(f"{name} is a Strict Open XML workbook. Save it as an ordinary .xlsx, or CSV.")

    def marks(self, title: str) -> SheetMarks:
        """The marks of the sheet with this title."""
        merged, formulas, has_results = defaultdict(list), {}, set()
        # A program that cannot calculate asks for it to be done on opening, and may store zeros until then.
        settings = self._book.find("{*}calcPr")
        is_pending = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
        zeros = {}
        for xml in self._sheet_text(title):
            for span in _MERGE.findall(xml):
                column, first, _, last = range_boundaries(span)
                if last > first:
                    merged[first].append((column - 1, last))
            for tag, formula, result in _FORMULA_CELL.findall(xml) if _FORMULA_TAG.search(xml) else ():
                attributes = dict(re.findall(r"""(\w+)=["'](\w+)""", tag))
                place, text = coordinate_to_tuple(attributes["r"]), f"={html.unescape(formula)}"
                if not result and attributes.get("t", "n") == "n":  # A result of "" has the type "str".
                    formulas[place] = text
                elif is_pending and result == "0":
                    zeros[place] = text
                else:
                    has_results.add(place[1])
        formulas |= {place: text for place, text in zeros.items() if place[1] not in has_results}
        return SheetMarks(merged, formulas)

    def _sheet_text(self, title: str) -> Iterator[str]:
        """The sheet's XML, in pieces that end with a row."""
        sheet = next(sheet for sheet in self._book.iterfind(".//{*}sheet") if sheet.get("name") == title)
        with self._archive.open(self._links(self._path)[sheet.get(f"{{{REL_NS}}}id")][1]) as source:
            tail = b""
            while chunk := source.read(max(2**20, len(tail))):
                xml, _, tail = (tail + chunk).rpartition(b"row>")
                yield xml.decode(errors="replace")
            yield tail.decode(errors="replace")

    def _links(self, path: str) -> dict[str, tuple[str, str]]:
        """By its identifier, the kind and path of each part that a part refers to."""
        folder, file = posixpath.split(path)
        return {
            link.get("Id"): (
                posixpath.basename(link.get("Type")),
                posixpath.normpath(posixpath.join(folder, link.get("Target"))).lstrip("/"),
            )
            for link in fromstring(self._archive.read(posixpath.join(folder, "_rels", f"{file}.rels")))
        }
