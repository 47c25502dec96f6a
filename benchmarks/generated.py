"""Generated tables of any size and shape."""

import numpy as np


def table(n, n_columns, n_classes, gaps, seed=0, lumpy=False):
    """Overlapping classes, in turn boxes, bells and skewed; `seed` changes the rows, not the classes."""
    classes, rng = np.random.default_rng([n_columns, n_classes]), np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n)
    X = np.empty((n, n_columns))
    for label in range(n_classes):
        size = (y == label).sum(), n_columns
        draw = [lambda s: rng.uniform(-1.7, 1.7, s), rng.standard_normal, lambda s: rng.gamma(4, 0.5, s) - 2]
        mixing = np.eye(n_columns) + classes.normal(size=(n_columns, n_columns)) * 0.3 / np.sqrt(n_columns)
        centre = classes.normal(size=n_columns) * 1.5 / np.sqrt(n_columns)
        X[y == label] = draw[label % 3](size) @ mixing + centre
    if lumpy:  # No class is convex or bell-shaped any more.
        y = (y + (np.sin(2 * X[:, 0]) > X[:, 1])) % n_classes
    if gaps == "block":
        X[rng.random(n) < 0.3 + 0.1 * (y % 2), -max(1, n_columns // 3) :] = np.nan
    elif gaps == "scattered":
        X[rng.random(X.shape) < 0.15] = np.nan
    return X, y
