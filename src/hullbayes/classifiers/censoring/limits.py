"""What training says about each column's detection limits."""

from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.data.rows import Censoring, Rows
from hullbayes.data.scales import column_quantiles
from hullbayes.errors import require
from hullbayes.storable import register

BELOW, ABOVE = -1, 1


@register("detection-limits")
@dataclass(frozen=True, eq=False)
class Limits:
    """Two (2, d) arrays, each with a lower and an upper row, and NaN where there is no such limit.

    `assumed` stands for a limit that a cell does not state. `resolved` is the range within which training
    could tell values apart; it saw nothing beyond but censored cells. `counts` (2, K, d) holds each class's
    numbers of censored and of measured cells.
    """

    assumed: FloatArray
    resolved: FloatArray
    counts: FloatArray | None = None

    def __post_init__(self) -> None:
        require(
            self.assumed.ndim == 2
            and self.assumed.shape == self.resolved.shape == (2, self.assumed.shape[1])
            and not np.isinf([self.assumed, self.resolved]).any()
            and (self.counts is None or ((self.counts >= 0) & (self.counts < np.inf)).all()),
            "The detection limits are malformed.",
        )

    @classmethod
    def of(cls, rows: Rows) -> "Limits":
        """An unstated limit is the column's usual stated one or, failing that, its most extreme value."""
        values, censoring = rows.values, rows.censoring
        lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
        # Nothing can lie below a concentration of zero.
        least_positive = np.fmin.reduce(np.where(values > 0, values, np.nan))
        assumed = np.array([np.where(lowest == 0, least_positive, lowest), highest])
        resolved = np.full_like(assumed, np.nan)
        if censoring:
            for end, (side, extreme, observed) in enumerate(
                [(BELOW, np.fmin, lowest), (ABOVE, np.fmax, highest)]
            ):
                stated = np.where(censoring.sides == side, censoring.limits, np.nan)
                usual = column_quantiles(stated, 0.5)
                assumed[end] = np.where(np.isnan(usual), assumed[end], usual)
                reach = extreme(extreme.reduce(stated), observed)
                resolved[end] = np.where((censoring.sides == side).any(axis=0), reach, np.nan)
        return cls(assumed, resolved)

    def applied(self, rows: Rows) -> Rows:
        """The rows with every limit stated, and with whatever lies beyond the `resolved` range censored.

        A cell whose limit is unknown even to training is a gap.
        """
        values, (floor, ceiling) = rows.values, self.resolved
        sides, limits = (values > ceiling).astype(np.int8) - (values < floor), values
        if rows.censoring:
            sides = sides + rows.censoring.sides
            assumed = np.where(sides == BELOW, *self.assumed)
            limits = np.where(
                np.isnan(rows.censoring.limits),
                np.where(values == values, values, assumed),
                rows.censoring.limits,
            )
        limits = np.where(sides == BELOW, np.fmax(limits, floor), np.fmin(limits, ceiling))
        sides = sides * (limits == limits)
        censoring = Censoring(sides, np.where(sides, limits, np.nan))[:]
        return Rows(np.where(sides, np.nan, values), rows.absent, censoring)
