"""A classifier's learning curve, as a pilot foretells it."""

from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import gammaincinv

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.errors import require, setting
from hullbayes.planning.curves.base import Curve, Measure, Regret, Traits
from hullbayes.planning.curves.empirical.extrapolation import Evidence, LearningCurves, Prior
from hullbayes.planning.designs import Design
from hullbayes.planning.phrases import interval_text, outlook_table, risk_name, rounded_up
from hullbayes.results import Interval, Part, Result, plain

# Curves were checked up to about this many cases. A larger pilot looks this many times its size ahead.
_LEAST_HORIZON, _REACH = 5000, 10
# The share of the regret that any case lowers, whatever its class: the expansion's shared term.
_SHARED = 0.25
# A class that the pilot's fits never confused keeps this share of the mean doubt.
_LEAST_DOUBT = 0.05
# A pilot cannot tell if it is worth fewer rows than this: its error is then open by a quarter or more.
_LEAST_TELLING = 30
# The regrets of single studies scatter about their mean as a gamma law of this shape.
_STUDY_SHAPE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Result):
    """The risk to expect of a classifier as its training sample grows. `forecast` makes one.

    Sizes count the cases `in_hand`. Where rows are repeated measurements, a case is a subject.
    """

    classes: tuple[Any, ...]
    priors: FloatArray
    costs: FloatArray
    #: The pilot's cases, by class.
    in_hand: IntArray
    #: Whether the priors are the pilot's own class shares.
    as_in_pilot: bool
    #: The classifier, not fitted.
    classifier: Any
    #: Whether the classifier can be told the priors, so that the classes may be sampled in any shares.
    takes_priors: bool
    #: "case", or "subject".
    unit: str
    evidence: Evidence
    prior: Prior

    @property
    def size(self) -> int:
        """The cases in the pilot."""
        return self.evidence.size

    @property
    def horizon(self) -> int:
        """How far ahead the forecast looks. Regret is measured from the risk at this size."""
        return max(_LEAST_HORIZON, rounded_up(_REACH * self.size))

    @property
    def baseline(self) -> float:
        """The risk of always making the same call."""
        return float((self.priors @ self.costs).min())

    @property
    def pilot_needed(self) -> int | None:
        """If the pilot is too small to plan from, about how many cases would be enough."""
        worth = self.evidence.effective_size
        return rounded_up(self.size * 1.5 * _LEAST_TELLING / worth) if worth < _LEAST_TELLING - 1e-6 else None

    def risk(self, size: float | Design) -> Interval:
        """The risk to expect, which with the default costs is the error rate.

        Parameters
        ----------
        size
            A number of cases in the pilot's class shares, or a design such as `Separate(200, 100)`.

        Returns
        -------
        Interval
            Its `value`, and a 90% interval from `low` to `high`.
        """
        if isinstance(size, Design):
            size = self.equivalent_size(size, 0 * self.in_hand, self.stream)
        require(
            isinstance(size, Real) and 0 < float(size) < inf,
            f"A forecast is for a number of cases above 0, or a design with every class, not {size!r}.",
        )
        risks = self.risks(size)
        return Interval(float(risks[0]), _quantile(risks, 0.05), _quantile(risks, 0.95))

    def risks(self, size: float) -> FloatArray:
        correct = np.diag(self.costs)
        # A pilot of one class has no mistake to cost, but may have missed a class.
        always_wrong = self.priors @ (self.costs.max(axis=1) - correct) or 1.0
        return self.priors @ correct + always_wrong * self._curves.at(size)

    @cached_property
    def _curves(self) -> LearningCurves:
        return LearningCurves.of(self.evidence, self.prior)

    @cached_property
    def alphas(self) -> FloatArray:
        doubts = self.evidence.doubts
        return np.sqrt(self.evidence.shares * (doubts + _LEAST_DOUBT * doubts.mean() + 1e-12))

    @cached_property
    def shares(self) -> FloatArray:
        return self.in_hand / self.in_hand.sum()

    @property
    def stream(self) -> FloatArray:
        # Subjects may differ in their numbers of rows, so their shares need not be those of the rows.
        return self.shares if self.as_in_pilot else self.priors

    def equivalent_size(self, design: Design, in_hand: IntArray, stream: FloatArray) -> float:
        # As in the expansion, regret follows a sum of alpha / count. An empty class counts as half a case.
        outcomes = design.outcomes(stream, in_hand)
        counts = np.maximum(outcomes.measured, 0.5)
        by_class = (1 / counts) @ self.alphas / (self.alphas / self.shares).sum()
        return float(1 / (outcomes.probabilities @ (_SHARED / counts.sum(axis=1) + (1 - _SHARED) * by_class)))

    def outlook(self) -> dict[int, Interval]:
        """The risk now and at about two, five and ten times the pilot's size, by the number of cases."""
        sizes = [self.size, *(rounded_up(times * self.size) for times in (2, 5, _REACH))]
        return {size: self.risk(size) for size in sizes}

    def present(self) -> str:
        """The risk now, in a sentence."""
        now, held = self.risk(self.size), f"{self.size:,} {self.unit}s"
        sentence = f"With the {held} in hand, the {risk_name(self.costs)} is {interval_text(now)}."
        if now.high < self.baseline:
            return sentence
        return f"{sentence} Always making the same call gives {self.baseline:.3f}, which may be as good."

    def assumptions(self) -> list[str]:
        """What the forecast takes for granted."""
        found = [
            f"The forecast is for {type(self.classifier).__name__} on the pilot's columns. New {self.unit}s "
            "are taken to be like the pilot's, with the same gaps.",
            f"It looks ahead to {self.horizon:,} {self.unit}s, where the {risk_name(self.costs)} is expected "
            f"to be {interval_text(self.risk(self.horizon))}. More {self.unit}s, or another model, may do "
            "better still.",
        ]
        if self.as_in_pilot:
            found.append(
                "Figures are for classes as common as in the pilot. If they were recruited separately, as "
                f"in a case-control study, give their true shares with {setting('priors')}."
            )
        return found

    def parts(self) -> list[Part]:
        return [self.present(), outlook_table(self.outlook(), self.costs, self.size, unit=self.unit)]

    def to_dict(self) -> dict[str, Any]:
        """The forecast, ready for JSON."""
        names = "classes", "priors", "costs", "in_hand", "size", "unit", "horizon", "baseline", "pilot_needed"
        outlook = [{"cases": size, **plain(risk)} for size, risk in self.outlook().items()]
        return {name: plain(getattr(self, name)) for name in names} | {"outlook": outlook}


