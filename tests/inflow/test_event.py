"""Tests of the rain event window, the extension of tracks and the ensemble's spread."""

from dataclasses import replace

import numpy as np
import pytest

from core.arrays import DAY, HOUR
from core.inflow.forecast import forecast_inflow
from core.reporting.text.inflow import format_forecast_basis, format_inflow_headline
from core.reporting.text.inflow_skill import format_forecast_skill
from core.times import UTC_DISPLAY_ZONE
from core.tracks.approach import is_live
from core.tracks.track import Bulletin
from core.workspace.inflow_methods import INFLOW_METHODS
from core.workspace.scenario import Scenario
from tests.storms import EDGE_CASE_TRACKS, get_message_codes, make_direct_hit_track


@pytest.mark.slow
@pytest.mark.parametrize(
    ("storm", "at", "rain_mm", "first_h", "last_h"),
    [("Trami 2013", "2013-08-20T18:00", 450, 6, 36), ("Nari 2001", "2001-09-17T00:00", 800, -12, 24)],
)
def test_rain_event_follows_the_current_pass(archive, storm, at, rain_mm, first_h, last_h):
    scenario = Scenario(archive.find(storm), at=at, rain_mm=rain_mm)
    forecast = scenario.inflow()
    assert first_h * HOUR <= forecast.peak_time - scenario.now <= last_h * HOUR
    assert forecast.inflow_cms[forecast.time > scenario.now].max() > 1000
    assert forecast.ensemble.rain_mm[0].sum() == pytest.approx(rain_mm)
    assert all(scenario.but(method=method).inflow().peak_cms > 300 for method in INFLOW_METHODS)


def test_standard_event_spans_96_hours(soudelor):
    forecast = Scenario(soudelor, rain_mm=464).inflow()
    wet_h = (forecast.time[forecast.ensemble.rain_mm[0] > 0] - forecast.forcing_track.approach.time) / HOUR
    assert (wet_h[0], wet_h[-1]) == (-47, 48)


def test_stationary_storm_extends_event_with_warning():
    forecast = Scenario(EDGE_CASE_TRACKS["stationary"], mode="replay", rain_mm=600).inflow()
    assert "long_event" in get_message_codes(forecast)
    assert (forecast.ensemble.rain_mm[0] > 1).sum() > 110
    assert forecast.ensemble.rain_mm[0].sum() == pytest.approx(600)


def test_forecast_times_extend_two_days_past_now(soudelor):
    scenario = Scenario(soudelor, at="2015-08-12T03:00")
    assert scenario.inflow().time[-1] == scenario.now + 2 * DAY


@pytest.mark.parametrize("name", ["Haiyan 2013", "Krathon 2024"])
@pytest.mark.parametrize("has_end_time", [True, False])
def test_forcing_track_does_not_extend_ended_storm(archive, name, has_end_time):
    track = archive.find(name)
    scenario = Scenario(track if has_end_time else replace(track, ended_at=None))
    assert scenario.is_replay
    assert len(scenario.forcing_track.track) == len(track)


def test_is_live_accepts_truncated_track_but_no_archived_track(archive, shihmen, soudelor):
    assert not any(is_live(track, shihmen.lat, shihmen.lon) for track in archive.tracks)
    assert is_live(soudelor.get_snapshot(np.datetime64("2015-08-06")), shihmen.lat, shihmen.lon)


def test_forecast_at_one_week_lead_reports_too_early(soudelor, shihmen):
    forecast = Scenario(soudelor, at="2015-08-01T00:00").inflow()
    low, high = np.percentile(forecast.ensemble.rain_total_mm[1:], [25, 75])
    assert low <= forecast.rain_total_mm <= high
    assert "too early to say" in format_inflow_headline(forecast, "Shihmen", UTC_DISPLAY_ZONE)
    assert "too early to say" in format_forecast_skill(forecast, shihmen.skill.get_metrics)


def make_bulletin_scenario(forecast_fix_count, lat_offsets=()):
    """Build a direct hit at 66 h lead, with one ensemble run for each of `lat_offsets`, in degrees north."""
    track = make_direct_hit_track()
    forecast_fixes = replace(
        track.take(slice(4, 4 + forecast_fix_count)), is_forecast=np.ones(forecast_fix_count, dtype=bool)
    )
    runs = [
        Bulletin(
            "CWA", track.time[3], replace(forecast_fixes, lat=forecast_fixes.lat + lat_offset), str(index)
        )
        for index, lat_offset in enumerate(lat_offsets)
    ]
    return Scenario(
        replace(track.take(slice(4)), bulletins=(Bulletin("CWA", track.time[3], forecast_fixes), *runs))
    )


def test_short_official_forecast_is_extended_and_horizon_reported():
    forecast = make_bulletin_scenario(4).inflow()
    assert forecast.forcing_track.lead_h > 36
    assert {"official_horizon", "official_continued"} <= get_message_codes(forecast)
    assert "the official forecast to 24 h" in format_forecast_basis(forecast, UTC_DISPLAY_ZONE)


def test_models_do_not_affect_official_track_and_are_labelled_when_alone():
    storm = make_bulletin_scenario(17, [-6, -6]).storm
    official, *runs = storm.bulletins
    model_runs = tuple(replace(run, agency="GEFS") for run in runs)
    assert not Scenario(replace(storm, bulletins=(official, *model_runs))).forcing_track.members
    forecast = Scenario(replace(storm, bulletins=model_runs)).inflow()
    assert "on a model forecast" in format_forecast_basis(forecast, UTC_DISPLAY_ZONE)


def test_agency_ensemble_determines_exceedance_probability():
    clustered, displaced = (
        make_bulletin_scenario(17, lat_offsets).inflow() for lat_offsets in ([0] * 30, [-6] * 24 + [0] * 6)
    )
    assert displaced.compute_exceedance_probability(1000) < clustered.compute_exceedance_probability(1000) / 2


def test_central_forecast_is_independent_of_seed_and_member_count(soudelor, shihmen):
    scenario = Scenario(soudelor, at="2015-08-06T06:00")
    small_ensemble = forecast_inflow(
        shihmen.model, scenario.forcing_track, scenario.hydrologic_inputs, member_count=7
    )
    for other in (scenario.but(seed=7).inflow(), small_ensemble):
        np.testing.assert_allclose(other.inflow_cms, scenario.inflow().inflow_cms, rtol=1e-9)


def test_negligible_track_shift_preserves_central_forecast(soudelor):
    scenario = Scenario(soudelor, at="2015-08-06T06:00")
    shifted = scenario.but(north_km=1e-6).what_if()
    np.testing.assert_allclose(shifted.inflow_cms, scenario.inflow().inflow_cms, rtol=1e-4)


def test_member_rain_stays_within_physical_limits(archive, shihmen):
    ensemble = Scenario(archive.find("Nepartak 2016"), at="2016-07-06T06:00").inflow().ensemble
    assert 700 < ensemble.rain_total_mm.max() < 1.5 * shihmen.model.max_rain_total_mm
    assert ensemble.rain_mm.max() <= 100


def test_missing_gale_radius_widens_rain_range(soudelor):
    with_size, without_size = (
        Scenario(track).inflow()
        for track in (soudelor, replace(soudelor, gale_radius_km=np.nan * soudelor.lat))
    )
    assert "typical_size" in get_message_codes(without_size) - get_message_codes(with_size)
    assert np.ptp(np.log(without_size.rain_range_mm)) > np.ptp(np.log(with_size.rain_range_mm))
