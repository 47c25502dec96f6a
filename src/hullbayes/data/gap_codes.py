"""Numbers such as -999 or 0, which people write for a gap, found by where they lie in their column."""

import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray

_MOST_CODES_AT_ONE_END = 5
_FEWEST_TO_SHOW_A_RANGE = 10
_FEWEST_REPEATS = 3
#: Fewer distinct values may be the levels of an experiment, which are spaced at will.
_FEWEST_DISTINCT_MEASUREMENTS = 8
#: Counts and ratings skip a few whole numbers by chance.
_LEAST_WHOLE_LEAP = 5
#: In standard deviations: how far a zero lies from the nearest measurement, and from their mean.
_ZERO_LEAP, _ZERO_DISTANCE = 1.25, 3.3
_MADE_UP = re.compile(r"99|99+\.9+|(99+|77+|88+)[6-9]")


def gap_codes(values: FloatArray, known: FloatArray, real: FloatArray) -> list[float]:
    """The values at either end of a column that stand apart from the rest as no measurement would.

    The `known` measurements count among the rest, and the numbers in `real` are never codes.

    >>> none, lengths = np.empty(0), np.arange(110.0, 130)
    >>> gap_codes(np.append(lengths, [0, 0, 998, 999]), none, none)
    [0.0, 998.0, 999.0]
    >>> gap_codes(np.append(lengths - 109, [0, 0, 0]), none, none)
    []
    """
    lowest, highest = np.fmin.reduce(known, initial=np.inf), np.fmax.reduce(known, initial=-np.inf)
    if not ((values < lowest) | (values > highest)).any():
        return []
    measured = np.concatenate([values, known])
    # Single precision, as in some Parquet files, holds -999.9 only roughly.
    for number in real:
        measured = measured[~np.isclose(measured, number, rtol=1e-7, atol=0)]
    distinct, counts = np.unique(measured[~np.isnan(measured)], return_counts=True)
    is_new = (distinct < lowest) | (distinct > highest)
    low_cuts = [0, *_cuts(distinct, counts, is_new)]
    high_cuts = [0, *_cuts(-distinct[::-1], counts[::-1], is_new[::-1])]
    # Codes hide each other, so the most are set aside first.
    for n_low, n_high in sorted(product(low_cuts, high_cuts), key=sum, reverse=True)[:-1]:
        end = len(distinct) - n_high
        low, high = (distinct[:end], counts[:end]), (-distinct[n_low:][::-1], counts[n_low:][::-1])
        if n_low < end and _stand_apart(*low, n_low) and _stand_apart(*high, n_high):
            codes = [*range(n_low), *range(end, len(distinct))]
            return [float(distinct[at]) for at in codes if _is_suspect(distinct[at], counts[at])]
    return []


def as_written(code: float) -> str:
    """The shortest text that means this number in the precision that it was stored in."""
    is_rough = code % 1 and abs(code) < 1e30 and float(np.float32(code)) == code
    return str(np.float32(code) if is_rough else code + 0.0).removesuffix(".0")


def _is_made_up(value: float) -> bool:
    """Whether the digits alone cast doubt, so that the value need not repeat."""
    return value == 0 or _MADE_UP.fullmatch(as_written(abs(value))) is not None


def _is_suspect(value: float, count: int) -> bool:
    return count > 1 or _is_made_up(value)


def _cuts(distinct: FloatArray, counts: IntArray, is_new: BoolArray) -> Iterator[int]:
    """How many of the lowest values could be codes. One slip may lie among them."""
    n_slips = 0
    for at in range(min(_MOST_CODES_AT_ONE_END, len(distinct) - 1)):
        is_slip = not _is_suspect(distinct[at], counts[at])
        n_slips += is_slip
        if n_slips > 1 or not is_new[at]:
            return
        if not n_slips or counts[at] >= _FEWEST_REPEATS:
            yield at + 1


def _stand_apart(distinct: FloatArray, counts: IntArray, n_codes: int) -> bool:
    """Whether the lowest `n_codes` of the distinct values are far from the rest."""
    if not n_codes:
        return True
    rest, weights = distinct[n_codes:], counts[n_codes:]
    code, nearest, repeats = distinct[n_codes - 1], rest[0], counts[:n_codes].max()
    leap, span = nearest - code, rest[-1] - nearest
    has_nines = code != 0 and _is_made_up(code)
    if has_nines and leap > 0.6 * abs(code):
        return True
    if weights.sum() < _FEWEST_TO_SHOW_A_RANGE or (leap < _LEAST_WHOLE_LEAP and not (rest % 1).any()):
        return False
    if has_nines:
        return bool(leap > span)
    # No measurement has this sign, so there is no long tail for it to be in.
    if code <= 0 <= nearest and code % 1 == 0:
        if len(rest) < _FEWEST_DISTINCT_MEASUREMENTS or 2 * weights.max() > weights.sum():
            return bool(code < 0 and leap > span > 0)
        mean = np.average(rest, weights=weights)
        deviation = np.sqrt(np.average((rest - mean) ** 2, weights=weights))
        is_spike = leap > _ZERO_LEAP * deviation and mean - code > _ZERO_DISTANCE * deviation
        is_sign = code < 0 and leap > _LEAST_WHOLE_LEAP * (rest[1] - nearest)
        return bool(leap > span or (repeats >= _FEWEST_REPEATS and (is_spike or is_sign)))
    if n_codes > 2:  # More of them, with nothing odd in their digits, are a second lump.
        return False
    if len(rest) < _FEWEST_DISTINCT_MEASUREMENTS or leap <= (1 if repeats >= _FEWEST_REPEATS else 10) * span:
        return False
    # Doses, incomes and concentrations grow by factors, and so do the steps between the largest of them.
    sizes = np.abs(rest[rest != 0])
    return bool(abs(code) < abs(nearest) or abs(code) > sizes.max() * min(sizes.max() / sizes.min(), 10))
