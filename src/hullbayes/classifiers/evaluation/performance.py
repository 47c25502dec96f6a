"""What a reviewer asks of a classifier, from its answers for rows that it had not seen."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.phrases import counted
from hullbayes.classifiers.evaluation.calibration import calibration_intercept, calibration_slope
from hullbayes.classifiers.evaluation.diagnosis import DecisionCurve, Diagnosis, RocCurve, class_position
from hullbayes.classifiers.evaluation.sample import UNKNOWN, Sample
from hullbayes.data.labels import Label
from hullbayes.errors import require
from hullbayes.results import Estimate, Interval, Part, Result, Score, Share, Table, plain

# Past these, a confusion table's columns are numbered, and then only its largest cells are listed.
_WIDEST_HEADER, _MOST_CLASSES_IN_A_GRID = 50, 20
_MOST_CONFUSIONS_LISTED = 20
_FEWEST_ROWS_TO_BE_WEAKEST = 5


def row_losses(labels: IntArray, answers: tuple[FloatArray, IntArray], costs: FloatArray) -> FloatArray:
    """The (3, n) errors, costs and Brier scores of these probabilities and calls."""
    probabilities, called = answers
    return np.array([called != labels, costs[labels, called], brier_scores(labels, probabilities)])


def share_in_words(share: Interval) -> tuple[str, str]:
    """The share and its interval, for a sentence."""
    value, low, high = share.as_text()
    return value, f"95% interval {low} to {high}"


def brier_scores(labels: IntArray, probabilities: FloatArray) -> FloatArray:
    """Each row's squared error, summed over classes: 0 is perfect, and 2 the worst."""
    misses = probabilities - (labels[:, None] == np.arange(probabilities.shape[1]))
    return np.einsum("ij,ij->i", misses, misses)


