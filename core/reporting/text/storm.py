"""Text for a storm's latest fix and its closest approach."""

import numpy as np

from ...arrays import HOUR, compute_hours_between
from ...geo import compute_distance_km, compute_offset_km
from ...language import Message, join_list_items, tr
from ...times import DisplayZone
from ...tracks.approach import find_closest_approach
from ...tracks.intensity import classify_intensity
from ...tracks.track import Track
from ...workspace.scenario import Scenario
from ...workspace.views import get_visible_forecast, get_visible_history
from ..names import format_bilingual_name

COMPASS_POINTS = (
    Message("north"),
    Message("north-east"),
    Message("east"),
    Message("south-east"),
    Message("south"),
    Message("south-west"),
    Message("west"),
    Message("north-west"),
)
# Indexed by intensity class.
INTENSITY_NAMES = (
    Message("Unknown"),
    Message("Depression"),
    Message("Tropical storm"),
    Message("Severe storm"),
    Message("Typhoon"),
    Message("Intense typhoon"),
)


def format_storm_location(
    history: Track, location_name: str, lat: float, lon: float, time_zone: DisplayZone
) -> str:
    """State the distance and direction of the last fix from `location_name`, which is at (`lat`, `lon`)."""
    last_position = history.lat[-1], history.lon[-1]
    return tr(
        "At {time}, {storm} was {km:,.0f} km {direction} of {location}.",
        time=time_zone.format_time_with_zone(history.time[-1]),
        storm=format_bilingual_name(history),
        km=compute_distance_km(lat, lon, *last_position),
        direction=_compute_compass_point(lat, lon, *last_position),
        location=location_name,
    )


def format_position(lat: float, lon: float) -> str:
    """Format a position, as in "24.6°N 121.3°E". A `lon` above 180 is written as degrees west."""
    return f"{abs(lat):.1f}°{'S' if lat < 0 else 'N'} {min(lon, 360 - lon):.1f}°{'W' if lon > 180 else 'E'}"


def format_fix_details(track: Track, fix_index: int) -> str:
    """List the pressure, wind and gale radius at `fix_index`, omitting missing values."""
    pressure_hpa = track.pressure_hpa[fix_index]
    wind_ms = track.wind_ms[fix_index]
    gale_km = track.gale_radius_km[fix_index]
    parts = [
        f"{value:.0f} {unit}"
        for value, unit in ((pressure_hpa, "hPa"), (wind_ms, "m/s"))
        if np.isfinite(value)
    ]
    if gale_km > 0:
        parts.append(tr("gale radius {km:.0f} km", km=gale_km))
    return join_list_items(parts)


def format_storm_metrics(history: Track) -> dict[str, tuple[str, str]]:
    """Return (value, detail) by label, for the intensity, the gale radius and the motion at the last fix."""
    gale_km = history.gale_radius_km[-1]
    return {
        tr("Strength"): (
            str(INTENSITY_NAMES[classify_intensity(history)[-1]]),
            _format_wind_and_pressure(history),
        ),
        tr("Gale radius"): (
            f"{gale_km:.0f} km" if gale_km > 0 else tr("not given"),
            tr("around {position}", position=format_position(history.lat[-1], history.lon[-1])),
        ),
        tr("Motion"): _format_motion(history),
    }


def format_approach_metric(scenario: Scenario, time_zone: DisplayZone) -> dict[str, tuple[str, str]]:
    """Return (distance, time) of the closest approach to the reservoir, under one label.

    The approach is observed if it is in the past or `scenario` is a replay, and forecast otherwise.
    """
    path = get_visible_history(scenario)
    forecast = get_visible_forecast(scenario)
    if forecast is not None:
        path = path.concat_fixes(forecast.track)
    approach = find_closest_approach(path, scenario.reservoir.lat, scenario.reservoir.lon)
    distance, time = f"{approach.distance_km:,.0f} km", time_zone.format_time(approach.time)
    if scenario.is_replay:
        return {tr("Closest approach"): (distance, time)}
    if approach.time <= path.last_observed_time:
        return {tr("Closest so far"): (distance, time)}
    if approach.time >= path.time[-1] - HOUR:
        return {tr("At the forecast's end"): (distance, tr("{time}, and still coming closer", time=time))}
    radius_time = max(approach.time, path.time[path.is_forecast][0])
    radius_km = path.interpolate_fixes(np.array([radius_time])).radius70_km[0]
    detail = tr("{time}; position ± {km:,.0f} km", time=time, km=radius_km)
    return {tr("Forecast closest approach"): (distance, detail)}


def _format_wind_and_pressure(history: Track) -> str:
    wind_ms, pressure_hpa = history.wind_ms[-1], history.pressure_hpa[-1]
    parts = [f"{pressure_hpa:.0f} hPa"] if np.isfinite(pressure_hpa) else []
    if np.isfinite(wind_ms) and history.wind_period_min:
        parts.append(
            tr("{wind:.0f} m/s ({minutes}-minute mean)", wind=wind_ms, minutes=history.wind_period_min)
        )
    elif np.isfinite(wind_ms):
        parts.append(f"{wind_ms:.0f} m/s")
    return join_list_items(parts) or tr("no wind or pressure given")


def _format_motion(history: Track) -> tuple[str, str]:
    if len(history) < 2:
        return tr("unknown"), tr("needs two fixes")
    endpoints = history.lat[-2], history.lon[-2], history.lat[-1], history.lon[-1]
    speed_kmh = compute_distance_km(*endpoints) / compute_hours_between(history.time[-2], history.time[-1])
    heading = (
        tr("toward the {direction}", direction=_compute_compass_point(*endpoints))
        if speed_kmh
        else tr("stationary")
    )
    return f"{speed_kmh:.0f} km/h", heading


def _compute_compass_point(lat1: float, lon1: float, lat2: float, lon2: float) -> Message:
    bearing_deg = float(np.degrees(np.arctan2(*compute_offset_km(lat1, lon1, lat2, lon2))))
    return COMPASS_POINTS[round(bearing_deg / 45) % len(COMPASS_POINTS)]
