"""Tests of the inflow charts and text."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from core.inflow.forecast import forecast_inflow
from core.reporting.charts.hydrograph import build_inflow_chart
from core.reporting.text.inflow import explain_inflow_metrics, format_inflow_headline, format_inflow_metrics
from core.reporting.text.inflow_skill import format_case_skill, format_forecast_skill
from core.reservoir.gauge_records import load_measured_floods
from core.reservoir.skill import CASE_LABELS
from core.times import TAIWAN_DISPLAY_ZONE
from core.workspace.scenario import Scenario
from pages.sections.inflow.rain_map import build_rain_map_chart
from pages.sections.skill.inflow import format_inflow_score_table
from pages.sections.skill.inflow_charts import (
    build_hindcast_chart,
    build_reliability_chart,
    build_rolling_error_chart,
)
from tests.charts import assert_table_matches_traces
from tests.storms import EDGE_CASE_TRACKS


@pytest.mark.parametrize("storm", ["Megi 2016", "Herb 1996"])
def test_inflow_chart_table_contains_every_series(archive, storm):
    track = archive.find(storm)
    scenario = Scenario(
        track, at=track.time[-14], reveal=True, replay_gauges=True, inflow_now_cms=90, rain_factor=1.5
    )
    chart = build_inflow_chart(scenario, TAIWAN_DISPLAY_ZONE, ["fcc-best-1"])
    assert_table_matches_traces(chart)
    assert {"What if", "Measured, and used", "10-90% band"} < set(chart.table["series"])


@pytest.mark.slow
def test_rain_map_and_skill_chart_tables_contain_every_series(shihmen):
    for chart in (
        build_rain_map_chart(shihmen, Scenario(EDGE_CASE_TRACKS["markup"]).forcing_track),
        build_hindcast_chart(shihmen, "replay", ["default", "fcc-mean-3"], load_measured_floods(shihmen)),
        build_rolling_error_chart(shihmen),
        build_reliability_chart(shihmen),
    ):
        assert_table_matches_traces(chart)


@pytest.mark.slow
def test_each_skill_case_has_distinct_summary_and_table(shihmen):
    skill = shihmen.skill
    assert skill.cases == list(CASE_LABELS)
    assert len({format_case_skill(skill.get_metrics, case) for case in CASE_LABELS}) == len(CASE_LABELS)
    assert all(format_inflow_score_table(skill, case).shape[1] > 2 for case in CASE_LABELS)
    assert "worth using" in format_case_skill(skill.get_metrics, "issued-24h")
    assert "no better than a constant flow" in format_case_skill(skill.get_metrics, "forecast-48h")


@pytest.mark.parametrize(
    ("settings", "expected_text"),
    [
        ({"at": "2015-08-06T00:00"}, "our own track forecast, 48 h before"),
        ({"at": "2015-08-07T00:00", "rain_mm": 400}, "24 h before, and the true rain total"),
        ({"rain_mm": 400}, "Best track and the measured rain total"),
        ({}, "Best track alone"),
    ],
)
def test_skill_text_cites_matching_case(soudelor, shihmen, settings, expected_text):
    assert expected_text in format_forecast_skill(
        Scenario(soudelor, **settings).inflow(), shihmen.skill.get_metrics
    )


def test_apparently_inconsistent_statistics_are_explained(soudelor):
    peak_text, duration_text = explain_inflow_metrics(
        Scenario(soudelor, at="2015-08-05T12:00").inflow(), [3000]
    )
    assert "peak at different hours" in peak_text
    assert "stays below 3,000" in duration_text


def build_flood_scenario(soudelor, now, **settings):
    """Return a scenario with readings up to `now` of a flood of 3,060 m³/s at 00:00 UTC on 8 August."""
    times = pd.date_range("2015-08-06", now, freq="h")
    from_peak_h = (times - pd.Timestamp("2015-08-08")) / pd.Timedelta(hours=1)
    readings = pd.DataFrame({"inflow_cms": 60 + 3000 * np.exp(-((from_peak_h / 6) ** 2))}, times)
    return Scenario(soudelor, at=now, readings=readings, **settings)


@pytest.mark.parametrize(("mode", "period"), [("forecast", "from now on"), ("replay", "after 10 Aug 06:00")])
def test_peak_that_has_passed_is_excluded_from_probability_and_duration(soudelor, mode, period):
    forecast = build_flood_scenario(soudelor, "2015-08-09T22:00", mode=mode).inflow()
    assert forecast.has_peak_passed
    assert forecast.compute_exceedance_probability(1000) == 0
    metrics = format_inflow_metrics(forecast, [1000], TAIWAN_DISPLAY_ZONE)
    assert metrics[f"Above 1,000 m³/s {period}"] == ("0 h", "exceedance probability: under 1%")
    assert metrics["Peak inflow so far"][0] == "3,060 m³/s"
    assert metrics[f"Highest inflow {period}"][0] == f"{forecast.future_peak_cms:.0f} m³/s"
    assert forecast.future_peak_cms < 200
    assert f"highest predicted inflow {period} is" in format_inflow_headline(
        forecast, "Shihmen", TAIWAN_DISPLAY_ZONE
    )
    # The hydrograph exceeds 1,000 m³/s within 6.5 h of its peak.
    (explanation,) = explain_inflow_metrics(forecast, [1000])
    assert "already been above 1,000 m³/s for 13 h" in explanation


def test_recession_above_the_threshold_counts_only_its_remaining_hours(soudelor):
    forecast = build_flood_scenario(soudelor, "2015-08-08T03:00").inflow()
    assert forecast.compute_exceedance_probability(1000) > 0.9
    assert forecast.count_past_hours_above(1000) == 10
    assert forecast.count_hours_above(1000) == (forecast.inflow_cms > 1000).sum() - 10 > 0


@pytest.mark.parametrize("method", ["default", "fcc-mean-3"])
def test_replay_of_a_whole_storm_covers_its_flood(soudelor, method):
    forecast = Scenario(soudelor, rain_mm=464, method=method).inflow()
    assert not forecast.has_peak_passed
    assert forecast.compute_exceedance_probability(1000) == 1
    assert forecast.count_hours_above(1000) == (forecast.inflow_cms > 1000).sum()
    assert "Peak inflow" in format_inflow_metrics(forecast, [1000], TAIWAN_DISPLAY_ZONE)


def test_estimated_inflow_is_not_called_measured(soudelor, shihmen):
    scenario = build_flood_scenario(soudelor, "2015-08-08T03:00", inflow_now_cms=2400)
    peak_time = np.datetime64("2015-08-08T00:00:00")
    inputs = replace(scenario.hydrologic_inputs, estimated_inflow_times=(peak_time, scenario.now))
    forecast = forecast_inflow(shihmen.model, scenario.forcing_track, inputs, member_count=1)
    kinds = forecast.table().set_index("time")["kind"][peak_time:]
    assert kinds.iloc[:5].tolist() == ["estimated", "measured", "measured", "measured", "predicted"]
    assert "is estimated to have brought" in format_inflow_headline(forecast, "Shihmen", TAIWAN_DISPLAY_ZONE)
