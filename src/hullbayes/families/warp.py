"""Monotone changes of scale that make skewed columns more bell-shaped. Both ignore units and offsets."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from hullbayes.arrays import FloatArray
from hullbayes.compiled import map_chunks
from hullbayes.families.base import TrainingSet, column_quantiles
from hullbayes.storable import register, require

# Where the logarithm's zero may lie beyond the data, in widths of the data. The last is a straight line.
_SHIFTS = np.array([0.02, 0.06, 0.2, 0.6, 2.0, 1000.0])
_LOG_KNOTS = np.linspace(0, 1, 24)
_SCORE_LEVELS = ndtr(np.linspace(-2.2, 2.2, 12))
_BORROWED_ROWS = 10
_CHUNK_ROWS = 50_000


@register("warp")
@dataclass(frozen=True, eq=False)
class Warp:
    """For each column, a piecewise linear map through its `knots` and their `images`, level beyond them."""

    knots: tuple[FloatArray, ...]
    images: tuple[FloatArray, ...]

    def __post_init__(self) -> None:
        require(len(self.knots) == len(self.images), "A warp needs images for each column's knots.")
        for knots, images in zip(self.knots, self.images, strict=True):
            require(
                knots.ndim == 1 and knots.size > 1 and knots.shape == images.shape, "A warp is malformed."
            )
        require(np.isfinite(np.concatenate([[0.0], *self.knots, *self.images])), "A warp must be finite.")

    def __call__(self, values: FloatArray) -> FloatArray:
        return np.concatenate(map_chunks(lambda rows: self._apply(values[rows]), len(values), _CHUNK_ROWS))

    def _apply(self, values: FloatArray) -> FloatArray:
        warped = np.empty(values.shape)
        for column, (knots, images) in enumerate(zip(self.knots, self.images, strict=True)):
            warped[:, column] = np.interp(values[:, column], knots, images)
        return warped


def shifted_logs(training: TrainingSet) -> Warp:
    """For each varying column, the shifted logarithm, of either sign, that makes the classes most normal."""
    values = training.values
    low, first_decile, last_decile, high = column_quantiles(values, np.array([[0.01], [0.1], [0.9], [0.99]]))
    # Mistyped values may outnumber the hundredth that is trimmed.
    reach = np.where(last_decile > first_decile, 8 * (last_decile - first_decile), np.inf)
    low, high = np.maximum(low, first_decile - reach), np.minimum(high, last_decile + reach)
    tied = ~(high > low)
    low, high = np.where(tied, np.fmin.reduce(values), low), np.where(tied, np.fmax.reduce(values), high)
    rising = np.clip((values - low) / (high - low), 0, 1)
    observed = ~np.isnan(values)
    members = (training.labels == np.arange(training.n_classes)[:, None]).astype(np.float64)
    counts = members @ observed
    options = [(sign, shift) for sign in (1, -1) for shift in _SHIFTS]
    likelihoods = []
    for sign, shift in options:
        logs = np.log(1 + np.where(observed, rising if sign > 0 else 1 - rising, 0) / shift)
        scatters = np.maximum(members @ logs**2 - (members @ logs) ** 2 / np.maximum(counts, 1), 0)
        pooled = (scatters.sum(axis=0) + 1e-9 * (logs**2).sum(axis=0)) / counts.sum(axis=0)
        variances = (scatters + _BORROWED_ROWS * pooled) / (counts + _BORROWED_ROWS)
        likelihoods.append(-logs.sum(axis=0) - (counts * np.log(variances * shift**2)).sum(axis=0) / 2)

    knots, images = [], []
    for column, best in enumerate(np.argmax(np.round(likelihoods, 4), axis=0)):
        sign, shift = options[best]
        width = np.log1p(1 / shift)
        logs = np.concatenate([_LOG_KNOTS * width, np.log1p(np.array([1.5, 2.5, 5.0]) / shift)])
        # Before the data begin, the curve continues along its tangent.
        spans, logs = shift * np.append(-width, np.expm1(logs)), np.append(-width, logs)
        start = low[column] if sign > 0 else high[column]
        knots.append((start + sign * spans * (high[column] - low[column]))[::sign].copy())
        images.append((sign * logs / width)[::sign].copy())
    return Warp(tuple(knots), tuple(images))


def normal_scores(training: TrainingSet) -> Warp:
    """For each varying column, a map from its quantiles over all classes to those of a normal."""
    knots, images = [], []
    for column in np.sort(training.values, axis=0).T:
        ordered = column[column == column]
        quantiles = np.unique(ordered[np.round(_SCORE_LEVELS * (len(ordered) - 1)).astype(np.int64)])
        if len(quantiles) == 1:
            quantiles = ordered[[0, -1]]
        ranks = (ordered.searchsorted(quantiles) + ordered.searchsorted(quantiles, "right") + 1) / 2
        scores, width = ndtri(ranks / (len(ordered) + 1)), quantiles[-1] - quantiles[0]
        knots.append(np.concatenate([[quantiles[0] - width], quantiles, [quantiles[-1] + width]]))
        images.append(np.concatenate([[scores[0] - 2], scores, [scores[-1] + 2]]))
    return Warp(tuple(knots), tuple(images))
