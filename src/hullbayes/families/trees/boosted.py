"""Fitted boosted trees, as plain arrays that predict without the library that grew them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray, IntArray, Positions
from hullbayes._support.compiled import kernel, kernel_input
from hullbayes._support.lazy import cached_property
from hullbayes.data.patterns import observes_any
from hullbayes.errors import require
from hullbayes.families.base import Densities
from hullbayes.families.categorical import unseen_levels_as_gaps
from hullbayes.storable import register, require_shapes

MOST_LEAVES = 64
_BLOCK = 248


@register("boosted-densities")
@dataclass(frozen=True, eq=False)
class BoostedDensities(Densities):
    """Each class's density as a multiple of one that all share, whose logarithm is a sum over trees.

    The other arrays have an entry for each split, tree after tree. Split i of a tree has the branches
    2i + 1 and 2i + 2, and is reached by the branch in `sources`, which is 0 for the root. A value takes the
    second branch if it exceeds the threshold or, in a categorical column, equals it. A gap takes both, the
    second by its share of the training rows. `leaves` (splits, 2) is what each branch adds to the entry in
    `offsets` of the split's class, which is in `labels`.
    """

    n_levels: tuple[int, ...]
    offsets: FloatArray
    labels: IntArray
    sources: IntArray
    columns: IntArray
    thresholds: FloatArray
    second_shares: FloatArray
    leaves: FloatArray

    relative = True

    def __post_init__(self) -> None:
        per_split = dict.fromkeys(["labels", "sources", "columns", "thresholds", "second_shares"], "splits")
        axes = require_shapes(self, offsets="classes", leaves="splits branches", **per_split)
        require(
            axes["branches"] == 2
            and ((self.labels >= 0) & (self.labels < axes["classes"])).all()
            and ((self.columns >= 0) & (self.columns < len(self.n_levels))).all()
            and (
                (self.sources >= 0) & (self.sources <= 2 * self._places) & (self._places < MOST_LEAVES)
            ).all()
            and ((self.second_shares >= 0) & (self.second_shares <= 1)).all()
            and (np.abs(self.leaves) < 1e6).all(),
            "The boosted trees refer to branches, columns or classes that do not exist.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.offsets), len(self.n_levels)

    @cached_property
    def _places(self) -> IntArray:
        """Each split's position in its tree."""
        splits = np.arange(len(self.sources))
        return splits - np.maximum.accumulate(np.where(self.sources == 0, splits, 0))

    @cached_property
    def _splits(self) -> tuple[Positions, FloatArray]:
        """For the kernel: each split's positions, and its second branch's interval, share and leaves."""
        is_level = np.array(self.n_levels)[self.columns] > 0
        low, high = self.thresholds - is_level / 2, np.where(is_level, self.thresholds, np.inf)
        positions = np.column_stack(
            [self.labels, self.columns, self.sources, 2 * self._places + 1, 2 * self._places + 2]
        )
        numbers = np.column_stack([low, high, self.second_shares, self.leaves])
        return kernel_input(positions, np.uint64), kernel_input(numbers)

    def log_density(self, values: FloatArray) -> FloatArray:
        values = unseen_levels_as_gaps(values, self.n_levels)
        totals = np.zeros((len(self.offsets), len(values)))
        # How much of each row reaches each branch. Single precision holds whole rows exactly.
        reach, sums = (
            np.ones((2 * MOST_LEAVES + 1, _BLOCK), np.float32),
            np.zeros((len(totals), _BLOCK), np.float32),
        )
        _add_leaves(kernel_input(values.T), *self._splits, totals, reach, sums)
        return ((totals + self.offsets[:, None]) * observes_any(values)).T


@kernel
def _add_leaves(
    by_column: FloatArray,
    positions: Positions,
    numbers: FloatArray,
    totals: FloatArray,
    reach: NDArray[np.float32],
    sums: NDArray[np.float32],
) -> None:
    """Pour a block of rows through every branch of every tree, which needs no jumps and so runs in SIMD."""
    for start in range(0, by_column.shape[1], _BLOCK):
        for split in range(len(positions)):
            label, source = positions[split, 0], positions[split, 2]
            cells = by_column[positions[split, 1], start : start + _BLOCK]
            first, second = positions[split, 3], positions[split, 4]
            low, high, share = numbers[split, 0], numbers[split, 1], np.float32(numbers[split, 2])
            first_leaf, second_leaf = np.float32(numbers[split, 3]), np.float32(numbers[split, 4])
            for row in range(len(cells)):
                value = cells[row]
                inside = np.float32(1) if (low < value) & (value <= high) else np.float32(0)
                reach[second, row] = share if value != value else inside
            for row in range(len(cells)):
                to_second = reach[source, row] * reach[second, row]
                to_first = reach[source, row] - to_second
                reach[first, row], reach[second, row] = to_first, to_second
                sums[label, row] += to_first * first_leaf + to_second * second_leaf
        for label in range(len(totals)):
            written = totals[label, start : start + _BLOCK]
            for row in range(len(written)):
                written[row], sums[label, row] = sums[label, row], 0
