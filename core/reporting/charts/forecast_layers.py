"""pydeck layers for forecasts, bulletins and the gale circle.

A layer's id does not depend on its data, so the browser updates the layer instead of recreating it.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pydeck

from ...arrays import Floats
from ...language import tr
from ...times import DisplayZone
from ...track_forecast.cone import compute_circles, compute_cone_outline
from ...track_forecast.forecast import TrackForecast
from ...track_forecast.official import build_bulletin_path
from ...tracks.track import Bulletin, Track
from ..text.track_forecast import format_agency_forecast_name, format_forecast_name, format_forecast_tooltip
from . import maps, theme
from .geometry import to_path

GALE_COLOUR = theme.INTENSITY[2]
LABEL_SIZE_DEG = (3, 0.8)  # approximate width and height
TIME_LABEL_SIZE_DEG = (8, 1.5)
MIN_DAILY_LEAD_H = 12  # The label of an earlier fix would overlap the storm's current position.


def get_forecast_colour(forecast: TrackForecast) -> str:
    """Return the palette colour of an agency's or an external model's forecast, or of our own."""
    return theme.OFFICIAL if forecast.bulletins else theme.FORECAST


def build_forecast_layers(forecast: TrackForecast, time_zone: DisplayZone) -> list[pydeck.Layer]:
    """Build the cone, the ensemble members, and the forecast line with a 70% circle and a time per day."""
    path, colour, name = forecast.path, get_forecast_colour(forecast), format_forecast_name(forecast)
    positions, daily_indices = to_path(path), [fix + 1 for fix in select_daily_fixes(forecast)]
    fixes = [
        {
            "at": positions[fix],
            "radius": 5 if fix in daily_indices else 3,
            "label": "\n".join([name, *format_forecast_tooltip(path, fix, forecast.issue_time, time_zone)]),
        }
        for fix in range(1, len(path))
    ]
    time_labels = [
        {"at": positions[fix], "text": time_zone.format_time(path.time[fix])} for fix in daily_indices
    ]
    members = [{"path": [positions[0], *to_path(member)]} for member in forecast.members]
    return [
        maps.build_polygon_layer("cone", [compute_cone_outline(path)], colour, 0.15),
        maps.build_path_layer("members", members, colour, 1, 0.25),
        maps.build_path_layer("circles", _to_path_rows(compute_circles(path)[daily_indices]), colour, 1, 0.5),
        maps.build_path_layer("forecast", [{"path": positions}], colour, 3),
        maps.build_point_layer("forecast-fixes", fixes, colour),
        maps.build_text_layer(
            "forecast-times",
            time_labels,
            theme.MEASURED,
            12,
            get_pixel_offset=[9, -9],
            get_text_anchor="'start'",
        ),
    ]


def build_bulletin_layers(
    bulletins: Sequence[Bulletin], history: Track, time_zone: DisplayZone
) -> list[pydeck.Layer]:
    """Build a thin line per bulletin, labelled at its end with the agency, and its 70% circles."""
    lines, fixes, rings = [], [], []
    labels: list[dict[str, Any]] = []
    for bulletin in bulletins:
        path = build_bulletin_path(bulletin, history)
        positions, name = to_path(path), format_agency_forecast_name(bulletin.agency)
        title = tr("{name}, issued {time}", name=name, time=time_zone.format_time(bulletin.issue_time))
        lines.append({"path": positions, "label": title})
        _add_label(labels, bulletin.agency, positions[-1])
        rings += _to_path_rows(compute_circles(path)[path.radius70_km > 0])
        for fix in range(1, len(path)):
            label = "\n".join([title, *format_forecast_tooltip(path, fix, bulletin.issue_time, time_zone)])
            fixes.append({"at": positions[fix], "radius": 2.5, "label": label})
    return [
        maps.build_path_layer("bulletin-circles", rings, theme.OFFICIAL, 1, 0.2),
        maps.build_path_layer("bulletins", lines, theme.OFFICIAL, 1.2, 0.8),
        maps.build_point_layer("bulletin-fixes", fixes, theme.OFFICIAL),
        maps.build_text_layer("bulletin-names", labels, theme.MEASURED, 11, get_pixel_offset=[0, -10]),
    ]


def build_gale_layers(fix: Track) -> list[pydeck.Layer]:
    """Build the fill and the outline of the gale circle of `fix`."""
    rings = compute_gale_circles(fix)
    return [
        maps.build_polygon_layer("gale", list(rings), GALE_COLOUR, 0.15),
        maps.build_path_layer("gale-edge", _to_path_rows(rings), GALE_COLOUR, 1.5),
    ]


def build_future_layers(future: Track | None, time_zone: DisplayZone) -> list[pydeck.Layer]:
    """Build the track observed after the issue time. The layers are empty if `future` is None."""
    lines, fixes = [], []
    if future is not None:
        positions, name = to_path(future), tr("What followed")
        lines = [{"path": positions, "label": name}]
        fixes = [
            {"at": at, "radius": 2.5, "label": f"{name}\n{time_zone.format_time_with_zone(time)}"}
            for at, time in zip(positions, future.time, strict=True)
        ]
    return [
        maps.build_path_layer("future", lines, theme.MEASURED, 1.5),
        maps.build_point_layer("future-fixes", fixes, theme.MEASURED),
    ]


def compute_gale_circles(track: Track) -> Floats:
    """Return the gale circle of the last fix as an array of one ring, or of none if the radius is unknown."""
    last_fix = track.take(slice(-1, None))
    return compute_circles(last_fix, last_fix.gale_radius_km)[last_fix.gale_radius_km > 0]


def select_daily_fixes(forecast: TrackForecast) -> list[int]:
    """Return indices into `forecast.track` that are at least 24 h apart, counted back from the last fix."""
    indices = [len(forecast.track) - 1]
    lead_h = forecast.lead_h
    for index in reversed(range(len(lead_h))):
        if lead_h[indices[-1]] - lead_h[index] >= 24 and lead_h[index] >= MIN_DAILY_LEAD_H:
            indices.append(index)
    return indices[::-1]


def select_labelled_fixes(forecast: TrackForecast) -> list[int]:
    """Return the `select_daily_fixes` whose time labels do not overlap on a map of the full track."""
    positions = np.column_stack([forecast.track.lon, forecast.track.lat])
    indices: list[int] = []
    for index in select_daily_fixes(forecast):
        if not (np.abs(positions[indices] - positions[index]) < TIME_LABEL_SIZE_DEG).all(axis=1).any():
            indices.append(index)
    return indices


def _add_label(labels: list[dict[str, Any]], text: str, position: list[float]) -> None:
    """Append `text` to `labels`, or merge it into an existing label that it would overlap."""
    for row in labels:
        if (np.abs(np.subtract(row["at"], position)) < LABEL_SIZE_DEG).all():
            row["text"] += f", {text}"
            return
    labels.append({"at": position, "text": text})


def _to_path_rows(rings: Floats) -> list[dict[str, Any]]:
    return [{"path": ring} for ring in rings.round(2).tolist()]
