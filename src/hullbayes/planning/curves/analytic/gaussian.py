"""First-order regret for Gaussian classes."""

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes.errors import InputError
from hullbayes.planning.curves.analytic.boundary import BoundaryPoints, find_boundary, integrate
from hullbayes.planning.curves.analytic.closed_forms import linear_expansion, quadratic_expansion
from hullbayes.planning.curves.analytic.expansion import Expansion
from hullbayes.planning.learners import GaussianLearner
from hullbayes.planning.populations.gaussian import GaussianPopulation, linear_boundary

# The information on a covariance matrix has the fourth power of this many entries, over four.
_MOST_COLUMNS_WITH_GAPS = 50


def gaussian_expansion(
    population: GaussianPopulation, learner: GaussianLearner, rough: bool = False
) -> Expansion:
    """Closed forms for two classes without gaps, and sums over points of the boundary otherwise.

    A `rough` sum takes one small batch of points, and reports an error of 100%.
    """
    if learner.pools and not population.is_homoscedastic:
        raise InputError(
            "The classes' covariances differ, so a pooled rule's regret never vanishes and has no expansion. "
            "Use estimate='separate' or method='exact'."
        )
    if population.is_simple_pair and learner.separates:
        return quadratic_expansion(population, learner)
    if population.is_simple_pair and population.is_homoscedastic:
        return linear_expansion(population, learner)
    leverage = _Leverage(population, learner)
    if population.n_classes == 2 and population.is_homoscedastic and not learner.separates:
        coefficients, error = leverage.coefficients(_flat_boundary(population)), 0.0
    elif rough:
        faces = find_boundary(population, np.random.default_rng(0), effort=2 / population.n_classes)
        coefficients, error = leverage.coefficients(faces), 1.0
    else:
        # With more columns each point costs more, and fewer segments cross.
        rtol = 0.0015 * np.sqrt(max(population.n_columns, 4))
        coefficients, error = integrate(
            lambda rng: leverage.coefficients(find_boundary(population, rng)), rtol
        )
    *alphas_by_class, alpha_shared, alpha_priors = coefficients.tolist()
    priors = tuple(population.priors.tolist())
    return Expansion(
        tuple(alphas_by_class), priors, alpha_shared, alpha_priors, learner.estimate_priors, error
    )


def _flat_boundary(population: GaussianPopulation) -> list[BoundaryPoints]:
    """For each pattern, 2d points that integrate any quadratic over its flat boundary exactly."""
    faces = []
    for observed, share in zip(population.patterns.observed, population.patterns.in_use, strict=True):
        means = population.means[:, observed]
        factor = np.linalg.cholesky(population.covariances[0][observed][:, observed])
        direction = np.linalg.solve(factor, means[1] - means[0])
        if (distance := float(np.linalg.norm(direction))) > 0:
            n_observed, direction = len(direction), direction / distance
            density, offsets = linear_boundary(distance, population.weights)
            across = np.sqrt(n_observed) * (np.eye(n_observed) - np.outer(direction, direction))
            values = np.full((2 * n_observed, population.n_columns), np.nan)
            values[:, observed] = (
                means[0] + (offsets[0] * direction + np.vstack([across, -across])) @ factor.T
            )
            influences = np.tile([1, -1], (len(values), 1)) * np.sqrt(share * density / len(values))
            faces.append(BoundaryPoints(values, influences, observed))
    return faces


class _Leverage:
    """How much estimating each mean and covariance shakes the boundary: score' information^-1 score."""

    def __init__(self, population: GaussianPopulation, learner: GaussianLearner) -> None:
        self.population, self.learner, self.truth = population, learner, population.standardised
        self.pairs = first, second = np.triu_indices(population.n_columns)
        for_means, for_covariances = np.zeros(()), np.zeros(())
        self.needs_matrix = population.gaps is not None and not learner.knows_covariances
        if self.needs_matrix and population.n_columns > _MOST_COLUMNS_WITH_GAPS:
            raise InputError(
                f"With gaps the expansion takes {_MOST_COLUMNS_WITH_GAPS} columns. Use method='exact'."
            )
        for observed, share in zip(
            population.patterns.observed, population.patterns.in_training, strict=True
        ):
            precisions = self._precisions(observed)
            for_means = for_means + share * precisions
            if self.needs_matrix:
                rows, columns = precisions[:, first], precisions[:, second]
                products = rows[..., first] * columns[..., second] + rows[..., second] * columns[..., first]
                for_covariances = for_covariances + share * products
        self.mean_variances = np.linalg.inv(for_means)
        self.covariance_variances = np.linalg.inv(for_covariances) if self.needs_matrix else for_covariances

    def coefficients(self, faces: list[BoundaryPoints]) -> FloatArray:
        """Each class's alpha, then those of the pooled covariance and of the priors."""
        population, learner = self.population, self.learner
        coefficients = np.zeros(population.n_classes + 2)
        for face in faces:
            precisions, influences = self._precisions(face.observed), face.influences.T
            residuals = np.nan_to_num(population.standardise(face.values)) - self.truth.means[0][:, None]
            scores = residuals @ precisions
            leverages = (scores @ self.mean_variances * scores).sum(axis=2)
            if self.needs_matrix:
                first, second = self.pairs
                products = scores[..., first] * scores[..., second] - precisions[:, None, first, second]
                if learner.pools:
                    gradients = np.einsum("kn,knq->nq", influences, products)
                    coefficients[-2] += (gradients @ self.covariance_variances[0] * gradients).sum()
                else:
                    leverages += (products @ self.covariance_variances * products).sum(axis=2)
            elif learner.pools:
                inner = scores.swapaxes(0, 1) @ residuals.transpose(1, 2, 0)
                coefficients[-2] += np.einsum("in,nij,jn->", influences, inner**2, influences) / 2
            elif learner.separates:
                leverages = (leverages**2 + population.n_columns) / 2
            coefficients[:-2] += (influences**2 * leverages).sum(axis=1)
            coefficients[-1] += face.alpha_priors(population.priors)
        return coefficients

    def _precisions(self, observed: BoolArray) -> FloatArray:
        """The marginal precisions, padded with zeros where there are gaps."""
        precisions = np.zeros_like(self.truth.covariances[0])
        precisions[:, *np.ix_(observed, observed)] = np.linalg.inv(self.truth.on(observed).covariances[0])
        return precisions
