"""The compiled loop that conditions an elliptical density on each row's observed values.

It takes rows a block at a time and lays them along the last axis, which gives long loops however few the
columns are.
"""

import math

from hullbayes._support.arrays import FloatArray, IntArray, Positions
from hullbayes._support.compiled import inlined, multiply_into, vector_kernel

BLOCK = 200  # A power of two would put every column of a block in the same cache sets.
# Overflow leaves NaN or infinity; such a row is simply this far away.
FAR = 1e300


@vector_kernel
def condition_rows(
    values: FloatArray,
    first_component: IntArray,
    order: Positions,
    means: FloatArray,
    matrices: FloatArray,
    log_dets: FloatArray,
    on_gaps: bool,
    measures: FloatArray,
    offsets: FloatArray,
    weights: FloatArray,
    dof: float,
    moments: FloatArray,
    runs: Positions,
    factor: FloatArray,
    work: FloatArray,
) -> None:
    """Measure the rows in `order` against `count` components, from their `first_component` on.

    `measures` (2, count, n) receives the squared Mahalanobis distance of the observed values, and the
    log-determinant of their covariance. Each run of rows with the same gaps factorises one block of
    `matrices`. Either those are covariances, the block is on the observed columns and `log_dets` are zero.
    Or, `on_gaps`, they are precisions, `log_dets` are the covariances', and the block on the gaps gives what
    the distance loses when the gaps move from the mean to their expectations.

    Two more outputs are written unless they are empty, and need the second form if there are gaps. `offsets`
    (n, d) receives the rows' expected offsets from the mean. `moments` (components, d + 1, d + 1) gains the
    expected products of those offsets and a final 1, for rows with these `weights` under a Student t with
    `dof` degrees of freedom.

    `runs` (BLOCK + 1, d + 3), `factor` (d, d) and `work` ((3 d + 3) BLOCK,) are working space.
    """
    n_columns, sums_moments = values.shape[1], len(moments) > 0
    while len(order):
        n_rows, n_runs = _find_runs(values, first_component, order[:BLOCK], on_gaps, runs)
        block = work[: (3 * n_columns + 3) * n_rows].reshape((3 * n_columns + 3, n_rows))
        residuals, white = block[n_columns : 2 * n_columns], block[2 * n_columns : -3]
        lengths, shares = block[-3], block[-2]
        for row in range(n_rows):
            for column in range(n_columns):
                block[column, row] = values[order[row], column]
            lengths[row] = 0.0

        for step in range(measures.shape[1]):
            component = first_component[order[0]] + step
            matrix, sums, total = matrices[component], moments[component:], 0.0
            for column in range(n_columns):
                mean = means[component, column]
                for row in range(n_rows):
                    value = block[column, row]
                    residuals[column, row] = white[column, row] = value - mean if value == value else 0.0
            if on_gaps:  # The lengths start negative, and rise by what the gaps' moves save.
                multiply_into(matrix, residuals, white)
                for column in range(n_columns):
                    for row in range(n_rows):
                        lengths[row] -= residuals[column, row] * white[column, row]

            for run in range(n_runs):
                rows, chosen = range(runs[run, 0], runs[run + 1, 0]), runs[run, 2:][: runs[run, 1]]
                log_det, run_weight = (
                    log_dets[component] + _whiten(matrix, chosen, rows, factor, white, lengths),
                    0.0,
                )
                for member in rows:
                    place, length = order[member], abs(lengths[member])
                    measures[0, step, place] = length if length < FAR else FAR
                    measures[1, step, place], lengths[member] = log_det, 0.0
                if sums_moments:
                    n_observed = n_columns - len(chosen) * on_gaps
                    for member in rows:
                        weight, length = weights[order[member]], measures[0, step, order[member]]
                        shares[member] = weight * (1 + n_observed / dof) / (1 + length / dof)
                        run_weight, total = run_weight + weight, total + shares[member]
                if on_gaps & (sums_moments | (len(offsets) > 0)):
                    _fill_gaps(factor, chosen, rows, white, residuals, run_weight, sums)
            for column in range(offsets.shape[1]):
                for row in range(n_rows):
                    offsets[order[row], column] = residuals[column, row]
            if sums_moments:
                sums[0, n_columns, n_columns] += total
                _add_moments(residuals, shares, block[-1], sums[0])
        order = order[n_rows:]


