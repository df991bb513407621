"""Tests of the inflow scores, and of the hindcast protocols' freedom from data leakage."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import brier_score_loss, r2_score, root_mean_squared_error

from core.arrays import DAY, HOUR
from core.inflow.calibration.fits import Calibration
from core.io.api import storms
from core.records.passages import build_passage, find_passages
from core.reservoir.gauge_records import load_reservoir_records
from core.verify.hydrograph_scores import compute_brier_score, compute_crps, score_hydrograph
from core.verify.inflow.issued import hindcast_issued_case, list_issued_cases
from core.verify.inflow.leave_one_out import hindcast_held_out_flood
from core.verify.inflow.rolling import iter_rolling_forecasts


@pytest.fixture(scope="module")
def passages(records, shihmen, archive):
    return find_passages(shihmen.model.site, load_reservoir_records(shihmen), archive)


def test_score_hydrograph_matches_sklearn_and_analytic_values():
    measured = np.array([100, np.nan, 400, 900, 300, 200])
    predicted = np.array([200, 5000, 800, 1800, 600, 400])
    scores, is_valid = score_hydrograph(predicted, measured), np.isfinite(measured)
    assert scores["nse"] == pytest.approx(r2_score(measured[is_valid], predicted[is_valid]))
    assert scores["rmse_cms"] == pytest.approx(
        root_mean_squared_error(measured[is_valid], predicted[is_valid])
    )
    assert scores["kge"] == pytest.approx(1 - 2**0.5)
    assert (scores["peak_error"], scores["volume_error"], scores["timing_error_h"]) == (1, 1, 0)


@pytest.mark.slow
def test_passages_contain_expected_hourly_floods(passages):
    floods = {p.track.label: p for p in passages if p.is_flood and p.is_hourly}
    assert len(floods) == 22
    assert {"Khanun 2017", "Kompasu 2021", "Nesat 2022", "Chanthu 2021"} <= floods.keys()
    assert [round(floods[name].peak[0]) for name in ("Soudelor 2015", "Dujuan 2015")] == [5634, 3802]
    hour_counts = [np.isfinite(floods[name].scored_cms).sum() for name in ("Maria 2018", "Hinnamnor 2022")]
    assert hour_counts == [27, 43]


@pytest.mark.parametrize("label", ["Freda 1984", "Abe 1990", "Seth 1994", "Winnie 1997", "Krosa 2007"])
def test_historical_daily_rain_is_aligned_with_flood_peak(passages, label):
    (passage,) = (passage for passage in passages if passage.track.label == label)
    peak_rain_day, peak_inflow_day = (
        max(days, key=lambda day: day[1])[0] for days in (passage.rain_days, passage.inflow_days)
    )
    assert -24 <= peak_rain_day.start - peak_inflow_day.start <= 9


def test_crps_matches_closed_form_and_brier_matches_sklearn():
    members, z = norm.ppf((np.arange(2000) + 0.5) / 2000, 10, 3), (14 - 10) / 3
    expected = 3 * (z * (2 * norm.cdf(z) - 1) + 2 * norm.pdf(z) - 1 / np.sqrt(np.pi))
    assert compute_crps(members, 14) == pytest.approx(expected, rel=1e-3)
    assert compute_crps(np.array([5.0]), 8) == 3
    probabilities, outcomes = np.array([0.1, 0.8, 0.5]), np.array([0, 1, 0])
    assert compute_brier_score(probabilities, outcomes) == pytest.approx(
        brier_score_loss(outcomes, probabilities)
    )


@pytest.fixture(scope="module")
def flood(passages, soudelor):
    return next(p for p in passages if p.track is soudelor)


@pytest.mark.slow
def test_held_out_flood_does_not_leak_into_its_hindcast(passages, flood, shihmen):
    """The flood's readings are corrupted in the records, and therefore also in overlapping passages."""
    site, records = shihmen.model.site, load_reservoir_records(shihmen)

    def corrupt_readings(table, window_days):
        is_in_window = abs(table.index - flood.approach.time) <= window_days * DAY
        return table.mul(np.where(is_in_window, 3, 1), axis=0)

    def run_hindcast(window_days):
        changed = replace(
            records,
            hourly=corrupt_readings(records.hourly, window_days),
            daily=corrupt_readings(records.daily, window_days),
        )
        recent_passages = [
            build_passage(p.track, site, changed) for p in passages if 2013 <= p.track.season <= 2016
        ]
        _, curves = hindcast_held_out_flood(shihmen.model, Calibration(site, recent_passages), flood)
        return curves["track-only/default"]

    baseline = run_hindcast(-1)
    np.testing.assert_allclose(run_hindcast(4), baseline, rtol=0.02, atol=2)
    assert not np.allclose(run_hindcast(60), baseline, rtol=0.05, atol=2), (
        "corrupting other floods must change the hindcast"
    )


