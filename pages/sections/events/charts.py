"""Charts of the Past events page: the storm map, the scatter plot and the flood frequency curve."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pydeck

from core.inflow.model import InflowModel
from core.language import to_display_volume, tr
from core.records.frequency import (
    CONFIDENCE_LEVEL,
    MAX_EXTRAPOLATION_FACTOR,
    compute_design_floods,
    compute_plotting_periods_y,
)
from core.reporting.charts import maps, theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    plot_band,
    plot_line,
    plot_series,
)
from core.reporting.charts.geometry import to_path
from core.reporting.names import format_storm_name, translate_name
from core.reporting.text.events import DISTRIBUTION_NAMES, EVENT_AXES, PEAK_GROUPS, build_event_table
from core.reporting.text.past_floods import PEAK_KINDS
from core.reservoir.peaks import list_annual_maxima
from core.reservoir.reservoir import Reservoir
from core.tracks.track import Track
from core.workspace.catalogue import DESIGN_RETURN_PERIODS_Y

# Keyed like `PEAK_GROUPS`. The symbols also distinguish the groups in greyscale print.
PEAK_MARKERS: dict[str, dict[str, Any]] = {
    "measured": {"color": theme.SEQUENTIAL[0], "symbol": "circle", "size": 8},
    "published": {"color": theme.OFFICIAL, "symbol": "diamond", "size": 10},
    "rebuilt": {"color": theme.ANALOG, "symbol": "circle-open", "size": 8},
    "daily": {"color": theme.MEASURED, "symbol": "square", "size": 5},
    "other-flood": {"color": theme.RAIN, "symbol": "cross", "size": 6},
    "unknown": {"color": theme.FAINT, "symbol": "x", "size": 5},
}
_SELECTED_MARKER = {"color": theme.LIMIT, "symbol": "circle-open", "size": 15, "line": {"width": 2.5}}
MAX_TRACKS_DRAWN = 60
_CURVE_PERIODS_Y = np.geomspace(1.25, DESIGN_RETURN_PERIODS_Y[-1], 30).round(2)
_VIEW_OFFSETS_DEG = np.array([-4, 4])
_CATEGORICAL_COLUMNS = ("cwa_class", "enso_phase")


def build_events_deck(
    events: pd.DataFrame, selected_ids: Collection[str], reservoir: Reservoir
) -> pydeck.Deck:
    """Build a map with a dot at the closest approach of each of `events`, sized by its peak inflow.

    Tracks are drawn for `selected_ids`, and for all events if there are at most `MAX_TRACKS_DRAWN`.
    """
    storm_peaks_cms = events["peak_cms"].where(events["peak_group"].isin(PEAK_KINDS), 0)
    radii = 2.5 + 2.2 * np.sqrt(storm_peaks_cms / reservoir.model.site.flood_cms)
    colours = {kind: theme.to_rgba(marker["color"], 0.7) for kind, marker in PEAK_MARKERS.items()}
    columns = (
        events[name].tolist() for name in ("storm_id", "label", "closest_lon", "closest_lat", "peak_group")
    )
    dot_rows = [
        {
            "storm_id": storm_id,
            "label": label,
            "at": [lon, lat],
            "radius": radius,
            "colour": theme.to_rgba(theme.LIMIT) if storm_id in selected_ids else colours[kind],
        }
        for storm_id, label, lon, lat, kind, radius in zip(*columns, radii.round(1).tolist(), strict=True)
    ]
    listed_ids = events["storm_id"] if len(events) <= MAX_TRACKS_DRAWN else ()
    layers = [
        maps.build_path_layer("listed", _build_path_rows(listed_ids, reservoir), theme.ANALOG, 1, 0.5),
        maps.build_path_layer("picked", _build_path_rows(selected_ids, reservoir), theme.LIMIT, 2.5),
        # A new layer id after each click clears Streamlit's selection, which would dim the rest of the map.
        maps.build_point_layer(f"storms {' '.join(selected_ids)}", dot_rows),
    ]
    view_extent = Track.from_arrays(
        "", [0, 1], reservoir.lat + _VIEW_OFFSETS_DEG, reservoir.lon + _VIEW_OFFSETS_DEG
    )
    return maps.build_deck(layers, [view_extent], reservoir)


def build_events_scatter_chart(
    events: pd.DataFrame, x: str, y: str, selected_ids: Collection[str], model: InflowModel
) -> Chart:
    """Plot `y` against `x`, both keys of `EVENT_AXES`, for the storms that have both values.

    The rows of the chart's table are in trace and point order.
    """
    events = events.dropna(subset=[x, y])
    if categorical_columns := [column for column in (x, y) if column in _CATEGORICAL_COLUMNS]:
        events = events.assign(**build_event_table(events)[list(dict.fromkeys(categorical_columns))])
    range_columns = ["peak_low_cms", "peak_high_cms"] if "peak_cms" in (x, y) else []
    storms = events[list(dict.fromkeys(["storm_id", "label", x, y, *range_columns]))]

    storms_by_kind = dict(list(storms.groupby(events["peak_group"])))
    series = [
        _plot_storms(str(PEAK_GROUPS[kind]), storms_by_kind[kind], x, y, PEAK_MARKERS[kind])
        for kind in reversed(PEAK_GROUPS)
        if kind in storms_by_kind
    ]
    selected_storms = storms[storms["storm_id"].isin(selected_ids)]
    if len(selected_storms) or not series:  # Without storms, an empty series gives the table its columns.
        series.append(_plot_storms(tr("Selected"), selected_storms, x, y, _SELECTED_MARKER))

    layout = {"xaxis": _build_axis(x), "yaxis": _build_axis(y), "hovermode": "closest", "showlegend": True}
    title = tr("{y} against {x}", x=EVENT_AXES[x], y=EVENT_AXES[y])
    credit = tr(
        "{storms:,} storms at {reservoir}, by kind of peak. Gauges: {gauges}.",
        storms=len(storms),
        reservoir=translate_name(model.site.name),
        gauges=translate_name(model.site.credit),
    )
    return build_chart(series, layout, title, credit, 440)


def build_frequency_chart(model: InflowModel, distribution: str, hidden_ids: Collection[str] = ()) -> Chart:
    """Plot the annual maxima at their plotting positions, and the fitted `distribution` with its interval.

    The storms in `hidden_ids` are included in the fit but not drawn.
    """
    maxima = pd.DataFrame(
        (record.storm_id, format_storm_name(record.track), peak.kind, peak.cms, peak.low_cms, peak.high_cms)
        for record, peak in list_annual_maxima(model)
    ).set_axis(["storm_id", "label", "kind", "peak_cms", "peak_low_cms", "peak_high_cms"], axis=1)
    sample_cms = maxima["peak_cms"].to_numpy(float)
    maxima["return_period_y"] = compute_plotting_periods_y(sample_cms).round(2)
    curve = compute_design_floods(sample_cms, _CURVE_PERIODS_Y, distribution).round(2)

    distribution_name, x, y = str(DISTRIBUTION_NAMES[distribution]), "return_period_y", "peak_cms"
    low_rows, high_rows, central_rows = (
        build_series(name, return_period_y=_CURVE_PERIODS_Y, peak_cms=curve[column])
        for name, column in (
            (tr("Lower end of the interval"), "low_cms"),
            (tr("{fraction:.0%} interval", fraction=CONFIDENCE_LEVEL), "high_cms"),
            (distribution_name, "peak_cms"),
        )
    )
    series = plot_band(low_rows, high_rows, x, y, opacity=0.2)
    series.append(plot_line(central_rows, x, y, theme.FORECAST, width=2.5))
    for kind, storms in maxima[~maxima["storm_id"].isin(hidden_ids)].groupby("kind"):
        name = str(PEAK_KINDS[kind])
        series.append(_plot_storms(name, storms.drop(columns="kind"), x, y, PEAK_MARKERS[kind]))

    layout = {
        "xaxis": {
            "title": str(EVENT_AXES["return_period_y"]),
            "type": "log",
            "tickvals": [1, *DESIGN_RETURN_PERIODS_Y],
            "range": [-0.03, np.log10(DESIGN_RETURN_PERIODS_Y[-1])],
        },
        "yaxis": {"title": tr("Peak inflow, m³/s"), "rangemode": "tozero", "tickformat": ",.0f"},
        "shapes": [_build_extrapolation_shape(MAX_EXTRAPOLATION_FACTOR * len(sample_cms))],
    }
    title = tr(
        "Flood frequency at {reservoir}: {distribution}",
        reservoir=translate_name(model.site.name),
        distribution=distribution_name,
    )
    credit = tr(
        "Each year's largest typhoon inflow, at Gringorten's plotting positions. Gauges: {gauges}.",
        gauges=translate_name(model.site.credit),
    )
    return build_chart(series, layout, title, credit, 500)


def _build_path_rows(storm_ids: Collection[str], reservoir: Reservoir) -> list[dict[str, Any]]:
    return [{"path": to_path(reservoir.model.archive.by_id[storm_id])} for storm_id in storm_ids]


def _build_extrapolation_shape(max_period_y: int) -> dict[str, Any]:
    position = {
        "x0": max_period_y,
        "x1": max(max_period_y, DESIGN_RETURN_PERIODS_Y[-1]),
        "y0": 0,
        "y1": 1,
        "yref": "paper",
    }
    label = {"text": tr("Beyond the record"), "textposition": "bottom right", "font": {"size": 11}}
    style = {"fillcolor": theme.to_css_rgba(theme.FAINT, 0.18), "line": {"width": 0}, "layer": "below"}
    return {"type": "rect", **position, **style, "label": label}


def _build_axis(column: str) -> dict[str, Any]:
    axis: dict[str, Any] = {"title": {"text": str(EVENT_AXES[column])}}
    if column in _CATEGORICAL_COLUMNS:
        axis |= {"type": "category", "categoryorder": "category ascending"}
    return axis


def _plot_storms(name: str, storms: pd.DataFrame, x: str, y: str, marker: dict[str, Any]) -> PlottedSeries:
    """Plot a marker per row of `storms`, with the range of each rebuilt peak as an error bar."""
    rows = build_series(name, **storms)
    properties = {
        "text": rows["label"],
        "hovertemplate": "%{text}<br>%{x}, %{y}",
        "unselected": {"marker": {"opacity": 1}},
    }
    for axis, column in (("x", x), ("y", y)):
        if column == "volume_million_m3":  # The axis is in the volume unit of the display language.
            properties[axis] = (rows[column] * to_display_volume(1e6)).round(1)
        elif column == "peak_cms" and rows["peak_low_cms"].notna().any():
            properties[f"error_{axis}"] = {
                "array": (rows["peak_high_cms"] - rows[column]).to_numpy(float),
                "arrayminus": (rows[column] - rows["peak_low_cms"]).to_numpy(float),
                "color": theme.to_css_rgba(marker["color"], 0.45),
                "thickness": 1,
                "width": 0,
            }
    return plot_series(rows, x, y, mode="markers", marker=marker).with_properties(**properties)
