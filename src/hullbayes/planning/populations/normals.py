"""Many Gaussian plug-in rules at once: their scores, and their exact error rates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from hullbayes._support.arrays import BoolArray, FloatArray


@dataclass(frozen=True, eq=False)
class Normals:
    """Means (rules, K, d) and covariances (rules, K, d, d). A shared covariance has 1 in place of K."""

    means: FloatArray
    covariances: FloatArray

    def on(self, observed: BoolArray) -> "Normals":
        """The marginals of the observed columns."""
        if observed.all():
            return self
        return Normals(self.means[..., observed], self.covariances[..., observed, :][..., observed])

    def polynomials(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        """Each log-density, up to a constant for all, as constant + linear . x - x' precision x / 2."""
        precisions = np.asarray(np.linalg.inv(self.covariances), np.float64)
        linears = (precisions @ self.means[..., None])[..., 0]
        constants = -0.5 * (linears * self.means).sum(axis=-1)
        if self.covariances.shape[1] > 1:
            constants -= 0.5 * np.linalg.slogdet(self.covariances)[1]
        return constants, linears, precisions

    def scores(self, values: FloatArray) -> FloatArray:
        """The (K, rules, n) log-densities of complete rows, up to a term that is the same in every class."""
        constants, linears, precisions = self.polynomials()
        coefficients, terms = [constants[..., None], linears], [np.ones((1, len(values))), values.T]
        if self.covariances.shape[1] > 1:
            first, second = np.triu_indices(values.shape[1])
            coefficients.append(precisions[..., first, second] * np.where(first == second, -0.5, -1))
            terms.append(values.T[first] * values.T[second])
        return np.concatenate(coefficients, axis=-1).swapaxes(0, 1) @ np.concatenate(terms)

    def error_rates(self, thresholds: FloatArray, truth: "Normals") -> FloatArray:
        """The (rules, 2) probabilities that each two-class rule misses a case of each true class.

        A rule calls class 0 where its log-likelihood ratio plus its threshold is positive.
        """
        if self.covariances.shape[1] > 1:
            from hullbayes.planning.populations.quadrics import UPPER_TAIL

            called_first = self.quadric_integrals(thresholds, truth, UPPER_TAIL, 1e-9)
            return np.column_stack([1 - called_first[:, 0], called_first[:, 1]])
        gaps = self.means[:, 0] - self.means[:, 1]
        slopes = np.linalg.solve(self.covariances[:, 0], gaps[..., None])[..., 0]
        offsets = thresholds - (slopes * self.means.mean(axis=1)).sum(axis=1)
        centres = slopes @ truth.means[0].T + offsets[:, None]
        spreads = np.sqrt(((slopes @ truth.covariances[0]) * slopes).sum(axis=-1)).T
        # Equal means leave the threshold to decide alone, and a tie goes to class 0.
        return ndtr(np.where(centres == 0, 1e-150, centres) / (spreads + 1e-200) * [-1, 1])

    def quadric_integrals(
        self, thresholds: FloatArray, truth: "Normals", quantity: int, tolerance: float
    ) -> FloatArray:
        """A quantity from `quadrics` for each rule's log-ratio under each true class: (rules, 2)."""
        from hullbayes.planning.populations.quadrics import integrate_quadrics

        constants, linears, precisions = self.polynomials()
        constant = thresholds + constants[:, 0] - constants[:, 1]
        linear, square = linears[:, 0] - linears[:, 1], 0.5 * (precisions[:, -1] - precisions[:, 0])
        centres, factors = truth.means[0], np.linalg.cholesky(truth.covariances[0])
        curved = centres @ square
        at_centres = constant[:, None] + ((linear[:, None] + curved) * centres).sum(axis=-1)
        squares, axes = np.linalg.eigh(factors.mT @ square[:, None] @ factors)
        slopes = ((linear[:, None] + 2 * curved)[..., None, :] @ factors @ axes)[..., 0, :]
        slopes, squares = (part.reshape(at_centres.size, -1) for part in np.broadcast_arrays(slopes, squares))
        return integrate_quadrics(at_centres.ravel(), slopes, squares, quantity, tolerance).reshape(-1, 2)
