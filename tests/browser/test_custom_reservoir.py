import re

import pytest

from core.reservoir.description import parse_description

pytestmark = pytest.mark.browser

FEITSUI_LAT_LON = (24.917, 121.717)
FILES = ("hourly-2023.csv", "hourly-2024.csv", "rain-2022.txt", "inflow-2022.txt")
# Offset of Feitsui from the centre of the initial map, in pixels east and north.
FEITSUI_OFFSET_PX = (80, 149)


def click_catchment(tab):
    box = tab.page.get_by_test_id("stDeckGlJsonChart").bounding_box()
    east, north = FEITSUI_OFFSET_PX
    position = box["x"] + box["width"] / 2 + east, box["y"] + box["height"] / 2 - north
    for _ in range(10):  # Retry: under load, the map can interpret a slow click as a long press.
        tab.page.mouse.click(*position)
        if "lat=" in tab.wait_until_idle().page.url:
            return
    pytest.fail("the map registered none of 10 clicks")


def test_reservoir_fitted_from_uploads_is_private_and_exportable(map_tab, create_tab, server, records):
    page = map_tab.open("own_reservoir").page
    click_catchment(map_tab)
    page.get_by_role("textbox", name="Name").fill("Feitsui")
    map_tab.type("Catchment area", "303")
    page.locator("input[type=file]").last.set_input_files([records / "feitsui" / name for name in FILES])
    page.get_by_text("Floods found:").wait_for()

    page.get_by_role("button", name="Fit the model").click()
    page.get_by_role("progressbar").wait_for()
    page.get_by_role("button", name="Forecast with it").wait_for(timeout=300_000)
    assert "Median NSE" in map_tab.wait_until_idle().text
    description = parse_description(map_tab.download("Download its TOML file")[1], "downloaded")
    assert (description.lat, description.lon) == pytest.approx(FEITSUI_LAT_LON, abs=0.03)
    assert {source.files for source in description.gauges} == set(FILES)
    model_name, model = map_tab.download("Download the model")

    page.get_by_role("button", name="Forecast with it").click()
    page.wait_for_url(re.compile("/inflow.*reservoir=own-"))
    assert "Feitsui" in map_tab.wait_until_idle().text

    other_tab = create_tab(server)
    assert "Feitsui" not in other_tab.open(page.url.removeprefix(f"{server}/")).page.inner_text("body")
    assert "Shihmen" in other_tab.text
    assert "Feitsui" not in other_tab.open("own_reservoir").page.inner_text("body")
    assert FILES[0] not in other_tab.text

    other_tab.page.get_by_text("Load a model").click()
    file = {"name": model_name, "mimeType": "application/json", "buffer": model}
    other_tab.page.locator("input[type=file]").first.set_input_files(file)
    other_tab.page.get_by_text("Every page now uses your model of Feitsui").wait_for()
    assert "of Feitsui" in other_tab.open("events").text
