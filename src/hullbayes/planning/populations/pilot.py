"""What a pilot says about the population, once its optimism is removed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import orthogonal_procrustes, solve_triangular

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.lazy import cached_property
from hullbayes._support.phrases import listed
from hullbayes._support.progress import working_on
from hullbayes._support.seeds import private_rng
from hullbayes.data.dataset import Dataset
from hullbayes.data.patterns import group_by_pattern
from hullbayes.decision import decide, posteriors
from hullbayes.errors import require
from hullbayes.families import Gaussian, TrainingSet
from hullbayes.planning.parameters import MAX_CLASSES, MAX_COLUMNS
from hullbayes.planning.populations.base import Patterns, Population
from hullbayes.planning.populations.pilot_checks import (
    misfits,
    require_enough,
    require_independent,
    require_usable,
)
from hullbayes.planning.populations.pilot_gaps import effective_counts, typical_gaps

_MOST_ROWS_HELD, _MOST_ROWS_INSPECTED = 5000, 100_000
# Nearer classes are confused 42% of the time or more, which is seldom worth a study.
_LEAST_DISTANCE = 0.4
# EM all but stalls on a column that fewer rows observe, and the rule would gain little from it.
_LEAST_OBSERVED = 0.4
# A covariance needs pairs of values, so gaps cost it this power of what they cost a mean (by simulation).
_GAP_POWER = 2.5
# SciPy's inverse of the noncentral F law looks no further.
_MOST_NONCENTRALITY = 9_999
_Z_90 = float(special.ndtri(0.95))


@dataclass(frozen=True, eq=False)
class Pilot:
    """A pilot's means (K, d), and its pooled (d, d) and separate (K, d, d) covariances.

    `labelled` counts each class's rows, `counts` those with any measurement, and `effective` the
    complete rows that would be as informative. `separate` is None if some class is too small for it.
    """

    labelled: IntArray
    counts: IntArray
    effective: FloatArray
    means: FloatArray
    pooled: FloatArray
    separate: FloatArray | None
    gaps: Patterns | None
    gave_priors: bool
    #: Whether the study will fit a covariance for each class.
    separates: bool
    misfits: tuple[str, ...]
    #: Sentences on the rows and columns that were left out.
    remarks: tuple[str, ...]
    #: The rows, or a sample of them, for cross-validation.
    rows: TrainingSet

    @classmethod
    def fit(
        cls, X: Any, y: Any, estimate: str, gave_priors: bool
    ) -> tuple["Pilot", tuple[Any, ...], tuple[str, ...]]:
        """The pilot, its classes, and the names of the columns used if it has names."""
        dataset, numeric, remarks = _usable_part(Dataset.of(X, y))
        everything, classes = TrainingSet.of(dataset), dataset.classes
        require(
            len(classes) > 1, f"Every row of the pilot is labelled {classes[0]!r}. A plan needs two classes."
        )
        require(
            len(classes) <= MAX_CLASSES,
            f"The pilot has {len(classes)} classes, and a plan takes {MAX_CLASSES}.",
        )
        require(
            1 <= len(numeric) <= MAX_COLUMNS,
            f"The pilot has {len(numeric)} numeric columns, and a plan takes from 1 to {MAX_COLUMNS}.",
        )
        training = everything.columns(numeric)
        training = training.rows(training.observes_any)
        require_usable(training, classes, estimate)
        with working_on("Fitting the pilot"):
            pooled = Gaussian("pooled", 0).fit(training)
        require_independent(pooled.covariances[0], training.column_names, "")
        effective = effective_counts(training, pooled.covariances[0])
        require_enough(effective, classes, len(numeric), estimate)
        separate, inspected = None, training.subsample(_MOST_ROWS_INSPECTED)
        if effective.min() >= len(numeric) + 2:
            # A pooled plan only compares itself with these, for which a sample is enough.
            rows = training if estimate == "separate" else inspected
            with working_on("Fitting each class"):
                separate = Gaussian("separate", 0).fit(rows).covariances
            if estimate == "separate":
                for name, covariance in zip(classes, separate, strict=True):
                    require_independent(covariance, training.column_names, f" in class {name!r}")

        pilot = cls(
            labelled=everything.counts,
            counts=training.counts,
            effective=effective,
            means=pooled.means,
            pooled=pooled.covariances[0],
            separate=separate,
            gaps=typical_gaps(training),
            gave_priors=gave_priors,
            separates=estimate == "separate",
            misfits=tuple(misfits(inspected, pooled.means)),
            remarks=remarks,
            rows=training.subsample(_MOST_ROWS_HELD),
        )
        return pilot, classes, training.column_names if dataset.schema.named else ()

    @cached_property
    def _factor(self) -> FloatArray:
        return np.asarray(np.linalg.cholesky(self.pooled), np.float64)

    @cached_property
    def _whitened_means(self) -> FloatArray:
        return solve_triangular(self._factor, (self.means - self.means.mean(axis=0)).T, lower=True).T

    @cached_property
    def plain_distances(self) -> FloatArray:
        """The (K, K) Mahalanobis distances between the pilot's own means, which flatter the classes."""
        return np.linalg.norm(self._whitened_means[:, None] - self._whitened_means, axis=2)

    def distances(self, level: float) -> FloatArray:
        """The (K, K) distances that the true ones fall short of with confidence `level`.

        A scaled squared distance is noncentral F, so `level` 0.5 gives the median-unbiased estimate.
        """
        n_columns, n_rows = len(self.pooled), self.counts.sum()
        effective_rows = n_rows * (self.effective.sum() / n_rows) ** _GAP_POWER
        dof = max(effective_rows - len(self.counts), n_columns + 1)
        lower_dof = dof - n_columns + 1
        noise = 1 / self.effective[:, None] + 1 / self.effective
        ratios = self.plain_distances**2 * lower_dof / (dof * n_columns * noise)
        return np.sqrt(noise * _noncentrality(n_columns, lower_dof, 1 - level, ratios))

    @cached_property
    def covariance_test(self) -> tuple[float, float]:
        """Box's statistic for equal covariances, and its degrees of freedom.

        Small classes, gaps and heavy tails all inflate it, so it is scaled to have the chi-square's mean
        when the residuals are shuffled among the classes.
        """
        if self.separate is None:
            return 0.0, 1.0
        n_classes, n_columns, labels = len(self.counts), len(self.pooled), self.rows.labels
        dof = (n_classes - 1) * n_columns * (n_columns + 1) / 2
        residuals = _standard_residuals(self.rows, self.means, self.pooled)
        rng = private_rng(0)
        shuffles = (rng.permutation(labels) for _ in range(int(np.clip(2000 / dof, 10, 200))))
        by_chance = float(np.mean([_box(residuals, shuffled, n_classes) for shuffled in shuffles]))
        # The rows may be a sample of the pilot, and a real difference grows with their number.
        excess = _box(residuals, labels, n_classes) * dof / by_chance - dof
        return max(dof + excess * self.counts.sum() / len(labels), 0.0), dof

    def covariances_differ(self, significance: float) -> bool:
        statistic, dof = self.covariance_test
        return bool(special.chdtrc(dof, statistic) < significance)

    def moments(self, level: float, separate: bool | None = None) -> tuple[FloatArray, FloatArray]:
        """Means and covariances of classes that differ as much as the confidence `level` says."""
        least = np.minimum(_LEAST_DISTANCE, self.plain_distances / 2)
        squared = np.maximum(self.distances(level), least) ** 2
        # Classical scaling finds means at those distances; the rotation lines them up with the pilot's.
        centring = np.eye(len(squared)) - 1 / len(squared)
        spectrum, axes = np.linalg.eigh(-0.5 * centring @ squared @ centring)
        kept = min(len(squared) - 1, len(self.pooled))
        layout = (axes * np.sqrt(spectrum.clip(0)))[:, -kept:]
        layout = np.pad(layout, [(0, 0), (0, len(self.pooled) - kept)])
        rotation = orthogonal_procrustes(layout, self._whitened_means)[0]
        means = self.means.mean(axis=0) + layout @ rotation @ self._factor.T
        separate = self.separates if separate is None else separate
        if self.separate is None or not (separate and self.covariances_differ(level)):
            return means, np.array([self.pooled] * len(means))
        statistic, dof = self.covariance_test
        real_share = min(special.chndtrinc(statistic, dof, 1 - level) / statistic, 1)
        return means, self.pooled + np.sqrt(real_share) * (self.separate - self.pooled)

    def held_out_risk(self, estimate: str, priors: FloatArray, costs: FloatArray) -> float:
        """The risk of a rule on the pilot's own rows, by five-fold cross-validation. It assumes no family."""
        labels = self.rows.labels
        # A trace of shrinkage spares EM the textbook rule's last digits, which a count of errors cannot see.
        _, log_densities = Gaussian(estimate, 1e-9).cross_fit(self.rows, self.rows.folds(5, seed=0))
        calls = decide(posteriors(log_densities, priors), costs)
        return float(costs[labels, calls] @ (priors / self.rows.counts)[labels])

    def unresolved_pair(self) -> tuple[int, int] | None:
        """Two classes that the pilot cannot show to differ at all, if there are any."""
        if self.separates and self.covariances_differ(0.01):
            return None
        pairs = np.argwhere(np.triu(self.distances(0.05) == 0, 1))
        return (int(pairs[0, 0]), int(pairs[0, 1])) if len(pairs) else None

    def size_to_resolve(self, pair: tuple[int, int]) -> float:
        """The pilot that would tell this pair apart four times in five, if they are as far apart as seems."""
        n_columns, distance = len(self.pooled), max(self.distances(0.5)[pair], _LEAST_DISTANCE)
        needed = special.chndtrinc(special.chdtri(n_columns, 0.05), n_columns, 0.2)
        present = distance**2 / (1 / self.effective[list(pair)]).sum()
        return float(self.counts.sum() * max(needed / present, 1.5))

    def risk_interval(self, population: Population, low: float, high: float) -> tuple[float, float]:
        """An interval for the Bayes risk, widened by the doubt in class shares that came from the pilot."""
        loss, priors = population.least_loss, population.priors
        if self.gave_priors or not loss > 0:
            return low, high
        # The best rule is stationary in the priors, so the risk moves with them as each class's own loss.
        spread = np.sqrt(priors @ (population.class_losses() - loss) ** 2 / self.labelled.sum())
        base = population.bayes_risk - loss
        ends = np.log(np.maximum([low - base, high - base], 1e-300) / loss)
        below, above = np.hypot(ends, _Z_90 * spread / loss)
        highest = min(loss * np.exp(above), population.weights.sum())
        return float(base + loss * np.exp(-below)), float(base + highest)


