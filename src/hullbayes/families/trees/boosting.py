"""Gradient boosting, for sharp thresholds and for the interactions that many rows reveal."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from hullbayes._support.arrays import IntArray
from hullbayes.errors import InputError
from hullbayes.families.base import Densities, Family, HeldOut, by_fold
from hullbayes.families.even_gaps import with_even_gaps
from hullbayes.families.training import TrainingSet
from hullbayes.families.trees.binning import Binned
from hullbayes.families.trees.boosted import BoostedDensities
from hullbayes.families.trees.lightgbm_text import read_trees
from hullbayes.storable import register

_MOST_ROWS = 100_000
_N_FOLDS = 3
_MANY_ROWS = 2000
_MOST_TREES = 480
_MOST_TREES_ON_FEW_ROWS = 100
_TOTAL_LEARNING_RATE = 10.0
_PATIENCE = 6
_FEATURES_PER_TREE = 30


@register("boosting")
@dataclass(frozen=True)
class Boosting(Family):
    """Gradient-boosted trees, grown by LightGBM (Ke and others, 2017) with settings that follow the rows.

    Parameters
    ----------
    seed
        Fixes the random choices.
    """

    seed: int = 0

    takes_categories = True

    def fit(self, training: TrainingSet) -> BoostedDensities:
        training = training.subsample(_MOST_ROWS)
        return _Booster(training, self.seed).grow(np.arange(len(training.labels)))

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        """The fits without each third of the folds. Their average stands for the fit to all rows."""
        booster, thirds = _Booster(training, self.seed), folds % _N_FOLDS
        fits = {third: booster.grow(np.flatnonzero(thirds != third)) for third in np.unique(thirds).tolist()}
        return _average(list(fits.values())), by_fold(fits, thirds, training.n_classes)


def load_lightgbm() -> ModuleType:
    """The library, which is slow to import and which predicting never needs."""
    try:
        import lightgbm
    except OSError as error:
        raise InputError(
            "Boosted trees need the OpenMP library, which could not be loaded. Install it with "
            "`brew install libomp` on macOS, or `apt install libgomp1` on Debian."
        ) from error
    return lightgbm


class _Booster:
    """Rows that are binned once, for growing trees on any part of them."""

    def __init__(self, training: TrainingSet, seed: int) -> None:
        self._training, self._seed = training, seed
        self._size = _size_for(training)
        self._binned = Binned(with_even_gaps(training).values, training.n_levels, self._size.n_bins)
        if self._binned.n_edges.any():
            features = self._binned.features
            self._dataset = load_lightgbm().Dataset(features, training.labels, params=self._settings)

    @property
    def _settings(self) -> dict[str, Any]:
        n_classes, (n_rows, n_features) = self._training.n_classes, self._binned.features.shape
        return {
            "objective": "binary" if n_classes == 2 else "multiclass",
            "num_class": 1 if n_classes == 2 else n_classes,
            "num_iterations": self._size.n_rounds,
            "learning_rate": self._size.learning_rate,
            "num_leaves": self._size.n_leaves,
            "min_data_in_leaf": min(2 + n_rows // 100, 20),
            "lambda_l2": 1.0,
            "feature_fraction": min(0.7, _FEATURES_PER_TREE / n_features),
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "enable_bundle": False,
            # One thread gives the same trees on every machine, and is safe across a fork.
            "num_threads": 1,
            "force_col_wise": True,
            "seed": self._seed % 2**31,
            "verbose": -1,
        }

    def grow(self, rows: IntArray) -> BoostedDensities:
        """The trees for these rows."""
        lightgbm, training = load_lightgbm(), self._training.rows(rows)
        if not self._binned.n_edges.any() or np.count_nonzero(training.counts) < 2:
            return read_trees("", self._binned, training)
        options: dict[str, Any] = {"keep_training_booster": True}
        if self._size.stops_early and (tenths := training.folds(10, self._seed)).any():
            options["valid_sets"] = [self._dataset.subset(rows[tenths == 0])]
            options["callbacks"] = [lightgbm.early_stopping(_PATIENCE, verbose=False)]
            rows = rows[tenths > 0]
        trees = lightgbm.train(self._settings, self._dataset.subset(rows), **options)
        return read_trees(trees.model_to_string(), self._binned, training)


class _Size(NamedTuple):
    """With `stops_early`, rounds end once a tenth of the rows, held out, stop gaining."""

    n_rounds: int
    learning_rate: float
    n_leaves: int
    n_bins: int
    stops_early: bool = False


def _size_for(training: TrainingSet) -> _Size:
    """Each round grows a tree for every class, and each split scans every bin, so both must be earned."""
    n_classes, (n_rows, n_columns) = training.n_classes, training.values.shape
    if n_rows >= _MANY_ROWS:
        n_rounds = int(np.clip(_MOST_TREES // n_classes, 30, 150))
        n_leaves, n_bins = min(max(n_rows // 300, 8), 24), min(max(n_rows // 40, 63), 250)
        return _Size(n_rounds, learning_rate=0.2, n_leaves=n_leaves, n_bins=n_bins, stops_early=True)
    n_rounds = max(_MOST_TREES_ON_FEW_ROWS // n_classes // (1 if n_columns <= 200 else 2), 15)
    return _Size(
        n_rounds,
        learning_rate=min(_TOTAL_LEARNING_RATE / n_rounds, 0.45),
        n_leaves=4 if n_rows < 400 else 8,
        n_bins=63 if n_columns < 100 else 15,
    )


def _average(fits: list[BoostedDensities]) -> BoostedDensities:
    per_split = "labels", "sources", "columns", "thresholds", "second_shares", "leaves"
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(fit, name) for fit in fits]) for name in per_split
    }
    joined["leaves"] /= len(fits)
    return replace(fits[0], offsets=np.mean([fit.offsets for fit in fits], axis=0), **joined)
