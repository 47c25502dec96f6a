"""The fitted typicality: which calibration each row gets, and what lies outside all experience."""

from dataclasses import dataclass, replace
from math import comb

import numpy as np
from scipy.special import gammaincc

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.seeds import private_rng
from hullbayes.classifiers.censoring import Draws, Limits, Simulator, with_censored_drawn
from hullbayes.classifiers.typicality.calibration import Calibration, Calibrator
from hullbayes.classifiers.typicality.fences import Fences
from hullbayes.classifiers.typicality.nonconformity import Nonconformity
from hullbayes.classifiers.typicality.reference import Reference
from hullbayes.classifiers.typicality.slips import gross_slips
from hullbayes.data.dataset import Dataset
from hullbayes.data.patterns import PatternCache, count_observed, group_by_pattern
from hullbayes.data.rows import Censoring, Rows
from hullbayes.errors import require
from hullbayes.storable import register, require_shapes

_MOST_COMPARED = 1000
_DRAWS = 16
_COMMON_SHARE = 0.02
_WILD_SURPRISE = 3.0
_FAR_P_VALUE = 0.01


@register("typicality")
@dataclass(frozen=True, eq=False)
class Typicality:
    """Ranks a row's nonconformity among that of the reference rows, held out and masked to its gaps."""

    nonconformity: Nonconformity
    calibrator: Calibrator
    limits: Limits
    simulator: Simulator
    #: The reference rows that calibrate the overall p-value. They are in the training rows' proportions.
    compared: IntArray
    #: A value outside these has at most `absurd_p_value` in every class.
    fences: Fences
    #: Where more patterns than `most_exact_patterns` have as many gaps, all but these share a calibration.
    common_patterns: BoolArray
    most_exact_patterns: int = 28
    #: Each row of a shared calibration has a pattern of its own, and so only this many meet every class.
    most_shared_rows: int = 250
    absurd_p_value: float = 0.001
    #: Overall, a class can excuse censored cells only up to this many times its p-value for the others.
    excuse_ratio: float = 10.0
    #: A shared calibration samples about this many cells, but leaves each class `most_shared_rows` rows.
    most_shared_cells: int = 100_000

    def __post_init__(self) -> None:
        axes = require_shapes(self, compared="rows", common_patterns="patterns columns")
        require(
            axes["columns"] == self.shape[1] == len(self.fences.lows)
            and self.compared.dtype == np.int64
            and (np.diff(self.compared, prepend=-1, append=len(self.nonconformity.labels)) > 0).all()
            and self.limits.assumed.shape == (2, self.shape[1])
            and (self.limits.counts is None or self.limits.counts.shape == (2, *self.shape))
            and self.simulator.uniforms.shape[1] == self.shape[1]
            and 0 <= self.absurd_p_value <= 1 <= min(self.excuse_ratio, self.most_shared_rows),
            "The reference rows differ in shape.",
        )

    @classmethod
    def of(cls, dataset: Dataset) -> "Typicality":
        """The typicality that any classifier fitted to this dataset has."""
        return cls.fit(Reference.of(*with_censored_drawn(dataset)))

    @classmethod
    def fit(cls, reference: Reference) -> "Typicality":
        training = reference.training
        training = replace(training, values=np.where(gross_slips(training), np.nan, training.values))
        if training.observes_any.any():
            training = training.rows(training.observes_any)
        values, n_rows = training.values, len(training.labels)
        chances = (np.maximum(reference.counts, 1) / np.maximum(training.counts, 1))[training.labels]
        chances *= min(_MOST_COMPARED / chances.sum(), 1)
        compared = np.flatnonzero(private_rng(5).random(n_rows) < chances)
        groups = group_by_pattern(values == values)
        common = [observed for observed, rows in groups if len(rows) > max(1, _COMMON_SHARE * n_rows)]
        patterns = np.array(common, bool).reshape(-1, values.shape[1])
        nonconformity = Nonconformity.fit(training, int(reference.counts.sum()))
        limits = reference.limits or Limits.of(Rows.of(values))
        simulator = Simulator.of(_DRAWS, values.shape[1])
        return cls(
            nonconformity, Calibrator(), limits, simulator, compared, Fences.of(training, limits), patterns
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of columns."""
        return self.nonconformity.known.shape

    def p_values(self, rows: Rows) -> FloatArray:
        """(n, K + 1): the p-value in each class, and then overall. A row with nothing to judge gets 1."""
        absurd = np.flatnonzero(self.fences.exclude(rows.values)) // self.shape[1]
        rows = self._stated(rows)
        values = self._comparable(rows.values)
        distances = self.nonconformity.of_new_rows(values)
        p_values = np.ones((self.shape[0] + 1, len(values)))
        for key, members in self._groups(values, rows.absent):
            self._calibrations.get(key, self._calibrate).rank(distances, members, p_values)
        if rows.censoring:
            censored = np.flatnonzero(rows.censoring.sides.any(axis=1))
            p_values[:, censored] = self._with_censored_cells(p_values[:, censored], rows[censored])
            excluded = self.fences.exclude_censored(rows.censoring).any(axis=1)
            absurd = np.append(absurd, np.flatnonzero(excluded))
        p_values[:, absurd] = np.minimum(p_values[:, absurd], self.absurd_p_value)
        return p_values.T

    def draw(self, rows: Rows, labels: IntArray) -> Draws:
        """The numeric columns of censored rows, drawn from the given classes on the last view's scale."""
        assert rows.censoring
        parts = []
        for block, geometry in zip(self.nonconformity.blocks, self.nonconformity.geometries, strict=True):
            columns, view = block.columns, block.views[-1]
            censoring = Censoring(rows.censoring.sides[:, columns], view(rows.censoring.limits[:, columns]))
            simulator = replace(self.simulator, uniforms=self.simulator.uniforms[:, columns])
            parts.append(simulator.draw(view(rows.values[:, columns]), censoring, labels, *geometry.classes))
        values, log_weights = zip(*parts, strict=True)
        return Draws(np.concatenate(values, axis=2), np.sum(log_weights, axis=0))

    def log_chances(self, rows: Rows) -> FloatArray:
        """The (n, K) log-probabilities, given a row's other values, that its censored cells are so."""
        chances = np.zeros((len(rows), self.shape[0]))
        for label, known in enumerate(self.nonconformity.known if self.nonconformity.blocks else ()):
            if (comparable := rows.without(~known)).censoring:
                chances[:, label] = self.draw(comparable, np.full(len(rows), label)).log_chance
        return chances

    def nearest(self, rows: Rows, p_values: FloatArray) -> IntArray:
        """The class in which each row is most typical or, for a row like none, least far away."""
        nearest, far = p_values.argmax(axis=1), p_values.max(axis=1) <= _FAR_P_VALUE
        # Far out, p-values reflect the size of a class more than the distance from it.
        if far.any():
            from_centres = self.nonconformity.of_new_rows(self._comparable(rows.values[far]))[0]
            nearest[far] = from_centres.argmin(axis=0)
        return nearest

    def surprises(self, rows: Rows, labels: IntArray) -> FloatArray:
        """How many standard deviations each value lies from what its class and the other values imply.

        A censored cell is as surprising as its limit if the class expects it on the other side, or else 0.
        """
        stated = self._stated(rows)
        if not (censoring := stated.censoring):
            return self._surprises(rows.values, labels)
        is_unexpected = np.zeros(rows.values.shape, bool)
        for column in np.flatnonzero(censoring.sides.any(axis=0) & self._measured):
            cells = np.flatnonzero(censoring.sides[:, column])
            alone = Censoring(
                censoring.sides[cells] * (np.arange(self.shape[1]) == column), censoring.limits[cells]
            )
            draws = self.draw(Rows.of(stated.values[cells], alone), labels[cells])
            is_unexpected[cells, column] = draws.log_chance < np.log(0.5)
        is_unexpected |= self.fences.exclude_censored(censoring)
        surprises = self._surprises(np.where(is_unexpected, censoring.limits, stated.values), labels)
        return np.where((censoring.sides != 0) & ~is_unexpected, 0, surprises)

    def _stated(self, rows: Rows) -> Rows:
        return self.limits.applied(rows) if rows.censoring or self._was_censored else rows

    def _with_censored_cells(self, p_values: FloatArray, rows: Rows) -> FloatArray:
        """The (K + 1, n) p-values of the other cells, lowered where a class is seldom so censored."""
        assert rows.censoring
        judged = self.nonconformity.known & self._measured
        n_cells = judged.astype(np.float64) @ (rows.censoring.sides != 0).T
        # The chance is at least the product of as many uniforms, which Fisher's method refers to a gamma law.
        censored = gammaincc(np.maximum(n_cells, 1), np.maximum(-self.log_chances(rows).T, 0))
        excused = np.minimum(censored, self.excuse_ratio * p_values[:-1])
        return np.minimum(p_values, np.vstack([censored, excused.max(axis=0)]))

    def _surprises(self, given: FloatArray, labels: IntArray) -> FloatArray:
        values = self._comparable(given)
        surprises = self._conditional_surprises(values, labels)
        # One wild value makes everything correlated with it look wrong, so judge the rest without it.
        worst = np.nan_to_num(surprises).argmax(axis=1)
        wild = (np.arange(values.shape[1]) == worst[:, None]) & (surprises > _WILD_SURPRISE)
        if (again := wild.any(axis=1)).any():
            others = self._conditional_surprises(np.where(wild, np.nan, values)[again], labels[again])
            surprises[again] = np.where(wild[again], surprises[again], others)
        constant = ~self._measured
        surprises[:, constant] = self.fences.deviations(given)[:, constant]
        return surprises

    def _conditional_surprises(self, values: FloatArray, labels: IntArray) -> FloatArray:
        whole, surprises = self.nonconformity.from_centres(values, labels), np.full(values.shape, np.nan)
        for column in np.flatnonzero(~np.isnan(values).all(axis=0)):
            hidden = np.where(np.arange(values.shape[1]) == column, np.nan, values)
            surprises[:, column] = np.sqrt(
                np.maximum(whole - self.nonconformity.from_centres(hidden, labels), 0)
            )
        return np.where(np.isnan(values) | ~self.nonconformity.known[labels], np.nan, surprises)

    def _comparable(self, values: FloatArray) -> FloatArray:
        return values if self._measured.all() else np.where(self._measured, values, np.nan)

    @cached_property
    def _measured(self) -> BoolArray:
        """The columns that count in the distances: those that varied, and categories."""
        used = np.append(self.nonconformity.numeric, self.nonconformity.categorical)
        return np.isin(np.arange(self.shape[1]), used) & self.nonconformity.known.any(axis=0)

    @cached_property
    def _was_censored(self) -> bool:
        return not np.isnan(self.limits.resolved).all()

    @cached_property
    def _calibrations(self) -> PatternCache[Calibration]:
        return PatternCache(capacity=512)

    @cached_property
    def _too_many_patterns(self) -> BoolArray:
        """For each number of observed columns, whether its rare patterns share one calibration."""
        n_columns = int(self._measured.sum())
        return np.array([comb(n_columns, n) > self.most_exact_patterns for n in range(n_columns + 1)])

    def _groups(self, values: FloatArray, absent: BoolArray) -> list[tuple[BoolArray, IntArray]]:
        """Rows by calibration. A key is a pattern and then a flag for "any with this many columns"."""
        observed, n_observed, n_columns = ~np.isnan(values), count_observed(values), values.shape[1]
        shared = self._too_many_patterns[n_observed]
        if shared.any():
            for pattern in np.vstack([~absent, self.common_patterns]) & self._measured:
                shared &= (observed != pattern).any(axis=1)
            observed = np.where(shared[:, None], np.arange(n_columns) < n_observed[:, None], observed)
        return [group for group in group_by_pattern(np.column_stack([observed, shared])) if group[0].any()]

    def _calibrate(self, key: BoolArray) -> Calibration:
        rows, pattern, shared = np.arange(len(self.nonconformity.labels)), key[:-1], key[-1]
        if not shared:
            return self.calibrator.calibrate(
                self.nonconformity, np.tile(pattern, (len(rows), 1)), rows, self.compared
            )
        compared, labels = (
            self.compared[:: 1 + len(self.compared) // self.most_shared_rows],
            self.nonconformity.labels,
        )
        quota = max(self.most_shared_cells / self.nonconformity.known.size, self.most_shared_rows)
        # Each calibration has a sample of its own, so that their errors cancel.
        is_sampled = private_rng(int(pattern.sum())).random(len(rows)) * np.bincount(labels)[labels] < quota
        rows = np.union1d(rows[is_sampled], compared)
        observed = np.zeros((len(rows), len(pattern)), bool)
        chosen = np.tile(pattern[: self._measured.sum()], (len(rows), 1))
        observed[:, self._measured] = private_rng(6).permuted(chosen, axis=1)
        return self.calibrator.calibrate(self.nonconformity, observed, rows, rows.searchsorted(compared))
