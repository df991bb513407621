"""The generic table reader, on common variants of CSV and Excel files."""

import datetime as dt
import json

import numpy as np
import pytest

from core.errors import InputError
from core.io.tracks.reader import TRACK_TEMPLATE
from tests.io.tracks.files import (
    CSV,
    format_timestamps,
    get_report_text,
    make_track_csv,
    make_workbook,
    parse_content,
    parse_single_track,
)

HEADER, *ROWS = CSV.splitlines()
TRADITIONAL_CHINESE_CSV = CSV.replace(HEADER, "颱風名稱,時間,緯度,經度,中心氣壓(hPa),近中心最大風速(m/s)")
SIMPLIFIED_CHINESE_CSV = CSV.replace(HEADER, "台风名称,时间,纬度,经度,中心气压,最大风速(米/秒)")
CELLS = [
    [name, dt.datetime.fromisoformat(time), *map(float, numbers)]
    for name, time, *numbers in (row.split(",") for row in ROWS)
]
FORMAT_VARIANTS = {
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "point as thousands separator": CSV.replace(",", ";").replace(".", ",").replace("1002", "1.002"),
    "tabs": CSV.replace(",", "\t"),
    "spaces": CSV.replace(",", "   "),
    "quotes": "\n".join('"' + row.replace(",", '", "') + '"' for row in CSV.splitlines()),
    "title": f"Time, lat and lon of a storm\n# exported on Monday\n\n{CSV}",
    "blank rows": CSV.replace("\n", "\n\n,,,,,\n"),
    "units row": "\n".join(["name,time,lat,lon,pressure,wind", ",,°N,°E,hPa,m/s", *ROWS]),
    "letter case": CSV.replace(HEADER, "NAME,Date/Time,LATITUDE,Long.,MSLP (mb),MaxWind (M/S)"),
    "verbose headers": CSV.replace(
        HEADER, "颱風,颱風時間,颱風中心緯度,storm_lon,Pressure_MSL,2分钟平均最大风速"
    ),
    "repeated header": "\n".join([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "reversed rows": "\n".join([HEADER, *ROWS[::-1]]),
    "duplicate row": CSV + ROWS[1],
    "name on the first row only": CSV.replace("\nAlba,2015-08-07", "\n,2015-08-07").replace(
        "Alba,2015-08-06 18", ",2015-08-06 18"
    ),
    "row counter column": "\n".join([f"id,{HEADER}", *(f"{index},{row}" for index, row in enumerate(ROWS))]),
    "hemispheres": CSV.replace(",20.5,130.5", ",20.5N,130°30'E").replace("21.0", "N 21.0"),
    "swapped coordinates": CSV.replace("lat,lon", "lon,lat"),
    "CR line endings": CSV.replace("\n", "\r"),
    "UTF-8 with BOM": TRADITIONAL_CHINESE_CSV.encode("utf-8-sig"),
    "UTF-16": TRADITIONAL_CHINESE_CSV.replace(",", "\t").encode("utf-16"),
    "Big5": TRADITIONAL_CHINESE_CSV.encode("big5"),
    "GB 18030": SIMPLIFIED_CHINESE_CSV.encode("gb18030"),
    "workbook": make_workbook(Notes=[["Read me"]], Track=[["A title"], [], HEADER.split(","), *CELLS]),
}


@pytest.mark.slow
@pytest.mark.parametrize("variant", FORMAT_VARIANTS)
def test_format_variants_parse_to_same_track(variant):
    track = parse_single_track(FORMAT_VARIANTS[variant])
    assert track.name == "Alba"
    assert format_timestamps(track.time) == [
        "2015-08-06T12:00",
        "2015-08-06T18:00",
        "2015-08-07T00:00",
        "2015-08-07T06:00",
    ]
    assert track.lat.tolist() == [20.5, 21, 21.5, 22]
    assert track.lon.tolist() == [130.5, 129, 127.5, 126]
    assert track.pressure_hpa.tolist() == [1002, 980, 960, 940]
    assert track.wind_ms.tolist() == [18.5, 30, 40, 51.4]


def test_report_lists_detected_encoding_columns_zone_and_unit():
    report = get_report_text(parse_content(FORMAT_VARIANTS["Big5"]))
    for fact in ("Encoding: Big5", "lat = 緯度", "Time zone: UTC (assumed", "Wind: m/s", "Storms: 1, with 4"):
        assert fact in report
    assert "swapped back" in get_report_text(parse_content(FORMAT_VARIANTS["swapped coordinates"]))


def test_accented_utf8_is_not_decoded_as_chinese():
    assert parse_single_track(CSV.replace("Alba", "Meë Lîbé-Taçfüsâ")).name == "Meë Lîbé-Taçfüsâ"


def test_inferred_taiwan_zone_is_reported_and_overridable():
    text = "time,lat,lon\n" + "\n".join(f"2015-08-07 {hour:02}:00,20,130" for hour in (2, 8, 14, 20))
    parse_result = parse_content(text)
    assert format_timestamps(parse_result.tracks[0].time)[1] == "2015-08-07T00:00"
    assert "Time zone: UTC+08:00 (assumed" in get_report_text(parse_result)
    assert format_timestamps(parse_single_track(text, time_zone="UTC").time)[1] == "2015-08-07T08:00"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "cell", "options"),
    [
        ("wind_kt", "100", {}),
        ("Vmax (knots)", "100", {}),
        ("wind", "100 kt", {}),
        ("wind", "100", {}),
        ("wind", "51.4", {}),
        ("wind", "185", {}),
        ("風速(公尺/秒)", "51.4", {}),
        ("wind (km/h)", "185.2", {}),
        ("wind_mph", "115", {}),
        ("wind_ms", "100", {"wind_unit": "kt"}),
    ],
)
def test_wind_units_convert_to_metres_per_second(header, cell, options):
    track = parse_single_track(make_track_csv(f"lat,lon,pressure,{header}", f"20,130,930,{cell}"), **options)
    assert track.wind_ms[0] == pytest.approx(51.4, abs=0.05)


