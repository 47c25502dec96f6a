"""What is asked of a plan: its goal, its prices and the cases in hand."""

from contextlib import suppress
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.errors import InputError, require, setting, suggestion
from hullbayes.planning.curves.base import Curve
from hullbayes.planning.parameters import is_share, require_choice
from hullbayes.planning.search.best import Search
from hullbayes.planning.search.rays import SCHEMES, Sampling


@dataclass(frozen=True)
class Goal:
    """One of a target `regret`, a target `error` and a `budget`, and how it is to be met."""

    regret: float | None
    error: float | None
    budget: float | None
    scheme: str
    assurance: float | None
    quantile: float | None

    def __post_init__(self) -> None:
        goals = {"target regret": self.regret, "target error": self.error, "budget": self.budget}
        given = [(name, goal) for name, goal in goals.items() if goal is not None]
        require(
            len(given) == 1,
            f"Give one goal: either a target regret or a budget or a target error ({setting('regret')}, "
            f"{setting('budget')} or {setting('error')}).",
        )
        name, goal = given[0]
        if not (isinstance(goal, Real) and 0 < float(goal) < inf):
            cause = "is unreachable, since a fitted rule falls short" if self.regret == 0 else "is no use"
            raise InputError(f"A {name} of {goal!r} {cause}. Give a finite number above 0.")
        require_choice("scheme", self.scheme, SCHEMES)
        require(
            self.quantile is None or is_share(self.quantile),
            f"{setting('quantile')} must lie between 0 and 1, not {self.quantile!r}.",
        )
        require(
            self.assurance is None or (is_share(self.assurance) and 0.5 <= self.assurance <= 0.99),
            f"The assurance must lie from 0.5 to 0.99, such as 0.8, but it is {self.assurance!r}.",
        )

    def check_units(self, priors: FloatArray, costs: FloatArray) -> None:
        """Refuse a target that any rule meets, which is usually a percentage."""
        worst = float(priors @ costs.max(axis=1) - (self.error is None) * priors @ np.diag(costs))
        name, target = ("a regret", self.regret) if self.error is None else ("an error", self.error)
        require(
            target is None or target < worst,
            f"Every rule meets {name} of {target}, since being always wrong costs {worst:g}. "
            "Targets are in the units of the costs: 0.01 is one error in a hundred cases.",
        )

    def target_above(self, limit: float) -> float | None:
        """The regret that meets the goal on a curve with this limit. It is 0 if none does."""
        return self.regret if self.error is None else max(self.error - limit, 0.0)

    def search(self, curve: Curve, sampling: Sampling) -> Search:
        return Search(curve, sampling, self.target_above(curve.limit), self.budget)


@dataclass(frozen=True, eq=False)
class Prices:
    """The cases in hand and the cost of measuring one, by class, and the cost of learning a case's class."""

    in_hand: IntArray
    case_costs: FloatArray
    screening_cost: float

    @classmethod
    def checked(
        cls, classes: tuple[Any, ...], in_hand: Any, case_costs: Any, screening_cost: Any
    ) -> "Prices":
        counts = _by_class(in_hand, classes, "in_hand", 0)
        require(
            (counts == counts.round()) & (counts <= 1e9),
            f"{setting('in_hand')} must be whole numbers up to a billion, but got {in_hand!r}.",
        )
        measuring = _by_class(case_costs, classes, "case_costs", 1)
        require(
            measuring > 0, "Measuring a case must cost more than 0, or the plan would ask for no end of them."
        )
        screening = float(_by_class(screening_cost, classes[:1], "screening_cost", 0)[0])
        return cls(counts.astype(np.int64), measuring, screening)

    def sampling(self, priors: FloatArray, curve: Curve) -> Sampling:
        most = max(curve.traits.most, int(self.in_hand.sum()))
        return Sampling(priors, self.in_hand, self.case_costs, self.screening_cost, curve.traits.fewest, most)


def _by_class(given: Any, classes: tuple[Any, ...], name: str, default: float) -> FloatArray:
    """One number for each class, from a number, a sequence or a mapping by label."""
    numbers = given
    if hasattr(given, "items"):
        named = dict(given.items())
        if strangers := [label for label in named if label not in classes]:
            raise InputError(
                f"{setting(name)} names {strangers[0]!r}, which is not a class. "
                f"{suggestion(strangers[0], classes)}"
            )
        numbers = [named.get(label, default) for label in classes]
    with suppress(TypeError, ValueError):
        resolved = np.array(np.broadcast_to(np.array(numbers, np.float64), len(classes)))
        if ((resolved >= 0) & (resolved < 1e15)).all():
            return resolved
    each = ", or one such per class" if len(classes) > 1 else ""
    raise InputError(f"{setting(name)} must be a finite number of at least 0{each}, but got {given!r}.")
