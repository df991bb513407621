"""The generic reader for a table of fixes: CSV, TSV, a worksheet, or the records of a JSON file."""

import re

import numpy as np
import pandas as pd
from cachetools import cached

from ....arrays import Floats
from ....errors import InputError
from ....language import Message
from ...tables.headers import describe_headers, normalize_header
from ...tables.numbers import Unit, find_unit, normalize_text, parse_number_column, resolve_unit
from ...tables.options import AmbiguousInputError, format_option_name
from ...tables.report import quote_text
from ...tables.table import Table
from ...tables.times import ZoneResolver, parse_row_times
from ..inference import EARLY_ERA_END, WIND_UNITS, infer_time_zone, infer_wind_unit, parse_wind_period_min
from ..options import TrackOptions
from .columns import (
    LENGTH_UNITS,
    get_role_label,
    parse_gale_radii,
    parse_text_column,
    parse_time_column,
    read_numeric_column,
    report_column,
)
from .forecast_rows import add_forecast_columns
from .names import UNNAMED_PATTERN

_HEMISPHERES = {
    "lat": {"N": Unit("n|north|北[緯纬]?", 1), "S": Unit("s|south|南[緯纬]?", -1)},
    "lon": {"E": Unit("e|east|[東东][經经]?", 1), "W": Unit("w|west|西[經经]?", -1)},
}
_PRESSURE_UNITS = {"hPa": Unit("h ?pa|mb|mbar|百帕", 1), "kPa": Unit("k ?pa", 10), "Pa": Unit("pa", 0.01)}
# A "speed" column is wind if its correlation with pressure is below this. Translation speed's is not.
MAX_WIND_PRESSURE_CORRELATION = -0.8


def parse_tabular_fixes(
    table: Table, options: TrackOptions, resolve_zone: ZoneResolver | None = None
) -> pd.DataFrame:
    """Parse `table` into a table of fixes.

    `resolve_zone` gives the zone of naive times, if the format defines it. By default, the zone is inferred
    from the first column of naive times, and reused for the others.
    """
    options.build_vocabulary().validate_overrides(table.headers)
    _require_position_columns(table)
    resolve_zone = resolve_zone or cached({}, key=lambda _naive_times: None)(infer_time_zone)
    fixes = _parse_storm_columns(table).assign(time=parse_row_times(table, options, resolve_zone).utc)
    fixes["lat"], fixes["lon"] = _parse_positions(table, options)
    fixes["pressure_hpa"] = _parse_pressure_hpa(table, options)
    fixes["wind_ms"] = _parse_wind_ms(table, fixes, options)
    fixes["wind_period_min"] = _parse_wind_period_min(table, options)
    fixes["radius70_km"] = read_numeric_column(table, "radius70", LENGTH_UNITS, options)
    fixes["gale_radius_km"], fixes["radius_agency"] = parse_gale_radii(table, options)
    fixes["grade"] = read_numeric_column(table, "grade", {}, options)
    fixes["ended_at"] = parse_time_column(table, "ended_at", options, resolve_zone)
    return add_forecast_columns(fixes, table, options, resolve_zone)


def _require_position_columns(table: Table) -> None:
    if "lat" not in table.roles:
        raise InputError(
            "No latitude column. Call it 'lat', or choose it ({option}). {headers}",
            option=format_option_name("lat_column"),
            headers=describe_headers(table.headers),
        )
    if "lon" not in table.roles:
        raise InputError(
            "No longitude column. Call it 'lon', or choose it ({option}). {headers}",
            option=format_option_name("lon_column"),
            headers=describe_headers(table.headers),
        )


def _parse_positions(table: Table, options: TrackOptions) -> tuple[Floats, Floats]:
    if table.get_column("lat").head(200).str.fullmatch(r"[\d.,°\s]+[EW]").mean() > 0.5:
        table.roles["lat"], table.roles["lon"] = table.roles["lon"], table.roles["lat"]
        table.report.add_repair(
            Message("The latitudes end in E or W, so latitude and longitude were swapped back.")
        )
    lat, lon = (read_numeric_column(table, role, _HEMISPHERES[role], options) for role in ("lat", "lon"))
    is_valid = np.isfinite(lat + lon)
    if not is_valid.any():
        return lat, lon
    magnitude = max(np.median(abs(lat[is_valid])), np.median(abs(lon[is_valid])))
    if magnitude > 360 and not ((lat + lon)[is_valid] % 1).any():
        divisor = 100 if magnitude > 3600 else 10
        lat, lon = lat / divisor, lon / divisor
        if not re.search(r"0\.0?1", get_role_label(table, "lat")):
            reason = Message(
                "The positions are integers above 360, so they were divided by {divisor}.", divisor=divisor
            )
            table.report.add_repair(reason)
    if np.median(abs(lat[is_valid])) > 70 >= np.median(abs(lon[is_valid])):
        table.report.add_repair(
            Message("The latitudes lie beyond 70° and the longitudes do not, so the two were swapped back.")
        )
        return lon, lat
    return lat, lon


def _parse_pressure_hpa(table: Table, options: TrackOptions) -> Floats:
    pressure = read_numeric_column(table, "pressure", _PRESSURE_UNITS, options)
    if (pressure > 0).any() and 80_000 < np.median(pressure[pressure > 0]) < 110_000:
        table.report.add_repair(Message("The pressures are near 100,000, so they were read as Pa."))
        return pressure / 100
    return pressure


