import numpy as np
import pytest
from scipy.special import expit

from hullbayes.errors import InputError
from hullbayes.missing import KERNELS, PatternModel


def table(n, chance_of_gap, seed=0, n_columns=3):
    """Classes that differ in the first column, with gaps in the last."""
    rng = np.random.default_rng(seed)
    labels = rng.integers(2, size=n)
    values = rng.normal(size=(n, n_columns))
    values[:, 0] += labels
    values[rng.random(n) < chance_of_gap(values[:, 0], labels), -1] = np.nan
    return values, labels


def log_ratio(log_probability):
    return log_probability[:, 1] - log_probability[:, 0]


def error_from_truth(model, values, chance_of_gap):
    chances = np.column_stack([chance_of_gap(values[:, 0], np.full(len(values), k)) for k in (0, 1)])
    truth = np.log(np.where(np.isnan(values[:, -1:]), chances, 1 - chances))
    return np.abs(log_ratio(model.log_probability(values)) - log_ratio(truth)).mean()


def by_class(x, label):
    return 0.1 + 0.5 * label


def curved(x, label):
    return 0.1 + 0.7 * np.exp(-((x - 0.5) ** 2) / 2) * label


@pytest.mark.parametrize(
    "chance",
    [by_class, curved, lambda x, y: expit(x - 0.8 * y), lambda x, y: expit(x * (2 * y - 1))],
    ids=["class", "curved", "shifted", "crossed"],
)
def test_recovers_the_true_chances(chance):
    values, labels = table(8000, chance)
    assert error_from_truth(PatternModel.fit(values, labels, 2), values, chance) < 0.15


@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_follows_a_curve(kernel):
    values, labels = table(6000, curved, n_columns=2)
    assert error_from_truth(PatternModel.fit(values, labels, 2, kernel), values, curved) < 0.15


def test_complete_data_says_nothing():
    values, labels = table(100, lambda x, y: 0)
    model, held_out = PatternModel.cross_fit(values, labels, 2)
    assert not held_out.any()
    assert not model.log_probability(np.array([[0, np.nan, 1.0]])).any()


@pytest.mark.parametrize(
    "chance", [lambda x, y: 0.3, lambda x, y: expit(2 * x - 1)], ids=["random", "by value"]
)
def test_gaps_unrelated_to_class_add_next_to_no_noise(chance):
    noise = []
    for seed in range(30):
        values, labels = table(400, chance, seed)
        noise.append(np.abs(log_ratio(PatternModel.fit(values, labels, 2).log_probability(values))).mean())
    assert np.count_nonzero(noise) <= 5
    assert np.mean(noise) < 0.03


def test_scattered_gaps_with_thousands_of_patterns():
    rng = np.random.default_rng(1)
    labels, rates = rng.integers(2, size=8000), np.array([0.2, 0.3])
    gaps = rng.random((8000, 25)) < rates[labels, None]
    values = np.where(gaps, np.nan, rng.normal(size=gaps.shape))
    model = PatternModel.fit(values[:4000], labels[:4000], 2)
    truth = np.where(gaps[4000:], np.log(0.3 / 0.2), np.log(0.7 / 0.8)).sum(axis=1)
    assert (
        np.abs(log_ratio(model.log_probability(values[4000:])) - truth).mean() < 0.25 * np.abs(truth).mean()
    )


def test_a_wide_table_keeps_a_few_drivers_and_the_true_one_among_them():
    def shifted(x, label):
        return expit(2 * x - 2 * label)

    values, labels = table(3000, shifted, n_columns=300)
    order = np.roll(np.arange(300), 150)
    model = PatternModel.fit(values[:, order], labels, 2)
    assert len(model.regressions.drivers.columns) == 32
    truth = np.where(np.isnan(values[:, -1:]), 1, -1) * (2 * values[:, :1] - [0, 2])
    error = log_ratio(model.log_probability(values[:, order]) - np.log(expit(truth)))
    assert np.abs(error).mean() < 0.25


