"""Compiled loops that condition a bell-shaped density on each row's observed values."""

import numpy as np

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.compiled import kernel, vector_kernel

#: Rows that observe so few columns mostly share their patterns, and one alone is too short to vectorise.
MOST_COLUMNS_WHITENED = 8
_BLOCK = 256
# Overflow leaves NaN or infinity; such a row is simply this far away.
_FAR = 1e300


@kernel
def whiten_rows(
    values: FloatArray,
    first_component: IntArray,
    order: IntArray,
    means: FloatArray,
    covariances: FloatArray,
    squared: FloatArray,
    log_dets: FloatArray,
) -> None:
    """Write marginal squared distances and log-determinants, for `len(squared)` consecutive components.

    Only the rows in `order` are measured. Each run of them with the same gaps and `first_component` shares
    a Cholesky factor, and is whitened as a block.
    """
    most, start = MOST_COLUMNS_WHITENED, 0
    observed, factor = np.empty(most, np.uint64), np.empty((most, most))
    block, white, lengths = np.empty((most, _BLOCK)), np.empty((most, _BLOCK)), np.empty(_BLOCK)
    while start < len(order):
        leader, n_observed, n_rows = np.uint64(order[start]), 0, 0
        for column in range(values.shape[1]):
            if not np.isnan(values[leader, column]):
                observed[n_observed] = column
                n_observed += 1
        while n_rows < min(_BLOCK, len(order) - start):
            place = np.uint64(order[start + n_rows])
            differs = first_component[place] != first_component[leader]
            for column in range(values.shape[1]):
                differs |= np.isnan(values[place, column]) != np.isnan(values[leader, column])
            if differs:
                break
            for i in range(n_observed):
                block[i, n_rows] = values[place, observed[i]]
            n_rows += 1
        for step in range(len(squared)):
            component, log_det = np.uint64(first_component[leader] + step), 0.0
            for row in range(n_rows):
                lengths[row] = 0.0
            for i in range(n_observed):
                mean, variance = (
                    means[component, observed[i]],
                    covariances[component, observed[i], observed[i]],
                )
                for row in range(n_rows):
                    white[i, row] = block[i, row] - mean
                for j in range(i):
                    loading = covariances[component, observed[i], observed[j]]
                    for earlier in range(j):
                        loading -= factor[i, earlier] * factor[j, earlier]
                    factor[i, j] = loading = loading / factor[j, j]
                    variance -= loading * loading
                    for row in range(n_rows):
                        white[i, row] -= loading * white[j, row]
                factor[i, i] = np.sqrt(variance)
                per_spread, log_det = 1 / factor[i, i], log_det + np.log(variance)
                for row in range(n_rows):
                    white[i, row] *= per_spread
                    lengths[row] += white[i, row] * white[i, row]
            for row in range(n_rows):
                place = np.uint64(order[np.uint64(start + row)])
                squared[step, place] = lengths[row] if lengths[row] < _FAR else _FAR
                log_dets[step, place] = log_det
        start += n_rows


@vector_kernel
def condition_rows(
    values: FloatArray,
    first_component: IntArray,
    means: FloatArray,
    precisions: FloatArray,
    squared: FloatArray,
    gap_log_dets: FloatArray,
    offsets: FloatArray,
    weights: FloatArray,
    dof: float,
    totals: FloatArray,
    sums: FloatArray,
    scatters: FloatArray,
) -> None:
    """Measure each row against `len(squared)` consecutive components, from its `first_component`.

    Writes the squared Mahalanobis distance of the observed values, and the log-determinant of the
    precision's block on the gaps. Only that block is inverted, so a row costs d^2 + gaps^3 however
    many patterns there are. `offsets`, unless empty, receives each row's expected offset from the mean.

    Given `weights`, this is also the E step of a Student t with `dof` degrees of freedom: it adds each
    row's expected moments about the mean to the last three arrays.
    """
    n_rows, n_columns = values.shape
    gaps = np.zeros(n_columns, np.uint64)
    residual = np.empty(n_columns)
    pull = np.empty(n_columns)
    gap_covariance = np.empty((n_columns, n_columns))
    for step in range(len(squared)):
        inverted_component, inverted_gaps, gap_log_det = -1, -1, 0.0
        for row in range(n_rows):
            component = np.uint64(first_component[row] + step)
            n_gaps = 0
            same_block = first_component[row] == inverted_component
            for column in range(n_columns):
                if np.isnan(values[row, column]):
                    same_block &= gaps[n_gaps] == np.uint64(column)
                    gaps[n_gaps] = column
                    n_gaps += 1
                    residual[column] = 0.0
                else:
                    residual[column] = values[row, column] - means[component, column]

            if n_gaps and not (same_block and n_gaps == inverted_gaps):
                inverted_component, inverted_gaps, gap_log_det = first_component[row], n_gaps, 0.0
                for i in range(n_gaps):
                    for j in range(n_gaps):
                        gap_covariance[i, j] = precisions[component, gaps[i], gaps[j]]
                determinant = 1.0
                for pivot in range(n_gaps):  # Gauss-Jordan inversion in place.
                    determinant *= gap_covariance[pivot, pivot]
                    if pivot == n_gaps - 1 or not 1e-50 < determinant < 1e50:
                        gap_log_det, determinant = gap_log_det + np.log(determinant), 1.0
                    reciprocal = 1.0 / gap_covariance[pivot, pivot]
                    gap_covariance[pivot, pivot] = 1.0
                    for j in range(n_gaps):
                        pull[j] = gap_covariance[pivot, j] * reciprocal
                    for i in range(n_gaps):
                        multiple = gap_covariance[i, pivot]
                        gap_covariance[i, pivot] = 0.0
                        for j in range(n_gaps):
                            gap_covariance[i, j] -= multiple * pull[j]
                    for j in range(n_gaps):
                        gap_covariance[pivot, j] = pull[j]

            # With the gaps at their conditional means, the full distance equals the marginal one.
            for i in range(n_gaps):
                total = 0.0
                for column in range(n_columns):
                    total += precisions[component, gaps[i], column] * residual[column]
                pull[i] = total
            for i in range(n_gaps):
                total = 0.0
                for j in range(n_gaps):
                    total -= gap_covariance[i, j] * pull[j]
                residual[gaps[i]] = total
            distance = 0.0
            for i in range(n_columns):
                total = 0.0
                for column in range(n_columns):
                    total += precisions[component, i, column] * residual[column]
                distance += total * residual[i]
            distance = abs(distance) if abs(distance) < _FAR else _FAR
            squared[step, row] = distance
            gap_log_dets[step, row] = gap_log_det if n_gaps else 0.0

            for column in range(offsets.shape[1]):
                offsets[row, column] = residual[column]

            if len(weights):
                weight = weights[row] * (1.0 + (n_columns - n_gaps) / dof) / (1.0 + distance / dof)
                totals[component] += weight
                for i in range(n_columns):
                    weighted = weight * residual[i]
                    sums[component, i] += weighted
                    for column in range(n_columns):
                        scatters[component, i, column] += weighted * residual[column]
                for i in range(n_gaps):
                    for j in range(n_gaps):
                        scatters[component, gaps[i], gaps[j]] += weights[row] * gap_covariance[i, j]
