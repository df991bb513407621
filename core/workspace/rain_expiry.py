"""The expiry of a feed's official rain forecast, which CWA does not withdraw when it stops issuing them."""

import numpy as np

from ..arrays import HOUR
from ..io.rain_grids.reader import MAX_ISSUE_AGE_H
from ..language import WARNING, Message
from .log.entries import LogEntry, RainForecast

_RAIN_EXPIRED = Message(
    "The rain forecast from {name} is no longer used, because it was issued at {time}.",
    "rain_expired",
    WARNING,
)


def get_rain_issue_time(entry: LogEntry) -> np.datetime64 | None:
    """Return the issue time that the rain forecast `entry` states. Only CWA's grids state one."""
    issue_time = entry.payload.issue_time if isinstance(entry.payload, RainForecast) else None
    return None if issue_time is None else np.datetime64(issue_time, "s")


def describe_rain_expiry(entry: LogEntry, now: np.datetime64) -> Message | None:
    """Return a warning if `entry` is a feed's, and was issued over `MAX_ISSUE_AGE_H` before `now`."""
    issue_time = get_rain_issue_time(entry)
    if not entry.is_feed or issue_time is None or now - issue_time <= MAX_ISSUE_AGE_H * HOUR:
        return None
    return _RAIN_EXPIRED.with_values(name=entry.source, time=issue_time)
