"""The closed table of things that a model file may hold.

A storable is a frozen dataclass. Its fields are the saved state; whatever can be derived from them
(factorisations, facets, indices) is a cached property and is never read from a file.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from hullbayes.errors import InputError

Kind = TypeVar("Kind", bound=type)

KINDS: dict[str, type] = {}


def register(kind: str) -> Callable[[Kind], Kind]:
    """Class decorator that lets a frozen dataclass be saved and loaded under the name `kind`.

    Fields may hold None, bools, numbers, text, NumPy arrays of numbers or bools, hulls, other
    registered dataclasses, and tuples of these. `__post_init__` should check them, because it also
    runs on whatever a file contains.

    Parameters
    ----------
    kind
        The name that model files give the class. Begin it with your own package's name.

    Returns
    -------
    Callable
        The decorator.
    """

    def add(cls: Kind) -> Kind:
        holder = KINDS.get(kind, cls)
        if (holder.__module__, holder.__qualname__) != (cls.__module__, cls.__qualname__):
            raise InputError(f"The name {kind!r} already belongs to {holder.__qualname__}. Choose another.")
        KINDS[kind] = cls
        return cls

    return add


def require_shapes(owner: object, **shapes: str) -> dict[str, int]:
    """Check that the named fields are finite arrays whose axes agree, and return the axes' lengths.

    >>> from types import SimpleNamespace
    >>> fitted = SimpleNamespace(means=np.zeros((3, 2)), weights=np.ones(3))
    >>> require_shapes(fitted, means="classes columns", weights="classes")
    {'classes': 3, 'columns': 2}
    """
    lengths: dict[str, int] = {}
    for name, shape in shapes.items():
        array, axes = getattr(owner, name), shape.split()
        if not (
            isinstance(array, np.ndarray)
            and array.ndim == len(axes)
            and all(lengths.setdefault(axis, n) == n for axis, n in zip(axes, array.shape, strict=True))
            and np.isfinite(array).all()
        ):
            raise InputError(f"{type(owner).__name__}.{name} must be a finite array of ({', '.join(axes)}).")
    return lengths
