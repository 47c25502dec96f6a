"""What a result's cell can hold. Its type decides how it is written."""

import re
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

_SIGNIFICANT_DIGITS, _DIGITS_OF_AN_ERROR = 4, 2
_NARROW_SHARES = 0.03


class Share(float):
    """A proportion, written as a percentage that rounds to 0% or 100% only if it is.

    >>> [str(Share(value)) for value in (0.456, 0.0123, 0.987, 0.9999, 0)]
    ['46%', '1.2%', '98.7%', '>99.9%', '0%']
    """

    def __str__(self) -> str:
        if 0 < self < 0.0995:
            return f"{100 * self:.2g}%" if self >= 0.0001 else "<0.01%"
        if 0.98 < self < 1 - 1e-9:
            return f"{self:.1%}" if self < 0.9995 else ">99.9%"
        return f"{self:.0%}"


class Score(float):
    """A loss or a probability, written to three decimals so that a column of them can be compared."""

    def __str__(self) -> str:
        return f"{self:.3f}"


@dataclass(frozen=True)
class Estimate:
    """A `value` and its standard error `se`.

    Examples
    --------
    >>> print(Estimate(Score(0.25), 0.0123), "and", Estimate(1234.5678, 12.345))
    0.250 ± 0.012 and 1,235 ± 12
    """

    value: float
    se: float

    def __str__(self) -> str:
        if self.se != self.se:
            return shown(self.value)
        rounded = self.se if isinstance(self.value, Score) else float(f"{self.se:.{_DIGITS_OF_AN_ERROR}g}")
        return f"{shown(self.value)} ± {_shown_like(self.value, rounded)}"


@dataclass(frozen=True)
class Interval:
    """A `value`, and an interval for it from `low` to `high`.

    Examples
    --------
    >>> print(Interval(Share(0.8), 0.71, 0.87))
    80% (71% to 87%)
    >>> print(Interval(Share(0.979), 0.976, 0.982))
    97.9% (97.6% to 98.2%)
    """

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        if self.low != self.low:
            return shown(self.value)
        return "{} ({} to {})".format(*self.as_text())

    def as_text(self) -> list[str]:
        """The value and the two ends. Whole percents would hide a narrow interval, so it gets tenths."""
        is_narrow = isinstance(self.value, Share) and 0 < self.high - self.low < _NARROW_SHARES
        return [
            f"{figure:.1%}" if is_narrow and 0.01 < figure < 0.99 else _shown_like(self.value, figure)
            for figure in (self.value, self.low, self.high)
        ]


def shown(cell: Any) -> str:
    """A cell as text. A plain float gets four significant digits, or every digit before the point.

    >>> [shown(cell) for cell in (1234567.8, 0.0123456, 1200, None, float("nan"), True, "text")]
    ['1,234,568', '0.01235', '1,200', '-', '-', 'yes', 'text']
    """
    if cell is None or cell != cell:
        return "-"
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    if isinstance(cell, Share | Score) or not isinstance(cell, Real):
        return str(cell)
    value = float(cell)
    if isinstance(cell, Integral) or 10 ** (_SIGNIFICANT_DIGITS - 1) <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value:.{_SIGNIFICANT_DIGITS}g}"


def is_figure(cell: Any) -> bool:
    """Whether the cell holds a number."""
    return isinstance(cell, Real | Estimate | Interval) and not isinstance(cell, bool)


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that a user's cell cannot drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)


def _shown_like(model: float, value: float) -> str:
    return shown(type(model)(value) if isinstance(model, Share | Score) else value)
