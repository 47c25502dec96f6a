"""From a reference table and some specimens to everything that a case report needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone

from hullbayes._support.arrays import BoolArray
from hullbayes._support.phrases import counted, listed
from hullbayes._support.progress import with_progress
from hullbayes._support.seeds import sample_by_class
from hullbayes.classifiers import BayesClassifier, Classifier
from hullbayes.classifiers.assessment import LIKE_NO_CLASS, TYPICAL, UNLIKE_ITS_CLASS, UNMEASURED, VERDICTS
from hullbayes.classifiers.evaluation.performance import share_in_words
from hullbayes.classifiers.evaluation.sample import UNKNOWN, Sample
from hullbayes.classifiers.explanation import explain
from hullbayes.classifiers.next_measurement import expected_gains
from hullbayes.data.dataset import Dataset
from hullbayes.data.frames import Frame
from hullbayes.data.labels import Label
from hullbayes.data.matching import MatchedColumns, encode, warn_off_scale
from hullbayes.data.patterns import group_by_pattern
from hullbayes.data.rows import Rows
from hullbayes.data.schema import Schema
from hullbayes.decision import decide
from hullbayes.errors import require
from hullbayes.inspection.held_out import Task, name_of
from hullbayes.inspection.values import OddValue, odd_values, written
from hullbayes.results import Interval, Part, Result, Score, Share, Table, plain

_FOLDS = 5
_FEWEST_ROWS_TESTED, _MOST_ROWS_TESTED = 200, 2000
#: Rows times patterns, classes and columns. Beyond this fewer rows are tested, and the intervals widen.
_EFFORT_OF_TESTING = 8_000_000
_CELLS_AT_ONCE = 1_000_000
#: A class is tested on its rows that have all of a specimen's measurements, if it has this many.
_ENOUGH_COMPLETE_ROWS = 10
_MISMEASURED = 3.0  # Standard deviations.
_LEAST_GAIN_ADVISED = 0.005
_MOST_DRIVERS, _MOST_ADVISED, _MOST_NAMES_SHOWN = 3, 3, 8
_MOST_TOLD_IN_FULL, _MOST_CLASSES_TOLD = 5, 6


class Specimen(NamedTuple):
    """What was found for one specimen.

    Attributes
    ----------
    name, measurements
        What it is called, and the values that it has, by column.
    predicted, probabilities
        The class of least expected cost, and each class's probability.
    typicality, overall_typicality, verdict
        Its p-value in each class and in any class, and what those amount to in words.
    accuracy
        The share of held-out reference rows that are called correctly from just these measurements.
    drivers
        The columns that spoke most for the call.
    unusual, predicted_without_unusual
        The values that may be mismeasured, and the call without them.
    next_measurement, gains
        The gap most worth filling, or None if none would help, and the expected gain from each, best first.
    """

    name: str
    predicted: Label
    probabilities: dict[Label, float]
    typicality: dict[Label, float]
    overall_typicality: float
    verdict: str
    accuracy: Interval
    measurements: dict[str, float | str]
    drivers: tuple[str, ...]
    unusual: list[OddValue]
    predicted_without_unusual: Label
    next_measurement: str | None
    gains: dict[str, float]

    @property
    def sentences(self) -> list[str]:
        """The findings in words: the call first."""
        call = f"“{self.predicted}”, with a probability of {Share(self.probabilities[self.predicted])}"
        told = [
            {
                TYPICAL: f"It is called {call}.",
                UNLIKE_ITS_CLASS: f"It is called {call}, but is unusual for that class (typicality "
                f"{Score(self.typicality[self.predicted])}).",
                LIKE_NO_CLASS: f"It resembles no class in the reference (typicality "
                f"{Score(self.overall_typicality)}). If it does belong to one, that is {call}.",
                UNMEASURED: f"It has no measurements, so the priors alone make it {call}.",
            }[VERDICTS.index(self.verdict)]
        ]
        if self.measurements and not np.isnan(self.accuracy.value):
            share_right, interval = share_in_words(self.accuracy)
            told.append(
                f"From its {counted(len(self.measurements), 'measurement')}, {share_right} of "
                f"held-out reference rows are called correctly ({interval})."
            )
        if self.drivers:
            told.append(f"The call rests most on {', '.join(self.drivers)}.")
        if self.unusual:
            told.append(f"Check {listed(map(str, self.unusual), _MOST_NAMES_SHOWN)}.")
        if self.predicted_without_unusual != self.predicted:
            told.append(f"On the other values alone, the call would be “{self.predicted_without_unusual}”.")
        elif self.verdict == VERDICTS[LIKE_NO_CLASS] and 0 < len(self.unusual) < len(self.measurements):
            told.append("On the other values alone, the call would be the same.")
        if self.next_measurement is not None:
            advised = [name for name, gain in self.gains.items() if gain >= _LEAST_GAIN_ADVISED]
            others = f" (or else {' or '.join(advised[1:_MOST_ADVISED])})" if advised[1:] else ""
            told.append(f"Measure {self.next_measurement} next{others}.")
        elif self.gains and self.verdict != VERDICTS[LIKE_NO_CLASS]:
            told.append("No single further measurement is likely to change the answer much.")
        return told

    @property
    def remarks(self) -> str:
        """Any warnings, in a few words."""
        verdicts = [] if self.verdict == VERDICTS[TYPICAL] else [self.verdict]
        return "; ".join(verdicts + [f"check {odd.column}" for odd in self.unusual[:2]])

    def by_class(self, most: int | None = None) -> Table:
        """The probability and typicality of each class, the most probable first."""
        order = sorted(self.probabilities, key=lambda label: -self.probabilities[label])[:most]
        rows = [
            [str(label), Share(self.probabilities[label]), Score(self.typicality[label])] for label in order
        ]
        return Table("", ["class", "probability", "typicality"], rows)


@dataclass(frozen=True, eq=False, repr=False)
class Identification(Result):
    """The findings for each of the `specimens`, from a `model` fitted to the `reference` rows."""

    specimens: tuple[Specimen, ...]
    model: Classifier
    reference: Dataset
    rows: Rows
    notes: tuple[str, ...]

    @property
    def summary(self) -> str:
        reference, baseline = self.reference, Share(self.model.priors_.max())
        priors = (
            "the priors given" if self.model.priors is not None else "the reference's own shares as priors"
        )
        return (
            f"{counted(len(self.specimens), 'specimen was', 'specimens were')} compared with "
            f"{len(reference):,} reference rows in {len(reference.classes)} classes, by the "
            f"{name_of(self.model)} model with {priors}. Always naming the commonest class would be right "
            f"{baseline} of the time."
        )

    def tables(self) -> list[Table]:
        """One table, with a row for each specimen."""
        found = self.specimens
        remarks, any_gaps = [one.remarks for one in found], any(one.gains for one in found)
        columns: dict[str, Any] = {
            "specimen": [one.name for one in found],
            "predicted": [str(one.predicted) for one in found],
            "probability": [Share(one.probabilities[one.predicted]) for one in found],
            "typicality": [Score(one.typicality[one.predicted]) for one in found],
            "accuracy": [one.accuracy for one in found],
            "measure next": [one.next_measurement for one in found] if any_gaps else None,
            "remarks": remarks if any(remarks) else None,
        }
        return [
            Table.of_columns("Specimens, with the held-out accuracy for the measurements of each", columns)
        ]

    def parts(self) -> list[Part]:
        if len(self.specimens) > _MOST_TOLD_IN_FULL:
            return [*self.tables(), "", self.summary, *self.notes]
        parts: list[Part] = []
        for one in self.specimens:
            first, *others = one.sentences
            parts += [f"{one.name}: {first}", *others, one.by_class(_MOST_CLASSES_TOLD), ""]
        return [*parts, self.summary, *self.notes]

    def to_dict(self) -> dict[str, Any]:
        priors = dict(zip(self.reference.classes, self.model.priors_, strict=True))
        return plain(
            {"specimens": self.specimens, "priors": priors, "summary": self.summary, "notes": self.notes}
        )


def identify(
    X: Any,
    y: Any,
    specimens: Any,
    model: Classifier | None = None,
    *,
    groups: Any = None,
    names: Sequence[object] | None = None,
    random_state: int = 0,
) -> Identification:
    """Say which class each specimen is, and how far that can be trusted given the measurements it has.

    Parameters
    ----------
    X, y
        The reference rows and their labels.
    specimens
        The rows to identify. A frame's columns are found by name, and any that it lacks are gaps. A lone
        specimen may be a dictionary or a pandas series.
    model
        One of our classifiers, with any priors and costs; by default the blend. A copy is fitted. Which
        measurements a specimen lacks never counts as evidence.
    groups
        Each reference row's subject, as in `evaluate`.
    names
        What to call each specimen. By default they are numbered from 1.
    random_state
        The seed of the folds and of the default model.

    Returns
    -------
    Identification
        A `Specimen` for each row, in its `specimens`.
    """
    model = BayesClassifier(random_state=random_state) if model is None else model
    require(
        isinstance(model, Classifier), "Identifying needs one of hullbayes's classifiers, which take gaps."
    )
    model = clone(model).set_params(informative_gaps=False)
    task = Task.of(X, y, model, None, None, groups, random_state)
    dataset, schema = task.dataset, task.dataset.schema
    rows, notes = (specimens, []) if isinstance(specimens, Rows) else _encode(schema, specimens)
    # Each specimen gets the answer that it would get in any other company.
    rows = Rows.of(rows.values, rows.censoring)
    names = [f"specimen {number + 1}" for number in range(len(rows))] if names is None else list(names)
    require(len(names) == len(rows), f"There are {len(rows)} specimens but {len(names)} names.")

    rule = model.fit(dataset, None).rule_
    found, why, gains = rule.assess(rows), explain(rule, rows), expected_gains(rule, rows)
    # A category that the reference lacks does nothing for the call, and so nothing for its accuracy.
    is_new_category = (rows.values >= schema.n_levels) & np.greater(schema.n_levels, 0)
    accuracies, any_approximate = _accuracies(task, rows.measured & ~is_new_category, random_state)
    classes, drivers, verdicts = rule.labels.tolist(), why.drivers(_MOST_DRIVERS), found.verdicts()
    is_measured, is_odd = rows.measured, why.surprise >= _MISMEASURED
    corrected = decide(
        rule.probabilities(Rows.of(np.where(is_odd, np.nan, rows.values), rows.censoring)), rule.costs
    )
    results = []
    for at, name in enumerate(names):
        row, measured = rows[[at]], np.flatnonzero(is_measured[at]).tolist()
        gaps = np.argsort(-gains[at], kind="stable")[: len(schema.names) - len(measured)]
        is_worthwhile = gaps.size and gains[at, gaps[0]] >= _LEAST_GAIN_ADVISED
        results.append(
            Specimen(
                str(name),
                classes[found.calls[at]],
                dict(zip(classes, found.probabilities[at].tolist(), strict=True)),
                dict(zip(classes, found.typicality[at].tolist(), strict=True)),
                float(found.overall_typicality[at]),
                verdicts[at],
                accuracies[at],
                {schema.names[column]: written(schema, row, column) for column in measured},  # type: ignore[misc]
                drivers[at],
                odd_values(schema, row, why.surprise[at], is_odd[at]),
                classes[corrected[at]],
                schema.names[gaps[0]] if is_worthwhile else None,
                {schema.names[column]: float(gains[at, column]) for column in gaps},
            )
        )
    notes += task.notes
    if any_approximate:
        notes.append(
            "Few reference rows have all of some specimens' measurements. Rows with fewer were tested too, "
            "so those accuracies are on the low side."
        )
    return Identification(tuple(results), model, dataset, rows, tuple(notes))


def _encode(schema: Schema, specimens: Any) -> tuple[Rows, list[str]]:
    """The specimens' rows, and sentences on what could not be used."""
    if isinstance(specimens, Mapping | pd.Series):
        specimens = pd.DataFrame({name: np.atleast_1d(cells) for name, cells in specimens.items()})
    frame, notes = Frame.of(specimens), []
    if schema.named and frame.given_names:
        matched = MatchedColumns(schema, frame.source, all_lacking_absent=True)
        rows, notes = matched.rows_of(frame), matched.about_new_categories()
        spare = [name for at, name in enumerate(frame.given_names) if at not in matched.positions.values()]
        if spare and matched.absent.any():  # One of them may be a measurement under another name.
            notes.append(
                f"Not used, because the reference has no such column: {listed(spare, _MOST_NAMES_SHOWN)}."
            )
    else:
        rows = encode(schema, specimens)
    warn_off_scale(schema, rows)
    return rows, notes


