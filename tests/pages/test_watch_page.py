"""The Watch page, with mock feeds."""

import json

import numpy as np
import pytest

from core.arrays import DAY, HOUR
from tests.io.feeds.mock_feeds import (
    ALBA,
    BORA,
    build_cwa_json,
    build_wra_json,
    serve_mock_feeds,
    set_wall_clock,
)
from tests.pages.support import find_by_label, get_page_text, run_page, unescape_markdown

pytestmark = pytest.mark.slow

NOW = np.datetime64("2030-08-05T02:00:00")
API_KEY = "CWA-MADE-UP-FOR-TESTS"
DISCLAIMER = "For study, not an operating order."


@pytest.fixture
def server(monkeypatch):
    with serve_mock_feeds(monkeypatch) as server:
        set_wall_clock(monkeypatch, NOW)
        server.responses.update({"/cwa": (200, build_cwa_json(0)), "/wra": (200, build_wra_json(NOW))})
        yield server


def click_and_get_text(page, label):
    run_page(find_by_label(page.button, label).click())
    metrics = [unescape_markdown(f"{metric.label} {metric.value}") for metric in page.metric]
    return " ".join([get_page_text(page), *metrics])


def test_watch_page_polls_feeds_only_on_update_click(open_page, server):
    page = open_page("watch")
    assert server.requests == []
    page_text = click_and_get_text(page, "Update")
    for expected in ("next decision", "Measured level 243.10 m", "Track: 2 h old", "Rain forecast: none"):
        assert expected in page_text
    assert DISCLAIMER in page_text


def test_watch_page_shows_reservoir_state_without_active_storm(open_page, server):
    server.responses["/cwa"] = 200, build_cwa_json(0, storms=())
    page_text = click_and_get_text(open_page("watch"), "Update")
    for expected in (
        "no active storm",
        "No storm is being followed",
        "Measured level 243.10 m",
        "Soudelor 2015",
        DISCLAIMER,
    ):
        assert expected in page_text


def test_watch_page_reports_stale_input_and_rejected_api_key(open_page, server):
    server.responses["/cwa"] = 200, build_cwa_json(0, NOW - 20 * HOUR)
    page = open_page("watch")
    assert "old, stale" in click_and_get_text(page, "Update")
    server.responses["/cwa"] = 401, API_KEY.encode()
    page.text_input("cwa_key").set_value(API_KEY)
    page_text = click_and_get_text(page, "Update")
    assert "refused the key" in page_text
    assert API_KEY not in page_text + str(page.query_params)


def get_watch(page):
    state = page.session_state["scenario_state"]
    return state.workspace_id, state.workspace.log


def test_watch_page_follows_other_storm_in_separate_watch(open_page, server):
    server.responses["/cwa"] = 200, build_cwa_json(0, storms=[(*BORA, -15)])
    page = open_page("watch")
    click_and_get_text(page, "Update")
    server.responses["/cwa"] = 200, build_cwa_json(0, storms=[(*BORA, -15), (*ALBA, 0)])
    click_and_get_text(page, "Update")
    assert "Alba 2030: the probability of exceeding 1,000 m³/s" in get_page_text(page, ["warning"])
    bora_id, bora_log = get_watch(page)

    assert "Bora 2030: the probability" in click_and_get_text(page, "Follow Alba")
    alba_id, alba_log = get_watch(page)
    assert alba_id != bora_id and alba_log.storm.name == "Alba" and alba_log.get_forecasts("shihmen")
    click_and_get_text(page, "Follow Bora")
    assert (get_watch(page)[0], get_watch(page)[1].entries) == (bora_id, bora_log.entries)

    server.responses["/cwa"] = 503, b""
    click_and_get_text(page, "Follow Alba")
    assert get_watch(page)[0] == alba_id


def test_watch_page_starts_no_watch_of_storm_that_is_no_longer_listed(open_page, server):
    server.responses["/cwa"] = 200, build_cwa_json(0, storms=[(*BORA, -15), (*ALBA, 0)])
    page = open_page("watch")
    click_and_get_text(page, "Update")
    alba_id, _ = get_watch(page)
    server.responses["/cwa"] = 200, build_cwa_json(0)
    assert "No bulletin of Bora 2030" in click_and_get_text(page, "Follow Bora")
    assert get_watch(page)[0] == alba_id


def test_watch_page_shows_cause_instead_of_outdated_forecast(open_page, server, monkeypatch):
    page = open_page("watch")
    assert "Predicted peak" in click_and_get_text(page, "Update")
    set_wall_clock(monkeypatch, NOW + 12 * HOUR)
    assert "This order is out of date" in get_page_text(run_page(page))
    server.responses["/cwa"] = 200, build_cwa_json(0, storms=())
    page_text = click_and_get_text(page, "Update")
    assert "No forecast can be made for Alba 2030. CWA no longer lists it" in page_text
    assert "Predicted peak" not in page_text and "next decision" not in page_text


def test_watch_page_shows_no_forecast_of_ended_watch(open_page, server, monkeypatch):
    page = open_page("watch")
    click_and_get_text(page, "Update")
    set_wall_clock(monkeypatch, NOW + 20 * DAY)
    page_text = get_page_text(run_page(page))
    assert "over five days old" in page_text and "Track: 482 h old, stale" in page_text
    assert "next decision" not in page_text


def test_watch_page_confirms_flagged_reading_and_issues_forecast(open_page, server):
    rows = json.loads(build_wra_json(NOW))
    next(row for row in rows if row["reservoiridentifier"] == "10201")["waterlevel"] = "234.1"
    server.responses["/wra"] = 200, json.dumps(rows).encode()
    page = open_page("watch")
    assert "Measured level 243.10 m" in click_and_get_text(page, "Update")
    assert "Measured level 234.10 m" in click_and_get_text(page, "Confirm")
    assert get_watch(page)[1].get_forecasts("shihmen")[-1].level_m == 234.1
