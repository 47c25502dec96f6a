"""Columns that sort rows into sets: classes, groups and subjects."""

import re
from collections.abc import Sequence
from typing import Any, Literal

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hullbayes._support.arrays import IntArray
from hullbayes.data.block import codes_of
from hullbayes.data.frames import as_arrow
from hullbayes.errors import InputError, require

Label = str | int | float | bool
#: What Python sees of labels that a file wrote as text. Other libraries read the same file so.
LabelType = Literal["as given", "integer", "boolean"]


def factorise(entries: Any, noun: str = "label") -> tuple[list[Any], IntArray]:
    """The distinct entries of one column in sorted order, and each row's position among them or -1."""
    if isinstance(entries, np.ndarray) and entries.ndim == 1 and entries.dtype.kind in "iuU":
        starts = np.append(0, np.flatnonzero(entries[1:] != entries[:-1]) + 1)
        if 2 * len(starts) < len(entries):  # Groups often come in runs, and one entry a run is enough.
            distinct, codes = factorise(entries[starts], noun)
            return distinct, codes.repeat(np.diff(starts, append=len(entries)))
    try:
        column = as_arrow(_flat(entries))
        if pa.types.is_floating(column.type):
            column = pc.if_else(pc.is_nan(column), None, column)
        encoded = column.dictionary_encode()
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise InputError(f"The {noun}s must be one flat list, all text or all numbers: {error}") from None
    return in_order(encoded)


def in_order(categories: pa.DictionaryArray) -> tuple[list[Any], IntArray]:
    """The sorted dictionary, and each row's position in it or -1."""
    found = [entry for entry in categories.dictionary.to_pylist() if entry is not None]
    order = sorted(range(len(found)), key=found.__getitem__)
    ranks = np.append(np.argsort(order), -1).astype(np.int64)
    return [found[position] for position in order], ranks.take(codes_of(categories))


def encode_complete(entries: Any, noun: str) -> tuple[list[Any], IntArray]:
    """Like `factorise`, for a column that may have no gaps."""
    distinct, codes = factorise(entries, noun)
    if (lacking := np.flatnonzero(codes < 0)).size:
        raise InputError(
            f"{lacking.size} rows have no {noun} (None or NaN), the first at row index {lacking[0]}. "
            "Leave those rows out."
        )
    return distinct, codes


def encode_labels(y: Any) -> tuple[tuple[Label, ...], IntArray]:
    """The sorted classes, and each row's position among them."""
    require(y is not None, "Fitting requires y to be passed, but the target y is None.")
    classes, codes = encode_complete(y, "label")
    require(all(isinstance(label, Label) for label in classes), "Labels must be all text or all numbers.")
    require(
        not any(isinstance(label, float) and not label.is_integer() for label in classes),
        "Unknown label type: continuous. Labels must be text or whole numbers.",
    )
    return tuple(classes), codes


def find_class(label: Any, classes: Sequence[Any]) -> int | None:
    """The position of a label among the classes, though one be text from a file and the other its value."""
    if label in classes:
        return classes.index(label)
    values = [_value(known) for known in classes]
    return values.index(_value(label)) if values.count(_value(label)) == 1 else None


def class_codes(y: Any, classes: Sequence[Any]) -> IntArray:
    """Each label's position among a fitted model's classes, or -1 if it is none of them."""
    distinct, codes = encode_complete(y, "label")
    positions = [find_class(label, classes) for label in distinct]
    return np.array([-1 if position is None else position for position in positions], np.int64)[codes]


def type_of_written(classes: Sequence[str]) -> LabelType:
    """The type of these labels from a file."""
    values = [_value(text) for text in classes]
    if len(set(values)) < len(values) or len({type(value) for value in values}) > 1:
        return "as given"
    return "boolean" if type(values[0]) is bool else "integer" if type(values[0]) is int else "as given"


def typed(classes: Sequence[Label], label_type: LabelType) -> NDArray[Any]:
    """The classes as Python sees them."""
    values = list(classes) if label_type == "as given" else [_value(label) for label in classes]
    return np.array(values, dtype=object if isinstance(values[0], str) else None)


def _value(label: Any) -> Any:
    """The whole number or truth value that a text spells, or else the label itself."""
    if not isinstance(label, str):
        return label
    if whole := re.fullmatch(r"(0|-?[1-9]\d{0,17})(\.0+)?", label):
        return int(whole[1])
    return {"true": True, "false": False}.get(label.lower(), label)


def _flat(entries: Any) -> Any:
    if isinstance(nw.from_native(entries, series_only=True, pass_through=True), nw.Series):
        return entries
    if isinstance(entries, pa.Array):
        return entries
    is_mixable = isinstance(entries, list | tuple) and any(isinstance(entry, str) for entry in entries)
    cells = np.asarray(entries, dtype=object if is_mixable else None)
    if cells.ndim == 1:
        return cells.astype(object) if cells.dtype.kind in "ST" else cells
    from sklearn.utils import column_or_1d  # Slow to import, and a flat list never needs it.

    return column_or_1d(cells, warn=True)
