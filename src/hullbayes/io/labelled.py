"""From a table to the features and labels that a model learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.phrases import counted, listed
from hullbayes.data.block import Block, as_mask, as_strings, codes_of
from hullbayes.data.cells import CellRule, stated_number
from hullbayes.data.dataset import Dataset
from hullbayes.data.frames import remembering
from hullbayes.data.labels import in_order, type_of_written, typed
from hullbayes.data.problems import Problems
from hullbayes.data.subjects import described
from hullbayes.errors import InputError, setting
from hullbayes.io.columns import repeats
from hullbayes.io.columns.categories import Categories, rows_left_out
from hullbayes.io.columns.features import Features, Kind
from hullbayes.io.columns.leaks import Leaks, own_answers
from hullbayes.io.columns.roles import Roles, Selection
from hullbayes.io.non_records import NonRecords
from hullbayes.io.reader import open_table
from hullbayes.io.table import Conventions, OpenTable

#: From a table's column names to its default features, and the columns that are wanted as written.
ByHeader = Callable[[Sequence[str]], tuple[Sequence[str], Sequence[str]]]

_IDENTIFIER = "an identifier"


@dataclass(frozen=True, eq=False)
class LabelledData:
    """The labelled rows of a table, with a row for each case if it was a table of frequencies.

    Attributes
    ----------
    source, label
        The names of the file and of the label's column.
    features
        An Arrow table of numbers and text, with null for a gap. A numeric column is text if it has cells
        such as <0.05.
    categorical
        The names of the features that hold categories.
    labels, row_numbers
        Each row's class as text, and its row in the file.
    extra, written
        The other columns that were asked for: as tidied text with "" for a gap, and as they were written.
    left_out
        The reason for each unused column.
    notes
        Sentences for the user about what was done to the rows.
    subjects, grouping
        A code for each row's subject, if a column names them or rows are known to be independent, and a
        sentence on how they were found.
    """

    source: str
    label: str | None
    features: pa.Table
    labels: NDArray[np.object_]
    row_numbers: IntArray
    extra: dict[str, NDArray[np.object_]]
    left_out: dict[str, str]
    notes: list[str]
    categorical: list[str]
    written: dict[str, pa.Array] = field(default_factory=dict)
    subjects: IntArray | None = None
    grouping: str = ""

    @property
    def names(self) -> list[str]:
        """The names of the features."""
        return self.features.column_names

    @cached_property
    def dataset(self) -> Dataset:
        """What to fit on: the rows with their labels and subjects. Whole-number labels become numbers."""
        dataset = Dataset.of(self.features, self.labels, groups=self.subjects)
        if self.subjects is not None:
            subjects = dataset.subjects if dataset.n_subjects < len(dataset) else None
            dataset = replace(dataset, subjects=subjects, grouping=self.grouping)
        label_type = type_of_written(self.classes)
        order = typed(dataset.classes, label_type).argsort()
        return replace(
            dataset,
            schema=replace(dataset.schema, label_type=label_type),
            labels=order.argsort()[dataset.labels],
            classes=tuple(dataset.classes[position] for position in order),
        )

    @cached_property
    def classes(self) -> list[str]:
        """The distinct labels as text, in alphabetical order."""
        return sorted(set(self.labels))

    @cached_property
    def values(self) -> FloatArray:
        """The features as an (n, d) array with NaN for a gap, when all of them are numeric."""
        return np.column_stack([column.to_numpy() for column in self.features.columns])


def read_labelled(
    path: Path | str,
    label: str | None,
    selection: Selection | None = None,
    conventions: Conventions | None = None,
    *,
    numeric_only: bool = False,
    extra: Sequence[str] = (),
    by_header: ByHeader | None = None,
) -> LabelledData:
    """Read a table as the commands do.

    Parameters
    ----------
    path
        The table's file, or "-" for standard input.
    label
        The column of classes. Without one, every row is in the class "all".
    selection, conventions
        What is known of the columns, and of how the file is written.
    numeric_only
        Whether to leave out text columns, and refuse cells such as <0.05.
    extra
        Columns that come back as text and are not features.
    by_header
        For rows that are to be measured and not classified, so that nothing can leak: a function from the
        column names to the default features, and to the columns wanted in `written`.

    Returns
    -------
    LabelledData
        The features and labels, with the reason for each column or row that was left out.

    Examples
    --------
    >>> from hullbayes.datasets import penguins_path
    >>> data = read_labelled(penguins_path(), "species", numeric_only=True)
    >>> data.values.shape, data.left_out["year"]
    ((344, 4), 'a date or time')
    """
    selection, conventions = selection or Selection(), conventions or Conventions()
    named = [label, *selection.features, *selection.include, *extra, selection.group, selection.count]
    used = list(filter(None, named)) if selection.features else None
    with open_table(path, conventions, [label] if label else selection.features, used) as table:
        features, as_written = by_header(table.names) if by_header else ((), ())
        selection = replace(selection, features=selection.features or tuple(features))
        roles = Roles(table, selection, label, [*extra, *as_written])
        for name, _ in filter(None, map(stated_number, [*conventions.missing, *conventions.not_missing])):
            if name:
                table.position(name)  # A misspelt name would leave its code among the measurements.
        table, block = _read_columns(table, roles.needed())
    roles = Roles(table, selection, label, [*extra, *as_written])  # The positions have changed.
    return _Reading(table, conventions, roles, numeric_only, by_header is None).read(block, extra, as_written)


def _read_columns(table: OpenTable, positions: list[int]) -> tuple[OpenTable, Block]:
    """The table as if it had only these columns, and its rows. The other cells are never kept."""
    if len(positions) == len(table.names):
        return table, table.read_all()
    # A column may be a view of its whole block, which a copy lets go of.
    blocks = (
        Block([pa.concat_arrays([block.columns[at]]) for at in positions], block.row_numbers)
        for block in table.blocks
    )
    narrow = replace(table, header=[table.header[at] for at in positions], blocks=blocks)
    block = narrow.read_all()
    marks = {  # A format marks its columns as it reads them.
        name: {new for new, old in enumerate(positions) if old in getattr(table, name)}
        for name in ("stored_decimals", "uncalculated", "identifiers")
    }
    return replace(narrow, **marks), block  # type: ignore[arg-type]


class _Reading:
    """One table on its way to becoming `LabelledData`."""

    def __init__(
        self, table: OpenTable, conventions: Conventions, roles: Roles, numeric_only: bool, to_classify: bool
    ) -> None:
        self.table, self.roles, self.notation = table, roles, conventions.notation
        self.numeric_only, self.to_classify = numeric_only, to_classify and roles.label is not None
        self.rule = CellRule(table.source, self.notation, takes_limits=not numeric_only)
        self.notes: list[str] = []
        self.problems = Problems()
        self.categories = Categories(self.rule, roles.ignore_case, self.notes, self.problems)
        #: The reason for each column that is left out whatever its cells hold.
        self.set_aside = dict.fromkeys(table.identifiers - roles.named, _IDENTIFIER)

    def read(self, block: Block, extra: Sequence[str], as_written: Sequence[str]) -> LabelledData:
        table, roles = self.table, self.roles
        block, labels = self._labelled_records(block)
        if self.to_classify:
            answers = own_answers(table.names, labels.dictionary.to_pylist()) - roles.named
            self.set_aside |= dict.fromkeys(answers, "an earlier prediction")
        cases, subjects, grouping = None, None, ""
        with self.problems.gathered():
            cases = self._cases(block)
        if cases is not None:
            block = Block([column.take(cases) for column in block.columns], block.row_numbers[cases])
            labels = labels.take(cases).dictionary_decode().dictionary_encode()
        codes, classes = codes_of(labels), labels.dictionary.to_pylist()
        with self.problems.gathered():
            subjects, grouping = self._subjects(block, codes, roles.are_independent or cases is not None)
        self.set_aside |= dict.fromkeys(roles.excluded, "excluded")
        leaks = Leaks(table.name, codes, classes) if self.to_classify else None
        features = Features(self.rule, block, codes, self.categories, leaks, self.numeric_only)
        for position in roles.candidates():
            with self.problems.gathered():
                features.add(position, self.set_aside.get(position), self._kind(position))
        self.problems.refuse_any()
        data = LabelledData(
            source=table.name,
            label=None if roles.label is None else table.names[roles.label],
            features=remembering(features.table(), self.notation, features.texts),
            labels=as_strings(labels),
            row_numbers=block.row_numbers,
            extra={name: as_strings(self.rule.categories(block, table.position(name))) for name in extra},
            left_out=features.left_out,
            notes=self.notes,
            categorical=features.texts,
            written={table.names[at]: block.columns[at] for at in map(table.position, as_written)},
            subjects=subjects,
            grouping=grouping,
        )
        self.notes += features.notes()
        is_measured = self._in_measured_classes(data, codes, classes)
        return data if is_measured.all() else _taken(data, np.flatnonzero(is_measured))

    def _labelled_records(self, block: Block) -> tuple[Block, pa.DictionaryArray]:
        non_records = NonRecords(self.table.source, [self.notation], label=self.roles.label)
        block = non_records.dropped_from(block)
        self.notes += non_records.notes()
        if self.roles.label is None:
            return block, pa.DictionaryArray.from_arrays(np.zeros(len(block), np.int32), ["all"])
        block, labels = self.categories.labelled_rows(block, self.roles.label)
        if self.to_classify:
            self.categories.ask_about_slips(block, self.roles.label, labels)
        return block, labels

    def _kind(self, position: int) -> Kind:
        if position in self.roles.categorical and not (self.roles.chosen and self.numeric_only):
            return "categories"
        return "any" if position in self.roles.named else "screened"

    def _cases(self, block: Block) -> IntArray | None:
        """The row of each case, if this is a table of frequencies."""
        roles, position = self.roles, self.roles.count
        if position is None and self.to_classify and roles.label is not None:
            factors = [at for at in range(len(block.columns)) if at not in self.set_aside]
            spare = [at for at in roles.unclaimed() if at in factors and at not in roles.excluded]
            position = repeats.find_count_column(self.rule, block, spare, factors, roles.label)
        if position is None:
            return None
        self.set_aside[position] = "it counts the cases in each row"
        counts = repeats.read_counts(self.rule, block, position)
        self.notes.append(
            f"Counted each of the table's {counted(len(block), 'row')} as often as "
            f"{self.table.names[position]!r} says."
        )
        return np.arange(len(block)).repeat(counts)

    def _subjects(self, block: Block, labels: IntArray, are_independent: bool) -> tuple[IntArray | None, str]:
        """Each row's subject, if a column names it, and a sentence on one that was not declared."""
        roles = self.roles
        if roles.group is not None:
            subjects = self.rule.categories(block, roles.group)
            if subjects.null_count:
                raise InputError(
                    f"{self.table.name}, row {block.row_numbers[as_mask(subjects.is_null())][0]}: "
                    f"{self.table.names[roles.group]!r} is empty. "
                    f"Give every row its subject, or leave {setting('group')} out."
                )
            return in_order(subjects)[1], ""
        if are_independent or not self.to_classify:
            return np.arange(len(block)) if are_independent else None, ""
        spare = [at for at in roles.unclaimed() if self.set_aside.get(at, _IDENTIFIER) == _IDENTIFIER]
        if (found := repeats.find_subject_column(self.rule, block, spare, labels)) is None:
            return None, ""
        if found.is_code:
            self.set_aside[found.position] = f"{_IDENTIFIER} of subjects"
        return found.subjects, described(self.table.names[found.position], found.subjects)

    def _in_measured_classes(self, data: LabelledData, labels: IntArray, classes: list[str]) -> BoolArray:
        """Which rows are in a class that has a measurement. One with none would accept any row as typical."""
        is_measured = np.zeros(len(classes), bool)
        for column in data.features.columns:
            is_measured[labels[as_mask(column.combine_chunks().is_valid())]] = True
            if is_measured.all():
                return is_measured[labels]
        names = listed((repr(classes[at][:40]) for at in np.flatnonzero(~is_measured)), most=5)
        which = f"of {names}, for which nothing was measured"
        self.notes.append(rows_left_out(data.row_numbers[~is_measured[labels]], which))
        return is_measured[labels]


def _taken(data: LabelledData, rows: IntArray) -> LabelledData:
    """The data at these positions."""
    return replace(
        data,
        features=data.features.take(rows),
        labels=data.labels[rows],
        row_numbers=data.row_numbers[rows],
        extra={name: cells[rows] for name, cells in data.extra.items()},
        written={name: cells.take(rows) for name, cells in data.written.items()},
        subjects=None if data.subjects is None else data.subjects[rows],
    )
