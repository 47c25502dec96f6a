"""Columns that say how rows stand for cases: a subject with several rows, or a row with several cases."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from math import prod
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.data.block import Block, as_text, is_stored_as_numbers, matches
from hullbayes.data.cells import NUMERIC_GAPS, CellRule
from hullbayes.data.column_names import (
    NUMBERING_WORDS,
    names_a_quantity,
    names_an_identifier,
    names_numbered_things,
    names_subjects,
    words_of,
)
from hullbayes.data.subjects import can_be_held_out, keep_their_class
from hullbayes.errors import InputError, require, setting

_FIRST_CELLS, _LONG_TABLE = 200, 20_000
#: A fraction, a limit or a negative number, which no code is.
_MEASURED = r"^ *([-+]?\d*[.,]\d*[1-9]|[<>]|-\d)"
#: Text with this many values, or with fewer rows than this for each, is not a short list of kinds.
_PLAINLY_SUBJECTS = 30
_MOST_CASES = 5_000_000
_COUNT_NAMES = {"freq", "frequency", "count", "counts", "n", "nobs", "tally"}
_MOST_FACTORS, _MOST_CELLS = 12, 100_000
#: The share of chance's changes of class within a subject, if the column's name does or does not suggest one.
_TOLERANCE_IF_NAMED, _TOLERANCE = 0.6, 0.02


class SubjectColumn(NamedTuple):
    """The column at `position` shows each row's subject. Unless it `is_code`, it may be a measurement too."""

    position: int
    subjects: IntArray
    is_code: bool


def find_subject_column(
    rule: CellRule, block: Block, positions: Iterable[int], labels: IntArray
) -> SubjectColumn | None:
    """The column that best shows repeated subjects, if any does."""

    def rank(found: SubjectColumn) -> tuple[int, ...]:
        words = words_of(rule.source.names[found.position])
        keeps_class, n_subjects = keep_their_class(found.subjects, labels), found.subjects.max()
        return found.is_code, names_subjects(words), keeps_class, names_an_identifier(words), -n_subjects

    found = filter(None, (_as_subjects(rule, block, at, labels) for at in positions))
    return max(found, key=rank, default=None)


def _as_subjects(rule: CellRule, block: Block, position: int, labels: IntArray) -> SubjectColumn | None:
    words = words_of(rule.source.names[position])
    is_named, is_numbering = names_subjects(words), bool(words and words <= NUMBERING_WORDS)
    is_identifier = is_named and (names_an_identifier(words) or names_numbered_things(words))
    is_suggested, first = is_named or is_numbering, as_text(block.columns[position][:_FIRST_CELLS])
    if not is_identifier and (names_a_quantity(words) or matches(first, _MEASURED).any()):
        return None
    if len(block) > _LONG_TABLE and _is_plainly_not_subjects(rule, block, position, labels, is_suggested):
        return None
    subjects = _codes(rule, block.columns[position], position)
    n_gaps = np.count_nonzero(subjects < 0)
    subjects[subjects < 0] = subjects.max() + 1 + np.arange(n_gaps)
    keeps_class = keep_their_class(subjects, labels, _TOLERANCE_IF_NAMED if is_identifier else _TOLERANCE)
    is_likely = is_suggested or (keeps_class and 5 * n_gaps <= len(block))
    if not (is_likely and can_be_held_out(subjects, labels)):
        return None
    sizes = np.bincount(subjects)
    usual_size = np.bincount(sizes).argmax()
    is_balanced = bool(usual_size > 1 and (sizes == usual_size).mean() >= 0.6)
    is_in_runs = bool(np.count_nonzero(np.diff(subjects)) < 1.2 * len(sizes))
    numbers = rule.rough_numbers(block, position)
    distinct, firsts = np.unique(numbers[~np.isnan(numbers)], return_index=True)
    is_text = 2 * len(distinct) < len(sizes)
    is_dense = not is_text and (np.diff(distinct) == 1).mean() >= 0.7
    is_listed = not is_text and is_in_runs and is_balanced and (np.diff(firsts) > 0).all()
    if not keeps_class:
        # Each subject may go through several classes, but numbers that restart in each class name nobody.
        n_in_class = len(labels) - len(np.unique(subjects * (labels.max() + 1) + labels))
        repeats_in_class = n_in_class > min(len(labels) / 5, (len(labels) - len(sizes)) / 2)
        is_numbered = is_named and is_dense and distinct[0] > 0 and (is_balanced or is_in_runs)
        is_code = (is_identifier or is_listed or is_numbered) and (is_balanced or repeats_in_class)
        return SubjectColumn(position, subjects, True) if is_code else None
    if is_text:  # A few large sets are more likely kinds of the class, which are asked about as a leak.
        is_code = is_named or len(sizes) >= min(_PLAINLY_SUBJECTS, len(block) / _PLAINLY_SUBJECTS)
    else:
        n_signs = sum([is_balanced, is_in_runs, is_named, distinct[0] == 1])
        is_code = is_identifier or is_listed or (is_dense and n_signs >= 2) or (is_named and is_balanced)
    # A measurement may settle the class too, but then near values share their class.
    n_changes = np.count_nonzero(np.diff(labels[~np.isnan(numbers)][firsts]))
    is_jumbled = n_changes > max(2 * labels.max(), len(sizes) / 4) and sizes.mean() >= 2
    return SubjectColumn(position, subjects, bool(is_code)) if is_code or is_jumbled else None


