"""Sums of Gaussian weights between two large sets of points in a few columns, without forming the pairs.

Along one column, exp(-(x - y)² / 2) is a multiple of the integral over t of exp(-(x - t)²) exp(-(y - t)²).
A sum over evenly spaced t gives that to rounding, and a few singular vectors hold nearly all of the sum.
So the weight is an inner product of short vectors, and over several columns, of their tensor products.
"""

from math import pi

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import map_chunks

#: About the largest error in one weight.
ERROR = 1e-13
_STEP, _REACH = 0.39, 4.0  # The spacing of t, and how far it goes beyond the points.
_WIDEST_SPAN = 100
_MOST_TERMS = 4000  # In the tensor product of half of the columns.
_CHUNK_ROWS = 512
# Costs, in the multiplications of a matrix product.
_PAIR_COST, _TERM_COST, _NODE_COST, _LEAST_COST = 30, 20, 80, 1e8


class _Expansion:
    """Vectors whose inner products are the weights between points that lie from 0 to `spans`."""

    def __init__(self, spans: FloatArray) -> None:
        self._axes, sizes, self.cost = [], np.ones(1), 0.0
        for span in spans:
            nodes = np.arange(-_REACH, span + _REACH + _STEP, _STEP)[:, None]
            bumps = _bumps(nodes, np.linspace(0, span, 2 * len(nodes)))
            vectors, lengths, _ = np.linalg.svd(bumps, full_matrices=False)
            products = np.outer(sizes, lengths / lengths[0])
            earlier, own = np.nonzero(products**2 > ERROR / 10)
            basis = vectors[:, : own.max() + 1].T * (_STEP * (2 / pi) ** 0.5) ** 0.5
            self._axes.append((nodes, basis, earlier, own))
            sizes = products[earlier, own]
            self.cost += _NODE_COST * len(nodes) + _TERM_COST * len(sizes)
            if len(sizes) > _MOST_TERMS:
                self.cost = np.inf
                break
        self.n_terms = len(sizes)

    def __call__(self, columns: FloatArray) -> FloatArray:
        """The (terms, n) vectors of (d, n) points."""
        terms = np.ones((1, columns.shape[1]))
        for values, (nodes, basis, earlier, own) in zip(columns, self._axes, strict=True):
            terms = terms[earlier] * (basis @ _bumps(nodes, values))[own]
        return terms


def _bumps(nodes: FloatArray, values: FloatArray) -> FloatArray:
    return np.exp(-np.minimum((nodes - values) ** 2, 100))  # Denormal numbers are slow.


def gauss_transform(queries: FloatArray, point_sets: list[FloatArray]) -> FloatArray | None:
    """For each set, each query's total of exp(-|query - point|² / 2), or None if the pairs would be quicker.

    >>> totals = gauss_transform(np.zeros((5000, 2)), [np.tile([0.0, 2.0], (5000, 1))])
    >>> bool(np.allclose(totals, 5000 * np.exp(-2), rtol=1e-12))
    True
    """
    both = np.concatenate([queries, *point_sets])
    cost_of_pairs = _PAIR_COST * len(queries) * (len(both) - len(queries))
    if cost_of_pairs < _LEAST_COST or np.ptp(both, axis=0).max() > _WIDEST_SPAN:
        return None
    lows, spans, half = both.min(axis=0), np.ptp(both, axis=0), both.shape[1] // 2
    left, right = _Expansion(spans[:half]), _Expansion(spans[half:])
    if len(both) * (left.cost + right.cost + len(point_sets) * left.n_terms * right.n_terms) > cost_of_pairs:
        return None

    def expand(points: FloatArray) -> tuple[FloatArray, FloatArray]:
        columns = (points - lows).T.copy()
        return left(columns[:half]), right(columns[half:])

    moments = np.zeros((len(point_sets), left.n_terms, right.n_terms))
    for total, points in zip(moments, point_sets, strict=True):
        for start in range(0, len(points), _CHUNK_ROWS):
            first, second = expand(points[start : start + _CHUNK_ROWS])
            total += first @ second.T

    def totals(rows: slice) -> FloatArray:
        first, second = expand(queries[rows])
        return np.einsum("sij,ij->sj", moments @ second, first)

    return np.concatenate(map_chunks(totals, len(queries), _CHUNK_ROWS), axis=1)
