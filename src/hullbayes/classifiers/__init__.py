"""The classifiers: one way to fit and predict, with presets that choose the families."""

from typing import TYPE_CHECKING

from hullbayes.lazy import lazy_exports

if TYPE_CHECKING:
    from hullbayes.classifiers.base import Classifier
    from hullbayes.classifiers.evaluation import Evaluation, evaluate
    from hullbayes.classifiers.explanation import Explanation
    from hullbayes.classifiers.hull import HullClassifier
    from hullbayes.classifiers.presets import BayesClassifier, GaussianClassifier
    from hullbayes.classifiers.rule import Assessment

__all__ = [
    "Assessment",
    "BayesClassifier",
    "Classifier",
    "Evaluation",
    "Explanation",
    "GaussianClassifier",
    "HullClassifier",
    "evaluate",
]

# A saved rule predicts without scikit-learn, which is slow to import.
__getattr__ = lazy_exports(
    __name__,
    {
        "Assessment": "rule",
        "BayesClassifier": "presets",
        "Classifier": "base",
        "Evaluation": "evaluation",
        "Explanation": "explanation",
        "GaussianClassifier": "presets",
        "HullClassifier": "hull",
        "evaluate": "evaluation",
    },
)
