"""What every family of class densities provides."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hullbayes.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Labelled rows, as families see them.

    `values` is (n, d) with NaN for a gap, and `labels` is (n,) with codes below `n_classes`. A class
    may have no rows, and may never have observed a column. `n_levels` gives each column's number of
    categories: 0, the default, marks a numeric column, and a categorical one holds level codes.
    """

    values: FloatArray
    labels: IntArray
    n_classes: int
    n_levels: tuple[int, ...] = ()
    column_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        n_columns = self.values.shape[1]
        if not self.n_levels:
            object.__setattr__(self, "n_levels", (0,) * n_columns)
        if not self.column_names:
            object.__setattr__(self, "column_names", tuple(f"x{column}" for column in range(n_columns)))

    @cached_property
    def counts(self) -> IntArray:
        """The number of rows in each class."""
        return np.bincount(self.labels, minlength=self.n_classes)

    def rows(self, chosen: BoolArray | IntArray) -> Self:
        """The chosen rows."""
        return replace(self, values=self.values[chosen], labels=self.labels[chosen])

    def columns(self, chosen: IntArray) -> Self:
        """The columns at the chosen positions."""
        return replace(
            self,
            values=np.ascontiguousarray(self.values[:, chosen]),
            n_levels=tuple(self.n_levels[column] for column in chosen),
            column_names=tuple(self.column_names[column] for column in chosen),
        )


class Densities(ABC):
    """One fitted density per class: an immutable, registered dataclass."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of columns."""

    @abstractmethod
    def log_density(self, values: FloatArray) -> FloatArray:
        """The (n, K) log-densities of each row's observed values, with its gaps integrated out.

        A row with nothing observed gets 0. A row's answer does not depend on the other rows.
        """

    def log_joint(self, values: FloatArray, log_pattern_chance: FloatArray) -> FloatArray:
        """The (n, K) log-likelihoods of the observed values and of the gaps lying where they do."""
        return self.log_density(values) + log_pattern_chance

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        """Draw (n, d) complete rows of one class. Only families used for planning need this."""
        raise NotImplementedError(f"{type(self).__name__} cannot draw samples.")


class Family(ABC):
    """An immutable recipe for fitting one density per class."""

    #: Whether `fit` models categorical columns itself. Otherwise it is given the numeric ones alone.
    takes_categories: ClassVar[bool] = False

    @abstractmethod
    def fit(self, training: TrainingSet) -> Densities:
        """Fit every class, using every observed value. The same rows give the same result."""

    def cross_fit(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, FloatArray]:
        """The fit to all rows, and (n, K) log-densities of each row from a fit without its fold."""
        held_out = np.empty((len(folds), training.n_classes))
        for fold in np.unique(folds):
            inside = folds == fold
            held_out[inside] = self.fit(training.rows(~inside)).log_density(training.values[inside])
        return self.fit(training), held_out
