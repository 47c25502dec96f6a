"""Volume and uniform draws by casting rays, for bodies whose facets are out of reach.

Where the rays' volumes are similar their mean is enough. Where a few long rays hold most of the volume,
directions are drawn towards them gradually: sequential Monte Carlo over densities proportional to
volume ** power, from power 0 to 1, with Hamiltonian moves on the sphere.
"""

from math import ceil, log

import numpy as np

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.geometry.star import Rays, Star, random_directions

_SECONDS = 3.0  # The nominal time after which a larger error is accepted.
_WIDEST_PLAIN_SPREAD = 1.2  # Beyond this deviation of log-volumes, a plain mean's error bar is too narrow.
_STAGE_SPREAD = 0.4  # The deviation of the log-weights that each stage adds.
_LEAPS = 4
_N_RUNS = 16
_PILOT_RAYS = 48

Schedule = list[tuple[float, float]]  # For each stage, the power and the length of a leap.


def usual_se(rank: int) -> float:
    """The standard error to aim for: under 1% up to rank 10, easing to 3% as rays grow dearer."""
    return min(max(0.008, rank / 1000), 0.03)


def estimate_log_volume(star: Star, target_se: float, generator: np.random.Generator) -> tuple[float, float]:
    """The log-volume and its standard error, which is near the target unless that takes too long."""
    budget = int(_SECONDS / star.seconds_per_ray)
    log_volumes = star.cast(random_directions(generator, 256, star.rank)).log_volumes
    if log_volumes.std() > _WIDEST_PLAIN_SPREAD:
        return _tempered(star, target_se, budget, generator)
    while True:
        log_volume, se = _log_mean(log_volumes)
        n_rays = len(log_volumes)
        if se <= target_se or n_rays >= max(budget, 1024):
            return log_volume, se
        # A lucky start understates the spread, and the log-normal figure does not.
        wanted = max(n_rays * se**2, np.expm1(log_volumes.var())) * 1.1 / target_se**2
        more = ceil(min(wanted, max(budget, 1024), 4 * n_rays)) - n_rays
        log_volumes = np.append(
            log_volumes, star.cast(random_directions(generator, more, star.rank)).log_volumes
        )


def draw(star: Star, n_draws: int, generator: np.random.Generator) -> FloatArray:
    """Nearly uniform points of the body, in the data's units."""
    schedule = _plan(star, generator)
    _, rays = _anneal(star, schedule, 1, max(n_draws, 256), generator)
    rays = rays.take(generator.permutation(len(rays.directions))[:n_draws])
    # Resampling has left copies, which these moves separate.
    for _ in range(len(schedule) + 2):
        rays, _ = _move(star, rays, *schedule[-1], generator)
    lengths = generator.random(n_draws) ** (1 / star.rank) / rays.gauges
    return star.centre + (rays.directions * lengths[:, None]) @ star.axes


def _log_mean(log_values: FloatArray) -> tuple[float, float]:
    """The logarithm of the values' mean, and its standard error."""
    values = np.exp(log_values - log_values.max())
    return float(log_values.max()) + log(values.mean()), float(values.std(ddof=1) / values.mean()) / len(
        values
    ) ** 0.5


def _tempered(
    star: Star, target_se: float, budget: int, generator: np.random.Generator
) -> tuple[float, float]:
    # A schedule that adapted to the rays it then weighs would bias the estimate, so a pilot fixes it.
    schedule = _plan(star, generator)
    affordable = budget / (_LEAPS * len(schedule)) - _PILOT_RAYS
    wanted = 6 * len(schedule) * _STAGE_SPREAD**2 / target_se**2
    per_run = max(12, int(min(wanted, affordable) / _N_RUNS))
    log_volume, se = _log_mean(_anneal(star, schedule, _N_RUNS, per_run, generator)[0])
    return log_volume, 1.2 * se  # The runs are few and skewed, so their spread tends to be too small.


def _plan(star: Star, generator: np.random.Generator) -> Schedule:
    rays = star.cast(random_directions(generator, _PILOT_RAYS, star.rank))
    power, leap, schedule = 0.0, 0.3 / star.rank**0.5, []
    while power < 1:
        rise = min(1 - power, max(_STAGE_SPREAD / (rays.log_volumes.std() + 1e-9), 0.002))
        power = min(power + rise + 1e-12, 1.0)
        rays = rays.take(_resample(rise * rays.log_volumes[None], generator))
        rays, accepted = _move(star, rays, power, leap, generator)
        leap = min(leap * np.exp(accepted - 0.65), 0.4 / star.rank**0.5)
        schedule.append((power, leap))
    return schedule


def _anneal(
    star: Star, schedule: Schedule, n_runs: int, per_run: int, generator: np.random.Generator
) -> tuple[FloatArray, Rays]:
    """Each independent run's log-volume, and rays distributed as the directions of uniform points are."""
    rays = star.cast(random_directions(generator, n_runs * per_run, star.rank))
    log_volumes, last_power = np.zeros(n_runs), 0.0
    for power, leap in schedule:
        log_weights = (power - last_power) * rays.log_volumes.reshape(n_runs, per_run)
        log_volumes += np.logaddexp.reduce(log_weights, axis=1) - log(per_run)
        rays, last_power = rays.take(_resample(log_weights, generator)), power
        if power < 1:
            rays, _ = _move(star, rays, power, leap, generator)
    return log_volumes, rays


def _resample(log_weights: FloatArray, generator: np.random.Generator) -> IntArray:
    """Systematic resampling within each row, as indices into the flattened array."""
    n_runs, per_run = log_weights.shape
    totals = np.exp(log_weights - log_weights.max(axis=1, keepdims=True)).cumsum(axis=1)
    reached = np.floor(totals / totals[:, -1:] * per_run + generator.uniform(0, 1 - 1e-9, (n_runs, 1)))
    return np.repeat(np.arange(n_runs * per_run), np.diff(reached, prepend=0).astype(int).ravel())


def _move(
    star: Star, rays: Rays, power: float, leap: float, generator: np.random.Generator
) -> tuple[Rays, float]:
    """One Hamiltonian move along great circles (Byrne and Girolami, 2013), and the share accepted."""
    n_rays = len(rays.directions)
    leaps = leap * generator.uniform(0.6, 1.4, (n_rays, 1))
    velocities = generator.standard_normal(rays.directions.shape)
    velocities -= rays.directions * (velocities * rays.directions).sum(axis=1, keepdims=True)
    energies = (velocities**2).sum(axis=1) / 2 - power * rays.log_volumes
    moved = rays
    for _ in range(_LEAPS):
        velocities += leaps / 2 * power * moved.slopes
        speeds = np.linalg.norm(velocities, axis=1, keepdims=True)
        cosines, sines = np.cos(speeds * leaps), np.sin(speeds * leaps)
        directions = moved.directions * cosines + velocities * (sines / speeds)
        velocities = velocities * cosines - moved.directions * (sines * speeds)
        moved = star.cast(directions / np.linalg.norm(directions, axis=1, keepdims=True))
        velocities += leaps / 2 * power * moved.slopes
    cost = (velocities**2).sum(axis=1) / 2 - power * moved.log_volumes - energies
    accepted = cost < generator.exponential(size=n_rays)
    for old, new in zip(rays, moved, strict=True):
        new[~accepted] = old[~accepted]
    return moved, float(accepted.mean())
