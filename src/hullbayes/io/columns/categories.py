"""Labels and categories as people type them: with gaps, stray spellings, slips and ditto marks."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from hullbayes._support.arrays import BoolArray
from hullbayes._support.phrases import counted, listed
from hullbayes.data.block import Block, as_mask, as_text, matches
from hullbayes.data.cells import CellRule, respell
from hullbayes.data.problems import Problems
from hullbayes.data.spelling import loose
from hullbayes.errors import InputError, setting

_GAP_LIKE = ("none", "missing", "unknown")
_DITTO_MARKS = ('"', '""', "''", '-"-', "\N{DITTO MARK}", "\N{RIGHT DOUBLE QUOTATION MARK}", "ditto", "do.")
_HEDGE = re.compile(r"[?*()\[\]]|\b(cf|aff|prob|probable|probably)\b\.?")
#: A slip is at least this many times rarer than the spelling that was meant.
_RARER = 4
#: Shorter words differ by one letter on purpose.
_SHORTEST_MISSPELT_WORD = 4


class Categories:
    """Reads a table's text columns. What it did goes into `notes`, and what it must ask into `problems`."""

    def __init__(
        self, rule: CellRule, ignore_case: bool | None, notes: list[str], problems: Problems
    ) -> None:
        self._rule, self._ignore_case, self._notes, self._problems = rule, ignore_case, notes, problems

    def labelled_rows(self, block: Block, position: int) -> tuple[Block, pa.DictionaryArray]:
        """The rows that have a label, and their labels."""
        rule, file, name = self._rule, self._rule.source.file, self._rule.source.names[position]
        written = rule.categories(block, position, gaps={"", *rule.stated_gaps})
        doubtful = [text for text in written.dictionary.to_pylist() if text.lower() in rule.gaps]
        for text in doubtful:
            # NA is a gap in a file that writes its other gaps so. In any other it may be North America.
            if text.lower() in ("na", "null") and not _is_written_elsewhere(block, position, text):
                problem = (
                    f"may be a class or a missing label. Pass {setting('not_missing', [text])} to keep it "
                    f"as a class, or {setting('missing', [text])} to leave those rows out."
                )
                self._ask(block, position, _rows_of(written, text), problem)
        labels = rule.categories(block, position) if doubtful else written
        labelled = as_mask(labels.is_valid())
        if not labelled.any():
            raise InputError(f"{file}: the label column {name!r} is empty.")
        if not labelled.all():
            self._notes.append(rows_left_out(block.row_numbers[~labelled], f"with no label in {name!r}"))
            self._notes += [
                f"If {text!r} is a class, keep it with {setting('not_missing', [text])}." for text in doubtful
            ]
            block, labels = block.rows(labelled), labels.filter(labelled)
        if matches(labels.dictionary, r"^-?\d*[.,]\d+$").sum() > max(20, len(labels) / 5):
            raise InputError(
                f"{file}: {name!r} has {len(labels.dictionary):,} different numbers. "
                "The label must be a column of classes, not of measurements."
            )
        return block, self.tidied(block, position, labels)

    def tidied(self, block: Block, position: int, categories: pa.DictionaryArray) -> pa.DictionaryArray:
        """The categories with one spelling each."""
        if self._ignore_case is not False:
            categories = self._one_case_each(block, position, categories)
        for level in categories.dictionary.to_pylist():
            if level.lower() in self._rule.kept:
                continue
            if level.lower() in _GAP_LIKE:
                self._notes.append(
                    f"Kept {level!r} as a value of {self._rule.source.names[position]!r}. "
                    f"If it means a gap, pass {setting('missing', [level])}."
                )
            elif level.lower() in _DITTO_MARKS:
                problem = (
                    "looks like a ditto mark. Write out the value that it stands for, or pass "
                    f"{setting('not_missing', [level])} if it is a value itself."
                )
                self._ask(block, position, _rows_of(categories, level), problem)
        return categories

    def ask_about_slips(self, block: Block, position: int, labels: pa.DictionaryArray) -> None:
        """Ask about each rare label that is a common one misspelt, cut short or hedged, as in Adelie?"""
        counts = _counts(labels)
        common = [label for label, count in counts.items() if count >= _RARER]
        for rare, count in counts.items() if len(counts) * len(common) < 10**6 else ():
            meant = (
                usual
                for usual in common
                if _RARER * count <= counts[usual]
                and _is_slip(rare, usual, count <= max(2, counts[usual] / 20))
            )
            if rare.lower() not in self._rule.kept and (usual := next(meant, None)):
                problem = (
                    f"may be meant as {usual!r} ({count:,} against {counts[usual]:,} rows). Correct it, "
                    f"or pass {setting('missing', [rare])} to leave its rows out, or "
                    f"{setting('not_missing', [rare])} if it is a class of its own."
                )
                self._ask(block, position, _rows_of(labels, rare), problem)

    def _one_case_each(
        self, block: Block, position: int, categories: pa.DictionaryArray
    ) -> pa.DictionaryArray:
        """Merge stray spellings, such as one adelie among many Adelie, into the usual one."""
        counts, alike, merged = _counts(categories), defaultdict(list), {}
        for level in sorted(counts, key=lambda level: (-counts[level], level)):
            alike[loose(level)].append(level)
        for usual, *strays in alike.values():
            for stray in strays:
                # Short codes differ by case on purpose (Aa, AA), and so may spellings that are both common.
                is_slip = len(stray) > 2 or counts[stray] == 1
                if not (self._ignore_case or (is_slip and _RARER * counts[stray] <= counts[usual])):
                    problem = (
                        f"differs from {usual!r} only in case or spacing. Pass "
                        f"{setting('ignore_case', True)} if they are the same, or "
                        f"{setting('ignore_case', False)} if they are not."
                    )
                    self._ask(block, position, _rows_of(categories, stray), problem)
                merged[stray] = usual
                self._notes.append(
                    f"Read {stray!r} as {usual!r} in {self._rule.source.names[position]!r} "
                    f"({counts[stray]:,} against {counts[usual]:,} rows); "
                    f"{setting('ignore_case', False)} keeps them apart."
                )
        return respell(categories, lambda level: merged.get(level, level)) if merged else categories

    def _ask(self, block: Block, position: int, rows: BoolArray, problem: str) -> None:
        with self._problems.gathered():
            self._rule.refuse(block, position, rows, problem)


