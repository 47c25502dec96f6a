"""Learning the blend's weights from held-out scores."""

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import FloatArray, IntArray

# The share of the second opinion has a prior worth this many rows, and is dropped below the least share.
_USUAL_SHARE = 0.3
_PRIOR_ROWS = 6
_LEAST_SHARE = 0.03


def learn_weights(
    scores: FloatArray,
    labels: IntArray,
    log_shares: FloatArray,
    usual: FloatArray,
    precisions: FloatArray,
    least_gains: FloatArray,
) -> FloatArray:
    """Non-negative weights for (members, K, n) `scores` that minimise the penalised log-loss.

    Each has a normal prior with its `usual` mean and its precision. `log_shares` (K,) are the classes' log
    shares of these rows, so the weights suit any priors. A member is dropped, to save time in prediction,
    unless it lowers the loss by its entry in `least_gains`.
    """

    def fit(members: IntArray, start: FloatArray) -> tuple[FloatArray, FloatArray, float]:
        own = scores if len(members) == len(scores) else scores[members]
        return _minimise(own, labels, log_shares, usual[members], precisions[members], start)

    kept, undecided = np.arange(len(usual)), least_gains > 0
    estimates, hessian, loss = fit(kept, usual.clip(0))
    while undecided.any():
        positive = estimates > 0
        kept, estimates, hessian = kept[positive], estimates[positive], hessian[np.ix_(positive, positive)]
        # Wald's approximation to the cost of losing each member picks the next to try. It is far too low
        # when the classes are nearly separated, so a refit decides.
        covariance = np.linalg.inv(hessian)
        worth = estimates**2 / (2 * covariance.diagonal()) / (least_gains[kept] + 1e-9)
        worth[~undecided[kept]] = np.inf
        if len(kept) < 2 or worth.min() >= 1:
            break
        weakest = int(worth.argmin())
        undecided[kept[weakest]] = False
        start = estimates - covariance[weakest] * estimates[weakest] / covariance[weakest, weakest]
        others = np.delete(kept, weakest)
        without = fit(others, np.delete(start, weakest).clip(0))
        if without[2] - loss < least_gains[kept[weakest]]:
            kept, (estimates, hessian, loss) = others, without
    weights = np.zeros(len(usual))
    weights[kept] = estimates
    return weights


def learn_with_offsets(
    scores: FloatArray,
    labels: IntArray,
    log_shares: FloatArray,
    usual: FloatArray,
    precisions: FloatArray,
    offset_precision: float,
) -> tuple[FloatArray, FloatArray]:
    """The weights, and an offset for each class, which stands for its normalising constant."""
    n_members, n_classes, _ = scores.shape
    # Weights cannot be negative, so the offsets are learnt as weights near 1. An empty row gets none.
    scores = np.concatenate([scores, np.eye(n_classes)[..., None] * scores.any(axis=(0, 1))])
    usual = np.append(usual, np.ones(n_classes))
    precisions = np.append(precisions, np.full(n_classes, offset_precision))
    found = _minimise(scores, labels, log_shares, usual, precisions, usual.clip(0))[0]
    return found[:n_members], found[n_members:] - 1


def mean_margins(scores: FloatArray, labels: IntArray) -> FloatArray:
    """How far, on average, each member of the (members, K, n) `scores` puts a row's class in the lead."""
    is_own = labels == np.arange(scores.shape[1])[:, None]
    margins = [
        own[labels, np.arange(len(labels))] - np.where(is_own, -np.inf, own).max(axis=0) for own in scores
    ]
    return np.clip(margins, 0, None).sum(axis=1) / max(len(labels), 1)


def learn_share(first: FloatArray, second: FloatArray, labels: IntArray, log_shares: FloatArray) -> float:
    """The share of the `second` (K, n) scores in the likeliest mixture of the two's probabilities, by EM."""
    first, second = (
        softmax(scores + log_shares[:, None], axis=0)[labels, np.arange(len(labels))] + 1e-300
        for scores in (first, second)
    )
    share = _USUAL_SHARE
    for _ in range(100):
        responsibilities = share * second / (share * second + (1 - share) * first)
        share = (responsibilities.sum() + _PRIOR_ROWS * _USUAL_SHARE) / (len(labels) + _PRIOR_ROWS)
    return float(share) if share > _LEAST_SHARE else 0.0


def _minimise(
    scores: FloatArray,
    labels: IntArray,
    log_shares: FloatArray,
    usual: FloatArray,
    precisions: FloatArray,
    weights: FloatArray,
) -> tuple[FloatArray, FloatArray, float]:
    """Newton's method within the non-negative orthant. Returns the weights, the Hessian and the loss."""
    from scipy.optimize import nnls  # Slow to import, and predicting never needs it.

    n_members, n_classes, n_rows = scores.shape
    # Measured from the true class, the loss is a plain log-sum-exp.
    margins = scores - scores[:, labels, np.arange(n_rows)][:, None]
    flat, offsets = margins.reshape(n_members, -1), log_shares[:, None] - log_shares[labels]

    def loss_and_probabilities(trial: FloatArray) -> tuple[float, FloatArray]:
        totals = (trial @ flat).reshape(n_classes, n_rows) + offsets
        highest = totals.max(axis=0)
        odds = np.exp(totals - highest)
        sums = odds.sum(axis=0)
        return (highest + np.log(sums)).sum() + precisions @ (trial - usual) ** 2 / 2, odds / sums

    loss, probabilities = loss_and_probabilities(weights)
    for _ in range(30):
        weighted = margins * probabilities
        expected = weighted.sum(axis=1)
        gradient = expected.sum(axis=1) + precisions * (weights - usual)
        hessian = weighted.reshape(n_members, -1) @ flat.T - expected @ expected.T + np.diag(precisions)
        root = np.linalg.cholesky(hessian)
        target = nnls(root.T, root.T @ weights - np.linalg.solve(root, gradient), maxiter=10_000)[0]
        for _ in range(20):
            new_loss, probabilities = loss_and_probabilities(target)
            if new_loss <= loss:
                break
            target = (target + weights) / 2
        weights, gain, loss = target, loss - new_loss, new_loss
        if gain < 0.01:
            break
    return weights, hessian, loss
