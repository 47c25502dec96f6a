"""A table as every format delivers it: a header, and blocks of cells that are not yet typed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from hullbayes._support.lazy import cached_property
from hullbayes._support.limits import MAX_TABLE_COLUMNS
from hullbayes._support.progress import with_progress
from hullbayes.data.block import Block, Source
from hullbayes.data.cells import Notation
from hullbayes.data.spelling import Vocabulary, loose, tidy
from hullbayes.errors import InputError, suggestion

_BLOCK_CELLS = 400_000
_FEWEST_BLOCK_ROWS = 128


@dataclass(frozen=True)
class Conventions:
    """What the user says about how a table is written. Whatever is None is worked out from the file.

    Parameters
    ----------
    sheet
        The sheet of a workbook, by name or number, or the file in a zip.
    missing
        Further ways in which a gap is written, such as "-999", or "age=99" for one column.
    not_missing
        Values that are real here although they look like gaps, such as "NA".
    decimal
        The decimal mark, "." or ",".
    separator
        The character between cells, or "tab" or "space".
    encoding
        The encoding of text, such as "cp1251".
    """

    sheet: str | None = None
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    decimal: str | None = None
    separator: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        Notation(decimal=self.decimal)  # It refuses any other mark.

    @property
    def notation(self) -> Notation:
        """The part that concerns single cells, which a model remembers."""
        return Notation(tuple(self.missing), tuple(self.not_missing), self.decimal)


@dataclass(frozen=True, eq=False)
class OpenTable:
    """An open table, whose blocks can be read once.

    The `identifiers` are the columns that the format itself marks as naming the rows, such as a pandas
    index. `n_blocks` is an estimate. `Source` explains the other marks.
    """

    name: str
    header: list[str]
    blocks: Iterator[Block]
    doubts_points: bool = False
    stored_decimals: set[int] = field(default_factory=set)
    uncalculated: set[int] = field(default_factory=set)
    identifiers: frozenset[int] = frozenset()
    n_blocks: int | None = None

    def __post_init__(self) -> None:
        require_width(self.name, len(self.header))

    def refuse_repeated_names(self, used: Sequence[str] | None) -> None:
        """Refuse two columns with one name, unless it is known that neither is among those `used`."""
        wanted = {loose(part) for name in used or () for part in (name, *name.split(","))}
        seen: dict[str, int] = {}
        for position, name in enumerate(self.names):
            # Symbols such as T and t are different quantities; longer names are the same word.
            first = seen.setdefault(name.casefold() if len(name) > 2 else name, position)
            if name and first != position and (used is None or loose(name) in wanted):
                raise InputError(
                    f"{self.name}: the header names {name!r} twice, in columns {first + 1} and "
                    f"{position + 1}. Rename or delete one of them."
                )

    @cached_property
    def names(self) -> list[str]:
        """The column names without stray spaces. A column may have none."""
        return [tidy(name) for name in self.header]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        """The column names, for looking up other spellings of them."""
        return Vocabulary(self.names)

    @property
    def source(self) -> Source:
        """What the typing of cells needs to know of the table."""
        return Source(self.name, self.names, self.doubts_points, self.stored_decimals, self.uncalculated)

    def position(self, name: str) -> int:
        """Where the named column is, whatever its case and spacing."""
        position = self.vocabulary.find(name)
        if position is None:
            raise InputError(f"{self.name} has no column {name!r}. {suggestion(name, self.names)}")
        return position

    def read_all(self) -> Block:
        """Every row that is not empty."""
        read = self.blocks if self.n_blocks == 1 else with_progress(self.blocks, "Reading", self.n_blocks)
        blocks = [block.without_empty_rows() for block in read]
        if not sum(map(len, blocks)):
            raise InputError(f"{self.name} has a header but no rows below it.")
        return Block.joined(blocks)


def require_width(name: str, width: int) -> None:
    """Refuse a table with too many columns."""
    if width > MAX_TABLE_COLUMNS:
        raise InputError(
            f"{name} has {width:,} columns, and the limit is {MAX_TABLE_COLUMNS:,}. "
            "Give one row per record and one column per measurement."
        )


def block_rows(width: int) -> int:
    """How many rows to put in a block. Each column has a fixed cost, which too few would not repay."""
    return max(_FEWEST_BLOCK_ROWS, _BLOCK_CELLS // width)
