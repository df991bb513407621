"""Tests of routing, the release plan, its text and the `release` command."""

import tomllib

import msgspec
import numpy as np
import pandas as pd
import pytest

from core.arrays import HOUR
from core.paths import ASSETS
from core.reporting.charts.reservoir import build_plan_chart, build_storage_chart
from core.reporting.text import release as release_text
from core.reporting.text.messages import format_messages
from core.reservoir.limits import Limits
from core.reservoir.plan import build_plan
from core.reservoir.routing import Dam
from core.reservoir.storage import StorageCurve
from core.times import TAIWAN_DISPLAY_ZONE, UTC_DISPLAY_ZONE
from core.workspace.scenario import Scenario
from tests.charts import assert_table_matches_traces
from tests.reservoir.synthetic_floods import START_TIME, make_dam, make_flood_ensemble, make_planning_inputs


@pytest.fixture(scope="module")
def dam(shihmen):
    return make_dam(shihmen)


def test_bundled_limits_match_toml_file(shihmen):
    toml_limits = tomllib.loads((ASSETS / "reservoirs/shihmen.toml").read_text("utf-8"))["limits"]
    assert shihmen.limits.floor_m == 240, "fit again from assets/reservoirs/shihmen.toml"
    assert shihmen.limits == msgspec.convert(toml_limits, Limits)


def test_storage_curve_matches_published_points(shihmen):
    assert shihmen.curve.to_volume_m3([220, 230, 240, 245]) / 1e6 == pytest.approx(
        [49, 94, 157, 202], rel=0.015
    )


@pytest.mark.parametrize(("release_cms", "min_h", "max_h"), [(1000, 11, 13), (300, 37, 42)])
def test_drawdown_time_from_245_to_240_m_matches_paper(dam, release_cms, min_h, max_h):
    storage_m3 = dam.route(245, np.zeros((1, 60)), np.full(60, release_cms)).storage_m3[0]
    assert min_h <= np.argmax(dam.curve.to_level_m(storage_m3) <= 240 + 1e-9) + 1 <= max_h


def test_route_releases_nothing_from_empty_reservoir():
    dam = Dam(StorageCurve(np.array([0.0, 10]), np.array([0, 1e7])), Limits(10, 0, 0, 100, 100, ((0, 500),)))
    assert not dam.route(0, np.zeros((1, 9)), np.full(9, 400)).release_cms.any()


def test_soudelor_plan_attenuates_peak_and_refills(cli):
    table = cli("release", "Soudelor 2015", "--level-m", 244, "--rain-mm", 464)
    assert " ".join(table) == "time inflow_cms release_cms level_m storage_m3 excess_cms ceiling_cms"
    assert table["level_m"].between(240, 245).all()
    assert not table["excess_cms"].any()
    assert table["release_cms"].max() <= 0.75 * table["inflow_cms"].max()
    assert table["level_m"].iloc[-1] >= 244


def test_orders_are_rounded_and_match_hourly_table(cli):
    command = ("release", "Megi 2016", "--level-m", 243, "--at", "2016-09-26T06:00", "--release-now-cms", 200)
    hourly_table, orders = cli(*command), cli(*command, "--orders")
    assert pd.Timestamp(orders["time"][0]) == pd.Timestamp("2016-09-26T06:00Z")
    assert 2 < len(orders) <= 20
    assert not (orders["release_cms"] % 10).any()
    starts = pd.to_datetime(hourly_table["time"]) - pd.Timedelta(hours=1)
    order_indices = np.searchsorted(pd.to_datetime(orders["time"]), starts, side="right") - 1
    assert orders["release_cms"][order_indices].tolist() == hourly_table["release_cms"].tolist()


@pytest.mark.parametrize("floor_m", [232, 235, 240])
def test_soudelor_plan_avoids_spill_for_each_floor(soudelor, floor_m):
    assert Scenario(soudelor, rain_mm=464, level_m=244, floor_m=floor_m).release().is_spill_free


def test_full_reservoir_passes_small_inflow_without_spill():
    plan = Scenario("Haiyan 2013", level_m=245).release()
    assert plan.is_spill_free
    assert 0 < plan.outcome.release_cms.max() <= plan.planning_inputs.inflow_cms[0].max()
    assert plan.outcome.level_m.min() > 244.75
    assert "forced" not in release_text.format_release_advice(plan, UTC_DISPLAY_ZONE)


