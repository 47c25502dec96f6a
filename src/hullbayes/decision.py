"""From class densities, priors and costs to posteriors and decisions."""

import re
from collections.abc import Mapping, Sequence
from math import isclose
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hullbayes._support.arrays import FloatArray, IntArray, finite_numbers
from hullbayes.data.labels import find_class
from hullbayes.errors import InputError, suggestion

Priors = ArrayLike | Mapping[Any, float] | None
Costs = ArrayLike | Mapping[Any, Any] | None

_POSITIVE_NAME = re.compile(
    r"(1(\.0+)?|y)$|(true|yes|pos|positive|present|case|ill|sick|diseased?|malignant)([ _]|$)"
)
_NEGATIVE_NAME = re.compile(
    r"((0|-1)(\.0+)?|n)$|(no|non|not)-"
    r"|(false|no|non|not|none|neg|negative|absent|control|healthy|well|normal|benign)([ _]|$)"
)


def resolve_priors(priors: Priors, classes: Sequence[Any], counts: ArrayLike) -> FloatArray:
    """One probability per class, in the order of `classes`.

    `priors` is a sequence, a mapping by label, or None for the shares of `counts`. Classes that a
    mapping leaves out divide what remains in proportion to their counts.

    >>> resolve_priors({"ill": 0.1}, ["ill", "well"], counts=[50, 50])
    array([0.1, 0.9])
    """
    resolved = np.array(counts, dtype=np.float64)
    if priors is None:
        return resolved / resolved.sum()
    if hasattr(priors, "items"):  # A pandas Series is matched by label too, never by position.
        named = {_position(label, classes, "priors"): prior for label, prior in priors.items()}
        given = finite_numbers(list(named.values()), "priors")
        others = np.setdiff1d(np.arange(len(classes)), list(named))
        if others.size:
            resolved[others] *= max(1 - given.sum(), 0) / resolved[others].sum()
        resolved[list(named)] = given
    else:
        resolved = finite_numbers(priors, "priors")
    if resolved.shape != (len(classes),):
        raise InputError(f"Got {resolved.size} priors for {len(classes)} classes. Give one per class.")
    # The tolerance admits thirds typed as 0.333.
    if (resolved < 0).any() or abs(resolved.sum() - 1) > 0.0011:
        raise InputError(
            f"The priors must be at least 0 and sum to 1, but they are {resolved.round(6).tolist()}."
        )
    return resolved / resolved.sum()


def resolve_costs(costs: Costs, classes: Sequence[Any]) -> FloatArray:
    """The matrix whose [i, j] is the cost of calling a true class i class j.

    `costs` is a matrix, `{true: {called: cost}}`, `{(true, called): cost}`, or None. Mistakes that
    are not mentioned cost 1, and correct calls 0.

    >>> resolve_costs({"ill": {"well": 5}}, ["ill", "well"])
    array([[0., 5.],
           [1., 0.]])
    """
    resolved = 1 - np.eye(len(classes))
    if costs is None:
        return resolved
    if hasattr(costs, "iterrows"):  # A pandas frame has the truth down its index.
        costs = dict(costs.iterrows())
    if hasattr(costs, "items"):
        for (true, called), cost in _cost_entries(costs):
            cell = _position(true, classes, "costs"), _position(called, classes, "costs")
            resolved[cell] = finite_numbers(cost, "costs")
    else:
        resolved = finite_numbers(costs, "costs")
    if resolved.shape != (len(classes), len(classes)):
        raise InputError(
            f"The costs have shape {resolved.shape}, but there are {len(classes)} classes. "
            "Give a square matrix with one row per true class."
        )
    for true, row in enumerate(resolved):
        cheapest = int(row.argmin())
        if row[cheapest] < row[true]:
            raise InputError(
                f"These costs are impossible: calling a true {classes[true]!r} {classes[cheapest]!r} "
                f"costs {row[cheapest]:g}, less than the correct call ({row[true]:g}). "
                "Make every mistake cost at least as much as the correct call."
            )
    if len(classes) > 1 and (resolved == resolved[:, :1]).all():
        raise InputError("These costs make every decision equally good. Give some mistake a higher cost.")
    return resolved


def likely_positive(classes: Sequence[Any], shares: Sequence[float] | FloatArray) -> int | None:
    """Which of two classes a test would be for: as their names say, or else the rarer. None if neither tells.

    >>> likely_positive(["diabetic", "non-diabetic"], [60, 40]), likely_positive(["a", "b"], [0.7, 0.3])
    (0, 1)
    """
    names = [str(label).strip().casefold() for label in classes]
    first, second = (bool(_POSITIVE_NAME.match(name)) - bool(_NEGATIVE_NAME.match(name)) for name in names)
    if first != second:
        return int(first < second)
    return None if isclose(shares[0], shares[1]) else int(np.argmin(shares))


def posteriors(log_densities: FloatArray, priors: FloatArray) -> FloatArray:
    """Class probabilities (n, K). A row that is impossible in every class gets the priors."""
    with np.errstate(divide="ignore"):
        log_priors = np.log(priors)[:, None]
    # Classes run down the first axis here, because NumPy reduces a short last axis slowly.
    scores = np.add(log_densities.T, log_priors, order="C")
    best = scores.max(axis=0)
    impossible = np.isneginf(best)
    if impossible.any():
        scores[:, impossible], best[impossible] = log_priors, 0.0
    scores -= best
    np.exp(scores, out=scores)
    scores /= scores.sum(axis=0)
    return scores.T


def decide(probabilities: FloatArray, costs: FloatArray) -> IntArray:
    """The index of the cheapest call for each row; ties go to the first class."""
    # Savings against each class's worst call equal the probabilities exactly under 0-1 loss,
    # so rounding cannot make the decision differ from their argmax.
    savings = costs.max(axis=1, keepdims=True) - costs
    return (probabilities @ savings).argmax(axis=1)


def _cost_entries(costs: Any) -> list[tuple[tuple[Any, Any], Any]]:
    entries = []
    for key, value in costs.items():
        if hasattr(value, "items"):
            entries += [((key, called), cost) for called, cost in value.items()]
        elif isinstance(key, tuple) and len(key) == 2:
            entries.append((key, value))
        else:
            raise InputError(
                f"The cost for {key!r} does not say which call it is for. "
                "Write {true: {called: cost}} or {(true, called): cost}."
            )
    return entries


def _position(label: Any, classes: Sequence[Any], setting: str) -> int:
    position = find_class(label, list(classes))
    if position is None:
        raise InputError(f"The {setting} name {label!r}, which is not a class. {suggestion(label, classes)}")
    return position
