"""Checking the numbers that users give."""

from collections.abc import Sequence
from itertools import combinations
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hullbayes._support.arrays import FloatArray, finite_numbers
from hullbayes.decision import Costs, Priors, resolve_costs, resolve_priors
from hullbayes.errors import InputError, require, suggestion

MAX_COLUMNS = 100
MAX_CLASSES = 20

Classes = Sequence[Any] | None
Seed = int | np.random.Generator | None


def checked_classes(
    priors: Priors, costs: Costs, classes: Classes, *parameters: FloatArray
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The class names and the priors and costs, once the problem is known to be a real one."""
    n_classes = len(parameters[0])
    require(
        2 <= n_classes <= MAX_CLASSES,
        f"A plan takes from 2 to {MAX_CLASSES} classes, but there are {n_classes}.",
    )
    if classes is None:
        keys = list(dict(priors.items())) if priors is not None and hasattr(priors, "items") else []
        classes = keys if len(keys) == n_classes and set(keys) != set(range(n_classes)) else range(n_classes)
    names = tuple(name.item() if isinstance(name, np.generic) else name for name in classes)
    require(
        len(set(names)) == len(names) == n_classes, f"Give {n_classes} different class names, not {names}."
    )
    shares, matrix = resolve_priors(priors, names, np.ones(n_classes)), resolve_costs(costs, names)
    if not shares.all():
        raise InputError(f"Class {names[shares.argmin()]!r} has prior 0, so it never occurs. Leave it out.")
    if (free := (matrix == np.diag(matrix)[:, None]).all(axis=0)).any():
        raise InputError(
            f"With these costs, calling everything {names[free.argmax()]!r} is never worse than the correct "
            "call, so there is nothing to learn. Give that mistake a cost."
        )
    for one, other in combinations(range(n_classes), 2):
        if all(np.abs(values[one] - values[other]).max() < 1e-9 for values in parameters):
            raise InputError(
                f"Classes {names[one]!r} and {names[other]!r} are identical, so no sample of any size can "
                "tell them apart. Merge them, or find a measurement in which they differ."
            )
    return names, {"priors": shares, "costs": matrix}


def require_choice(setting: str, given: str, known: tuple[str, ...]) -> None:
    require(given in known, f"There is no {setting} {given!r} here. {suggestion(given, known)}")


def per_class(given: ArrayLike, name: str) -> FloatArray:
    numbers = finite_numbers(given, name)
    require(numbers.ndim in (1, 2) and numbers.size > 0, f"The {name} need one entry or one row per class.")
    numbers = numbers.reshape(len(numbers), -1)
    require(
        numbers.shape[1] <= MAX_COLUMNS,
        f"The {name} have {numbers.shape[1]} columns; a plan takes {MAX_COLUMNS}.",
    )
    return numbers


def as_covariances(given: ArrayLike, n_classes: int, n_columns: int) -> FloatArray:
    matrices = finite_numbers(given, "covariances")
    if n_columns == 1 and matrices.size in (1, n_classes):
        matrices = matrices.reshape(-1, 1, 1)
    shape = n_classes, n_columns, n_columns
    require(
        matrices.shape in (shape, shape[1:], (1, *shape[1:])),
        f"The covariances have shape {matrices.shape}, but the means call for {shape}: one matrix per class.",
    )
    matrices = np.broadcast_to(matrices, shape)
    for position, matrix in enumerate(matrices):
        with np.errstate(divide="ignore", invalid="ignore"):
            scaled = matrix / np.sqrt(np.diag(matrix)) / np.sqrt(np.diag(matrix))[:, None]
        require(
            np.isfinite(scaled).all()
            and np.allclose(scaled, scaled.T)
            and np.linalg.eigvalsh(scaled)[0] > 1e-10,
            f"Covariance matrix {position} is not symmetric and positive definite. "
            "Leave out any column that is constant or follows from the others.",
        )
    return (matrices + matrices.mT) / 2


def seed_from(random_state: Seed) -> int:
    """One number from which every batch's seed is derived."""
    if isinstance(random_state, Integral):
        require(int(random_state) >= 0, f"random_state must not be negative, but it is {random_state}.")
        return int(random_state)
    return int(np.random.default_rng(random_state).integers(2**63))


def is_share(number: Any) -> bool:
    """Whether this is a number strictly between 0 and 1."""
    return isinstance(number, Real) and 0 < float(number) < 1
