"""A labelled table, encoded once for every use that is made of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.limits import MAX_FEATURES, MAX_LEVELS
from hullbayes.data.cells import CellRule, Numbers
from hullbayes.data.folds import LabelledRows
from hullbayes.data.frames import Frame
from hullbayes.data.labels import Label, encode_complete, encode_labels, in_order
from hullbayes.data.matching import side_by_side
from hullbayes.data.rows import Rows
from hullbayes.data.scales import Scales
from hullbayes.data.schema import ColumnKeys, Schema, column_mask, column_positions
from hullbayes.data.subjects import find_subjects
from hullbayes.errors import InputError, require, setting


@dataclass(frozen=True, eq=False)
class Dataset(LabelledRows):
    """Encoded `rows`, with each one's position in `classes` as its entry in `labels`.

    Rows with the same code in `subjects` are repeated measurements. If the user did not declare them,
    `grouping` is a sentence that says how they were found.
    """

    schema: Schema
    rows: Rows
    labels: IntArray
    classes: tuple[Label, ...]
    subjects: IntArray | None = None
    grouping: str = ""

    @classmethod
    def of(cls, X: Any, y: Any = None, categorical: ColumnKeys = None, groups: Any = None) -> "Dataset":
        """Encode an array or a frame with its labels. A dataset is returned as it is, but for `groups`."""
        if isinstance(X, Dataset):
            return X if groups is None else X.grouped_by(groups)
        frame = Frame.of(X)
        width = frame.table.shape[1]
        require(width <= MAX_FEATURES, f"X has {width} columns; the limit is {MAX_FEATURES}. Use fewer.")
        levels, rows = _encode_columns(frame, categorical)
        values, (classes, labels) = rows.values, encode_labels(y)
        require(
            len(labels) == len(values), f"X has {len(values)} rows but y has {len(labels)}. They must match."
        )
        scales = Scales.of(values, labels, np.array([not categories for categories in levels]))
        schema = Schema(tuple(frame.source.names), levels, bool(frame.given_names), scales, frame.notation)
        dataset = cls(schema, rows, labels, classes)
        if groups is not None:
            return dataset.grouped_by(groups)
        subjects, grouping = find_subjects(values, labels, schema)
        return replace(dataset, subjects=subjects, grouping=grouping)

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def values(self) -> FloatArray:
        return self.rows.values

    @property
    def n_classes(self) -> int:  # type: ignore[override]
        return len(self.classes)

    def grouped_by(self, groups: Any) -> Self:
        """The dataset with each row's subject declared."""
        subjects = encode_complete(groups, "group")[1]
        require(len(subjects) == len(self), f"{setting('groups')} must have one entry per row.")
        return replace(self, subjects=subjects, grouping="")

    def take(self, chosen: BoolArray | IntArray) -> Self:
        """The chosen rows, with the same schema and classes."""
        subjects = None if self.subjects is None else self.subjects[chosen]
        return replace(self, rows=self.rows[chosen], labels=self.labels[chosen], subjects=subjects)

    def columns(self, chosen: Sequence[int]) -> Self:
        """The columns at the chosen positions."""
        censoring = self.rows.censoring and self.rows.censoring[:, chosen]
        rows = Rows.of(self.values.take(chosen, axis=1), censoring)
        return replace(self, schema=self.schema.columns(chosen), rows=rows)

    def without_empty_classes(self) -> Self:
        """The dataset with only the classes that have rows."""
        present, labels = np.unique(self.labels, return_inverse=True)
        return replace(self, labels=labels, classes=tuple(self.classes[label] for label in present))


def _encode_columns(frame: Frame, categorical: ColumnKeys) -> tuple[tuple[tuple[str, ...], ...], Rows]:
    """Find which of a frame's columns are categorical, and encode them all by the levels that they have."""
    names = frame.source.names
    declared = column_mask(names, categorical)
    plain, numbers = frame.plain_numbers(np.flatnonzero(~declared).tolist())
    levels: list[tuple[str, ...]] = [()] * len(names)
    if len(plain) == len(names):
        return tuple(levels), Rows.of(numbers)
    others = sorted(set(range(len(names))) - set(plain))
    block, rule = frame.block(others), CellRule(frame.source, remembered=frame.notation)
    columns = {}
    for position in others:
        name = names[position]
        if not (declared[position] or frame.holds_categories(position)) and (
            frame.typed_as.get(name) == "numbers" or rule.holds_numbers(block, position)
        ):
            columns[position] = rule.numbers(block, position)
            continue
        # A frame has nulls for its gaps, so the text NA is North America.
        categories = rule.categories(block, position, rule.gaps - {"na"} | rule.stated_gaps)
        require(
            len(categories.dictionary) <= MAX_LEVELS,
            f"Column {name!r} has {len(categories.dictionary)} categories; the limit is {MAX_LEVELS}. "
            "Leave it out if it is an identifier or free text.",
        )
        found, codes = in_order(categories)
        levels[position], columns[position] = tuple(found), Numbers(np.where(codes < 0, np.nan, codes))
    values, censoring = side_by_side(columns, (len(block), len(names)))
    values[:, plain] = numbers
    return tuple(levels), Rows.of(values, censoring)


def encode_measurements(frame: Frame, chosen: ColumnKeys = None) -> tuple[tuple[str, ...], FloatArray]:
    """The names and the (n, d) values of columns, by default all, that must hold only numbers and gaps."""
    all_names = frame.source.names
    positions = list(range(len(all_names))) if chosen is None else column_positions(all_names, chosen)
    names = tuple(all_names[position] for position in positions)
    plain, numbers = frame.plain_numbers(positions)
    if plain == positions:
        return names, numbers
    block = frame.block(positions)
    rule = CellRule(frame.source, remembered=frame.notation, takes_limits=False)
    for name, position in zip(names, positions, strict=True):
        if not rule.holds_numbers(block, position) and len(cells := rule.first_written(block, position)):
            raise InputError(
                f"Column {name!r} holds text such as {cells[0].as_py()[:60]!r}, but only numbers can be "
                f"measured. Choose the numeric columns with {setting('columns')}."
            )
    columns = {column: rule.numbers(block, position) for column, position in enumerate(positions)}
    return names, side_by_side(columns, (len(block), len(names)))[0]