def _parse_wind_ms(table: Table, fixes: pd.DataFrame, options: TrackOptions) -> Floats:
    if "wind" not in table.roles:
        return np.full(len(table.cells), np.nan)
    label = get_role_label(table, "wind")
    values, factors = parse_number_column(table, table.roles["wind"][0], WIND_UNITS, options.decimal)
    if _may_be_motion_speed(table, values, fixes["pressure_hpa"], options):
        reason = Message(
            "{column} may be the storm's motion. If it is the wind, choose it ({option}).",
            column=quote_text(label),
            option=format_option_name("wind_column"),
        )
        table.report.add_repair(reason)
        return np.full(len(values), np.nan)
    report_column(table, "wind", label)
    is_unlabelled = (values > 0) & np.isnan(factors)
    if not is_unlabelled.any():
        return values * factors
    unit, reason = _resolve_wind_unit(label, values[is_unlabelled], fixes[is_unlabelled], options)
    table.report.add_fact(Message("Wind"), Message("{unit} ({reason})", unit=unit, reason=reason))
    return values * np.where(is_unlabelled, WIND_UNITS[unit].factor, factors)


def _may_be_motion_speed(table: Table, speed: Floats, pressure_hpa: pd.Series, options: TrackOptions) -> bool:
    """Return whether the wind column is named only "speed", and nothing shows that it is the wind."""
    has_generic_header = re.match("speed|velocity", normalize_header(get_role_label(table, "wind")))
    if options.wind is not None or not has_generic_header or "motion" in table.roles:
        return False
    paired = pd.DataFrame({"speed": speed, "pressure": pressure_hpa.to_numpy()})
    correlation = paired.corr(min_periods=4).iloc[0, 1]  # NaN if there are too few pairs.
    return not correlation < MAX_WIND_PRESSURE_CORRELATION


def _resolve_wind_unit(
    label: str, wind: Floats, fixes: pd.DataFrame, options: TrackOptions
) -> tuple[str, Message]:
    if options.wind_unit:
        return resolve_unit(options.wind_unit, WIND_UNITS), Message("as you chose")
    if header_unit := find_unit(label, WIND_UNITS):
        return header_unit, Message("named in the header")
    is_early = (fixes["time"] < EARLY_ERA_END).all()
    if inferred := infer_wind_unit(wind, fixes["pressure_hpa"].to_numpy(), is_early):
        return inferred
    question = Message(
        "Column {column} names no unit, and winds of up to {max_wind:g} are possible in more than one unit.",
        column=quote_text(label),
        max_wind=wind.max(),
    )
    raise AmbiguousInputError(question, "wind_unit", {unit: unit for unit in ("m/s", "kt", "km/h", "mph")})


def _parse_wind_period_min(table: Table, options: TrackOptions) -> Floats:
    period_min = options.wind_period_min or parse_wind_period_min(get_role_label(table, "wind"))
    periods = (
        np.full(len(table.cells), period_min)
        if period_min
        else read_numeric_column(table, "wind_period", {}, options)
    )
    if "wind" in table.roles:
        stated_periods = np.unique(periods[periods > 0])[:4]
        for period in stated_periods:
            table.report.add_fact(Message("Wind"), Message("{minutes:g}-minute mean", minutes=period))
        if not len(stated_periods):
            table.report.add_fact(Message("Wind"), Message("averaging period not stated"))
    return periods


def _parse_storm_columns(table: Table) -> pd.DataFrame:
    """Return each row's id, names and number, and the `storm` key that distinguishes the storms."""
    storms = pd.DataFrame(
        {role: parse_text_column(table, role) for role in ("storm_id", "number", "name", "name_zh")}
    )
    for role in ("storm_id", "number"):
        has_generic_header = normalize_header(get_role_label(table, role)) in ("id", "number", "編號")
        if has_generic_header and len(storms) > 1 and storms[role].is_unique and (storms[role] != "").all():
            storms[role] = ""  # The column is a row counter.
    filled_roles = [role for role in storms if (storms[role] != "").any()]
    for role in filled_roles:
        report_column(table, role, get_role_label(table, role))
    keys = {
        role: _build_storm_key(storms[role])
        for role in (["storm_id"] if "storm_id" in filled_roles else filled_roles)
    }
    storms["storm"] = pd.DataFrame(keys).groupby(list(keys), sort=False).ngroup() if keys else 0
    storms["name"] = storms["name"].mask(
        storms["name"].str.fullmatch(UNNAMED_PATTERN.pattern, case=False), ""
    )
    return storms


def _build_storm_key(cells: pd.Series) -> pd.Series:
    """Number the distinct `cells`, and fill in the blank ones.

    A blank takes the key of the storm that surrounds it, or of the one above if only first rows are filled.
    """
    codes, unique_values = pd.factorize(cells)
    normalized_codes, _ = pd.factorize(
        pd.Series([normalize_text(text).rstrip(".") or None for text in unique_values], dtype="str")
    )
    key = pd.Series(normalized_codes[codes], cells.index).replace(-1, np.nan)
    above, below = key.ffill(), key.bfill()
    if key.nunique() <= 1 or not (key == key.shift()).any():
        return above.bfill().fillna(-1)
    return above.where(above == below, -1)
