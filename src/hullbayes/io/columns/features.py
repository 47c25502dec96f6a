"""Making each column of a table a feature, or giving the reason for leaving it out."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.phrases import counted, listed
from hullbayes.data.block import Block, as_mask, as_text, codes_of
from hullbayes.data.cells import CellRule
from hullbayes.data.rows import Censoring
from hullbayes.errors import InputError, setting
from hullbayes.io.columns import screening
from hullbayes.io.columns.categories import Categories
from hullbayes.io.columns.leaks import Leaks

#: What the user asked a column to be. Only one that nobody asked for is screened.
Kind = Literal["screened", "any", "categories"]

_MOST_NAMES_SHOWN = 5


@dataclass(eq=False)
class Features:
    """The features of a `block` so far. Without `leaks`, its rows are not to be classified."""

    rule: CellRule
    block: Block
    labels: IntArray
    categories: Categories
    leaks: Leaks | None
    numeric_only: bool
    columns: dict[str, pa.Array] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    #: The names of the features that hold categories.
    texts: list[str] = field(default_factory=list)
    _censored: dict[str, int] = field(default_factory=dict)

    def add(self, position: int, objection: str | None, kind: Kind) -> None:
        """Type a column, unless there is an objection to it. Only a column that would be used is an error."""
        name = self.rule.source.names[position] or f"column {position + 1}"
        feature = objection or self._feature(position, name, kind)
        if isinstance(feature, str):
            self.left_out[name] = feature
        else:
            self.columns[name] = feature

    def table(self) -> pa.Table:
        """The features, of which there must be one."""
        if not self.columns:
            reasons = "".join(f" {name!r}: {reason}." for name, reason in self.left_out.items())
            raise InputError(
                f"{self.rule.source.file} has no column to use as a feature.{reasons} "
                f"Name some with {setting('features')}."
            )
        return pa.table(self.columns)

    def notes(self) -> list[str]:
        """A sentence on the cells that were read as limits, if any were."""
        cells = counted(sum(self._censored.values()), "cell")
        names = listed(self._censored, _MOST_NAMES_SHOWN)
        return [f"Read {cells} of {names} as beyond a limit, and not as gaps."] if self._censored else []

    def _feature(self, position: int, name: str, kind: Kind) -> pa.Array | str:
        rule, block, is_screened = self.rule, self.block, kind == "screened"
        first = rule.first_written(block, position)
        if is_screened and (reason := screening.objection_on_sight(rule.source.names[position], first)):
            return reason
        if not is_screened and not len(first) and rule.categories(block, position).null_count == len(block):
            raise InputError(f"{rule.source.file}: the column {name!r} is empty, so it cannot be a feature.")
        must_be_numbers = kind == "any" and self.numeric_only
        if must_be_numbers or (kind != "categories" and rule.holds_numbers(block, position, first)):
            return self._numbers(position, name, is_screened, must_be_numbers)
        return self._categories(position, name, kind)

    def _numbers(self, position: int, name: str, is_screened: bool, must_be_numbers: bool) -> pa.Array | str:
        rule, block = self.rule, self.block
        try:
            values, censoring = rule.numbers(block, position)
        except InputError as error:
            if must_be_numbers:
                raise
            n_written = len(rule.written(block, position).drop_null())
            readable = rule.rough_numbers(block, position)
            reason = is_screened and screening.objection_to_mixed(name, readable, n_written, self.labels)
            if reason:
                return reason
            raise InputError(f"{error}\nFor a column that is not numeric, use {_other_uses(name)}.") from None
        if censoring:  # Only a measurement has limits.
            self._censored[name] = int(np.count_nonzero(censoring.sides))
        elif is_screened and (
            reason := screening.objection_to_numbers(name, values, self.labels)
            or (self.leaks.objection_to_numbers(name, values) if self.leaks else None)
        ):
            return reason
        # Zero is a place like any other on a map.
        rule.refuse_gap_code(block, position, values, known=np.empty(0), zero_is_real=self.leaks is None)
        return _as_feature(values, censoring)

    def _categories(self, position: int, name: str, kind: Kind) -> pa.Array | str:
        rule, block = self.rule, self.block
        try:
            categories, error = rule.categories(block, position), None
        except InputError as refusal:
            categories, error = rule.written(block, position).dictionary_encode(), refusal
        if kind != "categories" and screening.are_numbers_with_a_unit(categories.dictionary):
            problem = f"is not a number. Remove the unit from the column, or use {_other_uses(name)}."
            rule.refuse(block, position, as_mask(categories.is_valid()), problem)
        if kind == "screened" and (
            reason := screening.objection_to_categories(name, categories, self.labels)
        ):
            return reason
        if self.numeric_only:
            return "it is not numeric"
        if error:
            raise error
        if kind == "screened" and self.leaks:
            codes = codes_of(categories)
            if reason := self.leaks.objection_to_categories(name, codes, categories.dictionary.to_pylist()):
                return reason
        self.texts.append(name)
        return self.categories.tidied(block, position, categories).dictionary_decode()


def _other_uses(name: str) -> str:
    return f"{setting('categorical', [name])} or {setting('exclude', [name])}"


def _as_feature(values: FloatArray, censoring: Censoring | None) -> pa.Array:
    numbers = pa.array(values, mask=np.isnan(values))
    if censoring is None:
        return numbers
    limits = as_text(pa.array(censoring.limits, mask=np.isnan(censoring.limits))).fill_null("LOD")
    signs = pc.if_else(censoring.sides > 0, ">", "<")
    return pc.if_else(censoring.sides != 0, pc.binary_join_element_wise(signs, limits, ""), as_text(numbers))
