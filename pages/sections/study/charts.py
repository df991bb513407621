"""Charts of the track paper's study, and of track forecast skill."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from core.language import tr
from core.published.track_lstm.comparison import BASELINES, parse_analog_count
from core.published.track_lstm.hyperparameter_search import SearchTrial
from core.reporting.charts import theme
from core.reporting.charts.chart import Chart, PlottedSeries, build_chart, build_series, plot_series
from core.track_forecast.cases import STEP_H
from pages.sections.forecast.charts import BASELINE_LINE_STYLES, LOG_AXIS
from pages.sections.forecast.text import HYPERPARAMETER_NAMES, format_track_method_name

_TRIAL_MARKER = {"color": theme.FAINT}
_PUBLISHED_MARKER = {"color": theme.PUBLISHED, "size": 12}
_BEST_MARKER = {"color": theme.FORECAST, "size": 9}
_DECADE_AXIS = {"type": "log", "dtick": 1, "exponentformat": "power"}
_HYPERPARAMETER_AXES: dict[str, dict[str, Any]] = {
    "layers": {"dtick": 1},
    "learning_rate": _DECADE_AXIS,
    "weight_decay": _DECADE_AXIS,
}
_ERROR_COLUMNS = ["mean_error_km", "mean_error_km_low", "mean_error_km_high"]


def build_published_rmse_chart(
    reproduced: pd.DataFrame, published: pd.DataFrame, step_count: int, credit: str
) -> Chart:
    """Plot latitude plus longitude RMSE at the last of `step_count` leads, by number of analogs.

    `reproduced` and `published` are study tables, with a row per step count, lead time and method.
    """

    def sum_rmse(table: pd.DataFrame) -> pd.Series:
        is_last_lead = (table["steps"] == step_count) & (table["lead_h"] == STEP_H * step_count)
        scores = table[is_last_lead].set_index("method")
        return (scores["rmse_lat_deg"] + scores["rmse_lon_deg"]).round(3)

    reproduced_rmse_deg, series = sum_rmse(reproduced), []
    for name, rmse_deg, colour in (
        (tr("Printed"), sum_rmse(published), theme.MEASURED),
        (tr("Our reproduction"), reproduced_rmse_deg, theme.PUBLISHED),
    ):
        lstm_rmse_deg = rmse_deg.drop(list(BASELINES), errors="ignore")
        analog_counts = lstm_rmse_deg.index.map(parse_analog_count)
        rows = build_series(name, analogs=analog_counts, summed_rmse_deg=lstm_rmse_deg.to_numpy())
        series.append(plot_series(rows, "analogs", "summed_rmse_deg", type="bar", marker_color=colour))
    for method in ("default", "persistence"):
        series.append(_plot_baseline(method, series[0], "summed_rmse_deg", reproduced_rmse_deg[method]))
    analogs_axis = {"title": tr("Analogs"), "type": "category"}
    layout = {"xaxis": analogs_axis, "yaxis_title": tr("Latitude + longitude RMSE, °")}
    title = (
        tr("Neoguri 2019, one step: 6 h ahead")
        if step_count == 1
        else tr("Neoguri 2019, four steps: 24 h ahead")
    )
    return build_chart(series, layout, title, credit, 380)


def build_autocorrelation_chart(correlations: pd.DataFrame, kind: str, credit: str) -> Chart:
    """Plot the `kind` ("acf" or "pacf") correlation of latitude and of longitude against lag."""
    series = []
    for axis, name, colour in (
        ("lat", tr("Latitude"), theme.SEQUENTIAL[0]),
        ("lon", tr("Longitude"), theme.SEQUENTIAL[3]),
    ):
        rows = build_series(name, lag=correlations["lag"], **{kind: correlations[f"{kind}_{axis}"]})
        series.append(plot_series(rows, "lag", kind, type="bar", marker_color=colour))
    layout = {"xaxis_title": tr("Lag, in 6-hourly fixes"), "yaxis_title": kind.upper()}
    title = tr("Autocorrelation") if kind == "acf" else tr("Partial autocorrelation")
    return build_chart(series, layout, title, credit, 380)


def build_trials_chart(trials: Sequence[SearchTrial], credit: str) -> Chart:
    """Plot each trial's held-out loss and the running minimum. The first trial has the published values."""
    losses = pd.DataFrame(trials)[["trial", "held_out_mse"]]
    best_so_far = losses.assign(held_out_mse=losses["held_out_mse"].cummin())
    series = [
        _plot_losses(tr("Trials"), losses, mode="markers", marker=_TRIAL_MARKER),
        _plot_losses(
            tr("Best so far"), best_so_far, mode="lines", line={"color": theme.FORECAST, "shape": "hv"}
        ),
        _plot_losses(tr("Published values"), losses[:1], mode="markers", marker=_PUBLISHED_MARKER),
    ]
    layout = _build_loss_layout({"title": tr("Trial")})
    return build_chart(series, layout, tr("The search, trial by trial"), credit, 360)


