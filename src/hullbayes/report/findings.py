"""The results that the report shows. Each is asked of its own package, once, when a section needs it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from hullbayes.arrays import FloatArray, IntArray
from hullbayes.classifiers import Classifier, evaluate
from hullbayes.classifiers.columns import Columns, Label
from hullbayes.classifiers.evaluation import Evaluation
from hullbayes.classifiers.typicality import Typicality
from hullbayes.errors import require
from hullbayes.families import TrainingSet
from hullbayes.lazy import cached_property
from hullbayes.planning import Plan, Scenario, plan
from hullbayes.ranges import Growth, Ranges, measure_ranges


@dataclass(frozen=True, eq=False)
class Findings:
    """A table with the user's settings. A result that the table cannot give raises `InputError`."""

    X: Any
    y: Any
    training: TrainingSet
    columns: Columns
    classes: tuple[Label, ...]
    #: Fitted to all the rows, unless they have a single class.
    model: Classifier
    #: The positions of the columns in which the regions are shown.
    plane: Sequence[int]
    groups: Any
    lonlat: bool | None
    regret: float
    random_sample: bool
    seed: int

    @cached_property
    def evaluation(self) -> Evaluation:
        return evaluate(self.X, self.y, self.model, groups=self.groups, seed=self.seed)

    @cached_property
    def ranges(self) -> Ranges:
        numeric = [column for column in self.plane if not self.columns.levels[column]]
        require(bool(numeric), "Regions are measured in numeric columns, and these are categories.")
        return measure_ranges(
            self.training.values[:, numeric],
            np.array(self.classes)[self.training.labels],
            columns=[self.columns.names[column] for column in numeric],
            lonlat=self.lonlat,
        )

    @cached_property
    def growth(self) -> list[Growth]:
        return self.ranges.growth(random_state=self.seed)

    @cached_property
    def plan(self) -> Plan:
        require(
            self.model.priors is not None or self.random_sample,
            "How many more cases the classifier needs depends on how common each class really is, which a "
            "table cannot show by itself. To add that plan, give the classes' true shares (--prior), or say "
            "that the rows are a random sample (--random-sample).",
        )
        require(
            self.groups is None,
            "A plan counts independent cases, and these rows are repeated measurements. For a plan, make a "
            "table with one row per subject.",
        )
        scenario = Scenario.from_pilot(self._numeric_table(), self.y, self.model.priors, self.model.costs)
        planned, own = plan(scenario, regret=self.regret, random_state=self.seed), self.evaluation.scores[0]
        floor = min(planned.bayes_risk_interval or [planned.bayes_risk])
        require(
            own.cost.value + 3 * own.cost.se + self.regret > floor,
            "A plan would mislead here. It takes the numeric columns to be normal in each class, and would "
            f"put the least possible risk at {planned.bayes_risk:.2g}, but the {own.name} model already "
            f"reaches {own.cost.value:.2g} on held-out rows.",
        )
        return planned

    def surprises(self, rows: IntArray) -> FloatArray:
        """How many standard deviations each value of these rows lies out in its class, judged out of fold."""
        folds, training = self.evaluation.folds, self.training
        found = np.empty((len(rows), len(self.columns.names)))
        for fold in np.unique(folds[rows]):
            inside = rows[folds[rows] == fold]
            reference = Typicality.fit(training.rows(folds != fold))
            found[folds[rows] == fold] = reference.surprises(training.values[inside], training.labels[inside])
        return found

    def _numeric_table(self) -> pa.Table:
        numeric = np.flatnonzero(np.equal(self.columns.n_levels, 0))
        require(numeric.size > 0, "A plan needs numeric columns, and all of these are categories.")
        return pa.table({self.columns.names[column]: self.training.values[:, column] for column in numeric})
