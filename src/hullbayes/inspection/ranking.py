"""Ranking the columns by what each does for a model's held-out loss."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from hullbayes._support.arrays import BoolArray, IntArray
from hullbayes._support.progress import with_progress
from hullbayes._support.seeds import private_rng, sample_by_class
from hullbayes.classifiers.evaluation.performance import brier_scores
from hullbayes.classifiers.evaluation.sample import Sample
from hullbayes.errors import require
from hullbayes.inspection.held_out import Folds, PartialRule, Task
from hullbayes.results import Estimate, Part, Result, Table, plain

_MOST_ROWS_TESTED = 3000


class ColumnGain(NamedTuple):
    """How far a column lowers the held-out Brier score: `alone`, `last` beside all others, and on average."""

    column: str
    gain: Estimate
    alone: Estimate
    last: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class ColumnRanking(Result):
    """Each column's gains, the most useful first."""

    gains: tuple[ColumnGain, ...]

    @property
    def columns(self) -> list[str]:
        """The columns' names, the most useful first."""
        return [found.column for found in self.gains]

    def parts(self) -> list[Part]:
        title = "How far each column lowers the held-out Brier score, with standard errors"
        return [Table(title, ["column", "gain", "alone", "added last"], self.gains)]

    def to_dict(self) -> dict[str, Any]:
        return {"columns": plain(self.gains)}


def rank_columns(
    X: Any, y: Any = None, model: Any = None, *, groups: Any = None, folds: Folds = 5, random_state: int = 0
) -> ColumnRanking:
    """Rank the columns by how far each lowers a model's Brier score on held-out rows.

    A column's gain is the mean of what it gives alone and what it adds to all the others, so that two
    columns that repeat each other do not both look useless.

    Parameters
    ----------
    X, y
        The rows and their labels.
    model
        By default the blend. Our models hide a column by integrating it out. For any other scikit-learn
        classifier or pipeline it is shuffled.
    groups, folds
        As in `evaluate`.
    random_state
        The seed of the folds, the shuffles and the default model.

    Returns
    -------
    ColumnRanking
        Each column's gain with its standard error, the most useful first.
    """
    task = Task.of(X, y, model, None, None, groups, random_state)
    dataset, assigned = task.dataset, task.deal(folds, random_state)
    frame = nw.from_native(task.table, eager_only=True, pass_through=True)
    names = [str(name) for name in frame.columns] if isinstance(frame, nw.DataFrame) else dataset.schema.names
    require(
        task.is_encoded or isinstance(frame, nw.DataFrame), "Ranking needs a data frame or a dense array."
    )
    eligible = np.flatnonzero(assigned < task.folds_holding(_MOST_ROWS_TESTED, int(assigned.max()) + 1))
    tested = np.zeros(len(dataset), bool)
    tested[sample_by_class(eligible, dataset.labels, _MOST_ROWS_TESTED)] = True

    single = np.eye(len(names), dtype=bool)
    hidden = np.vstack([np.zeros(len(names), bool), np.ones(len(names), bool), single, ~single])
    losses = np.zeros((len(hidden), tested.sum()))
    for fold in with_progress(np.unique(assigned[tested]), "Ranking columns"):
        fitted, inside = task.fit_without(assigned == fold), tested & (assigned == fold)
        donors = private_rng(random_state, fold).choice(np.flatnonzero(assigned != fold), inside.sum())
        for loss, rows in zip(losses, _hiding(task, fitted, inside, donors, hidden), strict=True):
            probabilities = task.answers(fitted, rows).probabilities
            loss[inside[tested]] = brier_scores(dataset.labels[inside], probabilities)

    kept = dataset.take(tested)
    sample = Sample(kept.labels, task.priors, kept.subjects)
    with_all, with_none, without_each, with_only_each = np.split(losses, [1, 2, 2 + len(names)])
    last, alone = without_each - with_all, with_none - with_only_each
    gains = [
        ColumnGain(name, *map(sample.mean, ((first + final) / 2, first, final)))
        for name, first, final in zip(names, alone, last, strict=True)
    ]
    return ColumnRanking(tuple(sorted(gains, key=lambda found: -found.gain.value)))


def _hiding(task: Task, fitted: Any, inside: BoolArray, donors: IntArray, masks: BoolArray) -> Iterator[Any]:
    """The rows with each set of columns hidden: as gaps, or else replaced by the donor rows' values."""
    rows = task.rows(inside)
    table = nw.from_native(task.table, eager_only=True, pass_through=True)
    for hidden in masks:
        if isinstance(fitted, PartialRule):
            yield rows.without(hidden)
        elif isinstance(table, nw.DataFrame):
            ours, theirs = (nw.maybe_reset_index(table[at]) for at in (np.flatnonzero(inside), donors))
            swapped = [theirs.get_column(table.columns[column]) for column in np.flatnonzero(hidden)]
            yield (ours.with_columns(*swapped) if swapped else ours).to_native()
        else:
            yield np.where(hidden, np.asarray(table)[donors], np.asarray(rows))
