"""The chance of a pattern of gaps, given the observed values and the class."""

from hullbayes.missing.chance import PatternModel
from hullbayes.missing.kernels import KERNELS, check_smoothing

__all__ = ["KERNELS", "PatternModel", "check_smoothing"]
