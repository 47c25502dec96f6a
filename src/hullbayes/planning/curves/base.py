"""All that a search knows of a problem: regret as a function of the design."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes.errors import InputError
from hullbayes.planning.designs import Design
from hullbayes.planning.designs.inverse_sampling import weighted_quantile

#: A figure for each design, which is infinite if the design is too small to use.
Measure = Callable[[Design], float]


@dataclass(frozen=True)
class Regret:
    """How far a rule's risk lies above the Bayes risk: its `value`, with a standard error `se`.

    `unusable` is the chance that the design yields too few cases to fit the rule. The other figures
    are conditional on its yielding enough.
    """

    value: float
    se: float
    bayes_risk: float
    method: str
    unusable: float = 0.0
    #: The regret of each simulated study.
    draws: FloatArray | None = field(default=None, repr=False, compare=False)

    @property
    def risk(self) -> float:
        """The Bayes risk plus the regret."""
        return self.bayes_risk + self.value

    def quantile(self, level: float) -> float:
        """The regret that this share of studies stay within.

        Parameters
        ----------
        level
            The share, between 0 and 1.

        Returns
        -------
        float
            That quantile of a single study's regret.
        """
        if self.draws is None:
            raise InputError(
                "Quantiles come from simulated studies. Use expected_regret with method='exact'."
            )
        return weighted_quantile(self.draws, np.ones(len(self.draws)), level)

    def scaled(self, factor: float) -> "Regret":
        """The regret of a nearby design, which is `factor` times this one."""
        draws = None if self.draws is None else factor * self.draws
        return replace(self, value=factor * self.value, se=factor * self.se, draws=draws)

    def to_dict(self) -> dict[str, Any]:
        """The figures, ready for JSON."""
        figures = {
            name: getattr(self, name) for name in ("value", "se", "bayes_risk", "risk", "method", "unusable")
        }
        levels = () if self.draws is None else (0.5, 0.9, 0.95)
        return figures | {"quantiles": {str(level): self.quantile(level) for level in levels}}

    def __str__(self) -> str:
        error = f" (standard error {self.se:.1g})" if self.se else ""
        limit = "the horizon's risk" if self.method == "forecast" else "a Bayes risk"
        text = f"Regret {self.value:.4g}{error} above {limit} of {self.bayes_risk:.4g}"
        if self.draws is not None:
            text += f"; 90% of studies stay within {self.quantile(0.9):.3g}"
        if self.unusable >= 0.0005:
            text += f"; {self.unusable:.1%} of samples are too small to fit"
        return f"{text}."


@dataclass(frozen=True)
class Traits:
    """What a search should know about a curve before it spends time on it."""

    #: The fewest cases that a design may ask of any class, and the most that it may ask in all.
    fewest: int
    most: int
    #: Where to start: class shares for cases of equal cost, and a size.
    shares: FloatArray
    size: int
    #: Whether the rule needs the classes in those shares, as one that takes its priors from the sample does.
    fixed_shares: bool = False
    #: The relative error of values that are slow to find. It is 0 if they are instant.
    noise: float = 0.0
    #: Whether the surrogate is cheap and steady enough to be worth following to the last case.
    smooth: bool = True
    #: Whether the surrogate knows the rule. If not, it proposes designs but gives no figures.
    informative: bool = True


class Curve(ABC):
    """Regret against design: how far the risk lies above the `limit` that more cases lead to."""

    @property
    @abstractmethod
    def traits(self) -> Traits:
        """How to search this curve."""

    @property
    @abstractmethod
    def limit(self) -> float:
        """The risk from which regret is measured."""

    @abstractmethod
    def regret(self, design: Design) -> Regret | None:
        """The design's regret in full, or None if the design is too small to use."""

    def value(self, design: Design) -> float:
        """The figure that a target applies to: the mean regret, or a quantile."""
        return self.surrogate(design)

    @abstractmethod
    def surrogate(self, design: Design, stream: FloatArray | None = None) -> float:
        """A quick figure that ranks designs as `value` does, if recruits come in the shares of `stream`."""

    def rough_value(self, design: Design) -> float:
        """`value` with less effort, for use where the surrogate is not informative."""
        return self.value(design)

    @property
    def allocation(self) -> Measure | None:
        """A measure for sharing cases among the classes, where the surrogate is too noisy or flat for it."""
        return None

    def approximation(self, scale: float) -> Measure:
        """Rough values: the surrogate's times `scale`, if it is informative."""
        if not self.traits.informative:
            return self.rough_value
        return lambda design: scale * self.surrogate(design)
