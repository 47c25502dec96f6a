"""Classes whose densities differ by an exponential tilt, fitted for the boundaries alone."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_expit, logit

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.logistic import PenalisedLogistic
from hullbayes.data.patterns import observes_any
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family, HeldOut
from hullbayes.families.categorical import level_counts
from hullbayes.families.elliptical import fit_moments
from hullbayes.families.even_gaps import with_even_gaps
from hullbayes.families.factor import Factor, FactorDensities
from hullbayes.families.gaussian import GaussianDensities
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes

_MOST_ROWS = 50_000
# Rows times terms times regressions.
_MOST_CELLS = 8_000_000
_MOST_FULL_COVARIANCE_COLUMNS = 64
_FACTORS = 12
# So steady a model gains nothing from finer folds.
_MOST_REFITS = 5
_INTERCEPT_SCALE = 10.0
_IMAGINARY_ROWS = 0.01


@register("logistic-terms")
@dataclass(frozen=True, eq=False)
class Terms:
    """Rows as the terms of a regression: standardised numbers, centred indicators of levels, and 1.

    A gap gets its term's expectation: under `overall`, one Gaussian for the numeric columns of all rows, or
    from the column's `level_shares`. Those are empty for a numeric column.
    """

    overall: GaussianDensities | FactorDensities | None
    level_shares: tuple[FloatArray, ...]
    most_deviations: float = 5.0

    def __post_init__(self) -> None:
        n_numeric = sum(not shares.size for shares in self.level_shares)
        require(
            (self.overall.shape if self.overall else (1, 0)) == (1, n_numeric)
            and all(shares.ndim == 1 and np.isfinite(shares).all() for shares in self.level_shares)
            and 0 < self.most_deviations < np.inf,
            "The logistic terms do not match the columns.",
        )

    @classmethod
    def fit(cls, training: TrainingSet) -> "Terms":
        """The terms for these rows, whatever their classes."""
        together = replace(training, labels=np.zeros_like(training.labels), n_classes=1)
        counts = [
            level_counts(together, column)[0] if n_levels else np.empty(0)
            for column, n_levels in enumerate(training.n_levels)
        ]
        level_shares = tuple(count / max(count.sum(), 1) for count in counts)
        numeric = together.columns(np.flatnonzero(np.array(training.n_levels) == 0))
        if not numeric.n_levels:
            return cls(None, level_shares)
        if len(numeric.n_levels) > _MOST_FULL_COVARIANCE_COLUMNS:
            return cls(Factor(_FACTORS).fit(numeric), level_shares)
        moments = fit_moments(numeric, np.inf, tolerance=0.1)
        covariances = moments.covariances(np.inf, moments.best_ridge())
        return cls(GaussianDensities(moments.means, covariances), level_shares)

    def __len__(self) -> int:
        return 1 + sum(len(shares) or 1 for shares in self.level_shares)

    def __call__(self, values: FloatArray) -> FloatArray:
        require(values.shape[1] == len(self.level_shares), "The rows and the model differ in their columns.")
        terms = []
        if self.overall:
            numbers = values[:, [not shares.size for shares in self.level_shares]]
            standardised = self.overall.conditional_offsets(numbers) / self.overall.spreads
            terms.append(standardised.clip(-self.most_deviations, self.most_deviations))
        for codes, shares in zip(values.T[..., None], self.level_shares, strict=True):
            if shares.size:
                terms.append(((codes == np.arange(len(shares))) - shares) * (codes < len(shares)))
        return np.column_stack([*terms, np.ones(len(values))])


@register("logistic-densities")
@dataclass(frozen=True, eq=False)
class LogisticDensities(Densities):
    """Each class's density as a multiple of one that all share.

    `coefficients` (regressions, terms) give the log-odds of each class against the rest, beyond the odds
    of its share of the rows, which are the `offsets`. Two classes need only the second's regression.
    """

    terms: Terms
    coefficients: FloatArray
    offsets: FloatArray

    relative = True

    def __post_init__(self) -> None:
        axes = require_shapes(self, coefficients="regressions terms", offsets="regressions")
        require(axes["terms"] == len(self.terms), "The logistic coefficients do not match the columns.")

    @property
    def shape(self) -> tuple[int, int]:
        return max(len(self.offsets), 2), len(self.terms.level_shares)

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.from_logits(self.coefficients @ self.terms(values).T, values)

    def from_logits(self, logits: FloatArray, values: FloatArray) -> FloatArray:
        """The (n, K) log-densities that the regressions' (regressions, n) results stand for."""
        if len(logits) == 1:
            return (np.vstack([np.zeros_like(logits), logits]) * observes_any(values)).T
        offsets = self.offsets[:, None]
        return ((log_expit(logits + offsets) - log_expit(offsets)) * observes_any(values)).T


@register("logistic")
@dataclass(frozen=True)
class Logistic(Family):
    """Logistic regression of each class against the rest.

    Parameters
    ----------
    scale
        The standard deviation of the normal prior on each standardised coefficient.
    """

    scale: float = 1.0

    takes_categories = True

    def __post_init__(self) -> None:
        require(0 < self.scale < np.inf, f"scale must be positive, not {self.scale!r}.")

    def fit(self, training: TrainingSet) -> LogisticDensities:
        return self._fit(training.subsample(_most_rows(training)))[0]

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        """Each row is left out alone, by one Newton step from the full fit, unless subjects repeat."""
        if training.subjects is not None or len(folds) > _most_rows(training):
            return super().hold_out(training, folds % _MOST_REFITS)
        fitted, regressions, to_terms = self._fit(training)
        influence = regressions.influence()

        def held_out(values: FloatArray, rows: IntArray) -> FloatArray:
            terms = fitted.terms(values)
            own = np.einsum("rnp,np->rn", influence[:, rows], terms @ to_terms.T)
            return fitted.from_logits(fitted.coefficients @ terms.T - own, values)

        return fitted, held_out

    def _fit(self, training: TrainingSet) -> tuple[LogisticDensities, PenalisedLogistic, FloatArray]:
        """The densities, their regressions, and the matrix that turns those coefficients into the terms'."""
        require(training.n_classes > 1, "The logistic family compares classes, so it needs at least two.")
        terms = Terms.fit(training)
        scales = np.append(np.full(len(terms) - 1, self.scale), _INTERCEPT_SCALE)
        design = terms(with_even_gaps(training).values) * scales
        if len(design) < len(terms):  # The coefficients lie in the span of the rows.
            basis, triangle = np.linalg.qr(design.T)
            design, to_terms = triangle.T, basis.T * scales
        else:
            to_terms = np.diag(scales)
        classes = np.arange(int(training.n_classes == 2), training.n_classes)
        offsets = logit((training.counts + _IMAGINARY_ROWS) / (training.counts + _IMAGINARY_ROWS).sum())[
            classes
        ]
        regressions = PenalisedLogistic(
            np.broadcast_to(design, (len(classes), *design.shape)),
            training.labels == classes[:, None],
            np.zeros((len(classes), design.shape[1])),
            offsets,
        )
        return LogisticDensities(terms, regressions.coefficients @ to_terms, offsets), regressions, to_terms


def _most_rows(training: TrainingSet) -> int:
    n_terms = sum(n_levels or 1 for n_levels in training.n_levels)
    return min(_MOST_ROWS, max(_MOST_CELLS // (n_terms * training.n_classes), 5 * training.n_classes))
