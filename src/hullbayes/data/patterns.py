"""Grouping rows by which of their columns are observed, and remembering work done for a pattern."""

from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray, row_keys

Value = TypeVar("Value")

_SAMPLED_ROWS = 400


def count_observed(values: FloatArray) -> IntArray:
    """How many values each row has."""
    # A product, because NumPy sums along a short last axis slowly.
    return ((values == values).astype(np.float32) @ np.ones(values.shape[1], np.float32)).astype(np.int64)


def observes_any(values: FloatArray) -> BoolArray:
    """Which rows have at least one value."""
    return count_observed(values) > 0


def group_by_pattern(observed: BoolArray) -> list[tuple[BoolArray, IntArray]]:
    """Each distinct row of an (n, d) mask, with the ascending indices of the rows that equal it.

    >>> observed = np.array([[True, False], [True, True], [True, False]])
    >>> [(mask.tolist(), rows.tolist()) for mask, rows in group_by_pattern(observed)]
    [([True, False], [0, 2]), ([True, True], [1])]
    """
    n_rows, n_columns = observed.shape
    if n_rows == 0:
        return []
    if n_rows == 1 or observed.all():
        return [(observed[0].copy(), np.arange(n_rows))]
    # NumPy sorts 16-bit keys by radix, in linear time.
    keys = np.zeros((-(-n_columns // 16), n_rows), np.uint16)
    for column in range(n_columns):
        key = keys[-1 - column // 16]
        key <<= 1
        key |= observed[:, column]
    order = np.lexsort(keys)
    keys = keys.take(order, axis=1)
    starts = [0, *(np.flatnonzero((keys[:, 1:] != keys[:, :-1]).any(axis=0)) + 1).tolist()]
    masks = observed[order[starts]]
    return [(mask, order[a:b]) for mask, a, b in zip(masks, starts, [*starts[1:], n_rows], strict=True)]


def once_for_equal_rows(score: Callable[[FloatArray], FloatArray], values: FloatArray) -> FloatArray:
    """The (..., n) `score(values)`, from the distinct rows alone if a sample shows that most rows repeat."""
    if len(values) < 4 * _SAMPLED_ROWS:
        return score(values)
    keys = row_keys(values)
    sample = keys[:: len(keys) // _SAMPLED_ROWS].tolist()
    if 2 * len(set(sample)) > len(sample):
        return score(values)
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return score(values[firsts]).take(places, axis=-1)


class PatternCache(Generic[Value]):
    """Keeps the values built for the most recently used masks. It pickles and copies as empty.

    Each step is atomic and no lock is held, so threads and forks are safe. Two threads may build the
    same value at once, so `build` must depend on the mask alone.

    >>> cache = PatternCache(capacity=64)
    >>> cache.get(np.array([True, False, True]), lambda mask: int(mask.sum()))
    2
    """

    def __init__(self, capacity: int = 256) -> None:
        self._capacity = capacity
        self._values: OrderedDict[bytes, Value] = OrderedDict()

    def get(self, mask: BoolArray, build: Callable[[BoolArray], Value]) -> Value:
        """The value kept for this mask, or else `build(mask)`."""
        key = mask.tobytes()
        with suppress(KeyError):
            self._values.move_to_end(key)
            return self._values[key]
        value = self._values[key] = build(mask)
        with suppress(KeyError):
            while len(self._values) > self._capacity:
                self._values.popitem(last=False)
        return value

    def __len__(self) -> int:
        return len(self._values)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._capacity,)
