import numpy as np
import pandas as pd
import pytest

from hullbayes import InputError
from hullbayes.datasets import penguins_path
from hullbayes.planning import Scenario, expected_regret, plan


@pytest.mark.parametrize("gaps", [{}, {0: 0.2, (1, 2): 0.2}])
@pytest.mark.slow
def test_bounds_on_the_distance_have_their_stated_coverage(linear, draw, gaps):
    truth, rng = linear(8, 1.5).with_gaps(gaps), np.random.default_rng(0)
    pilots = [Scenario.from_pilot(*draw(truth, [25, 25], rng)).pilot for _ in range(150)]
    assert np.mean([pilot.plain_distances[0, 1] > 1.5 for pilot in pilots]) > 0.75
    for level in (0.2, 0.5, 0.95):
        overshoots = np.mean([pilot.distances(level)[0, 1] > 1.5 for pilot in pilots])
        # With gaps the bounds are approximate.
        assert abs(overshoots - level) < 0.03 * bool(gaps) + 3 * np.sqrt(level * (1 - level) / len(pilots))


@pytest.mark.slow
def test_an_assurance_of_80_percent_suffices_for_80_percent_of_pilots(linear, draw):
    truth, rng = linear(10, 1.5), np.random.default_rng(0)
    pilots = (Scenario.from_pilot(*draw(truth, [20, 20], rng), truth.priors) for _ in range(50))
    regrets = [expected_regret(truth, plan(pilot, 0.01, assurance=0.8).design).value for pilot in pilots]
    assert 0.68 <= np.mean(np.array(regrets) <= 0.01) <= 0.93


def test_an_assurance_covers_a_need_that_rises_with_the_distance(linear, draw):
    truth = linear(10, 1.0, [0.1, 0.9])
    scenario = Scenario.from_pilot(*draw(truth, [20, 20], np.random.default_rng(1)), truth.priors)
    design = plan(scenario, 0.005, assurance=0.8).design
    for level in (0.2, 0.5, 0.8, 0.99):
        plausible = linear(10, scenario.pilot.distances(level)[0, 1], truth.priors)
        assert expected_regret(plausible, design).value < 0.00505


def test_three_classes_keep_their_layout_and_lose_their_optimism(draw):
    truth = Scenario.gaussian(2 * np.eye(3, 12), np.eye(12), None)
    rng = np.random.default_rng(0)
    scenarios = [Scenario.from_pilot(*draw(truth, [15] * 3, rng)) for _ in range(40)]
    assert np.median([scenario.population.distance for scenario in scenarios]) == pytest.approx(
        8**0.5, rel=0.07
    )
    assert np.median([scenario.pilot.plain_distances[0, 1] for scenario in scenarios]) > 1.2 * 8**0.5
    first = scenarios[0]
    assert first.population.distance == pytest.approx(first.pilot.distances(0.5)[0, 1])
    assert np.corrcoef(first.population.means.ravel(), first.pilot.means.ravel())[0, 1] > 0.98


@pytest.mark.slow
def test_chance_differences_in_covariance_are_removed(quadratic, draw):
    truth, rng = quadratic(6), np.random.default_rng(0)
    risks = [
        Scenario.from_pilot(*draw(truth, [40, 40], rng), estimate="separate").bayes_risk for _ in range(40)
    ]
    assert np.median(risks) == pytest.approx(truth.bayes_risk, rel=0.12)


def test_a_plan_counts_the_pilot_and_says_what_it_assumed(linear, draw):
    values, labels = draw(linear().with_gaps({1: 0.2}), [30, 50], np.random.default_rng(0))
    values[0] = np.nan
    planned = plan(Scenario.from_pilot(values, labels), 0.005)
    assert planned.in_hand == (29, 50)
    assert planned.priors == (0.375, 0.625)
    assert tuple(np.add(planned.in_hand, planned.more)) == planned.design.sizes
    assert all(
        low <= more <= high > low
        for more, (low, high) in zip(planned.more, planned.more_interval, strict=True)
    )
    assert planned.bayes_risk_interval[0] < planned.bayes_risk < planned.bayes_risk_interval[1]
    assert "taken to be a random sample" in " ".join(planned.notes)
    assert planned.classifier().informative_gaps is False
    assert not planned.misfits
    assert not planned.too_small_to_tell
    assert "random sample" not in str(plan(Scenario.from_pilot(values, labels, [0.3, 0.7]), 0.05).notes)
    curve = planned.curve()
    assert (curve.low < curve.high).all()


