"""The paper's kernel regression (4.10) of a row's pattern on its always-observed values."""

from collections.abc import Callable
from math import e, log2

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel_input, map_chunks, vector_kernel
from hullbayes._support.seeds import sample_by_class
from hullbayes.missing.gauss_transform import ERROR, gauss_transform
from hullbayes.missing.kernels import KERNELS

N_BANDWIDTHS = 14
#: The search is quadratic, so it sees this many rows and its result is scaled to the rest.
MOST_SEARCHED_ROWS = 10_000
_GAUSSIAN, _TRIANGULAR, _UNIFORM = (
    list(KERNELS).index(name) for name in ("gaussian", "triangular", "uniform")
)
#: 2**x between -1/2 and 1/2, to 14 digits, highest power first. Unlike `exp`, a polynomial vectorises.
_POWER_OF_TWO = Chebyshev.interpolate(np.exp2, 9, [-0.5, 0.5]).convert(kind=Polynomial).coef[::-1].copy()
_HALF_LOG2_E = log2(e) / 2
_EXPONENT_BIAS, _MANTISSA_BITS = 1023, 52
# A series of this degree stands in for the log-odds over so many bandwidths, if its last terms are so small.
_DEGREE, _WIDEST_SPAN, _NEGLIGIBLE_TERM = 40, 8.0, 1e-12
_OUTLYING = 0.001  # The share of points at each end of a column that may not stretch an expansion.
_RELATIVE_ERROR = 1e-9  # A total that an expansion may miss by more is summed pair by pair.


def kernel_regression(
    queries: FloatArray, points: FloatArray, outcomes: BoolArray, kernel: str, bandwidth: float
) -> FloatArray:
    """The kernel-weighted share of `points` with the outcome around each query, or NaN for 0/0.

    >>> points, outcomes = np.array([[0.0], [1.0], [5.0]]), np.array([True, False, False])
    >>> kernel_regression(np.array([[0.5], [9.0]]), points, outcomes, "uniform", 1.0)
    array([0.5, nan])
    """
    queries, points = queries / bandwidth, points / bandwidth

    def log_odds(positions: FloatArray) -> FloatArray:
        without, with_outcome, _ = _weigh(positions[:, None], points, outcomes, kernel)
        return np.log(with_outcome) - np.log(without)

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if kernel == "gaussian" and points.shape[1] == 1:
            positions, inverse = np.unique(queries[:, 0], return_inverse=True)
            return 1 / (1 + np.exp(-_interpolated(log_odds, positions)[inverse]))
        shares = np.full(len(queries), np.nan)
        if kernel == "gaussian":
            _fill_in_dense_part(shares, queries, points, outcomes)
        left = np.isnan(shares)
        without, with_outcome, _ = _weigh(queries[left], points, outcomes, kernel)
        shares[left] = with_outcome / (with_outcome + without)
        return shares


