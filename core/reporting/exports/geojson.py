"""Tracks and forecast cones as GeoJSON (RFC 7946)."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ...arrays import Floats
from ...geo import unwrap_lon, wrap_degrees
from ...tracks.table import build_track_export_table
from ...tracks.track import Track

Feature = dict[str, Any]


def encode_tracks_geojson(tracks: Sequence[Track], extra_features: Iterable[Feature] = ()) -> str:
    """Encode a FeatureCollection: a point per fix, a line per storm, and then `extra_features`.

    `read_tracks` reads the points back without loss.
    """
    table = build_track_export_table(tracks)
    for column in ("time", "ended_at"):
        table[column] = table[column].dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    positions = _to_positions(table.pop("lat").to_numpy(), wrap_degrees(table.pop("lon")))
    fixes = table.astype(object).where(table.notna(), None).to_dict("records")
    points = [_build_feature("Point", position, fix) for position, fix in zip(positions, fixes, strict=True)]
    lines = [
        _build_feature(
            "MultiLineString",
            _split_at_antimeridian(track),
            {"storm_id": track.storm_id, "name": track.name, "source": track.source},
        )
        for track in tracks
        if len(track) > 1
    ]
    return json.dumps(
        {"type": "FeatureCollection", "features": [*points, *lines, *extra_features]}, allow_nan=False
    )


def build_polygon_feature(lat: Floats, lon: Floats, properties: dict[str, Any]) -> Feature:
    """Build a closed, anticlockwise polygon, such as a cone, split at the antimeridian."""
    import shapely

    continuous_lon = unwrap_lon(lon)
    centred_lon = continuous_lon - 360 * np.round(continuous_lon.mean() / 360)
    outline = shapely.make_valid(shapely.Polygon(_to_positions(lat, centred_lon)))
    rings = []
    for offset_deg in (-360, 0, 360):
        clipped = shapely.intersection(outline, shapely.box(offset_deg - 180, -90, offset_deg + 180, 90))
        for part in shapely.get_parts(shapely.orient_polygons(clipped)):
            if part.geom_type == "Polygon" and not part.is_empty:
                vertices = shapely.get_coordinates(part.exterior)
                rings.append([_to_positions(vertices[:, 1], vertices[:, 0] - offset_deg)])
    if len(rings) == 1:
        return _build_feature("Polygon", rings[0], properties)
    return _build_feature("MultiPolygon", rings, properties)


def build_line_feature(track: Track, properties: dict[str, Any]) -> Feature:
    """Build a MultiLineString of `track`, split at the antimeridian."""
    return _build_feature("MultiLineString", _split_at_antimeridian(track), properties)


def _build_feature(geometry_type: str, coordinates: Any, properties: dict[str, Any]) -> Feature:
    return {
        "type": "Feature",
        "geometry": {"type": geometry_type, "coordinates": coordinates},
        "properties": properties,
    }


def _to_positions(lat: Floats, lon: Floats) -> list[list[float]]:
    """Return [lon, lat] pairs. `lon` is rounded to remove the floating-point error of a 360° shift."""
    return [[east, north] for east, north in zip(lon.round(10).tolist(), lat.tolist(), strict=True)]


def _split_at_antimeridian(track: Track) -> list[list[list[float]]]:
    """Split `track` into segments at 180°, so that a map does not draw a line across all longitudes."""
    first, *others = _to_positions(track.lat, wrap_degrees(track.lon))
    segments = [[first]]
    for lon, lat in others:
        last_lon, last_lat = segments[-1][-1]
        if abs(lon - last_lon) > 180:
            edge_lon = 180.0 if last_lon > 0 else -180.0
            unwrapped_lon = lon + 2 * edge_lon
            crossing_lat = last_lat + (lat - last_lat) * (edge_lon - last_lon) / (unwrapped_lon - last_lon)
            segments[-1].append([edge_lon, crossing_lat])
            segments.append([[-edge_lon, crossing_lat]])
        segments[-1].append([lon, lat])
    return segments
