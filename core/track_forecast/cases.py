"""Forecast cases: the data available at an issue time, and the storm's subsequent track."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from ..arrays import DAYS_PER_YEAR, Bools, Floats, Ints, Times, compute_hours_between
from ..errors import InputError
from ..geo import compute_distance_km, compute_offset_km, unwrap_lon, wrap_degrees
from ..tracks.intensity import AMBIENT_HPA, fill_missing_pressure_hpa
from ..tracks.track import Track

STEP_H = 6
PAST_STEPS = 8
LEAD_H = STEP_H * np.arange(1, 21)
# About 120 km/h. A faster step is an input error, and is clipped so that it is not extrapolated.
MAX_STEP_KM = 700.0
# A tropical storm or stronger: by CMA's grade, or by wind where there is no grade.
_MIN_STORM_GRADE, _MAX_STORM_GRADE, _STORM_WIND_MS = 2, 6, 17.2


@dataclass(frozen=True, eq=False)
class Prediction:
    """Predicted values, each (cases, leads) from the first lead. Pressure and radius may be all NaN."""

    lat: Floats
    lon: Floats
    pressure_hpa: Floats
    radius70_km: Floats

    @classmethod
    def from_positions(cls, lat: Floats, lon: Floats) -> Self:
        """Build a prediction with no pressure or radius."""
        return cls(lat, lon, np.full_like(lat, np.nan), np.full_like(lat, np.nan))

    @property
    def lead_count(self) -> int:
        """The number of predicted leads."""
        return int(self.lat.shape[1])

    def truncate_leads(self, lead_count: int) -> Self:
        """Return the first `lead_count` leads."""
        return type(self)(*(getattr(self, field.name)[:, :lead_count] for field in fields(self)))

    @classmethod
    def mean(cls, predictions: Sequence[Self]) -> Self:
        """Average nearby `predictions`, also across the prime meridian."""
        lat, lon, pressure, radius = (
            np.array([getattr(prediction, field.name) for prediction in predictions]) for field in fields(cls)
        )
        mean_lon = (lon[0] + wrap_degrees(lon - lon[0]).mean(axis=0)) % 360
        return cls(lat.mean(axis=0), mean_lon, pressure.mean(axis=0), radius.mean(axis=0))


@dataclass(frozen=True, eq=False)
class ForecastCases:
    """A row per issue time. Models read only `time` and the `past_` fields, which hold no later data.

    Past arrays are (cases, PAST_STEPS + 1), end at the issue time, and are NaN before the first fix. Future
    arrays are (cases, leads); positions are NaN after the last fix. `is_tropical` marks the leads that the
    protocol scores: a tropical storm or stronger at both the issue and the valid time. `storm_index` numbers
    the tracks from 0.
    """

    storm_index: Ints
    time: Times
    past_lat: Floats
    past_lon: Floats
    past_hpa: Floats
    future_lat: Floats
    future_lon: Floats
    future_hpa: Floats
    is_tropical: Bools

    def __len__(self) -> int:
        return len(self.time)

    def take(self, rows: Bools | Ints | slice) -> Self:
        """Return the cases at `rows`: a mask, indices or a slice."""
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def lat(self) -> Floats:
        """The latitude at the issue time, as (cases, 1)."""
        return self.past_lat[:, -1:]

    @property
    def lon(self) -> Floats:
        """The longitude at the issue time, as (cases, 1)."""
        return self.past_lon[:, -1:]

    @property
    def history_h(self) -> Ints:
        """The hours of history of each case, as a multiple of `STEP_H`, up to 48."""
        return np.asarray(STEP_H * np.isfinite(self.past_lat[:, :-1]).sum(axis=1))

    @property
    def hemisphere(self) -> Floats:
        """A column of 1 for north and -1 for south. Models mirror a southern storm into the north."""
        return np.where(self.lat < 0, -1.0, 1.0)

    @property
    def season_angle(self) -> Floats:
        """The time of year in radians, from midwinter."""
        years = compute_hours_between(self.time.astype("datetime64[Y]"), self.time) / (DAYS_PER_YEAR * 24)
        return np.asarray(2 * np.pi * years + np.pi * (self.lat[:, 0] < 0))

    def compute_past_steps_km(self) -> tuple[Floats, Floats]:
        """Return the east and north movement (cases, PAST_STEPS), with each step clipped to `MAX_STEP_KM`."""
        lat, lon = self.past_lat, self.past_lon
        east, north = compute_offset_km(lat[:, :-1], lon[:, :-1], lat[:, 1:], lon[:, 1:])
        clip_factor = MAX_STEP_KM / np.maximum(np.hypot(east, north), MAX_STEP_KM)
        return east * clip_factor, north * clip_factor

    def compute_future_offsets_km(self) -> tuple[Floats, Floats]:
        """Return the east and north offsets (cases, leads) of future positions from the issue position."""
        return compute_offset_km(self.lat, self.lon, self.future_lat, self.future_lon)

    def compute_error_km(self, prediction: Prediction) -> Floats:
        """Return the great-circle error (cases, leads) of `prediction`; NaN after the track's end."""
        leads = slice(prediction.lead_count)
        return compute_distance_km(
            prediction.lat, prediction.lon, self.future_lat[:, leads], self.future_lon[:, leads]
        )

    def compute_error_degrees(self, prediction: Prediction) -> tuple[Floats, Floats]:
        """Return the signed latitude and longitude errors (predicted minus observed), each (cases, leads)."""
        leads = slice(prediction.lead_count)
        lon_error = wrap_degrees(prediction.lon - self.future_lon[:, leads])
        return prediction.lat - self.future_lat[:, leads], lon_error


