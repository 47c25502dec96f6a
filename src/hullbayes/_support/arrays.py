"""The array types that pass between the layers."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullbayes.errors import InputError

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.int64]
BoolArray = NDArray[np.bool_]
#: Indices for a kernel, which spends no time on testing unsigned ones for a count from the end.
Positions = NDArray[np.uint64]


def row_keys(values: FloatArray) -> NDArray[np.void]:
    """Each row's bytes as one item, so that whole rows can be sorted and matched."""
    return np.ascontiguousarray(values).view(f"V{values.itemsize * values.shape[1]}").ravel()


def finite_numbers(given: Any, name: str) -> FloatArray:
    """A setting, such as the "priors", as a new array."""
    try:
        numbers = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        numbers = np.array(np.nan)
    if not np.isfinite(numbers).all():
        raise InputError(
            f"The {name} must be finite numbers, in rows of equal length, but got {reprlib.repr(given)}."
        )
    return numbers
