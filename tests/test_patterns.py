import copy
import pickle

import numpy as np
import pytest

from hullbayes.data.patterns import PatternCache, group_by_pattern, once_for_equal_rows


@pytest.mark.parametrize("shape", [(0, 3), (1, 3), (4, 0), (500, 1), (500, 16), (500, 17), (500, 70)])
def test_groups_match_a_dictionary(shape):
    observed = np.random.default_rng(0).random(shape) < 0.95
    expected = {}
    for row, mask in enumerate(observed):
        expected.setdefault(mask.tobytes(), []).append(row)
    groups = group_by_pattern(observed)
    assert len(groups) == len(expected)
    assert {mask.tobytes(): rows.tolist() for mask, rows in groups} == expected


def test_cache_keeps_the_most_recently_used():
    cache, masks, built = PatternCache(2), np.eye(3, dtype=bool), []
    for index in [0, 1, 0, 2, 0, 1]:
        cache.get(masks[index], lambda mask: built.append(mask.argmax()))
    assert built == [0, 1, 2, 1]
    assert len(cache) == 2
    assert len(pickle.loads(pickle.dumps(cache))) == len(copy.deepcopy(cache)) == 0


def test_equal_rows_are_scored_once_and_keep_their_places(rng):
    values = rng.choice([0.0, 1.5, np.nan], size=(3, 5000)).T
    n_scored = []

    def score(rows):
        n_scored.append(len(rows))
        return np.nan_to_num(rows, nan=7.0).T

    assert np.array_equal(once_for_equal_rows(score, values), score(values))
    assert n_scored == [27, 5000]
