"""A linear function that can be written in a field guide, with an honest accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.phrases import counted, listed
from hullbayes._support.progress import with_progress
from hullbayes.classifiers import GaussianClassifier, Performance
from hullbayes.classifiers.evaluation.diagnosis import positive_class
from hullbayes.data.dataset import Dataset
from hullbayes.data.labels import Label
from hullbayes.decision import Costs, Priors, decide
from hullbayes.errors import require, setting
from hullbayes.inspection.held_out import Folds, PartialRule, Task
from hullbayes.inspection.separation import best_columns
from hullbayes.results import Interval, Part, Result, Table, plain

_USUAL_FOLDS = 10
#: Coefficients are written with enough digits that no row's score moves by more than this.
_ROUNDING, _MOST_DIGITS = 0.01, 12
#: A column follows from others if they leave less than this share of its variance within classes.
_TOLERANCE = 1e-4
_SPARE_ROWS = 10  # With fewer, columns fit each other by chance.
_MOST_NAMES_SHOWN = 10


@dataclass(frozen=True, eq=False, repr=False)
class Discriminant(Result):
    """Linear discriminant functions of the `columns`.

    Attributes
    ----------
    columns, classes
        The d columns that are in the functions, and the K classes.
    coefficients, intercepts
        The (K, d) and (K,) terms. The class with the highest score is the most probable. Two classes have
        one function, the log-odds of the second.
    cutoff
        For two classes, the score above which the second is called.
    performance
        The figures of the whole procedure on held-out rows, the choice of columns included.
    model
        The fitted `GaussianClassifier` of those columns.
    """

    columns: tuple[str, ...]
    classes: tuple[Label, ...]
    coefficients: FloatArray
    intercepts: FloatArray
    cutoff: float | None
    performance: Performance
    model: GaussianClassifier
    notes: tuple[str, ...]
    digits: int

    @property
    def accuracy(self) -> Interval:
        """The share of held-out rows that were called correctly."""
        return self.performance.accuracy

    @property
    def equations(self) -> list[str]:
        """The functions, written out."""
        names = ["D"] if len(self.classes) == 2 else [f"D({label})" for label in self.classes]
        equations = []
        for name, slopes, intercept in zip(names, self.coefficients, self.intercepts, strict=True):
            terms = [
                f"{self._written(slope)} * {column}"
                for slope, column in zip(slopes, self.columns, strict=True)
            ]
            equations.append(
                f"{name} = " + " + ".join([*terms, self._written(intercept)]).replace("+ -", "- ")
            )
        return equations

    @property
    def rule(self) -> str:
        """How to use the functions, in words."""
        if self.cutoff is not None:
            first, second = self.classes
            return (
                f"Call “{second}” if D is above {self.cutoff:.{self.digits}g}, and “{first}” otherwise. "
                f"The probability of “{second}” is 1 / (1 + exp(-D))."
            )
        if self.performance.has_costs:
            return "Each class's probability is in proportion to exp(D). Call the one of least expected cost."
        return "Call the class with the highest D. Each class's probability is in proportion to exp(D)."

    def brief(self) -> list[Part]:
        return [*self.equations, self.rule, "", self.performance.summary, *self.notes]

    def parts(self) -> list[Part]:
        return [*self.brief(), self.performance.by_class()]

    def tables(self) -> list[Table]:
        """The coefficients, and each class's results."""
        names = ["D"] if len(self.classes) == 2 else [str(label) for label in self.classes]
        figures = np.column_stack([self.coefficients, self.intercepts]).T.tolist()
        rows = [[term, *row] for term, row in zip([*self.columns, "(constant)"], figures, strict=True)]
        return [Table("Coefficients", ["term", *names], rows), *super().tables()]

    def to_dict(self) -> dict[str, Any]:
        names = ["columns", "classes", "coefficients", "intercepts", "cutoff", "equations", "rule"]
        return plain({name: getattr(self, name) for name in [*names, "accuracy", "notes", "performance"]})

    def _written(self, value: float) -> str:
        return np.format_float_positional(value, self.digits, fractional=False, trim="-")


