"""Charts of the Analogs page: the map, the analogs' floods and rain, and the DTW warping path."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import pydeck

from core.analogs.alignment import Warping, compute_barycentre
from core.analogs.search import FIX_STEP_H, Analog, AnalogSearch
from core.arrays import HOUR, Ints, compute_hours_between
from core.language import Message, tr
from core.reporting.charts import maps, theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    build_time_axis,
    build_time_marker,
    plot_grid,
    plot_line,
    plot_series,
)
from core.reporting.charts.geometry import to_path
from core.reporting.charts.hydrograph import plot_inflow_forecast
from core.reporting.names import format_storm_name, translate_name
from core.times import DisplayZone
from core.tracks.track import Track
from core.workspace.analogs import AnalogImpact
from core.workspace.scenario import Scenario
from pages.sections.analogs.text import format_distance

MEAN_PATH_COLOUR = theme.SEQUENTIAL[0]
COST_LABELS = {
    "distance_km": Message("Distance, km"),
    "latitude_gap_deg": Message("Latitude difference, °"),
    "longitude_gap_deg": Message("Longitude difference, °"),
}
FLOOD_COLOURS = (theme.ANALOG, theme.PUBLISHED, theme.OFFICIAL, theme.RESERVOIR, theme.RAIN)
FLOOD_OFFSETS_H = np.arange(-48, 73)  # Relative to the closest approach.
MAX_RAIN_BARS = 10
MAX_FULL_OPACITY_ANALOGS = 20  # With more analogs, their opacity is reduced.


def build_analog_deck(scenario: Scenario, selected_rank: int, time_zone: DisplayZone) -> pydeck.Deck:
    """Build the map of the storm, its analogs and their mean path, highlighting `selected_rank` (0-based)."""
    search = scenario.analogs()

    def build_row(rank: int, segment: Track) -> dict[str, Any]:
        return {
            "path": to_path(segment),
            "label": f"{rank + 1}. {format_storm_name(segment)}\n{format_distance(search, rank)}",
        }

    matched_rows = [build_row(rank, analog.matched_segment) for rank, analog in enumerate(search.analogs)]
    following_rows = [build_row(rank, analog.displayed_segment) for rank, analog in enumerate(search.analogs)]
    mean_paths = [path for path in [compute_barycentre(search)] if path is not None]
    mean_rows = [{"path": to_path(path)} for path in mean_paths]
    opacity_factor = min(1, (MAX_FULL_OPACITY_ANALOGS / len(matched_rows)) ** 0.5)
    is_ahead = search.method == "ahead"
    layers = [
        # Streamlit dims the map while the clicked layer exists, so the layer ids include `selected_rank`.
        maps.build_path_layer(
            f"analogs-after-{selected_rank}", following_rows, theme.ANALOG, 1.5, 0.6 * opacity_factor
        ),
        maps.build_path_layer(
            f"analogs-matched-{selected_rank}", matched_rows, theme.ANALOG, 3, 0.8 * opacity_factor
        ),
        maps.build_path_layer("mean-path", mean_rows, MEAN_PATH_COLOUR, 3),
        maps.build_path_layer(
            "selected-following", [{"path": following_rows[selected_rank]["path"]}], theme.LIMIT, 2
        ),
        maps.build_path_layer("selected", [{"path": matched_rows[selected_rank]["path"]}], theme.LIMIT, 4.5),
        maps.build_path_layer("query", [{"path": to_path(search.query)}] * is_ahead, theme.FORECAST, 4.5),
        *maps.build_storm_layers(scenario.history, time_zone),
    ]
    focus_tracks = [search.query] if is_ahead else [search.query, *mean_paths]
    return maps.build_deck(layers, focus_tracks, scenario.reservoir, search.query.take(slice(-1, None)))


def get_clicked_ranks(rows_by_layer: Mapping[str, list[int]]) -> list[int]:
    """Return the 0-based ranks in a selection on `build_analog_deck`, whose analog rows are in rank order."""
    return [rank for layer, rows in rows_by_layer.items() if layer.startswith("analogs-") for rank in rows]


def build_analog_floods_chart(
    scenario: Scenario, impacts: Sequence[AnalogImpact], selected_rank: int, time_zone: DisplayZone
) -> Chart:
    """Plot the inflow forecast with the floods of the nearest analogs and of `selected_rank`.

    Each flood is shifted in time to this storm's closest approach.
    """
    forecast = scenario.inflow()
    closest_time = forecast.forcing_track.approach.time
    hours = compute_hours_between(closest_time, forecast.time)
    series = plot_inflow_forecast(forecast, {"hours_from_closest": hours}, width=3)

    floods = {rank: impact.flood for rank, impact in enumerate(impacts) if impact.flood is not None}
    ranks = sorted({*list(floods)[: len(FLOOD_COLOURS)], selected_rank} & set(floods))
    times = closest_time + FLOOD_OFFSETS_H * HOUR
    for rank, colour in zip(ranks, cycle(FLOOD_COLOURS)):
        flood, storm = floods[rank], f"{rank + 1}. {format_storm_name(impacts[rank].analog.track)}"
        inflow_cms = flood.curve.compute_inflow_cms(FLOOD_OFFSETS_H)
        if flood.record.hourly:
            name, dash = tr("{storm} (fitted to hourly records)", storm=storm), "solid"
        else:
            name, dash = tr("{storm} (rebuilt from daily records)", storm=storm), "dash"
            if (peak := impacts[rank].peak) is not None:
                # Scale to the tabulated peak, which respects the published peaks.
                inflow_cms *= peak.cms / inflow_cms.max()
        rows = build_series(name, time=times, hours_from_closest=FLOOD_OFFSETS_H, inflow_cms=inflow_cms)
        colour, width = (theme.LIMIT, 3) if rank == selected_rank else (colour, 1.5)
        series.append(plot_line(rows, "time", "inflow_cms", colour, width=width, dash=dash))

    time_range = time_zone.to_local_times(times[[0, -1]]).astype(str)
    layout = {
        "xaxis": build_time_axis(time_zone) | {"range": time_range},
        "yaxis": {"title": tr("Inflow, m³/s"), "tickformat": ",.0f", "rangemode": "tozero"},
        "hovermode": "x unified",
        "shapes": [build_time_marker(time_zone, closest_time, tr("Closest approach"))],
    }
    title = tr("{storm} compared with its analogs' floods", storm=format_storm_name(scenario.storm))
    return build_chart(series, layout, title, _format_gauge_credit(scenario), 470, time_zone)


def build_analog_rain_chart(scenario: Scenario, impacts: Sequence[AnalogImpact]) -> Chart:
    """Plot this storm's rain total above those of the nearest analogs that have a measured total."""
    storm = format_storm_name(scenario.storm)
    storm_total = (storm, scenario.inflow().rain_total_mm)
    analog_totals = [
        (f"{rank}. {format_storm_name(impact.analog.track)}", impact.rain_mm)
        for rank, impact in enumerate(impacts, 1)
        if impact.rain_mm is not None
    ]
    series = [_plot_rain_totals(tr("Used for this storm's inflow"), [storm_total], theme.FORECAST)]
    if analog_totals:
        series.append(_plot_rain_totals(tr("Measured"), analog_totals[:MAX_RAIN_BARS], theme.ANALOG))
    layout = {
        "xaxis": {"title": tr("Rain on the catchment, mm")},
        "yaxis": {"autorange": "reversed", "type": "category"},
    }
    title = tr("{storm} compared with its analogs' rain", storm=storm)
    return build_chart(series, layout, title, _format_gauge_credit(scenario))