@pytest.mark.parametrize(("winds", "last_ms"), [((30, 100), 51.4), ((33.4, 51.4), 51.4), ((18, 33), 33)])
def test_wind_unit_is_inferred_from_values(winds, last_ms):
    track = parse_single_track(make_track_csv("lat,lon,wind", *(f"20,130,{wind}" for wind in winds)))
    assert round(track.wind_ms[-1], 1) == last_ms


@pytest.mark.parametrize("winds", [(40, 45), (35, 42, 50), (65, 100)])
def test_ambiguous_wind_unit_is_rejected(winds):
    with pytest.raises(InputError, match=r"'wind' names no unit.*--wind-unit"):
        parse_content(make_track_csv("lat,lon,wind", *(f"20,130,{wind}" for wind in winds)))


def test_ambiguous_speed_column_is_ignored_unless_selected():
    text = make_track_csv("lat,lon,speed", "20,130,18", "21,129,22")
    assert np.isnan(parse_single_track(text).wind_ms).all()
    assert parse_single_track(text, wind="speed").wind_ms.tolist() == [18, 22]


def test_similar_headers_are_reported_as_unused():
    parse_result = parse_content(
        make_track_csv("lat,lon,max_wind_radius,outer_pressure,cma_wind", "20,130,40,1004,33")
    )
    assert np.isnan([parse_result.tracks[0].wind_ms, parse_result.tracks[0].pressure_hpa]).all()
    assert "Not used: 'max_wind_radius', 'outer_pressure', 'cma_wind'" in get_report_text(parse_result)


def test_wind_averaging_period_is_parsed_from_header():
    track = parse_single_track(make_track_csv("lat,lon,wind (1-min kt)", "20,130,100"))
    assert (track.wind_period_min, round(track.wind_ms[0], 1)) == (1, 51.4)
    assert parse_single_track(CSV).wind_period_min is None


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["-999", "-9999", "-999999", "", " ", "0"])
def test_missing_value_codes_become_nan_in_any_unit(missing):
    track = parse_single_track(
        make_track_csv("lat,lon,pressure (kPa),wind_kt", "20,130,95,80", f"21,129,{missing},{missing}")
    )
    assert track.pressure_hpa[0] == 950
    assert np.isnan([track.pressure_hpa[1], track.wind_ms[1]]).all()


@pytest.mark.parametrize(
    ("cells", "expected_lon"),
    [
        (["179", "-179"], [179, 181]),
        (["204.3", "-155.7", "204.2"], [204.3, 204.3, 204.2]),
        (["155.7W"], [204.3]),
    ],
)
def test_longitudes_are_wrapped_to_0_360(cells, expected_lon):
    track = parse_single_track(make_track_csv("lat,lon", *(f"20,{lon}" for lon in cells)))
    assert track.lon.tolist() == expected_lon


def test_positions_in_tenths_of_degree_are_rescaled():
    assert parse_single_track(make_track_csv("lat,lon", "205,1305", "210,1290")).lon.tolist() == [130.5, 129]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("invalid_row", "cause"),
    [
        ("Alba,2015-08-06 15:00,north,129.8,990,25", "latitude or longitude is missing"),
        ("Alba,2015-08-06 15:00,129.8,20.7,990,25", "latitude 129.8 is beyond"),
        ("Alba,2015-08-06 15:00,20.7,12.98,990,25", "farther"),
        ("Alba,2051-08-06 15:00,20.7,129.8,990,25", "Check the date"),
        ("Alba,2015-13-06 15:00,20.7,129.8,990,25", "not a time"),
        ("Alba,2015-08-06 15:00,20,7,129,8,990,25", "more cells"),
        ("Alba,2015-08-06 15:00,0,0,990,25", "no position"),
        ('Alba,"2015-08-06 15:00', "missing"),
    ],
)
def test_invalid_row_is_dropped_and_reported(invalid_row, cause):
    parse_result = parse_content("\n".join([HEADER, ROWS[0], invalid_row, *ROWS[1:]]))
    assert [track.lat.tolist() for track in parse_result.tracks] == [[20.5, 21, 21.5, 22]]
    (dropped,) = [repair for repair in parse_result.report.repairs if repair.dropped]
    assert dropped.rows == (3,)
    assert cause in dropped.reason


