"""Pairs of classes that are uniform on convex bodies, with gaps, and their exact posterior."""

from dataclasses import dataclass
from itertools import product
from math import factorial, gamma, pi

import numpy as np
from scipy.special import expit
from scipy.stats import ortho_group


@dataclass
class Shape:
    """The points with `normals @ u <= offsets` whose first `n_round` coordinates lie in the unit ball."""

    normals: np.ndarray
    offsets: np.ndarray
    n_round: int
    volume: float

    @classmethod
    def named(cls, name, d):
        def ball(n):
            return pi ** (n / 2) / gamma(n / 2 + 1)

        signs = np.array(list(product([-1.0, 1.0], repeat=d)))
        cuts, offset, n_round, volume = {
            "ball": (signs[:0], 0, d, ball(d)),
            "cube": (signs[:0], 0, 0, 2**d),
            "simplex": (signs[-1:], 2 - d, 0, 2**d / factorial(d)),
            "cylinder": (signs[:0], 0, d - 1, 2 * ball(d - 1)),
            "dome": (np.eye(d)[:1], 0, d, ball(d) / 2),
            "diamond": (signs, 1, 0, 2**d / factorial(d)),
        }[name]
        normals = np.vstack([np.eye(d), -np.eye(d), cuts])
        return cls(normals, np.r_[np.ones(2 * d), np.full(len(cuts), offset)], n_round, volume)

    def contains(self, points):
        in_ball = (points[:, : self.n_round] ** 2).sum(axis=1) <= 1
        return in_ball & (points @ self.normals.T <= self.offsets).all(axis=1)

    def sample(self, n, rng):
        d = self.normals.shape[1]
        points = rng.uniform(-1, 1, (int((1.2 * n + 100) * 2**d / self.volume), d))
        return points[self.contains(points)][:n]

    def chord(self, points, direction):
        """The length of the set of t for which `point + t * direction` is inside."""
        slopes = self.normals @ direction
        crossings = (self.offsets - points @ self.normals.T) / slopes
        low, high = crossings[:, slopes < 0].max(axis=1), crossings[:, slopes > 0].min(axis=1)
        if self.n_round:
            points, direction = points[:, : self.n_round], direction[: self.n_round]
            middle = -points @ direction / (direction @ direction)
            half = np.sqrt(np.maximum(middle**2 + (1 - (points**2).sum(axis=1)) / (direction @ direction), 0))
            low, high = np.maximum(low, middle - half), np.minimum(high, middle + half)
        return np.maximum(high - low, 0)


class ConvexClass:
    """A shape, brought to unit variance, then stretched and rotated at random about `centre`."""

    def __init__(self, name, centre, rng):
        d = len(centre)
        self.shape = Shape.named(name, d)
        pilot = self.shape.sample(2000, rng)
        whitening = np.linalg.inv(np.linalg.cholesky(np.cov(pilot.T)))
        turns = ortho_group.rvs(d, size=2, random_state=rng)
        self.matrix = turns[0] @ np.diag(rng.uniform(0.7, 1.4, d)) @ turns[1] @ whitening
        self.shift = centre - self.matrix @ pilot.mean(axis=0)

    def sample(self, n, rng):
        return self.shape.sample(n, rng) @ self.matrix.T + self.shift

    def density(self, X):
        """The exact density, or the marginal one where the last column is missing."""
        inverse = np.linalg.inv(self.matrix)
        points = (np.nan_to_num(X) - self.shift) @ inverse.T
        size = np.where(
            np.isnan(X[:, -1]), self.shape.chord(points, inverse[:, -1]), self.shape.contains(points)
        )
        return size * abs(np.linalg.det(inverse)) / self.shape.volume


class ConvexProblem:
    """Two convex classes with centres 1.2 apart. Gaps in the last column depend on x1 and the class."""

    def __init__(self, names, d, rng):
        direction = rng.normal(size=d)
        centres = np.outer([-0.6, 0.6], direction / np.linalg.norm(direction))
        self.classes = [ConvexClass(name, centre, rng) for name, centre in zip(names, centres, strict=True)]
        self.prior = rng.uniform(0.3, 0.5)

    @staticmethod
    def chance_seen(X, y):
        return expit(0.6 + 0.6 * y + 0.5 * X[:, 0])

    def sample(self, n, rng):
        y = (rng.random(n) < self.prior).astype(int)
        X = np.empty((n, len(self.classes[0].shift)))
        for label, convex_class in enumerate(self.classes):
            X[y == label] = convex_class.sample((y == label).sum(), rng)
        X[rng.random(n) > self.chance_seen(X, y), -1] = np.nan
        return X, y

    def posterior(self, X):
        """The true chance of class 1."""
        scores = []
        for label, prior in enumerate([1 - self.prior, self.prior]):
            seen = self.chance_seen(X, label)
            scores.append(
                prior * self.classes[label].density(X) * np.where(np.isnan(X[:, -1]), 1 - seen, seen)
            )
        return scores[1] / (scores[0] + scores[1])


def regret(predicted, posterior):
    """The error rate in excess of the Bayes rule's."""
    return float(np.mean(np.abs(2 * posterior - 1) * (predicted != (posterior > 0.5))))
