"""The error that hullbayes raises for bad input."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class InputError(ValueError):
    """Bad input. The message says what was found, where, and what to change."""


def suggestion(name: object, known: Iterable[object]) -> str:
    """A sentence that offers the nearest known name, or lists the names when none is near."""
    names = {str(candidate).casefold(): str(candidate) for candidate in known}
    if near := get_close_matches(str(name).casefold(), names, n=1):
        return f"Did you mean {names[near[0]]!r}?"
    shown = ", ".join(map(repr, list(names.values())[:20]))
    return f"Choose from {shown}{', ...' if len(names) > 20 else '.'}"


def require(condition: Any, problem: str) -> None:
    """Raise `InputError(problem)` unless the condition holds, for every element if it is an array."""
    if not (condition.all() if hasattr(condition, "all") else condition):
        raise InputError(problem)