def _usable_part(dataset: Dataset) -> tuple[Dataset, IntArray, tuple[str, ...]]:
    """One row of each subject, the columns that a Gaussian plan can use, and sentences on the rest."""
    remarks = []
    if dataset.subjects is not None:
        dataset = dataset.take(np.sort(np.unique(dataset.subjects, return_index=True)[1]))
        require(
            dataset.counts.all(),
            "Subjects change class, so they cannot be counted as cases of one. Plan from a forecast.",
        )
        remarks.append(
            f"{dataset.grouping} The plan uses one row of each of {len(dataset):,} subjects.".strip()
        )
    numeric = np.equal(dataset.schema.n_levels, 0)
    observed = (~np.isnan(dataset.values)).mean(axis=0)
    sparse = numeric & (observed < _LEAST_OBSERVED * observed[numeric].max(initial=0))
    for columns, reason in [(~numeric, "it is for numeric columns"), (sparse, "too few rows have them")]:
        if columns.any():
            names = (repr(dataset.schema.names[column]) for column in np.flatnonzero(columns))
            remarks.append(f"The plan leaves out {listed(names, 20)}, because {reason}.")
    return dataset, np.flatnonzero(numeric & ~sparse), tuple(remarks)


def _box(residuals: FloatArray, labels: IntArray, n_classes: int) -> float:
    dof = np.bincount(labels) - 1
    covariances = np.array(
        [np.atleast_2d(np.cov(residuals[labels == label].T)) for label in range(n_classes)]
    )
    covariances += 1e-9 * np.eye(residuals.shape[1])
    average = np.tensordot(dof / dof.sum(), covariances, 1)
    return float(dof @ (np.linalg.slogdet(average)[1] - np.linalg.slogdet(covariances)[1]))


