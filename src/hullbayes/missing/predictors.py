"""What a gap may depend on besides the class: the always-observed values and the earlier gaps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import chdtrc

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.errors import require
from hullbayes.missing.kernels import KERNELS, check_smoothing
from hullbayes.storable import register, require_shapes

#: A few stray gaps do not stop a column from counting as always observed.
STRAY_GAP_RATE = 0.03
#: Standardised values are clipped here, so that a mistyped one has little pull.
FARTHEST = 4.0
N_LANDMARKS = 10
#: The standard deviations between a normal law's 5th and 95th percentiles.
CENTRAL_WIDTH = 3.3
#: A kernel of bounded support must be this much wider than a Gaussian one to smooth as much.
BOUNDED_WIDENING = 2.5
SCREENING_LEVEL = 0.1
#: Each regression costs the square of its drivers, and a wide table has hundreds of regressions.
MOST_DRIVERS = 32


@register("gap-drivers")
@dataclass(frozen=True, eq=False)
class Drivers:
    """The always-observed columns, standardised, and kernel weights around a few landmark rows."""

    columns: IntArray
    centres: FloatArray
    scales: FloatArray
    landmarks: FloatArray
    kernel: str
    bandwidth: float
    farthest: float = FARTHEST

    def __post_init__(self) -> None:
        require_shapes(
            self, columns="drivers", centres="drivers", scales="drivers", landmarks="marks drivers"
        )
        require((self.scales > 0).all() and self.farthest > 0, "The drivers' scales must be positive.")
        check_smoothing(self.kernel, self.bandwidth)
        require(1e-100 <= self.bandwidth <= 1e100, "The bandwidth is out of range.")

    @classmethod
    def fit(cls, values: FloatArray, kernel: str, bandwidth: float | None, curved: bool) -> Self:
        """Find the columns and their scales, and place landmarks if `curved`."""
        columns = np.flatnonzero(np.isnan(values).mean(axis=0) <= STRAY_GAP_RATE)
        ordered = np.sort(values[:, columns], axis=0)  # Gaps sort last, beyond these quantiles.
        low, centres, high = ordered[(np.array([0.05, 0.5, 0.95]) * (len(values) - 1)).astype(int)]
        varied = high > low
        columns, centres, scales = columns[varied], centres[varied], (high - low)[varied] / CENTRAL_WIDTH
        landmarks, spacing = np.empty((0, len(columns))), 1.0
        if curved and len(columns):
            landmarks, spacing = _place_landmarks(_standardise(values[:, columns], centres, scales, FARTHEST))
        reach = spacing if kernel == "gaussian" else BOUNDED_WIDENING * spacing
        return cls(columns, centres, scales, landmarks, kernel, float(bandwidth or reach))

    def strongest(self, values: FloatArray, outcomes: BoolArray) -> Self:
        """If the drivers are too many, those most correlated with any of the (r, n) gaps, without curves."""
        if len(self.columns) <= MOST_DRIVERS:
            return self
        standard = self.terms(values)[:, : len(self.columns)]
        strengths = np.abs(_unit_columns(outcomes.T).T @ _unit_columns(standard)).max(axis=0)
        kept = np.sort(np.argsort(-strengths.round(9), kind="stable")[:MOST_DRIVERS])
        columns, centres, scales = self.columns[kept], self.centres[kept], self.scales[kept]
        return replace(
            self, columns=columns, centres=centres, scales=scales, landmarks=self.landmarks[:0, kept]
        )

    @property
    def n_terms(self) -> int:
        """The number of columns that `terms` returns."""
        return len(self.columns) + len(self.landmarks)

    def terms(self, values: FloatArray) -> FloatArray:
        """Each row's standardised values, then its weight at each landmark."""
        standard = _standardise(values[:, self.columns], self.centres, self.scales, self.farthest)
        if not len(self.landmarks):
            return standard
        squared = cdist(standard, self.landmarks, "sqeuclidean") / self.bandwidth / self.bandwidth
        return np.hstack([standard, KERNELS[self.kernel](squared)])


def earlier_gap_terms(surplus: FloatArray, columns: IntArray, partners: IntArray) -> FloatArray:
    """For each of `columns`, its partner's gap and the scaled count of gaps to its left: (columns, n, 2).

    `surplus` is (n, d): 1 for a gap and 0 for a value, less the column's rate of gaps.
    """
    to_the_left = np.arange(surplus.shape[1]) < columns[:, None]
    counts = (to_the_left / np.sqrt(np.maximum(columns, 1))[:, None]) @ surplus.T
    return np.stack([surplus.T[partners] * (partners < columns)[:, None], counts], axis=-1)


def closest_partners(gaps: BoolArray) -> tuple[IntArray, FloatArray]:
    """For each column, the one to its left whose gaps go most closely with its own, and the correlation."""
    surplus = _unit_columns(gaps)
    correlations = np.tril(np.abs(surplus.T @ surplus), -1)
    return correlations.argmax(axis=1), correlations.max(axis=1)


def hints_at_class(outcomes: BoolArray, terms: FloatArray, labels: IntArray, n_classes: int) -> bool:
    """A quick screen: false if the (r, n) gaps look unrelated both to the class and to the terms."""
    rates = outcomes.mean(axis=1, keepdims=True)
    surplus = (outcomes - rates) / np.sqrt(rates * (1 - rates))
    terms, scores = np.column_stack([np.ones(len(labels)), terms]), []
    for label in np.flatnonzero(np.bincount(labels, minlength=n_classes)):
        members = terms[labels == label]
        members[:, 1:] -= members[:, 1:].mean(axis=0)
        scores.append((surplus[:, labels == label] @ members) ** 2 / ((members**2).sum(axis=0) + 1e-9))
    squared = np.array(scores)
    together = chdtrc(max(len(squared) - 1, 1) * len(outcomes), squared[..., 0].sum())
    return bool(min(together, chdtrc(1, squared.max()) * squared.size) < SCREENING_LEVEL)


def _unit_columns(cells: FloatArray | BoolArray) -> FloatArray:
    """Columns centred and scaled so that their products are correlations."""
    centred = cells - cells.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-12)


def _standardise(values: FloatArray, centres: FloatArray, scales: FloatArray, farthest: float) -> FloatArray:
    standard = np.clip((values - centres) / scales, -farthest, farthest)
    standard[np.isnan(standard)] = 0
    return standard


def _place_landmarks(standard: FloatArray) -> tuple[FloatArray, float]:
    """Rows spread over the bulk of the data, each the farthest from those before, and their spacing."""
    lengths = np.linalg.norm(standard, axis=1).round(9)  # Rounding keeps ties tied in any units.
    bulk = standard[lengths <= np.quantile(lengths, 0.9)]
    chosen, nearest = [0], np.full(len(bulk), np.inf)
    for _ in range(N_LANDMARKS):
        nearest = np.minimum(nearest, np.linalg.norm(bulk - bulk[chosen[-1]], axis=1).round(9))
        chosen.append(int(nearest.argmax()))
    return np.unique(bulk[chosen[:-1]], axis=0), max(1.3 * float(nearest.max()), 0.25)
