"""The agencies' formats, tested on synthetic files, and the input limits."""

import json

import numpy as np
import pytest
from netCDF4 import Dataset

from core.errors import InputError
from tests.io.tracks import files
from tests.io.tracks.files import (
    format_timestamps,
    get_report_text,
    make_zip,
    parse_content,
    parse_single_track,
)


def test_cma_parses_ids_names_and_fixes():
    tracks = parse_content(files.CMA).tracks
    assert [(track.storm_id, track.name, track.number) for track in tracks] == [
        ("CMA2030-01", "", ""),
        ("CMA2030-02", "Alba", "3001"),
        ("CMA2030-02-1", "Alba", "3001"),
        ("CMA2030-03", "", "3003"),
    ]
    assert np.isnan(tracks[0].wind_ms[0])
    alba = tracks[1]
    assert (alba.lon.tolist(), alba.grade.tolist()) == ([179, 180.5, 181.5], [2, 3, 3])
    assert (alba.wind_ms.tolist(), alba.wind_period_min) == ([18, 25, 25], 2)


def test_cma_parses_files_concatenated_without_newline():
    assert sum(map(len, parse_content(files.CMA + files.CMA.replace("2030", "2031")).tracks[4:])) == 9


def test_cma_drops_corrupt_line_and_retains_storm_with_corrupt_header():
    parse_result = parse_content(
        files.CMA.replace("155 1805", "15x 1805").replace("66666 0000    2 0003", "6666 0000    2 0003")
    )
    assert [len(track) for track in parse_result.tracks] == [2, 2, 2, 2]
    assert "row 6 dropped" in get_report_text(parse_result)


def test_jma_expands_years_and_converts_knots():
    old_track, new_track = parse_content(files.JMA).tracks
    assert old_track.season == 1951
    assert old_track.name == ""
    assert new_track.season == 2020
    assert new_track.name == "Alba"
    assert new_track.number == "2001"
    assert np.isnan([*old_track.wind_ms, new_track.wind_ms[0]]).all()
    assert (round(new_track.wind_ms[1], 1), new_track.wind_period_min) == (51.4, 10)


def test_atcf_parses_b_deck():
    parse_result = parse_content(files.ATCF)
    (track,) = parse_result.tracks
    assert (track.storm_id, track.name, track.wind_period_min) == ("WP072030", "Alba", 1)
    assert [time[11:] for time in format_timestamps(track.time)] == ["00:00", "06:00", "06:30", "18:00"]
    assert track.lon.tolist() == [179.5, 180.5, 180.6, 182]
    assert round(track.wind_ms[1], 1) == 51.4
    assert np.isnan([track.wind_ms[-1], track.pressure_hpa[-1]]).all()
    assert [str(repair) for repair in parse_result.report.repairs] == [
        "row 6 dropped: the position 0, 0 means that there is no position."
    ]


@pytest.mark.parametrize("order", [1, -1])
def test_ibtracs_accepts_any_column_order(order):
    text = "\n".join(",".join(line.split(",")[::order]) for line in files.IBTRACS.splitlines())
    atlantic, alba = parse_content(text).tracks
    assert (atlantic.name, atlantic.lon.tolist(), atlantic.wind_period_min) == ("", [310, 309.5], 1)
    assert atlantic.pressure_hpa.tolist() == [1005, 1003]
    assert (alba.name, alba.number, alba.lat[0], alba.wind_period_min) == ("Alba", "", 20, 10)
    assert round(alba.wind_ms[0], 1) == 51.4
    assert np.isnan(alba.wind_ms[1]), "a 1-minute wind must not fill a gap among 10-minute ones"


def test_ibtracs_uses_selected_wind_column():
    alba = parse_content(files.IBTRACS, wind="USA_WIND").tracks[1]
    assert (round(alba.wind_ms[0], 1), alba.wind_period_min) == (61.7, 1)


def make_netcdf(storm_count=1, omitted_variables=()):
    file = Dataset("in-memory", "w", memory=1)
    for name, size in {"storm": storm_count, "date_time": 3, "char": 5}.items():
        file.createDimension(name, size)
    for name, text in {"sid": "2030A", "name": "ALBA\0"}.items():
        file.createVariable(name, "S1", ("storm", "char"), zlib=True)[0] = list(text)
    numbers = {
        "time": [0.25, 0.5000000004],
        "lat": [20.1, 20.6],
        "lon": [-179.5, 179.5],
        "usa_wind": [100, -9999],
    }
    for name in numbers.keys() - omitted_variables:
        variable = file.createVariable(name, "f4", ("storm", "date_time"), fill_value=-9999, zlib=True)
        variable[0, :2] = numbers[name]
    file["time"].units = "days since 2030-08-01 00:00:00"
    return bytes(file.close())


