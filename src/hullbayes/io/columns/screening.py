"""Which columns should not become features unless the user asks for them, and why."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.data.block import matches
from hullbayes.data.column_names import (
    NUMBERING_WORDS,
    names_a_quantity,
    names_an_identifier,
    names_numbered_things,
    names_subjects,
    words_of,
)
from hullbayes.data.spelling import loose

#: The most categories that a text column may have and still be used by default.
MANY_CATEGORIES = 50

_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "fips", "ssn", "isbn", "barcode"}
_DATE_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "dob"}
_REMARK_WORDS = {"comment", "comments", "note", "notes", "remark", "remarks", "description"}
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)^(\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}|(19|20)\d\d-[01]\d$|\d{1,2}:\d\d"
    rf"|\d{{1,2}}[-. ]*{_MONTH}\b|{_MONTH}[-. ]+\d)"
)
_DECIMAL = re.compile(r"-?\d+\.\d+([eE][-+]\d+)?")
_WITH_UNIT = r"^([$€£] ?-?[\d.,]+|-?[\d.,]+ ?[\pL%°$€£/]{1,6})$"


def objection_on_sight(name: str, cells: pa.Array) -> str | None:
    """A reason to leave a column out that shows in its name and first cells, valid or not."""
    if not name or re.fullmatch(r"Unnamed: \d+|__index_level_\d+__|__null_dask_index__", name):
        return "it has no name"
    words = words_of(name)
    if not len(cells):
        return None
    # An ID with decimals is an inner diameter.
    is_diameter = "id" in words and matches(cells, r"^\d*[.,]\d*[1-9]\d*$").mean() > 0.3
    if names_an_identifier(words) and not is_diameter:
        return "an identifier"
    # Most columns are plain decimals, which need none of the patterns below.
    if all(map(_DECIMAL.fullmatch, cells[:5].to_pylist())):
        return None
    if matches(cells, _DATE).mean() > 0.5 and not matches(cells, r"^\d{1,3}(\.\d{3})+(,\d*)?$").any():
        return "a date or time"
    if words & _CODE_WORDS and matches(cells, r"^[\d -]+$").all() and matches(cells, r"^[\d -]{4}").any():
        return "an identifier"
    if names_numbered_things(words) and matches(cells, r"^\d+\pL$").any() and len(cells.unique()) >= 5:
        return "an identifier"  # Such as subjects 206, 207a and 207b.
    width = len(cells[0].as_py())
    if matches(cells, r"^0\d+$").any() and width < 100 and matches(cells, rf"^\d{{{width}}}$").all():
        return "a code with leading zeros"
    return None


def objection_to_numbers(name: str, values: FloatArray, labels: IntArray) -> str | None:
    """A reason to leave out a numeric column."""
    observed = ~np.isnan(values)
    words, first = words_of(name), values[:5000][observed[:5000]]
    # Most measurements show what they are at once, which saves sorting them.
    if (first % 1).any() and len(np.unique(first)) > labels.max() + 1 and not words & {"time", *_DATE_WORDS}:
        return None
    values = values[observed]
    distinct = np.unique(values)
    if reason := _uninformative(values, distinct, labels[observed]):
        return reason
    if (words & _DATE_WORDS and distinct[0] > 1000) or ("time" in words and distinct[0] > 1e8):
        return "a date or time"
    if (distinct != np.round(distinct)).any():
        return None
    if words & {"year", "yr"} and distinct[0] >= 1800 and distinct[-1] <= 2200:
        return "a date or time"
    all_differ = len(distinct) == len(values)
    span = distinct[-1] - distinct[0] + 1
    steps = np.diff(values)
    # A counter may restart in each group, be shuffled, or have lost some of its rows.
    restarts = values[1:][steps < 0]
    starts_from_one = not restarts.size or np.median(restarts) <= 1
    counts_rows = len(distinct) >= 8 and (steps == 1).mean() >= 0.8 and starts_from_one
    is_shuffled = all_differ and len(values) >= 12 and span <= 1.1 * len(values)
    is_thinned = len(values) >= 30 and (steps > 0).all() and span <= 5 * len(values)
    if (counts_rows or is_shuffled or is_thinned) and not names_a_quantity(words):
        return "a row counter"
    numbers_rows = words & NUMBERING_WORDS and "of" not in words and all_differ
    if len(distinct) >= 5 and (names_numbered_things(words) or numbers_rows):
        return "an identifier"
    if all_differ and len(values) >= 12 and names_subjects(words) and not re.search(r"\d", name):
        return "an identifier"
    is_serial = distinct[0] >= 1e6 and span < 0.01 * distinct[0] and (steps > 0).all()
    is_long_key = (
        distinct[0] >= 1e9 and len(values) >= 30 and len(f"{distinct[0]:.0f}") == len(f"{distinct[-1]:.0f}")
    )
    if all_differ and len(values) >= 12 and (is_serial or is_long_key) and not names_a_quantity(words):
        return "an identifier"
    return None


def objection_to_mixed(name: str, readable: FloatArray, n_written: int, labels: IntArray) -> str | None:
    """A reason to leave out a column of numbers and other cells, as its name and `readable` numbers show."""
    words = words_of(name)
    if words & _REMARK_WORDS:
        return "free text"
    if names_numbered_things(words):
        return "an identifier"
    numbers = readable[~np.isnan(readable)]
    # The other cells may be all that varies.
    if 2 * len(numbers) < n_written or len(np.unique(numbers)) < 2:
        return None
    return objection_to_numbers(name, readable, labels)


def objection_to_categories(name: str, categories: pa.DictionaryArray, labels: IntArray) -> str | None:
    """A reason to leave out a text column."""
    levels = categories.dictionary
    codes = categories.indices.drop_null().to_numpy()
    observed = categories.is_valid().to_numpy(zero_copy_only=False)
    if reason := _uninformative(codes, np.arange(len(levels)), labels[observed]):
        return reason
    spellings = levels[:10].to_pylist()
    if len(set(map(loose, spellings))) == 1 and len(spellings[0]) > 2:
        return "it has a single value"
    words = words_of(name)
    n_words = pc.mean(pc.count_substring(levels, " ")).as_py() + 1
    used_once = (np.bincount(codes) == 1).mean()
    if words & _REMARK_WORDS or (n_words >= 4 and used_once >= 0.25):
        return "free text"
    if name.casefold().endswith("name") and matches(levels, r"\d").all():
        return "an identifier"
    if len(levels) > min(MANY_CATEGORIES, max(len(codes) / 5, min(5, len(codes) / 2))):
        return f"text with {len(levels):,} different values, like an identifier"
    return None


def are_numbers_with_a_unit(levels: pa.Array) -> bool:
    """Whether these are measurements such as 12 mm or 5%, and not a few categories such as 1st and 2nd."""
    if len(levels) <= 12 or not matches(levels, _WITH_UNIT).all():
        return False
    return len(pc.replace_substring_regex(levels, r"[-\d., ]", "").unique()) == 1


def _uninformative(values: NDArray[Any], distinct: NDArray[Any], labels: IntArray) -> str | None:
    if len(distinct) < 2:
        return "it has a single value" if len(distinct) else "it is empty"
    n_classes = np.count_nonzero(np.bincount(labels))
    if len(distinct) == n_classes < len(values):
        pairs = labels * n_classes + np.searchsorted(distinct, values)
        if len(np.unique(pairs)) == n_classes:
            return "it restates the label"
    return None
