"""The fitted rain map, with the storm's track."""

import numpy as np

from core.geo import select_coast_detail
from core.inflow.forcing_track import ForcingTrack
from core.inflow.parameters import DEPTH_DATUM_HPA
from core.inflow.rain.rain_map import AMOUNT_MAP, FORMAT_1_MAP, predict_rain_rate_mm_h
from core.inflow.rain.storm_state import broadcast_state_to_grid
from core.language import tr
from core.reporting.charts import theme
from core.reporting.charts.chart import Chart, PlottedSeries, Trace, build_chart, build_series, plot_grid
from core.reporting.charts.map_charts import (
    build_land_trace,
    build_map_layout,
    build_track_series,
    plot_reservoir,
    plot_track,
)
from core.reporting.names import format_storm_name, translate_name
from core.reservoir.reservoir import Reservoir

HALF_WIDTH_DEG, POINTS_PER_SIDE = 6, 71
RAIN_COLOUR_SCALE = [
    [0, theme.to_css_rgba(theme.RAIN, 0)],
    [0.3, theme.to_css_rgba(theme.RAIN, 0.6)],
    [1, theme.to_css_rgba(theme.FORECAST, 0.9)],
]


def build_rain_map_chart(reservoir: Reservoir, forcing_track: ForcingTrack) -> Chart:
    """Map the fitted catchment rain rate in mm/h as a function of the position of the storm's centre.

    The storm's size, pressure deficit and motion are those of `forcing_track` at its closest approach.
    """
    site, track = reservoir.model.site, forcing_track.track
    fit = reservoir.model.select_fit(track)
    offsets_deg = np.linspace(-HALF_WIDTH_DEG, HALF_WIDTH_DEG, POINTS_PER_SIDE)
    lon, lat = site.lon + offsets_deg, site.lat + offsets_deg
    closest_state = forcing_track.compute_state(np.array([forcing_track.approach.time]), site)
    map_definition = AMOUNT_MAP if fit.uses_storm_size else FORMAT_1_MAP
    rate_mm_h = predict_rain_rate_mm_h(
        map_definition, fit.rain_weights, broadcast_state_to_grid(closest_state, lat, lon, site)
    )
    name = tr("Rain on the catchment, mm/h")
    rain_rows = build_series(
        name,
        lat=lat.repeat(POINTS_PER_SIDE),
        lon=np.tile(lon, POINTS_PER_SIDE),
        rain_mm_h=rate_mm_h.round(2).ravel(),
    )

    land = build_land_trace(select_coast_detail(site.lat, site.lon))
    series: list[PlottedSeries | Trace] = [
        land,
        plot_grid(rain_rows, "lon", "lat", "rain_mm_h", POINTS_PER_SIDE).with_properties(
            colorscale=RAIN_COLOUR_SCALE,
            zsmooth="best",
            colorbar={"title": {"text": name, "side": "right"}, "thickness": 12},
        ),
        land | {"fill": "none", "line": {"color": theme.MEASURED, "width": 1}},  # the coastline
        plot_track(build_track_series(track, format_storm_name(track)), theme.LIMIT),
        plot_reservoir(reservoir),
    ]
    layout = build_map_layout(lon[[0, -1]], lat[[0, -1]], constrain="domain")
    credit = tr(
        "Fitted rain rate for a storm of {pressure:.0f} hPa, with a gale radius of {radius:.0f} km on JMA's "
        "scale, that moves as this one does. Gauges: {gauges}.",
        pressure=DEPTH_DATUM_HPA - closest_state.depth_hpa[0],
        radius=closest_state.size_km[0],
        gauges=translate_name(site.credit),
    )
    title = tr(
        "Rain on {reservoir} from {storm}, by the position of its centre",
        reservoir=translate_name(site.name),
        storm=format_storm_name(track),
    )
    return build_chart(series, layout, title, credit, 560)
