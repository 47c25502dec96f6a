"""The chance of a pattern of gaps, given the observed values and the class."""

from hullbayes.missing.chance import PatternModel
from hullbayes.missing.kernels import KERNELS, check_smoothing
from hullbayes.missing.regression import choose_bandwidth, kernel_regression

__all__ = [
    "KERNELS",
    "PatternModel",
    "check_smoothing",
    "choose_bandwidth",
    "kernel_regression",
]
