"""Convert between watches and a reservoir's records.

A finished watch's readings are saved for the next fit, and an example watch is built from a recorded storm.
"""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...arrays import DAY, HOUR
from ...errors import InputError
from ...io.downloads import write_atomically
from ...io.gauges.reader import read_gauge, to_hourly_measurements
from ...io.tables.files import read_file_bytes
from ...paths import get_data_directory
from ...records.site import Records
from ...reservoir.gauge_records import load_reservoir_records
from ...reservoir.reservoir import load_bundled_reservoir, make_reservoir_key
from ...tracks.approach import find_closest_approach
from ...tracks.embedded import load_embedded_archive
from ..gauges import load_recorded_readings
from ..log.entries import LogEntry
from ..log.flags import get_accepted_readings
from ..log.gauge_inputs import add_readings, list_readings
from ..log.track_inputs import add_track
from ..workspace import Workspace
from .issuing import issue_forecasts

EXAMPLE_STORM = "Soudelor 2015"
_EXAMPLE_START_H, _EXAMPLE_END_H = -72, 30  # relative to the closest approach


def save_watch_readings(workspace: Workspace) -> Path:
    """Write the accepted readings to a gauge CSV file in the data directory, and return its path.

    The user can edit or delete the file, and saving the same storm again overwrites it. Raise `InputError`
    unless the workspace has a storm, inflow and rain.
    """
    storm, readings = workspace.log.storm, get_accepted_readings(workspace)
    if storm is None or readings is None or not {"inflow_cms", "rain_mm"} <= set(readings):
        raise InputError("A fit needs a storm with its measured inflow and rain. Add them to the event.")
    storm_key = make_reservoir_key(storm.name or storm.storm_id)
    file = _get_watch_directory(workspace.reservoir.name) / f"{storm.season}-{storm_key}.csv"
    write_atomically(file, readings.asfreq("h").to_csv(date_format="%Y-%m-%dT%H:%MZ").encode())
    return file


def list_saved_watch_files(reservoir_name: str) -> list[Path]:
    """Return the files that `save_watch_readings` wrote for this reservoir, sorted by name."""
    return sorted(_get_watch_directory(reservoir_name).glob("*.csv"))


def merge_saved_readings(records: Records, files: list[Path]) -> Records:
    """Return `records` with the hourly readings of `files` added. Where both have a value, `records` wins."""
    hourly: pd.DataFrame = records.hourly
    for file in files:
        try:
            hourly = hourly.combine_first(to_hourly_measurements(read_gauge(read_file_bytes(file))))
        except InputError as error:
            raise InputError("{name}: {reason}", name=file.name, reason=error.message) from None
    return replace(records, hourly=hourly)


def build_example_watch() -> tuple[LogEntry, ...]:
    """Return the entries of a watch of `EXAMPLE_STORM`, to step through when no storm is active.

    The best track's fixes are added one at a time, with the gauge readings if the records are available.
    """
    storm, reservoir = load_embedded_archive().find(EXAMPLE_STORM), load_bundled_reservoir()
    closest_time = find_closest_approach(storm, reservoir.lat, reservoir.lon).time
    start, end = closest_time + _EXAMPLE_START_H * HOUR, closest_time + _EXAMPLE_END_H * HOUR
    times = storm.time[(storm.time >= start) & (storm.time <= end)]
    readings = load_recorded_readings(storm, reservoir)
    if readings is not None:  # The level is recorded daily, so it is available at the day's end.
        levels = load_reservoir_records(reservoir).daily[["level_m"]].shift(24, freq="h")
        readings = readings.combine_first(levels.loc[times[0] - DAY : times[-1]].dropna())
    workspace = Workspace(reservoir_loader=lambda _: reservoir)
    for time in times:
        add_track(workspace, storm.get_snapshot(time), source=storm.source, is_feed=True)
        if readings is not None:
            add_readings(workspace, list_readings(readings.loc[:time]), source="WRA", is_feed=True)
        issue_forecasts(workspace)
    return workspace.log.entries


def _get_watch_directory(reservoir_name: str) -> Path:
    return get_data_directory() / "watched" / make_reservoir_key(reservoir_name)
