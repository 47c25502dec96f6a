"""The expected gain from measuring each of a row's gaps.

Plausible values are drawn for each gap, class by class, and the model is asked what it would then say.
Each answer is scored against the class that the value was drawn from, so a column gains only as much
as this model can make of it.
"""

from weakref import WeakKeyDictionary

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes.classifiers.rule import Rule
from hullbayes.data.patterns import group_by_pattern
from hullbayes.data.rows import Rows
from hullbayes.families import Gaussian, TrainingSet

_DRAWS = 20
_MOST_DONORS, _FEWEST_NEIGHBOURS = 300, 12
#: A regression that explains less of a column's variance than this is left to the choice of neighbours.
_LEAST_EXPLAINED = 0.3
#: A value that more than this share of a class has is lent as it is.
_TIED_SHARE = 0.25
#: A differing category counts as this squared distance.
_MISMATCH = 4.0
#: The model is asked about this many of a row's numeric gaps. A normal approximation chooses them.
_SHORTLIST = 6
_CHUNK_CELLS = 30_000
_NEGLIGIBLE_GAIN = 1e-9

# Kept beside the rule and not in it, because predicting must leave an estimator unchanged.
_DONORS: "WeakKeyDictionary[Rule, _Donors]" = WeakKeyDictionary()


def expected_gains(rule: Rule, rows: Rows) -> FloatArray:
    """The (n, d) expected fall in the cost-weighted Brier score; NaN where the value is known."""
    if rule not in _DONORS:
        _DONORS[rule] = _Donors(rule)
    chunk_rows = max(1, _CHUNK_CELLS // (rows.values.shape[1] + len(rule.classes)))
    gains = np.vstack(map_chunks(lambda chunk: _gains(rule, rows[chunk]), len(rows), chunk_rows))
    # A column that would only mislead gains nothing. Rounding the corner keeps such columns in order.
    shortfall = _NEGLIGIBLE_GAIN**2 / (np.hypot(gains, _NEGLIGIBLE_GAIN) + np.abs(gains))
    return np.maximum(gains, 0) + shortfall


def _gains(rule: Rule, rows: Rows) -> FloatArray:
    donors, now = _DONORS[rule], rule.probabilities(rows)
    labels, quantiles, weights = _deal_classes(now)
    draws, means, spreads = donors.draw(rows.values, labels, quantiles)
    is_gap = ~rows.measured

    def mean_loss(probabilities: FloatArray, chosen: IntArray | slice) -> FloatArray:
        return (weights[chosen] * _loss(probabilities, labels[chosen], rule.costs)).sum(axis=-1)

    every_row = slice(None)
    before = mean_loss(now[:, None].repeat(_DRAWS, axis=1), every_row)
    gains, asked = np.full(is_gap.shape, np.nan), is_gap.copy()
    if (crowded := (is_gap & donors.is_numeric).sum(axis=1) > _SHORTLIST).any():
        for column in np.flatnonzero(is_gap.any(axis=0) & donors.is_numeric):
            after = _normal_update(now, draws[..., column], means[..., column], spreads[..., column])
            gains[:, column] = np.where(is_gap[:, column], before - mean_loss(after, every_row), np.nan)
        ranks = (-gains[crowded]).argsort(axis=1).argsort(axis=1)
        asked[crowded] &= (ranks < _SHORTLIST) | ~donors.is_numeric

    # An absent column stops being absent once measured, so each needs a call of its own.
    single = np.eye(len(rows.absent), dtype=bool)
    for measured in [~rows.absent, *single[rows.absent]]:
        chosen, columns = np.nonzero(asked & measured)
        if len(chosen):
            copies = rows[chosen.repeat(_DRAWS)]
            copies.values[np.arange(len(copies)), columns.repeat(_DRAWS)] = draws[chosen, :, columns].ravel()
            after = rule.probabilities(Rows(copies.values, rows.absent & ~measured, copies.censoring))
            after = after.reshape(len(chosen), _DRAWS, -1)
            gains[chosen, columns] = before[chosen] - mean_loss(after, chosen)
    # An approximate gain may not outrank one that the model was asked about.
    least_asked = np.where(asked & donors.is_numeric, gains, np.inf).min(axis=1, keepdims=True)
    return np.where(asked, gains, np.minimum(gains, least_asked))


def _deal_classes(probabilities: FloatArray) -> tuple[IntArray, FloatArray, FloatArray]:
    """The class, the quantile within it, and the weight of each row's draws.

    Mistakes lie in unlikely classes and in the tails, so both get more than their share of the draws.
    """
    edges = np.sqrt(probabilities).cumsum(axis=1)
    positions = (np.arange(_DRAWS) + 0.5) / _DRAWS * edges[:, -1:]
    labels = (edges[:, None] < positions[..., None]).sum(axis=2)
    same_class = labels[:, None] == labels[..., None]
    places = np.tril(same_class).sum(axis=2) - np.array([1, 0.5, 0])[:, None, None]
    below, quantiles, above = (1 - np.cos(np.pi * places / same_class.sum(axis=2))) / 2
    weights = np.take_along_axis(probabilities, labels, 1) * (above - below)
    return labels, quantiles, weights / weights.sum(axis=1, keepdims=True)


def _loss(probabilities: FloatArray, labels: IntArray, costs: FloatArray) -> FloatArray:
    """The loss of (n, m, K) probabilities, in which each confusion counts by its cost.

    It is the mean of the Brier score and of the score that the probabilities themselves expect, which
    has half the noise. The cost of the call would be no guide: it is flat wherever one measurement cannot
    change the call.
    """
    regrets = costs - np.diag(costs)[:, None]
    stakes = regrets.sum(axis=1) / max(len(costs) - 1, 1) + 1e-300
    relative = regrets / stakes[:, None]
    # Tilting by the stakes moves the score's steepest part to where the call changes.
    tilted = probabilities * stakes + 1e-300
    tilted /= tilted.sum(axis=-1, keepdims=True)
    exposure = tilted @ (relative + relative.T)
    own = np.take_along_axis(exposure, labels[..., None], -1)[..., 0]
    return stakes[labels] * own / 2


def _normal_update(now: FloatArray, draws: FloatArray, means: FloatArray, spreads: FloatArray) -> FloatArray:
    """The (n, m, K) probabilities after each draw, were it normal in each class."""
    z = (draws[..., None] - means[:, None]) / spreads[:, None]
    joint = np.nan_to_num(np.exp(-(z**2) / 2) / spreads[:, None]) * now[:, None]
    joint += 1e-100 * now[:, None]
    return joint / joint.sum(axis=2, keepdims=True)


class _Donors:
    """Training rows that lend their values, each moved along its class's regression to suit the row."""

    def __init__(self, rule: Rule) -> None:
        values, labels, n_classes = rule.reference.values, rule.reference.labels, len(rule.classes)
        self.is_numeric = np.equal(rule.schema.n_levels, 0)
        self._lowest, self._highest = np.fmin.reduce(values), np.fmax.reduce(values)
        self._is_whole = ~(values % 1 > 0).any(axis=0)
        own = [values[labels == label] for label in range(n_classes)]
        self._by_class = [rows[:: 1 + len(rows) // _MOST_DONORS] for rows in own]
        self._is_tied = [_tied(rows) for rows in self._by_class]
        if self.is_numeric.any():
            self._normal = Gaussian().fit(TrainingSet(values[:, self.is_numeric].copy(), labels, n_classes))

    def draw(
        self, values: FloatArray, labels: IntArray, quantiles: FloatArray
    ) -> tuple[FloatArray, FloatArray, FloatArray]:
        """The (n, m, d) values of the gaps in the `labels` classes, and their (n, K, d) means and spreads."""
        draws = np.full((*labels.shape, values.shape[1]), np.nan)
        means, spreads = np.full((2, len(values), len(self._by_class), values.shape[1]), np.nan)
        for observed, group in group_by_pattern(~np.isnan(values)):
            gaps = np.flatnonzero(~observed)
            for label in np.unique(labels[group]) if gaps.size else ():
                if not len(self._by_class[label]):
                    continue
                rows = group[(labels[group] == label).any(axis=1)]
                lent = np.sort(self._lend(values[rows], observed, label), axis=1)
                counts = (lent == lent).sum(axis=1)
                among, slots = np.nonzero(labels[rows] == label)
                ranks = (quantiles[rows[among], slots, None] * counts[among]).astype(np.int64)
                drawn = lent[among[:, None], ranks, np.arange(gaps.size)]
                draws[rows[among, None], slots[:, None], gaps] = drawn
                mean = np.nansum(lent, axis=1) / np.where(counts > 0, counts, np.nan)
                means[rows[:, None], label, gaps] = mean
                spreads[rows[:, None], label, gaps] = np.sqrt(
                    np.nansum((lent - mean[:, None]) ** 2, axis=1) / np.maximum(counts, 1)
                )
        # Some families take only counts, or only positive values.
        draws = np.where(self._is_whole, draws.round(), draws).clip(self._lowest, self._highest)
        return draws, means, spreads + 1e-3 * (self._highest - self._lowest) + 1e-100

    def _lend(self, values: FloatArray, observed: BoolArray, label: int) -> FloatArray:
        """The (n, neighbours, gaps) values of the nearest third of the class."""
        donors, numeric = self._by_class[label], self.is_numeric
        distances = np.zeros((len(values), len(donors)))
        for column in np.flatnonzero(observed & ~numeric):
            distances += _MISMATCH * (values[:, column, None] != donors[:, column])
        residuals, expected = donors[:, ~observed], np.zeros((len(values), 1, (~observed).sum()))
        if (known := observed[numeric]).any():
            covariance, mean = self._normal.covariances[label], self._normal.means[label][known]
            whitening = np.linalg.inv(np.linalg.cholesky(covariance[known][:, known])).T
            slopes = whitening.T @ covariance[known][:, ~known]
            slopes *= (slopes**2).sum(axis=0) > _LEAST_EXPLAINED * np.diag(covariance)[~known]
            ours = (values[:, observed & numeric] - mean) @ whitening
            theirs = np.nan_to_num(donors[:, observed & numeric] - mean) @ whitening
            distances += (theirs**2).sum(axis=1) - 2 * ours @ theirs.T
            residuals[:, numeric[~observed]] -= theirs @ slopes
            expected[:, 0, numeric[~observed]] = ours @ slopes
        n_neighbours = max(_FEWEST_NEIGHBOURS, len(donors) // 3)
        nearest = distances.argsort(axis=1, kind="stable")[:, :n_neighbours]
        is_tied, unmoved = (cells[:, ~observed][nearest] for cells in (self._is_tied[label], donors))
        return np.where(is_tied, unmoved, expected + residuals[nearest])


def _tied(rows: FloatArray) -> BoolArray:
    """The cells whose value a good part of the class shares, such as zeros. Moving one would unmake it."""
    counts = np.empty(rows.shape)
    for column, cells in enumerate(rows.T):
        _, codes, totals = np.unique(cells, return_inverse=True, return_counts=True)
        counts[:, column] = totals[codes]
    return counts > max(_TIED_SHARE * len(rows), 2)
