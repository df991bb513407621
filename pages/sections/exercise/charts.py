"""Charts of the gate exercise. Time is in hours from its start, because a date would identify the storm."""

import numpy as np

from core.language import join_sentences, tr
from core.reporting.charts import theme
from core.reporting.charts.chart import Chart, build_chart, build_series, plot_line
from core.reporting.charts.map_charts import build_land_trace, build_map_layout, plot_reservoir
from core.reporting.charts.reservoir import PLAN_COLOUR, FlowLevelChartBuilder
from core.reporting.names import format_storm_name
from core.reservoir.flood_run import FloodRun
from core.reservoir.reservoir import load_bundled_reservoir
from core.workspace.exercise import TURN_COUNT, TURN_H, BlindView, Exercise
from pages.sections.exercise.text import CURVE_CAVEAT, PLAYER_NAMES

PLAYER_COLOURS = {"student": theme.OFFICIAL, "plan": PLAN_COLOUR, "foresight": theme.PUBLISHED}
MAP_MARGIN_DEG = 3
MAP_FIX_COUNT = 8  # Fixes in the map's extent, both before and after now.


def build_turn_chart(view: BlindView) -> Chart:
    """Plot the inflow forecast, and the inflow, outflow and level up to `view.hour`."""
    in_window = view.forecast_h <= TURN_COUNT * TURN_H
    hours, members_cms = view.forecast_h[in_window], view.forecast_cms[:, in_window]
    builder = FlowLevelChartBuilder("hour")
    builder.add_inflow_band(hours, members_cms)
    builder.add_flow(tr("Predicted inflow"), hours, members_cms[0], theme.FORECAST)
    if view.hour:
        past_hours = np.arange(1.0, view.hour + 1)
        builder.add_flow(tr("Inflow so far"), past_hours, view.run.inflow_cms, theme.MEASURED)
    _add_run(builder, "student", view.run)
    builder.update_last_trace(mode="lines+markers", marker={"size": [0] * view.hour + [9]})  # the level now
    title = tr("Information available at hour {hour}", hour=view.hour)
    band_caption = tr(
        "The band is for each hour. The range of the peak is higher, because the time of the peak is "
        "uncertain."
    )
    credit = join_sentences([str(CURVE_CAVEAT), band_caption])
    return builder.build_chart(view.run.dam.limits, _build_hour_axis(), title, credit)


def build_turn_map_chart(view: BlindView) -> Chart:
    """Plot the observed and the forecast track at `view.hour`, without the storm's name or dates."""
    reservoir, series = load_bundled_reservoir(), []
    for name, fixes, colour, dash in (
        (tr("Track so far"), view.track.round(2), theme.MEASURED, "solid"),
        (tr("Forecast track"), view.forecast_track.round(2), theme.FORECAST, "dot"),
    ):
        rows = build_series(name, lat=fixes[:, 0], lon=fixes[:, 1])
        series.append(plot_line(rows, "lon", "lat", colour, dash=dash, width=3))
    series.append(plot_reservoir(reservoir))
    points = np.vstack(
        [view.track[-MAP_FIX_COUNT:], view.forecast_track[:MAP_FIX_COUNT], [reservoir.lat, reservoir.lon]]
    )
    lat, lon = np.transpose([points.min(axis=0) - MAP_MARGIN_DEG, points.max(axis=0) + MAP_MARGIN_DEG])
    title = tr("The storm at hour {hour}", hour=view.hour)
    credit = tr("The forecast is ours, from the track so far.")
    return build_chart([build_land_trace(), *series], build_map_layout(lon, lat), title, credit, 580)


def build_debrief_chart(exercise: Exercise) -> Chart:
    """Plot the complete flood, with the outflow and level of the student, the plan and perfect foresight."""
    builder, inflow_cms = FlowLevelChartBuilder("hour"), exercise.run.inflow_cms
    hours = np.arange(1.0, len(inflow_cms) + 1)
    builder.add_flow(tr("Inflow, fitted curve"), hours, inflow_cms, theme.MEASURED)
    for player, run in exercise.get_runs().items():
        _add_run(builder, player, run)
    title = tr("Gate exercise on {storm}", storm=format_storm_name(exercise.case.flood.record.track))
    return builder.build_chart(exercise.run.dam.limits, _build_hour_axis(), title, str(CURVE_CAVEAT))


def _build_hour_axis() -> dict[str, object]:
    return {"title": tr("Hours from the start"), "range": [-1, TURN_COUNT * TURN_H], "dtick": 2 * TURN_H}


def _add_run(builder: FlowLevelChartBuilder, player: str, run: FloodRun) -> None:
    name, colour = str(PLAYER_NAMES[player]), PLAYER_COLOURS[player]
    hours = np.arange(run.elapsed_h + 1.0)
    width = 3 if player == "student" else 1.5
    if run.elapsed_h:
        builder.add_release(tr("{name}: outflow", name=name), hours[1:], run.outflow_cms, colour, width=width)
    builder.add_level(tr("{name}: level", name=name), hours, run.level_m, colour, width=width)
