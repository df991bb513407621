"""This test fails if an upgrade of Streamlit or Plotly breaks the scripts in pages/common."""

import pytest

from pages.common.widgets.charts import LAND_URL

pytestmark = pytest.mark.browser

RECORD_SCRIPT_STATES_JS = """() => {
    const app = document.querySelector("[data-test-script-state]");
    window.scriptStates = [];
    const recordState = () => window.scriptStates.push(app.getAttribute("data-test-script-state"));
    new MutationObserver(recordState).observe(app, { attributeFilter: ["data-test-script-state"] });
    addEventListener("click", (event) => event.isTrusted || window.scriptStates.push("deferredClick"), true);
}"""
RECORD_EXPORTED_RANGE_JS = """() => {
    const toImage = window.Plotly.toImage;
    window.Plotly.toImage = (figure, options) => {
        window.exportedRange = figure.layout.xaxis.range;
        return toImage(figure, options);
    };
}"""


def assert_narrow_sidebar_starts_collapsed(tab):
    tab.page.locator('[data-testid="stSidebar"][data-collapsed="true"]').wait_for(state="attached")
    tab.page.set_viewport_size({"width": 1366, "height": 768})
    tab.page.get_by_test_id("stExpandSidebarButton").click()


def assert_query_change_adds_no_history_entry(tab):
    history_length, url = tab.page.evaluate("history.length"), tab.page.url
    tab.page.get_by_role("slider").first.press("ArrowLeft")
    tab.page.wait_for_url(lambda new_url: new_url != url)
    assert tab.wait_until_idle().page.evaluate("history.length") == history_length


def assert_export_uses_zoomed_range(tab):
    chart = tab.page.locator('[class*="st-key-chart-"]').first
    plot = chart.locator(".js-plotly-plot")
    initial_range = plot.evaluate("plot => plot.layout.xaxis.range")
    plot.hover()
    chart.locator('[data-title="Zoom in"]').click()
    tab.wait_until_idle()
    zoomed_range = plot.evaluate("plot => plot.layout.xaxis.range")
    assert zoomed_range != initial_range
    tab.page.evaluate(RECORD_EXPORTED_RANGE_JS)
    chart.get_by_role("button", name="Export").click()
    tab.page.get_by_text("with text of 8 pt").wait_for()
    assert tab.page.evaluate("window.exportedRange") == zoomed_range


def assert_download_waits_for_typed_value(tab):
    tab.wait_until_idle().page.evaluate(RECORD_SCRIPT_STATES_JS)
    tab.page.get_by_role("spinbutton", name="Font size, pt").fill("9")
    with tab.page.expect_download():
        tab.page.get_by_role("dialog").get_by_role("button", name="CSV").click()
    states = tab.page.evaluate("window.scriptStates")
    states_before_click = states[: states.index("deferredClick")]
    assert "running" in states_before_click and states_before_click[-1] == "notRunning"


def test_page_scripts_work_with_installed_streamlit(tab):
    tab.page.set_viewport_size({"width": 900, "height": 1200})
    tab.open("inflow?mode=forecast")
    assert "ring" in tab.page.evaluate("async (url) => (await (await fetch(url)).json())[0]", LAND_URL)
    assert_narrow_sidebar_starts_collapsed(tab)
    assert_query_change_adds_no_history_entry(tab)
    assert_export_uses_zoomed_range(tab)
    assert_download_waits_for_typed_value(tab)