def _standard_residuals(rows: TrainingSet, means: FloatArray, covariance: FloatArray) -> FloatArray:
    """Each row less its class's mean, in standard deviations, with its gaps at their conditional means."""
    spreads = np.sqrt(np.diag(covariance))
    correlation = covariance / np.outer(spreads, spreads)
    residuals = (rows.values - means[rows.labels]) / spreads
    for observed, members in group_by_pattern(~np.isnan(residuals)):
        regression = np.linalg.solve(correlation[np.ix_(observed, observed)], correlation[observed])
        residuals[members] = residuals[members][:, observed] @ regression
    return residuals


def _noncentrality(upper_dof: float, lower_dof: float, probability: float, ratios: FloatArray) -> FloatArray:
    """The noncentrality at which an F variate falls below each ratio with this probability."""
    # Far out, the numerator is nearly a scaled central chi-square with these degrees of freedom (Patnaik).
    patnaik_dof = np.maximum(upper_dof * ratios / 2, 1)
    far = upper_dof * (ratios / special.fdtri(patnaik_dof, lower_dof, probability) - 1)
    near = special.ncfdtrinc(upper_dof, lower_dof, probability, ratios)
    return np.where(near < _MOST_NONCENTRALITY, near, np.maximum(far, _MOST_NONCENTRALITY))
