"""The commands as whole processes: start-up, fitting, and predicting long tables."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import print_table
from hullbayes.datasets import penguins_path, specimens_path

HULLBAYES = [sys.executable, "-m", "hullbayes.cli"]
PEER_FIT = """
import pickle, sys
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
table = pd.read_csv(sys.argv[1])
model = HistGradientBoostingClassifier(random_state=0).fit(table.drop(columns="kind"), table.kind)
pickle.dump(model, open(sys.argv[2], "wb"))
"""
PEER_PREDICT = """
import pickle, sys
import pandas as pd
model = pickle.load(open(sys.argv[1], "rb"))
table = pd.read_csv(sys.argv[2])
probabilities = model.predict_proba(table[model.feature_names_in_])
table["predicted"] = model.classes_[probabilities.argmax(axis=1)]
table[[f"p_{label}" for label in model.classes_]] = probabilities
table.to_csv(sys.argv[3], index=False)
"""
# A process's peak memory starts from its parent's, so a small process starts each command.
METER = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
"""


def run(*command, threads=1, **variables):
    """A process's elapsed seconds, CPU seconds and peak memory in MB."""
    start = time.perf_counter()
    metered = [sys.executable, "-S", "-c", METER, *map(str, command)]
    variables["HULLBAYES_THREADS"] = str(threads)
    done = subprocess.run(metered, env=os.environ | variables, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start, *map(float, done.stdout.split())


def measurements(n_rows, seed):
    """Three overlapping classes, one of them skewed, in three columns with a tenth of the cells missing."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(3, size=n_rows)
    noise = np.where(codes[:, None] == 2, rng.gamma(2, 0.7, (n_rows, 3)), rng.normal(size=(n_rows, 3)))
    values = 20 + noise + 0.4 * noise[:, :1] + np.eye(3)[codes] * 2
    values[rng.random(values.shape) < 0.1] = np.nan
    table = pd.DataFrame(values.round(3), columns=["length", "width", "depth"])
    return table.assign(kind=np.array(["ash", "birch", "cedar"])[codes])


def start_up():
    fit = ["fit", penguins_path(), "--label", "species", "-o", "penguins.hb"]
    for name, arguments in [
        ("--help", ["--help"]),
        ("fit, penguins", fit),
        ("predict, penguins", ["predict", "penguins.hb", penguins_path()]),
        ("fit --model hull, penguins", [*fit, "--model", "hull"]),
    ]:
        yield name, *min(run(*HULLBAYES, *arguments) for _ in range(3))


def first_runs():
    given = penguins_path(), "--label", "species"
    for name, *arguments in [
        ("fit", *given, "-o", "penguins.hb"),
        ("predict", "penguins.hb", penguins_path()),
        ("identify", given[0], specimens_path(), *given[1:]),
        ("evaluate", *given),
        ("ranges", *given),
        ("plan", *given),
        ("report", *given, "-o", "report.html"),
    ]:
        with tempfile.TemporaryDirectory() as cache:
            yield name, *run(*HULLBAYES, name, *arguments, NUMBA_CACHE_DIR=cache)


def million_rows():
    measurements(100_000, seed=0).to_csv("training.csv", index=False)
    measurements(1_000_000, seed=1).drop(columns="kind").to_csv("million.csv", index_label="id")
    run(sys.executable, "-c", PEER_FIT, "training.csv", "peer.pickle")
    peer_usage = run(sys.executable, "-c", PEER_PREDICT, "peer.pickle", "million.csv", "out.csv")
    yield "pandas + HistGradientBoosting", *peer_usage, 1.0
    for model in ["auto", "hull", "gaussian"]:
        run(*HULLBAYES, "fit", "training.csv", "--label", "kind", "--model", model, "-o", f"{model}.hb")
        usage = run(*HULLBAYES, "predict", f"{model}.hb", "million.csv", "-o", "out.csv")
        yield f"hullbayes predict, {model}", *usage, peer_usage[1] / usage[1]
    usage = run(*HULLBAYES, "predict", "auto.hb", "million.csv", "-o", "out.csv", threads=2)
    yield "hullbayes predict, auto, 2 threads", *usage, None


def ten_million_rows():
    header, body = Path("million.csv").read_bytes().split(b"\n", 1)
    with open("ten-million.csv", "wb") as file:
        file.writelines([header + b"\n", *[body] * 10])
    yield "auto, 2 threads", *run(*HULLBAYES, "predict", "auto.hb", "ten-million.csv", threads=2)


def main():
    usage = ["elapsed, s", "CPU, s", "peak MB"]
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        print_table("Whole commands, warm", ["command", *usage], start_up())
        print_table("On the penguins, each with an empty cache", ["command", *usage], first_runs())
        title = "Predicting a million-row CSV with a model of 100,000 rows, one thread"
        print_table(title, ["process", *usage, "times as fast (CPU)"], million_rows())
        print_table("Predicting ten million rows", ["model", *usage], ten_million_rows())


if __name__ == "__main__":
    main()
