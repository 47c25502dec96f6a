"""Parquet files, and folders of them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from hullbayes.data.block import Block
from hullbayes.errors import InputError
from hullbayes.io.formats import signatures
from hullbayes.io.table import OpenTable, block_rows

_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_UNREADABLE = (pa.ArrowException, OSError, ValueError, KeyError, TypeError)  # The last are from bad metadata.


def read_parquet(source: IO[bytes] | Path, name: str) -> OpenTable:
    """Open one file, or the files of a folder in order, with any `column=value` folders as columns."""
    sources = _list_folder(source) if isinstance(source, Path) else {source: {}}
    try:
        parts = [_Part.of(file, keys) for file, keys in sources.items()]
        stored = pa.unify_schemas([part.schema for part in parts], promote_options="permissive")
    except _UNREADABLE as error:
        raise InputError(f"{name} is not readable as Parquet: {error}") from None
    if not stored.names:
        raise InputError(f"{name} holds no Parquet table.")
    types = {field.name: pa.string() if field.type == pa.null() else field.type for field in stored}
    for key in dict.fromkeys(key for part in parts for key in part.keys if key not in types):
        are_counts = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", part.keys.get(key) or "0") for part in parts)
        types[key] = pa.int64() if are_counts else pa.string()
    index = {column: types.get(column, pa.int64()) for part in parts for column in part.index}
    types = index | types
    return OpenTable(name, list(types), _blocks(parts, types, name), identifiers=frozenset(range(len(index))))


def _list_folder(folder: Path) -> dict[IO[bytes] | Path, dict[str, str | None]]:
    """The Parquet files in a folder, each with the values that its subfolders' names give to columns."""
    if (folder / "_delta_log").exists():
        raise InputError(
            f"{folder} is a Delta table, whose files include deleted rows. Export it as Parquet."
        )
    found: dict[IO[bytes] | Path, dict[str, str | None]] = {}
    # Writers number their parts without padding, and part.10 belongs after part.9.
    for path in sorted(
        folder.rglob("*"), key=lambda path: re.sub(r"\d+", lambda n: n[0].zfill(20), str(path))
    ):
        steps = path.relative_to(folder).parts
        if not any(re.match(r"\.|_[^=]*$", step) for step in steps) and path.is_file() and _is_parquet(path):
            pairs = (step.split("=", 1) for step in steps[:-1] if "=" in step)
            found[path] = {unquote(key): None if value == _NO_KEY else unquote(value) for key, value in pairs}
    if not found:
        raise InputError(f"{folder} is a folder with no Parquet files in it. Name one table.")
    return found


def _is_parquet(path: Path) -> bool:
    with path.open("rb") as file:
        return path.suffix == ".parquet" or signatures.identify(file.read(5)) == signatures.PARQUET


@dataclass(frozen=True)
class _Part:
    """One file. `index` names the columns of a pandas index, with the range of one that is not stored."""

    file: IO[bytes] | Path
    keys: dict[str, str | None]
    schema: pa.Schema
    index: dict[str, range | None]

    @classmethod
    def of(cls, file: IO[bytes] | Path, keys: dict[str, str | None]) -> Self:
        with pyarrow.parquet.ParquetFile(file) as parquet:
            schema, n_rows = parquet.schema_arrow, parquet.metadata.num_rows
        index: dict[str, range | None] = {}
        for level in (schema.pandas_metadata or {}).get("index_columns", ()):
            if isinstance(level, str):
                index |= {level: None} if level in schema.names or level in keys else {}
                continue
            values, name = range(level["start"], level["stop"], level["step"]), str(level["name"] or "index")
            is_default = level["name"] is None and values == range(n_rows)
            if len(values) == n_rows and not is_default and name not in schema.names:
                index[name] = values
        return cls(file, keys, pa.schema([(field.name, _plain(field.type)) for field in schema]), index)

    def columns(self, types: dict[str, pa.DataType]) -> Iterator[list[pa.Array]]:
        """The rows, a batch at a time, in the columns and types of the whole table."""
        with pyarrow.parquet.ParquetFile(self.file, pre_buffer=False, buffer_size=2**16) as parquet:
            start = 0
            for batch in parquet.iter_batches(block_rows(len(types)), use_threads=False):
                rows = slice(start, start := start + len(batch))
                found = {name: pa.repeat(value, len(batch)) for name, value in self.keys.items()}
                found |= {name: pa.array(values[rows]) for name, values in self.index.items() if values}
                found |= zip(batch.schema.names, batch.columns, strict=True)
                absent = pa.nulls(len(batch))
                yield [found.get(name, absent).cast(kind) for name, kind in types.items()]


def _blocks(parts: list[_Part], types: dict[str, pa.DataType], name: str) -> Iterator[Block]:
    rows_read = 0
    try:
        for columns in (columns for part in parts for columns in part.columns(types)):
            yield Block(columns, np.arange(len(columns[0])) + rows_read + 1)
            rows_read += len(columns[0])
    except _UNREADABLE as error:
        raise InputError(f"{name} is damaged after row {rows_read}: {error}") from None
    if not rows_read:
        yield Block([pa.nulls(0, kind) for kind in types.values()], np.arange(0))


def _plain(kind: pa.DataType) -> pa.DataType:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind
