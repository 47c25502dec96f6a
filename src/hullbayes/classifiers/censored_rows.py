"""Class probabilities for rows with censored cells, from any scorer.

The scorer's answer is averaged over the values that the cells might have. Those are drawn from each class
in turn, and a class counts as much as the other values and the chance of its being censored support it.

A class that is mostly censored in a column has shown too little of its tail to be ruled out by a value there.
"""

from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.special import softmax

from hullbayes._support.arrays import FloatArray
from hullbayes.classifiers.censoring.limits import BELOW
from hullbayes.classifiers.scoring import Scorer
from hullbayes.classifiers.typicality import Typicality
from hullbayes.data.rows import Rows

_CHUNK_CELLS = 20_000
# Every class is credited with this many detections that training happened not to see (Jeffreys' prior).
_UNSEEN = 0.5
# An unseen detection could lie anywhere, so a class that is usually detected fits its own this much better.
_FOCUS = 10.0
_LEAST_LOG = -700.0


class CensoredScoring:
    """`reference` holds training rows. A draw becomes their nearest value, which any family accepts."""

    def __init__(
        self, scorer: Scorer, priors: FloatArray, typicality: Typicality, reference: FloatArray
    ) -> None:
        self._scorer, self._priors, self._typicality = scorer, priors, typicality
        self._numeric = typicality.nonconformity.numeric
        ordered = np.sort(reference, axis=0)
        self._lowest, self._ordered = ordered[0], ordered[:, self._numeric].T
        scaled = [block.views[-1](ordered[:, block.columns]).T for block in typicality.nonconformity.blocks]
        self._midpoints = [np.nan_to_num((row[1:] + row[:-1]) / 2, nan=np.inf) for row in chain(*scaled)]

    def probabilities(self, rows: Rows) -> FloatArray:
        """The (n, K) probabilities."""
        rows, found = self._typicality.limits.applied(rows), np.empty((len(rows), len(self._priors)))
        values, is_censored = rows.values, np.zeros(len(rows), bool)
        if rows.censoring:
            # A column that never varied says nothing, but it was measured, and so is not a gap.
            values = np.where(rows.censoring.sides, self._lowest, values)
            is_censored[:] = rows.censoring.sides[:, self._numeric].any(axis=1)
        if not is_censored.all():
            found[~is_censored] = self._scorer.probabilities(values[~is_censored], self._priors, rows.absent)
        censored, step = np.flatnonzero(is_censored), max(_CHUNK_CELLS // values.shape[1], 1)
        for start in range(0, len(censored), step):
            chosen = censored[start : start + step]
            found[chosen] = self._averaged(rows[chosen], values[chosen])
        if (counts := self._typicality.limits.counts) is not None:
            self._limit_detections(found, rows, *counts)
        return found

    def _limit_detections(
        self, found: FloatArray, rows: Rows, n_censored: FloatArray, n_measured: FloatArray
    ) -> None:
        """Raise the odds of each class against the likeliest to what they are without the values that it
        seldom shows, times the chance of an unseen such value over the likeliest class's rate of detection.
        """
        seldom, n_cells = n_censored > n_measured, n_censored + n_measured + 2 * _UNSEEN
        detected = ~np.isnan(rows.values) & seldom.any(axis=0)
        if not (chosen := np.flatnonzero(detected.any(axis=1))).size:
            return
        rows, detected, answers = rows[chosen], detected[chosen], found[chosen]
        likeliest, log_odds = answers.argmax(axis=1), _logs(answers / answers.max(axis=1, keepdims=True))
        others = replace(rows, values=np.where(detected, np.nan, rows.values))
        log_chances = self._typicality.log_chances(others)
        log_rates = np.log((n_measured + _UNSEEN) / n_cells * np.where(seldom, 1, _FOCUS))[likeliest]
        for label in np.flatnonzero(self._priors):
            hidden = detected & seldom[label]
            if (asked := np.flatnonzero(hidden.any(axis=1) & (likeliest != label))).size:
                values = np.where(hidden, np.nan, rows.values)[asked]
                scores = self._log_support(values) + log_chances[asked]
                log_ratios = np.minimum(np.log(_UNSEEN / n_cells[label]) - log_rates[asked], 0)
                least = scores[:, label] - scores[np.arange(len(asked)), likeliest[asked]].clip(_LEAST_LOG)
                least += log_ratios.sum(axis=1, where=hidden[asked])
                log_odds[asked, label] = np.maximum(log_odds[asked, label], least)
        found[chosen] = softmax(log_odds, axis=1)

    def _log_support(self, values: FloatArray) -> FloatArray:
        return _logs(self._scorer.probabilities_without_gaps(values, self._priors))

    def _averaged(self, rows: Rows, filled: FloatArray) -> FloatArray:
        shares = softmax(self._log_support(rows.values) + self._typicality.log_chances(rows), axis=1)
        # An improbable class is not worth the scorer's time, and keeps its share.
        is_asked = shares >= self._typicality.simulator.least_share
        found = np.where(is_asked, 0, shares)
        for label in np.flatnonzero(is_asked.any(axis=0)):
            asked = np.flatnonzero(is_asked[:, label])
            draws = self._typicality.draw(rows[asked], np.full(len(asked), label))
            completed = self._completed(rows[asked], filled[asked], draws.values)
            answers = self._scorer.probabilities(
                completed.reshape(-1, filled.shape[1]), self._priors, rows.absent
            )
            weights = shares[asked, label, None] * draws.weights
            found[asked] += np.einsum("ns,nsk->nk", weights, answers.reshape(*weights.shape, -1))
        return found

    def _completed(self, rows: Rows, filled: FloatArray, drawn: FloatArray) -> FloatArray:
        """The (n, draws, d) rows. Where training has values beyond a limit, only those are used."""
        assert rows.censoring
        completed = np.repeat(filled[:, None], drawn.shape[1], axis=1)
        for place in np.flatnonzero(rows.censoring.sides[:, self._numeric].any(axis=0)):
            column, ordered = self._numeric[place], self._ordered[place]
            cells, last = (
                np.flatnonzero(rows.censoring.sides[:, column]),
                np.count_nonzero(ordered == ordered) - 1,
            )
            limits = rows.censoring.limits[cells, column, None]
            nearest = self._midpoints[place].searchsorted(drawn[cells, :, place])
            allowed = np.where(
                rows.censoring.sides[cells, column, None] == BELOW,
                np.minimum(nearest, ordered.searchsorted(limits) - 1),
                np.maximum(nearest, ordered.searchsorted(limits, "right")),
            )
            completed[cells, :, column] = ordered[allowed.clip(0, last)]
        return completed


def _logs(probabilities: FloatArray) -> FloatArray:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)
