"""Running totals that reset, dip or spike, and hourly amounts that resemble them."""

import json
import zipfile

import numpy as np
import pytest

from core.io.gauges.reader import to_hourly_measurements
from tests.io.gauges.files import build_csv, capture_ambiguity_error, parse_gauge_content
from tests.io.gauges.test_agencies import build_wra_records
from tests.io.tracks.files import get_report_text

NAN = np.nan


def parse_amounts(header, values, first_hour=10, **options):
    text = build_csv(header, range(first_hour, first_hour + len(values)), values)
    return parse_gauge_content(text, **options).table["rain_mm"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("totals", "expected_mm"),
    [
        pytest.param([70, 100, 130, 40, 140, 150], [30, 30, 5, 5, 10], id="dip"),
        pytest.param([10, 20, 30, 0, 0, 0, 0, 35], [10, 10, 1, 1, 1, 1, 1], id="long dropout"),
        pytest.param([130, 70, 72, 139, 140], [3, 3, 3, 1], id="shallow dip after first row"),
        pytest.param([10, 12, 90, 14, 16], [2, 1, 1, 2], id="spike"),
        pytest.param([8, 10, 12, 90, 91, 15, 16], [2, 2, 1, 1, 1, 1], id="two-row spike"),
        pytest.param([10, 10.1, 10, 10.1, 10, 11], [0.1, 0, 0, 0, 0.9], id="rounding"),
        pytest.param([10, 25, 45, 5, 15], [15, 20, 5, 10], id="reset"),
        pytest.param([70, 100, 130, 40], [30, 30, NAN], id="drop in last row"),
        pytest.param([40, 70, 100, 130, 80], [30, 30, 30, NAN], id="shallow dip in last row"),
        pytest.param([120, 125, 130, 40, 42], [5, 5, NAN, 2], id="drop too small for a reset"),
    ],
)
def test_counter_fault_adds_no_rain(totals, expected_mm):
    np.testing.assert_allclose(parse_amounts("cum_rain", totals, rain_kind="counter"), [NAN, *expected_mm])


def test_heavy_hour_long_after_midnight_reset_is_not_the_end_of_a_dip():
    rain = parse_amounts("累積雨量", [10, 20, 25, 0, 1, 2, 3, 4, 30], first_hour=22, rain_kind="counter")
    np.testing.assert_allclose(rain, [NAN, 10, 5, 0, 1, 1, 1, 1, 26])


def test_total_that_climbs_past_its_earlier_value_has_reset():
    rain = parse_amounts("cum_rain", [6, 14, 3, 4, 7, 11, 20], rain_kind="counter")
    np.testing.assert_allclose(rain, [NAN, 8, 3, 1, 3, 4, 9])


def test_discarded_total_is_reported():
    parse_result = parse_gauge_content(build_csv("cum_rain", range(1, 7), [0, 30, 60, 20, 70, 80]))
    assert "row 5: the running total dips or spikes, as to 20.0 mm" in get_report_text(parse_result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("totals", "first_time", "expected_mm"),
    [
        ([6, 10, 0, 31, 36, 26], "08:00", [4, 4, 4, 4, 4]),
        ([10, 25, 45, 0, 0, 0, 0], "12:00", [15, 20, 0, 0, 0, 0]),
        ([10, 25, 45, 20, 22], "12:00", [15, 20, NAN, 2]),
        ([0, 0, 50, 0, 0], "12:00", [0, 0, 0, 0]),
        ([8, 10, 10, 2, 30], "22:00", [2, 0, 2, 28]),
        ([50, 60, 70, 90, 4, 6], "22:00", [10, 10, 20, NAN, 2]),
    ],
)
def test_wra_total_with_fault_gives_no_false_hour(totals, first_time, expected_mm):
    records = build_wra_records(*totals, first_time=f"2030-08-07 {first_time}")
    rain = to_hourly_measurements(parse_gauge_content(json.dumps(records)))["rain_mm"]
    np.testing.assert_allclose(rain, [NAN, *expected_mm])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_one_fault_in_daily_total_barely_changes_its_sum(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.gamma(4, 2, (3, 24)).round(1)
    totals = amounts.cumsum(axis=1).round(1)
    totals[rng.integers(3), rng.integers(4, 21)] *= rng.choice([0, 0.3, 0.7, 1.5, 4])
    rain = parse_amounts("累積雨量", totals.ravel(), first_hour=rng.choice([1, 9, 10]))
    assert rain.sum() == pytest.approx(amounts.sum())
    assert rain.max() <= 2 * amounts.max()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("date", "expected_mm"), [("06-10", 39), ("06-11", 23), ("06-26", 51), ("06-27", 74), ("08-17", 23)]
)
def test_real_wra_replies_give_shihmen_rain_without_false_hour(samples, date, expected_mm):
    with zipfile.ZipFile(samples / "wra-replies-2026.zip") as replies:
        rain = to_hourly_measurements(parse_gauge_content(replies.read(f"wra-2026-{date}.json")))["rain_mm"]
    assert rain.sum() == pytest.approx(expected_mm, abs=0.5)
    assert rain.max() < 12


def test_rising_hourly_rain_is_read_as_amounts_and_reported():
    amounts = [0.5, 1, 3, 6, 9, 14, 22, 31]
    parse_result = parse_gauge_content(build_csv("rain_mm", range(8), amounts))
    assert parse_result.table["rain_mm"].tolist() == amounts
    assert "If it is a running total, set --rain-kind" in get_report_text(parse_result)


@pytest.mark.parametrize(
    ("header", "values"),
    [
        pytest.param("rain_mm", range(1, 17), id="long rise"),
        pytest.param("rain_mm", [10, 25, 45, 70], id="high rise"),
        pytest.param("rain_mm", [1, 4, 9, 12, 12, 12], id="plateau"),
        pytest.param("rain_mm", [0, 10, 25, 45, 70, 100, 130, 40, 140, 150, 155], id="dip"),
        pytest.param("rain_total", [1, 3, 6, 9], id="header"),
    ],
)
def test_unlabelled_counter_is_asked_about(header, values):
    assert (
        capture_ambiguity_error(build_csv(header, range(10, 10 + len(values)), values)).field == "rain_kind"
    )


@pytest.mark.slow
def test_real_gaemi_rain_is_read_unchanged_in_every_six_hour_window(records):
    record = parse_gauge_content((records / "shihmen-2023-2024/rain-2024.txt").read_bytes(), rain="VALUE")
    amounts = record.table.loc["2024-07-23":"2024-07-25", "rain_mm"].to_numpy()
    for window in np.lib.stride_tricks.sliding_window_view(amounts, 6):
        np.testing.assert_array_equal(parse_amounts("rain_mm", window), window)
