"""A plan: the design, what it promises, and how sure that is."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.planning.curves.base import Regret
from hullbayes.planning.designs import Design
from hullbayes.planning.phrases import MOST_CLASSES_NAMED, class_name, outlook_table, span
from hullbayes.results import Interval, Part, Result, Table, plain


@dataclass(frozen=True, eq=False)
class RegretCurve:
    """Regret against the total cases measured. For a pilot, `low` and `high` bound a 90% interval."""

    sizes: FloatArray
    regrets: FloatArray
    low: FloatArray | None
    high: FloatArray | None


@dataclass(frozen=True)
class SchemeOption:
    """One scheme's best design, with the new cases that it measures and screens on average.

    `screened_95` suffices 95% of the time. The last two fields say what happens if the rarest class
    turns out to be half as common among recruits as its prior says.
    """

    design: Design
    measured: float
    screened: float
    screened_95: int
    cost: float
    regret: float
    regret_if_rarer: float | None
    screened_if_rarer: float


@dataclass(frozen=True)
class Structures:
    """The expected risks of pooled and of separate covariances at the plan's size, and without limit.

    `crossover` is the total size from which separate covariances win, or None if they never do. A risk
    is None where the plan is too small to fit that structure. Those figures assume Gaussian classes;
    `held_out` gives both risks on the pilot's own rows, by cross-validation.
    """

    pooled_risk: float | None
    separate_risk: float | None
    pooled_limit: float
    separate_limit: float
    crossover: int | None
    held_out: tuple[float, ...] | None


@dataclass(frozen=True, eq=False, repr=False)
class Plan(Result):
    """What to collect. Print it, or read its fields; tuples run over `classes`.

    Attributes
    ----------
    design, in_hand
        The whole study, and the cases of it that are already measured.
    more, cost
        The new cases and their cost, on average where the scheme leaves them to chance.
    regret
        The `Regret` of the design. With an `assurance`, it is that of the least favourable population
        that the assurance covers.
    bayes_risk
        The risk from which the regret is measured. In a plan from a forecast, it is the classifier's own
        risk at the `horizon`, and for a pilot with `misfits` it is where the Gaussian rule is expected to
        level off. Neither is a floor for other models.
    more_interval, regret_interval, bayes_risk_interval
        90% intervals for a pilot's uncertainty.
    outlook
        The risk to expect, by the number of cases: now, as planned, and beyond.
    schemes, structures
        The best design of each scheme, and pooled against separate covariances.
    pilot_needed
        If the pilot is too small to tell, about how many cases would be enough.
    misfits, contradicted
        How the pilot clearly departs from the model that the plan assumes, and whether its rows show that
        model's figures to be wrong.
    notes, paragraph
        What the plan assumes, and a justification of the sample size for a grant application.
    """

    design: Design
    classes: tuple[Any, ...]
    priors: tuple[float, ...]
    costs: FloatArray
    in_hand: tuple[int, ...]
    more: tuple[int, ...]
    more_interval: tuple[tuple[int, int], ...] | None
    cost: float
    regret: Regret
    regret_interval: tuple[float, float] | None
    bayes_risk: float
    target: float | None
    target_error: float | None
    budget: float | None
    quantile: float | None
    assurance: float | None
    schemes: tuple[SchemeOption, ...]
    bayes_risk_interval: tuple[float, float] | None = None
    outlook: dict[int, Interval] = field(default_factory=dict)
    #: What is counted: "case", or "subject" where rows are repeated measurements.
    unit: str = "case"
    #: In a plan from a forecast, the size from whose risk the regret is measured.
    horizon: int | None = None
    structures: Structures | None = None
    pilot_needed: int | None = None
    misfits: tuple[str, ...] = ()
    contradicted: bool = False
    #: The answer, a sentence at a time.
    answer: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    paragraph: str = ""
    _trace: Callable[[], RegretCurve] | None = None
    _classifier: Callable[[], Any] | None = None

    @property
    def scheme(self) -> str:
        return self.design.scheme

    @property
    def size(self) -> int:
        """The cases that the finished study has measured."""
        return sum(self.in_hand) + sum(self.more)

    @property
    def too_small_to_tell(self) -> bool:
        """Whether the pilot leaves the answer open."""
        return self.pilot_needed is not None

    @property
    def is_answered(self) -> bool:
        """Whether the figures can be relied on. If not, the plan prints only the reason."""
        return not (self.too_small_to_tell or self.contradicted)

    @property
    def can_stop(self) -> bool:
        """Whether the cases in hand meet the target, and the pilot can say so."""
        return self.target is not None and not self.cost and self.is_answered

    @property
    def needs_priors(self) -> bool:
        """Whether the planned sample's class shares are too far from the priors to serve as them."""
        return not np.allclose(np.add(self.in_hand, self.more) / self.size, self.priors, atol=0.01)

    @property
    def limit_name(self) -> str:
        """What `bayes_risk` is, in words."""
        if self.horizon is not None:
            return f"what {self.horizon:,} {self.unit}s would give"
        return "what a Gaussian rule would give with unlimited cases" if self.misfits else "the Bayes risk"

    @property
    def summary(self) -> str:
        """The answer in plain words."""
        return " ".join(self.answer)

    def curve(self) -> RegretCurve:
        """Regret, or its planned quantile, from a fifth to five times the plan's size in its shares.

        Returns
        -------
        RegretCurve
            The `sizes` and their `regrets` and, for a pilot, a 90% band from `low` to `high`.
        """
        assert self._trace is not None
        return self._trace()

    def classifier(self) -> Any:
        """The planned rule, with its priors and costs, as an estimator that is ready to fit.

        Returns
        -------
        estimator or None
            None for a rule with known covariances, which no estimator offers.
        """
        return self._classifier and self._classifier()

    def brief(self) -> list[Part]:
        is_lengthy = self.is_answered and self.cost > 0 and len(self.classes) > MOST_CLASSES_NAMED
        return [*self.answer, *[self._cases_table()] * is_lengthy, *self._outlook_table()]

    def parts(self) -> list[Part]:
        comparisons = [*self._schemes_table(), *self._structures_table()] if self.is_answered else []
        return [*self.answer, self._cases_table(), *comparisons, *self._outlook_table(), *self.notes]

    def to_dict(self) -> dict[str, Any]:
        """The plan, ready for JSON."""
        names = ["summary", "can_stop", "too_small_to_tell", "scheme", "size"]
        names += [part.name for part in fields(self) if part.name[0] != "_" and part.name != "answer"]
        special = {
            "design": self.design.to_dict(),
            "regret": self.regret.to_dict(),
            "schemes": [plain(option) | {"design": option.design.to_dict()} for option in self.schemes],
            "outlook": [{"cases": size, **plain(risk)} for size, risk in self.outlook.items()],
        }
        return {name: plain(special.get(name, getattr(self, name))) for name in names}

    def _cases_table(self) -> Table:
        columns = {
            "class": list(map(str, self.classes)),
            "prior": self.priors,
            "in hand": self.in_hand,
            "to collect": self.more,
            "90% interval": self.more_interval and [span(*interval) for interval in self.more_interval],
        }
        return Table.of_columns("Cases", columns)

    def _outlook_table(self) -> list[Table]:
        if not (self.is_answered and self.outlook):
            return []
        return [outlook_table(self.outlook, self.costs, sum(self.in_hand), self.size, self.unit)]

    def _schemes_table(self) -> list[Table]:
        rarest = class_name(self.classes[self.priors.index(min(self.priors))])
        header = ["scheme", "measured", "screened", "cost", "regret", "regret if rarer", "screened if rarer"]
        rows = [
            [
                option.design.scheme,
                *(round(option.measured), round(option.screened), option.cost),
                *(option.regret, option.regret_if_rarer, round(option.screened_if_rarer)),
            ]
            for option in self.schemes
        ]
        title = f"Ways of sampling; 'if rarer' halves the share of {rarest} among recruits"
        return [Table(title, header, rows)] if rows else []

    def _structures_table(self) -> list[Table]:
        if (found := self.structures) is None:
            return []
        crossover, held_out = found.crossover, found.held_out
        if crossover is None:
            verdict = (
                "the pilot shows no gain from separate ones" if held_out else "separate ones never win here"
            )
        else:
            verdict = f"separate ones win from about {crossover:,} cases"
            if held_out and crossover < 2 * sum(self.in_hand) and held_out[1] >= held_out[0]:
                verdict += " in theory, but not on the pilot's own rows"
        columns: dict[str, Any] = {
            "covariance": ["pooled (LDA)", "separate (QDA)"],
            f"risk at {self.size:,} cases": [found.pooled_risk, found.separate_risk],
            "risk without limit": [found.pooled_limit, found.separate_limit],
            "held out in the pilot": held_out,
        }
        return [Table.of_columns(f"Covariances: {verdict}", columns)]
