"""Sizes and overlaps of groups: home ranges, niches and trait spaces."""

from hullbayes.ranges.geography import Projection
from hullbayes.ranges.growth import Growth
from hullbayes.ranges.measure import measure_ranges
from hullbayes.ranges.region import Distance, Overlap, Size
from hullbayes.ranges.results import Ranges
from hullbayes.ranges.sufficiency import Sufficiency

__all__ = ["Distance", "Growth", "Overlap", "Projection", "Ranges", "Size", "Sufficiency", "measure_ranges"]
