"""ATCF decks: the best tracks (b-decks) and the forecasts (a-decks) of JTWC and NHC."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ....arrays import DAY, HOUR, Times
from ....language import Message
from ....times import read_wall_clock
from ...tables.dates import NOT_A_TIME
from ...tables.report import ParseReport, quote_text
from ..inference import KNOT_MS, NAUTICAL_MILE_KM
from .blocks import parse_hourly_timestamps
from .columns import compute_mean_radius
from .json_records import parse_json_number
from .names import parse_agency_code, parse_storm_name

ATCF_SOURCE = "ATCF deck"
_ROW_PREFIX = (
    r"\s*(?P<basin>[A-Z]{2}),\s*(?P<serial>\d\d?),\s*(?P<timestamp>\d{10}),"
    r"\s*(?P<minute>\d{0,2}),\s*(?P<tech>\w+),"
)
_DECK_PATTERN = re.compile(_ROW_PREFIX, re.IGNORECASE)
_ROW_PATTERN = re.compile(
    _ROW_PREFIX
    + r"\s*(?P<tau>-?\d{0,3}),\s*(?P<lat>\d{1,4})(?P<ns>[NS]?),\s*(?P<lon>\d{1,4})(?P<ew>[EW]?)\s*"
    r"(?:$|,\s*(?P<wind>-?\d{1,6})?\s*(?:$|,\s*(?P<pressure>-?\d{1,6})?))",
    re.IGNORECASE,
)
_STAGE_FIELD, _THRESHOLD_FIELD, _RADIUS_FIELDS, _NAME_FIELD = 10, 11, slice(13, 17), 27
_GALE_THRESHOLDS_KT = ("34", "35")
# The best track and the warning centre's analyses.
_OBSERVED_TECHS = ("BEST", "CARQ", "WRNG")
# Extrapolation and climatology are verification baselines, and would degrade a consensus.
_BASELINE_TECHS = ("XTRP", "CLIP", "CLP5", "CLIM", "C120", "OCD5", "BCD5", "TCLP", "HPAC", "DRCL")
_ENSEMBLE_PATTERNS = {
    "GEFS": r"A[PC](\d\d)",
    "ECMWF-ENS": r"E[ENPC](\d\d)",
    "MOGREPS": r"UE(\d\d)",
    "GEPS": r"C[PC](\d\d)",
    "NAVGEM-ENS": r"N[PC](\d\d)",
    "Weather Lab": r"F(\d\d\d)",
}
# Provisional designations of unnamed storms.
_PLACEHOLDER_NAME_PATTERN = re.compile(
    r"invest|genesis\d*|td|(twenty|thirty|forty)?-?"
    r"(one?|two?|thr\w{0,2}|fou?r?|fiv?e?|six|sev\w{0,2}|eig\w{0,2}|nine?)?"
    r"|ten|eleven|twelve|\w+teen",
    re.IGNORECASE,
)
# A b-deck grows while its storm is active. It is complete once it is this old and the storm has decayed.
MIN_COMPLETE_DECK_AGE = 14 * DAY
DECAYED_PEAK_FRACTION = 0.7


class _Fix(NamedTuple):
    """The fields common to the rows for the 34, 50 and 64 kt radii of one fix."""

    storm: str
    timestamp: int
    minute: int
    tech: str
    tau: int
    lat: float
    lon: float
    wind_ms: float
    pressure_hpa: float


def is_atcf(first_lines: list[str]) -> bool:
    """Return whether any of `first_lines` is a row of an ATCF deck."""
    return any(_DECK_PATTERN.match(_normalize_separators(line)) for line in first_lines)


def is_comment(line: str) -> bool:
    """Return whether `line` is a comment, such as the licence text at the top of Weather Lab's decks."""
    return line.lstrip().startswith("#")


