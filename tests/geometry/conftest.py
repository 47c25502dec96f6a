import numpy as np
import pytest
from scipy.optimize import linprog


def _awkward_points(kind, n, d, generator):
    normal = generator.standard_normal((n, d))
    if kind == "integer":
        return generator.integers(0, 4, (n, d)).astype(float)
    if kind == "rounded":
        return normal.round(1)
    if kind == "clipped":
        return normal.clip(-1, 1) @ generator.standard_normal((d, d))
    if kind == "duplicated":
        return normal[generator.integers(0, n // 3, n)]
    if kind == "nearly duplicated":
        return normal[generator.integers(0, n // 4, n)] * (1 + 10 ** generator.uniform(-14, -7) * normal)
    if kind == "flat":
        rank = max(1, d - 2)
        return normal[:, :rank] @ generator.standard_normal((rank, d)) + 3
    if kind == "few":
        return normal[: max(2, d - 1)]
    return np.exp(normal) if kind == "skewed" else normal


@pytest.fixture
def awkward_points():
    return _awkward_points


@pytest.fixture
def gauge_by_lp():
    """The least total weight on the points that reaches each query, by HiGHS."""

    def gauge(points, centre, queries):
        fits = (linprog(np.ones(len(points)), A_eq=(points - centre).T, b_eq=q - centre) for q in queries)
        return np.array([fit.fun if fit.status == 0 else np.inf for fit in fits])

    return gauge
