"""Charts of a storm's track and intensity."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np

from ...language import tr
from ...reservoir.reservoir import Reservoir
from ...times import DisplayZone
from ...tracks.approach import find_closest_approach
from ...tracks.track import Track
from ..names import format_storm_name
from . import theme
from .chart import Chart, build_chart, build_series, build_time_axis, plot_series
from .geometry import compute_extent
from .map_charts import build_land_trace, build_map_layout, build_track_series, plot_reservoir, plot_track

WIND_COLOUR = theme.INTENSITY[3]
# Added to the (west, east) and the (south, north) edges of a map. Most storms come from the south-east.
LON_MARGINS_DEG, LAT_MARGINS_DEG = np.array([-3, 5]), np.array([-3, 2])


def build_storms_chart(tracks: Sequence[Track], reservoir: Reservoir) -> Chart:
    """Map `tracks`, in a view that contains `reservoir` and each storm's closest approach to it."""
    series, closest_fixes = [], []
    for track, colour in zip(tracks, cycle(theme.CATEGORICAL)):
        name = format_storm_name(track)
        rows = build_track_series(track, name, pressure_hpa=track.pressure_hpa, wind_ms=track.wind_ms)
        series.append(plot_track(rows, colour))
        approach = find_closest_approach(track, reservoir.lat, reservoir.lon)
        closest_fixes.append(track.interpolate_fixes(np.array([approach.time])))
    lon, lat = compute_extent(closest_fixes, reservoir)
    layout = build_map_layout(lon + LON_MARGINS_DEG, lat + LAT_MARGINS_DEG)
    title = tr("Track of {storm}", storm=format_storm_name(tracks[0])) if len(tracks) == 1 else tr("Tracks")
    sources = dict.fromkeys(track.source_label for track in tracks)
    credit = tr("Track: {source}.", source=tr("; ").join(sources))
    return build_chart([build_land_trace(), *series, plot_reservoir(reservoir)], layout, title, credit, 470)


def build_intensity_chart(history: Track, time_zone: DisplayZone) -> Chart:
    """Plot the central pressure and the maximum wind of `history` against time."""
    pressure_rows = build_series(tr("Central pressure"), time=history.time, pressure_hpa=history.pressure_hpa)
    wind_rows = build_series(tr("Wind"), time=history.time, wind_ms=history.wind_ms)
    series = [
        plot_series(pressure_rows, "time", "pressure_hpa", line_color=theme.MEASURED),
        plot_series(wind_rows, "time", "wind_ms", line_color=WIND_COLOUR, yaxis="y2"),
    ]
    wind_title = tr("Wind, m/s")
    if history.wind_period_min:
        wind_title = tr("Wind, m/s ({minutes}-minute mean)", minutes=history.wind_period_min)
    wind_axis = {
        "title": wind_title,
        "overlaying": "y",
        "side": "right",
        "tickmode": "auto",
        "showgrid": False,
    }
    layout = {
        "xaxis": build_time_axis(time_zone),
        "yaxis": {"title": tr("Central pressure, hPa")},
        "yaxis2": wind_axis,
        "hovermode": "x unified",
    }
    title = tr("Intensity of {storm}", storm=format_storm_name(history))
    credit = tr("Track: {source}.", source=history.source_label)
    return build_chart(series, layout, title, credit, 340, time_zone)
