"""The tri-plots' features at six-hourly fixes: position, pressure, steering wind and distance to land."""

from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from ...arrays import Floats
from ...enso.groups import StormGroup
from ...errors import InputError
from ...geo import EARTH_RADIUS_KM, compute_offset_km, load_land_rings, to_unit_vectors
from ...tracks.archive import Archive
from ...tracks.intensity import fill_missing_pressure_hpa
from ...tracks.table import build_fix_table

STEERING_COLUMNS = ("u_ms", "v_ms")
MIN_WIND_COVERAGE = 0.8
# The range that is scaled to 0-1. The ranges are fixed, so no episode's plot depends on another.
FEATURE_RANGES = {
    "lon": (100, 200),
    "lat": (0, 50),
    "pressure_hpa": (880, 1020),
    "u_ms": (-20, 30),
    "v_ms": (-20, 30),
    "land_km": (0, 2000),
}
_KM_PER_STEP_TO_MS = 1000 / (6 * 3600)
_SHORE_SPACING_DEG = 0.1


def compute_land_distance_km(lat: Floats, lon: Floats) -> Floats:
    """Return the great-circle distance to the basin's nearest coast, accurate to about 6 km; 0 over land.

    This is the paper's topographic feature. `lat` and `lon` are 1-D, in degrees.
    """
    land, shore = _build_coast_index()
    chord, _ = shore.query(to_unit_vectors(lat, lon))
    distance_km = 2 * EARTH_RADIUS_KM * np.arcsin(chord / 2)
    _, land_indices = shapely.STRtree(shapely.points(lon, lat)).query(land, "contains")
    distance_km[land_indices] = 0
    return np.asarray(distance_km)


@lru_cache(maxsize=4)
def compute_fix_features(archive: Archive) -> pd.DataFrame:
    """Return a row per six-hourly fix, with `storm_id`, `time` and the columns of `FEATURE_RANGES`.

    The storm's own motion, as a centred difference, substitutes for the steering wind.
    """
    tracks = [track.resample_fixes() for track in archive.tracks]
    fixes = build_fix_table(tracks)[["storm_id", "time", "lat", "lon"]]
    storms = fixes.groupby("storm_id", sort=False)[["lat", "lon"]]
    before, after = storms.shift(1), storms.shift(-1)
    previous_step_km = compute_offset_km(before["lat"], before["lon"], fixes["lat"], fixes["lon"])
    next_step_km = compute_offset_km(fixes["lat"], fixes["lon"], after["lat"], after["lon"])
    for name, *steps in zip(STEERING_COLUMNS, previous_step_km, next_step_km, strict=True):
        fixes[name] = pd.DataFrame(np.column_stack(steps)).mean(axis="columns") * _KM_PER_STEP_TO_MS
    return fixes.assign(
        pressure_hpa=np.concatenate([fill_missing_pressure_hpa(track) for track in tracks]),
        land_km=compute_land_distance_km(fixes["lat"].to_numpy(), fixes["lon"].to_numpy()),
    )


def filter_by_wind_coverage(groups: Sequence[StormGroup], fixes: pd.DataFrame) -> list[StormGroup]:
    """Return the `groups` that have a steering wind at 80% or more of their `fixes`."""
    has_wind = fixes[list(STEERING_COLUMNS)].notna().all(axis="columns").to_numpy(dtype=float)
    coverages = [group_values.mean() for group_values in _split_by_group(has_wind, groups, fixes)]
    return [group for group, coverage in zip(groups, coverages, strict=True) if coverage >= MIN_WIND_COVERAGE]


def build_point_sets(
    groups: Sequence[StormGroup], fixes: pd.DataFrame, features: Sequence[str]
) -> list[Floats]:
    """Scale each group's `features` to the unit cube, as (fixes, features). Incomplete fixes are dropped."""
    if not features:
        raise InputError("No feature is selected. Choose at least one, such as longitude.")
    low, high = np.array([FEATURE_RANGES[name] for name in features]).T
    points = np.clip((fixes[list(features)].to_numpy() - low) / (high - low), 0, 1)
    return [
        group_points[np.isfinite(group_points).all(axis=1)]
        for group_points in _split_by_group(points, groups, fixes)
    ]


def _split_by_group(values: Floats, groups: Sequence[StormGroup], fixes: pd.DataFrame) -> list[Floats]:
    rows = fixes.groupby("storm_id", sort=False).indices
    return [values[np.concatenate([rows[track.storm_id] for track in group.tracks])] for group in groups]


@cache
def _build_coast_index() -> tuple[list[shapely.Polygon], KDTree]:
    rings = load_land_rings("basin")
    lon, lat = shapely.get_coordinates(shapely.MultiLineString(rings).segmentize(_SHORE_SPACING_DEG)).T
    shore = KDTree(to_unit_vectors(lat, lon), leafsize=64, balanced_tree=False)
    return [shapely.Polygon(ring) for ring in rings], shore
