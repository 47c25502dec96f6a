"""The options that describe the population behind a plan, and the scenario that they make."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.cli.models import ModelOptions
from hullbayes.cli.options import DecisionOptions, class_named, option, refuse_options
from hullbayes.cli.printing import tell
from hullbayes.errors import InputError

if TYPE_CHECKING:
    from hullbayes.io.labelled import LabelledData
    from hullbayes.planning import Scenario


@dataclass(frozen=True)
class Population:
    """What is known about the classes, besides any pilot."""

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
    auc: Annotated[
        float | None, option("A", "Without a pilot: the AUC expected, in place of --distance.")
    ] = None
    dimensions: Annotated[int | None, option("N", "Without a pilot: the number of measurements.")] = None
    classes: Annotated[
        list[str] | None,
        option("NAME", "Without a pilot: give twice, the positive first. By default case, control."),
    ] = None


def assumed_scenario(population: Population, decision: DecisionOptions, model: ModelOptions) -> "Scenario":
    """Two Gaussian classes as the options describe them."""
    import numpy as np

    from hullbayes.planning import Scenario
    from hullbayes.planning.parameters import MAX_COLUMNS

    distance, dimensions = population.distance, population.dimensions
    classes = population.classes or ["case", "control"]
    if (distance is None and population.auc is None) or dimensions is None:
        raise InputError(
            "Give a pilot TABLE with --label, or both --distance and --dimensions. --auc can replace "
            "--distance."
        )
    if distance is not None:
        refuse_options("and --distance say the same thing. Give one", auc=population.auc)
        if not 0 <= distance <= 100:
            raise InputError(f"--distance is in standard deviations, from 0 to 100, but it is {distance:g}.")
    if not 1 <= dimensions <= MAX_COLUMNS:
        raise InputError(f"--dimensions must be from 1 to {MAX_COLUMNS}, but it is {dimensions}.")
    if len(set(classes)) != 2 or len(classes) != 2:
        raise InputError("Give --classes twice, with two different names.")
    priors = _priors(population, decision, classes, Counter())
    if priors is None:
        tell("Taking the classes to be equally common. Give --prevalence if they are not.")
    costs = decision.costs(classes)
    settings = {**_rule(population, model), "classes": classes}
    if population.auc is not None:
        return Scenario.from_auc(population.auc, dimensions, priors, costs, **settings)
    means = np.outer([distance or 0.0, 0], np.arange(dimensions) == 0)
    return Scenario.gaussian(means, np.eye(dimensions), priors, costs, **settings)


def pilot_priors(
    data: "LabelledData", population: Population, decision: DecisionOptions
) -> dict[str, float] | None:
    """The priors that the options give, if any."""
    return _priors(population, decision, data.classes, Counter(data.labels.tolist()))


def pilot_scenario(
    data: "LabelledData", population: Population, decision: DecisionOptions, model: ModelOptions
) -> "Scenario":
    """Gaussian classes, estimated from the table."""
    from hullbayes.planning import Scenario

    classes, priors = data.classes, pilot_priors(data, population, decision)
    if len(priors or ()) < len(classes) - 1 and not population.random_sample:
        how = "--prevalence P" if len(classes) == 2 else "--prior CLASS=P for each class"
        raise InputError(
            "A plan needs the priors, and the class fractions of a case-control sample are not priors. "
            f"Give {how}, or --random-sample if the pilot's rows were drawn at random from the population."
        )
    return Scenario.from_pilot(
        data.dataset, None, priors, decision.costs(classes), **_rule(population, model)
    )


def _rule(population: Population, model: ModelOptions) -> dict[str, Any]:
    """What a Gaussian scenario is told about the rule that the study will fit."""
    divisor = model.divisor or "unbiased"
    return {"estimate": model.covariance, "divisor": divisor, "estimate_priors": population.estimate_priors}


def _priors(
    population: Population, decision: DecisionOptions, classes: Sequence[str], counts: Counter[str]
) -> dict[str, float] | None:
    """The priors from --prior or --prevalence. `counts` are the pilot's, and empty without one."""
    prevalence = population.prevalence
    if prevalence is None:
        refuse_options("says which class --prevalence is for, so give that too", positive=population.positive)
        return decision.priors(classes)
    refuse_options("and --prevalence say the same thing. Give one", prior=decision.prior)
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
    if not counts:
        return {classes[0]: prevalence}
    from hullbayes.decision import likely_positive

    if (position := likely_positive(classes, [counts[name] for name in classes])) is None:
        raise InputError(
            f"Is --prevalence that of {classes[0]!r} or of {classes[1]!r}? The pilot has as many of each. "
            "Say which with --positive."
        )
    positive = classes[position]
    tell(f"Taking {prevalence:g} as the prevalence of {positive!r}. Name another class with --positive.")
    return {positive: prevalence}
