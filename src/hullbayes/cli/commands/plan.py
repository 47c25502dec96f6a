"""`hullbayes plan`: how many more cases of which class a study needs."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hullbayes.cli.fit_command import fit_command
from hullbayes.cli.models import ModelOptions
from hullbayes.cli.options import (
    ColumnOptions,
    DecisionOptions,
    FileOptions,
    Group,
    Json,
    OptionalLabel,
    OptionalTable,
    class_named,
    option,
    parse_assignment,
    refuse_options,
)
from hullbayes.cli.populations import Population, assumed_scenario, pilot_priors, pilot_scenario
from hullbayes.cli.printing import print_json, say, tell
from hullbayes.cli.reading import read_data
from hullbayes.errors import InputError

if TYPE_CHECKING:
    from hullbayes.io.labelled import LabelledData
    from hullbayes.planning import Forecast, Plan, Scenario

_USUAL_REGRET, _USUAL_ASSURANCE = 0.02, 0.8


@dataclass(frozen=True)
class Goal:
    """What the plan must achieve, and what cases cost."""

    regret: Annotated[
        float | None,
        option("R", "The error to tolerate above that of a very large study. With a table, 0.02."),
    ] = None
    error: Annotated[float | None, option("E", "The error rate, or expected cost, to reach.")] = None
    budget: Annotated[float | None, option("B", "What can be spent on new cases.")] = None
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


def command(
    goal: Goal,
    population: Population,
    model: ModelOptions,
    decision: DecisionOptions,
    columns: ColumnOptions,
    file: FileOptions,
    table: OptionalTable = None,
    label: OptionalLabel = None,
    group: Group = None,
    details: Annotated[
        bool, typer.Option("--details", help="Also print other ways of sampling, and the assumptions.")
    ] = False,
    paragraph: Annotated[
        bool, typer.Option("--paragraph", help="Print a paragraph for a grant application instead.")
    ] = False,
    plot: Annotated[
        Path | None, option("FILE", "Draw regret against sample size: .png, .svg or .pdf.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Forecast the error with more cases, and work out how many of each class to collect.

    Give a pilot TABLE with --label. The plan is for the model that `fit` would fit with the same options.
    With --model lda or qda it takes the classes to be Gaussian, and needs the priors or --random-sample.
    Without a pilot, assume --auc or --distance, and --dimensions.
    """
    if table is not None and goal.regret is goal.error is goal.budget is None:
        goal = replace(goal, regret=_USUAL_REGRET, assurance=goal.assurance or _USUAL_ASSURANCE)
    if [goal.regret, goal.error, goal.budget].count(None) != 2:
        raise InputError(
            "Give either --regret, such as 0.01 for one more error in a hundred, or --error, or --budget."
        )
    textbook = _textbook_rule(model, assumed=table is None)
    model = textbook or model
    if plot:
        from hullbayes.plots import check_plot_path

        check_plot_path(plot, inputs=[table] if table else [])
    source: Scenario | Forecast
    if table is None:
        for_pilot = {
            "columns": columns,
            "file": file,
            "random_sample": population.random_sample,
            "group": group,
        }
        refuse_options("is for a pilot table, and none is given", **for_pilot)
        if textbook is None:
            raise InputError(
                "Without a pilot, a plan is for --model lda or qda. For other models, give a TABLE."
            )
        source = assumed_scenario(population, decision, model)
    else:
        assumed = {name: getattr(population, name) for name in ("distance", "auc", "dimensions", "classes")}
        refuse_options("does not go with a pilot table, which supplies it", in_hand=goal.in_hand, **assumed)
        if label is None:
            raise InputError("Name the column that holds each row's class with --label.")
        data = read_data(
            table, label, columns, file, numeric_only=bool(textbook) or model.numeric_only, group=group
        )
        source = (pilot_scenario if textbook else _forecast)(data, population, decision, model)

    result = _plan(source, goal, model.seed)
    if result.contradicted:
        tell(
            f"The pilot rejects the Gaussian model: it has {result.misfits[-1]}. Forecasting from its rows "
            "instead."
        )
        model = replace(model, ignore_gap_pattern=True)
        source = _forecast(data, population, decision, model)
        result = _plan(source, goal, model.seed)
    fitting = _fit_command(result, source, table, label, model, file, columns, group)
    if plot:
        from hullbayes.plots import plot_regret, save_plot

        save_plot(plot, partial(plot_regret, result))
    if as_json:
        print_json(result.to_dict() | {"fit_command": fitting})
    elif not result.is_answered:
        say(*result.brief())
    elif paragraph:
        say(result.paragraph)
    else:
        say(*(result.parts() if details else result.brief()), "", "To fit the planned model:", f"  {fitting}")


