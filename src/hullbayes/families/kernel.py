"""Kernel densities: a narrow, heavy-tailed bump on every training row."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import kernel_input, vector_kernel
from hullbayes._support.lazy import cached_property
from hullbayes.data.patterns import count_observed
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family, HeldOut
from hullbayes.families.even_gaps import with_even_gaps
from hullbayes.families.independent import class_means
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes

MOST_CENTRES = 2000


@register("kernel-densities")
@dataclass(frozen=True, eq=False)
class KernelDensities(Densities):
    """A Student t with `dof` degrees of freedom and scale `widths` (d,) on each of the `centres` (n, d).

    The centres are sorted by class. Where one has a gap, distances to it are those expected from its
    class's mean and variance.
    """

    centres: FloatArray
    counts: IntArray
    widths: FloatArray
    dof: int = 3

    def __post_init__(self) -> None:
        n_columns = require_shapes(self, counts="classes", widths="columns")["columns"]
        require(1 <= self.dof <= 1000, "The kernel's degrees of freedom are out of range.")
        require((self.counts >= 0) & (self.counts <= len(self.centres)), "Kernel counts are out of range.")
        require(
            self.centres.shape == (self.counts.sum(), n_columns), "Kernel centres do not match their counts."
        )
        require(
            (self.widths > 0).all() and not np.isinf(self.centres).any(), "Kernel centres must be finite."
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.counts), len(self.widths)

    @cached_property
    def _scaled(self) -> tuple[FloatArray, FloatArray, IntArray]:
        """Centres (d, n) in kernel widths, the variances of their gaps, and where each class starts."""
        scaled = self.centres / (self.widths * np.sqrt(self.dof))
        labels = np.repeat(np.arange(len(self.counts)), self.counts)
        training = TrainingSet(scaled, labels, len(self.counts))
        means = class_means(training, scaled)[0][labels]
        variances = class_means(training, (scaled - means) ** 2)[0][labels]
        gaps = np.isnan(scaled)
        starts = kernel_input(np.append(0, self.counts.cumsum()), np.int64)
        return kernel_input(np.where(gaps, means, scaled).T), kernel_input((gaps * variances).T), starts

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.log_density_without(values, np.full(len(values), -1))

    def log_density_without(self, values: FloatArray, own_centres: IntArray) -> FloatArray:
        """`log_density`, leaving out one centre for each row, or none where its index is -1."""
        require(values.shape[1] == len(self.widths), "The rows and the model differ in their columns.")
        centres, variances, starts = self._scaled
        log_means, work = np.empty((len(values), len(self.counts))), np.empty((2, centres.shape[1]))
        scaled = kernel_input(values / (self.widths * np.sqrt(self.dof)))
        _log_mean_kernels(scaled, own_centres, centres, variances, starts, self.dof, log_means, work)
        n_observed = count_observed(values)
        constants = gammaln((self.dof + n_observed) / 2) - gammaln(self.dof / 2)
        constants -= (values == values) @ np.log(self.widths * np.sqrt(self.dof * np.pi))
        return (log_means + constants[:, None]) * (n_observed > 0)[:, None]


@register("kernel")
@dataclass(frozen=True)
class Kernel(Family):
    """Kernel density estimates, with a narrow Student t on each row.

    Parameters
    ----------
    bandwidth
        The kernel's width, in standard deviations of each column.
    """

    bandwidth: float = 0.2

    def __post_init__(self) -> None:
        require(self.bandwidth > 0, f"bandwidth must be positive, not {self.bandwidth!r}.")

    def fit(self, training: TrainingSet) -> KernelDensities:
        return self._on_every_row(with_even_gaps(training.subsample(MOST_CENTRES)))[0]

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        """Each row is left out alone, unless subjects repeat. The cost is quadratic in the rows."""
        if training.subjects is not None or len(folds) > MOST_CENTRES:
            return super().hold_out(training, folds)
        fitted, centred_rows = self._on_every_row(with_even_gaps(training))
        own_centres = np.full(len(folds), -1)
        own_centres[centred_rows] = np.arange(len(centred_rows))
        return fitted, lambda values, rows: fitted.log_density_without(values, own_centres[rows])

    def _on_every_row(self, training: TrainingSet) -> tuple[KernelDensities, IntArray]:
        rows = np.flatnonzero(training.observes_any)
        rows = rows[np.argsort(training.labels[rows], kind="stable")]
        centres, spreads = training.centres_and_spreads
        shares = training.counts / max(len(training.labels), 1)
        deviations = np.sqrt(spreads**2 + shares @ (centres - shares @ centres) ** 2)
        counts = np.bincount(training.labels[rows], minlength=training.n_classes)
        return KernelDensities(training.values[rows], counts, self.bandwidth * deviations), rows


@vector_kernel
def _log_mean_kernels(
    values: FloatArray,
    own_centres: IntArray,
    centres: FloatArray,
    variances: FloatArray,
    starts: IntArray,
    dof: int,
    log_means: FloatArray,
    work: FloatArray,
) -> None:
    """Write the log of each class's mean of (1 + squared distance) ** -((dof + observed columns) / 2)."""
    n_centres = centres.shape[1]
    bases, powers = work[0], work[1]
    for row in range(len(values)):
        exponent = dof
        for centre in range(n_centres):
            bases[centre] = 1.0
        for column in range(values.shape[1]):
            value = values[row, column]
            if value == value:
                exponent += 1
                for centre in range(n_centres):
                    bases[centre] += (value - centres[column, centre]) ** 2 + variances[column, centre]
        if own_centres[row] >= 0:
            bases[own_centres[row]] = np.inf
        nearest = 1e300
        for centre in range(n_centres):
            if bases[centre] < nearest:
                nearest = bases[centre]
        # Powers by repeated squaring run in SIMD; the floor keeps them out of the slow subnormal range.
        floor = 1e-100 ** (2 / exponent)
        for centre in range(n_centres):
            ratio = nearest / bases[centre]
            bases[centre] = floor if ratio < floor else ratio
            powers[centre] = np.sqrt(bases[centre]) if exponent % 2 else 1.0
        remaining = exponent // 2
        while remaining:
            for centre in range(n_centres):
                powers[centre] *= bases[centre] if remaining % 2 else 1.0
                bases[centre] *= bases[centre]
            remaining //= 2
        for label in range(len(starts) - 1):
            total = 1e-100
            for centre in range(np.uint64(starts[label]), np.uint64(starts[label + 1])):
                total += powers[centre]
            count = (
                starts[label + 1] - starts[label] - (starts[label] <= own_centres[row] < starts[label + 1])
            )
            log_means[row, label] = np.log(total / (count + (count == 0))) - exponent / 2 * np.log(nearest)
