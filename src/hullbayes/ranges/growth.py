"""A region's size against the number of rows, and the one row on which it depends most."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hullbayes._support.seeds import private_rng
from hullbayes.geometry.body import MESHED_RANK
from hullbayes.geometry.frame import fit_frame
from hullbayes.ranges.group import Group
from hullbayes.ranges.records import Growth, Influence
from hullbayes.ranges.shapes.base import Method

SHARES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0)

# Regions of many rows, or in many dimensions, cost more and vary less.
_FEWEST_REPEATS, _WORK_PER_SIZE = 3, 100_000
_BAND = [0.1, 0.9]
# Any row counts for much among few, so the share worth naming is so many rows' worth, within these bounds.
_ROWS_WORTH, _LEAST_SHARE, _ALWAYS_SHARE = 6, 0.3, 0.75
_ROWS_TRIED = 2


def growth_curve(
    group: Group,
    method: Method,
    percent: float,
    volume: float,
    shares: Sequence[float],
    repeats: int | None,
    seed: int,
) -> list[Growth]:
    """One record for each share of the group's rows that is enough to span a volume."""
    n_rows, n_columns = group.points.shape
    counts = sorted({count for share in shares if (count := round(share * n_rows)) > n_columns})
    if not counts:
        return []
    if repeats is None:
        repeats = min(max(_WORK_PER_SIZE // (n_rows * n_columns**3), _FEWEST_REPEATS), method.most_repeats)
    is_track, rng = group.times is not None, private_rng(seed)
    volumes = np.full((1 if is_track else repeats, len(counts)), volume)
    fewer = [count for count in counts if count < n_rows]
    for drawn in volumes:
        order = np.arange(n_rows) if is_track else rng.permutation(n_rows)
        shuffled = group if is_track else replace(group, incomplete=rng.permutation(group.incomplete))
        drawn[: len(fewer)] = list(method.volumes(shuffled, percent, order, fewer))
    return [
        Growth(group.name, percent, count, float(drawn.mean()), *np.quantile(drawn, _BAND).tolist())
        for count, drawn in zip(counts, volumes.T, strict=True)
    ]


def most_influential(group: Group, method: Method, percent: float, volume: float) -> Influence | None:
    """The row that makes up much of the region, if one of the outermost does."""
    n_rows, n_columns = group.points.shape
    if n_rows <= n_columns + 2 or (n_columns > MESHED_RANK and method.name == "hull"):
        return None
    whitened = fit_frame(group.points).local(group.points)
    outermost = np.einsum("ij,ij->i", whitened, whitened).argpartition(-_ROWS_TRIED)[-_ROWS_TRIED:]
    without = {}
    for row in outermost:
        others = replace(group.take(np.delete(np.arange(n_rows), row)), incomplete=group.incomplete)
        (without[row],) = method.volumes(others, percent, np.arange(n_rows - 1), [n_rows - 1])
    row = min(without, key=without.__getitem__)
    share = 1 - without[row] / volume
    is_notable = share >= min(max(_ROWS_WORTH / n_rows, _LEAST_SHARE), _ALWAYS_SHARE)
    return Influence(group.name, percent, int(group.row_numbers[row]), share) if is_notable else None
