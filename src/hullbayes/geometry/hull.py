"""The convex hull of a set of points."""

import os
import threading
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hullbayes._support.arrays import BoolArray, FloatArray, IntArray
from hullbayes._support.compiled import kernel_input, map_chunks
from hullbayes._support.lazy import cached_property
from hullbayes._support.seeds import private_rng
from hullbayes.data.patterns import PatternCache, group_by_pattern
from hullbayes.errors import InputError
from hullbayes.geometry import volume
from hullbayes.geometry.body import MESHED_RANK, Body
from hullbayes.geometry.checks import (
    as_centre,
    as_column_indices,
    as_points,
    as_queries,
    column_names,
    require_count,
    require_same_order,
)
from hullbayes.geometry.gauge import Gauge
from hullbayes.geometry.star import star_of_body
from hullbayes.geometry.vertices import find_body


class Facets(NamedTuple):
    """Unit normals, (f, d), and offsets, (f,): x is inside when `normals @ x <= offsets`."""

    normals: FloatArray
    offsets: FloatArray


class Hull:
    """The convex hull of n >= 1 points in d >= 1 columns, of any rank. Immutable and picklable.

    Queries are (m, d) arrays or frames. A NaN in a query asks about the hull's shadow on that row's
    observed columns; a row with nothing observed is inside.

    Parameters
    ----------
    points : (n, d) array-like without gaps
    centre : (d,) array-like, optional
        The point about which `gauge` is measured, strictly inside. By default the mean of the vertices.

    Examples
    --------
    >>> square = Hull([[0, 0], [2, 0], [0, 2], [2, 2], [1, 1]])
    >>> square.rank, square.volume, square.vertex_indices.tolist()
    (2, 4.0, [0, 1, 2, 3])
    >>> square.contains([[1, 2], [5, 6], [np.nan, 1]]).tolist()
    [True, False, True]
    >>> square.distance([[1, 2], [5, 6], [np.nan, 3]]).tolist()
    [0.0, 5.0, 1.0]
    """

    _body: Body
    _rows: IntArray
    _names: tuple[str, ...] = ()

    def __init__(self, points: ArrayLike, centre: ArrayLike | None = None) -> None:
        rows, body = find_body(as_points(points))
        self.__dict__.update(_body=body, _rows=rows, _names=column_names(points))
        if centre is not None:
            self.__dict__["_centre"] = as_centre(centre, self.dimension)
            self._check_centre()

    @classmethod
    def merge(cls, hulls: Iterable["Hull"]) -> "Hull":
        """The hull of the union.

        Parameters
        ----------
        hulls
            The parts, in the same columns.

        Returns
        -------
        Hull
            Its `vertex_indices` count through the parts' vertices in turn.
        """
        parts = require_alike(hulls)
        merged = cls(np.concatenate([hull.vertices for hull in parts]))
        merged.__dict__["_names"] = parts[0]._names
        return merged

    @property
    def dimension(self) -> int:
        """The number of columns, d."""
        return self._body.points.shape[1]

    @property
    def rank(self) -> int:
        """The dimension of the affine span: 0 for a point, 1 for a segment, and at most d."""
        return self._body.rank

    @property
    def vertices(self) -> FloatArray:
        """The (v, d) extreme points, in the order of the input."""
        return _read_only(self._body.points)

    @property
    def vertex_indices(self) -> IntArray:
        """The vertices' rows in the input, ascending. Of equal rows, one is listed."""
        return _read_only(self._rows)

    @property
    def centre(self) -> FloatArray:
        """The (d,) point about which `gauge` is measured."""
        return _read_only(self._centre)

    def contains(self, queries: ArrayLike) -> BoolArray:
        """Whether each row is inside. The boundary is inside.

        Parameters
        ----------
        queries
            The (m, d) rows, with NaN for gaps.

        Returns
        -------
        ndarray
            The (m,) booleans.
        """
        return self._answer(queries, Hull._contains, True)

    def distance(self, queries: ArrayLike) -> FloatArray:
        """Each row's Euclidean distance from the hull in the data's units.

        Parameters
        ----------
        queries
            The (m, d) rows, with NaN for gaps.

        Returns
        -------
        ndarray
            The (m,) distances, which are 0 inside.
        """
        return self._answer(queries, Hull._distance, 0.0)

    def project(self, queries: ArrayLike) -> FloatArray:
        """The nearest point of the hull to each row.

        Parameters
        ----------
        queries
            The (m, d) rows, with NaN for gaps.

        Returns
        -------
        ndarray
            The (m, d) points. Gaps stay NaN.
        """
        table, observed = as_queries(queries, self.dimension, self._names)
        if observed is None:
            return self._project(table)
        nearest = table.copy()
        for mask, rows in group_by_pattern(observed):
            if mask.any():
                nearest[np.ix_(rows, mask)] = self._shadow(mask)._project(_cells(table, rows, mask))
        return nearest

    def gauge(self, queries: ArrayLike) -> FloatArray:
        """By how much the hull must be scaled about `centre` to reach each row.

        Parameters
        ----------
        queries
            The (m, d) rows, with NaN for gaps.

        Returns
        -------
        ndarray
            The (m,) factors: 0 at the centre, 1 on the boundary and infinite off the span, in any units.
        """
        return self._answer(queries, Hull._gauge, 0.0)

    @cached_property
    def volume(self) -> float:
        """Length, area or volume within the affine span; 1 for a point. See `log_volume_se`."""
        if self._body.polygon:
            return self._body.polygon.area
        with np.errstate(over="ignore"):
            return float(np.exp(self.log_volume))

    @property
    def log_volume(self) -> float:
        """The natural logarithm of `volume`, which stays finite where the volume overflows."""
        return self._log_volume_in_turn()[0]

    @property
    def log_volume_se(self) -> float:
        """The standard error of `log_volume`, and so the volume's relative error; 0 when exact."""
        return self._log_volume_in_turn()[1]

    def estimate_log_volume(self, se: float = 0.1) -> tuple[float, float]:
        """The log-volume and its standard error, doing only the work needed to bring that near `se`.

        Up to rank 5 this is the exact `log_volume`. Beyond, it never looks for facets.

        Parameters
        ----------
        se
            The standard error to aim for, which is the volume's relative error.

        Returns
        -------
        tuple of float
            The log-volume, and the standard error that was reached.
        """
        if not se > 0:
            raise InputError(f"The standard error to aim for must be positive, not {se}.")
        is_cheap = self.rank <= MESHED_RANK or self._body.is_simplex
        if is_cheap and (exact := self._body.exact_log_volume()) is not None:
            return exact, 0.0
        generator = private_rng(0)
        return volume.estimate_log_volume(star_of_body(self._body, generator), se, generator)

    def sample(self, n: int, random_state: int | np.random.Generator | None = 0) -> FloatArray:
        """Uniform draws from the hull, (n, d): exact where the volume is, and otherwise by Markov chains.

        Parameters
        ----------
        n
            The number of draws.
        random_state
            A seed or a generator.

        Returns
        -------
        ndarray
            One row for each draw.
        """
        require_count(n)
        body, generator = self._body, np.random.default_rng(random_state)
        draws = body.draw_exactly(n, generator)
        return volume.draw(star_of_body(body, generator), n, generator) if draws is None else draws

    def shadow(self, columns: ArrayLike) -> "Hull":
        """The hull of some of the columns.

        Parameters
        ----------
        columns
            Their positions, or a mask.

        Returns
        -------
        Hull
            It inherits the centre.
        """
        indices = as_column_indices(columns, self.dimension)
        if len(indices) > MESHED_RANK or (np.diff(indices) < 0).any():
            return self._cast_shadow(indices)
        return self._shadow(np.bincount(indices, minlength=self.dimension) > 0)

    def outline(self) -> FloatArray:
        """The (v, 2) vertices of a hull in two columns, counter-clockwise; the first is not repeated."""
        body = self._body
        if self.dimension != 2:
            raise InputError(
                f"An outline needs a hull in 2 columns, and this one has {self.dimension}. "
                "Choose two with hull.shadow([i, j]).outline()."
            )
        if body.polygon:
            return body.points.take(body.polygon.ring, 0)
        if self.rank < 2:
            return body.points.copy()
        turn = np.linalg.slogdet(body.frame.to_local).sign
        return body.points[np.argsort(turn * np.arctan2(body.local[:, 1], body.local[:, 0]))]

    @cached_property
    def facets(self) -> Facets | None:
        """The bounding planes, each once; None if the hull is flat or has too many."""
        body = self._body
        if self.rank < self.dimension or body.mesh is None:
            return None
        normals = body.mesh.distinct_normals() @ body.frame.to_local.T
        lengths = np.hypot.reduce(np.abs(normals), axis=1)
        normals /= lengths[:, None]
        return Facets(_read_only(normals), _read_only(1 / lengths + normals @ body.frame.origin))

    def __repr__(self) -> str:
        return f"<Hull of rank {self.rank} in {self.dimension} columns with {len(self._rows)} vertices>"

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A Hull cannot be changed, so {name!r} cannot be set. Build a new one.")

    def __getstate__(self) -> dict[str, Any]:
        kept = self.__dict__.keys() & {"_rows", "_names", "_centre", "_log_volume"}
        return {name: self.__dict__[name] for name in sorted(kept)} | {"vertices": self._body.points}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__dict__["_body"] = Body(kernel_input(self.__dict__.pop("vertices")))
        if "_centre" in state:  # Arrays may arrive read-only, as they do in joblib's workers.
            self.__dict__["_centre"] = kernel_input(state["_centre"])

    @cached_property
    def _centre(self) -> FloatArray:
        return self._body.frame.origin

    @cached_property
    def _centred_gauge(self) -> Gauge:
        return Gauge(self._body, self._centre)

    @cached_property
    def _shadows(self) -> PatternCache["Hull"]:
        return PatternCache(min(max(16, (1 << 21) // self._body.points.size), 256))

    @cached_property
    def _log_volume(self) -> tuple[float, float]:
        exact = self._body.exact_log_volume()
        return (exact, 0.0) if exact is not None else self.estimate_log_volume(volume.usual_se(self.rank))

    def _log_volume_in_turn(self) -> tuple[float, float]:
        """It can take seconds, so threads wait for the first. A fork must not inherit a lock that is held."""
        with self.__dict__.setdefault(f"_lock_{os.getpid()}", threading.Lock()):
            return self._log_volume

    def _check_centre(self) -> None:
        frame, centre = self._body.frame, self._centre
        # The mean of many rows can round further from the span than any one of them.
        on_span = not frame.is_flat or frame.on_span(centre[None], 1e-9 * np.abs(centre))[0]
        if not on_span or (self.rank > 0 and not self._centred_gauge.depth > 1e-12):
            raise InputError(
                f"The centre {centre.tolist()} is not strictly inside the hull. "
                "Use the mean of the points, or leave the centre out."
            )

    def _shadow(self, mask: BoolArray) -> "Hull":
        return self if mask.all() else self._shadows.get(mask, self._shadow_for_queries)

    def _shadow_for_queries(self, mask: BoolArray) -> "Hull":
        if mask.sum() <= MESHED_RANK:
            return self._cast_shadow(mask)
        # Among many columns most patterns serve a row or two, which would not repay finding the vertices.
        shadow = Hull.__new__(Hull)
        shadow.__setstate__({"vertices": self._body.points[:, mask], "_centre": self._centre[mask]})
        return shadow

    def _cast_shadow(self, columns: IntArray | BoolArray) -> "Hull":
        shadow = Hull(self._body.points[:, columns])
        shadow.__dict__.update(_centre=self._centre[columns], _rows=self._rows[shadow._rows])
        return shadow

    def _answer(
        self, queries: ArrayLike, ask: Callable[["Hull", FloatArray], NDArray[Any]], if_unobserved: float
    ) -> NDArray[Any]:
        table, observed = as_queries(queries, self.dimension, self._names)
        if observed is None:
            return ask(self, table)
        answers = np.full(len(table), if_unobserved)
        for mask, rows in group_by_pattern(observed):
            if mask.any():
                answers[rows] = ask(self._shadow(mask), _cells(table, rows, mask))
        return answers

    def _contains(self, table: FloatArray) -> BoolArray:
        return _in_chunks(self._body.contains, table, self._body.chunk_rows)

    def _distance(self, table: FloatArray) -> FloatArray:
        return _in_chunks(lambda rows: self._body.project(rows)[0], table, self._body.projection_chunk_rows)

    def _project(self, table: FloatArray) -> FloatArray:
        return _in_chunks(lambda rows: self._body.project(rows)[1], table, self._body.projection_chunk_rows)

    def _gauge(self, table: FloatArray) -> FloatArray:
        def gauge(rows: FloatArray) -> FloatArray:
            gauges = self._centred_gauge(rows) if self.rank else np.zeros(len(rows))
            return np.where(frame.on_span(rows), gauges, np.inf) if frame.is_flat else gauges

        frame = self._body.frame
        return _in_chunks(gauge, table, self._body.chunk_rows)


def require_alike(hulls: Iterable[Hull]) -> list[Hull]:
    """The hulls as a list, once it is clear that there are some and that their columns agree."""
    hulls = list(hulls)
    if not hulls:
        raise InputError("No hulls were given. Give at least one.")
    for hull in hulls:
        if not isinstance(hull, Hull):
            raise InputError(f"Expected a Hull, not {type(hull).__name__}. Build one with Hull(points).")
        if hull.dimension != hulls[0].dimension:
            raise InputError(
                f"One hull has {hulls[0].dimension} columns and another {hull.dimension}. "
                "Compare their shadows on the columns that they share."
            )
        require_same_order(hulls[0]._names, hull._names)
    return hulls


def _in_chunks(
    work: Callable[[FloatArray], NDArray[Any]], table: FloatArray, chunk_rows: int
) -> NDArray[Any]:
    if len(table) <= chunk_rows:
        return work(kernel_input(table))
    return np.concatenate(map_chunks(lambda rows: work(kernel_input(table[rows])), len(table), chunk_rows))


def _cells(table: FloatArray, rows: IntArray, mask: BoolArray) -> FloatArray:
    return table.take(rows, 0).compress(mask, 1)


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
