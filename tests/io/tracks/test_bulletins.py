"""Parsing of forecasts (agency, issue time, member) and gale radii, in every format that has them."""

import json

import numpy as np
import pytest

from core.errors import InputError, NoStormError
from core.io.tracks.editing import apply_track_edits, build_editable_fixes, parse_edited_track
from core.reporting.exports.tables import encode_csv
from core.times import TAIWAN_DISPLAY_ZONE
from core.tracks.merging import is_same_storm
from core.tracks.table import build_bulletin_table, build_track_export_table
from core.tracks.track import FIX_FIELDS
from tests.io.tracks import files
from tests.io.tracks.files import (
    format_timestamps,
    get_report_text,
    make_zip,
    parse_content,
    parse_single_track,
)


def summarize_bulletins(track):
    """Return (agency, issue time as MM-DDTHH, member, fix count) for each bulletin of `track`."""
    return [
        (bulletin.agency, str(bulletin.issue_time)[5:13], bulletin.member, len(bulletin.track))
        for bulletin in track.bulletins
    ]


def make_placemark(name, text, lon, lat):
    geometry = f"<Point><coordinates>{lon},{lat},0</coordinates></Point>"
    return f"<Placemark><name>{name}</name><description>{text}</description>{geometry}</Placemark>"


def make_cwa_kml(
    issue_time,
    analysis_label,
    forecast_labels,
    lon=125.0,
    title="艾芭",
    designation="中度颱風 艾芭 (編號第 27 號，國際命名 ALBA)",
):
    summary = f"{designation}。颱風中心氣壓 965 百帕、近中心最大風速每秒 35 公尺、七級風半徑 150 公里。"
    points = "".join(
        make_placemark(label, label, lon - 1 - index, 21) for index, label in enumerate(forecast_labels)
    )
    analysis = make_placemark(f"{title} - {analysis_label}", summary, lon, 20)
    storm = f"<name>{title}</name><Folder>{points}</Folder>{analysis}"
    root = f"<name>颱風消息</name><description>{issue_time}+08:00</description><Folder>{storm}</Folder>"
    return f'<kml xmlns="http://www.opengis.net/kml/2.2"><Document><Folder>{root}</Folder></Document></kml>'


FIRST_KML = make_cwa_kml("2030-12-31T14:00", "12月31日14時", ["12月31日20時", "01月01日14時"])
SECOND_KML = make_cwa_kml("2030-12-31T20:00", "12月31日20時", ["01月01日20時"], lon=124.2)


def make_kmz(kml):
    return make_zip({"fifows_typhoon.kml": kml, "typhoon.png": b"\x89PNG\0"})


@pytest.mark.parametrize("content", [FIRST_KML, make_kmz(FIRST_KML)], ids=["kml", "kmz"])
def test_cwa_kml_parses_bulletin_spanning_new_year(content):
    parse_result = parse_content(content)
    (track,) = parse_result.tracks
    assert (track.storm_id, track.name, track.name_zh, track.number) == ("CWA2030-27", "Alba", "艾芭", "")
    assert format_timestamps(track.time) == ["2030-12-31T06:00", "2030-12-31T12:00", "2031-01-01T06:00"]
    assert track.is_forecast.tolist() == [False, True, True]
    assert (track.pressure_hpa[0], track.wind_ms[0], track.gale_radius_km[0]) == (965, 35, 150)
    assert (track.radius_agency, summarize_bulletins(track)) == ("CWA", [("CWA", "12-31T06", "", 3)])
    assert not parse_result.report.repairs


def test_zip_of_bulletins_merges_into_one_track_with_newest_forecast():
    depression = make_cwa_kml(
        "2030-12-31T08:00", "12月31日08時", ["12月31日14時"], 126, "TD31", "編號第 31 號熱帶性低氣壓"
    )
    members = [SECOND_KML, depression, FIRST_KML, FIRST_KML]
    track = parse_single_track(make_zip({f"{index}.kmz": make_kmz(kml) for index, kml in enumerate(members)}))
    assert (track.storm_id, track.lon.tolist()) == ("CWA2030-27", [126, 125, 124.2, 123.2])
    assert track.is_forecast.tolist() == [False, False, False, True]
    assert [issue_time for _, issue_time, *_ in summarize_bulletins(track)] == [
        "12-31T00",
        "12-31T06",
        "12-31T12",
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"<kml>{make_placemark('a', '', 120, 20)}</kml>", "This kind of KML is not read"),
        ("<!DOCTYPE html><html>Too many requests</html>", "web page"),
        (FIRST_KML[:300], "KML is damaged"),
    ],
)
def test_markup_without_track_raises_specific_error(content, message):
    with pytest.raises(InputError, match=message):
        parse_content(content)


