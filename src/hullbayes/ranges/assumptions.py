"""Checks that a hull's rows are what the bias correction assumes: independent and evenly spread.

Each check returns the reason that they plainly are not, or None.
"""

import numpy as np
from scipy import special

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.seeds import private_rng
from hullbayes.geometry import Hull
from hullbayes.geometry.frame import fit_frame

DEPENDENT = "the rows are not independent, since each tends to lie near the one before"
REPEATED = "the rows are not uniform, since many repeat the same values"

# Together the checks wrongly object to about 2% of independent uniform samples.
_SERIAL_LEVEL, _RADIAL_LEVEL, _PATCH_LEVEL = 0.003, 0.01, 0.005
_NEGLIGIBLE_CORRELATION = 0.1
_MOST_REPEATED_SHARE = 0.2
_MOST_ROWS, _MOST_ROWS_WITHOUT_FACETS = 2000, 250
_MOST_VERTICES = 2000
_TREND_TERMS = 4  # A cubic.
_ROWS_PER_PATCH, _MOST_PATCHES, _DRAWS_PER_ROW = 3, 24, 4


def find_dependence(points: FloatArray) -> str | None:
    """Whether each row lies near the one before, as successive fixes of a moving animal do."""
    steps = np.diff(points, axis=0)
    rises, falls = (steps > 0).any(axis=0), (steps < 0).any(axis=0)
    is_sorted, residuals = rises != falls, (points - points.mean(axis=0))[:, rises & falls]
    if not residuals.size:
        return None
    if is_sorted.any():  # Sorting a table by one column is no dependence, so that column's trend is removed.
        key = points[:, is_sorted.argmax()]
        trend = np.vander((key - key[0]) / (key[-1] - key[0]), _TREND_TERMS)
        residuals = residuals - trend @ np.linalg.lstsq(trend, residuals)[0]
    white = fit_frame(residuals).local(residuals)
    if not white.size:
        return None
    correlation = float(np.vdot(white[1:], white[:-1]) / np.vdot(white, white))
    z = (correlation + (1 + 3 * is_sorted.any()) / len(white)) * np.sqrt(white.size)
    if correlation > _NEGLIGIBLE_CORRELATION and special.ndtr(-z) < _SERIAL_LEVEL:
        return DEPENDENT
    return None


def find_unevenness(hull: Hull, interior: FloatArray) -> str | None:
    """Whether the rows inside the hull are uneven. Given the hull, those of a uniform sample are uniform."""
    rng = private_rng(0)
    if len(interior) > _MOST_ROWS:
        interior = interior[rng.choice(len(interior), _MOST_ROWS, replace=False)]
    repeats = len(interior) - len(np.unique(interior, axis=0))
    if repeats > max(2, _MOST_REPEATED_SHARE * len(interior)):
        return REPEATED
    return _find_radial_trend(hull, interior) or _find_patches(hull, interior, rng)


def _find_radial_trend(hull: Hull, interior: FloatArray) -> str | None:
    # The share of the hull that lies nearer its centre than a uniform row is itself uniform on (0, 1).
    # That holds because the centre is the mean of the vertices, and owes nothing to these rows.
    shares = hull.gauge(interior) ** hull.rank
    z = (shares.mean() - 0.5) * np.sqrt(12 * len(shares))
    if 2 * special.ndtr(-abs(z)) >= _RADIAL_LEVEL:
        return None
    return f"the rows are not uniform, but crowd towards the {'centre' if z < 0 else 'edge'}"


def _find_patches(hull: Hull, interior: FloatArray, rng: np.random.Generator) -> str | None:
    """A likelihood-ratio comparison with uniform draws, over patches of about equal size."""
    if hull.log_volume_se:  # Without facets, each uniform draw takes a Markov chain.
        if len(hull.vertices) > _MOST_VERTICES:  # Uniform rows are uniform in any part of the hull too.
            hull = Hull(rng.permutation(hull.vertices)[:_MOST_VERTICES])
            interior = interior[hull.contains(interior)]
        interior = interior[rng.permutation(len(interior))[:_MOST_ROWS_WITHOUT_FACETS]]
    n_rows, n_patches = len(interior), min(len(interior) // _ROWS_PER_PATCH, _MOST_PATCHES)
    if n_patches < 2:
        return None
    draws = hull.sample(max(_DRAWS_PER_ROW * n_rows, 500), random_state=rng)
    white = fit_frame(draws).local(np.vstack([draws, interior]))
    patch = _nearest(_even_centres(white[:300], n_patches), white)
    counts = np.array([np.bincount(part, minlength=n_patches) for part in (patch[:-n_rows], patch[-n_rows:])])
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    deviance = 2 * special.xlogy(counts, counts / expected).sum()
    if special.chdtrc(counts.shape[1] - 1, deviance) >= _PATCH_LEVEL:
        return None
    return "the rows are not uniform, but form clumps and leave parts of the hull empty"


def _even_centres(draws: FloatArray, count: int) -> FloatArray:
    """Some of the draws, evened out by two steps of k-means."""
    centres = draws[:count]
    for _ in range(2):
        members = _nearest(centres, draws) == np.arange(count)[:, None]
        centres = members @ draws / members.sum(axis=1, keepdims=True).clip(1)
    return centres


def _nearest(centres: FloatArray, points: FloatArray) -> IntArray:
    return ((centres**2).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)
