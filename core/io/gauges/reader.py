"""The gauge file reader, and conversion of its result to hourly series."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from ...arrays import DAY, HOUR
from ...errors import InputError
from ...language import Message
from ...records.site import MARKED_BAD_COLUMNS
from ..rain_grids.reader import reject_rain_grids
from ..tables.options import AmbiguousInputError, format_option_name
from ..tables.report import ParseReport
from ..tables.table import Table
from .agencies import apply_source_defaults, read_gauge_tables
from .columns import COLUMN_BY_ROLE
from .options import GaugeOptions
from .periods import (
    concat_rain_columns,
    get_period_bounds,
    resample_rain_hourly,
    to_period_index,
)
from .sheets import ParsedSheet, read_sheet

GAUGE_TEMPLATE = "time (UTC+8),rain_mm,inflow_cms\n2030-08-07 01:00,2.5,80\n2030-08-07 02:00,6,95\n"
_MIN_REPORTED_RAIN_MM = 0.05


@dataclass(frozen=True, eq=False)
class GaugeParseResult:
    """A parsed gauge file. All times are UTC, sorted and unique.

    `rain` is in mm by (`start`, `end`), with the single column `rain_mm` or a column per member.
    `flows` has the other quantities by time of reading. It is `None` if the file gives them by date only.
    `table` has both, under the names in `COLUMN_BY_ROLE`, with an ensemble reduced to its mean. It labels
    days by their start, and all other periods by their end. `step_h` is its most frequent step.

    Values that the file marks as bad are NaN, and `marked_bad` has them by hour ending. Rows that it marks
    as forecasts are in `rain` and `table`, but not in `flows`. `forecast_times` has their labels in
    `table`, and `forecast_ends` the ends of their rain periods.
    """

    table: pd.DataFrame
    step_h: int
    report: ParseReport
    rain: pd.DataFrame | None
    flows: pd.DataFrame | None
    forecast_ends: pd.DatetimeIndex = field(default_factory=lambda: pd.DatetimeIndex([]))
    forecast_times: pd.DatetimeIndex = field(default_factory=lambda: pd.DatetimeIndex([]))
    marked_bad: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def measured_rain(self) -> pd.DataFrame | None:
        """`rain` without the periods that are marked as forecasts."""
        return (
            None
            if self.rain is None
            else self.rain[~get_period_bounds(self.rain)[1].isin(self.forecast_ends)]
        )

    @property
    def has_forecast_rain(self) -> bool:
        """Whether the file marks any rain as a forecast."""
        return not self.forecast_ends.empty

    @property
    def has_measurements(self) -> bool:
        """Whether any row with a value is not marked as a forecast."""
        return not self.table.dropna(how="all").index.isin(self.forecast_times).all()


def read_gauge(data: bytes, options: GaugeOptions = GaugeOptions()) -> GaugeParseResult:  # noqa: B008
    """Parse the gauge file `data`: delimited text, a workbook or JSON.

    Raises `AmbiguousInputError` if an option must resolve an ambiguity, and `InputError` if it is unreadable.
    """
    reject_rain_grids(data)
    report = ParseReport()
    tables = read_gauge_tables(data, options, report)
    options.build_vocabulary().validate_overrides(tables[0].headers)
    sheets = [read_sheet(*apply_source_defaults(table, options)) for table in tables]
    parse_result = _combine_sheets(sheets, report)
    has_bad_values = any(sheet.has_bad_values for sheet in sheets)
    if parse_result.table.isna().all(axis=None):
        if has_bad_values:
            raise InputError(
                "The file's quality flags mark every value as bad. Check them, or choose another file."
            )
        raise InputError("Every value is missing or not a number. Check the columns, or choose another file.")
    if has_bad_values:
        return replace(parse_result, marked_bad=_read_marked_bad_values(tables, options, parse_result))
    return parse_result


def resample_flows_hourly(flows: pd.DataFrame) -> pd.DataFrame:
    """Resample `flows` to hour ending: the mean of each flow, and the last level and storage."""
    hour_groups = flows.groupby(pd.DatetimeIndex(flows.index).ceil("h"))
    return pd.DataFrame(
        {
            name: hour_groups[name].mean() if name.endswith("_cms") else hour_groups[name].last()
            for name in flows
        },
        pd.DatetimeIndex([], name="time") if flows.columns.empty else None,
    )


def to_hourly_rain(parse_result: GaugeParseResult) -> pd.DataFrame:
    """Return the rain forecast in mm by UTC hour ending, with a column per ensemble member."""
    if parse_result.rain is None or parse_result.rain.isna().all(axis=None):
        raise InputError(
            "The rain forecast has no rain. Call its column 'rain_mm', or choose it ({option}).",
            option=format_option_name("rain_column"),
        )
    return resample_rain_hourly(parse_result.rain).dropna(how="all")


def to_hourly_measurements(parse_result: GaugeParseResult, now: np.datetime64 | None = None) -> pd.DataFrame:
    """Return the readings by UTC hour ending. Rain is spread over its period; other values are not.

    The rain of a period that has not ended at `now` is excluded, and `parse_result.report` records that.
    Rows that the file marks as forecasts are excluded. Values that it marks as bad are moved to
    `MARKED_BAD_COLUMNS`.
    """
    if not parse_result.has_measurements:
        raise InputError("Every row is marked as a forecast, so the file has no measurements.")
    if parse_result.rain is not None and parse_result.rain.shape[1] > 1:
        raise InputError(
            "The file holds an ensemble, which is not a measurement. Give it as the rain forecast."
        )
    if parse_result.flows is None:
        raise InputError("The readings have dates but no hours. Give the hour of each inflow or level.")
    hourly_flows = resample_flows_hourly(parse_result.flows)
    if not parse_result.marked_bad.empty:
        hourly_flows = hourly_flows.join(
            parse_result.marked_bad.rename(columns=MARKED_BAD_COLUMNS), how="outer"
        )
    if (rain := parse_result.measured_rain) is None:
        return hourly_flows
    if now is not None:
        starts, ends = get_period_bounds(rain)
        is_unfinished = (starts + HOUR <= now) & (now < ends)
        if is_unfinished.any():
            parse_result.report.add_repair(
                Message("A period of rain has not ended by now, so its total is not used.")
            )
        rain = rain[~is_unfinished]
    return hourly_flows.join(resample_rain_hourly(rain), how="outer")


def get_rain_period_ends(parse_result: GaugeParseResult) -> dict[int, int]:
    """Map each hour inside a longer rain period to the end of that period, both in seconds since 1970."""
    if parse_result.rain is None:
        return {}
    starts, ends = (bounds.as_unit("s").asi8.tolist() for bounds in get_period_bounds(parse_result.rain))
    hour_s = int(HOUR.astype(np.int64))
    return {
        hour: end
        for start, end in zip(starts, ends, strict=True)
        for hour in range((start // hour_s + 1) * hour_s, end, hour_s)
    }


def _read_marked_bad_values(
    tables: list[Table], options: GaugeOptions, parse_result: GaugeParseResult
) -> pd.DataFrame:
    """Return the hourly measurements that `tables` give only if their quality flags are ignored."""
    report = ParseReport()
    with suppress(InputError):  # The bad values may make the file unreadable.
        sheets = [
            read_sheet(*apply_source_defaults(replace(table, report=report), options), applies_flags=False)
            for table in tables
        ]
        all_values = to_hourly_measurements(_combine_sheets(sheets, report))
        is_missing = to_hourly_measurements(parse_result).reindex_like(all_values).isna()
        return all_values.where(is_missing).dropna(how="all").dropna(how="all", axis=1)
    return pd.DataFrame()


def _combine_sheets(sheets: list[ParsedSheet], report: ParseReport) -> GaugeParseResult:
    rain, flows = _concat_sheets(sheets, report)
    step_h = min(sheet.step_h for sheet in sheets)
    table = _build_combined_table(rain, flows, step_h, report)
    period = Message(
        "{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC, {count:,} rows",
        first=table.index[0],
        last=table.index[-1],
        count=len(table),
    )
    report.add_fact(Message("Period"), period)
    has_hours = flows.columns.empty or all(sheet.has_hours for sheet in sheets)
    flow_times = pd.DatetimeIndex([time for sheet in sheets for time in sheet.forecast_times])
    rain_ends = pd.DatetimeIndex([end for sheet in sheets for end in sheet.forecast_ends])
    forecast_times = rain_ends if flows.columns.empty else flow_times
    return GaugeParseResult(
        table,
        max(round(step_h), 1),
        report,
        rain,
        flows.drop(flow_times) if has_hours else None,
        forecast_ends=rain_ends,
        forecast_times=forecast_times - DAY
        if step_h == 24
        else forecast_times.ceil("h" if step_h < 1 else "s"),
    )


def _concat_sheets(
    sheets: list[ParsedSheet], report: ParseReport
) -> tuple[pd.DataFrame | None, pd.DataFrame]:
    """Concatenate consecutive `sheets`. Raise `AmbiguousInputError` if over a quarter of the times repeat."""
    flows = pd.concat([sheet.flows for sheet in sheets])
    if len(sheets) > 1 and flows.index.duplicated().mean() > 1 / 4:
        names = {sheet.name: sheet.name for sheet in sheets}
        raise AmbiguousInputError(Message("Several sheets cover the same times."), "sheet", names)
    if flows.index.has_duplicates:
        report.add_repair(Message("Some times are in several sheets; the later sheet's values are used."))
    rain_frames = [sheet.rain for sheet in sheets if sheet.rain is not None]
    rain = concat_rain_columns(rain_frames) if rain_frames else None
    if rain is not None and len(rain_frames) > 1:
        rain = pd.DataFrame({name: rain[[name]].ffill(axis=1).iloc[:, -1] for name in rain.columns.unique()})
    return rain, flows.groupby("time").last()


def _build_combined_table(
    rain: pd.DataFrame | None, flows: pd.DataFrame, step_h: float, report: ParseReport
) -> pd.DataFrame:
    """Build `GaugeParseResult.table`, and add its step to `report`."""
    if step_h < 1:
        report.add_fact(
            Message("Step"), Message("{minutes:g} minutes, aggregated to hours", minutes=step_h * 60)
        )
        flows = resample_flows_hourly(flows)
    else:
        report.add_fact(Message("Step"), Message("{hours} h", hours=f"{step_h:g}"))
    table = flows.shift(-24, freq="h") if step_h == 24 else flows
    if rain is not None:
        rain = _aggregate_subhourly_rain(rain, step_h, report)
        _, ends = get_period_bounds(rain)
        mean = rain.mean(axis=1).set_axis(ends - DAY if step_h == 24 else ends).rename(COLUMN_BY_ROLE["rain"])
        table = mean.to_frame() if table.columns.empty else table.join(mean, how="outer")
    return table[[name for name in COLUMN_BY_ROLE.values() if name in table]].rename_axis("time")


def _aggregate_subhourly_rain(rain: pd.DataFrame, step_h: float, report: ParseReport) -> pd.DataFrame:
    """Sum `rain` to hours if `step_h` is below 1. At any step, report the rain of incomplete hours."""
    starts, ends = get_period_bounds(rain)
    if not ((ends - starts) < HOUR).any():
        return rain
    hourly_rain = resample_rain_hourly(rain)
    if (excluded_mm := rain.sum().mean() - hourly_rain.sum().mean()) > _MIN_REPORTED_RAIN_MM:
        message = Message(
            "An hour that lacks a reading has no rain total. This excludes {rain:,.1f} mm.", rain=excluded_mm
        )
        report.add_repair(message)
    return to_period_index(hourly_rain) if step_h < 1 else rain
