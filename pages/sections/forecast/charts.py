"""Charts of training runs: loss curves, and errors and tracks compared with the baselines."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from plotly.colors import sample_colorscale

from core.arrays import HOUR
from core.geo import unwrap_lon
from core.language import tr
from core.published.track_lstm.comparison import RunComparison
from core.published.track_lstm.runs import Experiment, TrainingRun
from core.reporting.charts import theme
from core.reporting.charts.chart import (
    Chart,
    PlottedSeries,
    build_chart,
    build_figure,
    build_series,
    build_table,
    concat_series,
    plot_markers,
    plot_series,
)
from core.reporting.charts.geometry import compute_extent
from core.reporting.charts.map_charts import (
    build_land_trace,
    build_map_layout,
    build_track_series,
    plot_track,
)
from core.reporting.names import format_storm_name
from core.track_forecast.cases import LEAD_H, STEP_H, Prediction
from core.tracks.track import Track
from pages.common.track_bundles import plot_track_bundle
from pages.sections.forecast.text import MEASURE_NAMES, format_run_credit, format_track_method_name

BASELINE_LINE_STYLES: dict[str, dict[str, Any]] = {
    "default": {"color": theme.FORECAST, "dash": "dash"},
    "persistence": {"color": theme.FAINT, "dash": "dot"},
    "cliper": {"color": theme.FAINT, "dash": "dashdot"},
    "analog_mean": {"color": theme.ANALOG, "dash": "dot"},
}
LOG_AXIS: dict[str, Any] = {"type": "log", "dtick": "D2", "minorloglabels": "complete"}


def build_loss_chart(experiment: Experiment, runs: Sequence[TrainingRun]) -> Chart:
    """Plot the training and held-out loss of the latest seed of each analog count in `runs`."""
    plan, line_styles = experiment.plan, _build_line_styles(experiment)
    if plan.method == "paper":
        x, y = "epoch", "scaled_mse"
        layout = {"xaxis_title": tr("Epoch"), "yaxis": {"title": tr("Scaled MSE"), **LOG_AXIS}}
    else:
        x, y = "round", "loss_percent"
        layout = {"xaxis_title": tr("Round of tuning"), "yaxis_title": tr("Loss, % of the first round's")}
    series = []
    for analog_count, run in {run.count: run for run in runs}.items():
        method, losses = plan.get_method_code(analog_count), np.array(run.losses)
        name = format_track_method_name(method)
        # Tuning changes the loss far less than the choice of analogs does, so its curves start at 100%.
        training_losses, held_out_losses = (losses if plan.method == "paper" else 100 * losses / losses[0]).T
        for label, values, style in (
            (name, held_out_losses, {"width": 1.5}),
            (tr("{name}, training", name=name), training_losses, {"dash": "dot", "width": 1}),
        ):
            rows = build_series(label, seed=run.seed, **{x: np.arange(1, len(values) + 1), y: values})
            line = plot_series(rows, x, y, mode="lines", line=line_styles[method] | style)
            series.append(line.with_properties(legendgroup=name, showlegend=label == name))
    title = tr("Loss on the analogs that are held out (solid) and trained on (dotted)")
    return build_chart(series, layout, title, format_run_credit(experiment), 400)


def build_seed_spread_chart(comparison: RunComparison) -> Chart:
    """Plot each method's mean track error over all lead times, with one marker per seed."""
    series, line_styles = [], _build_line_styles(comparison.experiment)
    errors = comparison.scores.groupby(["method", "seed"])["error_km"].mean()
    for method in comparison.predictions:
        name, colour = format_track_method_name(method), line_styles[method]["color"]
        rows = build_series(
            name, method=method, seed=errors[method].index, error_km=errors[method].to_numpy()
        )
        series.append(plot_markers(rows, "error_km", "series", colour, size=10, opacity=0.8))
    layout = {
        "xaxis_title": tr("Mean error over all lead times, km"),
        "yaxis_autorange": "reversed",
        "showlegend": False,
    }
    title = tr("Error, with a dot for each seed")
    return build_chart(series, layout, title, format_run_credit(comparison.experiment), 400)


def build_lead_error_chart(comparison: RunComparison, measure: str) -> Chart:
    """Plot `measure`, a key of `MEASURE_NAMES`, against lead time, averaged over the seeds."""
    experiment = comparison.experiment
    series, line_styles = [], _build_line_styles(experiment)
    scores = comparison.summarize_scores()[["method", "lead_h", "cases", measure]]
    for method in scores["method"].unique():
        rows = build_series(format_track_method_name(method), **scores[scores["method"] == method])
        series.append(plot_series(rows, "lead_h", measure, mode="lines+markers", line=line_styles[method]))
    layout = {
        "xaxis": {"title": tr("Lead time, h"), "dtick": STEP_H if experiment.plan.horizon_h <= 24 else 24},
        "yaxis": {"title": str(MEASURE_NAMES[measure]), "rangemode": "tozero"},
    }
    title = tr("Error by lead time, as the mean of the seeds")
    return build_chart(series, layout, title, format_run_credit(experiment), 560)


