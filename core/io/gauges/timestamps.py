"""Parsing of each row's time: an instant, a range in one cell, or a start and an end."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR, Floats, Times
from ...errors import InputError
from ...language import Message
from ..tables.dates import parse_time_of_day_s
from ..tables.numbers import Unit, parse_number_column
from ..tables.options import format_option_name
from ..tables.report import ParseReport
from ..tables.table import Table, fill_blanks_forward
from ..tables.times import TAIWAN_ZONE, RowTimes, find_time_roles, parse_row_times
from ..tracks.inference import infer_time_zone
from .options import GaugeOptions
from .periods import MAX_PERIOD_H
from .rain_columns import RainColumn

MAX_LEAD_H = 1000
_SAMPLE_ROWS = 200  # The rows that are inspected to detect the format of a column.
_HOUR_UNITS = {"h": Unit("h|hrs?|hours?|小[時时]", 1)}
_TIME_OF_DAY = r"(?:[0-2]\d[0-5]\d|\d\d?(?::\d\d){0,2}[時时h]?)"
_DATE = r"\d{2,4}[-/.年]\d\d?[-/.月]\d+"
_DASHED_TIME_RANGE = rf"^((?:.*[\sT日])?{_TIME_OF_DAY})\s*-\s*({_TIME_OF_DAY})$"
_RANGES = (r"^(.*\d.*?)\s*(?:[~～〜–—至到]| to )\s*(\d.*)$", rf"^({_DATE}.*?)\s*[-/]\s*({_DATE}.*)$")


def parse_row_timestamps(table: Table, options: GaugeOptions) -> pd.DataFrame:
    """Return the times of `table`, indexed by row number. Rows without a readable time are dropped.

    The columns are `time` (UTC), `time_of_day_s` (as written), `has_time_of_day` (false for dates only) and,
    if the file gives periods, `start`. With `start`, `time` is the period's end. Updates `table.roles`, so
    that only the lead time and duration columns that were used have a role.
    """
    table = _join_date_and_time_columns(table)
    if _is_relative_to_issue_time(table):
        return _compute_valid_times(table, options)
    table.roles.pop("lead", None)
    start_table, end_cells = _split_starts_and_ends(table)
    times = _parse_gauge_times(start_table, options)
    has_time_of_day = _has_time_of_day(start_table, times)
    timestamps = pd.DataFrame(
        {"time": times.utc, "time_of_day_s": times.time_of_day_s, "has_time_of_day": has_time_of_day},
        table.cells.index,
    )
    if end_cells is not None:
        ends = _parse_period_ends(start_table, end_cells, times, has_time_of_day, options)
        timestamps = _apply_period_ends(timestamps, ends, table.report)
    elif (lengths_h := _parse_period_lengths_h(table, times.utc, options)) is not None:
        timestamps = _apply_period_lengths(timestamps, lengths_h, options.time_marks, table.report)
    elif options.day_end and not has_time_of_day:
        timestamps = _apply_day_end(timestamps, options.day_end)
    elif options.day_end:
        message = Message(
            "{option} is not used: the rows have their own hours.", option=format_option_name("day_end")
        )
        table.report.add_repair(message)
    if "start" in timestamps and options.rain_period:
        message = Message(
            "{option} is not used: the rows have their own periods.", option=format_option_name("rain_period")
        )
        table.report.add_repair(message)
    return timestamps.dropna()


def select_latest_issue(table: Table, timestamps: pd.DataFrame, options: GaugeOptions) -> pd.DataFrame:
    """Return `timestamps` without the rows that a later issue covers, so that issues are not averaged.

    Running totals of different issues have different origins, so only their latest issue is used.
    """
    if "issue" not in table.roles:
        return timestamps
    cells, times = table.cells.loc[timestamps.index], timestamps["time"]
    if cells[table.roles["issue"][0]].groupby(times).nunique().max() == 1:
        return timestamps
    issue_table = replace(table, cells=cells, roles={"time": table.roles["issue"]}, report=ParseReport())
    issued = pd.Series(_parse_gauge_times(issue_table, options).utc, cells.index)
    # Each member and each station has its own issue times. A column of unique values only counts the rows.
    names = [
        fill_blanks_forward(cells[table.roles[role][0]])
        for role in ("member", "group")
        if role in table.roles
    ]
    series = [column for column in names if not column.is_unique] or [np.zeros(len(cells))]
    if _may_have_running_totals(table, times, [issued, *series], options):
        is_older = issued < issued.groupby(series).transform("max")
    else:
        is_older = pd.concat(
            _flag_covered_rows(times[rows.index], rows) for _, rows in issued.groupby(series)
        )
    table.report.add_repair(
        Message("belongs to an older forecast, so it is not used."), is_older.index[is_older]
    )
    return timestamps.drop(is_older.index[is_older])


def _may_have_running_totals(
    table: Table, times: pd.Series, keys: list[pd.Series | Floats], options: GaugeOptions
) -> bool:
    """Return whether a rain column is a running total, or only rises within each group of `keys`."""
    if options.rain_kind:
        return options.rain_kind != "amount"
    scratch_table = replace(table, cells=table.cells.loc[times.index], report=ParseReport())
    for position in table.roles.get("rain", []):
        values = parse_number_column(scratch_table, position, {}, options.decimal)[0]
        groups = pd.DataFrame({"time": times, "rain": values}).assign(group=times.groupby(keys).ngroup())
        changes = groups.sort_values("time").groupby("group")["rain"].diff()
        if RainColumn(position, table.get_label(position)).is_running or changes.min() >= 0 < changes.max():
            return True
    return False


def _flag_covered_rows(times: pd.Series, issued: pd.Series) -> pd.Series:
    """Flag the rows of one series that are within a later issue's span, or less than its step outside it."""
    times = times.sort_values()
    sorted_times, issue_times = times.to_numpy(), issued[times.index].to_numpy()
    is_covered = np.zeros(len(times), dtype=bool)
    for issue_time, positions in times.groupby(issue_times).indices.items():
        span = np.unique(sorted_times[positions])
        margins = np.diff(span)[[0, -1]] if len(span) > 1 else [np.timedelta64(1, "s")] * 2
        first = np.searchsorted(sorted_times, span[0] - margins[0], "right")
        end = np.searchsorted(sorted_times, span[-1] + margins[1], "left")
        is_covered[first:end] |= issue_times[first:end] < issue_time
    return pd.Series(is_covered, times.index)


