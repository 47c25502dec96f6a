"""Scoring held-out probabilities, and putting the comparison into words."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.classifiers.columns import Label
from hullbayes.decision import decide
from hullbayes.families import TrainingSet
from hullbayes.geometry.patterns import group_by_pattern

_MOST_PATTERNS = 12


@dataclass(frozen=True)
class Estimate:
    """A mean over held-out rows, and its standard error."""

    value: float
    se: float

    def __str__(self) -> str:
        return f"{self.value:.3f}" + ("" if np.isnan(self.se) else f" ± {self.se:.3f}")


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
        return "(other patterns)" if self.missing is None else ", ".join(self.missing) or "(nothing)"


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What cross-validation found.

    `scores` starts with the model that was asked about, and the other results describe that model.
    `labels`, `predicted` and `folds` (n,) hold positions; `probabilities` and `typicality` (n, K) come
    from the fit without each row's fold. `confusion[i, j]` counts true class i called class j.
    """

    classes: tuple[Label, ...]
    priors: FloatArray
    costs: FloatArray
    scores: tuple[Scores, ...]
    verdict: str
    confusion: IntArray
    patterns: tuple[PatternScores, ...]
    labels: IntArray
    predicted: IntArray
    folds: IntArray
    probabilities: FloatArray
    typicality: FloatArray

    def tables(self) -> list[tuple[str, list[str], list[list[Any]]]]:
        """The title, header and rows of the scores, the confusion table and the results by pattern."""
        name = self.scores[0].name
        return [
            (
                f"{self.folds.max() + 1}-fold cross-validation, with standard errors; lower is better",
                ["model", "error", "cost", "Brier score"],
                [
                    [row.name + " (peer)" * row.is_peer, *map(str, (row.error, row.cost, row.brier))]
                    for row in self.scores
                ],
            ),
            (
                f"Confusion table ({name})",
                ["true \\ called", *map(str, self.classes)],
                [
                    [str(label), *row]
                    for label, row in zip(self.classes, self.confusion.tolist(), strict=True)
                ],
            ),
            (
                f"By pattern of gaps ({name})",
                ["missing", "rows", "error", "Brier score"],
                [[row.description, row.rows, str(row.error), str(row.brier)] for row in self.patterns],
            ),
        ]

    def to_dict(self) -> dict[str, Any]:
        """The summary, without the results for single rows, in types that JSON can hold."""
        return {
            "classes": list(self.classes),
            "rows": len(self.labels),
            "folds": int(self.folds.max()) + 1,
            "priors": self.priors.tolist(),
            "costs": self.costs.tolist(),
            "scores": [asdict(scores) for scores in self.scores],
            "confusion": self.confusion.tolist(),
            "patterns": [asdict(pattern) for pattern in self.patterns],
            "verdict": self.verdict,
        }

    def __str__(self) -> str:
        lines = [
            f"{row.name}: error {row.error}, cost {row.cost}, Brier score {row.brier}" for row in self.scores
        ]
        return "\n".join([*lines, self.verdict])


