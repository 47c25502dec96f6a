"""The three sets of weights: for whole rows, for sparse rows, and for the trees' second opinion."""

from typing import Any

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.classifiers.blend.candidates import Candidate
from hullbayes.classifiers.blend.scorer import SECOND, SPARSE, WHOLE, SecondOpinion
from hullbayes.classifiers.blend.trials import Trial
from hullbayes.classifiers.blend.weights import learn_share, learn_weights, mean_margins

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
    weights[WHOLE], offsets = _with_offsets(
        weights[WHOLE], scores[..., whole], labels[whole], trial, usual - doubts, precisions
    )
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
    share = learn_share(
        first if offsets is None else first + offsets[:, None], second, labels[whole], trial.log_shares
    )
    weights[SECOND] *= share > 0
    return weights, offsets, SecondOpinion(share, softmax(trial.log_shares)) if share else None


def _with_offsets(
    weights: FloatArray,
    scores: FloatArray,
    labels: IntArray,
    trial: Trial,
    usual: FloatArray,
    precisions: FloatArray,
) -> tuple[FloatArray, FloatArray | None]:
    """The weights learnt again beside an offset for each class, which stands for its normalising constant."""
    kept, n_classes = np.flatnonzero(weights), scores.shape[1]
    # One density alone is normalised already, so the offsets are as free as the weight is spread.
    spread = 1 - weights[:-1].max() / weights[:-1].sum() if weights[:-1].any() else 0.0
    if n_classes > _MOST_OFFSET_CLASSES or spread < _LEAST_SPREAD:
        return weights, None
    # Weights cannot be negative, so the offsets are learnt as weights near 1.
    indicators = np.eye(n_classes)[..., None] * scores[:-1].any(axis=(0, 1))
    means = np.append(usual[kept], np.ones(n_classes))
    precisions = np.append(precisions[kept], np.full(n_classes, _OFFSET_PRECISION / spread**2))
    both = np.concatenate([scores[kept], indicators])
    found, weights = learn_weights(both, labels, trial.log_shares, means, precisions, 0 * means), 0 * weights
    weights[kept] = found[: len(kept)]
    return weights, found[len(kept) :] - 1


def _times_counted(each: list[Candidate], weights: FloatArray) -> FloatArray:
    """For each family, the total weight on its columns, or 1 if that is more.

    Clear cases can earn a total above 1, but with a column or two it would only count their evidence twice.
    """
    columns = [candidate.columns for candidate in each]
    totals = np.bincount(np.concatenate(columns), weights.repeat(list(map(len, columns))))
    return np.array([max(totals[own].mean(), 1.0) for own in columns])