def _accuracies(task: Task, measured: BoolArray, random_state: int) -> tuple[list[Interval], bool]:
    """Each specimen's accuracy, and whether any was found on rows that lack some of its measurements.

    One model for each fold serves every pattern, because it can integrate out any columns.
    """
    dataset, accuracies = task.dataset, [UNKNOWN] * len(measured)
    if dataset.n_subjects < 2:
        return accuracies, False
    folds, patterns = task.deal(min(_FOLDS, dataset.n_subjects), random_state), group_by_pattern(measured)
    effort = len(patterns) * len(dataset.classes) * measured.shape[1]
    n_rows = int(np.clip(_EFFORT_OF_TESTING / effort, _FEWEST_ROWS_TESTED, _MOST_ROWS_TESTED))
    chosen = np.flatnonzero(folds < max(round(_FOLDS * n_rows / len(dataset)), 1))
    chosen = sample_by_class(chosen, dataset.labels, 2 * n_rows)
    tested, masks = dataset.take(chosen), np.array([pattern for pattern, _ in patterns])
    correct = np.empty((len(patterns), len(tested)), bool)
    for fold in with_progress(np.unique(folds[chosen]), "Testing on the reference"):
        fitted, inside = task.fit_without(folds == fold), np.flatnonzero(folds[chosen] == fold)
        step = 1 + _CELLS_AT_ONCE // (len(inside) * masks.shape[1])
        for start in range(0, len(masks), step):
            some = masks[start : start + step]
            copies = tested.rows[np.tile(inside, len(some))].without(~some.repeat(len(inside), axis=0))
            called = task.answers(fitted, Rows.of(copies.values, copies.censoring)).called
            correct[start : start + step, inside] = called.reshape(len(some), -1) == tested.labels[inside]

    any_approximate, needed = False, np.minimum(tested.counts / 2, _ENOUGH_COMPLETE_ROWS)
    available = tested.rows.measured
    for hits, (pattern, specimens) in zip(correct, patterns, strict=True):
        is_complete = available[:, pattern].all(axis=1)
        too_few = np.bincount(tested.labels, is_complete, len(needed)) < needed
        used = is_complete | too_few[tested.labels]
        subjects = None if tested.subjects is None else tested.subjects[used]
        accuracy = Sample(tested.labels[used], task.priors, subjects, cross_validated=True).share(hits[used])
        any_approximate |= bool(too_few.any())
        for specimen in specimens:
            accuracies[specimen] = accuracy
    return accuracies, any_approximate
