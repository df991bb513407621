"""Record readings and rain forecasts, and convert readings to and from the editor's text cells."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import DAY
from ...errors import InputError
from ...io.tables.editor_cells import (
    format_number_cells,
    format_time_cells,
    parse_number_cell,
    parse_time_cell,
)
from ...io.tables.report import quote_text
from ...language import WARNING, Message
from ...records.quality.limits import MAX_HOURLY_RAIN_MM
from ...records.site import GAUGE_COLUMNS, MARKED_BAD_COLUMNS
from ...times import DisplayZone, floor_to_hour, read_wall_clock, to_epoch_seconds
from ..settings import SETTINGS
from ..validation import validate_hourly_table, validate_readings, validate_settings
from ..workspace import Workspace
from .entries import TYPED_SOURCE, Kind, LogEntry, RainForecast, Reading, Readings, build_entry
from .recording import add_entry, get_entry_time, select_feed_entries

STORM_MARGIN = 12 * DAY  # assumed: data further than this from a storm's fixes is unrelated to it
TYPED_COLUMNS = ["rain_mm", "inflow_cms", "release_cms", "level_m"]
MAX_CLOCK_SKEW = np.timedelta64(5, "m")  # assumed: between a gauge's clock and this machine's
_COLUMN_BY_MARKED_NAME = {name: column for column, name in MARKED_BAD_COLUMNS.items()}
_READINGS_IN_FUTURE = Message(
    "Rows not used because they are dated after the present time, {time}: {rows:,}. Check their dates and "
    "their time zone.",
    "readings_in_future",
    WARNING,
)
_READINGS_ADDED = Message("New or changed readings: {values:,}.", "readings_added")


def list_readings(table: pd.DataFrame, rain_period_ends: Mapping[int, int] | None = None) -> list[Reading]:
    """Return the values of an hourly table. `rain_period_ends` gives `Reading.available_at` by hour."""
    hourly, period_ends = validate_readings(table), rain_period_ends or {}
    times = hourly.index.to_numpy().astype(np.int64).tolist()
    columns = {name: _COLUMN_BY_MARKED_NAME.get(name, name) for name in hourly.columns}
    return [
        Reading(time, column, value, period_ends.get(time) if column == "rain_mm" else None, name != column)
        for name, column in columns.items()
        for time, value in zip(times, hourly[name].tolist(), strict=True)
        if not np.isnan(value)
    ]


def add_readings(
    workspace: Workspace, readings: Iterable[Reading], kind: Kind = "readings", **origin: Any
) -> list[Message]:
    """Add `readings` to the current reservoir, except those over `STORM_MARGIN` from the storm.

    In a watch, measurements that are dated after the wall clock are left out too.
    """
    all_readings, is_feed = list(readings), origin.get("is_feed")
    first_s, last_s = _get_storm_window_s(workspace)
    in_window = [reading for reading in all_readings if first_s <= reading.time <= last_s]
    if all_readings and not in_window and not is_feed:
        raise _build_date_error(origin)
    skipped_times = {reading.time for reading in all_readings} - {reading.time for reading in in_window}
    skip_messages = _report_skipped_rows(len(skipped_times))
    if workspace.is_watch and kind == "readings":
        in_window, future_messages = _exclude_future_readings(in_window, is_feed)
        skip_messages += future_messages
    new_readings = _exclude_repeated_feed_readings(workspace, in_window) if is_feed else in_window
    if not new_readings:
        return [_READINGS_ADDED.with_values(values=0), *skip_messages]

    previous_values = _get_active_values(workspace)
    if not add_entry(workspace, _build_readings_entry(workspace, new_readings, kind, origin)):
        return [_build_duplicate_message(origin)]
    entry = workspace.log.inputs[-1]  # The log has classified a file of rain alone, or flagged it.
    if entry.kind == "rain-forecast":
        return [_describe_rain(workspace, entry), *skip_messages]
    if entry.kind == "rain":
        return skip_messages
    changed_keys = {key for key, _ in previous_values.items() ^ _get_active_values(workspace).items()}
    return [_READINGS_ADDED.with_values(values=len(changed_keys)), *skip_messages]


def add_typed_readings(workspace: Workspace, readings: list[Reading], **origin: Any) -> list[Message]:
    """Add as `add_readings` does, but reject a value outside the range of its quantity at this reservoir."""
    settings = {setting.column: setting for setting in SETTINGS.values()}
    for reading in readings:
        try:
            if reading.value is not None and (setting := settings.get(reading.column)):
                validate_settings({setting.name: setting.validate(reading.value)}, workspace.reservoir, None)
            elif reading.column == "rain_mm" and not 0 <= (reading.value or 0) <= MAX_HOURLY_RAIN_MM:
                raise InputError(
                    "Hourly rain must be between 0 and {maximum} mm, not {value:g}.",
                    maximum=MAX_HOURLY_RAIN_MM,
                    value=reading.value,
                )
        except InputError as error:
            time = np.datetime64(reading.time, "s")
            raise InputError(
                "The reading of {time} is rejected. {reason}", time=time, reason=error.message
            ) from None
    return add_readings(workspace, readings, source=TYPED_SOURCE, **origin)


def add_rain_forecast(
    workspace: Workspace, rain_mm: pd.DataFrame, issue_time: str | None = None, **origin: Any
) -> list[Message]:
    """Add a rain forecast, with a column for each member. It supersedes the reservoir's previous one."""
    validated = validate_hourly_table(rain_mm)
    first_s, last_s = _get_storm_window_s(workspace)
    times_s = validated.index.to_numpy().astype(np.int64)
    in_window = validated[(first_s <= times_s) & (times_s <= last_s)]
    if in_window.empty:
        raise _build_date_error(origin)
    hourly = in_window.asfreq("h")
    times = hourly.index.to_numpy()
    entry = build_entry(
        "rain-forecast",
        RainForecast(str(times[0]), hourly.to_numpy().T.tolist(), issue_time),
        reservoir=workspace.reservoir_key,
        valid_time=times[-1],
        available_at=get_entry_time(workspace),
        **origin,
    )
    if not add_entry(workspace, entry):
        return [_build_duplicate_message(origin)]
    return [
        _describe_rain(workspace, workspace.log.entries[-1]),
        *_report_skipped_rows(len(validated) - len(in_window)),
    ]


