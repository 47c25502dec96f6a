"""Simulating studies the long way: draw the rows, fit the rule, and score it."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.decision import decide, posteriors
from hullbayes.planning.curves.simulated.batches import Batch, Sampler
from hullbayes.planning.designs import Outcomes
from hullbayes.planning.learners import ClassifierLearner, PlugInLearner, call_codes, seeded_clone
from hullbayes.planning.populations.cases import doubtful_width

if TYPE_CHECKING:
    from hullbayes.families import TrainingSet


@dataclass(frozen=True, eq=False)
class _RefittingSampler(Sampler):
    #: In a batch: the studies, the cases from which its test rows are picked, and their least `width`.
    n_fits: ClassVar[int]
    n_candidates: ClassVar[int]
    narrowest: ClassVar[float]

    @abstractmethod
    def calls(self, training: "TrainingSet", priors: FloatArray, rows: FloatArray, seed: int) -> IntArray:
        """Fit the rule and apply it to `rows`."""

    def batch(self, outcomes: Outcomes, rng: np.random.Generator) -> Batch:
        measured, labelled = outcomes.at((np.arange(self.n_fits) + rng.random()) / self.n_fits)
        width = max(doubtful_width(self.population.n_columns, measured), self.narrowest)
        cases = self.population.scored_cases(self.n_candidates, rng).near_boundary(2048, width, rng)
        priors, calls = self.learner.fitted_priors(self.population, labelled), []
        for study, own in enumerate(rng.spawn(self.n_fits)):
            training = self.population.draw_training(measured[study], own)
            calls.append(self.calls(training, priors[study], cases.values, int(own.integers(2**31))))
        return Batch.of(cases.regret(np.array(calls)))


class FamilySampler(_RefittingSampler):
    """Fits the scenario's own family, and decides as the classifiers do."""

    learner: PlugInLearner

    rtol, most_batches, most_cases = 0.02, 512, 100_000
    n_fits, n_candidates, narrowest = 32, 1 << 15, 0.0

    def calls(self, training: "TrainingSet", priors: FloatArray, rows: FloatArray, seed: int) -> IntArray:
        return decide(
            posteriors(self.learner.family.fit(training).log_density(rows), priors), self.population.costs
        )


@dataclass(frozen=True, eq=False)
class ClassifierSampler(_RefittingSampler):
    """Fits a scikit-learn classifier exactly as it was configured."""

    learner: ClassifierLearner

    rtol, most_batches, most_cases = 0.04, 512, 20_000
    # An arbitrary rule may err far from the boundary however many cases it has.
    n_fits, n_candidates, narrowest = 4, 1 << 13, 0.5

    def calls(self, training: "TrainingSet", priors: FloatArray, rows: FloatArray, seed: int) -> IntArray:
        classifier = seeded_clone(self.learner.classifier, seed)
        classifier.fit(training.values, np.array(self.learner.classes)[training.labels])
        return call_codes(classifier, rows, self.learner.classes)
