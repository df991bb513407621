"""The age of each of a watch's inputs."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...arrays import compute_hours_between
from ...times import read_wall_clock
from ..gauges import MAX_TRACK_AGE, STALE_READING_H, STALE_TRACK_H
from ..log.entries import TRACK_KINDS, LogEntry
from ..log.input_log import InputLog
from ..log.recording import get_present_time
from ..rain_expiry import get_rain_issue_time
from ..workspace import Workspace

InputName = Literal["bulletin", "readings", "rain"]
# Global ensembles run at least twice a day.
STALE_AFTER_H = {"bulletin": STALE_TRACK_H, "readings": STALE_READING_H, "rain": 15}


@dataclass(frozen=True)
class InputAge:
    """The age of the newest input of one kind. `time` and `hours` are `None` if the watch has none."""

    kind: InputName
    time: np.datetime64 | None = None
    hours: float | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the age exceeds `STALE_AFTER_H` for this kind."""
        return self.hours is not None and self.hours > STALE_AFTER_H[self.kind]


def get_watch_time(log: InputLog) -> np.datetime64:
    """Return the time from which a watch's figures count: the system time, but not before `log.now`.

    A past storm whose track was not recorded live, as in a drill, is at `log.now`.
    """
    is_recorded_live = any(
        entry.recorded_at is not None and abs(entry.recorded_at - entry.time) <= MAX_TRACK_AGE
        for entry in log.select(*TRACK_KINDS)
    )
    time = read_wall_clock() if is_recorded_live else get_present_time(log)
    return time if log.now is None else max(time, log.now)


def compute_input_ages(workspace: Workspace, at: np.datetime64 | None = None) -> list[InputAge]:
    """Return the age of the newest bulletin, reading and rain forecast at `at`.

    The default is `get_watch_time`.
    """
    log, reservoir_key = workspace.log, workspace.reservoir_key
    reference_time = get_watch_time(log) if at is None else at
    reading_times = [np.datetime64(time, "s") for time, _ in log.get_readings(reservoir_key)]
    rain_entries = [
        entry for entry in log.select("rain-forecast", reservoir=reservoir_key) if entry.is_available(at)
    ]
    newest_times: dict[InputName, np.datetime64 | None] = {
        "bulletin": None if log.storm is None else log.storm.get_snapshot(reference_time).last_observed_time,
        "readings": max((time for time in reading_times if time <= reference_time), default=None),
        "rain": _get_rain_time(rain_entries[-1]) if rain_entries else None,
    }
    return [
        InputAge(kind)
        if time is None
        else InputAge(kind, time, max(float(compute_hours_between(time, reference_time)), 0))
        for kind, time in newest_times.items()
    ]


def _get_rain_time(entry: LogEntry) -> np.datetime64:
    """Return the issue time of a rain forecast, or else the time of its entry, or else its first hour."""
    times = (
        get_rain_issue_time(entry),
        entry.available_at,
        np.datetime64(entry.get_rain_table().index[0], "s"),
    )
    return next(time for time in times if time is not None)
