from collections import defaultdict

import numpy as np
import pytest
from scipy.special import betainc, comb

from hullbayes import InputError
from hullbayes.planning import DoubleInverse, Expansion, Mixture, Quota, Separate


def walk(quotas, priors):
    """The law of the final counts, by following every sequence of labels."""
    running, stopped = {(0,) * len(quotas): 1.0}, defaultdict(float)
    while sum(running.values()) > 1e-13:
        following = defaultdict(float)
        for counts, chance in running.items():
            for label, prior in enumerate(priors):
                after = tuple(count + (position == label) for position, count in enumerate(counts))
                (stopped if all(np.greater_equal(after, quotas)) else following)[after] += chance * prior
        running = {counts: chance for counts, chance in following.items() if chance > 1e-17}
    return np.array(list(stopped)), np.array(list(stopped.values()))


@pytest.mark.parametrize(("quotas", "prior"), [((5, 8), 0.3), ((1, 1), 0.2), ((7, 2), 0.6)])
def test_laws_match_a_walk_through_every_sequence(quotas, prior):
    counts, chances = walk(quotas, [prior, 1 - prior])
    law, values = DoubleInverse(*quotas).law([prior, 1 - prior]), np.arange(40)
    assert law.joint(*counts.T) == pytest.approx(chances, abs=1e-12)
    assert law.joint(quotas[0] + 1, quotas[1] + 1) == law.joint(quotas[0], quotas[1] - 1) == 0
    for label in range(2):
        assert law.marginal(label, values) == pytest.approx(
            np.bincount(counts[:, label], chances, 40)[:40], abs=1e-12
        )
    assert law.total(values) == pytest.approx(np.bincount(counts.sum(axis=1), chances, 40)[:40], abs=1e-12)


def test_three_classes_match_the_walk():
    priors, design = [0.25, 0.35, 0.4], DoubleInverse(2, 3, 1)
    counts, chances = walk(design.quotas, priors)
    totals = counts.sum(axis=1)
    assert design.mean_total(priors) == pytest.approx(chances @ totals, rel=1e-8)
    assert design.total_quantile(priors, 0.5) == np.quantile(
        totals, 0.5, weights=chances, method="inverted_cdf"
    )
    assert Expansion((2, 2, 2), tuple(priors)).regret(design) == pytest.approx(
        (chances @ (1 / counts)).sum(), rel=0.01
    )


@pytest.mark.parametrize("quotas", [(1, 1), (40, 40), (10, 10_000)])
def test_a_very_rare_class_is_averaged_as_accurately(quotas):
    priors, design = (0.001, 0.999), DoubleInverse(*quotas)
    for alphas in np.eye(2):
        exact = design.law(priors).mean_inverse @ alphas / 2
        assert Expansion(tuple(alphas), priors).regret(design) == pytest.approx(exact, rel=1e-4)


def test_equation_2_as_printed_is_not_a_law():
    counts = np.arange(9, 400)
    law = DoubleInverse(5, 8).law([0.3, 0.7])
    printed = law.marginal(1, 8) + (comb(8 + counts - 1, counts) * 0.3**5 * 0.7**counts).sum()
    assert printed == pytest.approx(34.6, abs=0.05)
    assert law.marginal(1, np.arange(400)).sum() == pytest.approx(1)


def test_equations_8_and_9_fall_short_by_a_second_order_term():
    def scaled_shortfalls(quota):
        law = DoubleInverse(quota, quota).law([0.5, 0.5])
        printed = betainc(quota, quota + 1, 0.5) / quota + betainc(quota + 2, quota - 2, 0.5) / (quota - 1)
        return quota**2 * (law.mean_inverse - [printed, law.approximate_mean_inverse[1]])

    printed, corrected = np.transpose([scaled_shortfalls(quota) for quota in (100, 10_000)])
    assert printed[1] > 8 * printed[0]
    assert corrected == pytest.approx([0.4, 0.5], abs=0.04)
    law, counts = DoubleInverse(5, 8).law([0.3, 0.7]), np.arange(6, 300)
    one_too_many = law.marginal(0, 5) / 5 + law.marginal(0, counts) @ (1 / (counts + 1))
    assert law.approximate_mean_inverse[0] == pytest.approx(one_too_many)


@pytest.mark.parametrize("prior", [0.2, 0.8])
def test_theorem_2_is_the_limit_of_theorem_1(prior):
    expansion, design = Expansion((0.3, 0.8), (prior, 1 - prior), alpha_shared=0.5), DoubleInverse(3000, 3000)
    assert expansion.limit(design) == pytest.approx(expansion.regret(design), rel=1e-3)


def test_recruiting_stops_at_once_and_follows_the_law():
    rng, design = np.random.default_rng(0), DoubleInverse(3, 4)
    stream = iter(rng.choice(["ill", "well"], 50_000, p=[0.3, 0.7]))
    studies = [design.recruit(stream, ["ill", "well"]) for _ in range(3000)]
    totals = [len(study.rows) for study in studies]
    assert sum(totals) + len(list(stream)) == 50_000
    assert all(study.counts[0] == 3 or study.counts[1] == 4 for study in studies)
    assert np.mean(totals) == pytest.approx(design.mean_total([0.3, 0.7]), rel=0.03)


def test_recruiting_reports_a_cap_or_a_dry_stream():
    capped, dry = Quota(2, 1).recruit([1, 1, 1, 0, 0], cap=4), DoubleInverse(2, 1).recruit([1, 0])
    assert (capped.rows, capped.counts, capped.complete) == ((0, 3), (1, 3), False)
    assert (dry.rows, dry.complete) == ((0, 1), False)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Separate([30, 70]), "one number per class"),
        (lambda: Quota(0, 5), "whole number"),
        (lambda: Mixture(10.5), "whole number"),
        (lambda: DoubleInverse(2, 2).law([0, 1]), "prior 0"),
        (lambda: DoubleInverse(2, 2).recruit(["il"], ["ill", "well"]), "Did you mean 'ill'"),
        (lambda: DoubleInverse(2, 2).total_quantile([0.5, 0.5], 95), "between 0 and 1"),
    ],
)
def test_bad_designs_are_explained(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
