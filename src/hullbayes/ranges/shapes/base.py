"""What every shape of region can do, and how a method fits and compares such shapes."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.phrases import counted
from hullbayes._support.progress import with_progress
from hullbayes.geometry.frame import fit_frame
from hullbayes.ranges.group import Group
from hullbayes.ranges.projection import EARTH_KILOMETRES, Projection

#: The ends of a 95% interval.
TAILS = np.array([0.025, 0.975])
NO_COMPLETE_ROW = "every row has a gap"
_FLAT_SHAPES = {0: "are all the same point", 1: "lie on a line", 2: "lie in a plane"}


class Shape(ABC):
    """A region in its group's own coordinates. A flat one has a `reason` in place of a size."""

    projection: Projection | None
    rows_kept: int
    rank: int
    reason: str | None = None

    @property
    @abstractmethod
    def size(self) -> tuple[float, float, float]:
        """The volume, the standard error of its computation, and its logarithm."""

    @property
    def figures(self) -> tuple[Any, ...]:
        """The fields that this shape adds to a `Size`."""
        return ()

    @property
    @abstractmethod
    def box(self) -> FloatArray:
        """The (2, d) corners of a box outside which the shape shares nothing with another."""

    @abstractmethod
    def contains(self, points: FloatArray) -> BoolArray:
        """Whether each of the (m, d) complete rows is inside."""

    @abstractmethod
    def outline(self, columns: Sequence[int]) -> list[FloatArray]:
        """In two columns, rings with the inside to their left. In one, pairs of ends."""

    @abstractmethod
    def count_outside(self, points: FloatArray) -> int:
        """How many of the rows that made the shape would lie outside it, had each been left out."""

    @abstractmethod
    def compare(self, other: Any) -> tuple[float, ...]:
        """The volume shared with a coarser shape, its standard error, and any indices of overlap."""

    def carry(self, points: FloatArray, onto: Projection | None) -> FloatArray:
        """Points of this shape's map on another. Without maps, they stay as they are."""
        return self.projection.carry(points, onto) if self.projection and onto else points

    @property
    def coarseness(self) -> float:
        """Of two shapes, the finer one is the better at measuring what they share."""
        return self.size[2]


@dataclass(frozen=True)
class Shapeless:
    """Why a group has no region."""

    reason: str
    rank: int | None = None
    rows_kept: int = 0

    @classmethod
    def of(cls, points: FloatArray) -> "Shapeless":
        """For complete rows that are flat, or that are none."""
        if not len(points):
            return cls(NO_COMPLETE_ROW)
        rank = fit_frame(points).rank
        return cls(why_flat(rank, points.shape[1], len(points)), rank)


class Method(ABC):
    """A recipe for regions of one shape."""

    name: ClassVar[str]
    noun: ClassVar[str]
    size_record: ClassVar[Any]
    overlap_record: ClassVar[Any]
    #: How many fields the overlap record adds.
    n_indices: ClassVar[int] = 0
    #: How many subsamples a point of a growth curve is worth.
    most_repeats: ClassVar[int] = 50

    @abstractmethod
    def usual_percent(self, dimension: int) -> float:
        """The percentage that is measured unless the user asks for another."""

    @abstractmethod
    def fit(self, group: Group, percents: Sequence[float]) -> Sequence[Shape | Shapeless]:
        """The group's region at each percentage."""

    def volumes(
        self, group: Group, percent: float, order: IntArray, counts: Sequence[int]
    ) -> Iterator[float]:
        """The sizes from the first so many rows in this order, with 0 for none."""
        for count in counts:
            (shape,) = self.fit(group.take(order[:count]), [percent])
            yield shape.size[0] if isinstance(shape, Shape) and not shape.reason else 0.0

    def compare_all(self, shapes: Sequence[Any]) -> FloatArray:
        """The (figures, k, k) comparisons of solid shapes. The diagonal is left to the caller."""
        figures = np.zeros((2 + self.n_indices, len(shapes), len(shapes)))
        for a, b in with_progress(np.argwhere(np.triu(may_touch(shapes), 1)).tolist(), "Measuring overlaps"):
            fine, coarse = sorted([shapes[a], shapes[b]], key=lambda shape: shape.coarseness)
            found = fine.compare(coarse)
            figures[: len(found), a, b] = figures[: len(found), b, a] = found
        return figures


def may_touch(shapes: Sequence[Any]) -> BoolArray:
    """The (k, k) pairs that are not plainly apart."""
    lows, highs = np.array([shape.box for shape in shapes]).transpose(1, 0, 2)
    if shapes[0].projection is None:
        reaches = np.array([(low <= highs).all(axis=1) for low in lows])
        return reaches & reaches.T
    chords = np.hypot(*np.maximum(-lows, highs).T[:2]) / EARTH_KILOMETRES
    # These leave room for the Earth's flattening, and for rounding.
    radii = 2.01 * np.arcsin(np.minimum(chords / 2, 1)) + 1e-7
    centres = np.vstack([shape.projection.to_sphere(np.zeros((1, 2))) for shape in shapes])
    return np.arccos((centres @ centres.T).clip(-1, 1)) <= radii + radii[:, None]


def why_flat(rank: int, dimension: int, n_rows: int) -> str:
    """Why so many complete rows of this rank have no size."""
    size = {1: "a length", 2: "an area", 3: "a volume"}.get(dimension, f"{dimension} columns")
    if n_rows <= dimension:
        return f"{counted(n_rows, 'row is', 'rows are')} too few for {size}; it takes {dimension + 1}"
    return f"its {n_rows:,} rows {_FLAT_SHAPES.get(rank, f'span only {rank} of the {dimension} dimensions')}"
