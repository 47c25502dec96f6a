"""Scenarios: the population that a study will sample, its priors and costs, and the rule that it will fit."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from hullbayes._support.arrays import FloatArray, finite_numbers
from hullbayes._support.lazy import cached_property
from hullbayes.decision import Costs, Priors, resolve_priors
from hullbayes.errors import InputError, require, suggestion
from hullbayes.planning.curves.analytic.expansion import Expansion
from hullbayes.planning.curves.study import Study
from hullbayes.planning.learners import (
    ClassifierLearner,
    FamilyLearner,
    GaussianLearner,
    PlugInLearner,
    TotalsLearner,
)
from hullbayes.planning.parameters import (
    MAX_COLUMNS,
    Classes,
    as_covariances,
    checked_classes,
    is_share,
    per_class,
    require_choice,
)
from hullbayes.planning.populations.base import FamilyPopulation, Patterns, Population
from hullbayes.planning.populations.discrete import BernoulliPopulation, PoissonPopulation
from hullbayes.planning.populations.gamma import GammaPopulation
from hullbayes.planning.populations.gaussian import GaussianPopulation
from hullbayes.planning.populations.location import LocationPopulation

if TYPE_CHECKING:
    from hullbayes.families import Densities, Family
    from hullbayes.planning.populations.pilot import Pilot

Gaps = Mapping[Any, float]


@dataclass(frozen=True, eq=False, repr=False)
class Scenario:
    """True class densities, priors and costs, and the family that a study will fit. Use a constructor.

    All constructors take `priors` and `costs` as the classifiers do. The classes are 0, 1, ... unless
    `classes` names them, or the priors name them all in order. The fitted rule is told the priors, unless
    `estimate_priors` makes it take them from the labels that the study saw. Parameters have one entry
    per class, or one row per class for several independent columns.

    >>> scenario = Scenario.gaussian([[0, 0], [2, 0]], [np.eye(2)] * 2, priors=[0.5, 0.5])
    >>> round(scenario.bayes_risk, 4)
    0.1587
    """

    population: Population
    learner: PlugInLearner
    classes: tuple[Any, ...]
    #: The names of the measurements, where a pilot gave them.
    columns: tuple[str, ...] = ()
    pilot: "Pilot | None" = None

    def __repr__(self) -> str:
        return (
            f"<Scenario: classes {list(self.classes)}, {self.population.n_columns} columns, "
            f"priors {self.priors.round(4).tolist()}, Bayes risk {self.bayes_risk:.4g}>"
        )

    @property
    def priors(self) -> FloatArray:
        """The classes' shares of the population."""
        return self.population.priors.copy()

    @property
    def costs(self) -> FloatArray:
        """[i, j] is the cost of calling a true class i class j."""
        return self.population.costs.copy()

    @property
    def bayes_risk(self) -> float:
        """The expected cost of the best possible rule: by default, its error rate."""
        return self.population.bayes_risk

    @property
    def expansion(self) -> Expansion:
        """The coefficients of the first-order regret."""
        return self._study.expansion

    @cached_property
    def _study(self) -> Study:
        return Study(self.population, self.learner)

    def study_of(self, classifier: Any) -> Study:
        if classifier is None:
            return self._study
        learner = ClassifierLearner(classifier, self.classes, estimate_priors=self.learner.estimate_priors)
        return Study(self.population, learner)

    @classmethod
    def gaussian(
        cls,
        means: ArrayLike,
        covariances: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        estimate: str = "pooled",
        *,
        divisor: str = "unbiased",
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Normal classes.

        Parameters
        ----------
        means, covariances
            Arrays (K, d) and (K, d, d), or one (d, d) matrix for all classes.
        estimate
            The means and a "pooled" covariance (LDA), "separate" ones (QDA), or the "means" alone.
        divisor
            "unbiased" or "ml", as in `GaussianClassifier`.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        require_choice("estimate", estimate, ("pooled", "separate", "means"))
        require_choice("divisor", divisor, ("unbiased", "ml"))
        centres = per_class(means, "means")
        matrices = as_covariances(covariances, *centres.shape)
        spreads = np.sqrt(np.diag(matrices.mean(axis=0)))
        unit_free = (centres - centres[0]) / spreads, matrices / np.outer(spreads, spreads)
        names, decision = checked_classes(priors, costs, classes, *unit_free)
        population = GaussianPopulation(means=centres, covariances=matrices, **decision)
        return cls(population, GaussianLearner(estimate, divisor, estimate_priors=estimate_priors), names)

    @classmethod
    def from_auc(
        cls,
        auc: float,
        n_columns: int,
        priors: Priors = None,
        costs: Costs = None,
        estimate: str = "pooled",
        **settings: Any,
    ) -> "Scenario":
        """Two normal classes with one covariance, whose best score has this area under the ROC curve.

        Parameters
        ----------
        auc
            Above 0.5 and below 1. The classes are then sqrt(2) times its normal quantile apart.
        n_columns
            The number of measurements that the study will fit.
        priors, costs, estimate, **settings
            As in `Scenario.gaussian`.

        Returns
        -------
        Scenario

        Examples
        --------
        >>> round(Scenario.from_auc(0.9214, n_columns=5).bayes_risk, 3)
        0.159
        """
        require(is_share(auc) and auc > 0.5, f"An AUC must lie above 0.5 and below 1, but it is {auc!r}.")
        require(
            n_columns in range(1, MAX_COLUMNS + 1),
            f"A plan takes from 1 to {MAX_COLUMNS} columns, not {n_columns!r}.",
        )
        means = np.outer([np.sqrt(2) * ndtri(auc), 0], np.arange(n_columns) == 0)
        return cls.gaussian(means, np.eye(int(n_columns)), priors, costs, estimate, **settings)

    @classmethod
    def from_pilot(
        cls,
        X: Any,
        y: Any,
        priors: Priors = None,
        costs: Costs = None,
        estimate: str = "pooled",
        *,
        divisor: str = "unbiased",
        estimate_priors: bool = False,
    ) -> "Scenario":
        """Normal classes estimated from labelled rows, less the pilot's optimism. The rows count as in hand.

        Parameters
        ----------
        X, y
            The pilot. Text columns and nearly empty ones are left out, and copies of a row count once.
            Later cases are taken to have the same gaps.
        priors
            By default the pilot is taken to be a random sample, which a case-control study is not.
        costs, estimate, divisor, estimate_priors
            As in `Scenario.gaussian`, except that `estimate` cannot be "means".

        Returns
        -------
        Scenario
        """
        from hullbayes.planning.populations.pilot import Pilot

        require_choice("estimate", estimate, ("pooled", "separate"))
        pilot, names, columns = Pilot.fit(X, y, estimate, gave_priors=priors is not None)
        shares = resolve_priors(priors, names, pilot.labelled)
        means, covariances = pilot.moments(0.5)
        scenario = cls.gaussian(
            means,
            covariances,
            shares,
            costs,
            estimate,
            divisor=divisor,
            estimate_priors=estimate_priors,
            classes=names,
        )
        return cls(replace(scenario.population, gaps=pilot.gaps), scenario.learner, names, columns, pilot)

    @classmethod
    def exponential(
        cls,
        rates: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Exponential classes.

        Parameters
        ----------
        rates
            The true rates.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        return cls.gamma(1, rates, priors, costs, "rates", estimate_priors=estimate_priors, classes=classes)

    @classmethod
    def gamma(
        cls,
        shapes: ArrayLike,
        rates: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        estimate: str = "both",
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Gamma classes.

        Parameters
        ----------
        shapes, rates
            The true parameters. One shape may serve for all classes.
        estimate
            "both" parameters, or the "rates" given one known shape.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        from hullbayes.families import Exponential, Gamma, GammaDensities

        require_choice("estimate", estimate, ("both", "rates"))
        all_rates = per_class(rates, "rates")
        all_shapes = per_class(np.full(all_rates.shape, shapes) if np.isscalar(shapes) else shapes, "shapes")
        truth = GammaDensities(all_shapes, all_rates)
        names, decision = checked_classes(priors, costs, classes, np.log(all_shapes), np.log(all_rates))
        learner = FamilyLearner(Gamma(), estimate_priors=estimate_priors)
        if estimate == "rates":
            shape = float(all_shapes[0, 0])
            require(all_shapes == shape, "estimate='rates' needs one shape for all. Use estimate='both'.")
            learner = TotalsLearner(
                Exponential() if shape == 1 else Gamma(shape), estimate_priors=estimate_priors
            )
        return cls(
            GammaPopulation(truth=truth, shapes=all_shapes, rates=all_rates, **decision), learner, names
        )

    @classmethod
    def rayleigh(
        cls,
        scales: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Rayleigh classes.

        Parameters
        ----------
        scales
            The true scales.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        from hullbayes.families import Rayleigh, RayleighDensities

        truth = RayleighDensities(per_class(scales, "scales"))
        squared = cls.exponential(
            0.5 / truth.scales**2, priors, costs, estimate_priors=estimate_priors, classes=classes
        )
        assert isinstance(squared.population, GammaPopulation)
        learner = TotalsLearner(Rayleigh(), estimate_priors=estimate_priors)
        return cls(replace(squared.population, truth=truth), learner, squared.classes)

    @classmethod
    def poisson(
        cls,
        means: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Poisson counts.

        Parameters
        ----------
        means
            The true means.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        from hullbayes.families import Poisson, PoissonDensities

        truth = PoissonDensities(per_class(means, "means"))
        require(
            truth.means <= 1e6, "Poisson means above a million are normal in effect. Use Scenario.gaussian."
        )
        names, decision = checked_classes(priors, costs, classes, np.log(truth.means))
        learner = TotalsLearner(Poisson(), estimate_priors=estimate_priors)
        return cls(PoissonPopulation(truth=truth, means=truth.means, **decision), learner, names)

    @classmethod
    def bernoulli(
        cls,
        chances: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Columns of 0 and 1.

        Parameters
        ----------
        chances
            The true chances of a 1.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        from hullbayes.families import Bernoulli, BernoulliDensities

        truth = BernoulliDensities(per_class(chances, "chances"))
        names, decision = checked_classes(priors, costs, classes, truth.probabilities)
        learner = TotalsLearner(Bernoulli(), estimate_priors=estimate_priors)
        return cls(BernoulliPopulation(truth=truth, means=truth.probabilities, **decision), learner, names)

    @classmethod
    def location(
        cls,
        chances: ArrayLike,
        means: ArrayLike,
        covariance: ArrayLike,
        priors: Priors,
        costs: Costs = None,
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """The location model. A row holds its cell's number and then d normal measurements.

        Parameters
        ----------
        chances, means, covariance
            The cells' chances (K, cells) and means (K, cells, d), and one covariance (d, d).
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        from hullbayes.families import Location, LocationDensities

        cells, centres = per_class(chances, "chances"), np.atleast_3d(finite_numbers(means, "means"))
        require(np.abs(cells.sum(axis=1) - 1) < 0.0011, "Each class's cell chances must sum to 1.")
        matrix = as_covariances(covariance, 1, centres.shape[-1])[0]
        n_levels = (cells.shape[1],) + (0,) * len(matrix)
        truth = LocationDensities(n_levels, cells / cells.sum(axis=1, keepdims=True), centres, matrix)
        unit_free = (centres - centres[0]) / np.sqrt(np.diag(matrix))
        names, decision = checked_classes(priors, costs, classes, cells, unit_free)
        learner = FamilyLearner(Location(), cells.size + len(n_levels), estimate_priors=estimate_priors)
        return cls(LocationPopulation(truth=truth, **decision), learner, names)

    @classmethod
    def from_family(
        cls,
        family: "Family",
        densities: "Densities",
        priors: Priors,
        costs: Costs = None,
        *,
        estimate_priors: bool = False,
        classes: Classes = None,
    ) -> "Scenario":
        """Classes of any shape that can be sampled.

        Parameters
        ----------
        family
            What the study fits.
        densities
            The truth, with a `sample` method.
        priors, costs, estimate_priors, classes
            As described for `Scenario`.

        Returns
        -------
        Scenario
        """
        from hullbayes.families import Densities, Family

        require(
            isinstance(family, Family) and isinstance(densities, Densities),
            "from_family takes a hullbayes.families.Family and then the true Densities.",
        )
        rng = np.random.default_rng(0)
        try:
            rows = np.concatenate([densities.sample(label, 256, rng) for label in range(densities.shape[0])])
        except NotImplementedError as error:
            raise InputError(f"{error} Give it a `sample` method to plan with it.") from None
        log_densities = densities.log_density(rows).T.clip(-1e9)
        names, decision = checked_classes(priors, costs, classes, log_densities)
        learner = FamilyLearner(family, estimate_priors=estimate_priors)
        return cls(FamilyPopulation(truth=densities, **decision), learner, names)

    def with_gaps(self, training: Gaps, in_use: Gaps | None = None) -> "Scenario":
        """The scenario with columns missing completely at random; the best rule then has the same gaps.

        Parameters
        ----------
        training
            The share of training rows that lack a column or a tuple of columns, by position or name, as in
            `{1: 0.3, (1, 2): 0.1}`. The other rows are complete.
        in_use
            The same for the rows to be classified. By default, as in training.

        Returns
        -------
        Scenario
        """
        shares = self._pattern_shares(training), self._pattern_shares(training if in_use is None else in_use)
        patterns = sorted({pattern for given in shares for pattern, share in given.items() if share > 0})
        observed = np.array([~np.isin(np.arange(self.population.n_columns), missing) for missing in patterns])
        gaps = Patterns(observed, *(np.array([given.get(key, 0.0) for key in patterns]) for given in shares))
        fits_covariance = isinstance(self.learner, GaussianLearner) and not self.learner.knows_covariances
        gaps.require_overlap(self.columns, pairs=fits_covariance)
        return replace(self, population=replace(self.population, gaps=None if observed.all() else gaps))

    def _pattern_shares(self, gaps: Gaps) -> dict[tuple[int, ...], float]:
        positions: dict[Any, int] = {position: position for position in range(self.population.n_columns)}
        positions |= {name: position for position, name in enumerate(self.columns)}
        shares: dict[tuple[int, ...], float] = {}
        for key, share in gaps.items():
            missing = key if isinstance(key, tuple) else (key,)
            if unknown := [column for column in missing if column not in positions]:
                raise InputError(f"There is no column {unknown[0]!r}. {suggestion(unknown[0], positions)}")
            pattern = tuple(sorted({positions[column] for column in missing}))
            shares[pattern] = shares.get(pattern, 0.0) + float(finite_numbers(share, "shares of gaps"))
        total = sum(shares.values())
        require(
            min(shares.values(), default=0) >= 0 and total <= 1 + 1e-9,
            f"The shares of gaps must be at least 0 and sum to at most 1, but got {dict(gaps)}.",
        )
        shares[()] = shares.get((), 0.0) + max(round(1 - total, 12), 0)
        return shares
