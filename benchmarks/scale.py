"""Large batches: speed beside HistGradientBoosting, growth, and a second core."""

import os
import time
import tracemalloc

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.generated import table
from benchmarks.measure import best_time, print_table, seconds
from hullbayes import BayesClassifier, GaussianClassifier, HullClassifier

OURS = {"blend": BayesClassifier, "hull": HullClassifier, "Gaussian": GaussianClassifier}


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
        figures[-1].append(best_time(lambda X=X, model=model: model.assess(X)))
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
        "A million rows of 3 columns, trained on 100,000",
        ["gaps", "model", "seconds", "times boosting", "one row, ms", "Brier score"],
        (
            row
            for case in [("block", False), ("scattered", False), ("scattered", True)]
            for row in million_rows(*case)
        ),
    )
    print_table(
        "Ten times the rows, and two cores over one",
        ["model", "fit", "assess", "memory", "two cores"],
        ((name, *growth(make)) for name, make in OURS.items()),
    )
