import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from sklearn.linear_model import Ridge

from core.arrays import HOUR
from core.errors import InputError
from core.geo import compute_distance_km, compute_offset_km
from core.paths import ROOT
from core.track_forecast.baselines import (
    RIDGE_PENALTY,
    _build_cliper_terms,
    fit_cliper,
    predict_analog_mean,
    predict_cliper,
    predict_persistence,
)
from core.track_forecast.cases import build_cases, build_latest_case
from core.track_forecast.fitting import exclude_fold
from core.track_forecast.forecast import build_hindcast_table, forecast_track
from core.track_forecast.model import load_bundled_model, load_model
from core.track_forecast.network import build_network_inputs, run_network
from tests.track_forecast.synthetic_tracks import START_TIME, make_straight_track, perturb_future_fixes

ISSUE_TIME = np.datetime64("2015-08-06T00", "s")


def compute_separation_km(first, second):
    return compute_distance_km(first.lat, first.lon, second.lat, second.lon)


@pytest.mark.slow
def test_numpy_network_matches_pytorch(soudelor):
    torch = pytest.importorskip("torch")
    from core.track_forecast.training import TrackNetwork

    weights, inputs = load_bundled_model(2015).members[0], build_network_inputs(build_cases([soudelor]))
    with torch.no_grad():
        expected = TrackNetwork(weights, 0).eval()(
            torch.tensor(inputs.sequence), torch.tensor(inputs.context)
        )
    np.testing.assert_allclose(run_network(weights, inputs), torch.stack(expected), atol=1e-4)


@pytest.mark.slow
def test_forecast_command_avoids_slow_imports():
    code = (
        "import sys; from core.cli.main import main; main(['forecast', 'Soudelor 2015']);"
        "sys.exit(len({'torch', 'numba', 'scipy', 'shapely'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True).returncode == 0


def test_soudelor_is_forecast_to_reach_taiwan_and_weaken(soudelor):
    forecast = forecast_track(soudelor.get_history(ISSUE_TIME))
    assert forecast.lead_h.tolist() == list(range(6, 121, 6)) and forecast.messages == ()
    error_km = compute_separation_km(forecast.track, soudelor.interpolate_fixes(forecast.track.time))
    assert (error_km < forecast.track.radius70_km)[:12].all()
    assert forecast.track.pressure_hpa[0] < 950 and forecast.track.pressure_hpa[-1] > 990


@pytest.mark.slow
def test_bundled_models_outperform_baselines_and_are_calibrated(archive):
    errors_km, is_within_radius = [], []
    for season in range(2005, 2020):
        cases = build_cases([track for track in archive.tracks if track.season == season])
        model = load_bundled_model(season)
        default = model.predict(cases)
        predictions = (default, predict_cliper(cases, model.cliper), predict_persistence(cases))
        season_errors_km = np.array([cases.compute_error_km(prediction) for prediction in predictions])
        errors_km.append(np.where(cases.is_tropical, season_errors_km, np.nan))
        is_within_radius.append(
            np.where(cases.is_tropical, season_errors_km[0] <= default.radius70_km, np.nan)
        )
    default_km, cliper_km, persistence_km = np.nanmean(np.concatenate(errors_km, axis=1), axis=1)[:, :12]
    assert (default_km < cliper_km).all() and (cliper_km < persistence_km).all()
    assert np.nanmean(np.concatenate(is_within_radius), axis=0) == pytest.approx(0.7, abs=0.05)


def test_bundled_model_excludes_requested_season(archive):
    assert len({id(load_bundled_model(season)) for season in range(2020, 2026)}) == 6
    assert load_bundled_model(2019).last_season < 2024 == load_bundled_model(2025).last_season
    new_year = replace(
        make_straight_track(),
        time=make_straight_track().time - START_TIME + np.datetime64("2014-12-29T00", "s"),
    )
    training_tracks = exclude_fold([*archive.tracks, new_year], 0)
    assert {track.season % 5 for track in training_tracks} == {1, 2, 3, 4} and new_year not in training_tracks


def test_hindcast_ignores_later_fixes_across_pressure_gap(soudelor):
    is_gap = abs(soudelor.time - ISSUE_TIME) <= 12 * HOUR
    track = replace(
        soudelor,
        pressure_hpa=np.where(is_gap, np.nan, soudelor.pressure_hpa),
        wind_ms=np.where(is_gap, np.nan, soudelor.wind_ms),
    )
    before, after = (
        build_hindcast_table([history]).query("issue_time <= @ISSUE_TIME")
        for history in (track, perturb_future_fixes(track, ISSUE_TIME))
    )
    pd.testing.assert_frame_equal(before, after, check_exact=True)
    single_forecast = forecast_track(track.get_history(ISSUE_TIME)).table()
    pd.testing.assert_frame_equal(
        before.tail(20).reset_index(drop=True), single_forecast, atol=0.002, rtol=1e-3
    )


@pytest.mark.parametrize("hours", [range(0, 49, 3), range(49), [0, 5, 13, 20, 31, 37.5, 44, 48]])
def test_forecast_is_invariant_to_fix_interval(hours):
    expected = forecast_track(make_straight_track()).track
    assert compute_separation_km(forecast_track(make_straight_track(hours)).track, expected).max() < 0.1


def test_sparse_history_warns_and_gives_similar_24h_forecast(soudelor):
    history = soudelor.get_history(ISSUE_TIME)
    missing = np.full(len(history), np.nan)
    sparse_histories = {
        "short_history": history.take(slice(-2, None)),
        "typical_pressure": replace(history, pressure_hpa=missing, wind_ms=missing),
        "fixes_far_apart": history.take(np.array([-5, -1])),
    }
    for code, track in sparse_histories.items():
        forecast = forecast_track(track)
        assert forecast.messages[0].code == code
        assert compute_separation_km(forecast.track, forecast_track(history).track)[3] < 90
    assert forecast_track(history.take(slice(-3, None))).messages == ()


def test_forecast_rejects_single_fix():
    with pytest.raises(InputError, match="only one fix"):
        forecast_track(make_straight_track([0]))


@pytest.mark.parametrize(
    ("lat", "lon", "north"), [(-15, 160, -0.05), (15, 3, 0.05), (15, 310, 0.05), (15, 184, 0.05)]
)
def test_forecast_continues_motion_in_other_regions(lat, lon, north):
    forecast = forecast_track(make_straight_track(lat=lat, lon=lon, north=north))
    continuation = make_straight_track(range(54, 169, 6), lat, lon, north)
    assert compute_separation_km(forecast.track, continuation)[3] < 150


@pytest.mark.slow
@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.lists(
        st.tuples(st.floats(0.01, 300), st.floats(-90, 90), st.floats(0, 360), st.floats(800, 1100)),
        min_size=2,
        max_size=12,
    )
)
def test_forecast_is_finite_and_bounded_for_any_track(fixes):
    gaps, lat, lon, pressure = np.array(fixes).T
    history = replace(make_straight_track(gaps.cumsum()), lat=lat, lon=lon, pressure_hpa=pressure)
    track = forecast_track(history).track
    assert (abs(track.lat) <= 90).all() and ((track.lon >= 0) & (track.lon <= 360)).all()
    assert ((track.pressure_hpa >= 870) & (track.pressure_hpa <= 1010)).all()
    assert (np.diff(track.radius70_km) >= 0).all() and 0 < track.radius70_km[0] < 300
    assert compute_distance_km(lat[-1], lon[-1], track.lat[0], track.lon[0]) < 1200