@dataclass(frozen=True, eq=False, repr=False)
class Performance(Result):
    """A model's answers for rows that it had not seen, and the figures that follow from them.

    Each figure has a `value` and a 95% interval from `low` to `high`. Rows are weighted to match the priors,
    and those of one subject count as one. Sensitivity and its kin need two classes.

    Attributes
    ----------
    classes, priors, costs
        The K classes, with the shares and the costs under which the model was judged.
    labels, predicted
        The (n,) true and called classes, as positions in `classes`.
    probabilities
        The (n, K) probabilities that the model gave.
    """

    name: str
    classes: tuple[Label, ...]
    priors: FloatArray
    costs: FloatArray
    labels: IntArray
    predicted: IntArray
    probabilities: FloatArray
    subjects: IntArray | None
    cross_validated: bool
    positive_position: int | None
    #: Sentences on how the figures should be read.
    notes: tuple[str, ...]

    @cached_property
    def sample(self) -> Sample:
        return Sample(self.labels, self.priors, self.subjects, self.cross_validated)

    @property
    def has_costs(self) -> bool:
        return bool((self.costs != 1 - np.eye(len(self.classes))).any())

    @cached_property
    def accuracy(self) -> Interval:
        """The share of rows that are called correctly."""
        return self.sample.share(self.predicted == self.labels)

    @property
    def baseline(self) -> Share:
        """The accuracy of always naming the commonest class."""
        return Share(self.sample.shares.max())

    @property
    def cost(self) -> Estimate:
        """The mean cost, with its standard error."""
        return self.sample.mean(self.costs[self.labels, self.predicted])

    @property
    def baseline_cost(self) -> Score:
        """The mean cost of the best call that ignores the measurements."""
        return Score((self.sample.shares @ self.costs).min())

    @property
    def brier(self) -> Estimate:
        """The Brier score, summed over classes, with its standard error."""
        return self.sample.mean(brier_scores(self.labels, self.probabilities))

    @cached_property
    def recall(self) -> dict[Label, Interval]:
        """The share of each class's rows that are called correctly."""
        correct = self.predicted == self.labels
        return {name: self.sample.share(correct, self.labels == at) for at, name in enumerate(self.classes)}

    @cached_property
    def precision(self) -> dict[Label, Interval]:
        """The share of the calls of each class that are correct."""
        return {
            name: self.sample.predictive_value(self.predicted == at, self.labels == at)
            for at, name in enumerate(self.classes)
        }

    @cached_property
    def auc(self) -> Interval:
        """The area under the ROC curve. With more than two classes, the mean of each against the rest."""
        present = np.flatnonzero(self.sample.counts)
        chosen = present if self.positive_position is None else np.array([self.positive_position])
        return self.sample.auc(self.probabilities, chosen) if self._is_graded else UNKNOWN

    @cached_property
    def calibration_slope(self) -> Interval:
        """Below 1 the probabilities are too bold, and above 1 too timid. NaN if the classes never mix."""
        return calibration_slope(self.sample, self.probabilities) if self._is_graded else UNKNOWN

    @cached_property
    def calibration_intercept(self) -> Interval:
        """Below 0 the positive class's probabilities are too high on the whole, and above 0 too low."""
        risks, is_case = self.probabilities[:, self._positive], self.labels == self._positive
        return calibration_intercept(self.sample, risks, is_case) if self._is_graded else UNKNOWN

    @property
    def positive(self) -> Label:
        """The class that counts as a positive result."""
        return self.classes[self._positive]

    @property
    def sensitivity(self) -> Interval:
        """The share of positive rows that are called positive."""
        return self.recall[self.positive]

    @property
    def specificity(self) -> Interval:
        """The share of negative rows that are called negative."""
        return self.recall[self.classes[1 - self._positive]]

    @property
    def ppv(self) -> Interval:
        """The positive predictive value, at the prevalence in `priors`."""
        return self.precision[self.positive]

    @property
    def npv(self) -> Interval:
        """The negative predictive value, at the prevalence in `priors`."""
        return self.precision[self.classes[1 - self._positive]]

    @cached_property
    def confusion(self) -> IntArray:
        """The (K, K) counts whose [i, j] is true class i called class j."""
        n_classes = len(self.classes)
        cells = np.bincount(self.labels * n_classes + self.predicted, minlength=n_classes**2)
        return cells.reshape(n_classes, -1)

    @property
    def confused_pair(self) -> tuple[Label, Label] | None:
        """The two classes whose rows are most often called each other, if any are."""
        swaps = np.triu(self.confusion + self.confusion.T, 1)
        first, second = np.unravel_index(swaps.argmax(), swaps.shape)
        return (self.classes[first], self.classes[second]) if swaps.any() else None

    def roc_curve(self, label: Label | None = None) -> RocCurve:
        """The ROC curve of one class against the rest.

        Parameters
        ----------
        label
            The class; by default, the positive one.

        Returns
        -------
        RocCurve
            The arrays `false_positive_rate`, `sensitivity` and `thresholds`.
        """
        position = self._positive if label is None else class_position(label, self.classes)
        return self._diagnosis_of(position).roc_curve

    def decision_curve(self) -> DecisionCurve:
        """The net benefit of acting on the positive class, at thresholds from 0.01 to 0.99.

        Returns
        -------
        DecisionCurve
            The `thresholds`, and the net benefit at each of following the `model` and of acting on `all`.
        """
        return self._diagnosis_of(self._positive).decision_curve(np.arange(1, 100) / 100)

    def thresholds(self) -> Table:
        """The sensitivity, specificity, predictive values and net benefit at a range of thresholds."""
        return self._diagnosis_of(self._positive).threshold_table(self.positive)

    @property
    def summary(self) -> str:
        """How far to trust the model: its accuracy and margin, the baseline, and where it goes wrong."""
        accuracy, counts, right = self.accuracy, self.sample.counts, np.diag(self.confusion)
        weighted = ", weighted by the priors" * self.sample.is_weighted
        beats_baseline = self.has_costs or accuracy.low > self.baseline
        share_right, interval = share_in_words(accuracy)
        sentences = [
            f"On {counted(len(self.labels), 'row')} that it had not seen{weighted}, the {self.name} model "
            f"was right {share_right} of the time ({interval}), "
            f"{'against' if beats_baseline else 'which is not clearly better than'} {self.baseline} for "
            f"always naming the commonest class, “{self.classes[self.sample.shares.argmax()]}”."
        ]
        if self.has_costs:
            sentences.append(
                f"It aims at the least cost, not the fewest errors: its mean cost was {self.cost}, against "
                f"{self.baseline_cost} for the best call that ignores the measurements."
            )
        if (pair := self.confused_pair) is None:
            return " ".join(sentences)
        # A class of a few rows is named only if no larger one has a mistake.
        is_tiny = counts < _FEWEST_ROWS_TO_BE_WEAKEST
        weakest = np.lexsort([right / np.maximum(counts, 1), is_tiny, right == counts])[0]
        tally = f"{right[weakest]:,} of {counts[weakest]:,}"
        sentences.append(f"It was weakest on “{self.classes[weakest]}”, with {tally} right.")
        if len(self.classes) > 2:
            first, second = map(self.classes.index, pair)
            n_swapped = int(self.confusion[first, second] + self.confusion[second, first])
            sentences.append(
                f"It most often confused “{pair[0]}” and “{pair[1]}” ({counted(n_swapped, 'row')})."
            )
        return " ".join(sentences)

    def figures(self) -> Table:
        """The main figures, with their intervals."""
        rows: list[list[Any]] = [["accuracy", self.accuracy], ["majority-class baseline", self.baseline]]
        if self.has_costs:
            rows += [["mean cost", self.cost], ["cost without measurements", self.baseline_cost]]
        title, is_binary = "Performance", self.positive_position is not None
        if is_binary:
            prevalence = Share(self.sample.shares[self._positive])
            title = f"Detecting “{self.positive}” at a prevalence of {prevalence}"
            rows += [["sensitivity", self.sensitivity], ["specificity", self.specificity]]
            rows += [["positive predictive value", self.ppv], ["negative predictive value", self.npv]]
        rows += [["AUC" if is_binary else "AUC (mean over classes)", self.auc]]
        rows += [["calibration slope", self.calibration_slope]]
        rows += [["calibration intercept", self.calibration_intercept]] if is_binary else []
        return Table(f"{title}, with 95% intervals", ["measure", "value"], rows)

    def by_class(self) -> Table:
        """Each class's rows, recall and precision."""
        return Table.of_columns("By class, with 95% intervals", self._class_columns())

    def confusions(self) -> Table:
        """The confusion table, in a form that fits a page however many classes there are."""
        names, counts = [str(label) for label in self.classes], self.confusion
        if len(names) > _MOST_CLASSES_IN_A_GRID:
            mistakes = (counts - np.diag(np.diag(counts))).ravel()
            cells = np.argsort(-mistakes, kind="stable")[: min(_MOST_CONFUSIONS_LISTED, (mistakes > 0).sum())]
            rows = [
                [names[cell // len(names)], names[cell % len(names)], int(mistakes[cell])] for cell in cells
            ]
            return Table("The commonest mistakes", ["true", "called", "rows"], rows)
        if len("  ".join(names)) <= _WIDEST_HEADER:
            return self._confusion_grid(names, names)
        numbers = [str(number) for number in range(1, len(names) + 1)]
        return self._confusion_grid(
            [f"{at}. {name}" for at, name in zip(numbers, names, strict=True)], numbers
        )

    def brief(self) -> list[Part]:
        return [self.summary, *self.notes, self.figures()]

    def parts(self) -> list[Part]:
        return [self.summary, *self.notes, *self._details()]

    def to_dict(self) -> dict[str, Any]:
        """The figures, without the results for single rows, in types that JSON can hold."""
        names = ["summary", "notes", "classes", "priors", "costs", "accuracy", "baseline", "cost", "brier"]
        names += ["baseline_cost", "auc", "calibration_slope", "recall", "precision", "confusion"]
        found: dict[str, Any] = {"model": self.name, "rows": len(self.labels)}
        if self.positive_position is not None:
            names += ["positive", "sensitivity", "specificity", "ppv", "npv", "calibration_intercept"]
            _, header, rows = self.thresholds()
            keys = [heading.lower().replace(" ", "_") for heading in header]
            found["prevalence"] = self.sample.shares[self._positive]
            found["thresholds"] = [dict(zip(keys, row, strict=True)) for row in rows]
        return plain({name: getattr(self, name) for name in names} | found)

    def _details(self) -> list[Part]:
        has_thresholds = self.positive_position is not None and self._is_graded
        return [
            self.figures(),
            self.by_class(),
            self.confusions(),
            *([self.thresholds()] if has_thresholds else []),
        ]

    def _class_columns(self) -> dict[str, Any]:
        return {
            "class": [str(label) for label in self.classes],
            "rows": self.sample.counts.tolist(),
            "recall": list(self.recall.values()),
            "precision": list(self.precision.values()),
        }

    def _confusion_grid(self, row_names: list[str], column_names: list[str]) -> Table:
        rows = [[name, *counts] for name, counts in zip(row_names, self.confusion.tolist(), strict=True)]
        return Table(f"Confusion table ({self.name})", ["true \\ called", *column_names], rows)

    def _diagnosis_of(self, label: int) -> Diagnosis:
        return Diagnosis(self.sample, self.labels == label, self.probabilities[:, label])

    @property
    def _positive(self) -> int:
        require(self.positive_position is not None, f"This needs two classes, not {len(self.classes)}.")
        return self.positive_position or 0

    @cached_property
    def _is_graded(self) -> bool:
        """Whether the model gave probabilities, and not just calls."""
        return bool((self.probabilities % 1).any() or (self.predicted == self.labels).all())
