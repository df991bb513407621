"""A scenario's readings and rain: which readings are current, and the rain that the user typed."""

import numpy as np
import pandas as pd

from ..arrays import DAY, HOUR
from ..errors import InputError
from ..records.passages import OFFSETS_H
from ..records.site import Site
from ..reservoir.gauge_records import load_reservoir_records
from ..reservoir.reservoir import Reservoir
from ..tracks.approach import find_closest_approach
from ..tracks.track import Track

MAX_TRACK_AGE = 5 * DAY  # the horizon of the track model
STALE_TRACK_H = 9  # the six-hour bulletin interval, plus the delivery delay
STALE_READING_H = 3  # assumed: hourly readings that are older have stopped arriving
MAX_READING_AGE = DAY  # an older level or release is not used as the current value
BLOCK_H = 6  # the duration of each total in the setting `rain_blocks`


def find_newest_reading_time(
    readings: pd.DataFrame | None, storm: Track, site: Site, is_replay: bool
) -> np.datetime64 | None:
    """Return the time of the newest reading that can serve as the default for now, or `None`.

    A forecast considers readings from the last fix to `MAX_TRACK_AGE` after it. A replay considers those from
    the first fix to the end of the passage.
    """
    if readings is None:
        return None
    if is_replay:
        closest_time = find_closest_approach(storm, site.lat, site.lon).time
        start, end = storm.time[0], closest_time + OFFSETS_H[-1] * HOUR
    else:
        start, end = storm.last_observed_time, storm.last_observed_time + MAX_TRACK_AGE
    times = readings.dropna(how="all").loc[start:end].index
    return np.datetime64(times[-1], "s") if len(times) else None


def find_current_reading_time(
    readings: pd.DataFrame | None, column: str, now: np.datetime64
) -> np.datetime64 | None:
    """Return the time of the newest value of `column` within `MAX_READING_AGE` up to `now`, or `None`."""
    if readings is None or column not in readings:
        return None
    time = readings[column].loc[now - MAX_READING_AGE : now].last_valid_index()
    return None if time is None else np.datetime64(time, "s")


def load_recorded_readings(storm: Track, reservoir: Reservoir) -> pd.DataFrame | None:
    """Return the reservoir's hourly records within `MAX_TRACK_AGE` of `storm`, or `None`."""
    try:
        hourly = load_reservoir_records(reservoir).hourly
    except InputError:
        return None
    readings = hourly.loc[storm.time[0] - MAX_TRACK_AGE : storm.time[-1] + MAX_TRACK_AGE].dropna(how="all")
    return readings if len(readings) else None


def apply_rain_blocks(
    rain_forecast: pd.DataFrame | None, blocks: tuple[tuple[np.datetime64, float], ...]
) -> pd.DataFrame | None:
    """Return `rain_forecast` with the hours of `blocks` overwritten in every member.

    Each block is (start, total in mm), and is spread evenly over the `BLOCK_H` hours after its start.
    """
    if not blocks:
        return rain_forecast
    hourly_mm = {
        start + hour * HOUR: total_mm / BLOCK_H
        for start, total_mm in blocks
        for hour in range(1, BLOCK_H + 1)
    }
    members = ["rain_mm"] if rain_forecast is None else rain_forecast.columns
    block_rain = pd.DataFrame(dict.fromkeys(members, pd.Series(hourly_mm)))
    return block_rain if rain_forecast is None else block_rain.combine_first(rain_forecast)
