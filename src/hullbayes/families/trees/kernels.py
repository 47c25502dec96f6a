"""Compiled loops that grow and walk randomised trees.

Node i splits on `columns[i]`, or is a leaf if that is negative. Its children are `children[i]` and
the next node. A value goes to the second child if it exceeds the threshold or, in a categorical
column, equals it.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray, Positions
from hullbayes._support.compiled import kernel, kernel_input
from hullbayes.families.training import TrainingSet

_PATH_BITS = 6
MOST_PATHS = 1 << _PATH_BITS
_LOTS = 2**16 - 1
# Imaginary rows with the parent's class shares, added to each node.
_PRIOR_ROWS = 0.3
# This margin keeps rounding from choosing between equal gains.
_LEAST_GAIN = 1e-9
# The best of many splits on noise gains about this much, which is not put to its column's credit.
_CHANCE_GAIN = 2.0


class TreeGrower:
    """Grows trees on parts of one table.

    Each split is the best of `n_tries` random ones, by the fall in entropy on the rows that observe its
    column. No leaf has under `least_rows` rows. A node's class shares are smoothed towards its parent's,
    and the root's towards the `shares`.
    """

    def __init__(self, training: TrainingSet, shares: FloatArray, n_tries: int, least_rows: int) -> None:
        n_rows, n_classes, self._shares = len(training.labels), len(shares), shares
        self._order = np.argsort(training.labels, kind="stable")
        labels = kernel_input(training.labels[self._order], np.uint64)
        self._table = kernel_input(training.values[self._order].T), np.array(training.n_levels) > 0, labels
        # A few hundred rows are enough to choose a split.
        enough_rows = max(400, 8 * least_rows)
        counts = np.arange(min(2 * enough_rows, n_rows) + 1)
        self._settings = n_tries, least_rows, enough_rows, xlogy(counts, counts)
        capacity = 2 * n_rows // least_rows + 1
        self._work = (
            np.empty((capacity, 3), np.int64),
            np.empty(n_rows, np.uint64),
            np.zeros(n_classes, np.int64),
            *np.empty((2, n_classes), np.uint64),
            np.empty((2 * n_tries, n_classes, 2), np.int64),
        )
        self._nodes = (
            *np.empty((2, capacity), np.int64),
            *np.empty((2, capacity)),
            np.empty((capacity, n_classes)),
        )

    def grow(
        self, is_seen: BoolArray, lottery: IntArray, draws: FloatArray, gains: FloatArray
    ) -> list[NDArray[Any]]:
        """The last five arrays that `_grow` names, for a tree whose columns are drawn from the `lottery`.

        What its splits gain is added to their columns' `gains` (d,).
        """
        self._nodes[-1][0] = self._shares
        chosen = np.flatnonzero(is_seen[self._order]).view(np.uint64), lottery.view(np.uint64), draws
        arguments: tuple[Any, ...] = *self._table, *chosen, *self._settings, *self._work, gains, *self._nodes
        n_nodes = _grow(*arguments)
        return [array[:n_nodes].copy() for array in self._nodes]


@kernel
def _grow(
    by_column: FloatArray,
    is_categorical: BoolArray,
    labels: Positions,
    rows: Positions,
    lottery: Positions,
    draws: FloatArray,
    n_tries: int,
    least_rows: int,
    enough_rows: int,
    n_log_n: FloatArray,
    spans: IntArray,
    spare_rows: Positions,
    counts: IntArray,
    present: Positions,
    run_ends: Positions,
    tallies: IntArray,
    gains: FloatArray,
    columns: IntArray,
    children: IntArray,
    thresholds: FloatArray,
    second_shares: FloatArray,
    probabilities: FloatArray,
) -> int:
    """A node's span is its parent, and where its rows start and stop.

    The rows stay in order of class, so each class is counted in one run. Each attempt keeps its tallies of
    the rows that observe its column, and of those on the second side.
    """
    spans[0, 0], spans[0, 1], spans[0, 2] = 0, 0, len(rows)
    n_nodes, node, next_draw = 1, 0, 0
    while node < n_nodes:
        parent, start, stop = spans[node, 0], spans[node, 1], spans[node, 2]
        own_rows, size, n_present, n_earlier = rows[start:stop], stop - start, 0, 0
        stride = size // enough_rows + (size < enough_rows)
        for row in own_rows:
            counts[labels[row]] += 1
        for label in range(len(counts)):
            count = counts[label]
            prior = _PRIOR_ROWS * probabilities[parent, label]
            probabilities[node, label] = (count + prior) / (size + _PRIOR_ROWS)
            counts[label], n_earlier = 0, n_earlier + count
            if count:
                present[n_present], run_ends[n_present] = label, (n_earlier + stride - 1) // stride
                n_present += 1

        best, best_column, best_gain, best_threshold, share = 0, np.int64(-1), _LEAST_GAIN, 0.0, 0.0
        sample, is_perfect = spare_rows[: (size + stride - 1) // stride], False
        for place in range(len(sample)):
            sample[place] = own_rows[place * stride]
        for attempt in range(2 * n_tries * (size >= 2 * least_rows) * (n_present > 1)):
            if is_perfect | (attempt >= n_tries) & (best_column >= 0):
                break
            next_draw = next_draw + 4 if next_draw + 8 < len(draws) else (next_draw + 1) & 3
            column = np.int64(lottery[np.uint64(draws[next_draw] * len(lottery))])
            cells, categorical = by_column[column], is_categorical[column]
            # A point between two rows follows the data's ranks, so a wild value wastes few splits.
            threshold = cells[own_rows[np.uint64(draws[next_draw + 1] * size)]]
            other = cells[own_rows[np.uint64(draws[next_draw + 2] * size)]]
            if (other == other) & (not categorical):
                threshold += (other - threshold) * draws[next_draw + 3]
            if threshold != threshold:
                continue
            n_seen, n_second, gain, run_start = 0, 0, 0.0, np.uint64(0)
            for run in range(n_present):
                seen, seconds = 0, 0
                for place in range(run_start, run_ends[run]):
                    value = cells[sample[place]]
                    seen += value == value
                    seconds += value == threshold if categorical else value > threshold
                run_start = run_ends[run]
                tallies[attempt, present[run], 0], tallies[attempt, present[run], 1] = seen, seconds
                n_seen, n_second = n_seen + seen, n_second + seconds
                gain += n_log_n[seen - seconds] + n_log_n[seconds] - n_log_n[seen]
            n_first, parts_a_class = n_seen - n_second, gain < -_LEAST_GAIN
            gain += n_log_n[n_seen] - n_log_n[n_first] - n_log_n[n_second]
            if (gain > best_gain + _LEAST_GAIN) & (n_first >= least_rows) & (n_second >= least_rows):
                best, best_column, best_gain, best_threshold = attempt, column, gain, threshold
                share, is_perfect = n_second / n_seen, (n_seen == len(sample)) & (not parts_a_class)

        columns[node], thresholds[node] = best_column, best_threshold
        children[node], second_shares[node] = 0, 0.0
        if best_column >= 0:
            gains[best_column] += (best_gain * stride - _CHANCE_GAIN) * (best_gain * stride > _CHANCE_GAIN)
            n_first, n_second = 0, 0
            for row in own_rows:
                value = by_column[best_column, row]
                second = value == best_threshold if is_categorical[best_column] else value > best_threshold
                if value != value:  # It goes where its class tends to, so gaps never become evidence here.
                    next_draw = (next_draw + 1) * (next_draw + 8 < len(draws))
                    seen, seconds = tallies[best, labels[row], 0], tallies[best, labels[row], 1]
                    second = draws[next_draw] * (seen + 1) < seconds + share
                own_rows[n_first] = spare_rows[n_second] = row
                n_first, n_second = n_first + 1 - second, n_second + second
            for place in range(n_second):
                own_rows[n_first + place] = spare_rows[place]
            children[node], second_shares[node] = n_nodes, (size - n_first) / size
            for side in range(2):
                spans[n_nodes, 0], spans[n_nodes, 1] = node, start + side * n_first
                spans[n_nodes, 2] = stop if side else start + n_first
                n_nodes += 1
        node += 1
    return n_nodes


def draw_gap_sides(second_shares: FloatArray, n_paths: int) -> IntArray:
    """For each node, a bit for each path that goes to the second child when the value is missing.

    The lots depend only on the node and the path's number, so a row's answer is fixed.
    """
    nodes, shares = np.arange(len(second_shares)), (second_shares * _LOTS).astype(np.int64)
    sides = np.zeros(len(nodes), np.int64)
    for path in range(n_paths):
        lots = (nodes * 40503 + path * (2 * nodes + 1) * 25033) & _LOTS
        sides |= (lots < shares).astype(np.int64) << path
    return sides


def add_leaf_probabilities(
    by_column: FloatArray, is_categorical: BoolArray, n_paths: IntArray, *forest: Any
) -> None:
    """Call `_walk` with its working space. `forest` holds its arguments from `roots` on."""
    work = np.empty((2, n_paths.sum()), np.int64), np.empty((len(forest[2]) + 1, 4), np.int64)
    _walk(by_column, is_categorical, n_paths, *work, *forest)


@kernel
def _walk(
    by_column: FloatArray,
    is_categorical: BoolArray,
    n_paths: IntArray,
    walkers: IntArray,
    waiting: IntArray,
    roots: IntArray,
    voters: BoolArray,
    columns: IntArray,
    children: IntArray,
    thresholds: FloatArray,
    gap_sides: IntArray,
    probabilities: FloatArray,
    totals: FloatArray,
) -> None:
    """Add to each row's `totals` the class probabilities at the ends of its `n_paths` through each tree.

    `voters` (trees, n) says which trees count for which rows. All the walkers go down a tree together and
    are dealt out at each node, so a node is read once and the inner loop has no branches. A walker is its
    row, then its path's number. Each node deals from one list of `walkers` into the other, and a `waiting`
    node has its number, where its walkers start and stop, and the list that holds them.
    """
    for tree in range(len(roots)):
        n_walkers = 0
        for row in range(len(n_paths)):
            for path in range(n_paths[row] * voters[tree, row]):
                walkers[0, np.uint64(n_walkers)] = row << _PATH_BITS | path
                n_walkers += 1
        waiting[0, 0], waiting[0, 1], waiting[0, 2], waiting[0, 3] = roots[tree], 0, n_walkers, 0
        n_waiting = 1
        while n_waiting:
            n_waiting -= 1
            node, start, stop = waiting[n_waiting, 0], waiting[n_waiting, 1], waiting[n_waiting, 2]
            source, target = np.uint64(waiting[n_waiting, 3]), np.uint64(1 - waiting[n_waiting, 3])
            if columns[node] < 0:
                for place in range(np.uint64(start), np.uint64(stop)):
                    own = np.uint64(walkers[source, place] >> _PATH_BITS)
                    for label in range(probabilities.shape[1]):
                        totals[own, label] += probabilities[np.uint64(node), label]
                continue
            column, sides, above, up_to = np.uint64(columns[node]), gap_sides[node], thresholds[node], np.inf
            if is_categorical[column]:
                above, up_to = above - 0.5, above
            middle, last = start, stop - 1
            for place in range(np.uint64(start), np.uint64(stop)):
                walker = walkers[source, place]
                value = by_column[column, np.uint64(walker >> _PATH_BITS)]
                gap_side = sides >> (walker & MOST_PATHS - 1)
                second = (above < value) & (value <= up_to) | (value != value) & gap_side
                walkers[target, np.uint64(middle)] = walkers[target, np.uint64(last)] = walker
                middle, last = middle + 1 - second, last - second
            for child, first, end in (children[node] + 1, middle, stop), (children[node], start, middle):
                waiting[n_waiting, 0], waiting[n_waiting, 1] = child, first
                waiting[n_waiting, 2], waiting[n_waiting, 3] = end, target
                n_waiting += first < end
