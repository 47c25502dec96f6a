"""Fitting to censored rows: each such cell is drawn from its class, and any family takes it from there."""

from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.seeds import private_rng, sample_by_class
from hullbayes.classifiers.censoring.limits import BELOW, Limits
from hullbayes.classifiers.censoring.simulator import Simulator
from hullbayes.data.dataset import Dataset
from hullbayes.data.rows import Censoring
from hullbayes.data.scales import column_quantiles
from hullbayes.families import TrainingSet
from hullbayes.families.elliptical import fit_moments, next_moments, usual_pooling

_EM_STEPS, _DRAWS, _MOST_ROWS_FITTED = 12, 6, 3000
_CHUNK_CELLS = 300_000
# The logarithm's zero lies this share of the column's low values below zero, so that true zeros can stay.
_SHIFT = 0.1
# EM starts with each censored cell this many standard deviations beyond its limit.
_FIRST_GUESS = 0.5
# With next to no values, the logarithm of an amount has this spread, which counts as about two values.
_USUAL_LOG_SPREAD, _USUAL_SPREAD_WEIGHT = 0.5, 0.7
# No draw is more than this many times beyond its limit, on a logarithmic scale.
_FARTHEST_RATIO = 100.0


def with_censored_drawn(dataset: Dataset) -> tuple[TrainingSet, Limits | None]:
    """The rows as families take them, and their detection limits if they have any."""
    training = TrainingSet.of(dataset)
    if not dataset.rows.censoring:
        return training, None
    limits = Limits.of(dataset.rows)
    if not (censoring := limits.applied(dataset.rows).censoring):
        return training, limits
    numeric = np.flatnonzero(np.equal(training.n_levels, 0) & (training.varies | censoring.sides.any(axis=0)))
    values = training.values.copy()
    values[:, numeric] = _completed(
        training.columns(numeric), Censoring(censoring.sides[:, numeric], censoring.limits[:, numeric])
    )
    cells = censoring.sides != 0, ~np.isnan(training.values)
    counts = np.array([training.class_sums(kind) for kind in cells])
    return replace(training, values=values), replace(limits, counts=counts)


def _completed(training: TrainingSet, censoring: Censoring) -> FloatArray:
    """The values, with a draw in each censored cell. Columns that are never negative are log-normal."""
    sides, limits, observed = censoring.sides, censoring.limits, training.values
    at_limits = np.where(sides, limits, observed)
    is_negative = (at_limits < 0) | (sides == BELOW) & (limits == 0)
    is_amount = ~is_negative.any(axis=0) & (at_limits > 0).any(axis=0)
    shifts = _SHIFT * column_quantiles(np.where(at_limits > 0, at_limits, np.nan), 0.1)

    def on_logs(cells: FloatArray) -> FloatArray:
        return np.log(cells + shifts, out=cells.copy(), where=is_amount)

    drawn = _draw(replace(training, values=on_logs(observed)), Censoring(sides, on_logs(limits)), is_amount)
    amounts = np.exp(np.fmin(drawn, on_logs(limits * _FARTHEST_RATIO) * is_amount)) - shifts
    drawn = np.where(is_amount, np.maximum(amounts, limits / _FARTHEST_RATIO), drawn)
    # A column that is always beyond its limit on one side says nothing, and so must not vary.
    is_silent = np.isnan(observed).all(axis=0) & (sides.min(axis=0) * sides.max(axis=0) >= 0)
    drawn = np.where(is_silent, column_quantiles(drawn, 0.5), drawn)
    # Counts stay whole, and stay above zero unless the limit leaves no room.
    is_whole = (~(at_limits % 1 > 0)).all(axis=0) & (observed == observed).any(axis=0)
    least = np.where(is_amount, np.minimum(limits - 1, 1), -np.inf)
    whole = np.where(sides == BELOW, np.maximum(np.floor(drawn), least), np.ceil(drawn))
    return np.where(sides, np.where(is_whole, whole, drawn), observed)


