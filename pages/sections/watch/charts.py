"""Charts of the Watch page: issued forecasts against measured inflow, and releases."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from core.arrays import HOUR
from core.language import tr
from core.records.quality.flags import Screening
from core.reporting.charts import theme
from core.reporting.charts.chart import (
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
)
from core.reporting.charts.readings import plot_flagged_inflow
from core.times import DisplayZone
from core.workspace.log.entries import IssuedForecast

DEFAULT_EARLIER_FORECAST_COUNT = 6
_PAST_H, _FUTURE_H = 36, 84  # The time window around now, extended to include the peak.


def build_issued_forecasts_chart(
    forecasts: Sequence[IssuedForecast],
    readings: pd.DataFrame | None,
    title: str,
    time_zone: DisplayZone,
    earlier_count: int = DEFAULT_EARLIER_FORECAST_COUNT,
    screening: Screening | None = None,
) -> Chart:
    """Plot the last of `forecasts` with its band, the measured inflow in `readings`, and `screening`'s flags.

    Up to `earlier_count` earlier forecasts are drawn from their issue times on, fainter with age.
    """
    newest, earlier_forecasts = forecasts[-1], forecasts[-1 - earlier_count : -1]
    series = [
        *_plot_earlier_forecasts(earlier_forecasts, time_zone),
        *_plot_newest_forecast(newest),
        *_plot_measured_inflow(readings),
    ]
    start_time = min([newest.at - _PAST_H * HOUR, *(forecast.at for forecast in earlier_forecasts)])
    max_inflow_cms = max(build_table(series)["inflow_cms"].max(), newest.threshold_cms, 1)
    series += plot_flagged_inflow(screening, start_time, max_inflow_cms)
    end_time = max(newest.at + _FUTURE_H * HOUR, np.datetime64(newest.peak_time) + _PAST_H * HOUR)
    time_range = time_zone.to_local_times(np.array([start_time, min(end_time, newest.hours[-1])]))
    layout = {
        "xaxis": build_time_axis(time_zone) | {"range": time_range.astype(str)},
        "yaxis": {"title": tr("Inflow, m³/s"), "rangemode": "tozero", "tickformat": ",.0f"},
        "shapes": [
            build_time_marker(time_zone, newest.at, tr("Issued")),
            build_threshold_line(newest.threshold_cms, f"{newest.threshold_cms:,.0f} m³/s"),
        ],
    }
    credit = tr("Predicted as issued; fainter lines are earlier forecasts.")
    return build_chart(series, layout, title, credit, 380, time_zone)


def build_releases_chart(releases: pd.DataFrame, title: str, time_zone: DisplayZone) -> Chart:
    """Plot the `advised_cms`, `decided_cms` and `measured_cms` columns of `releases` against its `time`."""
    series = []
    for column, name, colour in (
        ("advised_cms", tr("Advised release"), theme.SEQUENTIAL[0]),
        ("decided_cms", tr("Decided release"), theme.OFFICIAL),
        ("measured_cms", tr("Measured release"), theme.MEASURED),
    ):
        if releases[column].notna().any():
            rows = build_series(name, time=releases["time"], release_cms=releases[column])
            series.append(plot_line(rows, "time", "release_cms", colour, shape="vh"))
    layout = {
        "xaxis": build_time_axis(time_zone),
        "yaxis": {"title": tr("Release, m³/s"), "rangemode": "tozero"},
        "showlegend": True,
    }
    credit = tr("The advice is that of the newest forecast at each hour.")
    return build_chart(series, layout, title, credit, 340, time_zone)


def _plot_earlier_forecasts(
    forecasts: Sequence[IssuedForecast], time_zone: DisplayZone
) -> Iterator[PlottedSeries]:
    """Yield a line for each of `forecasts`, which are oldest first. Only the last has a legend entry."""
    for age, forecast in zip(range(len(forecasts), 0, -1), forecasts, strict=True):
        name = tr("Forecast of {time}", time=time_zone.format_time(forecast.at))
        colour = theme.to_css_rgba(theme.FORECAST, round(0.6 - 0.4 * age / len(forecasts), 2))
        rows = _build_inflow_series(name, _select_future_rows(forecast), "inflow_cms")
        yield plot_line(rows, "time", "inflow_cms", colour, width=1.2).with_properties(showlegend=age == 1)


def _plot_newest_forecast(forecast: IssuedForecast) -> Iterator[PlottedSeries]:
    future_rows = _select_future_rows(forecast)
    if forecast.peak_range_cms is not None:
        low_rows = _build_inflow_series("10%", future_rows, "low_cms")
        high_rows = _build_inflow_series(tr("10-90% band"), future_rows, "high_cms")
        yield from plot_band(low_rows, high_rows, "time", "inflow_cms", opacity=0.2)
    rows = _build_inflow_series(tr("Newest forecast"), future_rows, "inflow_cms")
    yield plot_line(rows, "time", "inflow_cms", theme.FORECAST, width=3)


def _plot_measured_inflow(readings: pd.DataFrame | None) -> list[PlottedSeries]:
    if readings is None or "inflow_cms" not in readings or readings["inflow_cms"].isna().all():
        return []
    inflow_cms = readings["inflow_cms"].dropna()
    rows = build_series(tr("Measured inflow"), time=inflow_cms.index, inflow_cms=inflow_cms.to_numpy())
    return [plot_markers(rows, "time", "inflow_cms")]


def _build_inflow_series(name: str, forecast_rows: pd.DataFrame, column: str) -> pd.DataFrame:
    return build_series(name, time=forecast_rows["time"], inflow_cms=forecast_rows[column])


def _select_future_rows(forecast: IssuedForecast) -> pd.DataFrame:
    table = forecast.to_table()
    return table[table["time"] >= forecast.at]
