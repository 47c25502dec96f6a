"""A hull as a value: what it accepts, what it refuses, and that nothing changes its answers."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest

from hullbayes import Hull, InputError
from hullbayes.geometry import overlap

SQUARE = [[0, 0], [2, 0], [0, 2], [2, 2]]


def answers(hull, queries):
    return np.column_stack([ask(queries) for ask in (hull.contains, hull.distance, hull.gauge, hull.project)])


@pytest.mark.parametrize("d", [1, 2, 3, 5, 7])
@pytest.mark.parametrize("kind", ["normal", "integer", "clipped", "nearly duplicated", "flat"])
def test_vertices_and_centre_rebuild_the_same_hull(kind, d, awkward_points):
    generator = np.random.default_rng(d)
    points = awkward_points(kind, 60, d, generator)
    queries = np.vstack([points, generator.standard_normal((50, d))])
    queries[::7, 0] = np.nan
    hull = Hull(points, centre=points.mean(axis=0))
    for copy in (Hull(hull.vertices, centre=hull.centre), pickle.loads(pickle.dumps(hull))):
        np.testing.assert_array_equal(answers(copy, queries), answers(hull, queries))
        assert copy.estimate_log_volume(0.2) == hull.estimate_log_volume(0.2)


@pytest.mark.parametrize(("d", "n_queries"), [(2, 70_000), (3, 70_000), (9, 7000)])
def test_batches_and_threads_change_nothing(d, n_queries, monkeypatch):
    generator = np.random.default_rng(d)
    points, queries = generator.standard_normal((500, d)), generator.standard_normal((n_queries, d))
    results = []
    for threads in "14":
        monkeypatch.setenv("HULLBAYES_THREADS", threads)
        hull = Hull(points)
        results.append((answers(hull, queries), hull.estimate_log_volume(0.02), hull.sample(300)))
    np.testing.assert_equal(*results)
    fresh = Hull(points)
    with ThreadPoolExecutor(4) as pool:
        singly = list(
            pool.map(lambda row: answers(fresh, queries[[row]]), range(0, n_queries, n_queries // 100))
        )
    np.testing.assert_array_equal(np.concatenate(singly), results[0][0][:: n_queries // 100])


def test_a_hull_cannot_be_changed():
    points = np.array(SQUARE, float)
    hull = Hull(points)
    points[:] = 9
    assert hull.vertices.tolist() == SQUARE
    with pytest.raises(AttributeError, match="cannot be changed"):
        hull.volume = 1
    for array in (hull.vertices, hull.centre, hull.vertex_indices, *hull.facets):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 1


@pytest.mark.parametrize(
    "queries",
    [
        [[1, None], [3, 1]],
        np.ma.masked_equal([[1, 9], [3, 1]], 9),
        np.asfortranarray([[1, np.nan], [3, 1]], np.float32),
        pd.DataFrame({"x": [1, 3], "y": pd.array([None, 1], "Int64")}),
        pl.DataFrame({"x": [1, 3], "y": [None, 1]}),
    ],
    ids=["list", "masked", "float32", "pandas", "polars"],
)
def test_every_kind_of_gap_is_a_gap(queries):
    assert Hull(SQUARE).distance(queries).tolist() == [0, 1]


@pytest.mark.parametrize("d", [1, 2, 3, 7])
def test_no_queries_and_no_draws(d):
    hull = Hull(np.random.default_rng(0).standard_normal((30, d)))
    assert answers(hull, np.empty((0, d))).shape == (0, d + 3)
    assert hull.sample(0).shape == (0, d)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Hull([]), "at least one row"),
        (lambda: Hull([1, 2, 3]), "reshape"),
        (lambda: Hull([[1, 2], [3]]), "equal length"),
        (lambda: Hull([["a", "b"]]), "real numbers"),
        (lambda: Hull([[1j, 2]]), "real numbers"),
        (lambda: Hull([[1, 2], [3, np.nan]]), "nan in row 1, column 1"),
        (lambda: Hull([[np.inf, 2]]), "inf in row 0, column 0"),
        (lambda: Hull(SQUARE, centre=[2, 1]), "not strictly inside"),
        (lambda: Hull([[0, 0], [2, 2]], centre=[1, 1.1]), "not strictly inside"),
        (lambda: Hull(np.eye(8), centre=np.eye(8)[0]), "not strictly inside"),
        (lambda: Hull(SQUARE, centre=[1]), "2 finite numbers"),
        (lambda: Hull(SQUARE).contains([1, 1]), r"\[row\]"),
        (lambda: Hull(SQUARE).distance([[1, 1, 1]]), r"\(m, 2\)"),
        (lambda: Hull(SQUARE).gauge([[1, -np.inf]]), "row 0, column 1"),
        (lambda: Hull(SQUARE).shadow([2]), "from 0 to 1"),
        (lambda: Hull(SQUARE).shadow([0, 0]), "distinct"),
        (lambda: Hull(SQUARE).shadow([False, False]), "at least one"),
        (lambda: Hull(SQUARE).sample(-1), "whole number"),
        (lambda: Hull(SQUARE).estimate_log_volume(0), "positive"),
        (lambda: Hull(np.eye(3)).outline(), "shadow"),
        (lambda: Hull(np.vstack([np.eye(101), -np.eye(101)])).volume, "fewer columns"),
        (lambda: Hull.merge([]), "at least one"),
        (lambda: overlap(Hull(SQUARE), Hull([[1]])), "2 columns and another 1"),
        (lambda: overlap(Hull(SQUARE), SQUARE), r"Hull\(points\)"),
    ],
)
def test_bad_input_says_what_to_change(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_rounded_mean_of_a_constant_column_is_a_fair_centre():
    points = np.column_stack([np.full(200_000, 0.1), np.random.default_rng(0).random(200_000)])
    assert Hull(points, centre=points.mean(axis=0)).gauge(points[:50]).max() <= 1
