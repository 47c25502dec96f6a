"""What sharp trees and contrasts find, and what they must not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import entropy
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from hullbayes.families import NAMED, TrainingSet, Trees
from hullbayes.families.contrasts import contrasts
from hullbayes.families.trees.kernels import TreeGrower


def accuracy(densities, values, labels):
    return np.mean(densities.log_density(values).argmax(axis=1) == labels)


def test_a_root_takes_the_split_that_lowers_the_entropy_most(rng):
    values, labels = rng.integers(2, size=(300, 5)).astype(float), rng.integers(3, size=300)
    labels[(values[:, 3] == 1) & (rng.random(300) < 0.4)] = 0

    def total_entropy(rows):
        return len(rows) * entropy(np.bincount(rows))

    falls = [
        total_entropy(labels) - total_entropy(labels[side]) - total_entropy(labels[~side])
        for side in values.T == 1
    ]
    # Leaves of 110 rows leave room for one split alone.
    grower, gains = TreeGrower(TrainingSet(values, labels, 3), np.full(3, 1 / 3), 200, 110), np.zeros(5)
    columns = grower.grow(np.ones(300, bool), np.arange(5), rng.random(2000), gains)[0]
    assert columns[0] == np.argmax(falls) == 3
    assert_allclose(gains, (max(falls) - 2) * (np.arange(5) == 3))


def test_sharp_trees_find_many_thresholds_in_one_column_of_twenty(rng):
    values = rng.random((2400, 20))
    labels = (values[:, 7] * 12).astype(np.int64) % 2
    training = TrainingSet(values[:400], labels[:400], 2)
    sharp, smooth = (
        accuracy(Trees(sharp=sharp).fit(training), values[400:], labels[400:]) for sharp in (True, False)
    )
    assert sharp > max(0.9, smooth + 0.1)


def test_sharp_trees_see_nothing_in_noise_when_tested_on_their_own_table(rng):
    right = []
    for _ in range(6):
        training = TrainingSet(rng.normal(size=(60, 150)), np.arange(60) % 2, 2)
        right.append(Trees().cross_fit(training, training.folds(5))[1].argmax(axis=1) == training.labels)
    assert np.mean(right) < 0.56


def shapes(n_rows, rng):
    """Bodies of very different sizes, whose classes differ in the ratio of two lengths."""
    labels = np.arange(n_rows) % 2
    logs = 0.5 * rng.normal(size=(n_rows, 1)) + 0.02 * rng.normal(size=(n_rows, 4))
    logs[:, 2] += 0.12 * labels
    return np.exp(logs), labels


def test_oblique_trees_see_shape_through_size(rng):
    training, new = TrainingSet(*shapes(120, rng), 2), shapes(1000, rng)
    oblique, plain = (accuracy(NAMED[name].fit(training), *new) for name in ("oblique trees", "trees"))
    assert oblique > max(0.9, plain + 0.1)


def test_a_contrast_ignores_units_and_is_missing_with_any_of_its_columns(rng):
    values, labels = shapes(120, rng)
    rescaled = values * [1e-6, 1, 1e4, 3] + [0, 5, 0, -7]
    transform, other = (contrasts(TrainingSet(rows, labels, 2)) for rows in (values, rescaled))
    assert_allclose(transform(values)[:, 4:], other(rescaled)[:, 4:], atol=1e-5)
    lacking, uses_it = transform(values * [1, np.nan, 1, 1])[:, 4:], transform.weights[1] != 0
    assert 0 < uses_it.sum() < len(uses_it)
    assert np.isnan(lacking[:, uses_it]).all()
    assert_array_equal(lacking[:, ~uses_it], transform(values)[:, 4:][:, ~uses_it])


def test_the_last_contrast_is_fishers_discriminant(rng):
    labels = np.arange(2000) % 2
    values = rng.normal(size=(2000, 4)) @ (np.eye(4) + 0.2) + labels[:, None] * [1, 0, -1, 0.5]
    found = contrasts(TrainingSet(values, labels, 2))(values)[:, -1]
    expected = LinearDiscriminantAnalysis().fit_transform(values, labels)[:, 0]
    assert abs(np.corrcoef(found, expected)[0, 1]) == pytest.approx(1, abs=0.005)