def _is_relative_to_issue_time(table: Table) -> bool:
    """Return whether `table` gives its times only as an issue time and a lead time."""
    roles = table.roles.keys()
    return roles >= {"issue", "lead"} and not (find_time_roles(table) or roles & {"start", "end"})


def _split_starts_and_ends(table: Table) -> tuple[Table, pd.Series | None]:
    """Return `table` with the period starts as its time, and the cells of the ends.

    If each row has only one time, that is the table's time, and the ends are `None`.
    """
    has_start, has_end = "start" in table.roles, "end" in table.roles
    if has_start and has_end:
        return _use_role_as_time(table, "start"), table.get_column("end")
    if has_end and find_time_roles(table):
        return table, table.get_column("end")
    if has_start and "time" in table.roles:
        return _use_role_as_time(table, "start"), table.get_column("time")
    return _split_ranges(_use_role_as_time(table, "start" if has_start else "end"))


def _has_time_of_day(table: Table, times: RowTimes) -> bool:
    """Return whether the time columns of `table` give a time of day, even if it is always midnight."""
    roles = find_time_roles(table)
    samples = (table.get_column(role).head(_SAMPLE_ROWS) for role in roles)
    has_time_text = any(cells.str.contains(r":|[時时]|\d{10}").any() for cells in samples)
    return bool(has_time_text or times.time_of_day_s.any() or "hour" in roles)


def _apply_period_ends(timestamps: pd.DataFrame, ends: Times, report: ParseReport) -> pd.DataFrame:
    """Move `time` to `start`, and set it to `ends`. Drop the periods that do not end after they start."""
    timestamps = timestamps.assign(start=timestamps["time"], time=ends)
    is_invalid = timestamps["start"].notna() & ~(timestamps["time"] > timestamps["start"])
    report.add_dropped_rows(Message("the period has no end after its start."), timestamps.index[is_invalid])
    return timestamps[~is_invalid]


def _apply_period_lengths(
    timestamps: pd.DataFrame, lengths_h: Floats, time_marks: str | None, report: ParseReport
) -> pd.DataFrame:
    """Set `start` and `time` to the bounds of periods of `lengths_h`; NaT where a length is invalid."""
    is_valid = (lengths_h > 0) & (lengths_h <= MAX_PERIOD_H)
    lengths = pd.to_timedelta(np.where(is_valid, lengths_h, np.nan), "h")
    report.add_dropped_rows(Message("the period has no usable length."), timestamps.index[~is_valid])
    ends = timestamps["time"] + lengths * int(time_marks == "start")
    return timestamps.assign(time=ends, start=ends - lengths)


def _apply_day_end(timestamps: pd.DataFrame, day_end: str) -> pd.DataFrame:
    """Add the time of day `day_end`, such as "08:00", to `timestamps` that are dates."""
    (seconds,) = parse_time_of_day_s(pd.Series([day_end]))
    if np.isnan(seconds):
        raise InputError("Write {option} like 08:00.", option=format_option_name("day_end"))
    times = timestamps["time"] + np.timedelta64(int(seconds), "s")
    return timestamps.assign(time=times, time_of_day_s=seconds, has_time_of_day=True)


