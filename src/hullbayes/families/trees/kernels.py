"""Compiled loops that grow and walk randomised trees.

Node i splits on `columns[i]`, or is a leaf if that is negative. Its children are `children[i]` and
the next node. A value goes to the second child if it exceeds the threshold or, in a categorical
column, equals it.
"""

import numpy as np

from hullbayes.arrays import BoolArray, FloatArray, IntArray
from hullbayes.compiled import kernel

MOST_PATHS = 64
_BLOCK_ROWS = 256
_COLUMN_BITS, _CATEGORICAL_BIT, _LOT_BITS = 2**15 - 1, 2**15, 2**16 - 1
# Imaginary rows with the parent's class shares, added to each node.
_PRIOR_ROWS = 0.3


@kernel
def grow_tree(
    by_column: FloatArray,
    is_categorical: BoolArray,
    labels: IntArray,
    rows: IntArray,
    draws: FloatArray,
    n_tries: int,
    least_rows: int,
    columns: IntArray,
    children: IntArray,
    thresholds: FloatArray,
    second_shares: FloatArray,
    chances: FloatArray,
) -> int:
    """Fill the last five arrays with a tree on `rows`, and return its number of nodes.

    Each split is the best of `n_tries` random ones, by Gini gain on the rows that observe its column.
    `chances[0]` comes in as the class shares; each node's are smoothed towards its parent's.
    """
    n_classes = chances.shape[1]
    starts = np.empty(len(columns), np.int64)
    stops = np.empty(len(columns), np.int64)
    # Per class: rows on the first side, on the second, and with a gap.
    tally = np.empty((3, n_classes), np.int64)
    best_tally = np.empty((2, n_classes))
    starts[0], stops[0] = 0, len(rows)
    n_nodes, node, next_draw = 1, 0, 0
    while node < n_nodes:
        start, stop = starts[node], stops[node]
        size = stop - start
        for label in range(n_classes):
            tally[0, label] = 0
        for place in range(start, stop):
            tally[0, labels[rows[place]]] += 1
        for label in range(n_classes):
            chances[node, label] = (tally[0, label] + _PRIOR_ROWS * chances[node, label]) / (
                size + _PRIOR_ROWS
            )
        columns[node], children[node], thresholds[node], second_shares[node] = -1, 0, 0.0, 0.0
        mixed = size >= 2 * least_rows and tally[0, labels[rows[start]]] < size

        best_gain = 1e-9
        # A few hundred rows are enough to choose a split.
        stride = max(1, size // max(400, 8 * least_rows))
        for attempt in range(2 * n_tries if mixed else 0):
            if attempt >= n_tries and columns[node] >= 0:
                break
            next_draw = next_draw + 4 if next_draw + 8 < len(draws) else (next_draw + 1) % 4
            column = int(draws[next_draw] * len(by_column))
            # A point between two rows follows the data's ranks, so a wild value wastes few splits.
            threshold = by_column[column, rows[start + int(draws[next_draw + 1] * size)]]
            categorical = is_categorical[column]
            if not categorical:
                other = by_column[column, rows[start + int(draws[next_draw + 2] * size)]]
                if other == other:
                    threshold += (other - threshold) * draws[next_draw + 3]
            if threshold != threshold:
                continue
            for label in range(n_classes):
                tally[0, label], tally[1, label], tally[2, label] = 0, 0, 0
            for place in range(start, stop, stride):
                row = np.uint64(rows[np.uint64(place)])
                value = by_column[column, row]
                side = (value == threshold if categorical else value > threshold) + 2 * (value != value)
                tally[np.uint64(side), np.uint64(labels[row])] += 1
            n_first = n_second = first_squares = second_squares = both_squares = 0
            for label in range(n_classes):
                n_first += tally[0, label]
                n_second += tally[1, label]
                first_squares += tally[0, label] ** 2
                second_squares += tally[1, label] ** 2
                both_squares += (tally[0, label] + tally[1, label]) ** 2
            if n_first < least_rows or n_second < least_rows:
                continue
            gain = first_squares / n_first + second_squares / n_second - both_squares / (n_first + n_second)
            # The margin keeps rounding from choosing between equal gains.
            if gain > best_gain + 1e-9:
                best_gain, columns[node], thresholds[node] = gain, column, threshold
                second_shares[node] = n_second / (n_first + n_second)
                for label in range(n_classes):
                    best_tally[0, label], best_tally[1, label] = tally[0, label], tally[1, label]

        if columns[node] >= 0:
            column, threshold, middle = columns[node], thresholds[node], start
            for place in range(start, stop):
                row = rows[place]
                value, label = by_column[column, row], labels[row]
                if value == value:
                    second = value == threshold if is_categorical[column] else value > threshold
                else:  # A row with a gap goes where its class tends to, so gaps never become evidence here.
                    next_draw = next_draw + 1 if next_draw + 8 < len(draws) else 0
                    seen = best_tally[0, label] + best_tally[1, label]
                    second = draws[next_draw] * (seen + 1) < best_tally[1, label] + second_shares[node]
                rows[place] = rows[middle]
                rows[middle] = row
                middle += not second
            children[node] = n_nodes
            starts[n_nodes], stops[n_nodes], starts[n_nodes + 1], stops[n_nodes + 1] = (
                start,
                middle,
                middle,
                stop,
            )
            second_shares[node] = (stop - middle) / size
            for label in range(n_classes):
                chances[n_nodes, label] = chances[n_nodes + 1, label] = chances[node, label]
            n_nodes += 2
        node += 1
    return n_nodes


def pack_links(
    columns: IntArray, children: IntArray, second_shares: FloatArray, is_categorical: BoolArray
) -> IntArray:
    """One word per node, so that a step reads little: child, share, kind and column."""
    splits = columns >= 0
    columns = columns * splits & _COLUMN_BITS
    shares = (second_shares * _LOT_BITS).astype(np.int64)
    links = children << 32 | shares << 16 | is_categorical[columns] * _CATEGORICAL_BIT | columns
    return np.where(splits, links, np.arange(len(links)) << 32)


@kernel
def add_tree_chances(
    values: FloatArray,
    n_paths: IntArray,
    roots: IntArray,
    voters: BoolArray,
    links: IntArray,
    thresholds: FloatArray,
    chances: FloatArray,
    totals: FloatArray,
) -> None:
    """Add to each row's `totals` the class chances at the ends of its `n_paths` through each tree.

    `voters` (trees, n) says which trees count for which rows. At a gap, each path draws its side by the
    node's shares; the lots depend only on the node and the path's number, so a row's answer is fixed.
    Many paths descend a level at a time, so the processor overlaps their reads. A leaf
    links to itself and has an infinite threshold, so finished paths are only cleared away now and then.
    """
    # A walker is one word: its node, whether it has stopped, its row within the block, and its path's number.
    walkers = np.empty(_BLOCK_ROWS * MOST_PATHS + 1, np.int64)
    arrived = np.empty(_BLOCK_ROWS * MOST_PATHS + 1, np.int64)
    for tree in range(len(roots)):
        for first in range(0, len(values), _BLOCK_ROWS):
            n_walkers, n_arrived = 0, 0
            for row in range(first, min(first + _BLOCK_ROWS, len(values))):
                for path in range(n_paths[row] * voters[tree, row]):
                    walkers[np.uint64(n_walkers)] = roots[tree] << 32 | (row - first) << 8 | path
                    n_walkers += 1
            while n_walkers:
                for _ in range(4):
                    for place in range(np.uint64(n_walkers)):
                        walker = walkers[place]
                        node = walker >> 32
                        link, threshold = links[np.uint64(node)], thresholds[np.uint64(node)]
                        value = values[np.uint64(first + (walker >> 8 & 255)), np.uint64(link & _COLUMN_BITS)]
                        second = value == threshold if link & _CATEGORICAL_BIT else value > threshold
                        lot = (node * 40503 + (walker & 255) * (2 * node + 1) * 25033) & _LOT_BITS
                        second |= (value != value) & (lot < (link >> 16 & _LOT_BITS))
                        child = (link >> 32) + second
                        walkers[place] = child << 32 | (child == node) << 16 | (walker & 65535)
                n_kept = 0
                for place in range(np.uint64(n_walkers)):
                    walker = walkers[place]
                    walkers[np.uint64(n_kept)] = arrived[np.uint64(n_arrived)] = walker
                    n_arrived += walker >> 16 & 1
                    n_kept += 1 - (walker >> 16 & 1)
                n_walkers = n_kept
            for place in range(np.uint64(n_arrived)):
                leaf, own = np.uint64(arrived[place] >> 32), np.uint64(first + (arrived[place] >> 8 & 255))
                for label in range(chances.shape[1]):
                    totals[own, label] += chances[leaf, label]
