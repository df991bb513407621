"""Layouts of forecasts and agency exports. Hours are numbered from 2030-08-07 00:00 Taiwan time."""

import json

import numpy as np
import pytest

from core.errors import InputError
from core.io.gauges.reader import to_hourly_measurements, to_hourly_rain
from tests.io.gauges.files import (
    build_csv,
    capture_ambiguity_error,
    format_hour,
    index_by_hour,
    parse_gauge_content,
    parse_hourly_rain,
)
from tests.io.tracks.files import get_report_text, make_workbook

HOURS, RAIN = (1, 2, 3), (4, 12, 7)
OPEN_METEO_PREAMBLE = (
    "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
    "24.75,121.25,410.0,28800,Asia/Taipei,GMT+8\n\n"
)


def build_templated_csv(header, *templates):
    """Build a CSV with a row per template and hour. Each of `templates` is formatted with the hour's rain."""
    cells = [template.format(mm) for template in templates for mm in RAIN]
    return build_csv(header, HOURS * len(templates), cells)


EQUIVALENT_LAYOUTS = {
    "periods in Chinese numerals": build_templated_csv("一小時雨量,三小時雨量,二十四小時雨量", "{},30,100"),
    "CWA period headers": build_templated_csv("Past10Min,Past1hr,Past24hr", "1,{},100"),
    "period-only headers": build_templated_csv("10分鐘,1小時,3小時", "1,{},30"),
    "mean among long-format gauges": build_templated_csv("測站,雨量", "石門,1", "平均,{}", "巴陵,50"),
    "grid points": build_templated_csv("lat,lon,rain", "24,121,{}", "24,122,{}", "25,121,{}", "25,122,{}"),
    "two issue times": build_templated_csv(
        "issue_time,rain", f"{format_hour(0)},{{}}", f"{format_hour(-6)},50"
    ),
    "two components": build_csv("rain (mm),showers (mm)", HOURS, ["1,3", "2,10", "7,0"]),
    "total and one component": build_templated_csv("precipitation (mm),showers (mm)", "{},1"),
    "time zone column": build_csv("tz,rain", (-7, -6, -5), [f"UTC,{mm}" for mm in RAIN]),
    "lead times from UTC issue time": "init_time,lead_hour,qpf_mm\n"
    + "\n".join(f"2030-08-06 12:00,{4 + hour},{mm}" for hour, mm in zip(HOURS, RAIN, strict=True)),
    "station metadata above header": "station,lat,lon,elevation\nA,24.8,121.2,250\n"
    + build_templated_csv("rain", "{}"),
    "full-width commas": build_templated_csv("雨量", "{}").replace(",", "，"),
    "comma in header": build_templated_csv("rain", "{}").replace(",", ";").replace("rain", "rain, mm"),
    "semicolon in header": build_templated_csv("rain,a;b", "{},1"),
    "commas padded with tabs": build_templated_csv("rain", "{}").replace(",", "\t,"),
    "GB 18030": (
        build_templated_csv("雨量", "{}").replace("time", "时间") + "\n2030-08-07 03:00,7" * 300
    ).encode("gb18030"),
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", EQUIVALENT_LAYOUTS)
def test_equivalent_layouts_give_same_hourly_rain(layout):
    assert parse_hourly_rain(EQUIVALENT_LAYOUTS[layout]) == index_by_hour(*RAIN)


@pytest.mark.parametrize(
    "content",
    [
        f"start,duration_h,rain\n{format_hour(0)},3,6\n{format_hour(3)},3,6\n{format_hour(6)},12,24",
        "起迄時間,雨量\n2030/08/07 00:00~08/07 06:00,12\n2030/08/07 06:00~08/07 18:00,24",
    ],
)
def test_explicit_periods_allow_longer_last_period(content):
    assert parse_hourly_rain(content) == index_by_hour(*[2] * 18)


def test_rain_duration_column_is_not_read_as_period():
    text = f"start,hours,rain\n{format_hour(0)},0.5,4\n{format_hour(1)},1,12\n{format_hour(2)},0.2,7"
    assert parse_hourly_rain(text) == index_by_hour(*RAIN)


@pytest.mark.parametrize(
    "content",
    [
        build_templated_csv("scenario,rain", "likely,{}", "worst,50"),
        build_templated_csv("run1_mm,run2_mm", "{},50"),
        OPEN_METEO_PREAMBLE
        + build_templated_csv("precipitation_best_match (mm),precipitation_kma_seamless (mm)", "{},50"),
        OPEN_METEO_PREAMBLE
        + build_templated_csv("precipitation_gfs (mm),precipitation_icon (mm),rain_gfs (mm)", "{},50,0"),
    ],
)
def test_scenarios_and_models_are_read_as_members(content):
    assert to_hourly_rain(parse_gauge_content(content)).to_numpy().T.tolist() == [list(RAIN), [50] * 3]


def build_issues_csv(header, *issues):
    """Build a CSV from `issues`, each an issue hour and a dict of values by valid hour."""
    rows = [
        (hour, f"{format_hour(issue)},{value}") for issue, values in issues for hour, value in values.items()
    ]
    return build_csv(f"issue_time,{header}", *zip(*rows, strict=True))


def test_older_issue_is_used_at_times_that_newest_does_not_cover():
    text = build_issues_csv("rain", (-6, index_by_hour(5, 4, 50, 50, 3)), (0, {3: 9, 4: 7}))
    assert parse_hourly_rain(text) == index_by_hour(5, 4, 9, 7, 3)
    assert "rows 4, 5: belongs to an older forecast" in get_report_text(parse_gauge_content(text))


def test_revised_reading_replaces_only_its_own_time():
    text = build_issues_csv("inflow", (1, {1: 80}), (2, {2: 900}), (3, {3: 100}), (4, {2: 90}))
    assert parse_gauge_content(text).table["inflow_cms"].tolist() == [80, 90, 100]


def test_running_totals_of_different_issues_are_not_joined():
    text = build_issues_csv("cum_rain", (0, index_by_hour(10, 20, 30, 40)), (2, {3: 8, 4: 15, 5: 20}))
    assert parse_hourly_rain(text) == {3: 8, 4: 7, 5: 5}


def test_unknown_zone_column_requires_time_zone_option():
    content = build_templated_csv("timezone,rain", "local,{}")
    assert capture_ambiguity_error(content).field == "time_zone"
    assert parse_hourly_rain(content, time_zone="+08:00") == index_by_hour(*RAIN)


def test_codis_table_with_hour_columns_is_rejected():
    with pytest.raises(InputError, match="hours of each day are in columns"):
        parse_gauge_content(f"日/時,{','.join(map(str, range(1, 25)))},總和\n01{',1.0' * 24},24.0")


def test_wra_flood_site_storage_is_converted_from_1e4_m3():
    record = {"StationNo": "10201", "WaterHeight": 243.1, "EffectiveStorage": 18000}
    parse_result = parse_gauge_content(json.dumps([record | {"Time": format_hour(hour)} for hour in HOURS]))
    assert parse_result.table.iloc[0].to_dict() == {"level_m": 243.1, "storage_m3": 1.8e8}


def test_numeric_workbook_cells_ignore_decimal_mark():
    cells = [["time", "rain"], [format_hour(1), 1.234], [format_hour(2), "0,5"], [format_hour(3), -9.8]]
    assert parse_hourly_rain(make_workbook(Rain=cells)) == index_by_hour(1.234, 0.5, 0)


def test_hourly_measurements_exclude_unfinished_rain_period():
    parse_result = parse_gauge_content(build_csv("rain", (6, 12, 18), (6, 60, 12)))
    nine_am, noon = np.datetime64("2030-08-07T01:00"), np.datetime64("2030-08-07T04:00")
    assert to_hourly_measurements(parse_result, noon).loc[:noon, "rain_mm"].sum() == 66
    assert to_hourly_measurements(parse_result, nine_am).loc[:nine_am, "rain_mm"].sum() == 6
    assert "has not ended by now" in get_report_text(parse_result)
