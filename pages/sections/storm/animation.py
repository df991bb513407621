"""Browser-side animation of the storm, its track forecast and its hydrograph at each issue time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from core.arrays import HOUR
from core.language import tr
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_figure,
    build_series,
    build_table,
    build_time_axis,
    concat_series,
    plot_line,
    plot_markers,
)
from core.reporting.charts.forecast_layers import get_forecast_colour
from core.reporting.charts.geometry import compute_extent
from core.reporting.charts.hydrograph import PEAK_MARKER, format_measured_peak_name, plot_inflow_forecast
from core.reporting.charts.map_charts import (
    build_land_trace,
    build_map_layout,
    build_track_series,
    plot_reservoir,
)
from core.reporting.names import format_storm_name, translate_name
from core.times import DisplayZone
from core.track_forecast.cone import compute_cone_outline
from core.workspace.scenario import Scenario

HYDROGRAPH_AXES = {"xaxis": "x2", "yaxis": "y2"}
FRAME_MS = 600
CONTROLS_HEIGHT_PX = 190
HALF_WINDOW_H = 60  # On each side of the closest approach.


def build_animation_chart(scenario: Scenario, steps: Sequence[Scenario], time_zone: DisplayZone) -> Chart:
    """Build the animated map and hydrograph, with one frame for each of `steps`.

    `steps` holds the scenario at each issue time, in time order.
    """
    reservoir, observed_track = scenario.reservoir, steps[-1].history
    frames = [_plot_frame(step) for step in steps]
    peak_markers, reservoir_marker = _plot_measured_peak(scenario), plot_reservoir(reservoir)
    frame_tables = [_build_frame_table(frame, step.now) for frame, step in zip(frames, steps, strict=True)]
    table = concat_series([*frame_tables, *(item.rows for item in (*peak_markers, reservoir_marker))])

    frame_names = [time_zone.format_time(step.now) for step in steps]
    window = steps[-1].forcing_track.approach.time + np.array([-HALF_WINDOW_H, HALF_WINDOW_H]) * HOUR
    time_range = time_zone.to_local_times(window).astype(str)
    animated_track = observed_track.take(observed_track.time >= steps[0].now)
    layout = build_map_layout(*compute_extent([animated_track], reservoir))
    layout["xaxis"]["domain"] = [0, 0.46]
    layout["xaxis2"] = build_time_axis(time_zone) | {"domain": [0.6, 1], "anchor": "y2", "range": time_range}
    layout["yaxis2"] = {
        "title": tr("Inflow, m³/s"),
        "anchor": "x2",
        "range": [0, 1.1 * float(table["inflow_cms"].max())],
        "tickformat": ",.0f",
    }
    layout |= _build_playback_controls(frame_names, time_zone)
    title = tr("{storm}, successive forecasts", storm=format_storm_name(observed_track))
    credit = tr(
        "Each forecast uses only the data available at its issue time. Track: {source}. Gauges: {gauges}.",
        source=observed_track.source_label,
        gauges=translate_name(reservoir.model.site.credit),
    )
    initial_series = [*frames[0], reservoir_marker, *peak_markers]
    figure = build_figure([build_land_trace(), *initial_series], layout, title, credit, 600, time_zone)
    figure.layout.margin.b = CONTROLS_HEIGHT_PX
    animated_indices = list(range(1, len(frames[0]) + 1))  # Trace 0 is the land.
    figure.frames = [
        go.Frame(data=[item.to_trace(time_zone) for item in frame], name=name, traces=animated_indices)
        for name, frame in zip(frame_names, frames, strict=True)
    ]
    return Chart(table, figure)


def _build_playback_controls(frame_names: Sequence[str], time_zone: DisplayZone) -> dict[str, Any]:
    def build_animate_action(frames: list[str | None] | None, duration_ms: int) -> dict[str, object]:
        timing = {"frame": {"duration": duration_ms}, "transition": {"duration": 0}, "mode": "immediate"}
        return {"method": "animate", "args": [frames, timing]}

    buttons = [
        {"label": "▶ " + tr("Play")} | build_animate_action(None, FRAME_MS),
        {"label": tr("Pause")} | build_animate_action([None], 0),
    ]
    position = {"x": 0, "xanchor": "left", "y": -0.24}
    slider = {
        "x": 0.2,
        "len": 0.78,
        "y": -0.16,
        "currentvalue": {"suffix": f" {time_zone.name}"},
        "steps": [{"label": name} | build_animate_action([name], 0) for name in frame_names],
    }
    return {
        "updatemenus": [
            {"type": "buttons", "direction": "left", "showactive": False, "buttons": buttons, **position}
        ],
        "sliders": [slider],
    }


def _plot_frame(step: Scenario) -> list[PlottedSeries]:
    """Plot the cone, the forecast track, the observed track and the inflow at one issue time.

    Plotly requires the same traces, in the same order, in every frame.
    """
    forecast = step.forecast()
    colour = get_forecast_colour(forecast)
    cone_lon, cone_lat = compute_cone_outline(forecast.path).round(2).T
    cone = plot_line(build_series(tr("70% cone"), lat=cone_lat, lon=cone_lon), "lon", "lat", colour, width=0)
    forecast_rows = build_track_series(forecast.path, tr("Forecast track"))
    history_rows = build_track_series(step.history, tr("Track so far"))
    return [
        cone.with_properties(fill="toself", fillcolor=theme.to_css_rgba(colour, 0.15)),
        plot_line(forecast_rows, "lon", "lat", colour, dash="dot"),
        plot_line(history_rows, "lon", "lat", theme.MEASURED).with_properties(mode="lines+markers"),
        *(item.with_properties(**HYDROGRAPH_AXES) for item in plot_inflow_forecast(step.inflow(), {})),
    ]


def _build_frame_table(frame: Sequence[PlottedSeries], issue_time: np.datetime64) -> pd.DataFrame:
    cone, forecast_track, observed_track, *inflows = frame
    table = build_table([observed_track, forecast_track, cone, *inflows])
    table.insert(0, "issue_time", issue_time)
    return table


def _plot_measured_peak(scenario: Scenario) -> list[PlottedSeries]:
    """Plot the measured peak. The list is empty if the storm has no record of one."""
    record = None if scenario.observed_outcome is None else scenario.observed_outcome.record
    if record is None or record.peak_cms is None or not (record.flood or record.hourly):
        return []
    time = np.array([record.peak_time])
    rows = build_series(format_measured_peak_name(record), time=time, inflow_cms=record.peak_cms)
    return [plot_markers(rows, "time", "inflow_cms", **PEAK_MARKER).with_properties(**HYDROGRAPH_AXES)]
