"""The usual ways to classify rows with gaps, which `evaluate` runs beside our own."""

import warnings
from typing import Any

import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.data.dataset import Dataset
from hullbayes.families.trees.boosting import load_lightgbm
from hullbayes.inspection.held_out import under_priors


def _imputer_and_lda(values: FloatArray, labels: IntArray, n_levels: IntArray) -> Any:
    imputed = make_column_transformer(
        (SimpleImputer(add_indicator=True), np.flatnonzero(n_levels == 0)),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), np.flatnonzero(n_levels)),
    )
    return make_pipeline(imputed, StandardScaler(), LinearDiscriminantAnalysis()).fit(values, labels)


def _boosting(values: FloatArray, labels: IntArray, n_levels: IntArray) -> Any:
    """LightGBM with its default settings. One thread gives the same trees on every machine."""
    peer = load_lightgbm().LGBMClassifier(n_jobs=1, force_col_wise=True, verbose=-1)
    return peer.fit(values, labels, categorical_feature=np.flatnonzero(n_levels).tolist())


PEERS = {"imputer + LDA": _imputer_and_lda, "boosting": _boosting}


def peer_probabilities(name: str, dataset: Dataset, tested: BoolArray, priors: FloatArray) -> FloatArray:
    """A peer's probabilities for the tested rows, moved to our priors; NaN if it cannot be fitted."""
    values, labels = dataset.values, dataset.labels[~tested]
    if censoring := dataset.rows.censoring:  # The usual practice: half a lower limit, and an upper one whole.
        values = np.where(censoring.sides, censoring.limits * np.where(censoring.sides < 0, 0.5, 1), values)
    usable = np.flatnonzero(~np.isnan(values[~tested]).all(axis=0))
    found = np.zeros((tested.sum(), len(priors)))
    try:
        with warnings.catch_warnings(action="ignore"):
            peer = PEERS[name](values[~tested][:, usable], labels, np.array(dataset.schema.n_levels)[usable])
            found[:, peer.classes_] = peer.predict_proba(values[tested][:, usable])
    except (ValueError, IndexError):  # As when no column varies within a class.
        return found * np.nan
    return under_priors(found, np.bincount(labels, minlength=len(priors)), priors)
