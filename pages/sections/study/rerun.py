"""The tab that reruns the track paper's study."""

from collections.abc import Sequence
from dataclasses import dataclass

import streamlit as st

from core.language import tr
from core.published.track_lstm.runs import MAX_SEED_COUNT, Experiment, iter_training_batch
from core.published.track_lstm.study import TrackStudy, build_study_table
from pages.common.state import training, view
from pages.common.widgets.charts import show_chart
from pages.sections.forecast.charts import build_loss_chart, build_rolling_tracks_chart
from pages.sections.forecast.compare import show_live_losses
from pages.sections.forecast.text import (
    build_run_file_name,
    compute_training_progress,
    format_comparison_result,
    format_seeds,
)
from pages.sections.study.results import show_study_tables

JOB_KEY = "study"


@dataclass(frozen=True)
class StudyContext:
    """The inputs of a study job: one experiment for each forecast horizon."""

    study: TrackStudy
    experiments: Sequence[Experiment]


def show_study_rerun(study: TrackStudy) -> None:
    """Show the controls that run `study`, and the progress or the result of the job."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        seed_count = view.bind_number(st.number_input, tr("Seeds"), 1, MAX_SEED_COUNT, "seeds", 1, width=160)

        def start_training() -> None:
            experiments = study.prepare_paper_experiments(seed_count)
            training.start_run(JOB_KEY, StudyContext(study, experiments), iter_training_batch, experiments)

        training.show_start_button(JOB_KEY, tr("Run the study"), start_training)
    if training.get_run(JOB_KEY) is None:
        st.caption(
            tr(
                "This trains ten networks for each seed, for 150 epochs each. You can use other pages while "
                "it runs."
            )
        )
    finished_run = training.show_run(
        JOB_KEY,
        lambda run: compute_training_progress(run.context.experiments, run.job.latest_update or ()),
        _show_current_losses,
    )
    if finished_run is not None and finished_run.job.state == "done":
        _show_result(finished_run)


def _show_current_losses(run: training.TrainingRun) -> None:
    started_experiments = [
        (experiment, runs)
        for experiment, runs in zip(run.context.experiments, run.job.latest_update or (), strict=True)
        if runs
    ]
    show_live_losses(*started_experiments[-1])


def _show_result(finished_run: training.TrainingRun) -> None:
    study, experiments = finished_run.context.study, finished_run.context.experiments
    comparisons = study.build_comparisons(experiments, finished_run.job.latest_update or ())
    for column, comparison, name in zip(
        st.columns(2), comparisons, (tr("One step"), tr("Four steps")), strict=True
    ):
        experiment = comparison.experiment
        with column:
            st.markdown(f"**{name}**\n\n{format_comparison_result(comparison)}")
            show_chart(build_loss_chart(experiment, comparison.runs), build_run_file_name(experiment, "loss"))
            track_chart = build_rolling_tracks_chart(comparison, study.future, experiment.plan.horizon_h)
            show_chart(track_chart, build_run_file_name(experiment, "tracks"))
    plan = experiments[0].plan
    credit = tr("Run here with {seeds}. {archive}", seeds=format_seeds(plan), archive=study.archive.credit)
    show_study_tables(
        build_study_table(comparisons),
        credit,
        f"{study.archive.key} seeds {' '.join(map(str, plan.seed_range))}",
    )
