"""China Meteorological Administration best-track text."""

import re

import pandas as pd

from ....language import Message
from ...tables.report import ParseReport
from .blocks import has_blocks, parse_blocks, parse_hourly_timestamps, report_missing_header
from .names import parse_storm_name

CMA_SOURCE = "CMA best tracks"
_FIX_PATTERN = re.compile(r"\s*(\d{10})\s+(\d)\s+(-?\d{1,4})\s+(-?\d{1,5})\s+(-?\d{1,6})\s+(-?\d{1,6})(?!\S)")
_HEADER_PATTERN = re.compile(
    r"\s*\S+\s+\S+\s+\d+\s+(?P<serial>\d{1,4})\s+(?P<number>\d{4})\S*\s+\d\s+\d+"
    r"(?P<name>.*?)(\(-\)(?P<centre>\d*))?(\s\d{8})?"
)


def is_cma(first_lines: list[str]) -> bool:
    """Return whether `first_lines` contain a block header and a CMA fix."""
    return has_blocks(first_lines, _FIX_PATTERN)


def parse_cma_fixes(text: str, report: ParseReport) -> pd.DataFrame:
    """Parse CMA best tracks into a table of fixes, with 2-minute winds."""
    report.add_fact(Message("Format"), Message("CMA best tracks"))
    report.add_fact(Message("Wind"), Message("m/s, 2-minute mean"))
    columns = ("timestamp", "grade", "lat", "lon", "pressure_hpa", "wind_ms")
    headers, fixes = parse_blocks(text, _FIX_PATTERN, columns, report)
    first_timestamps = fixes.drop_duplicates("storm").set_index("storm")["timestamp"]
    storms = [
        _parse_header(headers[row], int(timestamp), row, report)
        for row, timestamp in first_timestamps.items()
    ]
    fixes = fixes.join(
        pd.DataFrame(storms, first_timestamps.index, ["storm_id", "name", "number"]), on="storm"
    )
    fixes["time"] = parse_hourly_timestamps(fixes["timestamp"], report)
    return fixes.assign(
        ended_at=fixes["time"].where(fixes["is_complete"]), wind_period_min=2, source=CMA_SOURCE
    )


def _parse_header(header: str, first_timestamp: int, row: int, report: ParseReport) -> tuple[str, str, str]:
    """Return the id, name and number. A secondary centre repeats the serial, and its name ends in (-)1."""
    if not (match := _HEADER_PATTERN.fullmatch(" ".join(header[:200].split()))):
        report_missing_header(row, report)
        return "", "", ""
    serial = int(match["serial"])
    # A storm that starts in December may be the first of the next year's file.
    year = first_timestamp // 10**6 + (first_timestamp // 10**4 % 100 == 12 and serial == 1)
    storm_id = f"CMA{year}-{serial:02d}" + (f"-{match['centre']}" if match["centre"] else "")
    return storm_id, parse_storm_name(match["name"]), "" if match["number"] == "0000" else match["number"]
