"""The inflow hydrograph, with the hyetograph on an inverted axis above it."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Floats, Times
from ...inflow.forecast import InflowForecast
from ...inflow.model import StormRecord
from ...language import tr
from ...records.passages import Passage
from ...times import DisplayZone
from ...workspace.observed_outcome import ObservedOutcome
from ...workspace.scenario import Scenario
from ..names import format_storm_name, translate_name
from ..text.inflow import format_method_name, format_mode_and_track
from . import theme
from .chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    build_table,
    build_threshold_line,
    build_time_axis,
    build_time_marker,
    plot_band,
    plot_line,
    plot_markers,
    plot_series,
)
from .readings import plot_flagged_inflow

# Axis ranges as multiples of the peak. The rain occupies the top quarter, above the inflow.
INFLOW_AXIS_FACTOR, RAIN_AXIS_FACTOR = 1.35, 4
LABEL_OVERLAP_H = 48
PEAK_MARKER: dict[str, Any] = {"symbol": "diamond", "size": 12}


def build_inflow_chart(
    scenario: Scenario, time_zone: DisplayZone, comparison_methods: Sequence[str] = ()
) -> Chart:
    """Plot the rain, the predicted inflow and the measurements of `scenario`.

    `comparison_methods` names variants of the published method to add as lines.
    """
    forecast, site = scenario.inflow(), scenario.reservoir.model.site
    series = [
        *_plot_rain(forecast),
        *_plot_prediction(forecast),
        *_plot_alternatives(scenario, comparison_methods),
        *_plot_measurements(forecast, scenario.observed_outcome),
    ]
    max_inflow_cms = max(
        build_table(series)["inflow_cms"].max(), 1
    )  # A flagged value does not set the scale.
    series += plot_flagged_inflow(scenario.screening, forecast.time[0], max_inflow_cms)
    layout = {
        "xaxis": build_time_axis(time_zone),
        "yaxis": {
            "title": tr("Inflow, m³/s"),
            "range": [0, INFLOW_AXIS_FACTOR * max_inflow_cms],
            "tickformat": ",.0f",
        },
        "yaxis2": {
            "title": tr("Rain, mm/h"),
            "overlaying": "y",
            "side": "right",
            "range": [RAIN_AXIS_FACTOR * np.nanmax(forecast.ensemble.rain_mm[0], initial=1), 0],
            "tickmode": "auto",
            "showgrid": False,
        },
        "hovermode": "x unified",
        "barmode": "overlay",
        "shapes": _build_guide_lines(scenario, time_zone),
    }
    title = tr(
        "Inflow to {reservoir}, {storm}",
        reservoir=translate_name(site.name),
        storm=format_storm_name(forecast.forcing_track.track),
    )
    credit = tr(
        "{method}; {mode}; {rain:,.0f} mm of rain. Track: {track}. Gauges: {gauges}.",
        method=format_method_name(forecast.method),
        mode=format_mode_and_track(forecast.forcing_track),
        rain=forecast.rain_total_mm,
        track=forecast.forcing_track.track.source_label,
        gauges=translate_name(site.credit),
    )
    return build_chart(series, layout, title, credit, 470, time_zone)


def plot_inflow_forecast(
    forecast: InflowForecast, columns: dict[str, Any], **style: Any
) -> list[PlottedSeries]:
    """Plot the band of `forecast`, if any, and its central line, with further `columns` in the table."""

    def build_rows(name: str, inflow_cms: Floats) -> pd.DataFrame:
        return _build_flow_series(name, forecast.time, inflow_cms, **columns)

    band = []
    if forecast.has_band:
        low_cms, high_cms = forecast.band_cms
        low_rows, high_rows = build_rows("10%", low_cms), build_rows(tr("10-90% band"), high_cms)
        band = plot_band(low_rows, high_rows, "time", "inflow_cms", opacity=0.32)
    central_rows = build_rows(tr("Predicted inflow"), forecast.inflow_cms)
    return [*band, plot_line(central_rows, "time", "inflow_cms", theme.FORECAST, **style)]


def expand_daily_means(passage: Passage) -> Floats:
    """Return the measured daily mean inflow at each hour of `passage`, or NaN where there is none."""
    means_cms = np.full(len(passage.time), np.nan)
    for hours, mean_cms in passage.inflow_days:
        means_cms[hours] = mean_cms
    return means_cms


def format_measured_peak_name(record: StormRecord) -> str:
    """Return the series name of `record.peak_cms`, which is an hourly value or a daily mean."""
    return tr("Measured peak") if record.hourly else tr("Highest measured daily mean")


def _build_guide_lines(scenario: Scenario, time_zone: DisplayZone) -> list[dict[str, Any]]:
    """Build the lines at the closest approach, at each threshold and, in a forecast, at the issue time."""
    forcing_track = scenario.inflow().forcing_track
    approach_marker = build_time_marker(time_zone, forcing_track.approach.time, tr("Closest approach"))
    thresholds = [
        build_threshold_line(flow, tr("{flow:,.0f} m³/s", flow=flow)) for flow in scenario.thresholds_cms
    ]
    if forcing_track.is_replay:
        return [approach_marker, *thresholds]
    issue_marker = build_time_marker(time_zone, forcing_track.now, tr("Now"))
    if forcing_track.lead_h < LABEL_OVERLAP_H:  # Anchor the labels on opposite sides.
        earlier_marker = issue_marker if forcing_track.lead_h >= 0 else approach_marker
        earlier_marker["label"]["xanchor"] = "right"
    return [approach_marker, *thresholds, issue_marker]


def _build_flow_series(name: str, time: Times, flow_cms: Floats, **columns: Any) -> pd.DataFrame:
    return build_series(name, time=time, **columns, inflow_cms=flow_cms.round(2))


def _plot_flow_line(name: str, time: Times, flow_cms: Floats, colour: str, **style: Any) -> PlottedSeries:
    return plot_line(_build_flow_series(name, time, flow_cms), "time", "inflow_cms", colour, **style)


def _plot_flow_markers(name: str, time: Times, flow_cms: Floats, **marker: Any) -> PlottedSeries:
    is_finite = np.isfinite(flow_cms)
    rows = _build_flow_series(name, time[is_finite], flow_cms[is_finite])
    return plot_markers(rows, "time", "inflow_cms", **marker)


def _plot_rain(forecast: InflowForecast) -> Iterator[PlottedSeries]:
    rain_mm = forecast.ensemble.rain_mm[0].round(2)
    is_measured = np.isfinite(forecast.inputs.measured_rain_mm)
    for mask, name, colour in (
        (np.isfinite(rain_mm) & ~is_measured, tr("Predicted rain"), theme.RAIN),
        (np.isfinite(rain_mm) & is_measured, tr("Measured rain"), theme.MEASURED),
    ):
        if mask.any():
            rows = build_series(name, time=forecast.time[mask], rain_mm=rain_mm[mask])
            marker = {"color": colour, "opacity": 0.7}
            yield plot_series(rows, "time", "rain_mm", type="bar", yaxis="y2", marker=marker)


def _plot_prediction(forecast: InflowForecast) -> Iterator[PlottedSeries]:
    """Yield the band, and the central line for the hours that have no reading."""
    if forecast.has_band:
        low_cms, high_cms = forecast.band_cms
        low_rows = _build_flow_series(tr("Low end of the band (10%)"), forecast.time, low_cms)
        high_rows = _build_flow_series(tr("10-90% band"), forecast.time, high_cms)
        yield from plot_band(low_rows, high_rows, "time", "inflow_cms")
    predicted_cms = np.where(np.isnan(forecast.inputs.measured_cms), forecast.inflow_cms, np.nan)
    colour = theme.FORECAST if forecast.method == "default" else theme.PUBLISHED
    yield _plot_flow_line(tr("Predicted inflow"), forecast.time, predicted_cms, colour, width=3)


def _plot_alternatives(scenario: Scenario, methods: Sequence[str]) -> Iterator[PlottedSeries]:
    """Yield the forecast of each of `methods` except the scenario's own, then the what-if forecast."""
    other_methods = [method for method in methods if method != scenario.method]
    for method, dash in zip(other_methods, cycle(theme.DASHES)):
        name, forecast = format_method_name(method), scenario.but(method=method).inflow()
        yield _plot_flow_line(name, forecast.time, forecast.inflow_cms, theme.PUBLISHED, dash=dash)
    if (what_if := scenario.what_if()) is not None:
        yield _plot_flow_line(tr("What if"), what_if.time, what_if.inflow_cms, theme.OFFICIAL, dash="dash")


