"""The usual ways to classify rows with gaps, which `evaluate` runs beside our own."""

import warnings
from dataclasses import replace

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes.data.dataset import Dataset
from hullbayes.data.folds import class_in_other_folds
from hullbayes.families import TrainingSet
from hullbayes.families.trees.boosting import load_lightgbm
from hullbayes.inspection.held_out import under_priors

# Boosting stops once a tenth of the rows, held out, have gained nothing for so many rounds.
_PATIENCE = 10
# LightGBM's own least leaf, with which a table of under 40 rows would get no split at all.
_LEAF_ROWS = 20


def _imputer_and_lda(training: TrainingSet, new: FloatArray) -> FloatArray:
    is_categorical = np.greater(training.n_levels, 0)
    imputed = make_column_transformer(
        (SimpleImputer(add_indicator=True), ~is_categorical),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), is_categorical),
    )
    peer = make_pipeline(imputed, StandardScaler(), LinearDiscriminantAnalysis())
    return peer.fit(training.values, training.labels).predict_proba(new)


def _boosting(training: TrainingSet, new: FloatArray) -> FloatArray:
    """LightGBM with early stopping, and its default settings but for smaller leaves on a small table."""
    lightgbm, n_classes = load_lightgbm(), training.n_classes
    settings = (
        {"objective": "binary"} if n_classes == 2 else {"objective": "multiclass", "num_class": n_classes}
    )
    leaf_rows = int(np.clip(len(training.labels) // 10, 2, _LEAF_ROWS))
    categorical, tenths = np.flatnonzero(training.n_levels).tolist(), training.folds(10)
    held_out = (tenths == 0) & class_in_other_folds(training.labels, tenths)
    fitted, checked = (
        lightgbm.Dataset(training.values[rows], training.labels[rows], categorical_feature=categorical)
        for rows in (~held_out, held_out if held_out.any() else ~held_out)
    )
    trees = lightgbm.train(
        # One thread gives the same trees on every machine.
        {**settings, "min_data_in_leaf": leaf_rows, "num_threads": 1, "force_col_wise": True, "verbose": -1},
        fitted,
        valid_sets=[checked],
        callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
    )
    found = trees.predict(new, num_threads=1)
    return np.column_stack([1 - found, found]) if n_classes == 2 else found


PEERS = {"imputer + LDA": _imputer_and_lda, "boosting": _boosting}


def peer_probabilities(name: str, dataset: Dataset, tested: BoolArray, priors: FloatArray) -> FloatArray:
    """A peer's probabilities for the tested rows, moved to our priors; NaN if it cannot be fitted."""
    values, rest = dataset.values, dataset.take(~tested)
    if censoring := dataset.rows.censoring:  # The usual practice: half a lower limit, and an upper one whole.
        values = np.where(censoring.sides, censoring.limits * np.where(censoring.sides < 0, 0.5, 1), values)
    known, usable = rest.counts > 0, np.flatnonzero(~np.isnan(values[~tested]).all(axis=0))
    if known.sum() < 2 or not usable.size:
        return np.full((tested.sum(), len(priors)), np.nan)
    training = replace(TrainingSet.of(rest.without_empty_classes()), values=values[~tested]).columns(usable)
    found = np.zeros((tested.sum(), len(priors)))
    try:
        with warnings.catch_warnings(action="ignore"):
            found[:, known] = PEERS[name](training, values[tested][:, usable])
    except (ValueError, IndexError):  # As when no column varies within a class.
        return found * np.nan
    return under_priors(found, rest.counts, priors)
