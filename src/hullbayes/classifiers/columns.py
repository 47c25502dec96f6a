"""Turning users' arrays, frames and labels into the numbers that families see."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import narwhals as nw
import numpy as np
from numpy.typing import NDArray

from hullbayes.arrays import BoolArray, FloatArray, IntArray
from hullbayes.classifiers.copies import copied_rows
from hullbayes.errors import InputError, require, suggestion
from hullbayes.families import TrainingSet
from hullbayes.lazy import cached_property
from hullbayes.limits import MAX_CLASSES, MAX_COVARIANCE_CELLS, MAX_FEATURES, MAX_LEVELS, MAX_MAGNITUDE
from hullbayes.storable import register

Label = str | int | float | bool
ColumnKeys = Iterable[str | int] | str | None


@register("columns")
@dataclass(frozen=True)
class Columns:
    """A model's columns. `levels` holds each one's categories as text, and is empty for a numeric one.

    Unless `named`, the model was fitted on an array and the names are x0, x1, and so on.
    """

    names: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]
    named: bool

    def __post_init__(self) -> None:
        require(len(self.names) == len(self.levels) > 0, "Each column needs a name and its levels.")

    @cached_property
    def n_levels(self) -> tuple[int, ...]:
        return tuple(map(len, self.levels))

    def mask(self, keys: ColumnKeys) -> BoolArray:
        """Which columns are among these names or positions."""
        return _mask(self.names, keys)

    def encode(self, X: Any) -> FloatArray:
        """The (n, d) values, with NaN for gaps, codes for levels, and one code past them for a new level."""
        return self._encode(_split(X)[1])

    def _encode(self, cells: Sequence["_Cells"] | FloatArray) -> FloatArray:
        if len(cells) != len(self.names):
            raise InputError(f"X has {len(cells)} columns, but the model was fitted on {len(self.names)}.")
        if isinstance(cells, np.ndarray) and not any(self.n_levels):
            values = np.ascontiguousarray(cells.T)
        else:
            values = np.empty((len(cells[0]), len(cells)))
            for position, (name, levels) in enumerate(zip(self.names, self.levels, strict=True)):
                column = cells[position]
                values[:, position] = _as_codes(column, levels) if levels else _as_numbers(column, name)
        if np.fmax.reduce(values, None) > MAX_MAGNITUDE or np.fmin.reduce(values, None) < -MAX_MAGNITUDE:
            row, position = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
            raise InputError(
                f"Column {self.names[position]!r} holds {values[row, position]:g} at row index {row}. "
                f"Infinity and sizes past {MAX_MAGNITUDE:g} are not measurements: correct it, or use NaN."
            )
        return values


def encode_training(
    X: Any, y: Any, categorical: ColumnKeys = None, groups: Any = None
) -> tuple[TrainingSet, Columns, tuple[Label, ...]]:
    """The training set, with the columns and sorted classes that its codes refer to."""
    given_names, cells = _split(X)
    require(
        len(cells) <= MAX_FEATURES, f"X has {len(cells)} columns; the limit is {MAX_FEATURES}. Use fewer."
    )
    names = given_names or tuple(f"x{position}" for position in range(len(cells)))
    declared = _mask(names, categorical)
    levels = tuple(_find_levels(*column) for column in zip(cells, names, declared, strict=True))
    columns = Columns(names, levels, named=bool(given_names))
    values = columns._encode(cells)
    classes, labels = encode_labels(y)
    require(len(labels) == len(values), f"X has {len(values)} rows but y has {len(labels)}. They must match.")
    require(
        len(classes) * columns.n_levels.count(0) ** 2 <= MAX_COVARIANCE_CELLS,
        f"There are {len(classes)} classes and {columns.n_levels.count(0)} numeric columns, but classes "
        f"times columns squared may be at most {MAX_COVARIANCE_CELLS:,}. Use fewer columns.",
    )
    subjects = copied_rows(values, labels) if groups is None else encode_codes(groups, "group")[1]
    require(subjects is None or len(subjects) == len(labels), "`groups` must have one entry per row.")
    return TrainingSet(values, labels, len(classes), columns.n_levels, names, subjects), columns, classes


def encode_labels(y: Any) -> tuple[tuple[Label, ...], IntArray]:
    """The sorted classes, and each row's position among them."""
    require(y is not None, "Fitting requires y to be passed, but the target y is None.")
    classes, codes = encode_codes(y, "label")
    if not all(isinstance(label, str) for label in classes):
        require(all(isinstance(label, Real) for label in classes), "Labels must be all text or all numbers.")
        require(
            all(float(label).is_integer() for label in classes),
            "Unknown label type: continuous. Labels must be text or whole numbers.",
        )
    require(
        len(classes) <= MAX_CLASSES,
        f"The labels name {len(classes)} classes; the limit is {MAX_CLASSES}. Is this the right column?",
    )
    order = sorted(range(len(classes)), key=classes.__getitem__)
    return tuple(classes[position] for position in order), np.argsort(order)[codes]


