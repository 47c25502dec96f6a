"""How two hulls relate: the volume that they share, and how far apart they are."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.geometry import polygon
from hullbayes.geometry.hull import Hull, require_alike


class Overlap(NamedTuple):
    """A shared volume and its standard error, which is 0 when the volume is exact."""

    volume: float
    se: float


def overlap(a: Hull, b: Hull) -> Overlap:
    require_alike([a, b])
    if a.dimension == a.rank == b.rank == 2:
        return Overlap(float(polygon.common_areas([a.outline(), b.outline()])[0, 1]), 0.0)
    raise NotImplementedError


def pairwise_overlaps(hulls: Iterable[Hull]) -> tuple[FloatArray, FloatArray]:
    """The (k, k) volumes that `overlap` gives, and their standard errors. The diagonal is each hull's own."""
    hulls = require_alike(hulls)
    volumes = np.diag([hull.volume for hull in hulls])
    errors = np.diag([hull.log_volume_se and hull.volume * hull.log_volume_se for hull in hulls])
    polygons = [index for index, hull in enumerate(hulls) if hull.dimension == hull.rank == 2]
    if polygons:
        volumes[np.ix_(polygons, polygons)] += polygon.common_areas([hulls[i].outline() for i in polygons])
    for i, j in combinations(sorted(set(range(len(hulls))) - set(polygons)), 2):
        volumes[i, j], errors[i, j] = volumes[j, i], errors[j, i] = overlap(hulls[i], hulls[j])
    return volumes, errors


def hausdorff(a: Hull, b: Hull) -> float:
    """The furthest that a point of either hull lies from the other, in the data's units.

    >>> hausdorff(Hull([[0, 0], [1, 0]]), Hull([[0, 0], [4, 4]]))
    5.0
    """
    require_alike([a, b])
    return float(max(a.distance(b.vertices).max(), b.distance(a.vertices).max()))


def pairwise_hausdorff(hulls: Iterable[Hull]) -> FloatArray:
    """The (k, k) Hausdorff distances."""
    hulls = require_alike(hulls)
    vertices = np.concatenate([hull.vertices for hull in hulls])
    starts = np.cumsum([0, *(len(hull.vertices) for hull in hulls[:-1])])
    one_way = np.array([np.maximum.reduceat(hull.distance(vertices), starts) for hull in hulls])
    return np.maximum(one_way, one_way.T)
