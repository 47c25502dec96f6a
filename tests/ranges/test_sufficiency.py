import numpy as np
import pytest

from benchmarks import ranges as simulation
from hullbayes import InputError
from hullbayes.ranges import measure_ranges


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "d", "n", "percent"),
    [
        (simulation.cube, 1, 10, 100),
        (simulation.ball, 2, 30, 100),
        (simulation.simplex, 2, 100, 100),
        (simulation.cube, 2, 100, 90),
        (simulation.cube, 3, 80, 100),
    ],
)
def test_the_correction_removes_the_bias_and_its_interval_holds(body, d, n, percent):
    hull_bias, bias, coverage, withheld = simulation.correction_figures(body, d, n, percent, n_samples=300)
    assert hull_bias < -0.08
    assert abs(bias) < 0.035
    assert 0.91 <= coverage <= 0.99
    assert withheld < 0.06


@pytest.mark.parametrize(
    "draw", [simulation.gaussian, simulation.two_patches, simulation.crescent, simulation.track]
)
def test_the_correction_is_withheld_when_its_assumptions_plainly_fail(draw):
    assert simulation.share_withheld(draw, 150, n_samples=30) > 0.9


@pytest.mark.parametrize(
    ("draw", "reason"),
    [
        (simulation.gaussian, "crowd towards the centre"),
        (simulation.track, "not independent"),
        (lambda rng, n: rng.integers(5, size=(n, 2)), "repeat the same values"),
        (lambda rng, n: [0, 5, 2, 0, 3, 5, 1], "repeat the same values"),
    ],
)
def test_the_reason_names_the_failure(draw, reason):
    (judged,) = measure_ranges(draw(np.random.default_rng(0), 300), uniform=True).sufficiency
    assert reason in judged.withheld
    assert judged.corrected is judged.corrected_low is judged.corrected_high is None


@pytest.mark.parametrize("body", [simulation.ball, simulation.simplex])
def test_sorting_a_table_is_not_taken_for_dependence(body):
    def draw(rng, n):
        points, _ = body(rng, n, 2)
        return points[points[:, 0].argsort()]

    assert simulation.share_withheld(draw, 100, n_samples=60) < 0.1


@pytest.mark.parametrize("is_a_walk", [False, True])
def test_a_column_that_is_constant_in_a_group_has_no_say_in_dependence(is_a_walk):
    steps = np.random.default_rng(0).normal(size=(60, 2))
    points = np.column_stack([np.zeros(60), steps.cumsum(axis=0) if is_a_walk else steps])
    assert ("near the one before" in str(measure_ranges(points).parts())) == is_a_walk


@pytest.mark.parametrize("percent", [100, 80])
def test_the_chance_outside_matches_fresh_rows_of_any_distribution(percent):
    rng = np.random.default_rng(1)
    ranges = measure_ranges(rng.lognormal(size=(200 * 40, 2)), np.arange(200 * 40) % 200, percent=percent)
    fresh = rng.lognormal(size=(4000, 2))
    truth = np.array([1 - ranges.hull(name).contains(fresh).mean() for name in ranges.names])
    chance, low, high = np.array([record[2:5] for record in ranges.sufficiency]).T
    assert chance.mean() == pytest.approx(truth.mean(), abs=0.02)
    assert ((low <= truth) & (truth <= high)).mean() > 0.9


def test_the_chance_outside_is_the_share_of_rows_outside_the_hull_of_the_others():
    points = np.random.default_rng(2).integers(8, size=(40, 2)).astype(float)
    outside = [
        not measure_ranges(np.delete(points, row, axis=0)).hull("all").contains(points[[row]])[0]
        for row in range(40)
    ]
    ranges = measure_ranges(points)
    assert sum(outside) < len(ranges.hull("all").vertices)  # Some corners are repeated.
    assert ranges.sufficiency[0].chance_outside == pytest.approx(np.mean(outside))


def test_growth_follows_the_expected_range_of_uniform_rows_and_ends_at_the_size():
    ranges = measure_ranges(np.linspace(0, 1, 200))
    curve = ranges.growth(repeats=60)
    assert [record.rows for record in curve] == [10, 20, 40, 60, 80, 100, 120, 140, 160, 180, 200]
    assert [record.volume for record in curve] == pytest.approx(
        [(record.rows - 1) / (record.rows + 1) for record in curve], abs=0.03
    )
    assert curve[0].low < curve[0].volume < curve[0].high
    assert curve[-1].volume == pytest.approx(ranges.sizes[0].volume)
    assert curve == ranges.growth(repeats=60)
    with pytest.raises(InputError, match="Each share"):
        ranges.growth([50])
