"""Geometry on a spherical Earth, and coastlines. Degrees north, degrees east and km; arguments broadcast."""

import json
from functools import cache
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Floats
from .paths import ASSETS

EARTH_RADIUS_KM = 6371.0
KM_PER_DEGREE = EARTH_RADIUS_KM * np.pi / 180
MAX_LAT = 89  # Positions are clipped to this latitude, because longitude is undefined at a pole.

CoastDetail = Literal["basin", "taiwan"]
_TAIWAN_COAST_CENTRE = (25, 121)


def compute_distance_km(lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike) -> Floats:
    """Return the great-circle distance in km between two points, by the haversine formula.

    d = 2 R asin(sqrt(sin²(Δlat / 2) + cos(lat1) cos(lat2) sin²(Δlon / 2))), with R = `EARTH_RADIUS_KM`
    """
    lat1_rad, lat2_rad = np.radians(lat1), np.radians(lat2)
    lon_difference_rad = np.radians(np.subtract(lon2, lon1))
    haversine = (
        np.sin((lat2_rad - lat1_rad) / 2) ** 2
        + np.cos(lat1_rad) * np.cos(lat2_rad) * np.sin(lon_difference_rad / 2) ** 2
    )
    return np.asarray(2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(np.minimum(haversine, 1))))


def wrap_degrees(angle: ArrayLike) -> Floats:
    """Wrap `angle` to [-180, 180)."""
    return np.asarray(np.add(angle, 180.0) % 360 - 180)


def unwrap_lon(lon: ArrayLike) -> Floats:
    """Remove the jumps between 360 and 0 from the longitudes along a path."""
    return np.asarray(np.unwrap(np.asarray(lon, dtype=float), period=360))


def compute_offset_km(
    lat1: ArrayLike, lon1: ArrayLike, lat2: ArrayLike, lon2: ArrayLike
) -> tuple[Floats, Floats]:
    """Return the (east, north) offset in km from point 1 to point 2. The inverse of `apply_offset_km`.

    This is an equirectangular approximation at the points' mean latitude.
    """
    scale = np.cos(np.radians(np.add(lat1, lat2) / 2))
    east_km = wrap_degrees(np.subtract(lon2, lon1)) * KM_PER_DEGREE * scale
    return east_km, np.asarray(np.subtract(lat2, lat1) * KM_PER_DEGREE)


def apply_offset_km(
    lat: ArrayLike, lon: ArrayLike, east_km: ArrayLike, north_km: ArrayLike
) -> tuple[Floats, Floats]:
    """Return (lat, lon) after moving `east_km` and `north_km`. Latitude is clipped to ±89; lon is 0-360."""
    new_lat = np.clip(np.add(lat, np.divide(north_km, KM_PER_DEGREE)), -MAX_LAT, MAX_LAT)
    scale = np.cos(np.radians(np.add(lat, new_lat) / 2))
    return new_lat, np.add(lon, np.divide(east_km, KM_PER_DEGREE * scale)) % 360


def to_unit_vectors(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """Return Earth-centred (cos lat cos lon, cos lat sin lon, sin lat) along a new last axis."""
    lat_rad, lon_rad = np.radians(lat), np.radians(lon)
    return np.stack(
        [np.cos(lat_rad) * np.cos(lon_rad), np.cos(lat_rad) * np.sin(lon_rad), np.sin(lat_rad)], axis=-1
    )


def to_cartesian_km(lat: ArrayLike, lon: ArrayLike) -> Floats:
    """Return Earth-centred x, y and z in km along a new last axis, continuous across the date line."""
    return EARTH_RADIUS_KM * to_unit_vectors(lat, lon)


def select_coast_detail(lat: float, lon: float) -> CoastDetail:
    """Return the finest coastline that covers a map of about 12° centred on `lat`, `lon`."""
    centre_lat, centre_lon = _TAIWAN_COAST_CENTRE
    return "taiwan" if max(abs(lat - centre_lat), abs(lon - centre_lon)) <= 1 else "basin"


@cache
def load_land_rings(detail: CoastDetail) -> list[Floats]:
    """Load Natural Earth's coastlines as closed rings of (lon, lat).

    `detail` "basin" covers 70-270 E, 20 S-68 N, and "taiwan" covers 114-128 E, 18-32 N.
    """
    return [np.array(ring) for ring in json.loads((ASSETS / "coast.json").read_bytes())[detail]]
