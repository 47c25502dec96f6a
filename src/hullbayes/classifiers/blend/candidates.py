"""Which families the blend tries on a table."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import prod, sqrt
from typing import Any

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.limits import MAX_COVARIANCE_CELLS
from hullbayes.classifiers.blend.surrogates import Surrogates, find_surrogates
from hullbayes.errors import InputError, InputWarning
from hullbayes.families import (
    Boosting,
    Categorical,
    Densities,
    Factor,
    Family,
    GaussianMixture,
    Kernel,
    Location,
    Logistic,
    SoftHull,
    TrainingSet,
    Trees,
)
from hullbayes.families.composition import find_parts, log_ratios
from hullbayes.families.contrasts import contrasts
from hullbayes.families.kernel import MOST_CENTRES
from hullbayes.families.product import columns_for
from hullbayes.families.robust import RobustElliptical
from hullbayes.families.transformed import Transform, transformed
from hullbayes.families.trees import BoostedDensities
from hullbayes.families.trees.boosting import load_lightgbm
from hullbayes.families.warp import Warp, shifted_logs

#: Families, each with the mean of its weight's prior.
Expected = list[tuple[Family, float]]

#: Pooled and separate covariances, with full, shrunk or no correlations, and the weights expected of them.
#: Separate ones have many more numbers to get wrong, so they must earn any weight that they get.
ELLIPTICAL: Expected = [
    (RobustElliptical(), 0.06),
    (RobustElliptical(shrinkage=0.1, dof=4.0), 0.06),
    (RobustElliptical(pooling=3.0, shrinkage=0.1), 0.0),
    (RobustElliptical(pooling=3.0, dof=4.0), -0.3),
    (RobustElliptical(pooling=3.0, shrinkage=1.0, dof=4.0), -0.3),
]
_N_WIDE_VARIANTS = 4
# With more columns, nearly every row is a vertex and hulls do not earn their cost.
_MOST_HULL_COLUMNS = 5
# A column with fewer distinct values is a count or a score, whose ties only look like edges.
_FEWEST_HULL_VALUES = 10
# A full covariance costs the cube of the columns. Wider tables get one set of them, and then none.
_MOST_COLUMNS_ON_EVERY_SCALE = 32
_MOST_COLUMNS_FOR_ANY_ROWS = 64
_LEAST_ROWS_PER_COLUMN = 5
_MOST_MIXTURE_COLUMNS = 12
_MOST_CONTRASTED_COLUMNS = 200
_MOST_LOCATION_CELLS = 12
_LEAST_ROWS_PER_CELL = 10
_ROWS_PER_COMPONENT_AND_COLUMN = 100
# These families fit something to every row for each class.
_MANY_CLASSES = 50
_MOST_BOOSTED_CLASSES = 5
_ROWS_PER_BOOSTED_CLASS = 200
_SPLITS_PER_EFFORT = 70
_MOST_LOGISTIC_CLASSES = 10
# The prior standard deviation of a logistic coefficient, and at most that of all their terms together.
_LOGISTIC_SCALE = 0.3
_LOGIT_SCALE = 1.5
_BOLDER_SCALE = 15
_ROWS_PER_BOLD_TERM = 8


@dataclass(frozen=True, eq=False)
class Candidate:
    """Families on some columns, perhaps after a transform, for which `prefix` is added to their names.

    Each takes `effort` times as long to predict with as one Gaussian. Trees are weighed more freely, and
    give the second opinion.
    """

    expected: Expected
    columns: IntArray
    effort: float = 1.0
    transform: Transform | Surrogates | None = None
    prefix: str = ""
    is_tree: bool = False

    @property
    def families(self) -> list[Family]:
        """The families alone."""
        return [family for family, _ in self.expected]

    def view(self, training: TrainingSet) -> TrainingSet:
        """The rows as this candidate is fitted to them. Surrogates serve only in prediction."""
        transform = None if isinstance(self.transform, Surrogates) else self.transform
        return transformed(training.columns(self.columns), transform)

    def effort_of(self, densities: Densities) -> float:
        """The effort of one of its fits. Boosting's is less if it stopped early."""
        if isinstance(densities, BoostedDensities):
            return min(self.effort, len(densities.sources) / _SPLITS_PER_EFFORT)
        return self.effort

    def see(self, values: FloatArray) -> FloatArray:
        """Values as this candidate scores them."""
        chosen = values.take(self.columns, axis=1)
        return self.transform(chosen) if self.transform else chosen


def chosen_candidates(
    families: Sequence[Family], training: TrainingSet, usable: BoolArray, beside_usual: bool
) -> Iterator[Candidate]:
    """The user's own families, with level frequencies for any categorical columns that they leave out."""
    weights = [1 / (len(families) + 4 * beside_usual)] * len(families)
    covered = beside_usual or Categorical() in families or all(one.takes_categories for one in families)
    for family, weight in [*zip(families, weights, strict=True), *[(Categorical(), 0.7)] * (not covered)]:
        if (columns := np.intersect1d(columns_for(family, training), np.flatnonzero(usable))).size:
            yield Candidate([(family, weight)], columns)


