"""Forecasting a classifier's learning curve from a pilot."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from hullbayes._support.arrays import IntArray
from hullbayes.decision import Costs, Priors
from hullbayes.planning.curves.empirical.extrapolation import BLEND_PRIOR, GENERAL_PRIOR
from hullbayes.planning.curves.empirical.forecast import Forecast
from hullbayes.planning.learners import seeded_clone
from hullbayes.planning.parameters import Seed, seed_from

if TYPE_CHECKING:
    from hullbayes.inspection.held_out import Task


def forecast(
    X: Any,
    y: Any = None,
    classifier: Any = None,
    priors: Priors = None,
    costs: Costs = None,
    *,
    groups: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> Forecast:
    """The risk to expect of a classifier as its training sample grows, from a pilot.

    The classifier is fitted to up to 14 parts of the pilot. Nothing is assumed of the classes' shapes.

    Parameters
    ----------
    X, y
        The pilot, as for `fit`: any kind of column, with or without gaps.
    classifier
        One of ours, or any scikit-learn classifier or pipeline. By default, `BayesClassifier()`.
    priors, costs
        By default the classifier's own, or else the pilot's class shares and a cost of 1 for a mistake.
    groups
        Each row's subject, if rows are repeated measurements. Sizes then count subjects.
    random_state, n_jobs
        The seed for dividing the pilot, and joblib's number of workers, which never changes the result.

    Returns
    -------
    Forecast
        Its `risk(1000)` is the risk at 1,000 cases, with a 90% interval. `plan` takes it too.
    """
    # These bring in scikit-learn and Numba, which a plan for assumed parameters does not need.
    from hullbayes.inspection.held_out import Task, last_step, name_of
    from hullbayes.planning.curves.empirical.resampling import gather_evidence

    seed = seed_from(random_state) % 2**31
    task = _without_copies(Task.of(X, y, classifier, priors, costs, groups, seed))
    task = replace(task, model=seeded_clone(task.model, seed))
    pilot = task.dataset
    return Forecast(
        classes=pilot.classes,
        priors=task.priors,
        costs=task.costs,
        in_hand=pilot.counts if pilot.subjects is None else _subjects_by_class(pilot.labels, pilot.subjects),
        as_in_pilot=bool(np.allclose(task.priors, pilot.counts / len(pilot), rtol=1e-3)),
        classifier=task.model,
        takes_priors="priors" in task.model.get_params(),
        unit="case" if pilot.subjects is None else "subject",
        evidence=gather_evidence(task, seed, n_jobs),
        prior=BLEND_PRIOR if name_of(last_step(task.model)) == "blend" else GENERAL_PRIOR,
    )


def _without_copies(task: "Task") -> "Task":
    """The task with one row for each subject, if every subject's rows are copies of one another."""
    pilot = task.dataset
    if pilot.subjects is None or not task.is_encoded:
        return task
    _, first, subjects = np.unique(pilot.subjects, return_index=True, return_inverse=True)
    if (pilot.labels != pilot.labels[first[subjects]]).any() or not np.array_equal(
        pilot.values, pilot.values[first[subjects]], equal_nan=True
    ):
        return task
    kept = np.isin(np.arange(len(pilot)), first)
    distinct = replace(pilot.take(kept), subjects=None)
    # Copies of some classes' rows, as from oversampling, say nothing of the priors.
    as_in_pilot = np.allclose(task.priors, pilot.counts / len(pilot))
    priors = distinct.counts / len(distinct) if as_in_pilot else task.priors
    return replace(task, table=task.rows(kept), dataset=distinct, priors=priors)


def _subjects_by_class(labels: IntArray, subjects: IntArray) -> IntArray:
    """Each subject is shared among the classes of its rows, and every class keeps at least one."""
    shares = np.bincount(labels, 1 / np.bincount(subjects)[subjects])
    return np.maximum(np.diff(np.cumsum(shares).round(), prepend=0), 1).astype(np.int64)
