"""Cross-validating a model beside its rivals."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from hullbayes._support.arrays import BoolArray, FloatArray
from hullbayes._support.phrases import counted
from hullbayes._support.progress import with_progress
from hullbayes.classifiers import BayesClassifier, Classifier, Evaluation, GaussianClassifier, HullClassifier
from hullbayes.classifiers.evaluation.diagnosis import positive_class
from hullbayes.classifiers.evaluation.performance import row_losses
from hullbayes.classifiers.evaluation.sample import Sample
from hullbayes.data.folds import class_in_other_folds
from hullbayes.data.labels import Label
from hullbayes.decision import Costs, Priors, decide
from hullbayes.inspection.comparison import Comparison, scores_by_pattern
from hullbayes.inspection.held_out import Answers, Folds, PartialRule, Task, name_of
from hullbayes.inspection.peers import PEERS, peer_probabilities

# With more columns, nearly every row is a vertex and a hull says little.
_MOST_HULL_COLUMNS = 8
# So many held-out rows give an error rate to half a point, and a difference between models better still.
_ENOUGH_TO_COMPARE = 10_000


class _Fold(NamedTuple):
    """A model's answers for one fold, those with no gap as evidence, and how it treated gaps."""

    answers: Answers
    without_gaps: Answers | None = None
    gap_notes: tuple[str, ...] = ()


