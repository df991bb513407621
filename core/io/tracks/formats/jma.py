"""Japan Meteorological Agency (RSMC Tokyo) best-track text."""

import re

import numpy as np
import pandas as pd

from ....language import Message
from ...tables.report import ParseReport
from ..inference import KNOT_MS, NAUTICAL_MILE_KM
from .blocks import has_blocks, parse_blocks, parse_hourly_timestamps, report_missing_header
from .columns import compute_mean_radius
from .names import parse_storm_name

JMA_SOURCE = "JMA best tracks"
FIRST_SEASON = 1951
_FIX_PATTERN = re.compile(
    r"\s*(\d{8})\s+002\s+\d\s+(\d{1,4})\s+(\d{1,5})\s+(-?\d{1,6})"
    # The wind, then a direction and two radii for 50 kt, and the same for 30 kt.
    r"(?:\s+(-?\d{1,6})(?!\S)(?:\s+\d{5}\s+\d{4}\s+\d(\d{4})\s+(\d{4}))?|[\s#]*$)"
)
_HEADER_PATTERN = re.compile(r"\S+ (?P<number>\d{4})( \d+)+( (?P<name>\D.*?))?( \d{8})?")


def is_jma(first_lines: list[str]) -> bool:
    """Return whether `first_lines` contain a block header and a JMA fix."""
    return has_blocks(first_lines, _FIX_PATTERN)


def parse_jma_fixes(text: str, report: ParseReport) -> pd.DataFrame:
    """Parse JMA best tracks into a table of fixes, with 10-minute winds and the mean 30 kt radius."""
    report.add_fact(Message("Format"), Message("JMA best tracks"))
    report.add_fact(Message("Wind"), Message("kt, 10-minute mean"))
    columns = ("timestamp", "lat", "lon", "pressure_hpa", "wind_kt", "major_axis_nmi", "minor_axis_nmi")
    headers, fixes = parse_blocks(text, _FIX_PATTERN, columns, report)
    header_rows = fixes["storm"].unique()
    storms = pd.DataFrame(
        [_parse_header(headers[row], row, report) for row in header_rows],
        header_rows,
        ["storm_id", "name", "number"],
    )
    gale_radius_nmi = compute_mean_radius(fixes[["major_axis_nmi", "minor_axis_nmi"]].to_numpy())
    century = np.where(fixes["timestamp"] // 10**6 >= FIRST_SEASON % 100, 19, 20)
    return fixes.join(storms, on="storm").assign(
        time=parse_hourly_timestamps(fixes["timestamp"] + century * 10**8, report),
        ended_at=lambda table: table["time"].where(table["is_complete"]),
        wind_ms=fixes["wind_kt"] * KNOT_MS,
        gale_radius_km=gale_radius_nmi * NAUTICAL_MILE_KM,
        radius_agency="JMA",
        wind_period_min=10,
        source=JMA_SOURCE,
    )


def _parse_header(header: str, row: int, report: ParseReport) -> tuple[str, str, str]:
    if not (match := _HEADER_PATTERN.fullmatch(" ".join(header[:200].split()))):
        report_missing_header(row, report)
        return "", "", ""
    return f"JMA{match['number']}", parse_storm_name(match["name"] or ""), match["number"]
