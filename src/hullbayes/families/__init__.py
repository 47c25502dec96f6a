"""Kinds of class density. A family is an immutable recipe; fitting it returns densities."""

from hullbayes.families.base import Densities, Family
from hullbayes.families.bernoulli import Bernoulli, BernoulliDensities
from hullbayes.families.categorical import Categorical, CategoricalDensities
from hullbayes.families.gamma import Exponential, Gamma, GammaDensities
from hullbayes.families.gaussian import Gaussian, GaussianDensities
from hullbayes.families.hull import SoftHull
from hullbayes.families.location import Location, LocationDensities
from hullbayes.families.mixture import GaussianMixture, MixtureDensities
from hullbayes.families.poisson import Poisson, PoissonDensities
from hullbayes.families.product import ProductDensities, fit_any_columns
from hullbayes.families.rayleigh import Rayleigh, RayleighDensities
from hullbayes.families.student import Student, StudentDensities
from hullbayes.families.training import TrainingSet
from hullbayes.storable import register

#: The families that `BayesClassifier(family=...)` and `hullbayes fit --model` know by name.
NAMED: dict[str, Family] = {
    "gaussian": Gaussian(),
    "student": Student(),
    "hull": SoftHull(),
    "mixture": GaussianMixture(),
    "location": Location(),
    "exponential": Exponential(),
    "gamma": Gamma(),
    "rayleigh": Rayleigh(),
    "poisson": Poisson(),
    "bernoulli": Bernoulli(),
}

__all__ = [
    "NAMED",
    "Bernoulli",
    "BernoulliDensities",
    "Categorical",
    "CategoricalDensities",
    "Densities",
    "Exponential",
    "Family",
    "Gamma",
    "GammaDensities",
    "Gaussian",
    "GaussianDensities",
    "GaussianMixture",
    "Location",
    "LocationDensities",
    "MixtureDensities",
    "Poisson",
    "PoissonDensities",
    "ProductDensities",
    "Rayleigh",
    "RayleighDensities",
    "SoftHull",
    "Student",
    "StudentDensities",
    "TrainingSet",
    "fit_any_columns",
    "register",
]