def rows_left_out(numbers: NDArray[np.int64], which: str) -> str:
    """A sentence that counts and places the rows with these numbers."""
    rows, shown = "rows" if len(numbers) > 1 else "row", listed(map(str, numbers), most=5)
    return f"Left out {counted(len(numbers), 'row')} {which} ({rows} {shown})."


def _rows_of(categories: pa.DictionaryArray, level: str) -> BoolArray:
    return as_mask(pc.equal(categories.dictionary, level).take(categories.indices))


def _counts(categories: pa.DictionaryArray) -> dict[str, int]:
    counts = np.bincount(categories.indices.drop_null().to_numpy(), minlength=len(categories.dictionary))
    return dict(zip(categories.dictionary.to_pylist(), counts.tolist(), strict=True))


def _is_written_elsewhere(block: Block, position: int, text: str) -> bool:
    others = (column for other, column in enumerate(block.columns) if other != position)
    return any(as_mask(pc.equal(pc.utf8_trim_whitespace(as_text(c)), text)).any() for c in others)


def _n_shared(text: str, other: str) -> int:
    """The length of the opening that two texts share."""
    return sum(text[:end] == other[:end] for end in range(1, min(len(text), len(other)) + 1))


def _is_slip(rare: str, usual: str, is_very_rare: bool) -> bool:
    rare, usual = rare.casefold(), usual.casefold()
    if rare == usual:  # The user has said that case matters.
        return False
    if _HEDGE.sub("", rare).split() == usual.split():
        return True
    words, usual_words = (re.findall(r"[^\W_]+|\S", text) for text in (rare, usual))
    if not is_very_rare or len(words) != len(usual_words):
        return False
    differing = [pair for pair in zip(words, usual_words, strict=True) if pair[0] != pair[1]]
    if len(differing) != 1:
        return False
    word, meant = differing[0]
    if not (word + meant).isalpha() or len(meant) < _SHORTEST_MISSPELT_WORD or not meant.strip("ivx"):
        return False
    start = _n_shared(word, meant)
    end = _n_shared(word[start:][::-1], meant[start:][::-1])
    typed, lost = word[start : len(word) - end], meant[start : len(meant) - end]
    is_cut_short = start == len(word) and len(words) == 1
    return is_cut_short or max(len(typed), len(lost)) == 1 or (len(typed) == 2 and typed == lost[::-1])
