"""Components of Plotly maps, which can be exported. The axes are Cartesian, in °E and °N."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats
from ...geo import CoastDetail, load_land_rings, unwrap_lon
from ...language import tr
from ...reservoir.reservoir import Reservoir
from ...tracks.track import Track
from ..names import translate_name
from . import theme
from .chart import BACKDROP, PlottedSeries, Trace, build_series, plot_markers, plot_series
from .geometry import concat_paths

# A map that extends east of this may show longitudes above 180°, which are labelled in °W.
WEST_LABELS_MIN_LON = 160


def build_map_layout(
    lon: Sequence[float] | Floats, lat: Sequence[float] | Floats, **axis_properties: Any
) -> dict[str, Any]:
    """Build a layout that shows at least the ranges `lon` and `lat`. `axis_properties` apply to both axes."""
    west_labels = {str(x): f"{360 - x}°W" for x in range(181, 360) if lon[1] > WEST_LABELS_MIN_LON}
    x_axis = {"title": tr("Longitude, °E"), "range": list(lon), "showgrid": True, "labelalias": west_labels}
    y_axis = {
        "title": tr("Latitude, °N"),
        "range": list(lat),
        "scaleanchor": "x",
        "scaleratio": float(1 / np.cos(np.radians(np.mean(lat)))),
    }
    shared_properties = {"zeroline": False, **axis_properties}
    return {"xaxis": x_axis | shared_properties, "yaxis": y_axis | shared_properties}


def build_land_trace(detail: CoastDetail = "basin") -> Trace:
    """Build the backdrop trace of the land polygons at the resolution `detail`."""
    x, y = concat_paths(load_land_rings(detail)).T
    return {
        "type": "scatter",
        "x": x,
        "y": y,
        "mode": "lines",
        "fill": "toself",
        "fillcolor": theme.to_css_rgba(theme.FAINT, 0.25),
        "line": {"color": theme.FAINT, "width": 0.6},
        "hoverinfo": "skip",
        "showlegend": False,
        "meta": BACKDROP,
    }


def build_track_series(track: Track, name: str, **columns: Any) -> pd.DataFrame:
    """Return a row per fix of `track`, with further `columns`. Longitudes are continuous past 180°E."""
    lon = unwrap_lon(track.lon)
    return build_series(name, time=track.time, lat=track.lat.round(3), lon=lon.round(3), **columns)


def plot_track(rows: pd.DataFrame, colour: str, **style: Any) -> PlottedSeries:
    """Plot the `lon` and `lat` of `rows` as a line with a marker per fix. `style` sets line properties."""
    line_style = {"color": colour, "width": 2, **style}
    return plot_series(rows, "lon", "lat", mode="lines+markers", line=line_style, marker={"size": 5})


def plot_bundle(rows: pd.DataFrame, track_column: str, colour: str, width: float = 1) -> PlottedSeries:
    """Plot many tracks as one trace, with a gap wherever the value of `track_column` changes."""
    track_keys = rows[track_column].to_numpy()
    gap_indices = np.flatnonzero(track_keys[1:] != track_keys[:-1]) + 1
    lon, lat = (np.insert(rows[axis].to_numpy(np.float32), gap_indices, np.nan) for axis in ("lon", "lat"))
    style = {"mode": "lines", "line": {"color": colour, "width": width}, "hoverinfo": "skip"}
    return PlottedSeries(rows, {"type": "scatter", "x": lon, "y": lat, **style})


def plot_reservoir(reservoir: Reservoir) -> PlottedSeries:
    """Plot the position of `reservoir`."""
    rows = build_series(translate_name(reservoir.name), lat=[reservoir.lat], lon=[reservoir.lon])
    return plot_markers(rows, "lon", "lat", theme.RESERVOIR, symbol="triangle-up", size=11)
