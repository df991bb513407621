from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.anova import AnovaRM

from core.arrays import DAY
from core.errors import InputError
from core.published.track_lstm.comparison import compute_anova_p_value, score_by_lead
from core.published.track_lstm.experiments import parse_analog_counts, prepare_experiment
from core.published.track_lstm.runs import TrainingPlan, run_experiment
from core.track_forecast.cases import Prediction, build_cases
from tests.track_forecast.synthetic_tracks import make_straight_track, perturb_future_fixes

ISSUE_TIME = np.datetime64("2015-08-06T00", "s")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["default", "paper"])
def test_training_is_deterministic_and_ignores_future_fixes(method, soudelor, archive):
    plan = TrainingPlan(method, (5, 12), seed_count=2)
    tracks = (soudelor, perturb_future_fixes(soudelor, ISSUE_TIME))
    first, second = (run_experiment(prepare_experiment(track, ISSUE_TIME, archive, plan)) for track in tracks)
    assert [(run.count, run.seed) for run in first] == [(5, 0), (12, 0), (5, 1), (12, 1)]
    assert [run.losses for run in first] == [run.losses for run in second]
    for first_run, second_run in zip(first, second, strict=True):
        np.testing.assert_array_equal(first_run.prediction.lat[0], second_run.prediction.lat[0])
    assert len({run.prediction.lat[0, -1] for run in first}) == 4


@pytest.mark.slow
def test_tuning_reduces_loss_and_excludes_storm_season(soudelor, archive):
    experiment = prepare_experiment(
        soudelor, ISSUE_TIME, archive, TrainingPlan(counts=(1000, 5), seed_count=1)
    )
    assert all(abs(track.time[0] - ISSUE_TIME) > 100 * DAY for track in experiment.analogs)
    five_analog_run = run_experiment(experiment)[1]
    assert five_analog_run.losses[-1][0] < five_analog_run.losses[0][0]


def test_score_by_lead_handles_prime_meridian():
    cases = build_cases([make_straight_track(range(0, 19, 6), lat=0, lon=359, north=0, east=0.05)])
    offset_deg = np.array([[3.0], [-1.0], [9.0]])
    scores = score_by_lead(
        cases,
        Prediction.from_positions(cases.future_lat[:, :4], (cases.future_lon[:, :4] + offset_deg) % 360),
    )
    assert scores["cases"].tolist() == [2, 1]
    assert scores.iloc[0, 2:].tolist() == pytest.approx([222.39, 0, 5**0.5, 0, 2], abs=0.01)


def test_anova_p_value_matches_statsmodels():
    errors = np.random.default_rng(0).normal(size=(4, 5)) + np.arange(5) / 3 + 10 * np.arange(4)[:, None]
    long_table = pd.DataFrame(errors).stack().rename_axis(["seed", "count"]).reset_index(name="error")
    expected = AnovaRM(long_table, "error", "seed", ["count"]).fit().anova_table["Pr > F"].iloc[0]
    assert compute_anova_p_value(errors) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "expected_counts"),
    [
        (" 100,50; 50，7 ", (7, 50, 100)),
        ("1,000", (1000,)),
        ("１，０００", (1000,)),
        ("5,100,250,1,000", (5, 100, 250, 1000)),
    ],
)
def test_parse_analog_counts_accepts_separators(text, expected_counts):
    assert parse_analog_counts(text) == expected_counts


@pytest.mark.parametrize(
    ("text", "expected_error"),
    [
        ("", "from 1 to 8"),
        ("5 x", "'x'"),
        ("-5", "'-5'"),
        ("2.5", "'2.5'"),
        ("4", "5 to 1,000"),
        ("1,500", "not 1,500"),
        ("10,000", "not 10,000"),
    ],
)
def test_invalid_analog_counts_are_rejected(text, expected_error):
    with pytest.raises(InputError, match=expected_error):
        TrainingPlan(counts=parse_analog_counts(text))


def test_prepare_experiment_rejects_archive_with_too_few_analogs(soudelor, archive):
    small_archive = replace(archive, tracks=archive.tracks[:30])
    with pytest.raises(InputError, match="only 30 usable"):
        prepare_experiment(soudelor, ISSUE_TIME, small_archive, TrainingPlan("paper"))
