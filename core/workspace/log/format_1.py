"""Migrate an event file of format 1 (release 0.2.0) to log entries.

That format held the merged track, the newest value of each reading, and timed records of rain forecasts,
settings, remarks and forecasts. It had no file names for tracks and readings, and no wall-clock times.
"""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from ...arrays import HOUR
from ...reservoir.reservoir import BUNDLED_RESERVOIR_KEY, make_reservoir_key
from ...tracks.serialization import StoredTrack
from ..settings import SETTINGS_BY_PARAMETER
from ..workspace import RESERVOIR_PARAMETER
from .entries import (
    IssuedForecast,
    Kind,
    LogEntry,
    RainForecast,
    Reading,
    Readings,
    Remark,
    SettingValue,
    TrackUpdate,
    build_entry,
    build_forecast_entry,
)
from .track_inputs import build_track_entry

TABLES = {
    "storm": "CREATE TABLE storm (id INTEGER PRIMARY KEY, track BLOB NOT NULL)",
    "readings": "CREATE TABLE readings (time INTEGER, quantity TEXT, value REAL NOT NULL, "
    "from_feed INTEGER NOT NULL, PRIMARY KEY (time, quantity))",
    "entries": "CREATE TABLE entries (kind TEXT NOT NULL, time TEXT NOT NULL, data BLOB NOT NULL)",
    "taken": "CREATE TABLE taken (digest TEXT PRIMARY KEY)",
}
_RAIN_FEED = "Open-Meteo"
_ALWAYS_AVAILABLE_TIME = "1900-01-01T00:00:00"

Record = dict[str, Any]


def read_entries(database: sqlite3.Connection) -> tuple[LogEntry, ...]:
    """Return the contents of a format 1 `database` as numbered entries.

    Raise `sqlite3.DatabaseError` if it is damaged.
    """
    records: dict[str, list[Record]] = {"settings": [], "rain": [], "remark": [], "forecast": []}
    try:
        for kind, data in database.execute("SELECT kind, data FROM entries ORDER BY time, rowid"):
            records[kind].append(msgspec.json.decode(data))
        # Every input applied to the reservoir that was selected last.
        raw_settings = records["settings"][-1]["texts"] if records["settings"] else {}
        reservoir = make_reservoir_key(raw_settings.get(RESERVOIR_PARAMETER, BUNDLED_RESERVOIR_KEY))
        entries = [
            *_migrate_storm(database),
            *_migrate_readings(database, reservoir),
            *_migrate_settings(records["settings"], reservoir),
            *_migrate_rain(records["rain"], reservoir),
            *_migrate_remarks(records["remark"], reservoir),
            *_migrate_forecasts(records["forecast"], reservoir),
        ]
    except (KeyError, TypeError, ValueError) as error:
        raise sqlite3.DatabaseError(str(error)) from error
    return tuple(structs.replace(entry, id=entry_id) for entry_id, entry in enumerate(entries, 1))


def _migrate_storm(database: sqlite3.Connection) -> Iterator[LogEntry]:
    """Yield the merged track, of unknown origin, as a feed's entry, which feeds and users can correct."""
    for (data,) in database.execute("SELECT track FROM storm"):
        yield build_track_entry(TrackUpdate(msgspec.json.decode(data, type=StoredTrack)), is_feed=True)


def _migrate_readings(database: sqlite3.Connection, reservoir: str) -> Iterator[LogEntry]:
    """Yield an entry for each run of consecutive hours, so that a misdated reading can be retracted alone."""
    query = "SELECT from_feed, time, quantity, value FROM readings ORDER BY from_feed, time"
    for is_feed, rows in groupby(database.execute(query), key=lambda row: bool(row[0])):
        readings = [Reading(*row[1:]) for row in rows]
        times = np.array([reading.time for reading in readings], "datetime64[s]")
        starts = [0, *(np.flatnonzero(np.diff(times) > HOUR) + 1)]
        for start, end in zip(starts, [*starts[1:], len(readings)], strict=True):
            yield build_entry(
                "readings",
                Readings(readings[start:end]),
                source="WRA" if is_feed else None,
                is_feed=is_feed,
                reservoir=reservoir,
                valid_time=times[end - 1],
                available_at=times[end - 1],
            )


def _migrate_settings(records: list[Record], reservoir: str) -> Iterator[LogEntry]:
    """Yield an entry for each changed setting. Each of `records` holds all settings."""
    previous: dict[str, str] = {}
    for record in records:
        raw_settings, time = record["texts"], _parse_time(record)
        for parameter in dict.fromkeys([*previous, *raw_settings]):
            text = raw_settings.get(parameter)
            if text == previous.get(parameter):
                continue
            is_selection = parameter == RESERVOIR_PARAMETER
            is_for_any_reservoir = is_selection or SETTINGS_BY_PARAMETER[parameter].scope == "storm"
            yield build_entry(
                "setting",
                SettingValue(parameter, make_reservoir_key(text) if is_selection and text else text),
                reservoir=None if is_for_any_reservoir else reservoir,
                valid_time=time,
                available_at=time,
            )
        previous = raw_settings


def _migrate_rain(records: list[Record], reservoir: str) -> Iterator[LogEntry]:
    """Yield the rain forecasts, marking all up to the feed's last as a feed's.

    Format 1 used the newest forecast, whatever its source, and this preserves that precedence.
    """
    last_feed_index = max(
        (index for index, candidate in enumerate(records) if candidate["source"] == _RAIN_FEED), default=-1
    )
    for index, record in enumerate(records):
        rain = msgspec.convert({key: record[key] for key in ("first_hour", "members_mm")}, RainForecast)
        yield build_entry(
            "rain-forecast",
            rain,
            source=record["source"],
            is_feed=index <= last_feed_index,
            reservoir=reservoir,
            valid_time=np.datetime64(rain.first_hour, "s") + (len(rain.members_mm[0]) - 1) * HOUR,
            available_at=_parse_time(record),
        )


def _migrate_remarks(records: list[Record], reservoir: str) -> Iterator[LogEntry]:
    for record in records:
        remark = msgspec.convert({key: record[key] for key in Remark.__struct_fields__}, Remark)
        kind: Kind = "note" if remark.release_cms is None else "decision"
        time = _parse_time(record)
        yield build_entry(
            kind,
            remark,
            source=remark.author or None,
            reservoir=reservoir,
            valid_time=time,
            available_at=time,
        )


def _migrate_forecasts(records: list[Record], reservoir: str) -> Iterator[LogEntry]:
    for record in records:
        del record["rain_forecasts"]  # a count of the entries before it
        yield build_forecast_entry(msgspec.convert(record, IssuedForecast), reservoir)


def _parse_time(record: Record) -> np.datetime64 | None:
    return None if record["time"] == _ALWAYS_AVAILABLE_TIME else np.datetime64(record["time"], "s")
