"""Fitted soft hulls: for each class, a mixture of softened bodies and a bell."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.families.base import Densities
from hullbayes.families.hull.bodies import Ellipsoid, Polytope, Rows
from hullbayes.families.hull.edge import Edge
from hullbayes.storable import register, require, require_shapes


@register("body-mixture")
@dataclass(frozen=True, eq=False)
class BodyMixture:
    """One class's bodies, with their edges and shares. The share that is left is the bell's."""

    bodies: tuple[Ellipsoid | Polytope, ...]
    edges: tuple[Edge, ...]
    shares: FloatArray

    def __post_init__(self) -> None:
        n_bodies = require_shapes(self, shares="bodies")["bodies"]
        require(len(self.bodies) == len(self.edges) == n_bodies, "Each body needs one edge and one share.")
        require((self.shares > 0).all() and self.shares.sum() < 1, "The bodies must leave the bell a share.")

    def combine(self, bell: FloatArray, bodies: Iterable[FloatArray]) -> FloatArray:
        """The mixture's log-density, from those of the bell and of each body."""
        if not self.bodies:
            return bell
        ratio = np.full(len(bell), 1 - self.shares.sum())
        for share, body in zip(self.shares, bodies, strict=True):
            ratio += share * np.exp(np.minimum(np.maximum(body - bell, -50), 600))
        return bell + np.log(ratio)


@register("soft-hull-densities")
@dataclass(frozen=True, eq=False)
class SoftHullDensities(Densities):
    """The classes' bells, and one mixture of bodies for each class."""

    bell: Densities
    mixtures: tuple[BodyMixture, ...]

    def __post_init__(self) -> None:
        widths = {len(body.centre) for mixture in self.mixtures for body in mixture.bodies}
        require(
            len(self.mixtures) == self.shape[0] and widths <= {self.shape[1]},
            "The bodies do not match the classes and columns.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.bell.shape

    def log_density(self, values: FloatArray) -> FloatArray:
        log_density = np.array(self.bell.log_density(values).T, order="C")
        rows = Rows.of(values)
        for label, mixture in enumerate(self.mixtures):
            softened = zip(mixture.bodies, mixture.edges, strict=True)
            bodies = (body.log_density(rows, edge) for body, edge in softened)
            log_density[label] = mixture.combine(log_density[label], bodies)
        log_density[:, rows.n_observed == 0] = 0.0
        return log_density.T
