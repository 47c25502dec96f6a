"""An average of randomised trees, each a histogram whose boxes follow the classes."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel_input
from hullbayes._support.lazy import cached_property
from hullbayes._support.seeds import private_rng
from hullbayes.data.patterns import count_observed
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family, HeldOut
from hullbayes.families.categorical import unseen_levels_as_gaps
from hullbayes.families.even_gaps import with_even_gaps
from hullbayes.families.training import TrainingSet
from hullbayes.families.trees.kernels import MOST_PATHS, TreeGrower, add_leaf_probabilities, draw_gap_sides
from hullbayes.storable import register, require_shapes

_MOST_ROWS = 100_000
# The splits tried at a node are these multiples of one more than the root of the number of columns.
_SHARP_TRIES, _SOFT_TRIES = 7.5, 2.5
_MOST_ROOT = 8
# Sharp trees draw a column by this power of its gains, but this share of the time at random.
_GAIN_POWER = 1.5
_EVEN_SHARE = 0.1
_TICKETS_PER_COLUMN = 50
# Each subject is left out of exactly one tree in this many.
_ROUND = 6
# Every node holds a probability for each class, so many classes get larger leaves.
_MOST_NODE_CELLS = 2_000_000
# So few trees cannot show that a class is rarer than this, relative to its share.
_LEAST_RATIO = 0.003


@register("tree-densities")
@dataclass(frozen=True, eq=False)
class TreeDensities(Densities):
    """Each class's density as a multiple of the density of all rows together, which cancels in Bayes' rule.

    The nodes of all trees lie end to end, laid out as `kernels` describes, from `roots`. `probabilities`
    (nodes, K) are class shares within a node, and `shares` (K,) those of the whole training set. A row
    with gaps is averaged over `gap_paths` fixed random paths through each tree, whose turns are the bits
    of `gap_sides`. `least_ratio` is added to every multiple.
    """

    n_levels: tuple[int, ...]
    gap_paths: int
    shares: FloatArray
    roots: IntArray
    columns: IntArray
    children: IntArray
    thresholds: FloatArray
    gap_sides: IntArray
    probabilities: FloatArray
    least_ratio: float = _LEAST_RATIO

    relative = True

    def __post_init__(self) -> None:
        per_node = dict.fromkeys(["columns", "children", "thresholds", "gap_sides"], "nodes")
        axes = require_shapes(
            self, shares="classes", roots="trees", probabilities="nodes classes", **per_node
        )
        splits = np.flatnonzero(self.columns >= 0)
        require(
            all(array.dtype == np.int64 for array in (self.roots, self.columns, self.children))
            and axes["trees"] > 0
            and len(self.n_levels) > 0
            and ((self.roots >= 0) & (self.roots < axes["nodes"])).all()
            and (self.columns < len(self.n_levels)).all()
            # Children lie after their parent, so every walk ends.
            and ((self.children[splits] > splits) & (self.children[splits] < axes["nodes"] - 1)).all(),
            "The trees refer to nodes or columns that do not exist.",
        )
        for shares in (self.shares, self.probabilities, self.least_ratio):
            require((shares >= 0) & (shares <= 1), "The trees' shares must lie from 0 to 1.")
        require(1 <= self.gap_paths <= MOST_PATHS, "The trees follow too many or too few paths.")
        require(self.shares > 0, "The trees' class shares must be positive.")

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.shares), len(self.n_levels)

    @cached_property
    def _nodes(self) -> tuple[IntArray, IntArray, FloatArray, IntArray, FloatArray]:
        return (
            kernel_input(self.columns, np.int64),
            kernel_input(self.children, np.int64),
            kernel_input(self.thresholds),
            kernel_input(self.gap_sides, np.int64),
            kernel_input(self.probabilities),
        )

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.log_density_from(values, None)

    def log_density_from(self, values: FloatArray, voters: BoolArray | None) -> FloatArray:
        """`log_density` from only those trees that `voters` (trees, n) allows for each row."""
        values = unseen_levels_as_gaps(values, self.n_levels)
        n_observed = count_observed(values)
        n_paths = np.where(n_observed == values.shape[1], 1, self.gap_paths) * (n_observed > 0)
        roots, totals = kernel_input(self.roots, np.int64), np.zeros((len(values), len(self.shares)))
        allowed = np.ones((len(roots), len(values)), bool) if voters is None else voters
        is_categorical = np.array(self.n_levels) > 0
        add_leaf_probabilities(
            kernel_input(values.T), is_categorical, n_paths, roots, allowed, *self._nodes, totals
        )
        n_votes = n_paths * (len(roots) if voters is None else voters.sum(axis=0))
        return np.log(
            (totals.T / self.shares[:, None] + self.least_ratio * n_votes + 1e-9) / (n_votes + 1e-9)
        ).T


@register("trees")
@dataclass(frozen=True)
class Trees(Family):
    """Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), each on five sixths of the rows.

    Parameters
    ----------
    seed
        Fixes the random choices.
    sharp
        Sharp trees try many splits at each node, mostly on the columns that served earlier trees, and so find
        thresholds and ignore noise. The others try few, on any column, and give a smoother average.
    """

    seed: int = 0
    sharp: bool = True

    takes_categories = True

    def fit(self, training: TrainingSet) -> TreeDensities:
        return self._grow(with_even_gaps(training.subsample(_MOST_ROWS)))[0]

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        """Each row is scored by the trees that did not see it."""
        fitted, seen = self._grow(with_even_gaps(training))
        return fitted, lambda values, rows: fitted.log_density_from(values, ~seen.take(rows, axis=1))

    def _grow(self, training: TrainingSet) -> tuple[TreeDensities, BoolArray]:
        rng = private_rng(self.seed)
        n_rows, n_columns = training.values.shape
        n_trees, gap_paths = _forest_size(n_rows, n_columns)
        least_rows = max(1, n_rows // 2200, n_rows * n_trees * training.n_classes // _MOST_NODE_CELLS)
        tries_per_root = _SHARP_TRIES if self.sharp else _SOFT_TRIES
        n_tries = round(tries_per_root * (1 + min(np.sqrt(n_columns), _MOST_ROOT)))
        subjects = np.arange(n_rows) if training.subjects is None else training.subjects
        turns = rng.integers(_ROUND, size=(n_trees // _ROUND, 1, training.n_subjects))
        if self.sharp:  # A tree learns from earlier ones, which must have left out the same rows.
            turns[1:] = turns[0]
        left_out = turns[..., np.unique(subjects, return_inverse=True)[1]] == np.arange(_ROUND)[:, None]
        seen = ~left_out.reshape(n_trees, n_rows) & training.observes_any
        shares = (training.counts + 0.01) / (training.counts + 0.01).sum()
        grower, draws = TreeGrower(training, shares, n_tries, least_rows), rng.random(40_000)
        offsets, gains = rng.integers(len(draws) // 2, size=n_trees), np.zeros((_ROUND, n_columns))
        trees = [
            grower.grow(rows, self._lottery(own_gains), draws[offset:], own_gains)
            for rows, offset, own_gains in zip(seen, offsets, cycle(gains))
        ]
        columns, children, thresholds, second_shares, probabilities = map(
            np.concatenate, zip(*trees, strict=True)
        )
        sizes = np.array([len(nodes[0]) for nodes in trees])
        roots = sizes.cumsum() - sizes
        children += roots.repeat(sizes)
        layout = columns, children, thresholds, draw_gap_sides(second_shares, gap_paths), probabilities
        return TreeDensities(training.n_levels, gap_paths, shares, roots, *layout), seen

    def _lottery(self, gains: FloatArray) -> IntArray:
        """Tickets for the columns, of which sharp trees give most to those that have gained most."""
        if not (self.sharp and gains.any()):
            return np.arange(len(gains))
        shares = (gains / gains.max()) ** _GAIN_POWER
        shares = (1 - _EVEN_SHARE) * shares / shares.mean() + _EVEN_SHARE
        return np.arange(len(gains)).repeat(np.round(shares * _TICKETS_PER_COLUMN, 6).astype(np.int64))


def _forest_size(n_rows: int, n_columns: int) -> tuple[int, int]:
    """The numbers of trees, and of paths for a row with gaps. Large leaves need less averaging."""
    if n_rows <= 300 and n_columns <= 200:
        return 144, 4
    if n_rows <= 1000:
        return 72, 8
    return (48, 10) if n_rows < 5000 else (18, 3)
