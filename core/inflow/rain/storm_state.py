"""The rain map's predictors: a storm's hourly state relative to the catchment."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...arrays import DAY, HOUR, Floats, Times, compute_hours_between
from ...geo import compute_offset_km
from ...records.site import Site
from ...tracks.intensity import compute_size_km, estimate_size_km, fill_missing_pressure_hpa, predict_size_km
from ...tracks.track import Track
from ..parameters import (
    CIRCULATION_LAG_H,
    DEFAULT_DEPRESSION_HPA,
    DEFAULT_TYPHOON_HPA,
    DEPTH_DATUM_HPA,
    MAX_DEPTH_HPA,
    MIN_DEPTH_HPA,
    MOTION_HALF_WINDOW_H,
    PRESENCE_CUTOFF_H,
    PRESENCE_DECAY_H,
)


@dataclass(frozen=True, eq=False)
class StormState:
    """A storm's offset from the catchment centre, velocity, depth, size and season.

    The fields broadcast against each other, with hours on the last axis.
    """

    east_km: Floats
    north_km: Floats
    east_kmh: Floats
    north_kmh: Floats
    depth_hpa: Floats
    earlier_depth_hpa: Floats  # `CIRCULATION_LAG_H` earlier
    size_km: Floats  # gale radius on JMA's scale: the larger of the current and lagged values
    day_of_year: Floats
    presence: Floats  # 1 along the track, decaying to 0 beyond its ends

    @property
    def distance_km(self) -> Floats:
        """The distance from the catchment centre to the storm centre."""
        return np.sqrt(self.east_km**2 + self.north_km**2)


def get_default_pressure_hpa(track: Track) -> int:
    """Return the pressure assumed for a track with no intensity data.

    It is that of a depression for an agency's track with no name, and that of a typhoon otherwise.
    """
    return DEFAULT_DEPRESSION_HPA if track.wind_period_min and not track.name else DEFAULT_TYPHOON_HPA


def compute_storm_state(track: Track, times: Times, site: Site) -> StormState:
    """Interpolate `track` to `times` (UTC), relative to `site`. Each field has the shape of `times`.

    Depth is `DEPTH_DATUM_HPA` minus the central pressure, from `MIN_DEPTH_HPA` to `MAX_DEPTH_HPA`. Missing
    pressures and sizes are interpolated or take typical values. Beyond the ends of the track, the storm stays
    at its first or last fix while `presence` decays.
    """
    fixes_h = compute_hours_between(track.time[0], track.time)
    times_h = compute_hours_between(track.time[0], times)
    lagged_h = times_h - CIRCULATION_LAG_H
    outside_track_h = abs(times_h - times_h.clip(0, fixes_h[-1]))

    pressure_hpa = _fill_pressure_hpa(track, fixes_h)
    depth_hpa = np.clip(DEPTH_DATUM_HPA - pressure_hpa, MIN_DEPTH_HPA, MAX_DEPTH_HPA)
    size_km = _fill_size_km(track, fixes_h, pressure_hpa)
    east_km, north_km = _interpolate_position_km(track, times, site)
    east_kmh, north_kmh = _compute_velocity_kmh(track, times, site)
    return StormState(
        east_km=east_km,
        north_km=north_km,
        east_kmh=east_kmh,
        north_kmh=north_kmh,
        depth_hpa=np.interp(times_h, fixes_h, depth_hpa),
        earlier_depth_hpa=np.interp(lagged_h, fixes_h, depth_hpa),
        size_km=np.maximum(np.interp(times_h, fixes_h, size_km), np.interp(lagged_h, fixes_h, size_km)),
        day_of_year=(times - times.astype("datetime64[Y]")) / DAY,
        presence=np.exp(-outside_track_h / PRESENCE_DECAY_H) * (outside_track_h <= PRESENCE_CUTOFF_H),
    )


def stack_states(states: Sequence[StormState]) -> StormState:
    """Stack `states`, whose fields are all (hours,), into one whose fields are (storms, hours)."""
    return StormState(*np.array([list(vars(state).values()) for state in states]).swapaxes(0, 1))


def broadcast_state_to_grid(state: StormState, lat: Floats, lon: Floats, site: Site) -> StormState:
    """Return one hour's `state` positioned at every point of the `lat` × `lon` grid, for plotting the map."""
    east_km, north_km = np.broadcast_arrays(*compute_offset_km(site.lat, site.lon, lat[:, None], lon))
    return replace(state, east_km=east_km, north_km=north_km)


def _interpolate_position_km(track: Track, times: Times, site: Site) -> Floats:
    """Return the east and north offsets of the storm from `site` at `times`, as (2, hours)."""
    fixes = track.interpolate_fixes(times)
    return np.array(compute_offset_km(site.lat, site.lon, fixes.lat, fixes.lon))


def _compute_velocity_kmh(track: Track, times: Times, site: Site) -> Floats:
    """Return the east and north velocity as (2, hours), by differences over ±`MOTION_HALF_WINDOW_H`.

    The window is truncated at the ends of `track`.
    """
    times_h = compute_hours_between(track.time[0], times)
    duration_h = compute_hours_between(track.time[0], track.time[-1])
    start_h = np.clip(times_h - MOTION_HALF_WINDOW_H, 0, duration_h)
    end_h = np.clip(times_h + MOTION_HALF_WINDOW_H, 0, duration_h)
    start_km = _interpolate_position_km(track, times - MOTION_HALF_WINDOW_H * HOUR, site)
    end_km = _interpolate_position_km(track, times + MOTION_HALF_WINDOW_H * HOUR, site)
    return np.asarray((end_km - start_km) / np.maximum(end_h - start_h, 1))


def _fill_pressure_hpa(track: Track, fixes_h: Floats) -> Floats:
    """Return a pressure for each fix: reported, estimated from wind, interpolated, or else the default."""
    pressure_hpa = fill_missing_pressure_hpa(track)
    is_valid = np.isfinite(pressure_hpa)
    if not is_valid.any():
        return np.full(len(track), float(get_default_pressure_hpa(track)))
    return np.interp(fixes_h, fixes_h[is_valid], pressure_hpa[is_valid])


def _fill_size_km(track: Track, fixes_h: Floats, pressure_hpa: Floats) -> Floats:
    """Return a gale radius for each fix: the typical size until the first report, then interpolated.

    The last report persists over the remaining observed fixes, and is forecast from there.
    """
    reported_km = compute_size_km(track)
    valid_indices = np.flatnonzero(np.isfinite(reported_km))
    if not len(valid_indices):
        return estimate_size_km(pressure_hpa)
    filled_km = np.interp(fixes_h, fixes_h[valid_indices], reported_km[valid_indices])
    filled_km[: valid_indices[0]] = estimate_size_km(pressure_hpa[: valid_indices[0]])
    forecast_start_h = max(
        fixes_h[valid_indices[-1]], float(compute_hours_between(track.time[0], track.last_observed_time))
    )
    is_future = fixes_h > forecast_start_h
    filled_km[is_future] = predict_size_km(
        reported_km[valid_indices[-1]], fixes_h[is_future] - forecast_start_h
    )
    return filled_km
