"""How far the pattern of gaps is allowed to count.

Gaps often record where a row came from, and held-out rows cannot show that, because they came from the same
places. So by default their evidence is kept small enough to do little harm if its reasons change.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal, Self

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.errors import require
from hullbayes.missing.coverage import quoted
from hullbayes.missing.pattern_model import MOST_ROWS, PatternModel
from hullbayes.missing.rates import TrainingRows, gap_rates, marks_classes
from hullbayes.storable import register, require_shapes

InformativeGaps = bool | Literal["auto"]

#: Under "auto", gaps shift the odds between two classes by at most this factor.
MOST_ODDS = 2.0
#: If the gaps' reasons are reversed, evidence b with weight w adds (2w + w^2) E[b^2] / 4 to the error, times
#: the density of rows at even odds. This bound on the first factors keeps that to two or three points.
MOST_HARM = 0.35
# So little evidence needs no more rows than this to be measured.
_ROWS_WHEN_BOUNDED = 6000


def check_informative_gaps(setting: object) -> InformativeGaps:
    """The setting, if it is one of the three."""
    require(
        isinstance(setting, bool | np.bool_ | str) and setting in ("auto", True, False),
        f"informative_gaps must be 'auto', True or False, not {setting!r}.",
    )
    return "auto" if setting == "auto" else bool(setting)


@register("gap-evidence")
@dataclass(frozen=True, eq=False)
class GapEvidence:
    """The log-probabilities of `patterns` times `weight`, and at most `limit` below the likeliest class's.

    Gaps in the `marking` columns (d,) follow the class almost without exception, and count only if the
    limit is infinite. `typical` is the mean log-odds between the extreme classes over the training rows.
    """

    patterns: PatternModel
    marking: BoolArray
    weight: float = 1.0
    limit: float = np.inf
    typical: float | None = None

    def __post_init__(self) -> None:
        n_columns = require_shapes(self, marking="columns")["columns"]
        require(n_columns == self.patterns.n_columns, "The gap model does not fit.")
        require(0 <= self.weight < 1e6 and self.limit > 0, "The weight of the gaps is out of range.")

    @classmethod
    def cross_fit(
        cls, training: TrainingRows, bounded: bool, rows: IntArray, **smoothing: Any
    ) -> tuple[Self, FloatArray]:
        """The evidence, and the (rows, K) scores that it gives these training rows when each is left out."""
        marking = marks_classes(gap_rates(training))
        values = np.where(marking, 0.0, training.values) if bounded and marking.any() else training.values
        patterns, held_out = PatternModel.cross_fit(
            values,
            training.labels,
            len(training.counts),
            rows=rows,
            most_rows=_ROWS_WHEN_BOUNDED if bounded else MOST_ROWS,
            **smoothing,
        )
        evidence = cls(patterns, marking)
        if bounded:
            # With two classes, four times the variance over classes is the squared log-odds.
            mean_square = 4 * held_out.var(axis=1).mean()
            weight = np.sqrt(1 + MOST_HARM / max(mean_square, 1e-9)) - 1
            evidence = cls(patterns, marking, min(float(weight), 1.0), float(np.log(MOST_ODDS)))
        scores = evidence.moderate(held_out)
        return replace(evidence, typical=float(np.ptp(scores, axis=1).mean())), scores

    @property
    def bounded(self) -> bool:
        """Whether this is the cautious evidence of "auto"."""
        return bool(np.isfinite(self.limit))

    @property
    def counted(self) -> IntArray:
        """The columns whose gaps count."""
        regressions = self.patterns.regressions
        return regressions.columns if regressions and self.weight else np.empty(0, np.int64)

    def scaled(self, factor: float) -> Self:
        """The evidence times a factor, which cannot raise it if it is bounded."""
        factor = min(factor, 1.0) if self.bounded else factor
        limit = self.limit * factor if factor else self.limit
        return replace(self, weight=self.weight * factor, limit=limit, typical=(self.typical or 0) * factor)

    def moderate(self, log_probabilities: FloatArray) -> FloatArray:
        """The (n, K) scores that these log-probabilities are allowed to give."""
        scores = self.weight * log_probabilities
        if not self.bounded:
            return scores
        by_class = np.ascontiguousarray(scores.T)  # NumPy reduces a short last axis slowly.
        return np.maximum(by_class - by_class.max(axis=0), -self.limit).T

    def scores(self, values: FloatArray, absent: BoolArray) -> FloatArray:
        """What each row's gaps add to the (n, K) log-likelihoods. Those in `absent` columns add nothing."""
        return self.moderate(self.patterns.log_probability(values, absent | (self.marking & self.bounded)))

    def notes(self, columns: Sequence[str]) -> list[str]:
        """Sentences on which gaps count, and by how much."""
        sentences = []
        if self.marking.any():
            sentences.append(
                f"The gaps in {quoted(compress(columns, self.marking))} follow the class so closely that "
                "they probably record where the rows came from, or leak the label. "
                + ("They are not counted as evidence." if self.bounded else "They are counted in full.")
            )
        if self.weight and (self.counted.size or np.ptp(self.patterns.empty_rates)):
            where = (
                f"Gaps in {quoted([columns[i] for i in self.counted])}" if self.counted.size else "Empty rows"
            )
            size = (
                f"by a factor of {np.exp(self.typical):.3g} on a typical row" if self.typical else "in full"
            )
            limit = f", and never by more than {np.exp(self.limit):.3g}" if self.bounded else ""
            sentences.append(f"{where} count as evidence: they shift the odds between classes {size}{limit}.")
        return sentences
