"""The gauge file reader: zones, units, steps, sheets and errors."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from core.cli.data import build_output_table
from core.errors import InputError
from core.io.gauges.reader import GAUGE_TEMPLATE
from core.reporting.exports.tables import encode_csv
from tests.io.gauges.files import (
    AGENCY_TEXT,
    parse_gauge_content,
)
from tests.io.tracks.files import format_timestamps, get_report_text, make_workbook


def build_hourly_csv(header, *rows):
    return "\n".join(
        [f"time,{header}", *(f"2030-08-07 {9 + index}:00,{row}" for index, row in enumerate(rows))]
    )


def test_read_gauge_defaults_to_taiwan_time_and_reports_it():
    text = build_hourly_csv("雨量(mm),進流量(cms)", "2.5,80", "T,-9999")
    parse_result = parse_gauge_content(text)
    assert parse_result.step_h == 1
    assert format_timestamps(parse_result.table.index) == ["2030-08-07 01:00", "2030-08-07 02:00"]
    np.testing.assert_array_equal(parse_result.table[["rain_mm", "inflow_cms"]], [[2.5, 80], [0, np.nan]])
    assert "Time zone: UTC+08:00 (assumed" in get_report_text(parse_result)
    assert format_timestamps(parse_gauge_content(text, time_zone="UTC").table.index)[0] == "2030-08-07 09:00"


@pytest.mark.parametrize("time_suffix", ["", " 00:00", " 24:00"])
def test_read_gauge_starts_days_at_local_midnight_and_converts_volumes(time_suffix):
    header = "Date,Storage Capacity(10000m^3),Inflow(10000m^3),Outflow(萬立方公尺/日),"
    header += "Water Level(m),Useful Storage(10⁴ m³)"
    parse_result = parse_gauge_content(
        f"{header}\n2030/8/7{time_suffix},9,864,432,240.5,15000\n2030/8/8{time_suffix},9,--,-999.9,,"
    )
    assert (parse_result.step_h, format_timestamps(parse_result.table.index)[0]) == (24, "2030-08-06 16:00")
    expected = {"inflow_cms": 100, "release_cms": 50, "level_m": 240.5, "storage_m3": 1.5e8}
    assert parse_result.table.iloc[0].to_dict() == pytest.approx(expected)
    assert parse_result.table.iloc[1].isna().all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "cell", "options", "expected"),
    [
        ("inflow (cfs)", "1000", {}, 28.317),
        ("inflow_m3_s", "5", {}, 5),
        ("inflow (m³/h)", "7200", {}, 2),
        ("inflow", "864", {"flow_unit": "10⁴ m³/day"}, 100),
        ("rain (in)", "2", {}, 50.8),
        ("Rain in mm", "2", {}, 2),
        ("rain (0.1 mm)", "25", {}, 2.5),
        ("rain", "2 cm", {}, 20),
    ],
)
def test_read_gauge_converts_units(header, cell, options, expected):
    table = parse_gauge_content(build_hourly_csv(header, cell, cell), **options).table
    assert table.iloc[0, 0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("code", ["-1", "-99.9", "-999999", "9999", "999.9"])
def test_read_gauge_detects_missing_codes_before_unit_conversion(code):
    np.testing.assert_array_equal(
        parse_gauge_content(build_hourly_csv("rain (cm)", "1", code)).table["rain_mm"], [10, np.nan]
    )


def test_read_gauge_requires_value_column_option_and_ignores_missing_duplicate():
    with pytest.raises(InputError, match=r"--inflow-column.*'VALUE'"):
        parse_gauge_content(AGENCY_TEXT)
    parse_result = parse_gauge_content(AGENCY_TEXT, inflow="value")
    np.testing.assert_array_equal(parse_result.table["inflow_cms"], [np.nan, 120.5, 130])
    assert "row 7: repeats a time" in get_report_text(parse_result)


def test_read_gauge_weights_only_available_gauges():
    text = build_hourly_csv(
        "甲(mm),STATUS,乙(mm),蒸發量(mm),累積雨量,流量", "10,0,20,3,99,5", ",0,20,3,99,5", ",0,,3,99,5"
    )
    np.testing.assert_array_equal(parse_gauge_content(text).table["rain_mm"], [15, 20, np.nan])
    assert parse_gauge_content(text, rain=["乙", "甲"], rain_weights=[3, 1]).table["rain_mm"].iloc[0] == 17.5
    assert list(parse_gauge_content(text, rain="").table) == ["inflow_cms"]


def test_read_gauge_aggregates_ten_minute_rows_to_hours():
    times = pd.date_range("2030-08-07 08:10", periods=8, freq="10min")
    parse_result = parse_gauge_content(
        "time,rain,inflow\n" + "\n".join(f"{time},1,{10 * index}" for index, time in enumerate(times))
    )
    assert (parse_result.step_h, format_timestamps(parse_result.table.index)[0]) == (1, "2030-08-07 01:00")
    np.testing.assert_array_equal(parse_result.table[["rain_mm", "inflow_cms"]], [[6, 25], [np.nan, 65]])


def test_read_gauge_snaps_2359_to_midnight_in_six_hourly_rain():
    parse_result = parse_gauge_content("time,rain\n2030/8/7 12:00,1\n2030/8/7 18:00,2\n2030/8/7 23:59,3")
    assert (parse_result.step_h, format_timestamps(parse_result.table.index)[-1]) == (6, "2030-08-07 16:00")


def test_read_gauge_concatenates_yearly_sheets():
    sheets = {
        f"Y{year}": [["日期", "流量"], [dt.date(year, 8, 7), 1.234], [dt.date(year, 8, 8), 7]]
        for year in (2030, 2031)
    }
    assert parse_gauge_content(make_workbook(**sheets)).table["inflow_cms"].tolist() == [1.234, 7, 1.234, 7]


@pytest.mark.parametrize("text", [GAUGE_TEMPLATE, "date,rain\n2030-08-07,5\n2030-08-08,"])
def test_printed_gauge_table_round_trips(text):
    original = parse_gauge_content(text)
    reloaded = parse_gauge_content(encode_csv(build_output_table(original)))
    pd.testing.assert_frame_equal(reloaded.table, original.table)
    assert reloaded.step_h == original.step_h


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (
            build_hourly_csv("inflow A,inflow B", "1,2"),
            {},
            "--inflow-column to one of these: 'inflow A', 'inflow B'",
        ),
        (build_hourly_csv("inflow (ML/d)", "1"), {}, "unit of .* is unknown"),
        (build_hourly_csv("inflow", "1"), {"flow_unit": "buckets"}, "Unknown unit"),
        (build_hourly_csv("rain A,rain B", "1,2", "1,2"), {"rain_weights": [1]}, "Give 2 rain weights"),
        (build_hourly_csv("rain", "-999", "-999"), {}, "Every value is missing"),
        (
            build_hourly_csv("rain", "1", "2") + "\n" + build_hourly_csv("rain", "3", "4"),
            {},
            "several different readings.*--group-column",
        ),
        (
            "date,rain\n" + "\n".join(f"2030-0{month}-01,5" for month in range(1, 6)),
            {},
            "a month or more apart",
        ),
    ],
)
def test_read_gauge_errors_name_cause(text, options, message):
    with pytest.raises(InputError, match=message):
        parse_gauge_content(text, **options)


def test_data_gauge_command_accepts_reader_options(cli, tmp_path):
    (tmp_path / "g.csv").write_text(build_hourly_csv("a,b,c", "10,20,864", "0,0,0"))
    options = "--rain-column a --rain-column b --rain-weights 1 3 --inflow-column c --tz UTC --flow-unit"
    table = cli("data", "gauge", tmp_path / "g.csv", *options.split(), "1e4 m3/day")
    assert table.iloc[0].tolist() == ["2030-08-07T09:00:00Z", pytest.approx(100), 17.5]


@pytest.mark.slow
def test_real_records_load_and_match_published_soudelor_peak(records):
    peaks = {}
    for path in [
        *records.glob("shihmen/**/*.csv"),
        *records.glob("shihmen/*/*.txt"),
        *records.glob("feitsui/*"),
    ]:
        column_options = {path.name.split("-")[0]: "VALUE"} if path.suffix == ".txt" else {}
        parse_result = parse_gauge_content(path.read_bytes(), **column_options)
        assert parse_result.step_h == (24 if "daily" in path.name else 1)
        assert not [repair for repair in parse_result.report.repairs if repair.dropped]
        peaks[path.name] = parse_result.table.max().get("inflow_cms")
    assert round(peaks["inflow-2015.txt"]) == round(peaks["operations-2014-2021.csv"]) == 5634


@pytest.mark.slow
def test_real_workbook_matches_its_csv(records, samples):
    paths = records / "shihmen/daily-1982-2011.csv", samples / "shihmen-daily-gauges.xlsx"
    pd.testing.assert_frame_equal(*(parse_gauge_content(path.read_bytes()).table for path in paths))
