"""Whether probabilities are too bold or too timid: Cox's regression of the truth on their logarithms."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_softmax, logit

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.classifiers.evaluation.sample import UNKNOWN, Sample, Z
from hullbayes.results import Interval, Score

_LEAST_PROBABILITY = 1e-15
_MOST_STEPS, _TOLERANCE = 50, 1e-7


def calibration_intercept(sample: Sample, risks: FloatArray, is_case: BoolArray) -> Interval:
    """The shift in the log-odds that makes the mean risk equal the prevalence; 0 is perfect."""
    log_odds = logit(risks.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    prevalence = sample.weights @ is_case
    if not _TOLERANCE < prevalence < 1 - _TOLERANCE or log_odds[is_case].min() > log_odds[~is_case].max():
        return UNKNOWN
    shift = brentq(lambda trial: sample.weights @ expit(log_odds + trial) - prevalence, -100, 100)
    fitted = expit(log_odds + shift)
    influence = sample.by_subject(sample.weights * (is_case - fitted))
    information = sample.weights @ (fitted * (1 - fitted))
    margin = Z * np.sqrt(influence @ influence * sample.widening("calibration")) / information
    return Interval(Score(shift), float(shift - margin), float(shift + margin))


def calibration_slope(sample: Sample, probabilities: FloatArray) -> Interval:
    """The factor on the log-odds that fits best, given an intercept for each class; 1 is perfect.

    It has no value if some threshold separates the classes. The intercepts absorb the priors, so rows
    are not weighted. Classes of one row are left out, because a fit without that row never saw them.
    """
    classes = np.flatnonzero(sample.counts > 1)
    rows = np.isin(sample.labels, classes)
    if len(classes) < 2:
        return UNKNOWN
    logs = np.log(probabilities[rows][:, classes].clip(_LEAST_PROBABILITY))
    labels = classes.searchsorted(sample.labels[rows])
    estimate = np.zeros(len(classes))  # The slope, then the intercepts of all classes but the first.
    likelihood, gradients, information = _fit_at(estimate, logs, labels)
    for _ in range(_MOST_STEPS):
        if np.linalg.cond(information) > 1e12 or likelihood > -_TOLERANCE:
            return UNKNOWN
        step = np.linalg.solve(information, gradients.sum(axis=0))
        if np.abs(step).max() < _TOLERANCE:
            break
        while (trial := _fit_at(estimate + step, logs, labels))[0] < likelihood - _TOLERANCE:
            step /= 2
        estimate += step
        likelihood, gradients, information = trial
    else:
        return UNKNOWN
    sensitivity = np.linalg.inv(information)[0]
    variance = sensitivity[0]
    if sample.subjects is not None:
        variance = max(variance, (sample.by_subject(gradients @ sensitivity, rows) ** 2).sum())
    slope, margin = float(estimate[0]), Z * float(variance * sample.widening("calibration")) ** 0.5
    return Interval(Score(slope), slope - margin, slope + margin)


def _fit_at(estimate: FloatArray, logs: FloatArray, labels: IntArray) -> tuple[float, FloatArray, FloatArray]:
    """The log-likelihood, each row's gradient, and the information matrix."""
    log_fitted = log_softmax(estimate[0] * logs + np.append(0, estimate[1:]), axis=1)
    fitted, is_true = np.exp(log_fitted), labels[:, None] == np.arange(logs.shape[1])
    centred = logs - (fitted * logs).sum(axis=1, keepdims=True)
    # The slope takes the place of the first class, whose intercept is fixed.
    gradients = np.column_stack([centred[is_true], (is_true - fitted)[:, 1:]])
    information = np.diag(fitted.sum(axis=0)) - fitted.T @ fitted
    information[0] = information[:, 0] = (fitted * centred).sum(axis=0)
    information[0, 0] = (fitted * centred**2).sum()
    return float(log_fitted[is_true].sum()), gradients, information
