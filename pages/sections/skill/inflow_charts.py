"""Charts of inflow skill: flood hindcasts, error by lead time, and flood probability reliability."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from core.arrays import Floats, compute_hours_between
from core.language import tr
from core.records.passages import OFFSETS_H, SCORING_MASK
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    BACKDROP,
    Chart,
    PlottedSeries,
    build_chart,
    build_series,
    plot_line,
    plot_markers,
)
from core.reporting.names import format_storm_name, translate_name
from core.reservoir.reservoir import Reservoir
from core.reservoir.skill import CASE_LABELS
from pages.sections.skill.inflow_text import format_scored_method_name

PANELS_PER_ROW, PANEL_HEIGHT_PX = 3, 150  # Sized for a phone screen.


def build_hindcast_chart(
    reservoir: Reservoir, case: str, methods: Sequence[str], measured_cms: Mapping[str, Floats]
) -> Chart:
    """Plot the hindcasts of `methods` for `case`, with one panel per flood.

    `measured_cms` maps a storm id to its inflow over the scored hours. For a storm that it lacks, only the
    measured peak is marked.
    """
    storm_ids = [
        storm_id for storm_id, runs in reservoir.skill.hindcasts.items() if f"{case}/default" in runs
    ]
    row_count = math.ceil(len(storm_ids) / PANELS_PER_ROW)
    grid = {"rows": row_count, "columns": PANELS_PER_ROW, "pattern": "independent", "ygap": 0.35, "xgap": 0.3}
    layout: dict[str, Any] = {"grid": grid, "annotations": []}
    series = []
    for index, storm_id in enumerate(storm_ids):
        suffix = str(index + 1) if index else ""  # Plotly's axes are named x, x2, x3 and so on.
        panel = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": index == 0}
        for item in _plot_hindcasts(reservoir, storm_id, case, methods, measured_cms.get(storm_id)):
            series.append(item.with_properties(legendgroup=item.name, **panel))
        layout[f"xaxis{suffix}"] = {"tickvals": [-24, 0, 24], "tickangle": 0}
        layout[f"yaxis{suffix}"] = {"rangemode": "tozero", "tickformat": "~s", "nticks": 4}
        storm = format_storm_name(reservoir.model.recorded[storm_id].track)
        layout["annotations"].append(_build_panel_title(storm, suffix))
    credit = tr(
        "Inflow in m³/s, against hours from the closest approach. Each flood is predicted by a model fitted "
        "without it. Gauges: {gauges}.",
        gauges=translate_name(reservoir.model.site.credit),
    )
    title = tr(
        "{reservoir}: {setting}", reservoir=translate_name(reservoir.name), setting=str(CASE_LABELS[case])
    )
    return build_chart(series, layout, title, credit, 170 + PANEL_HEIGHT_PX * row_count)


def build_rolling_error_chart(reservoir: Reservoir) -> Chart:
    """Plot the RMSE of the rolling inflow forecasts and of persistence against lead time."""
    errors, series = reservoir.skill.tabulate_by_lead()["rmse_cms"], []
    for method, colour in (("default", theme.FORECAST), ("persistence", theme.FAINT)):
        name = format_scored_method_name(method)
        rows = build_series(name, lead_h=errors[method].index, rmse_cms=errors[method].to_numpy())
        series.append(plot_line(rows, "lead_h", "rmse_cms", colour).with_properties(mode="lines+markers"))
    layout = {
        "xaxis": {"title": tr("Lead time, h"), "tickvals": errors["persistence"].index},
        "yaxis": {"title": tr("RMSE, m³/s"), "rangemode": "tozero"},
    }
    title = tr("{reservoir}: the error of the inflow during floods", reservoir=translate_name(reservoir.name))
    credit = tr(
        "Issued every 2 h, from the best track and the gauges so far. Gauges: {gauges}.",
        gauges=translate_name(reservoir.model.site.credit),
    )
    return build_chart(series, layout, title, credit)


def build_reliability_chart(reservoir: Reservoir) -> Chart:
    """Plot a reliability diagram: observed flood frequency against forecast flood probability."""
    bins = reservoir.skill.tabulate_reliability()
    rows = build_series(
        format_scored_method_name("default"),
        chance_percent=100 * bins["mean_chance"].to_numpy(),
        flooded_percent=100 * bins["flood_share"].to_numpy(),
        forecasts=bins["forecasts"].to_numpy(int),
    )
    curve = plot_line(rows, "chance_percent", "flooded_percent", theme.FORECAST).with_properties(
        mode="lines+markers+text",
        text=rows["forecasts"].astype(str),
        textposition="top left",
        cliponaxis=False,
    )
    diagonal = {
        "type": "scatter",
        "x": [0, 100],
        "y": [0, 100],
        "name": tr("Perfectly reliable"),
        "mode": "lines",
        "line": {"color": theme.FAINT, "dash": "dash"},
        "meta": BACKDROP,
    }
    layout = {
        "xaxis": {"title": tr("Forecast flood probability, %"), "range": [-3, 103]},
        "yaxis": {"title": tr("Observed flood frequency, %"), "range": [-3, 108]},
    }
    title = tr("{reservoir}: reliability of the flood probability", reservoir=translate_name(reservoir.name))
    credit = tr(
        "A flood is a daily mean of {flow:,.0f} m³/s. The numbers count the forecasts. Official bulletins "
        "of 2004-2010. Gauges: {gauges}.",
        flow=reservoir.model.site.flood_cms / 2,
        gauges=translate_name(reservoir.model.site.credit),
    )
    return build_chart([diagonal, curve], layout, title, credit)


def _plot_hindcasts(
    reservoir: Reservoir, storm_id: str, case: str, methods: Sequence[str], measured_cms: Floats | None
) -> Iterator[PlottedSeries]:
    """Yield the series of one flood's panel: the hindcasts, the measured inflow and the measured peak."""
    record, runs = reservoir.model.recorded[storm_id], reservoir.skill.hindcasts[storm_id]
    flood, x, y = format_storm_name(record.track), "from_closest_h", "inflow_cms"
    scored_hours = OFFSETS_H[SCORING_MASK].astype(float)

    def build_rows(name: str, hours: Floats, inflow_cms: object) -> pd.DataFrame:
        return build_series(name, flood=flood, from_closest_h=hours, inflow_cms=inflow_cms)

    for method, dash in zip(methods, cycle(theme.DASHES)):
        if (key := f"{case}/{method}") in runs:
            rows = build_rows(format_scored_method_name(method), scored_hours, np.round(runs[key], 2))
            colour = theme.FORECAST if method == "default" else theme.PUBLISHED
            yield plot_line(rows, x, y, colour, dash=dash, width=1.6)
    if measured_cms is not None:
        yield plot_markers(
            build_rows(tr("Measured inflow"), scored_hours, measured_cms.round(2)), x, y, size=3
        )
    peak_h = compute_hours_between(record.closest_time, np.array([record.peak_time]))
    yield plot_markers(
        build_rows(tr("Measured peak"), peak_h, record.peak_cms), x, y, symbol="diamond", size=8
    )


def _build_panel_title(text: str, axis_suffix: str) -> dict[str, Any]:
    x_position = {"xref": f"x{axis_suffix} domain", "x": 0, "xanchor": "left"}
    y_position = {"yref": f"y{axis_suffix} domain", "y": 1, "yanchor": "bottom"}
    return {"text": text, "showarrow": False, "font": {"size": 11}, **x_position, **y_position}
