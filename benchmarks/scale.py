"""Fitting and predicting at every size, beside HistGradientBoosting."""

import os
import time
import tracemalloc

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.measure import best_time, print_table
from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier

OURS = {"blend": BayesClassifier, "hull": HullClassifier, "Gaussian": GaussianClassifier}
# Every pair of (columns, classes) and of (columns, gaps) that fits in six cases.
SHAPES = [
    (2, 2, "block"),
    (2, 20, "none"),
    (8, 2, "none"),
    (8, 20, "scattered"),
    (30, 2, "scattered"),
    (30, 20, "block"),
]
CASES = [(n, *shape) for n in (300, 30_000) for shape in SHAPES]
CASES += [(3_000_000, 2, 2, "block"), (3_000_000, 8, 2, "scattered")]


def table(n, n_columns, n_classes, gaps, seed=0, lumpy=False):
    """Overlapping classes, in turn boxes, bells and skewed; `seed` changes the rows, not the classes."""
    classes, rng = np.random.default_rng([n_columns, n_classes]), np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    X = np.empty((n, n_columns))
    for label in range(n_classes):
        size = (y == label).sum(), n_columns
        draw = [lambda s: rng.uniform(-1.7, 1.7, s), rng.standard_normal, lambda s: rng.gamma(4, 0.5, s) - 2]
        mixing = np.eye(n_columns) + classes.normal(size=(n_columns, n_columns)) * 0.3 / np.sqrt(n_columns)
        X[y == label] = draw[label % 3](size) @ mixing + classes.normal(size=n_columns) * 1.5 / np.sqrt(
            n_columns
        )
    if lumpy:  # No class is convex or bell-shaped any more.
        y = (y + (np.sin(2 * X[:, 0]) > X[:, 1])) % n_classes
    if gaps == "block":
        X[rng.random(n) < 0.3 + 0.1 * (y % 2), -max(1, n_columns // 3) :] = np.nan
    elif gaps == "scattered":
        X[rng.random(X.shape) < 0.15] = np.nan
    return X, y


def seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def fit_and_predict(case):
    X, y = table(*case)
    for make in [*OURS.values(), HistGradientBoostingClassifier]:
        make().fit(X[:200], y[:200]).predict_proba(X[:200])
        model = make()
        fitting = seconds(lambda model=model: model.fit(X, y))
        yield f"{fitting:.3g} + {seconds(lambda model=model: model.predict_proba(X)):.3g}"


def million_rows(gaps, lumpy):
    X, y = table(100_000, 3, 2, gaps, lumpy=lumpy)
    queries, truth = table(1_000_000, 3, 2, gaps, seed=1, lumpy=lumpy)
    peer_time = None
    for name, make in ({"boosting": HistGradientBoostingClassifier} | OURS).items():
        model = make().fit(X, y)
        batch = best_time(lambda model=model: model.predict_proba(queries), repeats=2)
        peer_time = peer_time or batch
        row = queries[np.isnan(queries).sum(axis=1) == 1][:1]
        single = best_time(lambda model=model, row=row: model.predict_proba(row), 50, time.perf_counter)
        brier = 2 * np.mean((model.predict_proba(queries)[:, 1] - truth) ** 2)
        yield gaps + ", lumpy classes" * lumpy, name, batch, peer_time / batch, 1000 * single, f"{brier:.4f}"


def growth(make):
    """Time and peak memory at a million rows over those at 100,000, and the gain from a second core."""
    figures = []
    for n in (100_000, 1_000_000):
        X, y = table(n, 3, 2, "block")
        model = make()
        figures.append([seconds(lambda X=X, y=y, model=model: model.fit(X, y))])
        figures[-1].append(best_time(lambda X=X, model=model: model.assess(X), repeats=1))
        tracemalloc.start()
        model.fit(X, y).assess(X)
        figures[-1].append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    wall_times = []
    for threads in "21":
        os.environ["HULLBAYES_THREADS"] = threads
        wall_times.append(best_time(lambda: model.assess(X), clock=time.perf_counter))
    return *np.divide(figures[1], figures[0]), wall_times[1] / wall_times[0]


if __name__ == "__main__":
    print_table(
        "A million rows of 3 columns, trained on 100,000 (targets: blend 2, hull 4 times; a row in 1 ms)",
        ["gaps", "model", "seconds", "times boosting", "one row, ms", "Brier score"],
        (
            row
            for case in [("block", False), ("scattered", False), ("scattered", True)]
            for row in million_rows(*case)
        ),
    )
    print_table(
        "Ten times the rows (target: at most 12), and two cores over one (target: 1.7)",
        ["model", "fit", "assess", "memory", "two cores"],
        ((name, *growth(make)) for name, make in OURS.items()),
    )
    print_table(
        "Seconds to fit + to predict the same number of rows",
        ["rows", "columns", "classes", "gaps", *OURS, "boosting"],
        ((f"{case[0]:,}", *case[1:], *fit_and_predict(case)) for case in CASES),
    )
