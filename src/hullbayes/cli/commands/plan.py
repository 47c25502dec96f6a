"""`hullbayes plan`: how many more cases of which class a study needs."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.cli.options import (
    ColumnOptions,
    DecisionOptions,
    FileOptions,
    Json,
    OptionalLabel,
    OptionalTable,
    Seed,
    class_named,
    option,
    parse_assignment,
)
from hullbayes.cli.printing import print_json, say, tell
from hullbayes.cli.reading import read_data
from hullbayes.errors import InputError

if TYPE_CHECKING:
    from hullbayes.io.labelled import LabelledData
    from hullbayes.planning import Plan, Scenario

_POSITIVE_WORDS = {
    "1",
    "true",
    "yes",
    "y",
    "positive",
    "pos",
    "case",
    "ill",
    "sick",
    "disease",
    "diseased",
    "malignant",
}
_NEGATIVE_WORDS = {
    "0",
    "-1",
    "false",
    "no",
    "n",
    "negative",
    "neg",
    "control",
    "well",
    "healthy",
    "normal",
    "benign",
}


@dataclass(frozen=True)
class Goal:
    """What the plan must achieve, and what cases cost."""

    regret: Annotated[
        float | None, option("R", "The risk to tolerate above the best possible rule's, such as 0.01.")
    ] = None
    budget: Annotated[float | None, option("B", "What can be spent on new cases, in place of --regret.")] = (
        None
    )
    scheme: Annotated[str, option("NAME", "separate, mixture, double-inverse or quota.")] = "separate"
    assurance: Annotated[
        float | None, option("P", "The share of pilots whose plan should suffice, such as 0.8.")
    ] = None
    quantile: Annotated[
        float | None, option("P", "Hold this share of studies to the target, not just their mean.")
    ] = None
    case_cost: Annotated[
        list[str] | None, option("[CLASS=]C", "The cost of measuring one case. By default, 1.")
    ] = None
    screening_cost: Annotated[float, option("C", "The cost of learning the class of one random case.")] = 0.0
    in_hand: Annotated[
        list[str] | None, option("CLASS=N", "Cases already measured, if there is no pilot table.")
    ] = None


@dataclass(frozen=True)
class Population:
    """What is known about the classes, besides any pilot, and what the study will estimate."""

    prevalence: Annotated[float | None, option("P", "The prior of the positive one of two classes.")] = None
    positive: Annotated[
        str | None,
        option(
            "CLASS",
            "Which class that is. By default one named like yes, 1 or case, or else the pilot's rarer.",
        ),
    ] = None
    random_sample: Annotated[
        bool,
        typer.Option(
            "--random-sample", help="The pilot is a random sample: its class shares are the priors."
        ),
    ] = False
    estimate_priors: Annotated[
        bool,
        typer.Option(
            "--estimate-priors", help="The study will take its priors from the labels that it sees."
        ),
    ] = False
    distance: Annotated[
        float | None, option("D", "Without a pilot: the Mahalanobis distance between two classes.")
    ] = None
    dimensions: Annotated[int | None, option("N", "Without a pilot: the number of measurements.")] = None
    classes: Annotated[
        list[str] | None,
        option("NAME", "Without a pilot: give twice, the positive first. By default case, control."),
    ] = None
    covariance: Annotated[str, option("KIND", "What the study will fit: pooled (LDA) or separate (QDA).")] = (
        "pooled"
    )
    divisor: Annotated[str, option("KIND", "unbiased, or ml for maximum likelihood.")] = "unbiased"


def command(
    goal: Goal,
    population: Population,
    decision: DecisionOptions,
    columns: ColumnOptions,
    file: FileOptions,
    table: OptionalTable = None,
    label: OptionalLabel = None,
    plot: Annotated[
        Path | None, option("FILE", "Draw regret against sample size: .png, .svg or .pdf.")
    ] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Work out how many more cases of each class to collect.

    Give a pilot TABLE with --label, or assume --distance and --dimensions. A pilot also needs the priors
    (--prevalence or --prior), or --random-sample: a case-control study's class shares are not priors.
    """
    if (goal.regret is None) == (goal.budget is None):
        raise InputError("Give either --regret, such as 0.01 for one more error in a hundred, or --budget.")
    if population.covariance not in ("pooled", "separate"):
        raise InputError(f"--covariance must be pooled or separate, not {population.covariance!r}.")
    if plot:
        from hullbayes.plots import check_plot_path

        check_plot_path(plot, inputs=[table] if table else [])
    if table is None:
        _refuse(
            "is for a pilot table, and none is given",
            columns=columns,
            file=file,
            random_sample=population.random_sample,
        )
        scenario = _assumed(population, decision)
    else:
        assumed = {name: getattr(population, name) for name in ("distance", "dimensions", "classes")}
        _refuse("does not go with a pilot table, which supplies it", in_hand=goal.in_hand, **assumed)
        if label is None:
            raise InputError("Name the column that holds each row's class with --label.")
        data = read_data(table, label, columns, file, numeric_only=True)
        scenario = _from_pilot(data, population, decision)

    from hullbayes.planning import plan

    result = plan(
        scenario,
        goal.regret,
        goal.scheme.lower(),
        goal.assurance,
        budget=goal.budget,
        case_costs=_parse_by_class(goal.case_cost, scenario.classes, "--case-cost", default=1),
        screening_cost=goal.screening_cost,
        quantile=goal.quantile,
        in_hand=_parse_by_class(goal.in_hand, scenario.classes, "--in-hand", default=0)
        if goal.in_hand
        else None,
        random_state=seed,
    )
    result = replace(result, fit_command=_fit_command(result, table, label, columns, file))
    if plot:
        from hullbayes.plots import plot_regret, save_plot

        save_plot(plot, partial(plot_regret, result))
    if as_json:
        print_json(result.to_dict())
    else:
        say(str(result))


