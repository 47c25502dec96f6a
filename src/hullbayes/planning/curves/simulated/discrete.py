"""The regret of Poisson and Bernoulli rules, summed or simulated over the class totals."""

from abc import abstractmethod
from functools import reduce
from math import prod

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.decision import decide, posteriors
from hullbayes.planning.curves.simulated.batches import Batch, Sampler
from hullbayes.planning.designs import Outcomes
from hullbayes.planning.populations.cases import doubtful_width
from hullbayes.planning.populations.discrete import DiscretePopulation, every_combination

_MOST_TERMS = 3e7
_TIE = 1e-10  # Log-scores this close are equal but for rounding. The first class takes them.


class TotalSampler(Sampler):
    population: DiscretePopulation
    rtol, most_batches = 0.01, 256

    @abstractmethod
    def fitted_lines(self, totals: IntArray, counts: IntArray) -> tuple[FloatArray, FloatArray]:
        """Each column's intercept and slope in the fitted log-density."""

    @property
    def _unseen(self) -> float:
        """The cases credited to an unseen outcome: half, as in the classifiers, unless it stands alone."""
        return 0.5 if self.population.n_columns > 1 else 1e-14

    def batch(self, outcomes: Outcomes, rng: np.random.Generator) -> Batch:
        population = self.population
        measured, labelled = outcomes.at((np.arange(1024) + rng.random()) / 1024)
        width = doubtful_width(population.n_columns, measured)
        cases = population.every_row or population.scored_cases(1 << 14, rng)
        if len(cases.values) > 128:
            cases = cases.near_boundary(128, width, rng)
        counts = measured[..., None]
        intercepts, slopes = self.fitted_lines(population.draw_totals(counts, rng), counts)
        offsets = (
            intercepts.sum(axis=2)
            + np.log(self.learner.fitted_priors(population, labelled))
            - _TIE * np.arange(population.n_classes)
        )
        scores = (cases.values @ slopes.mT + offsets[:, None]).reshape(-1, population.n_classes)
        calls = decide(posteriors(scores, np.ones(population.n_classes)), population.costs)
        return Batch.of(cases.regret(calls.reshape(len(measured), -1)))

    def summed_regret(self, outcomes: Outcomes) -> float | None:
        population = self.population
        cases, costs = population.every_row, population.mistake_costs
        if cases is None or costs is None or not costs.all():
            return None
        likely = np.flatnonzero(outcomes.probabilities > 1e-14)
        largest = outcomes.measured[likely].max(axis=0)
        grid = sum(
            prod(len(population.total_law(count, mean)[0]) for mean in means)
            for count, means in zip(largest, population.means, strict=True)
        )
        if len(likely) * len(cases.values) * (grid + 500) > _MOST_TERMS:
            return None
        excess = cases.losses - cases.losses.min(axis=1, keepdims=True)
        log_weights = np.log(self.learner.fitted_priors(population, outcomes.labelled[likely]) * costs)
        regrets = [
            (self._call_probabilities(cases.values, counts, weights) * excess).sum()
            for counts, weights in zip(outcomes.measured[likely], log_weights, strict=True)
        ]
        return float(outcomes.probabilities[likely] @ regrets)

    def _call_probabilities(self, rows: FloatArray, counts: IntArray, log_weights: FloatArray) -> FloatArray:
        """The (n, K) probabilities of each call. The largest of the classes' independent scores wins."""
        scores, probabilities = [], []
        for count, means, log_weight in zip(counts, self.population.means, log_weights, strict=True):
            values, masses = zip(*(self.population.total_law(count, mean) for mean in means), strict=True)
            intercepts, slopes = self.fitted_lines(every_combination(list(values)), count)
            unsorted = log_weight + intercepts.sum(axis=1) + rows @ slopes.T
            order = unsorted.argsort(axis=1)
            scores.append(np.take_along_axis(unsorted, order, axis=1))
            probabilities.append(reduce(np.multiply.outer, masses).ravel()[order])
        at_most = [np.cumulative_sum(mass, axis=1, include_initial=True) for mass in probabilities]
        called = np.empty((len(rows), len(counts)))
        for row, label in np.ndindex(called.shape):
            wins = probabilities[label][row]
            for rival in set(range(len(counts))) - {label}:
                to_beat = scores[label][row] + (_TIE if label < rival else -_TIE)
                wins = wins * at_most[rival][row, np.searchsorted(scores[rival][row], to_beat)]
            called[row, label] = wins.sum()
        return called


class PoissonSampler(TotalSampler):
    def fitted_lines(self, totals: IntArray, counts: IntArray) -> tuple[FloatArray, FloatArray]:
        means = np.maximum(totals, self._unseen) / counts
        return -means, np.log(means)


class BernoulliSampler(TotalSampler):
    def fitted_lines(self, totals: IntArray, counts: IntArray) -> tuple[FloatArray, FloatArray]:
        rarest = self._unseen / (counts + 1)
        ones, zeros = (
            np.log(np.clip(seen / counts, rarest, 1 - rarest)) for seen in (totals, counts - totals)
        )
        return zeros, ones - zeros
