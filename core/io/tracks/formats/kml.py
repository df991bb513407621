"""KML: CWA's bulletins, Digital Typhoon's tracks, and any file of points with times."""

import re
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd

from ....arrays import HOUR
from ....errors import InputError, NoStormError
from ....language import Message
from ...tables.report import ParseReport
from ...tables.times import TAIWAN_UTC_OFFSET_H, TAIWAN_ZONE
from ..options import TrackOptions
from .cwa import CWA_SOURCE, NO_STORM_MESSAGE, build_cwa_storm_id, has_valid_position, report_unreadable_storm
from .geojson import parse_digital_typhoon_fixes
from .json_records import build_record_table, parse_json_number
from .names import parse_storm_name
from .tabular import parse_tabular_fixes

_CWA_TITLE = "颱風消息"
_TIME_LABEL_PATTERN = re.compile(r"(\d\d?)月(\d\d?)日(\d\d?)時(?:(\d\d?)分)?")
_FIELD_PATTERNS = {
    "pressure_hpa": r"中心氣壓\s*(\d+)",
    "wind_ms": r"最大風速每秒\s*(\d+)",
    "gale_radius_km": r"七級風(?:平均)?(?:暴風)?半徑\s*(\d+)",
}
_DIGITAL_TYPHOON_TITLE_PATTERN = re.compile(r"(?:Typhoon|台風)\s*(\d{6})号?(?:\s*\((.+)\))?")
_DIGITAL_TYPHOON_FIELD_PATTERNS = {"pressure_hpa": r"(\d+)\s*hPa", "wind_kt": r"(\d+)\s*kt"}


def is_markup(text: str) -> bool:
    """Return whether `text` starts like XML or HTML."""
    return bool(re.match(r"\s*<[?!a-zA-Z]", text))


def parse_kml_fixes(text: str, options: TrackOptions, report: ParseReport) -> pd.DataFrame:
    """Parse CWA's KML or generic timestamped KML into a table of fixes, numbered in file order."""
    if not re.search(r"<(\w+:)?kml\b", text[:2000]):
        raise InputError(
            "This is a web page or an XML file, which is not read. Use the JSON, KML or CSV form of the data."
        )
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError("The KML is damaged ({cause}). Download or export it again.", cause=error) from None
    for element in root.iterfind(".//{*}Folder"):
        if _get_child_text(element, "name") == _CWA_TITLE:
            return _parse_cwa_bulletins(element, report)
    if records := _extract_digital_typhoon_records(root):
        report.add_fact(Message("Format"), "Digital Typhoon KML")
        return parse_digital_typhoon_fixes(records, options, report)
    records = [
        record
        for placemark in root.iterfind(".//{*}Placemark")
        for record in _extract_timed_points(placemark)
    ]
    if not records:
        raise InputError(
            "This kind of KML is not read: its points have no times. "
            "Use CWA's KML or KMZ, a KML with a time stamp for each point, or a CSV."
        )
    report.add_fact(Message("Format"), "KML")
    return parse_tabular_fixes(build_record_table(records, options, report), options)


def _get_child_text(element: Element, tag: str) -> str:
    return (element.findtext("{*}" + tag) or "").strip()


def _parse_position(placemark: Element) -> dict[str, float]:
    lon, lat, *_ = [*_get_child_text(placemark, "Point/{*}coordinates").split(","), ""]
    return {"lat": parse_json_number(lat), "lon": parse_json_number(lon)}


def _extract_timed_points(placemark: Element, span_bound: str = "begin") -> list[dict[str, Any]]:
    """Return a timestamped point with its extended data, or the points of a `gx:Track`.

    A point with a `TimeSpan` is dated by its `span_bound`, "begin" or "end".
    """
    if placemark.find("{*}Point") is not None:
        data = {
            element.get("name", ""): _get_child_text(element, "value")
            for element in placemark.iterfind(".//{*}Data")
        }
        data |= {
            element.get("name", ""): element.text or "" for element in placemark.iterfind(".//{*}SimpleData")
        }
        time = _get_child_text(placemark, "TimeStamp/{*}when") or _get_child_text(
            placemark, "TimeSpan/{*}" + span_bound
        )
        return [{"time": time} | _parse_position(placemark) | data] if time else []
    times, points = placemark.findall(".//{*}Track/{*}when"), placemark.findall(".//{*}Track/{*}coord")
    return [
        {"name": _get_child_text(placemark, "name"), "time": time.text}
        | dict(zip(("lon", "lat"), (point.text or "").split(), strict=False))
        for time, point in zip(times, points, strict=False)
    ]


