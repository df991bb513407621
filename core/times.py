"""Parsing of times, and display of UTC times in the user's time zone."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pandas as pd

from .arrays import HOUR, Times
from .errors import InputError
from .language import Message, tr


@dataclass(frozen=True)
class DisplayZone:
    """A time zone for display, `offset_h` hours ahead of UTC."""

    title: Message
    offset_h: int

    @property
    def name(self) -> str:
        """The zone's name in the current language."""
        return str(self.title)

    def to_local_times(self, times: Times) -> Times:
        """Convert UTC `times` to this zone."""
        return np.asarray(times + self.offset_h * HOUR)

    def to_local_datetime(self, time: np.datetime64) -> datetime:
        """Convert UTC `time` to a naive `datetime` in this zone, for widgets. The inverse of `to_utc`."""
        local_time: datetime = pd.Timestamp(time + self.offset_h * HOUR).to_pydatetime()
        return local_time

    def to_utc(self, local_time: datetime) -> np.datetime64:
        """Convert the naive `local_time` from this zone to UTC."""
        return np.datetime64(np.datetime64(local_time, "s") - self.offset_h * HOUR)

    def format_time(self, time: np.datetime64) -> str:
        """Format UTC `time` in this zone, such as "8 Aug 07:00"."""
        return tr("{time.day} {time:%b %H:%M}", time=self.to_local_datetime(time))

    def format_time_with_zone(self, time: np.datetime64) -> str:
        """Format UTC `time` in this zone, such as "8 Aug 07:00 Taiwan time"."""
        return tr("{time} {zone}", time=self.format_time(time), zone=self.name)


TAIWAN_DISPLAY_ZONE = DisplayZone(Message("Taiwan time"), 8)
UTC_DISPLAY_ZONE = DisplayZone(Message("UTC"), 0)


def parse_utc_time(value: str | datetime | np.datetime64) -> np.datetime64:
    """Convert an ISO 8601 string or a time object to UTC. A `value` without an offset is taken as UTC.

    Raise `InputError` if `value` is not a time.
    """
    try:
        time = pd.to_datetime(value, utc=True, format="ISO8601")
    except (ValueError, TypeError):
        time = pd.NaT
    if not isinstance(time, pd.Timestamp):
        raise InputError("'{text}' is not a time. Write it like 2015-08-06T00:00.", text=str(value)[:60])
    return np.datetime64(time.tz_localize(None), "s")


def format_iso_minute(time: np.datetime64) -> str:
    """Format `time` as ISO 8601 to the minute, such as "2015-08-06T00:00"."""
    return str(time.astype("datetime64[m]"))


def read_wall_clock() -> np.datetime64:
    """Return the system time in UTC, to the second."""
    return np.datetime64("now", "s")


def floor_to_hour(time: np.datetime64) -> np.datetime64:
    """Round `time` down to the hour."""
    return np.datetime64(time.astype("datetime64[h]"), "s")


def to_epoch_seconds(time: np.datetime64) -> int:
    """Return `time` in seconds since 1970."""
    return int(time.astype("datetime64[s]").astype(np.int64))
