import numpy as np
import pytest

from core.published.track_lstm.comparison import RunComparison
from core.published.track_lstm.experiments import predict_baselines, prepare_experiment
from core.published.track_lstm.runs import TrainingPlan, TrainingRun
from core.track_forecast.cases import Prediction
from pages.sections.forecast.text import format_comparison_result

ISSUE_TIME = np.datetime64("2015-08-06T00", "s")


@pytest.fixture(scope="module")
def experiment(soudelor, archive):
    return prepare_experiment(soudelor, ISSUE_TIME, archive, TrainingPlan(counts=(10, 20)))


@pytest.fixture(scope="module")
def baselines(experiment, soudelor, archive):
    return predict_baselines([soudelor], experiment.cases, archive, experiment.model)


@pytest.mark.parametrize(
    ("offsets_deg", "expected_text"),
    [
        ([1, 2, 1.01, 2.02, 0.98, 2], "the difference is significant"),
        ([1, 1.01, 2, 2.01, 3, 3.01], "no significant difference"),
        ([1, 2, 2, 1.1, 1.5, 1.5], "no significant difference"),
        ([1, 2, 1], "One seed cannot show"),
        ([1], "With 10 analogs, the mean error over all lead times is 111.2 km. The best"),
        ([], "No run finished"),
    ],
)
def test_comparison_text_reports_significance(offsets_deg, expected_text, experiment, baselines):
    """`offsets_deg` is the latitude error of each finished run, in the order of `TrainingPlan.jobs`."""
    cases, runs = experiment.cases, []
    for (count, seed), offset_deg in zip(experiment.plan.jobs, offsets_deg, strict=False):
        prediction = Prediction.from_positions(cases.future_lat + offset_deg, cases.future_lon)
        runs.append(TrainingRun(count, seed, prediction=prediction.truncate_leads(4)))
    unfinished_run = TrainingRun(count=20, seed=2)
    comparison = RunComparison(experiment, baselines, [*runs, unfinished_run])
    assert expected_text in format_comparison_result(comparison)
