from dataclasses import asdict

import pytest

from core.published.track_lstm.comparison import RunComparison
from core.published.track_lstm.experiments import predict_baselines, prepare_experiment
from core.published.track_lstm.recipe import PUBLISHED_HYPERPARAMETERS
from core.published.track_lstm.runs import TrainingPlan, run_experiment
from core.published.track_lstm.study import (
    compute_autocorrelations,
    load_bundled_study_table,
    load_reported_track_table,
)
from core.scores import load_bundled_scores
from pages.sections.forecast import charts as forecast_charts
from pages.sections.forecast.text import HYPERPARAMETER_NAMES, build_run_file_name
from pages.sections.study import charts as study_charts
from tests.charts import assert_table_matches_traces

pytestmark = pytest.mark.slow

ISSUE_INDEX = 20


@pytest.fixture(scope="module", params=["default", "paper"])
def comparison(request, soudelor, archive):
    plan = TrainingPlan(request.param, (5, 8), seed_count=2, seed=7)
    experiment = prepare_experiment(soudelor, soudelor.time[ISSUE_INDEX], archive, plan)
    baselines = predict_baselines([soudelor], experiment.cases, archive, experiment.model)
    return RunComparison(experiment, baselines, run_experiment(experiment))


def test_run_charts_contain_all_series_and_credit_seeds(comparison, soudelor):
    experiment, future = comparison.experiment, soudelor.take(slice(ISSUE_INDEX, None))
    for chart in (
        forecast_charts.build_loss_chart(experiment, comparison.runs),
        forecast_charts.build_seed_spread_chart(comparison),
        forecast_charts.build_lead_error_chart(comparison, "mae_lon_deg"),
        forecast_charts.build_issued_tracks_chart(comparison, future),
        forecast_charts.build_rolling_tracks_chart(comparison, future, 24),
    ):
        assert_table_matches_traces(chart)
        assert "seeds 7 to 8" in chart.figure.layout.meta["credit"]
    assert_table_matches_traces(forecast_charts.build_training_analogs_chart(experiment, future))
    assert "24h seeds 7 8 loss" in build_run_file_name(experiment, "loss")


def test_study_chart_tables_contain_all_series(archive):
    trials = [
        {"trial": n, **asdict(PUBLISHED_HYPERPARAMETERS), "held_out_mse": loss}
        for n, loss in enumerate([0.3, 0.1, 0.2], 1)
    ]
    scores = load_bundled_scores("tracks").pivot_table("value", ["case", "method"], "metric")
    by_lead = scores.loc[["24h", "48h"]].rename(index={"24h": 24, "48h": 48}).swaplevel().sort_index()
    for chart in (
        study_charts.build_published_rmse_chart(
            load_bundled_study_table(), load_reported_track_table(), 4, "credit"
        ),
        study_charts.build_autocorrelation_chart(
            compute_autocorrelations(archive.tracks[:20]), "pacf", "credit"
        ),
        study_charts.build_trials_chart(trials, "credit"),
        *(study_charts.build_hyperparameter_chart(trials, name, "credit") for name in HYPERPARAMETER_NAMES),
        study_charts.build_track_skill_chart(by_lead, "credit"),
        study_charts.build_analog_count_skill_chart(scores.loc["sample_24h"], "credit"),
    ):
        assert_table_matches_traces(chart)