def build_warping_chart(warping: Warping, search: AnalogSearch, analog: Analog) -> Chart:
    """Plot the DTW cost matrix between the query track and `analog`, with the warping path."""
    cost_name, cost = str(COST_LABELS[warping.quantity]), warping.cost.round(2)

    def build_rows(name: str, storm_indices: Ints, analog_indices: Ints) -> pd.DataFrame:
        hours = {"storm_h": FIX_STEP_H * storm_indices, "analog_h": FIX_STEP_H * analog_indices}
        return build_series(name, **hours, **{warping.quantity: cost[storm_indices, analog_indices]})

    cost_rows = build_rows(cost_name, *np.indices(cost.shape).reshape(2, -1))
    path_rows = build_rows(tr("Warping path"), *warping.path.T)
    cost_style = {"colorscale": "Greens", "colorbar": {"title": {"text": cost_name, "side": "right"}}}
    path_style = {"mode": "lines+markers", "line_color": theme.LIMIT, "showlegend": True}
    series = [
        plot_grid(cost_rows, "analog_h", "storm_h", warping.quantity, cost.shape[1], **cost_style),
        plot_series(path_rows, "analog_h", "storm_h", **path_style),
    ]
    analog_name, storm_name = format_storm_name(analog.track), format_storm_name(search.query)
    layout = {
        axis: {"title": tr("Hours into the match, {storm}", storm=theme.escape_markup(name))}
        for axis, name in (("xaxis", analog_name), ("yaxis", storm_name))
    }
    title = tr("Warping {analog} onto {storm}", analog=analog_name, storm=storm_name)
    return build_chart(series, layout, title, tr(". ").join([cost_name, search.credit]), 440)


def _format_gauge_credit(scenario: Scenario) -> str:
    return tr("Gauges: {credit}.", credit=translate_name(scenario.reservoir.model.site.credit))


def _plot_rain_totals(name: str, totals: Sequence[tuple[str, float]], colour: str) -> PlottedSeries:
    """Plot a horizontal bar for each (storm name, rain in mm) of `totals`."""
    storms, totals_mm = zip(*totals, strict=True)
    rows = build_series(name, storm=storms, rain_mm=[round(total_mm) for total_mm in totals_mm])
    return plot_series(
        rows, "rain_mm", "storm", type="bar", orientation="h", text=rows["rain_mm"], marker_color=colour
    )
