"""Validation of parsed forecast rows, and their grouping into each storm's bulletins."""

from collections import defaultdict

import numpy as np
import pandas as pd

from ...arrays import HOUR, Bools, Floats, compute_hours_between
from ...errors import InputError
from ...geo import compute_distance_km
from ...language import Message
from ...tracks.merging import get_agency_rank
from ...tracks.table import build_tracks_from_table
from ...tracks.track import OPTIONAL_FIELDS, Bulletin
from ..tables.report import ParseReport
from .row_validation import report_rows

MAX_BULLETINS = 50_000
MAX_LEAD_H = 384  # The longest global models run for 16 days.
# A forecast step is impossible if it exceeds this tolerance plus the distance at maximum speed. The maximum
# speed increases with latitude, from the tropics to the westerlies.
STEP_TOLERANCE_KM = 250
MAX_SPEED_LATS, MAX_SPEED_KMH = (20, 40), (50, 120)
BULLETIN_KEY_COLUMNS = ["storm", "issue_time", "agency", "member"]


def validate_forecast_rows(rows: pd.DataFrame, observed: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Sort `rows` by bulletin and time, number the bulletins, and drop duplicate or impossible points."""
    lead_h = (rows["time"] - rows["issue_time"]) / HOUR
    has_invalid_lead = ~lead_h.between(0, MAX_LEAD_H).to_numpy()
    reason = Message("a forecast for {time} UTC cannot have been issued at {issue_time} UTC.")
    rows = report_rows(rows.assign(is_forecast=lead_h > 0), has_invalid_lead, reason, report, drop=True)
    rows = rows.sort_values([*BULLETIN_KEY_COLUMNS, "time"], kind="stable")
    # Of rows that repeat a point, the last is used, with its missing values filled from the earlier ones.
    point_columns = [*BULLETIN_KEY_COLUMNS, "time", "lat", "lon"]
    rows[list(OPTIONAL_FIELDS)] = rows.groupby(point_columns, sort=False)[list(OPTIONAL_FIELDS)].ffill()
    rows = rows.drop_duplicates(point_columns, keep="last")
    reason = Message(
        "a later row gives another position for {time} UTC in this forecast, and is used as a correction. "
        "If it is not one, give each forecast its storm, agency, member and issue time."
    )
    rows = report_rows(
        rows,
        rows.duplicated([*BULLETIN_KEY_COLUMNS, "time"], keep="last").to_numpy(),
        reason,
        report,
        drop=True,
    )
    rows = rows.assign(bulletin=rows.groupby(BULLETIN_KEY_COLUMNS, sort=False).ngroup())
    if rows["bulletin"].nunique() > MAX_BULLETINS:
        raise InputError(
            "The file has over {limit:,} forecasts. Select fewer storms, models or days.", limit=MAX_BULLETINS
        )
    reason = Message(
        "the forecast position {lat:g}, {lon:g} is farther from the previous position than a storm can move."
    )
    return report_rows(rows, _find_unreachable_points(rows, observed), reason, report, drop=True)


def select_analysed_fixes(forecasts: pd.DataFrame, observed: pd.DataFrame) -> pd.DataFrame:
    """Return the bulletins' initial fixes that lie outside the span of their storm's `observed` fixes."""
    initial_fixes = forecasts[~forecasts["is_forecast"]]
    span = initial_fixes.join(observed.groupby("storm")["time"].agg(["min", "max"]), on="storm")
    initial_fixes = initial_fixes[~span["time"].between(span["min"], span["max"])]
    preference = [
        (bool(member), get_agency_rank(agency))
        for agency, member in zip(initial_fixes["agency"], initial_fixes["member"], strict=True)
    ]
    ranked = initial_fixes.iloc[sorted(range(len(initial_fixes)), key=preference.__getitem__)]
    return ranked.drop_duplicates(["storm", "time"]).sort_values(["storm", "time"])


def group_bulletins_by_storm(forecasts: pd.DataFrame) -> dict[int, list[Bulletin]]:
    """Build bulletins from the output of `validate_forecast_rows`. Skip any that has only an initial fix."""
    rows = forecasts[forecasts.groupby("bulletin")["is_forecast"].transform("any").astype(bool)]
    bulletins: dict[int, list[Bulletin]] = defaultdict(list)
    if rows.empty:
        return bulletins
    bulletin_keys = rows.drop_duplicates("bulletin")[BULLETIN_KEY_COLUMNS].itertuples(index=False)
    tracks = build_tracks_from_table(rows.drop(columns="ended_at", errors="ignore"), key="bulletin")
    for (storm, issue_time, agency, member), track in zip(bulletin_keys, tracks, strict=True):
        bulletins[storm].append(Bulletin(agency, np.datetime64(issue_time, "s"), track, member))
    return bulletins


def _find_unreachable_points(rows: pd.DataFrame, observed: pd.DataFrame) -> Bools:
    """Mark the points too far from the previous valid one, starting at the last fix by the issue time."""
    is_unreachable = np.zeros(len(rows), dtype=bool)
    if rows.empty:
        return is_unreachable
    issues = rows.drop_duplicates("bulletin")[["bulletin", "storm", "issue_time"]].sort_values("issue_time")
    fixes = observed[["storm", "time", "lat", "lon"]].sort_values("time")
    origins = pd.merge_asof(issues, fixes, left_on="issue_time", right_on="time", by="storm")
    origins = origins.sort_values("bulletin")
    last_time, last_lat, last_lon = (origins[name].to_numpy(copy=True) for name in ("time", "lat", "lon"))
    columns = [rows[name].to_numpy() for name in ("time", "lat", "lon", "bulletin")]
    # All bulletins advance together, one point at a time.
    point_numbers = rows.groupby("bulletin").cumcount().to_numpy()
    for row_indices in rows.groupby(point_numbers).indices.values():
        time, lat, lon, bulletin = (column[row_indices] for column in columns)
        step_km = compute_distance_km(last_lat[bulletin], last_lon[bulletin], lat, lon)
        step_h = compute_hours_between(last_time[bulletin], time)
        is_too_far = step_km > _compute_max_step_km(step_h, lat, last_lat[bulletin])
        is_unreachable[row_indices] = is_too_far
        for last_values, values in ((last_time, time), (last_lat, lat), (last_lon, lon)):
            last_values[bulletin[~is_too_far]] = values[~is_too_far]
    return is_unreachable


def _compute_max_step_km(hours: Floats, lat: Floats, other_lat: Floats) -> Floats:
    max_speed_kmh = np.interp(np.maximum(abs(lat), abs(other_lat)), MAX_SPEED_LATS, MAX_SPEED_KMH)
    return np.asarray(STEP_TOLERANCE_KM + max_speed_kmh * hours)
