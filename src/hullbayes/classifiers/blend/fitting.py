"""Fitting the blend: cross-fit the candidates, weigh them, and keep those that earn a weight."""

import numpy as np

from hullbayes.arrays import FloatArray
from hullbayes.classifiers.blend.candidates import Candidate, candidates
from hullbayes.classifiers.blend.scorer import BlendScorer, Member, tempered_scores
from hullbayes.classifiers.blend.weights import learn_weights
from hullbayes.families import Densities, TrainingSet
from hullbayes.families.bells import BellDensities
from hullbayes.missing import PatternModel, sample_by_class

# Enough to learn two dozen weights. The families themselves are then fitted to every row.
_MOST_WEIGHING_ROWS = 10_000
_MOST_WEIGHING_CELLS = 200_000
# On large tables a member must lower the log-loss by this much a row, for each unit of its effort.
_LEAST_GAIN = 5e-5
_LEAST_ROWS_TO_PRUNE = 2000


def fit_blend(training: TrainingSet, informative_gaps: bool, seed: int) -> BlendScorer:
    """The blend for these rows. `seed` sets the folds and the trees."""
    n_classes, (n_rows, n_columns) = training.n_classes, training.values.shape
    if n_classes == 1:
        return BlendScorer(n_classes, n_columns, (), None, 0.0)
    limit = min(_MOST_WEIGHING_ROWS, max(_MOST_WEIGHING_CELLS // n_classes, 10 * n_classes))
    rows = sample_by_class(np.arange(n_rows), training.labels, limit)
    sample = training if len(rows) == n_rows else training.rows(rows)
    # More folds make the held-out fits more like the final one, which matters on small tables.
    folds = sample.folds(10 if sample.values.size < 5000 else 5 if sample.values.size < 30_000 else 3, seed)

    tried = list(candidates(sample, seed))
    fits = [candidate.family.cross_fit(candidate.view(sample), folds) for candidate in tried]
    scores = [tempered_scores(held_out, n_classes) for _, held_out in fits]
    usual = [candidate.usual_weight for candidate in tried for _ in candidate.names]
    efforts = [candidate.effort for candidate in tried for _ in candidate.names]
    patterns, pattern_scores = None, np.zeros((1, n_classes, len(rows)))
    if informative_gaps and training.has_gaps:
        patterns, held_out = PatternModel.cross_fit(training.values, training.labels, n_classes)
        pattern_scores[0] = held_out[rows].T

    # A class within one fold cannot be predicted from the others, and would just make every family timid.
    in_fold = np.zeros((n_classes, folds.max() + 1), bool)
    in_fold[sample.labels, folds] = True
    telling = np.flatnonzero(in_fold.sum(axis=1)[sample.labels] > 1)
    weights = learn_weights(
        np.concatenate([*scores, pattern_scores]).take(telling, axis=2),
        sample.labels[telling],
        np.log(sample.counts.clip(1)),
        np.array([*usual, 1.0]),
        np.array([*efforts, 0.0]) * _LEAST_GAIN * len(rows) * (len(rows) > _LEAST_ROWS_TO_PRUNE),
    )
    members = []
    ends = np.cumsum([len(candidate.names) for candidate in tried], dtype=np.int64)
    for candidate, (densities, _), own in zip(tried, fits, np.split(weights, ends), strict=False):
        if own.any():
            final = densities if sample is training else candidate.family.fit(candidate.view(training))
            members.append(_member(candidate, final, own))
    return BlendScorer(n_classes, n_columns, tuple(members), patterns, float(weights[-1]))


def _member(candidate: Candidate, densities: Densities, weights: FloatArray) -> Member:
    kept = np.flatnonzero(weights)
    if isinstance(densities, BellDensities):
        densities = densities.keeping(kept)
    names = tuple(candidate.names[variant] for variant in kept)
    return Member(names, weights[kept], candidate.columns, candidate.warp, densities)