def test_soudelor_release_increases_smoothly_with_rain(soudelor):
    plans = [
        Scenario(soudelor, at="2015-08-06T00:00", level_m=243, rain_mm=mm).release()
        for mm in (278, 280, 325, 375)
    ]
    releases = np.array([plan.outcome.release_cms[[0, plan.outcome.release_cms.argmax()]] for plan in plans])
    assert (np.diff(releases, axis=0) >= 0).all()
    assert (releases[1] - releases[0]).max() <= 30
    for plan in plans:
        assert (np.diff(np.flatnonzero(plan.outcome.release_cms)) == 1).all(), "the gates close and reopen"


def test_plan_ramps_from_current_release(dam):
    flood = make_flood_ensemble(4000, 14, 6)
    assert build_plan(make_planning_inputs(dam, flood, 244, release_now_cms=0)).outcome.release_cms[0] == 600
    closing_plan = build_plan(make_planning_inputs(dam, np.full(24, 30), 242, release_now_cms=1500))
    assert closing_plan.orders()["release_cms"].tolist() == [900, 300, 0]


def test_notice_period_delays_only_closed_gates(dam):
    flood = make_flood_ensemble(3000, 20, 6)
    closed_plan = build_plan(make_planning_inputs(dam, flood, 244, release_now_cms=0, notice_h=3.5))
    assert np.flatnonzero(closed_plan.outcome.release_cms)[0] == 4
    assert "Warn people downstream by 1 Aug 00:00" in release_text.format_release_advice(
        closed_plan, UTC_DISPLAY_ZONE
    )
    open_plan = build_plan(make_planning_inputs(dam, flood, 244, release_now_cms=100, notice_h=4))
    assert open_plan.outcome.release_cms[0] > 0
    assert [message.code for message in open_plan.messages] == ["notice_unused"]


@pytest.mark.parametrize("end_m", [240.5, 242, 244.5])
def test_plan_reaches_requested_end_level(dam, end_m):
    plan = build_plan(make_planning_inputs(dam, make_flood_ensemble(3000, 30, 6), 243, end_level_m=end_m))
    assert plan.outcome.level_m[-1] == pytest.approx(end_m, abs=0.2)


def test_plan_warns_of_unreachable_end_level(dam):
    plan = build_plan(make_planning_inputs(dam, make_flood_ensemble(100, 30, 6), 241, end_level_m=245))
    assert "is not reached" in format_messages(plan.messages)[0]


def test_plan_reserves_flood_storage_until_peak(dam):
    outcome = build_plan(make_planning_inputs(dam, make_flood_ensemble(4000, 40, 6), 244)).outcome
    assert outcome.level_m[40] < 243
    assert outcome.level_m[-1] > 244.5


def test_plan_draws_down_surcharge_on_extrapolated_curve(dam):
    plan = build_plan(make_planning_inputs(dam, make_flood_ensemble(500, 30, 6), 245.95))
    assert plan.is_spill_free
    assert plan.percent_full == pytest.approx(104, abs=0.5)
    assert plan.outcome.level_m[12:].max() <= 245
    assert "extrapolated" in " ".join(format_messages(plan.messages))


def test_statutory_rise_limit_is_waived_to_prevent_spill(dam):
    # The inflow is constant, so the statutory limit alone would allow no increase of the release.
    plan = build_plan(make_planning_inputs(dam, np.full(24, 3000), 241, release_now_cms=0))
    assert plan.is_spill_free
    assert plan.outcome.release_cms.max() == 3000


def test_plan_reports_spill_when_inflow_exceeds_outlet_capacity(dam):
    plan = build_plan(make_planning_inputs(dam, np.full(20, 12400), 245))
    assert plan.outcome.excess_m3 == pytest.approx(1000 * 20 * 3600, rel=0.01)
    assert "72.00 million m³ is forced out" in release_text.format_release_advice(plan, UTC_DISPLAY_ZONE)


def test_plan_orders_as_schedule_reproduce_plan_risks(dam):
    plan = build_plan(make_planning_inputs(dam, make_flood_ensemble(1500, 30, 6), 244))
    schedule_outcome = plan.evaluate_schedule(
        tuple(zip(plan.orders()["time"].to_numpy(), plan.orders()["release_cms"], strict=True))
    )
    assert 0 < plan.outcome.overflow_risk < 1
    assert release_text.build_risk_table(plan, {"": schedule_outcome}).equals(
        release_text.build_risk_table(plan, {"": plan.outcome})
    )


