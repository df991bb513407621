"""Synthetic values in the formats of Open-Meteo, WRA and CODiS."""

import json

import numpy as np
import pandas as pd
import pytest

from core.errors import InputError
from core.io.gauges.reader import to_hourly_measurements, to_hourly_rain
from core.io.tables.options import AmbiguousInputError
from tests.io.gauges.files import (
    AGENCY_TEXT,
    parse_gauge_content,
)

LOCATION_PREAMBLE = (
    "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n24.6,121.3,900.0,{}\n\n"
)
MEMBERS = {
    "precipitation": [1, 2, 3, 4],
    "precipitation_member01": [0, 0, 9, None],
    "precipitation_member02": [None] * 4,
}
HOURS = [f"2030-08-07T{hour:02}:00" for hour in range(9, 13)]


def build_open_meteo_response(utc_offset_s=0, section="hourly", unit="mm", **columns):
    units = dict.fromkeys(columns, unit) | {"time": "iso8601"}
    return {"utc_offset_seconds": utc_offset_s, f"{section}_units": units, section: {"time": HOURS} | columns}


def build_wra_records(*totals, first_time="2030-08-07 22:00", reservoir="10201"):
    return [
        {
            "accumulaterainfallincatchment": str(total),
            "effectivewaterstoragecapacity": "15000.5",
            "inflowdischarge": str(100 + index),
            "observationtime": time.isoformat(),
            "predeterminedoutflowtime": "",
            "reservoiridentifier": reservoir,
            "spillwayoutflow": "1.0",
            "totaloutflow": "50.0",
            "waterlevel": "240.5" if reservoir == "10201" else "160",
        }
        for index, (time, total) in enumerate(
            zip(pd.date_range(first_time, periods=len(totals), freq="h"), totals, strict=True)
        )
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("offset", "expected_start"), [(0, "09:00"), (28800, "01:00"), (-14400, "13:00")])
def test_open_meteo_json_preserves_zone_and_members(offset, expected_start):
    response = build_open_meteo_response(
        offset, **MEMBERS, rain=[7] * 4, rain_member01=[7] * 4, temperature_2m=[20] * 4
    )
    rain = to_hourly_rain(parse_gauge_content(json.dumps(response)))
    assert rain.index[0] == pd.Timestamp(f"2030-08-07 {expected_start}")
    np.testing.assert_array_equal(rain.T, [[1, 2, 3, 4], [0, 0, 9, np.nan]])


@pytest.mark.parametrize(
    ("zone", "expected_start"), [("0,GMT,GMT", "09:00"), ("32400,Asia/Tokyo,JST", "00:00")]
)
def test_open_meteo_csv_uses_hourly_section(zone, expected_start):
    hourly_section = "time,precipitation (inch),rain (inch),showers (inch)\n" + "".join(
        f"{time},1,0.75,0.25\n" for time in HOURS
    )
    daily_section = (
        "time,precipitation_sum (inch),rain_sum (inch),precipitation_hours (h)\n2030-08-07,4,3,4\n"
    )
    current_section = f"time,precipitation (inch)\n{HOURS[0]},0.1\n"
    sections = "\n".join([current_section, hourly_section, daily_section])
    parse_result = parse_gauge_content(LOCATION_PREAMBLE.format(zone) + sections)
    rain = to_hourly_rain(parse_result)
    assert rain.index[0] == pd.Timestamp(f"2030-08-07 {expected_start}")
    assert rain["rain_mm"].tolist() == [25.4] * 4
    assert not parse_result.report.repairs


def test_open_meteo_daily_rain_uses_local_days_and_averages_locations():
    locations = [
        build_open_meteo_response(
            28800, "daily", time=["2030-08-07", "2030-08-08"], precipitation_sum=[mm, 0]
        )
        for mm in (24, 72)
    ]
    rain = to_hourly_rain(parse_gauge_content(json.dumps(locations)))["rain_mm"]
    assert (rain.index[0], rain.tolist()) == (pd.Timestamp("2030-08-06 17:00"), [2] * 24 + [0] * 24)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (build_open_meteo_response(temperature_2m=[20] * 4), "has no rain"),
        (build_open_meteo_response(precipitation=[1]), "JSON is damaged"),
        ({"error": True, "reason": "Too many requests"}, "Too many requests"),
        ([], "no readings"),
    ],
)
def test_json_without_readings_raises_specific_error(response, message):
    with pytest.raises(InputError, match=message):
        parse_gauge_content(json.dumps(response))