def test_generic_kml_parses_timestamped_points():
    timestamp = "<TimeStamp><when>2030-08-06T00:00:00Z</when></TimeStamp>"
    track = parse_single_track(
        f"<kml><Placemark>{timestamp}<Point><coordinates>127,21</coordinates></Point></Placemark></kml>"
    )
    assert (format_timestamps(track.time), track.lat[0], track.lon[0]) == (["2030-08-06T00:00"], 21, 127)


def make_keyless_storm(depression_number, day, lon=125.0, **names):
    """Return a storm of CWA's keyless JSON, with one fix on `day` of December 2030 and a 24 h forecast."""
    time = f"2030-12-{day}T14:00:00+08:00"
    fix = {"CoordinateLongitude": str(lon), "CoordinateLatitude": "20.0", "Circle15ms": {"Radius": "150"}}
    forecast_fix = fix | {"Circle15ms": None, "Radius70PercentProbability": "90", "ForecastHour": "24"}
    return names | {
        "Year": "2030",
        "CwaTdNo": depression_number,
        "AnalysisData": {"Fix": fix | {"DateTime": time}},
        "ForecastData": {"Fix": [forecast_fix | {"InitialTime": time}]},
    }


def make_keyless_json(dataset):
    envelope = {"Identifier": "CWA-TropicalCyclone_20301231143000", "Dataset": dataset}
    return json.dumps({"cwaopendata": envelope})


def parse_keyless_storms(*storms):
    return parse_content(make_keyless_json({"TropicalCyclones": {"TropicalCyclone": list(storms)}}))


def test_cwa_depression_number_identifies_storm_across_naming_and_formats():
    depression, neighbour = parse_keyless_storms(
        make_keyless_storm("9", 27, lon=135), make_keyless_storm("10", 27, lon=136)
    ).tracks
    names = {"TyphoonName": "ALBA", "CwaTyphoonName": "??", "CwaTyNo": "27"}
    (typhoon,) = parse_keyless_storms(make_keyless_storm("09", 31, **names)).tracks
    assert (depression.storm_id, typhoon.storm_id, typhoon.name_zh) == ("CWA2030-TD09", "CWA2030-TD09", "")
    assert (typhoon.gale_radius_km[0], typhoon.radius70_km[1]) == (150, 90)
    assert is_same_storm(depression, typhoon)
    assert is_same_storm(parse_single_track(FIRST_KML), typhoon)
    assert not is_same_storm(depression, neighbour)


@pytest.mark.parametrize(
    "content",
    [
        make_keyless_json(None),
        make_keyless_json({"TropicalCyclones": None}),
        make_keyless_json({"TropicalCyclones": {"TropicalCyclone": []}}),
        json.dumps({"result": {"resource_id": "W-C0034-005"}, "records": {}}),
        "<kml><Folder><name>颱風消息</name></Folder></kml>",
    ],
)
def test_cwa_file_without_storms_raises_no_storm_error(content):
    with pytest.raises(NoStormError, match="lists no storm"):
        parse_content(content)


def test_cwa_storm_without_position_is_reported_and_other_storms_are_read():
    damaged = make_keyless_storm("8", 31, lon="", TyphoonName="BORA")
    damaged["ForecastData"]["Fix"] *= 5
    parse_result = parse_keyless_storms(damaged, make_keyless_storm("9", 31))
    assert [track.storm_id for track in parse_result.tracks] == ["CWA2030-TD09"]
    assert "Bora is not read" in get_report_text(parse_result)