def _textbook_rule(model: ModelOptions, assumed: bool) -> ModelOptions | None:
    """The options of `fit` for LDA or QDA if the study will fit one of those, for which the plan is exact."""
    name = model.model.lower()
    estimate = model.covariance or {"qda": "separate"}.get(name, "pooled")
    is_named = name in ("lda", "qda") or (name == "auto" and (assumed or model.covariance or model.divisor))
    if not (
        is_named
        or (name == "gaussian" and model.shrinkage == "0" and model.covariance in ("pooled", "separate"))
    ):
        return None
    if estimate not in {"lda": ["pooled"], "qda": ["separate"]}.get(name, ["pooled", "separate"]):
        raise InputError(
            f"--covariance must be pooled (LDA) or separate (QDA) and agree with --model, not {estimate!r}."
        )
    others = {"rule": model.rule, "kernel": model.kernel, "bandwidth": model.bandwidth}
    refuse_options(
        "does not go with LDA or QDA", shrinkage=None if model.shrinkage == "0" else model.shrinkage, **others
    )
    return ModelOptions("gaussian", estimate, "0", model.divisor, seed=model.seed)


def _forecast(
    data: "LabelledData", population: Population, decision: DecisionOptions, model: ModelOptions
) -> "Forecast":
    from hullbayes.planning import forecast

    priors = pilot_priors(data, population, decision)
    found = forecast(
        data.dataset, classifier=model.build(data, decision), priors=priors, random_state=model.seed
    )
    return replace(found, takes_priors=False) if population.estimate_priors else found


def _plan(source: "Scenario | Forecast", goal: Goal, seed: int) -> "Plan":
    from hullbayes.planning import plan

    return plan(
        source,
        goal.regret,
        goal.scheme.lower(),
        goal.assurance,
        error=goal.error,
        budget=goal.budget,
        case_costs=_parse_by_class(goal.case_cost, source.classes, "--case-cost", default=1),
        screening_cost=goal.screening_cost,
        quantile=goal.quantile,
        in_hand=goal.in_hand and _parse_by_class(goal.in_hand, source.classes, "--in-hand", default=0),
        random_state=seed,
    )


def _fit_command(
    plan: "Plan",
    source: "Scenario | Forecast",
    table: Path | None,
    label: str | None,
    model: ModelOptions,
    file: FileOptions,
    columns: ColumnOptions,
    group: str | None,
) -> str:
    """The command that fits the planned model, reading the table just as this one did."""
    from hullbayes.planning import Forecast

    chosen: Any = columns
    if isinstance(source, Forecast):
        with_priors = plan.needs_priors or not source.as_in_pilot
    else:
        with_priors = not source.learner.estimate_priors
        chosen = {"features": source.columns, "ignore_case": columns.ignore_case}
        model = replace(model, ignore_gap_pattern=source.population.gaps is not None, seed=0)
    changed = {name: value for name, value in asdict(model).items() if value != getattr(ModelOptions, name)}
    return fit_command(plan, table, label, with_priors, file, chosen, {"group": group}, changed)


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
