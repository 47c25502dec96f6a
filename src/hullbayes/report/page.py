"""Putting the sections together into one page."""

from collections.abc import Callable, Sequence
from typing import Any

from sklearn.base import clone

from hullbayes.classifiers import BayesClassifier, Classifier
from hullbayes.data.dataset import Dataset
from hullbayes.errors import InputError, require, setting
from hullbayes.inspection.separation import separating_columns
from hullbayes.io.atomic import AnyPath, check_output
from hullbayes.plots.scatter import two_positions
from hullbayes.ranges.columns import find_degree_columns
from hullbayes.report import outlook, regions, sections
from hullbayes.report.atypical import describe_atypical
from hullbayes.report.blocks import Section
from hullbayes.report.findings import Findings
from hullbayes.report.html import write_page


def write_report(
    path: AnyPath,
    X: Any,
    y: Any,
    model: Classifier | None = None,
    *,
    title: str = "Classification report",
    columns: Sequence[str | int] | None = None,
    lonlat: bool | None = None,
    groups: Any = None,
    regret: float = 0.02,
    random_sample: bool = False,
    row_numbers: Sequence[int] | None = None,
    notes: Sequence[str] = (),
    seed: int = 0,
) -> list[str]:
    """Write one self-contained HTML page about labelled rows.

    Parameters
    ----------
    path
        The file to write.
    X, y
        The rows and their labels.
    model
        By default the blend. It is cross-validated with its own priors and costs.
    title
        The page's heading.
    columns
        The two columns in which the regions are shown: by default longitude and latitude, or else the two
        that best separate the classes.
    lonlat
        Whether those are degrees of longitude and latitude. By default their names decide.
    groups
        Each row's subject. A subject's rows share a fold.
    regret
        The plan says how many cases bring the risk this close to what far more would give.
    random_sample
        Whether the rows were drawn at random from the population. Unless they were, or the model has
        priors, the page warns that its figures take the table's class shares as the true ones.
    row_numbers
        What to call each row; by default, its position from 1.
    notes
        Sentences to add to the section on the data.
    seed
        The seed of the folds and of the default model.

    Returns
    -------
    list of str
        The reason for each part that the table could not support.
    """
    check_output(path, kind="report")
    model = BayesClassifier(random_state=seed) if model is None else model
    require(
        isinstance(model, Classifier), "A report needs typicality, and so one of hullbayes's classifiers."
    )
    dataset = Dataset.of(X, y, model.categorical, groups)
    require(regret > 0, f"The target regret must be above 0, such as 0.01, not {regret!r}.")
    row_numbers = range(1, len(dataset) + 1) if row_numbers is None else row_numbers
    require(len(row_numbers) == len(dataset), f"{setting('row_numbers')} must have one entry per row.")
    columns = [] if columns is None else list(columns)
    require(len(columns) > 0 or not lonlat, "Name the longitude and the latitude as the two columns to plot.")
    names = dataset.schema.names
    plane = (
        two_positions(columns, names)
        if columns
        else find_degree_columns(names) or separating_columns(dataset)
    )
    # Fitting first makes a mistake in the model's settings an error, not a remark on the page.
    model = clone(model).fit(dataset, None) if len(dataset.classes) > 1 else model
    findings = Findings(dataset, model, plane, row_numbers, lonlat, regret, seed)

    parts: dict[str, list[Callable[[Section, Findings], None]]] = {
        "The data": [sections.describe_data],
        "Accuracy": [sections.describe_accuracy],
        "The regions": [regions.describe_regions, sections.describe_decisions, regions.describe_growth],
        "Atypical rows": [describe_atypical],
        "More data": [outlook.describe_plan],
    }
    page = {heading: _section(findings, *describers) for heading, describers in parts.items()}
    page["The data"].notes += notes
    if model.priors is None and not random_sample:
        page["Accuracy"].notes.append(
            "The accuracy and the plan take the classes to be as common as they are in this table. If the "
            f"cases were collected class by class, give the true shares with {setting('priors')}."
        )
    lead = "" if page["Accuracy"].omissions else findings.evaluation.summary
    write_page(path, title, lead, list(page.items()), f"The random seed was {seed}.", kind="report")
    return list(dict.fromkeys(reason for section in page.values() for reason in section.omissions))


def _section(findings: Findings, *parts: Callable[[Section, Findings], None]) -> Section:
    section = Section()
    for describe in parts:
        try:
            describe(section, findings)
        except InputError as reason:
            section.omissions.append(str(reason))
    return section