def make_wenzhou_json(forecasts):
    def make_point(time, lon, **extra_fields):
        return {"time": f"2030-08-{time}:00:00", "latitude": 20, "longitude": lon, "speed": 0} | extra_fields

    sets = [
        {"sets": name, "points": [make_point(*item) for item in points]} for name, points in forecasts.items()
    ]
    points = [
        make_point("06T02", 130, radius7=300, forecast=None),
        make_point("06T08", 129, radius7=0, forecast=sets),
    ]
    return json.dumps([{"tfbh": "203007", "ename": "ALBA", "name": "艾芭", "points": points}])


def test_wenzhou_json_prefers_cwa_and_drops_unreachable_point():
    parse_result = parse_content(
        make_wenzhou_json(
            {
                "日本": [("07T08", 126), ("08T08", 12.3), ("09T08", 120)],
                "中国台湾": [("07T08", 125)],
                "中国": [("07T16", 124), ("08T16", 121)],
            }
        )
    )
    (track,) = parse_result.tracks
    assert summarize_bulletins(track) == [
        ("CMA", "08-06T00", "", 3),
        ("CWA", "08-06T00", "", 1),
        ("JMA", "08-06T00", "", 2),
    ]
    assert (track.lon.tolist(), track.number) == ([130, 129, 125], "")
    assert (track.gale_radius_km[0], track.radius_agency) == (300, "CMA-single")
    assert np.isnan(track.wind_ms).all()
    assert format_timestamps(track.bulletins[0].track.time[1:]) == ["2030-08-07T00:00", "2030-08-08T00:00"]
    assert "20, 12.3 is farther" in get_report_text(parse_result)


def make_zhejiang_json(stated_issue_time):
    def make_point(time, lon, **extra_fields):
        return {
            "time": f"2030-08-{time}:00:00",
            "lat": "20.00",
            "lng": str(lon),
            "speed": "40",
        } | extra_fields

    def make_fix(time, lon):
        forecast = {
            "tm": "美国",
            "forecastpoints": [make_point(time, lon), make_point("07 08", 125, ybsj=stated_issue_time)],
        }
        return make_point(time, lon, radius7="400|470|250|310", forecast=[forecast])

    return json.dumps(
        {"tfid": "203007", "enname": "ALBA", "points": [make_fix("06 11", 129), make_fix("06 14", 128)]}
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stated_issue_time", "expected_issue_time"),
    [("2030-08-06T00:00:00.000+00:00", "08-06T00"), ("2030-08-06 00:00:00", "08-06T00"), (None, "08-06T03")],
)
def test_zhejiang_json_deduplicates_repeated_forecast(stated_issue_time, expected_issue_time):
    track = parse_single_track(make_zhejiang_json(stated_issue_time))
    assert summarize_bulletins(track) == [("JTWC", expected_issue_time, "", 1)]
    assert format_timestamps(track.time) == ["2030-08-06T03:00", "2030-08-06T06:00", "2030-08-07T00:00"]
    assert (track.gale_radius_km[0], track.radius_agency, track.wind_ms[0]) == (357.5, "CMA", 40)


A_DECK = """WP, 11, 2030080600, 01, CARQ,  -6, 146N, 1358E,  35,    0
WP, 11, 2030080600, 01, CARQ,   0, 150N, 1350E,  40,  996, TS,  34, NEQ,  80,  60,  40,  20
WP, 11, 2030080600, 03, JTWC,   0, 150N, 1350E,  40,  996, TS
WP, 11, 2030080600, 03, JTWC,  12, 154N, 1342E,  50,  990, TS,  34, AAA, 100,   0,   0,   0
WP, 11, 2030080600, 03, JTWC,  12, 154N, 1342E,  50,  990, TS,  50, AAA,  30,   0,   0,   0
WP, 11, 2030080600, 03, AP01,  12, 155N, 1341E,  45,  992, XX
WP, 11, 2030080600, 03, XTRP,  12, 158N, 1334E,   0,    0
WP, 11, 2030080600, 03, DSHP,  12,   0N,    0W,  55,    0
WP, 11, 2030080606, 01, CARQ,  -6, 151N, 1349E,  40,    0
WP, 11, 2030080606, 01, CARQ,   0, 152N, 1346E,  45,  994, TS
WP, 11, 2030080606, 03, RJTD,  24, 160N, 1330E,  55,  985, TS
"""


