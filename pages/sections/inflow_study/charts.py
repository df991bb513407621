"""Reproductions of the inflow paper's hydrographs, and of its comparison with the storage function model."""

import numpy as np

from core.arrays import compute_hours_between
from core.language import tr
from core.published.inflow_fcc.forecast import FCC_VARIANTS
from core.records.passages import SCORING_MASK
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_figure,
    build_series,
    build_table,
    plot_line,
    plot_markers,
)
from core.reporting.charts.hydrograph import PEAK_MARKER, format_measured_peak_name
from core.reporting.names import format_storm_name, translate_name, translate_storm_label
from core.reservoir.reservoir import Reservoir
from core.som.fcc import SCHEMES
from core.verify.inflow_paper import STORAGE_FUNCTION_METHOD, STUDY_HOURS, StormCaseStudy, get_flood_rmse_cms
from pages.sections.inflow_study.text import format_study_method_name

_SCHEME_DASHES = {1: "dot", 2: "dash", 3: "solid"}


def build_test_storm_chart(storm: StormCaseStudy, strategy: str) -> Chart:
    """Reproduce panel b or c of the paper's Figures 7 to 9, for `strategy` "best" or "mean"."""

    def plot_method(method: str, name: str, colour: str, **style: str) -> PlottedSeries:
        rows = build_series(name, from_closest_h=STUDY_HOURS, inflow_cms=storm.inflow_cms[method].round(2))
        return plot_line(rows, "from_closest_h", "inflow_cms", colour, **style)

    series = []
    for scheme in SCHEMES:
        name, dash = tr("Scheme {scheme}", scheme=scheme), _SCHEME_DASHES[scheme]
        series.append(plot_method(f"fcc-{strategy}-{scheme}", name, theme.PUBLISHED, dash=dash))
    series += [plot_method("default", tr("Our method"), theme.FORECAST), _plot_measured_inflow(storm)]
    table = build_table(series)
    max_inflow_cms = max(table["inflow_cms"].max(), *(inflow.max() for inflow in storm.inflow_cms.values()))
    layout = {
        "xaxis": {"title": tr("Hours after the closest approach"), "dtick": 24},
        "yaxis": {"title": tr("Inflow, m³/s"), "range": [0, 1.05 * max_inflow_cms], "tickformat": ",.0f"},
        "hovermode": "x unified",
    }
    label = format_storm_name(storm.record.track)
    title = (
        tr("{storm}, from the best-matched flood", storm=label)
        if strategy == "best"
        else tr("{storm}, from the cell's mean FCC", storm=label)
    )
    credit = tr(
        "Replay, with the best track and the measured {rain:,.0f} mm of rain. Gauges: {gauges}.",
        rain=storm.record.rain_total_mm,
        gauges=translate_name(storm.map_view.model.site.credit),
    )
    return Chart(table, build_figure(series, layout, title, credit))


def build_flood_rmse_chart(reservoir: Reservoir) -> Chart:
    """Plot each flood's RMSE by method, as the counterpart of the paper's Supplementary Table 1."""
    errors = get_flood_rmse_cms(reservoir).sort_values(STORAGE_FUNCTION_METHOD).round()
    floods = [translate_storm_label(label) for label in errors.index]
    best_variant = errors[list(FCC_VARIANTS)].mean().idxmin()
    series = []
    for method, colour, symbol in (
        (best_variant, theme.PUBLISHED, "circle"),
        (STORAGE_FUNCTION_METHOD, theme.MEASURED, "square"),
        ("default", theme.FORECAST, "diamond"),
    ):
        rows = build_series(
            format_study_method_name(method), flood=floods, rmse_cms=errors[method].to_numpy()
        )
        series.append(plot_markers(rows, "rmse_cms", "flood", colour, symbol=symbol, size=9))
    layout = {
        "xaxis": {"title": tr("RMSE, m³/s"), "rangemode": "tozero"},
        "yaxis": {"type": "category", "dtick": 1},
        "hovermode": "y unified",
    }
    credit = tr(
        "Each flood is predicted without its own record. Gauges: {gauges}.",
        gauges=translate_name(reservoir.model.site.credit),
    )
    title = tr("Each hourly flood's error: the best published variant, the paper's baseline, and our method")
    return build_chart(series, layout, title, credit, 220 + 20 * len(errors))


def _plot_measured_inflow(storm: StormCaseStudy) -> PlottedSeries:
    """Plot the hourly inflow if the gauge records are available, else the peak bundled with the model."""
    record, observed_outcome = storm.record, storm.scenario.observed_outcome
    passage = None if observed_outcome is None else observed_outcome.passage
    if passage is not None and passage.is_hourly:
        inflow_cms = passage.inflow_cms[SCORING_MASK]
        rows = build_series(tr("Measured inflow"), from_closest_h=STUDY_HOURS, inflow_cms=inflow_cms)
        return plot_markers(rows, "from_closest_h", "inflow_cms")
    peak_h = compute_hours_between(record.closest_time, np.array([record.peak_time]))
    rows = build_series(format_measured_peak_name(record), from_closest_h=peak_h, inflow_cms=record.peak_cms)
    return plot_markers(rows, "from_closest_h", "inflow_cms", **PEAK_MARKER)
