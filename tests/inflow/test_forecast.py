"""End-to-end tests of the inflow forecast and the `inflow` command."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core.arrays import DAY, HOUR
from core.inflow.calibration.model_fit import scale_to_daily_means
from core.inflow.forcing_track import build_forcing_track
from core.inflow.inputs import HydrologicInputs
from core.published.inflow_fcc.forecast import match_floods
from core.workspace.inflow_methods import forecast_inflow_by_method
from core.workspace.scenario import Scenario
from tests.storms import EDGE_CASE_TRACKS, make_direct_hit_track, make_straight_track

ISSUE_TIME = np.datetime64("2015-08-05T18:00:00")


@pytest.fixture
def forecaster(shihmen):
    def run_forecast(track, rain_mm=None, at=None, method="default", **inputs):
        return forecast_inflow_by_method(
            method,
            shihmen.model,
            build_forcing_track(track, shihmen.model.site, at),
            HydrologicInputs(rain_mm, **inputs),
        )

    return run_forecast


def compute_runoff_depth_mm(forecast, shihmen):
    base_cms = shihmen.model.select_fit(forecast.forcing_track.track).base_cms
    return (forecast.inflow_cms - base_cms).sum() / shihmen.model.site.cms_per_mm_h


def test_soudelor_forecast_matches_published_peak(cli):
    table = cli("inflow", "Soudelor 2015", "--rain-mm", 464)
    peak = table.loc[table["inflow_cms"].idxmax()]
    assert peak["low_cms"] < peak["inflow_cms"] == pytest.approx(5634, rel=0.35)
    assert abs(pd.Timestamp(peak["time"]) - pd.Timestamp("2015-08-07T23:00Z")) <= pd.Timedelta(hours=2)
    assert (pd.to_datetime(table["time"]).diff()[1:] == pd.Timedelta(hours=1)).all()
    assert len(table) >= 97


@pytest.mark.slow
@pytest.mark.parametrize("method", ["default", "fcc-best-1", "fcc-mean-2", "fcc-mean-3"])
@pytest.mark.parametrize("kind", EDGE_CASE_TRACKS)
def test_runoff_increases_with_and_never_exceeds_stated_total(forecaster, shihmen, kind, method):
    totals = [0, 50, 400, 2000]
    runoff = [
        compute_runoff_depth_mm(forecaster(EDGE_CASE_TRACKS[kind], total, method=method), shihmen)
        for total in totals
    ]
    assert runoff[0] == pytest.approx(0, abs=1e-3)
    assert (np.diff(runoff) >= 0).all()
    assert (np.array(runoff) <= np.array(totals) + 1e-3).all()
    assert runoff[2] > 100


def test_distant_storm_produces_only_base_flow(forecaster, shihmen):
    assert compute_runoff_depth_mm(
        forecaster(make_straight_track((15, 137), (38, 140))), shihmen
    ) == pytest.approx(0, abs=1e-3)


@pytest.mark.parametrize("method", ["default", "fcc-best-3"])
def test_forecast_ignores_data_after_issue_time(forecaster, soudelor, method):
    is_future = soudelor.time > ISSUE_TIME
    changed = replace(
        soudelor,
        lat=soudelor.lat - 7 * is_future,
        pressure_hpa=soudelor.pressure_hpa + 30 * is_future,
        gale_radius_km=soudelor.gale_radius_km + 300 * is_future,
    )
    future_readings = pd.DataFrame(
        {"inflow_cms": 5000.0, "rain_mm": 50.0}, ISSUE_TIME + HOUR * np.arange(1, 90)
    )
    first, second = (
        forecaster(soudelor, at=ISSUE_TIME, method=method),
        forecaster(changed, at=ISSUE_TIME, method=method, measured=future_readings),
    )
    assert first.table().equals(second.table())


def test_past_flood_is_held_out_of_fit_and_matches(shihmen, soudelor):
    model, renamed = shihmen.model, replace(soudelor, storm_id="mine", name="Mine")
    assert model.select_fit(renamed) is model.fits[2015 % 5]
    assert model.select_fit(make_direct_hit_track()) is model.fits[-1]
    matched_labels = {
        flood.record.track.label for cell in match_floods(model, renamed).floods_by_cell for flood in cell
    }
    assert "Soudelor 2015" not in matched_labels
    assert {"Herb 1996", "Nari 2001", "Aere 2004", "Krosa 2007"} <= matched_labels


@pytest.mark.parametrize("last_position", [(21.5, 127), (15, 146)])
def test_track_ending_before_taiwan_is_extended(forecaster, last_position):
    active_track = make_straight_track((last_position[0] - 3, last_position[1] + 10), last_position, 9)
    forecast = forecaster(active_track)
    assert forecast.forcing_track.is_extended
    assert forecast.forcing_track.approach.time > active_track.time[-1] + 12 * HOUR
    assert forecast.peak_range_cms[1] > 300


def test_missing_intensity_defaults_to_typhoon_with_warning(forecaster):
    unknown, typical = (
        forecaster(EDGE_CASE_TRACKS["no intensity"]),
        forecaster(make_direct_hit_track(pressure_hpa=np.full(21, 965))),
    )
    assert unknown.rain_total_mm == pytest.approx(typical.rain_total_mm, rel=0.03)
    assert [(message.code, message.values) for message in unknown.messages] == [
        ("assumed_pressure", {"pressure_hpa": 965}),
        ("typical_size", {}),
    ]


def test_unnamed_archive_storm_defaults_to_depression(forecaster, archive):
    unrated = [
        track
        for track in archive.tracks
        if not track.name and np.isnan([track.pressure_hpa, track.wind_ms]).all()
    ]
    message = forecaster(unrated[0]).messages[0]
    assert (message.code, message.values) == ("assumed_pressure", {"pressure_hpa": 1002})


def test_official_forecast_is_used_from_its_issue_time(forecaster):
    track = make_direct_hit_track(is_forecast=np.arange(21) > 6, radius70_km=np.full(21, 60))
    official, earlier = forecaster(track, at=track.time[6]), forecaster(track, at=track.time[5])
    assert official.forcing_track.basis == "official"
    assert official.inflow_cms.max() == pytest.approx(forecaster(make_direct_hit_track()).peak_cms, rel=0.15)
    assert earlier.forcing_track.basis == "own_forecast"


def test_forecast_warns_of_extrapolation_beyond_records(forecaster):
    assert forecaster(make_direct_hit_track(), 400).messages == ()
    assert forecaster(make_direct_hit_track(), 1500).messages[0].code == "rain_beyond_records"
    assert (
        forecaster(make_direct_hit_track(pressure_hpa=np.full(21, 880)), 400).messages[0].code
        == "deeper_than_records"
    )
    assert forecaster(EDGE_CASE_TRACKS["stationary"], 300).messages[0].code == "longer_than_records"
    assert forecaster(make_straight_track((18, 128), (19, 112))).messages[0].code == "outside_zone"


def test_rain_forecast_determines_peak_time(cli, tmp_path):
    hours = pd.date_range("2015-08-06 06:00", "2015-08-10", freq="6h")
    rain = pd.DataFrame({"time": hours, "rain_mm": 300 * (hours == "2015-08-09 06:00")})
    rain.to_csv(tmp_path / "rain.csv", index=False)
    table = cli("inflow", "Soudelor 2015", "--rain-forecast", tmp_path / "rain.csv").set_index("time")
    assert table.loc["2015-08-08T17:00:00Z":"2015-08-08T22:00:00Z", "rain_mm"].tolist() == [50] * 6
    assert "2015-08-08T22" < table["inflow_cms"].idxmax() < "2015-08-09T02"


def test_inflow_readings_correct_future_inflow(forecaster, soudelor):
    at = np.datetime64("2015-08-07T18:00:00")
    baseline = forecaster(soudelor, 464, at)
    readings = baseline.table().set_index("time").loc[:at, ["inflow_cms", "rain_mm"]]
    higher, lower = (forecaster(soudelor, 464, at, measured=readings * [factor, 1]) for factor in (2, 0.5))
    is_future = baseline.time > at
    assert higher.inflow_cms[is_future].sum() > 1.1 * lower.inflow_cms[is_future].sum()
    np.testing.assert_allclose(higher.inflow_cms[~is_future], 2 * readings["inflow_cms"])
    assert higher.rain_total_mm == pytest.approx(464)


def test_current_inflow_initialises_recession(forecaster, soudelor):
    table = forecaster(soudelor, 0, ISSUE_TIME, inflow_now_cms=400).table().set_index("time")["inflow_cms"]
    assert table[ISSUE_TIME] == 400
    assert 400 > table[ISSUE_TIME + HOUR] > table[ISSUE_TIME + DAY] > table.iloc[0]


@pytest.mark.slow
def test_what_if_responds_to_shift_speed_rain_and_size(forecaster, shihmen, soudelor):
    base = forecaster(soudelor, 464)
    same, south, slow, wet, small = (
        Scenario(soudelor, rain_mm=464, **change).what_if()
        for change in [
            {"north_km": 1e-6},
            {"north_km": -400},
            {"speed_factor": 0.5},
            {"rain_factor": 2},
            {"size_factor": 0.5},
        ]
    )
    np.testing.assert_allclose(same.inflow_cms, base.inflow_cms, rtol=1e-4)
    assert south.peak_cms < base.peak_cms / 2
    assert slow.count_hours_above(1000) > 1.5 * base.count_hours_above(1000)
    assert wet.rain_total_mm == pytest.approx(928)
    assert small.rain_total_mm < 0.7 * 464


def test_scale_to_daily_means_matches_means_smoothly():
    days = [
        (slice(start, start + 24), mean)
        for start, mean in zip(range(5, 125, 24), [30, 200, 2000, 500, 100], strict=True)
    ]
    initial_cms = 40 + 900 * np.exp(-((np.arange(145) - 68) ** 2) / 300)
    scaled_cms = scale_to_daily_means(initial_cms, days)
    assert [scaled_cms[day].mean() for day, _ in days] == pytest.approx([mean for _, mean in days])
    assert abs(np.diff(np.log(scaled_cms))).max() < 0.25


def test_reconstructed_aere_matches_published_peak(shihmen):
    (aere,) = [flood for flood in shihmen.model.floods if flood.record.track.label == "Aere 2004"]
    assert not aere.record.hourly
    assert aere.qp_cms == pytest.approx(8594, rel=0.15)


def test_forecast_is_independent_of_installed_records(records, cli, monkeypatch, tmp_path):
    with_records = cli("inflow", "Megi 2016", "--rain-mm", 400)
    monkeypatch.setenv("TYPHOONFLOW_DATA", str(tmp_path))
    assert cli("inflow", "Megi 2016", "--rain-mm", 400).equals(with_records)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--rain-mm", "-5"], "between 0 and"),
        (["--rain-mm", "nan"], "between 0 and"),
        (["--at", "2001-01-01"], "before the first fix"),
        (["--at", "soon"], "not a time"),
        (["--reservoir", "nowhere"], "No reservoir"),
        (["--measured", "missing.csv"], "missing.csv"),
    ],
)
def test_inflow_command_rejects_invalid_options(cli_error, options, message):
    assert message in cli_error("inflow", "Soudelor 2015", *options)