def test_a_deck_parses_analyses_agencies_and_members():
    parse_result = parse_content(A_DECK)
    (track,) = parse_result.tracks
    assert summarize_bulletins(track) == [
        ("GEFS", "08-06T00", "AP01", 1),
        ("JTWC", "08-06T00", "", 2),
        ("JMA", "08-06T06", "", 1),
    ]
    assert (track.lat.tolist(), track.ended_at) == ([14.6, 15, 15.2, 16], None)
    assert (track.gale_radius_km[1], track.radius_agency) == (pytest.approx(50 * 1.852), "JTWC")
    assert track.bulletins[1].track.gale_radius_km[1] == pytest.approx(185.2)
    assert not parse_result.report.repairs


def make_weather_lab_csv(samples):
    header = "init_time,track_id,sample,valid_time,lead_time,lat,lon,maximum_sustained_wind_speed_knots"
    rows = [
        f"2030-08-06 00:00:00,WP112030,{sample},2030-08-0{6 + day} 00:00:00,{day} days 00:00:00,"
        f"{21 + day * (2 + sample / 10)},{127 - day},85,100,200,100,200"
        for sample in samples
        for day in range(3)
    ]
    radii = "".join(f",radius_34_knot_winds_{side}_km" for side in ("ne", "se", "sw", "nw"))
    return "\n".join(["# Experimental", header + radii, *rows])


@pytest.mark.slow
def test_weather_lab_csv_maps_mean_to_forecast_and_samples_to_members():
    track = parse_single_track(make_weather_lab_csv([-1, 0.0, 1.0]))
    assert summarize_bulletins(track) == [("Weather Lab", "08-06T00", member, 3) for member in ("", "0", "1")]
    assert (track.lat.tolist(), track.is_forecast.tolist()) == ([21, 22.9, 24.8], [False, True, True])
    assert track.gale_radius_km.tolist() == [150] * 3
    assert not parse_single_track(make_weather_lab_csv([0, 1])).is_forecast.any()


TWO_AGENCY_TABLES = {
    "issue and valid times": """agency,issue_time,time,lat,lon
,,2030-08-06T00Z,20,130
中央氣象署,2030-08-06T00Z,2030-08-07T00Z,21,127
JMA,2030-08-06T00Z,2030-08-07T00Z,22,128""",
    "issue time and lead": """model,init_time,tau,lat,lon
CWB,2030-08-06T00Z,0,20,130
CWB,2030-08-06T00Z,24,21,127
RJTD,2030-08-06T00Z,24,22,128""",
    "valid time and lead": """agency,time,lead_time,lat,lon
CWA,2030-08-06T00Z,0 days 00:00:00,20,130
CWA,2030-08-07T00Z,1 days 00:00:00,21,127
JMA,2030-08-07T00Z,1 days 00:00:00,22,128""",
    "kind column only": """source,kind,time,lat,lon
CWA,observed,2030-08-06T00Z,20,130
CWA,forecast,2030-08-07T00Z,21,127
JMA,forecast,2030-08-07T00Z,22,128""",
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", TWO_AGENCY_TABLES)
def test_generic_table_parses_one_bulletin_per_agency(layout):
    track = parse_single_track(TWO_AGENCY_TABLES[layout])
    assert [summary[:2] for summary in summarize_bulletins(track)] == [
        ("CWA", "08-06T00"),
        ("JMA", "08-06T00"),
    ]
    assert [bulletin.track.lat[-1] for bulletin in track.bulletins] == [21, 22]
    assert format_timestamps(track.time) == ["2030-08-06T00:00", "2030-08-07T00:00"]
    assert track.lat.tolist() == [20, 21]


def test_source_column_marks_forecast_rows():
    track = parse_single_track(
        "time,lat,lon,source\n2030-08-06T00Z,21,127,analysis\n2030-08-07T00Z,23,122,forecast"
    )
    assert track.is_forecast.tolist() == [False, True]
    assert summarize_bulletins(track) == [("", "08-06T00", "", 2)]


def test_get_snapshot_excludes_later_bulletins():
    snapshot = parse_single_track(A_DECK).get_snapshot(np.datetime64("2030-08-06T03"))
    assert [bulletin.agency for bulletin in snapshot.bulletins] == ["GEFS", "JTWC"]


def test_apply_track_edits_replaces_edited_bulletin():
    storm = parse_single_track(TWO_AGENCY_TABLES["kind column only"])
    rows = build_editable_fixes(storm, TAIWAN_DISPLAY_ZONE)
    unchanged = apply_track_edits(storm, parse_edited_track(rows, "", TAIWAN_DISPLAY_ZONE))
    assert unchanged.bulletins == storm.bulletins
    rows.loc[2, "lat"] = "24"
    corrected = apply_track_edits(storm, parse_edited_track(rows, "", TAIWAN_DISPLAY_ZONE))
    assert {bulletin.agency: bulletin.track.lat[-1] for bulletin in corrected.bulletins} == {
        "CWA": 24,
        "JMA": 22,
    }


def get_track_contents(track):
    tracks = [track, *(bulletin.track for bulletin in track.bulletins)]
    fixes = [[str(getattr(item, field).tolist()) for field in FIX_FIELDS] for item in tracks]
    return summarize_bulletins(track), fixes, [(item.radius_agency, item.wind_period_min) for item in tracks]


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [A_DECK, make_zhejiang_json(None), make_weather_lab_csv([0, 1]), files.make_cwa_file("cwa"), FIRST_KML],
    ids=["a-deck", "zhejiang", "weather lab", "cwa", "kml"],
)
def test_bulletin_table_round_trips(content):
    track = parse_single_track(content)
    reloaded = parse_single_track(encode_csv(build_bulletin_table([track])))
    assert get_track_contents(reloaded) == get_track_contents(track)


