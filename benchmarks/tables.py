"""Five-fold Brier scores and times of the default model on the suite of real tables, beside the peers.

Give the names of some parts to run only those: `python -m benchmarks tables suite noise`.
"""

import sys
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import best_time
from benchmarks.peers import PEERS, encoded
from benchmarks.real_tables import LARGE, SUITE, knock_out, with_noise
from hullbayes import BayesClassifier, GaussianClassifier
from hullbayes.results import Score, Table

MECHANISMS = ["at random", "by other columns", "by class"]
MEASURED = [table for table in SUITE.values() if table.kind == "measurements"]


def ours(X):
    return BayesClassifier()


def splits(y, n_folds=5):
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))[:n_folds]


def brier(probabilities, y):
    return ((probabilities - np.eye(probabilities.shape[1])[y]) ** 2).sum(axis=1).mean()


def cross_validate(make, X, y, n_folds=5):
    """The Brier score of the model that `make` gives for this frame, and its CPU seconds for each fold."""
    folds, start = splits(y, n_folds), time.process_time()
    found = [make(X).fit(X.iloc[train], y[train]).predict_proba(X.iloc[test]) for train, test in folds]
    seconds = (time.process_time() - start) / n_folds
    return Score(brier(np.vstack(found), y[np.concatenate([test for _, test in folds])])), seconds


def ratio(score, other):
    """The constant keeps a table that both models find easy from deciding the mean."""
    return (score + 0.01) / (other + 0.01)


def with_means(title, header, rows, n_ratios):
    """A table that ends with the geometric means of its last columns."""
    means = np.exp(np.log([row[-n_ratios:] for row in rows]).mean(axis=0))
    last = ["geometric mean", *[None] * (len(header) - n_ratios - 1), *means]
    return Table(title, header, [[*row[:-n_ratios], *map(Score, row[-n_ratios:])] for row in [*rows, last]])


def suite():
    scores, times = [], []
    for name, table in SUITE.items():
        X, y = table.load()
        score, seconds = cross_validate(ours, X, y)
        peers = {peer: cross_validate(make, X, y) for peer, make in PEERS.items()}
        best = min(peers, key=peers.get)
        catboost, least = peers["CatBoost"][0], peers[best][0]
        scores.append([name, score, catboost, best, least, ratio(score, catboost), ratio(score, least)])
        rivals = [peers[peer][1] for peer in ("forest", "CatBoost")]
        times.append([name, *(round(1000 * s) for s in (seconds, *rivals)), *np.divide(rivals, seconds)])
    header = ["table", "ours", "CatBoost", "best peer", "its score", "over CatBoost", "over the best"]
    yield with_means("Brier score", header, scores, 2)
    header = ["table", "ours", "forest", "CatBoost", "times the forest", "times CatBoost"]
    yield with_means("Milliseconds to fit and predict", header, times, 2)


def noise():
    rows = []
    for name, table in SUITE.items():
        X, y = table.load()
        plain, noisy = (cross_validate(ours, frame, y)[0] for frame in (X, with_noise(X)))
        rows.append([name, plain, noisy, ratio(noisy, plain)])
    yield with_means("Brier score with 100 columns of noise", ["table", "without", "with", "ratio"], rows, 1)


def large():
    rows = []
    for name, table in LARGE.items():
        X, y = table.load(most_rows=50_000)
        (score, seconds), (peer, peer_seconds) = (
            cross_validate(make, X, y, n_folds=1) for make in (ours, PEERS["boosting"])
        )
        rows.append([name, len(y), seconds, peer_seconds, score, peer, ratio(score, peer)])
    header = ["table", "rows", "ours, s", "boosting, s", "ours", "boosting", "ratio"]
    yield with_means("Brier score on one split of larger tables", header, rows, 1)


def predictions():
    rows = []
    for name, table in LARGE.items():
        X, y = table.load(most_rows=50_000)
        queries = X.sample(1_000_000, replace=True, random_state=0)
        own, peer = (
            best_time(partial(make(X).fit(X, y).predict_proba, queries), repeats=1)
            for make in (ours, PEERS["boosting"])
        )
        rows.append([name, y.max() + 1, own, peer, peer / own])
    header = ["table", "classes", "ours, s", "boosting, s", "times"]
    yield with_means("Predicting a million rows drawn from the larger tables", header, rows, 1)


def gaps():
    """Beside two peers that take gaps as they are, and a linear one behind each of two imputers."""
    rivals = [PEERS[peer] for peer in ("boosting", "forest", "shrunk LDA")]
    rivals.append(lambda X: encoded(PEERS["shrunk LDA"](X)[-1], IterativeImputer(add_indicator=True)))
    rows = []
    for table in MEASURED:
        X, y = table.load()
        X, row = X.select_dtypes("number"), [table.name]
        for mechanism in MECHANISMS:
            gappy = X.mask(np.isnan(knock_out(X.to_numpy(), y, mechanism, np.random.default_rng(0))))
            best = min(cross_validate(make, gappy, y)[0] for make in rivals)
            row.append(ratio(cross_validate(ours, gappy, y)[0], best))
        rows.append(row)
    title = "Brier score over the best peer's, with 30% of cells removed"
    yield with_means(title, ["table", *MECHANISMS], rows, len(MECHANISMS))


def fit_and_predict(model, X, y, queries):
    return model.fit(X, y).predict_proba(queries)


def gaussian():
    rows = []
    for table in MEASURED:
        X, y = table.measurements()
        X, (train, test) = knock_out(X, y, "at random", np.random.default_rng(0)), splits(y)[0]
        data = X[train], y[train], X[test]
        quadratic = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.01)
        own, peer = (
            1000 * best_time(partial(fit_and_predict, model, *data))
            for model in (
                GaussianClassifier(),
                make_pipeline(StandardScaler(), IterativeImputer(), quadratic),
            )
        )
        rows.append([table.name, own, peer, peer / own])
    header = ["table", "GaussianClassifier", "IterativeImputer + QDA", "times"]
    yield with_means("Milliseconds to fit and predict, with 30% of cells removed", header, rows, 1)


def classes():
    rng, rows = np.random.default_rng(0), []
    for n_rows in (10_000, 100_000):
        y = np.arange(n_rows) % 500
        X = 3 * rng.normal(size=(500, 4))[y] + rng.normal(size=(n_rows, 4))
        tracemalloc.start()
        BayesClassifier().fit(X, y).assess(X[:2000])
        rows.append([n_rows, tracemalloc.get_traced_memory()[1] // 10**6])
        tracemalloc.stop()
    yield Table("Peak memory to fit 500 classes in 4 columns, and assess 2,000 rows", ["rows", "MB"], rows)


def main(chosen=()):
    warnings.simplefilter("ignore")
    for table in SUITE.values():  # Compiles and imports before anything is timed.
        cross_validate(ours, *table.load(), n_folds=1)
    for part in (suite, noise, large, predictions, gaps, gaussian, classes):
        if not chosen or part.__name__ in chosen:
            for table in part():
                print(f"\n{table}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
