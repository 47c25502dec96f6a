"""Patterns of gaps whose rows are a population of their own, as the paper assumes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.data.patterns import group_by_pattern
from hullbayes.errors import require
from hullbayes.families.base import Densities
from hullbayes.families.hull.paired_test import predicts_better
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register, require_shapes

FEWEST_ROWS_PER_CLASS = 20
LEAST_SHARE_OF_ROWS = 0.1
#: A pattern's own densities must win by this many standard errors.
MARGIN = 2.5


@register("own-populations")
@dataclass(frozen=True, eq=False)
class OwnPopulations(Densities):
    """Pooled densities, except that rows observing just `masks[i]` follow `own[i]` on those columns.

    `log_shares` (patterns, K) is the log share of each class's rows that have the pattern.
    """

    pooled: Densities
    masks: BoolArray
    own: tuple[Densities, ...]
    log_shares: FloatArray

    def __post_init__(self) -> None:
        n = require_shapes(self, masks="patterns columns", log_shares="patterns classes")
        require(
            self.shape == (n["classes"], n["columns"])
            and [own.shape for own in self.own] == [(n["classes"], mask.sum()) for mask in self.masks],
            "The patterns' own densities do not match the classes and columns.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.pooled.shape

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.pooled.log_density(values)

    def log_joint(self, values: FloatArray, pattern_scores: FloatArray) -> FloatArray:
        log_joint, pooled = np.empty((len(values), self.shape[0])), np.ones(len(values), bool)
        for mask, own, log_shares in zip(self.masks, self.own, self.log_shares, strict=True):
            rows = _rows_observing_just(mask, values)
            if rows.size:
                log_joint[rows], pooled[rows] = own.log_density(values[rows][:, mask]) + log_shares, False
        if pooled.any():
            log_joint[pooled] = self.pooled.log_joint(values[pooled], pattern_scores[pooled])
        return log_joint


def with_own_populations(
    pooled: Densities,
    held_out: FloatArray,
    sample: TrainingSet,
    whole: TrainingSet,
    cross_fit: Callable[[TrainingSet], tuple[Densities, FloatArray]],
) -> Densities:
    """Give each common pattern its own densities if they predict its rows' classes better.

    `held_out` holds the `pooled` log-densities of the rows of `sample`, a sample of the `whole` table.
    """
    fewest = max(FEWEST_ROWS_PER_CLASS * sample.n_classes, LEAST_SHARE_OF_ROWS * len(sample.labels))
    groups = group_by_pattern(~np.isnan(sample.values))
    groups = [(mask, rows) for mask, rows in groups if mask.any() and len(rows) >= fewest]
    chosen = []
    for mask, rows in groups:
        population = sample.rows(rows).columns(np.flatnonzero(mask))
        own, own_held_out = cross_fit(population)
        counts = np.bincount(
            whole.labels[_rows_observing_just(mask, whole.values)], minlength=whole.n_classes
        )
        log_shares = np.log((counts + 0.5) / (whole.counts + 1))
        sizes = sample.counts * np.exp(log_shares)
        if predicts_better(own_held_out, held_out[rows], population.labels, sizes, MARGIN):
            chosen.append((mask, own, log_shares))
    if not chosen:
        return pooled
    masks, owns, shares = zip(*chosen, strict=True)
    return OwnPopulations(pooled, np.array(masks), owns, np.array(shares))


def _rows_observing_just(mask: BoolArray, values: FloatArray) -> IntArray:
    return np.flatnonzero((np.isnan(values.T, order="C") != mask[:, None]).all(axis=0))
