"""Fitting a model, ours or another library's, without some rows, so that it can be tested on them."""

from dataclasses import dataclass
from math import ceil
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.classifiers import BayesClassifier, Classifier
from hullbayes.classifiers.rule import Rule
from hullbayes.data.dataset import Dataset
from hullbayes.data.labels import class_codes, encode_labels
from hullbayes.data.rows import Rows
from hullbayes.decision import Costs, Priors, decide, posteriors, resolve_costs, resolve_priors
from hullbayes.errors import require, setting

Folds = int | Literal["loo"]
_MOST_LEFT_OUT_IN_TURN = 5000


class Answers(NamedTuple):
    """Each row's (n, K) probabilities, and the position of the class that it is called."""

    probabilities: FloatArray
    called: IntArray


@dataclass(frozen=True, eq=False)
class PartialRule:
    """A rule fitted to some of a dataset's rows. A class that they lack gets 0 in every answer."""

    rule: Rule
    known: BoolArray

    @classmethod
    def fit(cls, model: Classifier, rest: Dataset, priors: FloatArray) -> Self:
        known = rest.counts > 0
        shares = priors[known] + 1e-300
        rule = model.learn_rule(rest.without_empty_classes(), shares / shares.sum(), 1 - np.eye(len(shares)))
        return cls(rule, known)

    def probabilities(self, rows: Rows) -> FloatArray:
        return self.for_every_class(self.rule.probabilities(rows))

    def for_every_class(self, answers: FloatArray) -> FloatArray:
        widened = np.zeros((len(answers), len(self.known)))
        widened[:, self.known] = answers
        return widened


