"""Means and shares over tested rows, with 95% intervals that allow for weights and repeated subjects."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtrit

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.results import Estimate, Interval, Score, Share

TAIL = 0.025
Z = float(ndtri(1 - TAIL))
UNKNOWN = Interval(np.nan, np.nan, np.nan)
_EVERY_ROW = slice(None)
_QUANTILES = (np.arange(200) + 0.5) / 200
# Cross-validated rows are not independent, because each helped to fit the others' model. These factors on
# the variance restore the coverage in benchmarks/inspection.py.
_WIDENING = {"share": 1.25, "area": 1.5, "calibration": 2.5}


@dataclass(frozen=True, eq=False)
class Sample:
    """Tested rows, weighted so that their classes have the shares `priors`."""

    labels: IntArray
    priors: FloatArray
    subjects: IntArray | None = None
    cross_validated: bool = False

    def widening(self, figure: str) -> float:
        """The factor on the variance of a "share", an "area" or a figure of "calibration"."""
        return _WIDENING[figure] if self.cross_validated else 1.0

    @cached_property
    def counts(self) -> IntArray:
        return np.bincount(self.labels, minlength=len(self.priors))

    @cached_property
    def weights(self) -> FloatArray:
        """Each row's weight. They sum to 1, and none is 0, so that every class's own figures exist."""
        weights = (self.priors / np.maximum(self.counts, 1))[self.labels] + 1e-100
        return weights / weights.sum()

    @cached_property
    def shares(self) -> FloatArray:
        """The priors, among the classes that have rows."""
        present = (self.priors + 1e-100) * (self.counts > 0)
        return present / present.sum()

    @property
    def is_weighted(self) -> bool:
        """Whether the priors differ from the rows' own shares."""
        return not np.allclose(self.shares, self.counts / len(self.labels))

    def by_subject(self, terms: FloatArray, rows: Any = _EVERY_ROW) -> FloatArray:
        """The sum of each subject's terms, given those of these rows."""
        if self.subjects is None:
            return terms
        subjects = self.subjects[rows]
        return np.bincount(subjects, terms).astype(np.float64)[np.bincount(subjects) > 0]

    def mean(self, losses: FloatArray, rows: Any = _EVERY_ROW) -> Estimate:
        """The mean loss of these rows, given every row's."""
        weights = self.weights[rows] / self.weights[rows].sum()
        mean = weights @ losses[rows]
        influence = self.by_subject(weights * (losses[rows] - mean), rows)
        n = len(influence)
        return Estimate(Score(mean), float(np.sqrt(influence @ influence * n / (n - 1))) if n > 1 else np.nan)

    def trials(self, hits: BoolArray, rows: Any = _EVERY_ROW) -> tuple[float, float]:
        """The share of hits in these rows, and the independent trials it is worth (Korn and Graubard)."""
        weights, hits = self.weights[rows], hits[rows]
        if not len(hits):
            return np.nan, 0.0
        weights = weights / weights.sum()
        share = 1.0 if hits.all() else min(float(weights @ hits), 1.0)
        totals, influence = self.by_subject(weights, rows), self.by_subject(weights * (hits - share), rows)
        n_subjects = 1 / float(totals @ totals)
        if len(totals) == 1 or influence @ influence < 1e-20:
            return share, n_subjects / self.widening("share")
        n_effective = min(share * (1 - share) / (influence @ influence), 1 / (weights @ weights))
        if len(totals) < len(weights):  # Few subjects measure their own variance poorly.
            n_effective *= (Z / stdtrit(len(totals) - 1, 1 - TAIL)) ** 2
            n_effective = max(n_effective, n_subjects)
        return share, float(n_effective) / self.widening("share")

    def share(self, hits: BoolArray, rows: Any = _EVERY_ROW) -> Interval:
        """The share of hits in these rows, with Clopper and Pearson's interval."""
        share, n_trials = self.trials(hits, rows)
        return Interval(Share(share), *map(float, share_bounds(share, n_trials))) if n_trials else UNKNOWN

    def predictive_value(self, called: BoolArray, truth: BoolArray) -> Interval:
        """How often the rows that are `called` something have it for their `truth`, at the priors."""
        if truth.all() or not truth.any() or not called.any():
            return UNKNOWN
        direct = self.share(truth, called)
        if not self.is_weighted:
            return direct
        # Meld the two rates' exact intervals (Fay, Proschan and Brittain), which copes with a rate of 0.
        prevalence = self.weights @ truth
        right, wrong = (share_bounds(*self.trials(called, side), _QUANTILES) for side in (truth, ~truth))
        ends = []
        for true_rates, false_rates, level in (right[0], wrong[1], TAIL), (right[1], wrong[0], 1 - TAIL):
            hits, false_alarms = prevalence * true_rates, (1 - prevalence) * false_rates[:, None]
            ends.append(float(np.quantile(hits / (hits + false_alarms + 1e-300), level)))
        return Interval(direct.value, *ends)

    def auc(self, scores: FloatArray, chosen: IntArray) -> Interval:
        """The mean area under the ROC curve of each chosen class against the rest. Ties count as half.

        The interval is DeLong's, on the logit scale.
        """
        areas, influence = [], np.zeros(len(scores))
        for label in chosen:
            is_case, ranks = self.labels == label, np.unique(scores[:, label], return_inverse=True)[1]
            if is_case.all() or not is_case.any():
                return UNKNOWN
            for side, order in (is_case, ranks), (~is_case, ranks.max() - ranks):
                others = np.bincount(order, self.weights * ~side) / (self.weights @ ~side)
                placements = (others.cumsum() - others / 2)[order[side]]
                weights, n = self.weights[side] / (self.weights @ side), side.sum()
                area = weights @ placements
                influence[side] += weights * (placements - area) * np.sqrt(n / max(n - 1, 1))
            areas.append(area)
        area, terms = float(np.clip(np.mean(areas), 0, 1)), self.by_subject(influence / len(chosen))
        if (se := np.sqrt(terms @ terms * self.widening("area"))) < 1e-9:
            # The sample shows no variance. A share of the smaller side's subjects has more than an area can.
            sides = [self.labels == label for label in np.flatnonzero(self.counts)]
            n_trials = min(self.trials(side, side)[1] for side in sides)
            area = round(area, 12)
            return Interval(Score(area), *map(float, share_bounds(area, n_trials)))
        margin = stdtrit(max(len(terms) - 2, 1), 1 - TAIL) * se / (area * (1 - area))
        return Interval(Score(area), *expit(logit(area) + margin * np.array([-1, 1])).tolist())


def share_bounds(share: Any, n_trials: Any, tail: Any = TAIL) -> tuple[FloatArray, FloatArray]:
    """Clopper and Pearson's bounds, each of which is wrong with a chance of at most `tail`."""
    hits, misses = share * n_trials, (1 - share) * n_trials
    return (
        np.where(hits > 1e-9, betaincinv(hits, misses + 1, tail), 0.0),
        np.where(misses > 1e-9, betaincinv(hits + 1, misses, 1 - tail), 1.0),
    )
