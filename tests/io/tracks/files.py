"""Small files of synthetic storms in each agency's format, and helpers that parse them."""

import io
import json
import zipfile

import numpy as np
import xlsxwriter

from core.io.tracks.options import TrackOptions
from core.io.tracks.reader import read_tracks

CSV = """name,time,lat,lon,pressure_hpa,wind_ms
Alba,2015-08-06 12:00,20.5,130.5,1002,18.5
Alba,2015-08-06 18:00,21.0,129.0,980,30
Alba,2015-08-07 00:00,21.5,127.5,960,40
Alba,2015-08-07 06:00,22.0,126.0,940,51.4
"""
CMA = """66666 0000    2 0001 0000 0 6 (nameless)                         20310101
2029123018 1  80 1400 1004       0
2029123100 1  85 1390 1002      15
66666 0000    3 0002 3001,3002 0 6 Alba\t\t20310101
2030080100 2 150 1790  998      18   20
2030080106 3 155 1805  985      25
2030080109 3 160 1815  985      25
66666 0000    2 0002 3001 0 6 Alba(-)1                           20310101
2030080106 1 170 1800 1000      12
2030080112 1 175 1795 1000      12
66666 0000    2 0003 3003 0 6                                    20310101
2030090100 1 100 1300 1000      12
2030090106 1 105 1295 1000      12"""
JMA = """66666 5101  002      5101 0 6                                   19900101
51030100 002 2 100 1400 1000
51030106 002 9 105 1395  990
66666 2001  002 0001 2001 0 6                 ALBA              20210101
20050100 002 2 120 1300 1004     000
20050106 002 5 125 1293  935     100     30180 0140 30400 0260         #
"""
_ATCF_ROW_SUFFIX = ", TY, {}, NEQ, 9, 9, 9, 9, 1004, 200, 20, 0, 0, W, 0, , 0, 0, {}, D,"
ATCF = "\n".join(
    [
        "WP, 07, 2030080100,   , BEST,   0, 150N, 1795E,  30, 1000" + _ATCF_ROW_SUFFIX.format(0, "SEVEN"),
        *(
            "WP, 07, 2030080106,   , BEST,   0, 155N, 1795W, 100,  940"
            + _ATCF_ROW_SUFFIX.format(radius, "ALBA")
            for radius in (34, 50, 64)
        ),
        "WP, 07, 2030080106, 30, BEST,   0, 156N, 1794W, 100,  940" + _ATCF_ROW_SUFFIX.format(34, "ALBA"),
        "WP, 07, 2030080112,   , BEST,   0,   0N,    0E,  90,  950",
        "WP, 07, 2030080118,   , BEST,   0, 165N, 1780W, -999",
    ]
)
IBTRACS = """SID,NUMBER,BASIN,NAME,ISO_TIME,LAT,LON,WMO_WIND,WMO_PRES,WMO_AGENCY,USA_LAT,USA_WIND,USA_PRES
 , , , , ,degrees_north,degrees_east,kts,mb, ,degrees_north,kts,mb
2030213N15310,40,NA,NOT_NAMED,2030-08-01 00:00:00,15.0,-50.0, , , ,15.1,35,1005
2030213N15310,40,NA,NOT_NAMED,2030-08-01 03:00:00,15.2,-50.5, , , ,15.3,40,1003
2030214N20130,41,WP,ALBA,2030-08-02 00:00:00,20.0,130.0,100,940,tokyo,20.1,120,935
2030214N20130,41,WP,ALBA,2030-08-02 03:00:00,20.2,129.5, , , ,20.3,125,930
"""
# Hours from 2030-08-05 08:00 Taiwan time, latitude, longitude, pressure, wind and the 70% radius.
_CWA_OBSERVED = [(6 * n, 19 + n / 2, 133 - 1.2 * n, 970 - 5 * n, 33 + 2 * n) for n in range(6)]
_CWA_FORECAST = [(24, 23.5, 123.0, 940, 48, 90), (48, 25.0, 119.5, 975, 30, 150)]


def _format_cwa_time(hours):
    return f"2030-08-{5 + (8 + hours) // 24:02}T{(8 + hours) % 24:02}:00:00+08:00"


