"""Local mocks of the live services. The responses have the real structure and synthetic values."""

import importlib
import json
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from core.arrays import HOUR
from core.io.feeds import fetching
from tests.io.rain_grids.files import serve_rain_grids
from tests.io.tracks.files import make_zip
from tests.local_server import run_local_server

START = np.datetime64("2030-08-05T00:00:00")
OLD_GRID_START = np.datetime64("2020-08-05T00:00:00")
FEED_PATHS = {"CWA": "/cwa", "WRA": "/wra", "Open-Meteo": "/rain"}
ALBA, BORA = ("艾芭", "ALBA"), ("波拉", "BORA")
_LEADS_H = (12, 24, 48, 72, 96)


class _ResponsesByPath(dict):
    """A dict whose `get` ignores the query string of the key."""

    def get(self, path, default):
        return super().get(urlsplit(path).path, default)


@contextmanager
def serve_mock_feeds(monkeypatch, use_cache=False):
    """Redirect every feed to one local server. The response cache is disabled unless `use_cache` is set.

    The server starts with only old rain grids, as CWA's has outside a land warning.
    """
    with run_local_server(monkeypatch) as server:
        server.responses = _ResponsesByPath()
        serve_rain_grids(server, OLD_GRID_START, [0, *[None] * 6, 0])
        if not use_cache:
            monkeypatch.setattr(fetching, "CACHE_TTL_S", 0)
            monkeypatch.setattr(fetching, "FAILURE_CACHE_TTL_S", 0)
        fetching.clear_feed_cache()
        try:
            yield server
        finally:
            fetching.clear_feed_cache()


def set_wall_clock(monkeypatch, time):
    """Make `read_wall_clock` return `time` in every module of the watch that imports it.

    `core.times` itself is not patched, or a module imported later would retain the mock.
    """
    for name in ("core.cli.watch", "core.cli.watch_update"):
        importlib.import_module(name)
    for name, module in list(sys.modules.items()):
        if (
            name.startswith(("core.", "pages."))
            and name != "core.times"
            and "read_wall_clock" in vars(module)
        ):
            monkeypatch.setattr(module, "read_wall_clock", lambda: np.datetime64(time, "s"))


def _compute_position(hours, north_offset_deg):
    """Return the position `hours` after the start. With no offset, the storm reaches Taiwan in 63 h."""
    return 20 + north_offset_deg + 0.07 * hours, 132 - 0.17 * hours


def build_cwa_json(step, start=START, storms=((*ALBA, 0),), leads_h=_LEADS_H):
    """Build the keyless JSON of the storms of `build_cwa_kmz`. It also has the fixes since `start`."""

    def format_time(hours):
        return f"{_to_taiwan_time(start + hours * HOUR):%Y-%m-%dT%H:%M:%S}+08:00"

    def build_fix(hours, north_offset_deg, **fields):
        lat, lon = _compute_position(hours, north_offset_deg)
        position = {"CoordinateLongitude": f"{lon:.2f}", "CoordinateLatitude": f"{lat:.2f}"}
        return position | {"MaxWindSpeed": "43", "Pressure": "950", "Circle15ms": {"Radius": "250"}} | fields

    cyclones = [
        {
            "Year": format_time(0)[:4],
            "TyphoonName": english,
            "CwaTyphoonName": chinese,
            "CwaTdNo": str(number + 1),
            "CwaTyNo": str(number),
            "AnalysisData": {
                "Fix": [
                    build_fix(hours, north_offset_deg, DateTime=format_time(hours))
                    for hours in range(0, 6 * step + 1, 6)
                ]
            },
            "ForecastData": {
                "Fix": [
                    build_fix(
                        6 * step + lead_h,
                        north_offset_deg + 0.02 * step,
                        InitialTime=format_time(6 * step),
                        ForecastHour=str(lead_h),
                        Radius70PercentProbability=str(30 + 2 * lead_h),
                    )
                    for lead_h in leads_h
                ]
            },
        }
        for number, (chinese, english, north_offset_deg) in enumerate(storms, 7)
    ]
    # CWA writes a single storm as an object, not a list.
    dataset = {"TropicalCyclones": {"TropicalCyclone": cyclones[0] if len(cyclones) == 1 else cyclones}}
    return json.dumps({"cwaopendata": {"Sent": format_time(6 * step), "Dataset": dataset}}).encode()