@pytest.mark.slow
def test_rolling_forecast_ignores_later_readings(flood, shihmen):
    is_corrupted = flood.time > flood.approach.time - 6 * HOUR
    corrupted = replace(
        flood, rain_mm=flood.rain_mm + 9 * is_corrupted, inflow_cms=flood.inflow_cms + 900 * is_corrupted
    )
    first, second = (
        pd.DataFrame(iter_rolling_forecasts(shihmen.model, passage)) for passage in (flood, corrupted)
    )
    is_issued_earlier = first["issue_time"] < flood.time[is_corrupted][0]
    assert 0 < is_issued_earlier.sum() < len(first)
    assert ((first["default"] == second["default"]) == is_issued_earlier).all()


@pytest.mark.slow
def test_issued_forecast_ignores_later_fixes_and_bulletins(records, passages, shihmen):
    cases = list_issued_cases(
        shihmen.model,
        passages,
        [*storms(records / "forecasts/200716.json"), *storms(records / "forecasts/200813.json")],
    )
    case = next(case for case in cases if case.lead_h == 24)
    assert 24 * HOUR <= case.passage.approach.time - case.issue_time <= 36 * HOUR
    truncated_case = replace(case, storm=case.storm.get_snapshot(case.issue_time))
    first, second = (
        pd.DataFrame(hindcast_issued_case(shihmen.model, variant)) for variant in (case, truncated_case)
    )
    assert {"default", "climatology", "fcc-mean-3"} < set(first["method"])
    pd.testing.assert_frame_equal(first, second)


@pytest.mark.slow
def test_bundled_flood_scores_match_recomputed_scores(passages, flood, shihmen):
    rows, _ = hindcast_held_out_flood(shihmen.model, Calibration(shihmen.model.site, passages), flood)
    bundled_rmse_cms = [
        shihmen.skill.get_metrics(f"{row['case']}/{row['flood']}", row["method"])["rmse_cms"] for row in rows
    ]
    assert len(rows) > 30
    assert [row["rmse_cms"] for row in rows] == pytest.approx(bundled_rmse_cms, rel=0.03)


def test_bundled_scores_beat_baselines(shihmen):
    get_metrics = shihmen.skill.get_metrics
    for lead_h, persistence_rmse_cms in {1: 167, 3: 408, 6: 655, 12: 887, 24: 989}.items():
        assert round(get_metrics(f"rolling-{lead_h}h", "persistence")["rmse_cms"]) == persistence_rmse_cms
        assert get_metrics(f"rolling-{lead_h}h")["rmse_cms"] < 0.62 * persistence_rmse_cms
    for case, max_crps in {"issued-24h": 43, "issued-48h": 55}.items():
        assert get_metrics(case)["volume_crps_million_m3"] <= max_crps
    assert (
        get_metrics("flood-chance")["flood_brier_score"]
        < get_metrics("flood-chance", "climatology")["flood_brier_score"]
    )


def test_verify_inflow_without_records_suggests_download(no_records, cli_error):
    assert "data download shihmen" in cli_error("verify", "inflow")