def test_same_name_and_unnamed_storms_get_distinct_ids():
    october_rows = "\n".join(ROWS).replace("-08-", "-10-")
    tracks = parse_content(
        CSV + october_rows + "\n" + october_rows.replace("Alba", "").replace("-10-", "-11-")
    ).tracks
    assert [(track.name, len(track)) for track in tracks] == [("Alba", 4), ("Alba", 4), ("", 4)]
    assert len({track.storm_id for track in tracks}) == 3


def test_workbook_parses_one_storm_per_sheet():
    bora_cells = [["Bora", *row[1:]] for row in CELLS]
    tracks = parse_content(
        make_workbook(A=[HEADER.split(","), *CELLS], B=[HEADER.split(","), *bora_cells])
    ).tracks
    assert [track.name for track in tracks] == ["Alba", "Bora"]


def test_forecast_rows_are_detected_by_kind_or_lead_time():
    assert parse_single_track(TRACK_TEMPLATE).radius70_km[-2:].tolist() == [90, 150]
    track = parse_single_track("time,tau,lat,lon\n2015080600,0,20,130\n2015080600,24,22,126")
    assert format_timestamps(track.time)[1] == "2015-08-07T00:00"
    assert track.is_forecast.tolist() == [False, True]


def test_options_select_and_ignore_columns():
    text = CSV.replace(HEADER, "name,when,north,east,pressure_hpa,wind_ms")
    track = parse_single_track(text, time="when", lat="North", lon="east", wind="")
    assert track.lat[0] == 20.5
    assert np.isnan(track.wind_ms).all()


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        (HEADER, {}, "no fixes"),
        ("\n".join(ROWS), {}, "no header row"),
        (CSV.replace("lon", "where"), {}, "No longitude column.*'where'"),
        (CSV.replace("time", "when"), {}, "No time column"),
        (CSV, {"lat": "north"}, "No column is called 'north'"),
        (CSV, {"encoding": "unknown"}, "Try another encoding"),
        (CSV.replace("2015-", "day "), {}, "rows 2, 3, 4, 5: 'day 08-06 12:00' is not a time"),
        (make_track_csv("lat,lon", "x1,130", "x2,129"), {}, "'x1' in 'lat' is not a number"),
        ("time,lat,lon\n" + "\n".join(f"2015-08-06,2{n},130" for n in range(5)), {}, "several positions"),
        (FORMAT_VARIANTS["workbook"], {"sheet": "Missing"}, "'Notes', 'Track'"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_input_errors_state_the_cause(content, options, message):
    with pytest.raises(InputError, match=message):
        parse_content(content, **options)


@pytest.mark.parametrize(("header", "mark"), [("note", "24h forecast"), ("資料別", "預測")])
def test_remark_column_marks_forecast_rows(header, mark):
    track = parse_single_track(make_track_csv(f"lat,lon,{header}", "20,130,", f"21,129,{mark}"))
    assert track.is_forecast.tolist() == [False, True]


def test_time_zone_column_overrides_inference():
    track = parse_single_track(make_track_csv("timezone,lat,lon", "UTC+8,20,130", "UTC+8,21,129"))
    assert format_timestamps(track.time)[0] == "2015-08-05T16:00"


def test_jsonp_wrapper_is_stripped():
    track = parse_single_track('jQuery18_1([{"time": "2030-08-07T00:00Z", "lat": 20, "lng": 130}]);')
    assert track.lat.tolist() == [20]


@pytest.mark.parametrize("name", ["康芮", "艾芭"])
def test_short_chinese_name_is_decoded_as_utf8(name):
    assert parse_single_track(CSV.replace("Alba", name)).name == name


def test_table_accepts_alternative_wind_and_day_headers():
    track = parse_single_track(
        "Year,Month,date_UTC,Time_UTC,Lat,Long,wind_velocity (m/s)\n2030,8,16,6,21,127,33"
    )
    assert (format_timestamps(track.time), track.wind_ms[0]) == (["2030-08-16T06:00"], 33)


def test_json_flattens_fixes_nested_in_storm():
    points = [{"time": f"2030-08-06T{hour:02}:00:00", "lng": 127, "lat": 21} for hour in (2, 8, 14)]
    for document in ([{"ename": "Alba", "points": points}], {"data": {"name": "Alba", "track": points}}):
        track = parse_single_track(json.dumps(document))
        assert (track.name, len(track), format_timestamps(track.time)[0]) == ("Alba", 3, "2030-08-05T18:00")


def test_radius_with_ambiguous_unit_is_ignored():
    parse_result = parse_content(make_track_csv("lat,lon,r34", "20,130,100"))
    assert np.isnan(parse_result.tracks[0].gale_radius_km[0])
    assert "names no unit" in get_report_text(parse_result)
    track = parse_single_track(make_track_csv("lat,lon,七級風暴風半徑", "20,130,200"))
    assert (track.gale_radius_km[0], track.radius_agency) == (200, "CWA")