def make_cwa_api_response(*names):
    """Return a response of the current API, with one storm for each of `names`."""

    def make_fix(lat, lon, pressure, wind, **extra_fields):
        values = {"CoordinateLatitude": lat, "CoordinateLongitude": round(lon, 1), "Pressure": pressure}
        return {key: str(value) for key, value in (values | extra_fields | {"MaxWindSpeed": wind}).items()}

    storms = [
        {
            "Year": "2030",
            "TyphoonName": name,
            "CwaTyphoonName": "艾芭",
            "CwaTyNo": str(number),
            "AnalysisData": {
                "Fix": [make_fix(*rest, DateTime=_format_cwa_time(hours)) for hours, *rest in _CWA_OBSERVED]
            },
            "ForecastData": {
                "Fix": [
                    make_fix(
                        *rest,
                        InitialTime=_format_cwa_time(30),
                        ForecastHour=lead,
                        Radius70PercentProbability=radius,
                    )
                    for lead, *rest, radius in _CWA_FORECAST
                ]
            },
        }
        for number, name in enumerate(names, 7)
    ]
    return json.dumps(
        {"success": "true", "records": {"TropicalCyclones": {"TropicalCyclone": storms}}}
    ).encode()


def make_cwa_file(prefix):
    """Return `make_cwa_api_response("ALBA")` in the older file format, where one storm is not a list."""

    def make_fix(lat, lon, pressure, wind, **extra_fields):
        values = {"coordinate": f"{lon:.1f},{lat}", "pressure": pressure, "max_wind_speed": wind}
        return {key: str(value) for key, value in (values | extra_fields).items()}

    storm = {
        "year": "2030",
        "typhoon_name": "ALBA",
        f"{prefix}_typhoon_name": "艾芭",
        f"{prefix}_ty_no": "7",
        "analysis_data": {
            "fix": [make_fix(*rest, fix_time=_format_cwa_time(hours)) for hours, *rest in _CWA_OBSERVED]
        },
        "forecast_data": {
            "fix": [
                make_fix(
                    *rest, init_time=_format_cwa_time(30), tau=lead, radius_of_70percent_probability=radius
                )
                for lead, *rest, radius in _CWA_FORECAST
            ]
        },
    }
    document = {f"{prefix}opendata": {"dataset": {"tropicalCyclones": {"tropicalCyclone": storm}}}}
    return json.dumps(document, ensure_ascii=False).encode()


def make_ibtracs_csv(*storms):
    """Build an IBTrACS file with 3-hourly fixes. Each of `storms` is (id, name, date, longitude)."""
    rows = [
        f"{storm_id},{name},{day} {hour:02}:00:00,20,{lon - hour / 6},{60 - hour},PROVISIONAL"
        for storm_id, name, day, lon in storms
        for hour in range(0, 24, 3)
    ]
    return "\n".join(["SID,NAME,ISO_TIME,LAT,LON,USA_WIND,TRACK_TYPE", *rows]).encode()


NEWER_SEASONS_CSV = make_ibtracs_csv(
    ("A", "OLD", "2020-08-01", 130), ("B", "MEGI", "2030-08-01", 130), ("C", "BOB", "2030-08-01", -50)
)


def make_track_csv(header, *rows):
    """Return CSV text with a time column and one of `rows` every six hours."""
    times = np.datetime64("2015-08-06T00") + 6 * np.arange(len(rows))
    return "\n".join([f"time,{header}", *(f"{time},{row}" for time, row in zip(times, rows, strict=True))])


def make_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def make_workbook(**sheets):
    """Return an XLSX file. Each of `sheets` is a list of rows, or a dict of rows by index."""
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True, "default_date_format": "yyyy/m/d h:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def parse_content(content, **options):
    return read_tracks(content.encode() if isinstance(content, str) else content, TrackOptions(**options))


def parse_single_track(content, **options):
    (track,) = parse_content(content, **options).tracks
    return track


def get_report_text(parse_result):
    return "\n".join(parse_result.report.format_lines())


def format_timestamps(times):
    return [str(time)[:16] for time in times]
