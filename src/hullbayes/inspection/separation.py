"""Choosing the few columns in which the classes are easiest to tell apart."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, logsumexp

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.data.dataset import Dataset
from hullbayes.data.scales import column_quantiles
from hullbayes.families import Gaussian, TrainingSet

_MOST_ROWS, _MOST_CLASSES = 5000, 30
#: The search tries about this many sets of each size, which is all of them unless the table is wide.
_SETS_TRIED = 5000
_MOST_CELLS = 4_000_000
#: Values further from the bulk than this many times its width are pulled in, so that no typo decides.
_REACH = 1.0
#: A column is drawn only if it has this share of the values that the fullest pair has.
_WELL_FILLED = 0.8


def separating_columns(dataset: Dataset) -> list[int]:
    """The positions of the best two columns to draw: numeric and mostly filled, if there are such."""
    filled = np.mean(dataset.values == dataset.values, axis=0)
    is_numeric = np.equal(dataset.schema.n_levels, 0) & (filled > 0)
    if is_numeric.sum() <= 2:
        return np.argsort(~is_numeric, kind="stable")[:2].tolist()
    usable = np.flatnonzero(is_numeric & (filled >= _WELL_FILLED * np.sort(filled[is_numeric])[-2]))
    return usable[best_columns(dataset.columns(usable.tolist()), 2, dataset.counts / len(dataset))].tolist()


def best_columns(dataset: Dataset, size: int, weights: FloatArray) -> IntArray:
    """The numeric columns, `size` of them, on which linear discriminants should make the fewest mistakes.

    `weights` says how much each class's mistakes matter. The search keeps the best sets of each size and
    extends them all, so it finds columns that help only together.
    """
    training = TrainingSet.of(dataset).subsample(_MOST_ROWS)
    low, high = column_quantiles(training.values, np.array([[0.05], [0.95]]))
    reach = np.where(high > low, _REACH * (high - low), np.inf)
    training = replace(training, values=training.values.clip(low - reach, high + reach))
    normal, n_columns = Gaussian("pooled").fit(training), len(low)
    n_kept = min(_MOST_CLASSES, np.count_nonzero(training.counts))
    kept = np.argsort(-weights * (training.counts > 0))[:n_kept]
    if len(kept) < 2:
        return np.arange(size)
    first, second = (kept[side] for side in np.triu_indices(len(kept), 1))
    spreads = np.sqrt(np.diag(normal.covariances[0]))
    correlations, means = normal.covariances[0] / spreads / spreads[:, None], normal.means / spreads
    observed = np.array([np.sum(rows == rows, axis=0) for rows in training.by_class()]) + 1e-9
    log_weights = np.log(weights + 1e-300)

    def log_risks(sets: IntArray) -> FloatArray:
        """The summed errors between pairs of classes, for each of the (sets, k) choices."""
        apart = (means[first] - means[second]).T[sets]
        squared = (apart * np.linalg.solve(correlations[sets[..., None], sets[:, None]], apart)).sum(axis=1)
        # Sampling error adds this much to a squared distance, and more in a column that is mostly empty.
        noise = (1 / observed[first] + 1 / observed[second]).T[sets].sum(axis=1)
        distances = np.sqrt(squared**2 / (squared + noise) + 1e-12)
        shift = (log_weights[first] - log_weights[second]) / distances
        errors = [log_weights[first] + log_ndtr(-distances / 2 - shift)]
        errors += [log_weights[second] + log_ndtr(-distances / 2 + shift)]
        return logsumexp(errors, axis=(0, 2))

    sets = np.empty((1, 0), np.int64)
    for n_chosen in range(1, size + 1):
        budget = min(_SETS_TRIED, _MOST_CELLS // (n_chosen * (n_chosen + len(first))))
        sets = sets[: max(budget // n_columns, 1)]
        sets = np.column_stack([sets.repeat(n_columns, axis=0), np.tile(np.arange(n_columns), len(sets))])
        sets.sort(axis=1)
        sets = np.unique(sets[np.diff(sets).all(axis=1)], axis=0)
        sets = sets[log_risks(sets).argsort(kind="stable")]
    return sets[0]
