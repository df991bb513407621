"""The hydrograph chart of the Compare storms page."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from core.arrays import Floats, Times, compute_hours_between
from core.language import tr
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    plot_line,
    plot_series,
)
from core.reporting.charts.hydrograph import expand_daily_means
from core.reporting.names import translate_name
from core.reporting.text.inflow import format_method_name
from core.workspace.scenario import Scenario
from pages.sections.compare.text import format_unique_storm_names, get_available_cwa_warnings

_TIME_RANGE_H = (-72, 72)
_WARNING_WIDTHS = {"sea": 4, "land": 11}
_WARNING_ROW_FRACTION = 0.055  # Of the chart's height.


def build_comparison_chart(scenarios: Sequence[Scenario]) -> Chart:
    """Plot predicted and measured inflow above CWA's warning periods, in hours from each closest approach."""
    series, warning_row_count = [], 0
    storms = format_unique_storm_names(scenarios)
    for scenario, storm, colour in zip(scenarios, storms, theme.CATEGORICAL, strict=False):
        hydrographs = _plot_hydrographs(scenario, storm, colour)
        warnings = list(_plot_warnings(scenario, storm, colour))
        series += [item.with_properties(legendgroup=storm) for item in (*hydrographs, *warnings)]
        warning_row_count += bool(warnings)

    layout: dict[str, Any] = {
        "xaxis": {"title": tr("Hours from the closest approach"), "range": _TIME_RANGE_H, "dtick": 24},
        "yaxis": {"title": tr("Inflow, m³/s"), "rangemode": "tozero", "tickformat": ",.0f"},
        "showlegend": True,
    }
    first_scenario = scenarios[0]
    credit_fields = {
        "method": format_method_name(first_scenario.method),
        "gauges": translate_name(first_scenario.reservoir.model.site.credit),
    }
    credit = tr("{method}. Gauges: {gauges}.", **credit_fields)
    if warning_row_count:
        strip_height = warning_row_count * _WARNING_ROW_FRACTION
        layout["xaxis"]["anchor"] = "y2"
        layout["yaxis"]["domain"] = [strip_height + 0.04, 1]
        layout["yaxis2"] = {
            "domain": [0, strip_height],
            "type": "category",
            "range": [warning_row_count - 0.5, -0.5],
            "dtick": 1,
        }
        credit = tr(
            "{method}. Gauges: {gauges}. The bars are CWA's warnings: thin for the sea, thick for land "
            "where known.",
            **credit_fields,
        )
    reservoir_name = translate_name(first_scenario.reservoir.name)
    title = (
        tr("Inflow to {reservoir}, in Replay mode", reservoir=reservoir_name)
        if first_scenario.is_replay
        else tr("Inflow to {reservoir}, in Forecast mode", reservoir=reservoir_name)
    )
    return build_chart(series, layout, title, credit, 560)


def _format_warning_name(kind: str, storm: str) -> str:
    return (
        tr("{storm}, sea warning", storm=storm) if kind == "sea" else tr("{storm}, land warning", storm=storm)
    )


def _plot_hydrographs(scenario: Scenario, storm: str, colour: str) -> Iterator[PlottedSeries]:
    """Yield the predicted inflow and, if available, the measured inflow.

    The measured inflow is hourly if the passage has enough hourly values, and daily means otherwise.
    """

    def plot_inflow(name: str, time: Times, inflow_cms: Floats, **style: Any) -> PlottedSeries:
        hours = compute_hours_between(scenario.forcing_track.approach.time, time)
        rows = build_series(name, hours_from_closest=hours, inflow_cms=inflow_cms.round(2))
        return plot_line(rows, "hours_from_closest", "inflow_cms", colour, **style)

    forecast = scenario.inflow()
    yield plot_inflow(tr("{storm}, predicted", storm=storm), forecast.time, forecast.inflow_cms, width=2.5)
    passage = None if scenario.observed_outcome is None else scenario.observed_outcome.passage
    if passage is None or not passage.has_inflow:
        return
    if passage.is_hourly:
        name, measured_cms, shape = tr("{storm}, measured", storm=storm), passage.inflow_cms, "linear"
    else:
        name = tr("{storm}, measured daily means", storm=storm)
        measured_cms, shape = expand_daily_means(passage), "vh"
    yield plot_inflow(name, passage.time, measured_cms, width=2, dash="dot", shape=shape)


def _plot_warnings(scenario: Scenario, storm: str, colour: str) -> Iterator[PlottedSeries]:
    """Yield a horizontal bar for each of CWA's warnings, in the row of `storm` on the second y axis."""
    for kind, start, end in get_available_cwa_warnings(scenario).itertuples(index=False):
        period = np.array([start, end], dtype="datetime64[s]")
        hours = compute_hours_between(scenario.forcing_track.approach.time, period).round(2)
        rows = build_series(_format_warning_name(kind, storm), hours_from_closest=hours, storm=storm)
        line_style = {"color": colour, "width": _WARNING_WIDTHS[kind]}
        bar = plot_series(rows, "hours_from_closest", "storm", mode="lines", line=line_style)
        yield bar.with_properties(yaxis="y2", showlegend=False, hoverinfo="name+x")
