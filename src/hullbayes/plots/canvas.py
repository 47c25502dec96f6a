"""What all plots share: axes, colours, and labels that stay text."""

import colorsys
import re
from collections import Counter
from collections.abc import Sequence
from math import ceil
from os.path import commonprefix
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

PANEL_INCHES = (4.9, 4.3)
INK, MUTED, FAINT = "#1f2933", "#5f6b76", "#e9edf0"

# Okabe and Ito's palette without its yellow, which fades on white, and then colours far from those.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#3d3d3d", "#56b4e9"),
    *("#6a2fb5", "#8c0d33", "#8fb514", "#7a5218", "#f0288c", "#17c4b8", "#14591f", "#9191a8", "#141c78"),
)
_MARKERS = ("o", "^", "s", "D", "v", "P", "X", "*", "<", ">", "p", "d", "h")
# Steps by an irrational share of a range never return to where they were.
_HUE_STEP, _LIGHTNESS_STEP = (5**0.5 - 1) / 2, 2**0.5 - 1

_MOST_LEGEND_ENTRIES = 40
_LEGEND_CHARACTERS = 58


def colour(index: int) -> str:
    """The colour of the class at this position: the same in every plot, and no other class's."""
    if index < len(_COLOURS):
        return _COLOURS[index]
    channels = colorsys.hls_to_rgb(index * _HUE_STEP % 1, 0.3 + 0.3 * (index * _LIGHTNESS_STEP % 1), 0.7)
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def marker(index: int) -> str:
    """The marker of the class at this position."""
    return _MARKERS[index % len(_MARKERS)]


def shown(text: object, width: int = 44) -> str:
    """A user's text on one line, shortened in the middle. Draw it with `parse_math=False`.

    >>> shown("Adelie Penguin (Pygoscelis adeliae)", 21)
    'Adelie Pen…s adeliae)'
    """
    line, half = _one_line(text), (width - 1) // 2
    return line if len(line) <= width else f"{line[:half]}…{line[-half:]}"


def shortened(names: Sequence[object], width: int = 44) -> list[str]:
    """Like `shown` for each name, but those that differ stay different.

    >>> shortened(["Site north of the river bank", "Site south of the river bank", "Hill"], 13)
    ['Site n…r bank', 'Site s…r bank', 'Hill']
    >>> shortened(["Sediment from the upper bed of a river", "Sediment from the lower bed of a river"], 21)
    ['Sedime…upper bed of…', 'Sedime…lower bed of…']
    """
    lines, short = [_one_line(name) for name in names], [shown(name, width) for name in names]
    for clash in [text for text, count in Counter(short).items() if count > 1]:
        alike = [position for position, text in enumerate(short) if text == clash]
        shared = commonprefix([lines[position] for position in alike])  # noqa: RUF071
        n_kept = width // 3 - 1
        start = max(shared.rfind(" ") + 1, len(shared) - n_kept)
        if max(len(lines[position]) for position in alike) <= max(len(shared), width):
            continue
        for position in alike:
            line = f"{shared[:n_kept]}…{lines[position][start:]}"
            short[position] = line if len(line) <= width else line[: width - 1].rstrip() + "…"
    # Different names that still look the same are numbered.
    originals = list(map(str, names))
    counts = Counter(dict(zip(originals, short, strict=True)).values())
    return [
        f"{text} ({originals.index(name) + 1})" if counts[text] > 1 else text
        for name, text in zip(originals, short, strict=True)
    ]


def _one_line(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+", " ", str(text))  # SVG cannot hold these.


def prepare(ax: "Axes | None", title: str, x_label: str = "", y_label: str = "") -> "Axes":
    """Label and style the axes, making a new figure if none are given."""
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=PANEL_INCHES, layout="constrained")
    ax.set_title(title, loc="left", fontsize=11, fontweight="bold", color=INK, parse_math=False)
    ax.set_xlabel(shown(x_label, 50), color=INK, parse_math=False)
    ax.set_ylabel(shown(y_label, 41), color=INK, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=9)
    ax.ticklabel_format(useOffset=False, scilimits=(-5, 8))  # Map coordinates read best in full.
    ax.locator_params(nbins=7, steps=[1, 2, 5, 10])
    return ax


def prepare_shares(ax: "Axes | None", title: str, x_label: str, y_label: str) -> "Axes":
    """Like `prepare`, for one share against another."""
    ax = prepare(ax, title, x_label, y_label)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), axisbelow=True)
    ax.grid(color=FAINT)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:.0%}")
    return ax


def key(index: int, **style: Any) -> "Artist":
    """The legend symbol of the class at this position."""
    from matplotlib.lines import Line2D

    return Line2D([], [], **{"color": colour(index), "marker": marker(index), "linestyle": "none", **style})


def add_legend(
    ax: "Axes",
    keys: Sequence["Artist"],
    labels: Sequence[object],
    *notes: str,
    side: Literal["left", "right"] = "left",
) -> None:
    """A legend below the axes, where it hides no data, under any notes on how to read the plot."""
    from matplotlib.transforms import ScaledTranslation

    texts = shortened(labels)[:_MOST_LEGEND_ENTRIES]
    if len(labels) > len(texts):
        notes += (f"The key shows {len(texts)} of {len(labels)}.",)
    most_columns = max(1, _LEGEND_CHARACTERS // (max(map(len, texts), default=0) + 7))
    n_lines = max(1, ceil(len(texts) / most_columns))
    legend = ax.legend(
        keys[: len(texts)],
        ["-"] * len(texts),  # Matplotlib drops a label that starts with an underscore.
        title="\n".join(notes) or None,
        title_fontsize=8.5,
        fontsize=9,
        ncols=max(1, ceil(len(texts) / n_lines)),
        loc="upper right" if side == "right" else "upper left",
        bbox_to_anchor=(int(side == "right"), 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -0.52, ax.figure.dpi_scale_trans),
        alignment="left",
        frameon=False,
        borderpad=0,
        borderaxespad=0,
        columnspacing=1.2,
        handletextpad=0.4,
        handlelength=1.6,
    )
    legend.get_title().set(color=MUTED, parse_math=False)
    for entry, text in zip(legend.get_texts(), texts, strict=True):
        entry.set(text=text, color=INK, parse_math=False)


def label_categories(axis: "Axis", names: Sequence[object], width: int = 23, **style: Any) -> None:
    """Put the names at 0, 1, 2 and so on along the axis."""
    axis.set_ticks(range(len(names)), shortened(names, width), parse_math=False, **style)
