"""Which columns drove a decision, and which make a row unusual."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.classifiers.rule import Rule
from hullbayes.data.rows import Rows
from hullbayes.decision import decide
from hullbayes.results import Part, Result, Score, Table, plain

# Keeps the log-odds finite when a rule is certain.
_LEAST_PROBABILITY = 1e-12
_LEAST_EVIDENCE_NAMED = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Result):
    """What each value did for its row's call, and how unusual it is.

    Attributes
    ----------
    columns
        The names of the d columns.
    predicted, runner_up
        The (n,) classes that were called, and the most probable of the others.
    evidence
        The (n, d) log-odds that each value adds for the predicted class against the runner-up: the mean of
        what it adds alone and what it adds to all the others. It is NaN for a gap.
    nearest
        The (n,) classes in which the rows are most typical.
    surprise
        How many standard deviations each value lies from what the row's other values imply in the nearest
        class, as an (n, d) array with NaN for a gap.
    gap_evidence
        The (n,) log-odds that the places of each row's gaps add.
    """

    columns: tuple[str, ...]
    predicted: NDArray[Any]
    runner_up: NDArray[Any]
    evidence: FloatArray
    nearest: NDArray[Any]
    surprise: FloatArray
    gap_evidence: FloatArray

    def drivers(self, limit: int = 2) -> list[tuple[str, ...]]:
        """For each row, the columns that spoke most for the predicted class, strongest first.

        Parameters
        ----------
        limit
            The most columns to name for a row.

        Returns
        -------
        list of tuple of str
            Each row's columns. One that adds less than 0.1 to the log-odds is not named.
        """
        return self._strongest(self.evidence, _LEAST_EVIDENCE_NAMED, limit)

    def unusual(self, deviations: float = 3.0, limit: int = 2) -> list[tuple[str, ...]]:
        """For each row, the columns whose values stand out, most surprising first.

        Parameters
        ----------
        deviations
            The least surprise that counts, in standard deviations.
        limit
            The most columns to name for a row.

        Returns
        -------
        list of tuple of str
            Each row's columns.
        """
        return self._strongest(self.surprise, deviations, limit)

    def parts(self) -> list[Part]:
        rows, columns = np.nonzero(~np.isnan(self.evidence))
        cells = {
            "row": rows.tolist(),
            "column": [self.columns[column] for column in columns],
            "predicted": self.predicted[rows].tolist(),
            "runner_up": self.runner_up[rows].tolist(),
            "evidence": list(map(Score, self.evidence[rows, columns])),
            "nearest": self.nearest[rows].tolist(),
            "surprise": list(map(Score, self.surprise[rows, columns])),
        }
        return [Table.of_columns("Each value", cells), *self.brief()]

    def brief(self) -> list[Part]:
        cells = {
            "predicted": self.predicted.tolist(),
            "runner-up": self.runner_up.tolist(),
            "driven by": list(map(", ".join, self.drivers())),
            "unusual": list(map(", ".join, self.unusual())),
            "log-odds from gaps": list(map(Score, self.gap_evidence)) if self.gap_evidence.any() else None,
        }
        return [Table.of_columns("", cells)]

    def to_dict(self) -> dict[str, Any]:
        found = {field.name: getattr(self, field.name) for field in fields(self)}
        return plain(found | {"drivers": self.drivers(), "unusual": self.unusual()})

    def _strongest(self, strengths: FloatArray, least: float, limit: int) -> list[tuple[str, ...]]:
        order = np.argsort(-strengths, axis=1)[:, :limit]
        order[~(np.take_along_axis(strengths, order, axis=1) >= least)] = -1
        return [tuple(self.columns[column] for column in row if column >= 0) for row in order.tolist()]


def explain(rule: Rule, encoded: Rows) -> Explanation:
    """Explain encoded rows by hiding columns, which the rule integrates out like any other gap."""
    values, absent = encoded.values, encoded.absent
    if encoded.censoring:  # A cell beyond a limit was measured, and so is no gap.
        values = np.where(encoded.censoring.sides, np.fmax.reduce(rule.reference.values), values)
    probabilities = rule.probabilities(encoded)
    predicted = decide(probabilities, rule.costs)
    runner_up = np.where(np.arange(len(rule.classes)) == predicted[:, None], -1, probabilities).argmax(axis=1)

    def log_odds(rows: IntArray, found: FloatArray) -> FloatArray:
        contenders = np.take_along_axis(found, np.column_stack([predicted[rows], runner_up[rows]]), axis=1)
        return np.log(np.divide(*contenders.clip(_LEAST_PROBABILITY).T))

    def log_odds_without(rows: IntArray, hidden: BoolArray) -> FloatArray:
        return log_odds(rows, rule.probabilities(encoded[rows].without(hidden)))

    every_row = np.arange(len(values))
    with_all = log_odds(every_row, probabilities)
    with_none = log_odds_without(every_row, np.ones_like(absent))
    evidence = np.full(values.shape, np.nan)
    for column, alone in enumerate(np.eye(len(absent), dtype=bool)):
        if (rows := np.flatnonzero(~np.isnan(values[:, column]))).size:
            added_last = with_all[rows] - log_odds_without(rows, alone)
            added_first = log_odds_without(rows, ~alone) - with_none[rows]
            evidence[rows, column] = (added_last + added_first) / 2
    gaps = rule.scorer.gap_evidence(values, rule.priors, absent)
    nearest = rule.typicality_model.nearest(encoded, rule.typicality(encoded))
    return Explanation(
        rule.schema.names,
        rule.labels[predicted],
        rule.labels[runner_up],
        evidence,
        rule.labels[nearest],
        rule.typicality_model.surprises(encoded, nearest),
        gaps[every_row, predicted] - gaps[every_row, runner_up],
    )
