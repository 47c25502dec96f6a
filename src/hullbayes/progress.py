"""A progress bar for long work."""

import sys
from collections.abc import Iterable
from typing import TypeVar

Step = TypeVar("Step")


def with_progress(steps: Iterable[Step], description: str, total: int | None = None) -> Iterable[Step]:
    """Pass the steps through, showing a bar on standard error when that is a terminal."""
    if not sys.stderr.isatty():
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, description, total=total, console=Console(stderr=True), transient=True)