def test_columns_that_vanish_together_count_once():
    values, labels = table(3000, by_class, n_columns=5)
    values[np.isnan(values[:, -1]), 2:] = np.nan
    values[:20, 3] = np.nan
    assert error_from_truth(PatternModel.fit(values, labels, 2), values, by_class) < 0.2


def test_unseen_patterns_empty_rows_and_absent_columns_say_nothing():
    values, labels = table(1000, by_class)
    model = PatternModel.fit(values, labels, 2)
    assert not model.log_probability(np.array([[np.nan, 0, 0], [0, np.nan, np.nan], [np.nan] * 3])).any()
    assert not model.log_probability(values, absent=np.array([False, False, True])).any()


def test_other_gaps_still_count_beside_an_absent_column():
    values, labels = table(1000, by_class)
    model = PatternModel.fit(values, labels, 2)
    values[:, 1] = np.nan
    ratios = log_ratio(model.log_probability(values, absent=np.array([False, True, False])))
    assert ratios[np.isnan(values[:, 2])].mean() == pytest.approx(np.log(6), abs=0.3)


@pytest.mark.parametrize(("n_empty", "counts"), [(2, False), (60, True)])
def test_empty_rows_count_only_when_plainly_related_to_class(n_empty, counts):
    values, labels = table(400, lambda x, y: 0)
    values[np.flatnonzero(labels)[:n_empty]] = np.nan
    ratio = log_ratio(PatternModel.fit(values, labels, 2).log_probability(np.full((1, 3), np.nan)))[0]
    assert ratio > 2 if counts else ratio == 0


def test_held_out_values_match_refitting():
    values, labels = table(80, by_class)
    model, held_out = PatternModel.cross_fit(values, labels, 2)
    refitted = np.vstack(
        [
            PatternModel.fit(np.delete(values, row, 0), np.delete(labels, row), 2).log_probability(
                values[[row]]
            )
            for row in range(80)
        ]
    )
    error = np.abs(log_ratio(held_out - refitted)).mean()
    assert error < 0.5 * np.abs(log_ratio(model.log_probability(values) - refitted)).mean()


def test_units_do_not_matter():
    values, labels = table(3000, curved)
    rescaled = values * [1e-7, 1e5, 3] + [0, 1e7, -4]
    np.testing.assert_allclose(
        PatternModel.cross_fit(rescaled, labels, 2)[1],
        PatternModel.cross_fit(values, labels, 2)[1],
        atol=1e-6,
    )


@pytest.mark.parametrize("values", [np.full((4, 2), np.nan), np.array([[1, np.nan]] * 4), np.ones((4, 0))])
def test_degenerate_tables_and_empty_classes(values):
    model, held_out = PatternModel.cross_fit(values, np.array([0, 0, 2, 2]), 3)
    assert not held_out.any()
    assert model.log_probability(values[:0]).shape == (0, 3)


@pytest.mark.parametrize(("kernel", "bandwidth"), [("gausian", None), ("gaussian", 0), ("gaussian", "wide")])
def test_bad_smoothing_is_refused(kernel, bandwidth):
    with pytest.raises(InputError, match=r"kernel|bandwidth"):
        PatternModel.fit(*table(20, by_class), 2, kernel, bandwidth)


def test_fitting_one_regression_at_a_time_changes_nothing(monkeypatch):
    rng, labels = np.random.default_rng(0), np.arange(600) % 3
    values = rng.normal(size=(600, 6))
    values[:, 2:][rng.random((600, 4)) < 0.1 + 0.2 * labels[:, None]] = np.nan
    together = PatternModel.cross_fit(values, labels, 3)[1]
    monkeypatch.setattr("hullbayes.missing.logistic._BATCH_CELLS", 1)
    assert np.ptp(together, axis=1).mean() > 1
    np.testing.assert_allclose(PatternModel.cross_fit(values, labels, 3)[1], together, atol=0.01)
