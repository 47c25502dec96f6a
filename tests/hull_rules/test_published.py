import numpy as np
import pytest
import shapely

from hullbayes import HullClassifier, load, save
from hullbayes.errors import InputError

NAN = np.nan
SQUARE = np.array([[0, 0], [1, 0], [0, 1], [1, 1.0]])
KERNELS = {
    "gaussian": lambda u: np.exp(-(u**2) / 2),
    "epanechnikov": lambda u: (1 - u**2) * (abs(u) <= 1),
    "triangular": lambda u: (1 - abs(u)) * (abs(u) <= 1),
    "uniform": lambda u: 1.0 * (abs(u) <= 1),
}


def published(X, y, **settings):
    return HullClassifier("published", **settings).fit(np.array(X, float), y)


def rule_as_printed(X, y, query, kernel, bandwidth):
    """Equations (4.7) and (4.10), one row at a time, on Shapely's hulls."""
    complete, seen = not np.isnan(query[1]), ~np.isnan(X[:, 1])
    inside, scores, distances = [], [], []
    for label in (0, 1):
        prior, rows = np.mean(y == label), X[(y == label) & (seen == complete)]
        hull = shapely.MultiPoint(np.nan_to_num(rows)).convex_hull
        distance = hull.distance(shapely.Point(np.nan_to_num(query)))
        weights = KERNELS[kernel]((X[y == label, 0] - query[0]) / bandwidth)
        q = weights[seen[y == label]].sum() / weights.sum() if weights.sum() else 0
        inside.append(distance < 1e-12)
        scores.append(prior * (q / hull.area if complete else (1 - q) / hull.length))
        distances.append(prior * distance)
    if all(inside):
        return int(scores[1] > scores[0])
    return int(inside[1] if any(inside) else distances[1] < distances[0])


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [0.05, 0.6])
def test_agrees_with_the_equations(kernel, bandwidth):
    rng = np.random.default_rng(0)
    y = (rng.random(120) < 0.4).astype(int)
    X = rng.normal(size=(120, 2)) * [1, 3] + y[:, None]
    X[rng.random(120) < 0.3 + 0.2 * y, 1] = NAN
    queries = rng.normal(size=(300, 2)) * [2, 4]
    queries[::2, 1] = NAN
    expected = [rule_as_printed(X, y, query, kernel, bandwidth) for query in queries]
    assert published(X, y, kernel=kernel, bandwidth=bandwidth).predict(queries).tolist() == expected


def test_probabilities_are_normalised_scores_inside_and_certain_outside():
    model = published(np.vstack([SQUARE, 2 * SQUARE, SQUARE + 5]), np.repeat(["a", "b", "c"], 4))
    np.testing.assert_allclose(
        model.predict_proba([[0.5, 0.5], [1.5, 1.5], [9, 9]]), [[0.8, 0.2, 0], [0, 1, 0], [0, 0, 1]]
    )


def test_ties_go_to_the_first_class():
    model = published(np.vstack([SQUARE, SQUARE]), np.repeat([0, 1], 4))
    assert model.predict([[0.5, 0.5], [3, 3]]).tolist() == [0, 0]


def test_outside_the_smaller_prior_times_distance_wins():
    model = published(np.vstack([SQUARE, np.add(SQUARE, [5, 0])]), np.repeat([0, 1], 4), priors=[0.8, 0.2])
    assert model.predict([[1.7, 0.5], [1.9, 0.5]]).tolist() == [0, 1]


def test_a_flat_hull_has_no_volume_and_so_wins_its_own_points():
    model = published([*SQUARE, [0.2, 0.5], [0.8, 0.5]], [0, 0, 0, 0, 1, 1])
    assert model.predict_proba([[0.5, 0.5], [0.5, 0.6]]).tolist() == [[0, 1], [1, 0]]


def test_an_unseen_pattern_uses_shadows_and_an_empty_row_the_priors():
    model = published([*SQUARE, *(3 * SQUARE), [1, 1], [2, 2]], [0] * 4 + [1] * 6)
    np.testing.assert_allclose(model.predict_proba([[NAN, 0.5], [NAN, NAN]]), [[2 / 3, 1 / 3], [0.4, 0.6]])


def test_a_class_without_rows_of_a_pattern_is_never_given_that_pattern():
    X, y = [*SQUARE, *(SQUARE + 5), [5, NAN], [6, NAN]], [0] * 4 + [1] * 6
    assert published(X, y).predict([[0.5, NAN]]) == 1
    assert published(X, y).predict([[0.5, NAN]], absent=[1]) == 0
    assert published(X, y, informative_gaps=False).predict([[0.5, NAN]]) == 0


def test_without_an_always_observed_column_the_chance_is_the_class_frequency():
    common = [*SQUARE, [0, NAN], [1, NAN], [NAN, 0]]
    model = published([*common, [NAN, 1], *common, [0.5, NAN]], np.repeat([0, 1], 8))
    np.testing.assert_allclose(model.predict_proba([[0.3, NAN]]), [[0.4, 0.6]])


def test_survives_saving(tmp_path, triangles):
    model, (X, _) = published(*triangles(200, 0)), triangles(200, 1)
    save(model, tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"costs": [[0, 1], [5, 0]]}, "no costs"),
        ({"categorical": [1]}, "numeric columns only"),
        ({"kernel": "gauss"}, "Did you mean 'gaussian'"),
        ({"bandwidth": -1}, "positive number"),
        ({"rule": "publish"}, "Did you mean 'published'"),
    ],
)
def test_settings_that_cannot_be_honoured_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        HullClassifier(**{"rule": "published"} | settings).fit(SQUARE, [0, 0, 1, 1])


def test_a_class_too_large_for_a_hull_is_refused_when_fitting():
    X = np.random.default_rng(0).normal(size=(200_002, 13))
    X[0, 0] = NAN
    with pytest.raises(InputError, match="at most 200,000 points"):
        published(X, np.arange(len(X)) == 1, bandwidth=1.0)


@pytest.mark.parametrize("form", ["plain", "uneven units", "far from zero", "ratings", "collinear"])
def test_the_search_for_the_nearest_hull_gives_the_answers_of_the_hulls_themselves(monkeypatch, form):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=150)
    X = rng.normal(size=(210, 8)) + np.r_[y, y[:60]][:, None] / 2
    X = {
        "plain": X,
        "uneven units": X * 10.0 ** np.arange(-4, 4),
        "far from zero": X + 1e9,
        "ratings": (X > 0.5) * 1.0,
        "collinear": X[:, :1] * np.arange(1, 9),
    }[form]
    X[rng.random(X.shape) < 0.15] = NAN
    model, queries = published(X[:150], y, priors=[1 / 3] * 3), X[120:]
    found = model.predict_proba(queries)
    monkeypatch.setattr("hullbayes.classifiers.published._LARGE_BATCH", 0)
    np.testing.assert_array_equal(found, model.predict_proba(queries))
