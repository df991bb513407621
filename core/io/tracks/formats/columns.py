"""Parsing of a track table's columns as numbers, text, times or gale radii."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ....arrays import Bools, Floats, Times
from ....language import Message
from ...tables.dates import DATE_ORDERS
from ...tables.headers import normalize_header
from ...tables.numbers import Unit, find_unit, normalize_text, parse_number_column
from ...tables.report import quote_text
from ...tables.table import Table
from ...tables.times import ZoneResolver, parse_row_times
from ..inference import NAUTICAL_MILE_KM
from ..options import TrackOptions
from .names import CONTROL_CHARACTER_PATTERN, MAX_NAME_LENGTH

# The apostrophe that exports put before text that a spreadsheet would evaluate as a formula.
_FORMULA_ESCAPE_PATTERN = r"^'([=+\-@\t\r])"

LENGTH_UNITS = {"km": Unit("km|公里", 1), "nmi": Unit("nmi?|nmile|海[里浬]", NAUTICAL_MILE_KM)}
# Agencies use different wind thresholds, so the header identifies the agency of a radius.
_AGENCY_HEADER_PATTERNS = {"JMA": "galeaxis|30", "JTWC": "34", "CWA": "級|15", "CMA": "radius7|级"}
_NAUTICAL_UNIT_AGENCIES = ("JMA", "JTWC")


def get_role_label(table: Table, role: str) -> str:
    """Return the label of the first column with `role`, or "" if there is none."""
    return table.get_label(table.roles[role][0]) if role in table.roles else ""


def report_column(table: Table, role: str, label: str) -> None:
    """Record in the table's report that the column `label` was read as `role`."""
    table.report.add_fact(Message("Columns"), f"{role} = {label}")


def read_numeric_column(
    table: Table, role: str, units: Mapping[str, Unit], options: TrackOptions, occurrence: int = 0
) -> Floats:
    """Parse column number `occurrence` of `role` into the internal unit; all NaN if there is no such column.

    A unit in a cell takes precedence over one in the header.
    """
    if role not in table.roles:
        return np.full(len(table.cells), np.nan)
    position = table.roles[role][occurrence]
    report_column(table, role, table.get_label(position))
    values, factors = parse_number_column(table, position, units, options.decimal)
    header_unit = find_unit(table.get_label(position), units)
    return values * np.where(np.isnan(factors), units[header_unit].factor if header_unit else 1, factors)


def parse_text_column(table: Table, role: str) -> pd.Series:
    """Return the text of the `role` column without escapes or control characters; all "" if there is none."""
    if role not in table.roles:
        return pd.Series("", table.cells.index, dtype="str")
    codes, unique_values = pd.factorize(table.get_column(role))
    unique_values = unique_values.str.replace(_FORMULA_ESCAPE_PATTERN, r"\1", regex=True).str.replace(
        CONTROL_CHARACTER_PATTERN, " ", regex=True
    )
    return pd.Series(unique_values.str.strip().str.slice(stop=MAX_NAME_LENGTH)[codes], table.cells.index)


def match_column_pattern(table: Table, role: str, pattern: str) -> Bools:
    """Mark the rows in which any column with `role` fully matches `pattern`."""
    is_match = np.zeros(len(table.cells), dtype=bool)
    for position in table.roles.get(role, []):
        is_match |= match_cells(table.cells[position], pattern)
    return is_match


def match_cells(cells: pd.Series, pattern: str) -> Bools:
    """Mark the `cells` that fully match `pattern`, ignoring case and a final full stop."""
    matches = [value for value in cells.unique() if re.fullmatch(pattern, normalize_text(value).rstrip("."))]
    return np.asarray(cells.isin(matches))


def parse_time_column(table: Table, role: str, options: TrackOptions, resolve_zone: ZoneResolver) -> Times:
    """Parse the secondary time column `role` into UTC. Blank cells are NaT.

    It has the date order of the primary column: its own dates are often all equal, and so ambiguous.
    """
    times = np.full(len(table.cells), np.datetime64("NaT", "s"))
    if role in table.roles and (is_filled := (table.get_column(role) != "").to_numpy()).any():
        report_column(table, role, get_role_label(table, role))
        reported_orders = table.report.facts.get(Message("Dates"), [])
        orders = [order for order, label in DATE_ORDERS.items() if label in reported_orders]
        if len(orders) == 1 and not options.date_order:
            options = replace(options, date_order=orders[0])
        report_without_facts = replace(table.report, facts={})
        time_table = replace(
            table,
            roles={"time": table.roles[role][:1]},
            cells=table.cells[is_filled],
            report=report_without_facts,
        )
        times[is_filled] = parse_row_times(time_table, options, resolve_zone).utc
    return times


def compute_mean_radius(radii: Floats) -> Floats:
    """Return the mean of the positive `radii` (quadrants or axes) over the last axis, or NaN if none."""
    is_positive = radii > 0
    count = is_positive.sum(axis=-1)
    return np.asarray(np.where(is_positive, radii, 0).sum(axis=-1) / np.where(count, count, np.nan))


def parse_gale_radii(table: Table, options: TrackOptions) -> tuple[Floats, pd.Series]:
    """Parse one radius column, four quadrants or two axes. Return the mean in km, and its agency or ""."""
    stated_agency = parse_text_column(table, "radius_agency")
    for role in ("gale_radii", "gale_radius"):
        if not (label := get_role_label(table, role)):
            continue
        agency = _identify_radius_agency(label)
        if agency in _NAUTICAL_UNIT_AGENCIES and not find_unit(label, LENGTH_UNITS):
            reason = Message(
                "{column} is not used, as it names no unit. Add (km) or (nmi).", column=quote_text(label)
            )
            table.report.add_repair(reason)
            continue
        column_count = len(table.roles[role]) if role == "gale_radii" else 1
        radii = [
            read_numeric_column(table, role, LENGTH_UNITS, options, occurrence)
            for occurrence in range(column_count)
        ]
        radius_km = compute_mean_radius(np.column_stack(radii))
        if np.isfinite(radius_km).any():
            agency = "CMA-single" if agency == "CMA" and column_count == 1 else agency
            return radius_km, stated_agency.where(stated_agency != "", agency)
    return np.full(len(table.cells), np.nan), stated_agency


def _identify_radius_agency(label: str) -> str:
    """Return the agency whose gale radius the header `label` names, or "" if it is not specific."""
    header = normalize_header(label)
    return next(
        (agency for agency, pattern in _AGENCY_HEADER_PATTERNS.items() if re.search(pattern, header)), ""
    )
