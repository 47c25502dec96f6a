"""The rule of Demirdjian and Mojirsheibani as printed: equations (3.5), (4.7) and (4.10)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.classifiers.scoring import Scorer
from hullbayes.data.patterns import PatternCache, group_by_pattern
from hullbayes.errors import InputError, require
from hullbayes.families import TrainingSet
from hullbayes.geometry import Hull
from hullbayes.geometry.body import MESHED_RANK
from hullbayes.geometry.cloud import plainly_nearest
from hullbayes.geometry.vertices import require_feasible
from hullbayes.missing import check_smoothing, choose_bandwidth, kernel_regression
from hullbayes.storable import register, require_shapes

# So few rows with a pattern would not repay building its hulls.
_FEW_ROWS = 8
# In a narrow table, only a large batch repays compiling the search for the nearest hull.
_NARROW_COLUMNS, _LARGE_BATCH = 10, 10_000


class _Regions(NamedTuple):
    """The hull of each class that has suitable rows, and whether those are the pattern's own rows."""

    hulls: dict[int, Hull]
    own: bool


class _Patterns(NamedTuple):
    """The distinct (p, d) masks of observed columns, and each row's position among them."""

    masks: BoolArray
    codes: IntArray

    @classmethod
    def of(cls, observed: BoolArray) -> "_Patterns":
        groups = group_by_pattern(observed)
        masks, codes = np.empty((len(groups), observed.shape[1]), bool), np.empty(len(observed), np.int64)
        for code, (mask, rows) in enumerate(groups):
            masks[code], codes[rows] = mask, code
        return cls(masks, codes)


