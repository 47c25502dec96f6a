"""The one way in for every table: a file's first bytes decide who reads it."""

import gzip
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from hullbayes.errors import InputError
from hullbayes.io.table import Conventions, Table

STANDARD_INPUT = "-"


@contextmanager
def open_table(path: Path | str, conventions: Conventions, expected: Sequence[str] = ()) -> Iterator[Table]:
    """Open delimited text (gzipped or not), an Excel workbook or Parquet.

    The path "-" is standard input. Any `expected` column names help to find the header below titles.
    """
    name = "standard input" if str(path) == STANDARD_INPUT else str(path)
    with ExitStack() as stack:
        if Path(path).is_dir():
            from hullbayes.io.parquet import read_parquet

            yield read_parquet(Path(path), name)
            return
        file: IO[bytes] = (
            sys.stdin.buffer if str(path) == STANDARD_INPUT else stack.enter_context(open(path, "rb"))
        )
        if file is getattr(sys.stdin, "buffer", None) or not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            yield _read(file, name, conventions, expected)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{name} is a damaged gzip file: {error}") from None


def _read(file: IO[bytes], name: str, conventions: Conventions, expected: Sequence[str]) -> Table:
    file.seek(0)
    signature = file.read(5)
    file.seek(0)
    if signature.startswith(b"PK\3\4"):
        from hullbayes.io.workbook import read_workbook

        return read_workbook(file, name, conventions, expected)
    if signature.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(f"{name} is an old (.xls) or password-protected workbook. Save it as .xlsx or CSV.")
    if conventions.sheet is not None:
        raise InputError(f"{name} is not an Excel workbook, so it has no sheets. Leave out --sheet.")
    # The fifth byte opens a page header, which tells the format from a first column named PAR1.
    if signature.startswith(b"PAR1") and signature[4:] in (b"\x15", b"\x26", b"\x19"):
        from hullbayes.io.parquet import read_parquet

        return read_parquet(file, name)
    from hullbayes.io.delimited import read_delimited

    if signature.startswith(b"\x1f\x8b"):
        file = cast(IO[bytes], gzip.GzipFile(fileobj=file))
    return read_delimited(file, name, conventions, expected)
