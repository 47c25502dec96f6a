"""The three sets of weights: for whole rows, for sparse rows, and for the trees' second opinion."""

from typing import Any

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.classifiers.blend.candidates import Candidate
from hullbayes.classifiers.blend.scorer import SECOND, SPARSE, WHOLE, SecondOpinion
from hullbayes.classifiers.blend.trials import Trial
from hullbayes.classifiers.blend.weights import learn_share, learn_weights, learn_with_offsets, mean_margins

# The precision of the prior that holds a weight near its usual value. Trees' log-odds are on a smaller scale.
_PRECISION = 4.0
_TREE_PRECISION = 0.7
_SPARSE_PRECISION = 10.0
_OFFSET_PRECISION = 4.0
_LEAST_SPREAD = 0.2
_MOST_OFFSET_CLASSES = 12
# This part of a row is taken to be wrong by each member's usual margin. Without it, nothing would hold back
# the weights on a small sample that happens to have no overlap.
_IMAGINARY_ERRORS = 0.1
# Trees integrate over gaps only roughly, so on sparse rows they start from this share of their weight.
_SPARSE_TREES = 0.25
# On large tables a member must lower the log-loss by this much a row, for each unit of its effort.
_LEAST_GAIN = 1e-4
_LEAST_ROWS_TO_PRUNE = 2000


def weigh(
    candidates: list[Candidate], efforts: list[float], scores: FloatArray, labels: IntArray, trial: Trial
) -> tuple[FloatArray, FloatArray | None, SecondOpinion | None]:
    """The (3, families + 1) weights, the classes' offsets, and the second opinion.

    In the (families + 1, K, n) `scores`, the gaps come last. The rows are the trial's
    validation rows, and then any thinned copies of them.
    """
    each = [candidate for candidate in candidates for _ in candidate.families]
    usual = np.array([*(mean for candidate in candidates for _, mean in candidate.expected), 1.0])
    is_tree = np.array([*(candidate.is_tree for candidate in each), False])
    prune = len(trial.fitting.labels) > _LEAST_ROWS_TO_PRUNE
    least_gains = np.array([*efforts, 0.0]) * _LEAST_GAIN * prune
    whole, thinned = slice(len(trial.validation)), slice(len(trial.validation), None)

    def learn(rows: slice, means: FloatArray, precisions: FloatArray, members: Any) -> FloatArray:
        priors = means[members], precisions[members], least_gains[members] * len(labels[rows])
        return learn_weights(scores[members][..., rows], labels[rows], trial.log_shares, *priors)

    weights, precisions = np.zeros((3, len(usual))), np.where(is_tree, _TREE_PRECISION, _PRECISION)
    doubts = _IMAGINARY_ERRORS * mean_margins(scores[..., whole], labels[whole]) / precisions
    weights[WHOLE] = weights[SPARSE] = learn(whole, usual - doubts, precisions, ...)
    kept, offsets = np.flatnonzero(weights[WHOLE]), None
    if (spread := _spread(weights[WHOLE, :-1])) > _LEAST_SPREAD and scores.shape[1] <= _MOST_OFFSET_CLASSES:
        held_out = scores[kept, :, whole], labels[whole], trial.log_shares
        priors = (usual - doubts)[kept], precisions[kept], _OFFSET_PRECISION / spread**2
        weights[WHOLE, kept], offsets = learn_with_offsets(*held_out, *priors)
    if len(labels[thinned]) and each:
        means = usual.clip(0) * np.where(is_tree, _SPARSE_TREES, 1)
        weights[SPARSE] = learn(thinned, means, np.full_like(usual, _SPARSE_PRECISION), ...)
        weights[SPARSE, :-1] /= _times_counted(each, weights[SPARSE, :-1])
    # Trees that a large table has dropped for their cost are not brought back.
    trees = is_tree & (weights[WHOLE] > 0) if prune else is_tree
    if not trees.any():
        return weights, offsets, None
    weights[SECOND, trees] = learn(whole, usual / usual[trees].sum() - doubts, precisions, trees)
    first, second = np.tensordot(weights[[WHOLE, SECOND], :-1], scores[:-1, :, whole], axes=1)
    first += 0 if offsets is None else offsets[:, None]
    share = learn_share(first, second, labels[whole], trial.log_shares)
    weights[SECOND] *= share > 0
    return weights, offsets, SecondOpinion(share, softmax(trial.log_shares)) if share else None


def _spread(weights: FloatArray) -> float:
    """The share of the weight outside the leading family. One density alone would need no offsets."""
    return float(1 - weights.max() / weights.sum()) if weights.any() else 0.0


def _times_counted(each: list[Candidate], weights: FloatArray) -> FloatArray:
    """For each family, the total weight on its columns, or 1 if that is more.

    Clear cases can earn a total above 1, but with a column or two it would only count their evidence twice.
    """
    columns = [candidate.columns for candidate in each]
    totals = np.bincount(np.concatenate(columns), weights.repeat(list(map(len, columns))))
    return np.array([max(totals[own].mean(), 1.0) for own in columns])
