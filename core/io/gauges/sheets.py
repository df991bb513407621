"""Parsing of one table of a gauge file into its rain and its other quantities."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR
from ...errors import InputError
from ...language import Message
from ..tables.headers import describe_headers
from ..tables.options import format_option_name
from ..tables.report import ParseReport, quote_list
from ..tables.table import Table
from .columns import COLUMN_BY_ROLE, ROLE_LABELS
from .flows import compute_flows, parse_flow_cells
from .marks import find_bad_cells, find_forecast_rows
from .options import TIME_MARKS, GaugeOptions
from .periods import (
    MIN_DAILY_STEP_H,
    concat_rain_columns,
    find_modal_step_h,
    get_period_bounds,
    infer_time_marks,
    snap_to_hour,
)
from .rain import RainCells, compute_gauge_mean, compute_rain_amounts, parse_rain_cells
from .stations import build_station_error, deduplicate_times, find_series_names, select_station
from .timestamps import parse_row_timestamps, select_latest_issue

_MAX_LISTED_PERIODS = 6


@dataclass(frozen=True, eq=False)
class ParsedSheet:
    """A parsed table. `rain` is as in `GaugeParseResult`."""

    name: str
    rain: pd.DataFrame | None
    flows: pd.DataFrame  # Days are labelled by their end.
    step_h: float
    has_hours: bool
    forecast_times: pd.DatetimeIndex  # of `flows`
    forecast_ends: pd.DatetimeIndex  # of `rain`
    has_bad_values: bool


def read_sheet(table: Table, options: GaugeOptions, applies_flags: bool = True) -> ParsedSheet:
    """Parse `table`. If `applies_flags`, the values that its quality flags mark as bad are NaN."""
    _require_quantity_column(table)
    table = replace(select_station(table, options.station), roles=dict(table.roles))
    report, has_rain = table.report, "rain" in table.roles
    timestamps = _parse_sheet_timestamps(table, options)
    forecast_rows, superseded_rows = find_forecast_rows(table, timestamps["time"])
    forecast_times = timestamps["time"].loc[forecast_rows.difference(superseded_rows)]
    timestamps = timestamps.drop(superseded_rows)
    time_marks = infer_time_marks(timestamps, options, has_rain)
    step_h = _infer_step_h(timestamps)

    flow_cells = parse_flow_cells(table, timestamps["time"], options)
    has_flows = flow_cells.values.notna().any(axis=None)
    cells = parse_rain_cells(table, step_h, options) if has_rain else None
    values = flow_cells.values if cells is None else flow_cells.values.join(cells.depths)
    is_bad = _flag_bad_values(table, timestamps["time"], cells, options) & applies_flags
    values = values.loc[timestamps.index]
    is_bad &= values.notna()
    values = values.mask(is_bad)
    if has_flows or len(forecast_rows) < len(timestamps):
        report.add_repair(Message("marked as a forecast, so it is not used as a measurement."), forecast_rows)
    stations, members = (find_series_names(table, role, timestamps["time"]) for role in ("group", "member"))
    if stations.nunique() > 1 and has_flows:
        raise build_station_error(Message("The file has the readings of several stations."), stations)
    _report_columns(table)

    series_rows: list[pd.DataFrame] = []
    gauges_by_member: dict[str, list[pd.DataFrame]] = {}
    for (member, _), rows in timestamps.join(values).groupby([members, stations], sort=False):
        series_rows.append(deduplicate_times(rows, list(values), report))
        if cells is not None:
            amounts = compute_rain_amounts(series_rows[-1], cells, time_marks, options, report)
            for name, position in zip(_build_member_names(cells, member), amounts, strict=True):
                gauges_by_member.setdefault(name, []).append(amounts[[position]])
    if members.nunique() > 1 and has_flows:
        raise InputError("Only rain can have ensemble members. Remove the other columns.")

    rain = _combine_members(gauges_by_member, options, report) if has_rain else None
    has_periods = "start" in timestamps
    if rain is not None:
        step_h = _report_rain_periods(rain, step_h, None if has_periods else time_marks, report)
    flow_rows = series_rows[-1]  # A sheet with flows has only one series.
    ends = flow_rows["time"] + DAY if time_marks == "start" and step_h == 24 else flow_rows["time"]
    has_instants = time_marks == "end" and bool(timestamps["has_time_of_day"].all()) and not has_periods
    flows = compute_flows(flow_rows, flow_cells, time_marks, options, report).groupby(ends).last()
    return ParsedSheet(
        table.sheet,
        rain,
        flows,
        step_h,
        has_hours=step_h < 24 or has_instants,
        forecast_times=pd.DatetimeIndex(ends[flow_rows["time"].isin(forecast_times)]),
        forecast_ends=_find_forecast_ends(rain, timestamps["time"], forecast_times, time_marks),
        has_bad_values=bool(is_bad.any(axis=None)),
    )


def _flag_bad_values(
    table: Table, times: pd.Series, cells: RainCells | None, options: GaugeOptions
) -> pd.DataFrame:
    """Return the mask of `find_bad_cells`, with the columns of `FlowCells.values` and `RainCells.depths`."""
    names: dict[int, str | int] = {
        position: COLUMN_BY_ROLE[role] for role in COLUMN_BY_ROLE for position in table.roles.get(role, [])
    }
    if cells is not None:  # Two components share one column.
        names |= {
            position: min(index, len(cells.columns) - 1) for index, position in enumerate(table.roles["rain"])
        }
    is_bad = find_bad_cells(table, times, list(names), is_user_selected=bool(options.quality))
    return pd.DataFrame(
        {
            name: is_bad[[position for position in names if names[position] == name]].any(axis=1)
            for name in names.values()
        }
    )


def _find_forecast_ends(
    rain: pd.DataFrame | None, times: pd.Series, forecast_times: pd.Series, time_marks: str
) -> pd.DatetimeIndex:
    """Return the ends of the periods of `rain` whose row, among `times`, is at one of `forecast_times`."""
    if rain is None or forecast_times.empty:
        return pd.DatetimeIndex([])
    starts, ends = get_period_bounds(rain)
    is_forecast = times.isin(forecast_times).groupby(times).any()
    bounds, method = (ends, "bfill") if time_marks == "end" else (starts, "ffill")
    return ends[is_forecast.reindex(bounds, method=method, fill_value=False).to_numpy()]


def _require_quantity_column(table: Table) -> None:
    if not table.roles.keys() & COLUMN_BY_ROLE.keys():
        raise InputError(
            "No column is named as inflow or rain. Call it 'inflow' or 'rain', or say which it is "
            "({inflow}, {rain}). {headers}",
            inflow=format_option_name("inflow_column"),
            rain=format_option_name("rain_column"),
            headers=describe_headers(table.headers),
        )


def _parse_sheet_timestamps(table: Table, options: GaugeOptions) -> pd.DataFrame:
    """Return the usable rows' timestamps, snapped to the hour. Raise `InputError` if most are dropped."""
    timestamps = select_latest_issue(table, parse_row_timestamps(table, options), options)
    sheet_repairs = [repair for repair in table.report.repairs if repair.part == table.report.part]
    ParseReport(repairs=sheet_repairs).require_valid_majority(len(timestamps), Message("readings"))
    for bound in timestamps.columns.intersection(["time", "start"]):
        timestamps[bound] = snap_to_hour(timestamps[bound])
    return timestamps


