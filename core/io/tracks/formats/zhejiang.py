"""The JSON of the Zhejiang and Wenzhou typhoon sites: CMA's real-time fixes, with many agencies' forecasts.

One schema has `forecast[]{sets, points[]}`, and the other `forecast[]{tm, forecastpoints[]}`.
"""

import re
from typing import Any

import numpy as np
import pandas as pd

from ....arrays import HOUR
from ....language import Message
from ...tables.report import ParseReport
from .forecast_rows import add_initial_fixes
from .json_records import get_first_value, list_json_objects, parse_json_number
from .names import parse_agency_code, parse_storm_name

ZHEJIANG_SOURCE = Message("CMA real-time fixes").template
BEIJING_OFFSET = 8 * HOUR
_NUMBER_KEYS = {
    "lat": ("lat", "latitude"),
    "lon": ("lng", "longitude"),
    "pressure_hpa": ("pressure",),
    "wind_ms": ("speed",),
}
_WIND_PERIOD_MIN = {"CMA": 2, "JTWC": 1, **dict.fromkeys(("CWA", "JMA", "HKO", "KMA", "PAGASA"), 10)}


def extract_zhejiang_storms(document: Any) -> list[dict[str, Any]]:
    """Return the storms in `document`, or an empty list if it has another format."""
    if isinstance(document, dict) and "points" not in document:
        document = document.get("data")
    storms = [storm for storm in list_json_objects(document) if list_json_objects(storm.get("points"))]
    signature_keys = {"radius7", "forecast", "strong"}
    has_signature = any(signature_keys & list_json_objects(storm["points"])[0].keys() for storm in storms)
    return storms if has_signature else []


def parse_zhejiang_fixes(storms: list[dict[str, Any]], report: ParseReport) -> pd.DataFrame:
    """Convert `storms` into a table of observed and forecast fixes, numbered in file order."""
    report.add_fact(Message("Format"), Message("JSON of the Zhejiang and Wenzhou typhoon sites"))
    report.add_fact(Message("Time zone"), Message("UTC+8 (fixed by the format)"))
    records = [
        record | _parse_storm_metadata(storm) | {"storm": storm_index}
        for storm_index, storm in enumerate(storms)
        for point in list_json_objects(storm["points"])
        for record in _extract_point_records(point)
    ]
    rows = pd.DataFrame(records, range(1, len(records) + 1))
    rows = rows.reindex(columns=rows.columns.union(["agency", "listed_at", "stated_issue_time", "bulletin"]))
    rows["time"] = _parse_utc_times(rows["time"], BEIJING_OFFSET)
    rows["listed_at"] = _parse_utc_times(rows["listed_at"], BEIJING_OFFSET)
    report.add_dropped_rows(Message("the time is missing or unreadable."), rows.index[rows["time"].isna()])
    # A forecast starts with a copy of the fix that lists it. That fix is CMA's, and may be later than the
    # issue time.
    rows["is_copy"] = rows["is_first"] & (rows["time"] == rows["listed_at"])
    rows["issue_time"] = _infer_issue_times(rows)
    rows["wind_period_min"] = rows["agency"].fillna("CMA").map(_WIND_PERIOD_MIN)
    rows["radius_agency"] = rows["agency"].fillna(_identify_radius_agencies(rows))
    rows = rows[~rows["is_copy"] & (rows["agency"].isna() | rows["issue_time"].notna())]
    return add_initial_fixes(_correct_doubled_offset(rows, report), "CMA").assign(source=ZHEJIANG_SOURCE)


def _parse_storm_metadata(storm: dict[str, Any]) -> dict[str, str]:
    """Return the id and names. The id uses CMA's number, which can differ from the international one."""
    number = str(storm.get("tfbh") or storm.get("tfid") or "")
    return {
        "storm_id": f"CMA-RT{number}" if re.fullmatch(r"\w{1,12}", number) else "",
        "name": parse_storm_name(str(storm.get("ename") or storm.get("enname") or "")),
        "name_zh": parse_storm_name(str(storm.get("name") or "")),
    }


