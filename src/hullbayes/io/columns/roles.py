"""What the user says about a table's columns, and where those columns are."""

from collections.abc import Sequence
from dataclasses import dataclass

from hullbayes._support.limits import MAX_FEATURES
from hullbayes.data.column_names import names_subjects, words_of
from hullbayes.errors import require, setting
from hullbayes.io.table import OpenTable

#: When features are named, only this many leading columns are searched for subjects, counts and summaries.
_LEADING_COLUMNS = 30


@dataclass(frozen=True)
class Selection:
    """What the user says about the columns.

    Parameters
    ----------
    features
        The columns to use. By default, every usable one.
    exclude, include
        Columns to leave out of the default choice, and to use whatever they look like.
    categorical
        Columns whose numbers are codes for categories.
    ignore_case
        Whether categories such as Aa and AA are the same.
    group
        The column that names each row's subject, or "none" if rows are independent. By default, it is found.
    count
        The column that says how many cases each row stands for. By default, it is found.
    """

    features: Sequence[str] = ()
    exclude: Sequence[str] = ()
    categorical: Sequence[str] = ()
    ignore_case: bool | None = None
    include: Sequence[str] = ()
    group: str | None = None
    count: str | None = None


class Roles:
    """The positions of the columns that the user named."""

    def __init__(
        self, table: OpenTable, selection: Selection, label: str | None, others: Sequence[str]
    ) -> None:
        self.table, self.ignore_case = table, selection.ignore_case
        self.chosen, self.included = self._positions(selection.features), self._positions(selection.include)
        self.excluded, self.categorical = map(self._positions, (selection.exclude, selection.categorical))
        self.are_independent = selection.group == "none" and table.vocabulary.find("none") is None
        self.label, self.count, self.group = (
            None if name is None else table.position(name)
            for name in (label, selection.count, None if self.are_independent else selection.group)
        )
        self.reserved = {self.label, self.count, self.group, *map(table.position, others)} - {None}
        #: The features that are not screened.
        self.named = {*self.chosen, *self.included, *self.categorical}
        require(
            self.label not in [*self.chosen, *self.included, self.count] or label is None,
            f"{label!r} is the label, so it cannot also be a feature or a count.",
        )

    def candidates(self) -> list[int]:
        """The columns that may become features."""
        unreserved = (at for at in range(len(self.table.names)) if at not in self.reserved)
        return list(dict.fromkeys([*(self.chosen or unreserved), *self.included]))

    def unclaimed(self) -> list[int]:
        """The columns that may turn out to hold subjects or counts."""
        return [at for at in range(len(self.table.names)) if at not in self.reserved and at not in self.named]

    def needed(self) -> list[int]:
        """The columns to read."""
        names, candidates = self.table.names, self.candidates()
        require(
            len(set(candidates) - set(self.excluded)) <= MAX_FEATURES,
            f"{self.table.name} offers {len(candidates):,} features, and the limit is {MAX_FEATURES:,}. "
            f"Choose some with {setting('features')}, or reduce them first.",
        )
        used = {*candidates, *self.named, *self.reserved, *self.excluded, *range(_LEADING_COLUMNS)}
        return [at for at, name in enumerate(names) if at in used or _may_name_subjects(name)]

    def _positions(self, names: Sequence[str]) -> list[int]:
        """Where the named columns are. A name that is not a column may be a list with commas."""
        known = self.table.vocabulary
        lists = [[name] if known.find(name) is not None else name.split(",") for name in names]
        return [self.table.position(name) for parts in lists for name in parts]


def _may_name_subjects(name: str) -> bool:
    return not any(map(str.isdigit, name)) and names_subjects(words_of(name))