def parse_atcf_fixes(text: str, report: ParseReport) -> pd.DataFrame:
    """Parse an a-deck or a b-deck into a table of fixes, without baselines and wind-only forecasts."""
    lines_by_fix = _group_lines_by_fix(text, report)
    is_b_deck = {fix.tech for fix in lines_by_fix} == {"BEST"}
    report.add_fact(Message("Format"), "ATCF b-deck" if is_b_deck else "ATCF a-deck")
    report.add_fact(Message("Wind"), Message("kt, 1-minute mean"))
    fixes = [fix for fix in lines_by_fix if _is_usable(fix, report)]
    report.require_valid_majority(len(fixes), Message("fixes"))

    fields = pd.DataFrame(fixes, index=[min(lines_by_fix[fix]) for fix in fixes])
    lines = [list(lines_by_fix[fix].values()) for fix in fixes]
    times, issue_times = _compute_times(fields, report)
    storm_ids = _build_storm_ids(fixes)
    gale_radii_nmi = np.array([_parse_gale_radii_nmi(fix_lines) for fix_lines in lines])
    is_decayed = _mark_decayed_fixes(fixes, storm_ids, [fix_lines[0][_STAGE_FIELD] for fix_lines in lines])
    forecasters = [_identify_forecaster(fix.tech) for fix in fixes]
    table = fields[["storm", "lat", "lon", "wind_ms", "pressure_hpa"]].assign(
        time=times,
        issue_time=issue_times,
        agency=[agency for agency, _ in forecasters],
        member=[member for _, member in forecasters],
        storm_id=storm_ids,
        name=[_parse_name_cell(fix_lines[0][_NAME_FIELD]) for fix_lines in lines],
        gale_radius_km=compute_mean_radius(gale_radii_nmi) * NAUTICAL_MILE_KM,
        is_final=(times < read_wall_clock() - MIN_COMPLETE_DECK_AGE) & is_decayed,
        radius_agency="JTWC",
        wind_period_min=1,
        source=ATCF_SOURCE,
    )
    return table if is_b_deck else table[~_mark_repeated_analyses(table, fixes)]


def _normalize_separators(text: str) -> str:
    """Restore the commas of a deck that a spreadsheet saved with semicolons, tabs or quotes."""
    separator = max(",;\t", key=text.count)
    return text.replace('"', "").replace(separator, ",")


def _compute_times(fields: pd.DataFrame, report: ParseReport) -> tuple[Times, Times]:
    """Return the valid times, and the issue times (NaT for observed fixes). `fields` has a row per `_Fix`."""
    minutes = fields["minute"].to_numpy() * np.timedelta64(60, "s")
    base_times = parse_hourly_timestamps(fields["timestamp"], report) + minutes
    issue_times = np.where(fields["tech"].isin(_OBSERVED_TECHS), NOT_A_TIME, base_times)
    return base_times + fields["tau"].to_numpy() * HOUR, issue_times


def _group_lines_by_fix(text: str, report: ParseReport) -> dict[_Fix, dict[int, list[str]]]:
    """Return the cells of each fix's lines, keyed by row number."""
    lines: dict[_Fix, dict[int, list[str]]] = {}
    invalid_lines = {}
    for row_number, line in enumerate(_normalize_separators(text).split("\n"), 1):
        if match := _ROW_PATTERN.match(line):
            padded_line = line + "," * _NAME_FIELD
            lines.setdefault(_parse_fix(match), {})[row_number] = padded_line.split(",", _NAME_FIELD + 1)
        elif line.strip() and not is_comment(line):
            invalid_lines[row_number] = line
    if invalid_lines:
        example = quote_text(next(iter(invalid_lines.values())))
        report.add_dropped_rows(
            Message("{line} is not a complete ATCF row. Correct or delete it.", line=example), invalid_lines
        )
    return lines


