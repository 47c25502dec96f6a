"""First-order regret: the paper's Theorems 1 and 2."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.errors import InputError
from hullbayes.planning.designs import Design, DoubleInverse, Mixture, Outcomes, Quota, Separate


@dataclass(frozen=True, eq=False)
class Expansion:
    """The coefficients in regret ~ (sum_i alphas[i]/M_i + alpha_shared/N + alpha_priors/n) / 2.

    M_i cases of class i are measured, N in all. `alphas` are the boundary integrals of equation 5.
    `alpha_shared` comes from a pooled covariance. The last term applies only if `estimate_priors`,
    and n counts the labels seen. `rtol` is the relative standard error of a numerical integral.

    A user's family may tie parameters across classes in any way. Its regret is tr(H J^-1) / 2, with
    `curvature` H and J = sum_i M_i `informations`[i]; `alphas` then hold at equal class sizes.

    >>> Expansion(alphas=(0.8, 0.3), priors=(0.5, 0.5)).regret(Separate(100, 150))
    0.005
    """

    alphas: tuple[float, ...]
    priors: tuple[float, ...]
    alpha_shared: float = 0.0
    alpha_priors: float = 0.0
    estimate_priors: bool = False
    rtol: float = 0.0
    curvature: FloatArray | None = field(default=None, repr=False)
    informations: FloatArray | None = field(default=None, repr=False)

    def regret(self, design: Design) -> float:
        """Theorem 1, averaged over the design's class counts given that no class is empty.

        Parameters
        ----------
        design
            How the cases are collected.

        Returns
        -------
        float
            The first-order regret.
        """
        self.check(design)
        outcomes = design.outcomes(np.array(self.priors), np.zeros(len(self.priors), np.int64))
        if not (filled := outcomes.measured.min(axis=1) > 0).any():
            raise InputError(f"{design} leaves a class empty. Take more cases.")
        return self.average(outcomes.given(filled))

    def limit(self, design: DoubleInverse) -> float:
        """Theorem 2, corrected: each count is replaced by its limit d_i = pi_i max_j(k_j / pi_j).

        Parameters
        ----------
        design
            The quotas.

        Returns
        -------
        float
            The first-order regret for large quotas.
        """
        if not isinstance(design, DoubleInverse) or len(design.quotas) != len(self.priors):
            raise InputError(f"Theorem 2 needs DoubleInverse with {len(self.priors)} quotas, not {design}.")
        total = (np.array(design.quotas) / self.priors).max()
        return float(self._at(total * np.array([self.priors]))[0] + self._priors_term(total))

    def check(self, design: Design) -> None:
        """Refuse a design from which the priors would be estimated wrongly."""
        blind = not isinstance(design, Mixture | DoubleInverse | Quota)
        if self.estimate_priors and blind and not (isinstance(design, Separate) and design.survey):
            raise InputError(
                f"The class fractions of {design} are not priors. Using them leaves a regret that never "
                "vanishes, so it has no expansion. Give Separate a survey=, or use method='exact'."
            )

    def average(self, outcomes: Outcomes) -> float:
        """Theorem 1 averaged over a law of the counts.

        Parameters
        ----------
        outcomes
            The result of `Design.outcomes`.

        Returns
        -------
        float
            The expected regret.
        """
        n_labels = float(outcomes.probabilities @ outcomes.labelled.sum(axis=1))
        if self.curvature is None:
            return float(outcomes.probabilities @ self._at(outcomes.measured) + self._priors_term(n_labels))
        counts, repeats = np.unique(
            outcomes.at((np.arange(1024) + 0.5) / 1024)[0], axis=0, return_counts=True
        )
        return float(np.average(self._at(counts), weights=repeats) + self._priors_term(n_labels))

    def to_dict(self) -> dict[str, Any]:
        """The coefficients, ready for JSON."""
        names = "alphas", "alpha_shared", "alpha_priors", "priors", "estimate_priors", "rtol"
        return {name: getattr(self, name) for name in names}

    def _at(self, counts: FloatArray | IntArray) -> FloatArray:
        if self.curvature is None or self.informations is None:
            return ((self.alphas / counts).sum(axis=1) + self.alpha_shared / counts.sum(axis=1)) / 2
        informations = (np.tensordot(row, self.informations, 1) for row in counts)
        return np.array([np.trace(np.linalg.solve(total, self.curvature)) / 2 for total in informations])

    def _priors_term(self, n_labels: float) -> float:
        return self.estimate_priors * self.alpha_priors / (2 * n_labels)
