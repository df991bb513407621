"""Validation of individual fix rows, and reporting of the rows that fail."""

import numpy as np
import pandas as pd

from ...arrays import Bools
from ...language import Message
from ..tables.report import ParseReport
from .inference import MAX_WIND_MS, MIN_PRESSURE_HPA

MAX_PRESSURE_HPA = 1100
MAX_RADIUS70_KM = 5000
MAX_GALE_RADIUS_KM = 2500
# Keyed by a `DataFrame.eval` condition, in which `x != x` tests for NaN.
_INVALID_POSITION_RULES = {
    "lat != lat or lon != lon": Message("the latitude or longitude is missing. Write both in degrees."),
    "abs(lat) > 90": Message("latitude {lat:g} is beyond ±90. Check it, and that it is not the longitude."),
    "lon < -360 or lon > 540": Message("longitude {lon:g} is beyond 360. Write it in degrees east."),
    "lat == 0 and lon == 0": Message("the position 0, 0 means that there is no position."),
}
_VALID_RANGES = {
    "pressure_hpa": (
        MIN_PRESSURE_HPA,
        MAX_PRESSURE_HPA,
        Message("a pressure of {pressure_hpa:g} hPa is impossible, so it is treated as missing."),
    ),
    "wind_ms": (
        0,
        MAX_WIND_MS,
        Message("a wind of {wind_ms:g} m/s is impossible, so it is treated as missing."),
    ),
    "radius70_km": (
        0,
        MAX_RADIUS70_KM,
        Message("a radius of {radius70_km:g} km is impossible, so it is treated as missing."),
    ),
    "gale_radius_km": (
        0,
        MAX_GALE_RADIUS_KM,
        Message("a gale radius of {gale_radius_km:g} km is impossible, so it is treated as missing."),
    ),
}


def report_rows(
    fixes: pd.DataFrame, mask: Bools, reason: Message, report: ParseReport, *, drop: bool
) -> pd.DataFrame:
    """Report the rows in `mask` as dropped (if `drop`) or repaired, and return the other rows.

    The fields of `reason` are filled from the first such row of each file.
    """
    if not mask.any():
        return fixes
    for part, rows in fixes[mask].sort_values("row").groupby("part"):
        part_report = report.with_part(str(part))
        example = Message(reason.template, **(rows.iloc[0].to_dict() | reason.values))
        (part_report.add_dropped_rows if drop else part_report.add_repair)(example, rows["row"].unique())
    return fixes[~mask]


def validate_fix_rows(fixes: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Drop rows without a valid position, wrap longitudes to 0-360, and set out-of-range values to NaN."""
    for condition, reason in _INVALID_POSITION_RULES.items():
        fixes = report_rows(fixes, np.asarray(fixes.eval(condition), dtype=bool), reason, report, drop=True)
    lon = fixes["lon"]
    fixes = fixes.assign(lon=lon.where(lon.between(0, 360, "left"), (lon % 360).round(10)))
    for field, (low, high, reason) in _VALID_RANGES.items():
        # Agencies write 0 for a missing value.
        values = fixes[field] if field == "radius70_km" else fixes[field].replace(0, np.nan)
        is_out_of_range = ((values < low) | (values > high)).to_numpy()
        report_rows(fixes, is_out_of_range, reason, report, drop=False)
        fixes[field] = values.mask(is_out_of_range)
    return fixes
