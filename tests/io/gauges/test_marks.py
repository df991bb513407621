"""Quality flags, and rows that are marked as forecasts."""

import json

import numpy as np
import pytest

from core.cli.data import build_output_table
from core.errors import InputError
from core.io.gauges.reader import to_hourly_measurements
from core.reporting.exports.tables import encode_csv
from tests.io.gauges.files import (
    build_csv,
    format_hour,
    index_by_hour,
    parse_gauge_content,
    parse_hourly_rain,
)
from tests.io.tracks.files import get_report_text, make_workbook

LAST_ROW = {"inflow_cms": 3400, "level_m": 241.7, "rain_mm": 9}


def build_marked_csv(header, first_mark, last_mark):
    rows = [f"4,1000,241.1,{first_mark}", f"2,1250,241.2,{first_mark}", f"9,3400,241.7,{last_mark}"]
    return build_csv(f"rain_mm,inflow_cms,level_m,{header}", [1, 2, 3], rows)


def parse_last_measurements(content, **options):
    return to_hourly_measurements(parse_gauge_content(content, **options)).iloc[-1].dropna().to_dict()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "good", "bad", "rejected_columns"),
    [
        ("quality", "good", "bad", LAST_ROW),
        ("QC flag", 1, 4, LAST_ROW),
        ("qartod", 2, 9, LAST_ROW),
        ("flag", 0, 6, LAST_ROW),
        ("Data Quality", "ORIGINAL_RELIABLE", "ORIGINAL_UNRELIABLE", LAST_ROW),
        ("資料品質", "正常", "異常", LAST_ROW),
        ("status", "OK", "Invalid", LAST_ROW),
        ("備註", "", "儀器故障", LAST_ROW),
        ("inflow_qc", 1, 4, ["inflow_cms"]),
        ("inflow_cms_flag", "", "fail", ["inflow_cms"]),
        ("qc_level", "pass", "fail", ["level_m"]),
        ("水位品質", "良好", "無效", ["level_m"]),
        ("雨量檢核", "通過", "未通過", ["rain_mm"]),
        ("precipitation (quality)", "good", "bad", ["rain_mm"]),
        ("inflow_status,level_qc", "ok,1", "error,1", ["inflow_cms"]),
        ("temperature,temperature_qc", "20,1", "99,4", []),
        ("gate_status", "ok", "fault", []),
        ("status", 1, 4, []),
    ],
)
def test_values_marked_bad_are_moved_to_their_own_columns(header, good, bad, rejected_columns):
    expected = {name + "_marked_bad" * (name in rejected_columns): value for name, value in LAST_ROW.items()}
    assert parse_last_measurements(build_marked_csv(header, good, bad)) == expected


def test_report_names_rejected_reading_and_mark():
    text = build_marked_csv("inflow_qc", "good", "bad")
    assert [str(repair) for repair in parse_gauge_content(text).report.repairs] == [
        "row 4: marked 'bad' in 'inflow_qc', so these values of 2030-08-06 19:00 UTC are not used: "
        "'inflow_cms = 3400'."
    ]
    assert parse_last_measurements(text, quality="") == LAST_ROW
    assert parse_last_measurements(build_marked_csv("x", 1, 4), quality="x")["level_m_marked_bad"] == 241.7


@pytest.mark.parametrize(
    ("header", "good", "mark", "expected_text"),
    [
        ("quality", "good", "Z7", "meaning of 'Z7' in 'quality' is unknown"),
        ("quality", "", "*", "meaning of '*'"),
        ("flag", 0, 1, "meaning of '1'"),
        ("quality", 100, 4, "meaning of '100', '4'"),
        ("pump_flag", "ok", "bad", "meaning of 'bad'"),
        ("qc", 1, 3, "marked '3' in 'qc', which means doubtful"),
        ("品質", "正常", "可疑", "which means doubtful"),
    ],
)
def test_values_with_unknown_or_suspect_mark_are_used_and_reported(header, good, mark, expected_text):
    text = build_marked_csv(header, good, mark)
    assert parse_last_measurements(text) == LAST_ROW
    assert expected_text in get_report_text(parse_gauge_content(text))


