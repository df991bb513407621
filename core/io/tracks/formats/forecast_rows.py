"""Identification of a table's forecast rows, with their agency, ensemble member and issue time."""

import re

import numpy as np
import pandas as pd

from ....arrays import HOUR, Bools, Floats
from ....language import Message
from ...tables.headers import ISSUE_TIME, normalize_header
from ...tables.numbers import Unit
from ...tables.table import Table
from ...tables.times import ZoneResolver, find_time_roles
from ..options import TrackOptions
from .columns import (
    get_role_label,
    match_cells,
    match_column_pattern,
    parse_text_column,
    parse_time_column,
    read_numeric_column,
    report_column,
)
from .names import parse_agency_code

_HOUR_UNITS = {"h": Unit("h|hr|hours?|小[時时]|t", 1)}
_TRUE_PATTERN = r"true|yes|y|1(\.0)?|是"
_FALSE_PATTERN = r"false|no|n|0(\.0)?|否"
_FORECAST_PATTERN = (
    r"((?!no[tn]?[ _])[\w+-]+( h)?[ _])?(forecast\w*|fca?st|predict\w*|projected|outlook)([ _]\S+)?|fc"
    r"|(?![非無无])\w*([預预予][報报測测估想])\w*"
)
# One-letter marks count only in these pairs, because "F" alone can also mean false or final.
_INITIAL_PAIRS = [{observed, forecast} for observed in "oa" for forecast in "fp"]
_OBSERVED_PATTERN = r"analys[ie]s|observ\w*|obs|best( track)?|past|實況|实况|觀測|分析"
# Weather Lab numbers its ensemble's mean -1.
_NO_MEMBER_PATTERN = r"-1|mean|official|det(erministic)?|n/?a|nan|none|-"
_WEATHER_LAB_HEADERS = {"inittime", "trackid", "validtime", "leadtime"}
MAX_LEAD_COLUMN_H = 1000


def add_forecast_columns(
    fixes: pd.DataFrame, table: Table, options: TrackOptions, resolve_zone: ZoneResolver
) -> pd.DataFrame:
    """Add `is_forecast`, `agency`, `member` and `issue_time` to `fixes`, and set `time` to the valid time.

    A storm's only forecast needs no issue time: it counts as issued at the last observed fix.
    """
    fixes = fixes.assign(agency=_parse_agencies(table), member=_parse_members(table))
    is_marked = _find_marked_rows(table)
    time = fixes["time"]
    if "issue_time" in table.roles:
        issue_time = pd.Series(parse_time_column(table, "issue_time", options, resolve_zone), fixes.index)
        time = time.mask(issue_time.isna() & (table.get_column("issue_time") != ""))
    else:
        lead_h = _parse_lead_hours(table, options)
        lead = pd.Series(pd.to_timedelta(lead_h, "h"), fixes.index).dt.round("s")
        if _is_issue_time(table, time, lead):
            time, issue_time = time + lead.fillna(pd.Timedelta(0)), time.where(lead.notna())
            table.report.add_fact(
                Message("Forecast"), Message("each valid time is the issue time plus the lead time")
            )
        else:
            issue_time = time - lead
    issue_time = issue_time.where(issue_time <= time)
    is_forecast = (is_marked & issue_time.isna()) | (time > issue_time)
    fixes = fixes.assign(time=time, is_forecast=is_forecast, issue_time=issue_time)
    if "agency" in table.roles or "member" in table.roles:
        fixes["issue_time"] = issue_time.fillna(_infer_issue_times(fixes))
    return fixes


def add_initial_fixes(rows: pd.DataFrame, agency: str) -> pd.DataFrame:
    """Start each bulletin of `agency` with the observed fix at its issue time.

    Use this only where the observed fixes in `rows` come from `agency`.
    """
    observed = rows[rows["issue_time"].isna()]
    initial_fixes = observed.assign(agency=agency, issue_time=observed["time"])
    issue_keys = pd.MultiIndex.from_frame(
        rows.loc[rows["agency"] == agency, ["storm", "issue_time"]].dropna()
    )
    is_start = pd.MultiIndex.from_frame(initial_fixes[["storm", "time"]]).isin(issue_keys)
    return pd.concat([rows, initial_fixes[is_start & ~initial_fixes.duplicated(["storm", "time"])]])


