"""Kinds of class density. A family is an immutable recipe; fitting it returns densities."""

from hullbayes.families.base import Densities, Family
from hullbayes.families.bernoulli import Bernoulli, BernoulliDensities
from hullbayes.families.categorical import Categorical, CategoricalDensities
from hullbayes.families.factor import Factor
from hullbayes.families.gamma import Exponential, Gamma, GammaDensities
from hullbayes.families.gaussian import Gaussian, GaussianDensities
from hullbayes.families.hull import SoftHull
from hullbayes.families.kernel import Kernel
from hullbayes.families.location import Location, LocationDensities
from hullbayes.families.logistic import Logistic
from hullbayes.families.mixture import GaussianMixture, MixtureDensities
from hullbayes.families.poisson import Poisson, PoissonDensities
from hullbayes.families.product import ProductDensities, fit_any_columns
from hullbayes.families.rayleigh import Rayleigh, RayleighDensities
from hullbayes.families.student import Student, StudentDensities
from hullbayes.families.training import TrainingSet
from hullbayes.families.transformed import Transformed
from hullbayes.families.trees import Boosting, Trees
from hullbayes.storable import register

#: The families that `BayesClassifier(family=...)` knows by name.
NAMED: dict[str, Family] = {
    "gaussian": Gaussian(),
    "student": Student(),
    "skewed gaussian": Transformed(Gaussian()),
    "skewed student": Transformed(Student()),
    "log-ratio gaussian": Transformed(Gaussian(), "log-ratios"),
    "log-ratio student": Transformed(Student(), "log-ratios"),
    "factor": Factor(),
    "hull": SoftHull(),
    "kernel": Kernel(),
    "mixture": GaussianMixture(),
    "trees": Trees(),
    "oblique trees": Transformed(Trees(sharp=False), "contrasts"),
    "boosting": Boosting(),
    "logistic": Logistic(),
    "categorical": Categorical(),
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
    "Boosting",
    "Categorical",
    "CategoricalDensities",
    "Densities",
    "Exponential",
    "Factor",
    "Family",
    "Gamma",
    "GammaDensities",
    "Gaussian",
    "GaussianDensities",
    "GaussianMixture",
    "Kernel",
    "Location",
    "LocationDensities",
    "Logistic",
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
    "Transformed",
    "Trees",
    "fit_any_columns",
    "register",
]
