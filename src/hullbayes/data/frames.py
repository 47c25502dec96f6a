"""Arrays and data frames of any library, as the blocks that files are read into."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.limits import MAX_MAGNITUDE
from hullbayes.data.block import Block, Source
from hullbayes.data.cells import Notation
from hullbayes.errors import InputError, require

_METADATA = b"hullbayes"


@dataclass(frozen=True, eq=False)
class Frame:
    """A table in memory. Its columns are converted only when asked for, so those not used may hold anything.

    `given_names` is empty for an array. A table that came from a file knows that file's `notation`, and
    which of its columns were `typed_as` "numbers" or "categories".
    """

    table: nw.DataFrame[Any] | NDArray[Any]
    given_names: tuple[str, ...] = ()
    notation: Notation = field(default_factory=Notation)
    typed_as: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any) -> "Frame":
        """Take an array, a list of rows, or a pandas, Polars or PyArrow table."""
        if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
            return cls(X)  # Full validation would dominate the time to predict one row.
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if not isinstance(frame, nw.DataFrame):
            return cls(_as_array(X))
        require(min(frame.shape) > 0, f"X has shape {frame.shape}; it needs a row and a column.")
        names = given_names(frame)
        if isinstance(X, pa.Table) and _METADATA in (X.schema.metadata or {}):
            known = json.loads(X.schema.metadata[_METADATA])
            notation = Notation(tuple(known["missing"]), tuple(known["not_missing"]), known["decimal"])
            return cls(frame, names, notation, known["typed_as"])
        return cls(frame, names)

    @cached_property
    def source(self) -> Source:
        names = self.given_names or tuple(f"x{position}" for position in range(self.table.shape[1]))
        return Source(None, names)

    def plain_numbers(self, positions: Sequence[int]) -> tuple[list[int], FloatArray]:
        """Those of these columns that are stored as numbers, and their values, converted all at once.

        If a value is infinite or absurd there are none, which leaves it to `CellRule` to say where it is.
        """
        if isinstance(self.table, np.ndarray):
            plain = list(positions) if self.table.dtype.kind in "iuf" else []
        else:
            plain = [at for at in positions if self._types[at].is_float() or self._types[at].is_integer()]
        if plain:
            values = np.ascontiguousarray(self._select(plain), np.float64)
            if not max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) > MAX_MAGNITUDE:
                return plain, values
        return [], np.empty((len(self.table), 0))

    def holds_categories(self, position: int) -> bool:
        """Whether the column's own type says that it is categorical, whatever its cells look like."""
        if isinstance(self.table, np.ndarray):
            return False
        if self.typed_as.get(self.source.names[position]) == "categories":
            return True
        return self._types[position] in (nw.Categorical, nw.Enum)

    def block(self, positions: Sequence[int]) -> Block:
        """All the rows. Only the columns at these positions are filled in."""
        columns = [pa.nulls(0)] * self.table.shape[1]
        for position in positions:
            columns[position] = self._column(position)
        return Block(columns, np.arange(len(self.table)))

    def _select(self, positions: list[int]) -> NDArray[Any]:
        is_whole = positions == list(range(self.table.shape[1]))
        if isinstance(self.table, np.ndarray):
            return self.table if is_whole else self.table.take(positions, axis=1)
        return (self.table if is_whole else self.table[:, positions]).to_numpy()

    @cached_property
    def _types(self) -> list[nw.dtypes.DType]:
        return [] if isinstance(self.table, np.ndarray) else self.table.schema.dtypes()

    @cached_property
    def _keys(self) -> list[Any]:
        return getattr(self.table, "columns", [])

    def _column(self, position: int) -> pa.Array:
        name = self.source.names[position]
        if isinstance(self.table, np.ndarray):
            cells: Any = self.table[:, position]
        elif (kind := self._types[position]).is_temporal() or kind.is_nested():
            raise InputError(
                f"Column {name!r} holds {kind} values. Leave it out, or convert it to numbers or text."
            )
        else:
            cells = self.table.get_column(self._keys[position])
        try:
            column = as_arrow(cells)
        except (pa.ArrowException, TypeError, OverflowError):  # Numbers and text together.
            self.source.stored_decimals.add(position)
            return _mixed_as_text(cells.to_list() if isinstance(cells, nw.Series) else cells)
        if self.typed_as.get(name) == "numbers":
            self.source.stored_decimals.add(position)
        return column


def given_names(frame: nw.DataFrame[Any] | nw.LazyFrame[Any]) -> tuple[str, ...]:
    """The frame's column names, unless they are only numbers."""
    return tuple(frame.columns) if all(isinstance(name, str) for name in frame.columns) else ()


def remembering(table: pa.Table, notation: Notation, categorical: Sequence[str]) -> pa.Table:
    """The columns of a file, marked so that a model fitted on them knows how that file was written."""
    typed_as = dict.fromkeys(table.column_names, "numbers") | dict.fromkeys(categorical, "categories")
    return table.replace_schema_metadata({_METADATA: json.dumps(asdict(notation) | {"typed_as": typed_as})})


def as_arrow(cells: Any) -> pa.Array:
    """One column of any library as a plain Arrow array: in one piece, and with no dictionary."""
    series = nw.from_native(cells, series_only=True, pass_through=True)
    if not isinstance(series, nw.Series):
        column = pa.array(cells, from_pandas=True)
    elif series.dtype.is_float():
        column = pa.array(series.to_numpy())
    else:
        column = series.to_arrow()
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):  # Its dictionary may hold nulls, and levels that no row has.
        return as_arrow(pa.array(column.dictionary.to_pylist()).take(column.indices))
    if pa.types.is_large_string(column.type) or pa.types.is_string_view(column.type):
        return column.cast(pa.string())
    return column.cast(pa.float32()) if pa.types.is_float16(column.type) else column


def _mixed_as_text(cells: Sequence[Any] | NDArray[np.object_]) -> pa.Array:
    from pandas import factorize  # Slow to import, and arrays of numbers never need it.

    try:
        codes, distinct = factorize(np.fromiter(cells, object, len(cells)))
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string or a number, but found an {error}"
        ) from None
    # A gap turns a column of 1s into 1.0s, which must stay the same category.
    written = [str(cell).removesuffix("" if isinstance(cell, str) else ".0") for cell in distinct]
    return pa.array(written, pa.string()).take(pa.array(codes, mask=codes < 0))


def _as_array(X: Any) -> NDArray[Any]:
    from sklearn.utils import check_array  # Slow to import, and tables never need it.

    if np.ma.isMaskedArray(X):
        cells = X.data.astype(object if X.dtype.kind in "US" else X.dtype)
        X = np.where(np.ma.getmaskarray(X), np.nan, cells)
    elif isinstance(X, list | tuple) and any(map(_has_text, X)):
        X = np.array(X, dtype=object)
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    require(array.dtype.kind in "biufOUT", f"X holds {array.dtype} values. Convert them to numbers or text.")
    if array.dtype.kind in "UT":
        return array.astype(object)
    return array.astype(np.float64) if array.dtype.kind == "b" else array


def _has_text(cells: Any) -> bool:
    """Whether NumPy would turn this list's numbers and NaNs into text."""
    return isinstance(cells, list | tuple) and any(isinstance(cell, str) for cell in cells)
