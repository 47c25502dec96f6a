"""Fitted soft hulls: for each class, a mixture of softened bodies and a Student t."""

from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes.data.patterns import observes_any
from hullbayes.errors import require
from hullbayes.families.base import Densities
from hullbayes.families.hull.bodies import Ellipsoid, Polytope
from hullbayes.families.hull.edge import Edge
from hullbayes.families.hull.marginals import SoftBodies
from hullbayes.families.hull.quadrature import Quadrature
from hullbayes.storable import register, require_shapes


@register("body-mixture")
@dataclass(frozen=True, eq=False)
class BodyMixture:
    """One class's bodies, with their edges and shares. The share that is left is the Student t's."""

    bodies: tuple[Ellipsoid | Polytope, ...]
    edges: tuple[Edge, ...]
    shares: FloatArray

    def __post_init__(self) -> None:
        n_bodies = require_shapes(self, shares="bodies")["bodies"]
        require(len(self.bodies) == len(self.edges) == n_bodies, "Each body needs one edge and one share.")
        require((self.shares > 0).all() and self.shares.sum() < 1, "The bodies must leave the tails a share.")


def mix(tails: FloatArray, bodies: FloatArray, shares: FloatArray) -> FloatArray:
    """The (K, n) log-densities of mixtures, from those of their tails (K, n) and of all bodies (b, n).

    `shares` is (K, b), with one positive entry in each column.
    """
    ratios = np.exp(np.minimum(np.maximum(bodies - tails[shares.argmax(axis=0)], -50), 600))
    return tails + np.log(shares @ ratios + (1 - shares.sum(axis=1, keepdims=True)))


@register("soft-hull-densities")
@dataclass(frozen=True, eq=False)
class SoftHullDensities(Densities):
    """The classes' Student t `tails`, and one mixture of bodies for each class."""

    tails: Densities
    mixtures: tuple[BodyMixture, ...]
    quadrature: Quadrature

    def __post_init__(self) -> None:
        widths = {len(body.centre) for mixture in self.mixtures for body in mixture.bodies}
        require(
            len(self.mixtures) == self.shape[0] and widths <= {self.shape[1]},
            "The bodies do not match the classes and columns.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.tails.shape

    @cached_property
    def _prepared(self) -> tuple[SoftBodies, FloatArray]:
        """All classes' bodies, and their (K, bodies) shares."""
        bodies = [body for mixture in self.mixtures for body in mixture.bodies]
        edges = [edge for mixture in self.mixtures for edge in mixture.edges]
        owners = [label for label, mixture in enumerate(self.mixtures) for _ in mixture.bodies]
        shares = np.zeros((len(self.mixtures), len(bodies)))
        shares[owners, np.arange(len(bodies))] = np.concatenate([mixture.shares for mixture in self.mixtures])
        return SoftBodies(bodies, edges, self.quadrature), shares

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.given_tails(values, self.tails.log_density(values))

    def given_tails(self, values: FloatArray, tails: FloatArray) -> FloatArray:
        """`log_density`, from the (n, K) log-densities of the tails."""
        bodies, shares = self._prepared
        log_density = mix(np.ascontiguousarray(tails.T), bodies.log_densities(values), shares)
        log_density[:, ~observes_any(values)] = 0.0
        return log_density.T
