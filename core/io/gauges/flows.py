"""Parsing of a table's inflow, release, level and storage columns into m³/s, m and m³."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...arrays import HOUR, Bools, Floats
from ...language import Message
from ..tables.numbers import build_unknown_unit_error, parse_number_column
from ..tables.options import MAX_CHOICES, AmbiguousInputError
from ..tables.report import ParseReport, quote_text
from ..tables.table import Table
from .columns import (
    COLUMN_BY_ROLE,
    DEFAULT_UNIT_BY_ROLE,
    FLOW_UNITS,
    MISSING_CODES,
    ROLE_LABELS,
    UNITS_BY_ROLE,
    VOLUME_UNITS,
)
from .options import GaugeOptions
from .periods import compute_row_bounds
from .units import ScaledUnit, UnknownUnitError, find_table_unit_text, has_base_unit, parse_unit

# A value that equals a missing-value code is real if it differs from its neighbour by at most this multiple
# of the changes nearby, and at most this fraction of itself.
MAX_CODE_CHANGE_RATIO, MAX_CODE_CHANGE_FRACTION = 2, 0.25


@dataclass(frozen=True, eq=False)
class FlowCells:
    """Parsed values other than rain, indexed by row number. `volume_columns` are flows in m³ per row."""

    values: pd.DataFrame
    volume_columns: list[str]


def parse_flow_cells(table: Table, times: pd.Series, options: GaugeOptions) -> FlowCells:
    """Parse the columns of `table` other than rain. `times` is indexed by row number."""
    columns, volume_columns = {}, []
    for role in (role for role in UNITS_BY_ROLE if role in table.roles):
        headers = [table.headers[position] for position in table.roles[role][:MAX_CHOICES]]
        if len(headers) > 1:
            question = Message("Several columns may be the {quantity}.", quantity=ROLE_LABELS[role])
            raise AmbiguousInputError(question, f"{role}_column", {header: header for header in headers})
        unit = _resolve_column_unit(table, role, options)
        is_volume = UNITS_BY_ROLE[role] is FLOW_UNITS and unit is not None and not unit.is_rate
        columns[COLUMN_BY_ROLE[role]] = _parse_flow_column(table, role, unit, is_volume, times, options)
        volume_columns += [COLUMN_BY_ROLE[role]] * is_volume
    return FlowCells(pd.DataFrame(columns, table.cells.index), volume_columns)


def compute_flows(
    rows: pd.DataFrame, cells: FlowCells, time_marks: str, options: GaugeOptions, report: ParseReport
) -> pd.DataFrame:
    """Return the columns of `cells` in `rows`, with each volume divided by the length of its own period.

    `rows` has timestamps and values, sorted and unique in time. `time_marks` is the bound that `time` gives.
    """
    flows = rows[cells.values.columns]
    if not cells.volume_columns:
        return flows
    starts, ends = compute_row_bounds(rows, flows[cells.volume_columns], time_marks, options, report)
    seconds = (ends - starts) / HOUR * 3600
    return flows.assign(**{name: flows[name] / seconds for name in cells.volume_columns})


def report_missing_codes(table: Table, label: str, is_missing_code: Bools) -> None:
    """Report the rows in which the column `label` has a missing-value code."""
    message = Message(
        "a negative value or a code such as 9999 in {header} means missing.", header=quote_text(label)
    )
    table.report.add_repair(message, table.cells.index[is_missing_code])


def _parse_flow_column(
    table: Table, role: str, unit: ScaledUnit | None, is_volume: bool, times: pd.Series, options: GaugeOptions
) -> Floats:
    position, cell_units = table.roles[role][0], VOLUME_UNITS if is_volume else UNITS_BY_ROLE[role]
    values, cell_factors = parse_number_column(table, position, cell_units, options.decimal)
    if unit or np.isnan(cell_factors).all():
        unit_label = unit.name if unit else Message("{unit} (assumed)", unit=DEFAULT_UNIT_BY_ROLE[role])
        table.report.add_fact(
            Message("Units"), Message("{quantity} in {unit}", quantity=ROLE_LABELS[role], unit=unit_label)
        )
    is_missing_code = values < 0
    series = pd.Series(values, table.cells.index)[~is_missing_code].reindex(times.sort_values().index)
    is_missing_code |= table.cells.index.isin(_find_missing_code_rows(series.dropna()))
    report_missing_codes(table, table.get_label(position), is_missing_code)
    factors = np.where(np.isnan(cell_factors), unit.factor if unit else 1, cell_factors)
    return np.where(is_missing_code, np.nan, values * factors)


def _find_missing_code_rows(values: pd.Series) -> pd.Index:
    """Return the index of the `MISSING_CODES` in `values`, unless they fit the series.

    `values` are in time order. The longer a run of codes, the closer it must be to its neighbours.
    """
    is_code = values.isin(MISSING_CODES)
    real_values = values.mask(is_code)
    changes = real_values.dropna().diff().abs().rolling(3, center=True, min_periods=1).max()
    changes = changes.reindex(values.index)
    distances = np.fmin((values - real_values.ffill()).abs(), (values - real_values.bfill()).abs())
    tolerances = np.minimum(
        MAX_CODE_CHANGE_RATIO * np.fmax(changes.ffill(), changes.bfill()), MAX_CODE_CHANGE_FRACTION * values
    )
    run_lengths = is_code.groupby((~is_code).cumsum()).transform("sum")
    return values.index[is_code & ~(distances * run_lengths <= tolerances)]


def _resolve_column_unit(table: Table, role: str, options: GaugeOptions) -> ScaledUnit | None:
    """Return the unit from the first of `options`, the header, a unit column and the title that has one."""
    units, label = UNITS_BY_ROLE[role], table.get_label(table.roles[role][0])
    option = "flow_unit" if units is FLOW_UNITS else f"{role}_unit"
    if requested_unit := getattr(options, option):
        with suppress(UnknownUnitError):
            if unit := parse_unit(f"({requested_unit})", role):
                return unit
        raise build_unknown_unit_error(requested_unit, units)
    try:
        return parse_unit(label, role) or _find_table_unit(table, role)
    except UnknownUnitError as error:
        question = Message("The unit of {header} is unknown.", header=quote_text(error))
        raise AmbiguousInputError(question, option, {name: name for name in units}) from None


def _find_table_unit(table: Table, role: str) -> ScaledUnit | None:
    """Return the unit in a unit column or the title, unless it may belong to another quantity than `role`."""
    text = "; ".join(find_table_unit_text(table))
    is_only_quantity = len(table.roles.keys() & COLUMN_BY_ROLE.keys()) == 1
    if role == "level" and not is_only_quantity:
        return None
    if has_base_unit(text, role) or (is_only_quantity and "unit" in table.roles):
        return parse_unit(f"{table.get_label(table.roles[role][0])} ({text})", role)
    return None
