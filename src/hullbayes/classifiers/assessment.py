"""A model's whole answer for each row: the call, its probabilities, and whether to trust them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.phrases import counted
from hullbayes.errors import require, setting
from hullbayes.results import Part, Result, Score, Share, Table, plain

if TYPE_CHECKING:
    import pandas as pd

VERDICTS = ("typical", "unlike the predicted class", "resembles no class", "no measurements")
TYPICAL, UNLIKE_ITS_CLASS, LIKE_NO_CLASS, UNMEASURED = range(len(VERDICTS))
#: At the usual level, a row with at most this overall typicality resembles no class.
REJECTED = 0.05


def threshold_at(level: float) -> float:
    """The p-value up to which a row is rejected."""
    require(0 < level < 1, f"{setting('level')} must lie between 0 and 1, such as 0.95, not {level!r}.")
    return 1 - level


@dataclass(frozen=True, eq=False, repr=False)
class Assessment(Result):
    """The call for each row, with what is needed to judge it.

    Attributes
    ----------
    predicted
        The (n,) class with the least expected cost.
    probabilities
        The (n, K) class probabilities, in the order of `classes`.
    typicality
        The (n, K) p-values: the share of each class's rows that are at least as unusual.
    overall_typicality
        The (n,) p-values for belonging to some known class.
    classes
        The (K,) classes.
    """

    predicted: NDArray[Any]
    probabilities: FloatArray
    typicality: FloatArray
    overall_typicality: FloatArray
    classes: NDArray[Any]
    #: Each predicted class's position in `classes`.
    calls: IntArray
    #: Which rows have nothing to be judged on.
    unmeasured: NDArray[np.bool_]

    @property
    def predicted_typicality(self) -> FloatArray:
        """The (n,) typicality of each row in the class that it was called."""
        return self.typicality[np.arange(len(self.calls)), self.calls]

    def verdicts(self, level: float = 0.95) -> NDArray[Any]:
        """For each row, "typical", "unlike the predicted class", "resembles no class" or "no measurements".

        Parameters
        ----------
        level
            A row is rejected where its p-value is at most 1 - `level`.

        Returns
        -------
        ndarray
            The (n,) texts.
        """
        return np.array(VERDICTS, object)[self.verdict_codes(level)]

    def verdict_codes(self, level: float = 0.95) -> IntArray:
        threshold = threshold_at(level)
        return np.select(
            [self.unmeasured, self.overall_typicality <= threshold, self.predicted_typicality <= threshold],
            [UNMEASURED, LIKE_NO_CLASS, UNLIKE_ITS_CLASS],
            TYPICAL,
        )

    def parts(self) -> list[Part]:
        columns = {
            name: list(map(Score, cells))
            if cells.dtype.kind == "f" and name != "predicted"
            else cells.tolist()
            for name, cells in self._columns().items()
        }
        return [Table.of_columns("", columns), self._summary()]

    def to_frame(self) -> "pd.DataFrame":
        """Each row's call, probabilities, typicality and verdict, as a pandas data frame."""
        import pandas as pd  # Slow to import, and the commands never need it.

        return pd.DataFrame(self._columns()).infer_objects()

    def brief(self) -> list[Part]:
        columns = {
            "predicted": self.predicted.tolist(),
            "probability": list(map(Score, self.probabilities[np.arange(len(self.calls)), self.calls])),
            "typicality in it": list(map(Score, self.predicted_typicality)),
            "overall typicality": list(map(Score, self.overall_typicality)),
            "verdict": self.verdicts().tolist(),
        }
        return [Table.of_columns("", columns), self._summary()]

    def to_dict(self) -> dict[str, Any]:
        names = "classes", "predicted", "probabilities", "typicality", "overall_typicality"
        return plain({name: getattr(self, name) for name in names} | {"verdicts": self.verdicts()})

    def _columns(self) -> dict[str, NDArray[Any]]:
        return {
            "predicted": self.predicted,
            **{f"p_{label}": cells for label, cells in zip(self.classes, self.probabilities.T, strict=True)},
            "overall_typicality": self.overall_typicality,
            "predicted_typicality": self.predicted_typicality,
            "verdict": self.verdicts(),
            **{
                f"typicality_{label}": cells
                for label, cells in zip(self.classes, self.typicality.T, strict=True)
            },
        }

    def _summary(self) -> str:
        return summarise_verdicts(np.bincount(self.verdict_codes(), minlength=len(VERDICTS)).tolist(), 0.95)


def summarise_verdicts(counts: Sequence[int], level: float) -> str:
    """A sentence on how many rows got each of the `VERDICTS`."""
    unknown, unlike = counts[LIKE_NO_CLASS], counts[UNLIKE_ITS_CLASS]
    judged = sum(counts) - counts[UNMEASURED]
    share = f"{Share(unknown / judged)}, where " if unknown and judged >= 20 else ""
    others = f" {counted(unlike, 'other row is', 'other rows are')} unlike the predicted class."
    return (
        f"{counted(unknown, 'row resembles', 'rows resemble')} no class "
        f"({share}about {100 * (1 - level):.3g}% of ordinary rows are flagged by chance)."
    ) + (others if unlike else "")
