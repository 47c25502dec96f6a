"""Equal-area maps of the Earth, and the way from one to another."""

from dataclasses import dataclass
from types import ModuleType
from typing import Any, Self

import numpy as np

from hullbayes._support.arrays import FloatArray
from hullbayes._support.lazy import cached_property
from hullbayes.errors import InputError, setting

# WGS 84, and the radius of the sphere with the same area.
_EQUATORIAL_KILOMETRES, _ECCENTRICITY, EARTH_KILOMETRES = 6378.137, 0.08181919084262149, 6371.007180918474
# The projection tears the globe open at the point opposite its centre.
_FARTHEST_COSINE = np.cos(np.radians(160))


@dataclass(frozen=True)
class Projection:
    """Lambert's azimuthal equal-area projection of the WGS 84 ellipsoid, in kilometres from a centre."""

    longitude: float
    latitude: float

    @classmethod
    def centred_on(cls, degrees: FloatArray, resultant: FloatArray | None = None) -> Self:
        """The projection for (n, 2) longitudes and latitudes, on whichever side of 180 degrees they lie.

        Where these are only the outermost positions, `resultant` is the sum of the directions of all.
        """
        directions = directions_of(degrees)
        centre = directions.sum(axis=0) if resultant is None else resultant
        if (directions @ centre).min(initial=1) <= _FARTHEST_COSINE * np.linalg.norm(centre):
            centre, worst_cosine = least_remote_centre(directions)
            if worst_cosine < _FARTHEST_COSINE:
                raise InputError(
                    "One group's positions cover the whole globe, so no map can hold its range. "
                    "Measure each part of the world separately."
                )
        return cls.facing(centre)

    @classmethod
    def among(cls, directions: FloatArray) -> Self:
        """The projection that best shows several places, given as (k, 3) directions, however far apart."""
        centre = directions.sum(axis=0)
        return cls.facing(centre if (directions @ centre).min() > 0 else least_remote_centre(directions)[0])

    @classmethod
    def facing(cls, direction: FloatArray) -> Self:
        """The projection whose centre lies in this direction from the Earth's."""
        x, y, z = direction
        longitude, latitude = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))]).tolist()
        return cls(round(longitude, 4), round(latitude, 4))

    @property
    def definition(self) -> str:
        """The PROJ string, which any GIS accepts."""
        return f"+proj=laea +lon_0={self.longitude} +lat_0={self.latitude} +datum=WGS84 +units=km"

    def forward(self, degrees: FloatArray) -> FloatArray:
        """(n, 2) kilometres east and north of the centre.

        A gap stays a gap, and its row's other value is measured along the line through the centre.

        Parameters
        ----------
        degrees
            The (n, 2) longitudes and latitudes.

        Returns
        -------
        FloatArray
            The points on the map.
        """
        gaps = np.isnan(degrees)
        kilometres = np.column_stack(
            self._transform(*np.where(gaps, [self.longitude, self.latitude], degrees).T)
        )
        kilometres[gaps] = np.nan
        return kilometres

    def inverse(self, kilometres: FloatArray) -> FloatArray:
        """(n, 2) longitudes and latitudes.

        Parameters
        ----------
        kilometres
            The (n, 2) points on the map, east and north of its centre.

        Returns
        -------
        FloatArray
            The points in degrees.
        """
        return np.column_stack(self._transform(*kilometres.T, inverse=True))

    def carry(self, points: FloatArray, onto: "Projection") -> FloatArray:
        """The (n, d) points on another map. Columns after the first two are left as they are."""
        if onto == self:
            return points
        gaps = np.isnan(points)
        carried = np.where(gaps, 0, points)
        carried[:, :2] = onto.from_sphere(self.to_sphere(carried[:, :2]))
        carried[gaps] = np.nan
        return carried

    def to_sphere(self, kilometres: FloatArray) -> FloatArray:
        """(n, 3) unit vectors on the sphere of equal area, through which all these maps are related.

        That route needs no trigonometry, so it is many times faster than one through degrees.
        """
        axes, scales = self._frame
        east, north = (kilometres / scales).T
        chord_squared = np.minimum(east**2 + north**2, 4)
        shortening = np.sqrt(1 - chord_squared / 4)
        return np.column_stack([east * shortening, north * shortening, 1 - chord_squared / 2]) @ axes

    def from_sphere(self, directions: FloatArray) -> FloatArray:
        """The inverse of `to_sphere`."""
        axes, scales = self._frame
        east, north, up = axes @ directions.T
        lengthening = np.sqrt(2 / np.maximum(1 + up, np.finfo(float).eps))
        return np.column_stack([east * lengthening * scales[0], north * lengthening * scales[1]])

    @property
    def centre(self) -> str:
        """The centre, as it is written on a map."""
        north_south, east_west = "NS"[self.latitude < 0], "EW"[self.longitude < 0]
        return f"{abs(self.latitude):.2f}°{north_south} {abs(self.longitude):.2f}°{east_west}"

    def __str__(self) -> str:
        return f"a Lambert azimuthal equal-area projection centred on {self.centre}"

    @cached_property
    def _transform(self) -> Any:
        return load_pyproj().Proj(self.definition)

    @cached_property
    def _frame(self) -> tuple[FloatArray, FloatArray]:
        """The unit vectors east, north and up at the centre, and each axis's kilometres to a radian."""
        longitude, latitude = np.radians([self.longitude, self.latitude])
        authalic = np.arcsin(np.clip(_zone_area(np.sin(latitude)) / _zone_area(1.0), -1, 1))
        parallel = (
            _EQUATORIAL_KILOMETRES * np.cos(latitude) / np.sqrt(1 - (_ECCENTRICITY * np.sin(latitude)) ** 2)
        )
        stretch = parallel / (EARTH_KILOMETRES * np.cos(authalic)) if abs(self.latitude) < 89.99 else 1.0
        east, up = directions_of(np.degrees([[longitude + np.pi / 2, 0], [longitude, authalic]]))
        return np.array([east, np.cross(up, east), up]), EARTH_KILOMETRES * np.array([stretch, 1 / stretch])


def _zone_area(sine: float) -> float:
    """In proportion to the ellipsoid's area between the equator and the latitude with this sine."""
    return sine / (1 - (_ECCENTRICITY * sine) ** 2) + np.arctanh(_ECCENTRICITY * sine) / _ECCENTRICITY


def directions_of(degrees: FloatArray) -> FloatArray:
    """The unit vectors of the complete rows among (n, 2) longitudes and latitudes."""
    longitude, latitude = np.radians(degrees.compress(~np.isnan(degrees[:, 0] + degrees[:, 1]), axis=0).T)
    parallel = np.cos(latitude)
    return np.column_stack([parallel * np.cos(longitude), parallel * np.sin(longitude), np.sin(latitude)])


def least_remote_centre(directions: FloatArray) -> tuple[FloatArray, float]:
    """The grid point from which the farthest direction is nearest, and the cosine of that angle."""
    candidates = directions_of(np.mgrid[-180:180:5.0, -90:91:5.0].reshape(2, -1).T)
    coarse = np.unique(directions.round(2), axis=0)
    worst_cosines = np.array([(coarse @ candidate).min() for candidate in candidates])
    return candidates[worst_cosines.argmax()], float(worst_cosines.max())


def load_pyproj() -> ModuleType:
    """The optional dependency."""
    try:
        import pyproj
    except ImportError as error:
        raise InputError(
            "True areas from longitude and latitude need pyproj: pip install pyproj. "
            f"If the columns are not degrees, pass {setting('lonlat', False)}."
        ) from error
    return pyproj