def encode_codes(entries: Any, noun: str) -> tuple[list[Any], IntArray]:
    """The distinct entries of a column without gaps, and each row's position among them."""
    cells = np.asarray(entries, dtype=object if _has_text(entries) else None)
    if cells.ndim != 1:
        from sklearn.utils import column_or_1d

        cells = column_or_1d(cells, warn=True)
    column = _factorised(cells) if cells.dtype == object else _Factorised(*_sorted_codes(cells))
    lacking = np.flatnonzero(column.codes < 0 if cells.dtype == object else cells != cells)
    if lacking.size:
        raise InputError(
            f"{lacking.size} rows have no {noun} (None or NaN), the first at row index {lacking[0]}. "
            "Leave those rows out."
        )
    return [cell.item() if isinstance(cell, np.generic) else cell for cell in column.distinct], column.codes


@dataclass(frozen=True)
class _Factorised:
    """A column that is not plainly numeric: its distinct values, and each row's position or -1."""

    distinct: list[Any]
    codes: IntArray
    typed_as_category: bool = False

    def __len__(self) -> int:
        return len(self.codes)

    def spread(self, per_value: Sequence[float]) -> FloatArray:
        return np.array([*per_value, np.nan], dtype=np.float64)[self.codes]


_Cells = FloatArray | _Factorised


