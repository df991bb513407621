"""NOAA's IBTrACS as CSV, and the selection among its agencies' values, which the netCDF reader also uses."""

import datetime as dt
import threading
from dataclasses import replace

import numpy as np
import pandas as pd

from ....language import Message
from ...tables.headers import normalize_header
from ...tables.numbers import parse_number_column
from ...tables.report import ParseReport
from ...tables.table import Table
from ..inference import KNOT_MS, NAUTICAL_MILE_KM
from ..options import IBTRACS_AGENCIES, TrackOptions
from .columns import compute_mean_radius, parse_text_column
from .names import parse_storm_name
from .tabular import parse_tabular_fixes

IBTRACS_SOURCE = "NOAA IBTrACS"
NETCDF_LOCK = threading.Lock()  # The netCDF C library is not thread-safe.
_WIND_ROLES, _PRESSURE_ROLES = (
    [f"{agency}_{quantity}" for agency in IBTRACS_AGENCIES] for quantity in ("wind", "pres")
)
INTENSITY_ROLES = [*_WIND_ROLES, *_PRESSURE_ROLES]
_RADIUS_AGENCIES = {"tokyo_radii": "JMA", "usa_radii": "JTWC"}
_WIND_PERIOD_MIN = {
    **dict.fromkeys(("usa", "atcf", "cphc", "hurdat_atl", "hurdat_epa"), 1),
    "cma": 2,
    "newdelhi": 3,
    **dict.fromkeys(("tokyo", "reunion", "bom", "nadi", "wellington"), 10),
}


def is_ibtracs(table: Table) -> bool:
    """Return whether `table` has an IBTrACS id or time column, and an agency's wind or pressure column."""
    has_ibtracs_header = not {"sid", "isotime"}.isdisjoint(map(normalize_header, table.headers))
    return has_ibtracs_header and any(role in table.roles for role in INTENSITY_ROLES)


def parse_ibtracs_fixes(table: Table, options: TrackOptions) -> pd.DataFrame:
    """Parse `table` as a generic table, then select among its agencies' winds, pressures and radii."""
    table.report.add_fact(Message("Format"), Message("IBTrACS table"))
    # NUMBER is a worldwide sequence number, not the international number.
    table = replace(
        table, roles={role: positions for role, positions in table.roles.items() if role != "number"}
    )
    fixes = parse_tabular_fixes(table, options, lambda _: (dt.UTC, Message("fixed by the format")))
    agencies = pd.DataFrame({role: parse_text_column(table, role) for role in ("wmo_agency", "track_type")})
    # A column that the user selected has already been parsed.
    required_roles = [
        *([] if "wind" in table.roles else _WIND_ROLES),
        *([] if "pressure" in table.roles else _PRESSURE_ROLES),
    ]
    for role in table.roles.keys() & {*required_roles, *_RADIUS_AGENCIES}:
        columns = [
            parse_number_column(table, position, {}, options.decimal)[0] for position in table.roles[role]
        ]
        agencies[role] = (
            compute_mean_radius(np.column_stack(columns)) if role in _RADIUS_AGENCIES else columns[0]
        )
    if "wind" in table.roles:
        agency = table.headers[table.roles["wind"][0]].lower().partition("_")[0]
        fixes["wind_period_min"] = float(options.wind_period_min or _WIND_PERIOD_MIN.get(agency) or np.nan)
    return select_agency_values(fixes, agencies, table.report)


def select_agency_values(fixes: pd.DataFrame, agencies: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Fill the wind, pressure and radius of `fixes` from `agencies`, each from one agency per storm.

    Spur tracks are dropped, unless there are no others.
    """
    fixes, storm = fixes.copy(deep=False), fixes["storm"]
    if winds := [role for role in _WIND_ROLES if role in agencies]:
        wind_kt, source = _select_first_available(agencies[winds], storm, Message("Wind (kt)"), report)
        period = source.map(lambda role: _WIND_PERIOD_MIN.get(role.removesuffix("_wind")), "ignore")
        wmo_period = agencies["wmo_agency"].astype("category").map(_WIND_PERIOD_MIN).astype(float)
        fixes["wind_ms"] = wind_kt * KNOT_MS
        fixes["wind_period_min"] = period.astype(float).mask(source == "wmo_wind", wmo_period)
    if pressures := [role for role in _PRESSURE_ROLES if role in agencies]:
        fixes["pressure_hpa"], _ = _select_first_available(
            agencies[pressures], storm, Message("Pressure"), report
        )
    if radii := [role for role in _RADIUS_AGENCIES if role in agencies]:
        radius_nmi, source = _select_first_available(agencies[radii], storm, Message("Gale radius"), report)
        fixes["gale_radius_km"] = radius_nmi * NAUTICAL_MILE_KM
        fixes["radius_agency"] = source.map(_RADIUS_AGENCIES).astype("str")
    codes, names = pd.factorize(fixes["name"])
    track_type = agencies["track_type"].astype("category")
    fixes = fixes.assign(
        name=names.map(parse_storm_name)[codes],
        is_final=track_type.str.lower() == "main",
        source=IBTRACS_SOURCE,
    )
    is_spur = track_type.str.contains("spur", case=False)
    if is_spur.all():
        return fixes
    reason = Message(
        "skipped, because it is a spur: one agency's alternative positions for a storm that has a main track."
    )
    report.add_repair(reason, fixes.index[is_spur])
    return fixes[~is_spur]


def _select_first_available(
    columns: pd.DataFrame, storm: pd.Series, topic: Message, report: ParseReport
) -> tuple[np.ndarray, pd.Series]:
    """Return each storm's values from the first of `columns` that has any, and that column's name."""
    has_any = (columns > 0).groupby(storm).transform("any").to_numpy(bool)
    column_index, has_value = has_any.argmax(axis=1), has_any.any(axis=1)
    for index in np.unique(column_index[has_value]):
        report.add_fact(topic, str(columns.columns[index]).upper())
    names = pd.Series(
        pd.Categorical.from_codes(np.where(has_value, column_index, -1), columns.columns), columns.index
    )
    return columns.to_numpy(float)[np.arange(len(columns)), column_index], names
