"""Linear and quadratic discriminant analysis."""

from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes.classifiers.base import Classifier
from hullbayes.classifiers.canonical import canonical_axes
from hullbayes.classifiers.scoring import FamilyScorer, Scorer
from hullbayes.data.schema import ColumnKeys
from hullbayes.decision import Costs, Priors
from hullbayes.families import Gaussian, GaussianDensities, TrainingSet
from hullbayes.families.elliptical import Ellipsoids
from hullbayes.missing import InformativeGaps


class GaussianClassifier(TransformerMixin, Classifier):
    """Linear and quadratic discriminant analysis for rows with gaps.

    Parameters
    ----------
    covariance
        "pooled" (LDA), "separate" (QDA), or "auto" for whatever between them the data support.
    shrinkage
        How far to shrink correlations, from 0 (the textbook rule) to 1, or "auto".
    divisor
        "unbiased" divides scatter by the degrees of freedom, and "ml" by the number of rows.
    priors
        As in `BayesClassifier`.
    costs
        As in `BayesClassifier`.
    categorical
        As in `BayesClassifier`.
    informative_gaps
        As in `BayesClassifier`.

    Attributes
    ----------
    means_ : (K, d) array
        Each class's mean, in the d numeric columns.
    covariances_ : (K, d, d) array
        Each class's covariance. If they are pooled, all are the same.
    coef_, intercept_ : (K, d) and (K,) arrays
        The linear functions of a pooled model with only numeric columns, as in scikit-learn. Two
        classes have one function, the log-odds of the second.
    scalings_ : (d, min(K - 1, d)) array
        The canonical axes, each with unit variance within classes.
    explained_variance_ratio_ : array
        Each axis's share of the variance between classes.

    Examples
    --------
    >>> lda = GaussianClassifier("pooled", shrinkage=0).fit([[0.0], [2.0], [4.0], [6.0]], list("aabb"))
    >>> lda.coef_.round(6).tolist(), lda.intercept_.round(6).tolist()
    ([[2.0]], [-6.0])
    """

    def __init__(
        self,
        covariance: str = "auto",
        shrinkage: float | str = "auto",
        priors: Priors = None,
        costs: Costs = None,
        *,
        divisor: str = "unbiased",
        categorical: ColumnKeys = None,
        informative_gaps: InformativeGaps = "auto",
    ) -> None:
        self.covariance = covariance
        self.shrinkage = shrinkage
        self.priors = priors
        self.costs = costs
        self.divisor = divisor
        self.categorical = categorical
        self.informative_gaps = informative_gaps

    def _fit_scorer(self, training: TrainingSet) -> Scorer:
        return FamilyScorer.fit(
            Gaussian(self.covariance, self.shrinkage, self.divisor), training, self.informative_gaps
        )

    def transform(self, X: Any, absent: ColumnKeys = None) -> FloatArray:
        """The canonical variates of the numeric columns.

        Parameters
        ----------
        X
            The rows. One with gaps gets the variates that its other values lead one to expect.
        absent
            Columns that were not measured.

        Returns
        -------
        ndarray
            The (n, min(K - 1, d)) variates.
        """
        return self.variates(self._encode(X, absent).values)

    def variates(self, values: FloatArray) -> FloatArray:
        """`transform` for rows that are already encoded."""
        between = self._mean_offsets.T * self.priors_ @ self._mean_offsets
        all_classes = Ellipsoids(self.priors_ @ self.means_, self._pooled + between)
        return all_classes.conditional_means(values[:, self._is_numeric]) @ self.scalings_

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns that `transform` returns."""
        return np.array([f"canonical{axis + 1}" for axis in range(self.scalings_.shape[1])], dtype=object)

    @property
    def means_(self) -> FloatArray:
        return self._densities.means

    @property
    def covariances_(self) -> FloatArray:
        return self._densities.covariances

    @property
    def coef_(self) -> FloatArray:
        return self._linear_functions()[0]

    @property
    def intercept_(self) -> FloatArray:
        return self._linear_functions()[1]

    @property
    def scalings_(self) -> FloatArray:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis  # Only these signs need it.

        axes = canonical_axes(self.means_, self._pooled, self.priors_)[0]
        # An axis has no sign of its own. Taking scikit-learn's makes the two libraries' plots agree.
        values, labels = self.rule_.reference.values[:, self._is_numeric], self.rule_.reference.labels
        values = np.where(np.isnan(values), self.means_[labels], values)
        with np.errstate(all="ignore"), suppress(ValueError, IndexError):  # It refuses tiny tables.
            theirs = LinearDiscriminantAnalysis(priors=self.priors_).fit(values, labels).scalings_
            for axis, other in zip(axes.T, theirs.T, strict=False):
                axis *= -1 if axis @ self._pooled @ other < 0 else 1
        return axes

    @property
    def explained_variance_ratio_(self) -> FloatArray:
        variances = canonical_axes(self.means_, self._pooled, self.priors_)[1]
        return variances / (variances.sum() or 1.0)

    def _linear_functions(self) -> tuple[FloatArray, FloatArray]:
        if not (self._is_numeric.all() and self.covariance == "pooled"):
            raise AttributeError(
                "Only a linear rule has coefficients. Fit GaussianClassifier('pooled') to numeric columns."
            )
        slopes: Any = np.linalg.solve(self._pooled, self._mean_offsets.T).T
        midpoints = self.means_ - self._mean_offsets / 2
        with np.errstate(divide="ignore"):
            constants = np.log(self.priors_) - (slopes * midpoints).sum(axis=1)
        return (np.diff(slopes, axis=0), np.diff(constants)) if len(slopes) == 2 else (slopes, constants)

    @property
    def _is_numeric(self) -> BoolArray:
        check_is_fitted(self)
        return np.equal(self.rule_.schema.n_levels, 0)

    @property
    def _densities(self) -> GaussianDensities:
        if not self._is_numeric.any():
            raise AttributeError("This model has only categorical columns, so it has no means or axes.")
        densities = self.rule_.scorer.densities  # type: ignore[attr-defined]
        return getattr(densities, "parts", [densities])[0]

    @property
    def _mean_offsets(self) -> FloatArray:
        return self.means_ - self.priors_ @ self.means_

    @property
    def _pooled(self) -> FloatArray:
        return np.average(self.covariances_, axis=0, weights=self.rule_.counts)