def _to_taiwan_time(time):
    return pd.Timestamp(time + 8 * HOUR)


def build_cwa_kmz(step, start=START, storms=((*ALBA, 0),)):
    """Build the bulletin issued `6 * step` hours after `start`.

    Each of `storms` is (Chinese name, English name, northward offset in degrees).
    """
    issued = start + 6 * step * HOUR

    def build_placemark(hours, north_offset_deg, title="", text=""):
        lat, lon = _compute_position(6 * step + hours, north_offset_deg)
        label = f"{title}{_to_taiwan_time(issued + hours * HOUR):%m月%d日%H時}"
        geometry = f"<Point><coordinates>{lon:.2f},{lat:.2f},0</coordinates></Point>"
        return f"<Placemark><name>{label}</name><description>{text}</description>{geometry}</Placemark>"

    storm_elements = ""
    for number, (chinese, english, north_offset_deg) in enumerate(storms, 7):
        text = f"中度颱風 {chinese} (編號第 {number} 號，國際命名 {english})，颱風中心氣壓 950 百帕，"
        text += "近中心最大風速每秒 43 公尺，七級風半徑 250 公里。"
        forecast_placemarks = "".join(
            build_placemark(hours, north_offset_deg + 0.02 * step) for hours in _LEADS_H
        )
        storm_elements += (
            f"<Folder><name>{chinese}</name><Folder><name>預測颱風位置</name>{forecast_placemarks}</Folder>"
        )
        storm_elements += f"{build_placemark(0, north_offset_deg, f'{chinese} - ', text)}</Folder>"
    header = f"<name>颱風消息</name><description>{_to_taiwan_time(issued):%Y-%m-%dT%H:%M}+08:00</description>"
    document = f"<Document><Folder>{header}{storm_elements}</Folder></Document>"
    kml = f'<kml xmlns="http://www.opengis.net/kml/2.2">{document}</kml>'
    return make_zip({"doc.kml": f'<?xml version="1.0" encoding="UTF-8"?>{kml}'.encode()})


def build_wra_json(last_time, hour_count=6, inflow_cms=120):
    """Build unsorted records of strings for two reservoirs, up to the UTC hour `last_time`."""
    rows = [
        {
            "accumulaterainfallincatchment": "",
            "effectivewaterstoragecapacity": "18400.5",
            "inflowdischarge": f"{flow + hour:.1f}",
            "observationtime": f"{_to_taiwan_time(last_time - hour * HOUR):%Y-%m-%dT%H:%M:%S}",
            "reservoiridentifier": reservoir_id,
            "statustype": "",
            "totaloutflow": "60.0",
            "waterlevel": level,
        }
        for reservoir_id, flow, level in (("10205", 9, "160.2"), ("10201", inflow_cms, "243.1"))
        for hour in range(hour_count)
    ]
    return json.dumps(rows).encode()


def build_open_meteo_json(first_time, member_count=5):
    times = [f"{time:%Y-%m-%dT%H:%M}" for time in pd.date_range(first_time, periods=120, freq="h")]
    names = ["precipitation", *(f"precipitation_member{number:02}" for number in range(1, member_count))]
    rain = {
        name: [(4 + number) * float(50 <= hour < 80) for hour in range(120)]
        for number, name in enumerate(names)
    }
    units = {"time": "iso8601"} | dict.fromkeys(names, "mm")
    metadata = {"latitude": 24.75, "longitude": 121.25, "utc_offset_seconds": 0, "timezone": "GMT"}
    return json.dumps(metadata | {"hourly_units": units, "hourly": {"time": times} | rain}).encode()