def build_hyperparameter_chart(trials: Sequence[SearchTrial], hyperparameter: str, credit: str) -> Chart:
    """Plot held-out loss against `hyperparameter`. Separate charts stack in one column on a phone."""
    losses = pd.DataFrame(trials)[[hyperparameter, "held_out_mse"]]
    series = [
        _plot_losses(tr("Trials"), losses, mode="markers", marker=_TRIAL_MARKER),
        _plot_losses(tr("Published values"), losses[:1], mode="markers", marker=_PUBLISHED_MARKER),
        _plot_losses(tr("Best"), losses.nsmallest(1, "held_out_mse"), mode="markers", marker=_BEST_MARKER),
    ]
    name = HYPERPARAMETER_NAMES[hyperparameter]
    layout = _build_loss_layout({"title": str(name), **_HYPERPARAMETER_AXES.get(hyperparameter, {})})
    return build_chart(series, layout, tr("Loss against: {name}", name=name), credit, 380)


def build_track_skill_chart(scores: pd.DataFrame, credit: str) -> Chart:
    """Plot each baseline's mean track error against lead time, with 95% intervals.

    `scores` is indexed by method and lead time in hours, and has a column for each metric.
    """
    series = []
    for method in BASELINES:
        errors = scores.loc[method][_ERROR_COLUMNS]
        rows = build_series(format_track_method_name(method), lead_h=errors.index, **errors)
        line_style = BASELINE_LINE_STYLES[method] | ({"dash": "solid"} if method == "default" else {})
        series.append(_plot_mean_errors(rows, "lead_h", line_style))
    layout = {"xaxis": {"title": tr("Lead time, h"), "dtick": 24}, "yaxis_title": tr("Mean error, km")}
    return build_chart(series, layout, tr("Track error, with 95% intervals by storm"), credit)


def build_analog_count_skill_chart(scores: pd.DataFrame, credit: str) -> Chart:
    """Plot the mean 24 h error against the number of analogs. `scores` holds one case, indexed by method."""
    series = []
    for prefix, name, colour in (
        ("paper_", tr("The published LSTM"), theme.PUBLISHED),
        ("default_", tr("Our LSTM, tuned"), theme.FORECAST),
    ):
        errors = scores.loc[scores.index.str.startswith(prefix), _ERROR_COLUMNS]
        rows = build_series(name, analogs=errors.index.map(parse_analog_count), **errors)
        series.append(_plot_mean_errors(rows, "analogs", {"color": colour}))
    for method in BASELINES:
        error_km = scores.at[method, "mean_error_km"]
        series.append(_plot_baseline(method, series[0], "mean_error_km", error_km, width=1))
    layout = {
        "xaxis": {"title": tr("Analogs"), "type": "category"},
        "yaxis": {"title": tr("Mean error at 24 h, km"), "rangemode": "tozero"},
    }
    return build_chart(series, layout, tr("Error by number of analogs"), credit)


def _build_loss_layout(x_axis: dict[str, Any]) -> dict[str, Any]:
    return {"xaxis": x_axis, "yaxis": {"title": tr("Held-out scaled MSE"), **LOG_AXIS}}


def _plot_losses(name: str, losses: pd.DataFrame, **properties: Any) -> PlottedSeries:
    """Plot the `held_out_mse` column of `losses` against its first column."""
    return plot_series(build_series(name, **losses), losses.columns[0], "held_out_mse", **properties)


def _plot_baseline(
    method: str, reference: PlottedSeries, y: str, value: object, **style: Any
) -> PlottedSeries:
    """Plot the constant `value` of the baseline `method` across the analog counts of `reference`."""
    rows = build_series(format_track_method_name(method), analogs=reference.rows["analogs"], **{y: value})
    return plot_series(rows, "analogs", y, mode="lines", line=BASELINE_LINE_STYLES[method] | style)


def _plot_mean_errors(rows: pd.DataFrame, x: str, line_style: dict[str, Any]) -> PlottedSeries:
    mean, low, high = (rows[column] for column in _ERROR_COLUMNS)
    error_bars = {"array": high - mean, "arrayminus": mean - low, "thickness": 1}
    return plot_series(rows, x, "mean_error_km", line=line_style, error_y=error_bars)
