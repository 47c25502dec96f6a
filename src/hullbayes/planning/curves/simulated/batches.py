"""Averaging the regret of simulated studies, in independent batches, to a stated precision."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.progress import with_progress
from hullbayes.planning.designs import Outcomes
from hullbayes.planning.learners import Learner
from hullbayes.planning.populations.base import Population

_FIRST_BATCHES = 8


@dataclass(frozen=True, eq=False)
class Batch:
    """The regrets of some simulated studies, and an unbiased estimate of their expectation."""

    regrets: FloatArray
    mean: float

    @classmethod
    def of(cls, regrets: FloatArray | float) -> "Batch":
        """These regrets, with their plain mean."""
        return cls(np.atleast_1d(regrets), float(np.mean(regrets)))


@dataclass(frozen=True, eq=False)
class Sampler(ABC):
    """Simulates studies in which a learner is fitted to a population."""

    population: Population
    learner: Learner

    #: The default standard error, as a share of the expected regret.
    rtol = 0.005
    #: Simulation gives up on that precision after this many batches.
    most_batches = 2048
    #: A plan looks no further than this many cases.
    most_cases = 10_000_000
    #: Whether a batch takes so little time that workers and a progress bar would only slow it.
    instant = False

    @abstractmethod
    def batch(self, outcomes: Outcomes, rng: np.random.Generator) -> Batch:
        """Simulate one batch of studies whose class counts follow `outcomes`."""

    def summed_regret(self, outcomes: Outcomes) -> float | None:
        """The expected regret without simulation, where a sum or a quadrature can give it."""
        return None


def simulate(
    sampler: Sampler,
    outcomes: Outcomes,
    seed: int,
    rtol: float,
    n_jobs: int | None,
    target: float | None = None,
    most_batches: int | None = None,
) -> tuple[float, float, FloatArray]:
    """The expected regret, its standard error, and every simulated regret.

    Each batch has its own seed and their number depends only on their results, so the answer is the
    same for any number of workers and any joblib backend. A search may give its `target`, to spare
    effort on a regret that is far above it or negligible beside it.
    """
    batches: list[Batch] = []
    most = most_batches or sampler.most_batches
    wanted = min(_FIRST_BATCHES, most)
    while True:
        numbers = range(len(batches), wanted)
        if sampler.instant:
            batches += [run_batch(sampler, outcomes, seed, number) for number in numbers]
        else:
            results = _run_on_workers(sampler, outcomes, seed, numbers, n_jobs)
            batches += with_progress(results, "Simulating studies", len(numbers))
        means = np.array([batch.mean for batch in batches])
        value, se = float(means.mean()), float(means.std(ddof=1) / np.sqrt(wanted))
        # A few batches can agree by luck, so they must clear the mark by a margin.
        allowed = max(rtol * abs(value) / (1 + 2 / wanted), 1e-13)
        if target is not None:
            allowed = max(allowed, rtol * target / 10, min(0.1 * value, (value - 1.1 * target) / 4))
        if se <= allowed or wanted >= most:
            return max(value, 0.0), se, np.concatenate([batch.regrets for batch in batches]).clip(0)
        wanted = min(ceil(wanted * min(1.1 * (se / allowed) ** 2, 6)), most)


def run_batch(sampler: Sampler, outcomes: Outcomes, seed: int, number: int) -> Batch:
    """The batch with this number in the simulation with this seed."""
    return sampler.batch(outcomes, np.random.default_rng([seed, number]))


def _run_on_workers(
    sampler: Sampler, outcomes: Outcomes, seed: int, numbers: range, n_jobs: int | None
) -> Iterator[Batch]:
    from joblib import Parallel, delayed, effective_n_jobs

    # Not every backend can stream its results, so the progress bar advances a round at a time.
    n_workers = effective_n_jobs(n_jobs)
    round_size = 1 if n_workers == 1 else 8 * n_workers
    with Parallel(n_jobs) as workers:
        for start in range(0, len(numbers), round_size):
            chosen = numbers[start : start + round_size]
            yield from workers(delayed(run_batch)(sampler, outcomes, seed, number) for number in chosen)