def evaluate(
    X: Any,
    y: Any = None,
    model: Any = None,
    *,
    priors: Priors = None,
    costs: Costs = None,
    groups: Any = None,
    folds: Folds = 5,
    seed: int = 0,
    compare: bool | None = None,
    positive: Label | None = None,
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate a model, beside our other models, an imputer with LDA, and gradient boosting.

    Parameters
    ----------
    X, y
        The rows and their labels.
    model
        By default the blend. Any scikit-learn classifier or pipeline will do, and is given `X` as it is.
    priors, costs
        By default the model's own. All models get the same, and rows are weighted to match the priors.
    groups
        Each row's subject. A subject's rows share a fold, and count as one in every interval.
    folds
        How many, or "loo" to leave out each row or subject in turn.
    seed
        The seed of the folds and of the default model.
    compare
        Whether to test the other models too; by default yes, except with "loo". On a large table they
        are compared on only as many folds as hold 10,000 rows.
    positive
        Of two classes, the one that sensitivity refers to. By default it is the one not named "no", 0,
        "healthy" or the like, or else the rarer.
    n_jobs
        How many folds to fit at once, as in scikit-learn.

    Returns
    -------
    Evaluation
        The accuracy and the other figures with their intervals, and a verdict on which model did best.
    """
    task = Task.of(X, y, model, priors, costs, groups, seed)
    dataset, own = task.dataset, name_of(task.model)
    positive_position = positive_class(positive, dataset.classes, task.priors)
    assigned = task.deal(folds, seed)
    n_folds, n_rows, n_classes = int(assigned.max()) + 1, len(dataset), len(dataset.classes)
    compare = folds != "loo" if compare is None else compare
    rivals = _rivals(task, seed) if compare and task.is_encoded else {}
    n_compared = task.folds_holding(_ENOUGH_TO_COMPARE, n_folds) if rivals else n_folds

    jobs = [(own, fold) for fold in range(n_folds)]
    jobs += [(name, fold) for name in rivals for fold in range(n_compared)]
    results = Parallel(n_jobs=n_jobs, return_as="generator")(
        delayed(_test_own)(task, assigned == fold)
        if name == own
        else delayed(_test_rival)(task, rivals[name], assigned == fold)
        for name, fold in jobs
    )
    probabilities, called = np.empty((n_rows, n_classes)), np.empty(n_rows, np.int64)
    losses = {name: np.zeros((3, n_rows)) for name in [own, *rivals]}
    losses_without_gaps, gap_notes = np.empty((3, n_rows)), []
    for (name, fold), found in zip(jobs, with_progress(results, "Cross-validating", len(jobs)), strict=True):
        tested = np.flatnonzero(assigned == fold)
        labels = dataset.labels[tested]
        losses[name][:, tested] = row_losses(labels, found.answers, task.costs)
        if name == own:
            probabilities[tested], called[tested] = found.answers
            losses_without_gaps[:, tested] = row_losses(
                labels, found.without_gaps or found.answers, task.costs
            )
            gap_notes.append(found.gap_notes)

    sample = Sample(dataset.labels, task.priors, dataset.subjects)
    gives_probabilities = hasattr(task.model, "predict_proba")
    comparison = Comparison(sample, losses, assigned < n_compared, task.costs, gives_probabilities)
    # The folds may differ in detail, so the one that has most to say about gaps speaks for them.
    notes = [*task.notes, *max(gap_notes, key=len), *_about_gaps(sample, losses[own], losses_without_gaps)]
    if n_unlearnable := int(np.sum(~class_in_other_folds(dataset.labels, assigned))):
        notes.append(
            f"{counted(n_unlearnable, 'row was', 'rows were')} bound to be called wrongly, because no "
            "other fold has the same class."
        )
    if compare and not task.is_encoded:
        notes.append("It is compared with no other model, because ours cannot read this table.")
    if not gives_probabilities:
        notes.append("It gives no probabilities, so its Brier score takes each call as certain.")
    return Evaluation(
        name=own,
        classes=dataset.classes,
        priors=task.priors,
        costs=task.costs,
        labels=dataset.labels,
        predicted=called,
        probabilities=probabilities,
        subjects=dataset.subjects,
        cross_validated=True,
        positive_position=positive_position,
        notes=tuple(notes),
        scores=comparison.scores,
        compared_folds=n_compared,
        verdict=comparison.verdict,
        patterns=scores_by_pattern(dataset, sample, losses[own]),
        folds=assigned,
        # A copy, because the values may be the caller's own array.
        _dataset=dataset.take(np.arange(n_rows)) if isinstance(task.model, Classifier) else None,
    )


def _rivals(task: Task, seed: int) -> dict[str, Classifier | str]:
    """Our other models, and the names of the peers."""
    ours: list[Classifier] = [BayesClassifier(random_state=seed), GaussianClassifier()]
    ours += [HullClassifier()] * (0 < task.dataset.schema.n_levels.count(0) <= _MOST_HULL_COLUMNS)
    shared = {name: value for name, value in task.model.get_params().items() if name == "informative_gaps"}
    return {
        name_of(rival): rival.set_params(**shared) for rival in ours if name_of(rival) != name_of(task.model)
    } | {name: name for name in PEERS}


def _test_own(task: Task, tested: BoolArray) -> _Fold:
    fitted, rows = task.fit_without(tested), task.rows(tested)
    answers = task.answers(fitted, rows)
    if not isinstance(fitted, PartialRule):
        return _Fold(answers)
    rule, without_gaps = fitted.rule, None
    if not task.dataset.rows.measured.all():  # Then even having no gap may be evidence.
        without_gaps = task.answers(fitted, replace(rows, absent=np.ones_like(rows.absent)))
    return _Fold(answers, without_gaps, tuple(rule.scorer.gap_notes(rule.schema.names, rule.classes)))


def _about_gaps(sample: Sample, losses: FloatArray, without_gaps: FloatArray) -> list[str]:
    """A sentence on what the pattern of gaps was worth on held-out rows, if it counted."""
    if np.allclose(losses, without_gaps):
        return []
    error, _, brier = (sample.mean(kind).value for kind in losses)
    other_error, _, other_brier = (sample.mean(kind).value for kind in without_gaps)
    if (str(error), str(brier)) == (str(other_error), str(other_brier)):
        return ["The scores would be the same had the places of the gaps not counted as evidence."]
    return [
        f"Had the places of the gaps not counted as evidence, the error would be {other_error} instead "
        f"of {error}, and the Brier score {other_brier} instead of {brier}."
    ]


def _test_rival(task: Task, rival: Classifier | str, tested: BoolArray) -> _Fold:
    if isinstance(rival, Classifier):
        task = replace(task, model=rival)
        return _Fold(task.answers(task.fit_without(tested), task.rows(tested)))
    probabilities = peer_probabilities(rival, task.dataset, tested, task.priors)
    return _Fold(Answers(probabilities, decide(probabilities, task.costs)))
