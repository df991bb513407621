import io

import pandas as pd
import pytest

from core.reporting.charts import theme

pytestmark = pytest.mark.browser

LONG_RUN_PATH = "forecast?view=Train+and+compare&model=As+published&counts=930,940,950,960,970,980,990,1000"


def start_training(tab):
    tab.page.get_by_role("button", name="Train and compare").click()
    return tab


def test_training_continues_across_page_navigation(map_tab):
    assert map_tab.open("forecast?counts=20,40&mode=forecast&at=2015-08-06T00:00").has_map_colour(
        theme.FORECAST
    )
    map_tab.page.get_by_role("tab", name="Train and compare").click()
    start_training(map_tab).page.get_by_role("button", name="Cancel").wait_for()
    for title in ("Analogs", "Track forecast"):
        map_tab.navigate("Track", title)
    map_tab.page.get_by_role("tab", name="Train and compare").click()
    map_tab.page.get_by_text("To score these forecasts").wait_for()
    assert "What followed" not in map_tab.wait_until_idle().text
    map_tab.page.get_by_test_id("stSidebar").get_by_text("Show what happened").click()
    map_tab.page.get_by_text("needs no training here").wait_for()
    scores = pd.read_csv(io.BytesIO(map_tab.wait_until_idle().download("Every score as CSV")[1]))
    seeds = scores.groupby("method")["seed"].nunique()
    assert seeds[["default_20", "default_40", "default", "persistence"]].tolist() == [3, 3, 3, 1]


def test_training_continues_after_reload_and_cancel_frees_worker(tab, create_tab, server):
    other_tabs = [start_training(create_tab(server).open(LONG_RUN_PATH)) for _ in range(2)]
    start_training(tab.open(LONG_RUN_PATH)).page.get_by_text("Waiting for a free worker").wait_for()
    other_tabs[0].page.reload()
    other_tabs[0].page.get_by_role("button", name="Cancel").click()
    tab.page.get_by_text("of 24: ").wait_for()
    # The other long run is still active, so the worker was freed by the cancelled run.
    for running_tab in (other_tabs[1], tab):
        running_tab.page.get_by_role("button", name="Cancel").click()
        running_tab.page.get_by_text("You cancelled the run").wait_for()
