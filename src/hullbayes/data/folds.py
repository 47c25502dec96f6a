"""Counting labelled rows, and dealing them into folds."""

import numpy as np

from hullbayes._support.arrays import BoolArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.seeds import private_rng


class LabelledRows:
    """What follows from the rows' `labels`, which are codes below `n_classes`, and from their `subjects`."""

    labels: IntArray
    n_classes: int
    subjects: IntArray | None

    @cached_property
    def counts(self) -> IntArray:
        """The number of rows in each class."""
        return np.bincount(self.labels, minlength=self.n_classes)

    @cached_property
    def n_subjects(self) -> int:
        """The number of independent rows, or groups of rows."""
        return len(self.labels if self.subjects is None else np.unique(self.subjects))

    def folds(self, n_folds: int, seed: int = 0) -> IntArray:
        """A fold for each row, which a subject's rows share."""
        return deal_folds(self.labels, self.subjects, n_folds, seed)


def deal_folds(labels: IntArray, subjects: IntArray | None, n_folds: int, seed: int = 0) -> IntArray:
    """A fold for each row, with each class spread evenly. Classes may be smaller than `n_folds`.

    Whole subjects are dealt out, by the rarest class that each has.
    """
    if subjects is not None:
        distinct, subjects = np.unique(subjects, return_inverse=True)
        rarity = np.bincount(labels).argsort(kind="stable").argsort()
        strata = np.full(len(distinct), len(rarity))
        np.minimum.at(strata, subjects, rarity[labels])
        return deal_folds(strata, None, n_folds, seed)[subjects]
    order = np.lexsort([private_rng(seed).random(len(labels)), labels])
    folds = np.empty(len(labels), np.int64)
    folds[order] = np.arange(len(labels)) % n_folds
    return folds


def class_in_other_folds(labels: IntArray, folds: IntArray) -> BoolArray:
    """Which rows have a classmate outside their fold, so that a fit without them still knows their class."""
    in_fold = np.zeros((labels.max() + 1, folds.max() + 1), bool)
    in_fold[labels, folds] = True
    return in_fold.sum(axis=1)[labels] > 1
