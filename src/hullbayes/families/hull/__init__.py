"""Classes that are uniform on a convex body whose edge is known only roughly."""

from hullbayes.families.hull.densities import SoftHullDensities
from hullbayes.families.hull.soft_hull import SoftHull

__all__ = ["SoftHull", "SoftHullDensities"]
