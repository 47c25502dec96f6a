"""Convex hulls in any dimension: membership, distance, gauge, volume, sampling and overlap."""

from hullbayes.geometry.hull import Facets, Hull
from hullbayes.geometry.pairs import Overlap, hausdorff, overlap, pairwise_hausdorff, pairwise_overlaps

__all__ = ["Facets", "Hull", "Overlap", "hausdorff", "overlap", "pairwise_hausdorff", "pairwise_overlaps"]