@dataclass(frozen=True, eq=False)
class ForecastCurve(Curve):
    """The regret that a forecast's curves stay within at a confidence `level`, or that of its central one.

    With `of_risk`, the limit is taken at that level too. The two doubts are then added in full, because the
    pilots that find a target error within reach are the lucky ones.
    """

    forecast: Forecast
    in_hand: IntArray
    level: float | None
    of_risk: bool
    quantile: float | None
    fixed_shares: bool

    @cached_property
    def traits(self) -> Traits:
        forecast = self.forecast
        shares = forecast.shares if self.fixed_shares else np.sqrt(forecast.alphas)
        return Traits(1, _REACH * forecast.horizon, shares, 2 * forecast.size, self.fixed_shares)

    @cached_property
    def limit(self) -> float:
        return self._at_level(self._limits) if self.of_risk else float(self._limits[0])

    def regret(self, design: Design) -> Regret:
        mean = self._mean_regret(design, self.forecast.stream)
        return Regret(
            mean, 0.0, self.limit, "forecast", draws=mean * _study_factor(np.arange(0.5, 200) / 200)
        )

    def surrogate(self, design: Design, stream: FloatArray | None = None) -> float:
        mean = self._mean_regret(design, self.forecast.stream if stream is None else stream)
        return mean if self.quantile is None else mean * float(_study_factor(self.quantile))

    @property
    def allocation(self) -> Measure:
        # Regret is flat beyond the horizon, but the best shares still make the most of the cases.
        return lambda design: 1 / self.forecast.equivalent_size(design, self.in_hand, self.forecast.stream)

    @cached_property
    def _limits(self) -> FloatArray:
        return self.forecast.risks(self.forecast.horizon)

    def _mean_regret(self, design: Design, stream: FloatArray) -> float:
        risks = self.forecast.risks(self.forecast.equivalent_size(design, self.in_hand, stream))
        return max(self._at_level(risks - self._limits), 0.0)

    def _at_level(self, figures: FloatArray) -> float:
        return float(figures[0]) if self.level is None else _quantile(figures, self.level)


def _quantile(figures: FloatArray, level: float) -> float:
    rank = round(level * (len(figures) - 1))
    return float(np.partition(figures, rank)[rank])


def _study_factor(level: float | FloatArray) -> FloatArray:
    return gammaincinv(_STUDY_SHAPE, level) / _STUDY_SHAPE
