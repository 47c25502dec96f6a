"""Choosing the two columns in which the classes are easiest to tell apart."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from hullbayes.arrays import FloatArray, IntArray

_MOST_ROWS, _MOST_CANDIDATES = 5000, 12


def separating_columns(values: FloatArray, labels: IntArray, levels: Sequence[Sequence[str]]) -> list[int]:
    """The positions of the pair with the largest Pillai trace, which is numeric if it can be.

    Ranks keep a mistyped value from deciding, and gaps count against a column.
    """
    numeric = [column for column, categories in enumerate(levels) if not categories]
    if len(numeric) <= 2:
        return [*numeric, *(column for column, categories in enumerate(levels) if categories)][:2]
    from scipy.stats import rankdata

    rows = np.random.default_rng(0).permutation(len(values))[:_MOST_ROWS]
    gaps = np.isnan(values[rows][:, numeric])
    ranks = rankdata(np.where(gaps, np.inf, values[rows][:, numeric]), axis=0)
    ranks = np.where(gaps, 0, ranks - ((~gaps).sum(axis=0) + 1) / 2)
    membership = labels[rows, None] == np.unique(labels[rows])
    class_sums = membership.T @ ranks / np.sqrt(membership.sum(axis=0))[:, None]
    between, total = class_sums.T @ class_sums, ranks.T @ ranks

    def separation(chosen: Sequence[int]) -> float:
        block = np.ix_(chosen, chosen)
        complete_share = 1 - gaps[:, chosen].any(axis=1).mean()
        return float(np.trace(np.linalg.pinv(total[block]) @ between[block]) * complete_share)

    candidates = sorted(range(len(numeric)), key=lambda column: -separation([column]))[:_MOST_CANDIDATES]
    return [numeric[column] for column in max(combinations(sorted(candidates), 2), key=separation)]
