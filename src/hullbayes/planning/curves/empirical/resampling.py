"""Fitting a classifier to parts of a pilot, and measuring what it does on the rest."""

import warnings

import numpy as np
from joblib import Parallel, delayed

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.progress import with_progress
from hullbayes._support.seeds import sample_by_class
from hullbayes.data.dataset import Dataset
from hullbayes.decision import decide
from hullbayes.inspection.held_out import Answers, Task
from hullbayes.planning.curves.empirical.extrapolation import Evidence

_FOLDS = 8
# How often the pilot is dealt into halves. A wide one is dealt once, and a long one gives a single half.
_DEALS, _MOST_ROWS_TO_REPEAT, _MOST_COLUMNS_TO_REPEAT = 3, 500, 100
# So many held-out rows give an error rate to about a point.
_ENOUGH_TESTED = 5000


def gather_evidence(task: Task, seed: int, n_jobs: int | None) -> Evidence:
    """Fit to halves and to seven eighths of the pilot, and score each on what it left out."""
    pilot = task.dataset
    folds = pilot.folds(_FOLDS, seed)
    # With two folds, each tested row is scored both by a fit that saw it and by one that did not.
    n_folds = min(max(round(_FOLDS * _ENOUGH_TESTED / len(pilot)), 2), folds.max() + 1)
    tested = np.zeros(len(pilot), bool)
    tested[sample_by_class(np.flatnonzero(folds < n_folds), pilot.labels, 2 * _ENOUGH_TESTED)] = True
    parts = [*_halves(pilot, seed), *(folds != fold for fold in range(n_folds))]
    running = Parallel(n_jobs, return_as="generator")(delayed(_try)(task, part, tested) for part in parts)
    found = list(with_progress(running, "Fitting parts of the pilot", len(parts)))
    if not any(found[-n_folds:]):
        task.fit_without(np.zeros(len(pilot), bool))  # If the whole pilot fails too, the user must see why.
    # A part that is too small for the classifier leaves only the priors to go by.
    priors = np.tile(task.priors, (tested.sum(), 1))
    answers = [answer or Answers(priors, decide(priors, task.costs)) for answer in found]
    is_largest = np.arange(len(parts)) >= len(parts) - n_folds
    return _summarise(task, pilot.take(tested), answers, ~np.array(parts)[:, tested], is_largest)


def _halves(pilot: Dataset, seed: int) -> list[BoolArray]:
    first_seed = seed + 2 * _FOLDS
    if len(pilot) > _MOST_ROWS_TO_REPEAT:
        return [pilot.folds(2, first_seed) == 0]
    n_deals = _DEALS if len(pilot.schema.names) <= _MOST_COLUMNS_TO_REPEAT else 1
    deals = (pilot.folds(2, first_seed + deal) for deal in range(n_deals))
    return [folds == half for folds in deals for half in (0, 1)]


def _try(task: Task, part: BoolArray, tested: BoolArray) -> Answers | None:
    if not part.any():
        return None
    try:
        with warnings.catch_warnings(action="ignore"):  # They would be about the part, and not the pilot.
            return task.answers(task.fit_without(~part), task.rows(tested))
    except (ValueError, IndexError):
        return None


def _summarise(
    task: Task, tested: Dataset, answers: list[Answers], held_out: BoolArray, largest: BoolArray
) -> Evidence:
    """Each figure is averaged over the fits that left a row out, and then over the rows.

    Probabilities are tilted by the cost of missing each class, and rows are weighted by it, so that a
    problem with any costs reads as one about error rates.
    """
    labels, excess_costs = tested.labels, task.costs - np.diag(task.costs)[:, None]
    miss_costs = np.maximum(excess_costs.max(axis=1), 1e-100)
    shares = task.priors * miss_costs / (task.priors @ miss_costs)
    weights = shares[labels] / tested.counts[labels]
    weights /= weights.sum()
    tilted = [fit * miss_costs / (fit @ miss_costs)[:, None] for fit, _ in answers]
    best = sum(tilted[fit] * held_out[fit, :, None] for fit in np.flatnonzero(largest))

    errors = np.array([excess_costs[labels, called] for _, called in answers]) / miss_costs[labels]
    briers = np.array([np.square(fit - np.eye(len(shares))[labels]).sum(axis=1) for fit in tilted])
    movements = np.array([np.square(fit - best).sum(axis=1) for fit in tilted])

    def by_row(losses: FloatArray, fits: BoolArray, counted: BoolArray = held_out) -> FloatArray:
        return (losses * counted)[fits].sum(axis=0) / np.maximum(counted[fits].sum(axis=0), 1)

    def over_halves(losses: FloatArray) -> float:
        covered = weights * held_out[~largest].any(axis=0)
        return float(covered @ by_row(losses, ~largest) / (covered.sum() or 1))

    return Evidence(
        size=task.dataset.n_subjects,
        effective_size=_effective_size(weights, by_row(errors, largest), tested.subjects),
        errors=(over_halves(errors), float(weights @ by_row(errors, largest))),
        brier=float(weights @ by_row(briers, largest)),
        training_brier=float(weights @ by_row(briers, largest, ~held_out)),
        movement=over_halves(movements),
        stated_error=float(weights @ (1 - np.max(best, axis=1))),
        shares=shares,
        doubts=weights @ (best * (1 - best)),
    )


def _effective_size(weights: FloatArray, errors: FloatArray, subjects: IntArray | None) -> float:
    """How many independent rows of equal weight would give the error rate as precisely."""
    as_rows = float(1 / (weights @ weights))
    if subjects is None:
        return as_rows
    as_subjects = 1 / np.square(np.bincount(subjects, weights)).sum()
    deviations = weights * (errors - weights @ errors)
    variance = np.square(np.bincount(subjects, deviations)).sum()
    measured = as_rows * (deviations @ deviations) / variance if variance else 0.0
    return float(np.clip(measured, as_subjects, as_rows))
