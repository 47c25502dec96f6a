"""Any family, after a change of the numeric columns' scale."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hullbayes._support.arrays import FloatArray, IntArray
from hullbayes.errors import require
from hullbayes.families.base import Densities, Family
from hullbayes.families.composition import LogRatios, log_ratios
from hullbayes.families.contrasts import Contrasts, contrasts
from hullbayes.families.training import TrainingSet
from hullbayes.families.warp import Warp, normal_scores, shifted_logs
from hullbayes.storable import register, require_shapes

Transform = Warp | LogRatios | Contrasts

#: Each change of scale by name: what it adds to a family's name, and how it is fitted.
SCALES: dict[str, tuple[str, Callable[[TrainingSet], Transform]]] = {
    "logs": ("skewed", shifted_logs),
    "normal scores": ("skewed", normal_scores),
    "log-ratios": ("log-ratio", log_ratios),
    "contrasts": ("oblique", contrasts),
}


def transformed(training: TrainingSet, transform: Transform | None) -> TrainingSet:
    """The rows on their new scale."""
    if transform is None:
        return training
    values = transform(training.values)
    if values.shape == training.values.shape:
        return replace(training, values=values)
    # A transform adds or drops only numeric columns, at the end if there are others.
    n_levels = (training.n_levels + (0,) * values.shape[1])[: values.shape[1]]
    return replace(training, values=values, n_levels=n_levels, column_names=())


@register("transformed-densities")
@dataclass(frozen=True, eq=False)
class TransformedDensities(Densities):
    """Densities of some `columns` after a `transform`. Its Jacobian is the same in every class."""

    n_columns: int
    columns: IntArray
    transform: Transform
    densities: Densities

    relative = True

    def __post_init__(self) -> None:
        require_shapes(self, columns="columns")
        require(
            ((self.columns >= 0) & (self.columns < self.n_columns)).all()
            and self.transform.shape == (len(self.columns), self.densities.shape[1]),
            "The change of scale does not match the columns.",
        )

    @property
    def shape(self) -> tuple[int, int]:
        return self.densities.shape[0], self.n_columns

    def log_density(self, values: FloatArray) -> FloatArray:
        return self.densities.log_density(self.transform(values.take(self.columns, axis=1)))


@register("transformed")
@dataclass(frozen=True)
class Transformed(Family):
    """Another family, fitted after a change of the numeric columns' scale.

    Parameters
    ----------
    family
        The family to fit.
    scale
        "logs" (shifted logarithms), "normal scores", "log-ratios", or "contrasts", which adds ratios and
        discriminant functions to the columns.
    """

    family: Family
    scale: str = "logs"

    def __post_init__(self) -> None:
        require(
            self.scale in SCALES, f"scale must be one of {', '.join(map(repr, SCALES))}, not {self.scale!r}."
        )

    @property
    def name(self) -> str:
        return f"{SCALES[self.scale][0]} {self.family.name}"

    def fit(self, training: TrainingSet) -> Densities:
        columns = np.flatnonzero(training.varies)
        if not columns.size:
            return self.family.fit(training)
        varying = training.columns(columns)
        transform = SCALES[self.scale][1](varying)
        densities = self.family.fit(transformed(varying, transform))
        return TransformedDensities(len(training.n_levels), columns, transform, densities)
