"""The calibrated model of where gaps fall.

The probability of a pattern is a product over columns, left to right, of the probability of that column's gap
given the gaps before it, the always-observed values and the class. Each factor is a logistic
regression, averaged over priors that range from "the class does not matter" to "each class has its
own smooth curve". Factors in which the class probably does not matter are dropped.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaln

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.seeds import sample_by_class
from hullbayes.data.patterns import group_by_pattern
from hullbayes.errors import require
from hullbayes.missing.kernels import check_smoothing
from hullbayes.missing.logistic import LogisticFits, Prior, posterior_shares
from hullbayes.missing.predictors import Drivers, closest_partners, earlier_gap_terms, hints_at_class
from hullbayes.storable import register, require_shapes

#: Rows times columns with gaps that the regressions see; more would barely move them.
MOST_CELLS = 200_000
MOST_ROWS = 20_000
#: The same, times the classes, bounds their memory.
MOST_CLASS_CELLS = 2_000_000
MOST_CLASS_COEFFICIENTS = 64
#: Curves are tried once some column has this many gaps, and as many values.
GAPS_FOR_CURVES = 200
#: A column's gaps count as evidence when they depend on the class with at least this probability.
LEAST_BELIEF = 0.5
#: Empty rows count as evidence at this Bayes factor.
PLAIN_EVIDENCE = 100.0
#: A prior with less posterior probability is left out of the average.
LEAST_PRIOR_SHARE = 0.05
#: A driver is not used for a column if it is itself missing in this share of that column's gaps.
MOST_SHARED_GAPS = 0.2
#: New patterns count as normal once this share of the rows have a pattern of their own.
MOST_SINGLETONS = 0.01


@register("gap-regressions")
@dataclass(frozen=True, eq=False)
class GapRegressions:
    """The logistic regressions of the `columns` whose gaps depend on the class.

    `coefficients` is (columns, K, terms); the terms are 1, the drivers' and the earlier gaps'.
    `patterns` lists the patterns met in training, or has no rows if new ones were still turning up.
    """

    columns: IntArray
    partners: IntArray
    coefficients: FloatArray
    drivers: Drivers
    rates: FloatArray
    patterns: BoolArray
    largest_logit: float = 30.0

    def __post_init__(self) -> None:
        n = require_shapes(self, columns="r", partners="r", coefficients="r K t", rates="d", patterns="p d")
        require(isinstance(self.drivers, Drivers), "The gap regressions lack their always-observed columns.")
        require(0 < self.largest_logit < 700, "The gap regressions' largest logit is out of range.")
        require(n["t"] == self.drivers.n_terms + 3, "The gap regressions have the wrong number of terms.")
        for positions in (self.columns, self.partners, self.drivers.columns):
            known = positions.dtype.kind == "i" and np.isin(positions, np.arange(n["d"])).all()
            require(known, "The gap regressions name a column that does not exist.")

    def logits(self, values: FloatArray, gaps: BoolArray, absent: BoolArray) -> FloatArray:
        """The log-odds of a gap, (columns, K, n)."""
        earlier = earlier_gap_terms((gaps - self.rates) * ~absent, self.columns, self.partners)
        logits = self.coefficients[..., 1:-2] @ self.drivers.terms(values).T
        logits += self.coefficients[..., -2:] @ earlier.transpose(0, 2, 1)
        logits += self.coefficients[..., :1]
        return logits

    def log_probability(self, logits: FloatArray, gaps: BoolArray, absent: BoolArray) -> FloatArray:
        """The (K, n) log-probabilities that the logits give to these gaps; zero for an unfamiliar pattern."""
        counted = ~absent[self.columns]
        against = logits[counted] * (1.0 - 2.0 * gaps.T[self.columns[counted], None])
        surprises = np.log(1 + np.exp(np.minimum(against, self.largest_logit)))
        return -surprises.sum(axis=0) * self._familiar(gaps, absent)

    def _familiar(self, gaps: BoolArray, absent: BoolArray) -> BoolArray:
        if not len(self.patterns):
            return _all_in_row(~gaps[:, (self.rates == 0) & ~absent])
        # Sums of scrambled integers are exact in floating point, and tell patterns apart.
        keys = np.floor(np.sqrt(np.arange(len(absent)) + np.pi) % 1 * 2.0**40) * ~absent
        return np.isin(gaps @ keys, self.patterns @ keys)


@register("pattern-model")
@dataclass(frozen=True, eq=False)
class PatternModel:
    """How much a row's pattern of gaps says about its class.

    `empty_rates` is each class's probability of a row with nothing observed; the rates are all equal
    unless they plainly differ. `regressions` is None when no other gap depends on the class.

    >>> values = np.ones((200, 2))
    >>> values[:80, 1] = values[190:, 1] = np.nan
    >>> model = PatternModel.fit(values, np.repeat([0, 1], 100), n_classes=2)
    >>> np.exp(model.log_probability(np.array([[1.0, np.nan]]))).round(1)
    array([[0.8, 0.1]])
    """

    n_columns: int
    empty_rates: FloatArray
    regressions: GapRegressions | None = None

    def __post_init__(self) -> None:
        require_shapes(self, empty_rates="classes")
        require((self.empty_rates > 0) & (self.empty_rates < 1), "Rates of empty rows must lie in (0, 1).")
        require(
            self.regressions is None
            or (
                isinstance(self.regressions, GapRegressions)
                and (self.regressions.coefficients.shape[1], len(self.regressions.rates)) == self.shape
            ),
            "The gap regressions do not match the classes and columns.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of columns."""
        return len(self.empty_rates), self.n_columns

    @classmethod
    def fit(
        cls,
        values: FloatArray,
        labels: IntArray,
        n_classes: int,
        kernel: str = "gaussian",
        bandwidth: float | None = None,
    ) -> Self:
        """Learn from (n, d) `values` with NaN for a gap.

        `kernel` and `bandwidth`, in standard deviations, shape the curves along the always-observed columns.
        """
        return cls._fit_to_sample(values, labels, n_classes, kernel, bandwidth, MOST_ROWS)[0]

    @classmethod
    def cross_fit(
        cls,
        values: FloatArray,
        labels: IntArray,
        n_classes: int,
        kernel: str = "gaussian",
        bandwidth: float | None = None,
        rows: IntArray | slice = slice(None),
        most_rows: int = MOST_ROWS,
    ) -> tuple[Self, FloatArray]:
        """The model, and the (rows, K) log-probabilities of these training rows, each left out in turn."""
        model, held_out, unused = cls._fit_to_sample(values, labels, n_classes, kernel, bandwidth, most_rows)
        held_out, unused = held_out[rows], unused[rows]
        held_out[unused] = model.log_probability(values[rows][unused])
        return model, held_out

    @classmethod
    def _fit_to_sample(
        cls,
        values: FloatArray,
        labels: IntArray,
        n_classes: int,
        kernel: str,
        bandwidth: float | None,
        most_rows: int,
    ) -> tuple[Self, FloatArray, BoolArray]:
        """The model, the held-out log-probabilities that fitting yields, and the rows that lack them."""
        check_smoothing(kernel, bandwidth)
        gaps, no_rows = np.isnan(values), np.zeros(len(labels), bool)
        if not gaps.any():
            return cls(values.shape[1], np.full(n_classes, 0.5)), np.zeros((len(labels), n_classes)), no_rows
        empty = _all_in_row(gaps)
        empty_rates, held_out = _fit_empty_rows(empty, labels, n_classes)
        n_gappy = int(gaps.any(axis=0).sum())
        most_rows = min(most_rows, min(MOST_CELLS, MOST_CLASS_CELLS // n_classes) // n_gappy)
        used = sample_by_class(np.flatnonzero(~empty), labels, most_rows)
        fitted = _fit_regressions(values[used], labels[used], n_classes, kernel, bandwidth)
        if fitted is None:
            return cls(values.shape[1], empty_rates), held_out, no_rows
        regressions, held_out_used = fitted
        model = cls(values.shape[1], empty_rates, regressions)
        held_out[used] += held_out_used
        unused = ~empty
        unused[used] = False
        return model, held_out, unused

    def log_probability(self, values: FloatArray, absent: BoolArray | None = None) -> FloatArray:
        """The (n, K) log-probabilities of each row's pattern, up to a constant for each row.

        `absent` is a (d,) mask of the columns whose gaps are never evidence.
        """
        if self.regressions is None and not np.ptp(self.empty_rates):
            return np.zeros((len(values), len(self.empty_rates)))
        ignored = np.zeros(self.n_columns, bool) if absent is None else np.asarray(absent, bool)
        chunk_rows = max(256, 2**17 // (len(self.empty_rates) * self.n_columns))
        return np.hstack(
            map_chunks(lambda rows: self._chunk(values[rows], ignored), len(values), chunk_rows)
        ).T

    def _chunk(self, values: FloatArray, absent: BoolArray) -> FloatArray:
        gaps = np.isnan(values)
        empty = _all_in_row(gaps | absent)
        log_probability = np.zeros((len(self.empty_rates), len(values)))
        if self.regressions is not None:
            logits = self.regressions.logits(values, gaps, absent)
            log_probability += self.regressions.log_probability(logits, gaps, absent) * ~empty
        if np.ptp(self.empty_rates):
            rates = self.empty_rates[:, None]
            # With a column absent, an empty row might have had a value there.
            log_probability += np.where(empty, np.log(rates) * (not absent.any()), np.log1p(-rates))
        return log_probability


def _all_in_row(mask: BoolArray) -> BoolArray:
    # NumPy reduces a short last axis slowly.
    return np.logical_and.reduce(np.ascontiguousarray(mask.T))


def _fit_empty_rows(empty: BoolArray, labels: IntArray, n_classes: int) -> tuple[FloatArray, FloatArray]:
    """Each class's rate of empty rows, and each row's held-out log-probabilities of being empty or not."""
    sizes, hits = np.bincount(labels, minlength=n_classes), np.bincount(labels[empty], minlength=n_classes)
    rate = (hits.sum() + 0.5) / (len(labels) + 1)
    # A beta prior centred on the overall rate, worth one row of the rarer kind.
    prior_rows = 1 / min(rate, 1 - rate)
    prior_hits, prior_misses = prior_rows * rate, prior_rows * (1 - rate)
    before = betaln(prior_hits, prior_misses)
    apart = (betaln(hits + prior_hits, sizes - hits + prior_misses) - before).sum()
    alike = betaln(hits.sum() + prior_hits, (sizes - hits).sum() + prior_misses) - before
    if apart - alike < np.log(PLAIN_EVIDENCE):
        return np.full(n_classes, 0.5), np.zeros((len(labels), n_classes))
    own = labels[:, None] == np.arange(n_classes)
    totals = sizes + prior_hits + prior_misses
    alike_rows = np.where(empty[:, None], hits + prior_hits, sizes - hits + prior_misses)
    return (hits + prior_hits) / totals, np.log((alike_rows - own) / (totals - own))


def _priors(drivers: Drivers, n_classes: int) -> list[Prior]:
    """The rival beliefs about how gaps depend on the class; those in which they do not come first."""
    n_slopes, n_bumps = len(drivers.columns), len(drivers.landmarks)

    def scales(level: float, slope: float = 0, bump: float = 0, partner: float = 0) -> FloatArray:
        slope /= max(n_slopes, 1) ** 0.25
        return np.repeat([level, slope, bump, partner, partner / 3], [1, n_slopes, n_bumps, 1, 1])

    straight = scales(level=4, slope=1, partner=3)
    curved = scales(level=4, slope=1, bump=1.5, partner=3)
    priors = [
        Prior(straight, by_class=scales(level=0), weight=0.6),
        Prior(straight, by_class=scales(level=0.4), weight=0.2),
        Prior(straight, by_class=scales(level=1.5), weight=0.15),
    ]
    if n_slopes:
        priors.append(Prior(straight, by_class=scales(level=1, slope=1), weight=0.05))
    if n_bumps:
        priors += [
            Prior(curved, by_class=scales(level=0), weight=0.15),
            Prior(curved, by_class=scales(level=1), weight=0.05),
            Prior(curved, by_class=scales(level=1, slope=1, bump=1.5), weight=0.02),
        ]
    return [
        prior
        for prior in priors
        if not prior.by_class[1:].any()
        or n_classes * np.count_nonzero(prior.by_class) <= MOST_CLASS_COEFFICIENTS
    ]


def _fit_regressions(
    values: FloatArray, labels: IntArray, n_classes: int, kernel: str, bandwidth: float | None
) -> tuple[GapRegressions, FloatArray] | None:
    """The regressions and the rows' leave-one-out log-probabilities, or None if the class does not matter."""
    gaps = np.isnan(values)
    rarer = np.minimum(gaps.sum(axis=0), (~gaps).sum(axis=0))
    if rarer.max() < 2:
        return None
    partners, closeness = closest_partners(gaps)
    columns = np.flatnonzero((rarer >= 2) & (closeness < 1 - 1e-9))  # A copy of a gap adds nothing.
    partners, rates, outcomes = partners[columns], gaps.mean(axis=0), gaps.T[columns]
    drivers = Drivers.fit(values, kernel, bandwidth, bandwidth is not None or rarer.max() >= GAPS_FOR_CURVES)

    if not hints_at_class(outcomes, drivers.terms(values), labels, n_classes):
        return None
    drivers = drivers.strongest(values, outcomes)

    # A driver with stray gaps must not predict those very gaps.
    shared_gaps = outcomes @ gaps[:, drivers.columns].astype(float) / outcomes.sum(axis=1, keepdims=True)
    usable = shared_gaps < MOST_SHARED_GAPS
    usable = np.hstack([usable, usable.all(axis=1, keepdims=True).repeat(len(drivers.landmarks), axis=1)])
    earlier = earlier_gap_terms(gaps - rates, columns, partners)
    terms = np.dstack([np.ones(outcomes.shape), drivers.terms(values) * usable[:, None], earlier])

    priors = _priors(drivers, n_classes)
    fits = [LogisticFits(terms, outcomes, labels, n_classes, prior) for prior in priors]
    log_evidence = np.column_stack([fit.log_evidence for fit in fits])
    shares = posterior_shares(log_evidence, np.array([prior.weight for prior in priors]))
    kept = np.flatnonzero(shares @ [prior.by_class.any() for prior in priors] >= LEAST_BELIEF)
    if not len(kept):
        return None
    shares = np.where(shares[kept] > LEAST_PRIOR_SHARE, shares[kept], 0)
    shares /= shares.sum(axis=1, keepdims=True)
    averaged = [(share[:, None, None], fit) for share, fit in zip(shares.T, fits, strict=True) if share.any()]
    coefficients = np.sum([share * fit.coefficients()[kept] for share, fit in averaged], axis=0)
    self_influence = np.sum([share * fit.self_influence(kept) for share, fit in averaged], axis=0)
    if not coefficients[..., 1 + len(drivers.columns) : -2].any():
        coefficients = np.delete(coefficients, np.s_[1 + len(drivers.columns) : -2], axis=-1)
        drivers = replace(drivers, landmarks=drivers.landmarks[:0])

    regressions = GapRegressions(columns[kept], partners[kept], coefficients, drivers, rates, _patterns(gaps))
    nothing_absent = np.zeros(len(rates), bool)
    logits = regressions.logits(values, gaps, nothing_absent) - self_influence.transpose(0, 2, 1)
    return regressions, regressions.log_probability(logits, gaps, nothing_absent).T


def _patterns(gaps: BoolArray) -> BoolArray:
    """The distinct patterns, or none if new ones keep turning up."""
    groups = group_by_pattern(gaps)
    if sum(len(rows) == 1 for _, rows in groups) > MOST_SINGLETONS * len(gaps):
        return gaps[:0]
    return np.array([mask for mask, _ in groups])
