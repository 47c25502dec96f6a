"""Volume and uniform draws for bodies whose facets are out of reach.

The volume is the mean, over directions, of the volume of the ball that reaches as far as the ray does.
Where those volumes are similar, random rays are enough. Where a few long rays hold most of the volume,
billiard balls find them.
"""

from collections.abc import Callable
from math import ceil, exp, log

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.compiled import map_chunks
from hullbayes.geometry.ball import random_directions
from hullbayes.geometry.billiards import BilliardTable
from hullbayes.geometry.star import Star

MOST_SECONDS = 3.5  # The nominal time after which a larger error is accepted.
_WIDEST_PLAIN_SPREAD = 0.9  # Beyond this deviation of log-volumes, a plain mean's error bar is too narrow.
_ROUGHEST_SE = 0.03  # With less work than this takes, error bars are too narrow for sharp bodies.
_FINEST_SE, _RANKS_PER_SE = 0.006, 1000
_PILOT_RAYS = 192
_PILOT_BALLS = 24
_OVERSHOOT, _MOST_GROWTH = 1.03, 8  # Of a sample that is being enlarged to reach its target.
_MOST_DRAWS = 4000
_FEWEST_VALUES = 100  # Stopping sooner favours samples that have missed the upper tail.
_FEWEST_TO_REGRESS = 1000  # The controls have long tails too.
_RARE_BALLS = 1.2  # Widens the error bar for balls that reach a sharp tip, which most samples lack.
_LARGEST_EXPONENT = 700
# Paths are measured in radii of the body.
_STRIDE = 0.05
_SHORTEST_PATH = 3.0
_PATH_PER_VARIANCE = 1.2
_SETTLING = 3.0  # How many times as far a ball rolls, once the table is still, to become a uniform draw.

# So many rows of an unbiased log-volume followed by any controls, and their nominal seconds.
Batch = Callable[[int], tuple[FloatArray, float]]


def usual_se(rank: int) -> float:
    """The standard error to aim for: under 1% up to rank 10, easing to 3% as rays grow dearer."""
    return min(max(_FINEST_SE, (rank - 2) / _RANKS_PER_SE), _ROUGHEST_SE)


def eased_se(target_se: float, enough: float, log_volume: float) -> float:
    """A wider target for a volume so small that an error of `enough`, in units of volume, allows it."""
    return max(target_se, exp(min(log(enough) - log_volume, log(_ROUGHEST_SE)))) if enough else target_se


def estimate_log_volume(
    star: Star, target_se: float, generator: np.random.Generator, enough: float = 0.0
) -> tuple[float, float]:
    """The log-volume and its standard error, which is near the target unless that takes too long."""

    def cast(n_rays: int) -> tuple[FloatArray, float]:
        directions = random_directions(generator, n_rays, star.rank)
        log_volumes = star.log_volumes(star.cast(directions)[0])
        return np.column_stack([log_volumes, star.controls(directions)]), n_rays * star.seconds_per_ray

    def roll(n_balls: int) -> tuple[FloatArray, float]:
        _, log_volumes, seconds = _roll(star, pilot[:, 0], 0.0, n_balls, generator)
        return log_volumes[:, None], seconds

    pilot, seconds = cast(_PILOT_RAYS)
    target_se = eased_se(target_se, enough, _log_mean(pilot[:, 0], pilot[:, 1:])[0])
    if pilot[:, 0].std() <= _WIDEST_PLAIN_SPREAD:
        return _mean_to_target(cast, pilot, seconds, target_se)
    log_volume, se = _mean_to_target(roll, *roll(_PILOT_BALLS), target_se / _RARE_BALLS)
    return log_volume, se * _RARE_BALLS


def draw(star: Star, n_draws: int, generator: np.random.Generator) -> FloatArray:
    """Independent and nearly uniform points, in the data's units: where billiard balls come to rest."""
    pilot = star.log_volumes(star.cast(random_directions(generator, _PILOT_RAYS, star.rank))[0])
    positions = _roll(star, pilot, _SETTLING, n_draws, generator)[0]
    return star.centre + positions @ star.axes


