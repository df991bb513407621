"""Tests of stated rain totals, rain forecasts and gauge readings as forecast inputs."""

import numpy as np
import pandas as pd
import pytest

from core.arrays import DAY, HOUR
from core.inflow.parameters import MOUNTAIN_GAUGE_RATIO
from core.reporting.text.inflow import format_rain_summary
from core.workspace.scenario import Scenario
from tests.storms import get_message_codes


@pytest.fixture
def two_day_scenario(soudelor):
    return Scenario(soudelor, at="2015-08-06T00:00")


def make_hourly_table(start, values, **extra_columns):
    return pd.DataFrame(
        {"rain_mm": values, **extra_columns}, pd.date_range(start, periods=len(values), freq="h", unit="s")
    )


def make_hyetograph(total_mm, hour_count):
    return total_mm * np.hanning(hour_count + 2)[1:-1] / np.hanning(hour_count + 2).sum()


def test_low_and_high_totals_set_rain_percentiles(two_day_scenario):
    forecast = two_day_scenario.but(rain_mm=300, rain_high_mm=500).inflow()
    assert forecast.rain_total_mm == pytest.approx(400)
    assert forecast.rain_range_mm == pytest.approx([300, 500], abs=5)


def test_mountain_total_is_converted_with_uncertainty(soudelor):
    forecast = Scenario(soudelor, rain_mm=600, rain_basis="mountain").inflow()
    assert forecast.rain_total_mm == pytest.approx(600 * MOUNTAIN_GAUGE_RATIO)
    assert np.ptp(forecast.rain_range_mm) > 100
    assert forecast.ensemble.rain_total_mm.max() <= 600 + 1e-6


def test_total_remainder_fills_hours_after_rain_forecast(two_day_scenario):
    forecast = two_day_scenario.but(
        rain_mm=500, rain_forecast=make_hourly_table("2015-08-06T01", np.full(36, 2.0))
    ).inflow()
    rain = forecast.table().set_index("time")["rain_mm"]
    assert (rain["2015-08-06T01":"2015-08-07T12"] == 2).all()
    assert forecast.ensemble.rain_mm[0].sum() == pytest.approx(500)
    assert "rain_forecast_runs_out" in get_message_codes(forecast)


def test_total_remainder_is_capped_after_long_rain_forecast(two_day_scenario):
    forecast = two_day_scenario.but(
        rain_mm=700, rain_forecast=make_hourly_table("2015-08-06T01", make_hyetograph(465, 95))
    ).inflow()
    assert forecast.ensemble.rain_mm[0].max() < 11
    assert "total_out_of_reach" in get_message_codes(forecast)


def test_late_rain_forecast_is_fully_routed_and_totalled(two_day_scenario):
    scenario = two_day_scenario.but(
        rain_forecast=make_hourly_table("2015-08-06T01", [*np.zeros(70), *make_hyetograph(302, 70)])
    )
    forecast, wetter = scenario.inflow(), scenario.but(rain_factor=1.2).what_if()
    assert "302 mm from the rain forecast" in format_rain_summary(forecast)
    assert (
        forecast.rain_total_mm
        == pytest.approx(forecast.ensemble.rain_mm[0].sum())
        == pytest.approx(302, abs=3)
    )
    assert wetter.rain_total_mm == pytest.approx(1.2 * forecast.rain_total_mm)
    assert wetter.volume_m3 > forecast.volume_m3


def test_rain_forecast_members_determine_rain_range(two_day_scenario):
    identical, divergent = (
        two_day_scenario.but(
            rain_forecast=make_hourly_table(
                "2015-08-06T01", make_hyetograph(low, 96), other=make_hyetograph(800 - low, 96)
            )
        ).inflow()
        for low in (400, 100)
    )
    assert divergent.rain_total_mm == pytest.approx(identical.rain_total_mm)
    assert np.ptp(divergent.rain_range_mm) > 2 * np.ptp(identical.rain_range_mm)


def test_unused_and_expired_rain_forecast_hours_are_reported(two_day_scenario):
    rain = pd.concat(
        [make_hourly_table("2015-07-01T01", np.ones(5)), make_hourly_table("2015-08-05T13", np.ones(12))]
    )
    values_by_code = {
        message.code: message.values
        for message in two_day_scenario.but(rain_forecast=rain, readings=rain[5:9]).inflow().messages
    }
    assert (
        values_by_code["rain_forecast_too_far"]["hours"],
        values_by_code["rain_forecast_replaced"]["hours"],
    ) == (5, 4)
    assert "rain_forecast_over" in values_by_code


def test_unreached_total_does_not_create_second_peak(soudelor):
    readings = make_hourly_table(
        "2015-08-06T00", [*make_hyetograph(464, 72), *np.zeros(21)], inflow_cms=230.0
    )
    scenario = Scenario(soudelor, at="2015-08-09T20:00", rain_mm=600, readings=readings)
    forecast = scenario.inflow()
    assert forecast.inflow_cms[forecast.time > scenario.now].max() < 260
    assert "total_out_of_reach" in get_message_codes(forecast)


def test_rain_continues_after_readings_exceed_total(soudelor):
    scenario = Scenario(
        soudelor,
        at="2015-08-07T20:00",
        rain_mm=100,
        readings=make_hourly_table("2015-08-07T09", np.full(12, 20.0)),
    )
    forecast = scenario.inflow()
    assert forecast.ensemble.rain_mm[0, forecast.time > scenario.now].sum() > 30
    assert "total_already_passed" in get_message_codes(forecast)


def test_rain_readings_correct_future_rain(soudelor):
    def compute_future_rain_mm(rate):
        scenario = Scenario(
            soudelor, at="2015-08-07T18:00", readings=make_hourly_table("2015-08-07T07", np.full(12, rate))
        )
        return scenario.inflow().ensemble.rain_mm[0, scenario.inflow().time > scenario.now].sum()

    assert compute_future_rain_mm(25.0) > 1.4 * compute_future_rain_mm(3.0)


def test_inflow_reading_narrows_band_at_1h_but_not_at_48h(two_day_scenario):
    def compute_band_widths(scenario):
        low, high = scenario.inflow().band_cms
        return (high - low)[np.isin(scenario.inflow().time, [scenario.now + HOUR, scenario.now + 2 * DAY])]

    ratio_1h, ratio_48h = compute_band_widths(two_day_scenario.but(inflow_now_cms=30)) / compute_band_widths(
        two_day_scenario
    )
    assert ratio_1h < 0.5
    assert ratio_48h > 0.8


def test_high_antecedent_flow_raises_peak(two_day_scenario):
    dry, wet = (two_day_scenario.but(rain_mm=300, inflow_now_cms=flow).inflow() for flow in (10, 120))
    assert wet.peak_cms > 1.15 * dry.peak_cms