@inlined
def _find_runs(
    values: FloatArray, first_component: IntArray, order: Positions, on_gaps: bool, runs: Positions
) -> tuple[int, int]:
    """Count the leading rows that share a first component, and their runs of like gaps.

    A run has its first row, its number of chosen columns (the gaps or the others), and then those columns.
    """
    first, previous, n_rows, n_runs = first_component[order[0]], order[0], 0, 0
    for row in range(len(order)):
        place, changes, n_chosen = order[row], row == 0, 0
        if first_component[place] != first:
            break
        for column in range(values.shape[1]):
            value, before = values[place, column], values[previous, column]
            changes |= (value == value) != (before == before)
        if changes:
            for column in range(values.shape[1]):
                runs[n_runs, 2 + n_chosen] = column
                n_chosen += (values[place, column] == values[place, column]) != on_gaps
            runs[n_runs, 0], runs[n_runs, 1], n_runs = row, n_chosen, n_runs + 1
        previous, n_rows = place, row + 1
    runs[n_runs, 0] = n_rows
    return n_rows, n_runs


@inlined
def _whiten(
    matrix: FloatArray,
    chosen: Positions,
    rows: range,
    factor: FloatArray,
    white: FloatArray,
    lengths: FloatArray,
) -> float:
    """Whiten the chosen columns in place, add their squares to `lengths`, and return the log-determinant.

    `factor` receives the Cholesky factor of the matrix's block, with reciprocals on its diagonal.
    """
    log_det = 0.0
    for i in range(len(chosen)):
        own = chosen[i]
        variance = matrix[own, own]
        for j in range(i):
            other = chosen[j]
            loading = matrix[own, other]
            for k in range(j):
                loading -= factor[i, k] * factor[j, k]
            factor[i, j] = loading = loading * factor[j, j]
            variance -= loading * loading
            for row in rows:
                white[own, row] -= loading * white[other, row]
        factor[i, i] = per_spread = 1 / math.sqrt(variance)
        log_det += math.log(variance)
        for row in rows:
            white[own, row] = scaled = white[own, row] * per_spread
            lengths[row] += scaled * scaled
    return log_det


@inlined
def _fill_gaps(
    factor: FloatArray,
    gaps: Positions,
    rows: range,
    white: FloatArray,
    residuals: FloatArray,
    weight: float,
    moments: FloatArray,
) -> None:
    """Move the gaps to their expectations, and add their covariance to the first moments' lower triangle.

    Both need the factor's inverse, whose transpose grows on and above the diagonal.
    """
    for i in range(len(gaps)):
        for j in range(i + 1):
            other, loading = gaps[j], 1.0 * (i == j)
            for k in range(i - j):
                loading -= factor[i, j + k] * factor[j, j + k]
            factor[j, i] = loading = loading * factor[i, i]
            for row in rows:
                residuals[other, row] -= loading * white[gaps[i], row]
            for k in range((j + 1) * (len(moments) > 0)):
                moments[0, other, gaps[k]] += weight * loading * factor[k, i]


@inlined
def _add_moments(
    residuals: FloatArray, shares: FloatArray, weighted: FloatArray, moments: FloatArray
) -> None:
    """Add the rows' weighted products to the lower triangle, and mirror it."""
    n_columns, n_rows = residuals.shape
    for i in range(n_columns):
        total = 0.0
        for row in range(n_rows):
            weighted[row] = product = shares[row] * residuals[i, row]
            total += product
        moments[n_columns, i] += total
        for j in range(i + 1):
            total = moments[i, j]
            for row in range(n_rows):
                total += weighted[row] * residuals[j, row]
            moments[i, j] = moments[j, i] = total
