"""Splitting rows into folds."""

import numpy as np

from hullbayes.arrays import IntArray


def stratified_folds(labels: IntArray, n_folds: int, seed: int) -> IntArray:
    """A fold for each row, dealing each class's rows out evenly. Classes may be smaller than `n_folds`."""
    order = np.lexsort([np.random.default_rng(seed).random(len(labels)), labels])
    folds = np.empty(len(labels), np.int64)
    folds[order] = np.arange(len(labels)) % n_folds
    return folds