def build_issued_tracks_chart(comparison: RunComparison, future_track: Track | None) -> Chart:
    """Map the first seed's forecasts from the issue time.

    `future_track` is the track observed afterwards, or None if it must not be revealed.
    """
    history, plan = comparison.experiment.history, comparison.experiment.plan
    times = history.time[-1] + np.append(0, LEAD_H[: plan.steps]) * HOUR
    forecasts = {
        method: {
            "time": times,
            "lat": np.append(history.lat[-1], prediction.lat[0]),
            "lon": unwrap_lon(np.append(history.lon[-1], prediction.lon[0])),
        }
        for method, prediction in _get_first_seed_predictions(comparison).items()
    }
    followed_track = None if future_track is None else future_track.take(future_track.time <= times[-1])
    return _build_forecast_map_chart(
        comparison.experiment, forecasts, followed_track, tr("Forecasts from the issue time")
    )


def build_rolling_tracks_chart(comparison: RunComparison, future_track: Track, lead_h: int) -> Chart:
    """Map the first seed's forecasts `lead_h` hours ahead of every fix from the issue time on."""
    cases, lead_index = comparison.experiment.cases, lead_h // STEP_H - 1
    is_scored = np.isfinite(cases.future_lat[:, lead_index])
    forecasts = {
        method: {
            "time": cases.time[is_scored] + lead_h * HOUR,
            "lat": prediction.lat[is_scored, lead_index],
            "lon": unwrap_lon(prediction.lon[is_scored, lead_index]),
        }
        for method, prediction in _get_first_seed_predictions(comparison).items()
    }
    title = tr("Each position as it was forecast {hours} h before", hours=lead_h)
    return _build_forecast_map_chart(comparison.experiment, forecasts, future_track, title)


def build_training_analogs_chart(experiment: Experiment, future_track: Track) -> Chart:
    """Map the analogs that the networks are trained on, with the storm's own track."""
    series = [
        plot_track_bundle(experiment.analogs, tr("Analogs"), theme.to_css_rgba(theme.ANALOG, 0.4)),
        *_plot_observed_tracks(experiment.history, future_track),
    ]
    layout = build_map_layout(*compute_extent([experiment.history, future_track]))
    title = tr(
        "The {count} nearest analogs of {storm}",
        count=len(experiment.analogs),
        storm=format_storm_name(experiment.history),
    )
    return build_chart([build_land_trace(), *series], layout, title, experiment.credit, 500)


def _get_first_seed_predictions(comparison: RunComparison) -> dict[str, Prediction]:
    return {method: seeds[min(seeds)] for method, seeds in comparison.predictions.items()}


def _build_forecast_map_chart(
    experiment: Experiment, forecasts: dict[str, dict[str, Any]], future_track: Track | None, title: str
) -> Chart:
    """Map `forecasts`, which holds each method's `time`, `lat` and `lon` columns, and the observed track."""
    series, line_styles = [], _build_line_styles(experiment)
    for method, columns in forecasts.items():
        rows = build_series(format_track_method_name(method), **columns)
        series.append(plot_series(rows, "lon", "lat", mode="lines", line=line_styles[method]))
    future_rows = [] if future_track is None else [build_track_series(future_track, "")]
    visible_rows = concat_series([*(item.rows for item in series), *future_rows])
    lon, lat = ([visible_rows[axis].min() - 1, visible_rows[axis].max() + 1] for axis in ("lon", "lat"))
    series += _plot_observed_tracks(experiment.history, future_track)
    credit = tr("The first seed is drawn. {credit}", credit=format_run_credit(experiment))
    figure = build_figure([build_land_trace(), *series], build_map_layout(lon, lat), title, credit, 560)
    return Chart(build_table(series).round({"lat": 3, "lon": 3}), figure)


def _build_line_styles(experiment: Experiment) -> dict[str, dict[str, Any]]:
    plan = experiment.plan
    colours = sample_colorscale(list(theme.SEQUENTIAL), list(np.linspace(0, 1, len(plan.counts))))
    styles_by_code = {
        plan.get_method_code(count): {"color": colour}
        for count, colour in zip(plan.counts, colours, strict=True)
    }
    return styles_by_code | BASELINE_LINE_STYLES


def _plot_observed_tracks(history: Track, future_track: Track | None) -> Iterator[PlottedSeries]:
    yield plot_track(build_track_series(history, tr("Track so far")), theme.MEASURED)
    if future_track is not None and len(future_track) > 1:
        line = plot_track(build_track_series(future_track, tr("What followed")), theme.MEASURED, width=3)
        yield line.with_properties(marker={"size": 8, "symbol": "diamond"})
