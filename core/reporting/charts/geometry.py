"""Paths and extents, shared by the pydeck maps and the Plotly maps."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...arrays import Floats
from ...geo import unwrap_lon
from ...reservoir.reservoir import Reservoir
from ...tracks.track import Track

EXTENT_MARGIN_DEG = 2.5
MAX_ABSOLUTE_LAT = 80


def to_path(track: Track) -> list[list[float]]:
    """Return the [lon, lat] pairs of `track`, rounded to 0.01°, with continuous longitudes."""
    path: list[list[float]] = np.column_stack([unwrap_lon(track.lon), track.lat]).round(2).tolist()
    return path


def compute_extent(focus: Sequence[Track], reservoir: Reservoir | None = None) -> tuple[Floats, Floats]:
    """Return (west, east) and (south, north) of `focus` and `reservoir`, plus `EXTENT_MARGIN_DEG`."""
    reservoir_points = [] if reservoir is None else [[[reservoir.lon, reservoir.lat]]]
    points = np.concatenate([*map(to_path, focus), *reservoir_points])
    margin_deg = np.array([-EXTENT_MARGIN_DEG, EXTENT_MARGIN_DEG])
    lon, lat = (np.array([axis.min(), axis.max()]) + margin_deg for axis in points.T)
    return lon, lat.clip(-MAX_ABSOLUTE_LAT, MAX_ABSOLUTE_LAT)


def concat_paths(paths: Sequence[Any]) -> Floats:
    """Concatenate `paths` of (x, y) with NaN separators. One Plotly trace renders much faster than many."""
    gap = np.full((1, 2), np.nan)
    return np.concatenate([gap, *(part for path in paths for part in (path, gap))], dtype="float32")[1:]
