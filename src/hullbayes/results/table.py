"""A table of typed cells."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

from rich.cells import cell_len

from hullbayes._support.phrases import counted
from hullbayes.results.cells import Estimate, Interval, is_figure, printable, shown

if TYPE_CHECKING:
    import pandas as pd


class Table(NamedTuple):
    """Rows of cells under a `title` and a `header`. Figures stay numbers until the table is written.

    Examples
    --------
    >>> print(Table("Classes", ["class", "rows"], [["ill", 7], ["healthy", 1200]]))
    Classes
    class     rows
    -------  -----
    ill          7
    healthy  1,200
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    @classmethod
    def of_columns(cls, title: str, columns: Mapping[str, Sequence[Any] | None]) -> "Table":
        """A table from its columns by heading. Those that are None are left out."""
        present = {heading: cells for heading, cells in columns.items() if cells is not None}
        return cls(title, list(present), [list(row) for row in zip(*present.values(), strict=True)])

    @property
    def numeric(self) -> list[bool]:
        """Which columns hold figures, and so belong on the right."""
        return [any(is_figure(row[column]) for row in self.rows) for column in range(len(self.header))]

    def to_frame(self) -> "pd.DataFrame":
        """The table in pandas. A standard error or an interval adds columns such as `error_se`.

        Returns
        -------
        pandas.DataFrame
        """
        import pandas as pd  # Slow to import, and printing never needs it.

        columns = []
        for position, heading in enumerate(self.header):
            cells = [row[position] for row in self.rows]
            compound = next((cell for cell in cells if isinstance(cell, Estimate | Interval)), None)
            columns.append((heading, [getattr(cell, "value", cell) for cell in cells]))
            for part in fields(compound)[1:] if compound else ():
                columns.append((f"{heading}_{part.name}", [getattr(cell, part.name, None) for cell in cells]))
        frame = pd.DataFrame(dict(enumerate(cells for _, cells in columns)))
        return frame.set_axis([heading for heading, _ in columns], axis="columns")

    def to_text(self, most_rows: int | None = None) -> str:
        """The table in aligned columns, for a terminal."""
        lines = [
            [printable(" ".join(shown(cell).splitlines())) for cell in row]
            for row in [self.header, *self.rows[:most_rows]]
        ]
        widths, numeric = [max(map(cell_len, column)) for column in zip(*lines, strict=True)], self.numeric
        lines.insert(1, ["-" * width for width in widths])
        aligned = ["  ".join(map(_padded, line, widths, numeric)).rstrip() for line in lines]
        return "\n".join([printable(self.title)] * bool(self.title) + aligned + self._rest(most_rows))

    def to_html(self, most_rows: int | None = None) -> str:
        """The table as an HTML element, in which users' text stays text."""
        styles = [f' style="text-align: {"right" if right else "left"}"' for right in self.numeric]

        def line(tag: str, row: Sequence[Any]) -> str:
            cells = (f"<{tag}{s}>{escape(shown(cell))}</{tag}>" for cell, s in zip(row, styles, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        body = "".join(line("td", row) for row in self.rows[:most_rows])
        return (
            f"<table><caption>{escape(self.title)}</caption><thead>{line('th', self.header)}</thead>"
            f"<tbody>{body}</tbody></table>{''.join(f'<p>{rest}</p>' for rest in self._rest(most_rows))}"
        )

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return self.to_html()

    def _rest(self, most_rows: int | None) -> list[str]:
        n_hidden = len(self.rows) - len(self.rows[:most_rows])
        return [f"... and {counted(n_hidden, 'more row')}"] if n_hidden else []


def _padded(text: str, width: int, on_the_right: bool) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if on_the_right else text + padding