def _extract_digital_typhoon_records(root: Element) -> list[dict[str, Any]]:
    """Return the fixes in the folders that have Digital Typhoon's title. Each `TimeSpan` ends at its fix."""
    records = []
    for folder in root.iterfind(".//{*}Folder"):
        if not (title := _DIGITAL_TYPHOON_TITLE_PATTERN.fullmatch(_get_child_text(folder, "name"))):
            continue
        for placemark in folder.iterfind(".//{*}Placemark"):
            description = _get_child_text(placemark, "description")
            values = {"id": title[1], "name": title[2]} | {
                field: _extract_group(pattern, description)
                for field, pattern in _DIGITAL_TYPHOON_FIELD_PATTERNS.items()
            }
            records += [point | values for point in _extract_timed_points(placemark, "end")]
    return records


def _parse_cwa_bulletins(root: Element, report: ParseReport) -> pd.DataFrame:
    report.add_fact(Message("Format"), Message("CWA's KML"))
    report.add_fact(Message("Time zone"), Message("UTC+8 (fixed by the format)"))
    storms = [
        element for element in root.iterfind("{*}Folder") if element.find(".//{*}Placemark") is not None
    ]
    if not storms:
        raise NoStormError(NO_STORM_MESSAGE.template)
    issue_time = pd.to_datetime(_get_child_text(root, "description"), format="ISO8601", errors="coerce")
    if pd.isna(issue_time):
        raise InputError("CWA's KML has no issue time, so its year is unknown. Use the file as CWA gives it.")
    issued_local = issue_time.tz_convert(TAIWAN_ZONE).tz_localize(None) if issue_time.tzinfo else issue_time
    records = []
    for storm_number, storm in enumerate(storms, 1):
        if has_valid_position(storm_records := _extract_storm_records(storm, issued_local)):
            records += [record | {"storm": storm_number} for record in storm_records]
        else:
            report_unreadable_storm(parse_storm_name(_get_child_text(storm, "name")), report)
    if not records:
        raise InputError("The file has no fixes. Choose another file.")
    rows = pd.DataFrame(records, range(1, len(records) + 1))
    report.add_dropped_rows(Message("the time is missing or unreadable."), rows.index[rows["time"].isna()])
    report.add_fact(Message("Not used"), Message("the past track, which has no times"))
    return rows.assign(agency="CWA", radius_agency="CWA", wind_period_min=10, source=CWA_SOURCE)


def _extract_storm_records(storm: Element, issued_local: pd.Timestamp) -> list[dict[str, Any]]:
    """Return the analysed fix, followed by the forecast points."""
    analysis = next(
        (placemark for placemark in storm.iterfind("{*}Placemark") if placemark.find("{*}Point") is not None),
        None,
    )
    summary = _get_child_text(analysis, "description") if analysis is not None else ""
    issue_time = _parse_label_time(
        _get_child_text(analysis, "name") if analysis is not None else "", issued_local
    )
    if np.isnat(issue_time):
        issue_time = np.datetime64(issued_local - pd.Timedelta(hours=TAIWAN_UTC_OFFSET_H), "s")
    names = _parse_names(_get_child_text(storm, "name"), summary, issued_local.year)
    metadata = names | {"issue_time": issue_time}
    records = [
        metadata
        | _parse_position(placemark)
        | {"time": _parse_label_time(_get_child_text(placemark, "name"), issued_local)}
        for placemark in storm.iterfind("{*}Folder/{*}Placemark")
        if placemark.find("{*}Point") is not None
    ]
    if analysis is None:
        return records
    values = {
        field: parse_json_number(_extract_group(pattern, summary))
        for field, pattern in _FIELD_PATTERNS.items()
    }
    return [metadata | _parse_position(analysis) | values | {"time": issue_time}, *records]


def _parse_names(title: str, summary: str, year: int) -> dict[str, str]:
    """Return the id and names. A depression's title is its number, and `summary` may give its former name."""
    depression_number = _extract_group(r"^TD\s*(\d+)", title)
    typhoon_number = "" if depression_number else _extract_group(r"編號第\s*(\d+)", summary)
    name_zh = _extract_group(r"原\s*(\w+?)\s*颱風", summary) if depression_number else parse_storm_name(title)
    return {
        "storm_id": build_cwa_storm_id(str(year), typhoon_number, depression_number),
        "name": parse_storm_name(_extract_group(r"國際命名\s*([A-Za-z][-A-Za-z ]*)", summary)),
        "name_zh": name_zh,
    }


def _extract_group(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""


def _parse_label_time(label: str, issued_local: pd.Timestamp) -> np.datetime64:
    """Convert `label` from Taiwan time to UTC. It has no year, so use the one nearest to `issued_local`."""
    if not (match := _TIME_LABEL_PATTERN.search(label)):
        return np.datetime64("NaT", "s")
    month, day, hour, minute = map(int, match.groups("0"))
    year = issued_local.year + round((issued_local.month - month) / 12)
    date = pd.to_datetime(f"{year}-{month}-{day}", format="%Y-%m-%d", errors="coerce").to_datetime64()
    return np.datetime64(date + (hour - TAIWAN_UTC_OFFSET_H) * HOUR + np.timedelta64(minute, "m"), "s")
