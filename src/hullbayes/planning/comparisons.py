"""What a plan is compared with: the other schemes, and the other structure of covariance."""

from dataclasses import dataclass, replace
from functools import cache
from math import inf

import numpy as np

from hullbayes.planning.designs import Design, Separate
from hullbayes.planning.inverse_sampling import weighted_quantile
from hullbayes.planning.models.base import Model
from hullbayes.planning.models.gaussian import GaussianModel
from hullbayes.planning.models.gaussian_samplers import MomentSampler
from hullbayes.planning.regret import usable_outcomes
from hullbayes.planning.search import least_size
from hullbayes.planning.simulation import run_batch
from hullbayes.planning.study import Study

_UNLIMITED = 10**8
_MANY_CLASSES = 8


@dataclass(frozen=True)
class SchemeOption:
    """One scheme's best design, with the new cases that it measures and screens on average.

    `screened_95` suffices 95% of the time. The last two fields say what happens if the rarest class
    turns out to be half as common among recruits as its prior says.
    """

    design: Design
    measured: float
    screened: float
    screened_95: int
    cost: float
    regret: float
    regret_if_rarer: float | None
    screened_if_rarer: float


@dataclass(frozen=True)
class Structures:
    """The expected risks of pooled and of separate covariances at the plan's size, and without limit.

    `crossover` is the total size from which separate covariances win, or None if they never do. A risk
    is None where the plan is too small to fit that structure. Those figures assume Gaussian classes;
    `held_out` gives both risks on the pilot's own rows, by cross-validation.
    """

    pooled_risk: float | None
    separate_risk: float | None
    pooled_limit: float
    separate_limit: float
    crossover: int | None
    held_out: tuple[float, ...] | None


def scheme_option(study: Study, design: Design, regret: float) -> SchemeOption:
    """Describe a design whose regret is known."""
    market = study.market
    measured, screened = design.workload(market.priors, market.in_hand)
    outcomes = design.outcomes(market.priors, market.in_hand)
    seen = weighted_quantile(outcomes.labelled.sum(axis=1), outcomes.chances, 0.95) - market.in_hand.sum()
    stream, rarest = market.priors.copy(), market.priors.argmin()
    stream *= (1 - stream[rarest] / 2) / (1 - stream[rarest])
    stream[rarest] = market.priors[rarest] / 2
    told = (
        replace(study, model=replace(study.model, estimate_priors=False))
        if study.model.estimate_priors
        else study
    )
    usual, rarer = told.guide()(design), told.guide(stream=stream)(design)
    is_known = rarer < inf and not study.guide_is_blind
    return SchemeOption(
        design=design,
        measured=float(measured.sum()),
        screened=screened,
        screened_95=int(seen) if screened else 0,
        cost=market.cost(design),
        regret=regret,
        regret_if_rarer=regret * (rarer / usual if usual else 1) if is_known else None,
        screened_if_rarer=design.workload(stream, market.in_hand)[1],
    )


def compare_structures(study: Study, design: Design) -> Structures | None:
    """Pooled against separate covariances, on complete rows in the plan's class shares."""
    pilot, own = study.scenario.pilot, study.scenario.model
    if not isinstance(own, GaussianModel) or own.estimate == "means" or study.classifier is not None:
        return None
    if pilot is not None and pilot.separate is None:
        return None
    truth: Model = own
    if pilot is not None and own.estimate == "pooled" and pilot.covariances_differ(0.01):
        truth = study.at_level(0.5, "separate").model
    assert isinstance(truth, GaussianModel)
    market = study.market
    counts = market.counts(design)
    models = [
        replace(truth, estimate=kind, gaps=None, estimate_priors=False) for kind in ("pooled", "separate")
    ]
    # With equal covariances the verdict is known, and scoring on cases spares the wait for compiled code.
    samplers = models[0].sampler, MomentSampler(models[1], on_cases=truth.is_homoscedastic)
    # Many classes make a batch dearer, and its mean steadier.
    n_batches, tolerance = (3, 0.03) if own.n_classes < _MANY_CLASSES else (1, 0.1)

    @cache
    def regret(structure: int, size: int) -> float:
        sizes = Separate(*np.maximum(np.round(counts * size / counts.sum()), 1))
        outcomes = usable_outcomes(models[structure], sizes, 0 * market.in_hand, market.priors, None)
        if outcomes is None:
            return inf
        batches = [
            run_batch(samplers[structure], outcomes, study.seed, number) for number in range(n_batches)
        ]
        return max(float(np.mean([batch.mean for batch in batches])), 1e-300)

    def ratio(size: int) -> float:
        return inf if regret(1, size) == inf else regret(1, size) / regret(0, size)

    size, bayes_risk = round(counts.sum()), truth.without_gaps.bayes_risk
    crossover = None if truth.is_homoscedastic else least_size(ratio, 1.0, size, _UNLIMITED, tolerance)
    pooled_risk, separate_risk = (
        None if regret(kind, size) == inf else bayes_risk + regret(kind, size) for kind in (0, 1)
    )
    return Structures(
        pooled_risk,
        separate_risk,
        pooled_limit=bayes_risk + (0.0 if truth.is_homoscedastic else regret(0, _UNLIMITED)),
        separate_limit=bayes_risk,
        crossover=None if crossover in (None, _UNLIMITED) else int(float(f"{crossover:.2g}")),
        held_out=None
        if pilot is None
        else tuple(pilot.held_out_risk(model.estimate, own.priors, own.costs) for model in models),
    )
