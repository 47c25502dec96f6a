"""Results to standard output, messages to standard error. Users' text is always shown as it is."""

import dataclasses
import json
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TextIO

from hullbayes.layout import aligned
from hullbayes.phrases import figure


def tell(message: str) -> None:
    """Write a message to standard error."""
    try:
        print(_printable(message), file=sys.stderr)
    except BrokenPipeError:  # Nobody is listening, but the work still has to be done.
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Silence a stream that has failed. Python flushes it on the way out, and would complain again."""
    if stream in (sys.__stdout__, sys.__stderr__):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(text: str = "") -> None:
    """Write a line of the result to standard output."""
    print(_printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], title: str | None = None) -> None:
    """Print aligned columns, never cut short. Floats get four significant digits; None and NaN a dash."""
    names, *body = [
        [_printable(" ".join(_shown(cell).splitlines())) for cell in row] for row in [header, *rows]
    ]
    if title:
        say(title)
    print(aligned(names, body))


def print_json(result: Any) -> None:
    """Print strict JSON. Dataclasses and arrays are unpacked, and NaN and infinity become null."""
    print(json.dumps(_plain(result), indent=2, allow_nan=False))


def _shown(cell: Any) -> str:
    if cell is None or cell != cell:
        return "-"
    if isinstance(cell, bool) or not isinstance(cell, Real):
        return str(cell)
    return f"{float(cell):,.0f}" if isinstance(cell, Integral) else figure(float(cell))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _printable(text: str) -> str:
    """Control characters in a table's text must not drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda control: repr(control[0])[1:-1], text)
