"""Noticing that several rows are one subject: copies, near copies, or rows with the same identifier.

A row predicts its twin perfectly, so a model that held out one without the other would learn to trust its
memory, and would be judged too kindly.
"""

from collections.abc import Iterator

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.seeds import private_rng
from hullbayes.data.column_names import names_subjects, words_of
from hullbayes.data.near_copies import near_copies
from hullbayes.data.schema import Schema

_LEAST_COPIED_SHARE = 0.05
# Correlated columns coincide more often than independent ones, so chance is given this much room.
_MARGIN = 5
_CHUNK_ROWS, _FIRST_COLUMNS = 10_000, 5
_FEWEST_SUBJECTS, _FEWEST_SUBJECTS_IN_A_CLASS = 8, 3
#: The share of chance's disagreements that remains when a subject nearly always keeps its class.
_MOST_DISAGREEMENT = 0.1
_FEWEST_CHANCE_DISAGREEMENTS = 5


def find_subjects(values: FloatArray, labels: IntArray, schema: Schema) -> tuple[IntArray | None, str]:
    """A code for each row's subject, or None if rows are independent, and a sentence on how they show."""
    for name, subjects in _named_subjects(values, schema):
        if keep_their_class(subjects, labels) and can_be_held_out(subjects, labels):
            return subjects, described(name, subjects)
    copies = copied_rows(values, labels)
    firsts = slice(None) if copies is None else np.unique(copies, return_index=True)[1]
    near = near_copies(values[firsts], labels[firsts], np.flatnonzero(np.equal(schema.n_levels, 0)))
    if near is not None:
        subjects, kind = near if copies is None else near[copies], "near"
    elif copies is not None:
        subjects, kind = copies, "exact"
    else:
        return None, ""
    return subjects, f"Many rows are {kind} copies of each other, {_counted(subjects)}"


def described(name: str, subjects: IntArray) -> str:
    """A sentence on the subjects that a column names."""
    return f"The values of {name!r} repeat, {_counted(subjects)}"


def _counted(subjects: IntArray) -> str:
    return f"so the {len(subjects):,} rows count as {subjects.max() + 1:,} subjects."


def as_subjects(codes: FloatArray) -> IntArray:
    """Subjects numbered from 0. A row whose code is NaN is a subject of its own."""
    return np.unique(codes, return_inverse=True, equal_nan=False)[1]


def can_be_held_out(subjects: IntArray, labels: IntArray) -> bool:
    """Whether enough rows repeat a subject to matter, and the classes of most rows have several subjects."""
    n_subjects, n_classes = subjects.max() + 1, labels.max() + 1
    if not _FEWEST_SUBJECTS <= n_subjects < (1 - _LEAST_COPIED_SHARE) * len(subjects):
        return False
    in_class = np.bincount(np.unique(subjects * n_classes + labels) % n_classes)
    has_several = in_class >= _FEWEST_SUBJECTS_IN_A_CLASS
    is_spread = np.bincount(subjects).max() <= len(subjects) / 3
    return bool(is_spread and has_several.sum() > 1 and has_several[labels].mean() >= 0.8)


def keep_their_class(subjects: IntArray, labels: IntArray, tolerance: float = _MOST_DISAGREEMENT) -> bool:
    """Whether a subject's rows differ in class at most `tolerance` times as often as strangers' do."""
    classes = np.zeros(subjects.max() + 1, labels.dtype)
    classes[subjects] = labels
    by_chance = (len(labels) - len(classes)) * (1 - ((np.bincount(labels) / len(labels)) ** 2).sum())
    disagreements = np.count_nonzero(classes[subjects] != labels)
    return bool(by_chance >= _FEWEST_CHANCE_DISAGREEMENTS and disagreements <= tolerance * by_chance)


def _named_subjects(values: FloatArray, schema: Schema) -> Iterator[tuple[str, IntArray]]:
    for name, column in zip(schema.names, values.T, strict=True) if schema.named else ():
        if names_subjects(words_of(name)) and not (column % 1 > 0).any():
            yield name, as_subjects(column)


def copied_rows(values: FloatArray, labels: IntArray) -> IntArray | None:
    """A code for each distinct row, if many rows are equal and chance cannot explain it; otherwise None.

    Coarse measurements coincide honestly, and are left alone.
    """
    # Most rows differ in their first few columns already.
    for width in sorted({min(_FIRST_COLUMNS, values.shape[1]), values.shape[1]}):
        keys = _row_fingerprints(values[:, :width], labels)
        if (n_copies := _n_repeats(keys)) <= _LEAST_COPIED_SHARE * len(keys):
            return None
    # Shuffling each column within its class shows how many rows would be equal by chance.
    rng, by_class = private_rng(), labels.argsort(kind="stable")
    shuffled = [column[by_class] for column in values.T]
    for column in shuffled:
        for part in np.split(column, np.bincount(labels).cumsum()):
            rng.shuffle(part)
    if n_copies < _MARGIN * _n_repeats(_fingerprints([*shuffled, labels[by_class]])):
        return None
    return np.unique(keys, return_inverse=True)[1]


def _row_fingerprints(values: FloatArray, labels: IntArray) -> IntArray:
    chunks = map_chunks(lambda rows: _fingerprints([*values[rows].T, labels[rows]]), len(values), _CHUNK_ROWS)
    return np.concatenate(chunks)


def _fingerprints(columns: list[FloatArray | IntArray]) -> IntArray:
    keys = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        bits = np.where(column == column, column + 0.0, np.inf).view(np.int64)
        keys = (keys ^ bits ^ (bits >> 32)) * 0x2545F4914F6CDD1D
        keys ^= keys >> 29
    return keys


def _n_repeats(keys: IntArray) -> int:
    ordered = np.sort(keys)
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))
