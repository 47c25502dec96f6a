"""Choosing one class's bodies, edges and shares by the likelihood of held-out rows."""

from dataclasses import dataclass

import numpy as np

from hullbayes.arrays import BoolArray, FloatArray, IntArray
from hullbayes.families.hull.bodies import Body, Rows
from hullbayes.families.hull.densities import BodyMixture
from hullbayes.families.hull.edge import Edge
from hullbayes.families.hull.shapes import Cloud, Shape, most_rows, shapes_for, without_wild_rows

#: A body with a smaller share than this is not worth its time at prediction.
LEAST_SHARE = 0.06
#: How far, in log-likelihood per row, a body may trail the bell and still be cross-validated.
LARGEST_LAG = 0.15


@dataclass(frozen=True, eq=False)
class _Candidate:
    """A body around all of the class's rows, and its edge; then the same without each fold."""

    body: Body
    edge: Edge
    fold_bodies: list[Body]


class HeldOutBodies:
    """The rival bodies of the class whose rows of `values` are the `members`.

    `bell` is the held-out log-density of every row under this class's bell.
    """

    def __init__(self, values: FloatArray, members: BoolArray, folds: IntArray, bell: FloatArray) -> None:
        self._values, self._bell = values, bell
        self._folds = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
        n_columns = values.shape[1]
        self._judges = np.flatnonzero(members & ~np.isnan(values).all(axis=1))
        complete = self._judges[~np.isnan(values[self._judges]).any(axis=1)]
        if len(complete) > most_rows(n_columns):
            complete = np.random.default_rng(0).choice(complete, most_rows(n_columns), replace=False)
        self._candidates: list[_Candidate] = []
        if not shapes_for(len(complete), n_columns):
            return
        self._complete = complete[without_wild_rows(values[complete])]
        self._fold_of_complete = np.unique(folds, return_inverse=True)[1][self._complete]
        self._rows = values[self._complete]
        self._cloud = Cloud(self._rows)
        self._fold_clouds = [Cloud(self._rows[self._fold_of_complete != f]) for f in range(len(self._folds))]
        candidates = map(self._candidate, shapes_for(*self._rows.shape))
        self._candidates = [candidate for candidate in candidates if candidate is not None]

    def mix(self) -> tuple[BodyMixture, FloatArray]:
        """The class's mixture, and every row's held-out log-density under it."""
        if not self._candidates:
            return BodyMixture((), (), np.empty(0)), self._bell
        held_out = np.empty((len(self._candidates), len(self._values)))
        for fold, members in enumerate(self._folds):
            rows = Rows.of(self._values[members])
            for log_density, candidate in zip(held_out, self._candidates, strict=True):
                log_density[members] = candidate.fold_bodies[fold].log_density(rows, candidate.edge)
        ratios = np.exp(np.clip(held_out[:, self._judges] - self._bell[self._judges], -50, 50))
        kept = np.flatnonzero(_likeliest_shares(ratios) >= LEAST_SHARE)
        chosen = [self._candidates[place] for place in kept]
        mixture = BodyMixture(
            tuple(candidate.body for candidate in chosen),
            tuple(candidate.edge for candidate in chosen),
            _likeliest_shares(ratios[kept]),
        )
        return mixture, mixture.combine(self._bell, held_out[kept])

    def _candidate(self, shape: Shape) -> _Candidate | None:
        """The body of this shape, unless the rows are flat or plainly do not have that shape."""
        body = self._cloud.body(shape)
        if body is None or (shape is not Shape.MOMENT_ELLIPSOID and not self._could_fill(body)):
            return None
        fold_bodies, gauges = [], np.empty(len(self._rows))
        for fold, cloud in enumerate(self._fold_clouds):
            # Equal volumes make the gauges of different folds comparable.
            fold_body = cloud.body(shape, body.log_volume)
            if fold_body is None:
                return None
            fold_bodies.append(fold_body)
            gauges[self._fold_of_complete == fold] = fold_body.gauges(
                self._rows[self._fold_of_complete == fold]
            )
        bell = np.exp(np.minimum(self._bell[self._complete] + body.log_volume, 50))
        return _Candidate(body, Edge.fit(gauges, bell, self._rows.shape[1]), fold_bodies)

    def _could_fill(self, body: Body) -> bool:
        """Whether a uniform density on the body rivals the bell, by Akaike's criterion."""
        n_rows, n_columns = self._rows.shape
        log_volume = body.log_volume + n_columns * np.log(body.gauges(self._rows).max())
        return bool(
            -log_volume - body.n_parameters / n_rows > self._bell[self._complete].mean() - LARGEST_LAG
        )


def _likeliest_shares(ratios: FloatArray) -> FloatArray:
    """The bodies' shares by EM, from their (bodies, n) densities relative to the bell's."""
    ratios = np.vstack([ratios, np.ones(ratios.shape[1])])
    shares = np.full(len(ratios), 1 / len(ratios))
    for _ in range(40):
        shares *= ratios @ (1 / (shares @ ratios))
        shares[-1] += 0.3  # A fraction of a row keeps the tails alive.
        shares /= shares.sum()
    return shares[:-1]