def _parse_fix(match: re.Match[str]) -> _Fix:
    """Parse a matched row. Negative codes such as -999 become 0, which means missing."""
    groups = match.groupdict("0")
    tech = groups["tech"].upper()
    return _Fix(
        storm=f"{groups['basin'].upper()}{groups['serial']:0>2}",
        timestamp=int(groups["timestamp"]),
        # In other rows, this field is the technique number.
        minute=int(groups["minute"] or 0) if tech == "BEST" else 0,
        tech=tech,
        tau=int(groups["tau"].rstrip("-") or 0),
        lat=int(groups["lat"]) / (-10 if groups["ns"].upper() == "S" else 10),
        lon=int(groups["lon"]) / (-10 if groups["ew"].upper() == "W" else 10),
        wind_ms=max(int(groups["wind"]), 0) * KNOT_MS,
        pressure_hpa=max(float(groups["pressure"]), 0.0),
    )


def _is_usable(fix: _Fix, report: ParseReport) -> bool:
    if fix.tech in _BASELINE_TECHS:
        report.add_fact(Message("Not used"), Message("extrapolation and climatology"))
        return False
    if fix.tech != "BEST" and fix.lat == fix.lon == 0:
        report.add_fact(Message("Not used"), Message("wind-only forecasts"))
        return False
    return True


def _parse_gale_radii_nmi(lines: list[list[str]]) -> list[float]:
    gale_lines = (cells for cells in lines if cells[_THRESHOLD_FIELD].strip() in _GALE_THRESHOLDS_KT)
    cells = next(gale_lines, None)
    return [parse_json_number(cell) for cell in cells[_RADIUS_FIELDS]] if cells else [0.0] * 4


@lru_cache(maxsize=256)
def _parse_name_cell(cell: str) -> str:
    return "" if _PLACEHOLDER_NAME_PATTERN.fullmatch(cell.strip()) else parse_storm_name(cell)


@lru_cache(maxsize=256)
def _identify_forecaster(tech: str) -> tuple[str, str]:
    """Return the agency or model, and the ensemble member, of the technique code `tech`."""
    if tech in _OBSERVED_TECHS:
        return "", ""
    for ensemble, pattern in _ENSEMBLE_PATTERNS.items():
        if re.fullmatch(pattern, tech):
            return ensemble, tech
    return parse_agency_code(tech), ""


def _build_storm_ids(fixes: list[_Fix]) -> list[str]:
    """Append the storm's start year to its id, because a multi-year file reuses serial numbers."""
    first_months: dict[str, int] = {}
    ids = []
    for fix in fixes:
        month = fix.timestamp // 10**6 * 12 + fix.timestamp // 10**4 % 100 - 1
        first_month = first_months.setdefault(fix.storm, month)
        ids.append(f"{fix.storm}{(first_month if abs(month - first_month) <= 2 else month) // 12}")
    return ids


def _mark_decayed_fixes(fixes: list[_Fix], storm_ids: list[str], stages: list[str]) -> list[bool]:
    """Mark the best-track fixes that are extratropical, or at most `DECAYED_PEAK_FRACTION` of the peak."""
    peaks_ms: dict[str, float] = {}
    for fix, storm_id in zip(fixes, storm_ids, strict=True):
        peaks_ms[storm_id] = max(peaks_ms.get(storm_id, 0), fix.wind_ms)
    return [
        fix.tech == "BEST" and (fix.wind_ms <= DECAYED_PEAK_FRACTION * peaks_ms[storm_id] or "EX" in stage)
        for fix, storm_id, stage in zip(fixes, storm_ids, stages, strict=True)
    ]


def _mark_repeated_analyses(table: pd.DataFrame, fixes: list[_Fix]) -> pd.Series:
    """Mark the revised past positions that each analysis repeats, so that the real-time one is used."""
    ranked = table.assign(
        age=[-fix.tau for fix in fixes],
        rank=[_OBSERVED_TECHS.index(fix.tech) if fix.tech in _OBSERVED_TECHS else -1 for fix in fixes],
    ).query("rank >= 0")
    is_duplicate = ranked.sort_values(["age", "rank"], kind="stable").duplicated(["storm", "time"])
    is_repeated = is_duplicate & (ranked["rank"] > 0)  # Rank 0 is the best track.
    return is_repeated.reindex(table.index, fill_value=False)
