"""Parsing of a table's rain columns into amounts in mm per accumulation period."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...arrays import HOUR, Bools, Floats
from ...errors import InputError
from ...language import Message
from ..tables.numbers import parse_number_column
from ..tables.options import format_option_name
from ..tables.report import ParseReport, quote_text
from ..tables.table import Table
from .columns import DEPTH_UNITS, MISSING_CODES
from .flows import report_missing_codes
from .options import GaugeOptions
from .periods import (
    MIN_DAILY_STEP_H,
    compute_max_rain_mm,
    compute_row_bounds,
    select_disjoint_periods,
)
from .rain_columns import (
    RainColumn,
    RainUnit,
    build_rain_unit_error,
    find_rain_components,
    parse_rain_unit,
    resolve_rain_unit,
    select_rain_columns,
)
from .running_totals import (
    build_rain_kind_error,
    difference_totals,
    has_running_total_pattern,
    is_implausible_rise,
)
from .units import find_table_unit_text

# Differencing a model's totals leaves small negative values, which are read as 0.
MIN_VALID_RAIN_MM = -0.5
_RAIN_MISSING_CODES, _INCH_MISSING_CODE = (*MISSING_CODES, 999, 999.9), 99.99
# CWA's codes for a trace, and for rain that is included in a later row.
_TRACE_PATTERN = r"(?i)t|tr|trace|雨跡|微量|<\s*0\.[0-5]\d*|-9\.8|-9998(\.0)?"
_DEFERRED_PATTERN = r"&|-9996(\.0)?|-999\.6"
_TOTAL_PATTERN = r"total|sum|^tp|apcp|count|合計|[總总]"
_DEFERRED = -np.inf  # Sentinel for a deferred row, until its amount is computed.


@dataclass(frozen=True, eq=False)
class RainCells:
    """Parsed rain values. `depths` is indexed by row number, with one column for each of `columns`.

    Values are in mm; for a rate, in mm per `RainUnit.rate_period_h`.
    """

    columns: list[RainColumn]
    units: list[RainUnit]
    depths: pd.DataFrame
    are_members: bool


def parse_rain_cells(table: Table, step_h: float, options: GaugeOptions) -> RainCells:
    """Select the rain columns of `table`, record them in `table.roles`, and parse their values."""
    is_user_selected = options.rain is not None
    components = [] if is_user_selected else find_rain_components(table)
    columns, are_members = (
        (components, False) if components else select_rain_columns(table, step_h, is_user_selected)
    )
    table.roles["rain"] = [column.position for column in columns]
    units, depths = zip(*(_parse_depths(table, column, options) for column in columns), strict=True)
    if components:
        table.report.add_fact(Message("Rain"), Message("the sum of its two components"))
        columns, units, depths = columns[:1], units[:1], (depths[0] + depths[1],)
    return RainCells(columns, list(units), pd.DataFrame(np.array(depths).T, table.cells.index), are_members)


def compute_rain_amounts(
    rows: pd.DataFrame, cells: RainCells, time_marks: str, options: GaugeOptions, report: ParseReport
) -> pd.DataFrame:
    """Return one station's rain in mm by (`start`, `end`), with one column for each of `cells.columns`.

    `rows` has its timestamps and depths, sorted and unique in time. `time_marks` is the bound that `time`
    gives.
    """
    first_column, kind = cells.columns[0], options.rain_kind
    if "start" in rows and len(rows) > 1 and rows["start"].nunique() == 1 and kind != "amount":
        kind = "running"  # All rows accumulate from the same start.
        rows = rows.assign(start=rows["time"].shift().fillna(rows["start"]))
    is_running = _is_running_total(first_column, kind, rows["time"])
    if is_running and rows["has_time_of_day"].all():
        time_marks = "end"  # A running total covers the rain before its timestamp.
    period_h = first_column.period_h
    if period_h is None and len(rows) == 1 and rows["has_time_of_day"].all():
        period_h = 1 if is_running and kind != "running" else cells.units[0].rate_period_h
    starts, ends = compute_row_bounds(
        rows,
        rows[cells.depths.columns],
        time_marks,
        options,
        report,
        period_h=period_h,
        is_running=is_running,
    )
    hours = ((ends - starts) / HOUR).to_numpy()

    depths = rows[cells.depths.columns].set_axis(ends.to_numpy())
    if is_running:
        report.add_fact(
            Message("Rain"),
            Message("a running total, so each row's rain is the increase from the previous row"),
        )
        totals = depths.replace(_DEFERRED, np.nan)
        amounts = totals.apply(difference_totals, args=(rows.index, first_column, kind, report))
    else:
        rate_periods_h = np.array([unit.rate_period_h or np.nan for unit in cells.units])
        is_kind_unstated = kind is None and np.isnan(rate_periods_h).all()
        if is_kind_unstated and _is_possible_running_total(depths, hours, first_column):
            _confirm_rising_amounts(depths, hours, first_column, report)
        rates_to_amounts = np.nan_to_num(hours[:, None] / rate_periods_h, nan=1)
        amounts = (depths * rates_to_amounts).apply(_distribute_deferred_rain)
    amounts = _mask_impossible_rain(amounts.set_axis(rows.index), hours, report)

    is_selected = select_disjoint_periods(starts.to_numpy(), ends.to_numpy())
    report.add_repair(
        Message("its period overlaps another row's, so its rain is not used."), rows.index[~is_selected]
    )
    return amounts.set_axis(pd.MultiIndex.from_arrays([starts, ends], names=["start", "end"]))[is_selected]


def compute_gauge_mean(gauges: pd.DataFrame, weights: tuple[float, ...], report: ParseReport) -> pd.Series:
    """Return the weighted mean of the columns of `gauges`, renormalising `weights` over available ones."""
    gauge_count = gauges.shape[1]
    gauge_weights = np.array(weights or np.ones(gauge_count), dtype=float)
    are_valid = np.isfinite(gauge_weights).all() and (gauge_weights >= 0).all() and gauge_weights.sum() > 0
    if len(gauge_weights) != gauge_count or not are_valid:
        raise InputError(
            "Give {count} rain weights, one for each gauge, none of them negative.", count=gauge_count
        )
    if gauge_count == 1:
        return gauges.iloc[:, 0]
    weights_label = (
        ", ".join(f"{weight:.3g}" for weight in gauge_weights / gauge_weights.sum())
        if weights
        else Message("equally")
    )
    report.add_fact(
        Message("Rain"),
        Message("mean of {count} gauges, weighted {weights}", count=gauge_count, weights=weights_label),
    )
    values = np.ascontiguousarray(gauges.to_numpy().T)
    available_weight = gauge_weights @ np.isfinite(values)
    if incomplete_count := int((np.isnan(values).any(axis=0) & (available_weight > 0)).sum()):
        report.add_repair(
            Message(
                "Times at which a gauge is missing, so the mean uses the other gauges: {count:,}.",
                count=incomplete_count,
            )
        )
    return pd.Series(
        gauge_weights @ np.nan_to_num(values) / np.where(available_weight > 0, available_weight, np.nan),
        gauges.index,
    )


def _parse_depths(table: Table, column: RainColumn, options: GaugeOptions) -> tuple[RainUnit, Floats]:
    unit = resolve_rain_unit(column.label, options.rain_unit) or _find_table_rain_unit(table)
    cells = table.cells[column.position]
    is_trace, is_deferred = cells.str.fullmatch(_TRACE_PATTERN), cells.str.fullmatch(_DEFERRED_PATTERN)
    is_amount = ~(is_trace | is_deferred).to_numpy()
    values, cell_factors = np.zeros(len(cells)), np.full(len(cells), np.nan)
    values[is_amount], cell_factors[is_amount] = parse_number_column(
        replace(table, cells=table.cells[is_amount]), column.position, DEPTH_UNITS, options.decimal
    )
    if unit is None and np.isnan(cell_factors).all():
        # In model output, columns with these names are in m, or in kg/m²/s.
        is_in_model_units = (
            column.has_pattern(r"^(tp|pr|total.precip\w*)\b") and 0 < np.nanmax(values, initial=0) < 1
        )
        if is_in_model_units or column.has_pattern(r"rate|flux|intensity|[強强]"):
            raise build_rain_unit_error(
                Message("{header} names no unit, and may not be in mm.", header=quote_text(column.label))
            )
        table.report.add_fact(Message("Units"), Message("rain in mm (assumed)"))
    elif unit:
        table.report.add_fact(Message("Units"), Message("rain in {unit}", unit=unit.name))
    unit = unit or RainUnit("mm", 1)
    depths = values * np.where(np.isnan(cell_factors), unit.factor_mm, cell_factors)
    is_missing_code = _flag_missing_codes(values, depths, unit)
    report_missing_codes(table, column.label, is_missing_code)
    return unit, np.where(is_deferred, _DEFERRED, np.where(is_missing_code, np.nan, np.maximum(depths, 0)))


def _flag_missing_codes(values: Floats, depths_mm: Floats, unit: RainUnit) -> Bools:
    """Flag the missing-value codes among `values`, which are as written. `depths_mm` are converted."""
    is_negative = (depths_mm / min(unit.rate_period_h or 1, 1) <= MIN_VALID_RAIN_MM) | (values <= -1)
    codes = (*_RAIN_MISSING_CODES, _INCH_MISSING_CODE) if unit.name == "in" else _RAIN_MISSING_CODES
    return np.asarray(is_negative | np.isin(values, codes))


def _find_table_rain_unit(table: Table) -> RainUnit | None:
    """Find the rain unit in a unit column, or in a title line such as "Units: inches"."""
    names = find_table_unit_text(table)
    if len(names) > 1:
        raise InputError("The rows have several units. Keep the rows of rain, all in one unit.")
    if names and ("unit" in table.roles or parse_rain_unit(names[0])):
        return resolve_rain_unit(f"({names[0]})", None)
    return None


def _is_running_total(column: RainColumn, kind: str | None, times: pd.Series) -> bool:
    """Return whether `column` is a running total. A daily total that is read once a day is not."""
    if kind != "running" and column.resets_daily and times.diff().min() >= MIN_DAILY_STEP_H * HOUR:
        return False
    return column.is_running if kind is None else kind != "amount"


def _is_possible_running_total(depths: pd.DataFrame, hours: Floats, column: RainColumn) -> bool:
    """Return whether the values resemble a running total, for a header that does not specify the kind."""
    wet_columns = [values for _, values in depths.items() if values.max() > 0]
    if not wet_columns or column.period_h:
        return False
    if (column.window_h or 0) > max(2 * np.median(hours), 1):
        return True  # For example, daily rain in hourly rows.
    if column.has_pattern(r"total.prec|^tp|apcp") and len(depths) == 3:
        # Models use these names for running totals, so three increasing values suffice.
        return all((values.diff().iloc[1:] > 0).all() for values in wet_columns)
    are_running = [has_running_total_pattern(values, pd.Series(hours)) for values in wet_columns]
    are_monotonic = [values.is_monotonic_increasing for values in wet_columns]
    return any(are_running) and bool(np.logical_or(are_running, are_monotonic).all())


def _confirm_rising_amounts(
    depths: pd.DataFrame, hours: Floats, column: RainColumn, report: ParseReport
) -> None:
    """Report that rising `depths` are read as amounts, or raise `AmbiguousInputError` if that is doubtful.

    Hourly rain often rises for several rows, as at the start of a typhoon. Longer periods seldom do.
    """
    names_total = (column.window_h or 0) > 1 or column.has_pattern(_TOTAL_PATTERN)
    if (
        names_total
        or np.median(hours) > 1
        or any(is_implausible_rise(values) for _, values in depths.items())
    ):
        raise build_rain_kind_error(column.label)
    message = Message(
        "{header} keeps rising, and is read as the rain of each period. "
        "If it is a running total, set {option}.",
        header=quote_text(column.label),
        option=format_option_name("rain_kind"),
    )
    report.add_repair(message)


def _distribute_deferred_rain(amounts: pd.Series) -> pd.Series:
    """Distribute each amount evenly over its own row and the `_DEFERRED` rows before it."""
    is_deferred = amounts == _DEFERRED
    if not is_deferred.any():
        return amounts
    group_ids = (~is_deferred).shift(fill_value=True).cumsum().to_numpy()
    groups = amounts.mask(is_deferred).groupby(group_ids)
    return groups.transform("last") / groups.transform("size")


def _mask_impossible_rain(amounts: pd.DataFrame, hours: Floats, report: ParseReport) -> pd.DataFrame:
    """Set amounts above `compute_max_rain_mm` to NaN. Raise `InputError` if over half the wet values are."""
    impossible = amounts > compute_max_rain_mm(hours)[:, None]
    if impossible.any(axis=None):
        index = int(impossible.any(axis=1).argmax())
        message = Message(
            "{rain:,.0f} mm in {hours:g} h is impossible, so it is missing. The limit is {limit:,.0f} mm.",
            rain=amounts.iloc[index].max(),
            hours=hours[index],
            limit=compute_max_rain_mm(hours)[index],
        )
        if impossible.sum(axis=None) > (amounts > 0).sum(axis=None) / 2:
            raise InputError(
                "Most of the rain is impossible. Row {row}: {reason} Check {unit}, {period} and {kind}.",
                row=amounts.index[index],
                reason=message,
                unit=format_option_name("rain_unit"),
                period=format_option_name("rain_period"),
                kind=format_option_name("rain_kind"),
            )
        report.add_repair(message, amounts.index[impossible.any(axis=1)])
    return amounts.mask(impossible)
