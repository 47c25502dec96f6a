"""Columns that give the label away in the table, as they would not for a new row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.phrases import counted
from hullbayes._support.seeds import private_rng
from hullbayes.data.column_names import names_a_quantity, words_of
from hullbayes.data.spelling import loose
from hullbayes.errors import InputError, setting

_ANSWER = re.compile(r"predicted|p_.+|(\w+_)?typicality(_.+)?|verdict|missing|drivers|unusual|gap_evidence")
_ANSWERS_TO_ANY_QUESTION = {"yes", "no", "y", "n", "true", "false"}
_WIDER_GROUPS = {"genus", "subfamily", "family", "order", "phylum", "clade", "class", "group", "category"}
_WIDER_GROUPS |= {"region", "province", "state", "country", "continent", "pop", "population"}
#: A column is not suspected unless guessing would have got this many more rows wrong.
_FEWEST_GUESSED_WRONG = 10
#: The share of those rows that may be slips in a copy of the label.
_SLIPS = 0.02
_FIRST_ROWS = 2000


def own_answers(names: Sequence[str], classes: Sequence[str]) -> set[int]:
    """The positions of the columns that `predict` added to a table, under any prefix.

    >>> sorted(own_answers(["p_value", "new_predicted", "new_p_a", "new_typicality", "missing"], ["a", "b"]))
    [1, 2, 3]
    """
    names = [name.casefold() for name in names]
    probabilities = {f"p_{label.casefold()}" for label in classes}
    found = {at for at, name in enumerate(names) if name in probabilities}
    found = found if len(found) == len(classes) else set()
    for first, name in enumerate(names):
        if anchor := re.fullmatch("(.*?)(predicted|typicality)", name):
            later = {
                at: other for at, other in enumerate(names[first:], first) if other.startswith(anchor[1])
            }
            answers = {at for at, other in later.items() if _ANSWER.fullmatch(other.removeprefix(anchor[1]))}
            found |= answers if len(answers) > 1 or name == "typicality" else set()
    return found


@dataclass(frozen=True, eq=False)
class Leaks:
    """Examines columns beside the `labels` of a `file`, which are positions in `classes`.

    An objection is the reason for leaving a column out. Where the table cannot tell a leak from a good
    measurement, it is an error that asks.
    """

    file: str
    labels: IntArray
    classes: Sequence[str]

    def objection_to_numbers(self, name: str, values: FloatArray) -> str | None:
        """For a numeric column, with NaN for a gap."""
        observed = ~np.isnan(values)
        first = values[:_FIRST_ROWS][observed[:_FIRST_ROWS]]
        if len(np.unique(first)) <= 2 * len(self.classes) + 2:
            distinct, codes = np.unique(values[observed], return_inverse=True)
            if len(distinct) <= 2 * len(self.classes) + 2:
                return self._copy(name, self._crossed(codes, observed))
        if not ((first % 1).any() or names_a_quantity(words_of(name))):
            self._ask_if_serial(name, values[observed], self.labels[observed])
        return None

    def objection_to_categories(self, name: str, codes: IntArray, levels: Sequence[str]) -> str | None:
        """For a text column, whose `codes` are positions in `levels`, or -1 for a gap."""
        crossed = self._crossed(codes[codes >= 0], codes >= 0)
        in_class, n_rows = crossed.sum(axis=0), crossed.sum()
        only = in_class.argmax()
        elsewhere_by_chance = n_rows * (1 - self._counts[only] / len(codes))
        if (
            elsewhere_by_chance >= _FEWEST_GUESSED_WRONG
            and n_rows - in_class[only] <= _SLIPS * elsewhere_by_chance
        ):
            return f"it is filled in only for the class {self.classes[only]!r}, so its gaps leak the label"
        if reason := self._copy(name, crossed):
            return reason
        # Without such a name, a value that a whole class shares may be a character that tells it apart.
        if words_of(name) & _WIDER_GROUPS and crossed.max(axis=0).sum() == n_rows > len(self.classes):
            return "it is a wider grouping of the classes"
        guessed_wrong = (n_rows - in_class.max()) * (1 - len(levels) / n_rows)
        if guessed_wrong < _FEWEST_GUESSED_WRONG:
            return None
        if n_rows - crossed.max(axis=1).sum() <= 1:
            self._ask(name, "has values that each belong to one class, so it may restate the label")
        spelt = {loose(label): at for at, label in enumerate(self.classes)}
        n_same = sum(crossed[at, spelt[key]] for at, key in enumerate(map(loose, levels)) if key in spelt)
        if n_rows - n_same <= 0.2 * guessed_wrong and not spelt.keys() <= _ANSWERS_TO_ANY_QUESTION:
            self._ask(name, f"equals the label in {n_same:,} of {n_rows:,} rows, so it may be a copy")
        return None

    @cached_property
    def _counts(self) -> IntArray:
        return np.bincount(self.labels, minlength=len(self.classes))

    def _crossed(self, codes: IntArray, observed: BoolArray) -> IntArray:
        """The number of rows with each value and class."""
        width = len(self.classes)
        cells = codes * width + self.labels[observed]
        return np.bincount(cells, minlength=(codes.max(initial=0) + 1) * width).reshape(-1, width)

    def _copy(self, name: str, crossed: IntArray) -> str | None:
        """Whether each class has a value of its own, but for slips."""
        n_rows, in_class = crossed.sum(), crossed.sum(axis=0)
        guessed_wrong, usual = n_rows - in_class.max(), crossed.argmax(axis=0)[in_class > 0]
        n_slips = n_rows - crossed.max(axis=0).sum()
        is_copy = len(set(usual)) == len(usual) and n_slips <= max(1, _SLIPS * guessed_wrong)
        if guessed_wrong < _FEWEST_GUESSED_WRONG or not is_copy:
            return None
        if crossed.max(axis=1).sum() < n_rows:
            self._ask(name, f"follows the label in all but {counted(n_slips, 'row')}, so it may be a copy")
        return "it restates the label"

    def _ask_if_serial(self, name: str, values: FloatArray, labels: IntArray) -> None:
        """Numbers that were handed out class by class sort the classes into blocks."""
        steps = np.diff(values)
        is_in_order = max((steps > 0).sum(), (steps < 0).sum()) >= 0.9 * np.count_nonzero(steps)
        if len(values) < 2 * _FEWEST_GUESSED_WRONG or not (is_in_order or _all_differ(values[:_FIRST_ROWS])):
            return
        counts = np.bincount(labels)
        fewest, by_chance = np.count_nonzero(counts) - 1, len(labels) - (counts**2).sum() / len(labels)
        n_changes = np.count_nonzero(np.diff(labels[np.lexsort([private_rng().random(len(values)), values])]))
        if by_chance - fewest < _FEWEST_GUESSED_WRONG - 1:
            return
        if is_in_order and n_changes - fewest <= 0.2 * (by_chance - fewest):
            self._ask(
                name,
                "runs in order from class to class, as a serial number or the label's source would",
                may_be_subject=not _all_differ(values),
            )
        if n_changes == fewest and _all_differ(values):
            self._ask(name, "never repeats and gives each class its own block, as a serial number would")

    def _ask(self, name: str, doubt: str, may_be_subject: bool = False) -> NoReturn:
        as_subject = f"{setting('group', name)} if it names subjects, " if may_be_subject else ""
        raise InputError(
            f"{self.file}: the column {name!r} {doubt}. Pass {setting('exclude', [name])} to leave it out, "
            f"{as_subject}or {setting('include', [name])} if it is known for a new row before its class is."
        )


def _all_differ(values: FloatArray) -> bool:
    return len(np.unique(values)) == len(values)
