"""Formatting and parsing of table editor cells. All are text, so that the editor clamps or drops no value."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ...errors import InputError
from ...times import DisplayZone
from .numbers import parse_number
from .report import quote_text

TIME_FORMAT = "%Y-%m-%d %H:%M"


def format_number_cells(values: Iterable[float], digits: int = 10) -> list[str]:
    """Format to `digits` significant digits. NaN becomes an empty cell."""
    return ["" if math.isnan(value) else f"{value:.{digits}g}" for value in values]


def format_time_cells(times: Iterable[np.datetime64], time_zone: DisplayZone) -> list[str]:
    """Format the UTC `times` as local times in `time_zone`."""
    return [time_zone.to_local_datetime(time).strftime(TIME_FORMAT) for time in times]


def parse_number_cell(text: str) -> float | None:
    """Return `None` for an empty cell. Thousands separators, a decimal comma and wide digits are accepted."""
    if not text.strip():
        return None
    parsed = parse_number(text, ".", {})
    if parsed is None or math.isnan(parsed[0]):
        raise InputError("{text} is not a number. Write it like 23.5, with no unit.", text=quote_text(text))
    return parsed[0]


def parse_time_cell(text: str, time_zone: DisplayZone) -> np.datetime64:
    """Parse a year-first date and time into UTC. `text` is in `time_zone` unless it has an offset."""
    time = pd.to_datetime(text.strip(), format="ISO8601", errors="coerce")
    if not isinstance(time, pd.Timestamp) or ":" not in text:
        raise InputError("{text} is not a time. Write it like 2015-08-07 08:00.", text=quote_text(text))
    return time_zone.to_utc(time) if time.tz is None else np.datetime64(time.tz_convert(None), "s")
