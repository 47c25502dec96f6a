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

_MOST_FOLDS = 10
_MOST_CLASSES_HIDDEN, _MOST_ROWS_FOR_REJECTION = 40, 1500


def held_out_typicality(dataset: Dataset, folds: IntArray) -> FloatArray:
    """The (n, K + 1) p-values in each class and then in any. A class that the other folds lack gets 0."""
    p_values = np.zeros((len(dataset), len(dataset.classes) + 1))
    merged = folds % _MOST_FOLDS
    for tested in merged == np.unique(merged)[:, None]:
        rest = dataset.take(~tested)
        found = Typicality.of(rest.without_empty_classes()).p_values(dataset.rows[tested])
        p_values[np.ix_(tested, np.append(rest.counts > 0, True))] = found
    return p_values


def rejected_if_unknown(dataset: Dataset) -> dict[Label, Share]:
    """For each of the commonest classes, the share of its rows that resemble none of the others."""
    hidden = np.sort(np.argsort(-dataset.counts, kind="stable")[:_MOST_CLASSES_HIDDEN])
    dataset = dataset.take(sample_by_class(np.arange(len(dataset)), dataset.labels, _MOST_ROWS_FOR_REJECTION))
    shares = {}
    for label in with_progress(hidden[dataset.counts[hidden] > 0], "Hiding each class", len(hidden)):
        is_hidden = dataset.labels == label
        others = Typicality.of(dataset.take(~is_hidden).without_empty_classes())
        p_values = others.p_values(dataset.rows[is_hidden])[:, -1]
        shares[dataset.classes[label]] = Share(np.mean(p_values <= REJECTED))
    return shares