@dataclass(frozen=True, eq=False)
class Task:
    """A model, and the labelled rows, priors and costs under which it is to be tested.

    A model from another library is given the user's own `table`. If we cannot encode that, the `dataset`
    has only its labels and subjects. Such a model makes its own calls, unless the user `restated` the
    priors or the costs.
    """

    model: Any
    table: Any
    dataset: Dataset
    is_encoded: bool
    priors: FloatArray
    costs: FloatArray
    restated: bool

    @classmethod
    def of(
        cls, X: Any, y: Any, model: Any, priors: Priors, costs: Costs, groups: Any, random_state: int
    ) -> Self:
        """Check what the user gave. The model defaults to the blend, and the priors and costs to its own."""
        require(
            isinstance(random_state, Integral) and random_state >= 0,
            f"The seed must be a whole number, 0 or more, not {random_state!r}.",
        )
        model = BayesClassifier(random_state=random_state) if model is None else model
        require_classifier(model)
        try:
            dataset, is_encoded = Dataset.of(X, y, getattr(model, "categorical", None), groups), True
        except (ValueError, TypeError):
            if isinstance(model, Classifier):
                raise
            n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
            require(len(encode_labels(y)[1]) == n_rows, f"X has {n_rows} rows. y must have as many.")
            dataset, is_encoded = Dataset.of(np.zeros((n_rows, 1)), y, None, groups), False
        restated = priors is not None or costs is not None
        if isinstance(last := last_step(model), Classifier):
            priors, costs = last.priors if priors is None else priors, last.costs if costs is None else costs
        return cls(
            model,
            X.values if isinstance(X, Dataset) else X,
            dataset,
            is_encoded,
            resolve_priors(priors, dataset.classes, dataset.counts),
            resolve_costs(costs, dataset.classes),
            restated,
        )

    @property
    def notes(self) -> list[str]:
        """A sentence on the subjects, if the user did not declare them."""
        grouping = self.dataset.grouping
        return [f"{grouping} A subject's rows were held out together."] if grouping else []

    def deal(self, folds: Folds, random_state: int) -> IntArray:
        """Each row's fold. With "loo", each row or subject has its own."""
        dataset, n_subjects = self.dataset, self.dataset.n_subjects
        require(len(dataset.classes) > 1, "Every row has the same label, so there is nothing to tell apart.")
        if isinstance(folds, str) and folds == "loo" and n_subjects > 1:
            require(
                n_subjects <= _MOST_LEFT_OUT_IN_TURN,
                f"Leave-one-out would fit {n_subjects:,} models; the limit is {_MOST_LEFT_OUT_IN_TURN:,}. "
                f"With so many rows, {setting('folds', 10)} gives the same answer.",
            )
            subjects = np.arange(len(dataset)) if dataset.subjects is None else dataset.subjects
            return np.unique(subjects, return_inverse=True)[1]
        require(
            isinstance(folds, int | np.integer) and 2 <= folds <= n_subjects,
            f"Cannot make {folds!r} folds from {n_subjects} rows or groups. "
            f"Ask for 2 to {n_subjects}, or for 'loo'.",
        )
        return dataset.folds(int(folds), random_state)

    def folds_holding(self, n_rows: int, n_folds: int) -> int:
        """How many of the folds give the mean cost as precisely as that many independent, equal rows."""
        dataset, weights = self.dataset, self.priors * np.ptp(self.costs, axis=1)
        independent = dataset.counts * (dataset.n_subjects / len(dataset))
        n_effective = weights.sum() ** 2 / (weights**2 / independent).sum() if weights.any() else 1.0
        return min(ceil(n_folds * n_rows / n_effective), n_folds)

    def fit_without(self, tested: BoolArray) -> Any:
        """The model fitted to the other rows: a `PartialRule` if it is ours."""
        dataset = self.dataset
        if isinstance(self.model, Classifier):
            return PartialRule.fit(self.model, dataset.take(~tested), self.priors)
        return clone(self.model).fit(self.rows(~tested), np.array(dataset.classes)[dataset.labels[~tested]])

    def rows(self, chosen: BoolArray) -> Any:
        """The chosen rows, in the form that the model takes."""
        if isinstance(self.model, Classifier):
            return self.dataset.rows[chosen]
        return _safe_indexing(self.table, np.flatnonzero(chosen))

    def answers(self, fitted: Any, rows: Any) -> Answers:
        """What a result of `fit_without` says of these rows."""
        if isinstance(fitted, PartialRule):
            probabilities = fitted.probabilities(rows)
        else:
            probabilities, called = foreign_answers(fitted, rows, self.dataset.classes)
            if not self.restated:
                return Answers(probabilities, called)
            last, assumed = last_step(fitted), self.dataset.counts.astype(np.float64)
            if isinstance(last, Classifier):
                assumed[class_codes(last.classes_, self.dataset.classes)] = last.priors_
            probabilities = under_priors(probabilities, assumed, self.priors)
        return Answers(probabilities, decide(probabilities, self.costs))


def foreign_answers(fitted: Any, table: Any, classes: tuple[Any, ...]) -> Answers:
    """The answers of any scikit-learn classifier. One without probabilities is taken to be certain."""
    called = class_codes(fitted.predict(table), classes)
    probabilities = np.eye(len(classes))[called]
    if hasattr(fitted, "predict_proba"):
        probabilities[:, class_codes(fitted.classes_, classes)] = fitted.predict_proba(table)
    return Answers(probabilities, called)


def under_priors(probabilities: FloatArray, assumed: FloatArray | IntArray, priors: FloatArray) -> FloatArray:
    """Probabilities that rest on the `assumed` shares of the classes, moved to other priors."""
    with np.errstate(divide="ignore"):
        return posteriors(np.log(probabilities) - np.log(np.maximum(assumed, 1e-300)), priors)


def require_classifier(model: Any) -> None:
    require(
        hasattr(model, "get_params") and not isinstance(model, type) and is_classifier(model),
        f"The model must be a classifier, such as BayesClassifier() or a Pipeline, not {model!r:.60}.",
    )


def last_step(model: Any) -> Any:
    """The classifier that ends a pipeline, or else the model itself."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def name_of(model: Any) -> str:
    """What results call the model."""
    if not isinstance(model, Classifier):
        return type(last_step(model)).__name__
    if isinstance(model, BayesClassifier):
        family = model.family
        is_blend = isinstance(family, list | tuple) or family == "auto"
        return "blend" if is_blend else getattr(family, "name", str(family))
    return type(model).__name__.removesuffix("Classifier").lower()
