"""Distances from rows with any gaps to their nearest anchors in each class."""

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray, Positions
from hullbayes._support.compiled import kernel_input, vector_kernel, vector_subroutine

# Adding this many rows of a matrix at a time saves most of the writes.
_UNROLLED = 4


class Neighbours:
    """`anchors` (views, m, d) sorted by class, under `metrics` (fits, views, d, d) whose distances add."""

    def __init__(
        self, anchors: FloatArray, metrics: FloatArray, counts: IntArray, subjects: IntArray
    ) -> None:
        products = metrics @ anchors.mT
        self._tables = kernel_input(np.concatenate([metrics, products], axis=3))
        self._lengths = kernel_input((products * anchors.mT).sum(axis=(1, 2)))
        self._bounds = kernel_input(np.append(0, counts.cumsum()), np.int64)
        self._subjects = kernel_input(subjects, np.int64)

    def measure(
        self, views: FloatArray, fits: IntArray, first: IntArray, count: int, subjects: IntArray
    ) -> FloatArray:
        """The (count, n) squared distance to the second nearest anchor, in the classes from `first`.

        Each row of `views` (views, n, d) uses the metric of its fit, and skips its own subject's anchors.
        """
        bits = np.exp2(np.arange(views.shape[2]) % 16, dtype=np.float32)
        patterns = (np.isnan(views[0]).astype(np.float32) @ bits).astype(np.int32).astype(np.uint16)
        order = np.lexsort([patterns, first, fits]) if fits.any() else patterns.argsort(kind="stable")
        squared = np.empty((count, views.shape[1]))
        fits, first, subjects = (kernel_input(part, np.int64) for part in (fits, first, subjects))
        anchors = self._tables, self._lengths, self._bounds, self._subjects
        n_columns, room = self._tables.shape[2:]
        matrices = np.zeros((2, len(views), n_columns + _UNROLLED, room))
        work = matrices, np.zeros((5, room + _UNROLLED)), np.empty(n_columns, np.uint64)
        _second_nearest(kernel_input(views), order, fits, first, subjects, *anchors, squared, *work)
        return squared / len(views)


@vector_kernel
def _second_nearest(
    views: FloatArray,
    order: IntArray,
    fits: IntArray,
    first: IntArray,
    subjects: IntArray,
    tables: FloatArray,
    lengths: FloatArray,
    bounds: IntArray,
    anchor_subjects: IntArray,
    squared: FloatArray,
    matrices: FloatArray,
    vectors: FloatArray,
    gaps: Positions,
) -> None:
    """A table is a metric beside its product with the anchors. Eliminating the gaps from it, as in a
    Cholesky factorisation, leaves the metric of the observed columns. Runs of like rows share that work.
    """
    n_views, n_columns, table, factors = tables.shape[1], tables.shape[2], matrices[0], matrices[1]
    filled, loadings, marginal_lengths = vectors[0], vectors[1], vectors[2]
    distances, products = vectors[3], vectors[4]
    n_gaps, leader = 0, -1
    for row in order:
        # Only the wanted classes' anchors follow the metric in `table`. They start at `offset` in `tables`.
        fit, offset = fits[row], np.uint64(bounds[first[row]])
        metric_end = np.uint64(n_columns)
        width = metric_end + np.uint64(bounds[first[row] + len(squared)]) - offset
        changed = leader < 0 or fit != fits[leader] or first[row] != first[leader]
        for view in range(n_views if changed else 0):
            for column in range(n_columns):
                for place in range(width):
                    source = place + offset if place >= metric_end else place
                    table[view, column, place] = tables[fit, view, column, source]
        for column in range(n_columns):
            value, leading = views[0, row, column], views[0, leader, column]
            changed |= (value == value) != (leading == leading)
        if changed:
            n_gaps, leader = 0, row
            for column in range(n_columns):
                gaps[n_gaps] = column
                n_gaps += views[0, row, column] != views[0, row, column]
            for place in range(metric_end, width):
                marginal_lengths[place] = lengths[fit, place + offset - metric_end]
            for view in range(n_views):
                for i in range(n_gaps):
                    gap = gaps[i]
                    for place in range(width):
                        products[place] = table[view, gap, place]
                    for j in range(i + _UNROLLED):
                        loadings[j] = -factors[view, j, gap] if j < i else 0.0
                    _add_rows(loadings, factors[view], i, width, products)
                    per_pivot = 1 / np.sqrt(products[gap])
                    for place in range(width):
                        factors[view, i, place] = scaled = products[place] * per_pivot
                        marginal_lengths[place] -= scaled * scaled

        own_length = 0.0
        for view in range(n_views):
            for column in range(n_columns):
                value = views[view, row, column]
                filled[column] = value if value == value else 0.0
            # With each gap where the metric expects it, the full metric gives the marginal one's products.
            for i in range(n_gaps - 1, -1, -1):
                total = 0.0
                for column in range(n_columns):
                    total += factors[view, i, column] * filled[column]
                filled[gaps[i]] = -total / factors[view, i, gaps[i]]
            for place in range(metric_end if view else width):
                products[place] = 0.0
            _add_rows(filled, table[view], n_columns, width, products)
            for column in range(n_columns):
                own_length += products[column] * filled[column]
        for place in range(metric_end, width):
            is_own = anchor_subjects[place + offset - metric_end] == subjects[row]
            distances[place] = np.inf if is_own else marginal_lengths[place] - 2 * products[place]

        for step in range(len(squared)):
            label, nearest, second = first[row] + step, np.inf, np.inf
            start, stop = np.uint64(n_columns + bounds[label]), np.uint64(n_columns + bounds[label + 1])
            for place in range(start - offset, stop - offset):
                second = min(second, max(nearest, distances[place]))
                nearest = min(nearest, distances[place])
            # The nearest may be the row itself, or a stray from another class.
            squared[step, row] = max((nearest if second == np.inf else second) + own_length, 0.0)


@vector_subroutine
def _add_rows(
    multiples: FloatArray, rows: FloatArray, n_rows: int, width: np.uint64, total: FloatArray
) -> None:
    """Add multiples of the first rows to the total. The next few multiples must be zero."""
    for row in range(0, n_rows, _UNROLLED):
        a, b, c, d = multiples[row], multiples[row + 1], multiples[row + 2], multiples[row + 3]
        for place in range(width):
            total[place] += (
                a * rows[row, place]
                + b * rows[row + 1, place]
                + c * rows[row + 2, place]
                + d * rows[row + 3, place]
            )