@pytest.mark.slow
def test_the_answer_is_stable_across_seeds(linear, draw):
    truth = linear(7, 1.5, [0.35, 0.65]).with_gaps({3: 0.15, 2: 0.02})
    scenario = Scenario.from_pilot(*draw(truth, [200, 400], np.random.default_rng(0)))
    sizes = [plan(scenario, 0.002, random_state=seed).size for seed in range(4)]
    assert np.ptp(sizes) < 0.03 * np.mean(sizes)


def test_penguins_can_stop():
    table = pd.read_csv(penguins_path())
    planned = plan(
        Scenario.from_pilot(table[["bill_length_mm", "flipper_length_mm", "island"]], table["species"]), 0.01
    )
    assert planned.can_stop
    assert planned.in_hand == (151, 68, 123)
    assert "leaves out 'island'" in " ".join(planned.notes)


def test_a_pilot_that_cannot_tell_the_classes_apart_never_says_stop():
    values = np.random.default_rng(0).normal(size=(30, 3))
    planned = plan(Scenario.from_pilot(values, np.repeat(["a", "b"], 15)), 0.2)
    assert planned.too_small_to_tell
    assert not planned.can_stop
    assert str(planned).startswith("The pilot is too small to tell whether 'a' and 'b' differ")
    assert str(planned).endswith(f"A pilot of about {planned.pilot_needed} cases could.")


@pytest.mark.parametrize(
    ("spoil", "finding"),
    [
        (lambda column, labels: np.exp(column), "a skewed shape in 'x1'"),
        (lambda column, labels: column > 0, "three values or fewer in 'x1'"),
        (lambda column, labels: column + 4 * np.sign(column), "two-peaked shape in 'x1'"),
        (lambda column, labels: column * (1 + 2 * labels), "covariances that differ"),
    ],
)
def test_a_bad_fit_is_reported(linear, draw, spoil, finding):
    values, labels = draw(linear(3), [100, 100], np.random.default_rng(0))
    values[:, 1] = spoil(values[:, 1], labels)
    planned = plan(Scenario.from_pilot(values, labels), 0.01)
    assert finding in " ".join(planned.misfits)
    assert "fits the Gaussian model badly" in planned.summary
    words = " ".join([planned.summary, planned.paragraph, *planned.notes])
    assert not any(claim in words for claim in ("Bayes risk", "best rule"))
    with pytest.raises(InputError, match="another model may do better"):
        plan(Scenario.from_pilot(values, labels), error=1e-5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda values, labels: (values[18:22], labels[18:22]), "too small to tell: it has 4 rows"),
        (lambda values, labels: (values, labels * 0), "needs two classes"),
        (lambda values, labels: (np.column_stack([values, labels]), labels), "'x3' does not vary"),
        (
            lambda values, labels: (np.column_stack([values, values[:, :2].sum(axis=1)]), labels),
            "'x0', 'x1', 'x3'",
        ),
        (
            lambda values, labels: (np.where(np.outer(labels, [0, 1, 0]), np.nan, values), labels),
            "0 values of 'x1'",
        ),
        (lambda values, labels: (np.vstack([values[:20]] * 2), labels), "identical"),
    ],
)
def test_an_unusable_pilot_names_its_fault(linear, draw, spoil, message):
    with pytest.raises(InputError, match=message):
        Scenario.from_pilot(*spoil(*draw(linear(3), [20, 20], np.random.default_rng(0))))


def test_effective_counts_match_the_information_summed_row_by_row():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 6)) @ rng.normal(size=(6, 6)), np.arange(300) % 2
    X[:, 1:][rng.random((300, 5)) < 0.25] = np.nan
    pilot = Scenario.from_pilot(X + y[:, None], y).pilot
    for label, effective in enumerate(pilot.effective):
        information = np.zeros((6, 6))
        for observed in ~np.isnan(X[y == label]):
            block = np.ix_(observed, observed)
            information[block] += np.linalg.inv(pilot.pooled[block])
        assert effective == pytest.approx(6 / np.trace(np.linalg.inv(information @ pilot.pooled)))


@pytest.mark.slow
def test_heavy_scattered_gaps_are_simulated_with_few_patterns():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    X = np.where(rng.random((2000, 20)) < 0.55, np.nan, rng.normal(size=(2000, 20)) + y[:, None])
    gaps = Scenario.from_pilot(X, y).population.gaps
    assert len(gaps.observed) < 100
    assert gaps.seen_together.all()
    assert gaps.in_use @ gaps.observed.mean(axis=1) == pytest.approx(0.45, abs=0.01)


