"""Every input persists across navigation, a reload and a server restart, and only in its own browser."""

import re
from urllib.parse import urlsplit

import pytest

from core.reporting.exports.tables import encode_csv
from core.tracks.table import build_track_export_table
from tests.browser.driver import run_dashboard
from tests.storms import make_direct_hit_track

pytestmark = pytest.mark.browser

RAIN_CSV = b"time,rain_mm\n2030-08-04T00:00Z,90\n2030-08-04T06:00Z,210\n2030-08-04T12:00Z,120\n"
GAUGE_CSV = b"time,inflow_cms,level_m\n2030-08-02T13:00Z,140,243.2\n2030-08-02T14:00Z,150,243.3\n"


def enter_all_inputs(tab):
    tab.open("storm").upload_storm(
        encode_csv(build_track_export_table([make_direct_hit_track(name="Private").take(slice(7))])).encode()
    )
    tab.open_tab("Type or edit fixes")
    tab.type_in_grid(0, 2, 9, "18.7")
    tab.page.get_by_role("textbox", name="Name").fill("Corrected")
    tab.page.get_by_role("button", name="Use these fixes").click()
    tab.wait_until_idle().navigate("", "Inflow").open_tab("Rain forecast")
    tab.upload("hourly rain forecast", "rain.csv", RAIN_CSV).upload(
        "measured so far", "gauges.csv", GAUGE_CSV
    )
    tab.type("Rain total", "520").navigate("", "Release")
    grid = tab.page.get_by_test_id("stDataFrame").locator("visible=true").last
    grid.click(position={"x": 200, "y": 52})
    tab.wait_until_idle().type_in_grid(0, 1, 2, "345")
    tab.open_tab("Limits").type("Lowest level allowed", "241")
    tab.open_tab("your own schedule")


def get_page_state(tab):
    """Return the page's text and URL. The Release page depends on every input."""
    return re.sub(r"\s+", " ", tab.text), tab.page.url


def test_inputs_persist_and_are_hidden_from_other_users(create_tab, tmp_path, monkeypatch):
    monkeypatch.setenv("TYPHOONFLOW_KEPT", str(tmp_path / "store"))
    with run_dashboard(tmp_path) as url:
        tab = create_tab(url)
        enter_all_inputs(tab)
        expected_state = text, link = get_page_state(tab)
        for expected in ("Corrected 2030", "2 of 2", "243.3 m", "520", "Your schedule"):
            assert expected in text
        for setting in ("floor=241", "_345", "rain_forecast=", "readings="):
            assert setting in link
        tab.navigate("Track", "Storm").page.go_back()
        assert get_page_state(tab.wait_until_idle()) == expected_state
        tab.page.reload()
        tab.page.locator("h2").wait_for()
        assert get_page_state(tab.wait_until_idle()) == expected_state

    with run_dashboard(tmp_path, port=urlsplit(url).port):
        assert get_page_state(tab.open("reservoir")) == expected_state
        assert {"rain.csv", "gauges.csv"} <= set(tab.navigate("", "Inflow").text.split())
        picker = tab.page.get_by_role("combobox", name="Storm")
        picker.fill("Private")
        tab.page.get_by_role("option", name="Private").click()
        assert "Private 2030" in tab.wait_until_idle().text

        other_tab = create_tab(url).open(link.removeprefix(f"{url}/"))
        assert "Upload it again" in other_tab.text
        assert not re.search("Private|Corrected|243\\.3", other_tab.page.content())

        tab.page.get_by_text("Your data").click()
        tab.page.get_by_role("button", name="Clear all my data").click()
        assert "Soudelor" in tab.wait_until_idle().text
        assert "Upload it again" in tab.open(link.removeprefix(f"{url}/")).text
