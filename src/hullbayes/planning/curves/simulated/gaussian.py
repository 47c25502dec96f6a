"""Simulating Gaussian studies from sufficient statistics, at a cost that does not grow with their size."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.planning.curves.simulated.batches import Batch, Sampler
from hullbayes.planning.curves.simulated.gaussian_em import PatternMoments, summed_to
from hullbayes.planning.designs import Outcomes
from hullbayes.planning.learners import GaussianLearner
from hullbayes.planning.populations.cases import doubtful_width
from hullbayes.planning.populations.gaussian import GaussianPopulation
from hullbayes.planning.populations.normals import Normals
from hullbayes.planning.populations.quasirandom import chi_square, spread_uniforms


@dataclass(frozen=True, eq=False)
class LinearSampler(Sampler):
    """Two classes with one covariance: a linear rule's risk depends on seven scalars, in any dimension."""

    population: GaussianPopulation
    learner: GaussianLearner
    instant = True

    def batch(self, outcomes: Outcomes, rng: np.random.Generator) -> Batch:
        uniforms = spread_uniforms(1024, 8, rng)
        counts = outcomes.at(uniforms[-1] if len(outcomes.probabilities) > 1 else np.zeros(1))
        return Batch.of(self.regrets(*counts, ndtri(uniforms[:-1])))

    def regrets(self, measured: IntArray, labelled: IntArray, normals: FloatArray) -> FloatArray:
        population, n_columns = self.population, self.population.n_columns
        distance, (first, second) = population.distance, measured.T
        total, noise = first + second, 1 / first + 1 / second
        # The estimated difference of the means, along the true one and across it.
        along = distance + np.sqrt(noise) * normals[0]
        across = np.sqrt(noise * chi_square(n_columns - 1, normals[1]))
        length = np.sqrt(along * along + across * across)
        threshold, stretch = self.learner.fitted_threshold(population, labelled), np.ones(1)
        if self.learner.pools:
            dof = total - 2
            threshold = (
                threshold * chi_square(dof - n_columns + 1, normals[3]) / self.learner.divisors(total, 2)
            )
            if n_columns > 1:
                scale = chi_square(dof - n_columns + 2, normals[6])
                stretch = np.sqrt(1 + (normals[5] ** 2 + chi_square(n_columns - 2, normals[4])) / scale)
                along = along + across * normals[5] / np.sqrt(scale)
        separation = distance * along / (length * stretch * total)
        offset = (threshold / length - length * (second - first) / (2 * total)) / stretch
        offset += normals[2] / np.sqrt(total)
        missed = ndtr(-separation * second - offset), ndtr(offset - separation * first)
        return population.weights[0] * missed[0] + population.weights[1] * missed[1] - population.least_loss