def format_reading_rows(readings: pd.DataFrame, time_zone: DisplayZone) -> pd.DataFrame:
    """Return text cells: `time` in `time_zone`, then `TYPED_COLUMNS` and any other gauge of `readings`."""
    table = readings.reindex(columns=list(dict.fromkeys([*TYPED_COLUMNS, *readings.filter(GAUGE_COLUMNS)])))
    cells = {column: format_number_cells(table[column]) for column in table}
    return pd.DataFrame({"time": format_time_cells(table.index.to_numpy(), time_zone)} | cells)


def diff_reading_rows(before: pd.DataFrame, after: pd.DataFrame, time_zone: DisplayZone) -> list[Reading]:
    """Return a reading for each cell that `after` adds or changes, and a deletion for each that it clears."""
    old_values, new_values = _parse_reading_rows(before, time_zone), _parse_reading_rows(after, time_zone)
    return [
        Reading(*key, new_values.get(key))
        for key in sorted(old_values | new_values)
        if old_values.get(key) != new_values.get(key)
    ]


def _exclude_future_readings(
    readings: list[Reading], is_feed: bool | None
) -> tuple[list[Reading], list[Message]]:
    """Drop values dated after the wall clock, with a warning. Raise `InputError` if a user gave no other."""
    present_time = read_wall_clock()
    latest_s = to_epoch_seconds(present_time + MAX_CLOCK_SKEW)
    past = [reading for reading in readings if reading.time <= latest_s or reading.value is None]
    if len(past) == len(readings):
        return readings, []
    if not past and not is_feed:
        raise InputError(
            "These readings are dated after the present time, so they cannot be measurements. Check their "
            "dates and their time zone."
        )
    row_count = len({reading.time for reading in readings if reading.time > latest_s})
    return past, [_READINGS_IN_FUTURE.with_values(time=present_time, rows=row_count)]