def _compute_valid_times(table: Table, options: GaugeOptions) -> pd.DataFrame:
    # Model cycles are at UTC synoptic hours.
    issued = parse_row_times(_use_role_as_time(table, "issue"), options, infer_time_zone)
    lead_h = parse_number_column(table, table.roles["lead"][0], _HOUR_UNITS, options.decimal)[0]
    is_usable = (lead_h >= 0) & (lead_h <= MAX_LEAD_H)
    table.report.add_dropped_rows(
        Message("the lead time is not a number of hours."), table.cells.index[~is_usable]
    )
    table.report.add_fact(Message("Columns"), Message("valid time = issue time + lead time"))
    time = issued.utc + pd.to_timedelta(np.where(is_usable, lead_h, np.nan), "h").to_numpy("timedelta64[s]")
    timestamps = pd.DataFrame(
        {"time": time, "time_of_day_s": (issued.time_of_day_s + lead_h * 3600) % 86400}, table.cells.index
    )
    return timestamps.assign(has_time_of_day=True).dropna()


def _parse_period_lengths_h(table: Table, times: Times, options: GaugeOptions) -> Floats | None:
    """Parse the period lengths in hours, or return `None` if `table` has none.

    A "duration" column may be the hours of rain, so it is used only if it equals the gaps between `times`.
    """
    if "length" in table.roles:
        return parse_number_column(table, table.roles["length"][0], _HOUR_UNITS, options.decimal)[0]
    if "duration" not in table.roles or "start" not in table.roles:
        return None
    scratch_table = replace(table, report=ParseReport())
    hours = parse_number_column(scratch_table, table.roles["duration"][0], _HOUR_UNITS, options.decimal)[0]
    if not (hours[:-1] == np.diff(times) / HOUR).all():
        return None
    table.roles["length"] = table.roles["duration"]
    return hours


def _join_date_and_time_columns(table: Table) -> Table:
    """Join the columns of a start or an end that is split into a date and a time of day."""
    for role in ("start", "end"):
        if len(positions := table.roles.get(role, [])) == 2:
            date, time_of_day = (table.cells[position] for position in positions)
            if time_of_day.str.fullmatch(_TIME_OF_DAY).mean() > 0.5:
                table = replace(table, cells=table.cells.copy())
                table.cells[positions[0]] = date + " " + time_of_day
    return table


def _parse_gauge_times(table: Table, options: GaugeOptions) -> RowTimes:
    return parse_row_times(table, options, lambda _: (TAIWAN_ZONE, Message("assumed; the times carry none")))


def _use_role_as_time(table: Table, role: str) -> Table:
    return replace(table, roles=table.roles | {"time": table.roles[role]}) if role in table.roles else table


def _split_ranges(table: Table) -> tuple[Table, pd.Series | None]:
    """Return `table` with each time range replaced by its start, and the ends (`None` without ranges)."""
    for role in find_time_roles(table)[-1:]:
        cells = table.get_column(role)
        for pattern in (*_RANGES, _DASHED_TIME_RANGE):
            if cells.head(_SAMPLE_ROWS).str.match(pattern).mean() > 0.5:
                starts, ends = (column for _, column in cells.str.extract(pattern).items())
                if pattern != _DASHED_TIME_RANGE or not _has_utc_offsets(starts.dropna(), ends.dropna()):
                    split_cells = table.cells.copy()
                    split_cells[table.roles[role][0]] = starts.fillna(cells)
                    return replace(table, cells=split_cells), ends.fillna("")
    return table, None


def _has_utc_offsets(starts: pd.Series, ends: pd.Series) -> bool:
    """Return whether `ends` are UTC offsets, as in "2030-08-07 01:00-05:00", rather than times of day.

    A file has at most two offsets (standard and daylight saving time), both below 13 hours.
    """
    if not starts.str.contains(_DATE).any() or ends.nunique() > 2 or ends.str.match("1[3-9]|2").any():
        return False
    are_contiguous = [end in start[-8:] for end, start in zip(ends.iloc[:-1], starts.iloc[1:], strict=True)]
    return ends.nunique() == 1 or sum(are_contiguous) < 0.75 * len(are_contiguous)


def _parse_period_ends(
    table: Table, ends: pd.Series, starts: RowTimes, has_time_of_day: bool, options: GaugeOptions
) -> Times:
    # The end is the first occurrence of that time of day after the start.
    if ends.str.fullmatch(_TIME_OF_DAY).mean() > 0.5:
        length_s = (parse_time_of_day_s(ends.replace("", "none")) - starts.time_of_day_s - 1) % 86400 + 1
        return np.asarray(starts.utc + pd.to_timedelta(length_s, "s").to_numpy("timedelta64[s]"))
    position = table.roles[find_time_roles(table)[0]][0]
    if ends.str.fullmatch(rf"\d\d?[/月]\d\d?(日?\s*{_TIME_OF_DAY}|日)?").all():  # The start gives the year.
        ends = table.cells[position].str.extract(r"^(\d{3,4}\D)")[0].fillna("") + ends
    end_table = replace(table, roles={"time": [position]}, cells=ends.to_frame(position))
    utc = _parse_gauge_times(end_table, options).utc
    includes_last_day = not has_time_of_day and not np.isin(utc, starts.utc[starts.utc != utc]).any()
    return utc + DAY if includes_last_day else utc
