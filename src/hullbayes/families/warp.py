"""Monotone changes of scale that make skewed columns more bell-shaped. Both ignore units and offsets."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import kernel, kernel_input, map_chunks
from hullbayes._support.lazy import cached_property
from hullbayes.data.scales import column_quantiles
from hullbayes.errors import require
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register

# Where the logarithm's zero may lie beyond the data, in widths of the data. The last is a straight line.
_SHIFTS = np.array([0.02, 0.06, 0.2, 0.6, 2.0, 1000.0])
_LOG_KNOTS = np.linspace(0, 1, 24)
_OUTER_KNOTS = np.array([1.5, 2.5, 5.0])
_SCORE_LEVELS = ndtr(np.linspace(-2.2, 2.2, 12))
# A power of two, so that whole numbers come through exactly.
_CODE_KNOTS = np.array([0.0, 2.0**20])
_BORROWED_ROWS = 10
_CHUNK_ROWS = 50_000


@register("warp")
@dataclass(frozen=True, eq=False)
class Warp:
    """For each column, a piecewise linear map through its `knots` and their `images`, level beyond them."""

    knots: tuple[FloatArray, ...]
    images: tuple[FloatArray, ...]

    def __post_init__(self) -> None:
        shapes = [knots.shape for knots in self.knots]
        require(shapes == [images.shape for images in self.images], "A warp needs an image for each knot.")
        require(all(len(shape) == 1 and shape[0] > 1 for shape in set(shapes)), "A warp is malformed.")
        require(np.isfinite(np.concatenate([[0.0], *self.knots, *self.images])), "A warp must be finite.")

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of columns that it takes and gives."""
        return len(self.knots), len(self.knots)

    def of_columns(self, positions: IntArray) -> "Warp":
        """The warp of the columns at these positions. Position -1 is a column of codes, left as it is."""
        knots, images = (*self.knots, _CODE_KNOTS), (*self.images, _CODE_KNOTS)
        return Warp(tuple(knots[place] for place in positions), tuple(images[place] for place in positions))

    def __call__(self, values: FloatArray) -> FloatArray:
        require(values.shape[1] == len(self.knots), "The rows and the model differ in their columns.")
        warped = np.empty(values.shape)
        map_chunks(
            lambda rows: _interpolate(kernel_input(values[rows]), *self._tables, warped[rows]),
            len(values),
            _CHUNK_ROWS,
        )
        return warped

    @cached_property
    def _tables(self) -> tuple[FloatArray, FloatArray]:
        """The knots and images, each column's padded to one length with a level stretch to infinity."""
        counts = np.array([len(own) for own in self.knots])[:, None]
        steps = np.arange(counts.max() + 1)
        places = counts.cumsum(axis=0) - counts + np.minimum(steps, counts - 1)
        knots, images = (np.concatenate(part, dtype=np.float64)[places] for part in (self.knots, self.images))
        return np.where(steps < counts, knots, np.inf), images


@kernel
def _interpolate(values: FloatArray, knots: FloatArray, images: FloatArray, warped: FloatArray) -> None:
    """`np.interp` on each column. Counting the knots below a value is several times faster than bisection."""
    for row in range(values.shape[0]):
        for column in range(values.shape[1]):
            value, n_below = values[row, column], 0
            value = knots[column, 0] if value < knots[column, 0] else value
            for knot in range(knots.shape[1] - 1):
                n_below += knots[column, knot] <= value
            n_below += n_below == 0  # A gap.
            left, right = np.uint64(n_below - 1), np.uint64(n_below)
            start, low = knots[column, left], images[column, left]
            share = (value - start) / (knots[column, right] - start)
            warped[row, column] = low + share * (images[column, right] - low)


def shifted_logs(training: TrainingSet) -> Warp:
    """For each varying column, the shifted logarithm, of either sign, that makes the classes most normal."""
    values = training.values
    low, first_decile, last_decile, high = column_quantiles(values, np.array([[0.01], [0.1], [0.9], [0.99]]))
    # Mistyped values may outnumber the hundredth that is trimmed.
    reach = np.where(last_decile > first_decile, 8 * (last_decile - first_decile), np.inf)
    low, high = np.maximum(low, first_decile - reach), np.minimum(high, last_decile + reach)
    tied = ~(high > low)
    low, high = np.where(tied, np.fmin.reduce(values), low), np.where(tied, np.fmax.reduce(values), high)
    observed = ~np.isnan(values)
    rising = np.clip((values - low) / (high - low), 0, 1)
    counts, likelihoods = training.class_sums(observed), []
    for distances in (np.where(observed, rising, 0), np.where(observed, 1 - rising, 0)):
        for shift in _SHIFTS:
            logs = np.log(1 + distances / shift)
            sums, squares = training.class_sums(logs), training.class_sums(logs**2)
            scatters = np.maximum(squares - sums**2 / np.maximum(counts, 1), 0)
            pooled = (scatters + 1e-9 * squares).sum(axis=0) / counts.sum(axis=0)
            variances = (scatters + _BORROWED_ROWS * pooled) / (counts + _BORROWED_ROWS)
            likelihoods.append(-sums.sum(axis=0) - (counts * np.log(variances * shift**2)).sum(axis=0) / 2)

    falling, best = np.divmod(np.argmax(np.round(likelihoods, 4), axis=0)[:, None], len(_SHIFTS))
    shifts = _SHIFTS[best]
    widths = np.log1p(1 / shifts)
    logs = np.hstack([_LOG_KNOTS * widths, np.log1p(_OUTER_KNOTS / shifts)])
    # Before the data begin, the curve continues along its tangent.
    spans = shifts * np.hstack([-widths, np.expm1(logs)]) * (high - low)[:, None]
    images = np.hstack([-widths, logs]) / widths
    knots = np.where(falling, high[:, None] - spans[:, ::-1], low[:, None] + spans)
    return Warp(tuple(knots), tuple(np.where(falling, -images[:, ::-1], images)))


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
