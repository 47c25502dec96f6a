"""When two pieces of text name the same column or the same category."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence


def tidy(text: str) -> str:
    """The text without differences that cannot be seen: stray spaces and decomposed accents."""
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", "").replace("\ufeff", "").split())


def loose(text: str) -> str:
    """The text without differences of case, spacing or character width, and without a final point.

    >>> loose(" Bill Length (mm)") == loose("bill_length_(MM)"), loose("2.0") == loose("2")
    (True, True)
    """
    folded = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return re.sub(r"[ _]|(?<=\d)[.,]0{1,2}$|(?<=\w)\.$", "", folded)


def unambiguous(keys: Iterable[Hashable]) -> dict[Hashable, int | None]:
    """Each key's position, or None if it occurs twice."""
    positions: dict[Hashable, int | None] = {}
    for position, key in enumerate(keys):
        positions[key] = None if key in positions else position
    return positions


class Vocabulary:
    """Known spellings, among which others are looked up."""

    def __init__(self, known: Sequence[str]) -> None:
        self._exact = {tidy(text): position for position, text in enumerate(known)}
        self._loose = unambiguous(map(loose, known))

    def find(self, text: str) -> int | None:
        """The position of the same text, or else of the only one that differs from it loosely."""
        return self._exact.get(tidy(text), self._loose.get(loose(text)))
