"""What the report says of the classes' regions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from hullbayes.errors import InputError, require
from hullbayes.plots import plot_growth, plot_ranges
from hullbayes.ranges import Ranges, measure_ranges, summary
from hullbayes.report.blocks import Picture, Section
from hullbayes.report.findings import Findings
from hullbayes.results import Share

# Longer tables start folded.
_MOST_CLASSES_OPEN = 8

_ABOUT_OVERLAP = (
    "Jaccard is the shared part over the two regions combined. Hausdorff is the farthest that a point of "
    "either region lies from the other."
)


def describe_regions(section: Section, findings: Findings) -> None:
    ranges = findings.once(_measure)
    plane = " and ".join(ranges.columns)
    sentences = [f"A class's region is the smallest convex shape that holds its rows, here in {plane}."]
    volumes = {size.name: size.volume for size in ranges.sizes if size.volume}
    if len(volumes) > 1:
        smallest, *_, largest = sorted(volumes, key=volumes.__getitem__)
        ratio = volumes[largest] / volumes[smallest]
        sentences.append(
            f"The largest, that of “{largest}”, has {ratio:,.{int(ratio < 10)}f} times the "
            f"{ranges.measure} of the smallest, that of “{smallest}”."
        )
        sentences.append(_about_overlap(section, findings, ranges))
    section.say(*sentences)
    section.pictures.append(
        Picture.of(partial(plot_ranges, ranges), f"Each class's rows and hull in {plane}")
    )
    _show(section, ranges, summary.sizes(ranges))
    if len(ranges.names) > 1:
        _show(section, ranges, [*summary.overlaps(ranges), _ABOUT_OVERLAP])


def describe_growth(section: Section, findings: Findings) -> None:
    ranges = findings.once(_measure)
    chances = {
        record.name: record.chance_outside
        for record in ranges.sufficiency
        if record.chance_outside is not None
    }
    if not chances:
        return
    solid = [size.name for size in ranges.sizes if size.volume and size.name in chances]
    worst, growth = max(solid or chances, key=chances.__getitem__), ranges.growth(random_state=findings.seed)
    section.say(
        f"A region grows whenever a new row falls outside it. That is most likely for “{worst}”, where about "
        f"{Share(chances[worst])} of new rows would."
    )
    section.pictures.append(
        Picture.of(partial(plot_growth, ranges, growth), "Each region's size against its number of rows")
    )
    _show(section, ranges, summary.sufficiency(ranges, growth))


def _measure(findings: Findings) -> Ranges:
    dataset = findings.dataset
    numeric = [column for column in findings.plane if not dataset.schema.levels[column]]
    require(bool(numeric), "Regions are measured in numeric columns, and these are categories.")
    return measure_ranges(
        dataset.values[:, numeric],
        np.array(dataset.classes)[dataset.labels],
        columns=[dataset.schema.names[column] for column in numeric],
        lonlat=findings.lonlat,
        row_numbers=findings.row_numbers,
        keep_flagged=True,  # The regions are those of the rows that the model was fitted to.
    )


def _about_overlap(section: Section, findings: Findings, ranges: Ranges) -> str:
    """The pair that the model confuses, which need not be the one that overlaps most in two columns."""
    pairs = [pair for pair in ranges.overlaps if pair.jaccard is not None]
    confused = set(_confused_pair(findings))
    pair = max(pairs, key=lambda pair: ({pair.a, pair.b} == confused, pair.jaccard))
    is_all = len(ranges.columns) == len(findings.dataset.schema.names)
    where = (
        "" if is_all else f" in {'these two columns' if len(ranges.columns) == 2 else 'this column'} alone"
    )
    if not any(pair.volume for pair in pairs):
        section.figure, section.caption = "No overlap", f"between the classes' regions{where}"
        return "No two regions overlap."
    share, names = Share(pair.jaccard or 0), f"“{pair.a}” and “{pair.b}”"
    section.figure, section.caption = f"{share} overlap", f"between {names}{where}"
    why = ", which the model confuses most," if {pair.a, pair.b} == confused else " overlap most, and"
    return f"{names}{why * (len(pairs) > 1)} share {share} of their combined {ranges.measure}{where}."


def _confused_pair(findings: Findings) -> Sequence[Any]:
    try:
        return findings.evaluation.confused_pair or ()
    except InputError:  # The table is too small to test a model on.
        return ()


def _show(section: Section, ranges: Ranges, parts: Sequence[Any]) -> None:
    section.show(parts[0], parts[1:], folded=len(ranges.names) > _MOST_CLASSES_OPEN)
