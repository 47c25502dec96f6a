"""How each column's rate of gaps differs between the classes."""

from typing import Protocol

import numpy as np
from scipy.special import chdtrc, logit

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray

#: A class's rate is estimated as if it had this many more rows, with the rate of the whole table.
IMAGINARY_ROWS = 1.0
SIGNIFICANCE = 0.01
#: Gaps whose odds differ by this factor between two classes mark a class outright.
MARKING_ODDS_RATIO = 20.0
#: A smaller difference between two classes' rates is not worth losing values over.
LEAST_DIFFERENCE = 0.15


class TrainingRows(Protocol):
    """What this package needs of a `TrainingSet`."""

    @property
    def values(self) -> FloatArray: ...
    @property
    def labels(self) -> IntArray: ...
    @property
    def counts(self) -> IntArray: ...
    def class_sums(self, cells: FloatArray | BoolArray) -> FloatArray: ...


def gap_rates(training: TrainingRows) -> FloatArray:
    """The (K, d) rates of gaps, which are the same in every class unless they plainly differ."""
    gaps, sizes = training.class_sums(np.isnan(training.values)), training.counts[:, None]
    overall = (gaps.sum(axis=0) + 0.5) / (sizes.sum() + 1)
    expected, variances = sizes * overall, np.maximum(sizes, 1) * overall * (1 - overall)
    pearson = ((gaps - expected) ** 2 / variances).sum(axis=0)
    differ = (chdtrc(max(np.count_nonzero(sizes) - 1, 1), pearson) < SIGNIFICANCE) & gaps.any(axis=0)
    return np.where(differ, (gaps + IMAGINARY_ROWS * overall) / (sizes + IMAGINARY_ROWS), overall)


def marks_classes(rates: FloatArray) -> BoolArray:
    """The columns whose gaps follow the class too closely to be anything but a record of the rows' source."""
    return (np.ptp(logit(rates), axis=0) > np.log(MARKING_ODDS_RATIO)) & (
        np.ptp(rates, axis=0) > LEAST_DIFFERENCE
    )