def test_risks_match_analytic_values(dam):
    # From full, at a release of 800: one member drains, one spills a little, and one passes 1,000 m³/s.
    plan = build_plan(make_planning_inputs(dam, np.repeat([[800], [100], [900], [1200]], 12, axis=1), 245))
    outcome = plan.evaluate_schedule(((START_TIME, 800),))
    assert (outcome.shortage_risk, outcome.overflow_risk, outcome.unsafe_risk) == (0.25, 0.5, 0.25)


def test_resample_schedule_averages_partial_hours_from_current_release(dam):
    planning_inputs = make_planning_inputs(dam, np.zeros(6), 244, release_now_cms=100)
    mid_hour_time = START_TIME + np.timedelta64(210, "m")
    future_schedule = ((mid_hour_time, 50), (START_TIME + HOUR, 700))
    assert planning_inputs.resample_schedule(future_schedule).tolist() == [100, 700, 700, 375, 50, 50]
    past_schedule = ((START_TIME - 5 * HOUR, 10), (START_TIME - HOUR, 20))
    assert planning_inputs.resample_schedule(past_schedule).tolist() == [20] * 6


def test_schedule_warnings_report_overrun_curtailment_and_ramp(dam):
    plan = build_plan(make_planning_inputs(dam, np.zeros(24), 245, release_now_cms=0))
    assert plan.list_schedule_warnings(((START_TIME, 100),)) == ()
    warnings = plan.list_schedule_warnings(((START_TIME, 1000), (START_TIME + 30 * HOUR, 0)))
    hour_by_code = {message.code: (message.values["time"] - START_TIME) // HOUR for message in warnings}
    assert hour_by_code == {"schedule_past_end": 24, "schedule_cut": 12, "schedule_too_fast": 0}
    assert len(format_messages(warnings)) == 3


def test_current_order_text_table_and_triggers_are_formatted(dam):
    plan = build_plan(make_planning_inputs(dam, np.full(24, 420), 245))
    expected = "Release 420 m³/s from 1 Aug 08:00 Taiwan time; next decision at 11:00."
    assert release_text.format_current_order(plan, TAIWAN_DISPLAY_ZONE) == expected
    first_row = release_text.build_order_table(plan, TAIWAN_DISPLAY_ZONE).iloc[0]
    assert first_row.tolist() == ["1 Aug 08:00", "420", "420", "245.0", "100%"]
    assert "the inflow exceeds 530 m³/s" in release_text.format_replanning_triggers(plan, TAIWAN_DISPLAY_ZONE)


def test_apply_edits_marks_limit_changed_and_drops_source():
    limits = Limits(10, 0, 2, 100, 50, ((0, 500),), (), {"full_level_m": "Published."}, ("ramp_cms_per_h",))
    assert "Assumed, not published: the maximum ramp rate" in release_text.format_disclaimer(limits)
    edited = limits.apply_edits(full_level_m=9, ramp_cms_per_h=80, floor_m=2)
    assert (edited.changed, edited.sources) == (("full_level_m", "ramp_cms_per_h"), {})
    assert release_text.format_disclaimer(edited).endswith(
        "order. Your own values: the full level, the maximum ramp rate."
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"level_m": 245.9, "schedule": [("2015-08-06", 500)], "release_now_cms": 0, "ramp_cms_per_h": 10},
        {"level_m": 230, "method": "fcc-mean-3"},
    ],
)
def test_plan_and_storage_chart_tables_contain_every_series(soudelor, settings):
    scenario = Scenario(soudelor, rain_mm=464, **settings)
    assert_table_matches_traces(build_plan_chart(scenario, TAIWAN_DISPLAY_ZONE))
    assert_table_matches_traces(build_storage_chart(scenario))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--level-m", 251], "between 195 m and 250 m"),
        (["--level-m", "nan"], "--level-m: “Level now, m” must be between"),
        (["--level-m", 244, "--floor-m", 246], "The lowest level allowed"),
        (["--level-m", 244, "--end-level-m", 239], "The end level"),
        (["--level-m", 244, "--share", 80], "between 0 and 1"),
    ],
)
def test_release_command_rejects_invalid_options(cli_error, options, message):
    assert message in cli_error("release", "Soudelor 2015", *options)
