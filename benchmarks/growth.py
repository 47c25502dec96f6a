"""How the time and memory of each question grow at ten times the rows, through Python and as a command.

Options narrow the run: `python -m benchmarks growth --through commands --shape long --only report`.
"""

import argparse
import contextlib
import tempfile
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd

from benchmarks.commands import HULLBAYES, run
from benchmarks.generated import table
from benchmarks.measure import print_table, seconds
from hullbayes import BayesClassifier, discriminant, evaluate, identify, validate
from hullbayes.inspection import rank_columns
from hullbayes.planning import forecast
from hullbayes.ranges import measure_ranges

# The smaller number of rows, and the numbers of columns, of categorical ones among them, and of classes.
SHAPES = {
    "long": (3000, 8, 0, 3),
    "wide": (300, 100, 0, 3),
    "classes": (1000, 8, 0, 30),
    "mixed": (1000, 12, 6, 4),
}
N_SPECIMENS = 20
# Some questions cost so much more for each row that they are asked about one row in this many.
THINNING = 20


def generated(shape, n_rows, seed):
    """A frame of this shape with 15% of its cells missing, and its labels."""
    _, n_columns, n_categorical, n_classes = SHAPES[shape]
    X, y = table(n_rows, n_columns, n_classes, "scattered", seed)
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    for name in frame.columns[n_columns - n_categorical :]:
        frame[name] = pd.cut(frame[name], [-np.inf, -1, 0, 1, np.inf], labels=[*"abcd"])
    return frame, np.char.add("c", y.astype(str))


def questions(shape, n_rows):
    """Each question by name, ready to be asked of a table of this length."""
    (X, y), (new, truth) = generated(shape, n_rows, seed=7), generated(shape, n_rows, seed=8)
    model, few = BayesClassifier().fit(X, y), new[::THINNING]
    model.assess(new)  # Calibrates typicality for these patterns of gaps, which a model does only once.
    censored = few.assign(x0=few.x0.astype(object).mask(few.x0 < -1, "<-1"))
    return {
        "fit": partial(BayesClassifier().fit, X, y),
        "assess": partial(model.assess, new),
        "explain, a twentieth": partial(model.explain, few),
        "predict_proba with limits, a twentieth": partial(model.predict_proba, censored),
        "next_measurement, a twentieth": partial(model.next_measurement, few),
        "identify": partial(identify, X, y, new[:N_SPECIMENS]),
        "validate": lambda: validate(model, new, truth).tables(),
        "evaluate alone": partial(evaluate, X, y, compare=False),
        "rank_columns": partial(rank_columns, X, y),
        "discriminant, best 3": partial(discriminant, X, y, best=3),
        "forecast": partial(forecast, X, y),
        "ellipses": lambda: measure_ranges(X[["x0", "x1"]], y, method="ellipse").overlaps,
        "kernels": lambda: measure_ranges(X[["x0", "x1"]], y, method="kernel").overlaps,
    }


def in_python(shape, n_rows, wanted):
    """Each question's CPU seconds, and the most MB that it has allocated at once."""
    usages = {}
    for name, work in questions(shape, n_rows).items():
        if wanted(name):
            cpu = seconds(work)
            tracemalloc.start()  # Tracing is slow, so it needs a run of its own.
            work()
            usages[name] = cpu, tracemalloc.get_traced_memory()[1] / 2**20
            tracemalloc.stop()
    return usages


def as_commands(shape, n_rows, wanted):
    """Each command's CPU seconds and peak MB, starting included."""
    given = "table.csv", "--label", "kind"
    commands = {
        "fit": [*given, "-o", "model.hb"],
        "predict": ["model.hb", "table.csv", "-o", "out.csv"],
        "identify": ["table.csv", "specimens.csv", "--label", "kind", "-o", "cases.html"],
        "validate": ["model.hb", *given],
        "evaluate": given,
        "discriminant": [*given, "--best", "3"],
        "plan": given,
        "ranges": [*given, "--features", "x0,x1", "--method", "kernel"],
        "report": [*given, "-o", "report.html"],
    }
    names = list(filter(wanted, commands))
    if {"predict", "validate"} & set(names):
        names.insert(0, "fit")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        X, y = generated(shape, n_rows, seed=7)
        X.assign(kind=y).to_csv("table.csv", index=False)
        generated(shape, N_SPECIMENS, seed=8)[0].to_csv("specimens.csv", index=False)
        return {name: run(*HULLBAYES, name, *commands[name])[1:] for name in dict.fromkeys(names)}


WAYS = {"python": in_python, "commands": as_commands}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--through", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--shape", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--rows", type=int, help="The smaller number of rows. By default it suits the shape.")
    parser.add_argument("--only", nargs="+", default=[""], help="How the questions' names start.")
    chosen = parser.parse_args()
    warnings.simplefilter("ignore")

    def wanted(name):
        return name.startswith(tuple(chosen.only))

    if "python" in chosen.through:
        for name, work in questions("mixed", 200).items():
            if wanted(name):
                work()  # Loads the libraries and the compiled code.
    for way in chosen.through:
        for shape in chosen.shape:
            n_rows, n_columns, n_categorical, n_classes = SHAPES[shape]
            sizes = (chosen.rows or n_rows) * np.array([1, 10])
            small, large = (WAYS[way](shape, size, wanted) for size in sizes)
            title = f"{n_columns} columns ({n_categorical} categorical) and {n_classes} classes"
            header = ["question", *(f"{size:,} rows" for size in sizes), "growth in time", "growth in memory"]
            rows = [compared(name, small[name], large[name]) for name in small]
            print_table(f"CPU seconds (peak MB) through {way}, for {title}", header, rows)


def compared(name, small, large):
    usages = [f"{cpu:.3g} ({memory:.0f})" for cpu, memory in (small, large)]
    return [name, *usages, *(f"{ratio:.1f}" for ratio in np.divide(large, small))]


if __name__ == "__main__":
    main()