def weighted_draws(
    star: Star, seconds: float, generator: np.random.Generator
) -> tuple[FloatArray, FloatArray, tuple[float, float]]:
    """Points that are uniform once weighted, their log-weights, and the log-volume with its error."""
    pilot = star.log_volumes(star.cast(random_directions(generator, _PILOT_RAYS, star.rank))[0])
    batches = [_roll(star, pilot, 0.0, _PILOT_BALLS, generator)]
    n_balls = min(max(int(_PILOT_BALLS * seconds / batches[0][2]), _FEWEST_VALUES), _MOST_DRAWS)
    batches.append(_roll(star, pilot, 0.0, n_balls - _PILOT_BALLS, generator))
    positions, log_weights = (np.concatenate([batch[part] for batch in batches]) for part in (0, 1))
    log_volume, se = _log_mean(log_weights, np.empty((n_balls, 0)))
    return star.centre + positions @ star.axes, log_weights, (log_volume, se * _RARE_BALLS)


def _mean_to_target(batch: Batch, rows: FloatArray, seconds: float, target_se: float) -> tuple[float, float]:
    affordable = int(len(rows) * MOST_SECONDS / seconds)
    while True:
        n_values, (log_volume, se) = len(rows), _log_mean(rows[:, 0], rows[:, 1:])
        if (se <= target_se and n_values >= _FEWEST_VALUES) or n_values >= affordable:
            return log_volume, se
        needed = _OVERSHOOT * n_values * (se / target_se) ** 2
        wanted = min(max(needed, _FEWEST_VALUES), _MOST_GROWTH * n_values, affordable)
        rows = np.concatenate([rows, batch(ceil(wanted) - n_values)[0]])


def _log_mean(log_values: FloatArray, controls: FloatArray) -> tuple[float, float]:
    """The logarithm of the values' mean, corrected by regression on controls of mean zero, and its error."""
    n_values, values = len(log_values), np.exp(log_values - log_values.max())
    n_controls = controls.shape[1] if n_values >= _FEWEST_TO_REGRESS else 0
    design = np.column_stack([np.ones(n_values), controls[:, :n_controls]])
    coefficients = np.linalg.lstsq(design, values)[0]
    unexplained = (
        ((values - design @ coefficients) ** 2).sum() / (n_values - design.shape[1]) / values.var(ddof=1)
    )
    # A sample that has missed the upper tail understates the variance; the log-normal figure does not.
    variance = max(
        values.var(ddof=1) / values.mean() ** 2, np.expm1(min(log_values.var(ddof=1), _LARGEST_EXPONENT))
    )
    se = (unexplained * variance / n_values) ** 0.5 * (1 + (2 + n_controls) / n_values**0.5)
    return float(log_values.max()) + log(coefficients[0]), float(se)


def _roll(
    star: Star, pilot: FloatArray, settling: float, n_balls: int, generator: np.random.Generator
) -> tuple[FloatArray, FloatArray, float]:
    """The balls' last positions, their log-volumes, and the nominal seconds taken."""
    log_start = pilot.mean() + pilot.var() / 2
    radius = exp((log_start - star.log_unit_ball) / star.rank)
    table = BilliardTable(star.point_sets, radius)
    n_stages = ceil((_SHORTEST_PATH + _PATH_PER_VARIANCE * pilot.var()) / _STRIDE)
    blends = np.minimum(np.arange(1, n_stages * (1 + settling) + 1) / n_stages, 1.0)
    seed = generator.integers(1 << 62)

    def roll_some(balls: slice) -> tuple[FloatArray, FloatArray, int]:
        own, count = np.random.default_rng([seed, balls.start]), balls.stop - balls.start
        directions = random_directions(own, count, star.rank)
        positions = directions * radius * own.random((count, 1)) ** (1 / star.rank)
        headings = random_directions(own, count, star.rank)
        return positions, *table.roll(
            positions, star.inverses(directions), headings, blends, _STRIDE * radius
        )

    chunk_rows = int(0.01 / (star.seconds_per_ray * (1 + len(blends) * _STRIDE))) + 1
    positions, log_weights, pivots = zip(*map_chunks(roll_some, n_balls, chunk_rows), strict=True)
    seconds = (
        n_balls * star.seconds_per_ray + (sum(pivots) + n_balls * len(blends) / 2) * table.seconds_per_pivot
    )
    return np.concatenate(positions), log_start + np.concatenate(log_weights), seconds
