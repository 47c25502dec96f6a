"""Dealing rows into folds, and collecting each model's held-out answers."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from hullbayes.arrays import BoolArray, FloatArray
from hullbayes.classifiers.base import Classifier
from hullbayes.classifiers.columns import Columns, encode_training
from hullbayes.classifiers.evaluation.judge import LOSSES, Judge
from hullbayes.classifiers.evaluation.peers import PEERS, peer_probabilities
from hullbayes.classifiers.evaluation.results import Evaluation
from hullbayes.classifiers.hull import HullClassifier
from hullbayes.classifiers.presets import BayesClassifier, GaussianClassifier
from hullbayes.decision import Costs, Priors, resolve_costs, resolve_priors
from hullbayes.errors import require
from hullbayes.families import TrainingSet
from hullbayes.progress import with_progress

# With more columns, nearly every row is a vertex and a hull says little.
_MOST_HULL_COLUMNS = 8
# So many held-out rows give an error rate to half a point, and a difference between models better still.
_ENOUGH_TO_COMPARE = 10_000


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

    On a large table the models are compared on only as many folds as hold 10,000 rows.
    """
    model = BayesClassifier(random_state=seed) if model is None else model
    training, columns, classes = encode_training(X, y, model.categorical, groups)
    require(len(classes) > 1, "Every row has the same label, so there is nothing to evaluate.")
    priors = model.priors if priors is None else priors
    resolved_priors = resolve_priors(priors, classes, training.counts)
    resolved_costs = resolve_costs(model.costs if costs is None else costs, classes)
    n_subjects = training.n_subjects
    require(
        isinstance(folds, int | np.integer) and 2 <= folds <= n_subjects,
        f"Cannot make {folds} folds from {n_subjects} rows or groups. Ask for 2 to {n_subjects}.",
    )
    assigned = training.folds(folds, seed)

    own = _name(model)
    rivals = _rivals(model, training, seed) if compare else {}
    judge = Judge(training, classes, resolved_priors, resolved_costs)
    n_compared = min(ceil(folds * _ENOUGH_TO_COMPARE / judge.effective_rows), folds) if compare else folds
    tasks: list[tuple[str, Classifier | str, int]] = [(own, model, fold) for fold in range(folds)]
    tasks += [(name, rival, fold) for name, rival in rivals.items() for fold in range(n_compared)]
    answers = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_predict_fold)(contestant, training, columns, assigned == fold, resolved_priors, name == own)
        for name, contestant, fold in tasks
    )
    held_out = np.empty((2, len(assigned), len(classes)))
    losses = {name: np.empty((len(LOSSES), len(assigned))) for name in [own, *rivals]}
    for (name, _, fold), answer in zip(
        tasks, with_progress(answers, "Cross-validating", len(tasks)), strict=True
    ):
        tested = np.flatnonzero(assigned == fold)
        losses[name][:, tested] = judge.losses(answer[0], tested)
        if name == own:
            held_out[:, tested] = answer
    return judge.evaluation(losses, set(PEERS), assigned, n_compared, *held_out)


def _rivals(model: Classifier, training: TrainingSet, seed: int) -> dict[str, Classifier | str]:
    """Our other models, and the names of the peers."""
    ours: list[Classifier] = [BayesClassifier(random_state=seed), GaussianClassifier()]
    ours += [HullClassifier()] * (0 < training.n_levels.count(0) <= _MOST_HULL_COLUMNS)
    informative_gaps = model.get_params().get("informative_gaps", True)
    return {
        _name(rival): rival.set_params(informative_gaps=informative_gaps)
        for rival in ours
        if _name(rival) != _name(model)
    } | {name: name for name in PEERS}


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
