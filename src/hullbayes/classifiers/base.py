"""The one scikit-learn estimator behind every preset."""

from typing import Any, Self

import numpy as np
from narwhals.dependencies import is_into_dataframe
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes.classifiers.assessment import Assessment, threshold_at
from hullbayes.classifiers.censoring import with_censored_drawn
from hullbayes.classifiers.explanation import Explanation, explain
from hullbayes.classifiers.next_measurement import expected_gains
from hullbayes.classifiers.rule import Rule
from hullbayes.classifiers.scoring import Scorer
from hullbayes.classifiers.typicality import Reference
from hullbayes.data.dataset import Dataset
from hullbayes.data.labels import class_codes
from hullbayes.data.matching import encode, warn_off_scale
from hullbayes.data.rows import Rows
from hullbayes.data.schema import ColumnKeys
from hullbayes.decision import Costs, Priors, resolve_costs, resolve_priors
from hullbayes.families import TrainingSet


class Classifier(ClassifierMixin, BaseEstimator):
    """Fitting and predicting, shared by all classifiers.

    `X` is an array, or a pandas, Polars or PyArrow table. NaN and null are gaps. Text, boolean and
    category columns are categorical, as are those that `categorical` names. A numeric column may hold
    values beyond a detection limit, written as "<0.05", ">200" or "BDL".

    Methods that take `absent` treat those columns (names or positions) as not measured for any row:
    whatever they hold is ignored, and their gaps are not evidence about the class.
    """

    priors: Priors
    costs: Costs
    categorical: ColumnKeys

    def _fit_scorer(self, training: TrainingSet) -> Scorer:
        """The one thing in which the presets differ."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, *, groups: Any = None) -> Self:
        """Learn the classes from labelled rows, using every observed value.

        Parameters
        ----------
        X
            The (n, d) rows.
        y
            Their (n,) classes.
        groups
            Each row's subject, if some are repeated measurements. A subject's rows are held out together
            wherever the model tests itself, so that recognising a subject earns nothing.

        Returns
        -------
        Classifier
            The fitted estimator itself.
        """
        dataset = Dataset.of(X, y, self.categorical, groups)
        priors = resolve_priors(self.priors, dataset.classes, dataset.counts)
        costs = resolve_costs(self.costs, dataset.classes)
        return self.adopt(self.learn_rule(dataset, priors, costs))

    def learn_rule(self, dataset: Dataset, priors: FloatArray, costs: FloatArray) -> Rule:
        """What `fit` learns, from rows that are already encoded. The estimator itself is unchanged."""
        training, limits = with_censored_drawn(dataset)
        scorer, reference = self._fit_scorer(training), Reference.of(training, limits)
        return Rule(dataset.classes, training.counts, priors, costs, dataset.schema, scorer, reference)

    def adopt(self, rule: Rule) -> Self:
        """Become the fitted model that `rule` describes. Loading a file ends here."""
        self.rule_ = rule
        self.classes_ = rule.labels
        self.priors_ = rule.priors
        self.costs_ = rule.costs
        self.family_weights_ = rule.scorer.family_weights
        self.notes_ = rule.scorer.notes(rule.schema.names, rule.classes)
        self.n_features_in_ = len(rule.schema.names)
        self.__dict__.pop("feature_names_in_", None)
        if rule.schema.named:
            self.feature_names_in_ = np.array(rule.schema.names, dtype=object)
        return self

    def predict(self, X: Any, absent: ColumnKeys = None) -> NDArray[Any]:
        """The class with the least expected cost for each row.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        ndarray
            The (n,) classes.
        """
        probabilities = self.predict_proba(X, absent)
        return self.rule_.decisions(probabilities)

    def predict_proba(self, X: Any, absent: ColumnKeys = None) -> FloatArray:
        """Each class's probability. Priors change it; costs do not.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        ndarray
            The (n, K) probabilities, in `classes_` order.
        """
        rows = self._encode(X, absent)
        return self.rule_.probabilities(rows)

    def predict_log_proba(self, X: Any, absent: ColumnKeys = None) -> FloatArray:
        """The natural logarithms of `predict_proba`, which takes the same parameters."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X, absent))

    def typicality(self, X: Any, absent: ColumnKeys = None) -> FloatArray:
        """The share of each class's rows that are at least as unusual as this one.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        ndarray
            The (n, K) p-values, in `classes_` order.
        """
        rows = self._encode(X, absent)
        return self.rule_.typicality(rows)

    def overall_typicality(self, X: Any, absent: ColumnKeys = None) -> FloatArray:
        """Whether each row belongs to some known class.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        ndarray
            The (n,) p-values. At 0.05 or less the answer is "none of these", as for 5% of ordinary rows.
        """
        rows = self._encode(X, absent)
        return self.rule_.overall_typicality(rows)

    def predict_set(self, X: Any, level: float = 0.95, absent: ColumnKeys = None) -> BoolArray:
        """The classes that each row resembles.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        level
            The share of each class's own rows whose set should include it.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        ndarray
            The (n, K) booleans `typicality > 1 - level`.
        """
        return threshold_at(level) < self.typicality(X, absent)

    def assess(self, X: Any, absent: ColumnKeys = None) -> Assessment:
        """The results of `predict`, `predict_proba`, `typicality` and `overall_typicality` together.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        Assessment
            Those four, and a verdict on each row in words.
        """
        rows = self._encode(X, absent)
        return self.rule_.assess(rows)

    def explain(self, X: Any, absent: ColumnKeys = None) -> Explanation:
        """Which columns drove each decision, and which make each row unusual.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        Explanation
            Each value's evidence and surprise.
        """
        rows = self._encode(X, absent)
        return explain(self.rule_, rows)

    def next_measurement(self, X: Any, absent: ColumnKeys = None) -> FloatArray:
        """The expected gain from measuring each gap next.

        Parameters
        ----------
        X
            The rows, with the columns that the model was fitted on.
        absent
            Names or positions of columns that were measured for no row.

        Returns
        -------
        ndarray
            The (n, d) expected fall in each row's Brier score, weighted by the costs. It is NaN where the
            value is known.
        """
        rows = self._encode(X, absent)
        return expected_gains(self.rule_, rows)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows whose class is called correctly.

        Parameters
        ----------
        X, y
            The rows and their true classes.
        sample_weight
            How much each row counts. By default all count alike.

        Returns
        -------
        float
            The accuracy, from 0 to 1.
        """
        called = self.predict(X)
        return accuracy_score(
            class_codes(y, self.rule_.classes),
            class_codes(called, self.rule_.classes),
            sample_weight=sample_weight,
        )

    def _encode(self, X: Any, absent: ColumnKeys) -> Rows:
        check_is_fitted(self)
        schema = self.rule_.schema
        if (
            absent is None
            and len(getattr(X, "shape", ())) == 2
            and not (schema.named and is_into_dataframe(X))
        ):
            validate_data(self, X, reset=False, skip_check_array=True)  # Warns if names cannot be checked.
        rows = encode(schema, X, absent)
        warn_off_scale(schema, rows)
        return rows

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "rule_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
