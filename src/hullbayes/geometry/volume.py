"""Volume and uniform draws for a convex body that is known only through its gauge."""

from collections.abc import Callable
from math import lgamma, log, pi

import numpy as np

from hullbayes.arrays import FloatArray

GaugeFunction = Callable[[FloatArray], tuple[FloatArray, FloatArray]]


def estimate_log_volume(gauge: GaugeFunction, points: FloatArray, target_se: float) -> tuple[float, float]:
    rank = points.shape[1]
    rays = np.random.default_rng(0).standard_normal((int(min(4096, 1 / target_se**2 + 64)), rank))
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    logs = -rank * np.log(gauge(rays)[0])
    weights = np.exp(logs - logs.max())
    log_ball = rank / 2 * log(pi) - lgamma(rank / 2 + 1)
    return log_ball + logs.max() + log(weights.mean()), weights.std() / weights.mean() / len(rays) ** 0.5
