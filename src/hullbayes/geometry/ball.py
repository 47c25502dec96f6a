"""The unit ball in any dimension."""

from math import lgamma, log, pi

import numpy as np

from hullbayes._support.arrays import FloatArray


def log_unit_ball(dimension: int) -> float:
    """The logarithm of its volume."""
    return dimension / 2 * log(pi) - lgamma(dimension / 2 + 1)


def random_directions(generator: np.random.Generator, *shape: int) -> FloatArray:
    """Unit vectors along the last axis."""
    directions = generator.standard_normal(shape)
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)
