import json
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression

from hullbayes import GaussianClassifier, InputError, discriminant
from hullbayes.cli.main import main
from hullbayes.datasets import penguins_path
from hullbayes.inspection import audit_labels, rank_columns


def shapes(n=200):
    """Only the difference of columns c and e tells much, as when size hides shape."""
    rng, y = np.random.default_rng(0), np.arange(n) % 2
    X = pd.DataFrame(rng.normal(size=(n, 6)), columns=[*"abcdef"])
    size = 10 * rng.normal(size=n)
    return X.assign(a=X.a + 0.8 * y, c=X.c + size + 100, e=X.e + size + 3 * y), y


def test_the_best_pair_is_that_of_a_full_search():
    X, y = shapes()
    lda = LinearDiscriminantAnalysis()
    expected = max(combinations(X, 2), key=lambda pair: lda.fit(X[[*pair]], y).score(X[[*pair]], y))
    assert discriminant(X, y, best=2).columns == expected == ("c", "e")


@pytest.mark.parametrize("costs", [None, {(1, 0): 5}])
def test_the_equation_as_printed_makes_the_models_calls(costs):
    X, y = shapes()
    found = discriminant(X, y, priors=[0.7, 0.3], costs=costs)
    scores = X.eval(found.equations[0].removeprefix("D = "))
    assert ((scores > found.cutoff) == found.model.predict(X)).all()
    assert 1 / (1 + np.exp(-scores.to_numpy())) == pytest.approx(
        found.model.predict_proba(X)[:, 1], abs=0.003
    )


def test_choosing_among_noise_earns_nothing():
    accuracies = []
    for seed in range(3):
        X, y = np.random.default_rng(seed).normal(size=(50, 60)), np.arange(50) % 2
        found = discriminant(X, y, best=3, folds=5)
        assert found.model.score(X[:, [int(name[1:]) for name in found.columns]], y) >= 0.68
        accuracies.append(found.accuracy.value)
    assert np.mean(accuracies) < 0.6


def test_impossible_functions_are_refused():
    X, y = np.random.default_rng(0).normal(size=(10, 12)), np.arange(10) % 2
    for table, best, message in [(X, None, "best=3"), (X, 13, "from 1 to 12"), (X > 0, 0, "from 1")]:
        with pytest.raises(InputError, match=message):
            discriminant(table, y, best)
    with pytest.raises(InputError, match="needs a numeric column"):
        discriminant(pd.DataFrame({"site": [*"xy"] * 5}), y)


def test_the_command_gives_a_function_for_each_class(capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["discriminant", str(penguins_path()), "--label", "species", "--best", "2", "--json"])
    found, birds = json.loads(capsys.readouterr().out), pd.read_csv(penguins_path()).dropna()
    scores = [birds.eval(equation.partition(" = ")[2]) for equation in found["equations"]]
    right = np.array(found["classes"])[np.argmax(scores, axis=0)] == birds.species
    assert found["accuracy"]["low"] < right.mean() < found["accuracy"]["high"]
    assert found["performance"]["rows"] == 342


@pytest.mark.parametrize(
    ("model", "form"),
    [
        (GaussianClassifier(), pd.DataFrame),
        *((LogisticRegression(), form) for form in (pd.DataFrame, pl.DataFrame, np.array)),
    ],
)
def test_twin_columns_both_outrank_a_weak_one_and_noise(model, form):
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    noise, weak, strong, jitter = rng.normal(size=(4, 400)) + np.outer([0, 0.8, 2.5, 0], y)
    table = pd.DataFrame({"x0": noise, "x1": weak, "x2": strong, "x3": strong + 0.05 * jitter})
    ranking = rank_columns(form(table), y, model, folds=2)
    assert ranking.columns[2:] == ["x1", "x0"]
    assert abs(ranking.gains[-1].gain.value) < 0.01
    assert ranking.to_frame().shape == (4, 7)


def test_the_audit_lists_typos_that_hide_each_other_and_a_wrong_label():
    rng, y = np.random.default_rng(0), np.arange(600) % 2
    X = 14 + rng.normal(size=(600, 3)) + 5 * y[:, None]
    slips = list(range(0, 40, 2))
    X[slips, 1], y[101] = rng.uniform(100, 140, 20), 0
    audit = audit_labels(X, y, GaussianClassifier())
    assert {*slips, 101} <= set(audit.suspects)
    assert len(audit.suspects) <= 23
    assert all(found.values[0].column == "x1" for found in audit.rows if found.row in slips)
    assert [found.best_match for found in audit.rows if found.row == 101] == [1]


def test_a_lone_typo_in_a_small_class_is_worth_checking():
    rng, y = np.random.default_rng(0), np.arange(45) % 3
    X = rng.normal(size=(45, 4)) + y[:, None]
    X[:, 1] = 2 * X[:, 0] + rng.normal(0, 0.1, 45)
    X[7, 1] += 1.8  # Within the column's range, but far from what its neighbour implies.
    assert audit_labels(X, y, GaussianClassifier()).suspects == [7]


def test_a_total_is_left_out_beside_its_parts_unless_it_parts_the_classes():
    X, y = shapes()
    total = (X.a + X.b).round(2)
    found = discriminant(X.assign(total=total), y)
    assert found.equations == discriminant(X, y).equations
    assert "Left out as following from the others: total." in found.notes
    assert discriminant(X.assign(total=total + 0.1 * y), y).accuracy.value == 1
