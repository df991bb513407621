"""End-to-end workflows of a hydrologist, a teacher and an analyst."""

import io
import json
import re

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from core.io.tracks.reader import read_tracks
from tests.io.tracks.files import make_cwa_api_response

pytestmark = pytest.mark.browser


def open_downloaded_html(tab, tmp_path, content):
    file = tmp_path / "download.html"
    file.write_bytes(content)
    page = tab.page.context.new_page()
    page.on("pageerror", lambda error: tab.errors.append(str(error)))
    page.goto(file.as_uri())
    page.locator(".js-plotly-plot .main-svg").first.wait_for()
    return page


def test_briefing_download_has_results_and_prints_on_one_page(tab, tmp_path):
    tab.open().upload_storm(make_cwa_api_response("ALBA")).navigate("", "Inflow").type(
        "Rain total, mm", "520"
    )
    assert "Forecast mode" in tab.text
    assert "on the official forecast" in tab.text
    peak = re.search(r"a peak of [\d,]+ m³/s", tab.text)[0]

    name, content = tab.navigate("Files", "Briefing and exports").download("One-page briefing")
    assert name == "alba-2030-briefing.html"
    briefing = open_downloaded_html(tab, tmp_path, content)
    assert briefing.locator(".js-plotly-plot").count() == 3
    text = briefing.inner_text("body")
    for expected in (
        peak,
        "520 mm",
        "艾芭",
        "Analog",
        "not an operating order",
        "Water Resources Agency",
        "TyphoonFlow 0.",
    ):
        assert expected in text
    assert len(re.findall(rb"/Type\s*/Page\b", briefing.pdf(prefer_css_page_size=True))) == 1


def test_worked_example_opens_and_its_link_restores_forecast(tab):
    page = tab.open("storm").page
    page.get_by_role("tab", name="Play").click()
    page.get_by_text("▶ Play").click()
    page.get_by_text("5 Aug 08:00 Taiwan time", exact=True).wait_for()

    page.get_by_role("tab", name="Worked examples").click()
    tab.wait_until_idle().page.get_by_role("button", name="Trami: the forecast fails").click()
    page.get_by_text("separate showers").wait_for()
    tab.wait_until_idle().page.get_by_text("How this works").click()
    page.locator(".katex").first.wait_for()
    tab.open_tab("Rain map").page.get_by_text("from Trami 2013, by the position of its centre").wait_for()

    page.get_by_role("radio", name="Forecast").click()
    headline = (
        tab.wait_until_idle()
        .type("Rain total, mm", "310")
        .page.locator("strong", has_text="a peak of")
        .inner_text()
    )
    assert headline in tab.open(page.url.removeprefix(f"{tab.url}/")).text


def test_chart_and_data_exports_match_page(tab, tmp_path, soudelor):
    tab.open("inflow?mode=forecast").page.get_by_role("button", name="Export").click()
    name, png = tab.download("PNG")
    assert name.startswith("soudelor-2015-inflow")
    assert Image.open(io.BytesIO(png)).width == round(183 / 25.4 * 300)
    page = open_downloaded_html(tab, tmp_path, tab.download("HTML")[1])
    for expected in ("Inflow to Shihmen, Soudelor 2015", "Inflow, m³/s", "10-90% band", "IBTrACS"):
        assert expected in page.inner_text("body")
    page.close()
    hourly_table = pd.read_csv(io.BytesIO(tab.download("CSV")[1]))
    hourly_table = hourly_table[hourly_table["series"] == "Predicted inflow"]
    assert f"{hourly_table['inflow_cms'].max():,.0f} m³/s" in tab.text
    tab.page.get_by_role("dialog").get_by_role("button", name="Close").click()

    tab.navigate("Files", "Briefing and exports")
    sheets = pd.read_excel(io.BytesIO(tab.download("Excel workbook")[1]), sheet_name=None, engine="openpyxl")
    assert sheets["Predicted inflow"]["inflow_cms"].tolist() == pytest.approx(
        hourly_table["inflow_cms"].tolist()
    )
    assert "蘇迪勒" in sheets["Settings"]["value"][0]
    features = json.loads(tab.download("GeoJSON")[1])["features"]
    assert "Polygon" in {feature["geometry"]["type"] for feature in features}
    track_csv = tab.download("Track, CSV")[1]
    assert track_csv.startswith(b"\xef\xbb\xbf")
    assert (
        read_tracks(track_csv).tracks[0].lat.tolist()
        == soudelor.get_snapshot(np.datetime64("2015-08-05T18")).lat.tolist()
    )