def _draw(training: TrainingSet, censoring: Censoring, is_logged: BoolArray) -> FloatArray:
    values, labels, rng = training.values.copy(), training.labels, private_rng(8)
    simulator = Simulator.of(_DRAWS, values.shape[1])
    fitted = sample_by_class(np.arange(len(values)), labels, _MOST_ROWS_FITTED)
    sample = training.rows(fitted), Censoring(censoring.sides[fitted], censoring.limits[fitted])
    means, covariances = _fit_classes(*sample, _first_guess(*sample, is_logged), simulator)
    censored = np.flatnonzero(censoring.sides.any(axis=1))
    n_chunks = min(1 + censored.size * values.shape[1] // _CHUNK_CELLS, censored.size)
    for rows in np.array_split(censored, n_chunks):
        part = Censoring(censoring.sides[rows], censoring.limits[rows])
        shifts = rng.random(values[rows].shape)
        draws = simulator.draw(values[rows], part, labels[rows], means, covariances, shifts)
        chosen = (draws.log_weights + rng.gumbel(size=draws.log_weights.shape)).argmax(axis=1)
        values[rows] = draws.values[np.arange(len(rows)), chosen]
    return values


def _first_guess(training: TrainingSet, censoring: Censoring, is_logged: BoolArray) -> TrainingSet:
    """The rows with each censored cell a little beyond its limit.

    EM barely widens a column that is mostly censored, so its mostly censored classes start from a normal law
    whose tail has their share of measured values, and those values' mean distance from the limit.
    """
    values, labels, is_censored = training.values, training.labels, censoring.sides != 0
    at_limits = np.where(is_censored, censoring.limits, values)
    spreads = replace(training, values=at_limits).centres_and_spreads[1]
    n_censored, n_measured = training.class_sums(is_censored), training.class_sums(values == values)
    mostly = (n_censored > n_measured) & (n_censored.sum(axis=0) > n_measured.sum(axis=0))
    depths = _FIRST_GUESS * spreads
    if mostly.any():
        n_censored, n_measured = n_censored * mostly, n_measured * mostly
        overall = (n_measured.sum(axis=0) + 0.5) / ((n_censored + n_measured).sum(axis=0) + 1)
        tails = (n_measured + 1) / (n_censored + n_measured + 1 / overall)
        cuts = ndtri(1 - tails)
        mean_excesses = np.exp(-(cuts**2) / 2) / np.sqrt(2 * np.pi) / tails - cuts
        usual_limits = column_quantiles(censoring.limits, 0.5)
        excesses = np.nansum(np.abs(values - usual_limits) * mostly[labels], axis=0)
        excesses += _USUAL_SPREAD_WEIGHT * np.where(is_logged, _USUAL_LOG_SPREAD, spreads)
        widths = excesses / ((n_measured * mean_excesses).sum(axis=0) + _USUAL_SPREAD_WEIGHT)
        beyond = cuts[labels] - ndtri(private_rng(10).random(values.shape) * (1 - tails[labels]))
        depths = np.where(mostly[labels], widths * beyond, depths)
    return replace(training, values=at_limits + censoring.sides * depths)


def _fit_classes(
    training: TrainingSet, censoring: Censoring, start: TrainingSet, simulator: Simulator
) -> tuple[FloatArray, FloatArray]:
    """Each class's mean and covariance, by Monte Carlo EM."""
    values, labels, rng = training.values, training.labels, private_rng(9)
    pooling, used = usual_pooling(start), start.observes_any.repeat(_DRAWS)
    moments = fit_moments(start, pooling)
    for step in range(_EM_STEPS + 1):
        covariances = moments.covariances(max(pooling, moments.best_pooling()), moments.best_ridge())
        if step < _EM_STEPS:
            draws = simulator.draw(
                values, censoring, labels, moments.means, covariances, rng.random(values.shape)
            )
            stacked, weights = draws.values.reshape(-1, values.shape[1])[used], draws.weights.ravel()[used]
            moments = next_moments(moments, covariances, stacked, labels.repeat(_DRAWS)[used], weights)
    return moments.means, covariances
