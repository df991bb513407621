"""The time and distance of a storm's approach to a location."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import DAY, HOUR, Floats, compute_hours_between
from ..geo import compute_distance_km
from ..times import floor_to_hour
from .intensity import (
    AMBIENT_HPA,
    DEPRESSION_CLASS,
    MIN_PRESSURE_DEFICIT_HPA,
    classify_intensity,
    fill_missing_pressure_hpa,
)
from .track import Track

MAX_RAIN_DISTANCE_KM = 1200  # A storm farther away brings no rain.
MAX_ACTIVE_LAT = 40
# Weights for comparing the passes of one storm. These are round figures, not fitted values.
RAIN_SCALE_KM = 300  # The approximate e-folding distance of rain.
PASS_HALF_WIDTH_H = 24  # A pass is the minimum distance within ± this many hours.
PAST_DECAY_H = 12
# Another pass replaces the closest one only if its weight is this many times greater.
MAIN_PASS_WEIGHT_RATIO = 1.5
# A past storm is forecast from this long before its closest approach, but with at least this much history.
DEFAULT_LEAD, MIN_HISTORY = 48 * HOUR, 24 * HOUR


@dataclass(frozen=True)
class Approach:
    """The UTC time and the distance of a storm's approach to a location."""

    time: np.datetime64
    distance_km: float


def resample_track_hourly(track: Track) -> Track:
    """Interpolate `track` to every full hour within its span, or to the next one if it spans none."""
    first_hour = floor_to_hour(track.time[0] + HOUR - np.timedelta64(1, "s"))
    hour_count = max((track.time[-1] - first_hour) // HOUR, 0) + 1
    return track.interpolate_fixes(first_hour + HOUR * np.arange(hour_count))


def find_closest_approach(track: Track, lat: float, lon: float) -> Approach:
    """Return the closest approach of `track` to `lat`, `lon`, to the nearest hour."""
    hourly_track = resample_track_hourly(track)
    distances_km = compute_distance_km(hourly_track.lat, hourly_track.lon, lat, lon)
    return Approach(hourly_track.time[distances_km.argmin()], float(distances_km.min()))


def find_main_approach(track: Track, lat: float, lon: float, now: np.datetime64) -> Approach:
    """Return the closest approach of the dominant pass, for a storm that passes `lat`, `lon` more than once.

    A pass's weight is a proxy for its rain. It is the sum, over the hours within `PASS_HALF_WIDTH_H`, of

    sqrt(pressure deficit) * exp(-distance / RAIN_SCALE_KM) * compute_position_confidence(70% radius)

    Hours more than a day before `now` also decay, with the e-folding time `PAST_DECAY_H`. The closest pass is
    returned unless another outweighs it by `MAIN_PASS_WEIGHT_RATIO`.
    """
    hourly_track = resample_track_hourly(track)
    distances_km = compute_distance_km(hourly_track.lat, hourly_track.lon, lat, lon)
    weights = _compute_rain_weights(hourly_track, distances_km, now)

    def sum_pass_weight(hour: int) -> float:
        return float(weights[max(hour - PASS_HALF_WIDTH_H, 0) : hour + PASS_HALF_WIDTH_H + 1].sum())

    windows = sliding_window_view(
        np.pad(distances_km, PASS_HALF_WIDTH_H, constant_values=np.inf), 2 * PASS_HALF_WIDTH_H + 1
    )
    pass_indices = np.flatnonzero(
        (distances_km == windows.min(axis=1)) & (distances_km < MAX_RAIN_DISTANCE_KM)
    )
    closest_index = int(distances_km.argmin())
    max_weight_index = max(pass_indices.tolist(), key=sum_pass_weight, default=closest_index)
    is_dominant = sum_pass_weight(max_weight_index) > MAIN_PASS_WEIGHT_RATIO * sum_pass_weight(closest_index)
    main_index = max_weight_index if is_dominant else closest_index
    return Approach(hourly_track.time[main_index], float(distances_km[main_index]))


def compute_position_confidence(radius70_km: Floats) -> Floats:
    """Return the approximate fraction of a forecast position's rain left after averaging over track errors.

    1 / (1 + (radius70_km / RAIN_SCALE_KM)²), which falls from 1 towards 0.
    """
    return np.asarray(1 / (1 + (radius70_km / RAIN_SCALE_KM) ** 2))


def is_approaching(track: Track, lat: float, lon: float) -> bool:
    """Return whether the last fix is the nearest so far, or is in rain range and nearer than the previous."""
    distances_km = compute_distance_km(track.lat[-2:], track.lon[-2:], lat, lon)
    is_nearest = find_closest_approach(track, lat, lon).time >= track.time[-1] - HOUR
    return bool(is_nearest or distances_km[-1] < min(distances_km[0], MAX_RAIN_DISTANCE_KM))


def is_complete_best_track(track: Track) -> bool:
    """Return whether `track` extends to the fix at which an agency ended the storm."""
    return track.ended_at is not None and bool(track.time[-1] >= track.ended_at)


def has_ended(track: Track) -> bool:
    """Return whether the storm has a complete best track, decayed to a depression, or left the tropics."""
    classes = classify_intensity(track)
    classes = classes[classes > 0]
    has_decayed = len(classes) > 0 and classes[-1] == DEPRESSION_CLASS < classes.max()
    return bool(is_complete_best_track(track) or has_decayed or track.lat[-1] > MAX_ACTIVE_LAT)


def is_live(track: Track, lat: float, lon: float) -> bool:
    """Return whether the passage of `lat`, `lon` is still to be forecast.

    It is if a forecast extends beyond the observed fixes, or the storm is active and approaching.
    """
    if track.is_forecast.any():
        return True
    if is_complete_best_track(track):
        return False
    extends_beyond_track = (
        bulletin.track.time[-1] > track.time[-1]
        for bulletin in track.bulletins
        if bulletin.issue_time >= track.time[-1] - DAY / 2
    )
    return any(extends_beyond_track) or (is_approaching(track, lat, lon) and not has_ended(track))


def select_default_issue_time(track: Track, lat: float, lon: float) -> np.datetime64:
    """Return the time of the fix to forecast from by default.

    For a live storm, this is the last observed fix. Otherwise it is the last fix up to 48 h before the
    closest approach, or up to 24 h after the first fix if that is later.
    """
    if is_live(track, lat, lon):
        return track.last_observed_time
    approach = find_closest_approach(track, lat, lon)
    target_time = max(approach.time - DEFAULT_LEAD, track.time[0] + MIN_HISTORY)
    return np.datetime64(track.time[track.time <= target_time][-1])


def _compute_rain_weights(track: Track, distances_km: Floats, now: np.datetime64) -> Floats:
    """Return each fix's term of the pass weight that `find_main_approach` defines."""
    deficit_hpa = np.fmax(AMBIENT_HPA - fill_missing_pressure_hpa(track), MIN_PRESSURE_DEFICIT_HPA)
    confidence = compute_position_confidence(np.nan_to_num(track.radius70_km))
    past_decay = np.exp(np.minimum(compute_hours_between(now - DAY, track.time), 0) / PAST_DECAY_H)
    return np.asarray(np.sqrt(deficit_hpa) * np.exp(-distances_km / RAIN_SCALE_KM) * confidence * past_decay)
