"""The figures of a diagnostic test: one class is positive, and the other negative."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes.classifiers.evaluation.sample import Sample
from hullbayes.data.labels import Label, find_class
from hullbayes.data.spelling import Vocabulary
from hullbayes.decision import likely_positive
from hullbayes.errors import InputError, require, setting, suggestion
from hullbayes.results import Score, Share, Table

_THRESHOLDS = (0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)


def class_position(named: Any, classes: Sequence[Label]) -> int:
    """Where the named class is among the classes, in any case."""
    names, position = [str(label) for label in classes], find_class(named, classes)
    if position is None and (position := Vocabulary(names).find(str(named))) is None:
        raise InputError(f"There is no class {named!r}. {suggestion(named, names)}")
    return position


def positive_class(named: Any, classes: Sequence[Label], priors: FloatArray) -> int | None:
    """The position of the named class. By default it is the `likely_positive` one, or else the second."""
    if named is not None:
        require(len(classes) == 2, f"{setting('positive')} needs two classes, and there are {len(classes)}.")
        return class_position(named, classes)
    if len(classes) != 2:
        return None
    likely = likely_positive(classes, priors)
    return 1 if likely is None else likely


class RocCurve(NamedTuple):
    """The rates when rows are called positive at each of the `thresholds` or above."""

    false_positive_rate: FloatArray
    sensitivity: FloatArray
    thresholds: FloatArray


class DecisionCurve(NamedTuple):
    """The net benefit of acting at each threshold on the `model`'s probability, or of acting on `all`."""

    thresholds: FloatArray
    model: FloatArray
    all: FloatArray


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Which of a sample's rows are cases, and the probability that each was given of being one."""

    sample: Sample
    is_case: BoolArray
    risks: FloatArray

    @cached_property
    def roc_curve(self) -> RocCurve:
        levels, ranks = np.unique(-self.risks, return_inverse=True)
        totals = [np.append(0, np.bincount(ranks, side).cumsum()) for side in (~self.is_case, self.is_case)]
        false, true = (total / (total[-1] or np.nan) for total in totals)
        return RocCurve(false, true, np.append(np.inf, -levels))

    def decision_curve(self, thresholds: FloatArray) -> DecisionCurve:
        false, true, levels = self.roc_curve
        places = (-levels).searchsorted(-thresholds, side="right") - 1
        prevalence = self.sample.weights @ self.is_case
        harm = (1 - prevalence) * thresholds / (1 - thresholds)
        return DecisionCurve(thresholds, prevalence * true[places] - harm * false[places], prevalence - harm)

    def threshold_table(self, name: Label) -> Table:
        benefits, rows = self.decision_curve(np.array(_THRESHOLDS)).model, []
        for threshold, benefit in zip(_THRESHOLDS, benefits, strict=True):
            flagged = self.risks >= threshold
            sides = (flagged, self.is_case), (~flagged, ~self.is_case)
            rates = [self.sample.share(called, truth) for called, truth in sides]
            values = [Share(self.sample.trials(truth, called)[0]) for called, truth in sides]
            rows.append([threshold, *rates, *values, Score(benefit)])
        header = ["threshold", "sensitivity", "specificity", "PPV", "NPV", "net benefit"]
        return Table(f"Calling “{name}” when its probability is at least the threshold", header, rows)
