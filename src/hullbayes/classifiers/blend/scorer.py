"""A fitted blend."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes.classifiers.blend.sparsity import Sparsity
from hullbayes.classifiers.blend.surrogates import Surrogates
from hullbayes.classifiers.scoring import DensityScorer
from hullbayes.data.patterns import once_for_equal_rows
from hullbayes.decision import posteriors
from hullbayes.errors import require
from hullbayes.families import Densities
from hullbayes.families.composition import LogRatios
from hullbayes.families.transformed import Transform
from hullbayes.missing import Coverage, GapEvidence
from hullbayes.missing.coverage import quoted
from hullbayes.storable import register, require_shapes

#: The rows of a member's weights.
WHOLE, SPARSE, SECOND = range(3)


def temper(scores: FloatArray, limit: float, floor: float) -> FloatArray:
    """(K, n) scores with 0 for each row's best class, where -x counts as -`limit` log(1 + x / `limit`)."""
    tempered = np.maximum(scores, floor, order="C")
    tempered -= tempered.max(axis=0)
    tempered *= -1 / limit
    tempered += 1
    np.log(tempered, out=tempered)
    tempered *= -limit
    return tempered


@register("blend-member")
@dataclass(frozen=True, eq=False)
class Member:
    """Several `densities` of some `columns`, perhaps after a `transform`.

    Each has a name and three `weights` (3, densities): for whole rows, for sparse rows, and in the second
    opinion.
    """

    names: tuple[str, ...]
    weights: FloatArray
    columns: IntArray
    transform: Transform | Surrogates | None
    densities: tuple[Densities, ...]

    def __post_init__(self) -> None:
        axes = require_shapes(self, weights="roles densities", columns="columns")
        taken, given = self.transform.shape if self.transform else (axes["columns"],) * 2
        require(
            len(self.names) == len(self.densities) == axes["densities"]
            and axes["roles"] == 3
            and taken == axes["columns"]
            and all(densities.shape[1] == given for densities in self.densities),
            "A member of the blend does not match its columns.",
        )
        require((self.weights >= 0) & (self.weights < 1e6), "The blend's weights are out of range.")

    def see(self, values: FloatArray) -> FloatArray:
        """The rows as the densities take them."""
        chosen = values if len(self.columns) == values.shape[1] else values.take(self.columns, axis=1)
        return self.transform(chosen) if self.transform else chosen


@register("second-opinion")
@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """The `share` of the probabilities that the trees give alone, with classes in these `class_shares`.

    Several bell-shaped members can agree on a wrong answer and outvote the trees. A mixture keeps their say.
    """

    share: float
    class_shares: FloatArray

    def __post_init__(self) -> None:
        require_shapes(self, class_shares="classes")
        require(0 < self.share < 1 and (self.class_shares > 0).all(), "The second opinion is out of range.")

    def mix(self, first: FloatArray, second: FloatArray, sparsity: FloatArray) -> FloatArray:
        """The (K, n) scores of the mixture, in which the second's share falls as rows grow sparse."""
        share = self.share * (1 - sparsity)
        first, second = (np.exp(scores - scores.max(axis=0)) + 1e-300 for scores in (first, second))
        first *= (1 - share) / (self.class_shares @ first)
        return np.log(first + second * (share / (self.class_shares @ second)))


