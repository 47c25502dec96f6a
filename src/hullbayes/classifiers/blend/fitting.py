"""Fitting the blend: try the candidates, weigh them, and keep those that earn a weight."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.progress import with_progress
from hullbayes._support.seeds import private_rng
from hullbayes.classifiers.blend.candidates import Candidate, chosen_candidates, usual_candidates
from hullbayes.classifiers.blend.roles import weigh
from hullbayes.classifiers.blend.scorer import WHOLE, BlendScorer, Member, temper
from hullbayes.classifiers.blend.screening import screen
from hullbayes.classifiers.blend.sparsity import thin_out
from hullbayes.classifiers.blend.trials import Trial, plan_trial
from hullbayes.errors import require
from hullbayes.families import Densities, Family, TrainingSet
from hullbayes.families.even_gaps import MINOR_SHARE, with_even_gaps
from hullbayes.missing import Coverage, GapEvidence, InformativeGaps

# The thinned rows number at most this many, with this many cells, or a quarter of the validation rows.
_MOST_THINNED_ROWS = 300
_MOST_THINNED_CELLS = 50_000
_LIMIT_PER_ROW = 0.14
_ROWS_PER_NOISE_COLUMN = 0.15
_LEAST_BALANCE = 0.2
_CELLS_WORTH_PROGRESS = 200_000


def fit_blend(
    training: TrainingSet,
    informative_gaps: InformativeGaps,
    seed: int,
    families: Sequence[Family] = (),
    usual: bool = True,
) -> BlendScorer:
    """The blend of these `families`, and of the `usual` ones. `seed` sets the folds and the trees."""
    blend = BlendScorer((), Coverage.fit(training))
    if training.n_classes == 1:
        return blend
    slow = training.values.size * training.n_classes > _CELLS_WORTH_PROGRESS

    def steps(items: list[Any], title: str) -> Iterable[Any]:
        return with_progress(items, title) if slow else items

    trial = plan_trial(training, seed)
    usable = trial.fitting.varies & blend.coverage.comparable
    information, kept = np.zeros(len(usable)), usable.copy()
    screening = screen(trial.fitting.columns(np.flatnonzero(usable)))
    information[usable], kept[usable] = screening.information, screening.kept | (not usual)
    candidates = list(chosen_candidates(families, trial.fitting, usable, usual))
    require(
        usual or len(candidates) > 0 or not usable.any(),
        "None of the listed families takes this table's columns. Add another.",
    )
    if usual:
        shared = training.counts @ blend.coverage.lacking <= MINOR_SHARE * len(training.labels)
        candidates += usual_candidates(trial.fitting, usable, kept, shared, seed)

    # Each candidate scores the validation rows, and then some of them again with most columns hidden. Their
    # gaps are first made alike in all classes, so that no family earns weight by detecting them.
    n_whole = len(trial.validation)
    n_thinned = max(min(_MOST_THINNED_ROWS, _MOST_THINNED_CELLS // len(usable)), n_whole // 4)
    again = private_rng(seed).permutation(trial.validation)[:n_thinned]
    sparsity, thinned = thin_out(training.values[again], information, kept, seed)
    rows = np.concatenate([trial.validation, again if sparsity else again[:0]])
    evened = with_even_gaps(training.rows(trial.validation), exempt=blend.coverage.lacking)
    values = np.concatenate([evened.values, thinned])[: len(rows)]
    tried = [_try(one, trial, blend, values, rows) for one in steps(candidates, "Trying families")]

    gaps, gap_scores = None, np.zeros((1, training.n_classes, len(rows)))
    if informative_gaps and training.has_gaps and n_whole:
        gaps, held_out = GapEvidence.cross_fit(training, informative_gaps == "auto", trial.validation)
        gap_scores[0, :, :n_whole] = held_out.T
    scores = np.concatenate([*(held_out for _, held_out in tried), gap_scores])
    efforts = [one.effort_of(fit) for one, (fits, _) in zip(candidates, tried, strict=True) for fit in fits]
    weights, offsets, second_opinion = weigh(candidates, efforts, scores, training.labels[rows], trial)

    ends = np.cumsum([len(candidate.families) for candidate in candidates], dtype=np.int64)
    weighed = zip(candidates, tried, np.split(weights, ends, axis=1), strict=False)
    selected = [(candidate, fits, own) for candidate, (fits, _), own in weighed if own.any()]
    refit_on = None if trial.fitting is training else training
    noise = tuple(np.flatnonzero(usable & ~kept).tolist())
    return replace(
        blend,
        members=tuple(_member(one, fits, own, refit_on) for one, fits, own in steps(selected, "Fitting")),
        gaps=gaps and gaps.scaled(float(weights[WHOLE, -1])),
        sparsity=sparsity,
        second_opinion=second_opinion,
        noise=noise,
        offsets=offsets,
        total_limit=_total_limit(training, len(noise)),
    )


def _total_limit(training: TrainingSet, n_noise_columns: int) -> float:
    """The log-odds beyond which the blend is tempered, in proportion to the independent rows behind it."""
    # The validation rows helped to screen the columns, so each that was set aside uses up part of a row.
    n_rows = max(training.n_subjects - _ROWS_PER_NOISE_COLUMN * n_noise_columns, training.n_subjects / 2)
    # Nineteen rows of one class and one of another say much less than ten of each.
    shares = training.counts / training.counts.sum()
    balance = (1 - shares @ shares) / (1 - 1 / len(shares))
    return float(_LIMIT_PER_ROW * n_rows * max(balance, _LEAST_BALANCE))


def _try(
    candidate: Candidate, trial: Trial, blend: BlendScorer, values: FloatArray, rows: IntArray
) -> tuple[list[Densities], FloatArray]:
    """The candidate's fits, and their (families, K, rows) scores for these values of the validation rows."""
    view = candidate.view(trial.fitting)
    fits, held_out = zip(*(trial.run(family, view) for family in candidate.families), strict=True)

    def score(shown: FloatArray) -> FloatArray:
        seen = candidate.see(shown)
        return np.array([temper(each(seen, rows).T, blend.member_limit, blend.floor) for each in held_out])

    return list(fits), blend.coverage.scores(score, values, np.exp(trial.log_shares))


def _member(
    candidate: Candidate, fits: list[Densities], weights: FloatArray, refit_on: TrainingSet | None
) -> Member:
    """The candidate's families that have any of the (3, families) weights."""
    # A family that serves only sparse rows has seen rows enough.
    if refit_on is not None and weights[WHOLE].any():
        view, families = candidate.view(refit_on), zip(candidate.families, fits, weights[WHOLE], strict=True)
        fits = [family.fit(view) if weight else fit for family, fit, weight in families]
    kept = np.flatnonzero(weights.any(axis=0))
    names = tuple(candidate.prefix + candidate.families[place].name_of(fits[place]) for place in kept)
    densities = tuple(fits[place] for place in kept)
    return Member(names, weights[:, kept], candidate.columns, candidate.transform, densities)
