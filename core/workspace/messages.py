"""The messages that report which of a scenario's inputs were used, and why others were not."""

import numpy as np
import pandas as pd

from ..arrays import compute_hours_between
from ..inflow.forecast import InflowForecast
from ..language import INFO, WARNING, Message, Severity
from ..tracks.track import Track
from .gauges import STALE_READING_H, STALE_TRACK_H, find_current_reading_time
from .screening import CurrentLevel

AGENCY_UNUSED = Message(
    "No forecast by {agency} is in force at this time, so this setting is unused.", "agency_unused", WARNING
)
NO_GAUGES_TO_REPLAY = Message(
    "No hourly records of this storm are available, so no gauges are replayed.",
    "no_gauges_to_replay",
    WARNING,
)
INFLOW_NOW_UNUSED = Message(
    "The inflow now is unused, because the SOM-FCC methods take no measured inflow.",
    "inflow_now_unused",
    WARNING,
)
_METHOD_IGNORES_READINGS = Message(
    "The SOM-FCC methods take no measured inflow, and count measured rain only toward the total.",
    "method_ignores_readings",
    WARNING,
)
_READINGS_USED = Message("Rows of readings used: {used:,} of {rows:,}.", "readings_used")
_READINGS_AFTER_NOW = Message(
    "Rows unused because they are after now ({time}): {rows:,}.", "readings_after_now", WARNING
)
_READINGS_TOO_EARLY = Message(
    "Rows unused because they are before the forecast's first hour ({time}): {rows:,}.",
    "readings_too_early",
    WARNING,
)
_READINGS_NOT_NEEDED = Message(
    "Rows unused because they hold no value that this forecast uses: {rows:,}.",
    "readings_not_needed",
    WARNING,
)


def list_track_age_messages(track: Track, now: np.datetime64, is_replay: bool) -> list[Message]:
    """Return a warning if the last fix of `track` is over `STALE_TRACK_H` hours before `now`."""
    age_h = float(compute_hours_between(track.last_observed_time, now))
    if age_h <= STALE_TRACK_H:
        return []
    message = (
        Message("The track ended {hours:.0f} h before now, at {time}.", "track_ended", WARNING)
        if is_replay
        else Message("The track is {hours:.0f} h old: its last fix is from {time}.", "track_age", WARNING)
    )
    return [message.with_values(hours=age_h, time=track.last_observed_time)]


def list_reading_messages(
    readings: pd.DataFrame, measurements: pd.DataFrame | None, forecast: InflowForecast
) -> list[Message]:
    """Report how `forecast` used `readings`. Each row counts once: as used, or under its first reason.

    `measurements` are the values that quality control has left.
    """
    times = readings.dropna(how="all").index.to_numpy()
    now, first_hour = forecast.forcing_track.now, forecast.time[0]
    is_late, is_early = times > now, times < first_hour
    is_used = np.isin(times, _list_used_times(measurements, forecast))
    messages = [_READINGS_USED.with_values(used=int(is_used.sum()), rows=len(times))]
    for reason, is_unused in (
        (_READINGS_AFTER_NOW.with_values(time=now), is_late),
        (_READINGS_TOO_EARLY.with_values(time=first_hour), is_early & ~is_used),
        (_READINGS_NOT_NEEDED, ~(is_late | is_early | is_used)),
    ):
        if is_unused.any():
            messages.append(reason.with_values(rows=int(is_unused.sum())))
    if forecast.method != "default":
        messages.append(_METHOD_IGNORES_READINGS)
    return messages


def describe_level_source(level_m: float, level: CurrentLevel | None, now: np.datetime64) -> Message:
    """Report that `level_m` is measured or estimated, as `level` says, or else that it is assumed."""
    if level is None:
        return Message("No level is given, so {level_m:g} m is assumed.", "level_assumed", level_m=level_m)
    is_stale = compute_hours_between(level.reading_time, now) > STALE_READING_H
    severity: Severity = WARNING if is_stale else INFO
    message = Message("The level, {level_m:g} m, is the reading of {time}.", "level_read", severity)
    if level.is_estimated:
        message = Message(
            "The level, {level_m:g} m, is estimated: the reading of {time} is carried forward by the water "
            "balance.",
            "level_estimated",
            severity,
        )
    return message.with_values(time=level.reading_time, level_m=level_m)


def _list_used_times(readings: pd.DataFrame | None, forecast: InflowForecast) -> list[np.datetime64]:
    """Return the hours of the inflow and rain that `forecast` used, and of the current level and release."""
    is_measured = np.isfinite(forecast.inputs.measured_cms) | np.isfinite(forecast.inputs.measured_rain_mm)
    current_times = (
        find_current_reading_time(readings, column, forecast.forcing_track.now)
        for column in ("level_m", "release_cms")
    )
    return [*forecast.time[is_measured], *(time for time in current_times if time is not None)]
