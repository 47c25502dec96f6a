"""Expectation-maximisation of class moments, using every observed value."""

from dataclasses import replace

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.limits import MAX_COVARIANCE_CELLS
from hullbayes.errors import require
from hullbayes.families.elliptical.ellipsoids import Ellipsoids
from hullbayes.families.elliptical.moments import Moments
from hullbayes.families.training import TrainingSet

_WARM_UP_ROWS = 5000
_CHUNK_ROWS = 50_000


def usual_pooling(training: TrainingSet) -> float:
    """Just enough borrowed rows to give any class a sound covariance."""
    return training.values.shape[1] + 2.0


def fit_moments(
    training: TrainingSet,
    pooling: float | FloatArray,
    dof: float = np.inf,
    ridge: float | None = None,
    tolerance: float = 0.01,
) -> Moments:
    """Fit a Student t with `dof` degrees of freedom to each class, or a Gaussian if they are infinite.

    `pooling` and `ridge` regularise the covariances that the E step uses (see `Moments.covariances`);
    no `ridge` means the best one. Iteration stops when nothing moves by `tolerance` typical spreads.
    """
    n_classes, n_columns = training.n_classes, training.values.shape[1]
    require(
        n_classes * n_columns**2 <= MAX_COVARIANCE_CELLS,
        f"There are {n_classes} classes and {n_columns} numeric columns, but for full covariances, classes "
        f"times columns squared may be at most {MAX_COVARIANCE_CELLS:,}. Use fewer, or the default model.",
    )
    training = training.rows(training.observes_any)
    if len(training.labels) > 2 * _WARM_UP_ROWS:
        moments = fit_moments(training.subsample(_WARM_UP_ROWS), pooling, dof, ridge, tolerance)
    else:
        moments = _robust_start(training)
    one_step_suffices = np.isinf(dof) and not training.has_gaps
    spreads = np.sqrt(moments.variances)
    previous, strength = np.inf, 0.01 if ridge is None else ridge
    for step in range(int(3 / np.sqrt(tolerance))):
        if ridge is None and step % 2:  # It changes slowly, and costs as much as a small E step.
            strength = moments.best_ridge()
        covariances = moments.covariances(pooling, strength, unbiased=False)
        moments = next_moments(moments, covariances, training.values, training.labels, dof=dof)
        current = np.concatenate([moments.means[:, None], covariances / spreads[:, None]], axis=1) / spreads
        if one_step_suffices or np.abs(current - previous).max() < tolerance:
            break
        previous = current
    return moments


def held_out_moments(fitted: Moments, training: TrainingSet, folds: IntArray, dof: float) -> Moments:
    """The moments without each fold in turn, by a few EM steps away from those of all rows."""
    n_folds, pooling, ridge = folds.max() + 1, usual_pooling(training), fitted.best_ridge()
    fold, row = np.nonzero((folds != np.arange(n_folds)[:, None]) & training.observes_any)
    values, components = training.values[row], fold * training.n_classes + training.labels[row]
    counts, means, scatters = (
        np.repeat(part[None], n_folds, axis=0) for part in (fitted.counts, fitted.means, fitted.scatters)
    )
    moments = Moments(counts, means, scatters, fitted.variances)
    # Each step forgets more of the fold; the more gaps, the slower it forgets.
    for _ in range(1 + int(np.isnan(training.values).mean() > 0.1) + int(np.isfinite(dof))):
        moments = next_moments(moments, moments.covariances(pooling, ridge), values, components, dof=dof)
    # A class that lies wholly in one fold must not be remembered there.
    return replace(
        moments, means=np.where(moments.counts[..., None] > 0, moments.means, fitted.means.mean(0))
    )


def next_moments(
    moments: Moments,
    covariances: FloatArray,
    values: FloatArray,
    components: IntArray,
    weights: FloatArray | None = None,
    dof: float = np.inf,
) -> Moments:
    """One EM step, in which each row counts towards its component with its weight."""
    ellipsoids = Ellipsoids(moments.means, covariances)
    shares = np.ones(len(values)) if weights is None else weights
    parts = map_chunks(
        lambda rows: ellipsoids.expected_sums(values[rows], components[rows], shares[rows], dof),
        len(values),
        _CHUNK_ROWS,
    )
    totals, sums, scatters = (sum(part[1:], part[0]) for part in zip(*parts, strict=True))
    counts = np.bincount(components, shares, minlength=len(totals)).astype(np.float64)
    totals = np.maximum(totals, 1e-300)
    # Dividing by the total t weight, not the count, has the same fixed point and gets there sooner.
    scaled = sums / np.sqrt(totals)[:, None]
    scatters = scatters - scaled[:, :, None] * scaled[:, None]
    scatters *= (counts / totals)[:, None, None]
    return Moments(
        counts.reshape(moments.counts.shape),
        moments.means + (sums / totals[:, None]).reshape(moments.means.shape),
        scatters.reshape(moments.scatters.shape),
        moments.variances,
    )


def _robust_start(training: TrainingSet) -> Moments:
    centres, spreads = training.centres_and_spreads
    counts = training.counts.astype(np.float64)
    return Moments(counts, centres, counts[:, None, None] * np.diag(spreads**2), spreads**2)
