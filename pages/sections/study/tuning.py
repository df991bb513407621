"""Bayesian tuning of the track paper's six hyperparameters."""

from dataclasses import dataclass

import pandas as pd
import streamlit as st

from core.language import tr
from core.published.track_lstm.hyperparameter_search import MAX_TRIALS, search_hyperparameters
from core.published.track_lstm.recipe import ANALOG_COUNTS
from core.published.track_lstm.runs import Experiment, TrainingPlan
from core.published.track_lstm.study import STUDY_STEPS, TrackStudy
from pages.common.state import training, view
from pages.common.widgets.charts import show_chart
from pages.common.widgets.files import show_csv_button
from pages.sections.forecast.text import HYPERPARAMETER_NAMES, build_run_file_name, format_run_credit
from pages.sections.study.charts import build_hyperparameter_chart, build_trials_chart

JOB_KEY = "search"
CHARTS_PER_ROW = 3


@dataclass(frozen=True)
class SearchContext:
    """The inputs of a hyperparameter search."""

    experiment: Experiment
    trial_count: int

    @property
    def credit(self) -> str:
        """The credit line of the search's charts."""
        return tr(
            "{count:,} analogs. {credit}",
            count=self.experiment.plan.counts[0],
            credit=format_run_credit(self.experiment),
        )

    def build_file_name(self, subject: str) -> str:
        """Return the download name for `subject` of this search."""
        return build_run_file_name(self.experiment, f"{self.experiment.plan.counts[0]} analogs {subject}")


def show_hyperparameter_search(study: TrackStudy) -> None:
    """Show the search controls for `study`, and the progress or the result of the job."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        trial_count = view.bind_number(st.number_input, tr("Trials"), 1, MAX_TRIALS, "trials", 20, width=160)
        analog_count = view.bind_choice(st.selectbox, tr("Analogs"), ANALOG_COUNTS, "count", 100, width=160)
        step_count = view.bind_choice(st.selectbox, tr("Steps of 6 h"), STUDY_STEPS, "steps", 4, width=160)

        def start_search() -> None:
            experiment = study.prepare_experiment(
                TrainingPlan("paper", (analog_count,), step_count, seed_count=1)
            )
            training.start_run(
                JOB_KEY,
                SearchContext(experiment, trial_count),
                search_hyperparameters,
                experiment,
                trial_count,
            )

        training.show_start_button(JOB_KEY, tr("Search"), start_search)
    if training.get_run(JOB_KEY) is None:
        st.caption(
            tr(
                "Optuna models the loss of the trials so far, and tries the most promising values next. "
                "Each trial trains the paper's network on 70% of the analogs' fixes, and is evaluated on "
                "the rest."
            )
        )
    if finished_run := training.show_run(JOB_KEY, _get_progress, _show_trials):
        _show_result(finished_run)


def _get_progress(run: training.TrainingRun) -> tuple[float, str]:
    completed_count, trial_count = len(run.job.latest_update or ()), run.context.trial_count
    text = tr("{completed} of {total} trials are done", completed=completed_count, total=trial_count)
    return completed_count / trial_count, text


def _show_trials(run: training.TrainingRun) -> None:
    show_chart(
        build_trials_chart(run.job.latest_update or (), run.context.credit),
        run.context.build_file_name("trials"),
        key="trials_chart",
    )


def _show_result(finished_run: training.TrainingRun) -> None:
    trials, search = finished_run.job.latest_update or (), finished_run.context
    table = pd.DataFrame(trials)
    published_trial, best_trial = table.iloc[0], table.loc[table["held_out_mse"].idxmin()]
    st.markdown(
        tr(
            "Trial {number:.0f} of {total} is best. Its held-out loss is **{loss:.2g}**, against "
            "**{published_loss:.2g}** for the published values. On Neoguri, which was held out from the "
            "search, its mean error is **{km:.0f} km**, against **{published_km:.0f} km**.",
            number=best_trial["trial"],
            total=len(table),
            loss=best_trial["held_out_mse"],
            published_loss=published_trial["held_out_mse"],
            km=best_trial["error_km"],
            published_km=published_trial["error_km"],
        )
    )
    _show_trials(finished_run)
    row_starts = range(0, len(HYPERPARAMETER_NAMES), CHARTS_PER_ROW)
    columns = [column for _ in row_starts for column in st.columns(CHARTS_PER_ROW)]
    for column, name in zip(columns, HYPERPARAMETER_NAMES, strict=True):
        with column:
            show_chart(build_hyperparameter_chart(trials, name, search.credit), search.build_file_name(name))

    headers = {"trial": tr("Trial"), **{code: str(name) for code, name in HYPERPARAMETER_NAMES.items()}}
    headers |= {"held_out_mse": tr("Held-out MSE"), "error_km": tr("Error on Neoguri, km")}
    scientific_column = st.column_config.NumberColumn(format="%.2e")
    ranked = table.sort_values("held_out_mse").round({"error_km": 0}).rename(columns=headers)
    st.dataframe(
        ranked,
        hide_index=True,
        column_config={
            headers["weight_decay"]: scientific_column,
            headers["held_out_mse"]: scientific_column,
        },
    )
    show_csv_button(tr("Every trial as CSV"), search.build_file_name("every trial"), lambda: table)
