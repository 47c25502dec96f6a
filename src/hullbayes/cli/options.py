"""The arguments and options that several commands share.

A command's parameter whose type is one of the dataclasses here becomes one option per field.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.errors import InputError, suggestion

if TYPE_CHECKING:
    from hullbayes.io import Conventions, Selection


def option(metavar: str, text: str) -> Any:
    """An option that takes a value, named after its parameter."""
    return typer.Option(metavar=metavar, help=text)


_TABLE = typer.Argument(metavar="TABLE", help="A CSV, TSV, Excel or Parquet file, or - for standard input.")
_LABEL = typer.Option("--label", metavar="COLUMN", help="The column that holds each row's class.")

Table = Annotated[Path, _TABLE]
OptionalTable = Annotated[Path | None, _TABLE]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model file written by fit.")]
Label = Annotated[str, _LABEL]
OptionalLabel = Annotated[str | None, _LABEL]
Group = Annotated[
    str | None,
    typer.Option(
        "--group",
        metavar="COLUMN",
        help="A column naming the subject, whose rows then share a fold, or none. By default, it is found.",
    ),
]
Absent = Annotated[list[str] | None, option("COLUMN", "A column of the model that was not measured at all.")]
AllowOffScale = Annotated[
    bool, typer.Option("--allow-off-scale", help="Go on although a column seems to be in other units.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="The random seed.")]


@dataclass(frozen=True)
class ColumnOptions:
    """Which columns are features."""

    features: Annotated[
        list[str] | None, option("COLUMN", "A column to use; repeat for more. By default, every usable one.")
    ] = None
    exclude: Annotated[list[str] | None, option("COLUMN", "A column to leave out.")] = None
    include: Annotated[list[str] | None, option("COLUMN", "A column to use that would be left out.")] = None
    categorical: Annotated[list[str] | None, option("COLUMN", "A column whose numbers are categories.")] = (
        None
    )
    ignore_case: Annotated[
        bool | None,
        typer.Option("--ignore-case/--keep-case", help="Whether categories such as Aa and AA are the same."),
    ] = None
    count: Annotated[str | None, option("COLUMN", "A column saying how many cases each row stands for.")] = (
        None
    )

    def selection(self, group: str | None = None) -> "Selection":
        """The options as the reader takes them."""
        from hullbayes.io import Selection

        return Selection(
            self.features or (),
            self.exclude or (),
            self.categorical or (),
            self.ignore_case,
            self.include or (),
            group,
            self.count,
        )


@dataclass(frozen=True)
class FileOptions:
    """How the table is written."""

    sheet: Annotated[str | None, option("NAME", "The Excel sheet, or the file in a zip.")] = None
    missing: Annotated[
        list[str] | None,
        typer.Option(
            "--missing",
            "--na",
            metavar="TEXT",
            help="Another way a gap is written: -999, or age=99 for one column.",
        ),
    ] = None
    not_missing: Annotated[
        list[str] | None, option("TEXT", "A value, such as NA or price=999, that is real here.")
    ] = None
    decimal: Annotated[
        str | None, option("MARK", "The decimal mark, . or , if the cells do not show it.")
    ] = None
    separator: Annotated[str | None, option("CHARACTER", "What separates cells, if not , ; | or tab.")] = None
    encoding: Annotated[str | None, option("NAME", "The encoding, if not UTF-8, UTF-16 or Windows-1252.")] = (
        None
    )

    def conventions(self) -> "Conventions":
        """The options as the reader takes them."""
        from hullbayes.io import Conventions

        missing, not_missing = tuple(self.missing or ()), tuple(self.not_missing or ())
        return Conventions(self.sheet, missing, not_missing, self.decimal, self.separator, self.encoding)


@dataclass(frozen=True)
class DecisionOptions:
    """Priors and costs, by class name."""

    prior: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CLASS=P", help="A class's share of future rows. By default, its share of the table."
        ),
    ] = None
    cost: Annotated[
        list[str] | None,
        typer.Option(metavar="TRUE:CALLED=C", help="The cost of one kind of mistake. The others cost 1."),
    ] = None

    def priors(self, classes: Sequence[str]) -> dict[str, float] | None:
        """The priors by class, as the classifiers take them."""
        priors = {}
        for text in self.prior or ():
            name, share = parse_assignment(text, "--prior", "CLASS=P, such as ill=0.1")
            if (label := class_named(name, classes, "--prior")) in priors:
                raise InputError(f"--prior names {label!r} twice.")
            priors[label] = share
        return priors or None

    def costs(self, classes: Sequence[str]) -> dict[tuple[str, str], float] | None:
        """The costs by true and called class, as the classifiers take them."""
        costs = {}
        for text in self.cost or ():
            names, cost = parse_assignment(text, "--cost", "TRUE:CALLED=C, such as ill:well=5")
            if (pair := _class_pair(names, classes)) in costs:
                raise InputError(f"--cost names {names!r} twice.")
            costs[pair] = cost
        return costs or None


def class_named(name: str, classes: Sequence[str], option: str) -> str:
    """The class that the user means: by its name in any case, or by first words that only it has."""
    from hullbayes.data.spelling import Vocabulary

    position = Vocabulary(classes).find(name)
    if position is not None:
        return classes[position]
    starting = [label for label in classes if label.casefold().startswith(f"{name.strip().casefold()} ")]
    if len(starting) != 1:
        raise InputError(f"{option} names {name!r}, which is not a class. {suggestion(name, classes)}")
    return starting[0]


def _class_pair(names: str, classes: Sequence[str]) -> tuple[str, str]:
    """Split TRUE:CALLED at the colon that leaves a class on each side; a class may contain one too."""
    problem = InputError(f"--cost {names!r} needs two classes. Write TRUE:CALLED=C, such as ill:well=5.")
    for colon in (index for index, character in enumerate(names) if character == ":"):
        true, called = names[:colon], names[colon + 1 :]
        try:
            return class_named(true, classes, "--cost"), class_named(called, classes, "--cost")
        except InputError as error:
            problem = error
    raise problem


def parse_assignment(text: str, option: str, form: str) -> tuple[str, float]:
    """Split NAME=NUMBER, where the number may be a percentage or a fraction. `form` is an example."""
    name, _, number = text.rpartition("=")
    number = number.strip()
    try:
        value = float(Fraction(number.removesuffix("%")) / (100 if number.endswith("%") else 1))
    except (ValueError, ArithmeticError):
        name = ""
    if not name:
        raise InputError(f"Cannot read {option} {text!r}. Write {form}.")
    return name, value


def refuse_options(reason: str, **given: Any) -> None:
    """Refuse options that would otherwise be ignored."""
    for name, value in given.items():
        bundled = asdict(value) if isinstance(value, ColumnOptions | FileOptions) else {name: value}
        for flag, setting in bundled.items():
            if setting is not None and setting is not False:
                raise InputError(f"--{flag.replace('_', '-')} {reason}.")
