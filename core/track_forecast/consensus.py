"""The equally weighted mean of several forecasts of one storm.

Each forecast is a *path*: the storm's last observed fix, then the forecast fixes after it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..arrays import HOUR, Bools, Floats, Times, compute_hours_between
from ..geo import compute_distance_km, wrap_degrees
from ..tracks.track import Bulletin, Track
from .cases import STEP_H
from .cone import estimate_official_radius70_km

MAX_LEAD_H = 240  # no agency forecasts further; a later time is a typing error
JUMP_HALF_LIFE_H = 24
# An outlier lies beyond three 70% radii, which a circular normal error exceeds once in 50,000 times.
OUTLIER_RADIUS_FACTOR = 3
OUTLIER_THRESHOLD_RANGE_KM = (400, 1000)
_AVERAGED_FIELDS = ("pressure_hpa", "wind_ms", "gale_radius_km")


def average_paths(paths: Sequence[Track]) -> Track:
    """Average `paths` every 6 h to the end of the longest, up to `MAX_LEAD_H`, without 70% radii."""
    origin = paths[0].take(slice(1))
    end = min(max(path.time[-1] for path in paths), origin.time[0] + MAX_LEAD_H * HOUR)
    times = np.append(np.arange(origin.time[0], end, STEP_H * HOUR), end)
    lat, lon = _sample_positions(paths, times)
    sampled = [path.interpolate_fixes(times) for path in paths]
    means = {
        name: _compute_smooth_mean(np.array([getattr(path, name) for path in sampled]))
        for name in _AVERAGED_FIELDS
    }
    return Track.from_arrays(
        origin.storm_id,
        times,
        _compute_smooth_mean(lat),
        _compute_smooth_mean(lon),
        is_forecast=times > times[0],
        **means,
    )


def shift_bulletin_to(time: np.datetime64, bulletin: Bulletin, history: Track) -> Bulletin:
    """Shift an earlier `bulletin` by its position error at `time` against `history`, as agencies do."""
    if not history.time[0] <= bulletin.issue_time < time <= history.time[-1]:
        return bulletin
    track = bulletin.track
    start = history.interpolate_fixes(np.array([bulletin.issue_time]))
    full_path = track if track.time[0] <= time else start.concat_fixes(track)
    expected = full_path.interpolate_fixes(np.array([time]))
    observed = history.interpolate_fixes(np.array([time]))
    lat, lon = track.lat + observed.lat - expected.lat, (track.lon + observed.lon - expected.lon) % 360
    return replace(bulletin, track=replace(track, lat=lat, lon=lon))


def remove_outlier_fixes(paths: Sequence[Track]) -> list[Track]:
    """Remove from each path the fixes that are far from all other forecasts for the same time.

    The threshold is `OUTLIER_RADIUS_FACTOR` typical 70% radii, clipped to `OUTLIER_THRESHOLD_RANGE_KM`.
    """
    return [
        path.take(~_find_outliers(path, [other for other in paths if other is not path])) for path in paths
    ]


def align_path(path: Track, central: Track) -> Track:
    """Resample `path` at the times of `central`. After its end, it holds its last offset from `central`."""
    sampled = path.interpolate_fixes(central.time)
    end = central.interpolate_fixes(np.minimum(path.time[-1:], central.time[-1]))
    has_ended = central.time > path.time[-1]
    return replace(
        sampled,
        lat=np.where(has_ended, central.lat + path.lat[-1] - end.lat, sampled.lat),
        lon=np.where(has_ended, (central.lon + path.lon[-1] - end.lon) % 360, sampled.lon),
        is_forecast=central.is_forecast,
    )


def _sample_positions(paths: Sequence[Track], times: Times) -> tuple[Floats, Floats]:
    """Return latitudes and longitudes (paths, times): NaN after a path's end, and continuous across 360°."""
    lat, lon = np.full((2, len(paths), len(times)), np.nan)
    for row, path in enumerate(paths):
        covered = times <= path.time[-1]
        sampled = path.interpolate_fixes(times[covered])
        lat[row, covered] = sampled.lat
        lon[row, covered] = path.lon[0] + wrap_degrees(sampled.lon - path.lon[0])
    return lat, lon


def _compute_smooth_mean(values: Floats) -> Floats:
    """Average the rows of `values` (forecasts, times), which are NaN where a forecast has no value.

    This is the arithmetic mean while all rows have values. Where a row ends, the mean would jump; an offset
    cancels the jump and decays with a half-life of `JUMP_HALF_LIFE_H`.
    """
    mean: Floats = pd.DataFrame(values).mean().to_numpy(copy=True)
    for step in range(1, len(mean)):
        is_continuing = np.isfinite(values[:, step - 1] + values[:, step])
        if is_continuing.any():
            offset = mean[step - 1] - values[is_continuing, step - 1].mean()
            mean[step] += offset * 0.5 ** (STEP_H / JUMP_HALF_LIFE_H)
    return mean


def _find_outliers(path: Track, others: Sequence[Track]) -> Bools:
    """Flag fixes far from two or more `others`. Against one, a fix must also deviate from its own path."""
    lead_h = compute_hours_between(path.time[0], path.time)
    limit_km = np.clip(
        OUTLIER_RADIUS_FACTOR * estimate_official_radius70_km(lead_h), *OUTLIER_THRESHOLD_RANGE_KM
    )
    distances_km = compute_distance_km(path.lat, path.lon, *_sample_positions(others, path.time))
    other_count = np.isfinite(distances_km).sum(axis=0)
    is_isolated = (other_count > 0) & ~(distances_km <= limit_km).any(axis=0)
    is_outlier = is_isolated & (other_count > 1)
    for index in np.flatnonzero(is_isolated & (other_count == 1)):
        is_outlier[index] = _compute_deviation_km(path, lead_h, int(index)) > limit_km[index]
    # If no two of the other forecasts agree, there is no majority and no fix is rejected.
    return np.asarray(is_outlier & ((other_count == 1) | _has_agreeing_pair(others, path.time, limit_km)))


def _has_agreeing_pair(paths: Sequence[Track], times: Times, limit_km: Floats) -> Bools:
    """Return, for each of `times`, whether any two of `paths` are within `limit_km` of each other."""
    lat, lon = _sample_positions(paths, times)
    first, second = np.triu_indices(len(paths), k=1)
    return np.asarray(
        (compute_distance_km(lat[first], lon[first], lat[second], lon[second]) <= limit_km).any(axis=0)
    )


def _compute_deviation_km(path: Track, lead_h: Floats, index: int) -> float:
    """Return a fix's distance from uniform motion through its neighbours (the last fix: the two before)."""
    if len(path) < 3:
        return 0
    before, after = (index - 1, index + 1) if index < len(path) - 1 else (index - 2, index - 1)
    fraction = (lead_h[index] - lead_h[before]) / (lead_h[after] - lead_h[before])
    lat = path.lat[before] + fraction * (path.lat[after] - path.lat[before])
    lon = path.lon[before] + fraction * wrap_degrees(path.lon[after] - path.lon[before])
    return float(compute_distance_km(path.lat[index], path.lon[index], lat, lon))
