"""Columns that were never measured in some classes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
from scipy.special import bdtr, logsumexp

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.phrases import listed
from hullbayes.data.patterns import group_by_pattern
from hullbayes.missing.rates import TrainingRows
from hullbayes.storable import register, require_shapes

#: A class lacks a column if it has at most this many values there, in at most this share of its rows.
MOST_VALUES = 4
MOST_SHARE = 0.1
#: Each set of classes that lacks some columns costs one more pass over the rows.
MOST_GROUPS = 8


@register("coverage")
@dataclass(frozen=True, eq=False)
class Coverage:
    """Which classes are `lacking` (K, d) which columns.

    Nothing is known of such a class there, so it is given the law of the classes that have the column. The
    column then tells those apart, and says nothing for or against the class that lacks it.
    """

    lacking: BoolArray

    def __post_init__(self) -> None:
        require_shapes(self, lacking="classes columns")

    @classmethod
    def fit(cls, training: TrainingRows) -> Self:
        """Find the classes that have next to no values in a column, and not by chance."""
        gaps, sizes = np.isnan(training.values), training.counts[:, None]
        if not gaps.any():
            return cls(np.zeros((len(sizes), gaps.shape[1]), bool))
        observed = sizes - training.class_sums(gaps)
        elsewhere = (observed.sum(axis=0) - observed) / np.maximum(sizes.sum() - sizes, 1)
        by_chance = bdtr(observed, sizes, elsewhere) * observed.size > 0.5
        lacking = (observed <= np.minimum(MOST_VALUES, MOST_SHARE * sizes)) & ~by_chance & (sizes > 0)
        groups = [group for group in group_by_pattern(lacking.T) if group[0].any()]
        groups.sort(key=lambda group: -training.counts[group[0]].sum() * len(group[1]))
        for _, columns in groups[MOST_GROUPS:]:
            lacking[:, columns] = False
        return cls(lacking)

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of columns."""
        return self.lacking.shape[0], self.lacking.shape[1]

    @cached_property
    def shared(self) -> BoolArray:
        """The columns that every class has."""
        return self.lacking.sum(axis=0) == 0

    @cached_property
    def comparable(self) -> BoolArray:
        """The columns that can tell some classes apart."""
        return self.shared | ((~self.lacking).sum(axis=0) > 1)

    def scores(
        self, score: Callable[[FloatArray], FloatArray], values: FloatArray, priors: FloatArray
    ) -> FloatArray:
        """The (..., K, n) log-likelihoods `score(values)`, with borrowed laws for what a class lacks."""
        if self.shared.all():
            return score(values)
        seen = self.shared.copy()
        total = previous = score(np.where(seen, values, np.nan))
        log_priors = np.log(priors + 1e-300)[:, None]
        for having, columns in sorted(group_by_pattern(~self.lacking.T), key=lambda group: -group[0].sum()):
            if 1 < having.sum() < len(having) and not np.isnan(values[:, columns]).all():
                seen[columns] = True
                current = score(np.where(seen, values, np.nan))
                with np.errstate(invalid="ignore"):  # A class may already have been ruled out.
                    gains = np.nan_to_num(current - previous, nan=0.0, posinf=0.0, neginf=-np.inf)
                    before = (total + log_priors)[..., having, :]
                    borrowed = logsumexp(before + gains[..., having, :], axis=-2) - logsumexp(before, axis=-2)
                total = total + np.where(having[:, None], gains, np.nan_to_num(borrowed)[..., None, :])
                previous = current
        return total

    def notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        """A sentence for each set of classes that lacks some columns."""
        sentences = []
        for lacks, positions in group_by_pattern(self.lacking.T):
            if lacks.any():
                names = quoted(compress(classes, lacks))
                subject = "it is" if len(positions) == 1 else "they are"
                use = (
                    "used only to tell the other classes apart"
                    if self.comparable[positions[0]]
                    else "not used"
                )
                sentences.append(
                    f"There are no values, or next to none, of {quoted([columns[i] for i in positions])} "
                    f"for {names}, so {subject} {use}."
                )
        return sentences


def quoted(names: Iterable[object]) -> str:
    """The first few names of columns or classes, for a sentence."""
    return listed((repr(str(name)) for name in names), most=6)
