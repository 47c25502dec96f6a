"""Finding rows that may hold a mistyped value or a wrong label."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.phrases import counted
from hullbayes.classifiers import BayesClassifier, Classifier, Evaluation
from hullbayes.classifiers.typicality import Typicality, gross_slips
from hullbayes.data.dataset import Dataset
from hullbayes.data.folds import class_in_other_folds
from hullbayes.data.labels import Label
from hullbayes.errors import require
from hullbayes.families import TrainingSet
from hullbayes.inspection.cross_validation import evaluate
from hullbayes.inspection.values import OddValue, odd_values
from hullbayes.results import Part, Result, Score, Table, plain

#: A row is listed below the first typicality, and its values are examined below the second.
_UNUSUAL, _ORDINARY = 0.01, 0.05
#: The probability of a row's own label below which the model has placed it firmly elsewhere.
_RULED_OUT = 0.01
#: Besides its slips, so many of a row's values are shown, if they are so many standard deviations out.
_MOST_VALUES, _SURPRISING = 2, 2.5
#: A value so many standard deviations out is a slip, unless more than this share of its class has one too.
_WILD, _RARE = 10.0, 0.02
#: In a class of at least so many rows, a lone such value is a slip too. Fewer say too little of its spread.
_ENOUGH_FOR_A_LONE_SLIP = 10


class UnusualRow(NamedTuple):
    """A row that is unlike its `label`. It is a `suspect` if chance cannot explain it."""

    row: int
    label: Label
    suspect: bool
    values: list[OddValue]
    best_match: Label | None
    typicality: float


@dataclass(frozen=True, eq=False, repr=False)
class LabelAudit(Result):
    """The unusual `rows`, those to check first, out of the `n_judged` that had others to compare with."""

    rows: tuple[UnusualRow, ...]
    n_judged: int

    @property
    def suspects(self) -> list[int]:
        """The numbers of the rows that are worth checking."""
        return [found.row for found in self.rows if found.suspect]

    @property
    def summary(self) -> str:
        expected, n_suspects = _UNUSUAL * self.n_judged, len(self.suspects)
        verdict = " None is so far out that chance could not explain it." * bool(self.rows)
        if n_suspects:
            verdict = (
                f" Of these, {counted(n_suspects, 'is', 'are')} worth checking for a mistyped value or a "
                "wrong label, being too far out to put down to chance or firmly placed in another class."
            )
        return (
            f"A row counts as unusual if it lies further out than {1 - _UNUSUAL:.0%} of the others in its "
            f"class, or holds a wild value. Chance alone would give about "
            f"{expected:,.{int(expected < 3)}f} such rows, and this table has {len(self.rows):,}.{verdict}"
        )

    def parts(self) -> list[Part]:
        rows = [
            [
                found.row,
                found.suspect,
                str(found.label),
                "; ".join(map(str, found.values)) or "the combination, more than any one value",
                "no class" if found.best_match is None else str(found.best_match),
                Score(found.typicality),
            ]
            for found in self.rows
        ]
        header = ["row", "check", "labelled", "what stands out", "best match", "typicality"]
        return [self.summary, Table("Unusual rows", header, rows)]

    def to_dict(self) -> dict[str, Any]:
        return plain({"summary": self.summary, "judged": self.n_judged, "rows": self.rows})


def audit_labels(
    X: Any, y: Any = None, model: Classifier | None = None, *, groups: Any = None, random_state: int = 0
) -> LabelAudit:
    """List the rows that are unlike their own class, each judged by a fit that left it out.

    Parameters
    ----------
    X, y
        The rows and their labels.
    model
        One of our classifiers; by default the blend.
    groups
        Each row's subject, as in `evaluate`.
    random_state
        The seed of the folds and of the default model.

    Returns
    -------
    LabelAudit
        Its rows are numbered by position, from 0.
    """
    model = BayesClassifier(random_state=random_state) if model is None else model
    require(
        isinstance(model, Classifier), "An audit needs typicality, and so one of hullbayes's classifiers."
    )
    dataset = Dataset.of(X, y, model.categorical, groups)
    evaluation = evaluate(dataset, None, model, seed=random_state, compare=False)
    return audit_evaluation(dataset, evaluation, range(len(dataset)))


def audit_evaluation(dataset: Dataset, evaluation: Evaluation, row_numbers: Sequence[int]) -> LabelAudit:
    """The audit of a dataset that is already cross-validated."""
    labels, every_row = dataset.labels, np.arange(len(dataset))
    judged = class_in_other_folds(labels, evaluation.folds)
    require(judged.any(), "No class has enough rows to compare one with the others.")
    typicality = np.where(judged, evaluation.typicality[every_row, labels], 1)
    slips, surprises = gross_slips(TrainingSet.of(dataset)), np.zeros(dataset.values.shape)
    examined = np.flatnonzero(slips.any(axis=1) | (typicality < _ORDINARY))
    surprises[examined] = _held_out_surprises(dataset, evaluation.folds, examined)
    # Smaller slips can form a chain with no empty stretch, and crowd each other out of the lowest ranks.
    wild = (surprises > _WILD) & np.equal(dataset.schema.n_levels, 0)
    n_wild = np.column_stack([np.bincount(labels[rows], minlength=len(dataset.classes)) for rows in wild.T])
    counts = dataset.counts[:, None]
    slips |= wild & (n_wild <= np.maximum(_RARE * counts, counts >= _ENOUGH_FOR_A_LONE_SLIP))[labels]
    # Chance alone would put a row below this in one table out of twenty.
    suspect = slips.any(axis=1) | (typicality < min(_ORDINARY / judged.sum(), _UNUSUAL))
    suspect |= (typicality < _UNUSUAL) & (evaluation.probabilities[every_row, labels] < _RULED_OUT)
    rows = np.lexsort([typicality, ~slips.any(axis=1), ~suspect])[: (suspect | (typicality < _UNUSUAL)).sum()]

    found = []
    for row in rows:
        likeliest = evaluation.probabilities[row].argmax()
        standing_out = odd_values(
            dataset.schema, dataset.rows[[row]], surprises[row], _shown(surprises[row], slips[row])
        )
        best_match = dataset.classes[likeliest] if evaluation.overall_typicality[row] > _UNUSUAL else None
        label = dataset.classes[labels[row]]
        found.append(
            UnusualRow(row_numbers[row], label, bool(suspect[row]), standing_out, best_match, typicality[row])
        )
    return LabelAudit(tuple(found), int(judged.sum()))


def _shown(surprises: FloatArray, slips: BoolArray) -> BoolArray:
    return slips | (((-surprises).argsort().argsort() < _MOST_VALUES) & (surprises >= _SURPRISING))


def _held_out_surprises(dataset: Dataset, folds: IntArray, rows: IntArray) -> FloatArray:
    found = np.empty((len(rows), len(dataset.schema.names)))
    for fold in np.unique(folds[rows]):
        inside = rows[folds[rows] == fold]
        others = Typicality.of(dataset.take(folds != fold))
        found[folds[rows] == fold] = others.surprises(dataset.rows[inside], dataset.labels[inside])
    return found