def test_netcdf_parses_ibtracs_fixes():
    track = parse_single_track(make_netcdf())
    assert track.label == "Alba 2030"
    assert format_timestamps(track.time) == ["2030-08-01T06:00", "2030-08-01T12:00"]
    assert (track.lat.tolist(), track.lon.tolist()) == ([20.1, 20.6], [180.5, 179.5])
    assert round(track.wind_ms[0], 1) == 51.4
    assert np.isnan(track.wind_ms[1])


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [files.make_cwa_api_response("ALBA"), files.make_cwa_file("cwa"), files.make_cwa_file("cwb")],
    ids=["api", "cwa", "cwb"],
)
def test_cwa_json_parses_each_schema(content):
    track = parse_single_track(content)
    assert track.label == "Alba 2030"
    assert track.name_zh == "艾芭"
    assert track.number == ""
    assert track.wind_period_min == 10
    assert format_timestamps(track.time[[0, 5, 6, 7]]) == [
        f"2030-08-{time}:00" for time in ("05T00", "06T06", "07T06", "08T06")
    ]
    assert track.is_forecast.tolist() == [False] * 6 + [True] * 2
    assert (track.lat[-1], track.lon[-1], track.wind_ms[-1]) == (25, 119.5, 30)
    assert track.radius70_km[-2:].tolist() == [90, 150]


def test_digital_typhoon_converts_knots_and_treats_zero_as_missing():
    points = [
        {
            "geometry": {"type": "Point", "coordinates": [130, 20]},
            "properties": {"time": 1911772800 + 21600 * n, "display_time": "", "class": 2, "wind": wind},
        }
        for n, wind in enumerate((0, 35))
    ]
    track = parse_single_track(json.dumps({"type": "FeatureCollection", "features": points}))
    assert format_timestamps(track.time) == ["2030-08-01T00:00", "2030-08-01T06:00"]
    assert np.isnan(track.wind_ms[0])
    assert round(track.wind_ms[1]) == 18


def test_geojson_line_requires_times():
    line = {"type": "Feature", "geometry": {"type": "LineString", "coordinates": [[130, 20], [129, 21]]}}
    with pytest.raises(InputError, match="'time' property"):
        parse_content(json.dumps(line))
    line_with_times = line | {"properties": {"times": ["2030-08-01T00:00Z", "2030-08-01T06:00Z"]}}
    assert parse_single_track(json.dumps(line_with_times)).lat.tolist() == [20, 21]


def test_zip_of_mixed_formats_skips_only_non_track_members():
    members = {"a.dat": files.ATCF, "b/c.txt": files.JMA, "d.csv": files.CSV, "e.dat": files.ATCF}
    parse_result = parse_content(
        make_zip(members | {"readme.txt": "Hello there", "__MACOSX/._a.dat": b"\0\5"})
    )
    assert [track.storm_id for track in parse_result.tracks] == [
        "WP072030",
        "JMA5101",
        "JMA2001",
        "T2015080612",
    ]
    assert "readme.txt: not read" in get_report_text(parse_result)
    assert "a.dat, row 6 dropped" in get_report_text(parse_result)


HKO = """Tropical Cyclone Best Track Data (post analysis)
熱帶氣旋最佳路徑數據
热带气旋最佳路径数据
Tropical Cyclone Name/熱帶氣旋名稱/热带气旋名称,Year/年/年,Month/月/月,Day/日/日,\
Time (UTC)/時間(協調世界時)/时间(协调世界时),Intensity/強度/强度,\
Latitude (0.01 degree N)/北緯(0.01度)/北纬(0.01度),Longitude (0.01 degree E)/東經(0.01度)/东经(0.01度),\
Estimated minimum central pressure (hPa)/估計最低中心氣壓(百帕斯卡)/估计最低中心气压(百帕斯卡),\
Estimated maximum surface winds (knot)/估計最高風速(海里/小時)/估计最高风速(海里/小时),\
JMA Code/JMA編號/JMA编号,HKO Code/HKO編號/HKO编号
ALBA,2030,08,06,00,T,2100,12700,960,80,3007,3009
ALBA,2030,08,06,06,TS,2145,12610,990,40,3007,3009
nameless,2030,08,06,06,TD,1200,11500,1002,25,,3010
"""


def test_hko_parses_trilingual_headers():
    alba, depression = parse_content(HKO).tracks
    assert (alba.label, alba.number, alba.wind_period_min) == ("Alba 2030", "3007", 10)
    assert (alba.lat.tolist(), alba.lon[0], alba.pressure_hpa[0]) == ([21, 21.45], 127, 960)
    assert (round(alba.wind_ms[0], 1), alba.ended_at) == (41.2, np.datetime64("2030-08-06T06"))
    assert (depression.name, depression.storm_id) == ("", "HKO3010")


