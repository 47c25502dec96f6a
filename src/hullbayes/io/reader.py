"""The one way in for every table: a file's first bytes decide who reads it."""

import bz2
import gzip
import lzma
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from hullbayes._support.phrases import listed
from hullbayes.data.block import Block
from hullbayes.errors import InputError, setting, suggestion
from hullbayes.io.formats import signatures
from hullbayes.io.formats.delimited import decode, read_delimited
from hullbayes.io.table import Conventions, OpenTable

STANDARD_INPUT = "-"

_DECOMPRESSORS: dict[str | None, Any] = {
    signatures.GZIP: gzip.open,
    signatures.BZIP2: bz2.open,
    signatures.XZ: lzma.open,
}
_MOST_WRAPPINGS = 3
_TABLE_NAME = re.compile(r"\.(csv|tsv|tab|txt|dat|xlsx|xlsm|parquet|pq)(\.gz)?$", re.IGNORECASE)
_COMPANION_NAME = re.compile(r"(^|/)(\.|__MACOSX/|read_?me|licen[cs]e|citations?\.|rights\.)", re.IGNORECASE)


@contextmanager
def open_table(
    path: Path | str,
    conventions: Conventions,
    expected: Sequence[str] = (),
    used: Sequence[str] | None = None,
) -> Iterator[OpenTable]:
    """Open delimited text, an Excel workbook or Parquet, any of which may be compressed or in a zip.

    The path "-" is standard input. Any `expected` column names help to find the header below titles.
    If only the `used` columns will be read, the others may share names.
    """
    name = "standard input" if str(path) == STANDARD_INPUT else str(path)
    with ExitStack() as stack:
        if Path(path).is_dir():
            from hullbayes.io.formats.parquet import read_parquet

            table = read_parquet(Path(path), name)
        else:
            is_piped = str(path) == STANDARD_INPUT
            file: IO[bytes] = sys.stdin.buffer if is_piped else stack.enter_context(open(path, "rb"))
            if is_piped or not file.seekable():
                copy = stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(file, copy)
                file = copy
            with _intact(name):
                table = _read(file, name, conventions, expected, stack)
        table.refuse_repeated_names(used)
        yield replace(table, blocks=_intact_blocks(table.blocks, name))


def _read(
    file: IO[bytes], name: str, conventions: Conventions, expected: Sequence[str], stack: ExitStack
) -> OpenTable:
    n_bytes: int | None = file.seek(0, 2)
    for _ in range(_MOST_WRAPPINGS):
        file.seek(0)
        found = signatures.identify(file.read(signatures.SIGNATURE_BYTES))
        file.seek(0)
        if found in _DECOMPRESSORS:
            file, n_bytes = _DECOMPRESSORS[found](file), None
        elif found == signatures.ZIP:
            archive = zipfile.ZipFile(file)
            if "[Content_Types].xml" in archive.namelist():
                from hullbayes.io.formats.workbook import read_workbook

                return read_workbook(file, name, conventions, expected)
            member, conventions = _choose_member(archive, name, conventions)
            file, n_bytes, name = archive.open(member), member.file_size, f"{member.filename} in {name}"
        else:
            break
    if found not in (None, signatures.PARQUET):
        raise InputError(f"{name} is {found}, which cannot be read as a table. Give CSV, .xlsx or Parquet.")
    if conventions.sheet is not None:
        raise InputError(
            f"{name} is not an Excel workbook, so it has no sheets. Leave out {setting('sheet')}."
        )
    if found is None:
        text = stack.enter_context(decode(file, name, conventions.encoding))
        return read_delimited(text, name, conventions.separator, expected, n_bytes)
    from hullbayes.io.formats.parquet import read_parquet

    return read_parquet(file, name)


def _choose_member(
    archive: zipfile.ZipFile, name: str, conventions: Conventions
) -> tuple[zipfile.ZipInfo, Conventions]:
    """The one table in a zip, or the one that the sheet names, and the conventions that are left for it."""
    files = [
        path for path in archive.namelist() if not path.endswith("/") and not _COMPANION_NAME.search(path)
    ]
    tables = files if len(files) == 1 else list(filter(_TABLE_NAME.search, files))
    if named := [path for path in tables if conventions.sheet in (path, Path(path).name, Path(path).stem)]:
        tables, conventions = named, replace(conventions, sheet=None)
    # Beside a table in another format, plain text describes it.
    tables = [path for path in tables if not path.lower().endswith(".txt")] or tables
    if not tables:
        raise InputError(
            f"{name} is a zip archive with no table in it, only: {listed(files, 5) or 'nothing'}."
        )
    if len(tables) > 1:
        raise InputError(
            f"{name} holds several tables. Name one with {setting('sheet')}. "
            f"{suggestion(conventions.sheet or '', tables)}"
        )
    member = archive.getinfo(tables[0])
    is_encrypted = member.flag_bits & 1
    if is_encrypted:
        raise InputError(f"{name} is protected by a password. Unpack it first.")
    return member, conventions


@contextmanager
def _intact(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, NotImplementedError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{name} is damaged, or cannot be unpacked: {error}.") from None


def _intact_blocks(blocks: Iterator[Block], name: str) -> Iterator[Block]:
    with _intact(name):
        yield from blocks