@register("published-rule")
@dataclass(frozen=True, eq=False)
class PublishedRule(Scorer):
    """Training rows, with 0 where they are not `observed`. Without gaps, only hull vertices are kept.

    `bandwidth` is None when the pattern of gaps is not evidence.
    """

    values: FloatArray
    observed: BoolArray
    labels: IntArray
    n_classes: int
    kernel: str
    bandwidth: float | None

    def __post_init__(self) -> None:
        require_shapes(self, values="rows columns", observed="rows columns", labels="rows")
        require((self.labels >= 0) & (self.labels < self.n_classes), "A row's class does not exist.")
        check_smoothing(self.kernel, self.bandwidth)

    @classmethod
    def fit(cls, training: TrainingSet, kernel: str, bandwidth: float | None, informative_gaps: bool) -> Self:
        """Keep the rows, and choose the bandwidth by leave-one-out error unless it is given."""
        for name, n_levels in zip(training.column_names, training.n_levels, strict=True):
            if n_levels:
                raise InputError(
                    f"The published rule takes numeric columns only, and {name!r} is categorical. "
                    "Leave that column out, or use the calibrated rule."
                )
        training = training.rows(training.observes_any)
        if not training.has_gaps and len(training.labels):
            members = [np.flatnonzero(training.labels == label) for label in np.unique(training.labels)]
            training = training.rows(
                np.concatenate([rows[Hull(training.values[rows]).vertex_indices] for rows in members])
            )
        observed = ~np.isnan(training.values)
        values = np.where(observed, training.values, 0.0)
        for label in range(training.n_classes):  # Hulls are built as patterns are met, too late to refuse.
            require_feasible(values[training.labels == label])
        if not (informative_gaps and training.has_gaps):
            bandwidth = None
        elif bandwidth is None:
            always_observed = training.values[:, observed.all(axis=0)]
            bandwidth = choose_bandwidth(
                always_observed, _Patterns.of(observed).codes, training.labels, kernel
            )
        return cls(
            values, observed, training.labels, training.n_classes, kernel, bandwidth and float(bandwidth)
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.n_classes, self.values.shape[1]

    @property
    def family_weights(self) -> dict[str, float]:
        return {"hull": 1.0}

    def gap_notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        note = "The published rule counts where the gaps lie as evidence, in full."
        return [] if self.bandwidth is None else [note]

    def probabilities(self, values: FloatArray, priors: FloatArray, absent: BoolArray) -> FloatArray:
        """Normalised scores inside the hulls, and all the probability on one class outside them."""
        probabilities = np.tile(priors, (len(values), 1))
        gaps_count = self.bandwidth is not None and not absent.any()
        searches = values.shape[1] > _NARROW_COLUMNS or probabilities.size > _LARGE_BATCH
        for mask, rows in group_by_pattern(~np.isnan(values)):
            if not mask.any():
                continue
            key = np.concatenate([mask, [gaps_count]])
            if searches and len(rows) <= _FEW_ROWS and mask.sum() > MESHED_RANK and not mask.all():
                rows = self._call_plain_rows(values, rows, key, priors, probabilities)
                if not len(rows):
                    continue
            hulls, own = self._regions.get(key, self._find_regions)
            hulls = {label: hull for label, hull in hulls.items() if priors[label] > 0}
            if hulls:
                shares = self._shares(values[rows], mask, _Regions(hulls, own), priors, searches)
                probabilities[rows] = 0.0
                probabilities[rows[:, None], list(hulls)] = shares
        return probabilities

    def _call_plain_rows(
        self,
        values: FloatArray,
        rows: IntArray,
        key: BoolArray,
        priors: FloatArray,
        probabilities: FloatArray,
    ) -> IntArray:
        """Answer the rows that are in one hull at most, without building any, and return the others."""
        members, sizes, _ = self._members(key)
        if not priors.all():
            members, sizes = members[priors[self.labels[members]] > 0], sizes * (priors > 0)
        labels, mask = sizes.nonzero()[0], key[:-1]
        if len(labels) == 1:
            probabilities[rows] = sizes > 0
        if len(labels) <= 1:
            return rows[:0]
        points = self.values.take(members, 0).compress(mask, 1)
        nearest = plainly_nearest(points, sizes[labels], values[rows].compress(mask, 1), priors[labels])
        is_plain = nearest >= 0
        probabilities[rows[is_plain]] = np.arange(self.n_classes) == labels[nearest[is_plain], None]
        return rows[~is_plain]

    def _shares(
        self, values: FloatArray, mask: BoolArray, regions: _Regions, priors: FloatArray, searches: bool
    ) -> FloatArray:
        """The probabilities of the classes that have hulls, for rows that share a pattern."""
        points = np.ascontiguousarray(values[:, mask])
        inside = np.column_stack([hull.contains(points) for hull in regions.hulls.values()])
        n_inside, shares = inside.sum(axis=1), inside.astype(np.float64)

        if (outside := np.flatnonzero(n_inside == 0)).size:
            hulls, weights = list(regions.hulls.values()), priors[list(regions.hulls)]
            shares[outside, _nearest(hulls, points[outside], weights, searches)] = 1.0

        if (contested := np.flatnonzero(n_inside > 1)).size:
            scores = np.full((len(contested), len(regions.hulls)), -np.inf)
            for place, (label, hull) in enumerate(regions.hulls.items()):
                if (held := inside[contested, place]).any():
                    chance = self._chance(values[contested[held]], mask, label) if regions.own else 1.0
                    scores[held, place] = _log_score(priors[label] * np.asarray(chance), hull)
            # Scores that tie at zero or at infinity share the probability, and the first class is called.
            best = scores.max(axis=1, keepdims=True)
            with np.errstate(invalid="ignore"):
                weights = np.where(scores == best, 1.0, np.exp(scores - best)) * inside[contested]
            shares[contested] = weights / weights.sum(axis=1, keepdims=True)
        return shares

    def _chance(self, values: FloatArray, mask: BoolArray, label: int) -> FloatArray:
        """The paper's q for complete rows and 1 - q for the others, with q = 0 where (4.10) is 0/0."""
        masks, always = self._patterns.masks, self._patterns.masks.all(axis=0)
        points, codes = self._by_class[label]
        outcomes = (masks == mask).all(axis=1)[codes]
        if not always.any():
            return np.full(len(values), outcomes.mean())
        chances = kernel_regression(values[:, always], points, outcomes, self.kernel, self.bandwidth or 1.0)
        return np.nan_to_num(chances, nan=0.0 if mask.all() else 1.0)

    @cached_property
    def _regions(self) -> PatternCache[_Regions]:
        return PatternCache(capacity=1024)

    @cached_property
    def _patterns(self) -> _Patterns:
        return _Patterns.of(self.observed)

    @cached_property
    def _by_class(self) -> dict[int, tuple[FloatArray, IntArray]]:
        """Each class's always-observed values, and the codes of its rows' patterns."""
        points, codes = self.values[:, self.observed.all(axis=0)], self._patterns.codes
        return {int(k): (points[self.labels == k], codes[self.labels == k]) for k in np.unique(self.labels)}

    @cached_property
    def _rows_by_pattern(self) -> dict[bytes, IntArray]:
        return {mask.tobytes(): rows for mask, rows in group_by_pattern(self.observed)}

    @cached_property
    def _observed_bits(self) -> NDArray[np.uint8]:
        """For each column, one bit for each row that observes it."""
        return np.packbits(self.observed.T.copy(), axis=1)

    def _members(self, key: BoolArray) -> tuple[IntArray, IntArray, bool]:
        """The rows of a pattern's hulls by class, how many each class has, and whether they are its own.

        `key` is the pattern's mask, then whether gaps count as evidence.
        """
        mask, gaps_count = key[:-1], key[-1]
        rows = self._rows_by_pattern.get(mask.tobytes()) if gaps_count else None
        own = rows is not None
        if rows is None:
            rows = np.unpackbits(np.bitwise_and.reduce(self._observed_bits[mask])).view(bool).nonzero()[0]
        labels = self.labels[rows]
        return rows[labels.argsort(kind="stable")], np.bincount(labels, minlength=self.n_classes), own

    def _find_regions(self, key: BoolArray) -> _Regions:
        rows, sizes, own = self._members(key)
        point_sets = np.split(self.values[np.ix_(rows, key[:-1])], sizes.cumsum()[:-1])
        return _Regions({label: Hull(points) for label, points in enumerate(point_sets) if len(points)}, own)


def _nearest(hulls: list[Hull], points: FloatArray, weights: FloatArray, searches: bool) -> IntArray:
    """For points outside all the hulls, the first hull with the least weight times distance."""
    if len(hulls) == 1:
        return np.zeros(len(points), np.int64)
    nearest = np.full(len(points), -1)
    if searches and points.shape[1] > 2:  # In the plane, distances are too cheap to be worth bounding.
        vertices = [hull.vertices for hull in hulls]
        nearest = plainly_nearest(np.concatenate(vertices), np.array([*map(len, vertices)]), points, weights)
    if (close := np.flatnonzero(nearest < 0)).size:
        distances = np.column_stack([hull.distance(points[close]) for hull in hulls])
        nearest[close] = (distances * weights).argmin(axis=1)
    return nearest


def _log_score(weights: FloatArray, hull: Hull) -> FloatArray:
    """The logarithm of weight / volume. A flat hull has no volume."""
    if hull.rank < hull.dimension:
        return np.where(weights > 0, np.inf, -np.inf)
    with np.errstate(divide="ignore"):
        return np.log(weights) - hull.log_volume
