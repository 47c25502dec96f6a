"""The law of the class counts when cases are drawn until every class has met its quota."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.errors import InputError

_LONGEST_TABLE = 20_000_000
_GRID = 3000
# A law of counts holds under 1e-16 beyond this many standard deviations and this many counts more.
TAIL_DEVIATIONS, TAIL_COUNTS = 9, 20
_LOG_NEGLIGIBLE = -37


@dataclass(frozen=True)
class CountLaw:
    """The exact law of two class counts M_i, and of their total, under double inverse sampling.

    `quotas` are the paper's k_i and `priors` its pi_i. Classes are numbered from 0.

    >>> law = CountLaw(quotas=(5, 8), priors=(0.3, 0.7))
    >>> round(law.mean_total, 2), law.total_quantile(0.95)
    (17.86, 28)
    """

    quotas: tuple[int, int]
    priors: tuple[float, float]

    def marginal(self, label: int, count: ArrayLike) -> FloatArray:
        """P(M_label = count): equations 1 and 2.

        Parameters
        ----------
        label
            The class, 0 or 1.
        count
            One or more numbers of its cases.

        Returns
        -------
        FloatArray
            The probability of each number.
        """
        count = np.asarray(count)
        quota, other_quota, other_prior = self.quotas[label], self.quotas[1 - label], self.priors[1 - label]
        no_surplus = special.betainc(other_quota, quota + 1, other_prior)
        return np.where(count == quota, no_surplus, self._waiting_for(1 - label, count))

    def joint(self, first: ArrayLike, second: ArrayLike) -> FloatArray:
        """P(M_0 = first, M_1 = second): equation 3.

        Parameters
        ----------
        first, second
            Numbers of cases of class 0 and of class 1.

        Returns
        -------
        FloatArray
            The probability of each pair.
        """
        ends_on_first = np.equal(first, self.quotas[0]) * self._waiting_for(0, second)
        return ends_on_first + np.equal(second, self.quotas[1]) * self._waiting_for(1, first)

    def total(self, size: ArrayLike) -> FloatArray:
        """P(M_0 + M_1 = size).

        Parameters
        ----------
        size
            One or more numbers of cases in all.

        Returns
        -------
        FloatArray
            The probability of each number.
        """
        size = np.asarray(size)
        return self._waiting_for(0, size - self.quotas[0]) + self._waiting_for(1, size - self.quotas[1])

    @property
    def mean_total(self) -> float:
        """E[M_0 + M_1]."""
        return mean_wait(np.array(self.quotas), np.array(self.priors))

    def total_quantile(self, level: float) -> int:
        """The least total that is not exceeded with probability `level`.

        Parameters
        ----------
        level
            A probability from 0 to 1.

        Returns
        -------
        int
            The number of cases in all.
        """
        counts, probabilities = stopping_points(np.array(self.quotas), np.array(self.priors))
        return int(weighted_quantile(counts.sum(axis=1), probabilities, level))

    @property
    def mean_inverse(self) -> FloatArray:
        """E[1/M_i] for both classes, summed over the law."""
        counts, probabilities = stopping_points(np.array(self.quotas), np.array(self.priors))
        return probabilities @ (1 / counts)

    @property
    def approximate_mean_inverse(self) -> FloatArray:
        """E[1/M_i] by equations 8 and 9, corrected. They fall short by O(1/k^2)."""
        if min(self.quotas) < 2:
            raise InputError(f"Equations 8 and 9 need quotas of at least 2, but they are {self.quotas}.")
        quotas, priors = np.array(self.quotas), np.array(self.priors)
        other_quotas, other_priors = quotas[::-1], priors[::-1]
        no_surplus = special.betainc(other_quotas, quotas + 1, other_priors) / quotas
        surplus = special.betainc(quotas + 2, other_quotas - 1, priors) / (other_quotas - 1)
        return no_surplus + surplus * other_priors / priors

    def _waiting_for(self, last: int, others: ArrayLike) -> FloatArray:
        """The chance of stopping on class `last` with this many cases of the other class."""
        others, least = np.asarray(others), self.quotas[1 - last]
        probabilities = _negative_binomial(np.maximum(others, least), self.quotas[last], self.priors[last])
        return np.where(others >= least, probabilities, 0.0)


def stopping_points(
    quotas: IntArray, priors: FloatArray, thinned: bool = False
) -> tuple[IntArray, FloatArray]:
    """Every way that two-class sampling can end, and its chance, by rising surplus of class 0.

    A quota may be 0. Tails holding less than about 1e-16 are left off. If `thinned`, a very long run of
    counts is stood in for by a fine grid, which moves means by a few parts in 100,000.
    """
    if not quotas.any():
        return np.zeros((1, 2), np.int64), np.ones(1)
    points, probabilities = [], []
    for last in np.flatnonzero(quotas):
        quota, prior = quotas[last], priors[last]
        mean = quota * (1 - prior) / prior
        reach = TAIL_DEVIATIONS * np.sqrt(quota * (1 - prior)) / prior
        start = max(quotas[1 - last], int(mean - reach))
        stop = max(start, int(mean + reach + _LOG_NEGLIGIBLE / np.log1p(-prior)))
        if thinned and stop - start > _GRID:
            others = np.unique(np.geomspace(start + 1, stop + 1, _GRID).round().astype(np.int64)) - 1
            widths = np.diff(np.concatenate([[start - 1], others, [stop + 1]]))
            widths = (widths[1:] + widths[:-1]) / 2
        elif stop - start > _LONGEST_TABLE:
            raise InputError(
                f"Finding {quota:,} cases of a class with prior {prior:g} means screening about "
                f"{mean:,.0f} others, which is too many to sum over. Sample the classes separately."
            )
        else:
            others, widths = np.arange(start, stop + 1), np.ones(1)
        rising = slice(None, None, 1 if last else -1)
        points.append(np.where(np.arange(2) == last, quota, others[rising, None]))
        probabilities.append((widths * _negative_binomial(others, quota, prior))[rising])
    joined = np.concatenate(probabilities)
    return np.concatenate(points), joined / joined.sum()


def draw_stopping_points(quotas: IntArray, priors: FloatArray, n: int, rng: np.random.Generator) -> IntArray:
    """Final counts (n, K) for any number of classes, by letting each arrive as a Poisson process."""
    filled = rng.gamma(quotas, size=(n, len(quotas))) / priors
    return quotas + rng.poisson(priors * (filled.max(axis=1, keepdims=True) - filled))


def mean_wait(quotas: IntArray, priors: FloatArray) -> float:
    """The mean number of cases drawn until every quota is met."""
    quotas, priors = quotas[quotas > 0], priors[quotas > 0]
    if len(quotas) < 2:
        return float((quotas / priors).sum())
    if len(quotas) == 2:
        fills_last = special.betainc(quotas[::-1], quotas + 1, priors[::-1] / priors.sum())
        return float(quotas / priors @ fills_last)
    # With Poisson arrivals at unit rate, the mean count equals the mean time at which the last quota fills.
    start = max(0.0, ((quotas - 7 * np.sqrt(quotas)) / priors).max())
    stop = ((quotas + 7 * np.sqrt(quotas) + 25) / priors).max()
    nodes, weights = _legendre_rule()
    times = start + (stop - start) * (nodes[:, None] + 1) / 2
    unfinished = 1 - special.gammainc(quotas, times * priors).prod(axis=1)
    return float(start + (stop - start) / 2 * weights @ unfinished)


def weighted_quantile(values: FloatArray | IntArray, probabilities: FloatArray, level: float) -> float:
    """The least value that is not exceeded with probability `level`."""
    if not 0 < level < 1:
        raise InputError(f"A quantile's level must lie between 0 and 1, such as 0.9, but it is {level}.")
    return float(np.quantile(values, level, weights=probabilities, method="inverted_cdf"))


@cache
def _legendre_rule() -> tuple[FloatArray, FloatArray]:
    return np.polynomial.legendre.leggauss(200)


def _negative_binomial(failures: IntArray, successes: int, chance: float) -> FloatArray:
    # scipy.stats has this law, but takes longer to import than a whole plan takes to make.
    log_ways = special.gammaln(successes + failures) - special.gammaln(failures + 1)
    log_path = successes * np.log(chance) + failures * np.log1p(-chance)
    return np.exp(log_ways - special.gammaln(successes) + log_path)