def _find_marked_rows(table: Table) -> Bools:
    """Mark the rows that any column calls forecasts, and give that column the role "kind"."""
    is_marked = (
        match_column_pattern(table, "is_forecast", _TRUE_PATTERN)
        | match_column_pattern(table, "is_observed", _FALSE_PATTERN)
        | match_column_pattern(table, "agency", _FORECAST_PATTERN)
    )
    positions = [*table.roles.get("kind", []), *table.roles.get("is_forecast", [])]
    has_issue_times = not table.roles.keys().isdisjoint({"issue_time", "lead"})
    candidates = table.cells[positions].join(table.other_cells)
    for position in map(int, candidates.columns):
        if not (cells := candidates[position]).str.contains(r"[^ -@]").any():
            continue  # It has only numbers.
        has_initials = {cell.lower() for cell in cells.unique()} in _INITIAL_PAIRS
        is_match = match_cells(cells, "f|p" if has_initials else _FORECAST_PATTERN)
        # A constant such as "forecast track" describes the file, if other columns identify the forecast rows.
        if is_match.any() and (position in positions or not (has_issue_times and is_match.all())):
            is_marked |= is_match
            table.roles.setdefault("kind", []).append(position)
            report_column(table, "kind", table.headers[position])
    return is_marked


def _parse_agencies(table: Table) -> pd.Series:
    if "agency" not in table.roles and set(map(normalize_header, table.headers)) >= _WEATHER_LAB_HEADERS:
        return pd.Series("Weather Lab", table.cells.index)
    text = parse_text_column(table, "agency").mask(
        match_column_pattern(table, "agency", f"{_FORECAST_PATTERN}|{_OBSERVED_PATTERN}"), ""
    )
    if (text != "").any():
        report_column(table, "agency", get_role_label(table, "agency"))
    return text.map({name: parse_agency_code(name) for name in text.unique()})


def _parse_members(table: Table) -> pd.Series:
    text = parse_text_column(table, "member")
    if (text != "").any():
        report_column(table, "member", get_role_label(table, "member"))
        text = text.str.replace(r"^(-?\d+)\.0$", r"\1", regex=True)
        text = text.mask(text.str.fullmatch(_NO_MEMBER_PATTERN, case=False), "")
    return text


def _parse_lead_hours(table: Table, options: TrackOptions) -> Floats:
    """Parse lead times written as hours, or as durations such as "1 days 06:00:00"."""
    if "lead" in table.roles and table.get_column("lead").str.contains(r"day|\d:\d\d:\d\d|^P").any():
        report_column(table, "lead", get_role_label(table, "lead"))
        lead_h = (pd.to_timedelta(table.get_column("lead"), errors="coerce") / HOUR).to_numpy(float)
    else:
        lead_h = read_numeric_column(table, "lead", _HOUR_UNITS, options)
    return np.where(abs(lead_h) < MAX_LEAD_COLUMN_H, lead_h, np.nan)


def _is_issue_time(table: Table, time: pd.Series, lead: pd.Series) -> bool:
    """Return whether the only time column holds issue times, which are constant within a forecast."""
    has_lead = lead > pd.Timedelta(0)
    if not has_lead.any():
        return False
    header = normalize_header(table.headers[table.roles[find_time_roles(table)[0]][0]])
    if re.fullmatch(ISSUE_TIME, header) or header.startswith("valid"):
        return not header.startswith("valid")
    issue_count_if_issue, issue_count_if_valid = time[has_lead].nunique(), (time - lead)[has_lead].nunique()
    return bool(
        issue_count_if_issue < issue_count_if_valid
        or (issue_count_if_issue == issue_count_if_valid and time[has_lead].isin(time[~has_lead]).all())
    )


def _infer_issue_times(fixes: pd.DataFrame) -> pd.Series:
    """Date a storm's multiple undated forecasts at its last observed fix, or else at their first point."""
    storm = fixes["storm"]
    in_ensemble = (fixes["member"] != "") & fixes.duplicated(["storm", "time"], keep=False)
    is_forecast_row = fixes["is_forecast"] | in_ensemble.groupby([storm, fixes["member"]]).transform("any")
    forecaster_count = (
        (fixes["agency"] + " " + fixes["member"]).where(is_forecast_row).groupby(storm).transform("nunique")
    )
    last_fix_time = fixes["time"].mask(is_forecast_row).groupby(storm).transform("max")
    return last_fix_time.fillna(fixes["time"].groupby(storm).transform("min")).where(
        is_forecast_row & (forecaster_count > 1)
    )
