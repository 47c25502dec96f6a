"""Each family's estimates against closed forms and other libraries."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import LogisticRegression

from hullbayes import InputError
from hullbayes.families import (
    NAMED,
    Gamma,
    Gaussian,
    GaussianDensities,
    GaussianMixture,
    Location,
    Student,
    StudentDensities,
    TrainingSet,
)
from hullbayes.families.kernel import Kernel
from hullbayes.families.logistic import Logistic
from hullbayes.families.warp import normal_scores, shifted_logs


def one_class(values):
    return TrainingSet(values, np.zeros(len(values), np.int64), 1)


@pytest.mark.parametrize("dof", [None, 3.0])
def test_marginals_are_those_of_the_observed_block(rng, dof):
    units = 10.0 ** rng.integers(-1, 2, 6)
    mean, root = rng.normal(size=6) * units, rng.normal(size=(6, 8)) * units[:, None]
    parameters = mean[None], (root @ root.T)[None]
    densities = StudentDensities(*parameters, dof) if dof else GaussianDensities(*parameters)
    values = np.where(
        rng.random((200, 6)) < [0, 0.4, 0.4, 0.4, 0.4, 0.4], np.nan, rng.normal(size=(200, 6)) * units
    )
    for row, found in zip(values, densities.log_density(values)[:, 0], strict=True):
        seen = ~np.isnan(row)
        block = mean[seen], root[seen] @ root[seen].T
        law = stats.multivariate_t(*block, df=dof) if dof else stats.multivariate_normal(*block)
        assert found == pytest.approx(law.logpdf(row[seen]), rel=1e-8)


def test_em_reaches_the_closed_form_for_one_incomplete_column(rng):
    """Anderson (1957): the likelihood factors into the whole column and a regression on it."""
    x, v = rng.multivariate_normal([1, 2], [[1, 0.8], [0.8, 2]], 300).T
    seen = x < 1.3
    slope, intercept = np.polyfit(x[seen], v[seen], 1)
    residual_variance = np.var(v[seen] - slope * x[seen])
    fitted = Gaussian("separate", 0, "ml").fit(one_class(np.column_stack([x, np.where(seen, v, np.nan)])))
    assert_allclose(fitted.means[0], [x.mean(), intercept + slope * x.mean()], rtol=1e-4)
    expected = x.var() * np.outer([1, slope], [1, slope]) + np.diag([0, residual_variance])
    assert_allclose(fitted.covariances[0], expected, rtol=1e-4)


@pytest.mark.parametrize("ratio", [1, 9])
def test_the_automatic_covariance_pools_only_what_is_alike(rng, ratio):
    labels = np.arange(400) % 2
    values = rng.normal(size=(400, 4)) * np.sqrt(np.where(labels, ratio, 1))[:, None]
    first, second = Gaussian().fit(TrainingSet(values, labels, 2)).covariances
    assert_allclose(second.diagonal() / first.diagonal(), ratio, rtol=0.03 if ratio == 1 else 0.4)


def test_student_recovers_its_parameters_despite_wild_values(rng):
    scale = np.array([[1, 0.6], [0.6, 2]])
    values = stats.multivariate_t([3, -1], scale, df=5).rvs(5000, rng)
    values[:5, 0] = 1e9
    values[rng.random(values.shape) < 0.2] = np.nan
    fitted = Student().fit(one_class(values))
    assert_allclose(fitted.means[0], [3, -1], atol=0.07)
    assert_allclose(fitted.covariances[0], scale, rtol=0.12)


@pytest.mark.parametrize(
    ("family", "law", "fixed"),
    [
        (NAMED["gamma"], stats.gamma, {}),
        (Gamma(shape=2), stats.gamma, {"fa": 2}),
        (NAMED["exponential"], stats.expon, {}),
        (NAMED["rayleigh"], stats.rayleigh, {}),
    ],
)
@pytest.mark.parametrize("shape", [0.2, 3, 500])
def test_positive_families_match_scipy(rng, family, law, fixed, shape):
    sample = rng.gamma(shape, 2, 200)
    expected = law(*law.fit(sample, floc=0, **fixed)).logpdf(sample)
    assert_allclose(
        family.fit(one_class(sample[:, None])).log_density(sample[:, None])[:, 0], expected, rtol=1e-6
    )


@pytest.mark.parametrize(("name", "law"), [("poisson", stats.poisson), ("bernoulli", stats.bernoulli)])
def test_discrete_families_match_scipy(rng, name, law):
    sample = law(0.4).rvs((100, 1), rng).astype(float)
    assert_allclose(NAMED[name].fit(one_class(sample)).log_density(sample), law(sample.mean()).logpmf(sample))


@pytest.mark.parametrize("name", ["exponential", "gamma", "rayleigh", "poisson", "bernoulli"])
def test_a_value_outside_the_support_is_named(name):
    with pytest.raises(InputError, match="'x1' holds -2"):
        NAMED[name].fit(one_class(np.array([[1.0, 1], [1, -2]])))


def test_the_location_model_recovers_cell_means_through_gaps(rng):
    chances, means = np.array([0.7, 0.3]), np.array([[0, 4], [1, -3]])
    labels = np.arange(6000) % 2
    cells = (rng.random(6000) < chances[labels]).astype(int)
    values = np.column_stack([cells, means[labels, cells] + rng.normal(size=6000)])
    values[rng.random(values.shape) < 0.2] = np.nan
    fitted = Location().fit(TrainingSet(values, labels, 2, n_levels=(2, 0)))
    assert_allclose(fitted.means[..., 0], means, atol=0.12)
    assert_allclose(fitted.probabilities[:, 1], chances, atol=0.03)
    assert_allclose(fitted.covariance, 1, atol=0.07)


def test_the_mixture_finds_lumps(rng):
    centres = np.array([[-6, 0], [0, 5], [6, 0]])
    values = centres[rng.integers(3, size=1500)] + rng.normal(size=(1500, 2))
    values[rng.random(values.shape) < 0.1] = np.nan
    found = GaussianMixture(3).fit(one_class(values)).means[0]
    assert_allclose(found[found[:, 0].argsort()], centres, atol=0.2)


@pytest.mark.parametrize("d", [1, 2, 7])
def test_the_kernel_density_is_a_mean_of_student_bumps(rng, d):
    values, queries = rng.normal(size=(30, d)), rng.normal(size=(5, d))
    fitted, held_out = Kernel().cross_fit(one_class(values), np.arange(30))
    bump = stats.multivariate_t(np.zeros(d), np.diag(fitted.widths**2), df=3)
    assert_allclose(
        np.exp(fitted.log_density(queries)[:, 0]), [bump.pdf(query - values).mean() for query in queries]
    )
    assert np.exp(held_out[0, 0]) == pytest.approx(bump.pdf(values[0] - values[1:]).mean())


def test_the_logistic_tilt_matches_logistic_regression(rng):
    labels = (rng.random(500) < 0.3).astype(np.int64)
    values = rng.normal(size=(500, 3)) + labels[:, None] * [1, 0.5, 0]
    scaled = (values - values.mean(axis=0)) / values.std(axis=0)
    expected = LogisticRegression().fit(scaled, labels).decision_function(scaled)
    log_ratios = Logistic().fit(TrainingSet(values, labels, 2)).log_density(values)[:, 1]
    assert_allclose(log_ratios + np.log(labels.mean() / (1 - labels.mean())), expected, atol=0.03)


@pytest.mark.parametrize("make_warp", [shifted_logs, normal_scores])
@pytest.mark.parametrize("sign", [1, -1])
def test_warps_straighten_a_log_normal_and_keep_order_and_gaps(rng, make_warp, sign):
    values = np.sort(sign * rng.lognormal(size=(1000, 1)), axis=0)
    warp = make_warp(one_class(values))
    assert abs(stats.skew(warp(values))) < 0.4
    assert (np.diff(warp(values), axis=0) >= 0).all()
    assert np.isnan(warp(np.array([[np.nan]]))).all()
