"""How forecasts and plans write their figures."""

from collections.abc import Iterable
from math import ceil, floor, log10

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.results import Interval, Score, Table

#: With more classes than this, their counts go into a table and not a sentence.
MOST_CLASSES_NAMED = 8


def risk_name(costs: FloatArray) -> str:
    return "error rate" if (costs == 1 - np.eye(len(costs))).all() else "expected cost"


def risk_text(risk: float) -> str:
    """Three significant digits. A risk far below anything that a study could detect is 0."""
    return f"{risk if abs(risk) >= 1e-12 else 0:.3g}"


def interval_text(risk: Interval) -> str:
    text = str(Score(risk.value))
    return text if risk.low != risk.low else f"{text} (90% interval {Score(risk.low)} to {Score(risk.high)})"


def outlook_table(
    outlook: dict[int, Interval], costs: FloatArray, now: int, planned: int | None = None, unit: str = "case"
) -> Table:
    remarks = {planned: "planned", now: "now"}
    rows = [
        [size, Interval(Score(risk.value), risk.low, risk.high), remarks.get(size, "")]
        for size, risk in outlook.items()
    ]
    has_intervals = any(risk.low == risk.low for risk in outlook.values())
    return Table(
        f"What to expect{', with 90% intervals' * has_intervals}", [f"{unit}s", risk_name(costs), ""], rows
    )


def class_name(label: object) -> str:
    return repr(label) if isinstance(label, str) else f"class {label}"


def joined(items: Iterable[str]) -> str:
    """Items in a sentence.

    >>> joined("abc"), joined("a")
    ('a, b and c', 'a')
    """
    *others, last = list(items) or [""]
    return f"{', '.join(others)} and {last}" if others else last


def span(low: int, high: int) -> str:
    return f"{low:,}" if low == high else f"{low:,} to {high:,}"


def rounded_up(size: float) -> int:
    """A size to two significant digits, and at least to the next ten.

    >>> rounded_up(43), rounded_up(1234)
    (50, 1300)
    """
    step = 10 ** max(floor(log10(size)) - 1, 1)
    return int(ceil(size / step) * step)
