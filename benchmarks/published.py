"""How long the published hull rule takes to predict rows with gaps."""

import argparse
from functools import partial

from benchmarks.generated import table
from benchmarks.measure import seconds
from hullbayes import HullClassifier
from hullbayes.results import Table

SHAPES = [(2, 2, "block"), (4, 3, "block"), (8, 20, "scattered"), (30, 2, "scattered"), (30, 20, "block")]


def time_predictions(n_rows, shape, seed):
    """The model is fitted afresh, because it keeps the hulls and volumes that it has needed."""
    model = HullClassifier("published").fit(*table(n_rows, *shape, seed=7))
    return seconds(partial(model.predict_proba, table(n_rows, *shape, seed=seed)[0]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=30_000)
    n_rows = parser.parse_args().rows
    for shape in SHAPES:  # Loads the compiled code.
        time_predictions(1500, shape, seed=7)
    rows = [(*shape, *(time_predictions(n_rows, shape, seed) for seed in (7, 8))) for shape in SHAPES]
    header = ["columns", "classes", "gaps", "training rows", "new rows"]
    print(Table(f"CPU seconds to predict {n_rows:,} rows", header, rows))


if __name__ == "__main__":
    main()
