"""The workflow from a storm to its hydrograph, without records or network access."""

import re

import pytest

from core.reporting.charts import theme
from core.reporting.exports.tables import encode_csv
from core.tracks.table import build_track_export_table
from tests.storms import make_direct_hit_track

pytestmark = pytest.mark.browser


def assert_pages_show_storm(tab, label):
    assert label in tab.text
    assert tab.has_map_colour(theme.INTENSITY[4])
    assert f"most like {label}" in tab.navigate("Track", "Analogs").text
    assert tab.has_map_colour(theme.SEQUENTIAL[0])
    assert label in tab.navigate("Track", "Track forecast").text
    assert tab.has_map_colour(theme.FORECAST)
    assert f"{label} falls in cell" in tab.navigate("Track", "Track map (SOM)").text
    assert re.search(
        rf"{label} is predicted to bring Shihmen a peak of \d,\d{{3}}", tab.navigate("", "Inflow").text
    )
    assert tab.page.locator(".js-plotly-plot .scatterlayer path.js-line").count() >= 3


def test_default_storm_appears_on_track_and_inflow_pages(map_tab):
    assert_pages_show_storm(map_tab.open(), "Soudelor 2015")
    assert "Measured peak: 5,634" in map_tab.text


def test_uploaded_storm_is_hidden_from_other_users(map_tab, create_tab, server):
    map_tab.open().upload_storm(
        encode_csv(build_track_export_table([make_direct_hit_track(name="Private")])).encode()
    )
    assert_pages_show_storm(map_tab, "Private 2030")
    other_tab = create_tab(server).open(map_tab.page.url.removeprefix(f"{server}/"))
    assert "Upload it again" in other_tab.text
    assert "Private" not in other_tab.page.content()


def test_som_cell_click_selects_cell(tab):
    chart = tab.open("som").page.locator(".js-plotly-plot .nsewdrag")
    box = chart.bounding_box()
    tab.page.mouse.move(box["x"] + 0.37 * box["width"], box["y"] + 0.11 * box["height"])
    tab.page.wait_for_timeout(300)
    tab.page.mouse.click(box["x"] + 0.37 * box["width"], box["y"] + 0.11 * box["height"], delay=50)
    assert tab.wait_until_idle().page.get_by_role("combobox", name="Floods of cell").input_value() == "2"


def test_ranking_row_click_selects_analog(tab):
    grid = tab.open("analogs").page.get_by_test_id("stDataFrame")
    assert "Selected: Janis 1995" in tab.text
    grid.click(position={"x": 17, "y": 115})
    tab.page.get_by_text("Selected: Krovanh 2003").wait_for()


def test_rain_forecast_applies_to_inflow_and_release_until_removed(tab):
    tab.open("inflow").open_tab("Rain forecast")
    for day, expected in (
        ("2015-08-08", "rain forecast"),
        ("2016-01-01", "is not used"),
        ("2015-08-08", "rain forecast"),
    ):
        rain = f"time,rain_mm\n{day} 06:00,200\n{day} 12:00,100\n{day} 18:00,0\n".encode()
        headline = tab.upload("hourly rain forecast", f"{day}.csv", rain).text.split("Peak inflow")[0]
        assert expected in headline
        # After a rejected file, the previous file stays in use.
        assert "300 mm from the rain forecast" in headline
    assert "464 mm" not in tab.navigate("", "Release").text
    tab.navigate("", "Inflow").page.get_by_role("button", name="Remove").click()
    tab.page.get_by_text("Rain: 464 mm").wait_for()
