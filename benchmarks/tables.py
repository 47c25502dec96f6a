"""Five-fold Brier scores and times on real tables, whole and with gaps, beside the usual pipelines."""

import warnings

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.measure import best_time, print_table
from benchmarks.real_tables import LARGE, MAIN, OTHERS, knock_out, load
from hullbayes import BayesClassifier, GaussianClassifier

GAPS = ["at random", "by other columns", "by class", "column lost"]


def splits(X, y, gaps=None, seed=0):
    """Five folds of (training values, training labels, test values, test labels)."""
    rng = np.random.default_rng(seed)
    if gaps not in (None, "column lost"):
        X = knock_out(X, y, gaps, rng)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=seed).split(X, y):
        queries = X[test]
        if gaps == "column lost":
            queries[:, rng.integers(X.shape[1])] = np.nan
        yield X[train], y[train], queries, y[test]


def peer_probabilities(X, y, queries, iterative):
    """Each peer's probabilities. An imputer is fitted once and shared by the models behind it."""
    inputs = {"": (X, queries)}
    imputers = {"mean + ": SimpleImputer(add_indicator=True)}
    if iterative:
        imputers["iterative + "] = IterativeImputer(add_indicator=True, random_state=0)
    for name, imputer in imputers.items():
        prepare = make_pipeline(imputer, StandardScaler())
        inputs[name] = prepare.fit_transform(X), prepare.transform(queries)
    for prefix, (training, test) in inputs.items():
        models = {
            "LDA": LinearDiscriminantAnalysis(),
            "shrunk LDA": LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"),
            "logistic": LogisticRegression(max_iter=1000),
        }
        if not prefix:
            models = {"boosting": HistGradientBoostingClassifier(random_state=0)}
        if prefix != "mean + ":
            models["forest"] = RandomForestClassifier(200, random_state=0)
        for name, model in models.items():
            yield prefix + name, model.fit(training, y).predict_proba(test)


def brier(probabilities, y):
    return ((probabilities - np.eye(probabilities.shape[1])[y]) ** 2).sum(axis=1).mean()


def peer_scores(folds, iterative=False):
    scores = {}
    for X, y, queries, truth in folds:
        for name, probabilities in peer_probabilities(X, y, queries, iterative):
            scores[name] = scores.get(name, 0) + brier(probabilities, truth) / len(folds)
    return scores


def compare(loader, gaps=None):
    """Our score, the best peer and its score, and the ratio with 0.01 added to each."""
    folds = list(splits(*load(loader), gaps))
    ours = np.mean([brier(BayesClassifier().fit(X, y).predict_proba(Q), truth) for X, y, Q, truth in folds])
    peer, best = min(peer_scores(folds, iterative=gaps is not None).items(), key=lambda entry: entry[1])
    return ours, peer, best, (ours + 0.01) / (best + 0.01)


def geometric_mean(ratios):
    return np.exp(np.mean(np.log(ratios), axis=0))


def accuracy(title, tables):
    rows = [(name, *compare(loader)) for name, loader in tables.items()]
    rows.append(("geometric mean", "", "", "", geometric_mean([row[-1] for row in rows])))
    print_table(title, ["table", "ours", "best peer", "its score", "ratio"], rows)


def accuracy_with_gaps():
    ratios = {name: [compare(loader, gaps)[-1] for gaps in GAPS] for name, loader in MAIN.items()}
    ratios["geometric mean"] = geometric_mean(list(ratios.values()))
    rows = [(name, *row) for name, row in ratios.items()]
    print_table("Brier ratio to the best peer, with gaps (target: below 1)", ["table", *GAPS], rows)


def large_tables():
    """Where boosting has the rows to learn deep interactions."""
    for name, loader in LARGE.items():
        X, y, queries, truth = next(splits(*load(loader, most_rows=40_000)))
        models = BayesClassifier(), HistGradientBoostingClassifier(random_state=0)
        ours, peer = (brier(model.fit(X, y).predict_proba(queries), truth) for model in models)
        yield name, f"{len(y):,}", ours, peer, (ours + 0.01) / (peer + 0.01)


def speeds(loader):
    def milliseconds(model, gaps=None):
        X, y, queries, _ = next(splits(*load(loader), gaps))
        return 1000 * best_time(lambda: model.fit(X, y).predict_proba(queries))

    blend, forest = milliseconds(BayesClassifier()), milliseconds(RandomForestClassifier(200))
    quadratic = QuadraticDiscriminantAnalysis(solver="eigen", shrinkage=0.01)
    pipeline = milliseconds(make_pipeline(StandardScaler(), IterativeImputer(), quadratic), "at random")
    gaussian = milliseconds(GaussianClassifier(), "at random")
    return blend, forest, forest / blend, gaussian, pipeline, pipeline / gaussian


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print_table(
        "Fit plus predict, in ms (targets: 2 times the forest; 10 times the imputer, with 30% gaps)",
        ["table", "blend", "forest", "times", "Gaussian", "IterativeImputer + QDA", "times"],
        ((name, *speeds(loader)) for name, loader in MAIN.items()),
    )
    accuracy("Brier score (targets: ratio at most 0.90 overall, and 1.10 on each table)", MAIN)
    accuracy("Brier score on tables that played no part in the design", OTHERS)
    accuracy_with_gaps()
    print_table(
        "Brier score on larger tables", ["table", "rows", "ours", "boosting", "ratio"], large_tables()
    )