@dataclass(frozen=True, eq=False)
class MomentSampler(Sampler):
    """Any Gaussian scenario: draws each study's means and scatter matrices.

    Two-class rules are scored exactly unless `on_cases`; others are scored on simulated cases.
    """

    population: GaussianPopulation
    learner: GaussianLearner
    on_cases: bool = False

    def batch(self, outcomes: Outcomes, rng: np.random.Generator) -> Batch:
        population = self.population
        # Batches are sized to take some milliseconds.
        wanted = 2048 if self.learner.separates and not self._on_cases else 4096
        wanted /= population.n_columns * np.sqrt(len(population.patterns.observed))
        # With many classes the studies vary little, and the noise comes from the cases that score them.
        most = min(256, 1024 / population.n_classes) if self._on_cases else 1024
        n_studies = 1 << int(np.log2(max(min(wanted, most), 16)))
        if population.gaps is None:
            measured, labelled, fits = self._complete_fits(outcomes, n_studies, rng)
            return Batch.of(self._regrets(fits, measured, labelled, rng))
        measured, labelled = outcomes.at(spread_uniforms(n_studies, 1, rng)[0])
        without_gaps, fits = self._gappy_fits(measured, rng)
        regrets = self._regrets(fits, measured, labelled, rng)
        twin = gaussian_sampler(population.without_gaps, self.learner)
        if not twin.instant:
            return Batch.of(regrets)
        # The same studies without their gaps are a control variate, whose mean is cheap to find.
        control = MomentSampler(population.without_gaps, self.learner)._regrets(
            without_gaps, measured, labelled, rng
        )
        return Batch(regrets, float((regrets - control).mean()) + twin.batch(outcomes, rng).mean)

    @property
    def _on_cases(self) -> bool:
        return self.on_cases or self.population.n_classes > 2

    @property
    def _n_scatters(self) -> int:
        return {"means": 0, "pooled": 1, "separate": self.population.n_classes}[self.learner.estimate]

    def _complete_fits(
        self, outcomes: Outcomes, n_studies: int, rng: np.random.Generator
    ) -> tuple[IntArray, IntArray, Normals]:
        population, truth = self.population, self.population.standardised
        n_classes, n_columns = truth.means.shape[1:]
        # Classes that truly share a covariance have a pooled scatter that is itself a Wishart matrix.
        n_draws = n_classes if self.learner.pools and not population.is_homoscedastic else self._n_scatters
        lengths = 1, n_classes * n_columns, n_draws * n_columns, n_draws * n_columns * (n_columns - 1) // 2
        uniforms = spread_uniforms(n_studies, sum(lengths), rng)
        measured, labelled = outcomes.at(uniforms[0])
        for_means, diagonal, below = np.split(ndtri(uniforms[1:]).T, np.cumsum(lengths[1:-1]), axis=1)
        errors = (population.factors @ for_means.reshape(n_studies, n_classes, n_columns, 1))[..., 0]
        means = truth.means + errors / np.sqrt(measured)[..., None]
        if not n_draws:
            return measured, labelled, Normals(means, truth.covariances)
        dof = summed_to(n_draws, measured - 1)
        diagonal = chi_square(dof[..., None] - np.arange(n_columns), diagonal.reshape(*dof.shape, n_columns))
        scatters = _wishart(
            population.factors, dof, diagonal, below.reshape(*dof.shape, lengths[-1] // n_draws)
        )
        return measured, labelled, Normals(means, self._covariances(scatters, measured))

    def _covariances(self, scatters: FloatArray, measured: IntArray) -> FloatArray:
        n_scatters = self._n_scatters
        divisors = self.learner.divisors(
            summed_to(n_scatters, measured), self.population.n_classes // n_scatters
        )
        return summed_to(n_scatters, scatters) / divisors[..., None, None]

    def _gappy_fits(self, measured: IntArray, rng: np.random.Generator) -> tuple[Normals, Normals]:
        """Each study's fit had it no gaps, and its fit by EM, from the moments of each pattern's rows."""
        population, truth, patterns = self.population, self.population.standardised, self.population.patterns
        n_columns, n_scatters = population.n_columns, self._n_scatters
        counts = np.moveaxis(rng.multinomial(measured, patterns.in_training), -1, 0)
        errors = (population.factors @ rng.standard_normal((*counts.shape, n_columns, 1)))[..., 0]
        centres = truth.means + errors / np.sqrt(np.maximum(counts, 1))[..., None]
        scatters = np.empty((*counts.shape[:2], n_scatters, n_columns, n_columns))
        for pattern, count in enumerate(counts if n_scatters else ()):
            dof = summed_to(max(n_scatters, len(population.factors)), np.maximum(count - 1, 0))
            diagonal = 2 * rng.standard_gamma(np.maximum(dof[..., None] - np.arange(n_columns), 0) / 2)
            below = rng.standard_normal((*dof.shape, n_columns * (n_columns - 1) // 2))
            scatters[pattern] = summed_to(n_scatters, _wishart(population.factors, dof, diagonal, below))
        complete, gappy = PatternMoments(patterns.observed, counts, centres, scatters).fit(truth)
        if not n_scatters:
            return complete, gappy
        sizes = summed_to(n_scatters, measured)[..., None, None]
        return (
            Normals(complete.means, self._covariances(complete.covariances * sizes, measured)),
            Normals(gappy.means, self._covariances(gappy.covariances * sizes, measured)),
        )

    def _regrets(
        self, fits: Normals, measured: IntArray, labelled: IntArray, rng: np.random.Generator
    ) -> FloatArray:
        population = self.population
        if not self._on_cases:
            thresholds = self.learner.fitted_threshold(population, labelled)
            return population.pair_losses(fits, thresholds) - population.least_loss
        width = doubtful_width(population.n_columns, measured)
        candidates = population.scored_cases(1 << 12 if width > 0.1 else 1 << 14, rng)
        cases = candidates.near_boundary(max(256, 64 * population.n_classes), width, rng)
        log_priors = np.log(self.learner.fitted_priors(population, labelled)).T[..., None]
        calls = np.empty((len(measured), len(cases.values)), np.int64)
        for rows, scores in population.scores_by_pattern(fits, cases.values):
            calls[:, rows] = population.cheapest_calls(scores + log_priors)
        return cases.regret(calls)


def gaussian_sampler(population: GaussianPopulation, learner: GaussianLearner) -> Sampler:
    """The fastest sampler that applies."""
    is_linear = population.is_simple_pair and population.is_homoscedastic and not learner.separates
    return (LinearSampler if is_linear else MomentSampler)(population, learner)


def _wishart(factors: FloatArray, dof: IntArray, diagonal: FloatArray, below: FloatArray) -> FloatArray:
    """Bartlett's construction from chi-squares and normals; singular if `dof` is below the dimension."""
    columns = np.arange(diagonal.shape[-1])
    triangle = np.zeros((*dof.shape, len(columns), len(columns)))
    triangle[..., *np.tril_indices(len(columns), -1)] = below
    triangle[..., columns, columns] = np.sqrt(diagonal)
    if dof.min() < len(columns):
        triangle *= columns < dof[..., None, None]
    root = factors @ triangle
    return root @ np.ascontiguousarray(root.mT)
