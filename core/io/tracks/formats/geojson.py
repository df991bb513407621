"""GeoJSON: a point for each fix, or a line with a time for each of its points."""

from dataclasses import replace
from typing import Any

import pandas as pd

from ....errors import InputError
from ....language import Message
from ...tables.report import ParseReport
from ..options import TrackOptions
from .json_records import build_record_table, list_json_objects
from .names import parse_storm_name
from .tabular import parse_tabular_fixes


def is_geojson(document: Any) -> bool:
    """Return whether `document` is a GeoJSON Feature or FeatureCollection."""
    return isinstance(document, dict) and document.get("type") in ("FeatureCollection", "Feature")


def parse_geojson_fixes(document: dict[str, Any], options: TrackOptions, report: ParseReport) -> pd.DataFrame:
    """Convert generic or Digital Typhoon GeoJSON into a table of fixes."""
    common_properties = _coerce_dict(document.get("properties"))
    features = list_json_objects(document.get("features", document))
    records = [record for feature in features for record in _extract_records(feature, common_properties)]
    if not records:
        raise InputError("The GeoJSON has no fixes. Give each fix as a Point with a 'time' property.")
    if not {"display_time", "class"} <= records[0].keys():
        report.add_fact(Message("Format"), "GeoJSON")
        return parse_tabular_fixes(build_record_table(records, options, report), options)
    report.add_fact(Message("Format"), "Digital Typhoon GeoJSON")
    records = [
        {("wind_kt" if key == "wind" else key): value for key, value in record.items()} for record in records
    ]
    return parse_digital_typhoon_fixes(records, options, report)


def parse_digital_typhoon_fixes(
    records: list[dict[str, Any]], options: TrackOptions, report: ParseReport
) -> pd.DataFrame:
    """Convert `records` into a table of fixes. Their `id` is the year and the storm's serial number."""
    table = build_record_table(records, options, report)
    fixes = parse_tabular_fixes(table, replace(options, wind_period_min=10))
    return fixes.assign(
        name=fixes["name"].map(parse_storm_name),
        number=fixes["storm_id"].str.extract(r"^\d\d(\d+)$", expand=False).fillna(""),
        source="NII Digital Typhoon",
    )


def _coerce_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _extract_records(feature: dict[str, Any], common_properties: dict[str, Any]) -> list[dict[str, Any]]:
    geometry, properties = _coerce_dict(feature.get("geometry")), _coerce_dict(feature.get("properties"))
    times = properties.get("times") or properties.get("coordTimes")
    points = geometry.get("coordinates")
    if geometry.get("type") == "LineString" and isinstance(times, list) and isinstance(points, list):
        if len(times) != len(points):
            raise InputError(
                "A line has {points} points and {times} times. Give one time for each point.",
                points=len(points),
                times=len(times),
            )
        return [
            common_properties | properties | _parse_position(point) | {"time": time}
            for point, time in zip(points, times, strict=True)
        ]
    if geometry and geometry.get("type") != "Point":
        return []
    return [common_properties | properties | _parse_position(points)]


def _parse_position(point: Any) -> dict[str, Any]:
    return dict(zip(("lon", "lat"), point, strict=False)) if isinstance(point, list) else {}
