import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, logit
from scipy.stats import binomtest, norm
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression

from hullbayes import GaussianClassifier, InputError, validate
from hullbayes.cli.main import main


class Given(ClassifierMixin, BaseEstimator):
    """Its probabilities are the table itself."""

    def __init__(self, classes=(0, 1)):
        self.classes = classes
        self.classes_ = np.array(classes)

    def fit(self, X, y):
        raise AssertionError("Validation must never refit.")

    def predict_proba(self, X):
        return X if X.ndim == 2 else np.column_stack([1 - X, X])

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


def scored(n=300, seed=0, boldness=1.0):
    rng, y = np.random.default_rng(seed), np.arange(n) % 2
    return expit(boldness * 1.5 * (rng.normal(size=n) + 1.5 * y - 0.75)), y


def ends(interval):
    return interval.value, interval.low, interval.high


def test_the_figures_are_scikit_learns_and_the_intervals_scipys():
    risks, y = scored(boldness=2)
    risks = risks.round(2).clip(0.01, 0.99)
    found, called = validate(Given(), risks, y), risks > 0.5
    assert found.auc.value == pytest.approx(metrics.roc_auc_score(y, risks))
    assert found.brier.value == pytest.approx(2 * metrics.brier_score_loss(y, risks))
    assert_allclose(found.roc_curve(), metrics.roc_curve(y, risks, drop_intermediate=False))
    slope = LogisticRegression(C=1e12, tol=1e-10).fit(logit(risks)[:, None], y).coef_.item()
    assert found.calibration_slope.value == pytest.approx(slope, rel=1e-5)
    correct = called == y
    for figure, among in [
        (found.accuracy, y >= 0),
        (found.sensitivity, y == 1),
        (found.specificity, y == 0),
        (found.ppv, called),
        (found.npv, ~called),
    ]:
        exact = binomtest(int(correct[among].sum()), int(among.sum()))
        assert_allclose(ends(figure), [exact.statistic, *exact.proportion_ci()])
    row = found.thresholds().to_frame().set_index("threshold").loc[0.2]
    flagged = risks >= 0.2
    assert row["sensitivity"] == pytest.approx(metrics.recall_score(y, flagged))
    assert row["PPV"] == pytest.approx(metrics.precision_score(y, flagged))
    assert row["net benefit"] == pytest.approx(np.mean(flagged * (y - (1 - y) * 0.2 / 0.8)))