def _split(X: Any) -> tuple[tuple[str, ...], Sequence[_Cells] | FloatArray]:
    """The column names, if X has them, and its columns."""
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
        return (), X.T  # Full validation would dominate the time to predict one row.
    frame = nw.from_native(X, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        require(min(frame.shape) > 0, f"X has shape {frame.shape}; it needs a row and a column.")
        names = tuple(frame.columns) if all(isinstance(name, str) for name in frame.columns) else ()
        return names, [_series_cells(series) for series in frame.iter_columns()]
    if np.ma.isMaskedArray(X):
        X = np.where(
            np.ma.getmaskarray(X), np.nan, X.data.astype(object if X.dtype.kind in "US" else X.dtype)
        )
    elif isinstance(X, list | tuple) and any(map(_has_text, X)):
        X = np.array(X, dtype=object)
    from sklearn.utils import check_array  # Slow to import, and tables never need it.

    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if array.dtype.kind in "biuf":
        return (), array.astype(np.float64).T
    require(array.dtype.kind in "OUT", f"X holds {array.dtype} values. Convert them to numbers or text.")
    return (), [_factorised(column.astype(object)) for column in array.T]


def _series_cells(series: nw.Series[Any]) -> _Cells:
    dtype = series.dtype
    if dtype.is_numeric():
        return (
            (series if dtype == nw.Float64 else series.cast(nw.Float64))
            .to_numpy()
            .astype(np.float64, copy=False)
        )
    if dtype.is_temporal() or dtype.is_nested():
        raise InputError(
            f"Column {series.name!r} holds {dtype} values. Leave it out, or convert it to numbers or text."
        )
    return _factorised(series.to_list(), typed_as_category=dtype in (nw.Categorical, nw.Enum))


def _has_text(cells: Any) -> bool:
    """Whether NumPy would turn this list's numbers and NaNs into text."""
    return isinstance(cells, list | tuple) and any(isinstance(cell, str) for cell in cells)


def _factorised(cells: Sequence[Any] | NDArray[np.object_], typed_as_category: bool = False) -> _Factorised:
    try:
        positions = dict.fromkeys(cells, -1)
    except TypeError as error:
        raise TypeError(
            f"Each cell of the argument must be a string or a number, but found an {error}"
        ) from None
    pandas_gap = getattr(sys.modules.get("pandas"), "NA", None)
    distinct = [cell for cell in positions if cell is not None and cell is not pandas_gap and cell == cell]
    positions.update(zip(distinct, range(len(distinct)), strict=True))
    codes = np.fromiter(map(positions.__getitem__, cells), np.int64, len(cells))
    return _Factorised(distinct, codes, typed_as_category)


def _sorted_codes(cells: NDArray[Any]) -> tuple[list[Any], IntArray]:
    distinct = np.unique(cells)
    return distinct.tolist(), np.searchsorted(distinct, cells)


def _as_factorised(cells: _Cells) -> _Factorised:
    if isinstance(cells, _Factorised):
        return cells
    distinct, codes = _sorted_codes(cells)
    gaps = np.isnan(cells)
    return _Factorised(distinct[: len(distinct) - gaps.any()], np.where(gaps, -1, codes))


def _level_text(cell: Any) -> str:
    """One spelling per level, because a gap turns a column of 1s into 1.0s."""
    is_whole = isinstance(cell, float | np.floating) and float(cell).is_integer()
    return str(int(cell) if is_whole else cell)


def _find_levels(cells: _Cells, name: str, declared: bool) -> tuple[str, ...]:
    if isinstance(cells, _Factorised) and not declared and not cells.typed_as_category:
        # Mostly numbers means a numeric column, so that one typo is reported and not made a category.
        numeric = np.array([_reads_as_number(cell) for cell in cells.distinct] + [False])
        if 2 * numeric[cells.codes].sum() >= (cells.codes >= 0).sum():
            return ()
    elif not isinstance(cells, _Factorised) and not declared:
        return ()
    levels = tuple(sorted({_level_text(cell) for cell in _as_factorised(cells).distinct}))
    require(
        len(levels) <= MAX_LEVELS,
        f"Column {name!r} has {len(levels)} categories; the limit is {MAX_LEVELS}. "
        "Leave it out if it is an identifier or free text.",
    )
    return levels


def _reads_as_number(cell: Any) -> bool:
    try:
        float(cell.replace(",", "") if isinstance(cell, str) else cell)
    except (TypeError, ValueError):
        return False
    return not isinstance(cell, bool | np.bool_)


def _as_numbers(cells: _Cells, name: str) -> FloatArray:
    if not isinstance(cells, _Factorised):
        return cells
    numbers = []
    for position, cell in enumerate(cells.distinct):
        try:
            numbers.append(float(cell))
        except (TypeError, ValueError):
            row = np.argmax(cells.codes == position)
            raise InputError(
                f"Column {name!r} is numeric but holds {cell!r} at row index {row}. "
                "Correct it, use NaN for a gap, or name the column in `categorical` when fitting."
            ) from None
    return cells.spread(numbers)


def _as_codes(cells: _Cells, levels: tuple[str, ...]) -> FloatArray:
    column, codes = _as_factorised(cells), {level: code for code, level in enumerate(levels)}
    return column.spread([codes.get(_level_text(cell), len(levels)) for cell in column.distinct])


def _mask(names: tuple[str, ...], keys: ColumnKeys) -> BoolArray:
    chosen = np.zeros(len(names), bool)
    for key in () if keys is None else [keys] if isinstance(keys, str) else keys:
        if isinstance(key, Integral) and not isinstance(key, bool) and -len(names) <= int(key) < len(names):
            chosen[int(key)] = True
        elif key in names:
            chosen[names.index(key)] = True
        else:
            raise InputError(f"There is no column {key!r}. {suggestion(key, names)}")
    return chosen