def usual_candidates(
    training: TrainingSet, usable: BoolArray, kept: BoolArray, shared: BoolArray, seed: int
) -> Iterator[Candidate]:
    """The candidates that suit the table.

    Of the `usable` columns, those not `kept` look like noise. Families that learn from single rows see only
    the columns that are `shared` by the classes of nearly all rows.
    """
    n_levels, n_rows, n_classes = np.array(training.n_levels), len(training.labels), training.n_classes
    is_numeric = n_levels == 0
    numeric, categorical = np.flatnonzero(kept & is_numeric), np.flatnonzero(kept & ~is_numeric)
    all_logs = shifted_logs(training.columns(np.flatnonzero(usable & is_numeric)))
    places = np.where(is_numeric, (usable & is_numeric).cumsum() - 1, -1)

    def on_logs(families: Expected, columns: IntArray, **traits: Any) -> Iterator[Candidate]:
        if columns.size:
            yield Candidate(families, columns, transform=all_logs.of_columns(places[columns]), **traits)

    if (common := np.flatnonzero(kept & shared)).size:
        yield from _trees(training.columns(common), common, all_logs.of_columns(places[common]), seed)
        if n_classes <= _MOST_LOGISTIC_CLASSES:
            yield from on_logs(_regressions(n_levels[common], n_rows), common)
    if categorical.size:
        yield Candidate([(Categorical(), 0.7)], categorical)
    # Columns that are too weak to show alone may still add up.
    yield from on_logs([(Factor(0), 0.0)], np.flatnonzero(usable & ~kept & is_numeric))
    if not (n_numeric := numeric.size):
        return

    measured = training.columns(numeric)
    has_covariances = n_numeric <= max(_MOST_COLUMNS_FOR_ANY_ROWS, n_rows / _LEAST_ROWS_PER_COLUMN)
    has_covariances &= n_classes * n_numeric**2 <= MAX_COVARIANCE_CELLS
    if n_numeric <= _MOST_COLUMNS_ON_EVERY_SCALE:
        yield Candidate(ELLIPTICAL, numeric)
        yield from on_logs(ELLIPTICAL, numeric, prefix="skewed ")
    elif has_covariances:
        yield from on_logs(ELLIPTICAL[:_N_WIDE_VARIANTS], numeric, prefix="skewed ")
    if n_numeric > _MOST_COLUMNS_FOR_ANY_ROWS:
        yield from on_logs([(Factor(), 0.2)], numeric)
    if find_parts(measured).size:
        on_ratios = partial(Candidate, columns=numeric, transform=log_ratios(measured))
        yield on_ratios(ELLIPTICAL, prefix="log-ratio ") if has_covariances else on_ratios([(Factor(), 0.06)])
    if n_rows <= MOST_CENTRES and n_numeric <= _MOST_COLUMNS_ON_EVERY_SCALE:
        yield from on_logs([(Kernel(), 0.12)], numeric[shared[numeric]], effort=8)
    if n_rows > MOST_CENTRES and n_numeric <= _MOST_MIXTURE_COLUMNS:
        n_components = int(np.clip(n_rows / (n_classes * _ROWS_PER_COMPONENT_AND_COLUMN * n_numeric), 2, 12))
        yield from on_logs([(GaussianMixture(n_components), 0.03)], numeric, effort=2 * n_components)
    if n_numeric <= _MOST_HULL_COLUMNS and n_classes <= _MANY_CLASSES and _is_continuous(measured):
        yield Candidate([(SoftHull(own_populations=False), 0.1)], numeric, effort=4)
    # With gaps the location model needs a slow EM, and the trees find most of what it would.
    most_cells = min(_MOST_LOCATION_CELLS, n_rows / (n_classes * _LEAST_ROWS_PER_CELL))
    if has_covariances and not training.has_gaps and 1 < prod(n_levels[categorical].tolist()) <= most_cells:
        yield Candidate([(Location(), 0.03)], np.flatnonzero(kept), effort=4)


def _trees(training: TrainingSet, columns: IntArray, logs: Warp, seed: int) -> Iterator[Candidate]:
    """Sharp trees, smoother ones that may cut across the columns, and boosting."""
    (n_rows, n_columns), surrogates = training.values.shape, find_surrogates(training)
    trees = partial(Candidate, columns=columns, effort=40, transform=surrogates, is_tree=True)
    yield trees([(Trees(seed), 0.2)])
    smooth: Expected = [(Trees(seed + 1, sharp=False), 0.2)]
    oblique = contrasts(training, logs) if n_columns <= _MOST_CONTRASTED_COLUMNS else None
    yield (
        trees(smooth, transform=oblique, prefix="oblique ")
        if oblique and oblique.weights.size
        else trees(smooth)
    )
    most_classes = np.clip(n_rows / _ROWS_PER_BOOSTED_CLASS, _MOST_BOOSTED_CLASSES, _MANY_CLASSES)
    if training.n_classes <= most_classes and _can_boost():
        yield trees([(Boosting(seed), 0.3)])


def _regressions(n_levels: IntArray, n_rows: int) -> Expected:
    """A cautious logistic regression and, if rows allow, a bold one for classes that a plane nearly parts."""
    scale = min(_LOGISTIC_SCALE, _LOGIT_SCALE / sqrt(len(n_levels)))
    regressions: Expected = [(Logistic(scale), 0.2), (Logistic(scale * _BOLDER_SCALE), 0.04)]
    return regressions if n_rows >= _ROWS_PER_BOLD_TERM * n_levels.clip(1).sum() else regressions[:1]


def _is_continuous(training: TrainingSet) -> bool:
    n_rises = (np.diff(np.sort(training.values, axis=0), axis=0) > 0).sum(axis=0)
    return bool(n_rises.min() + 1 >= _FEWEST_HULL_VALUES)


@cache
def _can_boost() -> bool:
    try:
        load_lightgbm()
    except InputError as error:
        warnings.warn(f"The model is fitted without boosting. {error}", InputWarning, stacklevel=1)
        return False
    return True
