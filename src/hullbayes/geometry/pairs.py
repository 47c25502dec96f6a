"""How two hulls relate: the volume that they share, and how far apart they are."""

from collections.abc import Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.errors import require
from hullbayes.geometry import polygon
from hullbayes.geometry.body import Body
from hullbayes.geometry.hull import Hull, require_alike
from hullbayes.geometry.intersection import log_common_volume

_COARSE_VERTICES = 500
_BATCH_ENDS = 4 * 8 ** np.arange(8)


class Overlap(NamedTuple):
    """A shared volume and its standard error, which is 0 when the volume is exact."""

    volume: float
    se: float


def overlap(a: Hull, b: Hull, se: float = 0.0) -> Overlap:
    """The volume of the intersection: exact up to rank 4 and for modest hulls of rank 5, else estimated.

    Flat hulls with the same span are measured within it, as `Hull.volume` is. Hulls with different
    spans, like hulls that are apart or only touch, share no volume. An estimate stops early once its
    standard error is `se`, in units of volume, and 3% of itself at most.

    Parameters
    ----------
    a, b
        Hulls in the same columns.
    se
        A standard error that is good enough, in units of volume.

    Returns
    -------
    Overlap
        The shared `volume`, and its standard error `se`, which is 0 if it is exact.

    Examples
    --------
    >>> square = Hull([[0, 0], [2, 0], [0, 2], [2, 2]])
    >>> overlap(square, Hull([[1, 1], [5, 1], [1, 5]]))
    Overlap(volume=1.0, se=0.0)
    >>> overlap(square, Hull([[0, 0], [2, 2]]))
    Overlap(volume=0.0, se=0.0)
    """
    require_alike([a, b])
    require(se >= 0, f"The standard error to aim for must be at least 0, not {se}.")
    if a.dimension == a.rank == b.rank == 2:
        return Overlap(float(polygon.common_areas([a.outline(), b.outline()])[0, 1]), 0.0)
    if not _share_a_span(a, b):
        return Overlap(0.0, 0.0)
    if a.rank == 0:
        return Overlap(1.0, 0.0)
    for inner, outer in ((a, b), (b, a)):
        if outer.contains(inner.vertices[:8]).all() and outer.contains(inner.vertices).all():
            return _whole(inner)
    log_volume, relative_se = log_common_volume(a._body, b._body, se)
    with np.errstate(over="ignore"):
        volume = float(np.exp(log_volume))
    return Overlap(volume, relative_se and volume * relative_se)


def _whole(hull: Hull) -> Overlap:
    return Overlap(hull.volume, hull.log_volume_se and hull.volume * hull.log_volume_se)


def _share_a_span(a: Hull, b: Hull) -> bool:
    if a.rank != b.rank or a.rank == a.dimension:
        return a.rank == b.rank
    return bool(a._body.frame.on_span(b.vertices).all() or b._body.frame.on_span(a.vertices).all())


def pairwise_overlaps(hulls: Iterable[Hull]) -> tuple[FloatArray, FloatArray]:
    """The (k, k) volumes that `overlap` gives, and their standard errors. The diagonal is each hull's own.

    Parameters
    ----------
    hulls
        The k hulls, in the same columns.

    Returns
    -------
    tuple of ndarray
        The (k, k) volumes, and their (k, k) standard errors.
    """
    hulls = require_alike(hulls)
    volumes, errors = map(np.diag, np.transpose([_whole(hull) for hull in hulls]))
    polygons = [index for index, hull in enumerate(hulls) if hull.dimension == hull.rank == 2]
    if polygons:
        volumes[np.ix_(polygons, polygons)] += polygon.common_areas([hulls[i].outline() for i in polygons])
    for i, j in combinations(sorted(set(range(len(hulls))) - set(polygons)), 2):
        volumes[i, j], errors[i, j] = volumes[j, i], errors[j, i] = overlap(hulls[i], hulls[j])
    return volumes, errors


def hausdorff(a: Hull, b: Hull) -> float:
    """The furthest that a point of either hull lies from the other, in the data's units.

    Parameters
    ----------
    a, b
        Hulls in the same columns.

    Returns
    -------
    float
        The distance.

    Examples
    --------
    >>> hausdorff(Hull([[0, 0], [1, 0]]), Hull([[0, 0], [4, 4]]))
    5.0
    """
    require_alike([a, b])
    return _greatest_distance(a.vertices, b, _greatest_distance(b.vertices, a, 0.0))


def _greatest_distance(points: FloatArray, hull: Hull, greatest: float) -> float:
    """From the hull, or else the `greatest` so far. Most points are soon seen to be nearer than that."""
    stride = len(hull.vertices) // _COARSE_VERTICES
    # No point is further from the hull than from a part of it.
    parts = [Body(hull.vertices[::stride].copy()), hull._body] if stride > 4 else [hull._body]
    outermost_first = np.argsort(-np.hypot.reduce(np.abs(points - hull.centre), axis=1))
    for batch in np.split(points[outermost_first], _BATCH_ENDS[len(points) > _BATCH_ENDS]):
        for part in parts if greatest and hull.rank > 2 else ():
            batch = batch[~part.lies_within(batch, greatest)]
        greatest = float(hull.distance(batch).max(initial=greatest))
    return greatest


def pairwise_hausdorff(hulls: Iterable[Hull]) -> FloatArray:
    """The (k, k) Hausdorff distances.

    Parameters
    ----------
    hulls
        The k hulls, in the same columns.

    Returns
    -------
    ndarray
        The distance between each pair.
    """
    hulls = require_alike(hulls)
    vertices = np.concatenate([hull.vertices for hull in hulls])
    starts = np.cumsum([0, *(len(hull.vertices) for hull in hulls[:-1])])
    one_way = np.array([np.maximum.reduceat(hull.distance(vertices), starts) for hull in hulls])
    return np.maximum(one_way, one_way.T)
