"""The hull rules: regret on convex classes, prediction speed, and the bandwidth search."""

from itertools import combinations_with_replacement

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.convex_classes import ConvexProblem, regret

SHAPES = ["ball", "cube", "simplex"]
OTHER_SHAPES = ["cylinder", "dome", "diamond"]
TEST_ROWS = 8000
PEERS = {
    "boosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "forest": lambda: RandomForestClassifier(200, random_state=0),
    "QDA": lambda: make_pipeline(SimpleImputer(), QuadraticDiscriminantAnalysis()),
    "SVC": lambda: make_pipeline(
        SimpleImputer(add_indicator=True),
        StandardScaler(),
        GridSearchCV(SVC(), {"C": [1, 10], "gamma": [0.1, 0.3, 1]}, cv=3),
    ),
}


def trials(shapes, d, n, rounds, seed):
    """Training rows, test rows and their true posterior, `rounds` times for each pair of shapes."""
    rng = np.random.default_rng([seed, d, n])
    for names in list(combinations_with_replacement(shapes, 2)) * rounds:
        problem = ConvexProblem(rng.permutation(names), d, rng)
        X, y = problem.sample(n, rng)
        X_test, _ = problem.sample(TEST_ROWS, rng)
        yield X, y, X_test, problem.posterior(X_test)