def test_track_export_preserves_forecast_agency():
    reloaded = parse_single_track(encode_csv(build_track_export_table([parse_single_track(FIRST_KML)])))
    assert summarize_bulletins(reloaded) == [("CWA", "12-31T06", "", 3)]


def test_track_command_prints_bulletins_of_all_agencies(cli, tmp_path):
    (tmp_path / "deck.dat").write_text(A_DECK)
    table = cli("track", tmp_path / "deck.dat", "--bulletins")
    assert set(table["agency"].dropna()) == {"GEFS", "JTWC", "JMA"}


def test_morakot_forecast_file_has_bulletins_of_five_agencies(records):
    (track,) = parse_content((records / "forecasts" / "200908.json").read_bytes()).tracks
    assert {bulletin.agency for bulletin in track.bulletins} == {"CWA", "CMA", "JMA", "JTWC", "HKO"}
    assert (track.label, track.radius_agency) == ("Morakot 2009", "CMA-single")


@pytest.mark.slow
def test_cwa_kmz_bulletins_match_cwa_json(samples):
    storms = {
        track.name: track
        for track in parse_content((samples / "cwa-kmz-bulletins-2025.zip").read_bytes()).tracks
    }
    assert len(storms) == 9
    (json_bulletin,) = parse_content((samples / "W-C0034-005-2025-09.json").read_bytes()).tracks[0].bulletins
    kmz_track = next(
        bulletin.track
        for bulletin in storms["Ragasa"].bulletins
        if bulletin.issue_time == json_bulletin.issue_time
    )
    for field in ("time", "lat", "lon"):
        np.testing.assert_array_equal(getattr(kmz_track, field), getattr(json_bulletin.track, field))


@pytest.mark.parametrize(
    ("header", "observed", "forecast"),
    [
        ("what", "analysis", "forecast"),
        ("階段", "過去", "預報"),
        ("x1", "", "24 h forecast"),
        ("phase", "no forecast", "Projected"),
        ("O/F", "O", "F"),
        ("forecast", "observed", "forecast"),
        ("predicted", "0", "1"),
        ("observed", "yes", "no"),
    ],
)
def test_status_column_marks_forecast_rows_under_any_header(header, observed, forecast):
    parse_result = parse_content(
        files.make_track_csv(f"lat,lon,{header}", f"20,130,{observed}", f"21,129,{forecast}")
    )
    assert parse_result.tracks[0].is_forecast.tolist() == [False, True]
    assert "Not used" not in get_report_text(parse_result)


def test_status_column_marks_forecast_rows_in_json_and_workbook():
    header = ["time", "lat", "lon", "what"]
    rows = [["2030-08-06T00Z", 20, 130, "analysis"], ["2030-08-07T00Z", 21, 127, "forecast"]]
    records = json.dumps([dict(zip(header, row, strict=True)) for row in rows])
    for content in (records, files.make_workbook(track=[header, *rows])):
        assert parse_single_track(content).is_forecast.tolist() == [False, True]


