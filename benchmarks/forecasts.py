"""Forecasts beside an inverse power law, and what happens to those who follow a plan's advice.

`python -m benchmarks forecasts [fresh|prior] [PILOTS_PER_TABLE]`
"""

import sys
import time
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.forecast_prior import fit_prior
from benchmarks.learning_curves import TABLES, TrueCurve, load, pilot
from hullbayes.inspection.held_out import Task
from hullbayes.planning import Forecast, forecast, plan
from hullbayes.results import Score, Share, Table

PILOT, STUDY = 100, 1000
# Only a long table shows where its curve is heading.
LEAST_TOP = 2300


@dataclass(frozen=True)
class Trial:
    table: str
    truth: TrueCurve
    forecast: Forecast
    seconds: float
    #: The held-out error of fits to the pilot's quarters, which only the power law uses.
    quarter_error: float


def trials_on(table, n_pilots):
    X, y = load(table)
    truth = TrueCurve.of(X, y)
    for seed in range(n_pilots):
        rows, start = pilot(X, y, PILOT, seed), time.process_time()
        found = forecast(*rows)
        yield Trial(table.name, truth, found, time.process_time() - start, quarter_error(*rows))


def quarter_error(X, y):
    task = Task.of(X, y, None, None, None, None, 0)
    tested = task.dataset.folds(4, 0) != np.arange(4)[:, None]
    calls = [task.answers(task.fit_without(rows), task.rows(rows)).called for rows in tested]
    return np.mean(np.concatenate(calls) != np.concatenate([task.dataset.labels[rows] for rows in tested]))


def power_law(trial):
    """The errors now and later by a + b / sqrt(n), from fits to 25, 50 and 87 rows. It never rises."""
    errors = trial.quarter_error, *trial.forecast.evidence.errors
    slope, level = np.polyfit((trial.forecast.size * np.array([1 / 4, 1 / 2, 7 / 8])) ** -0.5, errors, 1)
    if slope < 0:
        slope, level = 0, np.mean(errors)
    return np.maximum(level + slope / np.sqrt([PILOT, STUDY]), 0)


METHODS = {
    "forecast": lambda trial: [trial.forecast.risk(size).value for size in (PILOT, STUDY)],
    "power law": power_law,
    "no gain": lambda trial: [trial.forecast.evidence.errors[-1]] * 2,
}


def accuracy(title, trials):
    true = np.array([[trial.truth.at(size) for size in (PILOT, STUDY)] for trial in trials])
    risks = [trial.forecast.risk(STUDY) for trial in trials]
    held = [risk.low <= error <= risk.high for risk, error in zip(risks, true[:, 1], strict=True)]
    intervals = Share(np.mean(held)), Score(np.median([risk.high - risk.low for risk in risks]))
    rows = []
    for name, method in METHODS.items():
        now, later = (np.array([method(trial) for trial in trials]) - true).T
        figures = np.abs(later).mean(), later.mean(), np.abs(now - later).mean()
        rows.append(
            [
                name,
                *(round(figure, 4) for figure in figures),
                *(intervals if name == "forecast" else [None] * 2),
            ]
        )
    header = [
        "method",
        "mean absolute error",
        "bias",
        "error in the gain",
        "intervals that hold",
        "median width",
    ]
    return Table(
        f"{title}: {len(trials)} pilots from {len({trial.table for trial in trials})} tables", header, rows
    )


def advice(trials):
    trials = [trial for trial in trials if trial.truth.sizes[-1] >= LEAST_TOP]
    goals = [("regret", regret, 0.8) for regret in (0.01, 0.02, 0.04)] + [("regret", 0.02, None)]
    goals += [("error", margin, 0.8) for margin in (0.01, 0.02, 0.04)]
    rows = []
    for kind, margin, assurance in goals:
        ratios = np.array(
            [*filter(None, (size_over_need(trial, kind, margin, assurance) for trial in trials))]
        )
        name = f"regret {margin}" if kind == "regret" else f"the true error at {STUDY:,}, plus {margin}"
        rows.append(
            [name, assurance, len(ratios), Share(np.mean(ratios > 0.999999)), round(np.median(ratios), 2)]
        )
    header = ["target", "assurance", "plans", "that suffice", "median size over the size needed"]
    return Table(f"Following the advice of {len(trials)} pilots", header, rows)


def size_over_need(trial, kind, margin, assurance):
    """The planned size over the size that the true curve needs, or None if the pilot gives no plan."""
    found, truth = trial.forecast, trial.truth
    if len(found.classes) < 2:
        return None
    if kind == "regret":
        return plan(found, margin, assurance=assurance).size / truth.size_for(margin, found.size)
    error = truth.at(STUDY) + margin
    if error <= found.risk(found.horizon).low:
        return None
    planned = plan(found, error=error, assurance=assurance)
    return (
        planned.size / truth.size_for(error - truth.errors.min(), found.size) if planned.is_answered else None
    )


def left_out(trials):
    """The trials, each with constants that were fitted to the other tables' trials alone."""
    for name in dict.fromkeys(trial.table for trial in trials):
        prior = fit_prior([(trial.forecast.evidence, trial.truth) for trial in trials if trial.table != name])
        for trial in trials:
            if trial.table == name:
                yield replace(trial, forecast=replace(trial.forecast, prior=prior))


def report(title, trials):
    print(accuracy(title, trials), advice(trials), sep="\n\n", end="\n\n")
    median, most = np.quantile([trial.seconds for trial in trials], [0.5, 1])
    print(f"A forecast took {median:.1f} CPU seconds at the median, and at most {most:.1f}.")


def main(kind="fresh", n_pilots=4):
    trials = [trial for table in TABLES if table.kind == kind for trial in trials_on(table, int(n_pilots))]
    if kind == "fresh":
        report("Fresh tables", trials)
    else:
        report("The prior's tables, each left out in turn", list(left_out(trials)))


if __name__ == "__main__":
    main(*sys.argv[1:])