def _exclude_repeated_feed_readings(workspace: Workspace, readings: list[Reading]) -> list[Reading]:
    """Return those of `readings` that differ from the feeds' newest values."""
    stored = select_feed_entries(workspace.log).get_readings(workspace.reservoir_key)
    stored_readings = {reading for reading, _ in stored.values()}
    return [reading for reading in readings if reading not in stored_readings]


def _build_readings_entry(
    workspace: Workspace, readings: list[Reading], kind: Kind, origin: Mapping[str, Any]
) -> LogEntry:
    newest_time = np.datetime64(max(reading.time for reading in readings), "s")
    return build_entry(
        kind,
        Readings(readings),
        reservoir=workspace.reservoir_key,
        valid_time=newest_time,
        available_at=newest_time if kind == "readings" else get_entry_time(workspace),
        **origin,
    )


def _get_active_values(workspace: Workspace) -> dict[tuple[int, str], float | None]:
    """Return the value of each reading in force, by (time, column)."""
    readings = workspace.log.get_readings(workspace.reservoir_key)
    return {key: reading.value for key, (reading, _) in readings.items()}


def _get_storm_window_s(workspace: Workspace) -> tuple[float, float]:
    """Return the period within `STORM_MARGIN` of the storm's fixes, in seconds since 1970."""
    if (storm := workspace.log.storm) is None:
        return -np.inf, np.inf
    return to_epoch_seconds(storm.time[0] - STORM_MARGIN), to_epoch_seconds(storm.time[-1] + STORM_MARGIN)


def _report_skipped_rows(row_count: int) -> list[Message]:
    message = Message(
        "Rows skipped because they are over 12 days from the storm: {rows:,}.", "rows_of_other_days", WARNING
    )
    return [message.with_values(rows=row_count)] if row_count else []


def _build_date_error(origin: Mapping[str, Any]) -> InputError:
    if origin["source"] == TYPED_SOURCE:
        return InputError("These readings lie more than 12 days from the storm. Check their dates.")
    return InputError("{name} lies more than 12 days from the storm. Check its dates.", name=origin["source"])


def _build_duplicate_message(origin: Mapping[str, Any]) -> Message:
    if origin["source"] == TYPED_SOURCE:
        return _READINGS_ADDED.with_values(values=0)
    return Message("{name} is already in use.", "duplicate_input", name=origin["source"])


def _describe_rain(workspace: Workspace, entry: LogEntry) -> Message:
    if entry.is_feed and workspace.log.get_status(entry) != "active":
        return Message(
            "The rain forecast from {name} is stored but not used, because one of yours is in use. "
            "Retract yours to use it.",
            "feed_rain_unused",
            WARNING,
            name=entry.source,
        )
    rain_mm = entry.get_rain_table()
    return Message(
        "Rain forecast from {name}: {total_mm:,.0f} mm up to {time}; members: {members}.",
        "rain_added",
        name=entry.source,
        members=rain_mm.shape[1],
        total_mm=float(rain_mm.sum().mean()),
        time=entry.valid_time,
    )


def _parse_reading_rows(rows: pd.DataFrame, time_zone: DisplayZone) -> dict[tuple[int, str], float]:
    values: dict[tuple[int, str], float] = {}
    for row in rows.to_dict("records"):
        time_text = row.pop("time")
        if not any(text.strip() for text in row.values()):
            continue
        if not time_text.strip():
            raise InputError("Each row needs its time.")
        time = parse_time_cell(time_text, time_zone)
        if time != floor_to_hour(time):
            raise InputError(
                "{text} is not a whole hour. Give each reading by its hour.", text=quote_text(time_text)
            )
        for column, text in row.items():
            value = parse_number_cell(text)
            if value is not None and values.setdefault((to_epoch_seconds(time), column), value) != value:
                raise InputError(
                    "Two rows give different values for {text}. Keep one.", text=quote_text(time_text)
                )
    return values
