import numpy as np
import pytest


def _triangles(n, seed, prior=0.5, missing=0.5, uniform_shadows=False):
    """Class 1 fills {0 < v < x < 1} and class 0 its mirror image, {0 < v < 1 - x < 1}."""
    rng = np.random.default_rng(seed)
    y = (rng.random(n) < prior).astype(int)
    v, x = np.sort(rng.random((2, n)), axis=0)
    gaps = rng.random(n) < missing
    if uniform_shadows:
        x[gaps] = rng.random(gaps.sum())
    return np.column_stack([np.where(y, x, 1 - x), np.where(gaps, np.nan, v)]), y


@pytest.fixture
def triangles():
    return _triangles
