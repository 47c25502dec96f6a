"""Cross-validating our models beside the usual alternatives."""

from hullbayes.classifiers.evaluation.cross_validation import evaluate
from hullbayes.classifiers.evaluation.results import Evaluation

__all__ = ["Evaluation", "evaluate"]
