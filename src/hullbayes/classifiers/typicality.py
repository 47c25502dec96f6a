"""How ordinary a row would be in each class: a conformal p-value with a parametric tail.

A row's score in a class is its robust Mahalanobis distance on the observed numeric columns, plus the
deviance of its categories. The score is ranked among those of the class's own rows, each held out
and masked to the same gaps. It is separate from the classifier's densities, which only need to
compare classes and so may be indifferent to absurd rows.
"""

from dataclasses import dataclass
from functools import cached_property
from math import comb

import numpy as np
from scipy.special import log_ndtr

from hullbayes.arrays import BoolArray, FloatArray, IntArray
from hullbayes.families import TrainingSet
from hullbayes.families.base import count_observed
from hullbayes.families.categorical import level_counts
from hullbayes.families.elliptical import Ellipsoids, fit_moments, held_out_moments, usual_pooling
from hullbayes.geometry.patterns import PatternCache, group_by_pattern
from hullbayes.seeds import private_rng
from hullbayes.storable import register, require, require_shapes

_ROWS_PER_CLASS = 2000
_ROWS_IN_ALL = 8000
_FOLDS = 10
_ROBUST_DOF = 7.0
# Where more patterns than this have a given number of gaps, the rare ones share one calibration.
_MAX_EXACT_PATTERNS = 70
# What lies alone this many standard deviations out is taken as a mistake.
_WILD_SCORE = 3.0
_ABSURD_P_VALUE = 0.001
_LEAST_VALUES_FOR_FENCES = 30


