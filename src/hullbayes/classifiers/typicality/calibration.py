"""From distances to p-values, for one pattern of gaps: ranks among held-out rows, and a tail beyond them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel, kernel_input
from hullbayes.classifiers.typicality.nonconformity import Nonconformity
from hullbayes.errors import require
from hullbayes.storable import register


class Calibration(NamedTuple):
    """A class's score is its (2, K) `weights` times its two distances. The overall score is the least of
    those times `spreads`. `references` holds each class's sorted scores and then the overall ones, between
    `bounds`. Beyond the last, a log score has a Lomax tail.
    """

    weights: FloatArray
    spreads: FloatArray
    references: FloatArray
    bounds: IntArray
    tail_scale: float
    tail_shape: float

    def rank(self, distances: FloatArray, rows: IntArray, p_values: FloatArray) -> None:
        """For these rows of the (2, K, n) `distances`, write the (K + 1, n) `p_values`."""
        work = np.empty(len(rows), np.int64), np.empty((2, len(rows)))
        _rank(distances, kernel_input(rows, np.int64), *self, p_values, *work)


@register("typicality-calibrator")
@dataclass(frozen=True)
class Calibrator:
    """The constants that turn distances into p-values."""

    #: The share of the score that comes from the nearest rows, and not from the centre.
    neighbour_share: float = 0.65
    #: Added to a class's usual squared distances, so that the spacing of dense or tied rows is ignored.
    least_distance: float = 0.3
    #: Each class's usual distances are shrunk to those of all classes by this many rows.
    borrowed_rows: float = 10.0
    #: A squared distance this many times the highest decile counts as no more, in the scales and the tail.
    wild_ratio: float = 10.0
    #: A class's largest score counts as at most this many times the next, lest it admit every absurd row.
    lone_ratio: float = 30.0
    #: At 0 every class has the same rate of false alarms, and at 1 the same reach.
    spread_power: float = 0.5
    #: The tail is fitted to this share of each class's scores, up to `most_tail_rows`.
    tail_share: float = 0.25
    most_tail_rows: float = 20.0
    #: It starts from `prior_tail_rows` whose log scores exceed the next by `prior_excess`.
    prior_tail_rows: float = 4.0
    prior_excess: float = 1.0

    def __post_init__(self) -> None:
        constants = np.array(list(vars(self).values()))
        require((constants >= 0) & (constants < 1e6) & (self.neighbour_share < 1), "A constant is invalid.")

    def calibrate(
        self, nonconformity: Nonconformity, observed: BoolArray, rows: IntArray, compared: IntArray
    ) -> Calibration:
        """Calibrate on reference `rows` masked by `observed`. Those at `compared` meet every class."""
        n_classes, labels = len(nonconformity.known), nonconformity.labels[rows]
        if len(compared) == len(rows):
            everywhere = nonconformity.of_references(observed, rows)
            own = everywhere[:, labels, np.arange(len(rows))]
        else:
            everywhere = nonconformity.of_references(observed[compared], rows[compared])
            own = nonconformity.in_own_class(observed, rows)

        judged = (observed & nonconformity.known[labels]).any(axis=1) & np.isfinite(own[1])
        own, labels = own[:, judged], labels[judged]
        counts = np.bincount(labels, minlength=n_classes)
        # A few wild rows must not set their class's scale.
        tamed = [
            np.minimum(part, self.wild_ratio * np.sort(part)[-1 - len(part) // 10 :][:1]) for part in own
        ]
        sums = np.array([np.bincount(labels, np.sqrt(part), n_classes) for part in tamed])
        pooled = sums.sum(axis=1, keepdims=True) / len(labels) if len(labels) else np.ones((2, 1))
        usual = (
            (sums + self.borrowed_rows * pooled) / (counts + self.borrowed_rows)
        ) ** 2 + self.least_distance
        weights = np.array([[1 - self.neighbour_share], [self.neighbour_share]]) / usual
        spreads = np.where(nonconformity.known.any(axis=1), usual[1] ** self.spread_power, np.inf)

        scores = (own * weights[:, labels]).sum(axis=0)
        references = np.split(scores[np.lexsort([scores, labels])], counts.cumsum()[:-1])
        excesses = np.concatenate([self._excesses(reference) for reference in references])
        # A class of one subject has no held-out rows, and borrows those of the others.
        borrowed = np.sort(scores)[:: 1 + len(scores) // 200] if len(scores) else np.ones(1)
        for reference in references:
            reference[-1:] = np.minimum(reference[-1:], self.lone_ratio * reference[:-1].max(initial=1))
        references = [reference if len(reference) else borrowed for reference in references]
        with np.errstate(invalid="ignore"):
            overall = np.fmin.reduce(np.einsum("pkn,pk->kn", everywhere, weights * spreads))
        overall = np.sort(overall[judged[compared]])
        references.append(overall if len(overall) else np.ones(1))
        return Calibration(
            kernel_input(weights),
            spreads,
            np.concatenate(references),
            np.cumsum([0, *map(len, references)], dtype=np.int64),
            float(excesses.sum() + self.prior_tail_rows * self.prior_excess),
            float(len(excesses) + self.prior_tail_rows),
        )

    def _excesses(self, ordered: FloatArray) -> FloatArray:
        """How far the logs of the largest scores exceed the next, as in Hill's estimator."""
        n_tail = int(min(self.tail_share * len(ordered), self.most_tail_rows))
        logs = np.log(np.maximum(ordered[-n_tail - 1 :], 1))
        return np.minimum(logs[1:] - logs[:1], np.log(self.wild_ratio))


@kernel
def _rank(
    distances: FloatArray,
    rows: IntArray,
    weights: FloatArray,
    spreads: FloatArray,
    references: FloatArray,
    bounds: IntArray,
    tail_scale: float,
    tail_shape: float,
    p_values: FloatArray,
    n_below: IntArray,
    work: FloatArray,
) -> None:
    n_classes, n_rows, scores, overall = len(spreads), len(rows), work[0], work[1]
    for label in range(n_classes + 1):
        start, n_references = bounds[label], bounds[label + 1] - bounds[label]
        for place in range(n_rows):
            n_below[place], row, score = 0, np.uint64(rows[place]), overall[place]
            if label < n_classes:
                score = (
                    weights[0, label] * distances[0, label, row]
                    + weights[1, label] * distances[1, label, row]
                )
                least = overall[place] if label else np.inf
                overall[place] = score * spreads[label] if score * spreads[label] < least else least
            scores[place] = score - 1e-6  # Rounding must not break a tie.
        # All rows take each step of the bisection together and without a branch, so that their reads overlap.
        span = n_references
        while span:
            step, span = (span + 1) // 2, span // 2
            for place in range(n_rows):
                probe = references[np.uint64(start + n_below[place] + step - 1)]
                n_below[place] += step * (probe < scores[place])
        for place in range(n_rows):
            score, rank = scores[place], n_below[place]
            below = references[start + rank - 1] if rank else 0.0
            if rank == n_references:
                ratio = score / (below if below > 1e-3 else 1e-3)
                excess = 0.0 if ratio < 1 else np.log(ratio)
                beyond = (1 + excess / tail_scale) ** -tail_shape
            elif score > below:
                beyond = n_references + 1 - rank - (score - below) / (references[start + rank] - below)
            else:
                beyond = n_references + 1
            p_values[label, rows[place]] = beyond / (n_references + 1)
