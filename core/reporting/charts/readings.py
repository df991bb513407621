"""Gauge readings with the results of quality control: flags, and estimates."""

import numpy as np
import pandas as pd

from ...arrays import DAY
from ...language import tr
from ...records.quality.flags import Screening
from ...times import DisplayZone
from ..text.inputs import COLUMN_LABELS
from . import theme
from .chart import RESCALED, Chart, PlottedSeries, build_chart, build_series, build_time_axis, plot_markers

HEIGHT_PX = 300
OFF_SCALE_FACTOR = 1.05


def build_readings_chart(screening: Screening, column: str, time_zone: DisplayZone) -> Chart:
    """Plot the last day of one gauge, with its flagged readings and the estimates that replace them."""
    recent = screening.select_since(screening.now - DAY)
    series = _plot_screening_results(recent, column)
    if len(accepted := recent.accepted.get(column, pd.Series()).dropna()):
        rows = build_series(tr("Measured, and used"), time=accepted.index, **{column: accepted.to_numpy()})
        series.insert(0, plot_markers(rows, "time", column))
    label = str(COLUMN_LABELS[column])
    layout = {"xaxis": build_time_axis(time_zone), "yaxis": {"title": label}, "showlegend": True}
    credit = tr("Estimates are from the water balance.")
    return build_chart(series, layout, label, credit, HEIGHT_PX, time_zone)


def plot_flagged_inflow(
    screening: Screening | None, start: np.datetime64, max_cms: float
) -> list[PlottedSeries]:
    """Plot the inflow's flags and estimates from `start` on, for a hydrograph whose lines reach `max_cms`.

    A higher value is drawn just above that. Its hover label and its table row have the true value.
    """
    if screening is None:
        return []
    series = _plot_screening_results(screening.select_since(start), "inflow_cms")
    limit_cms = OFF_SCALE_FACTOR * max_cms
    return [
        item.with_properties(
            y=values.clip(upper=limit_cms),
            customdata=values,
            hovertemplate="%{customdata:,.0f}",
            meta=RESCALED,
        )
        if (values := item.rows["inflow_cms"]).max() > limit_cms
        else item
        for item in series
    ]


def _plot_screening_results(screening: Screening, column: str) -> list[PlottedSeries]:
    """Plot the estimates of `column`, and its rejected and suspect readings. Misdated rows are omitted."""
    flags = [flag for flag in screening.flags if flag.column == column and flag.check != "date"]
    estimates = {flag.time: flag.estimate for flag in flags if flag.estimate is not None}
    estimates |= {
        time: screening.estimates.at[time, column] for time in screening.get_estimated_times(column)
    }
    rejected = {flag.time: flag.value for flag in flags if flag.is_rejected}
    suspect = {flag.time: flag.value for flag in flags if not flag.is_rejected}
    series = []
    for name, values, colour, symbol in (
        (tr("Estimated"), estimates, theme.FORECAST, "circle-open"),
        (tr("Flagged, and not used"), rejected, theme.LIMIT, "x"),
        (tr("Flagged, but used"), suspect, theme.LIMIT, "diamond-open"),
    ):
        if values:
            rows = build_series(name, time=list(values), **{column: list(values.values())}).round({column: 2})
            series.append(plot_markers(rows, "time", column, colour, symbol=symbol, size=10))
    return series
