"""Classify records with missing values, measure class regions, and plan how many more cases to collect."""

from typing import TYPE_CHECKING

from hullbayes.lazy import lazy_exports

if TYPE_CHECKING:
    from hullbayes.classifiers import BayesClassifier, GaussianClassifier, HullClassifier, evaluate
    from hullbayes.errors import InputError
    from hullbayes.geometry import Hull
    from hullbayes.io import load, save

__all__ = [
    "BayesClassifier",
    "GaussianClassifier",
    "Hull",
    "HullClassifier",
    "InputError",
    "evaluate",
    "load",
    "save",
]

# Names load on first use, so that `hullbayes --help` pays for neither Numba nor scikit-learn.
_HOMES = {
    "BayesClassifier": "classifiers",
    "GaussianClassifier": "classifiers",
    "HullClassifier": "classifiers",
    "evaluate": "classifiers",
    "Hull": "geometry",
    "InputError": "errors",
    "load": "io",
    "save": "io",
}
__getattr__ = lazy_exports(__name__, _HOMES)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
