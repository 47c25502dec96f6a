"""The four ways of collecting a training sample, and the class counts that each can produce."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import islice
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes.decision import resolve_priors
from hullbayes.errors import InputError, suggestion
from hullbayes.planning.designs.inverse_sampling import (
    TAIL_COUNTS,
    TAIL_DEVIATIONS,
    CountLaw,
    draw_stopping_points,
    mean_wait,
    stopping_points,
    weighted_quantile,
)

# Beyond two classes a law is sampled. With many, each draw averages over them, so fewer draws will do.
_MOST_DRAWS, _MOST_COUNTS_DRAWN = 1 << 14, 1 << 16


@dataclass(frozen=True, eq=False)
class Outcomes:
    """What a design can yield: (m, K) counts of measured cases and of known labels, and (m,) probabilities.

    With two classes this is the law itself, in order. With more it is a large seeded sample of the law.
    """

    measured: IntArray
    labelled: IntArray
    probabilities: FloatArray
    #: The chance of the outcomes that `given` has removed.
    excluded: float = 0.0

    def given(self, usable: BoolArray) -> "Outcomes":
        """The law conditional on the marked outcomes."""
        if usable.all():
            return self
        kept = self.probabilities[usable]
        excluded = float(self.probabilities[~usable].sum())
        return Outcomes(self.measured[usable], self.labelled[usable], kept / kept.sum(), excluded)

    def at(self, levels: FloatArray) -> tuple[IntArray, IntArray]:
        """The measured and labelled counts at these quantiles of the law."""
        chosen = np.searchsorted(self._cumulative, levels).clip(max=len(self.probabilities) - 1)
        return self.measured.take(chosen, axis=0), self.labelled.take(chosen, axis=0)

    @cached_property
    def _cumulative(self) -> FloatArray:
        return np.cumsum(self.probabilities)


@dataclass(frozen=True)
class Recruitment:
    """The result of a stopping rule: positions to measure, labels seen per class, and whether it finished."""

    rows: tuple[int, ...]
    counts: tuple[int, ...]
    complete: bool


class Design(ABC):
    """How many cases to collect, and how. Where there are cases in hand, its numbers include them."""

    scheme: ClassVar[str]

    @abstractmethod
    def outcomes(self, priors: FloatArray, in_hand: IntArray) -> Outcomes:
        """The law of the final class counts.

        Parameters
        ----------
        priors
            The (K,) shares of the classes in the population.
        in_hand
            The (K,) cases that are already measured.

        Returns
        -------
        Outcomes
            The possible counts, and their probabilities.
        """

    @abstractmethod
    def workload(self, priors: FloatArray, in_hand: IntArray) -> tuple[FloatArray, float]:
        """The mean numbers of new cases measured, by class, and screened to learn their class.

        Parameters
        ----------
        priors
            The (K,) shares of the classes in the population.
        in_hand
            The (K,) cases that are already measured.

        Returns
        -------
        tuple[FloatArray, float]
            The (K,) numbers measured, and the number screened.
        """

    def to_dict(self: Any) -> dict[str, Any]:
        """The scheme and its numbers, ready for JSON."""
        return {"scheme": self.scheme, **asdict(self)}


@dataclass(frozen=True, init=False, repr=False)
class Separate(Design):
    """A fixed number of cases from each class, as in a case-control study.

    Parameters
    ----------
    *sizes
        One number for each class.
    survey
        The size of an outside random sample, from which a scenario with `estimate_priors=True` takes the
        priors. The study's own sample says nothing about them..
    """

    sizes: tuple[int, ...]
    survey: int | None
    scheme = "separate"

    def __init__(self, *sizes: int, survey: int | None = None) -> None:
        object.__setattr__(self, "sizes", _per_class(sizes, "Separate"))
        object.__setattr__(self, "survey", None if survey is None else _count(survey, "The survey's size"))

    def __repr__(self) -> str:
        survey = "" if self.survey is None else f", survey={self.survey}"
        return f"Separate({', '.join(map(str, self.sizes))}{survey})"

    def outcomes(self, priors: FloatArray, in_hand: IntArray) -> Outcomes:
        counts = (in_hand + _still_needed(self, self.sizes, in_hand))[None]
        if self.survey is None:
            return Outcomes(counts, counts, np.ones(1))
        surveyed = Mixture(self.survey).outcomes(priors, np.zeros_like(in_hand))
        return replace(surveyed, measured=np.broadcast_to(counts, surveyed.labelled.shape))

    def workload(self, priors: FloatArray, in_hand: IntArray) -> tuple[FloatArray, float]:
        return _still_needed(self, self.sizes, in_hand).astype(np.float64), float(self.survey or 0)


@dataclass(frozen=True, repr=False)
class Mixture(Design):
    """A random sample of a fixed `size` from the whole population."""

    size: int
    scheme = "mixture"

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", _count(self.size, "The size of a Mixture"))

    def __repr__(self) -> str:
        return f"Mixture({self.size})"

    def outcomes(self, priors: FloatArray, in_hand: IntArray) -> Outcomes:
        size = max(self.size - int(in_hand.sum()), 0)
        if len(priors) > 2:
            return _drawn(in_hand + np.random.default_rng(0).multinomial(size, priors, _n_draws(priors)))
        first, probabilities = binomial_law(size, priors[0])
        counts = in_hand + np.column_stack([first, size - first])
        return Outcomes(counts, counts, probabilities)

    def workload(self, priors: FloatArray, in_hand: IntArray) -> tuple[FloatArray, float]:
        size = max(self.size - int(in_hand.sum()), 0)
        return size * priors, float(size)


@dataclass(frozen=True, init=False, repr=False)
class _UntilFilled(Design):
    """Cases are drawn at random until every class has met its quota."""

    quotas: tuple[int, ...]
    measures_surplus: ClassVar[bool]

    def __init__(self, *quotas: int) -> None:
        object.__setattr__(self, "quotas", _per_class(quotas, type(self).__name__))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self.quotas))})"

    def law(self, priors: ArrayLike) -> CountLaw:
        """The exact law of the labels seen in each of two classes.

        Parameters
        ----------
        priors
            Each class's share of the cases that arrive.

        Returns
        -------
        CountLaw
            The probabilities of the class counts, and of their total.
        """
        if len(self.quotas) != 2:
            raise InputError(
                f"The law in closed form is for two classes, and {self} has {len(self.quotas)}. "
                "Use mean_total and total_quantile."
            )
        first, second = self._shares(priors)
        return CountLaw((self.quotas[0], self.quotas[1]), (float(first), float(second)))

    def mean_total(self, priors: ArrayLike) -> float:
        """The mean number of cases drawn.

        Parameters
        ----------
        priors
            Each class's share of the cases that arrive.

        Returns
        -------
        float
            The mean, over studies, of all the cases whose class is learnt.
        """
        return mean_wait(np.array(self.quotas), self._shares(priors))

    def total_quantile(self, priors: ArrayLike, level: float) -> int:
        """The number of cases that suffices with probability `level`; simulated beyond two classes.

        Parameters
        ----------
        priors
            Each class's share of the cases that arrive.
        level
            The share of studies, between 0 and 1.

        Returns
        -------
        int
            The number of cases drawn that this share of studies stay within.
        """
        if len(self.quotas) == 2:
            return self.law(priors).total_quantile(level)
        outcomes = self.outcomes(self._shares(priors), np.zeros(len(self.quotas), np.int64))
        return int(weighted_quantile(outcomes.labelled.sum(axis=1), outcomes.probabilities, level))

    def recruit(
        self, labels: Iterable[Any], classes: Sequence[Any] | None = None, cap: int | None = None
    ) -> Recruitment:
        """Read labels until every quota is met, the stream ends, or `cap` have been read, and no further.

        Parameters
        ----------
        labels
            The classes of the cases, as they arrive.
        classes
            The labels in the order of the quotas. By default 0, 1, and so on.
        cap
            The most labels to read.

        Returns
        -------
        Recruitment
            The `rows` to measure, the `counts` of the labels seen, and whether it is `complete`.

        Examples
        --------
        >>> Quota(1, 2).recruit("aaabab", classes="ab")
        Recruitment(rows=(0, 3, 5), counts=(4, 2), complete=True)
        """
        classes = range(len(self.quotas)) if classes is None else classes
        quotas = dict(zip(classes, self.quotas, strict=False))
        if not len(classes) == len(quotas) == len(self.quotas):
            raise InputError(f"{self} needs {len(self.quotas)} different classes, but got {list(classes)}.")
        rows, seen, unfilled = [], dict.fromkeys(quotas, 0), sum(self.quotas)
        for row, label in enumerate(islice(labels, None if cap is None else _count(cap, "The cap"))):
            if label not in seen:
                raise InputError(f"Label {row}, {label!r}, is not a class. {suggestion(label, classes)}")
            seen[label] += 1
            wanted = seen[label] <= quotas[label]
            unfilled -= wanted
            if wanted or self.measures_surplus:
                rows.append(row)
            if not unfilled:
                break
        return Recruitment(tuple(rows), tuple(seen.values()), not unfilled)

    def outcomes(self, priors: FloatArray, in_hand: IntArray) -> Outcomes:
        needed = _still_needed(self, self.quotas, in_hand)
        if len(priors) > 2:
            rng = np.random.default_rng(0)
            seen = _drawn(in_hand + draw_stopping_points(needed, priors, _n_draws(priors), rng))
        else:
            counts, probabilities = stopping_points(needed, priors, thinned=True)
            seen = Outcomes(in_hand + counts, in_hand + counts, probabilities)
        if self.measures_surplus:
            return seen
        return replace(seen, measured=np.broadcast_to(in_hand + needed, seen.labelled.shape))

    def workload(self, priors: FloatArray, in_hand: IntArray) -> tuple[FloatArray, float]:
        needed = _still_needed(self, self.quotas, in_hand)
        screened = mean_wait(needed, priors)
        return screened * priors if self.measures_surplus else needed.astype(np.float64), screened

    def _shares(self, priors: ArrayLike) -> FloatArray:
        shares = resolve_priors(priors, range(len(self.quotas)), np.ones(len(self.quotas)))
        if not shares.all():
            raise InputError("A class with prior 0 never meets its quota. Give every class a positive prior.")
        return shares


class DoubleInverse(_UntilFilled):
    """Measure cases as they come until every class has at least its quota: the paper's scheme.

    Parameters
    ----------
    *quotas
        One number for each class.

    Examples
    --------
    >>> round(DoubleInverse(20, 5).mean_total([0.1, 0.9]))
    200
    """

    scheme = "double-inverse"
    measures_surplus = True


class Quota(_UntilFilled):
    """Screen cases until every class has its quota. The surplus is counted but not measured.

    Parameters
    ----------
    *quotas
        One number for each class.
    """

    scheme = "quota"
    measures_surplus = False


def binomial_law(size: int, chance: float) -> tuple[IntArray, FloatArray]:
    """The counts that hold all but about 1e-16 of a binomial law, and their probabilities."""
    reach = TAIL_DEVIATIONS * np.sqrt(size * chance * (1 - chance)) + TAIL_COUNTS
    counts = np.arange(max(0, int(size * chance - reach)), min(size, int(size * chance + reach)) + 1)
    log_masses = special.xlogy(counts, chance) + special.xlog1py(size - counts, -chance)
    log_masses -= special.gammaln(counts + 1) + special.gammaln(size - counts + 1)
    return counts, special.softmax(log_masses)


def _n_draws(priors: FloatArray) -> int:
    return int(np.clip(_MOST_COUNTS_DRAWN // len(priors), 256, _MOST_DRAWS))


def _drawn(counts: IntArray) -> Outcomes:
    return Outcomes(counts, counts, np.full(len(counts), 1 / len(counts)))


def _still_needed(design: Design, wanted: tuple[int, ...], in_hand: IntArray) -> IntArray:
    if len(wanted) != len(in_hand):
        raise InputError(
            f"{design} has {len(wanted)} numbers, but there are {len(in_hand)} classes. Give one per class."
        )
    return np.maximum(np.array(wanted) - in_hand, 0)


def _per_class(numbers: tuple[Any, ...], design: str) -> tuple[int, ...]:
    if len(numbers) < 2:
        raise InputError(f"{design} takes one number per class, as in {design}(30, 70), but got {numbers}.")
    return tuple(_count(number, f"Each number in {design}") for number in numbers)


def _count(number: Any, name: str) -> int:
    if not (isinstance(number, Real) and 1 <= float(number) <= 1e9 and float(number).is_integer()):
        raise InputError(f"{name} must be a whole number from 1 to a billion, but got {number!r}.")
    return int(float(number))
