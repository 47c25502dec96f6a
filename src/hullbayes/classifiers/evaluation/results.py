"""What cross-validation found."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.phrases import listed
from hullbayes.classifiers.assessment import REJECTED
from hullbayes.classifiers.evaluation import novelty
from hullbayes.classifiers.evaluation.performance import Performance
from hullbayes.data.dataset import Dataset
from hullbayes.data.labels import Label
from hullbayes.results import Estimate, Part, Score, Share, Table, plain


@dataclass(frozen=True)
class Scores:
    """One model's error rate, mean cost and Brier score (summed over classes: 0 is perfect, 2 the worst)."""

    name: str
    is_peer: bool
    error: Estimate
    cost: Estimate
    brier: Estimate


@dataclass(frozen=True)
class PatternScores:
    """Results on the rows that lack the `missing` columns. None gathers the patterns too rare to list."""

    missing: tuple[str, ...] | None
    rows: int
    error: Estimate
    brier: Estimate

    @property
    def description(self) -> str:
        return "(other patterns)" if self.missing is None else listed(self.missing, most=6) or "(nothing)"


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Performance):
    """What cross-validation found, with every figure of a `Performance`.

    Attributes
    ----------
    scores
        Each model's `error`, `cost` and `brier` score, starting with the model that was asked about.
        Everything else describes that model alone, on every row.
    compared_folds
        How many of the folds the `scores` rest on.
    verdict
        Which model did best, in words.
    patterns
        The error and the Brier score under each of the commonest patterns of gaps.
    folds
        Each row's fold. Its probabilities and its typicality come from the fit without that fold.
    """

    scores: tuple[Scores, ...]
    compared_folds: int
    verdict: str
    patterns: tuple[PatternScores, ...]
    folds: IntArray
    # Typicality can cost more than the folds did, so the rows are kept to test it only on request.
    _dataset: Dataset | None

    @property
    def typicality(self) -> FloatArray:
        """The (n, K) held-out p-values for each class. They are NaN for a model from another library."""
        return self._p_values[:, :-1]

    @property
    def overall_typicality(self) -> FloatArray:
        """The (n,) held-out p-values for belonging to some class."""
        return self._p_values[:, -1]

    @cached_property
    def rejected_if_unknown(self) -> dict[Label, Share]:
        """The share of each class's rows that would resemble no class, had training lacked that class."""
        return novelty.rejected_if_unknown(self._dataset, self.probabilities) if self._dataset else {}

    @cached_property
    def _p_values(self) -> FloatArray:
        if self._dataset is None:
            return np.full((len(self.labels), len(self.classes) + 1), np.nan)
        return novelty.held_out_typicality(self._dataset, self.folds)

    def tables(self) -> list[Table]:
        """The scores, the confusion table and the results by pattern. `parts` has the other tables too."""
        names = [str(label) for label in self.classes]
        patterns = [[row.description, row.rows, row.error, row.brier] for row in self.patterns]
        return [
            self._comparison(),
            self._confusion_grid(names, names),
            Table(f"By pattern of gaps ({self.name})", ["missing", "rows", "error", "Brier score"], patterns),
        ]

    @property
    def about_rejection(self) -> list[str]:
        """A sentence, if there is one, on how well an unknown class would be noticed."""
        if not self.rejected_if_unknown:
            return []
        caught = Share(np.mean(list(self.rejected_if_unknown.values())))
        alarms = Share(np.mean(self.overall_typicality <= REJECTED))
        return [
            f"Had a class been unknown to the model, on average {caught} of its rows would have been "
            f"rejected as like no class. Of the held-out rows of known classes, {alarms} were rejected."
        ]

    def brief(self) -> list[Part]:
        return [self.summary, *self.notes, *filter(None, [self.verdict]), self._comparison()]

    def parts(self) -> list[Part]:
        patterns = self.tables()[2:] if len(self.patterns) > 1 else []
        *sentences, comparison = self.brief()
        return [*sentences, *self.about_rejection, comparison, *self._details(), *patterns]

    def to_dict(self) -> dict[str, Any]:
        """The summary, without the results for single rows, in types that JSON can hold."""
        names = ["compared_folds", "scores", "patterns", "verdict", "rejected_if_unknown"]
        own = {"folds": self.folds.max() + 1} | {name: getattr(self, name) for name in names}
        return super().to_dict() | plain(own)

    def _comparison(self) -> Table:
        n_folds, shares = self.folds.max() + 1, self.sample.shares
        method = "Leave-one-out" if n_folds == len(self.folds) else f"{n_folds}-fold"
        method += " cross-validation"
        if self.compared_folds < n_folds:
            n_rows = (self.folds < self.compared_folds).sum()
            method = f"{n_rows:,} held-out rows ({self.compared_folds} of {n_folds} folds)"
        uninformed_error = Score(1 - shares[(shares @ self.costs).argmin()])
        costs = [*(row.cost for row in self.scores), self.baseline_cost]
        columns: dict[str, Any] = {
            "model": [*(row.name + " (peer)" * row.is_peer for row in self.scores), "baseline (one class)"],
            "error": [*(row.error for row in self.scores), uninformed_error],
            "cost": costs if self.has_costs else None,
            "Brier score": [*(row.brier for row in self.scores), Score(1 - shares @ shares)],
        }
        return Table.of_columns(f"{method}, with standard errors; lower is better", columns)

    def _class_columns(self) -> dict[str, Any]:
        rejected = [self.rejected_if_unknown.get(label) for label in self.classes]
        return super()._class_columns() | {
            "rejected if unknown": rejected if self.rejected_if_unknown else None
        }
