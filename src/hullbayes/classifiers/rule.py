"""Everything that a fitted classifier knows, and the answers it gives for encoded rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes._support.compiled import map_chunks
from hullbayes._support.lazy import cached_property
from hullbayes.classifiers.assessment import Assessment
from hullbayes.classifiers.censored_rows import CensoredScoring
from hullbayes.classifiers.scoring import ImpossibleValue, Scorer
from hullbayes.classifiers.typicality import Reference, Typicality
from hullbayes.data.labels import Label, typed
from hullbayes.data.patterns import observes_any
from hullbayes.data.rows import Rows
from hullbayes.data.schema import Schema
from hullbayes.decision import decide
from hullbayes.errors import InputError, require
from hullbayes.storable import register, require_shapes

# Smaller chunks leave threads waiting for the interpreter, and larger ones spill out of the cache.
_CHUNK_CELLS = 300_000


@register("rule")
@dataclass(frozen=True, eq=False)
class Rule:
    """The fitted state. `counts`, `priors` and both axes of `costs` follow `classes`.

    Many fits are never asked for typicality, so it is fitted to the `reference` rows on first use, or
    when the rule is `finished` for saving.
    """

    classes: tuple[Label, ...]
    counts: IntArray
    priors: FloatArray
    costs: FloatArray
    schema: Schema
    scorer: Scorer
    reference: Reference
    fitted_typicality: Typicality | None = None

    def __post_init__(self) -> None:
        axes = require_shapes(self, counts="classes", priors="classes", costs="classes classes")
        n_classes = axes["classes"]
        require(
            len(set(self.classes)) == len(self.classes) == n_classes
            and self.scorer.shape == self.reference.shape == (n_classes, len(self.schema.names))
            and self.reference.n_levels == self.schema.n_levels,
            "The parts of the model disagree about its classes or columns.",
        )
        if fitted := self.fitted_typicality:
            require(
                fitted.shape == self.scorer.shape and fitted.nonconformity.n_levels == self.schema.n_levels,
                "The model's typicality is for other classes or columns.",
            )
        require((self.priors >= 0).all() and abs(self.priors.sum() - 1) < 1e-9, "The priors must sum to 1.")

    @cached_property
    def labels(self) -> NDArray[Any]:
        """The classes as Python sees them."""
        return typed(self.classes, self.schema.label_type)

    @cached_property
    def typicality_model(self) -> Typicality:
        return self.fitted_typicality or Typicality.fit(self.reference)

    def finished(self) -> "Rule":
        """The rule with every part fitted, so that its answers no longer depend on how fitting is done."""
        return replace(self, fitted_typicality=self.typicality_model)

    def assess(self, rows: Rows) -> Assessment:
        """Decisions, probabilities and typicality together."""
        probabilities, p_values = self.probabilities(rows), self._p_values(rows)
        calls, measured = self._calls(probabilities), observes_any(rows.values)
        if rows.censoring:
            measured |= rows.censoring.sides.any(axis=1)
        return Assessment(
            self.labels.take(calls),
            probabilities,
            p_values[:, :-1],
            p_values[:, -1],
            self.labels,
            calls,
            ~measured,
        )

    def probabilities(self, rows: Rows) -> FloatArray:
        """The (n, K) posterior probabilities."""
        has_limits = rows.censoring or self.reference.limits
        try:
            answer = self._censored_scoring.probabilities if has_limits else self._scored
            return self._by_chunks(answer, rows, len(self.classes))
        except ImpossibleValue as found:
            raise InputError(
                f"Column {self.schema.names[found.column]!r} holds {found.value:g}, which this model "
                "cannot produce in any class. Correct the value, make it a gap, or fit another family."
            ) from None

    def decisions(self, probabilities: FloatArray) -> NDArray[Any]:
        """The cheapest class for each row."""
        return self.labels.take(self._calls(probabilities))

    def typicality(self, rows: Rows) -> FloatArray:
        """The (n, K) p-values for belonging to each class."""
        return self._p_values(rows)[:, :-1]

    def overall_typicality(self, rows: Rows) -> FloatArray:
        """The (n,) p-values for belonging to some class. Those for each class are not kept."""
        model = self.typicality_model
        return self._by_chunks(lambda part: model.p_values(part)[:, -1:], rows, 1)[:, 0]

    def _scored(self, rows: Rows) -> FloatArray:
        return self.scorer.probabilities(rows.values, self.priors, rows.absent)

    @cached_property
    def _censored_scoring(self) -> CensoredScoring:
        return CensoredScoring(self.scorer, self.priors, self.typicality_model, self.reference.values)

    def _p_values(self, rows: Rows) -> FloatArray:
        return self._by_chunks(self.typicality_model.p_values, rows, len(self.classes) + 1)

    def _calls(self, probabilities: FloatArray) -> IntArray:
        return np.concatenate(
            map_chunks(
                lambda rows: decide(probabilities[rows], self.costs), len(probabilities), self._chunk_rows
            )
        )

    @property
    def _chunk_rows(self) -> int:
        return max(_CHUNK_CELLS // (len(self.classes) + len(self.schema.names)), 2000)

    def _by_chunks(self, answer: Callable[[Rows], FloatArray], rows: Rows, width: int) -> FloatArray:
        answers = np.empty((len(rows), width))

        def fill(chunk: slice) -> None:
            answers[chunk] = answer(rows[chunk])
            require(
                not np.isnan(answers[chunk]).any(), "The model gives no answer for some rows. Fit it again."
            )

        map_chunks(fill, len(rows), self._chunk_rows)
        return answers