def discriminant(
    X: Any,
    y: Any = None,
    best: int | None = None,
    *,
    priors: Priors = None,
    costs: Costs = None,
    groups: Any = None,
    folds: Folds | None = None,
    random_state: int = 0,
) -> Discriminant:
    """Fisher's linear discriminant functions of the numeric columns, or of the best few.

    Parameters
    ----------
    X, y
        The rows and their labels. Rows with gaps are used in fitting. Categorical columns are left out.
    best
        How many columns to choose; by default all are used but any that follows from the others. The
        choice is made afresh in each fold, so the accuracy allows for it.
    priors, costs
        As in `BayesClassifier`.
    groups, folds
        As in `evaluate`. By default there are ten folds.
    random_state
        The seed of the folds.

    Returns
    -------
    Discriminant
        The functions, how to use them, and their held-out accuracy.
    """
    lda = GaussianClassifier("pooled", 0, priors, costs, informative_gaps=False)
    task = Task.of(X, y, lda, None, None, groups, random_state)
    dataset, notes = _measurements(task.dataset, all_at_once=best is None)
    n_columns, spare = len(dataset.schema.names), dataset.n_subjects - len(dataset.classes)
    size = n_columns if best is None else best
    require(
        isinstance(size, int | np.integer) and 1 <= size <= n_columns,
        f"{setting('best')} must be from 1 to {n_columns}, the number of numeric columns, not {best!r}.",
    )
    require(
        size < spare,
        f"{counted(dataset.n_subjects, 'case')} cannot give a function of {counted(size, 'column')}. "
        f"Choose fewer, as with {setting('best', max(min(3, spare - 1), 1))}, or add cases.",
    )
    require(task.priors > 0, "A class with a prior of 0 has no function. Leave its rows out.")
    weights = task.priors * task.costs.sum(axis=1)

    def choose(rows: Dataset) -> list[int]:
        return list(range(size)) if size == n_columns else best_columns(rows, size, weights).tolist()

    assigned = task.deal(min(_USUAL_FOLDS, dataset.n_subjects) if folds is None else folds, random_state)
    chosen, n_folds, n_agreeing = choose(dataset), int(assigned.max()) + 1, 0
    probabilities, is_complete = np.empty((len(dataset), len(dataset.classes))), np.empty(len(dataset), bool)
    for fold in with_progress(range(n_folds), "Cross-validating", n_folds):
        tested = assigned == fold
        columns = choose(dataset.take(~tested))
        narrowed, n_agreeing = dataset.columns(columns), n_agreeing + (columns == chosen)
        fitted = PartialRule.fit(lda, narrowed.take(~tested), task.priors)
        probabilities[tested] = fitted.probabilities(narrowed.rows[tested])
        is_complete[tested] = ~np.isnan(narrowed.values[tested]).any(axis=1)

    if size < n_columns:
        notes.append(
            f"The accuracy allows for the choice of columns, which was made afresh in each of "
            f"{n_folds} folds and gave these same ones in {n_agreeing}."
        )
    if not is_complete.all():
        notes.append(
            f"The accuracy leaves out {counted(int((~is_complete).sum()), 'row')} with a gap in the function."
        )
    require(is_complete.any(), f"No row has all these columns. Choose fewer with {setting('best')}.")
    narrowed = dataset.columns(chosen)
    lda.fit(narrowed, None)
    return Discriminant(
        narrowed.schema.names,
        dataset.classes,
        lda.coef_,
        lda.intercept_,
        _cutoff(task.costs),
        _performance(task, probabilities, np.flatnonzero(is_complete)),
        lda,
        (*notes, *task.notes),
        _digits_needed(lda, narrowed.values),
    )


