"""The family of softened hulls."""

from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.families.base import Densities, Family, HeldOut
from hullbayes.families.hull.densities import SoftHullDensities
from hullbayes.families.hull.paired_test import predicts_better
from hullbayes.families.hull.populations import OwnPopulations, with_own_populations
from hullbayes.families.hull.quadrature import usual_quadrature
from hullbayes.families.hull.selection import HeldOutBodies
from hullbayes.families.product import ProductDensities
from hullbayes.families.student import Student
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register

N_FOLDS = 5
MOST_ROWS = 40_000
#: A Student t carries the tails, and any class that is too small or too flat for a body.
TAILS = Student(dof=8.0)


@register("soft-hull")
@dataclass(frozen=True)
class SoftHull(Family):
    """Each class is a mixture of soft-edged convex bodies and a Student t, weighted by held-out likelihood.

    Parameters
    ----------
    own_populations
        Whether a pattern of gaps gets bodies of its own where that predicts better.
    """

    own_populations: bool = True

    @property
    def name(self) -> str:
        return "hull"

    def name_of(self, densities: Densities) -> str:
        """It is only a Student t if no class showed an edge."""
        return self.name if _has_bodies(densities) else TAILS.name

    def fit(self, training: TrainingSet) -> Densities:
        sample = training.subsample(MOST_ROWS)
        pooled, held_out = _fit(sample, sample.folds(N_FOLDS), whole=training)
        if not (self.own_populations and sample.has_gaps):
            return pooled
        scores = held_out(sample.values, np.arange(len(sample.labels)))
        return with_own_populations(
            pooled, scores, sample, training, lambda rows: self.cross_fit(rows, rows.folds(N_FOLDS))
        )

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        return _fit(training, folds % N_FOLDS, whole=training)


def _fit(training: TrainingSet, folds: IntArray, whole: TrainingSet) -> tuple[Densities, HeldOut]:
    """Bodies around the `training` rows, which may be a sample of the `whole` table that the tails see."""
    n_columns = whole.values.shape[1]
    # A column without any spread would make every class flat, and says nothing.
    varying = np.flatnonzero(whole.varies)
    if 0 < len(varying) < n_columns:
        densities, narrow = _fit(training.columns(varying), folds, whole.columns(varying))
        product = ProductDensities((densities,), (varying,), n_columns)
        return product, lambda values, rows: narrow(values.take(varying, axis=1), rows)

    tails, held_out_tails = TAILS.hold_out(training, folds)
    if len(whole.labels) > len(training.labels):
        tails = TAILS.fit(whole)
    tail_scores = held_out_tails(training.values, np.arange(len(folds)))
    rivals = (
        HeldOutBodies(training.values, training.labels == label, folds, tail_scores[:, label])
        for label in range(training.n_classes)
    )
    mixtures, fold_mixtures, by_class = zip(*(bodies.best_mixture() for bodies in rivals), strict=True)
    scores = np.column_stack(by_class) * training.observes_any[:, None]
    # On counts and scores, a body can gain likelihood from ties alone and still classify worse.
    if not any(mixture.bodies for mixture in mixtures) or predicts_better(
        tail_scores, scores, training.labels, training.counts, margin=1.0
    ):
        return tails, held_out_tails

    def held_out(values: FloatArray, rows: IntArray) -> FloatArray:
        if np.array_equal(values, training.values[rows], equal_nan=True):
            return scores[rows]
        log_densities = held_out_tails(values, rows)
        for fold, without_fold in zip(np.unique(folds), zip(*fold_mixtures, strict=True), strict=True):
            if (inside := folds[rows] == fold).any():
                fitted = SoftHullDensities(tails, without_fold, usual_quadrature())
                log_densities[inside] = fitted.given_tails(values[inside], log_densities[inside])
        return log_densities

    return SoftHullDensities(tails, mixtures, usual_quadrature()), held_out


def _has_bodies(densities: Densities) -> bool:
    match densities:
        case ProductDensities(parts=parts):
            return any(map(_has_bodies, parts))
        case OwnPopulations(pooled=pooled, own=own):
            return any(map(_has_bodies, (pooled, *own)))
    return isinstance(densities, SoftHullDensities)
