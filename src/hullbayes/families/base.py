"""What every family of class densities provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import ClassVar

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.families.training import TrainingSet

#: Takes (m, d) values and (m,) training rows, and gives (m, K) log-densities. Each row of values, which is
#: its training row with any gaps added, is scored by a fit that did not see that training row.
HeldOut = Callable[[FloatArray, IntArray], FloatArray]


class Densities(ABC):
    """One fitted density per class: an immutable, registered dataclass."""

    #: Whether the densities omit a factor that all classes share, which cancels in Bayes' rule.
    relative: ClassVar[bool] = False

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """The numbers of classes and of columns."""

    @abstractmethod
    def log_density(self, values: FloatArray) -> FloatArray:
        """The log-densities of each row's observed values, with its gaps integrated out.

        Parameters
        ----------
        values
            The (n, d) rows, with NaN for a gap.

        Returns
        -------
        FloatArray
            The (n, K) log-densities. A row with nothing observed gets 0, and no row's answer depends on
            another.
        """

    def log_joint(self, values: FloatArray, pattern_scores: FloatArray) -> FloatArray:
        """The (n, K) log-likelihoods of the observed values and of the gaps lying where they do."""
        return self.log_density(values) + pattern_scores

    def sample(self, label: int, n: int, rng: np.random.Generator) -> FloatArray:
        """Draw complete rows of one class. Only families used for planning need this.

        Parameters
        ----------
        label
            The class's position.
        n
            The number of rows.
        rng
            The source of random numbers.

        Returns
        -------
        FloatArray
            The (n, d) rows.
        """
        raise NotImplementedError(f"{type(self).__name__} cannot draw samples.")


class Family(ABC):
    """An immutable recipe for fitting one density per class."""

    #: Whether `fit` models categorical columns itself. Otherwise it is given the numeric ones alone.
    takes_categories: ClassVar[bool] = False
    #: Whether `fit` is given the numeric columns.
    takes_numbers: ClassVar[bool] = True

    @property
    def name(self) -> str:
        """What reports call this family."""
        return type(self).__name__.lower()

    def name_of(self, densities: Densities) -> str:
        """What reports call one of its fits, which may have turned out simpler than the recipe."""
        return self.name

    @abstractmethod
    def fit(self, training: TrainingSet) -> Densities:
        """Fit every class, using every observed value. The same rows give the same result.

        Parameters
        ----------
        training
            The labelled rows.

        Returns
        -------
        Densities
            One density for each class.
        """

    def hold_out(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, HeldOut]:
        """The fit to all rows, and a way to score each row by a fit without its fold.

        The blend calls this. Override it only if there is a faster way than fitting once for each fold.

        Parameters
        ----------
        training
            The labelled rows.
        folds
            The (n,) fold of each row.

        Returns
        -------
        tuple[Densities, HeldOut]
            The fit, and a function from (m, d) values and their (m,) training rows to (m, K) log-densities.
        """
        fits = {fold: self.fit(training.rows(folds != fold)) for fold in np.unique(folds).tolist()}
        return self.fit(training), by_fold(fits, folds, training.n_classes)

    def cross_fit(self, training: TrainingSet, folds: IntArray) -> tuple[Densities, FloatArray]:
        """The fit to all rows, and (n, K) log-densities of each row from a fit without its fold."""
        densities, held_out = self.hold_out(training, folds)
        return densities, held_out(training.values, np.arange(len(folds)))


def by_fold(fits: Mapping[int, Densities], folds: IntArray, n_classes: int) -> HeldOut:
    """Scores each row by the entry of `fits` that lacks its fold."""

    def held_out(values: FloatArray, rows: IntArray) -> FloatArray:
        log_densities = np.empty((len(rows), n_classes))
        for fold in np.unique(folds[rows]).tolist():
            inside = folds[rows] == fold
            log_densities[inside] = fits[fold].log_density(values[inside])
        return log_densities

    return held_out
