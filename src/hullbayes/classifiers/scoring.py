"""From rows to class probabilities: what a fitted classifier needs beyond priors and costs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.seeds import sample_by_class
from hullbayes.decision import posteriors
from hullbayes.errors import require
from hullbayes.families import (
    Densities,
    Family,
    Gaussian,
    GaussianMixture,
    Kernel,
    Student,
    TrainingSet,
    fit_any_columns,
)
from hullbayes.missing import Coverage, GapEvidence, InformativeGaps, check_informative_gaps, gap_rates
from hullbayes.storable import register

# Keeps log-odds finite when a rule is certain.
_LEAST_PROBABILITY = 1e-300
_MOST_SUMMARISED_ROWS = 5000


class ImpossibleValue(Exception):
    """No class can produce this value. The rule, which knows the columns' names, words the error."""

    def __init__(self, column: int, value: float) -> None:
        self.column, self.value = column, value


class Scorer(ABC):
    """A registered, frozen dataclass that gives rows their class probabilities."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of columns."""

    @abstractmethod
    def probabilities(self, values: FloatArray, priors: FloatArray, absent: BoolArray) -> FloatArray:
        """The (n, K) probabilities. Gaps in the `absent` columns are not evidence."""

    @property
    @abstractmethod
    def family_weights(self) -> dict[str, float]:
        """Each family's share of the decision."""

    def probabilities_without_gaps(self, values: FloatArray, priors: FloatArray) -> FloatArray:
        """The (n, K) probabilities from the observed values alone, as if no gap were evidence."""
        return self.probabilities(values, priors, np.ones(values.shape[1], bool))

    def gap_evidence(self, values: FloatArray, priors: FloatArray, absent: BoolArray) -> FloatArray:
        """The (n, K) scores of each row's pattern of gaps. A difference between two classes is a log-odds."""
        with_gaps = self.probabilities(values, priors, absent)
        without = self.probabilities_without_gaps(values, priors)
        return np.log(with_gaps.clip(_LEAST_PROBABILITY) / without.clip(_LEAST_PROBABILITY))

    def notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        """Sentences on what the fit did unasked: with gaps, with columns or with small classes."""
        return self.gap_notes(columns, classes)

    def gap_notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        """Those of the `notes` that say which gaps count and by how much, and which classes lack a column."""
        return []


class DensityScorer(Scorer):
    """A scorer that adds the evidence of the `gaps`, unless that is None, to that of the observed values."""

    coverage: Coverage
    gaps: GapEvidence | None

    def __post_init__(self) -> None:
        require(self.coverage.shape == self.shape, "The model's parts disagree about its columns.")
        require(self.gaps is None or self.gaps.patterns.shape == self.shape, "The gap model does not fit.")

    def gap_notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        return self.coverage.notes(columns, classes) + (self.gaps.notes(columns) if self.gaps else [])


@register("family-scorer")
@dataclass(frozen=True, eq=False)
class FamilyScorer(DensityScorer):
    """Bayes' rule on one family's densities.

    With `by_pattern`, densities that depend on the pattern of gaps may be used. The `borrowers` are the
    classes that were too small for the covariance of their own that was asked for. The densities are not
    shown the `constant` columns, in which they could differ only by accident.
    """

    name: str
    densities: Densities
    coverage: Coverage
    gaps: GapEvidence | None
    by_pattern: bool
    borrowers: tuple[int, ...] = ()
    constant: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        require(all(0 <= label < self.shape[0] for label in self.borrowers), "A small class is unknown.")
        require(all(0 <= column < self.shape[1] for column in self.constant), "A constant column is unknown.")

    @classmethod
    def fit(
        cls, family: Family, training: TrainingSet, informative_gaps: InformativeGaps, **smoothing: Any
    ) -> "FamilyScorer":
        """Fit the family, and the gaps if they may count. `smoothing` goes to `PatternModel.fit`."""
        densities, coverage = fit_any_columns(family, training), Coverage.fit(training)
        gaps, by_pattern = None, False
        if check_informative_gaps(informative_gaps) and training.has_gaps:
            rows = sample_by_class(np.arange(len(training.labels)), training.labels, _MOST_SUMMARISED_ROWS)
            gaps = GapEvidence.cross_fit(training, informative_gaps == "auto", rows, **smoothing)[0]
            # A pattern's own densities bring their own share of each class, which must respect the limit.
            rates = gap_rates(training)
            graded = np.ptp(np.log([rates, 1 - rates]), axis=1).max() <= gaps.limit
            by_pattern = bool(graded and coverage.shared.all())
        borrowers = family.borrowers(training) if isinstance(family, Gaussian | Student) else ()
        has_widths = isinstance(family, Gaussian | Student | Kernel | GaussianMixture)
        constant = tuple(
            np.flatnonzero(~training.varies & np.equal(training.n_levels, 0) & has_widths).tolist()
        )
        return cls(family.name_of(densities), densities, coverage, gaps, by_pattern, borrowers, constant)

    @property
    def shape(self) -> tuple[int, int]:
        return self.densities.shape

    @property
    def family_weights(self) -> dict[str, float]:
        return {self.name: 1.0}

    def notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        return super().notes(columns, classes) + [
            f"Class {str(classes[label])!r} has too few rows for a covariance of its own, so it borrows "
            "from the pooled covariance."
            for label in self.borrowers
        ]

    def probabilities(self, values: FloatArray, priors: FloatArray, absent: BoolArray) -> FloatArray:
        shown = (
            np.where(np.isin(range(len(absent)), self.constant), np.nan, values) if self.constant else values
        )
        if self.gaps and self.by_pattern and not absent.any():
            scores = self.densities.log_joint(shown, self.gaps.scores(values, absent))
        else:
            scores = self.coverage.scores(lambda rows: self.densities.log_density(rows).T, shown, priors).T
            scores = scores + self.gaps.scores(values, absent) if self.gaps else scores
        if not np.isfinite(scores).all():
            self._refuse_impossible(values[np.isneginf(scores).all(axis=1)])
        return posteriors(scores, priors)

    def _refuse_impossible(self, rows: FloatArray) -> None:
        for row in rows[:1]:
            one_at_a_time = np.where(np.eye(len(row), dtype=bool), row, np.nan)
            for column in np.flatnonzero(np.isneginf(self.densities.log_density(one_at_a_time)).all(axis=1)):
                raise ImpossibleValue(int(column), row[column])
