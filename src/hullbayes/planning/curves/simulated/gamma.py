"""Simulating studies of one gamma column with a known shape, from the two class totals."""

import numpy as np
from scipy import special

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.planning.curves.simulated.batches import Batch, Sampler
from hullbayes.planning.designs import Outcomes
from hullbayes.planning.populations.gamma import GammaPopulation
from hullbayes.planning.populations.quasirandom import spread_uniforms


class RateSampler(Sampler):
    population: GammaPopulation
    instant = True

    def batch(self, outcomes: Outcomes, rng: np.random.Generator) -> Batch:
        uniforms = spread_uniforms(1024, 3, rng)
        return Batch.of(self.regrets(*outcomes.at(uniforms[2]), uniforms[:2]))

    def summed_regret(self, outcomes: Outcomes) -> float | None:
        """Gauss-Hermite quadrature over the two class totals, if the counts are fixed and it converges."""
        if len(outcomes.probabilities) > 1:
            return None
        estimates = []
        for order in (16, 20):
            nodes, weights = special.roots_hermitenorm(order)
            levels = special.ndtr(np.array(np.meshgrid(nodes, nodes)).reshape(2, -1))
            regrets = self.regrets(outcomes.measured, outcomes.labelled, levels)
            estimates.append(float(np.average(regrets, weights=np.outer(weights, weights).ravel())))
        return estimates[1] if np.isclose(estimates[0], estimates[1], rtol=1e-8, atol=0) else None

    def regrets(self, measured: IntArray, labelled: IntArray, levels: FloatArray) -> FloatArray:
        """The regret of each study whose two class totals lie at these (2, studies) quantiles."""
        population = self.population
        shape, weights = population.shapes[0, 0], population.weights
        total_shapes = shape * measured.T
        totals = np.maximum(special.gammaincinv(total_shapes, levels), 1e-200)
        fitted = population.rates * total_shapes / totals
        decay, threshold = fitted[0] - fitted[1], self.learner.fitted_threshold(population, labelled)
        cut = (threshold + shape * np.log(fitted[0] / fitted[1])) / decay
        below = special.gammainc(shape, population.rates * np.maximum(cut, 0))
        called_first = np.where(decay > 0, below, 1 - below)
        return weights[0] * (1 - called_first[0]) + weights[1] * called_first[1] - population.least_loss
