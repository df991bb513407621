"""A scenario's time, its use of inputs, and its reuse of cached results."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import pytest

import core as tf
from core.arrays import DAY, HOUR
from core.errors import InputError
from core.tracks.serialization import decode_track_json, encode_track_json
from core.tracks.track import Bulletin
from core.workspace.comparisons import build_comparison_scenario, list_successive_scenarios
from core.workspace.scenario import REUSABLE_RESULTS, Scenario
from core.workspace.settings import SETTINGS

LAST_FIX = np.datetime64("2015-08-07T18:00:00")
# A value other than that of `BASE_SETTINGS`, for every setting after the stage "track".
CHANGED_SETTINGS = {
    "threshold_cms": 900,
    "second_threshold_cms": 2000,
    "schedule": (("2016-09-27", 500),),
    "north_km": 50,
    "speed_factor": 1.5,
    "rain_factor": 2,
    "size_factor": 1.5,
    "full_level_m": 244,
    "floor_m": 240,
    "safe_release_cms": 900,
    "ramp_cms_per_h": 50,
    "outlet_capacity": ((200, 500), (250, 900)),
    "level_m": 240,
    "release_now_cms": 300,
    "end_level_m": 243,
    "notice_h": 6,
    "share": 0.6,
    "rain_mm": 500,
    "rain_high_mm": 600,
    "rain_basis": "mountain",
    "rain_blocks": (("2016-09-27", 90),),
    "inflow_now_cms": 400,
    "seed": 3,
    "method": "fcc-best-3",
    "replay_gauges": True,
    "reveal": True,
    "note": "Gates checked",
    "analog_count": 3,
    "analog_method": "paper",
    "analog_seasons": (1990, 2000),
    "analog_phase": "Neutral",
    "analog_by_strength": True,
}
BASE_SETTINGS = {"at": "2016-09-26T06:00", "rain_mm": 300, "level_m": 243}


@pytest.fixture(scope="module")
def live_storm(soudelor):
    return soudelor.get_snapshot(LAST_FIX)


def build_readings(last_time, hour_count=12, **columns):
    return pd.DataFrame(
        {"inflow_cms": np.linspace(500, 4305, hour_count), "rain_mm": 20.0} | columns,
        last_time - HOUR * np.arange(hour_count)[::-1],
    )


def count_readings_by_code(scenario):
    return {
        message.code: message.values.get("used", message.values.get("rows"))
        for message in scenario.list_inflow_messages()
        if message.code.startswith("readings")
    }


def test_readings_after_last_fix_set_now_and_level(live_storm):
    level_m = [*[np.nan] * 11, 243.25]
    scenario = tf.Scenario(
        live_storm, readings=build_readings(LAST_FIX + 4 * HOUR, level_m=level_m, release_cms=700)
    )
    assert (scenario.now, scenario.is_replay) == (LAST_FIX + 4 * HOUR, False)
    assert scenario.inflow().peak_cms >= 4305
    assert (scenario.operation.level_m, scenario.operation.release_now_cms) == (243.25, 700)
    assert scenario.release().table()["time"][0] == LAST_FIX + 5 * HOUR
    assert count_readings_by_code(scenario) == {"readings_used": 12}


@pytest.mark.parametrize("mode", ["forecast", "replay"])
@pytest.mark.parametrize(
    ("last_time", "expected"),
    [
        (LAST_FIX + 4 * HOUR, {"readings_used": 8, "readings_after_now": 4}),
        (LAST_FIX + 365 * DAY, {"readings_used": 0, "readings_after_now": 12}),
        (LAST_FIX - 60 * DAY, {"readings_used": 0, "readings_too_early": 12}),
    ],
)
def test_inflow_messages_account_for_every_reading_row(soudelor, mode, last_time, expected):
    scenario = tf.Scenario(soudelor, at=LAST_FIX, mode=mode, readings=build_readings(last_time))
    assert count_readings_by_code(scenario) == expected


def test_published_method_reports_measured_inflow_unused(soudelor):
    scenario = tf.Scenario(
        soudelor,
        at=LAST_FIX,
        method="fcc-best-3",
        readings=build_readings(LAST_FIX).drop(columns="rain_mm"),
        inflow_now_cms=9,
    )
    assert count_readings_by_code(scenario) == {"readings_used": 0, "readings_not_needed": 12}
    assert {"method_ignores_readings", "inflow_now_unused"} <= {
        message.code for message in scenario.list_inflow_messages()
    }


def test_scenario_rejects_text_in_readings(soudelor):
    with pytest.raises(InputError, match="only numbers"):
        tf.Scenario(soudelor, readings=build_readings(LAST_FIX, level_m="high"))


def test_replay_assigns_inflow_now_to_current_hour(soudelor):
    table = tf.Scenario(soudelor, at=LAST_FIX, mode="replay", inflow_now_cms=777).inflow().table()
    assert table.loc[table["kind"] == "measured", ["time", "inflow_cms"]].to_numpy().tolist() == [
        [pd.Timestamp(LAST_FIX), 777]
    ]


def test_scenario_rejects_expired_track_and_warns_of_stale_track(live_storm):
    with pytest.raises(InputError, match=r"365\.0 days after the last fix"):
        tf.Scenario(live_storm, at=LAST_FIX + 365 * DAY)
    assert "The track is 48 h old" in tf.notes_of(tf.Scenario(live_storm, at=LAST_FIX + 2 * DAY))[0]


@pytest.mark.slow
def test_forecast_hides_observed_outcome_until_revealed(soudelor, live_storm):
    forecast = tf.Scenario(soudelor, at=LAST_FIX, rain_mm="measured", level_m=244)
    assert forecast.observed_outcome is None
    assert forecast.hydrologic_inputs.rain_total_mm is None
    assert forecast.visible_track.time[-1] == LAST_FIX
    assert "5,634" not in tf.briefing(forecast).split("<body>")[1]
    assert list_successive_scenarios(forecast)[-1].now == LAST_FIX
    revealed = forecast.but(reveal=True)
    assert revealed.observed_outcome.record.peak_cms == 5634
    assert revealed.inflow().table().equals(forecast.but(storm=live_storm).inflow().table())


@pytest.mark.parametrize("mode", ["forecast", "replay"])
def test_comparison_scenario_preserves_mode_and_method(soudelor, archive, mode):
    other = build_comparison_scenario(
        tf.Scenario(soudelor, at="2015-08-06", mode=mode, method="fcc-mean-2"), archive.find("Megi 2016")
    )
    assert (other.is_replay, other.method) == (mode == "replay", "fcc-mean-2")
    assert (other.hydrologic_inputs.rain_total_mm is None) == (mode == "forecast")


def test_rain_blocks_overwrite_rain_forecast_hours(soudelor):
    hourly_rain = pd.DataFrame({"a": 1.0, "b": 2.0}, LAST_FIX + HOUR * np.arange(1, 9))
    rain = tf.Scenario(
        soudelor, rain_forecast=hourly_rain, rain_blocks=[(LAST_FIX + 6 * HOUR, 60)]
    ).hydrologic_inputs.rain_forecast
    assert rain["b"].tolist() == [2] * 6 + [10] * 6


def test_track_json_round_trips(soudelor):
    track = replace(soudelor, bulletins=(Bulletin("CWA", LAST_FIX, soudelor.take(slice(3)), "m1"),))
    decoded = decode_track_json(encode_track_json(track))
    assert decoded.fingerprint == track.fingerprint
    assert (decoded.ended_at, decoded.wind_period_min) == (track.ended_at, track.wind_period_min)


@pytest.fixture(scope="module")
def cached_scenario():
    scenario = Scenario("Megi 2016", **BASE_SETTINGS)
    scenario.release()
    scenario.forecast()
    return scenario


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, setting in SETTINGS.items() if setting.stage != "track"])
def test_but_gives_same_results_as_new_scenario(cached_scenario, name):
    change = {name: CHANGED_SETTINGS[name]}
    reused, fresh = cached_scenario.but(**change), Scenario("Megi 2016", **BASE_SETTINGS | change)
    for get_result in (Scenario.forecast, Scenario.inflow, Scenario.release):
        pd.testing.assert_frame_equal(get_result(reused).table(), get_result(fresh).table(), check_exact=True)


def test_but_reuses_inflow_for_new_level_but_not_for_new_time(cached_scenario):
    assert cached_scenario.but(level_m=240).inflow() is cached_scenario.inflow()
    assert cached_scenario.but(level_m=240, at="2016-09-26T07:00").inflow() is not cached_scenario.inflow()


@pytest.mark.parametrize("name", REUSABLE_RESULTS)
def test_reusable_result_is_cached_property_that_but_copies(cached_scenario, name):
    assert isinstance(vars(Scenario)[name], cached_property)
    assert vars(cached_scenario.but(note="Gates checked"))[name] is vars(cached_scenario)[name]