@register("blend-scorer")
@dataclass(frozen=True, eq=False)
class BlendScorer(DensityScorer):
    """The weighted sum of the members' log-densities, which are not let below `floor`.

    Each is tempered by `member_limit`, so that no family overrules the rest, and their sum by `total_limit`,
    so that few training rows give no great certainty. The `noise` columns showed no link to the class.
    A product of densities is not normalised, so whole rows also get each class's entry in `offsets`.
    """

    members: tuple[Member, ...]
    coverage: Coverage
    gaps: GapEvidence | None = None
    sparsity: Sparsity | None = None
    second_opinion: SecondOpinion | None = None
    noise: tuple[int, ...] = ()
    member_limit: float = 15.0
    total_limit: float | None = None
    floor: float = -1e30
    offsets: FloatArray | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        n_classes, n_columns = self.shape
        for member in self.members:
            require(all(part.shape[0] == n_classes for part in member.densities), "A member lacks classes.")
            require((member.columns >= 0) & (member.columns < n_columns), "A member's column is unknown.")
        require(
            all(0 <= column < n_columns for column in self.noise)
            and (self.offsets is None or require_shapes(self, offsets="classes")["classes"] == n_classes)
            and (self.sparsity is None or len(self.sparsity.importance) == n_columns)
            and (self.second_opinion is None or len(self.second_opinion.class_shares) == n_classes),
            "The blend's parts disagree about its classes or columns.",
        )
        require(
            all(limit is None or 0 < limit < 1e9 for limit in (self.member_limit, self.total_limit))
            and -np.inf < self.floor < 0,
            "The blend's limits are out of range.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.coverage.shape

    @property
    def family_weights(self) -> dict[str, float]:
        totals: dict[str, float] = defaultdict(float)
        share = self.second_opinion.share if self.second_opinion else 0.0
        for member in self.members:
            weights = (1 - share) * member.weights[WHOLE] + share * member.weights[SECOND]
            for name, weight in zip(member.names, weights.tolist(), strict=True):
                totals[name] += weight
        ranked = sorted(filter(totals.get, totals), key=lambda name: -totals[name])
        return {name: totals[name] / sum(totals.values()) for name in ranked}

    def notes(self, columns: Sequence[str], classes: Sequence[object]) -> list[str]:
        sentences = super().notes(columns, classes)
        for member in self.members:
            if isinstance(member.transform, LogRatios) and member.weights[WHOLE].any():
                parts = [columns[column] for column in np.sort(member.columns[member.transform.parts])]
                sentences.append(
                    f"The columns {quoted(parts)} sum to about {member.transform.total:.3g}, so their "
                    "log-ratios are used too."
                )
        if self.noise:
            sentences.append(
                f"{len(self.noise)} columns show no link to the class, and count for little or nothing: "
                f"{quoted([columns[column] for column in self.noise])}."
            )
        return sentences

    def probabilities(self, values: FloatArray, priors: FloatArray, absent: BoolArray) -> FloatArray:
        # Rows often repeat where few columns are seen, as in the pass over those that all classes share.
        total = self.coverage.scores(partial(once_for_equal_rows, self._scores), values, priors).T
        return posteriors(total + self.gaps.scores(values, absent) if self.gaps else total, priors)

    def _scores(self, values: FloatArray) -> FloatArray:
        first, second = np.zeros((2, self.shape[0], len(values)))
        sparsity = self.sparsity(values) if self.sparsity else np.zeros(len(values))
        sparse_rows = np.flatnonzero(sparsity)
        for member in self.members:
            for_all_rows = member.weights[WHOLE] + member.weights[SECOND] > 0
            if not (sparse_rows.size or for_all_rows.any()):
                continue
            seen = member.see(values)
            for densities, weights, for_all in zip(
                member.densities, member.weights.T, for_all_rows, strict=True
            ):
                if for_all or sparse_rows.size:
                    rows = slice(None) if for_all else sparse_rows
                    scores = temper(densities.log_density(seen[rows]).T, self.member_limit, self.floor)
                    first[:, rows] += scores * (
                        weights[WHOLE] + (weights[SPARSE] - weights[WHOLE]) * sparsity[rows]
                    )
                    if weights[SECOND]:
                        second += scores * weights[SECOND]
        if self.offsets is not None:
            first += self.offsets[:, None] * ((1 - sparsity) * first.any(axis=0))
        total = self.second_opinion.mix(first, second, sparsity) if self.second_opinion else first
        return temper(total, self.total_limit, self.floor) if self.total_limit else total
