import numpy as np
import pytest

from hullbayes import BayesClassifier, load, save


@pytest.mark.parametrize("family", ["gaussian", "student", "kernel", "mixture"])
def test_a_column_that_was_constant_in_training_decides_nothing(family, tmp_path):
    y = np.repeat([0, 1, 2], [200, 60, 20])
    varying = np.random.default_rng(0).normal(size=(280, 2)) * (1 + y[:, None]) + 4 * y[:, None]
    X = np.column_stack([varying, np.ones(280)])
    save(BayesClassifier(family).fit(X, y), tmp_path / "model.hb")
    model = load(tmp_path / "model.hb")
    found = model.predict_proba(X * [1, 1, 1.3])
    np.testing.assert_array_equal(found, model.predict_proba(X))
    assert np.abs(found - BayesClassifier(family).fit(varying, y).predict_proba(varying)).mean() < 0.02
    assert (model.overall_typicality(X * [1, 1, 1.3]) <= 0.001).all()