def _extract_point_records(point: dict[str, Any]) -> list[dict[str, Any]]:
    records = [_parse_point(point) | {"is_first": False}]
    for forecast in list_json_objects(point.get("forecast")):
        points = list_json_objects(forecast.get("points") or forecast.get("forecastpoints"))
        metadata = {
            "agency": parse_agency_code(str(forecast.get("sets") or forecast.get("tm") or "")),
            "listed_at": point.get("time"),
            "stated_issue_time": next(
                (item["ybsj"] for item in [forecast, *points[::-1]] if item.get("ybsj")), None
            ),
        }
        records += [
            _parse_point(item) | metadata | {"is_first": index == 0} for index, item in enumerate(points)
        ]
    return records


def _parse_point(point: dict[str, Any]) -> dict[str, Any]:
    numbers = {
        column: parse_json_number(get_first_value(point, keys)) for column, keys in _NUMBER_KEYS.items()
    }
    quadrant_radii = point.get("radius7_quad")
    radii = (
        [parse_json_number(radius) for radius in quadrant_radii.values()]
        if isinstance(quadrant_radii, dict)
        else []
    )
    if not any(radius > 0 for radius in radii):
        radii = [parse_json_number(radius) for radius in str(point.get("radius7")).split("|")]
    positive_radii = [radius for radius in radii if radius > 0]
    return numbers | {
        "time": point.get("time"),
        "gale_radius_km": sum(positive_radii) / len(positive_radii) if positive_radii else np.nan,
        "has_quadrants": bool(positive_radii) and len(radii) > 1,
    }


def _identify_radius_agencies(rows: pd.DataFrame) -> pd.Series:
    """Distinguish CMA's single radius of earlier years, which is larger, from the mean of its quadrants."""
    has_quadrants = (rows["has_quadrants"] & rows["agency"].isna()).groupby(rows["storm"]).transform("any")
    return has_quadrants.map({True: "CMA", False: "CMA-single"})


def _infer_issue_times(rows: pd.DataFrame) -> pd.Series:
    """Return the stated issue time, or else the time of the first fix that lists an identical forecast."""
    forecast_ids = rows["is_first"].cumsum().where(rows["listed_at"].notna())
    points = rows.loc[~rows["is_copy"], ["storm", "agency", "time", "lat", "lon"]]
    # Identical forecasts have the same sum of point hashes.
    hash_by_forecast = pd.util.hash_pandas_object(points, index=False).groupby(forecast_ids).sum()
    first_listed_at = rows["listed_at"].groupby(forecast_ids.map(hash_by_forecast)).transform("min")
    return _parse_utc_times(rows["stated_issue_time"], 0 * HOUR).fillna(first_listed_at)


def _correct_doubled_offset(rows: pd.DataFrame, report: ParseReport) -> pd.DataFrame:
    """Correct CMA's forecasts of 2004 with leads of 32, 56 and 80 h, where the UTC offset was added twice."""
    lead_h = (rows["time"] - rows["issue_time"]) / HOUR
    has_shifted_lead = (
        lead_h.isin((32, 56, 80)) & (rows["agency"] == "CMA") & rows["stated_issue_time"].isna()
    )
    bulletin_keys = [rows["storm"], rows["agency"], rows["issue_time"]]
    is_shifted = has_shifted_lead & has_shifted_lead.groupby(bulletin_keys).transform("all")
    report.add_repair(
        Message("forecasts for 32, 56 and 80 hours ahead are dated 8 hours late, and were moved back."),
        rows.index[is_shifted],
    )
    return rows.assign(time=rows["time"].mask(is_shifted, rows["time"] - BEIJING_OFFSET))


def _parse_utc_times(values: pd.Series, default_offset: np.timedelta64) -> pd.Series:
    text = values.astype("str").str.replace("/", "-")
    times = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce").dt.tz_convert(None)
    has_offset = text.str.contains(r"Z$|:\d\d(?:\.\d+)?[-+]\d\d", na=False)
    return times.where(has_offset, times - default_offset).astype("datetime64[s]")