def test_wra_station_defaults_to_shihmen():
    response = json.dumps(
        (build_wra_records(50, 60, 75, 5, 12) + build_wra_records(0, 0, 0, reservoir="10205"))[::-1]
    )
    parse_result = parse_gauge_content(response)
    hourly_table = to_hourly_measurements(parse_result)
    assert "Station: Shihmen 10201, of 2 in the file" in parse_result.report.format_lines()
    assert hourly_table.index[-1] == pd.Timestamp("2030-08-07 18:00")
    expected = {
        "inflow_cms": 104,
        "rain_mm": 7,
        "release_cms": 50,
        "level_m": 240.5,
        "storage_m3": 150_005_000,
    }
    assert hourly_table.iloc[-1].to_dict() == expected
    for options in ({"station": "10205"}, {"station": "翡翠"}, {"reservoir": "Feitsui"}):
        assert parse_gauge_content(response, **options).table["level_m"].tolist() == [160] * 3
    with pytest.raises(AmbiguousInputError) as raised:
        parse_gauge_content(response, reservoir="Tsengwen")
    assert (raised.value.field, set(raised.value.choices)) == ("station", {"10201", "10205"})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("totals", "expected_mm"),
    [
        ((50, 60, 75, 5, 12), (10, 15, 5, 7)),
        ((50, 60, 0, 5, 12), (10, 0, 5, 7)),
        ((0, 1, 2, 10, 20), (1, 1, 10, 10)),
        ((200, 210, 220, 230, 240), (10, 10, 10, 10)),
        ((50, "", 70, 5, 12), (10, 10, 5, 7)),
        ((50, 60, "", 5, 12), (10, np.nan, np.nan, 7)),
    ],
)
def test_wra_running_total_resets_daily(totals, expected_mm):
    parse_result = parse_gauge_content(json.dumps(build_wra_records(*totals)))
    np.testing.assert_array_equal(to_hourly_measurements(parse_result)["rain_mm"], [np.nan, *expected_mm])


def test_wra_response_without_rain_returns_level():
    parse_result = parse_gauge_content(json.dumps(build_wra_records("", "")))
    assert to_hourly_measurements(parse_result)["level_m"].tolist() == [240.5] * 2


def build_codis_csv(period, *rows):
    header = f'"觀測時間({period})","測站氣壓(hPa)","降水量(mm)","降水時數(hr)",'
    header += '"最大六十分鐘降水量(mm)","A型蒸發量(mm)"\n'
    header += '"ObsTime","StnPres","Precp","PrecpHour","PrecpMax60","EvapA"\n'
    return header + "".join(
        f'"{number:02}","1000.0","{rain}","1.0","5.0","3.0"\n' for number, rain in enumerate(rows, 1)
    )


def test_codis_daily_file_requires_file_date():
    with pytest.raises(InputError, match=r"year and month are absent.*--file-date"):
        parse_gauge_content(build_codis_csv("day", 24, 48))
    rain = to_hourly_rain(parse_gauge_content(build_codis_csv("day", 24, 48), file_date="2030-08"))["rain_mm"]
    assert (rain.index[0], rain.tolist()) == (pd.Timestamp("2030-07-31 17:00"), [1] * 24 + [2] * 24)


def test_codis_hourly_file_parses_trace_fault_and_deferred_codes():
    text = build_codis_csv("hour", "T", "&", "&", 9, "X", -9.8, *[0] * 17, 4)
    with pytest.raises(InputError, match=r"date is absent.*--file-date"):
        parse_gauge_content(text)
    rain = parse_gauge_content(text, file_date="2030-08-07").table["rain_mm"]
    np.testing.assert_array_equal(rain, [0, 3, 3, 3, np.nan, *[0] * 18, 4])
    assert rain.index[-1] == pd.Timestamp("2030-08-07 16:00")


@pytest.mark.parametrize(
    ("title", "column"), [("RSHME_TimeSeries.txt", "inflow_cms"), ("05_RstAvgTimeSeries.txt", "rain_mm")]
)
def test_reservoir_export_quantity_is_inferred_from_title(title, column):
    table = parse_gauge_content(AGENCY_TEXT.replace("example.txt", title)).table
    assert table[column].dropna().tolist() == [120.5, 130]