def _build_member_names(cells: RainCells, row_member: str) -> list[str]:
    """Return each rain column's member name, from its header and `row_member`; "" if there is no ensemble."""
    return [f"{column.name if cells.are_members else ''} {row_member}".strip() for column in cells.columns]


def _infer_step_h(timestamps: pd.DataFrame) -> float:
    """Return the time step in hours. Dates without times are daily, regardless of missing days."""
    step_h = find_modal_step_h(timestamps["time"].to_numpy())
    if "start" in timestamps:
        step_h = ((timestamps["time"] - timestamps["start"]) / HOUR).mode()[0]
    if step_h > MIN_DAILY_STEP_H or not timestamps["has_time_of_day"].any():
        return 24
    return 1 if np.isnan(step_h) else step_h


def _report_columns(table: Table) -> None:
    for role in (
        role for role in ("group", "member", *COLUMN_BY_ROLE, "quality", "kind") if table.roles.get(role)
    ):
        headers = quote_list(table.get_label(position) for position in table.roles[role])
        table.report.add_fact(
            Message("Columns"), Message("{role} = {headers}", role=ROLE_LABELS[role], headers=headers)
        )
    table.report_unused_columns(table.roles.keys() - {"value", "duration", "coordinate", "depth"})


def _combine_members(
    gauges: dict[str, list[pd.DataFrame]], options: GaugeOptions, report: ParseReport
) -> pd.DataFrame:
    """Return a column per member, each the mean of that member's gauges."""
    means = [
        compute_gauge_mean(concat_rain_columns(frames), options.rain_weights, report).to_frame(name)
        for name, frames in gauges.items()
    ]
    rain = concat_rain_columns(means)
    if (is_empty := rain.isna().all()).any() and not is_empty.all():
        report.add_repair(
            Message("Members that have no values: {names}.", names=quote_list(rain.columns[is_empty]))
        )
        rain = rain.loc[:, ~is_empty]
    if rain.shape[1] == 1:
        return rain.set_axis([COLUMN_BY_ROLE["rain"]], axis=1)
    report.add_fact(Message("Rain"), Message("an ensemble of {count} members", count=rain.shape[1]))
    return rain


def _report_rain_periods(
    rain: pd.DataFrame, step_h: float, time_marks: str | None, report: ParseReport
) -> float:
    """Add the rain periods to `report`, and return the table's step. It is daily only if all periods are."""
    starts, ends = get_period_bounds(rain)
    lengths_h = np.unique((ends - starts) / HOUR)
    lengths_label = ", ".join(f"{hours:.3g}" for hours in lengths_h[:_MAX_LISTED_PERIODS])
    if len(lengths_h) > _MAX_LISTED_PERIODS:
        lengths_label += ", …"
    report.add_fact(Message("Rain periods"), Message("{hours} h", hours=lengths_label))
    if time_marks is None:
        report.add_fact(Message("Rain periods"), Message("each row gives its start and end"))
    else:
        time_marks_label = Message(
            "each time is {end} ({option})",
            end=TIME_MARKS[time_marks],
            option=format_option_name("time_marks"),
        )
        report.add_fact(Message("Rain periods"), time_marks_label)
    if time_marks is not None and len(rain) > 1 and lengths_h[-1] < min(step_h, MIN_DAILY_STEP_H):
        message = Message(
            "The rows are {step:g} h apart, and each covers {hours:g} h. The hours between have no value.",
            step=step_h,
            hours=lengths_h[-1],
        )
        report.add_repair(message)
    if len(rain) == 1:
        return min(float(lengths_h[0]), 24)
    return float(lengths_h[0]) if step_h == 24 and lengths_h[0] <= MIN_DAILY_STEP_H else step_h
