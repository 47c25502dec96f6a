"""Random partitions, for classes whose shape no formula follows."""

from hullbayes.families.trees.forest import TreeDensities, Trees

__all__ = ["TreeDensities", "Trees"]