def _measurements(dataset: Dataset, all_at_once: bool) -> tuple[Dataset, list[str]]:
    """The numeric columns that vary, and that every class has, with sentences on the others."""
    values, names = dataset.values, np.array(dataset.schema.names, dtype=object)
    by_class = [values[dataset.labels == label] for label in range(len(dataset.classes))]
    varies = [np.fmin.reduce(rows) < np.fmax.reduce(rows) for rows in by_class]
    objections = {
        "categorical": np.greater(dataset.schema.n_levels, 0),
        "never measured in some class": np.any([np.isnan(rows).all(axis=0) for rows in by_class], axis=0),
        "constant within each class": ~np.any(varies, axis=0),
    }
    usable, notes = np.ones(len(names), bool), []
    for reason, columns in objections.items():
        if (columns & usable).any():
            notes.append(f"Left out as {reason}: {listed(names[columns & usable], _MOST_NAMES_SHOWN)}.")
        usable &= ~columns
    require(usable.any(), " ".join(["A discriminant function needs a numeric column.", *notes]))
    columns = np.flatnonzero(usable)
    derived = columns[_follows_from_earlier(values[:, columns], dataset.labels) & all_at_once]
    if derived.size:
        notes.append(f"Left out as following from the others: {listed(names[derived], _MOST_NAMES_SHOWN)}.")
    return dataset.columns(np.setdiff1d(columns, derived).tolist()), notes


def _follows_from_earlier(values: FloatArray, labels: IntArray) -> BoolArray:
    """Which columns are, but for rounding, the same linear function of earlier ones in every class.

    A total and its parts would get huge coefficients that cancel, and that magnify any error of measurement.
    """
    is_complete = ~np.isnan(values).any(axis=1)
    values, labels, found = values[is_complete], labels[is_complete], np.zeros(values.shape[1], bool)
    if len(values) < 2 * values.shape[1] + _SPARE_ROWS:
        return found
    centred = values - values.mean(axis=0)
    left = centred.T @ centred
    # Against the scatter within classes, so that classes that lie far apart do not make columns look alike.
    within = sum(values[labels == label].var(axis=0) * np.sum(labels == label) for label in np.unique(labels))
    for column, scatter in enumerate(np.atleast_1d(within)):
        found[column] = left[column, column] < _TOLERANCE * scatter
        if scatter and not found[column]:
            left -= np.outer(left[column], left[column] / left[column, column])
    return found


def _performance(task: Task, probabilities: FloatArray, rows: IntArray) -> Performance:
    tested, probabilities = task.dataset.take(rows), probabilities[rows]
    priors = tested.counts / len(tested) if task.model.priors is None else task.priors
    return Performance(
        name="linear",
        classes=tested.classes,
        priors=priors,
        costs=task.costs,
        labels=tested.labels,
        predicted=decide(probabilities, task.costs),
        probabilities=probabilities,
        subjects=tested.subjects,
        cross_validated=True,
        positive_position=positive_class(None, tested.classes, priors),
        notes=(),
    )


def _cutoff(costs: FloatArray) -> float | None:
    if len(costs) != 2:
        return None
    with np.errstate(divide="ignore"):
        return float(np.log(costs[0, 1] - costs[0, 0]) - np.log(costs[1, 0] - costs[1, 1]))


def _digits_needed(lda: GaussianClassifier, values: FloatArray) -> int:
    """The fewest significant digits, from three, at which rounding leaves these rows' scores and calls be."""
    exact = np.column_stack([lda.coef_, lda.intercept_])
    terms = np.column_stack([values, np.ones(len(values))])[~np.isnan(values).any(axis=1)]

    def calls(functions: FloatArray) -> IntArray:
        scores = np.pad(terms @ functions.T, [(0, 0), (len(lda.classes_) - len(functions), 0)])
        return decide(softmax(scores, axis=1), lda.costs_)

    for digits in range(3, _MOST_DIGITS + 1):
        rounded = np.reshape([float(f"{value:.{digits}g}") for value in exact.flat], exact.shape)
        is_close = (np.abs(terms @ (rounded - exact).T) <= _ROUNDING).all()
        if is_close and (calls(rounded) == calls(exact)).all():
            break
    return digits
