"""Finding a cell among a column's categories, whichever type it arrives in."""

from collections.abc import Sequence
from decimal import Decimal, InvalidOperation

import numpy as np
import pyarrow as pa

from hullbayes.data.spelling import Vocabulary, unambiguous

_LARGEST_EXPONENT = 38  # That of single precision.


class Levels:
    """The categories of one column.

    >>> levels = Levels(["FALSE", "TRUE"])
    >>> levels.find("True", pa.bool_()), levels.find("0", pa.int64()), levels.find("2", pa.int64())
    (1, 0, None)
    """

    def __init__(self, levels: Sequence[str]) -> None:
        self.exact = {level: code for code, level in enumerate(levels)}
        self._words = Vocabulary(levels)
        numbers = [_number(level) for level in levels]
        self._numbers = unambiguous(numbers)
        self._rounded = {
            precision: unambiguous(_rounded(number, precision) for number in numbers)
            for precision in (np.float64, np.float32)
        }

    def find(self, text: str, stored_as: pa.DataType) -> int | None:
        """The code of a cell, given as text, from a column of that type. None if the level is new."""
        if (code := self._words.find(text)) is not None or (number := _number(text)) is None:
            return code
        if number in self._numbers:
            return self._numbers[number]
        # A fraction may have passed through single precision. A whole number is blurred only by its own type.
        is_whole = number == number.to_integral_value()
        if is_whole and not pa.types.is_floating(stored_as):
            return None
        precision = np.float64 if is_whole and stored_as == pa.float64() else np.float32
        return self._rounded[precision].get(_rounded(number, precision))


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal({"true": "1", "false": "0"}.get(text.strip().lower(), text))
    except InvalidOperation:
        return None
    return number if number.is_finite() and abs(number.adjusted()) < _LARGEST_EXPONENT else None


def _rounded(number: Decimal | None, precision: type) -> float | None:
    return None if number is None else float(precision(number))