def test_repeated_flag_header_applies_to_column_on_its_left():
    text = build_csv("inflow,flag,level,flag", [1, 2], ["80,1,240,1", "900,4,241,1"])
    assert parse_last_measurements(text) == {"inflow_cms_marked_bad": 900, "level_m": 241}


def test_gauge_marked_bad_is_excluded_from_mean():
    text = build_csv("甲(mm),乙(mm),乙_qc", [1, 2], ["4,6,1", "2,90,4"])
    assert parse_hourly_rain(text) == index_by_hour(5, 2)


def test_file_with_only_bad_values_names_cause():
    with pytest.raises(InputError, match="mark every value as bad"):
        parse_gauge_content(build_marked_csv("quality", "bad", "bad"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "measured", "forecast"),
    [
        ("kind", "measured", "predicted"),
        ("anything", "observed", "Forecast"),
        ("source", "gauge", "CWA forecast"),
        ("note", "", "fcst"),
        ("類別", "實測", "預報"),
        ("type", "O", "F"),
        ("is_forecast", "False", "True"),
        ("forecast", 0, 1),
        ("scenario", "observed", "forecast"),
        ("quality", "good", "forecast"),
    ],
)
def test_forecast_rows_are_rain_forecast_but_not_measurements(header, measured, forecast):
    text = build_marked_csv(header, measured, forecast)
    assert parse_last_measurements(text) == {"inflow_cms": 1250, "level_m": 241.2, "rain_mm": 2}
    assert "row 4: marked as a forecast" in get_report_text(parse_gauge_content(text))
    assert parse_hourly_rain(text) == index_by_hour(4, 2, 9)


@pytest.mark.parametrize("remark", ["higher than forecast", "not forecast", "高於預報"])
def test_remark_that_mentions_forecast_is_not_a_mark(remark):
    assert parse_last_measurements(build_marked_csv("note", "", remark)) == LAST_ROW


def test_marks_are_read_from_workbook_json_and_printed_table():
    rows = [["time", "inflow", "qc", "x"]] + [
        [format_hour(hour), *cells]
        for hour, cells in enumerate([(80, 1, "obs"), (900, 4, "obs"), (70, 1, "fcst")])
    ]
    records = json.dumps([dict(zip(rows[0], row, strict=True)) for row in rows[1:]])
    for content in (make_workbook(Sheet=rows), records):
        assert parse_last_measurements(content) == {"inflow_cms_marked_bad": 900}
    printed_csv = encode_csv(build_output_table(parse_gauge_content(records)))
    np.testing.assert_array_equal(to_hourly_measurements(parse_gauge_content(printed_csv)), [[80], [np.nan]])


def test_measurement_takes_priority_over_forecast_for_same_time():
    text = build_csv(
        "inflow,kind", [1, 2, 1, 2, 3], ["80,obs", "90,obs", "1,forecast", "2,forecast", "3,forecast"]
    )
    assert to_hourly_measurements(parse_gauge_content(text))["inflow_cms"].tolist() == [80, 90]


@pytest.mark.parametrize("time_marks", ["start", "end"])
def test_whole_forecast_period_is_excluded_from_measured_rain(time_marks):
    text = build_csv("rain,kind", [3, 6, 9], ["6,observed", "3,observed", "60,forecast"])
    rain = to_hourly_measurements(parse_gauge_content(text, time_marks=time_marks))["rain_mm"]
    assert rain.dropna().tolist() == [2] * 3 + [1] * 3


def test_file_of_only_forecast_rows_has_no_measurements():
    parse_result = parse_gauge_content(build_csv("rain,kind", [1, 2], ["4,forecast", "2,forecast"]))
    assert (parse_result.has_forecast_rain, parse_result.report.repairs) == (True, [])
    with pytest.raises(InputError, match="Every row is marked as a forecast"):
        to_hourly_measurements(parse_result)