def test_constant_column_does_not_override_lead_times():
    content = files.make_track_csv("lat,lon,tau,product", "20,130,,forecast track", "21,129,6,forecast track")
    assert parse_single_track(content).is_forecast.tolist() == [False, True]


def make_bulletin_csv(*forecast_lats):
    rows = [f"CWA,2030-08-06T00Z,2030-08-07T00Z,{lat},127" for lat in forecast_lats]
    return "\n".join(["agency,issue_time,time,lat,lon", ",,2030-08-06T00Z,20,130", *rows])


@pytest.mark.parametrize("lats", [(21, 22), (21, 22, 21)])
def test_later_row_corrects_bulletin_in_same_file(lats):
    parse_result = parse_content(make_bulletin_csv(*lats))
    assert parse_result.tracks[0].lat.tolist() == [20, lats[-1]]
    assert "used as a correction" in get_report_text(parse_result)


@pytest.mark.parametrize(("lat", "is_reported"), [(22, True), (21, False)])
def test_zip_reports_member_that_corrects_another(lat, is_reported):
    parse_result = parse_content(make_zip({"b.csv": make_bulletin_csv(lat), "a.csv": make_bulletin_csv(21)}))
    assert parse_result.tracks[0].lat.tolist() == [20, lat]
    assert ("Those of b.csv are used" in get_report_text(parse_result)) == is_reported


DECK_COMMENTS = "# Terms of use, version 4\n#   https://example.org/terms.pdf\n# BEGIN DATA\n"


def test_deck_comments_are_skipped_and_ensemble_is_reported_as_model():
    rows = [f"WP, 11, 2030080600, 03, F000, {tau}, 150N, {1350 - tau}E, 40, 996" for tau in (0, 6)]
    parse_result = parse_content(DECK_COMMENTS + "\n".join(rows))
    assert not parse_result.report.repairs
    assert "Model forecasts: 1 (Weather Lab)" in get_report_text(parse_result)


def test_deck_with_only_comments_raises_no_storm_error():
    with pytest.raises(NoStormError, match="no storm"):
        parse_content(DECK_COMMENTS)


def test_digital_typhoon_kml_dates_fix_at_end_of_time_span():
    placemark = (
        "<Placemark><TimeSpan><begin>2030-08-06T00:01:00Z</begin><end>2030-08-06T06:00:00Z</end></TimeSpan>"
        "<description>&lt;td&gt;960 hPa&lt;/td&gt;&lt;td&gt;80 kt (41 m/s)&lt;/td&gt;</description>"
        "<Point><coordinates>127,21,500</coordinates></Point></Placemark>"
    )
    track = parse_single_track(
        f"<kml><Folder><name>Typhoon 203007 (ALBA)</name><Folder>{placemark}</Folder></Folder></kml>"
    )
    assert (format_timestamps(track.time), track.name, track.number) == (["2030-08-06T06:00"], "Alba", "3007")
    assert (track.pressure_hpa[0], round(track.wind_ms[0], 1)) == (960, 41.2)


@pytest.mark.parametrize("separator", [";", "\t", '","'])
def test_a_deck_is_unchanged_by_spreadsheet_separators(separator):
    expected = parse_single_track(A_DECK).fingerprint
    assert parse_single_track(A_DECK.replace(",", separator)).fingerprint == expected


def test_issue_times_use_date_order_of_valid_times():
    track = parse_single_track(
        "issue_time,time,lat,lon\n,12/08/2030 00:00,20,130\n12/08/2030 00:00,13/08/2030 00:00,21,127"
    )
    assert summarize_bulletins(track) == [("", "08-12T00", "", 1)]


@pytest.mark.parametrize(("later_wind", "expected_wind_ms"), [("", 40), ("45", 45)])
def test_repeated_forecast_point_has_last_stated_wind(later_wind, expected_wind_ms):
    rows = [f"2030-08-06T00Z,2030-08-07T00Z,21,127,{wind}" for wind in ("40", later_wind)]
    track = parse_single_track("\n".join(["issue_time,time,lat,lon,wind_ms", *rows]))
    assert track.wind_ms.tolist() == [expected_wind_ms]