def _plot_measurements(
    forecast: InflowForecast, observed_outcome: ObservedOutcome | None
) -> Iterator[PlottedSeries]:
    """Yield the readings that the forecast used, then the gauge records and the peak of `observed_outcome`.

    The peak is bundled with the model, so it is available without the gauge records.
    """
    used_cms = np.where(forecast.inputs.is_inflow_estimated, np.nan, forecast.inputs.measured_cms)
    if np.isfinite(used_cms).any():
        line = _plot_flow_line(tr("Measured, and used"), forecast.time, used_cms, theme.MEASURED, width=3)
        yield line.with_properties(mode="lines+markers", marker={"size": 4})
    if observed_outcome is None:
        return
    passage, record = observed_outcome.passage, observed_outcome.record
    if passage is not None and passage.is_hourly:
        yield _plot_flow_markers(tr("Measured inflow"), passage.time, passage.inflow_cms)
    elif passage is not None and passage.inflow_days:
        means_cms = expand_daily_means(passage)
        yield _plot_flow_line(tr("Measured daily mean"), passage.time, means_cms, theme.MEASURED, shape="vh")
    if record is not None and record.peak_cms is not None and (record.flood or record.hourly):
        name = (
            tr("Measured peak: {flow:,.0f}", flow=record.peak_cms)
            if record.hourly
            else tr("Highest measured daily mean: {flow:,.0f}", flow=record.peak_cms)
        )
        yield _plot_flow_markers(
            name, np.array([record.peak_time]), np.array([record.peak_cms]), **PEAK_MARKER
        )