def _is_plainly_not_subjects(
    rule: CellRule, block: Block, position: int, labels: IntArray, is_named: bool
) -> bool:
    """Whether a long column only ever rises or, unless it `is_named`, mixes the classes from the start."""
    if not is_named:
        codes = _codes(rule, block.columns[position][:_LONG_TABLE], position)
        subjects, first_labels = codes[codes >= 0], labels[:_LONG_TABLE][codes >= 0]
        repeat = 2 * subjects.max(initial=0) < len(subjects)
        has_evidence = repeat and np.bincount(first_labels).max() < 0.99 * len(subjects)
        if has_evidence and not keep_their_class(subjects, first_labels):
            return True
    with suppress(pa.ArrowException):
        block.columns[position][:_FIRST_CELLS].cast(pa.int64())  # A long cast is slow to fail.
        return bool((np.diff(block.columns[position].cast(pa.int64()).to_numpy()) > 0).all())
    return False


def find_count_column(
    rule: CellRule, block: Block, positions: Iterable[int], factors: Sequence[int], label: int
) -> int | None:
    """The position of the counts, if this is a frequency table: one row for each combination of `factors`."""
    if len(factors) > _MOST_FACTORS or len(block) > _MOST_CELLS:
        return None
    names = rule.source.names
    codes = cache(lambda at: np.unique(_codes(rule, block.columns[at], at), return_inverse=True)[1])
    for position in sorted(positions, key=lambda at: names[at].casefold() != "freq"):
        name, others = names[position], [at for at in factors if at not in (position, label)]
        is_named = name.casefold() in _COUNT_NAMES
        if not is_named and (
            names_a_quantity(words_of(name)) or any(rule.holds_numbers(block, at) for at in others)
        ):
            continue
        counts = rule.rough_numbers(block, position)
        counts = counts[counts >= 0]
        if len(counts) < 0.8 * len(block) or (counts % 1).any() or not np.ptp(counts) or counts.max() < 2:
            continue
        crossed = [codes(at) for at in others if 2 * codes(at).max() < len(block)]
        is_all_crossed, crossed = len(crossed) == len(others), [*crossed, codes(label)]
        if len(crossed) < 2 or len(np.unique(crossed, axis=1).T) < len(block):
            continue
        filled = len(block) / prod(int(factor.max()) + 1 for factor in crossed)
        if is_named and filled >= 0.5 and (is_all_crossed or name == "Freq"):
            return position
        # The results of an experiment also fill a grid, but they seldom vary as counts do.
        is_like_counts = filled == 1 and is_all_crossed and counts.std() > 0.6 * counts.mean()
        if filled >= 0.05 if is_named else is_like_counts:
            raise InputError(
                f"{rule.source.file} has one row for each combination of its other columns, so {name!r} may "
                f"count cases. Pass {setting('count', name)} if it does, or {setting('include', [name])} "
                "if it is a measurement."
            )
    return None


def read_counts(rule: CellRule, block: Block, position: int) -> IntArray:
    """The number of cases that each row stands for."""
    counts: FloatArray = rule.numbers(block, position).values
    if (bad := ~(counts >= 0) | (counts % 1 != 0)).any():
        rule.refuse(block, position, bad, "is not a count of cases. Write a whole number, or 0 for none.")
    require(
        0 < counts.sum() <= _MOST_CASES,
        f"{rule.source.file}: {rule.source.names[position]!r} counts {counts.sum():,.0f} cases, and there "
        f"must be from 1 to {_MOST_CASES:,}. Scale the counts, or leave them out with {setting('exclude')}.",
    )
    return counts.astype(np.int64)


def _codes(rule: CellRule, cells: pa.Array, position: int) -> IntArray:
    """A code from 0 for each distinct cell of the column at this position, or -1 for a gap."""
    distinct = (cells if is_stored_as_numbers(cells) else as_text(cells)).dictionary_encode()
    spellings = pc.utf8_lower(pc.utf8_trim_whitespace(as_text(distinct.dictionary)))
    is_gap = pc.is_in(spellings, pa.array([*NUMERIC_GAPS, *rule.gap_spellings(position)]))
    codes = pc.if_else(is_gap, None, spellings).dictionary_encode().indices.take(distinct.indices)
    return codes.fill_null(-1).to_numpy().astype(np.int64)