def build_latest_case(history: Track) -> ForecastCases:
    """Build the single case issued at the last fix. Raises `InputError` if `history` has only one fix."""
    if len(history) < 2:
        raise InputError(
            "{storm} has only one fix by the issue time, which shows no movement. "
            "Choose a later time, or add an earlier fix.",
            storm=history.label,
        )
    return build_cases([history], [np.array([len(history) - 1])])


def build_cases(tracks: Sequence[Track], fix_indices: Iterable[Ints] | None = None) -> ForecastCases:
    """Build the cases issued at each track's `fix_indices`, by default at every fix except the first."""
    fix_indices = fix_indices or [np.arange(1, len(track)) for track in tracks]
    rows = [
        (
            np.full(len(issue_indices), storm_index),
            track.time[issue_indices],
            *_interpolate_past(track, issue_indices),
            *_interpolate_future(track, issue_indices),
        )
        for storm_index, (track, issue_indices) in enumerate(zip(tracks, fix_indices, strict=True))
    ]
    return ForecastCases(*(np.concatenate(column) for column in zip(*rows, strict=True)))


def _interpolate_past(track: Track, issue_indices: Ints) -> tuple[Floats, Floats, Floats]:
    """Return the latitude, longitude and pressure (hPa) up to each issue time: (cases, PAST_STEPS + 1)."""
    hours = compute_hours_between(track.time[0], track.time)
    target_h = hours[issue_indices, None] + STEP_H * np.arange(-PAST_STEPS, 1)
    lat, lon = (np.interp(target_h, hours, axis, left=np.nan) for axis in (track.lat, unwrap_lon(track.lon)))
    # With less than one step of history, extrapolate the movement so far back to a full step.
    is_short = hours[issue_indices] < STEP_H
    for past, first in ((lat, track.lat[0]), (lon, track.lon[0])):
        past[is_short, -2] = (
            past[is_short, -1] + (first - past[is_short, -1]) * STEP_H / hours[issue_indices][is_short]
        )
    # Forward-fill missing pressures: interpolating across the gap would use a later fix.
    pressure = fill_missing_pressure_hpa(track)
    last_valid_index = np.maximum.accumulate(np.where(np.isnan(pressure), 0, np.arange(len(track))))
    return lat, lon, np.interp(target_h, hours, pressure[last_valid_index], left=np.nan)


def _interpolate_future(track: Track, issue_indices: Ints) -> tuple[Floats, Floats, Floats, Bools]:
    """Return the latitude, longitude, pressure (hPa) and `is_tropical` at each lead: (cases, leads)."""
    hours = compute_hours_between(track.time[0], track.time)
    target_h = hours[issue_indices, None] + LEAD_H
    lat, lon = (np.interp(target_h, hours, axis, right=np.nan) for axis in (track.lat, unwrap_lon(track.lon)))
    # Pressure is ambient after a storm ends; otherwise long leads would have survivorship bias.
    pressure = np.interp(target_h, hours, fill_missing_pressure_hpa(track), right=AMBIENT_HPA)
    has_storm_grade = (track.grade >= _MIN_STORM_GRADE) & (track.grade <= _MAX_STORM_GRADE)
    is_tropical = np.where(np.isnan(track.grade), track.wind_ms >= _STORM_WIND_MS, has_storm_grade)
    is_tropical_at_lead = np.interp(target_h, hours, is_tropical, right=0) == 1
    return lat, lon, pressure, is_tropical[issue_indices, None] & is_tropical_at_lead
