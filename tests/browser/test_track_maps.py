import io
import re

import numpy as np
import pytest
from PIL import Image

from core.reporting.charts import theme

pytestmark = pytest.mark.browser

MAP_SELECTOR = "[data-testid=stDeckGlJsonChart]"
TABLE_ROW_COUNT = 11  # including the header


def capture_rgb_channels(element):
    return np.moveaxis(
        np.asarray(Image.open(io.BytesIO(element.screenshot())).convert("RGB"), dtype=int), -1, 0
    )


def find_selected_row(tab):
    """Return the selected row's index.

    The table is a canvas, so the checkbox is located by its blue colour.
    """
    red, _, blue = capture_rgb_channels(tab.page.get_by_test_id("stDataFrame"))[..., :35]
    return np.median(np.nonzero(blue - red > 100)[0]) // (len(red) / TABLE_ROW_COUNT)


def click_analog_track(tab):
    """Click the northernmost green pixel clear of the top edge, where tracks are well separated."""
    deck = tab.page.locator(MAP_SELECTOR)
    red, green, blue = capture_rgb_channels(deck)
    is_green = (green - red > 55) & (green > blue)
    y, x = np.argwhere(is_green[60:])[0].tolist()
    deck.hover(position={"x": x, "y": y + 60})
    rank, storm = re.search(r"(\d+)\. (.+)", deck.locator(".deck-tooltip:visible").inner_text()).groups()
    deck.click(position={"x": x, "y": y + 60})
    return int(rank), storm


def test_track_click_selects_analog_and_shows_warping_path(map_tab):
    assert map_tab.open("analogs").has_map_colour(theme.ANALOG)
    initial_storm = re.search("Selected: (.+)", map_tab.text)[1]
    rank, storm = click_analog_track(map_tab)
    assert storm != initial_storm
    map_tab.page.get_by_text(f"Selected: {storm}").wait_for()
    assert map_tab.wait_until_idle().has_map_colour(theme.LIMIT)
    assert find_selected_row(map_tab) == rank
    map_tab.page.get_by_role("tab", name="Warping path").click()
    map_tab.wait_until_idle().page.get_by_text("How this works").click()
    assert f"Warping {storm} onto" in map_tab.wait_until_idle().text and "DTW pairs each fix" in map_tab.text


def test_time_slider_reuses_map_canvas_without_refetching_land(map_tab):
    assert map_tab.open("storm?mode=forecast").has_map_colour(theme.FORECAST)
    canvas, initial_text, requested_urls = (
        map_tab.page.locator(f"{MAP_SELECTOR} canvas").first.element_handle(),
        map_tab.text,
        [],
    )
    map_tab.page.on("request", lambda request: requested_urls.append(request.url))
    map_tab.page.get_by_role("slider").first.press("ArrowLeft")
    assert map_tab.wait_until_idle().text != initial_text and canvas.evaluate("canvas => canvas.isConnected")
    assert [url for url in requested_urls if url.endswith("/land.json")] == []