def test_hko_serial_codes_distinguish_depressions_and_years():
    rows = [
        f"nameless,{year},08,06,{hour},TD,{lat},11500,1002,25,,{code}"
        for year, lat, code in ((2030, 1200, "0006"), (2031, 1500, "0006"), (2031, 2000, "0007"))
        for hour in (0, 6)
    ]
    parse_result = parse_content(HKO.partition("ALBA")[0] + "\n".join(rows))
    assert [track.storm_id for track in parse_result.tracks] == ["HKO2030-06", "HKO2031-06", "HKO2031-07"]
    assert not parse_result.report.repairs


IBTRACS_WITH_RADII = """\
SID,NAME,ISO_TIME,LAT,LON,WMO_WIND,TRACK_TYPE,USA_R34_NE,USA_R34_SE,TOKYO_R30_LONG,TOKYO_R30_SHORT
A,ALBA,2030-08-02 00:00:00,20,130,50,main,50,50,200,100
B,ALBA,2030-08-02 00:00:00,21,131,30,spur, , , ,
C,BORA,2030-08-09 00:00:00,20,130,50,PROVISIONAL,60,40, ,
"""


def test_ibtracs_parses_radii_and_drops_spurs():
    parse_result = parse_content(IBTRACS_WITH_RADII)
    actual = [
        (track.storm_id, track.radius_agency, round(track.gale_radius_km[0]), track.ended_at is None)
        for track in parse_result.tracks
    ]
    assert actual == [("A", "JMA", 278, False), ("C", "JTWC", 93, True)]
    assert "row 3: skipped, because it is a spur" in get_report_text(parse_result)


def test_ended_at_is_set_only_for_complete_best_track():
    complete_track = parse_content(files.JMA).tracks[1]
    assert (complete_track.ended_at, complete_track.radius_agency) == (complete_track.time[-1], "JMA")
    assert complete_track.gale_radius_km[1] == pytest.approx(330 * 1.852)
    assert complete_track.get_snapshot(complete_track.time[0]).ended_at is None
    assert parse_content(files.JMA.rsplit("\n", 2)[0]).tracks[1].ended_at is None


@pytest.mark.parametrize(
    ("year", "last_kt", "expected_ended"), [(2015, 25, True), (2015, 95, False), (2090, 25, False)]
)
def test_b_deck_has_ended_only_when_old_and_decayed(year, last_kt, expected_ended):
    rows = [
        f"WP, 07, {year}08010{hour}, , BEST, 0, 150N, 1300E, {kt}" for hour, kt in ((0, 100), (6, last_kt))
    ]
    assert (parse_single_track("\n".join(rows)).ended_at is not None) == expected_ended


def make_fixes_csv(fix_count, step_min):
    times = np.datetime64("2030-01-01T00:00") + step_min * np.arange(fix_count)
    return "time,lat,lon\n" + "".join(f"{time}Z,20,130\n" for time in times)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make_content", "message"),
    [
        (lambda: make_fixes_csv(10_001, 1), "10,001 fixes.*limit of 10,000"),
        (lambda: make_fixes_csv(122, 1440), "121 days.*120 days"),
        (lambda: make_fixes_csv(2, 50 * 365 * 1440), "18,250 days"),
        (lambda: make_netcdf(storm_count=4_000_000), "Select fewer storms"),
        (lambda: make_netcdf(omitted_variables=["lat"]), "has no 'lat'"),
        (lambda: make_netcdf()[:2000], "damaged"),
        (lambda: files.make_workbook(A={0: ["time"], 1_000_000: [None] * 2000 + [1]}), "stray cells"),
        (lambda: make_zip({str(n): "" for n in range(5001)}), "5,000 files"),
        (lambda: make_zip({"inner.zip": make_zip({"a.csv": files.CSV})}), "Unzip it"),
        (lambda: make_zip({"a.csv": files.CSV})[:-30], "damaged"),
        (lambda: files.CSV + "\n" * 6_000_000, "6,000,000 lines"),
        (files.make_cwa_api_response, "lists no storm"),
        (lambda: '{"a": ' * 100_000, "JSON is damaged"),
    ],
)
def test_read_tracks_rejects_oversized_or_corrupt_input(make_content, message):
    with pytest.raises(InputError, match=message):
        parse_content(make_content())


def test_file_and_unzipped_size_limits_are_enforced(monkeypatch, tmp_path, cli_error):
    with (tmp_path / "big.csv").open("wb") as sparse_file:
        sparse_file.truncate(200 * 2**20 + 1)
    assert "limit of 200 MB" in cli_error("track", tmp_path / "big.csv")
    monkeypatch.setattr("core.io.tables.files.MAX_UNZIPPED_MB", 1)
    with pytest.raises(InputError, match="Unzipped"):
        parse_content(make_zip({"a.csv": " " * (2**20 + 1)}))