def test_baselines_extrapolate_uniform_motion():
    case = build_cases([make_straight_track(range(0, 240, 6), 10, 130, 0.07, 0)], [np.array([8])])
    assert case.compute_error_km(predict_persistence(case)).max() < 1e-6
    # The mean of 0.04 and 0.10 degrees per hour, until the slower analog ends.
    continuations = [
        make_straight_track(range(0, 25, 6), 30, 150, 0.04, 0),
        make_straight_track(range(0, 49, 6), 20, 110, 0.1, 0),
    ]
    lat_change = predict_analog_mean(case, [continuations]).lat[0] - case.lat[0]
    assert lat_change[[3, 7, 19]] == pytest.approx([24 * 0.07, 24 * 0.17, 24 * 0.17])


def test_cliper_matches_sklearn_ridge(archive):
    cases = build_cases(archive.tracks[-100:])
    rows, terms = cases.is_tropical[:, 7], _build_cliper_terms(cases)
    ridge = Ridge(RIDGE_PENALTY, fit_intercept=False).fit(
        terms[rows], np.array(cases.compute_future_offsets_km())[:, rows, 7].T
    )
    forecast = predict_cliper(cases, fit_cliper(cases))
    offsets = np.array(compute_offset_km(cases.lat, cases.lon, forecast.lat, forecast.lon))
    np.testing.assert_allclose(offsets[:, rows, 7].T, ridge.predict(terms[rows]), atol=1e-3)


def test_history_shorter_than_one_step_preserves_speed():
    prediction = predict_persistence(build_latest_case(make_straight_track([0, 2], east=0)))
    assert prediction.lat[0, 0] == pytest.approx(18 + 0.05 * 8)


def test_load_model_rejects_other_format_version(tmp_path):
    save_file({"weights": np.zeros(1)}, tmp_path / "all.safetensors", {"format_version": "0"})
    with pytest.raises(InputError, match="fit tracks"):
        load_model(tmp_path / "all.safetensors")