@dataclass(frozen=True, eq=False)
class Judge:
    """The truth that held-out probabilities are scored against. Rows of one subject are not independent."""

    training: TrainingSet
    classes: tuple[Label, ...]
    priors: FloatArray
    costs: FloatArray
    subjects: IntArray

    def evaluation(
        self, held_out: dict[str, FloatArray], peers: set[str], folds: IntArray, typicality: FloatArray
    ) -> Evaluation:
        """Score each model's probabilities; the first is the one asked about."""
        failed = [name for name in held_out if name in peers and np.isnan(held_out[name]).any()]
        losses = {name: self._losses(found) for name, found in held_out.items() if name not in failed}
        scores = tuple(
            Scores(name, name in peers, **{kind: self._mean(loss) for kind, loss in kinds.items()})
            for name, kinds in losses.items()
        )
        probabilities, labels, n_classes = held_out[scores[0].name], self.training.labels, len(self.classes)
        predicted = decide(probabilities, self.costs)
        return Evaluation(
            self.classes,
            self.priors,
            self.costs,
            scores,
            self._verdict(scores, losses)
            + "".join(f" The peer {name} cannot fit this table." for name in failed),
            np.bincount(labels * n_classes + predicted, minlength=n_classes**2).reshape(n_classes, -1),
            self._by_pattern(losses[scores[0].name]),
            labels,
            predicted,
            folds,
            probabilities,
            typicality,
        )

    def _losses(self, probabilities: FloatArray) -> dict[str, FloatArray]:
        labels, called = self.training.labels, decide(probabilities, self.costs)
        return {
            "error": (called != labels).astype(np.float64),
            "cost": self.costs[labels, called],
            "brier": ((probabilities - (labels[:, None] == np.arange(len(self.classes)))) ** 2).sum(axis=1),
        }

    def _mean(self, losses: FloatArray, rows: IntArray | slice = slice(None)) -> Estimate:
        weights = (self.priors / self.training.counts)[self.training.labels[rows]] + 1e-300
        weights /= weights.sum()
        mean = float(weights @ losses[rows])
        subjects = np.unique(self.subjects[rows], return_inverse=True)[1]
        by_subject = np.bincount(subjects, weights * (losses[rows] - mean))
        n = len(by_subject)
        return Estimate(mean, float(np.sqrt(by_subject @ by_subject * n / (n - 1))) if n > 1 else np.nan)

    def _by_pattern(self, losses: dict[str, FloatArray]) -> tuple[PatternScores, ...]:
        groups = sorted(group_by_pattern(~np.isnan(self.training.values)), key=lambda group: -len(group[1]))
        names = np.array(self.training.column_names, dtype=object)
        listed: list[tuple[tuple[str, ...] | None, IntArray]] = [
            (tuple(names[~observed]), rows) for observed, rows in groups[:_MOST_PATTERNS]
        ]
        if len(groups) > _MOST_PATTERNS:
            listed.append((None, np.concatenate([rows for _, rows in groups[_MOST_PATTERNS:]])))
        return tuple(
            PatternScores(
                missing, len(rows), self._mean(losses["error"], rows), self._mean(losses["brier"], rows)
            )
            for missing, rows in listed
        )

    def _verdict(self, scores: tuple[Scores, ...], losses: dict[str, dict[str, FloatArray]]) -> str:
        """Compare by what the user is minimising: the cost if costs were given, or else the Brier score."""
        has_costs = (self.costs != 1 - np.eye(len(self.classes))).any()
        kind, measure = ("cost", "mean cost") if has_costs else ("brier", "Brier score")
        value = {row.name: getattr(row, kind).value for row in scores}
        own = scores[0].name

        def against(rival: str) -> tuple[str, bool]:
            difference = self._mean(losses[own][kind] - losses[rival][kind])
            figures = f"{measure} {value[rival]:.3f} against {value[own]:.3f} for the {own} model"
            return figures, abs(difference.value) > 2 * difference.se

        sentences = []
        if peers := [row.name for row in scores if row.is_peer]:
            peer = min(peers, key=value.__getitem__)
            figures, clear = against(peer)
            if value[peer] < value[own]:
                sentences.append(f"A peer wins on this table: {peer} has {figures}.")
            else:
                sentences.append(f"No peer does better on this table: the best, {peer}, has {figures}.")
            sentences.append(
                "The difference is more than two standard errors."
                if clear
                else "The difference could be chance."
            )
        best = min((row.name for row in scores if not row.is_peer), key=value.__getitem__)
        figures, clear = against(best)
        if clear:
            sentences.append(f"Of our own models, {best} is clearly better here, with {figures}.")
        return " ".join(sentences) or f"The {own} model has a {measure} of {value[own]:.3f}."