def test_the_area_and_its_error_are_those_published_for_hanley_and_mcneils_ratings():
    counts = [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    auc = validate(
        Given(), np.repeat([1, 2, 3, 4, 5] * 2, counts) / 6, np.repeat([0] * 5 + [1] * 5, counts)
    ).auc
    se = (logit(auc.high) - logit(auc.value)) * auc.value * (1 - auc.value) / 1.982  # t, with 107 degrees.
    assert (auc.value, se) == pytest.approx((0.8932, 0.0307), abs=5e-5)


def test_several_classes_get_the_mean_area_and_one_slope():
    rng = np.random.default_rng(0)
    truth = rng.dirichlet([1, 1, 1], 3000)
    y = (rng.random((3000, 1)) > truth.cumsum(axis=1)).sum(axis=1)
    bold = truth**2 / (truth**2).sum(axis=1, keepdims=True)
    found = validate(Given((0, 1, 2)), bold, y)
    assert found.auc.value == pytest.approx(metrics.roc_auc_score(y, bold, multi_class="ovr"))
    assert found.calibration_slope.low < 0.5 < found.calibration_slope.high < 0.6
    assert "sensitivity" not in found.to_dict()


def test_predictive_values_follow_bayes_rule_at_the_stated_prevalence():
    risks, y = scored()
    found = validate(Given(), risks, y, priors={1: 0.02})
    true, false = 0.02 * found.sensitivity.value, 0.98 * (1 - found.specificity.value)
    assert found.ppv.value == pytest.approx(true / (true + false))
    assert found.baseline == pytest.approx(0.98)
    assert "not clearly better" in found.summary


def test_the_intercept_is_the_shift_between_the_models_prevalence_and_the_stated_one():
    intercept = validate(Given(), *scored(4000), priors={1: 0.1}).calibration_intercept
    assert intercept.low < logit(0.1) < intercept.high < intercept.low + 0.3


def test_a_perfect_sample_leaves_room_for_doubt():
    y = np.arange(40) % 2
    found = validate(Given(), 0.2 + 0.6 * y, y, priors={1: 0.01})
    assert found.auc.low < 0.9 < found.auc.value == 1
    assert found.ppv.low < 0.1 < found.ppv.value == 1
    assert found.to_dict()["calibration_slope"]["value"] is None


def test_copies_of_a_subject_add_no_precision():
    risks, y = scored(100)
    once, copied = (
        validate(Given(), risks, y),
        validate(Given(), risks.repeat(5), y.repeat(5), groups=np.arange(500) // 5),
    )
    for name in ["auc", "sensitivity", "accuracy"]:
        assert_allclose(ends(getattr(copied, name)), ends(getattr(once, name)), atol=0.005)
    assert_allclose(ends(copied.calibration_slope), ends(once.calibration_slope), atol=0.08)


def test_intervals_hold_the_truth():
    rate = norm.cdf(0.75)
    truths = {"auc": norm.cdf(1.5 / 2**0.5), "sensitivity": rate, "calibration_slope": 1}
    runs = [validate(Given(), *scored(80, seed)) for seed in range(200)]
    for name, truth in truths.items():
        assert (
            0.91 < np.mean([getattr(run, name).low < truth < getattr(run, name).high for run in runs]) < 0.995
        )


def test_a_stated_prevalence_makes_its_class_the_positive_one():
    X, y = np.random.default_rng(0).normal(size=(40, 1)), np.repeat(["a", "b"], [19, 21])
    model = GaussianClassifier().fit(X, y)
    assert (validate(model, X, y).positive, validate(model, X, y, priors={"b": 0.3}).positive) == ("a", "b")


@pytest.mark.parametrize(
    ("classes", "counts", "positive"),
    [
        (("ill", "well"), (30, 10), "ill"),
        (("No", "Yes"), (10, 30), "Yes"),
        (("a", "b"), (10, 30), "a"),
        (("a", "b"), (20, 20), "b"),
        (("case", "other"), (30, 10), "case"),
        (("diabetic", "non-diabetic"), (30, 10), "diabetic"),
        (("north", "south"), (10, 30), "north"),
    ],
)
def test_the_positive_class_is_the_affirmative_or_else_the_rarer(classes, counts, positive):
    y, risks = np.repeat(classes, counts), scored(40)[0]
    assert validate(Given(classes), risks, y).positive == positive
    assert validate(Given(classes), risks, y, positive=classes[1].upper()).positive == classes[1]


def test_it_speaks_of_unknown_and_lacking_classes_and_of_training_rows():
    y = np.array([*"abc"] * 20)
    X = np.random.default_rng(0).normal(size=(60, 2)) + 9 * (y[:, None] == ["b", "c"])
    model = GaussianClassifier().fit(X[y != "c"], y[y != "c"])
    assert "figures flatter it" in repr(validate(model, X, y))
    found = validate(model, X[y != "b"] + 0.01, np.char.upper(y[y != "b"]))
    assert "leave out 20 rows labelled “C”" in repr(found)
    assert "no row of “b”" in repr(found)
    assert "flatter" not in repr(found)
    assert found.to_dict()["auc"]["value"] is None
    with pytest.raises(InputError, match="No label is one of"):
        validate(model, X, ["z"] * 60)
    with pytest.raises(InputError, match="not fitted"):
        validate(GaussianClassifier(), X, y)


def test_the_command_agrees_with_python(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    table = pd.DataFrame({"u": rng.normal(size=200) + y, "v": rng.normal(size=200), "ill": y})
    table[:100].to_csv("old.csv", index=False)
    table[100:][["ill", "v", "u"]].to_csv("new.csv", index=False)
    for line in ["fit old.csv --model gaussian --prior 1=0.2 -o model", "validate model new.csv --json"]:
        capsys.readouterr()
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*line.split(), "--label", "ill"])
    printed = json.loads(capsys.readouterr().out)
    model = GaussianClassifier(priors={1: 0.2}).fit(table[["u", "v"]][:100], y[:100])
    expected = validate(model, table[["u", "v"]][100:], y[100:]).to_dict()
    assert printed["prevalence"] == pytest.approx(0.2)
    for name in ["auc", "sensitivity", "specificity", "ppv"]:
        assert printed[name] == pytest.approx(expected[name])
        assert list(printed[name]) == ["value", "low", "high"]