def test_a_note_explains_a_table_that_does_not_show_the_bayes_risk(linear, quadratic, draw):
    rng = np.random.default_rng(0)
    planned = plan(Scenario.from_pilot(*draw(quadratic().with_gaps({0: 0.4}), [300, 300], rng)), 0.02)
    (note,) = (note for note in planned.notes if note.startswith("The table of covariances"))
    assert "complete rows, and classes whose covariances differ" in note
    assert f"plan's {planned.bayes_risk:.3g}" in note
    assert planned.more_interval == ((0, 0), (0, 0))

    plain = plan(Scenario.from_pilot(*draw(linear(), [300, 300], rng)), 0.02)
    assert plain.structures.pooled_limit == plain.bayes_risk
    assert not any("table of covariances" in note for note in plain.notes)


def test_two_rings_are_not_said_to_be_alike():
    rng, labels = np.random.default_rng(0), np.arange(120) % 2
    angles = rng.uniform(0, 2 * np.pi, 120)
    values = rng.normal(1 + 2 * labels, 0.2)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    assert "differ in spread" in str(plan(Scenario.from_pilot(values, labels), 0.02))


def test_copied_rows_count_once(linear, draw):
    values, labels = draw(linear(3), [15, 15], np.random.default_rng(0))
    once = plan(Scenario.from_pilot(values, labels), 0.01)
    copied = plan(Scenario.from_pilot(values.repeat(6, axis=0), labels.repeat(6)), 0.01)
    assert (copied.in_hand, copied.more, copied.summary) == (once.in_hand, once.more, once.summary)


def test_nearly_empty_columns_are_left_out(linear, draw):
    rng = np.random.default_rng(0)
    values, labels = draw(linear(4), [150, 150], rng)
    values[:, 2:][rng.random((300, 2)) < 0.9] = np.nan
    planned = plan(Scenario.from_pilot(values, labels), 0.002)
    assert planned.more == plan(Scenario.from_pilot(values[:, :2], labels), 0.002).more
    assert "leaves out 'x2', 'x3'" in " ".join(planned.notes)


@pytest.mark.slow
def test_the_interval_counts_the_doubt_in_a_random_samples_class_shares(linear, draw):
    truth, rng, held = linear(3, 1.5, [0.1, 0.9]), np.random.default_rng(0), []
    for rare in rng.binomial(80, 0.1, 60).clip(2):
        scenario = Scenario.from_pilot(*draw(truth, [rare, 80 - rare], rng))
        low, high = plan(scenario, 0.08, "mixture").bayes_risk_interval
        held.append(low <= truth.bayes_risk <= high)
    assert 0.8 <= np.mean(held) < 1


@pytest.mark.parametrize("distance", [3, 30, 3000])
def test_a_large_pilots_distance_needs_no_correction(linear, draw, distance):
    pilot = Scenario.from_pilot(*draw(linear(3, distance), [2000, 2000], np.random.default_rng(0))).pilot
    low, middle, high = (pilot.distances(level)[0, 1] for level in (0.05, 0.5, 0.95))
    assert middle == pytest.approx(pilot.plain_distances[0, 1], rel=0.002)
    assert (high - low) / 3.29 == pytest.approx(np.sqrt(1 / 1000 + distance**2 / 8000), rel=0.03)


def test_no_figure_comes_from_a_model_that_the_pilot_rejects():
    # A few huge values give one class a vast variance, which a quadratic rule only seems able to use.
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    values = rng.normal(size=(400, 3)) + 0.5 * labels[:, None]
    values[1:80:2] *= 60
    quadratic = plan(Scenario.from_pilot(values, labels, estimate="separate"), 0.01)
    assert quadratic.contradicted
    assert str(quadratic).startswith("The pilot rejects this Gaussian model")
    assert "Bayes risk" not in str(quadratic)
    assert plan(Scenario.from_pilot(values, labels), 0.01).structures is None


@pytest.mark.parametrize("goal", [{"regret": 0.01}, {"error": 0.1}])
def test_a_rule_that_far_beats_its_models_bayes_risk_refutes_the_model(goal):
    # Outliers on both sides swell the variance, and leave the threshold where it was.
    labels = np.arange(400) % 2
    values = np.random.default_rng(0).normal(4 * labels)
    values[:8] += [40, 40, -40, -40] * 2
    planned = plan(Scenario.from_pilot(values[:, None], labels), **goal)
    assert str(planned).startswith("The pilot rejects this Gaussian model")
