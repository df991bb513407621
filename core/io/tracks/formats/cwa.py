"""The Central Weather Administration's data set W-C0034-005: active storms and their official forecasts."""

import math
import re
from typing import Any

import pandas as pd

from ....errors import NoStormError
from ....language import Message
from ...tables.headers import normalize_header
from ...tables.report import ParseReport
from ...tables.times import TAIWAN_ZONE
from ..options import TrackOptions
from .forecast_rows import add_initial_fixes
from .json_records import build_record_table, get_first_value, list_json_objects, parse_json_number
from .names import parse_storm_name
from .tabular import parse_tabular_fixes

CWA_SOURCE = Message("Central Weather Administration").template
NO_STORM_MESSAGE = Message("CWA's file lists no storm: none was active when it was made.")
# Matches the API's resource id, and the identifier of the file that needs no API key.
_DATASET_ID_PATTERN = re.compile(r"W-C0034-005|CW[AB]-TropicalCyclone")
# Maps each internal column to CWA's keys in the file format and the API format.
_FIX_KEYS = {
    "issue_time": ("fixtime", "datetime", "inittime", "initialtime"),
    "lead_h": ("tau", "forecasthour"),
    "lat": ("coordinatelatitude",),
    "lon": ("coordinatelongitude",),
    "pressure_hpa": ("pressure",),
    "wind_ms": ("maxwindspeed",),
    "radius70_km": ("radiusof70percentprobability", "radius70percentprobability"),
}


def extract_cwa_storms(document: Any) -> list[dict[str, Any]] | None:
    """Return the storms in `document`, possibly none, or `None` if it is not CWA's data set."""
    root = _normalize_keys(document)
    envelope = _normalize_keys(root.get("cwaopendata") or root.get("result"))
    content = root.get("records") or envelope.get("dataset")
    dataset = _normalize_keys(content)
    if "tropicalcyclones" not in dataset:
        dataset_id = str(get_first_value(envelope, ("identifier", "resourceid")))
        return [] if not content and _DATASET_ID_PATTERN.match(dataset_id) else None
    cyclones = _normalize_keys(dataset["tropicalcyclones"])
    if dataset["tropicalcyclones"] and "tropicalcyclone" not in cyclones:
        return None
    return [_normalize_keys(storm) for storm in list_json_objects(cyclones.get("tropicalcyclone"))]


def build_cwa_storm_id(year: str, typhoon_number: str, depression_number: str) -> str:
    """Build an id from `depression_number`, which naming does not change, or else from `typhoon_number`.

    Both are CWA's own, and can differ from the international number. Return "" if both are empty.
    """
    if depression_number:
        return f"CWA{year}-TD{depression_number.zfill(2)}"
    return f"CWA{year}-{typhoon_number.zfill(2)}" if typhoon_number else ""


def has_valid_position(records: list[dict[str, Any]]) -> bool:
    """Return whether any of `records` has a numeric `lat` and `lon`."""
    return any(
        math.isfinite(parse_json_number(record["lat"]) + parse_json_number(record["lon"]))
        for record in records
    )


def report_unreadable_storm(name: str, report: ParseReport) -> None:
    """Report that the file lists the storm `name` without a valid position."""
    report.add_repair(Message("{storm} is not read, because it has no valid position.", storm=name))


def parse_cwa_fixes(storms: list[dict[str, Any]], report: ParseReport) -> pd.DataFrame:
    """Convert `storms` into a table of observed and forecast fixes. Raise `NoStormError` if it is empty."""
    report.add_fact(Message("Format"), "CWA JSON")
    if not storms:
        raise NoStormError(NO_STORM_MESSAGE.template)
    records, storm_numbers = [], []
    for storm_number, storm in enumerate(storms, 1):
        metadata, storm_fixes = _extract_metadata(storm), _extract_fixes(storm)
        if has_valid_position(storm_fixes):
            records += [metadata | fix for fix in storm_fixes]
            storm_numbers += [storm_number] * len(storm_fixes)
        else:
            report_unreadable_storm(metadata["name"] or metadata["storm_id"] or f"#{storm_number}", report)
    options = TrackOptions(wind_period_min=10)
    fixes = parse_tabular_fixes(
        build_record_table(records, options, report),
        options,
        lambda _: (TAIWAN_ZONE, Message("fixed by the format")),
    )
    report.facts.pop(Message("Columns"), None)  # These column names are internal, not the file's.
    fixes = fixes.assign(storm=storm_numbers, agency="CWA", radius_agency="CWA", source=CWA_SOURCE)
    return add_initial_fixes(fixes, "CWA")


def _normalize_keys(value: Any) -> dict[str, Any]:
    """Normalise a JSON object's keys: CWA has used snake_case, camelCase and the prefixes cwb and cwa."""
    items = value.items() if isinstance(value, dict) else ()
    return {normalize_header(key).replace("cwb", "cwa"): item for key, item in items}


def _extract_metadata(storm: dict[str, Any]) -> dict[str, str]:
    """Return the id and names of `storm`, whose keys are normalised."""
    year, typhoon_number, depression_number, name, name_zh = (
        str(storm.get(key) or "") for key in ("year", "cwatyno", "cwatdno", "typhoonname", "cwatyphoonname")
    )
    return {
        "storm_id": build_cwa_storm_id(year, typhoon_number, depression_number),
        "name": parse_storm_name(name),
        "name_zh": parse_storm_name(name_zh),
    }


def _extract_fixes(storm: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the observed fixes of `storm`, followed by its forecast fixes."""
    return [
        _extract_fix(_normalize_keys(fix)) | {"kind": kind}
        for section, kind in (("analysisdata", "observed"), ("forecastdata", "forecast"))
        for fix in list_json_objects(_normalize_keys(storm.get(section)).get("fix"))
    ]


def _extract_fix(fix: dict[str, Any]) -> dict[str, Any]:
    """Return the values of `fix`, whose keys are normalised, by internal column name."""
    values = {column: get_first_value(fix, keys) for column, keys in _FIX_KEYS.items()}
    if "coordinate" in fix:
        values["lon"], _, values["lat"] = str(fix["coordinate"]).partition(",")
    gale_circle = _normalize_keys(fix.get("circleof15ms") or fix.get("circle15ms"))
    return values | {"gale_radius_km": gale_circle.get("radius")}
