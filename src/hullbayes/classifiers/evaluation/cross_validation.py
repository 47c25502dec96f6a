"""Dealing rows into folds, and collecting each model's held-out answers."""

from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from hullbayes.arrays import BoolArray, FloatArray
from hullbayes.classifiers.base import Classifier
from hullbayes.classifiers.columns import Columns, encode_training
from hullbayes.classifiers.evaluation.peers import PEERS, peer_probabilities
from hullbayes.classifiers.evaluation.results import Evaluation, Judge
from hullbayes.classifiers.hull import HullClassifier
from hullbayes.classifiers.presets import BayesClassifier, GaussianClassifier
from hullbayes.decision import Costs, Priors, resolve_costs, resolve_priors
from hullbayes.families import TrainingSet
from hullbayes.progress import with_progress
from hullbayes.storable import require

# With more columns, nearly every row is a vertex and a hull says little.
_MOST_HULL_COLUMNS = 8


def evaluate(
    X: Any,
    y: Any,
    model: Classifier | None = None,
    *,
    priors: Priors = None,
    costs: Costs = None,
    groups: Any = None,
    folds: int = 5,
    seed: int = 0,
    compare: bool = True,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate `model`, by default the blend, and unless `compare` is false, its rivals too.

    The rivals are our other models, an imputer with LDA, and gradient boosting. All get the same
    folds, priors and costs; `priors` and `costs` default to the model's own. Under given priors, rows
    are weighted so that the scores describe that population. Rows with the same value in `groups`,
    such as repeated measurements of one subject, share a fold and count as one in standard errors.
    """
    model = BayesClassifier(random_state=seed) if model is None else model
    training, columns, classes = encode_training(X, y, model.categorical, groups)
    require(len(classes) > 1, "Every row has the same label, so there is nothing to evaluate.")
    priors = model.priors if priors is None else priors
    resolved_priors = resolve_priors(priors, classes, training.counts)
    resolved_costs = resolve_costs(model.costs if costs is None else costs, classes)
    subjects = np.arange(len(training.labels)) if training.subjects is None else training.subjects
    n_subjects = subjects.max() + 1
    require(
        isinstance(folds, int | np.integer) and 2 <= folds <= n_subjects,
        f"Cannot make {folds} folds from {n_subjects} rows or groups. Ask for 2 to {n_subjects}.",
    )
    assigned = training.folds(folds, seed)

    ours = {_name(model): model}
    if compare:
        rivals: list[Classifier] = [BayesClassifier(random_state=seed), GaussianClassifier()]
        rivals += [HullClassifier()] * (0 < training.n_levels.count(0) <= _MOST_HULL_COLUMNS)
        informative_gaps = model.get_params().get("informative_gaps", True)
        ours |= {
            _name(rival): rival.set_params(informative_gaps=informative_gaps)
            for rival in rivals
            if _name(rival) not in ours
        }
    contestants: dict[str, Classifier | str] = ours | {name: name for name in PEERS if compare}
    tasks = [(name, fold) for name in contestants for fold in range(folds)]
    answers = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_predict_fold)(
            contestants[name], training, columns, assigned == fold, resolved_priors, name == _name(model)
        )
        for name, fold in tasks
    )
    held_out = {name: np.empty((len(assigned), len(classes))) for name in contestants}
    typicality = np.empty((len(assigned), len(classes)))
    for (name, fold), answer in zip(
        tasks, with_progress(answers, "Cross-validating", len(tasks)), strict=True
    ):
        held_out[name][assigned == fold] = answer[0]
        if len(answer) > 1:
            typicality[assigned == fold] = answer[1]
    judge = Judge(training, classes, resolved_priors, resolved_costs, subjects)
    return judge.evaluation(held_out, set(PEERS), assigned, typicality)


def _name(model: Classifier) -> str:
    if isinstance(model, BayesClassifier):
        family = model.family
        return "blend" if family == "auto" else getattr(family, "name", str(family))
    return type(model).__name__.removesuffix("Classifier").lower()


def _predict_fold(
    contestant: Classifier | str,
    training: TrainingSet,
    columns: Columns,
    tested: BoolArray,
    priors: FloatArray,
    with_typicality: bool,
) -> FloatArray:
    """The tested rows' probabilities, and then their typicality. A class that the other rows lack gets 0."""
    values, rest = training.values[tested], training.rows(~tested)
    present, labels = np.unique(rest.labels, return_inverse=True)
    rest = replace(rest, labels=labels, n_classes=len(present))
    priors = priors[present] + 1e-300
    priors /= priors.sum()
    answers = np.zeros((1 + with_typicality, len(values), training.n_classes))
    if isinstance(contestant, Classifier):
        rule = contestant.learn_rule(rest, columns, tuple(present.tolist()), priors, 1 - np.eye(len(present)))
        answers[0][:, present] = rule.probabilities(values, columns.mask(None))
        if with_typicality:
            answers[1][:, present] = rule.typicality(values, columns.mask(None))
    else:
        answers[0][:, present] = peer_probabilities(contestant, rest, values, priors)
    return answers