def _refuse(reason: str, **given: Any) -> None:
    """Refuse options that would otherwise be ignored."""
    for name, value in given.items():
        bundled = asdict(value) if isinstance(value, ColumnOptions | FileOptions) else {name: value}
        for flag, setting in bundled.items():
            if setting is not None and setting is not False:
                raise InputError(f"--{flag.replace('_', '-')} {reason}.")


def _assumed(population: Population, decision: DecisionOptions) -> "Scenario":
    import numpy as np

    from hullbayes.planning import Scenario
    from hullbayes.planning.parameters import MAX_COLUMNS

    distance, dimensions, classes = (
        population.distance,
        population.dimensions,
        population.classes or ["case", "control"],
    )
    if distance is None or dimensions is None:
        raise InputError("Give a pilot TABLE with --label, or both --distance and --dimensions.")
    if not 0 <= distance <= 100:
        raise InputError(f"--distance is in standard deviations, from 0 to 100, but it is {distance:g}.")
    if not 1 <= dimensions <= MAX_COLUMNS:
        raise InputError(f"--dimensions must be from 1 to {MAX_COLUMNS}, but it is {dimensions}.")
    if len(set(classes)) != 2 or len(classes) != 2:
        raise InputError("Give --classes twice, with two different names.")
    priors = _priors(population, decision, classes, Counter())
    if priors is None:
        tell("Taking the classes to be equally common. Give --prevalence if they are not.")
    means = np.outer([distance, 0], np.arange(dimensions) == 0)
    return Scenario.gaussian(
        means,
        np.eye(dimensions),
        priors,
        decision.costs(classes),
        population.covariance,
        divisor=population.divisor,
        estimate_priors=population.estimate_priors,
        classes=classes,
    )


