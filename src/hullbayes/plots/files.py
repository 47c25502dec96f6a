"""Drawing plots into a file, with no window and no global state left behind."""

import io
import warnings
from collections.abc import Callable, Sequence
from math import ceil
from pathlib import Path
from typing import Any

from hullbayes.errors import InputError, require
from hullbayes.io.atomic import AnyPath, atomic_output, check_output
from hullbayes.plots.canvas import PANEL_INCHES

Panel = Callable[..., object]

# Leaving the date out makes the same plot the same file.
_METADATA: dict[str, dict[str, None]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "hullbayes",
    "pdf.fonttype": 42,
    "text.usetex": False,
}


def check_plot_path(path: AnyPath, inputs: Sequence[AnyPath] = ()) -> str:
    """The picture format that the path names. Call it before long work, to refuse a bad path early.

    A path that is one of the `inputs` is refused too.
    """
    kind = Path(path).suffix.lower().removeprefix(".")
    if kind not in _METADATA:
        raise InputError(f"Cannot tell the picture format of {path}. End its name with .png, .svg or .pdf.")
    check_output(path, inputs, kind="picture")
    return kind


def save_plot(path: AnyPath, *panels: Panel, dpi: int = 150, per_row: int | None = None) -> None:
    """Draw the panels side by side, or `per_row` at a time, into a PNG, SVG or PDF file.

    Each is called as `panel(ax=ax)`.

    Parameters
    ----------
    path
        The file to write. Its ending gives the format.
    *panels
        Functions that each draw one panel.
    dpi
        The resolution of a PNG file, in dots per inch.
    per_row
        How many panels stand side by side.
    """
    require(len(panels) > 0, "There is nothing to draw. Give at least one panel.")
    picture = render(check_plot_path(path), *panels, dpi=dpi, per_row=per_row)
    with atomic_output(path, kind="picture") as file:
        file.write(picture)


def render(kind: str, *panels: Panel, dpi: int = 150, per_row: int | None = None) -> bytes:
    """The contents of the file that `save_plot` writes."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    width, height = PANEL_INCHES
    picture, n_columns = io.BytesIO(), min(per_row or len(panels), len(panels))
    n_rows = ceil(len(panels) / n_columns)
    with rc_context(_SETTINGS), warnings.catch_warnings():
        if kind == "svg":  # The viewer's fonts draw its text, so ours need not have every letter.
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(figsize=(width * n_columns, height * n_rows), layout="constrained")
        figure.get_layout_engine().set(wspace=0.05, w_pad=0.1, h_pad=0.1)  # type: ignore[union-attr,call-arg]
        for place, panel in enumerate(panels, 1):
            panel(ax=figure.add_subplot(n_rows, n_columns, place))
        # A long legend makes the figure taller, not the axes shorter.
        legends = [legend.get_window_extent().height for ax in figure.axes if (legend := ax.get_legend())]
        figure.set_figheight(n_rows * (height - 0.4 + max(legends, default=0) / figure.dpi))
        if any(ax.get_aspect() != "auto" for ax in figure.axes):  # The layout of a map needs a second round.
            figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.savefig(picture, format=kind, dpi=dpi, metadata=_METADATA[kind])
    return picture.getvalue()