def _weigh(queries: FloatArray, points: FloatArray, outcomes: BoolArray, kernel: str) -> FloatArray:
    """The (3, m) totals without and with the outcome, and the squared distances that they are relative to."""
    columns = kernel_input(points[np.argsort(outcomes, kind="stable")].T)
    n_without = len(points) - int(outcomes.sum())

    def weigh_some(rows: slice) -> FloatArray:
        totals = np.empty((rows.stop - rows.start, 3))
        some, work = kernel_input(queries[rows]), np.empty(len(points))
        _sum_weights(some, columns, n_without, list(KERNELS).index(kernel), work, work.view(np.int64), totals)
        return totals

    return np.concatenate(map_chunks(weigh_some, len(queries), max(8, 2_000_000 // len(points)))).T


def _fill_in_dense_part(
    shares: FloatArray, queries: FloatArray, points: FloatArray, outcomes: BoolArray
) -> None:
    """Give the Gaussian shares that a fast transform settles, if there are enough pairs to repay one."""
    lows, highs = np.quantile(points, [_OUTLYING, 1 - _OUTLYING], axis=0)
    asked, central = (((lows <= rows) & (rows <= highs)).all(axis=1) for rows in (queries, points))
    totals = gauss_transform(queries[asked], [points[central & ~outcomes], points[central & outcomes]])
    if totals is None:
        return
    if not central.all():
        outlying = _weigh(queries[asked], points[~central], outcomes[~central], "gaussian")
        totals += outlying[:2] * np.exp(-outlying[2] / 2)
    is_settled = totals[1] * _RELATIVE_ERROR > ERROR * len(points)
    shares[asked] = np.where(is_settled, totals[1] / (totals[1] + totals[0].clip(0)), np.nan)


def _interpolated(smooth: Callable[[FloatArray], FloatArray], positions: FloatArray) -> FloatArray:
    """A smooth function at ascending positions, by Chebyshev series wherever they match it to rounding."""
    if len(positions) <= 3 * _DEGREE:
        return smooth(positions)
    if positions[-1] - positions[0] <= _WIDEST_SPAN:
        series = Chebyshev.interpolate(smooth, _DEGREE, positions[[0, -1]])
        if np.abs(series.coef[-4:]).max() < _NEGLIGIBLE_TERM:
            return series(positions)
    return np.concatenate([_interpolated(smooth, half) for half in np.array_split(positions, 2)])


@vector_kernel
def _sum_weights(
    queries: FloatArray,
    columns: FloatArray,
    split: int,
    kernel: int,
    work: FloatArray,
    work_bits: IntArray,
    totals: FloatArray,
) -> None:
    """For each query, the total weight of the points before `split`, and of the rest.

    Gaussian weights are relative to the nearest point's, whose squared distance is the third total.
    `work_bits` is `work` seen as integers: positive floats order as their bits do, and those vectorise.
    """
    for row in range(len(queries)):
        for other in range(len(work)):
            work[other] = 0
        for column in range(len(columns)):
            coordinates, own_coordinate = columns[column], queries[row, column]
            for other in range(len(work)):
                step = coordinates[other] - own_coordinate
                work[other] += step * step
        nearest_bits = work_bits[0]
        for other in range(len(work) if kernel == _GAUSSIAN else 0):
            nearest_bits = min(nearest_bits, work_bits[other])
        nearest = totals[row, 2] = np.int64(nearest_bits).view(np.float64)
        for side in range(2):
            squares, total = work[split:] if side else work[:split], 0.0
            if kernel == _GAUSSIAN:
                for other in range(len(squares)):
                    # A common factor cancels, and the nearest point's rules out underflow.
                    exponent = max((nearest - squares[other]) * _HALF_LOG2_E, -_EXPONENT_BIAS)
                    whole, power = np.floor(exponent + 0.5), 0.0
                    for term in range(len(_POWER_OF_TWO)):
                        power = power * (exponent - whole) + _POWER_OF_TWO[term]
                    scale_bits = np.int64((np.int32(whole) + _EXPONENT_BIAS) << _MANTISSA_BITS)
                    total += power * scale_bits.view(np.float64)
            else:
                fall = 0.0 if kernel == _UNIFORM else 1.0
                for other in range(len(squares)):
                    reach = np.sqrt(squares[other]) if kernel == _TRIANGULAR else squares[other]
                    total += 1 - fall * reach if reach <= 1 else 0.0
            totals[row, side] = total


def choose_bandwidth(points: FloatArray, patterns: IntArray, labels: IntArray, kernel: str) -> float:
    """The bandwidth, in the data's units, with the least leave-one-out squared error over all classes."""
    searched = sample_by_class(np.arange(len(labels)), labels, MOST_SEARCHED_ROWS)
    widest = 4 * float(np.sqrt(points[searched].var(axis=0).sum()))
    if widest == 0:
        return 1.0
    errors = np.zeros(N_BANDWIDTHS)
    for label in np.unique(labels[searched]):
        rows = searched[labels[searched] == label]
        errors += leave_one_out_errors(points[rows], patterns[rows], kernel, widest, N_BANDWIDTHS)
    thinning = (len(searched) / len(labels)) ** (1 / (points.shape[1] + 4))
    return widest * 0.5 ** (int(errors.argmin()) / 2) * thinning


def leave_one_out_errors(
    points: FloatArray, patterns: IntArray, kernel: str, widest: float, n_bandwidths: int
) -> FloatArray:
    """The summed squared errors in the patterns' indicators, for bandwidths that shrink by sqrt(2) each."""
    order = np.argsort(patterns, kind="stable")
    bounds = np.flatnonzero(np.r_[True, np.diff(patterns[order]) != 0, True])
    columns = kernel_input(((points[order] - points.mean(axis=0)) / widest).T, np.float32)

    def score(rows: slice) -> FloatArray:
        errors, work = np.zeros(n_bandwidths), np.empty(len(points), np.float32)
        _add_errors(
            columns,
            bounds,
            list(KERNELS).index(kernel),
            rows.start,
            rows.stop,
            work,
            work.view(np.int32),
            errors,
        )
        return errors

    return np.sum(map_chunks(score, len(points), 1000), axis=0)


@vector_kernel
def _add_errors(
    columns: NDArray[np.float32],
    bounds: IntArray,
    kernel: int,
    start: int,
    stop: int,
    work: NDArray[np.float32],
    work_bits: NDArray[np.int32],
    errors: FloatArray,
) -> None:
    """Add the errors of rows `start` to `stop`. Rows are sorted by pattern, with these `bounds`."""
    one, zero = np.float32(1), np.float32(0)
    n_columns, n_rows = columns.shape
    for row in range(start, stop):
        for other in range(n_rows):
            work[other] = 0
        for column in range(n_columns):
            coordinates, own_coordinate = columns[column], columns[column, row]
            for other in range(n_rows):
                step = coordinates[other] - own_coordinate
                work[other] += step * step
        work[row] = 1e30
        if kernel == _GAUSSIAN:
            nearest_bits = work_bits[row]
            for other in range(n_rows):
                nearest_bits = min(nearest_bits, work_bits[other])
            work_bits[row] = nearest_bits
            nearest = work[row]
            # Each bandwidth's weights are the squares of those before, so one exponential serves all.
            for other in range(n_rows):
                x = (nearest - work[other]) * np.float32(1 / 16)
                x = x if x > -one else -one
                series = np.float32(1 / 6) + x * (np.float32(1 / 24) + x * np.float32(1 / 120))
                root = one + x * (one + x * (np.float32(1 / 2) + x * series))
                work[other] = (root * root) * (root * root)
            work[row] = 0
        elif kernel == _TRIANGULAR:
            for other in range(n_rows):
                work[other] = np.sqrt(work[other])

        narrowing = one
        for bandwidth in range(len(errors)):
            total, own, squares = 0.0, 0.0, 0.0
            for pattern in range(len(bounds) - 1):
                part, mass = work[bounds[pattern] : bounds[pattern + 1]], zero
                if kernel == _GAUSSIAN:
                    for other in range(len(part)):
                        # Denormal numbers are slow.
                        weight = part[other] if part[other] > np.float32(1e-15) else np.float32(1e-15)
                        part[other] = weight * weight
                        mass += weight * weight
                else:
                    fall = zero if kernel == _UNIFORM else one
                    for other in range(len(part)):
                        reach = part[other] * narrowing
                        mass += one - fall * reach if reach <= one else zero
                total += float(mass)
                squares += float(mass) ** 2
                if bounds[pattern] <= row < bounds[pattern + 1]:
                    own = float(mass)
            errors[bandwidth] += 1 - 2 * own / total + squares / total**2 if total > 0 else 1.0
            narrowing *= np.float32(2**0.5 if kernel == _TRIANGULAR else 2)