def _from_pilot(data: "LabelledData", population: Population, decision: DecisionOptions) -> "Scenario":
    from hullbayes.planning import Scenario

    classes = data.classes
    if len(classes) < 2:
        raise InputError(
            f"{data.source}: every row has the label {classes[0]!r}. Is this the right --label column?"
        )
    priors = _priors(population, decision, classes, Counter(data.labels.tolist()))
    if len(priors or ()) < len(classes) - 1 and not population.random_sample:
        how = "--prevalence P" if len(classes) == 2 else "--prior CLASS=P for each class"
        raise InputError(
            "A plan needs the priors, and the class fractions of a case-control sample are not priors. "
            f"Give {how}, or --random-sample if the pilot's rows were drawn at random from the population."
        )
    return Scenario.from_pilot(
        data.features,
        data.labels,
        priors,
        decision.costs(classes),
        population.covariance,
        divisor=population.divisor,
        estimate_priors=population.estimate_priors,
    )


def _priors(
    population: Population, decision: DecisionOptions, classes: Sequence[str], counts: Counter[str]
) -> dict[str, float] | None:
    """The priors from --prior or --prevalence. `counts` are the pilot's, and empty without one."""
    prevalence = population.prevalence
    if prevalence is None:
        _refuse("says which class --prevalence is for, so give that too", positive=population.positive)
        return decision.priors(classes)
    _refuse("and --prevalence say the same thing. Give one", prior=decision.prior)
    if len(classes) != 2:
        raise InputError(
            f"--prevalence is for two classes, and there are {len(classes)}. Give --prior CLASS=P for each."
        )
    if not 0 < prevalence < 1:
        raise InputError(
            f"--prevalence must lie between 0 and 1, such as 0.3 for 30%, but it is {prevalence:g}."
        )
    if population.positive is not None:
        return {class_named(population.positive, classes, "--positive"): prevalence}
    positive = _positive_class(classes, counts) if counts else classes[0]
    if counts:
        tell(f"Taking {prevalence:g} as the prevalence of {positive!r}. Name another class with --positive.")
    return {positive: prevalence}


def _positive_class(classes: Sequence[str], counts: Counter[str]) -> str:
    """The class whose name marks it as the positive one, or else the rarer one."""
    from hullbayes.io.spelling import loose

    # Where both names are in a list, as with -1 and 0, they cancel and the counts decide.
    first, second = ((loose(name) in _POSITIVE_WORDS) - (loose(name) in _NEGATIVE_WORDS) for name in classes)
    if first != second:
        return classes[first < second]
    if counts[classes[0]] == counts[classes[1]]:
        raise InputError(
            f"Is --prevalence that of {classes[0]!r} or of {classes[1]!r}? The pilot has as many of each. "
            "Say which with --positive."
        )
    return min(classes, key=counts.__getitem__)


def _parse_by_class(
    texts: list[str] | None, classes: Sequence[str], flag: str, default: float
) -> list[float]:
    """Numbers typed as CLASS=NUMBER. A bare NUMBER is for the classes not named."""
    numbers: dict[str | None, float] = {}
    for text in texts or ():
        try:
            label, number = None, float(text)
        except ValueError:
            name, number = parse_assignment(text, flag, f"NUMBER or CLASS=NUMBER, such as {classes[0]}=20")
            label = class_named(name, classes, flag)
        if label in numbers:
            raise InputError(f"{flag} is given twice for {'every class' if label is None else repr(label)}.")
        numbers[label] = number
    return [numbers.get(label, numbers.get(None, default)) for label in classes]


def _fit_command(
    plan: "Plan", table: Path | None, label: str | None, columns: ColumnOptions, file: FileOptions
) -> str:
    """The plan's command, reading the table just as this one did."""
    path = "study.csv" if table is None or str(table) == "-" else str(table)
    words = ["hullbayes", "fit", f"./{path}" if path.startswith("-") else path, "--label", label or "class"]
    for name, setting in asdict(file).items():
        for value in [setting] if isinstance(setting, str) else setting or ():
            words += [f"--{name.replace('_', '-')}", value]
    if columns.ignore_case is not None:
        words.append("--ignore-case" if columns.ignore_case else "--keep-case")
    return shlex.join([*words, *(plan.fit_options or ()), "-o", f"{Path(path).stem}.hb"])