@register("typicality")
@dataclass(frozen=True, eq=False)
class Typicality:
    """The training rows that new rows are ranked among. All else is derived on first use."""

    values: FloatArray
    labels: IntArray
    folds: IntArray
    n_classes: int
    n_levels: tuple[int, ...]

    def __post_init__(self) -> None:
        n_rows = require_shapes(self, labels="rows", folds="rows")["rows"]
        require(
            n_rows > 0 and self.values.shape == (n_rows, len(self.n_levels)),
            "Reference rows differ in shape.",
        )
        require(self.labels.dtype == self.folds.dtype == np.int64, "Reference labels must be whole numbers.")
        require((self.folds >= 0) & (self.folds < _FOLDS), "A reference fold is out of range.")
        require((self.labels >= 0) & (self.labels < self.n_classes), "A reference label is out of range.")
        require(
            min(self.n_levels) >= 0 and not (np.abs(self.values) > 1e100).any(), "A reference row is invalid."
        )
        for column in np.flatnonzero(self.n_levels):
            codes = self.values[:, column]
            require(~((codes < 0) | (codes >= self.n_levels[column])), "A reference level is out of range.")

    @classmethod
    def fit(cls, training: TrainingSet) -> "Typicality":
        per_class = min(_ROWS_PER_CLASS, max(_ROWS_IN_ALL // training.n_classes, 200))
        kept = training.subsample(per_class * training.n_classes)
        return cls(kept.values.copy(), kept.labels, kept.folds(_FOLDS), kept.n_classes, kept.n_levels)

    def p_values(self, values: FloatArray, absent: BoolArray) -> FloatArray:
        """The (n, K) share of each class's rows that would be at least as unusual; 1 for an empty row."""
        values = self._comparable(values)
        scores = self._model.scores(values)
        p_values, last = np.ones_like(scores), np.full_like(scores, np.inf)
        for observed, rows in self._groups(values, absent):
            references = self._references.get(observed, self._reference_scores)
            p_values[:, rows] = [
                1 - reference.searchsorted(own - 1e-9) / (len(reference) + 1)
                for reference, own in zip(references, scores[:, rows], strict=True)
            ]
            last[:, rows] = [[reference[-1] if len(reference) else -np.inf] for reference in references]
        # Ranks stop at 1 / (n + 1), so past the last reference a normal tail takes over.
        beyond = scores > last
        p_values[beyond] *= np.exp(log_ndtr(-scores[beyond]) - log_ndtr(-last[beyond]))
        # Heavy tails in one column inflate the references, and could hide an absurd value in another.
        lowest, highest = self._fences
        absurd = np.flatnonzero((values < lowest) | (values > highest)) // values.shape[1]
        p_values[:, absurd] = np.minimum(p_values[:, absurd], _ABSURD_P_VALUE)
        return p_values.T

    def nearest(self, values: FloatArray, p_values: FloatArray) -> IntArray:
        """The class in which each row is most typical or, for a row like none, least far away."""
        deviances = self._model.deviances(
            self._comparable(values), np.zeros(len(values), np.int64), self.n_classes
        )
        # Far out, p-values reflect the size of a class more than the distance from it.
        return np.where(p_values.max(axis=1) > 0.01, p_values.argmax(axis=1), deviances.argmin(axis=0))

    def surprises(self, values: FloatArray, labels: IntArray) -> FloatArray:
        """How many standard deviations each value lies from what its class and the other values imply."""
        values = self._comparable(values)
        surprises = self._conditional_surprises(values, labels)
        # One wild value makes everything correlated with it look wrong, so judge the rest without it.
        worst = np.nan_to_num(surprises).argmax(axis=1)
        wild = (np.arange(values.shape[1]) == worst[:, None]) & (surprises > _WILD_SCORE)
        rows = wild.any(axis=1)
        others = self._conditional_surprises(np.where(wild, np.nan, values)[rows], labels[rows])
        surprises[rows] = np.where(wild[rows], surprises[rows], others)
        return surprises

    def _conditional_surprises(self, values: FloatArray, labels: IntArray) -> FloatArray:
        whole = self._model.deviances(values, labels, 1)[0]
        without = [
            self._model.deviances(np.where(hidden, np.nan, values), labels, 1)[0]
            for hidden in np.eye(values.shape[1], dtype=bool)
        ]
        return np.where(np.isnan(values), np.nan, np.sqrt(np.maximum(whole - np.array(without), 0)).T)

    @cached_property
    def _model(self) -> "_ScoreModel":
        training = TrainingSet(self.values, self.labels, self.n_classes, self.n_levels)
        return _ScoreModel(training, self.folds)

    @cached_property
    def _references(self) -> PatternCache[list[FloatArray]]:
        return PatternCache(capacity=1024)

    @cached_property
    def _fences(self) -> tuple[FloatArray, FloatArray]:
        """Each numeric column's range over all classes, extended on both sides by its own width."""
        low, high = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        known = np.count_nonzero(self.values == self.values, axis=0) >= _LEAST_VALUES_FOR_FENCES
        width = np.where(known & (high > low) & (np.array(self.n_levels) == 0), high - low, np.inf)
        return low - width, high + width

    @cached_property
    def _never_observed(self) -> BoolArray:
        return np.isnan(np.fmax.reduce(self.values))

    @cached_property
    def _common_patterns(self) -> list[BoolArray]:
        groups = group_by_pattern(~np.isnan(self.values))
        return [observed for observed, rows in groups if len(rows) > max(1, len(self.values) / 50)]

    def _comparable(self, values: FloatArray) -> FloatArray:
        """A value in a column that training never observed has nothing to be compared with."""
        return np.where(self._never_observed, np.nan, values) if self._never_observed.any() else values

    def _groups(self, values: FloatArray, absent: BoolArray) -> list[tuple[BoolArray, IntArray]]:
        """Rows by calibration. A key is a pattern and then a flag for "any with this many columns"."""
        observed, n_observed, n_columns = ~np.isnan(values), count_observed(values), values.shape[1]
        shared = np.array([comb(n_columns, n) > _MAX_EXACT_PATTERNS for n in range(n_columns + 1)])[
            n_observed
        ]
        if shared.any():
            for pattern in [~(absent | self._never_observed), *self._common_patterns]:
                shared &= (observed != pattern).any(axis=1)
            observed = np.where(shared[:, None], np.arange(n_columns) < n_observed[:, None], observed)
        return [group for group in group_by_pattern(np.column_stack([observed, shared])) if group[0].any()]

    def _reference_scores(self, key: BoolArray) -> list[FloatArray]:
        observed, shared = key[:-1], key[-1]
        if shared:
            # Each row keeps a random choice of its own observed columns.
            draws = private_rng(observed.sum()).random(self.values.shape) + np.isnan(self.values)
            observed = draws.argsort(axis=1).argsort(axis=1) < observed.sum()
        masked = np.where(observed, self.values, np.nan)
        scores, usable = self._model.held_out_scores(masked), ~np.isnan(masked).all(axis=1)
        references = [np.sort(scores[usable & (self.labels == label)]) for label in range(self.n_classes)]
        for reference in filter(len, references):
            reference[-1] = min(reference[-1], reference[:-1].max(initial=_WILD_SCORE))
        return references


class _ScoreModel:
    """The score's parameters for each class: from all rows first, then without each fold in turn."""

    def __init__(self, training: TrainingSet, folds: IntArray) -> None:
        self._n_classes = training.n_classes
        self._held_out_components = (folds + 1) * training.n_classes + training.labels
        self._numeric = np.flatnonzero(np.array(training.n_levels) == 0)
        self._rows_behind = np.maximum(training.counts - 1.0, 1.0)
        if self._numeric.size:
            self._fit_ellipsoids(training.columns(self._numeric), folds)
        subsets = (
            [training, *(training.rows(folds != fold) for fold in range(folds.max() + 1))]
            if any(training.n_levels)
            else []
        )
        self._level_deviances = {
            column: np.concatenate([_level_deviances(level_counts(subset, column)) for subset in subsets])
            for column in np.flatnonzero(training.n_levels).tolist()
        }

    def _fit_ellipsoids(self, training: TrainingSet, folds: IntArray) -> None:
        n_columns = len(self._numeric)
        whole = fit_moments(training, usual_pooling(training), _ROBUST_DOF)
        ridge, pooling = whole.best_ridge(), float(np.clip(whole.best_pooling(), 2, 3 * n_columns + 6))
        parts = held_out_moments(whole, training, folds, _ROBUST_DOF)
        covariances = np.concatenate(
            [whole.covariances(pooling, ridge)[None], parts.covariances(pooling, ridge)]
        )
        # A column that never varied has no spread to judge by: any change in it is unusual.
        constant = ~(np.fmax.reduce(training.values) > np.fmin.reduce(training.values))
        narrowing = np.where(constant, 1e-3, 1.0)
        # The robust fit shrinks a Gaussian class by about this much.
        widening = 1 + 2 / (_ROBUST_DOF + n_columns)
        self._ellipsoids = Ellipsoids(
            np.concatenate([whole.means[None], parts.means]),
            covariances * widening * np.outer(narrowing, narrowing),
        )
        self._rows_behind += min(pooling, len(training.labels))

    def deviances(self, values: FloatArray, first: IntArray, count: int) -> FloatArray:
        """Roughly chi-square statistics, (count, n), in the `count` components from each row's `first`."""
        total = np.zeros((count, len(values)))
        if self._numeric.size:
            total += self._ellipsoids.measure(values.take(self._numeric, axis=1), first, count).squared
        for column, table in self._level_deviances.items():
            codes = np.nan_to_num(values[:, column], nan=-1).astype(np.int64)
            total += table[first + np.arange(count)[:, None], codes]
        return total

    def scores(self, values: FloatArray) -> FloatArray:
        """The (K, n) scores of new rows."""
        deviances = self.deviances(values, np.zeros(len(values), np.int64), self._n_classes)
        return _normal_scores(deviances, values, self._rows_behind[:, None])

    def held_out_scores(self, masked: FloatArray) -> FloatArray:
        """Each training row's score in its own class, from the fit without its fold."""
        deviances = self.deviances(masked, self._held_out_components, 1)[0]
        return _normal_scores(
            deviances, masked, self._rows_behind[self._held_out_components % self._n_classes]
        )


def _level_deviances(counts: FloatArray) -> FloatArray:
    """Twice the log-odds of the likeliest level against each level and a new one, then 0 for a gap."""
    # Good and Turing: the levels seen once show how often new ones appear.
    novel = 0.01 + (counts == 1).sum(axis=1, keepdims=True) / 2
    weights = np.column_stack([np.where(counts > 0, counts, novel), novel])
    return np.pad(2 * np.log(weights.max(axis=1, keepdims=True) / weights), [(0, 0), (0, 1)])


def _normal_scores(deviances: FloatArray, values: FloatArray, rows_behind: FloatArray) -> FloatArray:
    """Put rows with any number of columns on one scale, by Paulson's approximation to Hotelling's F."""
    n_observed = np.maximum(count_observed(values), 1)
    dof = np.maximum(rows_behind - n_observed + 1, 4.0)
    root = np.cbrt(deviances * (dof / ((dof + n_observed - 1) * n_observed)))
    above, below = 2 / (9 * n_observed), 2 / (9 * dof)
    return ((1 - below) * root - (1 - above)) / np.sqrt(above + below * root**2)
