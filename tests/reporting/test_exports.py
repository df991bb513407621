import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

from core.io.tracks.reader import read_tracks
from core.reporting.exports.briefing import render_briefing
from core.reporting.exports.charts import build_file_stem
from core.reporting.exports.workbook import build_workbook
from core.times import TAIWAN_DISPLAY_ZONE
from core.workspace.scenario import Scenario
from pages.sections.report.geojson import build_scenario_geojson
from tests.storms import make_direct_hit_track

MARKUP_NAME = "=1+1</script><b>x</b>颱"


@pytest.fixture(scope="module")
def scenario():
    track = make_direct_hit_track(
        name=MARKUP_NAME, is_forecast=np.arange(21) > 6, radius70_km=np.full(21, 80)
    )
    return Scenario(track, rain_mm=300, level_m=244)


def test_workbook_contains_results_and_no_formulas(scenario):
    data = build_workbook(scenario, TAIWAN_DISPLAY_ZONE)
    sheets = pd.read_excel(io.BytesIO(data), sheet_name=None, engine="openpyxl")
    assert sheets["Track"]["name"][0] == MARKUP_NAME
    assert sheets["Predicted inflow"]["inflow_cms"].max() == pytest.approx(
        scenario.inflow().peak_cms, abs=0.01
    )
    with zipfile.ZipFile(io.BytesIO(data)) as files:
        assert not any(b"<f>" in files.read(name) for name in files.namelist())


def test_briefing_escapes_storm_name(scenario):
    briefing_html = render_briefing(scenario, TAIWAN_DISPLAY_ZONE)
    assert "<b>x</b>" not in briefing_html
    assert "=1+1&lt;/script&gt;&lt;b&gt;x&lt;/b&gt;颱" in briefing_html


@pytest.mark.slow
@pytest.mark.parametrize(
    "export",
    [
        lambda scenario: build_workbook(scenario, TAIWAN_DISPLAY_ZONE),
        lambda scenario: build_scenario_geojson(scenario).encode(),
    ],
    ids=["workbook", "geojson"],
)
def test_exported_track_round_trips(scenario, export):
    (loaded,) = read_tracks(export(scenario)).tracks
    assert loaded.name == MARKUP_NAME
    np.testing.assert_array_equal(loaded.time, scenario.available_track.time)
    for field in ("lat", "lon", "pressure_hpa", "is_forecast"):
        np.testing.assert_allclose(getattr(loaded, field), getattr(scenario.available_track, field))


def test_geojson_contains_only_the_forcing_track_cone(scenario):
    features = json.loads(build_scenario_geojson(scenario))["features"]
    cones = [
        feature["properties"]["what"] for feature in features if feature["geometry"]["type"] == "Polygon"
    ]
    assert cones == ["Official forecast, 70% cone"]


def test_build_file_stem_removes_path_and_markup_characters():
    assert build_file_stem("../<b>蘇迪勒</b> 2015", "inflow") == "b-蘇迪勒-b-2015-inflow"


@pytest.mark.slow
@pytest.mark.parametrize("fix_index", [0, -1])
def test_exports_omit_only_unavailable_sections_at_first_and_last_fix(soudelor, fix_index):
    scenario = Scenario(soudelor, at=soudelor.time[fix_index], level_m=244)
    briefing_html = render_briefing(scenario, TAIWAN_DISPLAY_ZONE)
    sheets = pd.read_excel(
        io.BytesIO(build_workbook(scenario, TAIWAN_DISPLAY_ZONE)), sheet_name=None, engine="openpyxl"
    )
    assert "Soudelor 2015" in briefing_html and "plotly.js" in briefing_html
    assert ("A section is omitted" in briefing_html) == ("Predicted inflow" not in sheets) == (fix_index == 0)
    assert {"Track", "Analogs"} <= sheets.keys()
    assert json.loads(build_scenario_geojson(scenario))["features"]


@pytest.mark.slow
def test_replay_exports_omit_issue_time_and_cone(soudelor):
    replay = Scenario(soudelor, at="2015-08-06", mode="replay", rain_mm="measured")
    briefing_html = render_briefing(replay, TAIWAN_DISPLAY_ZONE)
    assert "Replay mode" in briefing_html
    forecast_phrases = ("Issue time", "Issued ", "70% cone", "Forecast mode")
    assert [phrase for phrase in forecast_phrases if phrase in briefing_html] == []
    assert "Polygon" not in build_scenario_geojson(replay)
