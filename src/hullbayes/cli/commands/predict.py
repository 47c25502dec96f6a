"""`hullbayes predict`: classify a table's rows with a saved model."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hullbayes._support.phrases import counted
from hullbayes.cli.options import Absent, AllowOffScale, FileOptions, ModelFile, Table, option
from hullbayes.cli.printing import tell

if TYPE_CHECKING:
    from hullbayes.batch.streaming import Tally

_ROUNDING, _MOST_LOG_ODDS = 1e-9, 700


def command(
    model: ModelFile,
    table: Table,
    file: FileOptions,
    output: Annotated[
        Path,
        typer.Option(
            "--output",
            "-o",
            metavar="OUT",
            show_default=False,
            help="Write to a .csv, .tsv or .parquet file.",
        ),
    ] = Path("-"),
    explain: Annotated[
        bool,
        typer.Option("--explain", help="Name the columns that drove each decision, and the unusual ones."),
    ] = False,
    class_typicality: Annotated[
        bool, typer.Option("--class-typicality", help="Add the row's typicality in every class.")
    ] = False,
    absent: Absent = None,
    absent_rest: Annotated[
        bool, typer.Option("--absent-rest", help="Treat every column that the table lacks as not measured.")
    ] = False,
    allow_off_scale: AllowOffScale = False,
    features: Annotated[
        list[str] | None, option("COLUMN", "The table's name for each of the model's columns, in order.")
    ] = None,
    prefix: Annotated[str, option("TEXT", "Start the added columns' names with this.")] = "",
    level: Annotated[
        float, option("P", "A row resembles no class if its overall typicality is 1 - P or less.")
    ] = 0.95,
) -> None:
    """Classify each row of a table with a saved model.

    Writes CSV to standard output: the input's columns, then the predicted class, each class's
    probability, how typical the row is, a verdict on that in words, and which measurements it lacks.
    """
    from hullbayes.io.atomic import check_output

    check_output(output, inputs=[model, table], kind="table")

    from hullbayes.batch.answers import Answers
    from hullbayes.batch.streaming import write_predictions
    from hullbayes.io.matched import MatchedTable
    from hullbayes.io.reader import open_table
    from hullbayes.model_file import read_model

    rule, conventions = read_model(model).rule, file.conventions()
    names = features or rule.schema.names
    with open_table(table, conventions, names, used=names) as opened:
        matched = MatchedTable(
            opened,
            rule.schema,
            conventions.notation,
            absent=absent,
            names=names,
            all_lacking_absent=absent_rest,
            allow_off_scale=allow_off_scale,
        )
        tally = write_predictions(
            matched, Answers(rule, names, explain, prefix, class_typicality, level), output
        )
    for note in matched.notes():
        tell(note)
    _summarise(tally, level, explain)
    if explain and (tally.with_gaps or tally.swayed_by_gaps):
        tell(_about_gaps(tally.swayed_by_gaps, tally.largest_gap_evidence))


def _about_gaps(n_rows: int, largest: float) -> str:
    if largest < _ROUNDING:
        return "Where the gaps lie did not count as evidence."
    return (
        f"Where the gaps lie counted as evidence. It moved the odds by over 10% in {counted(n_rows, 'row')}, "
        f"and by a factor of at most {math.exp(min(largest, _MOST_LOG_ODDS)):.3g}. See gap_evidence."
    )


def _summarise(tally: "Tally", level: float, explained: bool) -> None:
    from hullbayes.classifiers.assessment import LIKE_NO_CLASS, VERDICTS, summarise_verdicts

    # Beside its count, a class named 2 would read as another number.
    as_class = "of class " * any(str(label).lstrip("-")[:1].isdecimal() for label in tally.calls)
    calls = ", ".join(f"{count:,} {as_class}{label}" for label, count in tally.calls.most_common(10))
    more = ", ..." if len(tally.calls) > 10 else "."
    tell(f"Classified {counted(tally.calls.total(), 'row')}{': ' if calls else ''}{calls}{more}")
    if tally.with_gaps:
        unmeasured = f", {tally.unmeasured:,} of them with no measurements at all" if tally.unmeasured else ""
        tell(f"{counted(tally.with_gaps, 'row')} had gaps{unmeasured}.")
    if tally.censored:
        tell(
            f"{counted(tally.censored, 'row')} had values beyond a detection limit, which count as evidence."
        )
    if tally.calls:
        counts = [tally.verdicts[verdict] for verdict in VERDICTS]
        hint = " --explain names the unusual columns." if counts[LIKE_NO_CLASS] and not explained else ""
        tell(summarise_verdicts(counts, level) + hint)
