"""The blend: a weighted sum of several families' log-densities, with weights learnt on held-out rows."""

from hullbayes.classifiers.blend.fitting import fit_blend
from hullbayes.classifiers.blend.scorer import BlendScorer

__all__ = ["BlendScorer", "fit_blend"]
