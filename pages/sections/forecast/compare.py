"""The Train and compare tab: trains LSTMs on several numbers of analogs, and compares their errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeVar

import streamlit as st

from core.errors import InputError
from core.language import tr
from core.published.track_lstm.comparison import RunComparison
from core.published.track_lstm.recipe import ANALOG_COUNTS
from core.published.track_lstm.runs import (
    MAX_SEED_COUNT,
    MAX_TRAINING_SEED,
    Experiment,
    TrainingPlan,
    TrainingRun,
    iter_training,
)
from core.reporting.names import format_storm_name
from core.track_forecast.model import require_pytorch
from core.tracks.track import Track
from core.workspace.scenario import Scenario
from pages.common.state import session, training, view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.common.widgets.text import escape_markdown, format_glossary
from pages.sections.forecast.charts import (
    build_issued_tracks_chart,
    build_lead_error_chart,
    build_loss_chart,
    build_rolling_tracks_chart,
    build_seed_spread_chart,
)
from pages.sections.forecast.text import (
    MEASURE_NAMES,
    build_run_file_name,
    compute_training_progress,
    format_comparison_result,
    format_run_score_table,
)

Option = TypeVar("Option")

JOB_KEY = "forecast"
DEFAULT_LEAD_H = 24


@dataclass(frozen=True)
class TrainingContext:
    """The inputs of a training job. `future` is the observed track from the issue time on."""

    comparison: RunComparison
    future: Track


def show_training_tab(scenario: Scenario) -> None:
    """Show the training controls for `scenario`, and the progress or the result of the job."""
    models: dict[Literal["default", "paper"], str] = {"default": tr("Ours"), "paper": tr("As published")}
    horizons = {1: tr("One step"), 4: tr("Four steps"), 20: tr("Five days")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help_text = tr(
            "Our LSTM is already trained, and is only tuned here. The published one is trained from random "
            "weights."
        )
        model = _show_segmented_control(tr("Model"), "model", models, "default", help_text)
        step_count = _show_segmented_control(tr("Horizon"), "horizon", horizons, 4, tr("A step is 6 h."))
        default_counts = ", ".join(map(str, ANALOG_COUNTS))
        counts_text = view.bind_text(
            st.text_input,
            tr("Numbers of analogs"),
            "counts",
            default_counts,
            max_chars=80,
            help=format_glossary("analog"),
        )
        with st.popover(tr("Seeds")):
            seed_count = view.bind_number(
                st.number_input, tr("Runs for each number"), 1, MAX_SEED_COUNT, "seeds", MAX_SEED_COUNT
            )
            first_seed = view.bind_number(st.number_input, tr("First seed"), 0, MAX_TRAINING_SEED, "seed", 0)

    def start_training() -> None:
        from core.published.track_lstm import experiments  # The analog search is slow to import.

        plan = TrainingPlan(
            model, experiments.parse_analog_counts(counts_text), step_count, seed_count, first_seed
        )
        storm, archive = scenario.storm.get_history(), scenario.archive
        experiment = experiments.prepare_experiment(storm, scenario.history.time[-1], archive, plan)
        baselines = experiments.predict_baselines([storm], experiment.cases, archive, experiment.model)
        future_track = storm.take(slice(len(experiment.history) - 1, None))
        training.start_run(
            JOB_KEY,
            TrainingContext(RunComparison(experiment, baselines, ()), future_track),
            iter_training,
            experiment,
        )

    if model == "paper" or _has_pytorch():
        training.show_start_button(JOB_KEY, tr("Train and compare"), start_training)
    if training.get_run(JOB_KEY) is None:
        st.caption(
            tr(
                "Each network learns from the analogs of the track so far, and then forecasts. "
                "You can use other pages while it runs."
            )
        )
    finished_run = training.show_run(
        JOB_KEY,
        lambda run: compute_training_progress(
            [run.context.comparison.experiment], [run.job.latest_update or ()]
        ),
        lambda run: show_live_losses(run.context.comparison.experiment, run.job.latest_update or ()),
    )
    if finished_run is not None:
        _show_run(
            scenario,
            replace(finished_run.context.comparison, runs=finished_run.job.latest_update),
            finished_run.context.future,
        )


def show_live_losses(experiment: Experiment, runs: Sequence[TrainingRun]) -> None:
    """Show the loss curves of `runs` while training is in progress."""
    show_chart(
        build_loss_chart(experiment, runs), build_run_file_name(experiment, "loss so far"), key="live_losses"
    )


def _has_pytorch() -> bool:
    """Return whether PyTorch is installed. If it is not, show the error message."""
    try:
        require_pytorch()
    except InputError as error:
        st.info(escape_markdown(str(error)))
        return False
    return True


def _show_segmented_control(
    label: str, parameter_name: str, options: Mapping[Option, str], default: Option, help_text: str
) -> Option:
    return view.bind_choice(
        st.segmented_control,
        label,
        options,
        parameter_name,
        default,
        format_func=options.get,
        required=True,
        help=help_text,
    )


def _show_run(scenario: Scenario, comparison: RunComparison, future_track: Track) -> None:
    """Show the scores or the forecasts of a finished job.

    A run for another storm or time may contain fixes after now, so it is shown only if the outcome is
    revealed.
    """
    history = comparison.experiment.history
    is_current = history.fingerprint == scenario.history.fingerprint
    if not is_current:
        st.info(
            tr(
                "The last run is for {storm} at {time}. Train again for the storm and the time that are "
                "selected now.",
                storm=escape_markdown(format_storm_name(history)),
                time=session.get_time_zone().format_time_with_zone(history.time[-1]),
            )
        )
    if scenario.observed_outcome is not None and not comparison.scores.empty:
        _show_scores(comparison, future_track)
    elif scenario.observed_outcome is not None or is_current:
        _show_forecasts(scenario, comparison)


def _show_forecasts(scenario: Scenario, comparison: RunComparison) -> None:
    experiment = comparison.experiment
    if scenario.observed_outcome is None and scenario.history.time[-1] < scenario.storm.last_observed_time:
        st.markdown(tr("To score these forecasts, turn on **Show what happened** in the sidebar."))
    else:
        st.markdown(format_comparison_result(comparison))
    left_column, right_column = st.columns(2)
    with left_column:
        show_chart(build_loss_chart(experiment, comparison.runs), build_run_file_name(experiment, "loss"))
    with right_column:
        show_chart(build_issued_tracks_chart(comparison, None), build_run_file_name(experiment, "tracks"))


def _show_scores(comparison: RunComparison, future_track: Track) -> None:
    experiment, summary = comparison.experiment, comparison.summarize_scores()
    st.markdown(format_comparison_result(comparison), help=format_glossary("CLIPER", "RMSE"))
    st.caption(
        tr("Each network forecasts from the issue time and from every later fix. All of these are scored.")
    )
    left_column, right_column = st.columns(2)
    with left_column:
        show_chart(build_loss_chart(experiment, comparison.runs), build_run_file_name(experiment, "loss"))
    with right_column:
        show_chart(build_seed_spread_chart(comparison), build_run_file_name(experiment, "error by seed"))

    leads_h = summary["lead_h"].unique().tolist()
    lead_h = min(DEFAULT_LEAD_H, max(leads_h))
    left_column, right_column = st.columns(2)
    with left_column:
        _show_forecast_tracks(comparison, future_track, lead_h)
    with right_column:
        _show_errors_by_lead(comparison)

    if len(leads_h) > 1:
        lead_h = view.bind_choice(
            st.select_slider, tr("Scores at this lead time, h"), leads_h, "lead", lead_h
        )
    st.dataframe(format_run_score_table(summary[summary["lead_h"] == lead_h]), hide_index=True)
    show_csv_button(
        tr("Every score as CSV"), build_run_file_name(experiment, "scores"), lambda: comparison.scores
    )


def _show_forecast_tracks(comparison: RunComparison, future_track: Track, lead_h: int) -> None:
    """Show either every forecast at `lead_h`, or the complete forecasts from the issue time."""
    experiment = comparison.experiment
    view_names = {"every": tr("Every {hours} h forecast", hours=lead_h), "issued": tr("From the issue time")}
    default_view = "issued" if experiment.plan.horizon_h > DEFAULT_LEAD_H else "every"
    selected_view = view.bind_choice(
        st.selectbox, tr("Tracks"), view_names, "tracks", default_view, format_func=view_names.get
    )
    if selected_view == "every":
        chart, subject = build_rolling_tracks_chart(comparison, future_track, lead_h), f"every {lead_h}h"
    else:
        chart, subject = build_issued_tracks_chart(comparison, future_track), "tracks"
    show_chart(chart, build_run_file_name(experiment, subject))


def _show_errors_by_lead(comparison: RunComparison) -> None:
    measure = view.bind_choice(
        st.selectbox,
        tr("Measure"),
        MEASURE_NAMES,
        "measure",
        "error_km",
        format_func=lambda code: str(MEASURE_NAMES[code]),
    )
    file_name = build_run_file_name(comparison.experiment, f"{measure} by lead")
    show_chart(build_lead_error_chart(comparison, measure), file_name)
