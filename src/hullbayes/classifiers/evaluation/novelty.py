"""Testing typicality on rows and classes that it has not seen. No classifier need be fitted for that."""

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.progress import with_progress
from hullbayes._support.seeds import sample_by_class
from hullbayes.classifiers.assessment import REJECTED
from hullbayes.classifiers.typicality import Typicality
from hullbayes.data.dataset import Dataset
from hullbayes.data.labels import Label
from hullbayes.results import Share

_MOST_FITS = 10
#: Rejection is tested on so many rows, or on so many for each class if that is more.
_ENOUGH_ROWS, _ENOUGH_ROWS_PER_CLASS = 1500, 20


def held_out_typicality(dataset: Dataset, folds: IntArray) -> FloatArray:
    """The (n, K + 1) p-values in each class and then in any. A class that the other folds lack gets 0."""
    p_values = np.zeros((len(dataset), len(dataset.classes) + 1))
    merged = folds % _MOST_FITS
    for tested in merged == np.unique(merged)[:, None]:
        rest = dataset.take(~tested)
        found = Typicality.of(rest.without_empty_classes()).p_values(dataset.rows[tested])
        p_values[np.ix_(tested, np.append(rest.counts > 0, True))] = found
    return p_values


def rejected_if_unknown(dataset: Dataset, probabilities: FloatArray) -> dict[Label, Share]:
    """The share of each class's rows that resemble none of the others, given held-out probabilities."""
    turns = _turns_to_hide(dataset, probabilities)
    n_rows = max(_ENOUGH_ROWS, _ENOUGH_ROWS_PER_CLASS * len(dataset.classes))
    dataset = dataset.take(sample_by_class(np.arange(len(dataset)), dataset.labels, n_rows))
    rejected = np.zeros(len(dataset))
    for turn in with_progress(np.unique(turns[dataset.labels]), "Hiding each class"):
        is_hidden = turns[dataset.labels] == turn
        others = Typicality.of(dataset.take(~is_hidden).without_empty_classes())
        rejected[is_hidden] = others.p_values(dataset.rows[is_hidden])[:, -1] <= REJECTED
    return {
        dataset.classes[label]: Share(rejected[dataset.labels == label].mean())
        for label in np.flatnonzero(dataset.counts)
    }


def _turns_to_hide(dataset: Dataset, probabilities: FloatArray) -> IntArray:
    """Each class's turn. Only unlike classes share one, since neither would take in the other's rows."""
    likeness = np.array([np.bincount(dataset.labels, given) / dataset.counts for given in probabilities.T])
    likeness += likeness.T
    turns = np.arange(len(dataset.classes))
    for label in range(_MOST_FITS, len(turns)):
        sizes, clashes = np.bincount(turns[:label]), np.bincount(turns[:label], likeness[label, :label])
        turns[label] = np.lexsort([clashes, sizes > len(turns) // _MOST_FITS])[0]
    return turns
