"""Testing a fitted model on another table."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray, row_keys
from hullbayes._support.phrases import counted, listed
from hullbayes.classifiers import Classifier, Performance
from hullbayes.classifiers.assessment import REJECTED
from hullbayes.classifiers.evaluation.diagnosis import positive_class
from hullbayes.classifiers.rule import Rule
from hullbayes.data.labels import Label, class_codes, encode_complete
from hullbayes.data.rows import Rows
from hullbayes.data.spelling import Vocabulary
from hullbayes.data.subjects import find_subjects
from hullbayes.decision import Priors, decide, resolve_costs, resolve_priors
from hullbayes.errors import InputError, require, setting
from hullbayes.inspection.held_out import foreign_answers, last_step, name_of, require_classifier
from hullbayes.results import Share

_MOST_NAMES_SHOWN = 5
# Coarse rows coincide by chance, so they are recognised only if most training rows differ from each other.
_LEAST_DISTINCT_SHARE, _LEAST_FAMILIAR_SHARE = 0.9, 0.2


def validate(
    model: Any, X: Any, y: Any, *, priors: Priors = None, groups: Any = None, positive: Label | None = None
) -> Performance:
    """Score a fitted model on other labelled rows. It is never refitted, and makes its own calls.

    Parameters
    ----------
    model
        One of our classifiers, or any fitted scikit-learn classifier or pipeline.
    X, y
        The rows and their labels. Rows of a class that the model does not know are reported apart.
    priors
        How common each class is where the model will be used, which sets the accuracy and the predictive
        values. By default these are the priors that the model was given, or else the shares in `y`.
    groups
        Each row's subject. A subject's rows count as one in every interval.
    positive
        Of two classes, the one that sensitivity refers to, as in `evaluate`.

    Returns
    -------
    Performance
        The accuracy and the other figures, with their intervals.
    """
    require_classifier(model)
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(
            "The model is not fitted. Fit it first, or cross-validate it with evaluate."
        ) from None
    last, rows = last_step(model), None
    if isinstance(model, Classifier):
        classes, rows = model.rule_.classes, X if isinstance(X, Rows) else model._encode(X, None)
        probabilities = model.rule_.probabilities(rows)
        called = decide(probabilities, model.costs_)
    else:
        classes = tuple(np.asarray(model.classes_).tolist())
        probabilities, called = foreign_answers(model, X, classes)
    labels, strangers = _match_labels(y, classes)
    require(len(labels) == len(called), f"X has {len(called)} rows but y has {len(labels)}. They must match.")
    require(
        (known := labels >= 0).any(),
        f"No label is one of the model's classes. The labels are {_some(strangers)}, and the classes are "
        f"{_some(classes)}.",
    )

    notes, subjects = [], None if groups is None else encode_complete(groups, "group")[1]
    require(
        subjects is None or len(subjects) == len(labels), f"{setting('groups')} must have one entry per row."
    )
    if strangers:
        notes.append(
            f"The figures leave out {counted(int((~known).sum()), 'row')} labelled {_some(strangers)}, "
            "which the model does not know, and so cannot get right."
        )
    if rows is not None:
        notes += _about_rows(model.rule_, rows, known)
        if subjects is None:
            subjects, grouping = find_subjects(rows.values, labels + 1, model.rule_.schema)
            notes += [grouping] * bool(grouping)
    counts = np.bincount(labels[known], minlength=len(classes))
    if lacking := [label for label, count in zip(classes, counts, strict=True) if not count]:
        notes.append(f"The table has no row of {_some(lacking)}, so the figures say nothing of such rows.")
    is_ours = isinstance(last, Classifier)
    if priors is not None:
        shares = resolve_priors(priors, classes, counts + 1e-9)
        if is_ours and not np.allclose(shares, last.priors_, atol=0.01):
            notes.append(
                "The model was fitted for other priors than these, and its probabilities and calls are "
                f"unchanged. To suit them to this prevalence, give {setting('priors')} when fitting."
            )
    else:
        shares = last.priors_ if is_ours and last.priors is not None else counts / counts.sum()
    return Performance(
        name=name_of(model),
        classes=classes,
        priors=shares,
        costs=last.costs_ if is_ours else resolve_costs(None, classes),
        labels=labels[known],
        predicted=called[known],
        probabilities=probabilities[known],
        subjects=None if subjects is None else subjects[known],
        cross_validated=False,
        # Unless a prevalence is stated, the model's own priors choose, so that every table is reported alike.
        positive_position=positive_class(
            positive, classes, last.priors_ if is_ours and priors is None else shares
        ),
        notes=tuple(notes),
    )


def _match_labels(y: Any, classes: tuple[Label, ...]) -> tuple[IntArray, list[Label]]:
    """Each label's position among the classes, in any case, or -1; and the labels that have none."""
    distinct, codes = encode_complete(y, "label")
    vocabulary, positions = Vocabulary([str(label) for label in classes]), class_codes(distinct, classes)
    for at in np.flatnonzero(positions < 0):
        found = vocabulary.find(str(distinct[at]))
        positions[at] = -1 if found is None else found
    return positions[codes], [label for label, at in zip(distinct, positions, strict=True) if at < 0]


def _about_rows(rule: Rule, rows: Rows, known: BoolArray) -> list[str]:
    """Sentences on rows that are unlike those of training, or too like them."""
    rejected = rule.overall_typicality(rows) <= REJECTED
    notes = [
        f"{Share(rejected[known].mean())} of the rows resemble no class, where about {Share(REJECTED)} of "
        "rows like those of training would."
    ]
    if not known.all():
        notes[0] += f" So do {Share(rejected[~known].mean())} of the rows of unknown classes."
    trained = _as_keys(rule.reference.values)
    if len(np.unique(trained)) > _LEAST_DISTINCT_SHARE * len(trained):
        n_familiar = int(np.isin(_as_keys(rows.values), trained).sum())
        if n_familiar > _LEAST_FAMILIAR_SHARE * len(rows):
            notes.insert(
                0,
                f"But {n_familiar:,} of these rows are the same as rows that the model was fitted on, so the "
                "figures flatter it. Use other rows, or cross-validate with evaluate.",
            )
    return notes


def _as_keys(values: FloatArray) -> Any:
    return row_keys(np.where(np.isnan(values), np.inf, values + 0.0))


def _some(labels: Any) -> str:
    return listed((f"“{label}”" for label in labels), _MOST_NAMES_SHOWN)
