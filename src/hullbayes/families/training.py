"""Labelled rows as families see them, and the ways of dividing them."""

from dataclasses import dataclass, replace
from math import isqrt
from typing import Self

import numpy as np
from scipy.sparse import csc_array

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.limits import MAX_CLASSES, MAX_COVARIANCE_CELLS
from hullbayes._support.seeds import sample_by_class
from hullbayes.data.dataset import Dataset
from hullbayes.data.folds import LabelledRows
from hullbayes.data.patterns import observes_any
from hullbayes.data.scales import column_quantiles
from hullbayes.errors import require

# On a wide table, the default model keeps covariances only within blocks of this many columns.
_BLOCK_COLUMNS = 100


@dataclass(frozen=True, eq=False)
class TrainingSet(LabelledRows):
    """Labelled rows, as families see them.

    `values` is (n, d) with NaN for a gap, and `labels` is (n,) with codes below `n_classes`. A class
    may have no rows, and may never have observed a column. `n_levels` gives each column's number of
    categories: 0, the default, marks a numeric column, and a categorical one holds level codes.
    At prediction, a code equal to `n_levels` is a level that training never saw. Rows with the
    same code in `subjects` are repeated measurements, and must be held out together.
    """

    values: FloatArray
    labels: IntArray
    n_classes: int
    n_levels: tuple[int, ...] = ()
    column_names: tuple[str, ...] = ()
    subjects: IntArray | None = None

    def __post_init__(self) -> None:
        n_columns = self.values.shape[1]
        if not self.n_levels:
            object.__setattr__(self, "n_levels", (0,) * n_columns)
        if not self.column_names:
            object.__setattr__(self, "column_names", tuple(f"x{column}" for column in range(n_columns)))

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        """A dataset's rows, if they are within the limits of a model. A censored cell is a gap here."""
        schema, n_classes = dataset.schema, len(dataset.classes)
        n_numeric = schema.n_levels.count(0)
        require(
            n_classes <= MAX_CLASSES,
            f"The labels name {n_classes} classes; the limit is {MAX_CLASSES}. Is this the right column?",
        )
        most_numeric = max(
            isqrt(MAX_COVARIANCE_CELLS // n_classes), MAX_COVARIANCE_CELLS // (n_classes * _BLOCK_COLUMNS)
        )
        require(
            n_numeric <= most_numeric,
            f"There are {n_numeric} numeric columns, but with {n_classes} classes the limit is "
            f"{most_numeric}. Use fewer columns.",
        )
        return cls(dataset.values, dataset.labels, n_classes, schema.n_levels, schema.names, dataset.subjects)

    @cached_property
    def has_gaps(self) -> bool:
        """Whether any value is missing."""
        return bool(np.isnan(self.values).any())

    @cached_property
    def varies(self) -> BoolArray:
        """Which columns hold at least two different values."""
        return np.fmin.reduce(self.values, initial=np.inf) < np.fmax.reduce(self.values, initial=-np.inf)

    @cached_property
    def observes_any(self) -> BoolArray:
        """Which rows have at least one observed value."""
        return observes_any(self.values)

    @cached_property
    def centres_and_spreads(self) -> tuple[FloatArray, FloatArray]:
        """Class medians (K, d), and positive within-class spreads (d,) that a few wild values leave alone."""
        overall = column_quantiles(self.values, 0.5)
        overall[np.isnan(overall)] = 0.0
        centres = np.array([column_quantiles(rows, 0.5) for rows in self.by_class()])
        centres = np.where(np.isnan(centres), overall, centres)
        deviations = np.abs(self.values - centres[self.labels])
        spreads = column_quantiles(deviations, 0.9) / 1.645
        if not (spreads > 0).all():
            # In turn: columns that are mostly tied, constant within classes, and constant throughout.
            rare = np.sqrt(np.nansum(deviations**2, axis=0) / max(len(deviations), 1))
            for fallback in (rare, centres.std(axis=0) * (np.ptp(centres, axis=0) > 0), np.abs(overall), 1.0):
                spreads = np.where(spreads > 0, spreads, fallback)
        return centres, spreads

    def class_sums(self, cells: FloatArray | BoolArray) -> FloatArray:
        """The (K, d) sums over each class's rows of an (n, d) array."""
        return self._membership @ cells

    @cached_property
    def _membership(self) -> csc_array:
        n_rows = len(self.labels)
        return csc_array((np.ones(n_rows), self.labels, np.arange(n_rows + 1)), (self.n_classes, n_rows))

    def by_class(self) -> list[FloatArray]:
        """The values of each class's rows."""
        return [self.values[self.labels == label] for label in range(self.n_classes)]

    def subsample(self, n_rows: int) -> Self:
        """About `n_rows` rows at most: a fixed random choice that spares the small classes."""
        if len(self.labels) <= n_rows:
            return self
        return self.rows(sample_by_class(np.arange(len(self.labels)), self.labels, n_rows))

    def rows(self, chosen: BoolArray | IntArray) -> Self:
        """The chosen rows."""
        if chosen.dtype == bool and chosen.all():
            return self
        subjects = None if self.subjects is None else self.subjects[chosen]
        return replace(self, values=self.values[chosen], labels=self.labels[chosen], subjects=subjects)

    def columns(self, chosen: IntArray) -> Self:
        """The columns at the chosen positions."""
        if np.array_equal(chosen, np.arange(len(self.n_levels))):
            return self
        return replace(
            self,
            values=np.ascontiguousarray(self.values[:, chosen]),
            n_levels=tuple(self.n_levels[column] for column in chosen.tolist()),
            column_names=tuple(self.column_names[column] for column in chosen.tolist()),
        )
